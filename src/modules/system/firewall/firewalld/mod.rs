mod client;
mod setting;

use client::{Client, Config, not_running, printed};
use setting::{Forwarding, Setting, Target};

use crate::modules::prelude::*;
use crate::modules::tools::refuse;

choices! {
    enum State { Enabled = "enabled", Disabled = "disabled", Present = "present", Absent = "absent" }
}

parameters! {
    /// Changes one setting of a firewalld zone, or adds or removes a zone.
    #[needs = "`firewall-cmd` and `firewall-offline-cmd`"]
    #[exclusive(
        "icmp_block", "icmp_block_inversion", "service", "protocol", "port", "port_forward", "rich_rule",
        "interface", "forward", "masquerade", "source", "target"
    )]
    #[sets_no_variables]
    pub struct Firewalld {
        /// `enabled` and `disabled` are for a setting, `present` and `absent` for the zone or its `target`.
        state: State,
        /// The zone; by default the host's default zone.
        zone: Option<String>,
        /// Change the stored configuration. This also works while the daemon is not running.
        permanent: bool = false,
        /// Change the running firewall. Without `permanent`, the task always does.
        immediate: bool = false,
        /// Pass over `immediate` if the daemon is not running. It needs `permanent`.
        offline: bool = false,
        /// After how many seconds the running firewall drops the setting again.
        timeout: i64 = 0,
        /// A service to let in, such as `https`.
        service: Option<String>,
        /// A port or range to let in, such as `161-162/udp`.
        port: Option<String>,
        /// A protocol to let in, such as `ospf`.
        protocol: Option<String>,
        /// One forwarding, with `port`, `proto`, `toport` and perhaps `toaddr`.
        port_forward: Option<Vec<Forwarding>>,
        /// A rule in firewalld's rich language.
        rich_rule: Option<String>,
        /// An address or network whose packets belong to the zone.
        source: Option<String>,
        /// An interface that belongs to the zone. It needs `zone`.
        interface: Option<String>,
        /// An ICMP type to block.
        icmp_block: Option<String>,
        /// Block the ICMP types that are not listed, in place of those that are.
        icmp_block_inversion: Option<bool>,
        /// Masquerade what leaves through the zone.
        masquerade: Option<bool>,
        /// Forward packets within the zone.
        forward: Option<bool>,
        /// What happens to the packets that nothing matches. It needs `zone`.
        target: Option<Target>,
    }
}

impl Module for Firewalld {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.offline && !self.permanent {
            return refuse("offline cannot be enabled unless permanent changes are allowed");
        }
        let setting = self.setting()?;
        let _lock = task.lock_edits().await?;
        let mut client = Client::new(task);
        let zone = match &self.zone {
            Some(zone) if !zone.is_empty() && setting.is_some() => zone.clone(),
            _ => client.default_zone().await?,
        };
        let Some(setting) = setting else {
            self.is_immediate(&client)?;
            return Ok(reported(false, Vec::new(), &client));
        };
        let is_wanted = matches!(self.state, State::Enabled | State::Present) == setting.is_affirmed();
        let mut found = self.observe(&mut client, &setting, &zone).await?;
        let mut messages = vec![String::from(match found[..] {
            [(Config::Permanent, _)] => "Permanent operation",
            [(Config::Runtime, _)] => "Non-permanent operation",
            _ => "Permanent and Non-Permanent(immediate) operation",
        })];
        found.retain(|(_, is_set)| *is_set != is_wanted);
        if found.is_empty() {
            return Ok(reported(false, messages, &client));
        }
        if task.check_mode {
            return Ok(TaskResult::changed(true));
        }
        for (config, _) in found {
            let arguments = if is_wanted {
                setting.addition(&zone, config, self.timeout)
            } else {
                setting.removal(&zone, client.is_offline)
            };
            printed(client.run(config, &arguments).await?)?;
        }
        messages.push(setting.report(&zone, is_wanted, &self.state.to_string()));
        Ok(reported(true, messages, &client))
    }
}

fn reported(changed: bool, mut messages: Vec<String>, client: &Client<'_>) -> TaskResult {
    if client.is_offline {
        messages.push("(offline operation: only on-disk configs were altered)".into());
    }
    TaskResult::changed(changed).with("msg", messages.join(", "))
}

impl Firewalld {
    /// `None` for `enabled` or `disabled` with nothing to switch, which Ansible lets pass.
    fn setting(&self) -> ModuleResult<Option<Setting>> {
        for (name, is_given) in [("interface", self.interface.is_some()), ("target", self.target.is_some())] {
            if is_given && self.zone.is_none() {
                return refuse(format!("missing parameter(s) required by '{name}': zone"));
            }
        }
        let port = self.port.as_deref().map(str::trim);
        if port.is_some_and(|port| port.split_once('/').is_none_or(|(_, protocol)| protocol.is_empty())) {
            return refuse("improper port format (missing protocol?)");
        }
        let forwarding = match self.port_forward.as_deref() {
            None => None,
            Some([only]) => Some(only.clone()),
            Some(_) => return refuse("Only one port forward supported at a time"),
        };
        let given = [
            self.target.map(Setting::Target),
            self.service.clone().map(Setting::Service),
            port.map(|port| Setting::Port(port.into())),
            self.protocol.clone().map(Setting::Protocol),
            forwarding.map(Setting::ForwardPort),
            self.rich_rule.clone().map(Setting::RichRule),
            self.icmp_block.clone().map(Setting::IcmpBlock),
            self.source.clone().map(Setting::Source),
            self.interface.clone().map(Setting::Interface),
            self.icmp_block_inversion.map(Setting::IcmpBlockInversion),
            self.masquerade.map(Setting::Masquerade),
            self.forward.map(Setting::Forward),
        ];
        let is_for_zone = matches!(self.state, State::Present | State::Absent);
        match given.into_iter().flatten().next() {
            Some(setting) if is_for_zone && !setting.is_about_zone() => {
                refuse("absent and present state can only be used in zone level operations")
            }
            None if is_for_zone => Ok(Some(Setting::Zone)),
            setting => Ok(setting),
        }
    }

    /// Whether the running firewall is to be changed, once the client knows if there is one.
    fn is_immediate(&self, client: &Client<'_>) -> ModuleResult<bool> {
        let is_asked_for = self.immediate || !self.permanent;
        if is_asked_for && client.is_offline && !self.offline {
            return not_running();
        }
        Ok(is_asked_for && !client.is_offline)
    }

    /// The configurations that the task is about, and whether each has the setting.
    async fn observe(
        &self,
        client: &mut Client<'_>,
        setting: &Setting,
        zone: &str,
    ) -> ModuleResult<Vec<(Config, bool)>> {
        let question = setting.question(zone);
        let mut found = Vec::new();
        if self.permanent {
            let output = client.run(Config::Permanent, &question).await?;
            found.push((Config::Permanent, setting.is_set(zone, output)?));
        }
        if self.is_immediate(client)? {
            let output = client.run(Config::Runtime, &question).await?;
            if setting.is_about_zone() {
                return refuse(
                    "Zone operations must be permanent. \
                     Make sure you didn't set the 'permanent' flag to 'false' or the 'immediate' flag to 'true'.",
                );
            }
            found.push((Config::Runtime, setting.is_set(zone, output)?));
        }
        Ok(found)
    }
}
