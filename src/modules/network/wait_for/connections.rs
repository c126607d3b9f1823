//! Linux's table of TCP connections, for `state: drained` and for a host that cannot try a port.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::modules::prelude::*;
use crate::modules::tools::{not_built_in, script};

/// In the order of the kernel's numbers for them, from 1.
const STATES: [&str; 6] = ["ESTABLISHED", "SYN_SENT", "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2", "TIME_WAIT"];

const LISTEN: &str = "0A";
/// A kernel without IPv6 has only the first table.
const READ_TABLE: &str = "[ -r /proc/net/tcp ] && cat /proc/net/tcp*";

/// Whether the address is the host's own, and its kernel says that nothing listens on the port.
pub async fn has_no_listener(task: &ModuleContext, address: &str, port: u16) -> Result<bool> {
    if address != "localhost" && !address.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        return Ok(false);
    }
    let table = task.host.run(script(READ_TABLE)).await?;
    let listens = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, LISTEN, ..] => endpoint(local).is_some_and(|(_, number)| number == port),
        _ => false,
    };
    Ok(table.succeeded() && !table.stdout_text().lines().any(listens))
}

pub async fn any_active(
    task: &ModuleContext,
    address: &str,
    port: u16,
    states: &[String],
    exclude_hosts: &[String],
) -> Result<bool> {
    if let Some(state) = states.iter().find(|state| !STATES.contains(&state.as_str())) {
        return Err(Diagnostic::new(format!("unknown active_connection_state ({state}) defined"))
            .suggest(state, STATES));
    }
    let resolve = || script(r#"for name; do echo "$name"; getent ahosts "$name"; done"#);
    let table = script(READ_TABLE);
    let [table, own, excluded] =
        task.run_all([table, resolve().arg(address), resolve().args(exclude_hosts)]).await?;
    if !table.succeeded() {
        return Err(not_built_in("`state: drained` outside Linux"));
    }
    let [own, excluded]: [Vec<IpAddr>; 2] = [own, excluded]
        .map(|output| output.stdout_text().split_whitespace().filter_map(|word| word.parse().ok()).collect());
    if own.is_empty() {
        return Err(
            Diagnostic::new(format!("the host cannot resolve `{address}`")).hint("give `host` as an address")
        );
    }
    let is_counted = |state| states.iter().any(|name| name == state);
    Ok(table.stdout_text().lines().filter_map(connection).any(|((address, local_port), peer, state)| {
        let is_ours = local_port == port && own.iter().any(|own| own.is_unspecified() || *own == address);
        is_ours && is_counted(state) && !excluded.contains(&peer)
    }))
}

/// The local end, the peer and the state.
fn connection(line: &str) -> Option<((IpAddr, u16), IpAddr, &'static str)> {
    let mut columns = line.split_whitespace().skip(1);
    let (local, (peer, _)) = (endpoint(columns.next()?)?, endpoint(columns.next()?)?);
    Some((local, peer, STATES.get(usize::from_str_radix(columns.next()?, 16).ok()?.checked_sub(1)?)?))
}

/// The kernel prints an address as 32-bit words in its own byte order, taken here to be little-endian.
fn endpoint(text: &str) -> Option<(IpAddr, u16)> {
    let (address, port) = text.split_once(':')?;
    let mut bytes = hex::decode(address).ok()?;
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    let address = match <[u8; 16]>::try_from(&bytes[..]) {
        Ok(long) => Ipv6Addr::from(long).to_canonical(),
        Err(_) => Ipv4Addr::from(<[u8; 4]>::try_from(bytes).ok()?).into(),
    };
    Some((address, u16::from_str_radix(port, 16).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_mapped_address_as_ipv4() {
        let line = "0: 0000000000000000FFFF00000100007F:1F90 0200000A:D431 01 0:0";
        assert_eq!(
            connection(line),
            Some((([127, 0, 0, 1].into(), 8080), [10, 0, 0, 2].into(), "ESTABLISHED"))
        );
    }
}
