//! A loop's items, and the variables that it sets for each.

use crate::diagnostic::{Diagnostic, Result};
use crate::playbook::{Keyword, Loop, Task};
use crate::template::Context;
use crate::value::{Map, Text, Value};
use crate::vars::check_variable_name;

/// What `loop_control` says of an item's variables.
pub struct LoopVariables {
    pub item: Text,
    pub index: Option<Text>,
    /// Whether to offer `ansible_loop`.
    extended: bool,
    /// Whether `ansible_loop` has `allitems`.
    with_all_items: bool,
}

/// An option of the task's `loop_control`, as it is written.
pub fn loop_option<'a>(task: &'a Task, name: &str) -> Option<&'a Value> {
    task.own(Keyword::LoopControl)?.value.get(name).filter(|value| !value.is_null())
}

/// What a loop gives, which for `loop` need not be a list.
pub fn loop_value(loop_: &Loop, context: &Context) -> Result<Value> {
    match &loop_.lookup {
        Some(lookup) => match loop_.source.as_text() {
            // Spaces around a template would turn its list into text.
            Some(text) => context.lookup(lookup, &text.derive(text.trim()).into()).map(Value::from),
            None => context.lookup(lookup, &loop_.source).map(Value::from),
        },
        None => context.render_items(&loop_.source),
    }
}

impl LoopVariables {
    pub fn of(task: &Task, context: &Context) -> Result<Self> {
        Self::rendered_by(task, |value| context.render(value))
    }

    /// As `of`, for a caller that evaluates templates in its own way.
    pub fn rendered_by(task: &Task, mut render: impl FnMut(&Value) -> Result<Value>) -> Result<Self> {
        let mut option = |name| -> Result<Option<Value>> {
            let value = loop_option(task, name).map(&mut render).transpose()?;
            Ok(value.filter(|value| !matches!(value, Value::Omit)))
        };
        let variable = |name: Option<Value>| {
            name.map(|name| check_variable_name(&name).map(|()| name.to_text())).transpose()
        };
        let switch = |given: Option<Value>, default| match given.filter(|value| !value.is_null()) {
            None => Ok(default),
            Some(value) => value.to_switch().ok_or_else(|| {
                let message =
                    format!("The value {value:?} could not be converted to 'bool', in `loop_control`");
                Diagnostic::new(message).at(value.origin())
            }),
        };
        Ok(Self {
            item: variable(option("loop_var")?)?.unwrap_or_else(|| "item".into()),
            index: variable(option("index_var")?)?,
            extended: switch(option("extended")?, false)?,
            with_all_items: switch(option("extended_allitems")?, true)?,
        })
    }

    pub fn sets(&self, name: &str) -> bool {
        self.for_item(&Value::list([Value::Null]), 0).contains_key(name)
    }

    /// The variables of one item of the list `all_items`.
    pub fn for_item(&self, all_items: &Value, index: usize) -> Map {
        let mut variables = Map::new()
            .with("ansible_loop_var", self.item.as_str())
            .with(&self.item, all_items.one_or_many().get(index));
        if let Some(name) = &self.index {
            variables = variables.with("ansible_index_var", name.as_str()).with(name, index);
        }
        if self.extended {
            variables.set("ansible_loop", self.position(all_items, index));
        }
        variables
    }

    fn position(&self, all_items: &Value, index: usize) -> Map {
        let items = all_items.one_or_many();
        let left = items.len().saturating_sub(index);
        let mut position = Map::new();
        if self.with_all_items {
            position.set("allitems", all_items);
        }
        position = position
            .with("index", index + 1)
            .with("index0", index)
            .with("first", index == 0)
            .with("last", left == 1)
            .with("length", items.len())
            .with("revindex", left)
            .with("revindex0", left.saturating_sub(1));
        if let Some(next) = items.get(index + 1) {
            position.set("nextitem", next);
        }
        if let Some(previous) = index.checked_sub(1).and_then(|index| items.get(index)) {
            position.set("previtem", previous);
        }
        position
    }
}
