//! Old syntax that has a plain modern spelling.

use super::Refusal;
use super::document::{Document, Edit, apply};
use super::expressions::Parsed;
use crate::analysis::faults::Repairs;
use crate::config::Settings;
use crate::names::{FREE_FORM, Resolver};
use crate::playbook::{Keyword, Place, parse_key_values};
use crate::project::Project;
use crate::pycompat::is_word;
use crate::template::{PluginKind, is_old_test_filter};
use crate::yaml::Outline;

const UNUSUAL: Refusal = "it is written in an unusual way";

/// `| name` becomes `is name`. Both bind alike, so nothing else changes.
pub fn test(text: &str, at: usize, name: &str) -> Result<Vec<Edit>, Refusal> {
    let (before, rest) = text.split_at_checked(at).ok_or(UNUSUAL)?;
    let input = before.trim_end_matches(' ').strip_suffix('|').ok_or(UNUSUAL)?;
    let after = rest.strip_prefix(name).ok_or(UNUSUAL)?;
    let line = after.lines().next().unwrap_or_default().trim_start();
    let next: String = line.chars().take_while(|letter| is_word(*letter)).collect();
    if !["", "and", "or", "else"].contains(&next.as_str()) || after.starts_with(is_word) {
        return Err("Jinja would take the next word as the test's argument");
    }
    Ok(vec![Edit::new(input.len()..at, if input.ends_with(' ') { "is " } else { " is " })])
}

/// A condition that is copied to a new task, so that its old tests are not.
pub fn modern_tests(project: &Project, condition: &str) -> String {
    let filters =
        Parsed::new(&project.templar, condition, true).map_or(Vec::new(), |parsed| parsed.filters());
    let is_old =
        |name: &str| is_old_test_filter(name) && !project.plugins.is_in_project(PluginKind::Filter, name);
    let old = filters.iter().filter(|(_, name)| is_old(name));
    // One that cannot be respelt is copied as it is, and lint goes on reporting it.
    let edits: Vec<_> = old.filter_map(|(at, name)| test(condition, *at, name).ok()).flatten().collect();
    apply(condition, 0..condition.len(), &edits)
}

/// Renames the key that starts at `at`.
pub fn key(
    (document, root): (Document, &Outline),
    at: usize,
    modern: &'static str,
    (repairs, settings): (&Repairs, &Settings),
) -> Result<Vec<Edit>, Refusal> {
    let is_it = |(key, _): &&(Outline, Outline)| key.range.start == at;
    let found = root.values().into_iter().find_map(|map| Some((map, map.entries().iter().find(is_it)?)));
    let (map, (key, value)) = found.ok_or(UNUSUAL)?;
    if map.entry(modern).is_some() {
        return Err("the modern keyword is there too");
    }
    let mut edits = vec![Edit::new(key.range.clone(), modern)];
    match (key.text().ok_or(UNUSUAL)?, Keyword::named(modern)) {
        (_, None) => edits.extend(include(document, map, value, modern, repairs)?),
        (_, Some(Keyword::CheckMode)) => {
            let is_on = value.text().and_then(|text| crate::value::Value::from(text).to_switch());
            if is_on != Some(true) {
                return Err("it has no effect here, so remove it");
            }
            edits.push(Edit::new(value.range.clone(), "false"));
        }
        // The old keyword chose the method as well.
        (method, Some(Keyword::Become))
            if map.entry("become_method").is_none()
                && (method != settings.become_method || document.0.contains("become_method")) =>
        {
            edits.push(document.add_entry(map, &format!("become_method: {method}")).ok_or(UNUSUAL)?);
        }
        _ => {}
    }
    Ok(edits)
}

/// Checks that the modern keyword takes all that the `include` has, and removes its `static`.
fn include(
    document: Document,
    entry: &Outline,
    file: &Outline,
    modern: &str,
    repairs: &Repairs,
) -> Result<Option<Edit>, Refusal> {
    const INLINE: Refusal = "it sets variables beside the file's name; move them under `vars` first";
    let words = parse_key_values(&file.text().ok_or(INLINE)?.into(), false).map_err(|_| UNUSUAL)?;
    if words.keys().any(|key| key.as_str() != Some(FREE_FORM)) {
        return Err(INLINE);
    }
    for key in entry.entries().iter().filter_map(|(key, _)| key.text()) {
        match Keyword::named(key) {
            _ if ["include", "static"].contains(&key) || key.starts_with("with_") => {}
            None => return Err(INLINE),
            Some(keyword) if modern == "include_tasks" && !keyword.fits(Place::Include) => {
                return Err("it hands down a keyword that `include_tasks` takes only under `apply`");
            }
            Some(_) => {}
        }
    }
    let variables = entry.get("vars").map_or(&[] as &[_], Outline::one_or_many);
    let mut names = variables.iter().flat_map(Outline::entries).filter_map(|(name, _)| name.text());
    if modern == "import_tasks" && names.any(|name| repairs.set_names.contains(name)) {
        return Err("a task sets one of its `vars` too, and would win over those of `import_tasks`");
    }
    entry.entry("static").map(|entry| document.remove_entry(entry).ok_or(UNUSUAL)).transpose()
}
