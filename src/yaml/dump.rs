//! Writes YAML byte for byte as PyYAML does over libyaml.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use base64::Engine;
use libyaml_safer::{Break, Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};

use super::scalar::Type;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Map, Value, float_repr, to_bytes, to_text};

/// libyaml escapes characters above U+FFFF and its port does not. So we write those escapes, with
/// this noncharacter for the backslash, which keeps their width right for folding.
const BACKSLASH: char = '\u{fdd0}';

/// The arguments of PyYAML's `dump`. The default is `to_yaml`.
#[derive(Clone, Debug)]
pub struct DumpOptions {
    pub indent: i32,
    /// Negative for no folding.
    pub width: i32,
    /// `None` writes the innermost lists and maps on one line.
    pub flow_style: Option<bool>,
    /// One of `'`, `"`, `|` and `>`, for every scalar.
    pub scalar_style: Option<char>,
    pub sort_keys: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
    pub allow_unicode: bool,
    pub canonical: bool,
    pub line_break: String,
    /// Whether a list or a map that occurs twice is written once, with an anchor.
    pub anchors: bool,
    /// Whether text of several lines is written as a `|` block, which people read more easily.
    pub literal_blocks: bool,
}

impl Default for DumpOptions {
    fn default() -> Self {
        Self {
            indent: 2,
            width: 80,
            flow_style: None,
            scalar_style: None,
            sort_keys: true,
            explicit_start: false,
            explicit_end: false,
            allow_unicode: true,
            canonical: false,
            line_break: "\n".into(),
            anchors: false,
            literal_blocks: false,
        }
    }
}

pub fn dump(value: &Value, options: &DumpOptions) -> Result<String> {
    let mut writer = Writer { options, events: Vec::new(), shared: HashMap::new(), anchors: 0 };
    if options.anchors {
        writer.find_shared(value);
    }
    writer.events.push(Event::stream_start(Encoding::Utf8));
    writer.events.push(Event::document_start(None, &[], !options.explicit_start));
    writer.value(value)?;
    writer.events.extend([Event::document_end(!options.explicit_end), Event::stream_end()]);
    emit(writer.events, options)
}

pub fn emit(events: Vec<Event>, options: &DumpOptions) -> Result<String> {
    let mut output = Vec::new();
    let mut emitter = Emitter::new();
    emitter.set_output_string(&mut output);
    emitter.set_indent(options.indent);
    emitter.set_width(options.width);
    emitter.set_unicode(options.allow_unicode);
    emitter.set_canonical(options.canonical);
    emitter.set_break(match options.line_break.as_str() {
        "\r" => Break::Cr,
        "\r\n" => Break::CrLn,
        _ => Break::Ln,
    });
    for event in events {
        emitter.emit(event).map_err(|error| Diagnostic::new(format!("cannot write YAML: {error}")))?;
    }
    drop(emitter);
    Ok(to_text(&output).replace(BACKSLASH, "\\"))
}

struct Writer<'a> {
    options: &'a DumpOptions,
    events: Vec<Event>,
    shared: HashMap<*const (), Sharing>,
    anchors: usize,
}

#[derive(Default)]
struct Sharing {
    anchor: Option<String>,
    is_written: bool,
}

fn identity(value: &Value) -> Option<*const ()> {
    match value {
        Value::List(list) => Some(Arc::as_ptr(list).cast()),
        Value::Map(map) => Some(Arc::as_ptr(map).cast()),
        _ => None,
    }
}

impl Writer<'_> {
    fn entries<'v>(&self, map: &'v Map) -> Vec<(&'v Value, &'v Value)> {
        let mut entries: Vec<_> = map.iter().collect();
        // Keys of mixed types have no order, and stay as they are.
        let comparable = |(first, _)| map.keys().all(|key| key.compare(first).is_some());
        if self.options.sort_keys && map.first().is_some_and(comparable) {
            entries.sort_by(|left, right| left.0.compare(right.0).unwrap_or(std::cmp::Ordering::Equal));
        }
        entries
    }

    /// Anchors are numbered in the order in which values are met for the second time.
    fn find_shared(&mut self, value: &Value) {
        let Some(identity) = identity(value) else { return };
        if let Some(sharing) = self.shared.get_mut(&identity) {
            if sharing.anchor.is_none() {
                self.anchors += 1;
                sharing.anchor = Some(format!("id{:03}", self.anchors));
            }
            return;
        }
        self.shared.insert(identity, Sharing::default());
        match value {
            Value::Map(map) => self.entries(map).into_iter().for_each(|(_, item)| self.find_shared(item)),
            list => list.one_or_many().iter().for_each(|item| self.find_shared(item)),
        }
    }

    fn is_flow<'v>(&self, mut children: impl Iterator<Item = &'v Value>) -> bool {
        let is_plain = |child: &Value| {
            self.options.scalar_style.is_none()
                && !matches!(child, Value::List(_) | Value::Map(_) | Value::Bytes(_) | Value::Encrypted(_))
        };
        self.options.flow_style.unwrap_or_else(|| children.all(is_plain))
    }

    fn value(&mut self, value: &Value) -> Result<()> {
        let mut anchor = None;
        if let Some(Sharing { anchor: Some(name), is_written }) =
            identity(value).and_then(|key| self.shared.get_mut(&key))
        {
            if std::mem::replace(is_written, true) {
                self.events.push(Event::alias(name));
                return Ok(());
            }
            anchor = Some(name.clone());
        }
        let last = match value {
            Value::List(list) => {
                let style =
                    if self.is_flow(list.iter()) { SequenceStyle::Flow } else { SequenceStyle::Block };
                self.events.push(Event::sequence_start(
                    anchor.as_deref(),
                    Some(&core_tag("seq")),
                    true,
                    style,
                ));
                list.iter().try_for_each(|item| self.value(item))?;
                Event::sequence_end()
            }
            Value::Map(map) => {
                let is_flow = self.is_flow(map.keys().chain(map.values()));
                let style = if is_flow { MappingStyle::Flow } else { MappingStyle::Block };
                self.events.push(Event::mapping_start(
                    anchor.as_deref(),
                    Some(&core_tag("map")),
                    true,
                    style,
                ));
                for (key, item) in self.entries(map) {
                    self.value(key)?;
                    self.value(item)?;
                }
                Event::mapping_end()
            }
            scalar => self.scalar(scalar)?,
        };
        self.events.push(last);
        Ok(())
    }

    fn scalar(&self, value: &Value) -> Result<Event> {
        let block = |tag: &str, text: &str| {
            Ok(Event::scalar(None, Some(tag), text, false, false, ScalarStyle::Literal))
        };
        let (kind, text) = match value {
            Value::Null => (Type::Null, "null".into()),
            Value::Bool(flag) => (Type::Bool, flag.to_string()),
            Value::Int(number) => (Type::Int, number.to_string()),
            Value::Float(number) => (Type::Float, float_text(*number)),
            Value::Text(text) => match String::from_utf8(to_bytes(text).into_owned()) {
                Ok(text) => (Type::Text, text),
                Err(_) => return Err(Diagnostic::new("YAML cannot hold text with a byte that is not UTF-8")),
            },
            Value::Date(_) | Value::DateTime(..) => (Type::Timestamp, value.to_string()),
            Value::Encrypted(text) => return block("!vault", text),
            Value::Bytes(bytes) => return block(&core_tag("binary"), &base64_lines(bytes)),
            Value::Undefined(undefined) => return Err(undefined.as_ref().into()),
            other => return Err(Diagnostic::new(format!("cannot write a {} as YAML", other.type_name()))),
        };
        let may_be_plain = Type::of(&text) == kind && !matches!(text.as_str(), "=" | "<<");
        let (text, style) = self.styled(text);
        Ok(Event::scalar(None, Some(&core_tag(kind.tag())), &text, may_be_plain, kind == Type::Text, style))
    }

    fn styled(&self, text: String) -> (String, ScalarStyle) {
        let needs_escape = |letter: char| letter > '\u{ffff}' || letter == BACKSLASH;
        if self.options.allow_unicode && text.contains(needs_escape) {
            let mut escaped = String::new();
            for letter in text.chars() {
                if needs_escape(letter) {
                    _ = write!(escaped, "{BACKSLASH}U{:08X}", u32::from(letter));
                } else {
                    escaped.push(letter);
                }
            }
            return (escaped, ScalarStyle::DoubleQuoted);
        }
        let style = match self.options.scalar_style {
            Some('\'') => ScalarStyle::SingleQuoted,
            Some('"') => ScalarStyle::DoubleQuoted,
            Some('|') => ScalarStyle::Literal,
            // The emitter loses line breaks when it folds.
            Some('>') if text.trim_end_matches('\n').contains('\n') => ScalarStyle::Literal,
            Some('>') => ScalarStyle::Folded,
            _ if self.options.literal_blocks && text.contains('\n') => ScalarStyle::Literal,
            _ => ScalarStyle::Plain,
        };
        (text, style)
    }
}

fn core_tag(name: &str) -> String {
    format!("tag:yaml.org,2002:{name}")
}

/// YAML 1.1 needs a point in every float.
fn float_text(number: f64) -> String {
    let text = float_repr(number);
    match text.as_str() {
        "nan" => ".nan".into(),
        "inf" => ".inf".into(),
        "-inf" => "-.inf".into(),
        _ if text.contains('.') => text,
        _ => text.replace('e', ".0e"),
    }
}

fn base64_lines(bytes: &[u8]) -> String {
    const BYTES_PER_LINE: usize = 57;
    bytes
        .chunks(BYTES_PER_LINE)
        .map(|line| base64::engine::general_purpose::STANDARD.encode(line) + "\n")
        .collect()
}
