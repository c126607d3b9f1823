//! `lint --fix`: rewrites the lines at fault so that the playbook works in Ansible too.
//!
//! Whatever is not sure is left as it is, with the reason.

mod document;
mod expressions;
mod keywords;
mod names;
mod output;
mod parameters;
mod probe;
mod spelling;
mod task;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use self::document::{Document, Edit, apply};
use self::names::Names;
use self::task::Rewrite;
use crate::analysis::faults::{Finding, Modern, Repairs, Rule, WrongRead};
use crate::project::Project;
use crate::value::{Origin, Source};
use crate::yaml::{Lines, Outline};

/// Why a finding is left as it is.
type Refusal = &'static str;

/// A real path, a line and a column.
type Place = (PathBuf, u32, u32);

/// What is asked for.
pub struct Request {
    pub rules: Vec<Rule>,
    /// Only files in these real folders are changed. `None` for an overlay, which changes no file.
    pub folders: Option<Vec<PathBuf>>,
}

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// The findings that were tried, and why each is left if it is.
    outcomes: BTreeMap<(Rule, Place), Option<Refusal>>,
    /// The name of each role, by its folder.
    roles: BTreeMap<PathBuf, String>,
}

pub struct Change {
    pub path: PathBuf,
    before: String,
    after: String,
}

/// The faults in one file.
#[derive(Default)]
struct Faults<'a> {
    source: Option<&'a Source>,
    /// By the line and column of their task.
    reads: BTreeMap<(u32, u32), Vec<&'a WrongRead>>,
    spellings: IndexMap<(u32, u32), Vec<&'a Modern>>,
}

/// The edits to one file.
struct Editor<'a> {
    document: Document<'a>,
    lines: Lines<'a>,
    /// `None` for a file that is not YAML, such as a template.
    root: Option<Outline>,
    edits: Vec<Edit>,
}

impl Plan {
    pub fn new(project: &Project, repairs: &Repairs, request: &Request) -> Self {
        let mut plan = Self { roles: repairs.roles.clone(), ..Self::default() };
        let mut names = Names::new(repairs);
        for (path, faults) in by_file(repairs, &request.rules) {
            let Some(source) = faults.source else { continue };
            let (mut editor, obstacle) = (Editor::new(&source.text), obstacle(source, request));
            for (task, reads) in &faults.reads {
                let edits = obstacle.map_or_else(|| editor.task(project, &mut names, *task, reads), Err);
                let refusal = edits.and_then(|edits| editor.accept(edits)).err();
                for WrongRead { origin, .. } in reads {
                    let outcome = plan.outcomes.entry((Rule::WrongMachine, place(origin))).or_default();
                    *outcome = outcome.or(refusal);
                }
            }
            for ((line, column), modern) in &faults.spellings {
                let edits =
                    obstacle.map_or_else(|| editor.spelling(project, repairs, (*line, *column), modern), Err);
                let refusal = edits.and_then(|edits| editor.accept(edits)).err();
                plan.outcomes.insert((Rule::OldSyntax, (path.to_owned(), *line, *column)), refusal);
            }
            if !editor.edits.is_empty() {
                let after = apply(&source.text, 0..source.text.len(), &editor.edits);
                plan.changes.push(Change { path: path.to_owned(), before: source.text.clone(), after });
                // An `include` takes its `static` with it.
                for (line, column) in editor.removed_keys() {
                    plan.outcomes.insert((Rule::OldSyntax, (path.to_owned(), line, column)), None);
                }
            }
        }
        plan
    }

    fn outcome(&self, finding: &Finding) -> Option<Option<Refusal>> {
        self.outcomes.get(&(finding.rule, place(finding.diagnostic.origin.as_ref()?))).copied()
    }

    pub fn fixes(&self, finding: &Finding) -> bool {
        self.outcome(finding) == Some(None)
    }

    /// Adds to a finding the reason for which it is left.
    pub fn explain(&self, finding: &mut Finding) {
        let reason = match self.outcome(finding) {
            Some(Some(reason)) => reason,
            None if finding.rule == Rule::OldSyntax => "its modern spelling is not a change of one word",
            _ => return,
        };
        finding.diagnostic = finding.diagnostic.clone().note(format!("not fixed: {reason}"), None);
    }
}

fn place(origin: &Origin) -> Place {
    (origin.source.path.clone(), origin.line, origin.column)
}

fn by_file<'a>(repairs: &'a Repairs, rules: &[Rule]) -> BTreeMap<&'a Path, Faults<'a>> {
    let mut files: BTreeMap<_, Faults> = BTreeMap::new();
    if rules.contains(&Rule::WrongMachine) {
        for read in &repairs.reads {
            let Origin { source, line, column } = &read.task_origin;
            let faults = files.entry(source.path.as_path()).or_default();
            faults.source = Some(source);
            faults.reads.entry((*line, *column)).or_default().push(read);
        }
    }
    if rules.contains(&Rule::OldSyntax) {
        for (Origin { source, line, column }, modern) in &repairs.respellings {
            let faults = files.entry(source.path.as_path()).or_default();
            faults.source = Some(source);
            faults.spellings.entry((*line, *column)).or_default().push(modern);
        }
    }
    files
}

/// Why nothing in the file can be changed.
fn obstacle(source: &Source, request: &Request) -> Option<Refusal> {
    let is_outside = |folders: &Vec<PathBuf>| !folders.iter().any(|folder| source.path.starts_with(folder));
    if source.secret {
        Some("the file is a vault")
    } else if !std::fs::read(&source.path).is_ok_and(|bytes| bytes == source.text.as_bytes()) {
        Some("the file on disk is not the text that was loaded")
    } else if source.text.replace("\r\n", "").contains('\r') {
        Some("the file has lines that end in a bare carriage return")
    } else if request.folders.as_ref().is_some_and(is_outside) {
        Some("the file is outside this project; use `--to-overlay`")
    } else {
        None
    }
}

impl<'a> Editor<'a> {
    fn new(text: &'a str) -> Self {
        let root = Outline::parse(text).ok().flatten();
        Self { document: Document(text), lines: Lines::of(text), root, edits: Vec::new() }
    }

    fn offset(&self, (line, column): (u32, u32)) -> usize {
        self.lines.offset((line as usize, column as usize))
    }

    fn task(
        &self,
        project: &Project,
        names: &mut Names,
        start: (u32, u32),
        reads: &[&WrongRead],
    ) -> Result<Vec<Edit>, Refusal> {
        let is_it = |node: &&Outline| node.range.start == self.offset(start) && !node.entries().is_empty();
        let task = self
            .root
            .iter()
            .flat_map(Outline::values)
            .find(is_it)
            .ok_or("the task is not written as YAML")?;
        let mut homes: Vec<(&WrongRead, _)> = Vec::new();
        for read in reads {
            let at = self.offset((read.origin.line, read.origin.column));
            if read.origin.source.path != read.task_origin.source.path || !task.range.contains(&at) {
                return Err("a read is in a variable, a template or a condition that other tasks may share");
            }
            let home = read.home.clone()?;
            let is_same =
                |other: &WrongRead| other.expression == read.expression && other.reader == read.reader;
            if homes.iter().any(|(other, theirs)| is_same(other) && *theirs != home) {
                return Err("the file is not always on the same host");
            }
            homes.push((read, home));
        }
        Rewrite::run(project, names, (self.document, task), &homes)
    }

    fn spelling(
        &self,
        project: &Project,
        repairs: &Repairs,
        start: (u32, u32),
        modern: &[&Modern],
    ) -> Result<Vec<Edit>, Refusal> {
        let at = self.offset(start);
        match (modern.first().filter(|first| modern.iter().all(|other| other == *first)), &self.root) {
            (Some(Modern::Test(name)), _) => spelling::test(self.document.0, at, name),
            (Some(Modern::Key(key)), Some(root)) => {
                spelling::key((self.document, root), at, key, (repairs, &project.settings))
            }
            (Some(Modern::Key(_)), None) => Err("the file is not YAML"),
            (None, _) => Err("it imports in one place and includes in another"),
        }
    }

    /// The line and column of each key that an edit takes out.
    fn removed_keys(&self) -> Vec<(u32, u32)> {
        let is_removed =
            |at: &usize| self.edits.iter().any(|edit| edit.text.is_empty() && edit.range.contains(at));
        let entries = self.root.iter().flat_map(Outline::values).flat_map(Outline::entries);
        let position = |at: usize| {
            let line = self.document.0.split_at(at).0.matches('\n').count() + 1;
            Some((line.try_into().ok()?, (self.document.indent(at).len() + 1).try_into().ok()?))
        };
        entries.map(|(key, _)| key.range.start).filter(is_removed).filter_map(position).collect()
    }

    /// Takes the edits, unless they would leave the file unreadable.
    fn accept(&mut self, edits: Vec<Edit>) -> Result<(), Refusal> {
        // A test that is written as a filter may just have been replaced altogether.
        if edits.iter().any(|edit| self.edits.iter().any(|earlier| earlier.overlaps(edit))) {
            return Ok(());
        }
        let (text, all) = (self.document.0, [self.edits.as_slice(), &edits].concat());
        if self.root.is_some() && Outline::parse(&apply(text, 0..text.len(), &all)).is_err() {
            return Err("the change would not be valid YAML here");
        }
        self.edits = all;
        Ok(())
    }
}
