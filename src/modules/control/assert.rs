use crate::modules::prelude::*;
use crate::value::Trust;

parameters! {
    /// Fails unless every condition holds.
    #[controller]
    pub struct Assert {
        /// A condition or a list of them, as for `when`.
        #[raw]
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
    async fn run(self, task: &TaskContext) -> Result<Outcome> {
        let mut outcome = Outcome::ok().with("msg", self.success_msg.0);
        for condition in conditions(&self.that, task) {
            if !task.template.condition(&condition)? {
                outcome = Outcome::failed(self.fail_msg.0)
                    .with("assertion", condition.with_trust(Trust::Data))
                    .with("evaluated_to", false);
                break;
            }
        }
        Ok(Outcome { always_show: !self.quiet, ..outcome })
    }
}

/// `that` may be a template that gives the list. Any other template is the condition itself.
fn conditions(that: &Value, task: &TaskContext) -> Vec<Value> {
    let is_one_template = that.as_text().is_some_and(|text| text.starts_with("{{") && text.ends_with("}}"));
    let rendered = is_one_template.then(|| task.template.render(that).ok()).flatten();
    match rendered.as_ref().and_then(Value::as_list).or(that.as_list()) {
        Some(conditions) => conditions.to_vec(),
        None => vec![that.clone()],
    }
}
