//! Where an archive's members are, once unpacked.

use std::collections::BTreeSet;

use crate::host::{FileInfo, Walk};
use crate::modules::prelude::*;

/// A member's path below `dest`, unless it would leave it.
pub fn relative(member: &str) -> Option<String> {
    let parts: Vec<_> = member.split('/').filter(|part| !["", "."].contains(part)).collect();
    (!parts.contains(&"..")).then(|| parts.join("/"))
}

/// The members' paths, and their top folders even if the archive does not list those.
pub fn with_top_folders(members: &[String]) -> Vec<String> {
    let names: Vec<_> = members.iter().filter_map(|member| relative(member)).collect();
    let tops = names.iter().filter_map(|name| name.split('/').next());
    let all: BTreeSet<_> =
        names.iter().map(String::as_str).chain(tops).filter(|name| !name.is_empty()).collect();
    all.into_iter().map(str::to_owned).collect()
}

pub async fn survey(
    folder: &HostPath,
    names: Vec<String>,
    sums: bool,
    task: &ModuleContext,
) -> Result<Vec<(String, FileInfo)>> {
    let checksum = sums.then_some(crate::host::Algorithm::Sha1);
    let walk = Walk { path: folder.clone(), only: Some(names), checksum, ..Walk::default() };
    Ok(task.host.request(walk).await?.unwrap_or_default().entries)
}
