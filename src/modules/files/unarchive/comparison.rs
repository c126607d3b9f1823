//! Decides whether an archive is unpacked already.

use std::collections::{HashMap, HashSet};

use super::members::{relative, survey, with_top_folders};
use super::unpacker::Unpacker;
use crate::host::{Attributes, FileInfo, FileKind, MakeFolder, SetAttributes, Utilities, Walk};
use crate::modules::files::FileAttributes;
use crate::modules::prelude::*;
use crate::modules::tools::not_built_in;

/// A zip archive keeps times to two seconds.
const TIME_STEP: f64 = 2.0;

#[derive(Default)]
pub struct Verdict {
    pub differences: Vec<String>,
    /// The files that `keep_newer` spares.
    pub newer: Vec<String>,
    /// The modes to restore, which BusyBox's `unzip` does not do for a file that exists.
    pub modes: Vec<SetAttributes>,
}

/// A second copy of the archive's files, for programs that can neither compare nor say what they will unpack.
pub struct Aside {
    folder: HostPath,
    /// Once it has been unpacked, whether that worked.
    is_whole: Option<bool>,
}

impl Aside {
    pub fn new(scratch: &HostPath) -> Self {
        Self { folder: scratch.join("aside"), is_whole: None }
    }

    /// Unpacks the copy unless that has been done. Returns whether it worked.
    async fn unpack(&mut self, unpacker: &Unpacker<'_>) -> Result<bool> {
        if let Some(is_whole) = self.is_whole {
            return Ok(is_whole);
        }
        unpacker.task.host.request(MakeFolder { path: self.folder.clone(), ..MakeFolder::default() }).await?;
        let failed = unpacker.extract(&self.folder, &[]).await?.flag("rc");
        Ok(*self.is_whole.insert(!failed))
    }
}

/// The members, under the names that they get on the host.
pub async fn true_members(unpacker: &Unpacker<'_>, aside: &mut Aside) -> Result<Vec<String>> {
    let listed = unpacker.members().await?;
    // If unpacking fails here, it fails in `dest` too, and is reported then.
    if !unpacker.may_list_other_names(&listed) || !aside.unpack(unpacker).await? {
        return Ok(listed);
    }
    let walk = Walk { path: aside.folder.clone(), ..Walk::default() };
    let tree = unpacker.task.host.request(walk).await?;
    let tree = tree.ok_or_else(|| Diagnostic::new(format!("{} has disappeared", aside.folder)))?;
    let unpacked: HashSet<_> = tree.entries.iter().map(|(name, _)| name.as_str()).collect();
    let mut names = listed.iter().filter_map(|member| relative(member));
    if names.all(|name| name.is_empty() || unpacked.contains(name.as_str())) {
        return Ok(listed);
    }
    // A folder that is stripped of its whole name stands for `dest`. GNU tar lists it as an empty line.
    let distinct: HashSet<_> = listed.iter().collect();
    let has_nameless = !unpacker.is_zip() && distinct.len() > unpacked.len();
    let mut members = if has_nameless { vec![String::new()] } else { Vec::new() };
    for (name, file) in tree.entries {
        members.push(if file.kind == FileKind::Folder { name + "/" } else { name });
    }
    Ok(members)
}

pub async fn compare(unpacker: &Unpacker<'_>, members: &[String], aside: &mut Aside) -> Result<Verdict> {
    let Unpacker { task, module, .. } = *unpacker;
    let platform = task.host.platform().await?;
    if let Some(command) = unpacker.diff_command() {
        let output = task.host.run(command).await?;
        let report = output.stdout_text() + output.stderr_text();
        let lines = report.lines().filter(|line| counts(line, &module.attributes, platform.uid == 0));
        return Ok(Verdict { differences: lines.map(str::to_owned).collect(), ..Verdict::default() });
    }
    let keeps_times = platform.utilities != Utilities::BusyBox;
    if module.keep_newer && !keeps_times {
        return Err(not_built_in("`keep_newer` with BusyBox, which does not keep an archive's times,"));
    }
    let names = with_top_folders(members);
    let present: HashMap<_, _> = survey(&module.dest, names.clone(), true, task).await?.into_iter().collect();
    let missing: Vec<_> = names.iter().filter(|name| !present.contains_key(*name)).cloned().collect();
    let mut verdict = Verdict { differences: missing, ..Verdict::default() };
    if !verdict.differences.is_empty() && !module.keep_newer {
        return Ok(verdict);
    }
    if !aside.unpack(unpacker).await? {
        verdict.differences.push("the archive could not be compared".into());
    }
    let listed =
        members.iter().filter_map(|member| relative(member)).filter(|name| !name.is_empty()).collect();
    for (name, packed) in survey(&aside.folder, listed, true, task).await? {
        let Some(file) = present.get(&name) else { continue };
        let ahead =
            if keeps_times && file.kind == FileKind::File { file.modified - packed.modified } else { 0.0 };
        if module.keep_newer && ahead > TIME_STEP {
            verdict.newer.push(name);
        } else if ahead.abs() > TIME_STEP || differs(file, &packed, &module.attributes) {
            if !keeps_times && packed.kind == FileKind::File && file.kind == FileKind::File {
                let attributes = Attributes { mode: Some(packed.mode), ..Attributes::default() };
                verdict.modes.push(SetAttributes {
                    unless_link: false,
                    path: module.dest.join(&name),
                    attributes,
                    follow: false,
                });
            }
            verdict.differences.push(name);
        }
    }
    Ok(verdict)
}

/// Whether a line of `tar --diff` calls for unpacking. What the task sets itself does not.
fn counts(line: &str, wanted: &FileAttributes, is_root: bool) -> bool {
    match line.rsplit(": ").next().unwrap_or_default() {
        // The folder that `--strip-components` leaves without a name.
        _ if line.contains(": : ") => false,
        "Uid differs" => is_root && wanted.owner.is_none(),
        "Gid differs" => is_root && wanted.group.is_none(),
        "Mode differs" => wanted.mode.is_none(),
        "No such file or directory" | "Not a directory" | "Contents differ" => true,
        other => other.ends_with(" differs") || other.starts_with("Not linked to"),
    }
}

fn differs(file: &FileInfo, packed: &FileInfo, wanted: &FileAttributes) -> bool {
    (file.kind, &file.checksum, &file.link_target) != (packed.kind, &packed.checksum, &packed.link_target)
        || wanted.mode.is_none() && file.mode & 0o777 != packed.mode & 0o777
        || wanted.owner.is_none() && file.uid != packed.uid
}
