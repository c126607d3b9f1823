//! Names for the variables that a fix brings in.

use std::collections::HashSet;

use crate::analysis::faults::Repairs;
use crate::pycompat::is_word;

/// Errs towards yes, since the word may be a key or part of a string.
pub fn mentions(text: &str, name: &str) -> bool {
    text.split(|letter| !is_word(letter)).any(|word| word == name)
}

/// The end of a path, as far as it is plain text: `ca.pem`.
pub fn file_name(path: &str) -> Option<&str> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-*".contains(letter);
    path.rsplit(|letter| !is_plain(letter))
        .next()
        .filter(|name| name.contains(|it: char| it.is_ascii_alphabetic()))
}

pub struct Names<'a> {
    repairs: &'a Repairs,
    given: HashSet<String>,
}

impl<'a> Names<'a> {
    pub fn new(repairs: &'a Repairs) -> Self {
        Self { repairs, given: HashSet::new() }
    }

    /// As `unused`, and never given again, since a registered variable outlives its task.
    pub fn fresh(&mut self, wish: &str, text: &str) -> String {
        let name = self.unused(wish, text);
        self.given.insert(name.clone());
        name
    }

    /// One that neither the project nor the text of this file uses.
    pub fn unused(&self, wish: &str, text: &str) -> String {
        let words =
            wish.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem = words.collect::<Vec<_>>().join("_").to_lowercase();
        let (mut name, mut count) = (stem.clone(), 1);
        while self.given.contains(&name)
            || self.repairs.read_names.contains(name.as_str())
            || self.repairs.set_names.contains(name.as_str())
            || mentions(text, &name)
        {
            count += 1;
            name = format!("{stem}_{count}");
        }
        name
    }
}
