//! Facts about how the kernel was started, what it enforces and how busy it is.

use super::survey::{Survey, number_or_text, setting};
use crate::host::split_words;
use crate::value::{Map, Value};

fn status(enabled: bool) -> Map {
    Map::new().with("status", if enabled { "enabled" } else { "disabled" })
}

pub fn apparmor(survey: &Survey<'_>, facts: &mut Map) {
    facts.set("apparmor", status(survey.exists("/sys/kernel/security/apparmor")));
}

pub fn selinux(survey: &Survey<'_>, facts: &mut Map) {
    let configured = |name| survey.setting("/etc/selinux/config", name);
    let enabled = survey.exists("/sys/fs/selinux/enforce") && configured("SELINUX").is_some();
    let mut selinux = status(enabled);
    if enabled {
        let enforcing = survey.line("/sys/fs/selinux/enforce") == Some("1");
        let version = survey.line("/sys/fs/selinux/policyvers").unwrap_or("unknown");
        selinux.set("policyvers", number_or_text(version));
        selinux.set("config_mode", configured("SELINUX").map(str::to_lowercase));
        selinux.set("mode", if enforcing { "enforcing" } else { "permissive" });
        selinux.set("type", configured("SELINUXTYPE").unwrap_or("unknown"));
    }
    facts.set("selinux_python_present", true);
    facts.set("selinux", selinux);
}

pub fn fips(survey: &Survey<'_>, facts: &mut Map) {
    facts.set("fips", survey.line("/proc/sys/crypto/fips_enabled") == Some("1"));
}

/// `cmdline` keeps the last value of a repeated name, and `proc_cmdline` all of them.
pub fn command_line(survey: &Survey<'_>, facts: &mut Map) {
    let Some(line) = survey.line("/proc/cmdline") else { return };
    let (mut last, mut all) = (Map::new(), Map::new());
    for word in split_words(line).unwrap_or_default() {
        let (name, value) = word.split_once('=').map_or((&*word, true.into()), |(k, v)| (k, Value::from(v)));
        last.set(name, &value);
        let merged = match all.get(name) {
            Some(earlier) if value.as_str().is_some() => {
                Value::list(earlier.one_or_many().iter().chain([&value]))
            }
            _ => value,
        };
        all.set(name, merged);
    }
    facts.set("cmdline", last);
    facts.set("proc_cmdline", all);
}

pub fn capabilities(survey: &Survey<'_>, facts: &mut Map) {
    let (enforced, held) = match setting(survey.section("caps").lines(), "Current") {
        None => ("N/A", "N/A".into()),
        Some("=ep") => ("False", Value::from(Vec::new())),
        Some(current) => {
            ("True", Value::list(current.split('=').nth(1).unwrap_or_default().split(',').map(str::trim)))
        }
    };
    facts.set("system_capabilities_enforced", enforced);
    facts.set("system_capabilities", held);
}

pub fn chroot(survey: &Survey<'_>, facts: &mut Map) {
    facts.set("is_chroot", survey.section("chroot").starts_with("yes"));
}

pub fn load(survey: &Survey<'_>, facts: &mut Map) {
    let line = survey.line("/proc/loadavg").unwrap_or_else(|| survey.section("loadavg"));
    let averages = line.split_whitespace().filter_map(|word| word.parse::<f64>().ok());
    facts.set("loadavg", ["1m", "5m", "15m"].into_iter().zip(averages).collect::<Map>());
}
