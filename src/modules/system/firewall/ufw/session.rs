//! Runs `ufw`, and keeps the command lines for the result's `commands`.

use super::status::RULE_MARK;
use crate::host::{Command, Output};
use crate::modules::prelude::*;
use crate::modules::system::programs::locate;
use crate::modules::tools::{checked, complaint, tool};

/// Where the releases of ufw have kept their rules.
const RULE_FILES: [&str; 6] = [
    "/lib/ufw/user.rules",
    "/lib/ufw/user6.rules",
    "/etc/ufw/user.rules",
    "/etc/ufw/user6.rules",
    "/var/lib/ufw/user.rules",
    "/var/lib/ufw/user6.rules",
];

/// Arguments for `ufw`, and how `commands` shows them.
#[derive(Default)]
pub struct Line {
    words: Vec<String>,
    shown: String,
}

impl Line {
    pub fn of(words: &str) -> Self {
        Self::default().flag(words, true)
    }

    pub fn flag(mut self, words: &str, is_wanted: bool) -> Self {
        if is_wanted && !words.is_empty() {
            self.words.extend(words.split_whitespace().map(String::from));
            self.shown.extend([" ", words]);
        }
        self
    }

    /// As in Ansible, an empty value is left out with its keyword, and one with spaces is several words.
    pub fn with(self, keyword: &str, value: Option<impl ToString>) -> Self {
        match value.map(|value| value.to_string()) {
            Some(value) if !value.is_empty() => self.flag(keyword, true).flag(&value, true),
            _ => self,
        }
    }

    /// The text stays one word, whatever it holds.
    pub fn with_text(mut self, keyword: &str, text: Option<&str>) -> Self {
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            self = self.flag(keyword, true);
            self.words.push(text.into());
            self.shown.extend([" '", text, "'"]);
        }
        self
    }
}

/// All that tells whether a task has changed the firewall.
#[derive(PartialEq)]
pub struct Snapshot {
    pub status: String,
    pub rules: String,
}

pub struct Session<'a> {
    task: &'a ModuleContext,
    ufw: String,
    grep: String,
    commands: Vec<String>,
}

fn status() -> Command {
    tool(["ufw", "status", "verbose"])
}

fn rules() -> Command {
    tool(["grep", "-h", &format!("^{RULE_MARK}")]).args(RULE_FILES)
}

impl<'a> Session<'a> {
    pub async fn start(task: &'a ModuleContext) -> ModuleResult<(Self, Snapshot)> {
        let [paths, status, rules] = task.run_all([locate(["ufw", "grep"]), status(), rules()]).await?;
        let paths = checked(paths)?.stdout_text().into_owned();
        let Some((ufw, grep)) = paths.trim_end().split_once('\n') else {
            return Err(Diagnostic::new("the host did not say where `ufw` is").into());
        };
        let mut session = Self { task, ufw: ufw.into(), grep: grep.into(), commands: Vec::new() };
        let snapshot = session.snapshot(&status, &rules)?;
        Ok((session, snapshot))
    }

    pub async fn look(&mut self) -> ModuleResult<Snapshot> {
        let [status, rules] = self.task.run_all([status(), rules()]).await?;
        self.snapshot(&status, &rules)
    }

    /// What the command printed. It has to succeed.
    pub async fn run(&mut self, line: Line) -> ModuleResult<String> {
        let output = self.task.host.run(tool(["ufw"]).args(line.words)).await?;
        self.note(&line.shown, &output)
    }

    pub fn result(&self, changed: bool) -> TaskResult {
        TaskResult::changed(changed).with("commands", Value::list(&self.commands))
    }

    /// grep's status says nothing, because some of the files are always missing.
    fn snapshot(&mut self, status: &Output, rules: &Output) -> ModuleResult<Snapshot> {
        let status = self.note(" status verbose", status)?;
        self.commands.push(format!("{} -h '^{RULE_MARK}' {}", self.grep, RULE_FILES.join(" ")));
        Ok(Snapshot { status, rules: rules.stdout_text().into_owned() })
    }

    fn note(&mut self, arguments: &str, output: &Output) -> ModuleResult<String> {
        self.commands.push(format!("{}{arguments}", self.ufw));
        if !output.succeeded() {
            return Err(self.result(false).fail(complaint(output)).into());
        }
        Ok(output.stdout_text().into_owned())
    }
}
