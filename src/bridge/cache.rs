//! The bridge as the source of fact caches that are not built in.

use super::Bridge;
use super::call::Call;
use super::scopes::map_leaves;
use crate::diagnostic::Result;
use crate::names::PluginKind;
use crate::plugins::Provided;
use crate::value::{Map, Value};
use crate::vars::CachePlugins;

impl CachePlugins for Bridge {
    fn find(&self, name: &str) -> Result<String> {
        self.ansible(&about(name))?;
        match self.plugins.provided::<()>(PluginKind::Cache, name, &[])? {
            Provided::Python(full_name) => Ok(full_name),
            Provided::Builtin(()) => Ok(name.to_owned()),
        }
    }

    fn read(&self, plugin: &str, host: &str) -> Result<Option<Map>> {
        let request = Map::new().with("name", plugin).with("host", host);
        let facts = Call::new(self, about(plugin)).make("read_cache", request)?;
        // A cache holds data, whatever marks of trust were stored with it.
        let facts = map_leaves(&facts, &mut |leaf| leaf.as_str().map_or_else(|| leaf.clone(), Value::from));
        Ok(facts.as_map().cloned())
    }

    fn write(&self, plugin: &str, host: &str, facts: &Map) -> Result<()> {
        let request = Map::new().with("name", plugin).with("host", host).with("facts", facts.clone());
        Call::new(self, about(plugin)).make("write_cache", request).map(drop)
    }
}

fn about(plugin: &str) -> String {
    format!("the cache plugin `{plugin}`")
}
