//! One host's answer, as text.

use crate::analysis::variable::{Survey, View};
use crate::playbook::Task;
use crate::report::place;
use crate::value::Origin;

const LONGEST_DEFINITION: usize = 60;

pub fn describe(survey: &Survey<'_>, name: &str) -> String {
    let mut lines = Vec::new();
    for view in &survey.views {
        lines.push(format!("  {name} {}", view.value));
        if let (Some(first), [_, _, ..]) = (view.tasks.first(), survey.views.as_slice()) {
            let more = if view.tasks.len() > 1 {
                format!(" and {} more", view.tasks.len() - 1)
            } else {
                String::new()
            };
            lines.push(format!("    in task {}{more}", mention(first)));
        }
        lines.extend(table(view));
    }
    if !survey.setters.is_empty() {
        lines.push("  During the run, these set it:".into());
    }
    lines.extend(survey.setters.iter().map(|setter| {
        let note =
            if setter.is_overruled { " (in vain: a definition above has higher precedence)" } else { "" };
        format!("    {}, {}{note}", setter.how, located(setter.origin.as_ref()))
    }));
    lines.extend(survey.unfollowed.iter().map(|task| format!("  Not looked into: {}", mention(task))));
    lines.join("\n") + "\n"
}

fn mention(task: &Task) -> String {
    format!("\"{}\" ({})", task.title(task.name().as_deref()), located(task.origin.as_ref()))
}

fn located(origin: Option<&Origin>) -> String {
    match origin {
        Some(origin) if origin.source.path.exists() => place(origin),
        Some(origin) => origin.source.path.display().to_string(),
        None => "-".into(),
    }
}

/// The definitions from the highest precedence down.
fn table(view: &View) -> Vec<String> {
    let places: Vec<_> =
        view.definitions.iter().map(|definition| located(definition.origin.as_ref())).collect();
    let level_width = view.definitions.iter().map(|it| it.level.chars().count()).max().unwrap_or_default();
    let place_width = places.iter().map(|place| place.chars().count()).max().unwrap_or_default();
    let rows = view.definitions.iter().zip(places).enumerate().map(|(rank, (definition, place))| {
        let mut written: String = definition.written.chars().take(LONGEST_DEFINITION).collect();
        if written.len() < definition.written.len() {
            written.push_str("...");
        }
        let mark = if rank == 0 { "wins" } else { "" };
        format!("    {mark:<5} {:<level_width$}  {place:<place_width$}  {written}", definition.level)
    });
    rows.collect()
}
