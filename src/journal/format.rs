//! Version 1 of what a journal holds. These types are the format: `postcard` writes their fields and
//! variants in order, so changing one needs a new version.

use serde::{Deserialize, Serialize};

use super::values::{StoredResult, StoredValue};
use crate::vars::HOST_LISTS;

/// Stands for something that only has to be compared.
pub type Digest = [u8; 16];

#[derive(Clone, Serialize, Deserialize)]
pub enum Entry {
    /// The first entry. A journal that was not written as the run went has an `End`.
    Start {
        seed: u64,
        is_streamed: bool,
    },
    Answer {
        name: String,
        value: StoredValue,
    },
    OfHost(String, HostEntry),
    End,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum HostEntry {
    /// `after` is how many results of an earlier run came before it, which puts it in its place among those.
    Finished {
        after: u32,
        task: Finished,
    },
    /// The host has failed. Only so many of its `Finished` entries count.
    Halted(u32),
    /// `clear_host_errors` has undone that.
    Forgiven,
    Progress(Mark, Progress),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Finished {
    pub mark: Mark,
    /// The host ran it for all the others.
    pub is_once: bool,
    pub uses: Vec<(Use, Digest)>,
    pub result: StoredResult,
}

/// A step within a task that has not finished. A task without a loop has one item, which is null.
#[derive(Clone, Serialize, Deserialize)]
pub enum Progress {
    /// The loop's list, with what had been read by then.
    Listed(StoredValue, Vec<(Use, Digest)>),
    /// A command for this item is about to be sent.
    Started(ItemMark),
    /// It failed, and is known to be over.
    Settled(ItemMark),
    ItemFinished(ItemMark, StoredResult),
    /// Whether the task may have changed something without the run's hearing of it.
    InDoubt(bool),
    /// What the items had used by the time that the task failed.
    Used(Vec<(Use, Digest)>),
}

/// What identifies an item. Its place tells equal ones apart.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ItemMark {
    pub value: Digest,
    pub index: usize,
}

/// What identifies a task.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    /// Of its file, module, arguments and own keywords, as they are written.
    pub own: Digest,
    /// Of its file, module and name, which an edit tends to leave.
    pub heading: Digest,
    pub title: String,
    /// File and line, for messages.
    pub place: String,
}

/// Something that a task's result rests on, beside the task itself.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Use {
    /// The keywords of the play, roles and blocks around it.
    Keywords,
    /// `host` is `None` for the task's own.
    Variable { host: Option<String>, in_hostvars: bool, name: String },
    /// A file or folder on the controller, with the overlays' patches to it.
    File(String),
    /// The overlays' patches that name no file.
    ObjectPatches,
}

impl Use {
    pub fn is_groups(&self) -> bool {
        matches!(self, Self::Variable { name, .. } if name == "groups")
    }

    pub fn lists_hosts(&self) -> bool {
        matches!(self, Self::Variable { name, .. } if HOST_LISTS.contains(&name.as_str()))
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Keywords => "a keyword of its play, role or block".into(),
            Self::Variable { host: Some(host), name, .. } => format!("the variable `{name}` of {host}"),
            Self::Variable { name, .. } => format!("the variable `{name}`"),
            Self::File(path) => path.clone(),
            Self::ObjectPatches => "a patch of its objects".into(),
        }
    }
}
