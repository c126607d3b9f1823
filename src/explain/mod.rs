//! Presents what `analysis` finds out about one variable.

mod text;

use std::sync::Arc;

use indexmap::IndexMap;

use crate::analysis::variable::{Query, Survey};
use crate::diagnostic::{Diagnostic, Result};
use crate::playbook::Playbook;

/// A section for each play, and within it for each set of hosts with the same answer.
pub fn answer(query: &Query<'_>, playbooks: &[Playbook]) -> Result<String> {
    let project = query.project;
    let (mut sections, mut other_names, mut has_hosts) = (Vec::new(), Vec::new(), false);
    for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
        let mut hosts_by_answer: IndexMap<String, Vec<Arc<str>>> = IndexMap::new();
        for host in project.hosts_of(&project.play_pattern(play, &[])?)? {
            has_hosts = true;
            let survey = Survey::of(query, play, &host)?;
            if survey.is_empty() {
                other_names.extend(survey.other_names());
            } else {
                hosts_by_answer.entry(text::describe(&survey, query.name)).or_default().push(host);
            }
        }
        let name = project.play_name(play, &[])?;
        for (answer, hosts) in hosts_by_answer {
            sections.push(format!("Play \"{name}\" on {}\n{answer}", hosts.join(", ")));
        }
    }
    if !has_hosts {
        return Err(Diagnostic::new("no play has any hosts").hint("check `-i` and `-l`"));
    }
    if sections.is_empty() {
        return Err(Diagnostic::new(format!("nothing in these plays defines `{}`", query.name))
            .hint("facts are known only during a run")
            .suggest(query.name, other_names.iter().map(|name| name.as_str())));
    }
    Ok(sections.join("\n"))
}
