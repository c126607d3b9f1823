//! Several requests in one round trip.

use std::marker::PhantomData;

use super::{
    Attributes, Change, Command, Download, FileInfo, Host, HostPath, Inspect, MakeFolder, MakeLink,
    MakeTemporary, Output, Remove, SetAttributes, Touch, Tree, Walk, Write,
};
use crate::diagnostic::{Diagnostic, Result};

/// A primitive, paired with the type of its answer.
pub trait Request: Into<Operation> {
    type Answer;

    fn answer(reply: Reply) -> Option<Self::Answer>;
}

macro_rules! operations {
    ($($request:ident => $reply:ident($answer:ty),)*) => {
        #[derive(Clone, Debug)]
        pub enum Operation {
            $($request($request),)*
        }

        $(
            impl From<$request> for Operation {
                fn from(request: $request) -> Self {
                    Self::$request(request)
                }
            }

            impl Request for $request {
                type Answer = $answer;

                fn answer(reply: Reply) -> Option<$answer> {
                    match reply {
                        Reply::$reply(answer) => Some(*answer),
                        _ => None,
                    }
                }
            }
        )*
    };
}

operations! {
    Inspect => File(Option<FileInfo>),
    Walk => Tree(Option<Tree>),
    Write => Change(Change),
    MakeFolder => Change(Change),
    MakeLink => Change(Change),
    SetAttributes => Change(Change),
    Touch => Change(Change),
    Remove => Change(Change),
    Download => Change(Change),
    MakeTemporary => Path(HostPath),
    Command => Output(Output),
}

impl Operation {
    pub(super) fn attributes(&self) -> Option<&Attributes> {
        match self {
            Self::Write(Write { attributes, .. })
            | Self::MakeFolder(MakeFolder { attributes, .. })
            | Self::SetAttributes(SetAttributes { attributes, .. }) => Some(attributes),
            _ => None,
        }
    }

    pub(super) fn failure(&self, cause: impl std::fmt::Display) -> Diagnostic {
        let (verb, object) = match self {
            Self::Inspect(Inspect { path, .. }) | Self::Download(Download { path, .. }) => {
                ("read", path.as_str())
            }
            Self::Walk(it) => ("list", it.path.as_str()),
            Self::Write(it) => ("write", it.path.as_str()),
            Self::MakeFolder(MakeFolder { path, .. }) | Self::MakeLink(MakeLink { path, .. }) => {
                ("make", path.as_str())
            }
            Self::SetAttributes(SetAttributes { path, .. }) | Self::Touch(Touch { path, .. }) => {
                ("change", path.as_str())
            }
            Self::Remove(it) => ("remove", it.path.as_str()),
            Self::MakeTemporary(_) => ("make", "a temporary file"),
            Self::Command(it) => ("run", it.words.first().map_or("", String::as_str)),
        };
        Diagnostic::new(format!("cannot {verb} {object}: {cause}"))
    }
}

/// Takes each step's reply as it arrives.
pub(super) type Deliver<'a> = &'a mut (dyn FnMut(Result<Reply>) + Send);

#[derive(Debug)]
pub enum Reply {
    File(Box<Option<FileInfo>>),
    Tree(Box<Option<Tree>>),
    Change(Box<Change>),
    Path(Box<HostPath>),
    Output(Box<Output>),
}

/// What ends a batch early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Never,
    /// An error or a declined change.
    OnError,
    /// Also a command's non-zero status.
    OnFailure,
}

impl Stop {
    pub(super) fn applies_to(self, reply: &Result<Reply>) -> bool {
        match reply {
            _ if self == Self::Never => false,
            Ok(Reply::Change(change)) => change.declined.is_some(),
            Ok(Reply::Output(output)) => self == Self::OnFailure && !output.succeeded(),
            Ok(_) => false,
            Err(_) => true,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub operation: Operation,
    pub stop: Stop,
}

/// Requests that travel together and run in order.
pub struct Batch<'a> {
    host: &'a Host,
    steps: Vec<Step>,
}

/// Claims one answer from a batch.
pub struct Ticket<R>(usize, PhantomData<fn() -> R>);

pub struct Answers(Vec<Option<Result<Reply>>>);

impl<'a> Batch<'a> {
    pub(super) fn new(host: &'a Host) -> Self {
        Self { host, steps: Vec::new() }
    }

    /// Adds a request. If it fails, is declined or exits non-zero, the rest are not run.
    pub fn add<R: Request>(&mut self, request: R) -> Ticket<R> {
        self.push(request, Stop::OnFailure)
    }

    /// Adds a request whose failure does not stop the rest.
    pub fn attempt<R: Request>(&mut self, request: R) -> Ticket<R> {
        self.push(request, Stop::Never)
    }

    fn push<R: Request>(&mut self, request: R, stop: Stop) -> Ticket<R> {
        let ticket = Ticket(self.steps.len(), PhantomData);
        self.steps.push(Step { operation: request.into(), stop });
        ticket
    }

    /// Fails only if the host cannot be reached; each request's own error comes with its answer.
    pub async fn send(self) -> Result<Answers> {
        let replies = self.host.exchange(self.steps).await?;
        Ok(Answers(replies.into_iter().map(Some).collect()))
    }
}

impl Answers {
    /// Whether the batch got as far as this request.
    pub fn reached<R>(&self, ticket: &Ticket<R>) -> bool {
        ticket.0 < self.0.len()
    }

    pub fn take<R: Request>(&mut self, ticket: Ticket<R>) -> Result<R::Answer> {
        answer_of::<R>(self.0.get_mut(ticket.0).and_then(Option::take))
    }
}

pub(super) fn answer_of<R: Request>(reply: Option<Result<Reply>>) -> Result<R::Answer> {
    reply
        .transpose()?
        .and_then(R::answer)
        .ok_or_else(|| Diagnostic::new("an earlier step on the host failed"))
}
