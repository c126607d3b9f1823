//! A machine in memory, for tests. It carries out file requests itself, and a script answers its commands.

mod files;
mod requests;
mod tests;

use std::sync::Arc;
use std::time::Duration;

pub use files::{Files, Node};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::{
    Become, Command, Connection, Deliver, FileKind, NotRun, Operation, Output, Platform, Reply, Sender, Step,
    quote,
};
use crate::diagnostic::{Diagnostic, Kind, Result};

/// What becomes of a command.
pub enum Answer {
    Output(Output),
    /// The connection ends.
    Lost,
    /// It never ends.
    Silence,
}

impl Answer {
    pub fn exit(status: i32, stdout: &str) -> Self {
        Self::Output(Output { status, stdout: stdout.into(), ..Output::default() })
    }
}

/// Gives `None` for a command that the test does not expect.
type Script = Box<dyn FnMut(&Command, &mut Files) -> Option<Answer> + Send>;

#[derive(Clone, Copy)]
pub struct Loss {
    /// How many requests are answered first.
    pub after: usize,
    /// The host still carries out the rest of that round trip.
    pub carries_on: bool,
}

#[derive(Clone, Default)]
pub struct Log {
    /// The requests that were sent in each round trip.
    pub trips: Vec<Vec<Operation>>,
    /// A line for each request that changed a file, and for each command other than a probe that ran.
    pub changes: Vec<String>,
    /// The commands for which the script had no answer.
    pub unexpected: Vec<String>,
}

pub struct Fake {
    platform: Arc<Platform>,
    round_trip: Duration,
    state: Mutex<State>,
}

struct State {
    files: Files,
    script: Script,
    log: Log,
    loss: Option<Loss>,
    answered: usize,
    is_connected: bool,
    generation: u64,
}

impl Fake {
    /// Root on a GNU system, expecting no command.
    pub fn new(files: Files) -> Self {
        let environment = [("HOME", files::HOME), ("USER", "root"), ("PATH", "/usr/bin:/bin")];
        let environment = environment.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let state = State {
            files,
            script: Box::new(|_, _| None),
            log: Log::default(),
            loss: None,
            answered: 0,
            is_connected: false,
            generation: 0,
        };
        Self {
            platform: Arc::new(Platform { umask: files::UMASK, environment, ..Platform::default() }),
            round_trip: Duration::ZERO,
            state: Mutex::new(state),
        }
    }

    pub fn answering(
        self,
        script: impl FnMut(&Command, &mut Files) -> Option<Answer> + Send + 'static,
    ) -> Self {
        self.state.lock().script = Box::new(script);
        self
    }

    pub fn with_round_trip(self, round_trip: Duration) -> Self {
        Self { round_trip, ..self }
    }

    /// The next request connects again.
    pub fn losing_connection(self, loss: Loss) -> Self {
        self.state.lock().loss = Some(loss);
        self
    }

    pub fn platform_mut(&mut self) -> &mut Platform {
        Arc::make_mut(&mut self.platform)
    }

    pub fn files(&self) -> Files {
        self.state.lock().files.clone()
    }

    pub fn log(&self) -> Log {
        self.state.lock().log.clone()
    }
}

/// The words as one would type them. Of one of rplay's own scripts, only the arguments.
pub fn line_of(command: &Command) -> String {
    let skipped = if script_of(command).is_some() { 4 } else { 0 };
    command.words.iter().skip(skipped).map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// The text that was given to `Command::script`.
pub fn script_of(command: &Command) -> Option<&str> {
    match command.words.as_slice() {
        [shell, flag, script, name, ..] if shell == "/bin/sh" && flag == "-c" && name == "sh" => Some(script),
        _ => None,
    }
}

enum Outcome {
    Reply(Result<Reply>),
    Lost,
    Silence,
}

impl State {
    fn disconnect(&mut self) {
        self.is_connected = false;
        self.generation += 1;
    }

    fn answer(&mut self, steps: &[Step]) -> Outcome {
        let Some(loss) = self.loss.take_if(|loss| loss.after == self.answered) else {
            self.answered += 1;
            return self.carry_out(&steps[0].operation);
        };
        if loss.carries_on {
            for step in steps {
                if !matches!(self.carry_out(&step.operation), Outcome::Reply(it) if !step.stop.applies_to(&it))
                {
                    break;
                }
            }
        }
        Outcome::Lost
    }

    fn carry_out(&mut self, operation: &Operation) -> Outcome {
        let Self { files, script, log, .. } = self;
        if let Operation::Command(command) = operation {
            return match run(command, script, files, log) {
                Ok(Answer::Output(output)) => Outcome::Reply(Ok(Reply::Output(output.into()))),
                Ok(Answer::Lost) => Outcome::Lost,
                Ok(Answer::Silence) => Outcome::Silence,
                Err(error) => Outcome::Reply(Err(error)),
            };
        }
        let before = files.clone();
        let reply = files.reply(operation, &mut |command, files| match run(command, script, files, log)? {
            Answer::Output(output) => Ok(output),
            Answer::Lost | Answer::Silence => Err(Diagnostic::new("the validation did not end")),
        });
        for path in files.changed_since(&before) {
            log.changes.push(match files.get(&path) {
                Some(node) => format!("{path}: {node}"),
                None => format!("{path}: removed"),
            });
        }
        Outcome::Reply(reply)
    }
}

fn run(command: &Command, script: &mut Script, files: &mut Files, log: &mut Log) -> Result<Answer> {
    if let Some(reason) = guard(command, files) {
        return Ok(Answer::Output(reason.into()));
    }
    let line = line_of(command);
    let Some(answer) = script(command, files) else {
        log.unexpected.push(match script_of(command) {
            Some(script) => format!("`{line}`, to the script {script:?}"),
            None => format!("`{line}`"),
        });
        return Err(Diagnostic::new("the test expects no such command"));
    };
    if !command.is_probe {
        log.changes.push(line);
    }
    Ok(answer)
}

fn guard(command: &Command, files: &Files) -> Option<NotRun> {
    let folder = command.folder.clone().unwrap_or_else(|| files::HOME.into());
    let matches = |pattern: &String| files.has_match(&folder.join(pattern));
    if files.look(&folder, true).is_none_or(|folder| folder.kind != FileKind::Folder) {
        Some(NotRun::NoFolder)
    } else if command.creates.as_ref().is_some_and(matches) {
        Some(NotRun::Created)
    } else if command.removes.as_ref().is_some_and(|pattern| !matches(pattern)) {
        Some(NotRun::Removed)
    } else {
        command.dry_run.then_some(NotRun::DryRun)
    }
}

impl Sender for Fake {
    fn send<'a>(
        &'a self,
        steps: &'a [Step],
        _become: &'a Option<Become>,
        deliver: Deliver<'a>,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            if self.round_trip.is_zero() {
                tokio::task::yield_now().await;
            } else {
                tokio::time::sleep(self.round_trip).await;
            }
            self.state.lock().is_connected = true;
            if !steps.is_empty() {
                self.state.lock().log.trips.push(steps.iter().map(|step| step.operation.clone()).collect());
            }
            for (index, step) in steps.iter().enumerate() {
                let outcome = self.state.lock().answer(&steps[index..]);
                let reply = match outcome {
                    Outcome::Reply(reply) => reply,
                    Outcome::Silence => std::future::pending().await,
                    Outcome::Lost => {
                        self.close();
                        return Err(Diagnostic::of(Kind::Unreachable, "the connection was lost"));
                    }
                };
                let stops = step.stop.applies_to(&reply);
                deliver(reply);
                if stops {
                    break;
                }
            }
            Ok(())
        })
    }
}

impl Connection for Fake {
    fn known_platform(&self, _become: &Option<Become>) -> Option<Arc<Platform>> {
        self.state.lock().is_connected.then(|| Arc::clone(&self.platform))
    }

    fn close(&self) {
        self.state.lock().disconnect();
    }

    fn generation(&self) -> u64 {
        self.state.lock().generation
    }

    fn round_trips(&self) -> u64 {
        self.state.lock().log.trips.len() as u64
    }
}
