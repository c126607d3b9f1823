//! Python's `re`.

mod replacement;
mod translate;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use fancy_regex::{Regex, RegexBuilder, RegexInput};
use foldhash::HashMap;
use parking_lot::Mutex;

use self::replacement::Replacement;
use self::translate::{END, Translation};
use crate::diagnostic::{Diagnostic, Result};

/// Stops a pattern that would backtrack for hours, yet lets any sane one search a large file.
const BACKTRACK_LIMIT: usize = 50_000_000;
const CACHED_PATTERNS: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegexFlags {
    pub ignore_case: bool,
    pub multiline: bool,
    pub dot_all: bool,
}

/// A compiled pattern. Cloning shares it, and so does compiling the same pattern again.
#[derive(Clone)]
pub struct PythonRegex(Arc<Compiled>);

struct Compiled {
    pattern: String,
    translation: Translation,
    /// By mode, then by whether the text ends in a newline. Each is built when first needed.
    engines: [[OnceLock<Result<Regex, String>>; 2]; 3],
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Any,
    Whole,
    NotEmpty,
}

/// One match and its groups.
pub struct Found<'t> {
    regex: PythonRegex,
    text: &'t str,
    groups: Vec<Option<Range<usize>>>,
}

impl PythonRegex {
    pub fn new(pattern: &str) -> Result<Self> {
        Self::with_flags(pattern, RegexFlags::default())
    }

    pub fn with_flags(pattern: &str, flags: RegexFlags) -> Result<Self> {
        static CACHE: LazyLock<Mutex<HashMap<(String, RegexFlags), PythonRegex>>> =
            LazyLock::new(Mutex::default);
        let key = (pattern.to_owned(), flags);
        if let Some(regex) = CACHE.lock().get(&key) {
            return Ok(regex.clone());
        }
        let translation = translate::translate(pattern, flags).map_err(|reason| invalid(pattern, &reason))?;
        let regex =
            Self(Arc::new(Compiled { pattern: pattern.into(), translation, engines: Default::default() }));
        regex.engine(Mode::Any, "")?;
        let mut cache = CACHE.lock();
        if cache.len() >= CACHED_PATTERNS {
            cache.clear();
        }
        cache.insert(key, regex.clone());
        Ok(regex)
    }

    /// Python's `re.escape`.
    pub fn escape(text: &str) -> String {
        let is_special = |letter: char| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(letter);
        text.chars()
            .flat_map(|letter| is_special(letter).then_some('\\').into_iter().chain([letter]))
            .collect()
    }

    pub fn as_str(&self) -> &str {
        &self.0.pattern
    }

    /// How many groups the pattern has, not counting the whole match.
    pub fn group_count(&self) -> usize {
        self.0.translation.groups
    }

    /// Whether the pattern matches anywhere.
    pub fn is_found(&self, text: &str) -> Result<bool> {
        self.engine(Mode::Any, text)?.is_match(text).map_err(|error| self.failed(&error))
    }

    /// `re.search`.
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Found<'t>>> {
        self.run(Mode::Any, text, 0, false)
    }

    /// `Pattern.search` with `pos`: `^` and look-behinds still see the text before `from`.
    pub fn search_from<'t>(&self, text: &'t str, from: usize) -> Result<Option<Found<'t>>> {
        self.run(Mode::Any, text, from, false)
    }

    /// `re.match`.
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Found<'t>>> {
        self.run(Mode::Any, text, 0, true)
    }

    /// `re.fullmatch`.
    pub fn match_whole<'t>(&self, text: &'t str) -> Result<Option<Found<'t>>> {
        self.run(Mode::Whole, text, 0, true)
    }

    /// `re.finditer`. Unlike in Rust's engines, an empty match may touch another match.
    pub fn find_all<'t>(&self, text: &'t str) -> Result<Vec<Found<'t>>> {
        let mut all = Vec::new();
        let mut next = self.search(text)?;
        while let Some(found) = next {
            let range = found.range();
            all.push(found);
            next = if range.is_empty() {
                self.after_empty(text, range.end)?
            } else {
                self.run(Mode::Any, text, range.end, false)?
            };
        }
        Ok(all)
    }

    /// `re.subn`: the new text and the number of replacements. A `count` of 0 replaces all.
    pub fn replace(&self, text: &str, replacement: &str, count: usize) -> Result<(String, usize)> {
        let replacement = Replacement::parse(replacement, self)?;
        let mut matches = self.find_all(text)?;
        if count > 0 {
            matches.truncate(count);
        }
        let (mut replaced, mut copied) = (String::new(), 0);
        for found in &matches {
            replaced.push_str(text.get(copied..found.range().start).unwrap_or_default());
            replacement.append(found, &mut replaced);
            copied = found.range().end;
        }
        replaced.push_str(text.get(copied..).unwrap_or_default());
        Ok((replaced, matches.len()))
    }

    fn after_empty<'t>(&self, text: &'t str, at: usize) -> Result<Option<Found<'t>>> {
        let Some(letter) = text.get(at..).and_then(|rest| rest.chars().next()) else { return Ok(None) };
        // The engine refuses to build this mode for a pattern that only ever matches nothing.
        if self.engine(Mode::NotEmpty, text).is_ok()
            && let Some(found) = self.run(Mode::NotEmpty, text, at, true)?
        {
            return Ok(Some(found));
        }
        self.run(Mode::Any, text, at + letter.len_utf8(), false)
    }

    fn run<'t>(&self, mode: Mode, text: &'t str, from: usize, anchored: bool) -> Result<Option<Found<'t>>> {
        let input = RegexInput::new(text).from_pos(from).anchored(anchored);
        let captures = self.engine(mode, text)?.captures_input(input).map_err(|error| self.failed(&error))?;
        Ok(captures.map(|captures| {
            let groups = captures.iter().map(|group| group.map(|group| group.range())).collect();
            Found { regex: self.clone(), text, groups }
        }))
    }

    /// Python's `$` also matches before a last newline. That takes a look-ahead, and so the slow
    /// engine, which only text that ends in a newline has to pay for.
    fn engine(&self, mode: Mode, text: &str) -> Result<&Regex> {
        let pattern = &self.0.translation.pattern;
        let looks_ahead = text.ends_with('\n') && pattern.contains(END);
        let engine = self.0.engines[mode as usize][usize::from(looks_ahead)].get_or_init(|| {
            let pattern = pattern.replace(END, if looks_ahead { r"(?=\n?\z)" } else { r"\z" });
            let pattern = if mode == Mode::Whole { format!(r"(?:{pattern})\z") } else { pattern };
            let mut builder = RegexBuilder::new(&pattern);
            builder.backtrack_limit(BACKTRACK_LIMIT).find_not_empty(mode == Mode::NotEmpty);
            builder.delegate_size_limit(100 << 20).build().map_err(|error| error.to_string())
        });
        engine.as_ref().map_err(|reason| invalid(self.as_str(), reason))
    }

    fn failed(&self, error: &fancy_regex::Error) -> Diagnostic {
        Diagnostic::new(format!("the regular expression `{}` gave up: {error}", self.as_str()))
    }

    /// In the order of the groups.
    pub fn group_names(&self) -> impl Iterator<Item = &str> {
        let mut names: Vec<_> = self.0.translation.names.iter().collect();
        names.sort_by_key(|(_, index)| **index);
        names.into_iter().map(|(name, _)| name.as_str())
    }

    pub fn group_index(&self, name: &str) -> Option<usize> {
        self.0.translation.names.get(name).copied()
    }
}

fn invalid(pattern: &str, reason: &str) -> Diagnostic {
    Diagnostic::new(format!("invalid regular expression `{pattern}`: {reason}"))
}

impl fmt::Debug for PythonRegex {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(out)
    }
}

impl<'t> Found<'t> {
    /// The bytes of the whole match.
    pub fn range(&self) -> Range<usize> {
        self.group_range(0).unwrap_or_default()
    }

    pub fn group_range(&self, index: usize) -> Option<Range<usize>> {
        self.groups.get(index)?.clone()
    }

    /// The text of a group that took part in the match. Group 0 is the whole match.
    pub fn group(&self, index: usize) -> Option<&'t str> {
        self.text.get(self.group_range(index)?)
    }

    pub fn named(&self, name: &str) -> Option<&'t str> {
        self.group(self.regex.group_index(name)?)
    }

    /// `Match.expand`: `template` with its `\1` and `\g<name>` filled in.
    pub fn expand(&self, template: &str) -> Result<String> {
        let mut expanded = String::new();
        Replacement::parse(template, &self.regex)?.append(self, &mut expanded);
        Ok(expanded)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaces_as_python_does() {
        let cases = [
            ("(.*)", "ab", "X", "XX"),
            ("x*", "axb", "-", "-a--b-"),
            ("|a", "a", "-", "---"),
            ("$", "a\n", "-", "a-\n-"),
            (r"a\Z", "a\n", "-", "a\n"),
            ("(?m)^", "a\nb", "-", "-a\n-b"),
            (r"(?P<w>a)(b)?(?P=w)\1", "aaa", r"\g<w>\2\n\.\101", "a\n\\.A"),
            (r"[[&\]-]+\<{x}a{,2}", "[&]-<{x}aa", "-", "-"),
            ("(?x) a [ ] b # note", "a b", "-", "-"),
            (r"(?a)\w+", "aéb", "-", "-é-"),
            (r"[\w.-]+@", "a.b-c@", "", ""),
        ];
        for (pattern, text, replacement, expected) in cases {
            let replaced = PythonRegex::new(pattern).unwrap().replace(text, replacement, 0).unwrap().0;
            assert_eq!(replaced, expected, "{pattern}");
        }
    }

    #[test]
    fn refuses_what_python_refuses() {
        for pattern in ["(", "a)", "[a", r"\h", "*a", r"(a)\2", "a\\"] {
            assert!(PythonRegex::new(pattern).is_err(), "{pattern}");
        }
        for replacement in [r"\2", r"\g<x>", r"\d", "\\"] {
            assert!(PythonRegex::new("(a)").unwrap().replace("", replacement, 0).is_err(), "{replacement}");
        }
    }
}
