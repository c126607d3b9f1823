use crate::modules::prelude::*;
use crate::scope::Notice;
use crate::value::Text;

parameters! {
    /// Prints a message or the value of an expression.
    #[controller]
    #[exclusive("msg", "var")]
    pub struct Debug {
        /// What to print.
        msg: Value = "Hello world!",
        /// An expression to print, written without braces.
        #[expression]
        var: Option<Value>,
        /// Print only with at least this many `-v` flags.
        verbosity: i64 = 0,
    }
}

impl Module for Debug {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.verbosity > i64::from(task.verbosity) {
            return Ok(TaskResult::ok().with("skipped_reason", "Verbosity threshold not met.").skip());
        }
        let outcome = match self.var.as_ref().map(|var| expression(var, task)).transpose()?.flatten() {
            Some(expression) => evaluate(&expression, self.var.as_ref().and_then(Value::as_text), task)?,
            None => {
                TaskResult::default().with_some("msg", Some(self.msg).filter(|message| !message.is_null()))
            }
        };
        Ok(TaskResult { always_show: true, ..outcome })
    }
}

/// The expression that `var` gives, directly or through a template.
fn expression(var: &Value, task: &ModuleContext) -> Result<Option<Text>> {
    match task.template.render(var)? {
        Value::Null | Value::Omit => Ok(None),
        Value::Text(text) => Ok(Some(text).filter(|text| !text.is_empty())),
        other => Err(Diagnostic::new(format!(
            "`var` is a {}, which is not a string and conversion is not allowed",
            other.type_name()
        ))
        .at(var.origin())
        .hint("write the expression without braces, or print the value with `msg`")),
    }
}

fn evaluate(expression: &Text, written: Option<&Text>, task: &ModuleContext) -> Result<TaskResult> {
    let inspected = match written.filter(|written| written.is_template() && !expression.is_trusted()) {
        Some(written) => task.template.inspect_spliced(written)?,
        None => task.template.inspect(expression)?,
    };
    let mut missing = Vec::new();
    let mut value = with_placeholders(&inspected, &mut missing);
    if task.scope.is_older() && !missing.is_empty() {
        missing.clear();
        value = "VARIABLE IS NOT DEFINED!".into();
    }
    if matches!(inspected, Value::Omit) {
        task.warn(format!("`{expression}` could not be omitted, so a placeholder stands for it"));
    }
    if !missing.is_empty() {
        let problems: Vec<_> = missing.iter().map(|problem| problem.message.as_str()).collect();
        task.scope.note(Notice::Warning, problems.join("\n"), None);
    }
    for problem in missing {
        task.scope.warn(problem.at(expression.origin()));
    }
    // A variable that has the name of a status must not become the task's status.
    let is_status = matches!(expression.as_str(), "changed" | "failed");
    Ok(TaskResult::ok().with_some(expression, (!is_status).then_some(value)))
}

/// Puts a numbered placeholder wherever the value is undefined.
fn with_placeholders(value: &Value, missing: &mut Vec<Diagnostic>) -> Value {
    match value {
        Value::Undefined(undefined) => {
            missing.push(undefined.as_ref().into());
            format!("<< error {} - {} >>", missing.len(), undefined.message).into()
        }
        Value::Omit => "<<Omit>>".into(),
        Value::List(items) => Value::list(items.iter().map(|item| with_placeholders(item, missing))),
        Value::Map(map) => {
            map.iter().map(|(key, it)| (key, with_placeholders(it, missing))).collect::<Map>().into()
        }
        other => other.clone(),
    }
}
