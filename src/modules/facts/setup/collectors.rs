//! The groups of facts, and which of them `gather_subset` asks for.

use super::survey::Survey;
use super::{account, clock, distribution, hardware, kernel, managers, network, platform, virtualization};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::Map;

pub struct Collector {
    /// The name that `gather.sh` knows, then others that `gather_subset` takes.
    names: &'static [&'static str],
    /// Part of the subset `min`.
    minimal: bool,
    /// The collectors whose facts come with this one's.
    brings: &'static [&'static str],
    pub collect: fn(&Survey<'_>, &mut Map),
}

impl Collector {
    pub fn name(&self) -> &'static str {
        self.names.first().copied().unwrap_or_default()
    }

    const fn bringing(self, brings: &'static [&'static str]) -> Self {
        Self { brings, ..self }
    }
}

const fn minimal(names: &'static [&'static str], collect: fn(&Survey<'_>, &mut Map)) -> Collector {
    Collector { names, minimal: true, brings: &[], collect }
}

const fn further(names: &'static [&'static str], collect: fn(&Survey<'_>, &mut Map)) -> Collector {
    Collector { names, minimal: false, brings: &[], collect }
}

const PLATFORM: &[&str] = &[
    "platform",
    "system",
    "kernel",
    "kernel_version",
    "machine",
    "python_version",
    "architecture",
    "machine_id",
];
const DISTRIBUTION: &[&str] = &[
    "distribution",
    "distribution_version",
    "distribution_release",
    "distribution_major_version",
    "os_family",
];
const USER: &[&str] = &[
    "user",
    "user_id",
    "user_uid",
    "user_gid",
    "user_gecos",
    "user_dir",
    "user_shell",
    "real_user_id",
    "effective_user_id",
    "effective_group_ids",
];
const HOST_KEYS: &[&str] = &[
    "ssh_pub_keys",
    "ssh_host_pub_keys",
    "ssh_host_key_dsa_public",
    "ssh_host_key_rsa_public",
    "ssh_host_key_ecdsa_public",
    "ssh_host_key_ed25519_public",
];
const HARDWARE: &[&str] =
    &["hardware", "processor", "processor_cores", "processor_count", "mounts", "devices"];
const NETWORK: &[&str] =
    &["network", "interfaces", "default_ipv4", "default_ipv6", "all_ipv4_addresses", "all_ipv6_addresses"];
const VIRTUAL: &[&str] = &[
    "virtual",
    "virtualization_type",
    "virtualization_role",
    "virtualization_tech_guest",
    "virtualization_tech_host",
];

/// In the order in which they run: a collector may read the facts of those before it.
static COLLECTORS: &[Collector] = &[
    minimal(PLATFORM, platform::identity),
    minimal(DISTRIBUTION, distribution::collect),
    minimal(&["lsb"], distribution::lsb),
    minimal(&["pkg_mgr"], managers::packages).bringing(&["distribution"]),
    minimal(&["service_mgr"], managers::services).bringing(&["platform", "distribution"]),
    minimal(&["python"], platform::python),
    minimal(&["dns"], platform::resolver),
    minimal(HOST_KEYS, platform::host_keys),
    minimal(USER, account::user),
    minimal(&["env"], account::environment),
    minimal(&["date_time"], clock::collect),
    minimal(&["apparmor"], kernel::apparmor),
    minimal(&["selinux"], kernel::selinux),
    minimal(&["fips"], kernel::fips),
    minimal(&["cmdline"], kernel::command_line),
    minimal(&["caps", "system_capabilities", "system_capabilities_enforced"], kernel::capabilities),
    // `setup` itself reads these, since it may have to warn.
    minimal(&["local"], |_, _| ()),
    further(HARDWARE, hardware::collect).bringing(&["platform"]),
    further(NETWORK, network::collect).bringing(&["platform", "distribution"]),
    further(VIRTUAL, virtualization::collect),
    further(&["chroot", "is_chroot"], kernel::chroot),
    further(&["loadavg"], kernel::load),
    further(&["systemd"], managers::systemd),
    further(&["iscsi"], hardware::iscsi),
    further(&["nvme"], hardware::nvme),
    further(&["fibre_channel_wwn"], hardware::fibre_channel),
];

/// Subsets that run another vendor's program.
pub const FOREIGN: [&str; 2] = ["facter", "ohai"];

/// `min` is included unless `!min` is given. A collector that is named outright outlasts any exclusion.
pub fn select(subsets: &[String]) -> Result<Vec<&'static Collector>> {
    let known = || COLLECTORS.iter().flat_map(|it| it.names).copied().chain(FOREIGN).chain(["all", "min"]);
    if let Some(bad) = subsets.iter().find(|name| !name.starts_with('!') && !known().any(|it| it == *name)) {
        let subsets = COLLECTORS.iter().map(Collector::name).collect::<Vec<_>>().join(", ");
        return Err(Diagnostic::new(format!("Bad subset '{bad}' given to `gather_subset`"))
            .hint(format!("the subsets are all, min, {subsets}"))
            .suggest(bad, known()));
    }
    let asked = |name: &str| subsets.iter().any(|subset| subset == name);
    let refused = |name: &str| subsets.iter().any(|subset| subset.strip_prefix('!') == Some(name));
    let is_chosen = |collector: &&Collector| {
        let by_default = if collector.minimal {
            !refused("min")
        } else {
            (subsets.is_empty() || asked("all")) && !refused("all")
        };
        collector.names.iter().any(|name| asked(name)) || by_default && !refused(collector.name())
    };
    let chosen: Vec<_> = COLLECTORS.iter().filter(is_chosen).collect();
    let is_needed = |name| chosen.iter().any(|it| it.name() == name || it.brings.contains(&name));
    Ok(COLLECTORS.iter().filter(|collector| is_needed(collector.name())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(subsets: &str) -> Vec<&'static str> {
        let subsets: Vec<_> = subsets.split(',').map(String::from).collect();
        select(&subsets).unwrap().into_iter().map(Collector::name).collect()
    }

    #[test]
    fn chooses_as_ansible_does() {
        assert_eq!(names("!all,!min,mounts"), ["platform", "hardware"]);
        assert!(names("!all,!min,min").is_empty());
        assert_eq!(names("!hardware"), names("!all"));
        assert!(names("network,!network").contains(&"network"));
        assert!(names("!all,!distribution").contains(&"distribution"));
        assert!(!names("all,!env").contains(&"env"));
        assert!(select(&["weather".into()]).is_err());
    }
}
