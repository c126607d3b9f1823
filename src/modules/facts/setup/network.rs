//! Facts about interfaces, addresses and default routes.

use std::net::Ipv4Addr;

use indexmap::{IndexMap, IndexSet};
use ipnet::Ipv4Net;

use super::survey::{Survey, number_or_text, setting, word_after};
use crate::value::{Map, Value};

const PROMISCUOUS: u32 = 0x100;

#[derive(Default)]
struct Interface {
    details: Map,
    ipv4: Vec<Map>,
    /// The secondary addresses of its aliases, such as `eth0:1`.
    lent_ipv4: Vec<Map>,
    ipv6: Vec<Map>,
}

type Interfaces<'a> = IndexMap<&'a str, Interface>;

pub fn collect(survey: &Survey<'_>, facts: &mut Map) {
    let is_linux = survey.system() == "Linux";
    let interfaces = if is_linux { from_ip(survey) } else { from_ifconfig(survey.section("ifconfig")) };
    let outward = |family: fn(&Interface) -> &Vec<Map>| {
        let all = interfaces.values().flat_map(family).filter_map(|entry| entry.get("address")?.as_str());
        Value::list(
            all.filter(|address| !address.starts_with("127.") && !["::1", "fe80::1%lo0"].contains(address)),
        )
    };
    facts.set("interfaces", Value::list(interfaces.keys().copied()));
    facts.set("all_ipv4_addresses", outward(|interface| &interface.ipv4));
    facts.set("all_ipv6_addresses", outward(|interface| &interface.ipv6));
    for (fact, section, is_ipv4) in [("default_ipv4", "route4", true), ("default_ipv6", "route6", false)] {
        facts.set(fact, default_route(survey.section(section), &interfaces, is_ipv4).unwrap_or_default());
    }
    if is_linux {
        facts.set("locally_reachable_ips", locally_reachable(survey.section("routes")));
    }
    for (name, interface) in interfaces {
        facts.set(
            name.replace(['-', ':'], "_"),
            if is_linux { interface.on_linux() } else { interface.on_bsd() },
        );
    }
}

impl Interface {
    fn on_linux(self) -> Map {
        let mut details = self.details;
        if let Some((primary, others)) = self.ipv4.split_first() {
            details.set("ipv4", primary.clone());
            if !others.is_empty() || !self.lent_ipv4.is_empty() {
                details.set("ipv4_secondaries", Value::list(others.iter().cloned().chain(self.lent_ipv4)));
            }
        }
        if self.ipv6.is_empty() { details } else { details.with("ipv6", Value::list(self.ipv6)) }
    }

    fn on_bsd(self) -> Map {
        self.details.with("ipv4", Value::list(self.ipv4)).with("ipv6", Value::list(self.ipv6))
    }
}

fn from_ip<'a>(survey: &Survey<'a>) -> Interfaces<'a> {
    let mut interfaces = Interfaces::new();
    let mut current = "";
    for line in survey.section("addresses").lines() {
        let mut words = line.split_whitespace();
        let (Some(first), Some(second)) = (words.next(), words.next()) else { continue };
        if !line.starts_with(' ') {
            current = second.trim_end_matches(':').split('@').next().unwrap_or_default();
            interfaces.entry(current).or_default().details = link_details(survey, current);
            continue;
        }
        // A point-to-point address has its prefix on the peer.
        let (address, prefix) = second.split_once('/').unwrap_or((second, ""));
        let peer_prefix = word_after(line, "peer").and_then(|peer| peer.split_once('/'));
        let prefix = peer_prefix.map_or(prefix, |(_, prefix)| prefix);
        if first == "inet" {
            let entry =
                ipv4(address, prefix.parse().unwrap_or(32), word_after(line, "brd")).with("prefix", prefix);
            let label = words.next_back().filter(|label| label.contains(':')).unwrap_or(current);
            if label != current && line.contains(" secondary ") {
                interfaces.entry(current).or_default().lent_ipv4.push(entry.clone());
            }
            interfaces.entry(label).or_default().ipv4.push(entry);
        } else if first == "inet6" {
            let entry = Map::new().with("address", address).with("prefix", prefix);
            interfaces.entry(current).or_default().ipv6.push(entry.with("scope", word_after(line, "scope")));
        }
    }
    interfaces
}

fn ipv4(address: &str, prefix: u8, broadcast: Option<&str>) -> Map {
    let network = address.parse().ok().and_then(|address| Ipv4Net::new(address, prefix).ok());
    Map::new()
        .with("address", address)
        .with("broadcast", broadcast.unwrap_or_default())
        .with("netmask", network.map(|network| network.netmask().to_string()))
        .with("network", network.map(|network| network.network().to_string()))
}

fn link_details(survey: &Survey<'_>, name: &str) -> Map {
    let file = |path: &str| survey.line(&format!("/sys/class/net/{name}/{path}"));
    let flags = file("flags").and_then(|text| u32::from_str_radix(text.trim_start_matches("0x"), 16).ok());
    let kinds =
        [("1", "ether"), ("32", "infiniband"), ("512", "ppp"), ("772", "loopback"), ("65534", "tunnel")];
    let kind = kinds.iter().find(|(code, _)| file("type") == Some(code)).map_or("unknown", |(_, kind)| kind);
    let mut details = Map::new().with("device", name);
    if let Some(address) = file("address").filter(|address| *address != "00:00:00:00:00:00") {
        details.set("macaddress", address);
    }
    details.set("mtu", file("mtu").map(number_or_text));
    details.set("active", file("operstate") != Some("down"));
    details.set("type", kind);
    if let Some(id) = file("bridge/bridge_id") {
        let members = Value::list(survey.entries(&format!("/sys/class/net/{name}/brif")));
        details = details.with("type", "bridge").with("interfaces", members).with("id", id);
        details.set("stp", file("bridge/stp_state") == Some("1"));
    }
    if let Some(mode) = file("bonding/mode") {
        let members = Value::list(file("bonding/slaves").unwrap_or_default().split_whitespace());
        details =
            details.with("type", "bonding").with("slaves", members).with("mode", mode.split(' ').next());
    }
    for (fact, path) in [("module", "device/driver/module"), ("pciid", "device")] {
        let link = format!(" /sys/class/net/{name}/{path} -> ");
        if let Some((_, target)) =
            survey.section("hardware-links").lines().find_map(|line| line.split_once(&link))
        {
            details.set(fact, target.rsplit('/').next());
        }
    }
    if let Some(speed) = file("speed") {
        details.set("speed", number_or_text(speed));
    }
    details.with("promisc", flags.is_some_and(|flags| flags & PROMISCUOUS != 0))
}

fn from_ifconfig(text: &str) -> Interfaces<'_> {
    let mut interfaces = Interfaces::new();
    for line in text.lines() {
        let mut words = line.split_whitespace();
        let (Some(first), Some(second)) = (words.next(), words.next()) else { continue };
        if !line.starts_with([' ', '\t']) {
            let name = first.trim_end_matches(':');
            let flags = second.split(['<', '>']).nth(1).unwrap_or_default();
            interfaces.entry(name).or_default().details = Map::new()
                .with("device", name)
                .with("type", if flags.contains("LOOPBACK") { "loopback" } else { "unknown" })
                .with("flags", Value::list(flags.split_terminator(',')))
                .with("macaddress", "unknown")
                .with("mtu", word_after(line, "mtu"));
            continue;
        }
        let Some((_, interface)) = interfaces.last_mut() else { continue };
        match first {
            "ether" => interface.details.update(&Map::new().with("macaddress", second).with("type", "ether")),
            "status:" => interface.details.set("status", second),
            "inet" => interface.ipv4.push(ipv4(second, mask_length(line), word_after(line, "broadcast"))),
            "inet6" => {
                let entry = Map::new().with("address", second).with("prefix", word_after(line, "prefixlen"));
                interface.ipv6.push(entry);
            }
            _ => {}
        }
    }
    interfaces
}

fn mask_length(line: &str) -> u8 {
    let mask = word_after(line, "netmask").unwrap_or_default();
    let dotted = mask.parse::<Ipv4Addr>().ok().map(u32::from);
    let bits = dotted.or_else(|| u32::from_str_radix(mask.trim_start_matches("0x"), 16).ok());
    bits.map_or(32, |bits| bits.count_ones() as u8)
}

/// `route` is what `ip route get` or BSD's `route get` printed.
fn default_route(route: &str, interfaces: &Interfaces<'_>, is_ipv4: bool) -> Option<Map> {
    let field = |linux, bsd| word_after(route, linux).or_else(|| setting(route.lines().map(str::trim), bsd));
    let name = field("dev", "interface")?;
    let mut default = Map::new().with("interface", name);
    default.extend(field("via", "gateway").map(|gateway| ("gateway".into(), gateway.into())));
    let interface = interfaces.get(name)?;
    let addresses = if is_ipv4 { &interface.ipv4 } else { &interface.ipv6 };
    let entry = match word_after(route, "src") {
        Some(source) => {
            default.set("address", source);
            addresses.iter().find(|entry| entry.get("address") == Some(&source.into()))
        }
        None => addresses.first(),
    };
    if let Some(entry) = entry {
        default.update(entry);
        for key in ["macaddress", "mtu", "type"] {
            default.set(key, interface.details.get(key).cloned().unwrap_or_else(|| "".into()));
        }
        if is_ipv4 {
            default.set("alias", name);
        }
    }
    Some(default)
}

fn locally_reachable(routes: &str) -> Map {
    let local: IndexSet<_> =
        routes.lines().filter_map(|line| line.strip_prefix("local ")?.split(' ').next()).collect();
    let (ipv6, ipv4): (Vec<_>, Vec<_>) = local.into_iter().partition(|address| address.contains(':'));
    Map::new().with("ipv4", Value::list(ipv4)).with("ipv6", Value::list(ipv6))
}

#[cfg(test)]
mod tests {
    use super::super::survey::tests::output;
    use super::*;

    fn facts(parts: &[(&str, &str)]) -> Map {
        let mut facts = Map::new();
        collect(&Survey::parse(&output(parts), "@"), &mut facts);
        facts
    }

    #[test]
    fn the_default_address_is_the_routes_source() {
        let addresses = "2: br-a@if7: <UP> mtu 1500\n    inet 10.0.0.2/24 brd 10.0.0.255 scope global br-a\n    \
            inet 10.0.1.2/23 scope global br-a\n    inet 10.9.0.1/32 scope global br-a:1";
        let route = "8.8.8.8 via 10.0.1.1 dev br-a src 10.0.1.2 uid 0";
        let facts = facts(&[("uname", "Linux a"), ("addresses", addresses), ("route4", route)]);
        assert_eq!(facts["default_ipv4"].get("netmask"), Some(&"255.255.254.0".into()));
        assert_eq!(facts["interfaces"], Value::list(["br-a", "br-a:1"]));
        assert_eq!(facts["br_a"].get("ipv4_secondaries").unwrap().one_or_many().len(), 1);
        assert_eq!(facts["default_ipv6"], Map::new().into());
    }

    #[test]
    fn an_interface_has_its_aliases_addresses_and_its_driver() {
        let addresses = "2: eth0: <UP> mtu 1500\n    inet 10.0.0.2/24 scope global eth0\n    \
            inet 10.0.0.3/24 scope global secondary eth0:1";
        let links = "l 1 0 /sys/class/net/eth0/device -> ../../0000:00:03.0\n\
            l 1 0 /sys/class/net/eth0/device/driver/module -> ../../module/e1000";
        let facts = facts(&[("uname", "Linux a"), ("addresses", addresses), ("hardware-links", links)]);
        let [secondary] = facts["eth0"].get("ipv4_secondaries").unwrap().one_or_many() else { panic!() };
        assert_eq!(secondary.get("address"), Some(&"10.0.0.3".into()));
        assert_eq!(facts["all_ipv4_addresses"], Value::list(["10.0.0.2", "10.0.0.3"]));
        assert_eq!(facts["eth0"].get("pciid"), Some(&"0000:00:03.0".into()));
        assert_eq!(facts["eth0"].get("module"), Some(&"e1000".into()));
    }

    #[test]
    fn reads_ifconfig() {
        let ifconfig = "lo0: flags=8049<UP,LOOPBACK> mtu 16384\n\tinet 127.0.0.1 netmask 0xff000000\n\
            en0: flags=8863<UP> mtu 1500\n\tether 0:1:2:3:4:5\n\tinet 10.0.0.7 netmask 0xffffff00 broadcast 10.0.0.255";
        let route = "   route to: default\n    gateway: 10.0.0.1\n  interface: en0";
        let facts = facts(&[("uname", "Darwin a"), ("ifconfig", ifconfig), ("route4", route)]);
        assert_eq!(facts["default_ipv4"].get("network"), Some(&"10.0.0.0".into()));
        assert_eq!(facts["all_ipv4_addresses"], Value::list(["10.0.0.7"]));
    }
}
