//! What becomes of a look at the wrong machine.

use super::reader::Reader;
use crate::diagnostic::{Diagnostic, Kind, Result, WRONG_MACHINE, is_allowed};
use crate::scope::TaskScope;
use crate::value::Origin;

/// Whether the comment that silences lint is at the place or at its task.
pub fn is_silenced(reader: &dyn Reader, origin: Option<&Origin>) -> bool {
    origin.into_iter().chain(&reader.task().origin).any(|origin| is_allowed(WRONG_MACHINE, origin))
}

/// Warns once for each path and task, whatever the number of hosts. Under `--strict`, fails each of them.
pub fn report(reader: &dyn Reader, scope: &TaskScope, path: &str, mut problem: Diagnostic) -> Result<()> {
    if !scope.is_strict() && !reader.path_log().is_first_warning(path, reader.task().id) {
        return Ok(());
    }
    problem.kind = Kind::WrongMachine;
    scope.tolerate(problem)
}
