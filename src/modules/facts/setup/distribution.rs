//! Which operating system the host runs, under the names that Ansible gives them.

use super::survey::{Survey, setting};
use crate::value::Map;

const OS_RELEASE: &str = "/etc/os-release";
const REDHAT_RELEASE: &str = "/etc/redhat-release";
const UNKNOWN: &str = "NA";

/// By `ID` in os-release: the distribution, its family, and the variety and path of its release file.
const KNOWN: &[(&str, &str, &str, &str, &str)] = &[
    ("debian", "Debian", "Debian", "Debian", OS_RELEASE),
    ("raspbian", "Debian", "Debian", "Debian", OS_RELEASE),
    ("ubuntu", "Ubuntu", "Debian", "Debian", OS_RELEASE),
    ("linuxmint", "Linux Mint", "Debian", "Debian", OS_RELEASE),
    ("kali", "Kali", "Debian", "Debian", OS_RELEASE),
    ("devuan", "Devuan", "Debian", "Debian", OS_RELEASE),
    ("pop", "Pop!_OS", "Debian", "NA", OS_RELEASE),
    ("rhel", "RedHat", "RedHat", "RedHat", REDHAT_RELEASE),
    ("centos", "CentOS", "RedHat", "RedHat", REDHAT_RELEASE),
    ("fedora", "Fedora", "RedHat", "RedHat", REDHAT_RELEASE),
    ("rocky", "Rocky", "RedHat", "RedHat", REDHAT_RELEASE),
    ("almalinux", "AlmaLinux", "RedHat", "RedHat", REDHAT_RELEASE),
    ("scientific", "Scientific", "RedHat", "RedHat", REDHAT_RELEASE),
    ("cloudlinux", "CloudLinux", "RedHat", "RedHat", REDHAT_RELEASE),
    ("ol", "OracleLinux", "RedHat", "OracleLinux", "/etc/oracle-release"),
    ("amzn", "Amazon", "RedHat", "Amazon", OS_RELEASE),
    ("openEuler", "openEuler", "RedHat", "NA", OS_RELEASE),
    ("sles", "SLES", "Suse", "SUSE", OS_RELEASE),
    ("sles_sap", "SLES_SAP", "Suse", "SUSE", OS_RELEASE),
    ("sled", "SLED", "Suse", "SUSE", OS_RELEASE),
    ("opensuse-leap", "openSUSE Leap", "Suse", "SUSE", OS_RELEASE),
    ("opensuse-tumbleweed", "openSUSE Tumbleweed", "Suse", "SUSE", OS_RELEASE),
    ("alpine", "Alpine", "Alpine", "Alpine", "/etc/alpine-release"),
    ("arch", "Archlinux", "Archlinux", "Archlinux", "/etc/arch-release"),
    ("archarm", "Archlinux", "Archlinux", "Archlinux", "/etc/arch-release"),
    ("manjaro", "Archlinux", "Archlinux", "Archlinux", "/etc/arch-release"),
    ("gentoo", "Gentoo", "Gentoo", "Gentoo", "/etc/gentoo-release"),
    ("flatcar", "Flatcar", "Flatcar", "Flatcar", OS_RELEASE),
    ("openwrt", "OpenWrt", "OpenWrt", "OpenWrt", "/etc/openwrt_release"),
];

fn os_release<'a>(survey: &Survey<'a>, name: &str) -> Option<&'a str> {
    let value = survey.setting(OS_RELEASE, name).or_else(|| survey.setting("/usr/lib/os-release", name));
    value.filter(|value| !value.is_empty())
}

pub fn collect(survey: &Survey<'_>, facts: &mut Map) {
    match survey.system() {
        "Linux" => linux(survey, facts),
        "Darwin" => {
            describe(facts, "MacOSX", survey.section("macos").trim(), survey.kernel());
            facts.set("os_family", "Darwin");
        }
        other => {
            describe(facts, other, survey.kernel().split('-').next().unwrap_or_default(), survey.kernel());
            facts.set("os_family", other);
        }
    }
}

fn describe(facts: &mut Map, name: &str, version: &str, release: &str) {
    facts.set("distribution", name);
    facts.set("distribution_release", release);
    facts.set("distribution_version", version);
    facts.set("distribution_major_version", version.split('.').next());
}

fn linux(survey: &Survey<'_>, facts: &mut Map) {
    let id = os_release(survey, "ID").or_else(|| id_before_os_release(survey)).unwrap_or_default();
    let known = |id: &str| KNOWN.iter().find(|(known, ..)| *known == id);
    let (mut name, family, mut variety, mut path) = match known(id) {
        Some((_, name, family, variety, path)) => (*name, *family, *variety, *path),
        None => {
            let name = os_release(survey, "NAME").unwrap_or("OtherLinux");
            let relative = os_release(survey, "ID_LIKE").and_then(|ids| ids.split(' ').find_map(known));
            (name, relative.map_or(name, |(_, _, family, ..)| family), UNKNOWN, OS_RELEASE)
        }
    };
    let version = version(survey, id, family).unwrap_or(UNKNOWN);
    let minor = version.split('.').nth(1);
    let mut release = code_name(survey, id).unwrap_or(UNKNOWN);
    match id {
        "centos" if os_release(survey, "NAME") == Some("CentOS Stream") => {
            (release, variety, path) = ("Stream", "CentOS", "/etc/centos-release");
        }
        "sles" if survey.exists("/etc/products.d/SLES_SAP.prod") => name = "SLES_SAP",
        "rhel" => facts.set("distribution_file_search_string", "Red Hat"),
        "amzn" => facts.set("distribution_minor_version", minor.unwrap_or(UNKNOWN)),
        "ol" => facts.set("distribution_file_search_string", "Oracle Linux"),
        "debian" | "raspbian" => {
            if let Some((_, minor)) = survey.line("/etc/debian_version").and_then(|full| full.split_once('.'))
            {
                facts.set("distribution_minor_version", minor);
            }
        }
        _ => {}
    }
    if family == "Suse" {
        release = minor.unwrap_or(if name.starts_with("SLE") { "0" } else { "" });
    }
    describe(facts, name, version, release);
    facts.set("distribution_file_path", path);
    facts.set("distribution_file_variety", variety);
    if family != "Archlinux" {
        facts.set("distribution_file_parsed", true);
    }
    facts.set("os_family", family);
}

fn id_before_os_release(survey: &Survey<'_>) -> Option<&'static str> {
    let banner = survey.line(REDHAT_RELEASE)?;
    let makers = [("CentOS", "centos"), ("Scientific", "scientific"), ("Fedora", "fedora")];
    Some(makers.iter().find(|(word, _)| banner.starts_with(word)).map_or("rhel", |(_, id)| id))
}

/// Some distributions keep their minor version out of os-release.
fn version<'a>(survey: &Survey<'a>, id: &str, family: &str) -> Option<&'a str> {
    let is_numbered = |text: &&str| text.starts_with(|letter: char| letter.is_ascii_digit());
    let from_banner = || {
        let full = survey.line(REDHAT_RELEASE)?.split(' ').find(is_numbered)?;
        full.get(..full.match_indices('.').nth(1).map_or(full.len(), |(place, _)| place))
    };
    let declared = os_release(survey, "VERSION_ID");
    match id {
        "debian" => {
            let full = survey.line("/etc/debian_version");
            full.filter(is_numbered).or(declared).or(full)
        }
        "alpine" => survey.line("/etc/alpine-release").or(declared),
        "centos" => from_banner().or(declared),
        _ if family == "RedHat" => declared.or_else(from_banner),
        _ => declared,
    }
}

fn code_name<'a>(survey: &Survey<'a>, id: &str) -> Option<&'a str> {
    let bracketed = |text: &'a str| Some(text.split_once('(')?.1.split_once(')')?.0);
    match id {
        "ol" | "amzn" | "alpine" => None,
        "fedora" => Some(""),
        _ => os_release(survey, "VERSION_CODENAME")
            .or_else(|| os_release(survey, "UBUNTU_CODENAME"))
            .or_else(|| os_release(survey, "VERSION").and_then(bracketed))
            .or_else(|| survey.line(REDHAT_RELEASE).and_then(bracketed))
            .or_else(|| survey.setting("/etc/lsb-release", "DISTRIB_CODENAME")),
    }
}

pub fn lsb(survey: &Survey<'_>, facts: &mut Map) {
    let fields = [
        ("id", "Distributor ID", "DISTRIB_ID", "ID"),
        ("description", "Description", "DISTRIB_DESCRIPTION", "PRETTY_NAME"),
        ("release", "Release", "DISTRIB_RELEASE", "VERSION_ID"),
        ("codename", "Codename", "DISTRIB_CODENAME", "VERSION_CODENAME"),
    ];
    let mut lsb = Map::new();
    for (fact, printed, in_lsb_release, in_os_release) in fields {
        let stated = setting(survey.section("lsb").lines(), printed)
            .or_else(|| survey.setting("/etc/lsb-release", in_lsb_release));
        let derived = os_release(survey, in_os_release).filter(|_| survey.has_program("lsb_release"));
        match (stated, derived) {
            (None, Some(id)) if fact == "id" => lsb.set(fact, capitalized(id)),
            (Some(value), _) | (None, Some(value)) => lsb.set(fact, value),
            (None, None) => {}
        }
    }
    if let Some(release) = lsb.get("release").map(ToString::to_string) {
        lsb.set("major_release", release.split('.').next());
    }
    facts.set("lsb", lsb);
}

fn capitalized(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

#[cfg(test)]
mod tests {
    use super::super::survey::tests::output;
    use super::*;

    fn summary(parts: &[(&str, &str)]) -> String {
        let text = output(&[parts, &[("uname", "Linux a 6.1 #1 x86_64")]].concat());
        let mut facts = Map::new();
        collect(&Survey::parse(&text, "@"), &mut facts);
        let names = ["distribution", "distribution_version", "distribution_release", "os_family"];
        names.map(|name| facts[name].to_string()).join("|")
    }

    #[test]
    fn reads_a_host_from_before_os_release() {
        assert_eq!(summary(&[(REDHAT_RELEASE, "CentOS release 6.10 (Final)")]), "CentOS|6.10|Final|RedHat");
    }

    #[test]
    fn gives_an_unknown_derivative_its_relatives_family() {
        let release = "NAME=\"Own OS\"\nID=own\nID_LIKE=\"other ubuntu\"\nVERSION_ID=3.1";
        assert_eq!(summary(&[(OS_RELEASE, release)]), "Own OS|3.1|NA|Debian");
    }

    #[test]
    fn reads_macos() {
        let parts = [("uname", "Darwin mac 23.4.0 Darwin Kernel Version 23.4.0 arm64"), ("macos", "14.4.1")];
        assert_eq!(summary(&parts), "MacOSX|14.4.1|23.4.0|Darwin");
    }
}
