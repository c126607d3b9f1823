//! The output of ad-hoc commands: the `minimal` and `oneline` layouts, and `--tree`.

use std::path::{Path, PathBuf};

use crate::config::Layout;
use crate::diagnostic::{Diagnostic, Result};
use crate::event::{Event, Status, TaskReport};
use crate::report::colour::Tone;
use crate::report::console::Console;
use crate::report::diagnostics::Severity;
use crate::report::observer::{Observer, Options};
use crate::report::{diff, values};
use crate::value::{Map, Value};

pub struct Adhoc(Options);

impl Adhoc {
    pub fn new(options: &Options) -> Self {
        Self(options.clone())
    }

    fn minimal(&self, result: &TaskReport) -> String {
        let shown = values::shown(result, self.0.verbosity);
        if !shows_plain_output(result) {
            return format!("{} => {}", heading(result), values::dump(shown, true, &self.0));
        }
        let output = ["stdout", "stderr", "msg"].map(|key| text(&shown, key)).concat();
        format!("{} >>\n{output}\n", command_heading(result))
    }

    fn one_line(&self, result: &TaskReport) -> String {
        let shown = values::cleaned(&result.values, self.0.verbosity);
        if result.status == Status::Unreachable {
            return format!("{}: {}", heading(result), text(&shown, "msg"));
        }
        if !shows_plain_output(result) {
            let indent = if result.always_show { self.0.display.result_indentation } else { 0 };
            let json = values::json(&shown.into(), Some(indent)).replace('\n', "");
            return format!("{} => {json}", heading(result));
        }
        let escaped = |key| text(&shown, key).replace('\n', "\\n").replace('\r', "\\r");
        let errors =
            if shown.flag("stderr") { format!(" (stderr) {}", escaped("stderr")) } else { String::new() };
        format!("{} | (stdout) {}{errors}", command_heading(result), escaped("stdout"))
    }
}

impl Observer for Adhoc {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        let result = match event {
            Event::Finished(result) => result,
            Event::Message { text, verbosity } => {
                return super::default::message(text, *verbosity, &self.0, console);
            }
            Event::Diffed(result) => return diff::show(&diff::pieces(result, &self.0), console),
            _ => return,
        };
        let line = match result.status {
            _ if result.item.is_some() => return,
            Status::Skipped => heading(result),
            _ if self.0.display.layout == Layout::OneLine => self.one_line(result),
            _ => self.minimal(result),
        };
        console.line(Tone::of(result), &line);
    }
}

fn shows_plain_output(result: &TaskReport) -> bool {
    matches!(result.task.builtin, Some("command" | "shell" | "raw"))
        && result.status != Status::Unreachable
        && !result.values.contains_key("ansible_job_id")
}

fn heading(result: &TaskReport) -> String {
    let word = match result.status {
        Status::Ok if result.changed => "CHANGED",
        Status::Ok => "SUCCESS",
        Status::Skipped => "SKIPPED",
        Status::Failed => "FAILED!",
        Status::Unreachable => "UNREACHABLE!",
    };
    format!("{} | {word}", result.host)
}

fn command_heading(result: &TaskReport) -> String {
    let code = result.values.get("rc").cloned().unwrap_or(Value::Int(-1));
    format!("{} | rc={code}", heading(result).trim_end_matches('!'))
}

fn text(values: &Map, key: &str) -> String {
    values.get(key).map(Value::to_string).unwrap_or_default()
}

/// Keeps each host's last result in a file named after the host.
pub struct Tree(PathBuf);

impl Tree {
    pub fn create(folder: &Path) -> Result<Self> {
        std::fs::create_dir_all(folder).map_err(|error| Diagnostic::io("create", folder, &error))?;
        Ok(Self(folder.to_owned()))
    }
}

impl Observer for Tree {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        if let Event::Finished(result) = event
            && result.item.is_none()
            && result.status != Status::Skipped
        {
            let path = self.0.join(result.host.replace('/', "_"));
            if let Err(error) = std::fs::write(
                &path,
                values::json_for_programs(&values::cleaned(&result.values, 0).into(), None),
            ) {
                console.diagnostic(Severity::Warning, &Diagnostic::io("write", &path, &error));
            }
        }
    }
}
