//! Where each part of a document stands in its text, for changing a few lines and no others.

use std::iter::Peekable;
use std::ops::Range;

use granit_parser::{Event, ScalarStyle, Span};

use super::{Position, Reading, syntax};
use crate::diagnostic::Result;

pub struct Outline {
    /// In bytes, without white space or a comment at the end.
    pub range: Range<usize>,
    pub part: Part,
    /// Whether it is written in `[ ]` or `{ }`, or inside something that is.
    pub is_flow: bool,
    /// Whether it or anything in it has an anchor, an alias or a tag, and so cannot be copied as text.
    pub has_marks: bool,
}

pub enum Part {
    Scalar(String, Quoting),
    List(Vec<Outline>),
    Map(Vec<(Outline, Outline)>),
    Alias,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    Plain,
    Single,
    Double,
    Block,
}

/// The text, and the offset at which each of its lines starts.
pub struct Lines<'a>(&'a str, Vec<usize>);

impl<'a> Lines<'a> {
    pub fn of(text: &'a str) -> Self {
        let first = text.len() - text.trim_start_matches('\u{feff}').len();
        Self(text, [first].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }

    pub fn offset(&self, (line, column): Position) -> usize {
        let start = self.1.get(line.saturating_sub(1)).copied().unwrap_or(self.0.len());
        let mut letters = self.0.split_at(start).1.char_indices();
        letters.nth(column.saturating_sub(1)).map_or(self.0.len(), |(at, _)| start + at)
    }

    fn range(&self, span: &Span) -> Range<usize> {
        let [start, end] = [&span.start, &span.end].map(|marker| self.offset(syntax::position(marker)));
        start..start + self.0.get(start..end).map_or(0, |text| text.trim_end().len())
    }
}

impl Outline {
    /// The first document, unless there is none.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        super::compose::check_limits(text)?;
        syntax::with_events(text, Reading::DATA, |events| {
            let mut events = events.into_iter().skip_while(|(event, _)| !event.is_node()).peekable();
            Ok(Self::read(&mut events, &Lines::of(text), false))
        })
    }

    /// `None` at the end of a list or a map.
    fn read<'e>(
        events: &mut Peekable<impl Iterator<Item = (Event<'e>, Span)>>,
        lines: &Lines,
        is_in_flow: bool,
    ) -> Option<Self> {
        let (event, span) = events.next_if(|(event, _)| event.is_node())?;
        let range = lines.range(&span);
        let has_marks = event.anchor_id().is_some() || event.tag().is_some();
        let leaf =
            |part, has_marks| Some(Self { range: range.clone(), part, is_flow: is_in_flow, has_marks });
        match &event {
            Event::Alias { .. } => return leaf(Part::Alias, true),
            Event::Scalar { style: ScalarStyle::Plain { implicit: true, .. }, .. } => {
                return leaf(Part::Scalar(String::new(), Quoting::Plain), has_marks);
            }
            Event::Scalar { value, style, .. } => {
                let quoting = match style {
                    ScalarStyle::Plain { .. } => Quoting::Plain,
                    ScalarStyle::SingleQuoted { .. } => Quoting::Single,
                    ScalarStyle::DoubleQuoted { .. } => Quoting::Double,
                    _ => Quoting::Block,
                };
                return leaf(Part::Scalar(value.to_string(), quoting), has_marks);
            }
            _ => {}
        }
        let has_brackets = lines.0.split_at(range.start).1.starts_with(['[', '{']);
        let is_flow = is_in_flow || has_brackets;
        let children: Vec<_> = std::iter::from_fn(|| Self::read(events, lines, is_flow)).collect();
        let closing = lines.range(&events.next()?.1);
        let end = match children.last() {
            Some(last) if !has_brackets => last.range.end,
            _ => closing.start + 1,
        };
        let has_marks = has_marks || children.iter().any(|child| child.has_marks);
        let part = if matches!(event, Event::SequenceStart { .. }) {
            Part::List(children)
        } else {
            let mut children = children.into_iter();
            Part::Map(std::iter::from_fn(|| Some((children.next()?, children.next()?))).collect())
        };
        Some(Self { range: range.start..end, part, is_flow, has_marks })
    }

    pub fn text(&self) -> Option<&str> {
        if let Part::Scalar(text, _) = &self.part { Some(text) } else { None }
    }

    /// Empty for anything but a map.
    pub fn entries(&self) -> &[(Self, Self)] {
        if let Part::Map(entries) = &self.part { entries } else { &[] }
    }

    pub fn entry(&self, key: &str) -> Option<&(Self, Self)> {
        self.entries().iter().rfind(|(own, _)| own.text() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|(_, value)| value)
    }

    /// A list's items, or else just this.
    pub fn one_or_many(&self) -> &[Self] {
        if let Part::List(items) = &self.part { items } else { std::slice::from_ref(self) }
    }

    /// This and every value in it, in the order written.
    pub fn values(&self) -> Vec<&Self> {
        let inner: Vec<_> = match &self.part {
            Part::List(items) => items.iter().collect(),
            _ => self.entries().iter().map(|(_, value)| value).collect(),
        };
        [self].into_iter().chain(inner.into_iter().flat_map(Self::values)).collect()
    }
}
