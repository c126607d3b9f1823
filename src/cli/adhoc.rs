//! `rplay adhoc`, which stands in for `ansible`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::absolute;
use super::flags::{InventoryFlags, RunFlags, replace};
use super::request::{Request, Work};
use super::secrets::VaultFlags;
use super::{inventory, playbook, usage};
use crate::config::{Layout, Settings};
use crate::diagnostic::Result;
use crate::names::PluginName;
use crate::project::Project;
use crate::report;
use crate::value::{Map, Text, Trust, Value};

#[derive(Args)]
pub struct Flags {
    /// The hosts to run it on
    pattern: String,
    /// The module, if not command
    #[arg(short, long, value_name = "MODULE")]
    module_name: Option<String>,
    /// Its arguments, as name=value or JSON
    #[arg(short, long, allow_hyphen_values = true)]
    args: Option<String>,
    /// Run in the background, for at most this long
    #[arg(short = 'B', long, value_name = "SECONDS")]
    background: Option<u64>,
    /// How often to check on a background task; 0 for never
    #[arg(short = 'P', long, value_name = "SECONDS")]
    poll: Option<u64>,
    /// Fail the task after this long
    #[arg(long, value_name = "SECONDS")]
    task_timeout: Option<u64>,
    /// The folder that stands for the playbook's
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<PathBuf>,
    /// List the hosts instead
    #[arg(long)]
    list_hosts: bool,
    /// Print one line for each host
    #[arg(short, long, help_heading = "Output")]
    one_line: bool,
    /// Also write each host's result to a file in this folder
    #[arg(short, long, value_name = "FOLDER", help_heading = "Output")]
    tree: Option<PathBuf>,
    #[command(flatten)]
    inventory: InventoryFlags,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    vault: VaultFlags,
}

impl Flags {
    pub fn run(self, mut settings: Settings) -> Result<ExitCode> {
        self.inventory.apply(&mut settings);
        self.run.apply(&mut settings);
        replace(&mut settings.module_name, self.module_name);
        replace(&mut settings.module_args, self.args.map(Some));
        replace(&mut settings.poll_interval, self.poll);
        replace(&mut settings.task_timeout, self.task_timeout);
        replace(&mut settings.playbook_dir, self.playbook_dir.map(|folder| Some(absolute(folder))));
        settings.display.tree = self.tree.map(absolute);
        super::run::choose_layout(&mut settings, &[]);
        let display = &mut settings.display;
        let has_callback = display.layout != Layout::Default || display.runner_events;
        if self.one_line || !settings.bin_ansible_callbacks || !has_callback {
            display.layout = if self.one_line { Layout::OneLine } else { Layout::Minimal };
            (display.callback, display.runner_events) = (None, false);
        }
        if self.list_hosts {
            let project = inventory::open(settings, &self.inventory, &self.vault)?;
            return list_hosts(&project, &self.pattern).map(|()| ExitCode::SUCCESS);
        }
        let plays = plays(&settings, &self.pattern, self.background)?;
        let request = Request {
            work: Work::AdHoc { pattern: self.pattern, plays },
            extra_vars: self.inventory.extra_vars,
            list_hosts: false,
            list_tasks: false,
            list_tags: false,
            syntax_check: false,
        };
        playbook::start(settings, &self.vault, request)
    }
}

fn list_hosts(project: &Project, pattern: &str) -> Result<()> {
    let hosts = project.variables.inventory().require_hosts(pattern)?;
    report::print(format!("  hosts ({}):", hosts.len()))?;
    hosts.iter().try_for_each(|host| report::print(format!("    {host}")))
}

fn plays(settings: &Settings, pattern: &str, background: Option<u64>) -> Result<Value> {
    let (module, arguments) =
        (settings.module_name.as_str(), settings.module_args.as_deref().unwrap_or_default());
    let in_core = PluginName::parse(module).in_core();
    if in_core == Some("import_playbook") {
        return Err(usage(format!("`{module}` is not a valid action for an ad-hoc command")));
    }
    if arguments.is_empty() && matches!(in_core, Some("command" | "shell" | "raw" | "script")) {
        let error = usage(format!("No argument passed to {module} module"));
        let is_playbook = pattern.ends_with(".yml") || pattern.ends_with(".yaml");
        return Err(error.hint(if is_playbook {
            "to run a playbook, use `rplay PLAYBOOK`"
        } else {
            "give one with `-a`"
        }));
    }
    let json = Some(arguments)
        .filter(|text| text.starts_with('{'))
        .and_then(|text| crate::yaml::json::parse(text).ok());
    let mut task = Map::new().with(module, json.unwrap_or_else(|| Text::from(arguments).into()));
    if let Some(seconds) = background {
        task = task.with("async", seconds).with("poll", settings.poll_interval);
    }
    let play = Map::new()
        .with("name", "Ansible Ad-Hoc")
        .with("hosts", pattern)
        .with("gather_facts", false)
        .with("tasks", Value::list([task]));
    Ok(Value::list([play]).with_trust(Trust::Trusted))
}
