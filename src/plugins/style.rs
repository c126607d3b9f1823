//! How a module that does not use Ansible's Python library takes its arguments.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::value::to_text;

/// The text that a module has where it wants its arguments pasted.
pub const PASTE_MARKER: &str = "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A compiled program, given the path of a JSON file.
    Binary,
    /// A script that says `WANT_JSON`, given the same.
    WantJson,
    /// A script with the JSON pasted into its text.
    Pasted,
    /// Any other script, given the path of a file of `key=value` words.
    KeyValue,
}

impl Style {
    /// `None` for a module that only Ansible can put together.
    pub fn of_file(path: &Path) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        let mut content = Vec::new();
        file.by_ref().take(1024).read_to_end(&mut content).ok()?;
        if content.iter().any(|byte| matches!(byte, 0..=6 | 11 | 14..=26 | 28..=31 | 127)) {
            return Some(Self::Binary);
        }
        file.read_to_end(&mut content).ok()?;
        Self::of_script(&to_text(&content))
    }

    fn of_script(text: &str) -> Option<Self> {
        if text.lines().any(needs_ansible) {
            None
        } else if text.contains(PASTE_MARKER) {
            Some(Self::Pasted)
        } else if text.contains("WANT_JSON") {
            Some(Self::WantJson)
        } else {
            Some(Self::KeyValue)
        }
    }
}

fn needs_ansible(line: &str) -> bool {
    let mut words = line.split_whitespace();
    match words.next() {
        Some("from" | "import") => line.contains("module_utils"),
        Some("#Requires" | "#AnsibleRequires") => true,
        _ => line.contains("#<<INCLUDE_ANSIBLE_MODULE_COMMON>>") || line.contains("# POWERSHELL_COMMON"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_the_styles_apart() {
        assert_eq!(Style::of_script("#!/bin/sh\n. $1\n"), Some(Style::KeyValue));
        assert_eq!(Style::of_script("#!/usr/bin/python\n# WANT_JSON\nimport json\n"), Some(Style::WantJson));
        assert_eq!(Style::of_script("# WANT_JSON\ntry:\n    from ..module_utils.x import y\n"), None);
        assert_eq!(Style::of_file(Path::new("/bin/sh")), Some(Style::Binary));
    }
}
