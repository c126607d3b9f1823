//! What `ipaddr` can be asked about one address.

use std::net::IpAddr;

use super::Network;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::Value;

/// IANA's special-purpose ranges that are not globally reachable.
const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 \
    ::/127 ::ffff:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10";
const LINK_LOCAL: &str = "169.254.0.0/16 fe80::/10";
const MAPPED_IPV4: u128 = 0xffff << 32;

/// `given` is the address as it was written, which the queries that only select give back.
pub fn answer(network: Network, given: &Value, query: &str) -> Result<Value> {
    if let Some(answer) = part(network, query).or_else(|| conversion(network, given, query)) {
        return Ok(answer);
    }
    if let Some(is_selected) = selects(network, query) {
        return Ok(is_selected.then_some(given).into());
    }
    if let Some(answer) = usable(network, query)? {
        return Ok(answer);
    }
    if let Ok(index) = query.parse() {
        return Ok(match network.span() {
            0 => plain(network),
            _ => network.nth(index).map_or(false.into(), |address| address.to_string().into()),
        });
    }
    let outer = Network::parse(&query.into(), None)
        .ok_or_else(|| Diagnostic::new(format!("there is no query `{query}`")))?;
    Ok(outer.holds(&network).then_some(given).into())
}

fn plain(network: Network) -> Value {
    if network.has_prefix { network.to_string() } else { network.ip().to_string() }.into()
}

fn part(network: Network, query: &str) -> Option<Value> {
    let (ip, span) = (network.ip().to_string(), network.span());
    let [first, mask, wildcard] =
        [network.first(), network.mask(), span].map(|address| network.spell(address));
    let is_host = span <= 1 || !network.is_first();
    Some(match query {
        "" => plain(network),
        "address" | "ip" => (is_host || network.version() == 6).then_some(ip).into(),
        "address/prefix" | "host/prefix" | "gateway" | "gw" | "hostnet" | "router" => {
            if span > 1 && (network.is_first() || network.address == network.last()) {
                false.into()
            } else {
                network.to_string().into()
            }
        }
        "bool" => true.into(),
        "broadcast" => (span > 1).then(|| network.spell(network.last())).into(),
        "cidr" => network.to_string().into(),
        "host" => is_host.then(|| network.to_string()).into(),
        "hostmask" | "wildcard" => wildcard.into(),
        "ip/prefix" => (is_host && span > 0).then(|| network.to_string()).into(),
        "ip_netmask" => (is_host && span > 0).then(|| format!("{ip} {mask}")).into(),
        "net" => (network.is_first() && span > 0).then(|| network.to_string()).into(),
        "netmask" => mask.into(),
        "network" | "network_id" => first.into(),
        "network/prefix" | "subnet" => network.base().to_string().into(),
        "network_netmask" => format!("{first} {mask}").into(),
        "network_wildcard" => format!("{first} {wildcard}").into(),
        "prefix" => network.prefix.into(),
        "size" => large(span.saturating_add(1)),
        "size_usable" => large(network.usable().map_or(0, |range| range.end() - range.start() + 1)),
        "type" => if network.is_first() && span > 0 { "network" } else { "address" }.into(),
        "version" => network.version().into(),
        _ => return None,
    })
}

/// A number too large for a `Value` stays text, as it does in JSON.
fn large(number: u128) -> Value {
    i128::try_from(number).map_or_else(|_| number.to_string().into(), Value::Int)
}

fn conversion(network: Network, given: &Value, query: &str) -> Option<Value> {
    let Network { address, prefix, .. } = network;
    Some(match (query, network.ip()) {
        ("int", _) if network.has_prefix => format!("{address}/{prefix}").into(),
        ("int", _) => large(address),
        ("ipv4" | "v4" | "wrap", IpAddr::V4(_)) | ("ipv6" | "v6", IpAddr::V6(_)) => given.clone(),
        ("ipv4" | "v4", IpAddr::V6(ip)) => match ip.to_ipv4().zip(prefix.checked_sub(96)) {
            Some((ip, prefix)) => format!("{ip}/{prefix}").into(),
            None => false.into(),
        },
        ("ipv6" | "v6", IpAddr::V4(_)) => {
            Network { address: address | MAPPED_IPV4, prefix: prefix + 96, bits: 128, ..network }
                .to_string()
                .into()
        }
        ("wrap", ip) if network.has_prefix => format!("[{ip}]/{prefix}").into(),
        ("wrap", ip) => format!("[{ip}]").into(),
        ("revdns", IpAddr::V4(ip)) => {
            (ip.octets().iter().rev().map(|octet| format!("{octet}.")).collect::<String>() + "in-addr.arpa.")
                .into()
        }
        ("revdns", IpAddr::V6(_)) => {
            (format!("{address:032x}").chars().rev().flat_map(|digit| [digit, '.']).collect::<String>()
                + "ip6.arpa.")
                .into()
        }
        ("6to4", IpAddr::V4(_)) if network.span() == 0 || !network.is_first() => {
            format!("2002:{:04x}:{:04x}::1/48", address >> 16, address & 0xffff).into()
        }
        ("6to4", _) if address >> 112 == 0x2002 => given.clone(),
        ("6to4", _) => false.into(),
        _ => return None,
    })
}

fn selects(network: Network, query: &str) -> Option<bool> {
    let alone = network.resized(network.bits);
    let within = |ranges: &str| {
        ranges
            .split(' ')
            .filter_map(|range| Network::parse(&range.into(), None))
            .any(|range| range.holds(&alone))
    };
    let is_mask = || {
        (0..=network.bits).any(|prefix| {
            [network.resized(prefix).mask(), network.resized(prefix).span()].contains(&network.address)
        })
    };
    Some(match query {
        "link-local" => within(LINK_LOCAL),
        "loopback" | "lo" => network.ip().is_loopback(),
        "multicast" => network.ip().is_multicast(),
        "unicast" => !network.ip().is_multicast(),
        "private" => within(PRIVATE),
        "public" => !within(PRIVATE) && !network.ip().is_multicast() && !is_mask(),
        _ => return None,
    })
}

fn usable(network: Network, query: &str) -> Result<Option<Value>> {
    let range = network.usable();
    let spell = |address: &u128| network.spell(*address);
    let answer = match query {
        "first_usable" => range.map(|range| spell(range.start())),
        "last_usable" => range.map(|range| spell(range.end())),
        "range_usable" => range.map(|range| format!("{}-{}", spell(range.start()), spell(range.end()))),
        "next_usable" => usable_neighbour(network, 1),
        "previous_usable" => usable_neighbour(network, -1),
        "peer" => Some(spell(&match (network.span(), network.address & 3) {
            (1, _) => network.address ^ 1,
            (3, 1 | 2) => network.address ^ 3,
            _ => {
                return Err(Diagnostic::new(format!("{network} is not one end of a point-to-point network")));
            }
        })),
        _ => return Ok(None),
    };
    if !network.has_prefix {
        return Err(Diagnostic::new(format!("`{query}` needs a network, not a single address")));
    }
    Ok(Some(answer.into()))
}

pub fn usable_neighbour(network: Network, distance: i128) -> Option<String> {
    let address = network.address.checked_add_signed(distance)?;
    network.usable()?.contains(&address).then(|| network.spell(address))
}
