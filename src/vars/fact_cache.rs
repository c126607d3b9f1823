//! The fact cache: `jsonfile`, with one file for each host, or a plugin.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::config::Settings;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::Events;
use crate::names::{PluginKind, Resolver};
use crate::value::{Map, Value};
use crate::yaml::json::{self, JsonOptions};

/// The caches that are not built in.
pub trait CachePlugins: Send + Sync {
    /// The plugin's full name. Starts no Python.
    fn find(&self, name: &str) -> Result<String>;

    fn read(&self, plugin: &str, host: &str) -> Result<Option<Map>>;

    /// No facts at all remove the host.
    fn write(&self, plugin: &str, host: &str, facts: &Map) -> Result<()>;
}

/// As in Ansible, a cache that fails only gets a warning.
pub(super) struct FactCache {
    store: Store,
    events: Events,
}

enum Store {
    Files(JsonFiles),
    Plugin(String, Arc<dyn CachePlugins>),
}

impl FactCache {
    pub fn open(
        settings: &Settings,
        events: &Events,
        resolver: &dyn Resolver,
        plugins: Arc<dyn CachePlugins>,
    ) -> Result<Option<Self>> {
        let name = &settings.fact_caching;
        let store = match resolver.builtin(PluginKind::Cache, name) {
            Some("jsonfile") => Store::Files(JsonFiles::open(settings)?),
            Some(_) => return Ok(None),
            None => match plugins.find(name) {
                Ok(name) => Store::Plugin(name, plugins),
                Err(error) => {
                    events.warn(error.note("facts last for this run only", None));
                    return Ok(None);
                }
            },
        };
        Ok(Some(Self { store, events: events.clone() }))
    }

    pub fn read(&self, host: &str) -> Option<Map> {
        let facts = match &self.store {
            Store::Files(files) => files.read(host),
            Store::Plugin(name, plugins) => plugins.read(name, host),
        };
        facts.unwrap_or_else(|error| {
            self.events.warn(error);
            None
        })
    }

    pub fn write(&self, host: &str, facts: &Map) {
        let written = match &self.store {
            Store::Files(files) => files.write(host, facts),
            Store::Plugin(name, plugins) => plugins.write(name, host, facts),
        };
        written.unwrap_or_else(|error| self.events.warn(error));
    }
}

struct JsonFiles {
    folder: PathBuf,
    prefix: String,
    lifetime: Option<Duration>,
}

impl JsonFiles {
    fn open(settings: &Settings) -> Result<Self> {
        let folder = settings.fact_caching_connection.clone().ok_or_else(|| {
            Diagnostic::of(Kind::General, "the `jsonfile` fact cache needs a folder")
                .hint("set `fact_caching_connection`")
        })?;
        std::fs::create_dir_all(&folder).map_err(|error| Diagnostic::io("make", &folder, &error))?;
        let lifetime =
            (settings.fact_caching_timeout > 0).then(|| Duration::from_secs(settings.fact_caching_timeout));
        Ok(Self { folder, prefix: settings.fact_caching_prefix.clone(), lifetime })
    }

    /// `s1_` is the schema that ansible-core has used since 2.19.
    fn path(&self, host: &str) -> PathBuf {
        self.folder.join(format!("{}s1_{host}", self.prefix).replace('/', "_"))
    }

    fn read(&self, host: &str) -> Result<Option<Map>> {
        let path = self.path(host);
        let Ok(modified) = path.metadata().and_then(|file| file.modified()) else { return Ok(None) };
        if self.lifetime.is_some_and(|lifetime| modified.elapsed().unwrap_or_default() > lifetime) {
            return Ok(None);
        }
        let envelope = std::fs::read_to_string(&path).ok().and_then(|text| json::parse(&text).ok());
        let facts = envelope.and_then(|envelope| json::parse(envelope.get("__payload__")?.as_str()?).ok());
        let unreadable = || Diagnostic::new(format!("the cached facts in {} cannot be read", path.display()));
        facts.and_then(|facts| untagged(&facts).as_map().cloned()).map(Some).ok_or_else(unreadable)
    }

    fn write(&self, host: &str, facts: &Map) -> Result<()> {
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
