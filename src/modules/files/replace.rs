use std::ops::Range;

use super::SaveOptions;
use super::edit::{Decision, Subject, missing};
use crate::event::Diff;
use crate::modules::prelude::*;
use crate::pycompat::{Encoding, PythonRegex, RegexFlags, universal_newlines};

parameters! {
    /// Replaces every match of a regular expression in a file.
    #[removed("others")]
    #[sets_no_variables]
    #[files(Writes("path"))]
    pub struct Replace {
        /// The file to edit.
        #[aliases("dest", "destfile", "name")]
        path: HostPath,
        /// What to replace. `^` and `$` match at every line.
        regexp: String,
        /// The replacement, which may use `\1` and `\g<name>`.
        replace: String = "",
        /// Replace only after the first match of this. `.` matches a newline here.
        after: Option<String>,
        /// Replace only before a match of this.
        before: Option<String>,
        /// The file's encoding.
        encoding: Encoding = "utf-8",
        options: SaveOptions,
    }
}

impl Module for Replace {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let regexp =
            PythonRegex::with_flags(&self.regexp, RegexFlags { multiline: true, ..RegexFlags::default() })?;
        // A bad replacement is a fault even where nothing matches.
        regexp
            .replace("", &self.replace, 0)
            .map_err(|error| Diagnostic::new(format!("Unable to process replace: {error}")))?;
        let subject = Subject { path: &self.path, encoding: self.encoding, follow: true };
        let mut outcome = task
            .edit(&subject, &self.options, &|text| self.decide(&regexp, text))
            .await?
            .outcome(task, "backup_file");
        outcome.diff.retain(super::saved::shows_content);
        if let [Diff::Compared { before_header, after_header, .. }] = outcome.diff.as_mut_slice() {
            *after_header = Some(self.path.to_string());
            before_header.clone_from(after_header);
        }
        Ok(outcome)
    }

    fn foresee(self) -> Vec<Look> {
        vec![Look::at(self.path)]
    }
}

impl Replace {
    fn decide(&self, regexp: &PythonRegex, text: Option<&str>) -> Result<Decision> {
        let Some(mut text) = text.map(universal_newlines) else { return Ok(missing("Path", &self.path)) };
        let said = |message: &str| Map::new().with("rc", 0).with("msg", message);
        let Some(section) = self.section(&text)? else {
            let message =
                format!("Pattern for before/after params did not match the given file: {}", self.bounds());
            return Ok(Decision::Stop(TaskResult::ok().with_all(&said(&message))));
        };
        let old = text.get(section.clone()).unwrap_or_default();
        let (new, count) = regexp.replace(old, &self.replace, 0)?;
        if new == old {
            return Ok(Decision::Keep(said("")));
        }
        text.replace_range(section, &new);
        Ok(Decision::Write(text, said(&format!("{count} replacements made"))))
    }

    /// One pattern for `after`, what lies between, and `before`; empty if there is neither.
    fn bounds(&self) -> String {
        match [&self.after, &self.before].map(|bound| bound.as_deref().unwrap_or_default()) {
            ["", ""] => String::new(),
            [after, before] if after.is_empty() || before.is_empty() => {
                format!("{after}(?P<subsection>.*){before}")
            }
            [after, before] => format!("{after}(?P<subsection>.*?){before}"),
        }
    }

    fn section(&self, text: &str) -> Result<Option<Range<usize>>> {
        let bounds = self.bounds();
        if bounds.is_empty() {
            return Ok(Some(0..text.len()));
        }
        let bounds = PythonRegex::with_flags(&bounds, RegexFlags { dot_all: true, ..RegexFlags::default() })?;
        // The group is a slice of `text`, so its address gives its place.
        let part = bounds.search(text)?.and_then(|found| found.named("subsection"));
        Ok(part
            .map(|part| (part.as_ptr().addr() - text.as_ptr().addr(), part.len()))
            .map(|(at, length)| at..at + length))
    }
}
