//! A document as it is spelled, for changing a part without reinterpreting the rest.
//!
//! Other programs resolve scalars differently: `1:30` is 90 to PyYAML and text to Kubernetes, and
//! `1e3` the other way round. A round trip through `Value` would change what they read.

use std::collections::HashMap;

use granit_parser::{Event as Parsed, ScalarStyle as Written};
use libyaml_safer::{Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};

use super::dump::emit;
use super::scalar::Type;
use super::{DumpOptions, Reading, dump, syntax};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Text, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    tag: Option<String>,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Scalar(String, ScalarStyle),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl From<Shape> for Node {
    fn from(shape: Shape) -> Self {
        Self { tag: None, shape }
    }
}

impl Node {
    /// The first document of `text`, with aliases and merge keys written out.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        super::compose::check_limits(text)?;
        syntax::with_events(text, Reading::DATA, |events| {
            let mut events = events.into_iter().map(|(event, _)| event).skip_while(|event| !event.is_node());
            Ok(Self::read(&mut events, &mut HashMap::new()))
        })
    }

    /// `None` at the end of a list or a map.
    fn read(
        events: &mut dyn Iterator<Item = Parsed<'_>>,
        anchors: &mut HashMap<usize, Self>,
    ) -> Option<Self> {
        let event = events.next()?;
        let mut next = || Self::read(events, anchors);
        let shape = match &event {
            Parsed::Alias { anchor_id, .. } => return anchors.get(anchor_id).cloned(),
            Parsed::Scalar { value, style, .. } => match style {
                Written::Plain { implicit: true, .. } => Shape::Scalar(String::new(), ScalarStyle::Plain),
                Written::Plain { .. } => Shape::Scalar(value.to_string(), ScalarStyle::Plain),
                Written::SingleQuoted { .. } => Shape::Scalar(value.to_string(), ScalarStyle::SingleQuoted),
                Written::DoubleQuoted { .. } => Shape::Scalar(value.to_string(), ScalarStyle::DoubleQuoted),
                _ => Shape::Scalar(value.to_string(), ScalarStyle::Literal),
            },
            Parsed::SequenceStart { .. } => Shape::List(std::iter::from_fn(next).collect()),
            Parsed::MappingStart { .. } => {
                Shape::Map(with_merges(std::iter::from_fn(|| Some((next()?, next()?))).collect()))
            }
            _ => return None,
        };
        let node = Self { tag: event.tag().map(|tag| format!("{}{}", tag.handle(), tag.suffix())), shape };
        anchors.extend(event.anchor_id().map(|anchor| (anchor, node.clone())));
        Some(node)
    }

    /// Spells a value so that every version of YAML reads it alike.
    pub fn of(value: &Value) -> Result<Self> {
        Ok(Self::from(match value {
            Value::List(list) => Shape::List(list.iter().map(Self::of).collect::<Result<_>>()?),
            Value::Map(map) => Shape::Map(
                map.iter().map(|(key, item)| Ok((Self::of(key)?, Self::of(item)?))).collect::<Result<_>>()?,
            ),
            Value::Text(text) => Shape::Scalar(text.to_string(), safe_style(text)),
            other => {
                return Self::parse(&dump(other, &DumpOptions::default())?)?
                    .ok_or_else(|| Diagnostic::new("cannot write this as YAML"));
            }
        }))
    }

    /// As `of`, for Ansible to load: vaulted text stays vaulted, and data never becomes a template.
    pub fn for_ansible(value: &Value) -> Result<Self> {
        let tagged = |tag: &str, text: &str| Self {
            tag: Some(tag.into()),
            shape: Shape::Scalar(text.into(), safe_style(text)),
        };
        Ok(match value {
            Value::List(list) => {
                Shape::List(list.iter().map(Self::for_ansible).collect::<Result<_>>()?).into()
            }
            Value::Map(map) => {
                let entries =
                    map.iter().map(|(key, item)| Ok((Self::for_ansible(key)?, Self::for_ansible(item)?)));
                Shape::Map(entries.collect::<Result<_>>()?).into()
            }
            Value::Encrypted(text) => tagged("!vault", text),
            Value::Text(text) if !text.is_trusted() && Text::trusted(text.as_str()).is_template() => {
                tagged("!unsafe", text)
            }
            other => Self::of(other)?,
        })
    }

    pub fn is_plain(&self) -> bool {
        matches!(self.shape, Shape::Scalar(_, ScalarStyle::Plain))
    }

    pub fn text(&self) -> Option<&str> {
        if let Shape::Scalar(text, _) = &self.shape { Some(text) } else { None }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Shape::Map(entries) = &self.shape else { return None };
        entries.iter().rfind(|(own, _)| own.text() == Some(key)).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let Shape::Map(entries) = &mut self.shape else { return None };
        entries.iter_mut().rfind(|(own, _)| own.text() == Some(key)).map(|(_, value)| value)
    }

    /// The value as Ansible would read it, as data and without tags.
    pub fn value(&self) -> Value {
        match &self.shape {
            Shape::Scalar(text, ScalarStyle::Plain) if self.tag.is_none() => {
                Type::of(text).read(text).unwrap_or_else(|| text.into())
            }
            Shape::Scalar(text, _) => text.into(),
            Shape::List(items) => Value::list(items.iter().map(Self::value)),
            Shape::Map(entries) => entries
                .iter()
                .map(|(key, item)| (key.value(), item.value()))
                .collect::<crate::value::Map>()
                .into(),
        }
    }

    /// The document in block style, without markers.
    pub fn write(&self) -> Result<String> {
        let mut events = vec![Event::stream_start(Encoding::Utf8), Event::document_start(None, &[], true)];
        self.add_events(&mut events);
        events.extend([Event::document_end(true), Event::stream_end()]);
        emit(events, &DumpOptions { width: -1, ..DumpOptions::default() })
    }

    fn add_events(&self, events: &mut Vec<Event>) {
        let (tag, is_implicit) = (self.tag.as_deref(), self.tag.is_none());
        let last = match &self.shape {
            Shape::Scalar(text, style) => Event::scalar(None, tag, text, is_implicit, is_implicit, *style),
            Shape::List(items) => {
                events.push(Event::sequence_start(None, tag, is_implicit, SequenceStyle::Block));
                items.iter().for_each(|item| item.add_events(events));
                Event::sequence_end()
            }
            Shape::Map(entries) => {
                events.push(Event::mapping_start(None, tag, is_implicit, MappingStyle::Block));
                entries.iter().flat_map(|(key, value)| [key, value]).for_each(|node| node.add_events(events));
                Event::mapping_end()
            }
        };
        events.push(last);
    }
}

fn safe_style(text: &str) -> ScalarStyle {
    let is_word = text.starts_with(|first: char| first.is_alphabetic() || first == '/');
    let is_keyword = Type::of(&text.to_lowercase()) != Type::Text || matches!(text, "y" | "Y" | "n" | "N");
    match text {
        _ if text.contains('\n') => ScalarStyle::Literal,
        _ if is_word && !is_keyword => ScalarStyle::Plain,
        _ => ScalarStyle::DoubleQuoted,
    }
}

/// Replaces each `<<` with the entries that it brings in.
fn with_merges(entries: Vec<(Node, Node)>) -> Vec<(Node, Node)> {
    let is_merge = |(key, _): &(Node, Node)| key.shape == Shape::Scalar("<<".into(), ScalarStyle::Plain);
    let (merges, mut own): (Vec<_>, Vec<_>) = entries.into_iter().partition(is_merge);
    let sources = merges
        .into_iter()
        .flat_map(|(_, source)| if let Shape::List(maps) = source.shape { maps } else { vec![source] });
    for entry in
        sources.flat_map(|source| if let Shape::Map(entries) = source.shape { entries } else { Vec::new() })
    {
        if !own.iter().any(|(key, _)| key.text() == entry.0.text()) {
            own.push(entry);
        }
    }
    own
}
