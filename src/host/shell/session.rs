//! The conversation with one running shell.

use std::any::Any;
use std::io::Write as _;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{Instant, timeout, timeout_at};

use super::decode::{self, Part, Parts};
use super::encode::{self, Check, Pending};
use super::frames::{Piece, Stream};
use super::handshake::{Move, Refusal, Startup};
use super::writer::Writer;
use crate::diagnostic::{Diagnostic, Result};
use crate::host::download::Incoming;
use crate::host::linger::Linger;
use crate::host::observer::Observer;
use crate::host::operation::{Deliver, Operation, Reply, Step};
use crate::host::plugin::Printed;
use crate::host::process::Pipes;
use crate::host::{Inspect, Output, Platform, random_name};
use crate::value::to_text;

/// Bounds on what a host can make the controller hold.
const CHATTER_LIMIT: usize = 1 << 20;
const PARTS_LIMIT: usize = 64;
/// The silence after which a line that ends in a colon is taken for a password prompt.
const PROMPT_SILENCE: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(40);

/// The pipes of something that runs `Startup::command_line`.
pub struct Channel {
    pub input: Box<dyn AsyncWrite + Send + Unpin>,
    pub output: Box<dyn AsyncRead + Send + Unpin>,
    pub errors: Box<dyn AsyncRead + Send + Unpin>,
    /// How long each stage of starting may take.
    pub patience: Duration,
    /// Says whether the wait is for a person, who may take longer.
    pub is_asking: Box<dyn Fn() -> bool + Send>,
    /// Whatever must live as long as the channel.
    pub holds: Box<dyn Any + Send>,
}

impl Channel {
    pub fn of(pipes: Pipes, holds: Box<dyn Any + Send>) -> Self {
        Self {
            input: Box::new(pipes.input),
            output: Box::new(pipes.output),
            errors: Box::new(pipes.errors),
            patience: PATIENCE,
            is_asking: Box::new(|| false),
            holds,
        }
    }
}

/// Why a session can no longer be used.
#[derive(Debug)]
pub enum Fault {
    /// No request has run.
    Refused(Refusal),
    /// The connection ended, with this on standard error.
    Lost(String),
    Garbage,
    /// A script has ended at a step that needs its content.
    WantsContent,
    /// The current step failed in a way that ended the shell.
    Fatal(Diagnostic),
}

/// What a shell found when it compared itself with a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Current,
    /// It can finish its task, but the next needs a new shell.
    Outdated,
    /// It stopped before a task's first step, after so many others.
    Refused {
        done: usize,
    },
}

/// For an error on the way to a shell, before any request has been sent.
impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        Self::Refused(Refusal::Other(error))
    }
}

pub struct Session {
    writer: Writer,
    output: Stream,
    errors: Stream,
    /// Until the shell is ready.
    startup: Option<Startup>,
    /// Held back while something else may read the input.
    unsent: Option<String>,
    /// A piece of the output that has been looked at, and put back.
    peeked: Option<Piece>,
    platform: Option<Arc<Platform>>,
    prompt: Option<String>,
    is_kept: bool,
    serial: u64,
    patience: Duration,
    is_asking: Box<dyn Fn() -> bool + Send>,
    _holds: Box<dyn Any + Send>,
}

impl Session {
    pub fn new(channel: Channel, startup: Startup) -> Result<Self> {
        let nonce = new_nonce()?;
        let mut session = Self::over(channel, &nonce);
        session.unsent =
            startup.is_lockstep().then(|| startup.gate().map(|gate| gate + "\n").unwrap_or_default());
        session.is_kept = startup.can_be_kept();
        session.send(encode::prelude(&nonce, &startup));
        session.startup = Some(startup);
        Ok(session)
    }

    /// With a shell that has already printed this, and gone.
    pub(super) fn ended(nonce: &str, printed: &Printed) -> Self {
        let channel = Channel {
            input: Box::new(tokio::io::sink()),
            output: Box::new(tokio::io::empty()),
            errors: Box::new(tokio::io::empty()),
            patience: PATIENCE,
            is_asking: Box::new(|| false),
            holds: Box::new(()),
        };
        let mut session = Self::over(channel, nonce);
        session.output.push(&printed.stdout);
        session.errors.push(&printed.stderr);
        session
    }

    fn over(channel: Channel, nonce: &str) -> Self {
        Self {
            writer: Writer::new(channel.input),
            output: Stream::new(channel.output, nonce),
            errors: Stream::new(channel.errors, nonce),
            unsent: None,
            peeked: None,
            platform: None,
            prompt: None,
            is_kept: false,
            serial: 0,
            patience: channel.patience,
            is_asking: channel.is_asking,
            _holds: channel.holds,
            startup: None,
        }
    }

    pub fn platform(&self) -> Option<&Arc<Platform>> {
        self.platform.as_ref()
    }

    /// The line that was answered with the password.
    pub fn prompt(&self) -> Option<&String> {
        self.prompt.as_ref()
    }

    /// Waits until the far end prints something or closes.
    pub async fn await_output(&mut self) {
        self.output.fill().await;
    }

    /// Ends the shell, and waits until it is gone along with the sudo or su that started it.
    pub async fn leave(mut self) {
        self.writer.send("exit\n".into());
        while self.output.is_open() {
            self.output.skip(self.output.unread().len());
            self.output.fill().await;
        }
    }

    /// Whether a shell that once worked is known to have gone.
    pub fn has_ended(&mut self) -> bool {
        self.platform.is_some() && self.output.fill().now_or_never().is_some()
    }

    fn send(&mut self, text: String) {
        match &mut self.unsent {
            Some(unsent) => *unsent += &text,
            None => self.writer.send(text),
        }
    }

    pub async fn run(
        &mut self,
        steps: &[Step],
        check: Check,
        observer: &Observer,
        deliver: Deliver<'_>,
    ) -> Result<Verdict, Fault> {
        let (code, all_pending) = encode::batch(steps, self.serial, check, self.is_kept).await;
        self.serial += steps.len() as u64;
        self.send(code);
        if let Some(startup) = self.startup.take() {
            self.start(startup).await.map_err(Fault::Refused)?;
            self.greet().await?;
        }
        self.replies(steps, all_pending, observer, deliver).await
    }

    pub(super) async fn greet(&mut self) -> Result<(), Fault> {
        let platform = self.greeting().await?;
        self.platform = Some(Arc::new(Platform { ends_with_task: !self.is_kept, ..platform }));
        Ok(())
    }

    pub(super) async fn replies(
        &mut self,
        steps: &[Step],
        all_pending: Vec<Pending>,
        observer: &Observer,
        deliver: Deliver<'_>,
    ) -> Result<Verdict, Fault> {
        for (done, (step, pending)) in steps.iter().zip(all_pending).enumerate() {
            let is_transaction = matches!(&step.operation, Operation::Command(it) if it.is_transaction);
            let transaction = is_transaction.then(|| observer.transaction());
            let reply = match self.next().await? {
                Piece::Frame(frame) if frame == "idle refused" => None,
                piece => {
                    self.peeked = Some(piece);
                    Some(self.step(&step.operation, pending, observer).await?)
                }
            };
            if let Some(transaction) = transaction {
                transaction.ended();
            }
            let Some(reply) = reply else { return Ok(Verdict::Refused { done }) };
            let stops = step.stop.applies_to(&reply);
            deliver(reply);
            if stops {
                break;
            }
        }
        match self.next().await? {
            Piece::Frame(frame) if frame == "idle" => Ok(Verdict::Current),
            Piece::Frame(frame) if frame == "idle outdated" => Ok(Verdict::Outdated),
            Piece::Frame(frame) if frame == "idle refused" && steps.is_empty() => {
                Ok(Verdict::Refused { done: 0 })
            }
            _ => Err(Fault::Garbage),
        }
    }

    /// Waits for either stream to bring more.
    async fn fill(&mut self) -> Result<(), Fault> {
        if !self.output.is_open() {
            return Err(Fault::Lost(self.last_words().await));
        }
        let wants_errors = self.errors.is_open() && self.errors.unread().len() < CHATTER_LIMIT;
        tokio::select! {
            () = self.output.fill() => {}
            () = self.errors.fill(), if wants_errors => {}
        }
        Ok(())
    }

    /// The end of what the far side or its transport said on standard error.
    async fn last_words(&mut self) -> String {
        let deadline = Instant::now() + Duration::from_millis(500);
        while self.errors.is_open() && self.errors.unread().len() < CHATTER_LIMIT {
            if timeout_at(deadline, self.errors.fill()).await.is_err() {
                break;
            }
        }
        tail(self.errors.unread())
    }

    async fn start(&mut self, mut startup: Startup) -> Result<(), Refusal> {
        let (mut deadline, mut is_quiet) = (Instant::now() + self.patience, false);
        loop {
            let (was_logged_in, mut silence) = (startup.logged_in, None);
            match startup.next_move(&mut self.output, &mut self.errors, is_quiet) {
                Move::Wait => {}
                Move::Listen => silence = Some(Instant::now() + PROMPT_SILENCE),
                Move::Answer(password) => self.writer.send(password),
                Move::Ready => break,
                Move::Fail(refusal) => return Err(refusal),
            }
            if startup.logged_in != was_logged_in {
                deadline = Instant::now() + self.patience;
            }
            for stream in [&mut self.output, &mut self.errors] {
                stream.skip_chatter(CHATTER_LIMIT / 16);
            }
            let filled = timeout_at(silence.unwrap_or(deadline).min(deadline), self.fill()).await;
            is_quiet = filled.is_err();
            let said = || {
                format!("{}\n{}", tail(self.output.unread()), tail(self.errors.unread())).trim().to_owned()
            };
            match filled {
                Ok(Err(_)) => return Err(startup.refusal(said())),
                _ if Instant::now() < deadline => {}
                _ if (self.is_asking)() => deadline = Instant::now() + self.patience,
                _ => return Err(startup.timed_out(&said())),
            }
        }
        self.prompt = startup.prompt;
        // The first request travels with the login, so its frames may be here before the ready marker.
        self.errors.skip_chatter(0);
        self.writer.send(self.unsent.take().unwrap_or_default());
        Ok(())
    }

    async fn greeting(&mut self) -> Result<Platform, Fault> {
        let mut environment = Vec::new();
        loop {
            match timeout(self.patience, self.next()).await.map_err(|_| Fault::Garbage)?? {
                Piece::Data(data) if environment.len() < CHATTER_LIMIT * 4 => environment.extend(data),
                Piece::Frame(frame) if frame == "hello" => environment.clear(),
                Piece::Frame(frame) => {
                    let platform =
                        frame.strip_prefix("platform ").and_then(|it| decode::platform(&environment, it));
                    return platform.ok_or(Fault::Garbage);
                }
                _ => return Err(Fault::Garbage),
            }
        }
    }

    async fn next(&mut self) -> Result<Piece, Fault> {
        loop {
            match self.peeked.take().or_else(|| self.output.piece()) {
                Some(piece) => return Ok(piece),
                None => self.fill().await?,
            }
        }
    }

    async fn step(
        &mut self,
        operation: &Operation,
        mut pending: Pending,
        observer: &Observer,
    ) -> Result<Result<Reply>, Fault> {
        let mut said = Parts { checksum: pending.checksum.take(), ..Parts::default() };
        let mut incoming: Option<Incoming> = None;
        let mut room = Inspect::CONTENT_LIMIT;
        loop {
            let frame = match (self.next().await?, &mut incoming) {
                (Piece::Frame(frame), _) if said.parts.len() < PARTS_LIMIT => frame,
                (Piece::Data(data), Some(file)) => {
                    file.write_all(&data).map_err(|error| Fault::Fatal(file.failure(&error)))?;
                    continue;
                }
                (Piece::Data(data), None) => {
                    room = room.checked_sub(data.len() as u64).ok_or_else(|| too_large(operation))?;
                    said.parts.last_mut().ok_or(Fault::Garbage)?.body.extend(data);
                    continue;
                }
                _ => return Err(Fault::Garbage),
            };
            match (frame.as_str(), operation) {
                ("end", _) => break,
                ("run", _) if said.output.is_none() => {
                    let live = matches!(operation, Operation::Command(command) if command.live);
                    said.output = Some(self.command(pending.serial, observer, live).await?);
                }
                ("send", Operation::Write(write)) => {
                    let payload = pending.payload.take().ok_or(Fault::Garbage)?;
                    let progress = observer.progress(&write.path, payload.size());
                    self.writer.upload(payload, progress);
                }
                ("wanted", Operation::Write(_)) => return Err(Fault::WantsContent),
                ("content", Operation::Download(download)) => {
                    let source = said.before().ok().flatten();
                    let size = source.as_ref().map_or(0, |file| file.size);
                    let progress = observer.progress(&download.path, size);
                    incoming =
                        Some(Incoming::new(download, source.as_ref(), progress).map_err(Fault::Fatal)?);
                }
                ("fatal", _) => return Err(said.reply(operation).err().map_or(Fault::Garbage, Fault::Fatal)),
                _ => {
                    incoming = None;
                    said.parts.push(Part::new(&frame));
                }
            }
        }
        if let Some(file) = incoming {
            said.checksum = Some(file.finish().map_err(Fault::Fatal)?);
            said.parts.push(Part::new("replaced"));
        }
        Ok(pending.error.map_or_else(|| said.reply(operation), Err))
    }

    /// Collects a command's output until both of its streams are done.
    async fn command(&mut self, serial: u64, observer: &Observer, is_live: bool) -> Result<Output, Fault> {
        let mut capture = Capture::default();
        while !(capture.errors_done && capture.output_done) {
            let from_errors = if capture.errors_done { None } else { self.errors.piece() };
            let is_error = from_errors.is_some();
            match from_errors.or_else(|| if capture.output_done { None } else { self.output.piece() }) {
                // What precedes the relay is not the command's.
                Some(Piece::Data(_)) if is_error && capture.relay.is_none() => {}
                Some(Piece::Data(data)) => {
                    if is_live {
                        observer.output(is_error, &data);
                    }
                    capture.output.capture(is_error, &data).map_err(Fault::Fatal)?;
                    capture.linger.iter_mut().for_each(Linger::hear);
                }
                Some(Piece::Frame(frame)) => match frame.strip_prefix("hex ") {
                    Some(hex) => {
                        self.errors.push(&hex::decode(hex.replace(' ', "")).map_err(|_| Fault::Garbage)?)
                    }
                    None => capture.note(&frame).ok_or(Fault::Garbage)?,
                },
                Some(Piece::Garbage) => return Err(Fault::Garbage),
                None if self.output.unread().len() > CHATTER_LIMIT * 8 => self.await_errors().await?,
                None => match capture.linger {
                    Some(linger) if Instant::now() >= linger.deadline() => {
                        self.writer.send(format!("{} {serial}\n", capture.relay.unwrap_or(u32::MAX)));
                        linger.end(observer);
                        capture.linger = None;
                    }
                    Some(linger) => timeout_at(linger.deadline(), self.fill()).await.unwrap_or(Ok(()))?,
                    None => self.fill().await?,
                },
            }
        }
        capture
            .exited
            .then_some(capture.output)
            .ok_or_else(|| Fault::Fatal(Diagnostic::new("the command killed the shell that was running it")))
    }

    /// Reads only the error stream, when later replies have run too far ahead of it.
    async fn await_errors(&mut self) -> Result<(), Fault> {
        timeout(self.patience, self.errors.fill())
            .await
            .ok()
            .filter(|()| self.errors.is_open())
            .ok_or(Fault::Garbage)
    }
}

#[derive(Default)]
struct Capture {
    output: Output,
    /// The process that relays standard error.
    relay: Option<u32>,
    exited: bool,
    drained: bool,
    linger: Option<Linger>,
    errors_done: bool,
    output_done: bool,
}

impl Capture {
    fn note(&mut self, frame: &str) -> Option<()> {
        let Part { tag, detail, .. } = Part::new(frame);
        match tag.as_str() {
            "relay" => self.relay = Some(detail.parse().ok()?),
            "skipped" => self.output.not_run = Some(decode::not_run(&detail)),
            "exit" => (self.output.status, self.exited) = (detail.parse().ok()?, true),
            "drained" => self.drained = true,
            "finished" => self.errors_done = true,
            "ran" => self.output_done = true,
            _ => return None,
        }
        // These two frames follow all that the command itself wrote.
        if self.exited && self.drained && matches!(tag.as_str(), "exit" | "drained") {
            self.linger = Some(Linger::from_now());
        }
        Some(())
    }
}

pub(super) fn new_nonce() -> Result<String> {
    Ok(format!("~{}{}:", random_name()?, random_name()?))
}

fn too_large(operation: &Operation) -> Fault {
    Fault::Fatal(operation.failure(format!("the answer is over {} MiB", Inspect::CONTENT_LIMIT >> 20)))
}

fn tail(bytes: &[u8]) -> String {
    let end = bytes.get(bytes.len().saturating_sub(2000)..).unwrap_or_default();
    to_text(end).replace('\r', "").trim().to_owned()
}
