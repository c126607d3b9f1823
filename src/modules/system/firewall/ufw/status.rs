//! Reads what `ufw` prints about its state and its rules.

use std::net::IpAddr;

use crate::modules::prelude::*;

choices! {
    pub enum Origin {
        Zero = "zero", FirstV4 = "first-ipv4", LastV4 = "last-ipv4", FirstV6 = "first-ipv6", LastV6 = "last-ipv6",
    }
}

/// What marks a rule's line in ufw's files, and in the output of `--dry-run`.
pub const RULE_MARK: &str = "### tuple";

/// The output of `ufw status verbose`. An inactive firewall shows no settings.
pub struct Status<'a>(pub &'a str);

impl Status<'_> {
    fn field(&self, label: &str) -> Option<&str> {
        self.0.lines().find_map(|line| line.strip_prefix(label)).map(str::trim)
    }

    pub fn is_active(&self) -> bool {
        self.field("Status:") == Some("active")
    }

    /// The line is `Logging: off` or `Logging: on (low)`. Any level will do for `on`.
    pub fn logs_at(&self, level: &str) -> bool {
        self.field("Logging:").is_some_and(|shown| shown.split([' ', '(', ')']).any(|word| word == level))
    }

    /// The line is `Default: deny (incoming), allow (outgoing), disabled (routed)`.
    pub fn policy(&self, direction: &str) -> Option<&str> {
        let suffix = format!(" ({direction})");
        self.field("Default:")?.split(", ").find_map(|part| part.strip_suffix(&suffix))
    }
}

/// The address, if the word is one or a network.
pub fn address(word: &str) -> Option<IpAddr> {
    word.split('/').next()?.parse().ok()
}

/// The rule's number that `offset` stands for, given `ufw status numbered`. `None` is behind the last,
/// where ufw refuses to insert.
pub fn position(numbered: &str, origin: Origin, offset: i64) -> Option<i64> {
    let rules: Vec<_> = numbered.lines().filter_map(numbered_rule).collect();
    let last = rules.iter().map(|(number, _)| *number).max().unwrap_or(0);
    let last_v4 = rules.iter().filter(|(_, is_v6)| !is_v6).map(|(number, _)| *number).max();
    let start = match origin {
        Origin::Zero => 0,
        Origin::FirstV4 => 1,
        Origin::LastV4 => last_v4.unwrap_or(1),
        Origin::FirstV6 => last_v4.unwrap_or(0).saturating_add(1),
        Origin::LastV6 if rules.iter().any(|(_, is_v6)| *is_v6) => last,
        Origin::LastV6 => last.saturating_add(1),
    };
    Some(start.saturating_add(offset)).filter(|position| *position <= last)
}

/// A rule's number, and whether it is for IPv6. ufw adds `(v6)` only where no address shows that.
fn numbered_rule(line: &str) -> Option<(i64, bool)> {
    let (number, rule) = line.strip_prefix('[')?.split_once(']')?;
    let mut words = rule.split_whitespace().take_while(|word| *word != "#");
    let is_v6 = words.any(|word| word == "(v6)" || address(word).is_some_and(|address| address.is_ipv6()));
    Some((number.trim().parse().ok()?, is_v6))
}

/// Whether the output of `--dry-run` has other rules than the files have.
/// For a rule with an address, ufw prints only the file of that version of IP.
pub fn would_change(dry_run: &str, stored: &str, named: Option<IpAddr>) -> bool {
    if !dry_run.is_empty() && dry_run.lines().all(|line| line.starts_with("Skipping")) {
        return false;
    }
    let counts = |line: &&str| {
        let mut addresses = line.split_whitespace().filter_map(address);
        line.starts_with(RULE_MARK)
            && named.is_none_or(|named| addresses.any(|address| address.is_ipv6() == named.is_ipv6()))
    };
    dry_run.lines().filter(counts).ne(stored.lines().filter(counts))
}
