//! The bridge as the source of inventory and vars plugins.

use std::path::Path;
use std::sync::Arc;

use super::Bridge;
use super::call::{Call, field};
use crate::diagnostic::Result;
use crate::inventory::{Entities, Graph, Group, InventoryPlugins, PRIORITY, PluginVariables};
use crate::names::{PluginKind, Resolver};
use crate::value::{Map, Value};

impl InventoryPlugins for Bridge {
    fn builtin(&self, kind: PluginKind, name: &str) -> Option<&'static str> {
        self.plugins.builtin(kind, name)
    }

    fn parse(&self, plugin: &str, source: &str, graph: &mut Graph) -> Result<bool> {
        self.plugins.note_use(PluginKind::Inventory, plugin);
        let hosts: Map = graph.hosts().map(|host| (&host.name, Arc::clone(&host.variables))).collect();
        let request = Map::new()
            .with("name", plugin)
            .with("source", source)
            .with("cache", !self.settings.flush_cache)
            .with("sources", Value::list(&self.settings.inventory))
            .with("hosts", hosts)
            .with("groups", Value::list(graph.groups().map(describe)));
        let found = Call::new(self, format!("the inventory plugin `{plugin}`")).make("inventory", request)?;
        if !found.is_null() {
            add_to(graph, &found)?;
        }
        Ok(!found.is_null())
    }

    fn variables(&self, folder: &Path, entities: Entities, graph: &Graph) -> Result<PluginVariables> {
        let is_built_in = |name: &String| self.plugins.builtin(PluginKind::Vars, name).is_some();
        if self.settings.vars_plugins_enabled.iter().all(is_built_in)
            && !self.plugins.has_project_plugins(PluginKind::Vars)
        {
            return Ok(PluginVariables::default());
        }
        let request = Map::new().with("folder", folder);
        let request = match entities {
            Entities::Groups(names) => {
                let groups = names.iter().filter_map(|name| graph.group(name));
                request.with(
                    "groups",
                    groups.map(|group| (&group.name, Arc::clone(&group.variables))).collect::<Map>(),
                )
            }
            Entities::Host(name) => request
                .with("host", name)
                .with(
                    "variables",
                    graph.host(name).map(|host| Arc::clone(&host.variables)).unwrap_or_default(),
                )
                .with("member_of", Value::list(graph.groups_of(name))),
        };
        // Hosts that share their groups ask the same question.
        let key = (self.plugins.revision(), Value::from(request.clone()).repr());
        if let Some(known) = self.plugin_variables.lock().get(&key) {
            return Ok(known.clone());
        }
        let answer = Call::new(self, "a vars plugin".into()).make("vars", request)?;
        let part = |key| match answer.get(key) {
            Some(Value::Map(variables)) if !variables.is_empty() => Some(Arc::clone(variables)),
            _ => None,
        };
        let found = PluginVariables { below_files: part("below"), above_files: part("above") };
        self.plugin_variables.lock().insert(key, found.clone());
        Ok(found)
    }
}

fn describe(group: &Group) -> Map {
    Map::new()
        .with("name", &group.name)
        .with("variables", Arc::clone(&group.variables))
        .with("hosts", Value::list(&group.hosts))
        .with("children", Value::list(&group.children))
        .with("priority", group.priority)
}

/// `found` has the shape of the request, with only the variables that the plugin set.
fn add_to(graph: &mut Graph, found: &Value) -> Result<()> {
    let map = |value: Option<&Value>| value.and_then(Value::as_map).cloned().unwrap_or_default();
    for (name, variables) in map(found.get("hosts")) {
        graph.add_host(&name.to_string(), None, None)?;
        graph.set_host_variables(&name.to_string(), &map(Some(&variables)));
    }
    let groups = found.get("groups").map(Value::one_or_many).unwrap_or_default();
    groups.iter().try_for_each(|group| graph.add_group(field(group, "name")).map(drop))?;
    for group in groups {
        let name = graph.add_group(field(group, "name"))?;
        let listed = |key| group.get(key).into_iter().flat_map(Value::one_or_many).filter_map(Value::as_str);
        listed("hosts").try_for_each(|host| graph.add_host(host, Some(&name), None))?;
        for child in listed("children") {
            let child = graph.add_group(child)?;
            graph.add_child(&name, &child)?;
        }
        let mut variables = map(group.get("variables"));
        variables.extend(group.get("priority").map(|priority| (PRIORITY.into(), priority.clone())));
        graph.set_group_variables(&name, &variables)?;
    }
    Ok(())
}
