//! URLs and IP addresses.

use crate::diagnostic::Result;
use crate::template::filters::{Network, Url};
use crate::template::function::{Call, Function};
use crate::value::Value;

const UTILS: &[&str] = &["ansible.utils"];

pub const TESTS: &[Function] = &[
    Function::new("uri", "schemes=None", "Any text, or with `schemes` a URI that has one of them", |call| {
        url(call, |url| has_scheme(call, url))
    }),
    Function::new("url", "schemes=None", "A URI with a host, or a `file:` one", |call| {
        url(call, |url| has_scheme(call, url) && (!url.netloc.is_empty() || url.scheme == "file"))
    }),
    Function::new("urn", "", "A URI with the scheme `urn`", |call| url(call, |url| url.scheme == "urn")),
    Function::new("ip", "", "An address or a network", |call| network(call, |_| true)).from(UTILS),
    Function::new("ipv4", "", "An IPv4 address or network", |call| {
        network(call, |found| found.version() == 4)
    })
    .from(UTILS),
    Function::new("ipv6", "", "An IPv6 address or network", |call| {
        network(call, |found| found.version() == 6)
    })
    .from(UTILS),
    Function::new("ip_address", "", "An address without a prefix", |call| {
        network(call, |found| !found.has_prefix)
    })
    .from(UTILS),
    Function::new("ipv4_address", "", "An IPv4 address without a prefix", |call| {
        network(call, |found| !found.has_prefix && found.version() == 4)
    })
    .from(UTILS),
    Function::new("ipv6_address", "", "An IPv6 address without a prefix", |call| {
        network(call, |found| !found.has_prefix && found.version() == 6)
    })
    .from(UTILS),
    Function::new("in_network", "network", "Lies within `network`", |call| {
        network(call, |found| Network::strict(call.get("network")).is_some_and(|outer| outer.holds(found)))
    })
    .from(UTILS),
];

fn url(call: &Call, test: impl Fn(&Url) -> bool) -> Result<Value> {
    Ok(call.input.as_str().is_some_and(|text| test(&Url::split(text))).into())
}

fn has_scheme(call: &Call, url: &Url) -> bool {
    let allowed = call.get("schemes").one_or_many();
    allowed.is_empty() || allowed.contains(&(&url.scheme).into())
}

fn network(call: &Call, test: impl Fn(&Network) -> bool) -> Result<Value> {
    Ok(Network::strict(&call.input).as_ref().is_some_and(test).into())
}
