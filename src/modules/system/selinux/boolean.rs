use super::Running;
use crate::modules::prelude::*;
use crate::modules::tools::{Options, not_built_in, refuse, script, tool};

parameters! {
    /// Switches one of SELinux's booleans.
    #[needs = "`getsebool` and `setsebool`"]
    pub struct Seboolean {
        /// The boolean.
        name: String,
        /// Its value.
        state: bool,
        /// Set it in the stored policy too, so that it outlasts a reboot.
        persistent: bool = false,
        /// Go on although SELinux is disabled, as in a chroot.
        ignore_selinux_state: bool = false,
    }
}

/// Prints what the policy `$1` now calls the boolean `$2`, if it has renamed it.
const RENAMED: &str = r#"list=/etc/selinux/$1/booleans.subs_dist
[ ! -r "$list" ] || NAME=$2 awk '$1 == ENVIRON["NAME"] { print $2; exit }' "$list""#;

/// Prints the eight bytes before each place where the compiled policy `$1` has the text `$2`.
/// No program but `semanage`, which is written in Python and often not installed, shows a stored value.
const STORED: &str = r#"for policy in "/etc/selinux/$1"/policy/policy.*; do :; done
[ -r "$policy" ] || { echo "cannot read $policy" >&2; exit 1; }
grep -aboF -e "$2" "$policy" | while IFS=: read -r offset _; do
  [ "$offset" -lt 8 ] || od -An -v -tu1 -j "$((offset - 8))" -N 8 "$policy"
done"#;

impl Module for Seboolean {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.name.is_empty() || self.name.starts_with('-') || self.name.contains(['=', '\n']) {
            return refuse(format!("SELinux boolean {} does not exist.", self.name));
        }
        let running = Running::required(task, self.ignore_selinux_state).await?;
        let renamed = task.query(script(RENAMED).args([&running.policy, &self.name])).await?;
        let name = renamed.split_whitespace().next().unwrap_or(&self.name);
        let _lock = task.lock_edits().await?;
        let current = if self.persistent {
            stored_value(&task.query(script(STORED).args([&running.policy, name])).await?, name)?
        } else if running.is_enabled() {
            running_value(task, name).await?
        } else {
            self.state
        };
        let changed = current != self.state;
        if changed {
            let set = tool(["setsebool"]).flag("-P", self.persistent).flag("-N", !running.is_enabled());
            task.apply(vec![set.args([name, if self.state { "on" } else { "off" }])]).await?;
        }
        Ok(TaskResult::changed(changed)
            .with("name", name)
            .with("persistent", self.persistent)
            .with("state", self.state))
    }
}

async fn running_value(task: &ModuleContext, name: &str) -> ModuleResult<bool> {
    let output = task.host.run(tool(["getsebool", name])).await?;
    // It prints `NAME --> on`, and perhaps a pending value after that.
    match output.stdout_text().split_whitespace().nth(2) {
        Some(value) if output.succeeded() => Ok(value == "on"),
        _ if output.status == 127 => Err(not_built_in("`seboolean` on a host without `getsebool`").into()),
        _ => refuse(format!("SELinux boolean {name} does not exist.")),
    }
}

/// In a compiled policy, a boolean's name follows its value and the name's length, as little-endian words.
fn stored_value(places: &str, name: &str) -> Result<bool> {
    let length = u32::try_from(name.len()).unwrap_or(u32::MAX).to_le_bytes();
    let value = |line: &str| {
        let bytes: Vec<u8> = line.split_whitespace().filter_map(|byte| byte.parse().ok()).collect();
        match bytes.strip_suffix(&length)? {
            [value @ (0 | 1), 0, 0, 0] => Some(*value == 1),
            _ => None,
        }
    };
    match places.lines().filter_map(value).collect::<Vec<_>>()[..] {
        [value] => Ok(value),
        [] => Err(Diagnostic::new(format!("SELinux boolean {name} is not defined in persistent policy"))),
        _ => Err(not_built_in(format!("`seboolean` for a policy that has several things named `{name}`"))),
    }
}
