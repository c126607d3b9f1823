//! Paths as text, so that they may belong to any machine or hold placeholders.

use std::path::Path;

use crate::config::SearchPath;

/// Folders that every machine has, so that touching one says nothing about the files in it.
const COMMON: &str = "/ . ~ /bin /etc /home /mnt /opt /root /run /sbin /srv /tmp /usr /usr/bin /usr/lib /usr/local \
                      /usr/local/bin /usr/local/src /usr/sbin /usr/share /usr/src /var /var/lib /var/log /var/tmp";

/// Files and folders that describe the machine that has them. Those that people hand out from the
/// controller, such as /etc/hosts, are not among them.
const OF_A_MACHINE: &str = "/proc /sys /boot /etc/os-release /usr/lib/os-release /etc/lsb-release /etc/redhat-release \
    /etc/centos-release /etc/fedora-release /etc/system-release /etc/alpine-release /etc/arch-release \
    /etc/SuSE-release /etc/debian_version /etc/hostname /etc/machine-id /etc/fstab /etc/mtab /etc/passwd \
    /etc/group /etc/shadow /etc/yum.conf /etc/dnf/dnf.conf /etc/yum.repos.d /etc/apt/sources.list \
    /etc/apt/sources.list.d /etc/selinux/config /etc/ssh/sshd_config /etc/default/grub /run/reboot-required \
    /var/run/reboot-required /run/ostree-booted /run/systemd/system";
/// Any machine's is as good as another's.
const CHANCE: &str = "/proc/sys/kernel/random/";

/// Without doubled or final slashes, `.` and `..`.
pub fn clean(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() || name.starts_with(['/', '~']) { name.into() } else { format!("{folder}/{name}") }
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The folders that hold a clean path, nearest first.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| path.split_at(at).0).filter(|folder| !folder.is_empty())
}

/// Whether the controller is likely to have a folder of this name with files of its own in it.
pub fn is_common(folder: &str) -> bool {
    COMMON.split_whitespace().any(|common| common == folder)
        || matches!(base_name(folder), ".ssh" | ".kube" | ".config")
}

/// Whether a task for a host can only mean that host's file by this clean path.
pub fn describes_a_machine(path: &str) -> bool {
    let is_at =
        |known: &str| path.strip_prefix(known).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    OF_A_MACHINE.split_whitespace().any(is_at) && !path.starts_with(CHANCE)
}

/// Whether the path is in the folder of the playbook or of a role. A playbook in /tmp or in a home does
/// not make all of that the project's.
pub fn is_in_project(path: &str, search: &SearchPath) -> bool {
    let is_shared =
        |root: &Path| root.to_str().is_some_and(is_common) || root.parent() == Some(Path::new("/home"));
    let mut roots = search.folders.iter().chain([&search.playbook_dir]);
    roots.any(|root| root.is_absolute() && Path::new(path).starts_with(root) && !is_shared(root))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_climb_out_of_a_folder_and_still_be_in_it() {
        let path = clean("/srv/certs//./../../etc/shadow/");
        assert_eq!((path.as_str(), ancestors(&path).collect::<Vec<_>>()), ("/etc/shadow", vec!["/etc"]));
    }
}
