//! The one thing that a task changes: how to ask for it, how to change it, and what to report.

use super::client::{Config, answer, printed};
use crate::host::Output;
use crate::modules::prelude::*;

choices! {
    pub enum Target { Default = "default", Accept = "ACCEPT", Drop = "DROP", Reject = "%%REJECT%%" }
}

/// The status with which the daemon answers a question about a service that it does not know.
const INVALID_SERVICE: i32 = 101;

pub enum Setting {
    /// The zone's own existence.
    Zone,
    Target(Target),
    Service(String),
    Port(String),
    Protocol(String),
    ForwardPort(Forwarding),
    RichRule(String),
    IcmpBlock(String),
    Source(String),
    Interface(String),
    /// These three have the parameter's value. `false` turns the meaning of `state` round.
    IcmpBlockInversion(bool),
    Masquerade(bool),
    Forward(bool),
}

/// An item of `port_forward`.
#[derive(Clone)]
pub struct Forwarding {
    /// `port=80:proto=tcp:toport=8080`
    ports: String,
    address: String,
}

impl Parameter for Forwarding {
    fn kind() -> String {
        Map::kind()
    }

    fn parse(value: &Value) -> Result<Self> {
        let given = Map::parse(value)?;
        let part = |key: &str| match given.get(key) {
            Some(value) => Ok(format!("{key}={}", String::parse(value)?)),
            None => Err(Diagnostic::new(format!("{key} must be specified for port forward"))),
        };
        Ok(Self {
            ports: [part("port")?, part("proto")?, part("toport")?].join(":"),
            address: given.get("toaddr").map_or(Ok(String::new()), String::parse)?,
        })
    }
}

impl Setting {
    /// Whether it should be there, if `state` is `enabled` or `present`.
    pub fn is_affirmed(&self) -> bool {
        !matches!(self, Self::IcmpBlockInversion(false) | Self::Masquerade(false) | Self::Forward(false))
    }

    /// firewalld has no runtime setting for these.
    pub fn is_about_zone(&self) -> bool {
        matches!(self, Self::Zone | Self::Target(_))
    }

    /// What follows `--query-`, `--add-` and `--remove-`.
    fn option(&self) -> String {
        match self {
            Self::Zone => "zone".into(),
            Self::Target(_) => "target".into(),
            Self::Service(name) => format!("service={name}"),
            Self::Port(port) => format!("port={port}"),
            Self::Protocol(name) => format!("protocol={name}"),
            Self::ForwardPort(Forwarding { ports, address }) if address.is_empty() => {
                format!("forward-port={ports}")
            }
            Self::ForwardPort(Forwarding { ports, address }) => {
                format!("forward-port={ports}:toaddr={address}")
            }
            Self::RichRule(rule) => format!("rich-rule={rule}"),
            Self::IcmpBlock(name) => format!("icmp-block={name}"),
            Self::Source(source) => format!("source={source}"),
            Self::Interface(name) => format!("interface={name}"),
            Self::IcmpBlockInversion(_) => "icmp-block-inversion".into(),
            Self::Masquerade(_) => "masquerade".into(),
            Self::Forward(_) => "forward".into(),
        }
    }

    pub fn question(&self, zone: &str) -> Vec<String> {
        match self {
            Self::Zone => vec!["--get-zones".into()],
            Self::Target(_) => vec![format!("--zone={zone}"), "--get-target".into()],
            _ => vec![format!("--zone={zone}"), format!("--query-{}", self.option())],
        }
    }

    /// Whether the answer to `question` says that it is there.
    pub fn is_set(&self, zone: &str, output: Output) -> ModuleResult<bool> {
        Ok(match self {
            Self::Zone => printed(output)?.split_whitespace().any(|known| known == zone),
            // Only `firewall-offline-cmd` prints the marks around `REJECT`.
            Self::Target(target) => {
                printed(output)?.trim_matches('%') == target.to_string().trim_matches('%')
            }
            Self::Service(_) if output.status == INVALID_SERVICE => false,
            _ => answer(output)?,
        })
    }

    pub fn addition(&self, zone: &str, config: Config, seconds: i64) -> Vec<String> {
        let action = match self {
            Self::Zone => return vec![format!("--new-zone={zone}")],
            Self::Target(target) => format!("--set-target={target}"),
            // This also takes it out of its old zone.
            Self::Interface(name) => format!("--change-interface={name}"),
            _ => format!("--add-{}", self.option()),
        };
        let can_expire = config == Config::Runtime
            && !matches!(self, Self::Source(_) | Self::Interface(_) | Self::IcmpBlockInversion(_));
        let timeout = (can_expire && seconds > 0).then(|| format!("--timeout={seconds}"));
        [format!("--zone={zone}"), action].into_iter().chain(timeout).collect()
    }

    pub fn removal(&self, zone: &str, is_offline: bool) -> Vec<String> {
        let action = match self {
            Self::Zone => return vec![format!("--delete-zone={zone}")],
            Self::Target(_) => "--set-target=default".into(),
            // There, `--remove-service` is an option of the older lokkit that knows no zones.
            Self::Service(name) if is_offline => format!("--remove-service-from-zone={name}"),
            _ => format!("--remove-{}", self.option()),
        };
        vec![format!("--zone={zone}"), action]
    }

    /// Ansible's words for the change, which playbooks can see in `msg`.
    pub fn report(&self, zone: &str, is_added: bool, state: &str) -> String {
        let changed = |kind: &str, what: &str| format!("Changed {kind} {what} to {state}");
        let moved = |what: &str| match is_added {
            true => format!("Added {what} to zone {zone}"),
            false => format!("Removed {what} from zone {zone}"),
        };
        match self {
            Self::Zone if is_added => format!("Added zone {zone}, {}", changed("zone", zone)),
            Self::Zone => format!("Removed zone {zone}, {}", changed("zone", zone)),
            Self::Target(target) if is_added => format!("Set zone {zone} target to {target}"),
            Self::Target(_) => format!("Reset zone {zone} target to default"),
            Self::Service(name) => changed("service", name),
            Self::Port(port) => changed("port", port),
            Self::Protocol(name) => changed("protocol", name),
            Self::ForwardPort(Forwarding { ports, address }) => {
                changed("port_forward", &format!("{ports}:toaddr={address}"))
            }
            Self::RichRule(rule) => changed("rich_rule", rule),
            Self::IcmpBlock(name) => changed("icmp-block", name),
            Self::IcmpBlockInversion(value) => {
                changed("icmp-block-inversion", &Value::from(*value).to_string())
            }
            Self::Interface(name) if is_added => format!("Changed {name} to zone {zone}"),
            Self::Interface(name) | Self::Source(name) => moved(name),
            Self::Masquerade(_) => moved("masquerade"),
            Self::Forward(_) => moved("forward"),
        }
    }
}
