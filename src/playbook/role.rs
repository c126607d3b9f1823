//! A role as one entry uses it, and the variables that it gives.

use std::path::PathBuf;
use std::sync::Arc;

use super::keywords::Keywords;
use super::legacy::Legacy;
use crate::value::{Map, Text, Value};
use crate::vars::{Layer, Precedence};

pub struct Role {
    pub name: String,
    pub collection: Option<String>,
    pub path: PathBuf,
    /// The collections that its metadata lists, after its own.
    pub collections: Vec<Text>,
    pub defaults: Arc<Map>,
    /// From the `vars` folder.
    pub variables: Arc<Map>,
    /// From the `vars` keyword of the entry.
    pub entry_variables: Arc<Map>,
    pub parameters: Arc<Map>,
    pub dependencies: Vec<Arc<Role>>,
    pub allow_duplicates: bool,
    /// Whether the rest of the play sees its defaults and variables.
    pub public: bool,
    /// Entries with equal identities are the same role, which runs once on a host.
    pub identity: Value,
    pub(super) legacy: Legacy,
    pub is_from_task: bool,
    pub(super) keywords: Keywords,
    pub(super) tasks_file: Option<PathBuf>,
    pub(super) handlers_file: Option<PathBuf>,
    /// The entry point's name and its argument specification, if it is to be checked.
    pub(super) specification: Option<(String, Value)>,
}

impl Role {
    pub fn qualified_name(&self) -> String {
        match &self.collection {
            Some(collection) => format!("{collection}.{}", self.name),
            None => self.name.clone(),
        }
    }

    /// Direct and indirect dependencies, in the order in which they run.
    pub fn all_dependencies(&self) -> Vec<&Arc<Role>> {
        self.dependencies.iter().flat_map(|role| role.all_dependencies().into_iter().chain([role])).collect()
    }

    /// What the whole play sees of these roles.
    pub fn public_layers(roles: &[Arc<Role>]) -> Vec<Layer> {
        let mut layers = Vec::new();
        for role in roles.iter().filter(|role| role.public) {
            for role in role.all_dependencies().into_iter().chain([role]) {
                push(&mut layers, Precedence::OtherRoleDefaults, &role.defaults);
                push(&mut layers, Precedence::OtherRoleVars, &role.variables);
            }
        }
        layers
    }

    /// What the role's own tasks see. `outer` are the roles that led to it, innermost first.
    pub(super) fn add_own_layers(&self, outer: &[&Arc<Role>], layers: &mut Vec<Layer>) {
        let dependencies = self.all_dependencies();
        for role in dependencies.iter().chain(outer.iter().rev()) {
            push(layers, Precedence::RoleDefaults, &role.defaults);
        }
        for role in outer.iter().rev() {
            push(layers, Precedence::RoleVars, &role.entry_variables);
            push(layers, Precedence::RoleVars, &role.variables);
            push(layers, Precedence::RoleParameters, &role.parameters);
        }
        for role in dependencies {
            push(layers, Precedence::RoleVars, &role.variables);
        }
        push(layers, Precedence::RoleDefaults, &self.defaults);
        push(layers, Precedence::RoleVars, &self.variables);
        push(layers, Precedence::RoleVars, &self.entry_variables);
        push(layers, Precedence::RoleParameters, &self.parameters);
        layers.push(Layer::new(Precedence::Magic, Arc::new(self.magic_variables(outer))));
    }

    fn magic_variables(&self, outer: &[&Arc<Role>]) -> Map {
        let mut magic = Map::new()
            .with("role_name", &self.name)
            .with("role_path", self.path.as_path())
            .with(
                "role_uuid",
                uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_URL, self.name.as_bytes()).to_string(),
            )
            .with("ansible_role_name", self.qualified_name())
            .with("ansible_collection_name", self.collection.clone());
        // Only a role that includes or imports another counts as its parent.
        let inner = [self].into_iter().chain(outer.iter().map(|role| &***role));
        let outer: Vec<_> =
            inner.zip(outer).filter(|(inner, _)| inner.is_from_task).map(|(_, parent)| parent).collect();
        if !outer.is_empty() {
            magic.set(
                "ansible_parent_role_names",
                Value::list(outer.iter().map(|role| role.qualified_name())),
            );
            magic.set("ansible_parent_role_paths", Value::list(outer.iter().map(|role| role.path.as_path())));
        }
        magic
    }
}

fn push(layers: &mut Vec<Layer>, precedence: Precedence, variables: &Arc<Map>) {
    if !variables.is_empty() {
        layers.push(Layer::new(precedence, Arc::clone(variables)));
    }
}
