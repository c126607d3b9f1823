//! `rplay config`, which stands in for `ansible-config`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Args, Subcommand, ValueEnum};

use super::flags::Verbosity;
use super::inventory::encode;
use super::{absolute, handover, plain_events, usage};
use crate::config::{Described, GalaxySettings, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::plugins::INSTALL_ANSIBLE;
use crate::report;
use crate::value::{Map, Value};

const TYPES: [&str; 13] = [
    "all",
    "base",
    "become",
    "cache",
    "callback",
    "cliconf",
    "connection",
    "httpapi",
    "inventory",
    "lookup",
    "netconf",
    "shell",
    "vars",
];

#[derive(Subcommand)]
pub enum Action {
    /// Show each setting's value and where it comes from
    Dump {
        #[command(flatten)]
        selection: Selection,
        /// Only the settings that are set
        #[arg(long, alias = "changed-only")]
        only_changed: bool,
        /// How to print them
        #[arg(short, long, default_value = "display")]
        format: Format,
    },
    /// Describe each setting, with its keys, variables and default
    List {
        #[command(flatten)]
        selection: Selection,
        /// How to print them
        #[arg(short, long, default_value = "yaml")]
        format: Format,
    },
    /// Print the configuration file
    View(Selection),
    /// Print a file to start from. Needs ansible-core
    Init(Foreign),
    /// Check the file against every installed plugin. Needs ansible-core
    Validate(Foreign),
}

#[derive(Args)]
pub struct Selection {
    /// Only these plugins of that type
    #[arg(value_name = "PLUGIN")]
    plugins: Vec<String>,
    /// The file to read, if not the usual one
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The general settings, or those of a type of plugin
    #[arg(short = 't', long = "type", value_name = "TYPE", default_value = "base", value_parser = PossibleValuesParser::new(TYPES))]
    kind: String,
    #[command(flatten)]
    verbosity: Verbosity,
}

#[derive(Args)]
pub struct Foreign {
    /// As for `ansible-config`
    #[arg(value_name = "ARGUMENTS", allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Display,
    Json,
    Yaml,
}

/// The general settings, and the plugins' by type and name.
#[derive(Default)]
struct Groups {
    general: Vec<Described>,
    plugins: BTreeMap<String, BTreeMap<String, Vec<Described>>>,
}

impl Action {
    /// `arguments` are those after `config`.
    pub fn run(self, arguments: &[OsString]) -> Result<()> {
        let text = match self {
            Self::Dump { selection, only_changed, format } => {
                let mut groups = selection.groups(arguments, only_changed)?;
                groups.general.sort_by_key(|setting| setting.name);
                match format {
                    Format::Display => groups.as_lines(),
                    _ => encoded(&groups.as_values(&selection.kind), format)?,
                }
            }
            Self::List { selection, format } => {
                encoded(&selection.groups(arguments, false)?.as_descriptions(), format)?
            }
            Self::View(selection) => return view(&selection.settings()?),
            Self::Init(_) | Self::Validate(_) => {
                handover::to_ansible("config", arguments, &Settings::default())?;
                return Err(
                    Diagnostic::new("this needs ansible-core, which was not found").hint(INSTALL_ANSIBLE)
                );
            }
        };
        report::print(text)
    }
}

impl Selection {
    fn settings(&self) -> Result<Settings> {
        let Some(path) = self.config.as_ref().map(absolute) else { return Settings::load() };
        if !path.is_file() {
            return Err(usage(format!("the configuration file {} does not exist", path.display())));
        }
        Settings::load_file(Some(&path))
    }

    fn groups(&self, arguments: &[OsString], only_changed: bool) -> Result<Groups> {
        let settings = self.settings()?;
        if self.kind != "base" {
            // Only Python knows the options of the installed plugins.
            handover::to_ansible("config", arguments, &settings)?;
        }
        plain_events(&settings);
        let mut groups = Groups::default();
        let is_wanted = |kind: &str| self.kind == "all" || self.kind == kind;
        if is_wanted("base") {
            groups.general.push(config_file(&settings));
        }
        for setting in settings.catalog().into_iter().chain(GalaxySettings::catalog(&settings)?) {
            match setting.plugin.clone() {
                _ if only_changed && setting.origin == "default" => {}
                None if is_wanted("base") => groups.general.push(setting),
                Some((kind, name))
                    if is_wanted(&kind) && (self.plugins.is_empty() || self.plugins.contains(&name)) =>
                {
                    groups.plugins.entry(kind).or_default().entry(name).or_default().push(setting);
                }
                _ => {}
            }
        }
        Ok(groups)
    }
}

fn config_file(settings: &Settings) -> Described {
    Described {
        name: "CONFIG_FILE",
        summary: "The configuration file that was read.",
        keys: Vec::new(),
        variables: Vec::new(),
        default: Value::Null,
        value: settings.config_file.as_deref().into(),
        origin: String::new(),
        plugin: None,
    }
}

impl Groups {
    fn as_lines(&self) -> String {
        let lines = |settings: &[Described]| -> String {
            settings.iter().map(|it| format!("{}({}) = {}\n", it.name, it.origin, it.value)).collect()
        };
        let mut text = lines(&self.general);
        for (kind, plugins) in &self.plugins {
            text += &format!("\n{}:\n{}\n", kind.to_uppercase(), "=".repeat(kind.len()));
            for (name, settings) in plugins {
                text += &format!("\n{name}:\n{}\n{}", "_".repeat(name.len()), lines(settings));
            }
        }
        text
    }

    fn as_values(&self, wanted: &str) -> Value {
        let entry = |it: &Described| -> Value {
            Map::new().with("name", it.name).with("origin", &it.origin).with("value", &it.value).into()
        };
        let mut entries: Vec<_> = self.general.iter().map(entry).collect();
        for (kind, plugins) in &self.plugins {
            let plugins = plugins.iter().map(|(name, settings)| {
                Value::from(Map::new().with(name, Value::list(settings.iter().map(entry))))
            });
            if wanted == "all" {
                entries.push(
                    Map::new().with(format!("{}_PLUGINS", kind.to_uppercase()), Value::list(plugins)).into(),
                );
            } else {
                entries.extend(plugins);
            }
        }
        Value::list(entries)
    }

    fn as_descriptions(&self) -> Value {
        let by_name = |settings: &[Described]| -> Map {
            settings.iter().filter(|it| !it.origin.is_empty()).map(|it| (it.name, description(it))).collect()
        };
        let mut all = by_name(&self.general);
        if !self.plugins.is_empty() {
            let kinds = self.plugins.iter().map(|(kind, plugins)| {
                (kind, plugins.iter().map(|(name, settings)| (name, by_name(settings))).collect::<Map>())
            });
            all.set("PLUGINS", kinds.collect::<Map>());
        }
        all.into()
    }
}

fn description(setting: &Described) -> Map {
    let keys = setting.keys.iter().filter_map(|key| key.split_once('.'));
    let mut entry = Map::new()
        .with("default", &setting.default)
        .with("description", setting.summary)
        .with("env", Value::list(setting.variables.iter().map(|name| Map::new().with("name", name))))
        .with(
            "ini",
            Value::list(keys.map(|(section, key)| Map::new().with("key", key).with("section", section))),
        );
    match setting.default {
        Value::Bool(_) => entry.set("type", "boolean"),
        Value::Int(_) => entry.set("type", "integer"),
        Value::List(_) => entry.set("type", "list"),
        _ => return entry,
    };
    entry
}

fn encoded(data: &Value, format: Format) -> Result<String> {
    if format == Format::Json { encode::json(data) } else { encode::yaml(data) }
}

fn view(settings: &Settings) -> Result<()> {
    let path = settings.config_file.as_ref().ok_or_else(|| {
        usage("there is no configuration file").hint("name one with --config or ANSIBLE_CONFIG")
    })?;
    report::print_bytes(&std::fs::read(path).map_err(|error| Diagnostic::io("read", path, &error))?)
}
