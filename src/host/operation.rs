//! Any request and any reply, as a connection sees them.

use super::{
    Attributes, Change, Command, Download, FileInfo, HostPath, Inspect, MakeFolder, MakeLink, MakeTemporary,
    Output, Remove, SetAttributes, Touch, Tree, Walk, Write,
};
use crate::diagnostic::{Diagnostic, Kind, Result};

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
        // The C library's words for `EACCES`: the host's tools run in the C locale.
        let cause = cause.to_string();
        let is_denied = cause.trim_end_matches(" (os error 13)").ends_with("Permission denied");
        let kind = if is_denied { Kind::Denied } else { Kind::General };
        Diagnostic::of(kind, format!("cannot {verb} {object}: {cause}"))
    }
}

/// Takes each step's reply as it arrives.
pub type Deliver<'a> = &'a mut (dyn FnMut(Result<Reply>) + Send);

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
pub enum Stop {
    Never,
    /// An error or a declined change.
    OnError,
    /// Also a command's non-zero status.
    OnFailure,
}

impl Stop {
    pub fn applies_to(self, reply: &Result<Reply>) -> bool {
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
pub struct Step {
    pub operation: Operation,
    pub stop: Stop,
    /// See `Host::last_request`.
    pub is_last: bool,
}

impl Step {
    pub fn new(request: impl Into<Operation>, stop: Stop) -> Self {
        Self { operation: request.into(), stop, is_last: false }
    }
}

pub(super) fn answer_of<R: Request>(reply: Option<Result<Reply>>) -> Result<R::Answer> {
    reply
        .transpose()?
        .and_then(R::answer)
        .ok_or_else(|| Diagnostic::new("an earlier step on the host failed"))
}
