use super::{Running, State};
use crate::modules::files::FileAttributes;
use crate::modules::prelude::*;
use crate::modules::tools::{refuse, tool};

parameters! {
    /// Sets SELinux's state and policy in its configuration, and its state in the kernel as far as that can be done.
    #[needs = "`setenforce`"]
    #[unsupported_if_true("update_kernel_param")]
    pub struct Selinux {
        /// The state. Going to `disabled` or from it takes a reboot.
        state: State,
        /// The policy, such as `targeted`. It is required unless the state is `disabled`.
        policy: Option<String>,
        /// The configuration file.
        #[aliases("conf", "file")]
        configfile: String = "/etc/selinux/config",
        /// Also change the kernel's command line. Only `false` is built in.
        #[name = "update_kernel_param"]
        _update_kernel_param: bool = false,
    }
}

const STATE: &str = "SELINUX=";
const POLICY: &str = "SELINUXTYPE=";

impl Module for Selinux {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let Self { state, policy, configfile, .. } = self;
        let _lock = task.lock_edits().await?;
        let file = task.read_text(&HostPath::new(&configfile)).await?;
        let Some(old) = file.text.as_deref() else {
            let details =
                "Please install SELinux-policy package, if this package is not installed previously.";
            return Err(TaskResult::failed(format!("Unable to find file {configfile}"))
                .with("details", details)
                .into());
        };
        let policy = match policy.as_deref().filter(|policy| !policy.is_empty()) {
            None if state != State::Disabled => {
                return refuse("Policy is required if state is not 'disabled'");
            }
            given => given.or(setting(old, POLICY)),
        };
        let running = Running::on(task).await?;
        let shown = |value: Option<&str>| Value::from(value).to_string();
        let (mut text, mut changes) = (old.to_owned(), Vec::new());

        if policy != Some(&running.policy) {
            changes.push(format!(
                "Running SELinux policy changed from '{}' to '{}'",
                running.policy,
                shown(policy)
            ));
        }
        let new_policy = policy.filter(|policy| setting(old, POLICY) != Some(policy));
        if task.check_mode && (new_policy.is_some() || !changes.is_empty()) {
            return Ok(TaskResult::changed(true));
        }
        if let Some(policy) = new_policy {
            if !task.is_folder(&HostPath::new(format!("/etc/selinux/{policy}/policy"))).await? {
                return refuse(format!("Policy {policy} does not exist in /etc/selinux/"));
            }
            text = with_setting(&text, POLICY, policy);
            let before = shown(setting(old, POLICY));
            changes.push(format!(
                "SELinux policy configuration in '{configfile}' changed from '{before}' to '{policy}'"
            ));
        }

        let is_switched = switch(task, running.state, state).await?;
        if is_switched && state != State::Disabled {
            changes.push(format!("SELinux state changed from '{}' to '{state}'", running.state));
        }
        if setting(old, STATE) != Some(&state.to_string()) {
            text = with_setting(&text, STATE, &state.to_string());
            changes.push(format!(
                "Config SELinux state changed from '{}' to '{state}'",
                shown(setting(old, STATE))
            ));
        }
        if text != old {
            task.save(&file, &text, &FileAttributes::none().into()).await?;
        }
        Ok(TaskResult::changed(is_switched || !changes.is_empty())
            .with("msg", changes.join(", "))
            .with("configfile", &configfile)
            .with("policy", policy)
            .with("state", state)
            .with("reboot_required", running.is_enabled() == (state == State::Disabled)))
    }
}

/// Brings the kernel as near to the state as it can get without a reboot. Says whether that is a change.
async fn switch(task: &ModuleContext, from: State, to: State) -> ModuleResult<bool> {
    match (from, to) {
        _ if from == to => return Ok(false),
        (State::Disabled, _) => {
            task.warn(format!("Reboot is required to set SELinux state to '{to}'"));
            return Ok(false);
        }
        (State::Permissive, State::Disabled) => {
            task.warn("SELinux state change will take effect next reboot");
            return Ok(false);
        }
        (_, State::Disabled) => task.warn(
            "SELinux state temporarily changed from 'enforcing' to 'permissive'. \
             State change will take effect next reboot.",
        ),
        _ => {}
    }
    task.apply(vec![tool(["setenforce", if to == State::Enforcing { "1" } else { "0" }])]).await?;
    Ok(true)
}

fn setting<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(key)).map(str::trim)
}

fn with_setting(text: &str, key: &str, value: &str) -> String {
    let new = format!("{key}{value}");
    let lines = text.lines().map(|line| if line.starts_with(key) { &new } else { line });
    let added = setting(text, key).is_none().then_some(new.as_str());
    lines.chain(added).flat_map(|line| [line, "\n"]).collect()
}
