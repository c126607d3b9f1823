//! The common address filters of the `ansible.utils` collection.

mod network;
mod queries;

pub use network::Network;

use self::network::index_within;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::{Call, Function, mismatch, within_limit};
use crate::value::{Map, Value};

const fn filter(
    name: &'static str,
    parameters: &'static str,
    summary: &'static str,
    run: fn(&Call) -> Result<Value>,
) -> Function {
    Function::new(name, parameters, summary, run).from(&["ansible.utils", "ansible.netcommon"])
}

pub const FILTERS: &[Function] = &[
    filter(
        "cidr_merge",
        "action='merge'",
        "The fewest networks that cover a list, or one that can `span` it",
        cidr_merge,
    ),
    filter("ip4_hex", "delimiter=''", "An IPv4 address in hexadecimal", hexadecimal),
    filter(
        "ipaddr",
        "query='', version=False, alias='ipaddr'",
        "Checks, selects or converts addresses, by queries such as `address`, `netmask`, `private`, an index or a network",
        |call| ask(&call.input, call, call.get("version").as_int().filter(|version| *version != 0)),
    ),
    filter("ipmath", "amount", "Adds to an address", add),
    filter(
        "ipsubnet",
        "query='', index='x'",
        "Counts or picks the subnets, or the enclosing networks, of a prefix length",
        subnet,
    ),
    filter("ipv4", "query=''", "`ipaddr` for IPv4 only", |call| ask(&call.input, call, Some(4))),
    filter("ipv6", "query=''", "`ipaddr` for IPv6 only", |call| ask(&call.input, call, Some(6))),
    filter("ipwrap", "query=''", "Puts IPv6 addresses in brackets and leaves the rest alone", |call| {
        wrap(&call.input, call)
    }),
    filter("network_in_network", "test", "Whether `test` lies within the network", |call| {
        Ok(holds(&call.input, call.get("test")).into())
    }),
    filter(
        "network_in_usable",
        "test",
        "Whether `test` lies within the network's usable addresses",
        holds_usable,
    ),
    filter("next_nth_usable", "offset", "A later usable address of the network", |call| neighbour(call, 1)),
    filter("nthhost", "query=''", "The address at an index of the network", nth_host),
    filter("previous_nth_usable", "offset", "An earlier usable address of the network", |call| {
        neighbour(call, -1)
    }),
    filter("reduce_on_network", "network", "The addresses of a list that lie within `network`", |call| {
        Ok(Value::list(call.items()?.into_iter().filter(|item| holds(call.get("network"), item))))
    }),
    filter("usable_range", "", "Every address of a network, and their number", all_addresses),
];

fn ask(value: &Value, call: &Call, version: Option<i128>) -> Result<Value> {
    match value {
        Value::List(list) => {
            let item =
                |item: &Value| if item.is_truthy() { ask(item, call, version) } else { Ok(Value::Null) };
            Ok(Value::list(
                list.iter().map(item).collect::<Result<Vec<_>>>()?.into_iter().filter(Value::is_truthy),
            ))
        }
        Value::Text(_) | Value::Int(_) | Value::Bool(_) => match Network::parse(value, version) {
            Some(network) => queries::answer(network, value, &call.get("query").to_text()),
            None => Ok(false.into()),
        },
        other => Err(mismatch("the input", "an address or a list of them", other)),
    }
}

fn wrap(value: &Value, call: &Call) -> Result<Value> {
    if let Value::List(list) = value {
        return list.iter().map(|item| wrap(item, call)).collect::<Result<Vec<_>>>().map(Value::from);
    }
    let chosen = ask(value, call, None)?;
    Network::parse(&chosen, None)
        .map_or(Ok(value.clone()), |network| queries::answer(network, &chosen, "wrap"))
}

fn valid(value: &Value) -> Result<Network> {
    Network::parse(value, None).ok_or_else(|| Diagnostic::new(format!("{value:?} is not an IP address")))
}

/// These filters take numbers as text too.
fn whole(call: &Call, name: &str) -> Option<i128> {
    call.get(name).to_text().trim().parse().ok()
}

fn required_whole(call: &Call, name: &str) -> Result<i128> {
    whole(call, name).map_or_else(|| call.int(name), Ok)
}

fn add(call: &Call) -> Result<Value> {
    let network = valid(&call.input)?;
    let sum = network
        .address
        .checked_add_signed(required_whole(call, "amount")?)
        .filter(|sum| *sum <= network.resized(0).span());
    sum.map(|sum| network.spell(sum).into()).ok_or_else(|| Diagnostic::new("the result is not an IP address"))
}

fn nth_host(call: &Call) -> Result<Value> {
    let host = Network::parse(&call.input, None)
        .zip(whole(call, "query"))
        .and_then(|(network, index)| network.nth(index));
    Ok(host.map_or(false.into(), |host| host.ip().to_string().into()))
}

fn neighbour(call: &Call, direction: i128) -> Result<Value> {
    let distance = required_whole(call, "offset")?.saturating_mul(direction);
    Ok(Network::parse(&call.input, None)
        .map_or(false.into(), |network| queries::usable_neighbour(network, distance).into()))
}

fn both(outer: &Value, inner: &Value) -> Option<(Network, Network)> {
    Network::parse(outer, None).zip(Network::parse(inner, None)).filter(|(outer, inner)| outer.holds(inner))
}

fn holds(outer: &Value, inner: &Value) -> bool {
    both(outer, inner).is_some()
}

fn holds_usable(call: &Call) -> Result<Value> {
    let fits = |(outer, inner): (Network, Network)| {
        outer.usable().is_none_or(|usable| usable.contains(&inner.first()) && usable.contains(&inner.last()))
    };
    Ok(both(&call.input, call.get("test")).is_some_and(fits).into())
}

fn subnet(call: &Call) -> Result<Value> {
    let Some(network) = Network::parse(&call.input, None) else { return Ok(false.into()) };
    if call.get("query").to_text().is_empty() {
        return Ok(network.base().to_string().into());
    }
    let Some(prefix) = whole(call, "query") else { return position(network, valid(call.get("query"))?) };
    let Some(prefix) = u32::try_from(prefix).ok().filter(|prefix| *prefix <= network.bits) else {
        return Ok(false.into());
    };
    let part = network.resized(prefix);
    let last_part = network.span().checked_shr(network.bits - prefix).unwrap_or(0);
    let found = match whole(call, "index") {
        None if network.span() == 0 => Some(part),
        None if prefix < network.prefix => {
            return Err(Diagnostic::new(format!("{network} has no subnets of size /{prefix}")));
        }
        None => return Ok(last_part.saturating_add(1).to_string().into()),
        Some(index) if prefix < network.prefix && network.span() == 0 => {
            index_within(index, (network.prefix - prefix - 1).into())
                .map(|steps| network.resized(prefix + steps as u32))
        }
        Some(index) if prefix < network.prefix => (index == 0).then_some(part),
        Some(index) => index_within(index, last_part)
            .map(|index| part.at(network.first() + index * part.span().saturating_add(1))),
    };
    Ok(found.map_or(false.into(), |found| found.base().to_string().into()))
}

/// Which of the subnets of its size `inner` is, counted from 1.
fn position(inner: Network, outer: Network) -> Result<Value> {
    if !outer.holds(&inner) {
        return Err(Diagnostic::new(format!("{inner} is not within {outer}")));
    }
    let index = (inner.first() - outer.first()) / inner.span().saturating_add(1);
    Ok(index.saturating_add(1).to_string().into())
}

fn cidr_merge(call: &Call) -> Result<Value> {
    let networks = call.items()?.iter().map(valid).collect::<Result<Vec<_>>>()?;
    match (call.str("action")?, networks.first()) {
        ("merge", _) => {
            let networks = networks
                .iter()
                .filter_map(|network| ipnet::IpNet::new(network.ip(), network.prefix as u8).ok());
            Ok(Value::list(ipnet::IpNet::aggregate(&networks.collect()).iter().map(ToString::to_string)))
        }
        ("span", None) => Ok(Value::Null),
        ("span", Some(first)) => {
            let mut wider = (0..=first.prefix).rev().map(|prefix| first.resized(prefix).base());
            let span = wider.find(|wide| networks.iter().all(|network| wide.holds(network)));
            span.map(|span| span.to_string().into())
                .ok_or_else(|| Diagnostic::new("no network spans both IPv4 and IPv6"))
        }
        _ => Err(Diagnostic::new("`action` is `merge` or `span`")),
    }
}

fn hexadecimal(call: &Call) -> Result<Value> {
    let network = Network::parse(&call.input, Some(4))
        .ok_or_else(|| Diagnostic::new("the input is not an IPv4 address"))?;
    Ok((network.address as u32)
        .to_be_bytes()
        .map(|octet| format!("{octet:02x}"))
        .join(call.str("delimiter")?)
        .into())
}

fn all_addresses(call: &Call) -> Result<Value> {
    let network = valid(&call.input)?;
    let count = within_limit(usize::try_from(network.span().saturating_add(1)).ok())?;
    let addresses = Value::list((network.first()..=network.last()).map(|address| network.spell(address)));
    Ok(Map::new().with("usable_ips", addresses).with("number_of_ips", count).into())
}
