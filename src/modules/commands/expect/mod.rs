mod dialogue;
mod terminal;

use std::time::{Duration, Instant};

use jiff::Timestamp;

use self::dialogue::Dialogue;
use self::terminal::{Started, Terminal};
use super::execution::timing;
use crate::modules::prelude::*;
use crate::modules::tools::refuse;

parameters! {
    /// Runs a program on a terminal, and answers its prompts.
    #[needs = "`script` of util-linux"]
    #[no_check_mode]
    pub struct Expect {
        /// The command line. No shell reads it.
        command: String,
        /// The answer for each regular expression, or a list of answers to give in turn.
        responses: Map,
        /// The folder to run it in.
        chdir: Option<HostPath>,
        /// Do not run if this path exists.
        creates: Option<HostPath>,
        /// Run only if this path exists.
        removes: Option<HostPath>,
        /// The seconds to wait for each prompt, and then for the end. `null` for no limit.
        timeout: Value = 30,
        /// Let the answers appear in the output.
        echo: bool = false,
    }
}

/// How long the host waits for output before rplay looks at the clock again.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

impl Module for Expect {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let words = split_command(&self.command);
        let Some(program) = words.first() else {
            return Err(TaskResult::failed("no command given").with("rc", 256).into());
        };
        let limit = Option::<u32>::parse(&self.timeout)
            .map_err(|error| Diagnostic::new(format!("parameter `timeout`: {}", error.message)))?;
        let limit = limit.map(|seconds| Duration::from_secs(seconds.into()));
        let mut dialogue = Dialogue::new(&self.responses)?;
        let outcome = TaskResult::ok().with("cmd", &self.command);
        let skipped = |path: &Option<HostPath>, fact: &str| {
            let path = path.as_deref().unwrap_or_default();
            Ok(outcome.clone().with("rc", 0).with("stdout", format!("skipped, since {path} {fact}")))
        };
        let started = Timestamp::now();
        let mut terminal = match Terminal::start(task, &self, &words).await? {
            Started::Running(terminal) => terminal,
            Started::Created => return skipped(&self.creates, "exists"),
            Started::Removed => return skipped(&self.removes, "does not exist"),
            Started::NoProgram => {
                return refuse(format!("The command was not found or was not executable: {program}."));
            }
        };
        let status = converse(&mut terminal, &mut dialogue, limit).await;
        let closed = terminal.close().await;
        let status = status?;
        closed?;
        let outcome = outcome
            .with_changed(true)
            .with("stdout", dialogue.output().trim_end_matches(['\r', '\n']))
            .with_all(&timing(started, Timestamp::now()));
        Ok(match status {
            Some(0) => outcome.with("rc", 0),
            Some(status) => outcome.with("rc", status).fail("non-zero return code"),
            None => outcome.fail("command exceeded timeout"),
        })
    }
}

/// The program's exit status, or `None` if the time ran out.
async fn converse(
    terminal: &mut Terminal<'_>,
    dialogue: &mut Dialogue,
    limit: Option<Duration>,
) -> ModuleResult<Option<i32>> {
    let (mut since, mut answers) = (Instant::now(), Vec::new());
    loop {
        let left = limit.map(|limit| limit.saturating_sub(since.elapsed()));
        let wait = left.map_or(LONGEST_WAIT, |left| left.min(LONGEST_WAIT));
        let (printed, status) = terminal.exchange(answers, wait).await?;
        answers = dialogue.hear(&printed)?;
        if status.is_some() {
            return Ok(status);
        }
        if !answers.is_empty() {
            since = Instant::now();
        } else if limit.is_some_and(|limit| since.elapsed() >= limit) {
            return Ok(None);
        }
    }
}

/// Not quite a shell's way: within either kind of quotes, a backslash is itself.
fn split_command(line: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), None::<String>);
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => word.get_or_insert_default().extend(letters.next()),
            '\'' | '"' => {
                word.get_or_insert_default().extend(letters.by_ref().take_while(|it| *it != letter))
            }
            _ if letter.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word.filter(|last| !last.is_empty()));
    words
}
