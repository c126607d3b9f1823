//! Builds values from the parser's events: tags, aliases, merge keys and limits.

use std::borrow::Cow;
use std::collections::HashMap;

use base64::Engine;
use granit_parser::{Event, ScalarStyle, Span, Tag};

use super::scalar::Type;
use super::syntax::{self, QUOTE_TEMPLATE};
use super::{Duplicates, MAX_DEPTH, Position, Reading};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::value::{List, Map, Origin, Text, Trust, Value};

/// How many values the aliases of one text may stand for.
const MAX_ALIASED: usize = 1_000_000;
/// Long text counts as one value for each so many bytes.
const BYTES_PER_VALUE: usize = 100;

/// Each document, and where it starts.
pub fn documents(text: &str, reading: Reading, warnings: &Events) -> Result<Vec<(Value, Option<Origin>)>> {
    syntax::with_events(text, reading, |events| compose(events, reading, warnings))
}

/// Holds text that is meant for another program, with tags of its own, to the same limits.
pub fn check_limits(text: &str) -> Result<()> {
    syntax::with_events(text, Reading::DATA, |mut events| {
        for (event, _) in &mut events {
            match event {
                Event::Scalar { tag, .. } => *tag = Some(Cow::Owned(Tag::new("!!", "str"))),
                Event::SequenceStart { tag, .. } | Event::MappingStart { tag, .. } => *tag = None,
                _ => {}
            }
        }
        compose(events, Reading::DATA, &Events::default()).map(drop)
    })
}

fn compose(
    events: Vec<(Event, Span)>,
    reading: Reading,
    warnings: &Events,
) -> Result<Vec<(Value, Option<Origin>)>> {
    let events = events.into_iter().peekable();
    let mut composer = Composer { events, reading, warnings, anchors: HashMap::new(), aliased: 0 };
    let mut documents = Vec::new();
    while let Some((event, span)) = composer.events.next() {
        if matches!(event, Event::DocumentStart { .. }) {
            let origin = reading.origin(syntax::position(&span.start));
            documents.push((composer.node(reading.trust, 0)?.value, origin));
        }
    }
    Ok(documents)
}

struct Composer<'a, 'input> {
    events: std::iter::Peekable<std::vec::IntoIter<(Event<'input>, Span)>>,
    reading: Reading<'a>,
    warnings: &'a Events,
    anchors: HashMap<usize, Node>,
    aliased: usize,
}

/// A value, with the size and the height that it has once its aliases are written out.
#[derive(Clone, Default)]
struct Node {
    value: Value,
    size: usize,
    height: usize,
}

impl Node {
    fn adopt(&mut self, child: Node) -> Value {
        self.size += child.size + 1;
        self.height = self.height.max(child.height + 1);
        child.value
    }
}

impl Composer<'_, '_> {
    fn node(&mut self, trust: Trust, depth: usize) -> Result<Node> {
        let Some((event, span)) = self.events.next() else { return Ok(Node::default()) };
        let at = syntax::position(&span.start);
        let tag = event.tag().map(tag_name);
        let tag = tag.as_deref();
        let trust = if tag == Some("!unsafe") { Trust::Data } else { trust };
        let node = match &event {
            _ if depth > MAX_DEPTH => return Err(self.reading.too_deep(at)),
            Event::Alias { anchor_id, .. } => return self.alias(*anchor_id, trust, depth, at),
            Event::Scalar { value, style, .. } => {
                let text =
                    if matches!(style, ScalarStyle::Plain { implicit: true, .. }) { "" } else { value };
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                let value = self.scalar(text, is_plain, tag, trust, at)?;
                Node { value, size: text.len() / BYTES_PER_VALUE, height: 0 }
            }
            Event::SequenceStart { .. } => self.list(trust, depth, at)?,
            _ => self.map(trust, depth, at)?,
        };
        let node = match tag {
            Some(tag) if event.scalar().is_none() => Node { value: self.retag(node.value, tag, at)?, ..node },
            _ => node,
        };
        if let Some(anchor) = event.anchor_id() {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, trust: Trust, depth: usize, at: Position) -> Result<Node> {
        let Some(mut node) = self.anchors.get(&anchor).cloned() else {
            return Err(self.reading.error(at, "this alias is inside the value that it refers to"));
        };
        self.aliased += node.size;
        if self.aliased > MAX_ALIASED {
            return Err(self.reading.error(at, format!("aliases expand to more than {MAX_ALIASED} values")));
        }
        if depth + node.height > MAX_DEPTH {
            return Err(self.reading.too_deep(at));
        }
        if trust != self.reading.trust {
            node.value = node.value.with_trust(trust);
        }
        Ok(node)
    }

    fn scalar(
        &self,
        text: &str,
        is_plain: bool,
        tag: Option<&str>,
        trust: Trust,
        at: Position,
    ) -> Result<Value> {
        let located = |text: &str| Text::from(text).with_trust(trust).at(self.reading.origin(at));
        let kind = match tag {
            None if !is_plain => Type::Text,
            None | Some("!" | "!unsafe") => Type::of(text),
            Some("!vault" | "!vault-encrypted") => return Ok(Value::Encrypted(located(text))),
            Some("!!python/unicode") => Type::Text,
            Some("!!binary") => {
                let encoded: String = text.split_whitespace().collect();
                let bytes = base64::engine::general_purpose::STANDARD.decode(encoded);
                let bytes =
                    bytes.map_err(|_| self.reading.error(at, "this `!!binary` value is not base64"))?;
                return Ok(Value::Bytes(bytes.into()));
            }
            Some(tag) => {
                tag.strip_prefix("!!").and_then(Type::tagged).ok_or_else(|| self.unknown_tag(tag, at))?
            }
        };
        if kind == Type::Text {
            return Ok(located(text).into());
        }
        kind.read(text).ok_or_else(|| {
            let message = format!("this value is not a valid `{}`, or is out of range", kind.tag());
            self.reading.error(at, message).hint("quote it if it is text")
        })
    }

    fn unknown_tag(&self, tag: &str, at: Position) -> Diagnostic {
        self.reading
            .error(at, format!("the YAML tag `{tag}` is unknown, or does not fit this value"))
            .hint("quote a value that starts with `!`")
            .suggest(tag, ["!unsafe", "!vault"])
    }

    /// Consumes the end of a list or a map, if that is next.
    fn at_end(&mut self) -> bool {
        let is_end = |(event, _): &(Event, Span)| {
            matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. })
        };
        self.events.next_if(is_end).is_some() || self.events.peek().is_none()
    }

    fn list(&mut self, trust: Trust, depth: usize, at: Position) -> Result<Node> {
        let mut node = Node::default();
        let mut items = Vec::new();
        while !self.at_end() {
            items.push(node.adopt(self.node(trust, depth + 1)?));
        }
        Ok(Node { value: List { items, origin: self.reading.origin(at), is_tuple: false }.into(), ..node })
    }

    fn map(&mut self, trust: Trust, depth: usize, at: Position) -> Result<Node> {
        let mut node = Node::default();
        let (mut own, mut merged) = (Map::new(), Map::new());
        while !self.at_end() {
            let (key_at, is_merge) = self.events.peek().map_or((at, false), |(event, span)| {
                (
                    syntax::position(&span.start),
                    matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. }))),
                )
            });
            let key = node.adopt(self.node(trust, depth + 1)?);
            let value = node.adopt(self.node(trust, depth + 1)?);
            if is_merge {
                self.merge(&mut merged, &value, key_at)?;
            } else {
                self.insert(&mut own, key, value, key_at)?;
            }
        }
        if !merged.is_empty() {
            merged.update(&own);
            // The keys that override are the ones to point at.
            let own_key = |key: Value| own.get_key_value(&key).map_or(key, |(own, _)| own.clone());
            own = merged.into_iter().map(|(key, value)| (own_key(key), value)).collect();
        }
        Ok(Node { value: own.at(self.reading.origin(at)).into(), ..node })
    }

    fn insert(&self, map: &mut Map, key: Value, value: Value, at: Position) -> Result<()> {
        match key {
            Value::Map(_) => {
                return Err(self.reading.error(at, "a map cannot be a key").hint(QUOTE_TEMPLATE));
            }
            Value::List(_) => return Err(self.reading.error(at, "a list cannot be a key").hint("quote it")),
            _ => {}
        }
        if let Some((earlier, _)) = map.get_key_value(&key) {
            let is_secret = self.reading.source.is_some_and(|source| source.secret);
            let name = if is_secret { "a key".into() } else { format!("the key `{key}`") };
            let problem = |outcome: &str| {
                let problem = self.reading.error(at, format!("{name} is given twice{outcome}"));
                problem.note("first given", earlier.origin())
            };
            match self.reading.duplicates {
                Duplicates::Warn => self.warnings.warn(problem("; the last value is used")),
                Duplicates::Refuse => return Err(problem(", which `duplicate_dict_key` forbids")),
                Duplicates::Ignore => {}
            }
        }
        map.set(key, value);
        Ok(())
    }

    /// Among several maps, the earlier ones win.
    fn merge(&self, merged: &mut Map, value: &Value, at: Position) -> Result<()> {
        for map in value.as_list().unwrap_or(std::slice::from_ref(value)).iter().rev() {
            merged.update(
                map.as_map().ok_or_else(|| self.reading.error(at, "`<<` takes a map or a list of maps"))?,
            );
        }
        Ok(())
    }

    fn retag(&self, value: Value, tag: &str, at: Position) -> Result<Value> {
        let pair = |item: &Value| {
            let (key, value) = item.as_map().filter(|map| map.len() == 1)?.first()?;
            Some(Value::list([key, value]))
        };
        let retagged = match (tag, &value) {
            ("!" | "!unsafe", _) | ("!!seq", Value::List(_)) | ("!!map" | "!!python/dict", Value::Map(_)) => {
                Some(value)
            }
            ("!!set", Value::Map(map)) => Some(Value::list(map.keys())),
            ("!!omap" | "!!pairs", Value::List(list)) => {
                list.iter().map(pair).collect::<Option<Vec<_>>>().map(Value::from)
            }
            _ => None,
        };
        retagged.ok_or_else(|| self.unknown_tag(tag, at))
    }
}

/// The tag in its short spelling, such as `!!int` or `!unsafe`.
fn tag_name(tag: &Tag) -> String {
    format!("{}{}", tag.handle(), tag.suffix()).replace("tag:yaml.org,2002:", "!!")
}
