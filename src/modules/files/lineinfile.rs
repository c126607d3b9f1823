use super::SaveOptions;
use super::edit::{Decision, Subject, missing};
use crate::diagnostic::Kind;
use crate::host::Inspect;
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::pycompat::{Encoding, PythonRegex, universal_newlines};

parameters! {
    /// Makes sure that a line is in a file, or that no line matches.
    #[exclusive("insertbefore", "insertafter")]
    #[exclusive("regexp", "search_string")]
    #[exclusive("backrefs", "search_string")]
    #[removed("others")]
    #[sets_no_variables]
    #[files(Writes("path"))]
    pub struct Lineinfile {
        /// The file to edit.
        #[aliases("dest", "destfile", "name")]
        path: HostPath,
        /// Whether the line should be there.
        state: Presence = "present",
        /// The line.
        #[aliases("value")]
        line: Option<String>,
        /// Finds the line to replace, or the lines to remove.
        #[aliases("regex")]
        regexp: Option<PythonRegex>,
        /// The same, with literal text.
        search_string: Option<String>,
        /// Fill `\1` and `\g<name>` in `line` from `regexp`, and do nothing if that does not match.
        backrefs: bool = false,
        /// A new line goes after the last line that matches this, or at `EOF`.
        insertafter: Option<PythonRegex>,
        /// A new line goes before the last line that matches this, or at `BOF`.
        insertbefore: Option<PythonRegex>,
        /// Use the first line that matches instead of the last.
        firstmatch: bool = false,
        /// Make the file if it is missing.
        create: bool = false,
        /// The file's encoding.
        encoding: Encoding = "utf-8",
        options: SaveOptions,
    }
}

impl Module for Lineinfile {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.check(task)?;
        let subject = Subject { path: &self.path, encoding: self.encoding, follow: true };
        let edited = task.edit(&subject, &self.options, &|text| self.decide(text)).await;
        if edited.is_err()
            && self.state == Presence::Absent
            && let Err(error) = task.host.request(Inspect::new(&self.path).following()).await
            && error.kind == Kind::Denied
        {
            task.warn(format!(
                "as in Ansible, a file that is out of reach counts as absent: {}",
                error.message
            ));
            return Ok(TaskResult::ok().with("msg", "file not present"));
        }
        let edited = edited?;
        Ok(edited.outcome_with_diffs(task, "backup"))
    }

    fn foresee(self) -> Vec<Look> {
        vec![Look::at(self.path)]
    }
}

impl Lineinfile {
    fn check(&self, task: &ModuleContext) -> Result<()> {
        let pattern = self.regexp.as_ref().map(PythonRegex::as_str).or(self.search_string.as_deref());
        if pattern == Some("") {
            task.warn("an empty `regexp` or `search_string` matches every line");
        }
        let fault = match (self.state, &self.line) {
            (Presence::Present, _) if self.backrefs && self.regexp.is_none() => {
                "regexp is required with backrefs=true"
            }
            (Presence::Present, None) => "line is required with state=present",
            (Presence::Absent, None) if pattern.is_none() => {
                "one of line, search_string, or regexp is required with state=absent"
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::new(fault))
    }

    fn decide(&self, text: Option<&str>) -> Result<Decision> {
        let text = match (text, self.state) {
            (None, Presence::Absent) => {
                return Ok(Decision::Stop(TaskResult::ok().with("msg", "file not present")));
            }
            (None, _) if !self.create => return Ok(missing("Destination", &self.path)),
            _ => universal_newlines(text.unwrap_or_default()),
        };
        let mut lines: Vec<_> = text.split_inclusive('\n').map(str::to_owned).collect();
        let mut fields = Map::new().with("backup", "");
        let message = match self.state {
            Presence::Present => self.ensure(&mut lines)?.to_owned(),
            Presence::Absent => {
                let count = self.remove(&mut lines)?;
                fields.set("found", count);
                if count > 0 { format!("{count} line(s) removed") } else { String::new() }
            }
        };
        fields.set("msg", &message);
        Ok(if message.is_empty() { Decision::Keep(fields) } else { Decision::Write(lines.concat(), fields) })
    }

    fn is_the_line(&self, candidate: &str) -> bool {
        self.line.as_deref() == Some(candidate.trim_end_matches('\n'))
    }

    /// `None` without `regexp` and `search_string`.
    fn is_sought(&self, candidate: &str) -> Result<Option<bool>> {
        let by_pattern = self.regexp.as_ref().map(|regexp| regexp.is_found(candidate)).transpose()?;
        Ok(by_pattern.or(self.search_string.as_ref().map(|text| candidate.contains(text))))
    }

    fn remove(&self, lines: &mut Vec<String>) -> Result<usize> {
        let count = lines.len();
        for line in std::mem::take(lines) {
            if !self.is_sought(&line)?.unwrap_or_else(|| self.is_the_line(&line)) {
                lines.push(line);
            }
        }
        Ok(count - lines.len())
    }

    /// The first or the last line that passes the test, as `firstmatch` says.
    fn pick(&self, lines: &[String], test: impl Fn(&str) -> Result<bool>) -> Result<Option<usize>> {
        let mut order: Vec<_> = lines.iter().enumerate().collect();
        if !self.firstmatch {
            order.reverse();
        }
        order
            .into_iter()
            .find_map(|(index, line)| test(line).map(|hit| hit.then_some(index)).transpose())
            .transpose()
    }

    fn anchor(&self) -> Option<&PythonRegex> {
        let after = self.insertafter.as_ref().filter(|anchor| !["", "BOF", "EOF"].contains(&anchor.as_str()));
        after.or(self.insertbefore.as_ref().filter(|anchor| !["", "BOF"].contains(&anchor.as_str())))
    }

    /// Says what was done: nothing, if the text is empty.
    fn ensure(&self, lines: &mut Vec<String>) -> Result<&'static str> {
        let line = self.line.as_deref().unwrap_or_default();
        let sought = self.pick(lines, |line| Ok(self.is_sought(line)? == Some(true)))?;
        let anchor = match self.anchor().filter(|_| sought.is_none()) {
            Some(anchor) => self.pick(lines, |line| Ok(!self.is_the_line(line) && anchor.is_found(line)?))?,
            None => None,
        };
        // With `firstmatch`, Ansible does not look for the line beyond the anchor.
        let searched = anchor.filter(|_| self.firstmatch).unwrap_or(lines.len());
        let exact = lines.iter().take(searched).rposition(|line| self.is_the_line(line));
        if let Some(old) = sought.or(exact).and_then(|index| lines.get_mut(index)) {
            let found = self
                .regexp
                .as_ref()
                .filter(|_| self.backrefs)
                .map(|regexp| regexp.search(old))
                .transpose()?;
            let new = terminated(found.flatten().map_or(Ok(line.to_owned()), |found| found.expand(line))?);
            return Ok(if std::mem::replace(old, new.clone()) == new { "" } else { "line replaced" });
        }
        let Some(place) = self.place(lines, anchor).filter(|_| !self.backrefs) else { return Ok("") };
        lines.insert(place, format!("{line}\n"));
        Ok("line added")
    }

    /// Where a new line goes; nowhere if it follows the anchor already.
    fn place(&self, lines: &mut [String], anchor: Option<usize>) -> Option<usize> {
        let at_start =
            [&self.insertafter, &self.insertbefore].into_iter().flatten().any(|it| it.as_str() == "BOF");
        match anchor {
            _ if at_start => Some(0),
            Some(index) if self.insertbefore.is_some() => Some(index),
            Some(index) => {
                Some(index + 1).filter(|next| !lines.get(*next).is_some_and(|line| self.is_the_line(line)))
            }
            None => {
                if let Some(last) = lines.last_mut() {
                    *last = terminated(std::mem::take(last));
                }
                Some(lines.len())
            }
        }
    }
}

pub fn terminated(mut line: String) -> String {
    if !line.ends_with('\n') {
        line.push('\n');
    }
    line
}
