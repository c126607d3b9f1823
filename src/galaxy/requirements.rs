//! Reads a `requirements.yml`.

use std::path::Path;

use super::redact::read_yaml;
use super::{collection, role};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Value, to_path};

const MOST_INCLUDES: usize = 20;

#[derive(Default)]
pub struct Requirements {
    pub roles: Vec<role::Requirement>,
    pub collections: Vec<collection::Requirement>,
}

impl Requirements {
    /// Paths in the file start at `base`, not at the file's own folder, as in Ansible.
    pub fn read(path: &Path, base: &Path) -> Result<Self> {
        let mut requirements = Self::default();
        requirements.add_file(path, base, 0)?;
        Ok(requirements)
    }

    fn add_file(&mut self, path: &Path, base: &Path, depth: usize) -> Result<()> {
        let document = read_yaml(path)?;
        let sections = match &document {
            Value::Null => return Ok(()),
            Value::List(roles) => return self.add_roles(roles, base, depth),
            Value::Map(sections) => sections,
            _ => {
                let message = format!("{} is not a list of roles, or a map of requirements", path.display());
                return Err(Diagnostic::new(message).at(document.origin()));
            }
        };
        for (key, listed) in sections.iter() {
            let entries = match listed {
                Value::Null => Some(&[][..]),
                _ => listed.as_list(),
            };
            match (key.as_str(), entries) {
                (Some("roles"), Some(entries)) => self.add_roles(entries, base, depth)?,
                (Some("collections"), Some(entries)) => {
                    for entry in entries {
                        let read = collection::Requirement::read(entry, base);
                        self.collections
                            .push(read.map_err(|error| error.at(entry.origin()).at(key.origin()))?);
                    }
                }
                (Some("roles" | "collections"), None) => {
                    return Err(Diagnostic::new(format!("`{key}` has to be a list")).at(key.origin()));
                }
                _ => {
                    return Err(Diagnostic::new(format!(
                        "expected `roles` or `collections`, but found `{key}`"
                    ))
                    .at(key.origin())
                    .suggest(&key.to_text(), ["roles", "collections"]));
                }
            }
        }
        Ok(())
    }

    fn add_roles(&mut self, entries: &[Value], base: &Path, depth: usize) -> Result<()> {
        for entry in entries {
            let added = match entry.get("include") {
                Some(_) if depth == MOST_INCLUDES => Err(Diagnostic::new("these files include each other")),
                Some(file) => self.add_file(&base.join(to_path(&file.to_text())), base, depth + 1),
                None => role::Requirement::read(entry, base).map(|role| self.roles.push(role)),
            };
            added.map_err(|error| error.at(entry.origin()))?;
        }
        Ok(())
    }
}
