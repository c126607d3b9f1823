//! Where journals and their keys are kept, and which journal belongs to a command line.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::digests;
use super::format::Entry;
use super::sealed::{self, Key, Writer};
use crate::config::{ControllerPath, Settings};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::value::{PathText, Value};

const LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// What the parts of a file's name stand for, after its id.
const SCOPE: [&str; 3] = [
    "another playbook",
    "another inventory",
    "a run with another `--limit`, `--start-at-task` or choice of tags",
];

/// The journals of one user, as one command line sees them.
#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
    /// A folder in memory, which does not outlive the login.
    keys: Option<PathBuf>,
    scope: [String; 3],
}

/// One journal's place and key.
pub struct Slot {
    store: Store,
    id: String,
    key: Key,
    /// Held while a run has the journal, so that no other takes it.
    lock: Option<File>,
}

fn from_environment(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn refusal(message: String) -> Diagnostic {
    Diagnostic::of(Kind::Usage, message)
}

/// Names are `ID.PLAYBOOKS.INVENTORY.SELECTION`. The newest comes first.
fn names_in(folder: &Path) -> Vec<(String, Duration)> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter_map(|entry| {
            Some((
                entry.file_name().to_text().into_owned(),
                entry.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default(),
            ))
        })
        .collect();
    names.sort_by_key(|(_, age)| *age);
    names
}

fn create(folder: &Path, name: &str) -> io::Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    _ = std::fs::remove_file(folder.join(name));
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(folder.join(name))
}

impl Store {
    /// `None` for a user without a home.
    pub fn new(settings: &Settings, playbooks: &[PathBuf]) -> Option<Self> {
        let state = from_environment("XDG_STATE_HOME")
            .or_else(|| Some(std::env::home_dir()?.join(".local/state")))?;
        let uid = rustix::process::geteuid().as_raw();
        let runtime =
            from_environment("XDG_RUNTIME_DIR").unwrap_or_else(|| format!("/run/user/{uid}").into());
        let keys = runtime.metadata().is_ok_and(|status| status.uid() == uid).then(|| runtime.join("rplay"));
        let real = |path: &Path| {
            Value::from(
                path.canonicalize().unwrap_or_else(|_| ControllerPath::new(path).to_path_buf()).as_path(),
            )
        };
        let inventory = settings
            .inventory
            .iter()
            .map(|source| if Path::new(source).exists() { real(source.as_ref()) } else { source.into() });
        let selection = [
            Value::list(&settings.tags),
            Value::list(&settings.skip_tags),
            settings.limit.as_ref().into(),
            settings.start_at_task.as_ref().into(),
        ];
        let scope = [
            Value::list(playbooks.iter().map(|path| real(path))),
            Value::list(inventory),
            Value::list(selection),
        ];
        let scope = scope.map(|part| hex::encode(digests::of_value(&part).split_at(6).0));
        Some(Self { folder: state.join("rplay/journals"), keys, scope })
    }

    fn name_of(&self, id: &str) -> String {
        format!("{id}.{}", self.scope.join("."))
    }

    /// What a journal belongs to, unless it is this command line.
    fn mismatch(&self, name: &str) -> Option<&'static str> {
        let mut parts = name.split('.').skip(1);
        self.scope.iter().zip(SCOPE).find_map(|(own, other)| (parts.next() != Some(own)).then_some(other))
    }

    /// Removes the journals that no run holds and that are too old, or that `is_stale` picks.
    fn sweep(&self, is_stale: impl Fn(&str) -> bool) {
        for (name, _) in names_in(&self.folder).iter().filter(|(name, age)| *age > LIFETIME || is_stale(name))
        {
            if File::open(self.folder.join(name)).is_ok_and(|file| file.try_lock().is_ok()) {
                self.remove(name);
            }
        }
    }

    fn remove(&self, name: &str) {
        self.keys.iter().chain([&self.folder]).for_each(|folder| _ = std::fs::remove_file(folder.join(name)));
    }

    /// For a run from the start, after which the journals of earlier ones no longer describe the hosts.
    pub fn begin(self) -> Result<Slot> {
        self.sweep(|name| self.mismatch(name).is_none());
        let (mut id, mut key) = ([0; 4], Key::default());
        getrandom::fill(&mut id)
            .and(getrandom::fill(&mut key))
            .map_err(|error| Diagnostic::new(format!("cannot get random bytes: {error}")))?;
        Ok(Slot { store: self, id: hex::encode(id), key, lock: None })
    }

    /// `token` is `ID`, `ID:KEY`, or empty for the only journal of this command line.
    pub fn resume(self, token: &str) -> Result<(Slot, Vec<Entry>)> {
        self.sweep(|_| false);
        let (id, key) = token.split_once(':').map_or((token, None), |(id, key)| (id, Some(key)));
        let id = self.find(id)?;
        let (name, problem) =
            (self.name_of(&id), |problem: &str| refusal(format!("the journal {id} {problem}")));
        let path = self.folder.join(&name);
        let mut file = File::open(&path).map_err(|error| Diagnostic::io("read", &path, &error))?;
        // Another run may have put its own in that place meanwhile.
        let is_current = |file: &File| {
            file.metadata().ok().zip(path.metadata().ok()).is_some_and(|(a, b)| a.ino() == b.ino())
        };
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) || !is_current(&file) {
            return Err(problem("belongs to a run that is still going"));
        }
        let key =
            key.map(Into::into).or_else(|| std::fs::read_to_string(self.keys.as_ref()?.join(&name)).ok());
        let key = key.ok_or_else(|| problem("has no key here").hint("give all of the `--resume=ID:KEY` that the run printed; a key that it did not print goes at logout"))?;
        let key = hex::decode(key.trim())
            .ok()
            .and_then(|key| key.try_into().ok())
            .ok_or_else(|| problem("has another key"))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(|error| Diagnostic::io("read", &path, &error))?;
        let entries = sealed::open(&bytes, &name, &key).map_err(|reason| problem(&reason))?;
        Ok((Slot { store: self, id, key, lock: Some(file) }, entries))
    }

    fn find(&self, wanted: &str) -> Result<String> {
        let id_of = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
        let mut names: Vec<_> = names_in(&self.folder).into_iter().map(|(name, _)| name).collect();
        names.retain(|name| !name.ends_with(".new") && (wanted.is_empty() || id_of(name) == wanted));
        let own: Vec<_> =
            names.iter().filter(|name| self.mismatch(name).is_none()).map(|name| id_of(name)).collect();
        // The one that agrees in most is the likeliest to have been meant.
        let nearest = names
            .iter()
            .rev()
            .max_by_key(|name| SCOPE.iter().position(|other| self.mismatch(name) == Some(other)));
        match (&own[..], nearest) {
            ([id], _) => Ok(id.clone()),
            ([], Some(name)) => Err(refusal(format!(
                "the journal {} belongs to {}",
                id_of(name),
                self.mismatch(name).unwrap_or_default()
            ))
            .hint("repeat the command of the run that stopped")),
            ([], None) => Err(refusal("there is no journal to resume".into())
                .hint("a journal goes after a week, or when the same playbook and inventory are run again")),
            (several, _) => Err(refusal(format!("several runs have stopped: {}", several.join(", ")))
                .hint("choose one with `--resume=ID`")),
        }
    }
}

impl Slot {
    /// Puts a journal that starts with `entries` in place, whole or not at all.
    pub fn write(&mut self, entries: impl Iterator<Item = Entry>) -> io::Result<Writer> {
        let (name, folder) = (self.store.name_of(&self.id), &self.store.folder);
        let kept = self
            .store
            .keys
            .as_ref()
            .map(|keys| create(keys, &name)?.write_all(hex::encode(self.key).as_bytes()));
        if kept.is_some_and(|kept| kept.is_err()) {
            self.store.keys = None;
        }
        let draft = format!("{name}.new");
        let file = create(folder, &draft)?;
        // Some file systems have no locks.
        _ = file.try_lock();
        let lock = file.try_clone()?;
        let mut writer = Writer::new(file, &name, &self.key)?;
        let written =
            entries.into_iter().try_for_each(|entry| writer.add(&entry)).and_then(|()| writer.sync());
        written
            .and_then(|()| std::fs::rename(folder.join(&draft), folder.join(&name)))
            .inspect_err(|_| self.store.remove(&draft))?;
        self.lock = Some(lock);
        _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(writer)
    }

    pub fn remove(&self) {
        self.lock.iter().for_each(|_| self.store.remove(&self.store.name_of(&self.id)));
    }

    pub fn folder(&self) -> &Path {
        &self.store.folder
    }

    /// The flag that resumes the run. It has the key if that is kept nowhere, or if `with_key` says so.
    pub fn flag(&self, with_key: bool) -> String {
        let key = (with_key || self.store.keys.is_none()).then(|| format!(":{}", hex::encode(self.key)));
        format!("--resume={}{}", self.id, key.unwrap_or_default())
    }
}
