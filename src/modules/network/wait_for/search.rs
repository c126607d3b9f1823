//! Searches a host's file of any size, holding only a part of it at a time.

use crate::host::{Command, FileInfo, FileKind};
use crate::modules::prelude::*;
use crate::pycompat::PythonRegex;
use crate::value::to_text;

const MIB: usize = 1 << 20;
/// How much is read in one round trip.
pub const CHUNK: usize = 16 * MIB;
/// How much of one chunk is searched again with the next, and so the longest match that is sure to be found.
const OVERLAP: usize = 4 * MIB;
/// How much more is kept before that, for `^`, `\b` and look-behinds to see.
const CONTEXT: usize = 4 << 10;

/// The groups that `search_regex` matched: by number, and by name.
#[derive(Default)]
pub struct Groups(pub Vec<Value>, pub Map);

pub fn search_bytes(pattern: &PythonRegex, bytes: &[u8]) -> Result<Option<Groups>> {
    search_starts(pattern, bytes, 0, None)
}

/// The first match that starts at or after `from`, unless it starts at or after `before`.
fn search_starts(
    pattern: &PythonRegex,
    bytes: &[u8],
    from: usize,
    before: Option<usize>,
) -> Result<Option<Groups>> {
    let (bytes, tail) = split_between_letters(bytes, before.unwrap_or(bytes.len()));
    let (context, body) = split_between_letters(bytes, from);
    let [context, body, tail] = [context, body, tail].map(to_text);
    let (from, end) = (context.len(), context.len() + body.len());
    let text = [context, body, tail].concat();
    let Some(found) = pattern.search_from(&text, from)? else { return Ok(None) };
    if before.is_some() && found.range().start >= end {
        return Ok(None);
    }
    let numbered = (1..=pattern.group_count()).map(|index| found.group(index).into()).collect();
    Ok(Some(Groups(numbered, pattern.group_names().map(|name| (name, found.named(name))).collect())))
}

/// Splits at `index`, or up to three bytes earlier if that is within a UTF-8 sequence.
fn split_between_letters(bytes: &[u8], index: usize) -> (&[u8], &[u8]) {
    let index = index.min(bytes.len());
    let is_start = |at: &usize| bytes.get(*at).is_none_or(|byte| byte & 0xc0 != 0x80);
    bytes.split_at((index.saturating_sub(3)..=index).rfind(is_start).unwrap_or(index))
}

/// The part of a file that is being searched.
struct Window {
    bytes: Vec<u8>,
    /// A match cannot start before this: the bytes there are only context.
    from: usize,
}

impl Window {
    /// Adds the next chunk, and searches all but the end, where a match might be cut short.
    fn advance(&mut self, pattern: &PythonRegex, chunk: &[u8], is_last: bool) -> Result<Option<Groups>> {
        self.bytes.extend_from_slice(chunk);
        if is_last {
            return search_starts(pattern, &self.bytes, self.from, None);
        }
        let undecided = self.bytes.len().saturating_sub(OVERLAP);
        let found = search_starts(pattern, &self.bytes, self.from, Some(undecided))?;
        self.from = undecided.min(CONTEXT);
        self.bytes.drain(..undecided - self.from);
        Ok(found)
    }
}

/// Searches one file again and again, while it grows.
#[derive(Default)]
pub struct FileSearch {
    /// The large file as it was when it was last searched in vain.
    searched: Option<FileInfo>,
    /// Whether a search has left out the start, taking the file for a log that only grows.
    has_skipped: bool,
}

impl FileSearch {
    /// `file` has its content, unless it is larger than a chunk.
    pub async fn search(
        &mut self,
        task: &ModuleContext,
        path: &HostPath,
        file: &FileInfo,
        pattern: &PythonRegex,
    ) -> Result<Option<Groups>> {
        let previous = self.searched.take();
        if let Some(content) = &file.content {
            return search_bytes(pattern, content);
        }
        if file.kind != FileKind::File || !file.readable {
            return Ok(None);
        }
        let mut first_mib = 0;
        if let Some(old) = previous.filter(|old| (old.device, old.inode) == (file.device, file.inode)) {
            if (old.size, old.status_changed) == (file.size, file.status_changed) {
                self.searched = Some(old);
                return Ok(None);
            }
            if old.size < file.size {
                first_mib = old.size.saturating_sub((OVERLAP + CONTEXT) as u64) / MIB as u64;
                self.has_skipped = true;
            }
        }
        let mut window = Window { bytes: Vec::new(), from: if first_mib == 0 { 0 } else { CONTEXT } };
        // The size that was seen bounds the search of a log that grows faster than it is read.
        for skip in (first_mib..=file.size / MIB as u64).step_by(CHUNK / MIB) {
            let read = Command::script(r#"exec dd if="$1" bs=1048576 skip="$2" count="$3""#);
            let read = read.arg(path.as_str()).args([skip.to_string(), (CHUNK / MIB).to_string()]);
            let output = task.host.run(read).await?;
            // It may have been rotated away. The next look starts afresh.
            if !output.succeeded() {
                return Ok(None);
            }
            let is_last = output.stdout.len() < CHUNK || skip * MIB as u64 + CHUNK as u64 > file.size;
            let found = window.advance(pattern, &output.stdout, is_last)?;
            if found.is_some() {
                return Ok(found);
            }
            if is_last {
                break;
            }
        }
        self.searched = Some(file.clone());
        Ok(None)
    }

    /// Makes the next search read the whole file. Returns whether it could find what the others missed.
    pub fn start_over(&mut self) -> bool {
        std::mem::take(self).has_skipped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Searches two chunks, between which the file is cut at the `|` of `text`.
    fn search(pattern: &str, text: &str, gap: usize) -> Option<Vec<Value>> {
        let pattern = PythonRegex::new(pattern).unwrap();
        let (left, right) = text.split_once('|').unwrap();
        let first = [".".repeat(OVERLAP + 2 * CONTEXT), left.into(), ".".repeat(gap)].concat();
        let mut window = Window { bytes: Vec::new(), from: 0 };
        let early = window.advance(&pattern, first.as_bytes(), false).unwrap();
        early.or_else(|| window.advance(&pattern, right.as_bytes(), true).unwrap()).map(|groups| groups.0)
    }

    #[test]
    fn a_match_may_cross_chunks() {
        assert_eq!(search("port ([0-9]+)", "port 80|80", 0), Some(vec!["8080".into()]));
    }

    #[test]
    fn a_cut_is_not_the_start_or_end_of_the_text() {
        assert_eq!(search("up$", "up|date", 0), None);
        assert_eq!(search("^ready", "ready|", OVERLAP - "ready".len()), None);
    }

    #[test]
    fn a_letter_is_not_split() {
        assert_eq!(split_between_letters("aé".as_bytes(), 2), ("a".as_bytes(), "é".as_bytes()));
    }
}
