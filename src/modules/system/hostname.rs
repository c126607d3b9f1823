use crate::event::Diff;
use crate::host::Command;
use crate::modules::facts::setup;
use crate::modules::prelude::*;
use crate::modules::tools::{not_built_in, refuse, script};

choices! {
    enum Strategy {
        Systemd = "systemd" | "debian",
        Alpine = "alpine",
        Darwin = "macos" | "macosx" | "darwin",
        Other = "freebsd" | "generic" | "openbsd" | "openrc" | "redhat" | "sles" | "solaris",
    }
}

parameters! {
    /// Sets the host's name, now and for later boots.
    #[needs = "`hostnamectl`, `hostname` or `scutil`"]
    pub struct Hostname {
        /// The name.
        name: String,
        /// How to set it; by default as suits the host. `systemd`, `debian`, `alpine` and `macos` are built in.
        r#use: Option<Strategy>,
    }
}

/// The kernel's limit.
const LONGEST: usize = 64;

impl Strategy {
    async fn detect(task: &ModuleContext) -> Result<Self> {
        let probe =
            "if [ -d /run/systemd/system ] && has hostnamectl; then exit 10; elif has scutil; then exit 11
            elif [ -e /etc/hostname ] || [ -e /etc/alpine-release ]; then exit 12; fi";
        Ok(match task.host.run(script(probe)).await?.status {
            10 => Self::Systemd,
            11 => Self::Darwin,
            12 => Self::Alpine,
            _ => Self::Other,
        })
    }

    /// Commands that print the permanent and the current name, and that set both to `$1`.
    fn commands(self) -> Result<[Command; 2]> {
        let scripts = match self {
            Self::Systemd => [
                "need hostnamectl; hostnamectl --static status && hostnamectl --transient status",
                r#"hostnamectl --pretty --static set-hostname -- "$1" && hostnamectl --transient set-hostname -- "$1""#,
            ],
            Self::Alpine => [
                r#"echo "$(cat /etc/hostname 2>/dev/null)"; hostname"#,
                r#"printf '%s\n' "$1" >/etc/hostname && hostname -F /etc/hostname"#,
            ],
            Self::Darwin => [
                r#"echo "$(scutil --get HostName)"; scutil --get ComputerName"#,
                r#"scutil --set HostName "$1" && scutil --set ComputerName "$1" &&
                scutil --set LocalHostName "$(printf %s "$1" | tr -cs 'A-Za-z0-9' -)""#,
            ],
            Self::Other => return Err(not_built_in("this way to set a host's name")),
        };
        Ok(scripts.map(script))
    }
}

impl Module for Hostname {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.name.len() > LONGEST {
            return refuse(format!("name cannot be longer than {LONGEST} characters"));
        }
        let strategy = match self.r#use {
            Some(strategy) => strategy,
            None => Strategy::detect(task).await?,
        };
        let [show, set] = strategy.commands()?;
        let names = task.query(show).await?;
        let mut outcome = TaskResult::ok();
        if let Some(old) = names.lines().rev().map(str::trim).find(|name| *name != self.name) {
            task.apply(vec![set.arg(&self.name)]).await?;
            let [before, after] = [old, &self.name].map(|name| format!("hostname = {name}\n").into());
            let diff = Diff::Compared { before, after, before_header: None, after_header: None };
            outcome = TaskResult::changed(true).with_diff(task.diff.then_some(diff));
        }
        let platform = setup::gather(task, "platform").await?;
        let facts = Map::new()
            .with("ansible_hostname", self.name.split('.').next())
            .with("ansible_nodename", &self.name)
            .with("ansible_fqdn", platform.get("fqdn"))
            .with("ansible_domain", platform.get("domain"));
        Ok(outcome.with("name", self.name).with_facts(facts))
    }
}
