//! The built-in plugins of every kind, and the collections in which Ansible keeps them.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::config::Layout;
use crate::host::BecomeMethod;
use crate::names::{CORE, PluginKind};
use crate::{inventory, lookups, modules, template};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConnectionPlugin {
    Local,
    Ssh,
    Docker,
    Podman,
    Kubectl,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Linear,
    Free,
    HostPinned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callback {
    Layout(Layout),
    /// The default layout, with results as YAML.
    Yaml,
    /// Wraps another layout in the events that ansible-runner reads.
    Runner,
    Aggregate(Aggregate),
}

/// The built-in callbacks that work beside the layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    ProfileTasks,
    ProfileRoles,
    Timer,
    Junit,
}

/// A plugin's name, its collections with the present one first, and what it means to rplay.
pub type Row<T> = (&'static str, &'static [&'static str], T);

pub const MITOGEN: &[&str] = &["serverscom.mitogen"];

pub const CONNECTIONS: &[Row<ConnectionPlugin>] = &[
    ("ssh", &[CORE], ConnectionPlugin::Ssh),
    ("local", &[CORE], ConnectionPlugin::Local),
    ("paramiko", &[CORE], ConnectionPlugin::Ssh),
    ("paramiko_ssh", &[CORE], ConnectionPlugin::Ssh),
    ("smart", &[CORE], ConnectionPlugin::Ssh),
    ("docker", &["community.docker", "community.general"], ConnectionPlugin::Docker),
    ("podman", &["containers.podman"], ConnectionPlugin::Podman),
    ("kubectl", &["kubernetes.core", "community.kubernetes"], ConnectionPlugin::Kubectl),
];

pub const BECOME_METHODS: &[Row<BecomeMethod>] = &[
    ("sudo", &[CORE], BecomeMethod::Sudo),
    ("su", &[CORE], BecomeMethod::Su),
    ("doas", &["community.general"], BecomeMethod::Doas),
];

/// Mitogen's strategies only change how Ansible connects, so they count as the plain ones.
pub const STRATEGIES: &[Row<Strategy>] = &[
    ("linear", &[CORE], Strategy::Linear),
    ("free", &[CORE], Strategy::Free),
    ("host_pinned", &[CORE], Strategy::HostPinned),
    ("debug", &[CORE], Strategy::Linear),
    ("mitogen", MITOGEN, Strategy::Linear),
    ("mitogen_linear", MITOGEN, Strategy::Linear),
    ("mitogen_free", MITOGEN, Strategy::Free),
    ("mitogen_host_pinned", MITOGEN, Strategy::HostPinned),
];

pub const CALLBACKS: &[Row<Callback>] = &[
    ("default", &[CORE], Callback::Layout(Layout::Default)),
    ("minimal", &[CORE], Callback::Layout(Layout::Minimal)),
    ("oneline", &[CORE], Callback::Layout(Layout::OneLine)),
    ("json", &["ansible.posix"], Callback::Layout(Layout::Json)),
    ("yaml", &["community.general"], Callback::Yaml),
    ("awx_display", &[CORE], Callback::Runner),
    ("jsonl", &["ansible.posix"], Callback::Layout(Layout::JsonLines)),
    ("debug", &["ansible.posix"], Callback::Layout(Layout::Debug)),
    ("profile_tasks", &["ansible.posix"], Callback::Aggregate(Aggregate::ProfileTasks)),
    ("profile_roles", &["ansible.posix"], Callback::Aggregate(Aggregate::ProfileRoles)),
    ("timer", &["ansible.posix"], Callback::Aggregate(Aggregate::Timer)),
    ("junit", &[CORE], Callback::Aggregate(Aggregate::Junit)),
];

/// Mitogen and ansible-runner install these in a configured folder. That file is the very plugin
/// that the built-in stands for, so it does not shadow it.
pub const INSTALLED_AS_FILES: [(PluginKind, &str); 5] = [
    (PluginKind::Strategy, "mitogen"),
    (PluginKind::Strategy, "mitogen_linear"),
    (PluginKind::Strategy, "mitogen_free"),
    (PluginKind::Strategy, "mitogen_host_pinned"),
    (PluginKind::Callback, "awx_display"),
];

const CACHES: [&str; 2] = ["jsonfile", "memory"];

/// A built-in's name, and the collections that have it.
pub type Known = (&'static str, &'static [&'static str]);

/// Every name of every built-in of this kind.
pub fn all(kind: PluginKind) -> Vec<Known> {
    fn of_rows<T>(rows: &[Row<T>]) -> Vec<Known> {
        rows.iter().map(|(name, collections, _)| (*name, *collections)).collect()
    }
    let in_core = |names: &[&'static str]| names.iter().map(|name| (*name, &[CORE] as &[_])).collect();
    match kind {
        PluginKind::Module | PluginKind::Action => modules::BUILTINS
            .iter()
            .flat_map(|module| {
                module.names.iter().map(|name| (*name, std::slice::from_ref(&module.collection)))
            })
            .collect(),
        PluginKind::ModuleUtils => Vec::new(),
        PluginKind::Filter | PluginKind::Test => template::built_in_spellings(kind),
        PluginKind::Lookup => lookups::ALL.iter().map(|lookup| (lookup.name, lookup.collections())).collect(),
        PluginKind::Connection => of_rows(CONNECTIONS),
        PluginKind::Become => of_rows(BECOME_METHODS),
        PluginKind::Strategy => of_rows(STRATEGIES),
        PluginKind::Callback => of_rows(CALLBACKS),
        PluginKind::Vars => in_core(&[inventory::VARS_PLUGIN]),
        PluginKind::Inventory => in_core(&inventory::FORMATS),
        PluginKind::Cache => in_core(&CACHES),
    }
}

/// The built-in with this short name.
pub fn find(kind: PluginKind, name: &str) -> Option<Known> {
    type ByName = HashMap<&'static str, &'static [&'static str]>;
    static INDEX: LazyLock<HashMap<PluginKind, ByName>> =
        LazyLock::new(|| PluginKind::ALL.map(|kind| (kind, all(kind).into_iter().collect())).into());
    INDEX.get(&kind)?.get_key_value(name).map(|(name, collections)| (*name, *collections))
}
