//! The counts at the end of a playbook.

use std::sync::Arc;

use crate::event::HostStats;
use crate::report::colour::Tone;
use crate::report::console::{Console, Stream};
use crate::report::values;
use crate::value::{Map, Value};

const NAME_COLUMNS: usize = 26;
/// Where `set_stats` keeps what belongs to no host.
pub const WHOLE_RUN: &str = "_run";

pub fn show(hosts: &[(Arc<str>, HostStats)], console: &mut Console) {
    console.banner("PLAY RECAP");
    let mut hosts: Vec<_> = hosts.iter().collect();
    hosts.sort_by_key(|(name, _)| name);
    for (name, stats) in hosts {
        show_host(name, stats, console);
    }
    console.line(Tone::Plain, "");
}

fn show_host(name: &str, stats: &HostStats, console: &mut Console) {
    let name_tone = match stats {
        HostStats { failed: 0, unreachable: 0, changed: 0, .. } => Tone::Ok,
        HostStats { failed: 0, unreachable: 0, .. } => Tone::Changed,
        _ => Tone::Error,
    };
    let gap = format!("{} :", " ".repeat(NAME_COLUMNS.saturating_sub(name.chars().count())));
    let tones = [Tone::Ok, Tone::Changed, Tone::Unreachable, Tone::Error, Tone::Skip, Tone::Ok, Tone::Warn];
    let counts: Vec<_> = std::iter::zip(tones, stats.counts())
        .map(|(tone, (label, count))| {
            (if count == 0 { Tone::Plain } else { tone }, format!("{label}={count:<4}"))
        })
        .collect();
    let mut pieces = vec![(name_tone, name), (Tone::Plain, gap.as_str())];
    pieces.extend(counts.iter().flat_map(|(tone, text)| [(Tone::Plain, " "), (*tone, text.as_str())]));
    pieces.push((Tone::Plain, "\n"));
    console.compose(Stream::Out, &pieces);
}

pub fn show_custom(custom: &Map, console: &mut Console) {
    if custom.is_empty() {
        return;
    }
    console.banner("CUSTOM STATS:");
    let on_one_line = |data: &Value| values::json(data, Some(1)).replace('\n', "");
    let mut hosts: Vec<_> = custom.iter().map(|(host, data)| (host.to_string(), data)).collect();
    hosts.sort_by(|a, b| a.0.cmp(&b.0));
    for (host, data) in hosts.iter().filter(|(host, _)| host != WHOLE_RUN) {
        console.line(Tone::Plain, &format!("\t{host}: {}", on_one_line(data)));
    }
    if let Some(data) = custom.get(WHOLE_RUN) {
        console.line(Tone::Plain, &format!("\n\tRUN: {}", on_one_line(data)));
    }
    console.line(Tone::Plain, "");
}
