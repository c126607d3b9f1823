//! The keywords that a new task takes from the one that it serves.

use super::Refusal;
use super::document::{Document, Edit, apply, scalar};
use super::names::mentions;
use crate::analysis::faults::{Home, WrongRead};
use crate::playbook::Keyword;
use crate::yaml::Outline;

const MACHINE: [&str; 2] = ["delegate_to", "connection"];
const PRIVILEGES: [&str; 5] = ["become", "become_user", "become_method", "become_exe", "become_flags"];
const OTHERS: [&str; 9] = [
    "remote_user",
    "port",
    "run_once",
    "ignore_errors",
    "ignore_unreachable",
    "any_errors_fatal",
    "throttle",
    "no_log",
    "tags",
];

/// A task as it is written, with the edits that have been made to it so far.
pub struct Written<'a> {
    pub document: Document<'a>,
    pub task: &'a Outline,
    pub edits: Vec<Edit>,
}

impl Written<'_> {
    pub fn copy(&self, (key, value): &(Outline, Outline)) -> String {
        apply(self.document.0, key.range.start..value.range.end, &self.edits)
    }

    /// An entry for the new task whose value is a block of these lines.
    pub fn nested(&self, key: &str, lines: &[String]) -> String {
        let at = self.task.range.start;
        let between = format!("{}{}  ", self.document.newline(at), self.document.indent(at));
        format!("{key}:{between}{}", lines.join(&between))
    }

    /// Where the new task runs, as whom, and when it is selected or hidden.
    pub fn keywords(&self, read: &WrongRead, home: &Home) -> Vec<String> {
        let copies = |keys: &[&str]| -> Vec<_> {
            keys.iter().filter_map(|key| self.task.entry(key)).map(|entry| self.copy(entry)).collect()
        };
        let inherits_delegate = read
            .task
            .level
            .innermost_first()
            .skip(1)
            .any(|level| level.keywords.get(Keyword::DelegateTo).is_some());
        let mut entries = match home {
            Home::Other(host) => vec![format!("delegate_to: {}", scalar(host))],
            Home::PlayHost if inherits_delegate => vec!["delegate_to: \"{{ inventory_hostname }}\"".into()],
            Home::PlayHost => Vec::new(),
            Home::Own | Home::Controller => copies(&MACHINE),
        };
        if !read.privileges.is_empty() {
            let spell = |(keyword, value): &(Keyword, crate::value::Value)| match keyword {
                Keyword::Become => "become: true".into(),
                _ => format!("{}: {}", keyword.name(), scalar(&value.to_string())),
            };
            entries.extend(read.privileges.iter().map(spell));
        } else if *home == Home::Own {
            // Otherwise they are about another machine.
            entries.extend(copies(&PRIVILEGES));
            entries.extend(self.old_privileges(read));
        }
        entries.extend(copies(&OTHERS));
        entries
    }

    /// What `sudo` and its like set, in today's words.
    fn old_privileges(&self, read: &WrongRead) -> Vec<String> {
        let settings = PRIVILEGES.iter().filter(|key| self.task.entry(key).is_none());
        let settings = settings.filter_map(|key| read.task.own(Keyword::named(key)?));
        let spell = |value: &crate::value::Value| {
            value.as_bool().map_or_else(|| scalar(&value.to_string()), |on| on.to_string())
        };
        settings.map(|setting| format!("{}: {}", setting.keyword.name(), spell(&setting.value))).collect()
    }

    /// The task's `vars`, less those that are `rewritten`. `needs` is the rest of the new task.
    pub fn variables(&self, rewritten: &[&str], needs: &str) -> Result<Option<String>, Refusal> {
        let Some(whole @ (_, variables)) = self.task.entry("vars") else { return Ok(None) };
        if rewritten.is_empty() {
            return Ok(Some(self.copy(whole)));
        }
        let is_kept =
            |(name, _): &&(Outline, Outline)| name.text().is_none_or(|name| !rewritten.contains(&name));
        let kept: Vec<_> = variables.entries().iter().filter(is_kept).map(|entry| self.copy(entry)).collect();
        let is_needed = |name: &&str| mentions(needs, name) || kept.iter().any(|entry| mentions(entry, name));
        if rewritten.iter().any(is_needed) || variables.entries().is_empty() {
            return Err("a variable that reads the file is itself needed to decide on the read");
        }
        let at = variables.range.start;
        let between = format!("{}{}", self.document.newline(at), self.document.indent(at));
        Ok(match (kept.is_empty(), variables.is_flow) {
            (true, _) => None,
            (false, true) => Some(format!("vars: {{{}}}", kept.join(", "))),
            (false, false) => Some(format!("vars:{between}{}", kept.join(&between))),
        })
    }
}
