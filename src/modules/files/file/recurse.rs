//! `recurse: true`.

use std::collections::HashSet;

use super::times::Times;
use crate::host::{FileInfo, FileKind, Inspect, Walk};
use crate::modules::files::FileAttributes;
use crate::modules::files::bulk_attributes::settle_all;
use crate::modules::prelude::*;

/// Sets the attributes of everything below a folder. Returns whether any changed, or would.
pub async fn settle_below(
    top: &HostPath,
    attributes: &FileAttributes,
    times: &Times,
    follow: bool,
    task: &ModuleContext,
) -> Result<bool> {
    if attributes.is_empty() && !times.is_given() {
        return Ok(false);
    }
    let mut files = Vec::new();
    let mut visited = HashSet::new();
    let mut folders = vec![top.clone()];
    while let Some(folder) = folders.pop() {
        let tree =
            task.host.request(Walk { path: folder.clone(), ..Walk::default() }).await?.unwrap_or_default();
        for problem in &tree.problems {
            task.warn(format!("`recurse` left something out: {problem}"));
        }
        let below: Vec<_> = tree.entries.into_iter().map(|(name, info)| (folder.join(&name), info)).collect();
        let links: Vec<_> = below.iter().filter(|(_, info)| follow && info.kind == FileKind::Link).collect();
        let targets = targets_of(&links, task).await?;
        let mut is_new = |(_, info): &(HostPath, FileInfo)| visited.insert((info.device, info.inode));
        files.extend(below.into_iter().filter(&mut is_new));
        for (path, info) in targets.into_iter().filter(&mut is_new) {
            folders.extend((info.kind == FileKind::Folder).then(|| path.clone()));
            files.push((path, info));
        }
    }
    let changed = settle_all(task, &files, attributes).await?;
    Ok(times.settle_all(&files, task).await? || changed)
}

async fn targets_of(
    links: &[&(HostPath, FileInfo)],
    task: &ModuleContext,
) -> Result<Vec<(HostPath, FileInfo)>> {
    if links.is_empty() {
        return Ok(Vec::new());
    }
    let mut batch = task.host.batch();
    let look = |path| Inspect { resolve: true, ..Inspect::new(path).following() };
    let tickets: Vec<_> = links.iter().map(|(path, _)| batch.attempt(look(path))).collect();
    let mut answers = batch.send().await?;
    let targets = tickets.into_iter().filter_map(|ticket| answers.take(ticket).ok()?);
    Ok(targets.filter_map(|target| Some((target.resolved.clone()?, target))).collect())
}
