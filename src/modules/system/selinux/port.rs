use super::Running;
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::tools::{Options, checked, not_built_in, tool};

choices! {
    enum Protocol { Tcp = "tcp", Udp = "udp", Dccp = "dccp", Sctp = "sctp" }
}

parameters! {
    /// Gives network ports an SELinux type, or takes it from them.
    #[needs = "`semanage`"]
    #[one_of("ports")]
    pub struct Seport {
        /// Ports, or ranges such as `8000-8010`.
        ports: Vec<String>,
        /// Their protocol.
        proto: Protocol,
        /// The type, such as `http_port_t`.
        setype: String,
        /// Whether they should have it.
        state: Presence = "present",
        /// Look only at what was added on this host, not at what the policy itself says.
        local: bool = false,
        /// Load the policy into the kernel after a change.
        reload: bool = true,
        /// Go on although SELinux is disabled, as in a chroot.
        ignore_selinux_state: bool = false,
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Ports {
    low: u16,
    high: u16,
}

impl Ports {
    fn parse(text: &str) -> Result<Self> {
        let (low, high) = text.split_once('-').unwrap_or((text, text));
        match (low.trim().parse(), high.trim().parse()) {
            (Ok(low), Ok(high)) if low <= high => Ok(Self { low, high }),
            _ => Err(Diagnostic::new(format!("`{text}` is neither a port nor a range of ports"))),
        }
    }

    fn covers(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }
}

impl Module for Seport {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        Running::required(task, self.ignore_selinux_state).await?;
        let _lock = task.lock_edits().await?;
        let all = self.definitions(task, false).await?;
        let seen = if self.local { self.definitions(task, true).await? } else { all.clone() };
        let mut own: Vec<_> =
            seen.into_iter().filter(|(setype, _)| *setype == self.setype).map(|(_, ports)| ports).collect();
        let mut commands = Vec::new();
        for written in &self.ports {
            let ports = Ports::parse(written)?;
            let action = match self.state {
                Presence::Present if !own.iter().any(|it| it.covers(ports)) => {
                    own.push(ports);
                    if all.iter().any(|(_, it)| *it == ports) { "--modify" } else { "--add" }
                }
                Presence::Absent if own.contains(&ports) => {
                    own.retain(|it| *it != ports);
                    "--delete"
                }
                _ => continue,
            };
            let setype = (self.state == Presence::Present).then_some(&self.setype);
            let command = tool(["semanage", "port", action]).flag("--noreload", !self.reload);
            let command = command.option("--type=", setype).option("--proto=", Some(self.proto));
            commands.push(command.arg(written.replace(' ', "")));
        }
        let changed = !commands.is_empty();
        task.apply(commands).await?;
        Ok(TaskResult::changed(changed)
            .with("ports", Value::list(&self.ports))
            .with("proto", self.proto)
            .with("setype", &self.setype)
            .with("state", self.state))
    }
}

impl Seport {
    /// Each port or range of the protocol, with its type.
    async fn definitions(
        &self,
        task: &ModuleContext,
        only_local: bool,
    ) -> ModuleResult<Vec<(String, Ports)>> {
        let list = tool(["semanage", "port", "--list", "--noheading"]).flag("--locallist", only_local);
        let output = task.host.run(list).await?;
        if output.status == 127 {
            return Err(not_built_in("`seport` on a host without `semanage`").into());
        }
        let mut found = Vec::new();
        for line in checked(output)?.stdout_text().lines() {
            let mut words = line.split([' ', ',']).filter(|word| !word.is_empty());
            if let (Some(setype), Some(protocol)) = (words.next(), words.next())
                && protocol == self.proto.to_string()
            {
                for ports in words {
                    found.push((setype.to_owned(), Ports::parse(ports)?));
                }
            }
        }
        Ok(found)
    }
}
