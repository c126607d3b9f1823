//! `--list-hosts`, `--list-tasks`, `--list-tags` and `--syntax-check`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::request::Request;
use crate::diagnostic::Result;
use crate::playbook::{Keyword, Play, Playbook, Step, TagSelection, Task};
use crate::project::Project;
use crate::value::{Text, Value};

pub fn describe(project: &Project, playbooks: &[Playbook], request: &Request) -> Result<String> {
    let mut lines = Vec::new();
    for playbook in playbooks {
        lines.push(format!("\nplaybook: {}", playbook.path.display()));
        if request.list_hosts || request.list_tasks || request.list_tags {
            for (index, play) in playbook.plays.iter().enumerate() {
                lines.extend(play_lines(project, play, index + 1, request)?);
            }
        }
    }
    Ok(lines.join("\n"))
}

fn play_lines(project: &Project, play: &Play, number: usize, request: &Request) -> Result<Vec<String>> {
    let pattern = project.play_pattern(play, &[])?;
    let name = project.play_name(play, &[])?;
    let mut lines =
        vec![format!("\n  play #{number} ({pattern}): {name}\tTAGS: [{}]", tag_list(&play.level.tags, ","))];
    if request.list_hosts {
        let written = play.level.keywords.values(Keyword::Hosts);
        let is_templated = written.iter().any(|pattern| pattern.to_text().is_template());
        lines.push(format!(
            "    pattern: {}",
            if is_templated { Value::list([&pattern]) } else { Value::list(written) }
        ));
        let hosts = project.hosts_of(&pattern)?;
        lines.push(format!("    hosts ({}):", hosts.len()));
        lines.extend(hosts.iter().map(|host| format!("      {host}")));
    }
    // Listing tags is how a user finds the tasks that are tagged `never`.
    let everything = ["all".into(), "never".into()];
    let chosen = project.tags();
    let selection = if request.list_tags && chosen.only.is_empty() {
        TagSelection { only: &everything, ..chosen }
    } else {
        chosen
    };
    let mut tasks: Vec<_> = play.steps().flat_map(listed_tasks).collect();
    tasks.retain(|task| selection.selects(&task.level.tags));
    if request.list_tasks {
        lines.push("    tasks:".into());
        lines.extend(tasks.iter().map(|task| {
            let name = task.name().map_or_else(|| task.action.to_string(), |name| task.title(Some(&name)));
            format!("      {name}\tTAGS: [{}]", tag_list(&task.level.tags, ", "))
        }));
    }
    if request.list_tags {
        let tags = tasks.iter().flat_map(|task| &task.level.tags).chain(&play.level.tags);
        lines.push(format!("      TASK TAGS: [{}]", tag_list(tags, ", ")));
    }
    Ok(lines)
}

/// Ansible lists neither `rescue` nor `always`.
fn listed_tasks(step: &Step) -> Vec<&Arc<Task>> {
    match step {
        Step::Task(task) => vec![task],
        Step::Block(block) => block.steps.iter().flat_map(listed_tasks).collect(),
        Step::Role(_, steps) => steps.iter().flat_map(listed_tasks).collect(),
    }
}

fn tag_list<'a>(tags: impl IntoIterator<Item = &'a Text>, separator: &str) -> String {
    tags.into_iter()
        .map(Text::as_str)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect::<Vec<_>>()
        .join(separator)
}
