//! Facts about the machine's names, kernel, keys, resolver and Python.

use super::survey::{Survey, number};
use crate::value::{Map, Value};

pub fn identity(survey: &Survey<'_>, facts: &mut Map) {
    let mut words = survey.section("uname").trim_end().splitn(4, ' ');
    let node = words.nth(1).unwrap_or_default();
    let version = words.nth(1).and_then(|rest| rest.rsplit_once(' ')).map_or("", |(version, _)| version);
    let fqdn = qualified_name(survey, node);
    facts.set("system", survey.system());
    facts.set("kernel", survey.kernel());
    facts.set("kernel_version", version.trim_end());
    facts.set("machine", survey.machine());
    if let Some((_, version)) = interpreter(survey) {
        facts.set("python_version", version);
    }
    facts.set("fqdn", fqdn);
    facts.set("hostname", node.split('.').next());
    facts.set("nodename", node);
    facts.set("domain", fqdn.split_once('.').map_or("", |(_, domain)| domain));
    architecture(survey, facts);
    if let Some(id) = survey.line("/var/lib/dbus/machine-id").or_else(|| survey.line("/etc/machine-id")) {
        facts.set("machine_id", id);
    }
}

/// The first dotted name of the address that the host's own name resolves to.
fn qualified_name<'a>(survey: &Survey<'a>, node: &'a str) -> &'a str {
    let table = survey.lines("/etc/hosts").iter().map(|line| line.split('#').next().unwrap_or_default());
    let from_table = || table.clone().find(|line| line.split_whitespace().skip(1).any(|name| name == node));
    let entry = survey.section("names").lines().next().or_else(from_table).unwrap_or_default();
    let mut names = entry.split_whitespace().skip(1);
    names.clone().find(|name| name.contains('.')).or_else(|| names.next()).unwrap_or(node)
}

fn architecture(survey: &Survey<'_>, facts: &mut Map) {
    let machine = survey.machine();
    let guess = if machine.contains("64") || machine == "s390x" { "64" } else { "32" };
    let bits = survey.section("bits").lines().next().unwrap_or(guess);
    let is_old_intel = ["i386", "i486", "i586", "i686", "i86pc"].contains(&machine);
    facts.set("userspace_bits", bits);
    facts.set("architecture", if is_old_intel { "i386" } else { machine });
    if is_old_intel || machine == "x86_64" {
        facts.set("userspace_architecture", if bits == "64" { "x86_64" } else { "i386" });
    }
}

/// The path and version of the host's Python, if it has one.
pub fn interpreter<'a>(survey: &Survey<'a>) -> Option<(&'a str, &'a str)> {
    let mut lines = survey.section("python").lines();
    Some((lines.next()?, lines.next()?.strip_prefix("Python ")?.split(' ').next()?))
}

pub fn python(survey: &Survey<'_>, facts: &mut Map) {
    let Some((path, version)) = interpreter(survey) else { return };
    let mut numbers = version.split(|letter: char| !letter.is_ascii_digit()).filter_map(number);
    let mut next = || Value::from(numbers.next().unwrap_or_default());
    let levels = [("rc", "candidate"), ("a", "alpha"), ("b", "beta")];
    let level = levels.iter().find(|(mark, _)| version.contains(mark)).map_or("final", |(_, level)| level);
    let parts = [next(), next(), next(), level.into(), next()];
    let named: Map = ["major", "minor", "micro", "releaselevel", "serial"].into_iter().zip(&parts).collect();
    let python = Map::new()
        .with("version", named)
        .with("version_info", Value::list(parts))
        .with("executable", path)
        .with("has_sslcontext", true)
        .with("type", "cpython");
    facts.set("python", python);
}

pub fn resolver(survey: &Survey<'_>, facts: &mut Map) {
    let mut dns = Map::new();
    let mut servers = Vec::new();
    for line in survey.lines("/etc/resolv.conf") {
        let mut words = line.split_whitespace();
        match words.next() {
            Some("nameserver") => {
                servers.extend(words);
                dns.set("nameservers", Value::list(servers.iter().copied()));
            }
            Some("domain") => dns.extend(words.next().map(|name| ("domain".into(), name.into()))),
            Some(key @ ("search" | "sortlist")) => dns.set(key, Value::list(words)),
            Some("options") => dns.set("options", words.map(resolver_option).collect::<Map>()),
            _ => {}
        }
    }
    facts.set("dns", dns);
}

fn resolver_option(word: &str) -> (&str, Value) {
    word.split_once(':').map_or((word, true.into()), |(name, value)| (name, value.into()))
}

pub fn host_keys(survey: &Survey<'_>, facts: &mut Map) {
    for algorithm in ["dsa", "rsa", "ecdsa", "ed25519"] {
        let line = survey.line(&format!("/etc/ssh/ssh_host_{algorithm}_key.pub")).unwrap_or_default();
        if let [kind, key, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
            facts.set(format!("ssh_host_key_{algorithm}_public"), key);
            facts.set(format!("ssh_host_key_{algorithm}_public_keytype"), kind);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::survey::tests::output;
    use super::*;

    #[test]
    fn names_a_host_that_has_no_getent() {
        let text = output(&[
            ("uname", "Linux web 6.6.1 #1 SMP Tue Jan  1 2024 i686"),
            ("/etc/hosts", "127.0.0.1 localhost\n10.0.0.1 web web.example.test # us"),
        ]);
        let mut facts = Map::new();
        identity(&Survey::parse(&text, "@"), &mut facts);
        assert_eq!(facts["domain"], "example.test".into());
        assert_eq!(facts["kernel_version"], "#1 SMP Tue Jan  1 2024".into());
        assert_eq!(facts["architecture"], "i386".into());
        assert!(!facts.contains_key("python_version"));
    }
}
