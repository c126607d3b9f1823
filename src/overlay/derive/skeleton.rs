//! A manifest's template as YAML that can be parsed: each expression becomes a word, and statements are left out.

use indexmap::IndexSet;

use crate::pycompat::is_word;
use crate::value::{Map, Text, Value};
use crate::yaml::{Node, Shape};

/// Marks a document with a line that may print anything, so that its shape is unknown.
pub const OPAQUE: &str = "# JINJA\n";
const START: &str = "JINJA";
/// Ends the word of an expression whose output is text, or part of some.
const AS_TEXT: char = 'T';
/// Ends the word of one that is a whole unquoted scalar, so that YAML decides the type.
const AS_YAML: char = 'Y';
const OPENING_TAGS: [&str; 8] = ["if", "for", "macro", "call", "filter", "block", "with", "raw"];

#[derive(Default)]
pub struct Skeleton {
    /// With the lines inside statements, and without them.
    pub variants: [String; 2],
    /// The statements and the lines inside them. No `merge` reproduces an edit to these.
    pub frame: Vec<String>,
}

/// The expressions met so far. The same one gets the same word in both files.
#[derive(Default)]
pub struct Expressions {
    found: IndexSet<String>,
    /// The words in statements that make variables, which a patch cannot read.
    locals: IndexSet<String>,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_word(letter)).filter(|word| !word.is_empty())
}

impl Skeleton {
    pub fn of_plain(text: &str) -> Self {
        Self { variants: [text.into(), text.into()], frame: Vec::new() }
    }
}

impl Expressions {
    /// `None` for what cannot be followed line by line.
    pub fn skeleton(&mut self, text: &str) -> Option<Skeleton> {
        let (mut skeleton, mut depth) = (Skeleton::default(), 0_usize);
        for line in text.split_inclusive('\n') {
            let bare = line.trim();
            let is_only = |start: &str, end: &str| {
                bare.strip_prefix(start)
                    .and_then(|rest| rest.strip_suffix(end))
                    .is_some_and(|inner| !inner.contains(end))
            };
            if bare.starts_with("#jinja2:")
                || line.contains(START)
                || (line.contains("{#") && !is_only("{#", "#}"))
            {
                return None;
            }
            let is_statement = line.contains("{%");
            if is_statement || depth > 0 || is_only("{{", "}}") {
                skeleton.frame.push(line.into());
            }
            let shown = if is_statement || is_only("{{", "}}") {
                let is_silent = is_only("{%", "%}")
                    && !bare.contains("{%-")
                    && !bare.contains("-%}")
                    && words(bare).next() != Some("include");
                if is_silent || depth > 0 { String::new() } else { OPAQUE.into() }
            } else if is_only("{#", "#}") {
                String::new()
            } else {
                self.with_words(line)?
            };
            let [full, unconditional] = &mut skeleton.variants;
            *full += &shown;
            *unconditional += if depth == 0 { &shown } else { "" };
            for statement in line.split("{%").skip(1) {
                depth = self.depth_after(statement.split_once("%}")?.0, depth)?;
            }
        }
        Some(skeleton)
    }

    fn depth_after(&mut self, statement: &str, depth: usize) -> Option<usize> {
        let tag = words(statement).next()?;
        if ["set", "import", "from", "macro"].contains(&tag) {
            self.locals.extend(words(statement.split('=').next()?).map(str::to_owned));
        }
        match tag {
            _ if OPENING_TAGS.contains(&tag) || (tag == "set" && !statement.contains('=')) => Some(depth + 1),
            _ if tag.starts_with("end") => depth.checked_sub(1),
            _ => Some(depth),
        }
    }

    fn with_words(&mut self, line: &str) -> Option<String> {
        let mut parts = line.split("{{");
        let mut result = parts.next()?.to_owned();
        for part in parts {
            let (expression, rest) = part.split_once("}}")?;
            result +=
                &format!("{START}{}{AS_TEXT}{rest}", self.found.insert_full(expression.trim().into()).0);
        }
        Some(result)
    }

    /// Puts the expressions back, so that a patch gives what the template would. `None` if a patch could not.
    pub fn restored(&self, value: &Value, is_name: bool) -> Option<Value> {
        let text = match value {
            Value::List(items) => {
                return items
                    .iter()
                    .map(|item| self.restored(item, is_name))
                    .collect::<Option<Vec<_>>>()
                    .map(Into::into);
            }
            Value::Map(map) => {
                let entry = |(key, item): (&Value, &Value)| {
                    Some((self.restored(key, true)?, self.restored(item, key.as_str() == Some("name"))?))
                };
                return map.iter().map(entry).collect::<Option<Map>>().map(Into::into);
            }
            Value::Text(text) if !self.found.is_empty() && text.contains(START) => text,
            _ => return Some(value.clone()),
        };
        let mut parts = text.split(START);
        let mut result = parts.next()?.to_owned();
        for part in parts {
            let (number, rest) = part.split_once([AS_TEXT, AS_YAML])?;
            let expression = self.found.get_index(number.parse().ok()?)?;
            if words(expression).any(|word| self.locals.contains(word))
                || expression.starts_with('-')
                || expression.ends_with('-')
            {
                return None;
            }
            let operand = if words(expression).next() == Some(expression) {
                expression.clone()
            } else {
                format!("({expression})")
            };
            result += &match whole_word(text) {
                Some(AS_YAML) if !is_name => format!("{{{{ {operand} | string | from_yaml }}}}"),
                Some(_) if !is_name => format!("{{{{ {operand} | string }}}}"),
                _ => format!("{{{{ {expression} }}}}{rest}"),
            };
        }
        Some(Text::trusted(result).into())
    }
}

/// The last letter, if the text is one expression's word.
fn whole_word(text: &str) -> Option<char> {
    let number = text.strip_prefix(START)?.strip_suffix([AS_TEXT, AS_YAML])?;
    number.parse::<usize>().ok().and(text.chars().last())
}

/// Tells an expression in quotes from one without, which their values alone would not.
pub fn mark_unquoted(node: &mut Node) {
    let is_plain = node.is_plain();
    match &mut node.shape {
        Shape::Scalar(text, _) if is_plain && whole_word(text).is_some() => {
            text.pop();
            text.push(AS_YAML);
        }
        Shape::Scalar(..) => {}
        Shape::List(items) => items.iter_mut().for_each(mark_unquoted),
        Shape::Map(entries) => entries.iter_mut().for_each(|(_, value)| mark_unquoted(value)),
    }
}
