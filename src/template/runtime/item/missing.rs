//! Undefined values. One does no harm until it is used, so its error is only worked out then.

use std::sync::Arc;

use super::Item;
use crate::diagnostic::{Diagnostic, Kind, Result, closest};
use crate::template::syntax::Place;
use crate::template::{Context, Scope, Variable};
use crate::value::{Hint, Map, Text, Undefined, Value};

pub enum Missing {
    At {
        cause: Cause,
        place: Place,
        context: Context,
    },
    /// Another template, a filter or a call failed, or used something undefined.
    Failed(Diagnostic),
    /// An inline vault value that none of the run's secrets opens.
    Sealed(Text, Diagnostic),
}

pub enum Cause {
    Variable(Text),
    Member {
        owner: Item,
        key: Value,
    },
    /// An inline `if` with no `else`. It is empty text to everything but `default` and `defined`.
    NoElse,
    /// A test of the type of something undefined, which older releases took as false.
    Tested(Arc<Missing>),
    /// The `invocation` of a result, or this part of it. See `Templar::withhold_invocation`.
    Withheld(Item),
}

impl Missing {
    pub fn failed(error: Diagnostic) -> Item {
        Item::Undefined(Arc::new(Self::Failed(error)))
    }

    /// Puts off an error until its result is used, as Ansible does around variables, filters and calls.
    pub fn defer(result: Result<Item>) -> Result<Item> {
        // What `--strict` refuses must be heard, and going on after a runaway recursion would repeat it.
        result.or_else(|error| {
            if matches!(error.kind, Kind::Syntax | Kind::TooDeep | Kind::WrongMachine) {
                Err(error)
            } else {
                Ok(Self::failed(error))
            }
        })
    }

    /// The error that this stands for, unless it is merely undefined.
    pub fn failure(&self) -> Option<&Diagnostic> {
        match self {
            Self::Failed(error) | Self::Sealed(_, error) if error.kind != Kind::Undefined => Some(error),
            _ => None,
        }
    }

    pub fn withheld(&self) -> Option<&Item> {
        if let Self::At { cause: Cause::Withheld(value), .. } = self { Some(value) } else { None }
    }

    /// The name of the variable, if that is what is missing.
    pub fn variable_name(&self) -> Option<&Text> {
        match self {
            Self::At { cause: Cause::Variable(name), .. } => Some(name),
            _ => None,
        }
    }

    pub fn is_absent_else(&self) -> bool {
        matches!(self, Self::At { cause: Cause::NoElse, .. })
    }

    /// Whether older releases had a value here.
    pub fn has_stand_in(&self) -> bool {
        matches!(self, Self::At { cause: Cause::NoElse | Cause::Tested(_) | Cause::Withheld(_), .. })
    }

    /// What stands for this value where it is used: mostly nothing, and so an error.
    pub fn settle(&self) -> Result<Item> {
        match self {
            Self::At { cause: Cause::NoElse, .. } => Ok(Item::data("")),
            Self::At { cause: Cause::Tested(tested), place, context } => {
                let what = format!(
                    "a test of the type of something undefined counts as false: {}",
                    tested.message()
                );
                context.old_value(place, what, "check `is defined` first, or give a `default`")?;
                Ok(Item::data(false))
            }
            Self::At { cause: Cause::Withheld(value), place, context } => {
                let what = "results no longer have `invocation`, unless it is asked for";
                context.old_value(place, what, "read the result's `item`, or set `inject_invocation`")?;
                Ok(value.clone())
            }
            _ => Err(self.error()),
        }
    }

    /// Like `settle`, for the result of a template, where older releases allowed more.
    pub fn settle_as_result(&self) -> Result<Item> {
        match self {
            Self::At { cause: Cause::NoElse, place, context } => {
                context.old_value(
                    place,
                    "an inline `if` with no `else` gives empty text",
                    "add `else ''`",
                )?;
            }
            Self::At { cause: Cause::Member { owner: Item::Dict(dict), key }, place, context }
                if dict
                    .stored_map()
                    .is_some_and(|(map, _)| context.templar().memory().was_omitted(&map, key)) =>
            {
                context.old_value(
                    place,
                    format!("`{key}` was dropped because its value is `omit`"),
                    "add `| default(omit)`",
                )?;
                return Ok(Item::Scalar(Value::Omit));
            }
            _ => {}
        }
        self.settle()
    }

    /// In Ansible's words, since playbooks test for them.
    fn message(&self) -> String {
        match self {
            Self::Failed(error) | Self::Sealed(_, error) => error.message.clone(),
            Self::At { cause, .. } => match cause {
                Cause::Variable(name) => format!("'{name}' is undefined"),
                Cause::Member { owner, key } if owner.type_name() == "HostVars" => {
                    format!("hostvars[{key:?}] is undefined")
                }
                Cause::Member { owner, key } => {
                    format!("object of type '{}' has no attribute {key:?}", owner.type_name())
                }
                Cause::NoElse => "the inline `if` is false and has no `else`".into(),
                Cause::Tested(tested) => tested.message(),
                Cause::Withheld(_) => "object of type 'dict' has no attribute 'invocation'".into(),
            },
        }
    }

    pub fn error(&self) -> Diagnostic {
        match self {
            Self::Failed(error) | Self::Sealed(_, error) => error.clone(),
            Self::At { cause: Cause::Tested(tested), .. } => tested.error(),
            Self::At { cause, place, context } => {
                let mut error = Diagnostic::of(Kind::Undefined, self.message());
                error.hint = hint(cause, context);
                error.undefined_name = match cause {
                    Cause::Variable(name) | Cause::Member { key: Value::Text(name), .. } => {
                        Some(name.clone())
                    }
                    _ => None,
                };
                place.locate(error)
            }
        }
    }

    pub fn to_value(&self) -> Value {
        if self.withheld().is_some()
            && let Some(value) = self.settle().ok().and_then(|item| item.frozen())
        {
            return value;
        }
        let error = self.error();
        Value::Undefined(Arc::new(Undefined {
            name: error.undefined_name.clone(),
            message: error.message.clone(),
            origin: error.origin.clone(),
            hint: error.hint.clone(),
            is_failure: self.failure().is_some(),
        }))
    }
}

fn hint(cause: &Cause, context: &Context) -> Hint {
    match cause {
        Cause::Variable(name) => {
            let (name, scope) = (name.clone(), Arc::clone(context.scope()));
            Hint::found_by(move || near_variable(&name, &*scope))
        }
        Cause::Member { owner: Item::Dict(dict), key: Value::Text(key) } => {
            // The item itself would hold the context, which may come to hold this error.
            let keys = dict.untouched().map_or_else(
                || dict.keys().into_iter().map(|key| (key, Value::Null)).collect::<Map>().into(),
                |(map, _)| map,
            );
            let key = key.clone();
            Hint::found_by(move || {
                closest(&key, keys.keys().filter_map(Value::as_str))
                    .map(|near| format!("did you mean `{near}`?"))
            })
        }
        Cause::Member { owner: Item::List(list), key: Value::Int(_) } => {
            Some(format!("its length is {}", list.len())).into()
        }
        _ => Hint::default(),
    }
}

fn near_variable(name: &str, scope: &dyn Scope) -> Option<String> {
    let names = scope.names();
    let near = closest(name, names.iter().map(Text::as_str))?;
    let by_value = || match scope.get(near)? {
        Variable::Value(value) => value.origin().cloned(),
        Variable::Hosts(_) => None,
    };
    let by_name = names.iter().find(|name| name.as_str() == near).and_then(Text::origin).cloned();
    let defined =
        by_name.or_else(by_value).map(|at| format!(", defined at {}:{}", at.source.path.display(), at.line));
    Some(format!("did you mean `{near}`{}?", defined.unwrap_or_default()))
}
