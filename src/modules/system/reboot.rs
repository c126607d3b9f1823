use std::time::Instant;

use super::wait_for_connection::{Retry, seconds};
use crate::diagnostic::Kind;
use crate::host::Command;
use crate::modules::prelude::*;
use crate::modules::tools::{complaint, script};

parameters! {
    /// Reboots the host and waits for it to come back.
    #[needs = "`shutdown` or `reboot`"]
    pub struct Reboot {
        /// The message for users who are logged in.
        msg: String = "Reboot initiated by Ansible",
        /// Seconds before the reboot, rounded down to minutes.
        pre_reboot_delay: i32 = 0,
        /// Seconds to wait before looking for the host again.
        post_reboot_delay: i32 = 0,
        /// Seconds to wait for the new boot, and then again for `test_command`.
        #[aliases("reboot_timeout_sec")]
        reboot_timeout: u32 = 600,
        /// Seconds to allow each try to connect.
        #[aliases("connect_timeout_sec")]
        connect_timeout: Option<u32>,
        /// A command that succeeds once the host is ready.
        test_command: String = "whoami",
        /// A command whose output differs for each boot.
        boot_time_command: Option<String>,
        /// The command that reboots, instead of `shutdown -r`.
        reboot_command: Option<String>,
        /// The folders to look for that command in.
        search_paths: Vec<String> = "/sbin,/bin,/usr/sbin,/usr/bin,/usr/local/sbin",
    }
}

const BOOT_ID: &str = "cat /proc/sys/kernel/random/boot_id 2>/dev/null || /usr/sbin/sysctl kern.boottime";

/// Prints the first of the programs in `$1` that one of the other arguments, all folders, has.
const FIND: &str = r#"names=$1; shift
for name in $names; do
  case $name in /*) echo "$name"; exit ;; esac
  for folder; do [ ! -x "$folder/$name" ] || { echo "$folder/$name"; exit; }; done
done
echo "Unable to find command \"$names\" in search paths: $*" >&2; exit 1"#;

impl Module for Reboot {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let not_rebooted =
            |message: String| TaskResult::failed(message).with("rebooted", false).with("elapsed", 0);
        if task.host.is_local() {
            return Ok(not_rebooted(
                "Running reboot with local connection would reboot the control node.".into(),
            ));
        }
        let rebooted = TaskResult::changed(true).with("rebooted", true);
        if task.check_mode {
            return Ok(rebooted.with("elapsed", 0));
        }
        let boot_id = Command::script(self.boot_time_command.as_deref().unwrap_or(BOOT_ID));
        let old_boot = task.require(boot_id.clone()).await?.stdout;
        let command = self.command(task).await?;
        let start = Instant::now();
        match task.host.run(command).await {
            // The shutdown may end the connection or the command before it can answer.
            Ok(output) if !output.succeeded() && output.status <= 128 => {
                return Ok(not_rebooted(format!(
                    "Reboot command failed. Error was: '{}'",
                    complaint(&output).trim()
                )));
            }
            Err(error) if error.kind != Kind::Unreachable => return Err(error.into()),
            _ => task.host.reset().await,
        }
        tokio::time::sleep(seconds(self.post_reboot_delay.max(0).unsigned_abs())).await;
        let patience = seconds(self.connect_timeout.unwrap_or(10));
        let retry = || Retry { limit: seconds(self.reboot_timeout), pause: seconds(1), patience };
        let mut waited =
            retry().until(task, &boot_id, &|new| !new.stdout.is_empty() && new.stdout != old_boot).await;
        if waited.is_ok() {
            let ready = Retry { patience: seconds(self.reboot_timeout), ..retry() };
            waited = ready.until(task, &Command::script(&self.test_command), &|_| true).await;
        }
        let outcome = match waited {
            Ok(()) => rebooted,
            Err(problem) => {
                let message =
                    format!("Timed out waiting for the host (timeout={}): {problem}", self.reboot_timeout);
                TaskResult::failed(message).with("rebooted", true)
            }
        };
        Ok(outcome.with("elapsed", start.elapsed().as_secs()))
    }
}

impl Reboot {
    async fn command(&self, task: &ModuleContext) -> ModuleResult<Command> {
        let own = self
            .reboot_command
            .as_deref()
            .map(|text| text.trim().split_once(' ').unwrap_or((text.trim(), "")));
        let names = own.map_or("shutdown reboot", |(program, _)| program);
        let found = task.query(script(FIND).arg(names).args(&self.search_paths)).await?;
        let program = found.trim_end();
        Ok(match own {
            Some((_, arguments)) => Command::script(format!("\"$1\" {arguments}")).arg(program),
            None if program.ends_with("reboot") => Command::new([program]),
            None => {
                Command::new([program, "-r", &format!("+{}", self.pre_reboot_delay.max(0) / 60), &self.msg])
            }
        })
    }
}
