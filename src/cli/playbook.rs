//! `rplay PLAYBOOK...`, which stands in for `ansible-playbook`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::flags::{InventoryFlags, RunFlags};
use super::request::{Request, Work};
use super::resume::ResumeFlags;
use super::secrets::VaultFlags;
use super::{run, secrets};
use crate::config::Settings;
use crate::diagnostic::Result;

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    listings: ListingFlags,
    #[command(flatten)]
    resume: ResumeFlags,
}

/// The playbooks and all that decides what a run of them does.
#[derive(Args)]
pub struct Selection {
    /// The playbooks to run, in order
    #[arg(value_name = "PLAYBOOK", required = true)]
    playbooks: Vec<PathBuf>,
    #[command(flatten)]
    inventory: InventoryFlags,
    #[command(flatten)]
    tasks: TaskFlags,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    vault: VaultFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Choosing tasks")]
struct TaskFlags {
    /// Run only tasks with these tags, separated by commas. Repeatable
    #[arg(short, long)]
    tags: Vec<String>,
    /// Skip tasks with these tags. Repeatable
    #[arg(long, value_name = "TAGS")]
    skip_tags: Vec<String>,
    /// Start at the task whose name matches
    #[arg(long, value_name = "NAME")]
    start_at_task: Option<String>,
    /// Ask before each task
    #[arg(long)]
    step: bool,
    /// Run notified handlers on failed hosts too
    #[arg(long)]
    force_handlers: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Instead of running")]
struct ListingFlags {
    /// List each play's hosts
    #[arg(long)]
    list_hosts: bool,
    /// List the tasks that would run
    #[arg(long)]
    list_tasks: bool,
    /// List the tags
    #[arg(long)]
    list_tags: bool,
    /// Only load the playbooks
    #[arg(long)]
    syntax_check: bool,
}

impl Selection {
    pub fn apply(self, settings: &mut Settings) -> (Vec<PathBuf>, VaultFlags) {
        self.inventory.apply(settings);
        self.run.apply(settings);
        add_tags(&mut settings.tags, &self.tasks.tags);
        add_tags(&mut settings.skip_tags, &self.tasks.skip_tags);
        settings.start_at_task = self.tasks.start_at_task;
        settings.step = self.tasks.step;
        settings.force_handlers |= self.tasks.force_handlers;
        (self.playbooks, self.vault)
    }
}

impl Flags {
    pub fn run(self, mut settings: Settings) -> Result<ExitCode> {
        let (playbooks, vault) = self.selection.apply(&mut settings);
        settings.resume = self.resume.into();
        run::choose_layout(&mut settings, &playbooks);
        let ListingFlags { list_hosts, list_tasks, list_tags, syntax_check } = self.listings;
        let (work, extra_vars) = (Work::Playbooks(playbooks), settings.extra_vars.clone());
        start(settings, &vault, Request { work, extra_vars, list_hosts, list_tasks, list_tags, syntax_check })
    }
}

/// Gathers the passwords, then runs.
pub fn start(mut settings: Settings, vault: &VaultFlags, request: Request) -> Result<ExitCode> {
    if !request.is_listing() {
        secrets::fill_passwords(&mut settings)?;
    }
    let vault = secrets::vault(&settings, vault)?;
    Ok(run::playbooks(settings, vault, request))
}

/// As in Ansible, the flags' tags join those of the configuration.
fn add_tags(tags: &mut Vec<String>, flags: &[String]) {
    for tag in flags.iter().flat_map(|list| list.split(',')).map(str::trim) {
        if !tags.iter().any(|known| known == tag) {
            tags.push(tag.to_owned());
        }
    }
}
