//! Modules for the packet filter, and for the programs that manage it.

pub mod firewalld;
pub mod iptables;
pub mod ufw;

/// The first two numbers in a line such as `iptables v1.8.9 (nf_tables)` or `ufw 0.36.2`.
fn release(printed: &str) -> Option<(u32, u32)> {
    let word = printed.split_whitespace().nth(1)?.trim_start_matches('v');
    let mut numbers = word.split(|letter: char| !letter.is_ascii_digit()).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
