//! Finds faults without running: files read on the wrong machine, old syntax, and unknown names.

mod assumed;
mod calls;
mod checks;
mod evaluate;
mod finding;
mod home;
mod learn;
mod overlays;
mod placement;
mod repairs;
mod symbols;
mod tasks;
mod trace;
mod uses;
mod verdicts;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

pub use assumed::read as read_facts;
pub use finding::{Finding, Findings, Level, Rule};
pub use repairs::{Home, Modern, Repairs, WrongRead};

use self::symbols::Symbols;
use crate::config::SearchPath;
use crate::diagnostic::Diagnostic;
use crate::project::Project;
use crate::value::{PathText, Text};
use crate::vars::Layer;

/// How many files a name with unknown parts may stand for.
const MAX_MATCHES: usize = 32;

/// What all the tasks of one lint share.
struct Linter<'a> {
    project: &'a Project,
    findings: &'a Findings,
    symbols: Symbols,
    /// The facts that every host is taken to have.
    assumed: Option<&'a Layer>,
    /// What `set_fact`, `register` and `include_vars` have set so far, on any host.
    facts: RefCell<HashMap<Text, learn::Fact>>,
    read_names: RefCell<HashSet<Text>>,
    outside_plugins: RefCell<checks::Uses>,
}

/// Looks through playbooks that run one after the other. `findings` must be the project's sink.
/// Says whether any play loaded.
pub fn examine(
    project: &Project,
    playbooks: &[PathBuf],
    assumed: Option<&Layer>,
    findings: &Findings,
) -> bool {
    let linter = Linter {
        project,
        findings,
        symbols: Symbols::default(),
        assumed,
        facts: RefCell::default(),
        read_names: RefCell::default(),
        outside_plugins: RefCell::default(),
    };
    let mut tracer = tasks::Tracer::new(&linter);
    let (mut all, mut faults) = (Vec::new(), Vec::new());
    for path in playbooks {
        let loaded = project.playbooks.playbook(path);
        faults.extend(loaded.errors);
        loaded.value.plays.iter().for_each(|play| tracer.play(play));
        all.push(loaded.value);
    }
    if faults.is_empty() {
        faults = project.playbooks.check_overlays(&all);
    }
    linter.list_patches(faults);
    linter.check_plugins();
    verdicts::report(&tracer.trace, &linter);
    findings.update_repairs(|repairs| {
        repairs.read_names = linter.read_names.take();
        repairs.set_names = linter.facts.take().into_keys().collect();
        let real = |(folder, name): (PathBuf, String)| Some((folder.canonicalize().ok()?, name));
        repairs.roles = tracer.roles.into_iter().filter_map(real).collect();
    });
    all.iter().any(|playbook| !playbook.plays.is_empty())
}

impl Linter<'_> {
    fn report(&self, rule: Rule, diagnostic: Diagnostic) {
        self.findings.add(rule, diagnostic, None);
    }

    /// The controller's files that a symbolic name may stand for.
    fn existing(&self, search: &SearchPath, folder: &str, name: &str) -> Vec<PathBuf> {
        if symbols::is_known(name) {
            return search.find(folder, name).map(|path| path.to_path_buf()).into_iter().collect();
        }
        // With nothing known of the name, every file would match.
        if symbols::is_unknown(&name.into()) {
            return Vec::new();
        }
        for place in search.candidates(folder, name) {
            let found = glob::glob(&symbols::wildcard(&place.to_text())).into_iter().flatten().flatten();
            let files: Vec<_> = found.filter(|path| path.is_file()).take(MAX_MATCHES).collect();
            if !files.is_empty() {
                return files;
            }
        }
        Vec::new()
    }
}
