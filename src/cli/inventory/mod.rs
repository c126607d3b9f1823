//! `rplay inventory`, which stands in for `ansible-inventory`.

pub(super) mod encode;
mod view;

use std::path::PathBuf;

use clap::Args;

use self::view::View;
use super::absolute;
use super::flags::{InventoryFlags, Verbosity, replace};
use super::secrets::VaultFlags;
use super::{plain_events, secrets, usage};
use crate::config::{Loader, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::inventory::ALL;
use crate::project::Project;
use crate::report;

#[derive(Args)]
pub struct Flags {
    /// The group that --graph starts from
    #[arg(default_value = ALL)]
    group: String,
    /// Print every group and host, as an inventory script would
    #[arg(long)]
    list: bool,
    /// Print one host's variables
    #[arg(long)]
    host: Option<String>,
    /// Draw the groups and hosts as a tree
    #[arg(long)]
    graph: bool,
    /// Put variables in the tree
    #[arg(long)]
    vars: bool,
    /// Keep group variables with their groups
    #[arg(long)]
    export: bool,
    /// Print YAML instead of JSON
    #[arg(short, long)]
    yaml: bool,
    /// Print TOML instead of JSON
    #[arg(long, conflicts_with = "yaml")]
    toml: bool,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A folder whose group_vars and host_vars apply too
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<PathBuf>,
    #[command(flatten)]
    verbosity: Verbosity,
    #[command(flatten)]
    inventory: InventoryFlags,
    #[command(flatten)]
    vault: VaultFlags,
}

impl Flags {
    pub fn run(self, mut settings: Settings) -> Result<()> {
        if [self.list, self.graph, self.host.is_some()].iter().filter(|chosen| **chosen).count() != 1 {
            return Err(usage("choose one of `--list`, `--graph` and `--host`"));
        }
        self.inventory.apply(&mut settings);
        self.verbosity.apply(&mut settings);
        replace(&mut settings.playbook_dir, self.playbook_dir.as_ref().map(|folder| Some(absolute(folder))));
        let project = open(settings, &self.inventory, &self.vault)?;
        let (inventory, settings) = (project.variables.inventory(), &project.settings);
        let export = self.export || settings.inventory_export;
        // As for an ad-hoc command, the current folder stands for the playbook's.
        let folder = settings.playbook_dir.clone().or_else(|| (!export).then(|| absolute(".")));
        let view = View { inventory: &inventory, folders: folder.as_slice(), export };
        let text = self.describe(&view, &project.loader)?;
        match &self.output {
            Some(path) => {
                std::fs::write(path, text).map_err(|error| Diagnostic::io("write", path, &error))?
            }
            None => report::print(text)?,
        }
        Ok(())
    }

    fn describe(&self, view: &View, loader: &Loader) -> Result<String> {
        let data = match &self.host {
            _ if self.graph => return view.graph(&self.group, self.vars.then(|| loader.vault())),
            Some(pattern) => match &view.inventory.select(pattern)?[..] {
                [host] => view.host_variables(host)?.into(),
                _ => return Err(usage("You must pass a single valid host to --host parameter")),
            },
            None if self.yaml => view.nested()?,
            None if self.toml => view.tables()?,
            None => view.listing()?,
        };
        match (self.yaml, self.toml) {
            (true, _) => encode::yaml(&data),
            (_, true) => encode::toml(&data),
            _ => encode::json(&data),
        }
    }
}

/// The inventory with its plugins, for a command that is not a run.
pub fn open(settings: Settings, inventory: &InventoryFlags, vault: &VaultFlags) -> Result<Project> {
    let (events, vault) = (plain_events(&settings), secrets::vault(&settings, vault)?);
    Project::open(settings, vault, &events, &inventory.extra_vars, &[]).map_err(|mut errors| {
        let last = errors.pop().unwrap_or_else(|| Diagnostic::new("the inventory does not load"));
        errors.iter().for_each(report::diagnostic);
        last
    })
}
