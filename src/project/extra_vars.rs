//! The values of `-e`.

use std::sync::Arc;

use crate::config::{ControllerPath, Loader};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::Events;
use crate::names::FREE_FORM;
use crate::playbook::parse_key_values;
use crate::value::{Map, Origin, Source, Text, Trust, Value};
use crate::vars::{Layer, Precedence};
use crate::yaml;

/// One layer for each argument: `@file`, YAML or JSON, or `key=value` words.
pub fn read_extra_vars(arguments: &[String], loader: &Loader, events: &Events) -> Result<Vec<Layer>> {
    let given = arguments.iter().filter(|argument| !argument.is_empty());
    given.map(|argument| Ok(Layer::new(Precedence::Extra, read_one(argument, loader, events)?))).collect()
}

fn read_one(argument: &str, loader: &Loader, events: &Events) -> Result<Arc<Map>> {
    // Passwords are often given here, so no error may quote the argument.
    let source = Arc::new(Source { path: "--extra-vars".into(), text: argument.into(), secret: true });
    let value = if let Some(path) = argument.strip_prefix('@') {
        loader.yaml(&ControllerPath::new(path))?
    } else if argument.starts_with(['/', '.']) {
        return Err(Diagnostic::of(Kind::Usage, "a file of extra variables needs `@` before its name"));
    } else if argument.starts_with(['[', '{']) {
        yaml::load_with(&source, Trust::Trusted, events, loader.duplicates())?
    } else {
        let words = parse_key_values(&Text::trusted(argument).at(Origin::new(&source, 1, 1)), false)?;
        if words.contains_key(FREE_FORM) {
            let warning = Diagnostic::new("`--extra-vars` has words with no `key=`, which set nothing");
            events.warn(warning.hint("quote a value that has spaces: -e 'name=\"two words\"'"));
        }
        words.into()
    };
    match value {
        Value::Map(variables) => Ok(variables),
        other => Err(Diagnostic::of(
            Kind::Usage,
            format!("extra variables must be a mapping, not a {}", other.type_name()),
        )
        .at(other.origin())),
    }
}
