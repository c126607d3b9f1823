//! Small changes to a YAML text that leave its other bytes alone.

use std::ops::Range;

use crate::yaml::{Outline, Part, Quoting};

#[derive(Clone)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn new(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }

    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::new(at..at, text)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.range.start < other.range.end && other.range.start < self.range.end
    }
}

/// That part of the text, with the edits that lie in it. An edit inside another is passed over.
pub fn apply(text: &str, part: Range<usize>, edits: &[Edit]) -> String {
    let mut edits: Vec<_> =
        edits.iter().filter(|edit| part.start <= edit.range.start && edit.range.end <= part.end).collect();
    edits.sort_by_key(|edit| (edit.range.start, !edit.range.is_empty(), std::cmp::Reverse(edit.range.end)));
    let (mut changed, mut done) = (String::new(), part.start);
    for edit in edits {
        if let Some(kept) = text.get(done..edit.range.start) {
            changed.extend([kept, &edit.text]);
            done = edit.range.end;
        }
    }
    changed + text.get(done..part.end).unwrap_or_default()
}

/// Text as a YAML scalar on one line.
pub fn quoted(text: &str) -> String {
    if text.contains(['"', '\\']) && !text.contains(char::is_control) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    serde_json::Value::from(text).to_string()
}

/// As `quoted`, but without the quotes where they are not needed.
pub fn scalar(text: &str) -> String {
    let is_same =
        crate::yaml::parse(&format!("- {text}")).is_ok_and(|read| read.one_or_many() == [text.into()]);
    if is_same && !text.contains('\n') { text.into() } else { quoted(text) }
}

#[derive(Clone, Copy)]
pub struct Document<'a>(pub &'a str);

impl<'a> Document<'a> {
    fn line_start(self, at: usize) -> usize {
        let first = self.0.len() - self.0.trim_start_matches('\u{feff}').len();
        self.0.split_at(at).0.rfind('\n').map_or(first, |end| end + 1)
    }

    /// Before the line break.
    fn line_end(self, at: usize) -> usize {
        self.0.split_at(at).1.find(['\r', '\n']).map_or(self.0.len(), |length| at + length)
    }

    fn before(self, at: usize) -> &'a str {
        self.0.get(self.line_start(at)..at).unwrap_or_default()
    }

    pub fn indent(self, at: usize) -> String {
        " ".repeat(self.before(at).chars().count())
    }

    /// The line break that is in use at this place.
    pub fn newline(self, at: usize) -> &'static str {
        let nearest = self.0.split_at(at).1.find('\n').map(|end| at + end).or_else(|| self.0.rfind('\n'));
        if nearest.is_some_and(|end| self.0.split_at(end).0.ends_with('\r')) { "\r\n" } else { "\n" }
    }

    /// Puts items before this one of a block list, above the comments that introduce it.
    /// Each item is given as its entries.
    pub fn insert_before(self, item: &Outline, new_items: &[Vec<String>]) -> Option<Edit> {
        let (dash, newline) = (self.before(item.range.start), self.newline(item.range.start));
        if dash.trim() != "-" {
            return None;
        }
        let margin = dash.len() - dash.trim_start().len();
        let line_above =
            |at: usize| at.checked_sub(1).filter(|end| self.0.as_bytes().get(*end) == Some(&b'\n'));
        let mut at = self.line_start(item.range.start);
        // A `#` that is further in may be the last line of a script.
        while let Some(end) = line_above(at)
            && self.before(end).find(|letter| letter != ' ').is_some_and(|column| column <= margin)
            && self.before(end).trim_start().starts_with('#')
        {
            at = self.line_start(end);
        }
        let is_spaced = line_above(at).is_some_and(|end| self.before(end).trim().is_empty());
        let (between, gap) =
            (format!("{newline}{}", self.indent(item.range.start)), if is_spaced { newline } else { "" });
        let written =
            new_items.iter().map(|entries| format!("{dash}{}{newline}{gap}", entries.join(&between)));
        Some(Edit::insert(at, written.collect::<String>()))
    }

    pub fn add_entry(self, map: &Outline, entry: &str) -> Option<Edit> {
        let (key, value) = map.entries().last()?;
        let (newline, indent) = (self.newline(key.range.start), self.indent(key.range.start));
        let ends_plainly = value.values().last().is_some_and(|last| {
            !last.range.is_empty() && !matches!(last.part, Part::Scalar(_, Quoting::Block))
        });
        Some(match (map.is_flow, ends_plainly) {
            (true, true) => Edit::insert(value.range.end, format!(", {entry}")),
            (true, false) => Edit::insert(key.range.start, format!("{entry}, ")),
            (false, true) => {
                Edit::insert(self.line_end(value.range.end), format!("{newline}{indent}{entry}"))
            }
            (false, false) => Edit::insert(key.range.start, format!("{entry}{newline}{indent}")),
        })
    }

    /// Removes an entry that has its line to itself. A comment there stays.
    pub fn remove_entry(self, (key, value): &(Outline, Outline)) -> Option<Edit> {
        let (start, end) = (self.line_start(key.range.start), self.line_end(key.range.start));
        let rest = self.0.get(value.range.end..end)?.trim_start();
        if !self.before(key.range.start).trim().is_empty() || key.is_flow {
            return None;
        }
        if !rest.is_empty() {
            return Some(Edit::new(key.range.start..end - rest.len(), ""));
        }
        let next = self.0.split_at(end).1.find('\n').map_or(self.0.len(), |length| end + length + 1);
        Some(Edit::new(start..next, ""))
    }

    /// Turns edits to a scalar's value into edits to the file.
    pub fn edit_scalar(self, node: &Outline, edits: &[Edit]) -> Option<Vec<Edit>> {
        let Part::Scalar(value, quoting) = &node.part else { return None };
        let needs_quotes = |text: &str| {
            text.contains(": ")
                || text.contains(" #")
                || (node.is_flow && text.contains([',', '[', ']', '{', '}']))
        };
        if *quoting == Quoting::Plain && edits.iter().any(|edit| needs_quotes(&edit.text)) {
            return Some(vec![Edit::new(node.range.clone(), quoted(&apply(value, 0..value.len(), edits)))]);
        }
        // Folding and indentation only change white space, so the other letters pair up in order.
        let letters = self.letters(node, *quoting);
        let count = |text: &str| text.chars().filter(|letter| !letter.is_whitespace()).count();
        let header = letters
            .len()
            .checked_sub(count(value))
            .filter(|extra| *extra == 0 || *quoting == Quoting::Block)?;
        let convert = |edit: &Edit| {
            let [first, after] =
                [edit.range.start, edit.range.end].map(|at| header + count(value.split_at(at).0));
            let end = letters.get(after.checked_sub(1)?)?.end;
            let start = if first == after { end } else { letters.get(first)?.start };
            let text = match quoting {
                Quoting::Single => edit.text.replace('\'', "''"),
                Quoting::Double => edit.text.replace('\\', "\\\\").replace('"', "\\\""),
                Quoting::Plain | Quoting::Block => edit.text.clone(),
            };
            Some(Edit::new(start..end, text))
        };
        edits.iter().map(convert).collect()
    }

    /// Where each letter of a scalar is written, except white space.
    fn letters(self, node: &Outline, quoting: Quoting) -> Vec<Range<usize>> {
        let quote = usize::from(matches!(quoting, Quoting::Single | Quoting::Double));
        let start = node.range.start + quote;
        let written = self.0.get(start..node.range.end.saturating_sub(quote)).unwrap_or_default();
        let (mut letters, mut rest) = (Vec::new(), written.chars());
        let position = |rest: &std::str::Chars| start + written.len() - rest.as_str().len();
        while let (from, Some(letter)) = (position(&rest), rest.next()) {
            let is_space = match (quoting, letter) {
                (Quoting::Single, '\'') => rest.next().is_none(),
                (Quoting::Double, '\\') => match rest.next() {
                    Some('x') => rest.nth(1).is_none(),
                    Some('u') => rest.nth(3).is_none(),
                    Some('U') => rest.nth(7).is_none(),
                    escaped => escaped.is_none_or(|it| it.is_whitespace() || "nrtvfN_LP".contains(it)),
                },
                _ => letter.is_whitespace(),
            };
            if !is_space {
                letters.push(from..position(&rest));
            }
        }
        letters
    }
}
