//! Which machine a task runs on, as far as the playbook and the inventory tell.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::evaluate::Evaluator;
use super::symbols;
use super::trace::Side;
use crate::diagnostic::Result;
use crate::inventory::{self, ALL, Inventory, Name};
use crate::playbook::{Keyword, Task};
use crate::plugins::{ConnectionPlugin, PluginLoader, Provided};
use crate::template::syntax::{Form, Node};
use crate::value::{Map, Value};
use crate::vars::{Layer, Precedence};

const CONNECTION: &str = "ansible_connection";

/// What the inventory says of the connections of some hosts.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Local,
    Remote,
    /// Whatever the `connection` keyword or flag says.
    Unset,
}

/// A play's hosts, or a task's delegate.
#[derive(Clone)]
pub struct Targets {
    pub label: String,
    reach: Reach,
    /// The host whose variables stand for all.
    first: Option<Name>,
    /// What `delegate_to` would say in any other task, if this is one host.
    address: Option<String>,
}

/// Where one task runs.
pub struct Placement {
    pub side: Side,
    /// The pattern or the delegate.
    pub hosts: String,
    pub address: Option<String>,
}

impl Targets {
    /// Where a task runs that has no keyword of its own to say so.
    pub fn side(&self) -> Side {
        if self.reach == Reach::Local { Side::Controller } else { Side::Host }
    }
}

/// The inventory, and the groups that `add_host` has added to it.
pub struct Hosts {
    inventory: Inventory,
    plugins: Arc<PluginLoader>,
    run_time_groups: HashSet<String>,
}

impl Hosts {
    pub fn new(inventory: Inventory, plugins: Arc<PluginLoader>) -> Self {
        Self { inventory, plugins, run_time_groups: HashSet::new() }
    }

    pub fn note_add_host(&mut self, arguments: &Map) {
        let groups = ["groups", "group", "groupname"].iter().filter_map(|key| arguments.get(*key));
        let names = groups
            .flat_map(Value::one_or_many)
            .flat_map(|names| inventory::split_pattern(&names.to_string()));
        self.run_time_groups.extend(names.chain([ALL.into(), "*".into()]));
    }

    /// Of several things that a pattern may be, a local one wins: silence is safer than a false alarm.
    pub fn targets(&self, patterns: &[Value], label: String, folders: &[PathBuf]) -> Targets {
        let mut targets = Targets { label, reach: Reach::Unset, first: None, address: None };
        for pattern in patterns {
            let terms: Vec<_> = pattern
                .one_or_many()
                .iter()
                .flat_map(|term| inventory::split_pattern(&term.to_string()))
                .collect();
            let hosts = self.inventory.select(&format!("{},", terms.join(","))).unwrap_or_default();
            let reaches: Vec<_> = hosts.iter().map(|host| self.reach(host, folders)).collect();
            let grows = terms.iter().any(|term| self.run_time_groups.contains(term));
            if patterns.len() == 1 && matches!(hosts.as_slice(), [only] if **only == *targets.label) {
                targets.address = Some(targets.label.clone());
            }
            targets.first = targets.first.or(hosts.first().cloned());
            if !grows && !hosts.is_empty() && reaches.iter().all(|reach| *reach == Reach::Local) {
                return Targets { reach: Reach::Local, ..targets };
            }
            if reaches.contains(&Reach::Remote) {
                targets.reach = Reach::Remote;
            }
        }
        targets
    }

    fn is_local(&self, connection: &Value) -> bool {
        let name = connection.as_str().filter(|name| symbols::is_known(name));
        name.is_some_and(|name| {
            matches!(self.plugins.connection(name), Ok(Provided::Builtin(ConnectionPlugin::Local)))
        })
    }

    fn reach(&self, host: &str, folders: &[PathBuf]) -> Reach {
        let layers = self.inventory.host_layers(host, folders).unwrap_or_default();
        match layers.iter().rev().find_map(|layer| layer.variables.get(CONNECTION)) {
            Some(connection) if self.is_local(connection) => Reach::Local,
            Some(_) => Reach::Remote,
            None if inventory::is_localhost(host) => Reach::Local,
            None => Reach::Unset,
        }
    }

    /// The first host's variables, over those of every group for what it lacks. Its name stays unknown.
    pub fn layers(&self, targets: &Targets, folders: &[PathBuf]) -> Result<Vec<Layer>> {
        let mut layers = Vec::new();
        for group in self.inventory.graph().groups() {
            layers.extend(self.inventory.group_layers(&group.name, folders)?);
        }
        if let Some(host) = &targets.first {
            layers.extend(self.inventory.host_layers(host, folders)?);
        }
        let mut variables = self.inventory.combine(&layers);
        variables.retain(|name, _| !name.as_str().is_some_and(|name| name.starts_with("inventory_hostname")));
        variables.take(CONNECTION);
        Ok(vec![Layer::new(Precedence::Inventory, Arc::new(variables))])
    }

    pub fn place(&self, task: &Task, play: &Targets, evaluator: &mut Evaluator) -> Placement {
        let linter = evaluator.linter;
        let mut keyword =
            |keyword| task.level.settings(keyword).next().map(|setting| evaluator.value(&setting.value));
        let (delegates, connection) = (keyword(Keyword::DelegateTo), keyword(Keyword::Connection));
        let own_name = linter.symbols.unknown("inventory_hostname");
        let delegates =
            delegates.filter(|names| names.first().is_some_and(|name| name.is_truthy() && *name != own_name));
        let folders = [task.level.playbook_dir.to_path_buf()];
        let address = if delegates.is_some() { fixed_delegate(task, linter) } else { play.address.clone() };
        let targets = delegates.map_or_else(|| play.clone(), |names| self.delegate(&names, linter, &folders));
        let connections =
            connection.unwrap_or_else(|| vec![linter.project.settings.connection.as_str().into()]);
        let any_is_local = |names: &[Value]| names.iter().any(|name| self.is_local(name));
        let is_local = any_is_local(&evaluator.variable(&CONNECTION.into()))
            || targets.reach == Reach::Local
            || (targets.reach == Reach::Unset && any_is_local(&connections));
        Placement {
            side: if is_local { Side::Controller } else { Side::Host },
            hosts: targets.label,
            address,
        }
    }

    /// A delegate that cannot be told is one of the inventory's hosts.
    fn delegate(&self, names: &[Value], linter: &super::Linter, folders: &[PathBuf]) -> Targets {
        let label = names.first().map(|name| linter.symbols.spell(&name.to_string())).unwrap_or_default();
        let all_are_local = || {
            let mut hosts = self.inventory.graph().hosts().peekable();
            hosts.peek().is_some() && hosts.all(|host| self.reach(&host.name, folders) == Reach::Local)
        };
        match self.targets(names, label, folders) {
            targets
                if targets.first.is_none()
                    && names.iter().all(symbols::is_unknown)
                    && self.run_time_groups.is_empty()
                    && all_are_local() =>
            {
                Targets { reach: Reach::Local, ..targets }
            }
            targets => targets,
        }
    }
}

/// The task's `delegate_to`, if it means the same wherever it is written.
fn fixed_delegate(task: &Task, linter: &super::Linter) -> Option<String> {
    let written = task.level.settings(Keyword::DelegateTo).next()?.value.as_text()?;
    let unit = linter.project.templar.parse(written, Form::Inline).ok()?;
    let mut parts = unit.template.steps.iter().flat_map(|step| step.expr.walk());
    let reads_other = parts.any(|part| matches!(&part.node, Node::Name(name) if name.as_str() != "groups"));
    (!reads_other).then(|| written.to_string())
}
