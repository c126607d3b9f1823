//! What became of a file, and how a result says so.

use crate::event::Diff;
use crate::host::{Change, Declined, FileInfo, FileKind};
use crate::modules::prelude::*;
use crate::modules::result::diff_field;

pub struct Saved {
    pub path: HostPath,
    /// In check mode, `after` is the file as it still is.
    pub change: Change,
    pub changed: bool,
    pub backup: Option<HostPath>,
    /// Of the content, under `--diff`.
    pub diff: Option<Diff>,
    /// The text that an edit left as it was, under `--diff`.
    pub kept: Option<String>,
    /// Of the attributes.
    pub difference: Difference,
}

/// The properties of a path that a task changes, for `--diff`.
#[derive(Default)]
pub struct Difference {
    before: Map,
    after: Map,
}

impl Difference {
    pub fn between(before: &FileInfo, after: &FileInfo) -> Self {
        let mut difference = Self::default();
        difference.note("owner", before.uid, after.uid);
        difference.note("group", before.gid, after.gid);
        difference.note("mode", mode_text(before.mode), mode_text(after.mode));
        difference
    }

    pub fn note(&mut self, key: &str, before: impl Into<Value>, after: impl Into<Value>) {
        let (before, after) = (before.into(), after.into());
        if before != after {
            self.before.set(key, before);
            self.after.set(key, after);
        }
    }

    pub fn note_gone(&mut self, key: &str, before: impl Into<Value>) {
        self.before.set(key, before);
    }

    /// As the `file` module shows it, with the path among the properties.
    pub fn with_path(&self, path: &str) -> Diff {
        let [before, after] = [&self.before, &self.after].map(|side| side.clone().with("path", path).into());
        Diff::Compared { before, after, before_header: None, after_header: None }
    }

    /// As the modules that edit a file show it, beside the difference in content.
    pub fn with_header(&self, path: &str) -> Option<Diff> {
        let header = Some(format!("{path} (file attributes)"));
        let (before, after) = (self.before.clone().into(), self.after.clone().into());
        let diff = Diff::Compared { before, after, before_header: header.clone(), after_header: header };
        (!self.before.is_empty()).then_some(diff)
    }

    /// The same for a result, which has the headers even if nothing differs.
    pub fn field(&self, path: &str) -> Value {
        let header = format!("{path} (file attributes)");
        let headers = Map::new().with("before_header", &header).with("after_header", header);
        self.with_header(path).as_ref().map_or(headers.into(), diff_field)
    }
}

pub fn mode_text(mode: u32) -> String {
    format!("0{mode:03o}")
}

/// The word that `state` has for a file like this.
pub fn state_of(file: Option<&FileInfo>) -> &'static str {
    match file {
        None => "absent",
        Some(file) if file.kind == FileKind::Link => "link",
        Some(file) if file.kind == FileKind::Folder => "directory",
        Some(file) if file.links > 1 => "hard",
        Some(_) => "file",
    }
}

/// The fields that Ansible adds to any result that names an existing path.
pub fn file_fields(file: Option<&FileInfo>) -> Map {
    let Some(file) = file else { return Map::new() };
    Map::new()
        .with("uid", file.uid)
        .with("gid", file.gid)
        .with("owner", file.owner.clone().unwrap_or_else(|| file.uid.to_string()))
        .with("group", file.group.clone().unwrap_or_else(|| file.gid.to_string()))
        .with("mode", mode_text(file.mode))
        .with("state", state_of(Some(file)))
        .with("size", file.size)
}

impl Saved {
    pub fn new(path: &HostPath, change: Change) -> Self {
        let difference = match (&change.before, &change.after) {
            (Some(before), Some(after)) => Difference::between(before, after),
            _ => Difference::default(),
        };
        Self {
            path: path.clone(),
            changed: change.changed(),
            change,
            backup: None,
            diff: None,
            kept: None,
            difference,
        }
    }

    pub fn fields(&self) -> Map {
        file_fields(self.change.after.as_ref())
    }

    /// The content's diff as an editing module returns it. Without `--diff` both sides are empty.
    pub fn content_field(&self) -> Value {
        let (header, text) = (format!("{} (content)", self.path), self.kept.as_deref().unwrap_or_default());
        self.diff.as_ref().map_or_else(|| diff_field(&text_diff(text, text, &header, &header)), diff_field)
    }

    /// Why nothing was done, if a guard stopped it.
    pub fn refusal(&self) -> Option<String> {
        let path = &self.path;
        Some(match self.change.declined.as_ref()? {
            Declined::Missing => format!("{path} does not exist"),
            Declined::NoParent => format!("Destination directory {} does not exist", path.parent()),
            Declined::WrongKind => {
                format!("{path} already exists as a {}", state_of(self.change.before.as_ref()))
            }
            Declined::Stale => format!("{path} was changed by something else while the task ran"),
            Declined::Invalid(output) if output.not_run.is_some() => {
                "failed to validate: the host cannot run the command".into()
            }
            Declined::Invalid(output) => {
                format!("failed to validate: rc:{} error:{}", output.status, output.stderr_text())
            }
        })
    }

    /// Turns a refusal into an error.
    pub fn accepted(self) -> Result<Self> {
        self.refusal().map_or(Ok(self), |reason| Err(Diagnostic::new(reason)))
    }

    /// `changed` and the diff, or the failure.
    pub fn outcome(&self) -> TaskResult {
        self.refusal().map_or_else(
            || TaskResult::changed(self.changed).with_diff(self.diff.clone()),
            TaskResult::failed,
        )
    }
}

pub fn text_diff(before: &str, after: &str, before_header: &str, after_header: &str) -> Diff {
    let [before_header, after_header] = [before_header, after_header].map(|header| Some(header.to_owned()));
    Diff::Compared { before: before.into(), after: after.into(), before_header, after_header }
}

/// Whether this is a diff of content, not of attributes.
pub fn shows_content(diff: &Diff) -> bool {
    !matches!(diff, Diff::Compared { before: Value::Map(_), .. })
}
