//! Reads the project's files, decrypting vaulted ones and parsing each only once.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::settings::{DuplicateKeys, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::value::{Origin, Source, Trust, Value, to_text};
use crate::vault::{self, Vault};
use crate::yaml::{self, Duplicates};

#[derive(Default)]
pub struct Loader {
    vault: Vault,
    events: Events,
    duplicates: Duplicates,
    cache: Mutex<HashMap<PathBuf, Cached>>,
}

struct Cached {
    /// A run can rewrite a file that it has already read.
    version: Version,
    source: Arc<Source>,
    yaml: Option<Value>,
}

/// A file's inode and the time of its last change, which unlike its other times nobody can set.
/// `None` while that is so recent that another change could get the same time.
type Version = Option<(u64, i64, i64)>;

/// The coarsest file systems keep times in steps of two seconds.
const SETTLED_SECONDS: i64 = 3;

impl Loader {
    pub fn new(vault: Vault, events: Events) -> Self {
        Self { vault, events, ..Self::default() }
    }

    pub fn with_settings(self, settings: &Settings) -> Self {
        let duplicates = match settings.duplicate_dict_key {
            DuplicateKeys::Warn => Duplicates::Warn,
            DuplicateKeys::Error => Duplicates::Refuse,
            DuplicateKeys::Ignore => Duplicates::Ignore,
        };
        Self { duplicates, ..self }
    }

    /// For whoever reads YAML that is in no file.
    pub fn duplicates(&self) -> Duplicates {
        self.duplicates
    }

    pub fn vault(&self) -> &Vault {
        &self.vault
    }

    /// A file's bytes, decrypted if it is vaulted.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        self.open(path).map(|(bytes, _)| bytes)
    }

    /// A file's text, decrypted if it is vaulted. A byte order mark and line ends are kept.
    pub fn source(&self, path: &Path) -> Result<Arc<Source>> {
        let version = version(path)?;
        if let Some(cached) =
            self.cache.lock().get(path).filter(|cached| version.is_some() && cached.version == version)
        {
            return Ok(Arc::clone(&cached.source));
        }
        let (bytes, secret) = self.open(path)?;
        let text = String::from_utf8(bytes).map_err(|error| not_utf8(path, &error, secret))?;
        let text = to_text(text.as_bytes()).into_owned();
        if let Some(cached) = self.cache.lock().get_mut(path)
            && (&cached.source.text, cached.source.secret) == (&text, secret)
        {
            cached.version = version;
            return Ok(Arc::clone(&cached.source));
        }
        let source = Arc::new(Source { path: path.to_owned(), text, secret });
        self.cache
            .lock()
            .insert(path.to_owned(), Cached { version, source: Arc::clone(&source), yaml: None });
        Ok(source)
    }

    /// A YAML or JSON file's one document, trusted.
    pub fn yaml(&self, path: &Path) -> Result<Value> {
        self.yaml_warning_to(path, &self.events)
    }

    /// As `yaml`, for a task, whose warnings have a way of their own.
    pub fn yaml_warning_to(&self, path: &Path, events: &Events) -> Result<Value> {
        let source = self.source(path)?;
        if let Some(value) = self.cache.lock().get(path).and_then(|cached| cached.yaml.clone()) {
            return Ok(value);
        }
        let value = yaml::load_with(&source, Trust::Trusted, events, self.duplicates)?;
        if let Some(cached) = self.cache.lock().get_mut(path).filter(|c| Arc::ptr_eq(&c.source, &source)) {
            cached.yaml = Some(value.clone());
        }
        Ok(value)
    }

    /// The bytes, and whether they were decrypted.
    pub fn open(&self, path: &Path) -> Result<(Vec<u8>, bool)> {
        let bytes = std::fs::read(path).map_err(|error| Diagnostic::io("read", path, &error))?;
        if !vault::is_encrypted(&bytes) {
            return Ok((bytes, false));
        }
        let plain = self.vault.decrypt(&bytes).map_err(|mut error| {
            error.message = format!("cannot open {}: {}", path.display(), error.message);
            error
        })?;
        Ok((plain, true))
    }
}

fn version(path: &Path) -> Result<Version> {
    let status = path.metadata().map_err(|error| Diagnostic::io("read", path, &error))?;
    let is_settled = jiff::Timestamp::now().as_second() - status.ctime() >= SETTLED_SECONDS;
    Ok(is_settled.then(|| (status.ino(), status.ctime(), status.ctime_nsec())))
}

fn not_utf8(path: &Path, error: &std::string::FromUtf8Error, secret: bool) -> Diagnostic {
    let bytes = error.as_bytes();
    let line = bytes.iter().take(error.utf8_error().valid_up_to()).filter(|byte| **byte == b'\n').count() + 1;
    let source = Arc::new(Source { path: path.to_owned(), text: to_text(bytes).into(), secret });
    Diagnostic::syntax(format!("{} is not UTF-8 text", path.display()))
        .at(&Origin::new(&source, line, 1))
        .hint("save it as UTF-8")
}
