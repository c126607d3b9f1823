//! Finds a setting's text in the environment or in `ansible.cfg`.

use super::ini::Entry;
use super::table::unquote;

/// Reads an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A setting's text as the user gave it.
#[derive(Clone)]
pub struct Given {
    pub text: String,
    /// The configuration file's path, or `env: NAME`.
    pub place: String,
}

/// The text that wins for a setting, and its entry if that is in the file.
pub fn find_given<'a>(
    keys: &[&str],
    variables: &[&str],
    entries: &'a [Entry],
    environment: Environment,
) -> Option<(Given, Option<&'a Entry>)> {
    let from_environment = variables
        .iter()
        .rev()
        .find_map(|name| Some((Given { text: environment(name)?, place: format!("env: {name}") }, None)));
    from_environment.or_else(|| {
        let entry = keys.iter().rev().find_map(|key| entries.iter().find(|entry| entry.key == *key))?;
        let is_list = entry.value.contains("\",") || entry.value.contains("',");
        let text = if is_list { &entry.value } else { unquote(&entry.value) };
        Some((
            Given { text: text.to_owned(), place: entry.origin.source.path.display().to_string() },
            Some(entry),
        ))
    })
}
