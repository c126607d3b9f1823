//! Running a host's administration programs, and failing with what they printed.

use super::{ModuleContext, ModuleError, ModuleResult, TaskResult};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::Diff;
use crate::host::{Command, Output, quote};
use crate::value::Value;

pub fn refuse<T>(message: impl Into<String>) -> ModuleResult<T> {
    Err(Diagnostic::new(message).into())
}

/// Hands the task to the Python bridge. Nothing may have been changed yet.
pub fn not_built_in(what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::of(Kind::Unsupported, format!("{what} is not built in"))
        .hint("run `rplay sync --with ansible-core`, and Ansible's own module runs this task")
}

/// An unprivileged user's path lacks the `sbin` folders.
const PRELUDE: &str = r#"PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin
has() { command -v "$1" >/dev/null; }
need() { has "$1" || { echo "Failed to find required executable \"$1\" in paths: $PATH" >&2; exit 127; }; }
"#;

/// A script whose programs speak English. It can ask `has NAME` and insist with `need NAME`.
pub fn script(text: &str) -> Command {
    Command::script(format!("{PRELUDE}{text}")).env("LC_ALL", "C").env("LANGUAGE", "C")
}

/// A program and its arguments, run as by `script`.
pub fn tool(words: impl IntoIterator<Item = impl Into<String>>) -> Command {
    script(r#"need "$1"; exec "$@""#).args(words)
}

/// The arguments of a `tool` or `script`, as one would type them.
pub fn spelled(command: &Command) -> String {
    command.words.iter().skip(4).map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// Adds a program's options according to a module's parameters.
pub trait Options: Sized {
    fn flag(self, flag: &str, wanted: bool) -> Self;

    fn option(self, flag: &str, value: Option<impl ToString>) -> Self;
}

impl Options for Command {
    fn flag(self, flag: &str, wanted: bool) -> Self {
        self.args(wanted.then_some(flag))
    }

    /// A flag that ends in `=` is joined to its value.
    fn option(self, flag: &str, value: Option<impl ToString>) -> Self {
        match value.map(|value| value.to_string()) {
            Some(value) if flag.ends_with('=') => self.arg(format!("{flag}{value}")),
            Some(value) => self.arg(flag).arg(value),
            None => self,
        }
    }
}

impl TaskResult {
    pub fn with_streams(self, output: &Output) -> Self {
        self.with("stdout", &*output.stdout_text()).with("stderr", &*output.stderr_text())
    }
}

/// What a program said about its failure.
pub fn complaint(output: &Output) -> String {
    let said = if output.stderr.is_empty() { output.stdout_text() } else { output.stderr_text() };
    if said.trim().is_empty() { format!("exit status {}", output.status) } else { said.into_owned() }
}

pub fn failure(message: impl Into<Value>, output: &Output) -> ModuleError {
    TaskResult::failed(message).with("rc", output.status).with_streams(output).into()
}

pub fn checked(output: Output) -> ModuleResult<Output> {
    if output.succeeded() { Ok(output) } else { Err(failure(complaint(&output), &output)) }
}

impl ModuleContext {
    /// Runs a command that has to succeed.
    pub async fn require(&self, command: Command) -> ModuleResult<Output> {
        checked(self.host.run(command).await?)
    }

    /// What a command that has to succeed printed.
    pub async fn query(&self, command: Command) -> ModuleResult<String> {
        Ok(self.require(command).await?.stdout_text().into_owned())
    }

    /// Runs commands in one round trip, whatever their statuses.
    pub async fn run_all<const N: usize>(&self, commands: [Command; N]) -> Result<[Output; N]> {
        let mut batch = self.host.batch();
        let tickets = commands.map(|command| batch.attempt(command));
        let mut answers = batch.send().await?;
        let outputs = tickets.into_iter().map(|ticket| answers.take(ticket)).collect::<Result<Vec<_>>>()?;
        outputs.try_into().map_err(|_| Diagnostic::new("the host left a command unanswered"))
    }

    /// As `run_all`, for scripts that only look and whose complaints nobody reads. They run as probes.
    pub async fn probe_all<const N: usize>(&self, scripts: [Command; N]) -> Result<[Output; N]> {
        self.run_all(scripts.map(|script| Command { is_probe: true, ..script })).await
    }

    /// Makes changes in one round trip, up to the first that fails. In check mode it runs nothing.
    pub async fn apply(&self, commands: Vec<Command>) -> ModuleResult<Vec<Output>> {
        if self.check_mode || commands.is_empty() {
            return Ok(Vec::new());
        }
        let mut batch = self.host.batch();
        let tickets: Vec<_> = commands.into_iter().map(|command| batch.add(command)).collect();
        let mut answers = batch.send().await?;
        tickets.into_iter().map(|ticket| checked(answers.take(ticket)?)).collect()
    }

    /// The change to one text, under `--diff`.
    pub fn diff_of(&self, name: &str, before: &str, after: &str) -> Option<Diff> {
        let (before_header, after_header) = (Some(name.into()), Some(name.into()));
        let differs = self.diff && before != after;
        differs.then(|| Diff::Compared {
            before: before.into(),
            after: after.into(),
            before_header,
            after_header,
        })
    }

    /// A variable's value as text, if it is set and speaks of the machine that the task acts on.
    pub fn host_setting(&self, name: &str) -> Result<Option<String>> {
        Ok(self.host_variable(name)?.filter(Value::is_truthy).map(|value| value.to_string()))
    }

    pub fn host_variable(&self, name: &str) -> Result<Option<Value>> {
        let is_delegated = *self.host.target().name != *self.host_name;
        if is_delegated { Ok(None) } else { self.template.variable(name) }
    }
}

/// Whether a shell pattern matches the whole text.
pub fn matches_pattern(pattern: &str, text: &str) -> bool {
    glob::Pattern::new(pattern).map_or(pattern == text, |pattern| pattern.matches(text))
}
