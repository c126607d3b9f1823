//! Placeholders for what is unknown before the run.
//!
//! A symbolic value is an ordinary `Value` whose text may hold placeholders. Equal expressions
//! get equal placeholders, so two paths are the same exactly when their texts are.

use std::cell::RefCell;

use indexmap::IndexSet;

use crate::value::Value;

// From Unicode's private use area, so that no real path has them.
const OPEN: char = '\u{e000}';
const CLOSE: char = '\u{e001}';

#[derive(Default)]
pub struct Symbols {
    /// The expression that each stands for, and the task that gave it if it differs from task to task.
    known: RefCell<IndexSet<(String, Option<u64>)>>,
    /// The placeholders for what the controller itself supplies.
    from_controller: RefCell<IndexSet<String>>,
}

impl Symbols {
    pub fn unknown(&self, expression: impl Into<String>) -> Value {
        self.intern(expression.into(), None)
    }

    /// A value from the controller's environment, which as a path most likely names a file there.
    pub fn unknown_on_controller(&self, expression: impl Into<String>) -> Value {
        let value = self.unknown(expression);
        self.from_controller.borrow_mut().insert(value.to_string());
        value
    }

    pub fn starts_on_controller(&self, path: &str) -> bool {
        self.from_controller.borrow().iter().any(|start| path.starts_with(start))
    }

    /// Part of one task's result.
    pub fn result(&self, expression: impl Into<String>, task: u64) -> Value {
        self.intern(expression.into(), Some(task))
    }

    /// What is made of an unknown value by writing `suffix` after it.
    pub fn derived(&self, base: &Value, suffix: &str) -> Value {
        let task = self.entry(base).and_then(|(_, task)| task);
        self.intern(format!("{}{suffix}", self.expression(base)), task)
    }

    fn intern(&self, mut expression: String, task: Option<u64>) -> Value {
        const LONGEST: usize = 200;
        if expression.len() > LONGEST {
            let hash = std::hash::BuildHasher::hash_one(self.known.borrow().hasher(), &expression);
            expression = format!(
                "{}... ({:x})",
                expression.chars().take(LONGEST / 2).collect::<String>(),
                hash as u32
            );
        }
        format!("{OPEN}{}{CLOSE}", self.known.borrow_mut().insert_full((expression, task)).0).into()
    }

    fn entry(&self, value: &Value) -> Option<(String, Option<u64>)> {
        let index = value.as_str()?.strip_prefix(OPEN)?.strip_suffix(CLOSE)?.parse().ok()?;
        self.known.borrow().get_index(index).cloned()
    }

    /// The value as it could be written in an expression.
    pub fn expression(&self, value: &Value) -> String {
        match (self.entry(value), value) {
            (Some((expression, _)), _) => expression,
            (None, Value::Text(text)) => format!("'{}'", self.spell(text)),
            (None, Value::List(items)) => {
                format!("[{}]", items.iter().map(|item| self.expression(item)).collect::<Vec<_>>().join(", "))
            }
            (None, other) => other.to_string(),
        }
    }

    /// The text as it could be written in a playbook.
    pub fn spell(&self, text: &str) -> String {
        let known = self.known.borrow();
        let expression = |index: &str| known.get_index(index.parse().ok()?).map(|(expression, _)| expression);
        replace(text, |index| {
            expression(index).map(|expression| format!("{{{{ {expression} }}}}")).unwrap_or_default()
        })
    }
}

pub fn is_known(text: &str) -> bool {
    !text.contains(OPEN)
}

/// Whether the value is one placeholder and nothing else, and so may be of any type.
pub fn is_unknown(value: &Value) -> bool {
    value
        .as_str()
        .and_then(|text| text.strip_prefix(OPEN))
        .is_some_and(|rest| rest.ends_with(CLOSE) && is_known(rest))
}

/// Whether a path may be absolute.
pub fn is_rooted(path: &str) -> bool {
    path.starts_with(['/', '~', OPEN])
}

/// A glob for every text that the placeholders could give.
pub fn wildcard(text: &str) -> String {
    let mut pattern = replace(&glob::Pattern::escape(text), |_| "*".into());
    while pattern.contains("**") {
        pattern = pattern.replace("**", "*");
    }
    pattern
}

fn replace(text: &str, with: impl Fn(&str) -> String) -> String {
    let piece = |piece: &str| {
        piece.split_once(CLOSE).map_or_else(|| piece.to_owned(), |(index, rest)| with(index) + rest)
    };
    text.split(OPEN).map(piece).collect()
}
