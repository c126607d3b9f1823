//! One read of a controller file, judged against what the run has done on its hosts.

use std::path::Path;

use super::path_log::{Entry, Sighting, key};
use super::reader::Reader;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::host::{Algorithm, Host, Inspect};
use crate::modules::footprint::{Touch, remedy};
use crate::scope::TaskScope;
use crate::value::Origin;

/// The readers that take a file as plain data. A host never supplies one that is evaluated or decrypted.
const DATA_READERS: [&str; 8] =
    ["file", "ini", "csvfile", "copy", "unarchive", "is exists", "first_found", "fileglob"];
/// Larger files are compared by checksum.
const COMPARED_IN_FULL: u64 = 1 << 20;

pub struct Read<'a> {
    reader: &'a dyn Reader,
    scope: &'a TaskScope,
    /// A module's or a lookup's name, or the like.
    pub kind: &'a str,
    pub path: String,
    origin: Option<&'a Origin>,
    sighting: Option<Sighting>,
}

impl<'a> Read<'a> {
    /// `None` for a relative name, which means one of the project's files.
    pub fn new(
        reader: &'a dyn Reader,
        scope: &'a TaskScope,
        kind: &'a str,
        name: &str,
        origin: Option<&'a Origin>,
    ) -> Option<Self> {
        let path = key(name)?;
        let sighting = reader.path_log().find(&path, reader.host());
        // Under these flags the result depends on what the hosts have, which an earlier item may yet change.
        if sighting.is_some() || scope.is_strict() || reader.project().settings.read_from_target {
            scope.permit().ok()?;
        }
        Some(Self { reader, scope, kind, path, origin: origin.or(reader.task().origin.as_ref()), sighting })
    }

    /// The host that `--read-from-target` takes the file from, if any.
    ///
    /// Only a path that the playbook itself named on the host can hide a file that the controller has.
    pub fn supplier(&self, controller_has_it: bool) -> Result<Option<&Entry>> {
        let allowed = self.reader.project().settings.read_from_target && DATA_READERS.contains(&self.kind);
        match self.sighting.as_ref().filter(|sighting| allowed && (sighting.is_exact || !controller_has_it)) {
            Some(Sighting { entry, rival: Some(rival), .. }) => {
                let message = format!(
                    "{} is on both {} and {rival}, so it is unclear which to read",
                    self.shown(),
                    entry.name
                );
                Err(self.problem(message).hint("name the host: `lookup('remote_file', path, host=...)`"))
            }
            sighting => Ok(sighting.map(|sighting| &sighting.entry)),
        }
    }

    pub fn announce(&self, entry: &Entry) {
        let message = format!(
            "`--read-from-target` reads {} from {}, not from the controller",
            self.shown(),
            entry.name
        );
        self.scope.warn(self.with_maker(self.problem(message), entry));
    }

    /// After a read that succeeded: warns if this run wrote other content at that path on a host.
    pub async fn check_freshness(&self, local: &Path) -> Result<()> {
        let path_log = self.reader.path_log();
        path_log.note_read(&self.path, self.reader.task().id);
        let written = self.sighting.as_ref().filter(|it| it.is_exact && it.entry.touch == Touch::Writes);
        let Some(Sighting { entry, .. }) = written else { return Ok(()) };
        let differs = match path_log.comparison(&self.path, &entry.name) {
            Some(known) => known,
            None => self.differs(&entry.host, local).await.unwrap_or(false),
        };
        path_log.note_comparison(&self.path, &entry.name, differs);
        if !differs {
            return Ok(());
        }
        let message = format!(
            "the controller's copy of {} may be stale: it differs from the one on {}",
            self.shown(),
            entry.name
        );
        let problem = self.with_maker(self.problem(message), entry);
        self.scope.tolerate(problem.hint(remedy(self.kind, self.shown())))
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

    /// After a read that failed: says where the file is, if a host has it.
    pub async fn explain(&self, mut error: Diagnostic, own: impl FnOnce() -> Option<Host>) -> Diagnostic {
        let entry = self.sighting.as_ref().map(|sighting| &sighting.entry);
        let host = entry.map(|entry| entry.host.clone()).or_else(own).filter(|host| !host.is_local());
        let Some(host) = host.filter(|_| error.kind == Kind::FileNotFound) else { return error };
        let exists =
            async { host.request(Inspect::new(host.expand_path(&self.path).await?).following()).await };
        if !matches!(exists.await, Ok(Some(_))) {
            return error;
        }
        error.message = format!("{}, but it exists on {}", error.message, host.target().name);
        error.notes.clear();
        let error =
            entry.into_iter().fold(error.at(self.origin), |error, entry| self.with_maker(error, entry));
        let flag_helps = entry.is_some() && DATA_READERS.contains(&self.kind);
        let error = match (self.reader.project().settings.read_from_target, flag_helps) {
            (false, true) => {
                error.note("`--read-from-target` reads it from there, with no change to the playbook", None)
            }
            (true, false) => error.note(
                "`--read-from-target` serves only data, at paths that this run made or inspected",
                None,
            ),
            _ => error,
        };
        error.hint(remedy(self.kind, self.shown()))
    }

    pub fn problem(&self, message: String) -> Diagnostic {
        Diagnostic::new(message).at(self.origin)
    }

    fn with_maker(&self, problem: Diagnostic, Entry { touch, task, .. }: &Entry) -> Diagnostic {
        let what = if matches!(touch, Touch::MakesFolder | Touch::Fills) { "its folder" } else { "it" };
        problem.note(format!("{what} was {} there by \"{}\"", touch.verb(), task.title), task.origin.as_ref())
    }

    pub fn shown(&self) -> &str {
        if self.scope.no_log() { "a file" } else { &self.path }
    }
}
