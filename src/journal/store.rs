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

/// Ends the name of a journal whose run had `-e`. The values may be secret, so not even a digest of them is in it.
const WITH_EXTRA_VARS: &str = ".extra";
/// Ends the name of a journal that is not yet in its place.
const DRAFT: &str = ".new";
/// Ends the name of an empty file, which says that a run from the start has come after the journal's.
const OVERTAKEN: &str = ".overtaken";

/// The journals of one user, as one command line sees them.
#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
    /// A folder in memory, which does not outlive the login.
    keys: Option<PathBuf>,
    scope: [String; 3],
    has_extra_vars: bool,
}

/// One journal's place and key.
pub struct Slot {
    store: Store,
    name: String,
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
    names.retain(|(name, _)| !name.ends_with(OVERTAKEN));
    names.sort_by_key(|(_, age)| *age);
    names
}

fn id_of(name: &str) -> &str {
    name.split('.').next().unwrap_or_default()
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
        let has_extra_vars = !settings.extra_vars.is_empty();
        Some(Self { folder: state.join("rplay/journals"), keys, scope, has_extra_vars })
    }

    /// What a journal belongs to, unless it is this command line.
    fn mismatch(&self, name: &str) -> Option<&'static str> {
        let mut parts = name.split('.').skip(1);
        self.scope.iter().zip(SCOPE).find_map(|(own, other)| (parts.next() != Some(own)).then_some(other))
    }

    fn is_free(&self, name: &str) -> bool {
        File::open(self.folder.join(name)).is_ok_and(|file| file.try_lock().is_ok())
    }

    /// Removes the journals that are too old, unless a run holds them. Gives the names of the younger ones.
    fn sweep(&self) -> Vec<String> {
        let (old, young): (Vec<_>, _) =
            names_in(&self.folder).into_iter().partition(|(_, age)| *age > LIFETIME);
        old.iter().filter(|(name, _)| self.is_free(name)).for_each(|(name, _)| self.remove(name));
        young.into_iter().map(|(name, _)| name).collect()
    }

    fn remove(&self, name: &str) {
        self.keys.iter().chain([&self.folder]).for_each(|folder| _ = std::fs::remove_file(folder.join(name)));
        _ = std::fs::remove_file(self.overtaken_mark(name));
    }

    fn overtaken_mark(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}{OVERTAKEN}"))
    }

    /// For a run from the start, after which the journals of the same command no longer describe the hosts.
    pub fn begin(self) -> Result<Slot> {
        for name in self.sweep().iter().filter(|name| self.mismatch(name).is_none() && self.is_free(name)) {
            // With other `-e`, the same playbook may have been another job altogether.
            if (self.has_extra_vars || name.ends_with(WITH_EXTRA_VARS)) && !name.ends_with(DRAFT) {
                _ = create(&self.folder, &format!("{name}{OVERTAKEN}"));
            } else {
                self.remove(name);
            }
        }
        let (mut id, mut key) = ([0; 4], Key::default());
        getrandom::fill(&mut id)
            .and(getrandom::fill(&mut key))
            .map_err(|error| Diagnostic::new(format!("cannot get random bytes: {error}")))?;
        let ending = if self.has_extra_vars { WITH_EXTRA_VARS } else { "" };
        let name = format!("{}.{}{ending}", hex::encode(id), self.scope.join("."));
        Ok(Slot { store: self, name, key, lock: None })
    }

    /// `token` is `ID`, `ID:KEY`, or empty for the only journal of this command line.
    pub fn resume(self, token: &str) -> Result<(Slot, Vec<Entry>)> {
        let (id, key) = token.split_once(':').map_or((token, None), |(id, key)| (id, Some(key)));
        let name = self.find(id)?;
        let problem = |problem: &str| refusal(format!("the journal {} {problem}", id_of(&name)));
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
        Ok((Slot { store: self, name, key, lock: Some(file) }, entries))
    }

    /// The name of the journal with this id, or without one, of the only journal that is this command line's.
    fn find(&self, wanted: &str) -> Result<String> {
        let mut names = self.sweep();
        names.retain(|name| !name.ends_with(DRAFT) && (wanted.is_empty() || id_of(name) == wanted));
        let (overtaken, own): (Vec<_>, _) = names
            .iter()
            .filter(|name| self.mismatch(name).is_none())
            .partition(|name| wanted.is_empty() && self.overtaken_mark(name).exists());
        let ids = |names: &[&String]| names.iter().map(|name| id_of(name)).collect::<Vec<_>>().join(", ");
        // The one that agrees in most is the likeliest to have been meant.
        let nearest = names
            .iter()
            .rev()
            .max_by_key(|name| SCOPE.iter().position(|other| self.mismatch(name) == Some(other)));
        match (&own[..], nearest) {
            ([name], _) => Ok((*name).clone()),
            ([], _) if !overtaken.is_empty() => Err(refusal(format!(
                "a run from the start has come after those that stopped: {}",
                ids(&overtaken)
            ))
            .hint("if that was another job, choose one with `--resume=ID`")),
            ([], Some(name)) => Err(refusal(format!(
                "the journal {} belongs to {}",
                id_of(name),
                self.mismatch(name).unwrap_or_default()
            ))
            .hint("repeat the command of the run that stopped")),
            ([], None) => Err(refusal("there is no journal to resume".into())
                .hint("a journal goes after a week, or when the same playbook and inventory are run again")),
            (several, _) => Err(refusal(format!("several runs have stopped: {}", ids(several)))
                .hint("choose one with `--resume=ID`")),
        }
    }
}

impl Slot {
    /// Puts a journal that starts with `entries` in place, whole or not at all.
    pub fn write(&mut self, entries: impl Iterator<Item = Entry>) -> io::Result<Writer> {
        let (name, folder) = (&self.name, &self.store.folder);
        let kept = self
            .store
            .keys
            .as_ref()
            .map(|keys| create(keys, name)?.write_all(hex::encode(self.key).as_bytes()));
        if kept.is_some_and(|kept| kept.is_err()) {
            self.store.keys = None;
        }
        let draft = format!("{name}{DRAFT}");
        let file = create(folder, &draft)?;
        // Some file systems have no locks.
        _ = file.try_lock();
        let lock = file.try_clone()?;
        let mut writer = Writer::new(file, name, &self.key)?;
        let written =
            entries.into_iter().try_for_each(|entry| writer.add(&entry)).and_then(|()| writer.sync());
        written
            .and_then(|()| std::fs::rename(folder.join(&draft), folder.join(name)))
            .inspect_err(|_| self.store.remove(&draft))?;
        self.lock = Some(lock);
        _ = std::fs::remove_file(self.store.overtaken_mark(name));
        _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(writer)
    }

    pub fn remove(&self) {
        self.lock.iter().for_each(|_| self.store.remove(&self.name));
    }

    /// The warning for a journal whose playbooks have been run from the start since.
    pub fn overtaken(&self) -> Option<Diagnostic> {
        let message = "the same playbooks have been run from the start since this run stopped, and may have changed its hosts";
        self.store.overtaken_mark(&self.name).exists().then(|| Diagnostic::new(message))
    }

    pub fn folder(&self) -> &Path {
        &self.store.folder
    }

    /// The flag that resumes the run. It has the key if that is kept nowhere, or if `with_key` says so.
    pub fn flag(&self, with_key: bool) -> String {
        let key = (with_key || self.store.keys.is_none()).then(|| format!(":{}", hex::encode(self.key)));
        format!("--resume={}{}", id_of(&self.name), key.unwrap_or_default())
    }
}
