use crate::modules::prelude::*;
use crate::template::Variable;
use crate::value::Text;

parameters! {
    /// Fails unless every condition holds.
    #[controller]
    pub struct Assert {
        /// A condition or a list of them, as for `when`.
        #[expression]
        that: Value,
        /// The message on failure.
        #[aliases("msg")]
        fail_msg: Message = "Assertion failed",
        /// The message on success.
        success_msg: Message = "All assertions passed",
        /// Print no more than any other task does.
        quiet: bool = false,
    }
}

/// A text, or a list of lines.
struct Message(Value);

impl Parameter for Message {
    fn kind() -> String {
        "str or list of str".into()
    }

    fn parse(value: &Value) -> Result<Self> {
        if value.is_null() || value.one_or_many().iter().any(|line| line.as_str().is_none()) {
            return Err(Diagnostic::new("a string or list of strings is required"));
        }
        Ok(Self(value.clone()))
    }
}

impl Module for Assert {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let mut outcome = TaskResult::ok().with("msg", self.success_msg.0);
        for condition in conditions(&self.that, task) {
            if let Some(unmet) = task.template.unmet(&condition)? {
                outcome =
                    TaskResult::failed(self.fail_msg.0).with("evaluated_to", false).with("assertion", unmet);
                break;
            }
        }
        Ok(TaskResult { always_show: !self.quiet, ..outcome })
    }
}

/// `that` may be a template that gives the list. Any other template is the condition itself.
fn conditions(that: &Value, task: &ModuleContext) -> Vec<Value> {
    let inside = that.as_str().and_then(|text| text.strip_prefix("{{")?.strip_suffix("}}"));
    // A variable's conditions are taken as written, so that none is rendered before its turn.
    let listed = inside.and_then(|inside| match task.template.scope().get(inside.trim()) {
        Some(Variable::Value(list @ Value::List(_))) if that.as_text().is_some_and(Text::is_trusted) => {
            Some(list)
        }
        _ => task.template.render(that).ok(),
    });
    match listed.as_ref().and_then(Value::as_list).or(that.as_list()) {
        Some(conditions) => conditions.to_vec(),
        None => vec![that.clone()],
    }
}
