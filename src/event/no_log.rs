//! Keeps the warnings of a `no_log` task from showing what its result may not.

use crate::diagnostic::{Diagnostic, Kind};

tokio::task_local! {
    static HIDES: bool;
}

/// Runs a task's work. If it `hides` its values, so does every warning that arises in it.
pub async fn under_no_log<T>(hides: bool, work: impl Future<Output = T>) -> T {
    HIDES.scope(hides, work).await
}

pub(super) fn censored(mut warning: Diagnostic) -> Diagnostic {
    if !HIDES.try_with(|hides| *hides).unwrap_or(false) {
        return warning;
    }
    warning.origin = warning.origin.as_ref().map(|origin| origin.unquoted());
    // A warning about old syntax is about the text of the playbook, not about a value.
    if warning.kind == Kind::Syntax {
        return warning;
    }
    Diagnostic::new("`no_log` hides a warning").at(warning.origin.as_ref())
}
