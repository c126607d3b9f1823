//! The `jsonfile` fact cache: one file for each host.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use crate::config::Settings;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::Events;
use crate::names::{PluginKind, Resolver};
use crate::value::{Map, Value};
use crate::yaml::json::{self, JsonOptions};

pub(super) struct FactCache {
    folder: PathBuf,
    prefix: String,
    lifetime: Option<Duration>,
    events: Events,
}

impl FactCache {
    pub fn open(settings: &Settings, events: &Events, resolver: &dyn Resolver) -> Result<Option<Self>> {
        let name = &settings.fact_caching;
        match resolver.builtin(PluginKind::Cache, name) {
            Some("jsonfile") => {}
            Some(_) => return Ok(None),
            None => {
                events.warn(Diagnostic::new(format!(
                    "the fact cache `{name}` is not supported, so facts last for this run only"
                )));
                return Ok(None);
            }
        }
        let folder = settings.fact_caching_connection.clone().ok_or_else(|| {
            Diagnostic::of(Kind::General, "the `jsonfile` fact cache needs a folder")
                .hint("set `fact_caching_connection`")
        })?;
        std::fs::create_dir_all(&folder).map_err(|error| Diagnostic::io("make", &folder, &error))?;
        let lifetime =
            (settings.fact_caching_timeout > 0).then(|| Duration::from_secs(settings.fact_caching_timeout));
        Ok(Some(Self {
            folder,
            prefix: settings.fact_caching_prefix.clone(),
            lifetime,
            events: events.clone(),
        }))
    }

    /// `s1_` is the schema that ansible-core has used since 2.19.
    fn path(&self, host: &str) -> PathBuf {
        self.folder.join(format!("{}s1_{host}", self.prefix).replace('/', "_"))
    }

    pub fn read(&self, host: &str) -> Option<Map> {
        let path = self.path(host);
        let age = path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        if self.lifetime.is_some_and(|lifetime| age > lifetime) {
            return None;
        }
        let envelope = std::fs::read_to_string(&path).ok().and_then(|text| json::parse(&text).ok());
        let facts = envelope.and_then(|envelope| json::parse(envelope.get("__payload__")?.as_str()?).ok());
        let facts = facts.and_then(|facts| untagged(&facts).as_map().cloned());
        if facts.is_none() {
            self.events
                .warn(Diagnostic::new(format!("the cached facts in {} cannot be read", path.display())));
        }
        facts
    }

    pub fn write(&self, host: &str, facts: &Map) {
        if let Err(error) = self.replace(host, facts) {
            self.events.warn(error);
        }
    }

    fn replace(&self, host: &str, facts: &Map) -> Result<()> {
        let path = self.path(host);
        if facts.is_empty() {
            let removed =
                std::fs::remove_file(&path).or_else(|error| if path.exists() { Err(error) } else { Ok(()) });
            return removed.map_err(|error| Diagnostic::io("remove", &path, &error));
        }
        let payload = json::dump(&facts.clone().into(), &JsonOptions::default())?;
        let text = json::dump(&Map::new().with("__payload__", payload).into(), &JsonOptions::default())?;
        let written = tempfile::NamedTempFile::new_in(&self.folder).and_then(|mut file| {
            file.write_all(text.as_bytes())?;
            Ok(file.persist(&path)?)
        });
        written.map(drop).map_err(|error| Diagnostic::io("write", &path, &error))
    }
}

/// Ansible wraps a value that has an origin or trust. Both are dropped: a cache holds data.
fn untagged(value: &Value) -> Value {
    match (value, value.get("__ansible_type").and(value.get("value"))) {
        (_, Some(inner)) => untagged(inner),
        (Value::Map(map), None) => {
            map.iter().map(|(key, value)| (key, untagged(value))).collect::<Map>().into()
        }
        (Value::List(list), None) => Value::list(list.iter().map(untagged)),
        _ => value.clone(),
    }
}
