//! Sets the attributes of many files with few processes.

use std::collections::BTreeMap;

use super::FileAttributes;
use super::bulk::each_path;
use super::saved::Difference;
use crate::host::{Attributes, Command, FileInfo, FileKind};
use crate::modules::prelude::*;

/// Gives every file the attributes, following no link. Returns whether any changed, or would.
pub async fn settle_all(
    task: &ModuleContext,
    files: &[(HostPath, FileInfo)],
    wanted: &FileAttributes,
) -> Result<bool> {
    let commands = commands(files, wanted, task.umask().await?);
    let changed = !commands.is_empty();
    if changed && !task.check_mode {
        let mut batch = task.host.batch();
        let tickets: Vec<_> = commands.into_iter().map(|command| batch.add(command)).collect();
        let mut answers = batch.send().await?;
        for ticket in tickets {
            let output = answers.take(ticket)?;
            if !output.succeeded() {
                let reason = output.stderr_text().lines().next().unwrap_or_default().to_owned();
                return Err(Diagnostic::new(format!("cannot set the owner and mode: {reason}")));
            }
        }
    }
    let paths: Vec<_> = files.iter().map(|(path, _)| path.clone()).collect();
    Ok(wanted.labels.settle(task, &paths, &mut Difference::default()).await? || changed)
}

fn commands(files: &[(HostPath, FileInfo)], wanted: &FileAttributes, umask: u32) -> Vec<Command> {
    let (mut to_own, mut by_mode) = (Vec::new(), BTreeMap::<u32, Vec<HostPath>>::new());
    for (path, file) in files {
        let attributes = wanted.for_existing(file, umask);
        let owned = Attributes { mode: None, ..attributes.clone() }.hold_for(file);
        if !owned {
            to_own.push(path.clone());
        }
        // A change of owner clears the set-id bits.
        let needs =
            |mode: &u32| file.kind != FileKind::Link && (*mode != file.mode || !owned && mode & 0o6000 != 0);
        if let Some(mode) = attributes.mode.filter(needs) {
            by_mode.entry(mode).or_default().push(path.clone());
        }
    }
    let mut commands = Vec::new();
    for (program, name) in [("chown", &wanted.owner), ("chgrp", &wanted.group)] {
        if let Some(name) = name.as_ref().filter(|_| !to_own.is_empty()) {
            commands.push(each_path(&[program, "-h", "--", name], &to_own));
        }
    }
    // With fewer than five digits, GNU chmod keeps a folder's set-id bits.
    commands.extend(
        by_mode.iter().map(|(mode, paths)| each_path(&["chmod", "--", &format!("{mode:05o}")], paths)),
    );
    commands
}
