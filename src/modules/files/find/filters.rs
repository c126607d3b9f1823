//! The tests that `find` puts to each entry.

use crate::host::{FileInfo, FileKind};
use crate::modules::files::Mode;
use crate::modules::prelude::*;
use crate::pycompat::PythonRegex;

parameters! {
    pub struct Filters {
        /// Take only the names that match one of these.
        #[aliases("pattern")]
        patterns: Vec<String>,
        /// Leave out the names that match one of these.
        #[aliases("exclude")]
        excludes: Vec<String>,
        /// The patterns are regular expressions, matched from the start, instead of globs.
        use_regex: bool = false,
        /// Also take the names that start with `.`.
        hidden: bool = false,
        /// What kind of entry to take.
        pub file_type: FileType = "file",
        /// At least this old, such as `2d`; at most, if negative. The units are s, m, h, d and w.
        age: Option<String>,
        /// Which time gives the age.
        age_stamp: Stamp = "mtime",
        /// At least this large, such as `1m`; at most, if negative. The units are b, k, m, g and t.
        size: Option<String>,
        /// Take only entries with these permissions.
        mode: Option<Value>,
        /// With `false`, any one of the permissions in `mode` is enough.
        exact_mode: bool = true,
    }
}

choices! {
    pub enum FileType { Any = "any", Directory = "directory", File = "file", Link = "link" }
}

choices! {
    enum Stamp { Accessed = "atime", Changed = "ctime", Modified = "mtime" }
}

const SECONDS: [(char, i64); 5] = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
const BYTES: [(char, i64); 5] = [('b', 1), ('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30), ('t', 1 << 40)];

fn quantity(text: Option<&str>, units: &[(char, i64)], name: &str) -> Result<Option<f64>> {
    let Some(text) = text.map(str::to_lowercase) else { return Ok(None) };
    let unit = units.iter().find_map(|(letter, size)| Some((text.strip_suffix(*letter)?, *size)));
    let (number, size) = unit.unwrap_or((&text, 1));
    let number: i64 =
        number.parse().map_err(|_| Diagnostic::new(format!("failed to process {name}: {text}")))?;
    Ok(Some(number as f64 * size as f64))
}

/// A limit is a least value, or a greatest one if it is negative.
fn within(limit: Option<f64>, actual: f64) -> bool {
    limit.is_none_or(|limit| if limit >= 0.0 { actual >= limit } else { actual <= -limit })
}

enum Name {
    Glob(glob::Pattern),
    Regex(PythonRegex),
}

impl Name {
    fn new(pattern: &str, is_regex: bool) -> Result<Self> {
        if is_regex {
            return PythonRegex::new(pattern).map(Self::Regex);
        }
        Ok(Self::Glob(name_glob(pattern)))
    }

    fn any_matches(patterns: &[Self], name: &str) -> Result<bool> {
        patterns.iter().try_fold(false, |matched, pattern| match pattern {
            _ if matched => Ok(true),
            Self::Glob(glob) => Ok(glob.matches(name)),
            Self::Regex(regex) => Ok(regex.match_start(name)?.is_some()),
        })
    }
}

/// As Python's `fnmatch` reads it: `**` is `*`, and a `[` that is not closed is itself.
pub fn name_glob(pattern: &str) -> glob::Pattern {
    let mut pattern = pattern.to_owned();
    while pattern.contains("**") {
        pattern = pattern.replace("**", "*");
    }
    glob::Pattern::new(&pattern)
        .or_else(|_| glob::Pattern::new(&pattern.replace('[', "[[]")))
        .unwrap_or_default()
}

pub struct FindFilter<'a> {
    filters: &'a Filters,
    patterns: Vec<Name>,
    excludes: Vec<Name>,
    age: Option<f64>,
    size: Option<f64>,
    mode: Option<u32>,
}

impl<'a> FindFilter<'a> {
    pub fn new(filters: &'a Filters) -> Result<Self> {
        let names = |patterns: &[String]| {
            patterns.iter().map(|it| Name::new(it, filters.use_regex)).collect::<Result<_>>()
        };
        let mode = match &filters.mode {
            Some(mode) if mode.as_str().is_none() => {
                return Err(Diagnostic::new("`mode` must be a string").hint("put it in quotes"));
            }
            Some(mode) if mode.is_truthy() => Some(Mode::parse(mode)?.resolve(0, false, 0o022)),
            _ => None,
        };
        Ok(Self {
            filters,
            patterns: names(&filters.patterns)?,
            excludes: names(&filters.excludes)?,
            age: quantity(filters.age.as_deref(), &SECONDS, "age")?,
            size: quantity(filters.size.as_deref(), &BYTES, "size")?,
            mode,
        })
    }

    pub fn needs_clock(&self) -> bool {
        self.age.is_some()
    }

    /// `now` is the host's time.
    pub fn passes(&self, name: &str, file: &FileInfo, now: f64) -> Result<bool> {
        let Filters { file_type, age_stamp, hidden, exact_mode, .. } = *self.filters;
        let is_of_type = match file_type {
            FileType::Any => true,
            FileType::Directory => file.kind == FileKind::Folder,
            FileType::File => file.kind == FileKind::File,
            FileType::Link => file.kind == FileKind::Link,
        };
        let time = match age_stamp {
            Stamp::Accessed => file.accessed,
            Stamp::Changed => file.status_changed,
            Stamp::Modified => file.modified,
        };
        Ok(is_of_type
            && (hidden || !name.starts_with('.'))
            && within(self.age, (now - time).max(0.0))
            && (file.kind != FileKind::File || within(self.size, file.size as f64))
            && self
                .mode
                .is_none_or(|mode| if exact_mode { file.mode == mode } else { file.mode & mode != 0 })
            && (self.patterns.is_empty() || Name::any_matches(&self.patterns, name)?)
            && !Name::any_matches(&self.excludes, name)?)
    }
}
