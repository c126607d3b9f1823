//! SELinux contexts and `chattr` flags.

use std::collections::BTreeMap;

use super::bulk::{each_path, succeed};
use super::saved::Difference;
use crate::host::Command;
use crate::modules::prelude::*;

parameters! {
    /// The attributes that only some hosts have.
    pub struct Labels {
        /// The user part of the SELinux context, or `_default` for the policy's.
        seuser: Option<String>,
        /// The role part of the SELinux context, or `_default`.
        serole: Option<String>,
        /// The type part of the SELinux context, or `_default`.
        setype: Option<String>,
        /// The level part of the SELinux context, or `_default`.
        selevel: Option<String>,
        /// Flags for `chattr`, such as `+i`.
        #[aliases("attr")]
        attributes: Option<String>,
    }
}

impl Clone for Labels {
    fn clone(&self) -> Self {
        let [seuser, serole, setype, selevel] = self.context().map(|part| part.map(str::to_owned));
        Self { seuser, serole, setype, selevel, attributes: self.attributes.clone() }
    }
}

const POLICY_DEFAULT: &str = "_default";

/// Prints the context of each path on standard input, or nothing if SELinux is off.
pub const READ_CONTEXTS: &str = "[ ! -e /sys/fs/selinux/enforce ] || xargs -0 stat -c %C --";

impl Labels {
    pub fn none() -> Self {
        Self { seuser: None, serole: None, setype: None, selevel: None, attributes: None }
    }

    fn context(&self) -> [Option<&str>; 4] {
        [&self.seuser, &self.serole, &self.setype, &self.selevel].map(Option::as_deref)
    }

    pub fn is_empty(&self) -> bool {
        self.context() == [None; 4] && self.attributes.is_none()
    }

    /// Returns whether any of the paths changed, or would.
    pub async fn settle(
        &self,
        task: &ModuleContext,
        paths: &[HostPath],
        seen: &mut Difference,
    ) -> Result<bool> {
        let mut changed = false;
        if self.context() != [None; 4] && !paths.is_empty() {
            changed |= self.settle_contexts(task, paths, seen).await?;
        }
        if let Some(flags) = &self.attributes {
            for path in paths {
                changed |= settle_flags(task, path, flags, seen).await?;
            }
        }
        Ok(changed)
    }

    async fn settle_contexts(
        &self,
        task: &ModuleContext,
        paths: &[HostPath],
        seen: &mut Difference,
    ) -> Result<bool> {
        let ask = |script| Command::script(script).stdin(super::bulk::listed(paths));
        let current = succeed(task, ask(READ_CONTEXTS), "cannot read the SELinux context").await?;
        let mut defaults = String::new();
        if !current.is_empty() && self.context().contains(&Some(POLICY_DEFAULT)) {
            defaults =
                succeed(task, ask("xargs -0 matchpathcon -n --"), "cannot ask the SELinux policy").await?;
        }
        let mut defaults = defaults.lines();
        let mut changes: BTreeMap<String, Vec<HostPath>> = BTreeMap::new();
        for (path, current) in paths.iter().zip(current.lines()) {
            let wanted = merged_context(current, defaults.next().unwrap_or_default(), self.context());
            if wanted != current {
                seen.note(
                    "secontext",
                    Value::list(current.splitn(4, ':')),
                    Value::list(wanted.splitn(4, ':')),
                );
                changes.entry(wanted).or_default().push(path.clone());
            }
        }
        for (context, paths) in changes.iter().filter(|_| !task.check_mode) {
            succeed(task, each_path(&["chcon", "-h", "--", context], paths), "invalid selinux context")
                .await?;
        }
        Ok(!changes.is_empty())
    }
}

fn merged_context(current: &str, default: &str, wanted: [Option<&str>; 4]) -> String {
    let parts =
        current.splitn(4, ':').zip(wanted).enumerate().map(|(index, (current, wanted))| match wanted {
            Some(POLICY_DEFAULT) => {
                default.splitn(4, ':').nth(index).filter(|_| default.contains(':')).unwrap_or(current)
            }
            other => other.unwrap_or(current),
        });
    parts.collect::<Vec<_>>().join(":")
}

async fn settle_flags(
    task: &ModuleContext,
    path: &HostPath,
    flags: &str,
    seen: &mut Difference,
) -> Result<bool> {
    let listing = task.host.run(Command::new(["lsattr", "-d", "--", path])).await?;
    let current = listing.stdout_text().split(' ').next().unwrap_or_default().replace('-', "");
    let Some(change) = flag_change(&current, flags) else { return Ok(false) };
    if !task.check_mode {
        // chattr takes no `--`, and reads a leading `-`, `+` or `=` as flags.
        let path = HostPath::new(".").join(path);
        succeed(task, Command::new(["chattr", &change, &path]), "chattr failed").await?;
    }
    seen.note("attributes", current, change);
    Ok(true)
}

/// The argument for `chattr`. Ansible leaves it out only if the file has exactly the flags given.
fn flag_change(current: &str, wanted: &str) -> Option<String> {
    let (operator, flags) =
        if wanted.starts_with(['+', '-', '=']) { wanted.split_at(1) } else { ("=", wanted) };
    let holds = operator != "-" && current == flags;
    (!holds).then(|| format!("{operator}{flags}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_only_the_parts_of_a_context_that_are_given() {
        let wanted = [Some("_default"), None, Some("etc_t"), None];
        let merged = merged_context("user_u:object_r:tmp_t:s0:c1", "system_u:object_r:var_t:s0", wanted);
        assert_eq!(merged, "system_u:object_r:etc_t:s0:c1");
        assert_eq!(merged_context("a:b:c", "<<none>>", wanted), "a:b:etc_t");
    }

    #[test]
    fn flags_that_hold_are_left_alone() {
        assert_eq!(flag_change("i", "+i"), None);
        assert_eq!(flag_change("ie", "-i").unwrap(), "-i");
        assert_eq!(flag_change("Ae", "i").unwrap(), "=i");
    }
}
