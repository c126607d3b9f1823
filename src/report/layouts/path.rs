//! Where a task or a play is written.

use crate::value::Origin;

/// `/absolute/file:line`, as Ansible locates a task or a play.
pub fn path_of(origin: &Origin) -> String {
    let path = &origin.source.path;
    format!("{}:{}", std::path::absolute(path).as_ref().unwrap_or(path).display(), origin.line)
}
