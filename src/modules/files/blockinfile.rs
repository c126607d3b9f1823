use super::SaveOptions;
use super::edit::{Decision, Subject, missing};
use super::lineinfile::terminated;
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::pycompat::{Encoding, PythonRegex};

parameters! {
    /// Keeps a block of text between two marker lines in a file.
    #[exclusive("insertbefore", "insertafter")]
    #[sets_no_variables]
    #[files(Writes("path"))]
    pub struct Blockinfile {
        /// The file to edit.
        #[aliases("dest", "destfile", "name")]
        path: HostPath,
        /// Whether the block should be there.
        state: Presence = "present",
        /// The text between the markers. If it is empty, the block is removed.
        #[aliases("content")]
        block: String = "",
        /// The marker line, with `{mark}` where the two differ.
        marker: String = "# {mark} ANSIBLE MANAGED BLOCK",
        /// `{mark}` in the first marker.
        marker_begin: String = "BEGIN",
        /// `{mark}` in the second marker.
        marker_end: String = "END",
        /// A new block goes after the last line that matches this, or at `EOF`. With `(?m)` it may span lines.
        insertafter: Option<PythonRegex>,
        /// A new block goes before the last line that matches this, or at `BOF`.
        insertbefore: Option<PythonRegex>,
        /// Keep a blank line before the block.
        prepend_newline: bool = false,
        /// Keep a blank line after the block.
        append_newline: bool = false,
        /// Make the file if it is missing.
        create: bool = false,
        /// The file's encoding.
        encoding: Encoding = "utf-8",
        options: SaveOptions,
    }
}

impl Module for Blockinfile {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let subject = Subject { path: &self.path, encoding: self.encoding, follow: true };
        let edited = task.edit(&subject, &self.options, &|text| self.decide(text)).await?;
        Ok(edited.outcome_with_diffs(task, "backup_file"))
    }

    fn foresee(self) -> Vec<Look> {
        vec![Look::at(self.path)]
    }
}

impl Blockinfile {
    fn decide(&self, old: Option<&str>) -> Result<Decision> {
        let has_block = self.state == Presence::Present && !self.block.is_empty();
        let new = self.edited(old.unwrap_or_default(), has_block)?;
        let said = |message| Map::new().with("msg", message);
        Ok(match old {
            None if !self.create => missing("Path", &self.path),
            None if self.state == Presence::Absent => {
                Decision::Stop(TaskResult::ok().with("msg", format!("File {} not present", self.path)))
            }
            None => Decision::Write(new, said("File created")),
            Some(old) if old == new => Decision::Keep(said("")),
            Some(_) => Decision::Write(new, said(if has_block { "Block inserted" } else { "Block removed" })),
        })
    }

    fn edited(&self, text: &str, has_block: bool) -> Result<String> {
        let [begin, end] =
            [&self.marker_begin, &self.marker_end].map(|mark| self.marker.replace("{mark}", mark) + "\n");
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let (start, stop) = match [&begin, &end].map(|marker| lines.iter().rposition(|line| line == marker)) {
            [Some(first), Some(second)] => (first.min(second), first.max(second) + 1),
            _ => self.place(text, &lines).map(|index| (index, index))?,
        };
        let (above, below) = (lines.get(..start).unwrap_or(&lines), lines.get(stop..).unwrap_or_default());
        let is_present = self.state == Presence::Present;
        let needs_blank = |wanted: bool, neighbour: Option<&&str>| {
            is_present && wanted && neighbour.is_some_and(|line| *line != "\n")
        };
        let mut new = if above.is_empty() { String::new() } else { terminated(above.concat()) };
        if needs_blank(self.prepend_newline, above.last()) {
            new.push('\n');
        }
        if has_block {
            new += &[begin, terminated(self.block.clone()), end].concat();
        }
        if needs_blank(self.append_newline, below.first()) {
            new.push('\n');
        }
        Ok(new + &below.concat())
    }

    /// How many lines come before a new block.
    fn place(&self, text: &str, lines: &[&str]) -> Result<usize> {
        let (anchor, after) = match (&self.insertafter, &self.insertbefore) {
            (Some(anchor), _) if anchor.as_str() != "EOF" => (anchor, true),
            (_, Some(anchor)) if anchor.as_str() == "BOF" => return Ok(0),
            (_, Some(anchor)) => (anchor, false),
            _ => return Ok(lines.len()),
        };
        let mut index = None;
        if spans_lines(anchor.as_str()) {
            let offset =
                anchor.search(text)?.map(|found| if after { found.range().end } else { found.range().start });
            index = offset.map(|offset| text.bytes().take(offset).filter(|byte| *byte == b'\n').count());
        } else {
            for (number, line) in lines.iter().enumerate() {
                index = anchor.is_found(line)?.then_some(number).or(index);
            }
        }
        Ok(index.map_or(lines.len(), |index| index + usize::from(after)))
    }
}

/// Whether the pattern starts with flags that include `m`.
fn spans_lines(pattern: &str) -> bool {
    let flags =
        pattern.strip_prefix("(?").and_then(|rest| rest.split_once(')')).map_or("", |(flags, _)| flags);
    flags.contains('m') && flags.chars().all(|flag| flag.is_ascii_alphabetic())
}
