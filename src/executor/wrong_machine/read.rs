//! One look at a controller path, judged against what the run has done on its hosts.

use std::path::Path;
use std::sync::OnceLock;

use super::holder::{Evidence, Holder};
use super::look::{self, Look};
use super::path_log::{Sighting, key};
use super::reader::Reader;
use super::verdict;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::host::{Algorithm, Host, Inspect};
use crate::modules::footprint::{Footprint, Touch, is_path_test, paths, remedy};
use crate::scope::TaskScope;
use crate::template::Context;
use crate::value::Origin;

/// With the path tests, the readers that take a file as plain data. A host never supplies one that is
/// evaluated or decrypted.
const DATA_READERS: [&str; 7] = ["file", "ini", "csvfile", "copy", "unarchive", "first_found", "fileglob"];
/// Larger files are compared by checksum.
const COMPARED_IN_FULL: u64 = 1 << 20;

pub struct Read<'a> {
    reader: &'a dyn Reader,
    context: &'a Context,
    /// A module's or a lookup's name, or `is` and a test's.
    pub kind: &'a str,
    pub path: String,
    pub is_data: bool,
    origin: Option<&'a Origin>,
    sighting: Option<Sighting>,
    footprint: OnceLock<Footprint>,
}

impl<'a> Read<'a> {
    /// `None` for a relative name, which means one of the project's files.
    pub fn new(
        reader: &'a dyn Reader,
        context: &'a Context,
        kind: &'a str,
        name: &str,
        origin: Option<&'a Origin>,
    ) -> Option<Self> {
        let (path, scope) = (key(name)?, context.task_scope());
        let sighting = reader.path_log().find(&path, reader.host());
        let has_flag = scope.is_strict() || reader.project().settings.read_from_target;
        // The result then depends on what the hosts have, which an earlier item may yet change.
        if sighting.is_some() || has_flag || paths::describes_a_machine(&path) {
            scope.permit().ok()?;
        }
        let origin = origin.or(reader.task().origin.as_ref());
        let is_data = DATA_READERS.contains(&kind) || is_path_test(kind);
        Some(Self { reader, context, kind, path, is_data, origin, sighting, footprint: OnceLock::new() })
    }

    fn scope(&self) -> &TaskScope {
        self.context.task_scope()
    }

    fn footprint(&self) -> &Footprint {
        self.footprint.get_or_init(|| self.reader.footprint(self.context))
    }

    fn is_in_project(&self) -> bool {
        paths::is_in_project(&self.path, &self.context.site().search)
    }

    fn is_touched_by_task(&self) -> bool {
        self.footprint().touches.iter().any(|(_, path)| paths::clean(path) == self.path)
    }

    /// Whether the task itself shows that it means the controller's: it hands that out, or fetches to it.
    fn is_used_on_controller(&self) -> bool {
        let Footprint { controller_input, fetches, .. } = self.footprint();
        let source = controller_input.iter().map(|input| &input.path);
        let mut paths = source.chain(fetches.iter().map(|(_, path)| path));
        paths.any(|path| Path::new(&self.path).starts_with(path))
    }

    /// The machine that the task runs on, unless that is the controller.
    fn task_host(&self, evidence: Evidence) -> Option<Holder> {
        // A loop is read before its items, on which the delegate may depend.
        let own = |_| self.reader.reach(Some(self.reader.host()), self.context);
        let host = self.reader.reach(None, self.context).or_else(own).ok()?;
        (!host.is_local()).then_some(Holder { host, evidence })
    }

    /// The host whose file the playbook plainly means, whatever the controller has.
    fn meant_host(&self) -> Option<Holder> {
        let exact =
            self.sighting.as_ref().filter(|sighting| sighting.is_exact).map(|sighting| &sighting.entry);
        if self.is_in_project() && exact.is_none_or(|entry| entry.touch != Touch::Writes) {
            return None;
        }
        if is_path_test(self.kind) {
            if self.is_used_on_controller() {
                return None;
            }
            if self.is_touched_by_task() {
                return self.task_host(Evidence::OwnTask);
            }
        }
        match exact {
            Some(entry) if entry.touch == Touch::Writes => Some(Holder::of(entry)),
            None if !paths::describes_a_machine(&self.path) => None,
            // The task puts the controller's file at the same path on the host.
            _ if self.is_touched_by_task() => None,
            _ if self.reader.path_log().maker_on_controller(&self.path).is_some() => None,
            Some(entry) => Some(Holder::of(entry)),
            None => self.task_host(Evidence::DescribesMachine),
        }
    }

    /// The host that `--read-from-target` takes the file from, if any.
    ///
    /// Only a path that the playbook itself named on the host can hide a file that the controller has.
    pub fn supplier(&self, controller_has_it: bool) -> Result<Option<Holder>> {
        if !self.reader.project().settings.read_from_target || !self.is_data {
            return Ok(None);
        }
        let meant = self.meant_host().filter(|holder| !holder.was_seen());
        if meant.is_some() {
            return Ok(meant);
        }
        match self.sighting.as_ref().filter(|sighting| sighting.is_exact || !controller_has_it) {
            Some(Sighting { entry, rival: Some(rival), .. }) => {
                let message = format!(
                    "{} is on both {} and {rival}, so it is unclear which to read",
                    self.shown(),
                    entry.name
                );
                Err(self.problem(message).hint("name the host: `lookup('remote_file', path, host=...)`"))
            }
            sighting => Ok(sighting.map(|sighting| Holder::of(&sighting.entry))),
        }
    }

    pub fn announce(&self, holder: &Holder) {
        let (path, host) = (self.shown(), holder.name());
        let message = format!("`--read-from-target` reads {path} from {host}, not from the controller");
        self.scope().warn(holder.explain(self.problem(message)));
    }

    /// After a read that succeeded: warns if the playbook means a host's file, and that is another.
    pub async fn check_content(&self, local: &Path) -> Result<()> {
        let path_log = self.reader.path_log();
        path_log.note_read(&self.path, self.reader.task().id);
        let Some(holder) = self.unless_silenced(self.meant_host()) else { return Ok(()) };
        let name = &holder.host.target().name;
        let differs = match path_log.comparison(&self.path, name) {
            Some(known) => known,
            None => self.differs(&holder.host, local).await.unwrap_or(false),
        };
        path_log.note_comparison(&self.path, name, differs);
        if !differs {
            return Ok(());
        }
        let path = self.shown();
        let message = match holder.evidence {
            Evidence::DescribesMachine => {
                format!("`{}` reads the controller's {path}, which differs from the one on {name}", self.kind)
            }
            _ => format!("the controller's copy of {path} may be stale: it differs from the one on {name}"),
        };
        self.report(&holder, message)
    }

    /// `None` where that cannot be told, as for a folder or a file that has since been removed.
    async fn differs(&self, host: &Host, local: &Path) -> Option<bool> {
        let inspect = Inspect::new(host.expand_path(&self.path).await.ok()?).following();
        let inspect =
            Inspect { checksum: Some(Algorithm::Sha1), content_up_to: Some(COMPARED_IN_FULL), ..inspect };
        let theirs = host.request(inspect).await.ok()??;
        if let Some(content) = &theirs.content {
            // The `file` lookup drops the last line break, so a copy made with it has none.
            let ours = self.reader.project().loader.read(local).ok()?;
            return Some(content.trim_ascii_end() != ours.trim_ascii_end());
        }
        Some(theirs.checksum? != Algorithm::Sha1.of_stream(&mut std::fs::File::open(local).ok()?).ok()?)
    }

    /// After a test that found the path: warns if it is meant for a host that has nothing there.
    pub async fn check_hit(&self) -> Result<()> {
        if !is_path_test(self.kind) {
            return Ok(());
        }
        let Some(holder) = self.unless_silenced(self.meant_host()) else { return Ok(()) };
        // An earlier `stat` or removal does not say that the test is about the same machine.
        if holder.was_seen()
            || look::has(&holder.host, &self.path, Look::Path, self.reader.path_log()).await != Some(false)
        {
            return Ok(());
        }
        let (kind, path, host) = (self.kind, self.shown(), holder.name());
        self.report(&holder, format!("`{kind}` finds {path} on the controller, but {host} does not have it"))
    }

    /// After a look that found nothing and fails no task: warns if a host has the path.
    /// A miss that the playbook expects counts only if this run has been at the path on a host.
    pub async fn check_miss(&self, look: Look, is_expected: bool) -> Result<()> {
        // Each machine's home is another folder.
        let is_controllers = || self.is_in_project() || self.path.starts_with('~');
        let holder = match &self.sighting {
            _ if is_path_test(self.kind) && self.is_fetched_by_task() => None,
            Some(sighting) => Some(Holder::of(&sighting.entry)),
            None if is_expected || is_controllers() => None,
            None if is_path_test(self.kind) && self.is_used_on_controller() => None,
            None => self.task_host(Evidence::None),
        };
        let Some(holder) = self.unless_silenced(self.meant_host().or(holder)) else { return Ok(()) };
        if look::has(&holder.host, &self.path, look, self.reader.path_log()).await != Some(true) {
            return Ok(());
        }
        let (kind, path, host) = (self.kind, self.shown(), holder.name());
        self.report(&holder, format!("`{kind}` looks on the controller for {path}, which only {host} has"))
    }

    /// A test may well ask whether the controller still needs the file.
    fn is_fetched_by_task(&self) -> bool {
        let writes_here = || self.is_touched_by_task() && self.task_host(Evidence::None).is_none();
        !self.footprint().fetches.is_empty() || writes_here()
    }

    /// After a read that failed: says where the file is, if a host has it.
    pub async fn explain(&self, mut error: Diagnostic) -> Diagnostic {
        if error.kind != Kind::FileNotFound {
            return error;
        }
        // The task may be delegated to the controller in the hope that this moves the read.
        let own = || {
            let host = self.reader.reach(Some(self.reader.host()), self.context).ok()?;
            (!host.is_local()).then_some(Holder { host, evidence: Evidence::None })
        };
        let sighted = self.sighting.as_ref().map(|sighting| Holder::of(&sighting.entry));
        let holder = sighted.or_else(|| self.meant_host()).or_else(|| self.task_host(Evidence::None));
        let Some(holder) = holder.or_else(own) else { return error };
        if !matches!(look::kind(&holder.host, &self.path, true).await, Ok(Some(_))) {
            return error;
        }
        error.message = format!("{}, but it exists on {}", error.message, holder.name());
        error.notes.clear();
        self.advise(&holder, error.at(self.origin))
    }

    fn unless_silenced(&self, holder: Option<Holder>) -> Option<Holder> {
        let holder = holder?;
        (!verdict::is_silenced(self.reader, self.origin)).then_some(holder)
    }

    fn report(&self, holder: &Holder, message: String) -> Result<()> {
        verdict::report(self.reader, self.scope(), &self.path, self.advise(holder, self.problem(message)))
    }

    fn advise(&self, holder: &Holder, problem: Diagnostic) -> Diagnostic {
        let problem = holder.explain(problem).hint(remedy(self.kind, self.shown()));
        let flag_helps = self.is_data && !matches!(holder.evidence, Evidence::None);
        let note = match (self.reader.project().settings.read_from_target, flag_helps) {
            (false, true) => "`--read-from-target` reads it from there, with no change to the playbook",
            (true, false) => {
                "`--read-from-target` serves only data, at paths that this run made or inspected"
            }
            _ => return problem,
        };
        problem.note(note, None)
    }

    pub fn problem(&self, message: String) -> Diagnostic {
        Diagnostic::new(message).at(self.origin)
    }

    pub fn shown(&self) -> &str {
        if self.scope().no_log() { "a file" } else { &self.path }
    }
}
