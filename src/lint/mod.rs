//! Finds faults without running: files read on the wrong machine, old syntax, and unknown names.

mod calls;
mod checks;
mod evaluate;
mod finding;
pub mod formats;
mod learn;
mod overlays;
mod placement;
mod symbols;
mod trace;
mod walk;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

pub use finding::{Finding, Findings, Level, Rule};

use self::symbols::Symbols;
use crate::config::SearchPath;
use crate::diagnostic::Diagnostic;
use crate::names::{PluginKind, Resolver};
use crate::project::Project;
use crate::value::{PathText, Text};

/// How many files a name with unknown parts may stand for.
const MAX_MATCHES: usize = 32;

/// What all the tasks of one lint share.
struct Linter<'a> {
    project: &'a Project,
    findings: &'a Findings,
    symbols: Symbols,
    /// What `set_fact`, `register` and `include_vars` have set so far, on any host.
    facts: RefCell<HashMap<Text, learn::Fact>>,
    outside_plugins: RefCell<checks::Uses>,
}

/// Looks through playbooks that run one after the other. `findings` must be the project's sink.
pub fn examine(project: &Project, playbooks: &[PathBuf], findings: &Findings) {
    let linter = Linter {
        project,
        findings,
        symbols: Symbols::default(),
        facts: RefCell::default(),
        outside_plugins: RefCell::default(),
    };
    let mut walk = walk::Walk::new(&linter);
    let (mut all, mut faults) = (Vec::new(), Vec::new());
    for path in playbooks {
        let loaded = project.playbooks.playbook(path);
        faults.extend(loaded.errors);
        loaded.value.plays.iter().for_each(|play| walk.play(play));
        all.push(loaded.value);
    }
    if faults.is_empty() {
        faults = project.playbooks.check_overlays(&all);
    }
    linter.list_patches(faults);
    linter.check_plugins();
    for (fault, task) in walk.trace.faults(&linter) {
        findings.add(Rule::WrongMachine, fault, task);
    }
}

impl Linter<'_> {
    fn report(&self, rule: Rule, diagnostic: Diagnostic) {
        self.findings.add(rule, diagnostic, None);
    }

    fn builtin(&self, kind: PluginKind, name: &str) -> Option<&'static str> {
        self.project.plugins.builtin(kind, name)
    }

    /// The controller's files that a symbolic name may stand for.
    fn existing(&self, search: &SearchPath, folder: &str, name: &str) -> Vec<PathBuf> {
        if symbols::is_known(name) {
            return search.find(folder, name).map(|path| path.to_path_buf()).into_iter().collect();
        }
        let mut places = search.candidates(folder, name).into_iter();
        let matches = |place: &std::path::Path| {
            let found = glob::glob(&symbols::wildcard(&place.to_text())).into_iter().flatten().flatten();
            Some(found.filter(|path| path.is_file()).take(MAX_MATCHES).collect::<Vec<_>>())
                .filter(|all| !all.is_empty())
        };
        // With nothing known of the name, every file would match.
        places
            .find_map(|place| matches(&place).filter(|_| !symbols::is_unknown(&name.into())))
            .unwrap_or_default()
    }
}
