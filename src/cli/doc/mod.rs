//! `rplay doc`, which stands in for `ansible-doc`.
//!
//! Most plugins keep their documentation in Python, so an installed ansible-core answers. Without one, or
//! when asked, the built-ins describe themselves.

mod entries;
mod text;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use clap::builder::PossibleValuesParser;

use super::flags::{Verbosity, replace};
use super::inventory::encode;
use super::{absolute, handover, own_binary, usage};
use crate::config::Settings;
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::names::{PluginKind, PluginName, Resolver};
use crate::plugins::{INSTALL_ANSIBLE, PluginLoader, builtins_of};
use crate::report;
use crate::value::{Map, PathText, Value};

const TYPES: [&str; 17] = [
    "become",
    "cache",
    "callback",
    "cliconf",
    "connection",
    "filter",
    "httpapi",
    "inventory",
    "keyword",
    "lookup",
    "module",
    "netconf",
    "role",
    "shell",
    "strategy",
    "test",
    "vars",
];

#[derive(Args)]
pub struct Flags {
    /// The plugins to describe. With --list, a namespace or a collection
    #[arg(value_name = "PLUGIN")]
    plugins: Vec<String>,
    /// Their type
    #[arg(short = 't', long = "type", value_name = "TYPE", default_value = "module", value_parser = PossibleValuesParser::new(TYPES))]
    kind: String,
    /// Describe rplay's built-ins, even if ansible-core is installed
    #[arg(long)]
    builtin: bool,
    /// Print JSON
    #[arg(short, long)]
    json: bool,
    /// List the plugins, each with its summary
    #[arg(short, long, group = "mode")]
    list: bool,
    /// List the plugins, each with its file
    #[arg(short = 'F', long = "list_files", group = "mode")]
    list_files: bool,
    /// Print a task to fill in
    #[arg(short, long, group = "mode")]
    snippet: bool,
    /// Describe every plugin of every type, as JSON
    #[arg(long, group = "mode")]
    metadata_dump: bool,
    /// With --metadata-dump, go on past a plugin that does not load
    #[arg(long)]
    no_fail_on_errors: bool,
    /// The entry point of a role
    #[arg(short, long, value_name = "NAME", group = "mode")]
    entry_point: Option<String>,
    /// A folder of roles. Repeatable
    #[arg(short, long, value_name = "FOLDER")]
    roles_path: Vec<PathBuf>,
    /// Folders of modules, separated by colons, to search first. Repeatable
    #[arg(short = 'M', long, value_name = "PATH")]
    module_path: Vec<String>,
    /// The folder that stands for the playbook's
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<PathBuf>,
    #[command(flatten)]
    verbosity: Verbosity,
}

impl Flags {
    /// `arguments` are those after `doc`.
    pub fn run(self, mut settings: Settings, arguments: &[OsString]) -> Result<()> {
        if !self.builtin {
            handover::to_ansible("doc", arguments, &settings)?;
        }
        if self.metadata_dump {
            return report::print(encode::json(&everything())?);
        }
        let Some(kind) = kind_named(&self.kind) else {
            let message = format!("rplay has no documentation of its own for the type `{}`", self.kind);
            return Err(Diagnostic::new(message).hint(self.way_to_more()));
        };
        if self.list || self.list_files {
            return self.print_list(kind);
        }
        if self.plugins.is_empty() {
            return Err(usage("name a plugin, or pass --list"));
        }
        super::flags::add_module_path(&mut settings, &self.module_path);
        replace(&mut settings.playbook_dir, self.playbook_dir.as_ref().map(|folder| Some(absolute(folder))));
        self.print_entries(kind, &PluginLoader::new(&settings, &[], &Events::default()))
    }

    fn way_to_more(&self) -> String {
        match self.builtin {
            true => "without --builtin, ansible-core is asked".into(),
            false => format!("ansible-core has the rest: {INSTALL_ANSIBLE}"),
        }
    }

    fn print_list(&self, kind: PluginKind) -> Result<()> {
        let binary = own_binary()?.to_text().into_owned();
        let is_wanted = |name: &str| {
            self.plugins.is_empty() || self.plugins.iter().any(|start| name.starts_with(&format!("{start}.")))
        };
        let rows: Vec<_> = full_names(kind)
            .into_iter()
            .filter(|(name, _)| is_wanted(name))
            .map(|(name, short)| {
                (name, if self.list { entries::of(kind, short).summary } else { binary.clone() })
            })
            .collect();
        if self.json {
            return report::print(encode::json(&rows.into_iter().collect::<Map>().into())?);
        }
        let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        rows.iter().try_for_each(|(name, said)| report::print(format!("{name:<width$} {said}")))
    }

    /// As in Ansible, a name that is not found is only a warning.
    fn print_entries(&self, kind: PluginKind, plugins: &PluginLoader) -> Result<()> {
        if self.snippet && kind != PluginKind::Module {
            return Err(usage("rplay has snippets only of modules").hint(self.way_to_more()));
        }
        let (known, mut documents) = (full_names(kind), Map::new());
        for written in &self.plugins {
            let builtin = plugins.builtin(kind, written);
            let Some((name, short)) = known.iter().find(|(_, short)| Some(**short) == builtin) else {
                let warning = Diagnostic::new(format!("{written} was not found among the built-ins"));
                let warning = warning.hint(self.way_to_more());
                let closest =
                    crate::diagnostic::closest(PluginName::parse(written).name, known.values().copied());
                report::warning(&match closest.filter(|closest| closest != written) {
                    Some(closest) => warning.hint(format!("did you mean `{closest}`?")),
                    None => warning,
                });
                continue;
            };
            if self.json {
                documents.set(written, document(kind, name, short));
            } else if self.snippet {
                report::print(text::snippet(name, &entries::of(kind, short)))?;
            } else {
                report::print(text::page(kind, name, &entries::of(kind, short)))?;
            }
        }
        if self.json { report::print(encode::json(&documents.into())?) } else { Ok(()) }
    }
}

fn kind_named(name: &str) -> Option<PluginKind> {
    PluginKind::ALL.into_iter().find(|kind| kind.to_string() == name)
}

/// Each built-in's short name, by its full one.
fn full_names(kind: PluginKind) -> BTreeMap<String, &'static str> {
    let full = |(name, homes): (&'static str, &[&str])| Some((format!("{}.{name}", homes.first()?), name));
    builtins_of(kind).into_iter().filter_map(full).collect()
}

fn document(kind: PluginKind, name: &str, short: &str) -> Map {
    let entry = entries::of(kind, short);
    let doc = Map::new()
        .with(if kind == PluginKind::Module { "module" } else { "name" }, short)
        .with("plugin_name", name)
        .with("collection", PluginName::parse(name).collection)
        .with("short_description", &entry.summary)
        .with("description", Value::list([&entry.summary]))
        .with("notes", Value::list(&entry.notes))
        .with("options", entry.options);
    Map::new()
        .with("doc", doc)
        .with("examples", Value::Null)
        .with("metadata", Value::Null)
        .with("return", Value::Null)
}

fn everything() -> Value {
    let kinds = TYPES.into_iter().filter_map(kind_named).map(|kind| {
        let documents =
            full_names(kind).into_iter().map(|(name, short)| (name.clone(), document(kind, &name, short)));
        (kind.to_string(), documents.collect::<Map>())
    });
    Map::new().with("all", kinds.collect::<Map>()).into()
}
