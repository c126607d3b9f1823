//! What the playbook does to files, in order, and the reads in it that look on the wrong machine.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::Linter;
use super::symbols::{Symbols, is_rooted};
use crate::config::SearchPath;
use crate::modules::footprint::{Touch, is_path_test, paths};
use crate::modules::{Builtin, Sets};
use crate::playbook::{Keyword, Task};
use crate::value::Origin;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Controller,
    /// Any host that may be another machine.
    Host,
}

/// One pass through one task.
pub struct Visit {
    pub order: usize,
    pub task: Arc<Task>,
    pub module: Option<&'static Builtin>,
    pub side: Side,
    /// The pattern or the delegate that it runs on.
    pub hosts: String,
    /// How another task could be delegated to the same machine.
    pub address: Option<String>,
    pub play_side: Side,
    pub play_hosts: String,
    /// Its `src`, after which an archive's own folder is usually named.
    pub source: Option<String>,
    pub is_conditional: bool,
    pub search: SearchPath,
}

pub struct Read {
    pub side: Side,
    pub reader: String,
    pub path: String,
    /// The role subfolder in which a relative path is looked for.
    pub folder: &'static str,
    pub origin: Option<Origin>,
    pub expression: Option<String>,
    pub visit: Rc<Visit>,
}

impl Read {
    /// Whether the project has this file. One elsewhere on the controller does not count: it may be stale.
    pub fn is_shipped(&self, linter: &Linter) -> bool {
        let search = &self.visit.search;
        let is_inside = search
            .folders
            .iter()
            .chain([&search.playbook_dir])
            .any(|root| Path::new(&self.path).starts_with(root));
        let counts = |found: &PathBuf| self.side == Side::Controller || is_inside || found.is_file();
        (is_inside || !is_rooted(&self.path))
            && linter.existing(search, self.folder, &self.path).iter().any(counts)
    }

    fn is_test(&self) -> bool {
        is_path_test(&self.reader)
    }

    /// Whether it only asks which files there are.
    fn is_question(&self) -> bool {
        self.is_test() || self.reader == "fileglob"
    }
}

type Touches = Vec<(Touch, Rc<Visit>)>;

#[derive(Default)]
pub struct Trace {
    touches: HashMap<(Side, String), Touches>,
    pub reads: Vec<Read>,
}

/// A sign that a file is on one machine.
pub struct Sign<'a> {
    pub touch: Touch,
    pub visit: &'a Visit,
    /// The folder that is touched, if it is not the file itself.
    pub folder: Option<&'a str>,
}

/// Why a read is on the wrong machine.
pub enum Proof<'a> {
    Sign(Sign<'a>),
    /// The path is one such as /etc/os-release.
    DescribesMachine,
    /// The task has a `delegate_to`, which cannot move it.
    Delegated,
    Shipped,
    /// The path is from the controller's environment, and this task reads it there.
    Environment(&'a Visit),
}

impl Sign<'_> {
    fn makes_the_file(&self) -> bool {
        self.folder.is_none() && self.touch >= Touch::MakesFolder
    }
}

impl Trace {
    pub fn touch(&mut self, side: Side, touch: Touch, path: &str, visit: &Rc<Visit>) {
        self.touches.entry((side, paths::clean(path))).or_default().push((touch, Rc::clone(visit)));
    }

    pub fn read(&mut self, read: Read) {
        self.reads.push(Read { path: paths::clean(&read.path), ..read });
    }

    /// `None` if nothing shows that the read looks on the wrong machine.
    pub fn judge<'a>(&'a self, read: &'a Read, linter: &Linter) -> Option<Proof<'a>> {
        if read.side == Side::Host {
            return self.only_on_controller(read, linter);
        }
        let proof = self
            .made_on_host(read, &linter.symbols)
            .map(Proof::Sign)
            .or_else(|| self.meant_for_host(read))?;
        (!read.is_shipped(linter)).then_some(proof)
    }

    pub fn is_touched_on_controller(&self, read: &Read) -> bool {
        self.signs(Side::Controller, read)
            .any(|sign| sign.folder.is_none_or(|folder| !paths::is_common(folder)))
    }

    /// Everything but the reading task itself that touches the path or a folder above it.
    fn signs<'a>(&'a self, side: Side, read: &'a Read) -> impl Iterator<Item = Sign<'a>> {
        // A relative path's folders mean different things to different tasks.
        let folders = paths::ancestors(if is_rooted(&read.path) { &read.path } else { "" }).map(Some);
        [None].into_iter().chain(folders).flat_map(move |folder| {
            let touches =
                self.touches.get(&(side, folder.unwrap_or(&read.path).to_owned())).into_iter().flatten();
            let others = touches.filter(|(_, visit)| visit.order != read.visit.order);
            others.map(move |(touch, visit)| Sign { touch: *touch, visit, folder })
        })
    }

    /// The visits that put a controller file on a host under the same name.
    fn mirrors(&self, path: &str) -> Vec<usize> {
        let writes = self.touches.get(&(Side::Host, path.to_owned())).into_iter().flatten();
        let reads_it = |order: usize| {
            let from = self.reads.partition_point(|read| read.visit.order < order);
            let own = self.reads.iter().skip(from).take_while(|read| read.visit.order == order);
            own.into_iter()
                .any(|read| read.side == Side::Controller && read.path == path && !read.is_question())
        };
        writes
            .filter(|(touch, visit)| *touch >= Touch::Fills && reads_it(visit.order))
            .map(|(_, visit)| visit.order)
            .collect()
    }

    fn made_on_host<'a>(&'a self, read: &'a Read, symbols: &Symbols) -> Option<Sign<'a>> {
        if read.path.is_empty() {
            return None;
        }
        let mirrors = self.mirrors(&read.path);
        let takes_any_file = ["copy", "unarchive", "script"].contains(&read.reader.as_str());
        // That a host is searched for a path from the controller's environment may itself be the mistake.
        let weakest =
            if symbols.starts_on_controller(&read.path) { Touch::MakesFolder } else { Touch::Inspects };
        let counts = |sign: &Sign| match sign.folder {
            None => sign.touch >= weakest && !mirrors.contains(&sign.visit.order),
            Some(folder) if paths::is_common(folder) => {
                sign.touch == Touch::Fills
                    && takes_any_file
                    && is_named_after_source(&read.path, folder, sign.visit)
            }
            Some(_) => sign.touch >= weakest,
        };
        let own_edit = self.own_edit(read).filter(|sign| sign.touch >= weakest || weakest == Touch::Inspects);
        let signs = self.signs(Side::Host, read).filter(counts).chain(own_edit);
        let best = signs.min_by_key(|sign| {
            (
                sign.folder.map_or(0, |folder| read.path.len() - folder.len()),
                std::cmp::Reverse(sign.touch),
                sign.visit.hosts != read.visit.hosts,
                sign.visit.order,
            )
        })?;
        // A guarded read may be for a later run, after a fetch that this one does.
        let in_time = |sign: &Sign| sign.visit.order < read.visit.order || read.visit.is_conditional;
        let excuses = |sign: Sign| match sign.folder {
            None => true,
            Some(_) if sign.touch == Touch::Fills => true,
            Some(folder) => !best.makes_the_file() && !paths::is_common(folder),
        };
        let is_excused = self.signs(Side::Controller, read).filter(in_time).any(excuses)
            || (read.is_test() && self.is_written_here_by_own_task(read));
        (!is_excused && (mirrors.is_empty() || best.makes_the_file())).then_some(best)
    }

    /// A task that asks the controller which files there are, and then works on the host's.
    fn own_edit<'a>(&'a self, read: &'a Read) -> Option<Sign<'a>> {
        if !read.is_question() {
            return None;
        }
        let touches = self.touches.get(&(Side::Host, read.path.clone()))?;
        let (touch, visit) = touches.iter().find(|(touch, visit)| {
            visit.order == read.visit.order && (*touch > Touch::Mentions || read.is_test())
        })?;
        self.mirrors(&read.path).is_empty().then_some(Sign { touch: *touch, visit, folder: None })
    }

    /// A task that fetches or makes a file may well ask whether the controller still needs it.
    fn is_written_here_by_own_task(&self, read: &Read) -> bool {
        let touches = self.touches.get(&(Side::Controller, read.path.clone()));
        touches.into_iter().flatten().any(|(_, visit)| visit.order == read.visit.order)
    }

    /// For a path that no task makes.
    fn meant_for_host<'a>(&'a self, read: &'a Read) -> Option<Proof<'a>> {
        let visit = &read.visit;
        if visit.side == Side::Controller
            || self.is_touched_on_controller(read)
            || !self.mirrors(&read.path).is_empty()
        {
            return None;
        }
        if paths::describes_a_machine(&read.path) {
            return Some(Proof::DescribesMachine);
        }
        let is_variable_file = read.expression.is_none()
            && visit.module.is_some_and(|module| module.spec().sets == Some(Sets::FileContents));
        let is_outside = read.path.starts_with('/') && !paths::is_in_project(&read.path, &visit.search);
        (is_variable_file && is_outside && visit.task.own(Keyword::DelegateTo).is_some())
            .then_some(Proof::Delegated)
    }

    fn only_on_controller<'a>(&'a self, read: &'a Read, linter: &Linter) -> Option<Proof<'a>> {
        let may_make = |sign: Sign| {
            sign.touch != Touch::Inspects
                && sign.folder.is_none_or(|folder| sign.touch == Touch::Fills || !paths::is_common(folder))
        };
        if self.signs(Side::Host, read).any(may_make) {
            return None;
        }
        let makes = |sign: &Sign| match sign.folder {
            None => sign.touch == Touch::Writes && is_rooted(&read.path),
            Some(folder) => sign.touch == Touch::Fills && !paths::is_common(folder),
        };
        let mut earlier =
            self.signs(Side::Controller, read).filter(|sign| sign.visit.order < read.visit.order);
        if let Some(sign) = earlier.find(makes) {
            return Some(Proof::Sign(sign));
        }
        if linter.symbols.starts_on_controller(&read.path) {
            let is_twin = |other: &&Read| other.side == Side::Controller && other.path == read.path;
            return self.reads.iter().find(is_twin).map(|twin| Proof::Environment(&twin.visit));
        }
        read.is_shipped(linter).then_some(Proof::Shipped)
    }
}

/// A shared folder such as /opt has other files too. What `app-1.2.tgz` puts there is taken to be `app*`.
fn is_named_after_source(path: &str, folder: &str, filler: &Visit) -> bool {
    fn stem(name: &str) -> Option<&str> {
        name.split(['/', '.', '-', '_']).find(|part| !part.is_empty())
    }
    let source = filler.source.as_deref().and_then(|source| stem(paths::base_name(source)));
    source.is_some() && source == path.strip_prefix(folder).and_then(stem)
}
