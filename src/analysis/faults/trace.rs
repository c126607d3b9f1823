//! What the playbook does to files, in order, and the reads in it that look on the wrong machine.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Linter;
use super::symbols::{Symbols, is_rooted};
use crate::config::SearchPath;
use crate::diagnostic::Diagnostic;
use crate::modules::footprint::{Touch, paths, remedy};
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
    pub title: String,
    pub origin: Option<Origin>,
    /// The pattern or the delegate that it runs on.
    pub hosts: String,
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
    pub visit: Rc<Visit>,
}

impl Read {
    /// Whether the project has this file. One elsewhere on the controller does not count: it may be stale.
    fn is_shipped(&self, linter: &Linter) -> bool {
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
}

type Touches = Vec<(Touch, Rc<Visit>)>;

#[derive(Default)]
pub struct Trace {
    touches: HashMap<(Side, String), Touches>,
    reads: Vec<Read>,
}

/// A sign that a file is on one machine.
struct Sign<'a> {
    touch: Touch,
    visit: &'a Visit,
    /// The folder that is touched, if it is not the file itself.
    folder: Option<&'a str>,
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

    /// Each read that looks on the wrong machine, with the task that it is in.
    pub fn faults<'a>(
        &'a self,
        linter: &'a Linter,
    ) -> impl Iterator<Item = (Diagnostic, Option<&'a Origin>)> {
        let symbols = &linter.symbols;
        self.reads.iter().filter_map(move |read| {
            let is_shipped = || read.is_shipped(linter);
            let fault = match read.side {
                Side::Controller => match self.made_on_host(read) {
                    Some(sign) if !is_shipped() => Some(on_controller(read, &sign, symbols)),
                    _ => None,
                },
                Side::Host => self
                    .only_on_controller(read, is_shipped)
                    .map(|sign| on_host(read, sign.as_ref(), symbols)),
            };
            Some((fault?.at(read.origin.as_ref()).at(read.visit.origin.as_ref()), read.visit.origin.as_ref()))
        })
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
                .any(|read| read.side == Side::Controller && read.path == path && read.reader != "fileglob")
        };
        writes
            .filter(|(touch, visit)| *touch >= Touch::Fills && reads_it(visit.order))
            .map(|(_, visit)| visit.order)
            .collect()
    }

    fn made_on_host<'a>(&'a self, read: &'a Read) -> Option<Sign<'a>> {
        if read.path.is_empty() {
            return None;
        }
        let mirrors = self.mirrors(&read.path);
        let takes_any_file = ["copy", "unarchive", "script"].contains(&read.reader.as_str());
        let counts = |sign: &Sign| match sign.folder {
            None => sign.touch > Touch::Mentions && !mirrors.contains(&sign.visit.order),
            Some(folder) if paths::is_common(folder) => sign.touch == Touch::Fills && takes_any_file,
            Some(_) => sign.touch > Touch::Mentions,
        };
        let own_edit = self.own_edit(read);
        let signs = self.signs(Side::Host, read).filter(counts).chain(own_edit);
        let best = signs.min_by_key(|sign| {
            (
                sign.folder.map_or(0, |folder| read.path.len() - folder.len()),
                std::cmp::Reverse(sign.touch),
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
        let is_excused = self.signs(Side::Controller, read).filter(in_time).any(excuses);
        (!is_excused && (mirrors.is_empty() || best.makes_the_file())).then_some(best)
    }

    /// A task that asks the controller which files there are, and then works on the host's.
    fn own_edit<'a>(&'a self, read: &'a Read) -> Option<Sign<'a>> {
        let asks = read.reader == "fileglob" || read.reader.starts_with("is ");
        if !asks {
            return None;
        }
        let touches = self.touches.get(&(Side::Host, read.path.clone()))?;
        let (touch, visit) = touches
            .iter()
            .find(|(touch, visit)| visit.order == read.visit.order && *touch > Touch::Mentions)?;
        self.mirrors(&read.path).is_empty().then_some(Sign { touch: *touch, visit, folder: None })
    }

    /// The inner `None` stands for a file of the project.
    fn only_on_controller<'a>(
        &'a self,
        read: &'a Read,
        is_shipped: impl Fn() -> bool,
    ) -> Option<Option<Sign<'a>>> {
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
        earlier.find(makes).map(Some).or_else(|| is_shipped().then_some(None))
    }
}

fn on_controller(read: &Read, sign: &Sign, symbols: &Symbols) -> Diagnostic {
    let (path, verb) = (symbols.spell(&read.path), sign.touch.verb());
    let subject =
        sign.folder.map_or_else(|| "it".into(), |folder| format!("its folder {}", symbols.spell(folder)));
    Diagnostic::new(format!("`{}` looks on the controller for {path}, which is on a host", read.reader))
        .note(
            format!("{subject} is {verb} on `{}` by \"{}\"", sign.visit.hosts, sign.visit.title),
            sign.visit.origin.as_ref(),
        )
        .hint(remedy(&read.reader, &path))
}

fn on_host(read: &Read, sign: Option<&Sign>, symbols: &Symbols) -> Diagnostic {
    let (path, hosts) = (symbols.spell(&read.path), &read.visit.hosts);
    let fault = Diagnostic::new(format!(
        "`{}` looks on `{hosts}` for {path}, which is on the controller",
        read.reader
    ));
    let fault = match sign {
        Some(Sign { visit, .. }) => {
            fault.note(format!("it is made there by \"{}\"", visit.title), visit.origin.as_ref())
        }
        None => fault.note("it is one of the project's own files", None),
    };
    fault.hint(match read.reader.as_str() {
        "slurp" => "use the `file` lookup, or add `delegate_to: localhost`",
        "copy" | "unarchive" | "assemble" => "write `remote_src: false`",
        _ => "add `delegate_to: localhost`",
    })
}
