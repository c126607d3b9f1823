//! Host names as inventories write them: with a port, and with ranges such as `web[01:20]`.

use std::net::Ipv6Addr;

use crate::diagnostic::{Diagnostic, Result};

/// How many hosts one line may stand for.
const MAX_HOSTS: usize = 100_000;
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Splits `host:port` and `[address]:port`. Anything else is all name.
pub fn split_port(text: &str) -> (&str, Option<u16>) {
    let split = || {
        let (host, port) =
            text.rsplit_once(':').filter(|(_, port)| port.bytes().all(|b| b.is_ascii_digit()))?;
        let bracketed = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let address =
            bracketed.filter(|inner| is_ipv6(inner) || (is_host_name(inner) && !inner.contains(':')));
        Some((address.or(is_host_name(host).then_some(host))?, Some(port.parse().ok()?)))
    };
    split().unwrap_or((text, None))
}

pub fn is_ipv6(text: &str) -> bool {
    without_ranges(text).parse::<Ipv6Addr>().is_ok()
}

fn is_host_name(text: &str) -> bool {
    without_ranges(text).split('.').all(|label| {
        let characters_fit = label.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        characters_fit && !label.is_empty() && !label.starts_with('-') && !label.ends_with(['_', '-'])
    })
}

/// The text with each range replaced by a digit.
fn without_ranges(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((head, _, tail)) = first_range(text) {
        plain.extend([head, "0"]);
        text = tail;
    }
    plain + text
}

fn first_range(text: &str) -> Option<(&str, &str, &str)> {
    let (head, rest) = text.split_once('[')?;
    let (range, tail) = rest.split_once(']')?;
    Some((head, range, tail))
}

pub fn has_open_range(text: &str) -> bool {
    first_range(text).is_some_and(|(_, range, _)| range.split(':').nth(1) == Some(""))
}

/// The hosts and the port that one entry stands for.
pub fn expand(entry: &str) -> Result<(Vec<String>, Option<u16>)> {
    let (mut rest, port) = split_port(entry);
    let invalid = |why: &str| {
        Diagnostic::syntax(format!("the host range in `{entry}` {why}"))
            .hint("write it like `web[01:20]` or `db-[a:f]`")
    };
    let mut names = vec![String::new()];
    while rest.contains('[') {
        let (head, range, tail) = first_range(rest).ok_or_else(|| invalid("has no `]`"))?;
        let steps = steps(range).map_err(invalid)?;
        if names.len().saturating_mul(steps.len()) > MAX_HOSTS {
            return Err(invalid(&format!("stands for more than {MAX_HOSTS} hosts")));
        }
        names = names
            .iter()
            .flat_map(|name| steps.iter().map(move |step| format!("{name}{head}{step}")))
            .collect();
        rest = tail;
    }
    Ok((names.into_iter().map(|name| name + rest).collect(), port))
}

fn steps(range: &str) -> Result<Vec<String>, &'static str> {
    let (first, last, stride) = match range.split(':').collect::<Vec<_>>()[..] {
        [first, last] => (first, last, 1),
        [first, last, stride] => {
            (first, last, stride.parse().ok().filter(|n| *n > 0).ok_or("has a bad step")?)
        }
        _ => return Err("must be begin:end or begin:end:step"),
    };
    let letter = |text: &str| LETTERS.find(text).filter(|_| text.len() == 1);
    if let (Some(first), Some(last)) = (letter(first), letter(last)) {
        let letters = LETTERS.get(first..=last).filter(|_| first <= last).ok_or("runs backwards")?;
        return Ok(letters.chars().step_by(stride).map(String::from).collect());
    }
    let width = if first.starts_with('0') { first.len() } else { 1 };
    if width > 1 && width != last.len() {
        return Err("must have ends of equal length, since it starts with a zero");
    }
    let number = |text: &str| text.trim().parse::<u64>().map_err(|_| "needs two numbers or two letters");
    let numbers = if first.is_empty() { 0 } else { number(first)? }..=number(last)?;
    let padded =
        |number: u64| "0".repeat(width.saturating_sub(number.to_string().len())) + &number.to_string();
    Ok(numbers.step_by(stride).take(MAX_HOSTS + 1).map(padded).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_split_only_from_a_valid_address() {
        assert_eq!(split_port("web[1:2]:22"), ("web[1:2]", Some(22)));
        assert_eq!(split_port("[2001:db8::1]:22"), ("2001:db8::1", Some(22)));
        assert_eq!(split_port("[1:2]:22"), ("[1:2]", Some(22)));
        assert_eq!(split_port("2001:db8::1"), ("2001:db8::1", None));
        assert_eq!(split_port("/a/chroot:22"), ("/a/chroot:22", None));
    }

    #[test]
    fn ranges_expand_or_say_what_is_wrong() {
        assert_eq!(expand("r[09:10][y:A:2]").unwrap().0, ["r09y", "r09A", "r10y", "r10A"]);
        for entry in ["a[1]", "a[1:", "a[01:100]", "a[c:a]", "a[1:b]", "a[1:2:0]", "a[1:99999999999]"] {
            assert!(expand(entry).unwrap_err().message.contains(entry));
        }
    }
}
