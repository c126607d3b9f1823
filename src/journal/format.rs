//! Version 2 of what a journal holds. These types are the format: `postcard` writes their fields and
//! variants in order, so changing one needs a new version.

use serde::{Deserialize, Serialize};

use super::results::StoredResult;
use super::values::StoredValue;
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

impl Finished {
    pub fn is_skipped_for_all(&self) -> bool {
        self.is_once && self.result.is_skipped()
    }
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
    /// What tasks had set for a host that had failed by then.
    OfFailedHost { host: String, name: String },
}

impl Use {
    pub fn is_groups(&self) -> bool {
        matches!(self, Self::Variable { name, .. } if name == "groups")
    }

    pub fn is_of_failed_host(&self) -> bool {
        matches!(self, Self::OfFailedHost { .. })
    }

    pub fn lists_hosts(&self) -> bool {
        matches!(self, Self::Variable { name, .. } if HOST_LISTS.contains(&name.as_str()))
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Keywords => "a keyword of its play, role or block".into(),
            Self::Variable { host: Some(host), name, .. } | Self::OfFailedHost { host, name } => {
                format!("the variable `{name}` of {host}")
            }
            Self::Variable { name, .. } => format!("the variable `{name}`"),
            Self::File(path) => path.clone(),
            Self::ObjectPatches => "a patch of its objects".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::super::outcome::Outcome;
    use super::*;
    use crate::modules::footprint::{Trace, Traces};
    use crate::modules::{Effect, IncludeRequest, TaskResult};
    use crate::value::{Map, Text, Value};

    fn every_value() -> Value {
        let date = jiff::civil::date(2020, 1, 2);
        Value::list([
            Value::Null,
            true.into(),
            (-1).into(),
            Value::Float(0.5),
            Value::Text(Text::trusted("t")),
            Value::Bytes([7].into()),
            Value::Date(date),
            Value::DateTime(date.into(), Some(jiff::tz::offset(1))),
            Value::Duration(jiff::SignedDuration::new(1, 2)),
            Map::new().with("k", 1).into(),
            Value::Encrypted("e".into()),
            Value::Omit,
        ])
    }

    fn every_effect() -> Vec<Effect> {
        let (map, names) = (|| Map::new().with("k", 1), || vec!["g".to_owned()]);
        let paths = vec![(Trace::NamedByHost, "p".into())];
        vec![
            Effect::Facts(map()),
            Effect::SetFacts { variables: map(), cacheable: true },
            Effect::IncludeVars(map()),
            Effect::AddHost { name: "h".into(), groups: names(), variables: map() },
            Effect::GroupBy { group: "c".into(), parents: names() },
            Effect::Stats { data: map(), per_host: true, aggregate: false },
            Effect::OnDelegate("d".into(), Box::new(Effect::Notify("n".into()))),
            Effect::Register(map()),
            Effect::Include(IncludeRequest { arguments: map(), item_variables: Arc::default(), label: None }),
            Effect::Traced(Arc::new(Traces { host: "h".into(), become_user: None, paths })),
        ]
    }

    fn every_entry() -> Vec<Entry> {
        let stored = |effects| {
            StoredResult::of(&Outcome::of(&TaskResult { effects, ..TaskResult::changed(true) }, None), None)
        };
        let mark = Mark { own: [1; 16], heading: [2; 16], title: "t".into(), place: "f:1".into() };
        let variable = Use::Variable { host: Some("h".into()), in_hostvars: true, name: "v".into() };
        let of_failed = Use::OfFailedHost { host: "h".into(), name: "v".into() };
        let uses = [Use::Keywords, variable, Use::File("f".into()), Use::ObjectPatches, of_failed]
            .map(|it| (it, [3; 16]));
        let item = ItemMark { value: [4; 16], index: 5 };
        let steps = [
            Progress::Listed(StoredValue::Null, Vec::new()),
            Progress::Started(item),
            Progress::Settled(item),
            Progress::ItemFinished(item, stored(Vec::new())),
            Progress::InDoubt(true),
            Progress::Used(Vec::new()),
        ];
        let task =
            Finished { mark: mark.clone(), is_once: true, uses: uses.into(), result: stored(every_effect()) };
        let of_host = [HostEntry::Finished { after: 1, task }, HostEntry::Halted(2), HostEntry::Forgiven];
        let of_host = of_host.into_iter().chain(steps.map(|step| HostEntry::Progress(mark.clone(), step)));
        let value = Box::new(StoredValue::of(&every_value(), None));
        let answer = Entry::Answer {
            name: "a".into(),
            value: StoredValue::Annotated(value, vec![(3, StoredValue::Null)]),
        };
        let of_run = [Entry::Start { seed: 9, is_streamed: true }, answer, Entry::End];
        of_run.into_iter().chain(of_host.map(|entry| Entry::OfHost("h".into(), entry))).collect()
    }

    /// If this fails, journals that users have would be misread: give the format a new version.
    #[test]
    fn version_2_is_written_as_it_always_was() {
        let written =
            every_entry().into_iter().map(|entry| hex::encode(postcard::to_stdvec(&entry).expect("bytes")));
        assert_eq!(written.collect::<Vec<_>>().join("\n"), include_str!("version-2.hex").trim_end());
    }
}
