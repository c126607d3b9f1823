//! The shapes in which `rplay inventory` shows hosts and groups.

use std::collections::HashSet;
use std::path::PathBuf;

use super::encode;
use crate::cli::usage;
use crate::diagnostic::Result;
use crate::inventory::{ALL, Group, Inventory, Name, PRIORITY};
use crate::value::{Map, Value, to_text};
use crate::vault::Vault;

/// Variables that describe the inventory rather than coming from it.
const INTERNAL: [&str; 5] =
    ["inventory_file", "inventory_dir", "inventory_hostname", "inventory_hostname_short", "group_names"];

pub struct View<'a> {
    pub inventory: &'a Inventory,
    pub folders: &'a [PathBuf],
    pub export: bool,
}

/// The hosts within the limit, and those whose variables have been shown.
struct Hosts {
    chosen: HashSet<Name>,
    shown: HashSet<Name>,
}

impl View<'_> {
    pub fn host_variables(&self, host: &str) -> Result<Map> {
        let layers = match self.export {
            true => self.inventory.own_layers(host, self.folders)?,
            false => self.inventory.host_layers(host, self.folders)?,
        };
        let mut variables = self.inventory.combine(&layers);
        variables.retain(|name, _| !name.as_str().is_some_and(|name| INTERNAL.contains(&name)));
        Ok(variables)
    }

    fn group_variables(&self, group: &Group) -> Result<Map> {
        let mut variables = self.inventory.combine(&self.inventory.group_layers(&group.name, self.folders)?);
        variables
            .extend(group.priority.filter(|priority| *priority != 1).map(|n| (PRIORITY.into(), n.into())));
        Ok(variables)
    }

    /// A group's entry, without the parts that are empty.
    fn entry(&self, group: &Group, hosts: Value, children: Value) -> Result<Value> {
        let variables = if self.export { self.group_variables(group)? } else { Map::new() };
        Ok(without_empty([("children", children), ("hosts", hosts), ("vars", variables.into())]).into())
    }

    fn hosts(&self) -> Result<Hosts> {
        Ok(Hosts {
            chosen: self.inventory.select_limited(&[ALL])?.into_iter().collect(),
            shown: HashSet::new(),
        })
    }

    /// A group's own hosts by name. Each host's variables appear only the first time.
    fn host_entries(&self, group: &Group, hosts: &mut Hosts) -> Result<Value> {
        let mut entries = Map::new();
        for host in own_hosts(group).filter(|host| hosts.chosen.contains(*host)) {
            entries.set(
                host,
                if hosts.shown.insert(host.clone()) { self.host_variables(host)? } else { Map::new() },
            );
        }
        Ok(entries.into())
    }

    fn children<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = &'a Group> {
        group.children.iter().filter_map(|child| self.inventory.graph().group(child))
    }

    /// What an inventory script prints.
    pub fn listing(&self) -> Result<Value> {
        let chosen = self.hosts()?.chosen;
        let mut groups = Vec::new();
        for group in self.inventory.graph().groups() {
            let hosts = Value::list(own_hosts(group).filter(|host| chosen.contains(*host)));
            let entry = self.entry(group, hosts, Value::list(&group.children))?;
            groups.push((&group.name, encode::mark_unsafe(&entry, false)));
        }
        let variables = |host| Ok((host, encode::mark_unsafe(&self.host_variables(host)?.into(), true)));
        let hostvars =
            without_empty(chosen.iter().map(|host| variables(&**host)).collect::<Result<Vec<_>>>()?);
        let meta = Map::new().with("hostvars", hostvars).with("profile", "inventory_legacy");
        Ok(without_empty(groups).with("_meta", meta).into())
    }

    /// A YAML inventory.
    pub fn nested(&self) -> Result<Value> {
        let all = self.inventory.graph().group(ALL).into_iter().collect();
        self.nest(all, &mut self.hosts()?, &mut HashSet::new())
    }

    fn nest(&self, groups: Vec<&Group>, hosts: &mut Hosts, seen: &mut HashSet<Name>) -> Result<Value> {
        let mut entries = Map::new();
        for group in groups {
            if !seen.insert(group.name.clone()) {
                entries.set(&group.name, Map::new());
                continue;
            }
            let children = self.nest(self.children(group).collect(), hosts, seen)?;
            entries.update(&without_empty([(
                &group.name,
                self.entry(group, self.host_entries(group, hosts)?, children)?,
            )]));
        }
        Ok(entries.into())
    }

    /// A TOML inventory.
    pub fn tables(&self) -> Result<Value> {
        let mut hosts = self.hosts()?;
        let mut tables = Vec::new();
        for group in self.inventory.graph().groups() {
            let children = Value::list(group.children.iter().filter(|_| &*group.name != ALL));
            tables.push((&group.name, self.entry(group, self.host_entries(group, &mut hosts)?, children)?));
        }
        Ok(without_empty(tables).into())
    }

    /// A tree of groups and hosts. With a vault, their variables too.
    pub fn graph(&self, root: &str, vault: Option<&Vault>) -> Result<String> {
        let graph = self.inventory.graph();
        let unknown =
            || usage(format!("there is no group `{root}`")).suggest(root, graph.groups().map(|g| &*g.name));
        let mut lines = Vec::new();
        self.draw(graph.group(root).ok_or_else(unknown)?, 0, vault, &mut lines)?;
        Ok(lines.join("\n"))
    }

    fn draw(
        &self,
        group: &Group,
        depth: usize,
        vault: Option<&Vault>,
        lines: &mut Vec<String>,
    ) -> Result<()> {
        lines.push(branch(depth, format!("@{}:", group.name)));
        self.children(group).try_for_each(|child| self.draw(child, depth + 1, vault, lines))?;
        for host in own_hosts(group) {
            lines.push(branch(depth + 1, host));
            if let Some(vault) = vault {
                draw_variables(self.host_variables(host)?, depth + 2, vault, lines)?;
            }
        }
        vault.map_or(Ok(()), |vault| draw_variables(self.group_variables(group)?, depth + 1, vault, lines))
    }
}

/// The hosts that `all` lists itself are in another group too, and shown there.
fn own_hosts(group: &Group) -> impl Iterator<Item = &Name> {
    group.hosts.iter().filter(|_| &*group.name != ALL)
}

fn without_empty<K: Into<Value>>(entries: impl IntoIterator<Item = (K, Value)>) -> Map {
    entries.into_iter().filter(|(_, value)| value.is_truthy()).collect()
}

fn branch(depth: usize, text: impl std::fmt::Display) -> String {
    format!("{}{}{text}", "  |".repeat(depth), if depth > 0 { "--" } else { "" })
}

fn draw_variables(mut variables: Map, depth: usize, vault: &Vault, lines: &mut Vec<String>) -> Result<()> {
    variables.sort_by_cached_key(|name, _| name.to_string());
    for (name, value) in variables {
        let text = match &value {
            Value::Encrypted(vaulted) => {
                let plain = vault.decrypt(vaulted.as_bytes()).map_err(|error| error.at(vaulted.origin()))?;
                to_text(&plain).into_owned()
            }
            other => other.to_string(),
        };
        lines.push(branch(depth, format!("{{{name} = {text}}}")));
    }
    Ok(())
}
