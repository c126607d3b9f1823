//! `--live`: the output of commands while they run, line by line and by host.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::colour::Tone;
use super::console::{Console, Stream};
use super::observer::Observer;
use super::printable::printable;
use crate::config::Layout;
use crate::event::Event;
use crate::value::to_text;

/// Output without line breaks is cut here, so that it neither waits nor piles up.
const LONGEST_LINE: usize = 4096;

pub struct Live {
    stream: Stream,
    /// The unfinished last line of each host's standard output (`false`) and standard error.
    partial: BTreeMap<(Arc<str>, bool), Vec<u8>>,
}

impl Live {
    pub fn new(layout: Layout) -> Self {
        Self { stream: Stream::beside(layout), partial: BTreeMap::new() }
    }

    fn show(&self, host: &str, stderr: bool, lines: &[u8], console: &mut Console) {
        let label = format!("[{host}] {} ", if stderr { '!' } else { '|' });
        let text = to_text(lines).replace("\r\n", "\n").replace('\r', "\n");
        let text = printable(&text);
        let pieces =
            text.lines().flat_map(|line| [(Tone::Debug, &*label), (Tone::Plain, line), (Tone::Plain, "\n")]);
        if !text.is_empty() {
            console.compose(self.stream, &pieces.collect::<Vec<_>>());
        }
    }
}

/// How many of the bytes can be shown now. A final `\r` may be half of a line break.
fn complete_length(bytes: &[u8]) -> usize {
    let searched = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    let complete = searched.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')).map_or(0, |at| at + 1);
    if bytes.len() - complete > LONGEST_LINE { bytes.len() } else { complete }
}

impl Observer for Live {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        match event {
            Event::Output { host, stderr, bytes } => {
                let waiting = self.partial.entry((host.clone(), *stderr)).or_default();
                waiting.extend_from_slice(bytes);
                let lines: Vec<_> = waiting.drain(..complete_length(waiting)).collect();
                self.show(host, *stderr, &lines, console);
            }
            Event::Finished(result) | Event::Retrying { result, .. } => {
                for stderr in [false, true] {
                    let rest = self.partial.remove(&(result.host.clone(), stderr)).unwrap_or_default();
                    self.show(&result.host, stderr, &rest, console);
                }
            }
            Event::Recap { .. } => self.finish(console),
            _ => {}
        }
    }

    fn finish(&mut self, console: &mut Console) {
        for ((host, stderr), rest) in std::mem::take(&mut self.partial) {
            self.show(&host, stderr, &rest, console);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_lines_are_shown_unless_they_are_endless() {
        assert_eq!(complete_length(b"one\ntw"), 4);
        assert_eq!(complete_length(b"10%\r20%\r"), 4);
        assert_eq!(complete_length(&[b'x'; LONGEST_LINE + 1]), LONGEST_LINE + 1);
    }
}
