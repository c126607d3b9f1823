//! Keeps the values of secret parameters out of what a module returns.

use super::TaskResult;
use crate::diagnostic::Result;
use crate::value::{Map, Value};

pub const WHOLE: &str = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER";
const PART: &str = "********";

pub fn mask(outcome: &mut Result<TaskResult>, secrets: &[String]) {
    if secrets.is_empty() {
        return;
    }
    let error = match outcome {
        Ok(outcome) => {
            outcome.fields = mask_map(&outcome.fields, secrets);
            outcome.error.as_mut()
        }
        Err(error) => Some(error),
    };
    if let Some(error) = error {
        error.message = mask_text(&error.message, secrets);
        error.notes.iter_mut().for_each(|note| note.text = mask_text(&note.text, secrets));
    }
}

fn mask_map(map: &Map, secrets: &[String]) -> Map {
    map.iter().map(|(key, value)| (key, mask_value(value, secrets))).collect()
}

fn mask_value(value: &Value, secrets: &[String]) -> Value {
    match value {
        Value::Text(text) => mask_text(text, secrets).into(),
        Value::List(items) => Value::list(items.iter().map(|item| mask_value(item, secrets))),
        Value::Map(map) => mask_map(map, secrets).into(),
        other => other.clone(),
    }
}

fn mask_text(text: &str, secrets: &[String]) -> String {
    if secrets.iter().any(|secret| secret == text) {
        return WHOLE.into();
    }
    secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, PART))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_at_any_depth() {
        let mut outcome = Ok(TaskResult::ok().with("a", "hunter2").with("b", Value::list(["say hunter2"])));
        mask(&mut outcome, &["hunter2".into()]);
        let result = outcome.unwrap().fields;
        assert_eq!(result["a"], WHOLE.into());
        assert_eq!(result["b"], Value::list(["say ********"]));
    }
}
