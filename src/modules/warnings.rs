//! Adds a module's warnings to its result, where playbooks can test for them.

use std::cell::RefCell;

use super::Outcome;
use crate::diagnostic::Result;
use crate::value::Value;

tokio::task_local! {
    static GIVEN: RefCell<Vec<String>>;
}

/// Remembers a warning for the module that is running, if one is.
pub fn note(message: &str) {
    _ = GIVEN.try_with(|given| given.borrow_mut().push(message.into()));
}

pub async fn collecting(running: impl Future<Output = Result<Outcome>>) -> Result<Outcome> {
    let collected = async {
        let outcome = running.await?;
        let given = GIVEN.with(RefCell::take);
        Ok(outcome.with_some("warnings", (!given.is_empty()).then(|| Value::list(given))))
    };
    GIVEN.scope(RefCell::default(), collected).await
}
