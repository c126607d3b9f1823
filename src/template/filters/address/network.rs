//! An IPv4 or IPv6 address with a prefix length, as a number to calculate with.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Network {
    pub address: u128,
    pub prefix: u32,
    /// 32 or 128.
    pub bits: u32,
    /// Whether the prefix was written.
    pub has_prefix: bool,
}

impl Network {
    /// An address, perhaps as one number, then perhaps a slash and a prefix length or a mask.
    pub fn parse(value: &Value, version: Option<i128>) -> Option<Self> {
        let text = matches!(value, Value::Text(_) | Value::Int(_))
            .then(|| value.to_text())
            .filter(|_| value.is_truthy())?;
        let (address, mask) =
            text.split_once('/').map_or((text.as_str(), None), |(address, mask)| (address, Some(mask)));
        let (address, bits) = match address.parse::<u128>() {
            Ok(number) => (number, if number >> 32 == 0 && version != Some(6) { 32 } else { 128 }),
            Err(_) => number(address)?,
        };
        let prefix = mask.map_or(Some(bits), |mask| mask.parse().ok().or_else(|| prefix_of_mask(mask, bits)));
        let network = Self {
            address,
            prefix: prefix.filter(|prefix| *prefix <= bits)?,
            bits,
            has_prefix: mask.is_some(),
        };
        version.is_none_or(|version| version == network.version()).then_some(network)
    }

    /// As Python's `ipaddress` reads it: text, with no bits set after the prefix.
    pub fn strict(value: &Value) -> Option<Self> {
        Self::parse(value, None).filter(|network| {
            network.is_first() && value.as_str().is_some_and(|text| text.contains(['.', ':']))
        })
    }

    pub fn version(&self) -> i128 {
        if self.bits == 32 { 4 } else { 6 }
    }

    /// The host mask, which is one less than the number of addresses.
    pub fn span(&self) -> u128 {
        u128::MAX.checked_shr(128 - self.bits + self.prefix).unwrap_or(0)
    }

    pub fn mask(&self) -> u128 {
        self.resized(0).span() - self.span()
    }

    pub fn first(&self) -> u128 {
        self.address & !self.span()
    }

    pub fn last(&self) -> u128 {
        self.address | self.span()
    }

    pub fn is_first(&self) -> bool {
        self.address == self.first()
    }

    /// The addresses that hosts can have. A single address has none.
    pub fn usable(&self) -> Option<std::ops::RangeInclusive<u128>> {
        match self.span() {
            0 => None,
            1 => Some(self.first()..=self.last()),
            _ => Some(self.first() + 1..=self.last() - 1),
        }
    }

    pub fn holds(&self, inner: &Self) -> bool {
        self.bits == inner.bits && self.first() <= inner.first() && inner.last() <= self.last()
    }

    pub fn at(&self, address: u128) -> Self {
        Self { address, ..*self }
    }

    pub fn resized(&self, prefix: u32) -> Self {
        Self { prefix, ..*self }
    }

    /// With the bits after the prefix cleared.
    pub fn base(&self) -> Self {
        self.at(self.first())
    }

    /// The address at an index, which counts from the end if negative.
    pub fn nth(&self, index: i128) -> Option<Self> {
        index_within(index, self.span()).map(|offset| self.at(self.first() + offset))
    }

    pub fn ip(&self) -> IpAddr {
        if self.bits == 32 {
            Ipv4Addr::from_bits(self.address as u32).into()
        } else {
            Ipv6Addr::from_bits(self.address).into()
        }
    }

    /// Another address of the same version, without a prefix.
    pub fn spell(&self, address: u128) -> String {
        self.at(address).ip().to_string()
    }
}

/// A Python index into `0..=last`.
pub fn index_within(index: i128, last: u128) -> Option<u128> {
    match index {
        0.. => Some(index.unsigned_abs()).filter(|offset| *offset <= last),
        _ => last.checked_sub(index.unsigned_abs() - 1),
    }
}

fn number(address: &str) -> Option<(u128, u32)> {
    Some(match address.parse().ok()? {
        IpAddr::V4(address) => (address.to_bits().into(), 32),
        IpAddr::V6(address) => (address.to_bits(), 128),
    })
}

/// A network mask, or else a host mask.
fn prefix_of_mask(mask: &str, bits: u32) -> Option<u32> {
    let (mask, _) = number(mask).filter(|(_, own)| *own == bits)?;
    let network = |prefix| Network { address: 0, prefix, bits, has_prefix: true };
    (0..=bits)
        .find(|prefix| network(*prefix).mask() == mask)
        .or_else(|| (0..=bits).find(|prefix| network(*prefix).span() == mask))
}

impl fmt::Display for Network {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.ip(), self.prefix)
    }
}
