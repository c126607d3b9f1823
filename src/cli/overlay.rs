//! `rplay overlay`: see what an overlay changes, make one, or write it out. None of these connects.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Args, Subcommand};

use super::playbook::Selection;
use super::{absolute, plain_events, run, secrets, usage};
use crate::analysis::overlays::{check_reach, preview};
use crate::config::{Loader, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Event;
use crate::overlay::{self, Export, Patch, Trees};
use crate::playbook::{Playbook, TASK_SYNTAX};
use crate::project::Project;
use crate::report;
use crate::vault::Vault;

type Fallible = Result<(), Vec<Diagnostic>>;

#[derive(Subcommand)]
pub enum Action {
    /// Print what each patch changes, as diffs. Takes the flags of a run
    Show(Box<Selection>),
    /// Print an overlay for an installer that was edited by hand
    From(FromFlags),
    /// Write a copy of the installer with the patches applied. Takes the flags of a run
    Export(Box<ExportFlags>),
}

#[derive(Args)]
pub struct FromFlags {
    /// The folder of the installer as its vendor gave it
    original: PathBuf,
    /// The folder of the edited copy
    edited: PathBuf,
    /// The playbook in ORIGINAL that the overlay is for, if it is in a subfolder
    #[arg(long, value_name = "FILE")]
    playbook: Option<PathBuf>,
}

#[derive(Args)]
pub struct ExportFlags {
    /// The new folder to write
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
    #[command(flatten)]
    selection: Selection,
}

impl Action {
    pub fn run(self, settings: Settings) -> Result<ExitCode> {
        match self {
            Self::Show(selection) => with_project(settings, *selection, show),
            Self::From(flags) => flags.run(&settings),
            Self::Export(flags) => {
                let into = absolute(&flags.into);
                with_project(settings, flags.selection, move |project, playbooks| {
                    export(project, playbooks, &into)
                })
            }
        }
    }
}

fn with_project(
    mut settings: Settings,
    selection: Selection,
    work: impl FnOnce(&Project, &[Playbook]) -> Fallible + Send + 'static,
) -> Result<ExitCode> {
    let (paths, vault) = selection.apply(&mut settings);
    if settings.overlays.as_ref().is_none_or(Vec::is_empty) {
        return Err(usage("no overlay is named").hint("add `--overlay FILE`"));
    }
    // A command line copied from a run may have these, which are about that run's report.
    (settings.diff, settings.display.events_file, settings.display.profile) = (false, None, false);
    let vault = secrets::vault(&settings, &vault)?;
    Ok(run::reported(settings, |settings, report| async move {
        let extra_vars = settings.extra_vars.clone();
        let project = Project::open(settings, vault, &report.events(), &extra_vars, &paths)?;
        let outcome = project.load(&paths).into_result().and_then(|playbooks| work(&project, &playbooks));
        project.overlays.close();
        outcome.map(|()| ExitCode::SUCCESS)
    }))
}

fn show(project: &Project, playbooks: &[Playbook]) -> Fallible {
    let mut errors = check_reach(project, playbooks);
    let (diffs, faults) = preview(project, playbooks);
    diffs.into_iter().for_each(|diff| project.events.emit(Event::Patched(diff)));
    errors.extend(
        faults
            .into_iter()
            .filter(|fault| !errors.iter().any(|it| it.origin == fault.origin))
            .collect::<Vec<_>>(),
    );
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn export(project: &Project, playbooks: &[Playbook], into: &Path) -> Fallible {
    let loader = &project.playbooks;
    let contexts = |patch: &Patch| {
        loader
            .play_of(patch, playbooks)
            .map_or(Ok(Vec::new()), |play| loader.host_contexts(&play.level, &play.roles))
    };
    let export =
        Export { decide: &|patch| loader.holds_before_the_run(patch, playbooks), contexts: &contexts };
    let (root, changed) = project.overlays.export(&export, into)?;
    let files: String = changed.iter().map(|name| format!("\n  patched {}", name.display())).collect();
    project.events.say(0, format!("Copied {} to {}{files}", root.display(), into.display()));
    Ok(())
}

impl FromFlags {
    fn run(self, settings: &Settings) -> Result<ExitCode> {
        let (original, edited) = (absolute(self.original), absolute(self.edited));
        if let Some(other) = [&original, &edited].into_iter().find(|folder| !folder.is_dir()) {
            return Err(usage(format!("{} is not a folder", other.display())));
        }
        let playbooks = match &self.playbook {
            None => original.clone(),
            Some(name) => {
                let mut places = [original.join(name), absolute(name)].into_iter();
                let found = places.find(|path| path.is_file() && path.starts_with(&original));
                let folder = found.as_deref().and_then(Path::parent).map(absolute);
                folder.ok_or_else(|| {
                    usage(format!("{} is no file in {}", name.display(), original.display()))
                })?
            }
        };
        let loader = Arc::new(Loader::new(Vault::default(), plain_events(settings)));
        let trees = Trees { original: &original, edited: &edited, playbooks: &playbooks };
        let (text, lacks) = overlay::derive(&trees, &loader, TASK_SYNTAX)?;
        report::print_bytes(text.as_bytes())?;
        lacks
            .iter()
            .for_each(|lack| report::diagnostic(&lack.clone().note("the overlay lacks this edit", None)));
        Ok(if lacks.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
