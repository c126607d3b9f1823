//! The syntax of Python's `configparser`, which `ansible.cfg` and other INI files have.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::value::{Origin, Source};

#[derive(Clone)]
pub struct Entry {
    /// `section.key`, with the key in lower case.
    pub key: String,
    pub value: String,
    pub origin: Origin,
    /// It is written under `[DEFAULT]`, for whichever section can use it.
    pub is_inherited: bool,
    section_length: usize,
}

pub type Section = IndexMap<String, String>;

/// Reads a file other than `ansible.cfg`. There a comment has to be on a line of its own.
pub fn sections(path: &str, text: &str) -> Result<IndexMap<String, Section>> {
    let mut sections = IndexMap::<String, Section>::new();
    for entry in entries(&Source::new(path, text), |line| line)?.0 {
        let (section, key) = entry.key.split_at(entry.section_length);
        sections.entry(section.into()).or_default().insert(key.replacen('.', "", 1), entry.value);
    }
    Ok(sections)
}

pub fn parse(source: &Arc<Source>) -> Result<Vec<Entry>> {
    let (mut entries, sections) = entries(source, without_comment)?;
    let defaults: Vec<_> = entries.extract_if(.., |entry| entry.key.starts_with("DEFAULT.")).collect();
    for (section, default) in sections.iter().flat_map(|section| defaults.iter().map(move |it| (section, it)))
    {
        let key = default.key.replacen("DEFAULT", section, 1);
        if entries.iter().all(|entry| entry.key != key) {
            entries.push(Entry { key, is_inherited: true, section_length: section.len(), ..default.clone() });
        }
    }
    Ok(entries)
}

/// With the names of the sections.
fn entries(source: &Arc<Source>, uncommented: fn(&str) -> &str) -> Result<(Vec<Entry>, Vec<&str>)> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut sections: Vec<&str> = Vec::new();
    // The indentation of the last key, while deeper lines would continue its value.
    let mut open_indent = None;
    for (index, raw) in source.text.lines().flat_map(|line| line.split('\r')).enumerate() {
        let line = uncommented(raw).trim();
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        let indent = raw.chars().take_while(|c| c.is_whitespace()).count();
        let origin = Origin::new(source, index + 1, indent + 1);
        let error = |message: String| Diagnostic::of(Kind::Usage, message).at(&origin);
        if let Some(last) = entries.last_mut().filter(|_| open_indent.is_some_and(|open| indent > open)) {
            last.value.extend(["\n", line]);
        } else if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            if sections.contains(&name) {
                return Err(error(format!("the section [{name}] appears twice")).hint("join the two"));
            }
            sections.push(name);
            open_indent = None;
        } else {
            let section = sections.last().ok_or_else(|| {
                error("a setting comes before any section".into()).hint("start the file with `[defaults]`")
            })?;
            let (key, value) = line
                .split_once(['=', ':'])
                .ok_or_else(|| error("this line is not a setting".into()).hint("write `name = value`"))?;
            let key = format!("{section}.{}", key.trim().to_lowercase());
            if let Some(first) = entries.iter().find(|entry| entry.key == key) {
                return Err(
                    error(format!("`{key}` is set twice")).note("it is first set here", &first.origin)
                );
            }
            entries.push(Entry {
                key,
                value: value.trim().to_owned(),
                origin,
                is_inherited: false,
                section_length: section.len(),
            });
            open_indent = Some(indent);
        }
    }
    Ok((entries, sections))
}

/// `#` starts a comment only at the start of a line, `;` after any space too.
fn without_comment(line: &str) -> &str {
    let mut before_each = line.match_indices(';').map(|(at, _)| line.split_at(at).0);
    before_each.find(|before| before.ends_with(char::is_whitespace)).unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<(String, String)>> {
        Ok(parse(&Source::new("ansible.cfg", text))?.into_iter().map(|e| (e.key, e.value)).collect())
    }

    #[test]
    fn reads_comments_colons_and_continued_values() {
        let entries = read("[a]\r\nOne: 1 ; why\r\n# no\r\ntwo = x;y # z\r\n  more\r\n").unwrap();
        assert_eq!(entries, [("a.one".into(), "1".into()), ("a.two".into(), "x;y # z\nmore".into())]);
    }

    #[test]
    fn locates_bad_lines() {
        for text in ["\nforks = 1", "[a]\nforks", "[a]\n[a]"] {
            assert_eq!(read(text).unwrap_err().origin.as_ref().unwrap().line, 2, "{text}");
        }
    }
}
