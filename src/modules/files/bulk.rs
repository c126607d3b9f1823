//! Sets the attributes of many files with few processes.

use std::collections::BTreeMap;

use super::FileAttributes;
use super::saved::Difference;
use crate::host::{Attributes, Command, FileInfo, FileKind};
use crate::modules::prelude::*;

/// The paths as `xargs -0` reads them.
pub fn listed(paths: &[HostPath]) -> Vec<u8> {
    paths.iter().flat_map(|path| path.bytes().chain([0])).collect()
}

/// Runs these words with all the paths after them.
pub fn each_path(words: &[&str], paths: &[HostPath]) -> Command {
    Command::new(["xargs", "-0"]).args(words.iter().copied()).stdin(listed(paths))
}

/// What a command printed, or an error that starts with `failure`.
pub async fn succeed(task: &ModuleContext, command: Command, failure: &str) -> Result<String> {
    let program = command.words.first().cloned().unwrap_or_default();
    let output = task.host.run(command).await?;
    match output.not_run {
        _ if output.succeeded() => Ok(output.stdout_text().into_owned()),
        Some(_) => {
            Err(Diagnostic::new(format!("{failure}: Unable to find required `{program}` on the host")))
        }
        None => Err(Diagnostic::new(format!("{failure}: {}", output.stderr_text().trim()))),
    }
}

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
