//! Which programs manage the host's packages and services.

use super::survey::{Survey, number_or_text};
use crate::value::{Map, Value};

/// Programs, and the module for each. A family's own comes first, since a host may have others too.
const PACKAGE_MANAGERS: [(&str, &str, &str); 18] = [
    ("apt-get", "apt", "Debian"),
    ("apt-get", "apt_rpm", "Altlinux"),
    ("dnf", "dnf", "RedHat"),
    ("microdnf", "dnf", "RedHat"),
    ("dnf5", "dnf5", "RedHat"),
    ("yum", "yum", "RedHat"),
    ("zypper", "zypper", "Suse"),
    ("apk", "apk", "Alpine"),
    ("pacman", "pacman", "Archlinux"),
    ("emerge", "portage", "Gentoo"),
    ("brew", "homebrew", "Darwin"),
    ("port", "macports", "Darwin"),
    ("pkg", "pkgng", "FreeBSD"),
    ("pkg_add", "openbsd_pkg", "OpenBSD"),
    ("xbps-install", "xbps", "Void"),
    ("swupd", "swupd", "ClearLinux"),
    ("urpmi", "urpmi", "Mandrake"),
    ("sorcery", "sorcery", "SMGL"),
];

pub fn packages(survey: &Survey<'_>, facts: &mut Map) {
    let family = facts.get("os_family").and_then(Value::as_str).unwrap_or_default();
    let is_there =
        |program| survey.has_program(program) || program == "brew" && survey.exists("/opt/homebrew/bin/brew");
    let mut found = PACKAGE_MANAGERS.iter().filter(|(program, ..)| is_there(program));
    let name = match found.clone().find(|(.., home)| *home == family).or_else(|| found.next()) {
        _ if family == "RedHat" && survey.exists("/run/ostree-booted") => "atomic_container",
        _ if family == "Debian" => "apt",
        Some((program, "dnf", _)) if survey.is_same(&format!("/usr/bin/{program}"), "/usr/bin/dnf5") => {
            "dnf5"
        }
        Some((_, name, _)) => name,
        None if survey.has_program("opkg") => "opkg",
        None => "unknown",
    };
    facts.set("pkg_mgr", name);
}

pub fn services(survey: &Survey<'_>, facts: &mut Map) {
    facts.set("service_mgr", service_manager(survey));
}

pub fn service_manager<'a>(survey: &Survey<'a>) -> &'a str {
    let has_systemctl = survey.has_program("systemctl");
    // `init` could be anything, and a shell is a container's entry point.
    match survey.line("/proc/1/comm").filter(|name| *name != "init" && !name.ends_with("sh")) {
        Some("procd") => "openwrt_init",
        Some("runit-init") => "runit",
        Some("svscan") => "svc",
        Some("openrc-init") => "openrc",
        Some(name) => name,
        None if survey.system() == "Darwin" => "launchd",
        None if survey.system().ends_with("BSD") => "bsdinit",
        None if has_systemctl && survey.exists("/run/systemd/system") => "systemd",
        None if survey.exists("/sbin/initctl") && survey.exists("/etc/init") => "upstart",
        None if survey.exists("/sbin/openrc") => "openrc",
        None if has_systemctl && survey.section("init").trim_end().ends_with("systemd") => "systemd",
        None if survey.exists("/etc/init.d") => "sysvinit",
        None => "service",
    }
}

pub fn systemd(survey: &Survey<'_>, facts: &mut Map) {
    let mut lines = survey.section("systemd").lines();
    if let Some(version) = lines.next().and_then(|line| line.split(' ').nth(1)) {
        facts.set(
            "systemd",
            Map::new().with("features", lines.next()).with("version", number_or_text(version)),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::super::survey::tests::output;
    use super::*;

    #[test]
    fn prefers_the_familys_own_package_manager() {
        let text = output(&[("programs", "apt-get\ndnf\nzypper")]);
        let mut facts = Map::new().with("os_family", "Suse");
        packages(&Survey::parse(&text, "@"), &mut facts);
        assert_eq!(facts["pkg_mgr"], "zypper".into());
    }

    #[test]
    fn follows_the_link_called_dnf() {
        for (same, expected) in [("", "dnf"), ("/usr/bin/dnf /usr/bin/dnf5", "dnf5")] {
            let text = output(&[("programs", "dnf5\ndnf\nyum"), ("same", same)]);
            let mut facts = Map::new().with("os_family", "RedHat");
            packages(&Survey::parse(&text, "@"), &mut facts);
            assert_eq!(facts["pkg_mgr"], expected.into());
        }
    }

    #[test]
    fn looks_behind_a_process_called_init() {
        let text = output(&[("/proc/1/comm", "init"), ("present", "/sbin/openrc\n/etc/init.d")]);
        assert_eq!(service_manager(&Survey::parse(&text, "@")), "openrc");
    }
}
