//! Finds the names that `vars` sets and that no file reads, as when the vendor has renamed a variable.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::Overlays;
use super::files::{MOST_FILES, files_under};
use super::patch::with_nearest;
use crate::diagnostic::{Diagnostic, Note};
use crate::pycompat::is_word;
use crate::value::{Value, to_text};

/// A larger file is no playbook or template.
const LARGEST: u64 = 4 << 20;

/// The words of the files read so far.
#[derive(Default)]
struct Words {
    /// The names that are yet to be found.
    sought: BTreeSet<String>,
    /// Those that stand as a key at the start of a line, to suggest.
    defined: BTreeSet<String>,
}

impl Overlays {
    /// `elsewhere` has the inventory, and the roles that the run may yet include. `texts` are the arguments of `-e`.
    pub fn unread_variables(&self, elsewhere: &[PathBuf], texts: &[String]) -> Vec<Diagnostic> {
        let set = || {
            self.variable_patches()
                .flat_map(|(patch, variables)| variables.keys().map(move |name| (patch, name)))
        };
        // Connections and plugins read these without a template.
        let sought =
            set().map(|(_, name)| name.to_string()).filter(|name| !name.starts_with("ansible_")).collect();
        let mut words = Words { sought, ..Words::default() };
        texts.iter().for_each(|text| words.read(text));
        let own: IndexSet<_> = self.patches.iter().map(|patch| &patch.origin.source.text).collect();
        own.into_iter().for_each(|text| words.read(text));
        words.defined.clear();
        // Roles come first, and are enough to find most names.
        let folders: IndexSet<_> =
            self.folders.lock().iter().rev().map(|(_, folder)| folder.clone()).collect();
        let files = |path: &Path| files_under(path).chain(path.is_file().then(|| path.to_owned()));
        let overlays: Vec<_> = self.patches.iter().map(|patch| &patch.origin.source.path).collect();
        for (count, path) in folders.iter().chain(elsewhere).flat_map(|path| files(path)).enumerate() {
            if words.sought.is_empty() || count == MOST_FILES {
                return Vec::new();
            }
            if !overlays.contains(&&path)
                && path.metadata().is_ok_and(|status| status.is_file() && status.len() <= LARGEST)
                && let Ok((bytes, is_secret)) = self.loader.open(&path)
            {
                let defined = is_secret.then(|| words.defined.clone());
                words.read(&to_text(&bytes));
                words.defined = defined.unwrap_or(words.defined);
            }
        }
        let unread = set().filter(|(_, name)| words.sought.contains(&name.to_string()));
        unread.map(|(patch, name)| words.warning(&patch.title(), name).at(&patch.origin)).collect()
    }
}

impl Words {
    /// A word counts as read anywhere but in a comment or as a key.
    fn read(&mut self, text: &str) {
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#') || line.contains('{')) {
            // In an expression, a colon may follow a variable.
            let expression =
                ["{{", "{%"].iter().filter_map(|start| line.find(start)).min().unwrap_or(line.len());
            let mut offset = 0;
            for piece in line.split_inclusive(|letter| !is_word(letter)) {
                let word = piece.trim_end_matches(|letter| !is_word(letter));
                if !piece.ends_with(':') || offset > expression {
                    self.sought.remove(word);
                } else if offset == 0 {
                    self.defined.insert(word.into());
                }
                offset += piece.len();
            }
        }
    }

    fn warning(&self, title: &str, name: &Value) -> Diagnostic {
        let warning = Diagnostic::new(format!("{title} sets `{name}`, which no file reads by that name"));
        let others = self.defined.iter().filter(|other| name.as_str() != Some(other));
        let candidates = others.map(|other| Note { text: format!("`{other}`"), origin: None }).collect();
        with_nearest(warning.at(name.origin()), &name.to_text(), candidates)
    }
}
