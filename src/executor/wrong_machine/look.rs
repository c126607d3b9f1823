//! The questions that are put to a host about a path.

use super::path_log::PathLog;
use crate::diagnostic::{Kind, Result};
use crate::host::{FileKind, Host, Inspect, Walk};
use crate::pycompat::name_matcher;
use crate::template::PathKind;

#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    Path,
    /// The last part of the path is a pattern for files.
    Pattern,
}

pub async fn kind(host: &Host, path: &str, follow: bool) -> Result<Option<PathKind>> {
    let found = host.request(Inspect { follow, ..Inspect::new(host.expand_path(path).await?) }).await?;
    Ok(found.map(|file| match file.kind {
        FileKind::File => PathKind::File,
        FileKind::Folder => PathKind::Folder,
        FileKind::Link => PathKind::Link,
        _ => PathKind::Other,
    }))
}

/// Sorted. `None` if the host has no such folder.
pub async fn matches(host: &Host, pattern: &str) -> Result<Option<Vec<String>>> {
    let Some((folder, name)) = pattern.rsplit_once('/') else { return Ok(None) };
    let path = host.expand_path(pattern).await?.parent();
    let tree = host.request(Walk { path, depth: Some(1), follow: true, ..Walk::default() }).await?;
    let is_match = name_matcher(name);
    Ok(tree.map(|tree| {
        let files =
            tree.entries.iter().filter(|(name, file)| file.kind == FileKind::File && !name.contains('/'));
        files.filter(|(name, _)| is_match(name)).map(|(name, _)| format!("{folder}/{name}")).collect()
    }))
}

/// Asks once, until a task touches the path there. `None` if the host does not say, which is no fault of
/// the task: it never asked to connect.
pub async fn has(host: &Host, path: &str, look: Look, log: &PathLog) -> Option<bool> {
    let name = &host.target().name;
    if let Some(known) = log.answer(path, name) {
        return known;
    }
    let answer = match look {
        Look::Path => kind(host, path, true).await.map(|kind| kind.is_some()),
        Look::Pattern => matches(host, path).await.map(|files| files.is_some_and(|files| !files.is_empty())),
    };
    if answer.as_ref().is_err_and(|error| error.kind == Kind::Unreachable) {
        log.note_unreachable(name);
    }
    let answer = answer.ok();
    log.note_answer(path, name, answer);
    answer
}
