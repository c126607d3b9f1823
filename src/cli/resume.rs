//! Opens a run's journal: a new one, or that of the run which `--resume` goes on with.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use clap::builder::PossibleValuesParser;

use super::usage;
use crate::analysis;
use crate::config::{Choice, Resume, Settings};
use crate::diagnostic::Diagnostic;
use crate::event::Events;
use crate::executor::{Run, Unoptimized, run_playbooks};
use crate::host::Connections;
use crate::journal::{Journal, Saved, Store};
use crate::project::Project;
use crate::report;

#[derive(Args)]
#[command(next_help_heading = "Resuming")]
pub struct ResumeFlags {
    /// Go on where an earlier run of the same command stopped
    #[arg(long, value_name = "ID", num_args = 0..=1, require_equals = true, default_missing_value = "", conflicts_with = "check")]
    resume: Option<String>,
    /// Have the hosts that failed go on from this earlier task
    #[arg(long, value_name = "TASK", requires = "resume")]
    resume_at: Option<String>,
    /// If something that a finished task used has changed: keep its result, or go on from that task again
    #[arg(long, value_name = "CHOICE", requires = "resume", value_parser = PossibleValuesParser::new(["keep", "again"]))]
    resume_changed: Option<String>,
    /// If a command was under way: run it again, or count it as done
    #[arg(long, value_name = "CHOICE", requires = "resume", value_parser = PossibleValuesParser::new(["again", "done"]))]
    resume_command: Option<String>,
    /// Write the journal as the run goes, so that it outlives SIGKILL or a power cut
    #[arg(long)]
    journal: bool,
}

impl From<ResumeFlags> for Resume {
    fn from(flags: ResumeFlags) -> Self {
        let choice = |word: String| if word == "again" { Choice::Again } else { Choice::Keep };
        let (on_change, on_command) = (flags.resume_changed.map(choice), flags.resume_command.map(choice));
        Self {
            token: flags.resume,
            streams: flags.journal,
            at: flags.resume_at,
            on_change,
            on_command,
            seed: None,
        }
    }
}

/// `None` for a run without a journal.
fn store(settings: &Settings, paths: &[PathBuf]) -> Result<Option<Store>, Diagnostic> {
    let is_asked_for = settings.resume.streams || settings.resume.token.is_some();
    // Check mode changes nothing, and an ad-hoc command has one task.
    if settings.check || paths.is_empty() || !(settings.journal || is_asked_for) {
        return Ok(None);
    }
    match Store::new(settings, paths) {
        None if is_asked_for => Err(usage("there is no folder for journals").hint("set `XDG_STATE_HOME`")),
        store => Ok(store),
    }
}

/// Reads the journal that `--resume` names. That comes before the project is opened, which takes its seed.
pub fn read(settings: &mut Settings, paths: &[PathBuf]) -> Result<Option<Saved>, Diagnostic> {
    let Some(token) = &settings.resume.token else { return Ok(None) };
    let saved = store(settings, paths)?.map(|store| Saved::read(store, token)).transpose()?;
    settings.resume.seed = saved.as_ref().map(Saved::seed);
    Ok(saved)
}

pub async fn journal(
    project: &Arc<Project>,
    paths: &[PathBuf],
    saved: Option<Saved>,
) -> Result<Journal, Vec<Diagnostic>> {
    let settings = &project.settings;
    let Some(saved) = saved else {
        let Some(store) = store(settings, paths)? else { return Ok(Journal::off(project)) };
        let (journal, flag) = Journal::begin(project, store)?;
        flag.into_iter().for_each(|flag| {
            report::remark(format!("If this run is killed, repeat its command with {flag}"))
        });
        return Ok(journal);
    };
    // The rehearsal sets variables and adds hosts, so it has a project of its own.
    let quiet = Settings { step: false, ..Settings::clone(settings) };
    let rehearsed = Arc::new(Project::open(
        quiet,
        project.loader.vault().clone(),
        &Events::default(),
        &settings.extra_vars,
        paths,
    )?);
    let (rehearsal, stopped) = Journal::rehearsal(&rehearsed, saved)?;
    let playbooks = analysis::load(&rehearsed, paths)?;
    let run = Run::new(rehearsed, Connections::new(Events::default()), Box::new(Unoptimized), rehearsal);
    let ending = run_playbooks(Arc::clone(&run), playbooks).await;
    run.project.overlays.close();
    // Beyond the last result, a play may well lack what it needs.
    if let (Err(errors), true) = (ending, run.journal.has_results_left()) {
        return Err(errors);
    }
    Ok(Journal::resume(project, &run.journal, stopped)?)
}

/// A run whose hosts all succeeded has not, if results that it kept have turned out to be untrue.
pub fn require_true_results(run: &Run) -> Result<(), Diagnostic> {
    let Some(problem) = run.journal.outdated() else { return Ok(()) };
    if run.project.settings.resume.on_change == Some(Choice::Keep) {
        run.project.events.warn(problem.note("their results are kept", None));
        return Ok(());
    }
    Err(problem.hint(
        "resume once more: with `--resume-changed again` to have each host go on from its first such task, or with `--resume-changed keep` to keep the results",
    ))
}

const GO_ON: &str = "To go on where this run stopped, repeat its command with";

/// Gives the line that says how to resume the run.
pub fn close(run: &Run, has_succeeded: bool) -> Option<String> {
    run.journal.unreached().filter(|_| has_succeeded).into_iter().for_each(|it| run.project.events.warn(it));
    match run.journal.close(has_succeeded)? {
        Ok(flag) if run.journal.is_resumed() => Some(format!(
            "If a check has failed over an old result, `--resume-at TASK` repeats the task that gave it.\n{GO_ON} {flag}"
        )),
        Ok(flag) => Some(format!("{GO_ON} {flag}")),
        Err(problem) => {
            run.project.events.warn(problem.note("the run cannot be resumed", None));
            None
        }
    }
}
