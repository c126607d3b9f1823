//! What the kernel has mounted at a path.

use super::fstab::unescaped;
use crate::modules::prelude::*;
use crate::modules::tools::{checked, not_built_in, script};

pub struct MountPoint {
    /// The source of the topmost mount, if there is one.
    pub source: Option<String>,
    /// How many folders would have to be made for it.
    pub missing_folders: usize,
    pub is_link: bool,
    /// It is the very file or folder that the task's `src` names, as after a bind mount.
    pub shows_source: bool,
    pub is_on_parents_device: bool,
}

/// Prints a line of findings about the path `$1` and the source `$2`, and then the path without links.
const LOOK: &str = r#"missing=0 folder=$1
while [ ! -e "$folder" ] && [ "$folder" != . ]; do missing=$((missing + 1)) folder=$(dirname -- "$folder"); done
printf '%s %s' "$(uname -s)" $missing
[ -L "$1" ] && printf ' link'
[ "$1" -ef "$2" ] && printf ' same-file'
[ "$(stat -Lc %d -- "$1")" = "$(stat -Lc %d -- "$(dirname -- "$1")")" ] && printf ' same-device'
echo; readlink -f -- "$1" || printf '%s\n' "$1""#;

impl MountPoint {
    pub async fn observe(task: &ModuleContext, path: &str, source: &str) -> ModuleResult<Self> {
        let table = script("[ ! -e /proc/self/mountinfo ] || cat /proc/self/mountinfo");
        let [look, table] = task.run_all([script(LOOK).args([path, source]), table]).await?;
        let (look, table) = (checked(look)?, checked(table)?);
        let printed = look.stdout_text();
        let (findings, resolved) = printed.trim_end_matches('\n').split_once('\n').unwrap_or_default();
        let findings: Vec<_> = findings.split(' ').collect();
        let (["Linux", missing, ..], false) = (&findings[..], table.stdout.is_empty()) else {
            return Err(not_built_in("`mount` on a host without Linux's /proc").into());
        };
        Ok(Self {
            source: table.stdout_text().lines().rev().find_map(|line| source_at(line, resolved)),
            missing_folders: missing
                .parse()
                .map_err(|_| Diagnostic::new(format!("cannot look at {path}")))?,
            is_link: findings.contains(&"link"),
            shows_source: findings.contains(&"same-file"),
            is_on_parents_device: findings.contains(&"same-device"),
        })
    }

    /// What a link leads to is never unmounted.
    pub fn can_be_unmounted(&self) -> bool {
        self.source.is_some() && !self.is_link
    }
}

/// A line of `mountinfo` has the path fifth, and after a lone dash the type and the source.
fn source_at(line: &str, path: &str) -> Option<String> {
    let (mount, file_system) = line.split_once(" - ")?;
    if unescaped(mount.split(' ').nth(4)?) != path {
        return None;
    }
    file_system.split(' ').nth(1).map(unescaped)
}
