//! The Python libraries that a collection or a project names.

use std::path::Path;

use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::{read_yaml, redact};
use crate::value::{Value, to_path};

const MOST_INCLUDES: usize = 8;

/// Ansible itself, what it brings, and tools for development. They are often pinned for another Ansible.
const LEFT_OUT: &str = "ansible ansible-base ansible-core ansible-compat ansible-lint ansible-dev-tools \
    ansible-navigator jinja2 markupsafe pyyaml resolvelib molecule molecule-plugins molecule-docker pre-commit \
    pytest pytest-ansible pytest-testinfra testinfra tox flake8 pylint yamllint pip setuptools wheel";

#[derive(Clone, Debug, PartialEq)]
pub struct Library {
    pub name: String,
    /// Extras, a range and a marker, as pip takes them after the name.
    pub rest: String,
}

#[derive(Default)]
pub struct Libraries {
    pub found: Vec<Library>,
    /// The lines that are not a library from an index, and so cannot be locked.
    pub refused: Vec<Diagnostic>,
}

impl Library {
    pub fn parse(line: &str) -> Option<Self> {
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
        let (name, rest) = line.split_at(line.find(|letter| !is_in_name(letter)).unwrap_or(line.len()));
        let rest = rest.trim();
        let is_plain = name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && (rest.is_empty() || rest.starts_with(['[', '(', '<', '>', '=', '!', '~', ';']))
            && !rest.contains(['@', '\n', '\r']);
        is_plain.then(|| Self { name: normal_name(name), rest: rest.to_owned() })
    }

    pub fn is_left_out(&self) -> bool {
        LEFT_OUT.split_whitespace().any(|name| name == self.name)
    }
}

impl std::fmt::Display for Library {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}{}", self.name, self.rest)
    }
}

/// As PEP 503 has it.
pub fn normal_name(name: &str) -> String {
    name.to_lowercase().split(['-', '_', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

impl Libraries {
    /// As ansible-builder: what `meta/execution-environment.yml` names, or else `requirements.txt`.
    pub fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let described = folder.join("meta/execution-environment.yml");
        let described = if described.is_file() { read_yaml(&described)? } else { Value::Null };
        match described.get("dependencies").and_then(|dependencies| dependencies.get("python")) {
            Some(Value::List(lines)) => lines.iter().for_each(|line| self.add_line(&line.to_text())),
            Some(Value::Text(file)) => self.add_file(&folder.join(to_path(file)), folder, 0),
            _ => self.add_file(&folder.join("requirements.txt"), folder, 0),
        }
        Ok(())
    }

    /// A file that is absent names nothing. Some collections point to one that they do not ship.
    fn add_file(&mut self, path: &Path, within: &Path, depth: usize) {
        let is_within =
            path.canonicalize().is_ok_and(|path| within.canonicalize().is_ok_and(|it| path.starts_with(it)));
        let (true, Ok(bytes)) = (is_within && depth < MOST_INCLUDES, std::fs::read(path)) else { return };
        let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace("\\\n", " ");
        for line in text.lines().map(|line| line.split('#').next().unwrap_or(line).trim()) {
            match line.strip_prefix("--requirement").or(line.strip_prefix("-r")) {
                Some(file) => self.add_file(
                    &path.with_file_name(file.trim_start_matches([' ', '='])),
                    within,
                    depth + 1,
                ),
                None => self.add_line(line),
            }
        }
    }

    fn add_line(&mut self, line: &str) {
        // What follows are checksums and other options.
        let line = line.split(" --").next().unwrap_or(line).trim();
        match Library::parse(line) {
            Some(library) => self.found.push(library),
            None if line.is_empty() => {}
            None => self.refused.push(Diagnostic::new(format!(
                "leaving out the Python requirement `{}`, which is not a library's name",
                redact(line)
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_libraries_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let text = "\u{feff}Boto3 >= 1.2 # why\r\n-r more.txt\r\n-r ../outside.txt\r\n--index-url https://host\r\n\
                    a.b[x]==1 \\\r\n  --hash=sha256:0\r\n./local\r\nc @ https://host/c.zip\r\ngit+https://host/d\r\n";
        std::fs::write(folder.path().join("requirements.txt"), text).unwrap();
        std::fs::write(folder.path().join("more.txt"), "e; python_version < '3.9'").unwrap();
        let mut libraries = Libraries::default();
        libraries.add_folder(folder.path()).unwrap();
        let found: Vec<_> = libraries.found.iter().map(Library::to_string).collect();
        assert_eq!(found, ["boto3>= 1.2", "e; python_version < '3.9'", "a-b[x]==1"]);
        assert_eq!(libraries.refused.len(), 4);
    }
}
