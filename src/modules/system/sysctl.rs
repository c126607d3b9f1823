use indexmap::IndexSet;

use crate::host::Output;
use crate::modules::files::FileAttributes;
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::tools::{Options, failure, not_built_in, refuse, script, tool};

parameters! {
    /// Sets a kernel parameter in a configuration file, and in the running Linux kernel.
    #[needs = "`sysctl`, to reload or set"]
    pub struct Sysctl {
        /// The parameter, such as `net.ipv4.ip_forward`.
        #[aliases("key")]
        name: String,
        /// Its value.
        #[aliases("val")]
        value: Option<String>,
        /// Whether it should be in the file.
        state: Presence = "present",
        /// The file.
        sysctl_file: HostPath = "/etc/sysctl.conf",
        /// Load the whole file into the kernel after a change.
        reload: bool = true,
        /// Set the parameter in the kernel if it differs there.
        sysctl_set: bool = false,
        /// Accept parameters that the kernel does not know.
        ignoreerrors: bool = false,
    }
}

impl Module for Sysctl {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let name = self.name.trim();
        let value = self.value.as_deref().map(spelled_for_kernel).filter(|_| self.state == Presence::Present);
        if name.is_empty() || self.state == Presence::Present && value.is_none_or(str::is_empty) {
            return refuse("`name` and, for `state: present`, `value` cannot be blank");
        }
        let _lock = task.lock_edits().await?;
        let differs_live = (self.reload || self.sysctl_set) && differs_in_kernel(task, name, value).await?;
        let file = task.read_text(&self.sysctl_file).await?;
        let text = edit(file.text.as_deref().unwrap_or_default(), name, value);
        let changed = text.is_some() || differs_live;
        let sysctl = || tool(["sysctl"]).flag("-e", self.ignoreerrors);
        if let Some(value) = value.filter(|_| self.sysctl_set && differs_live) {
            accepted(task.apply(vec![sysctl().args(["-w", &format!("{name}={value}")])]).await?)?;
        }
        if let Some(text) = text {
            task.save(&file, &text, &FileAttributes::none().into()).await?;
        }
        if changed && self.reload {
            accepted(task.apply(vec![sysctl().args(["-p", &self.sysctl_file])]).await?)?;
        }
        Ok(TaskResult::changed(changed))
    }
}

fn spelled_for_kernel(value: &str) -> &str {
    Value::from(value).to_switch().map_or(value.trim(), |is_on| if is_on { "1" } else { "0" })
}

async fn differs_in_kernel(task: &ModuleContext, name: &str, value: Option<&str>) -> Result<bool> {
    let [linux, live] =
        task.run_all([script("[ -d /proc/self ]"), tool(["sysctl", "-e", "-n", name])]).await?;
    if !linux.succeeded() {
        return Err(not_built_in("`sysctl` outside Linux"));
    }
    Ok(value.is_some_and(|value| !live.stdout_text().split_whitespace().eq(value.split_whitespace())))
}

/// Some versions of `sysctl` exit with 0 after the kernel has refused a value.
fn accepted(outputs: Vec<Output>) -> ModuleResult<()> {
    let is_refusal = |line: &str| line.contains("setting key") && !line.contains("ignoring");
    let refused = outputs.iter().find(|output| output.stderr_text().lines().any(is_refusal));
    refused.map_or(Ok(()), |output| Err(failure(&*output.stderr_text(), output)))
}

/// The file's new text, if it needs any. As in Ansible, a change also tidies the other lines.
fn edit(text: &str, name: &str, value: Option<&str>) -> Option<String> {
    fn setting(line: &str) -> Option<(&str, &str)> {
        let (key, value) = line.split_once('=').filter(|_| !line.starts_with(['#', ';']))?;
        Some((key.trim(), value.trim()))
    }
    let lines = text.lines().map(str::trim);
    let current =
        lines.clone().filter_map(setting).filter(|(key, _)| *key == name).map(|(_, value)| value).next_back();
    if current == value {
        return None;
    }
    let mut seen = IndexSet::new();
    let mut tidied = String::new();
    let addition = format!("{name}=");
    for line in lines.chain([addition.as_str()]) {
        match setting(line) {
            None => tidied.extend([line, "\n"]),
            Some((key, old)) if seen.insert(key) => {
                let value = if key == name { value } else { Some(old) };
                tidied.extend(value.into_iter().flat_map(|value| [key, "=", value, "\n"]));
            }
            Some(_) => {}
        }
    }
    Some(tidied)
}
