//! `selinux`, `seboolean` and `seport`, and how they learn SELinux's state.

pub mod boolean;
pub mod mode;
pub mod port;

use crate::modules::prelude::*;
use crate::modules::tools::{refuse, script};

choices! {
    enum State { Disabled = "disabled", Enforcing = "enforcing", Permissive = "permissive" }
}

/// Prints the kernel's state, then the policy that SELinux's programs work on.
const STATUS: &str = r#"if has getenforce; then getenforce || exit
elif [ ! -e /sys/fs/selinux/enforce ]; then echo disabled
elif [ "$(cat /sys/fs/selinux/enforce)" = 1 ]; then echo enforcing
else echo permissive; fi
sed -n 's/^[[:space:]]*SELINUXTYPE=//p' /etc/selinux/config 2>/dev/null | tail -n 1"#;

struct Running {
    state: State,
    policy: String,
}

impl Running {
    async fn on(task: &ModuleContext) -> ModuleResult<Self> {
        let printed = task.query(script(STATUS)).await?;
        let mut lines = printed.lines().map(str::trim);
        let state = State::parse(&lines.next().unwrap_or_default().to_lowercase().into())?;
        Ok(Self { state, policy: lines.next().unwrap_or("targeted").into() })
    }

    /// As `on`, for a module that refuses a host without SELinux unless it is told not to.
    async fn required(task: &ModuleContext, may_be_disabled: bool) -> ModuleResult<Self> {
        let running = Self::on(task).await?;
        if !running.is_enabled() && !may_be_disabled {
            return refuse("SELinux is disabled on this host.");
        }
        Ok(running)
    }

    fn is_enabled(&self) -> bool {
        self.state != State::Disabled
    }
}
