//! Loads and runs playbooks, and turns how that ended into an exit code.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use super::request::{Request, Work};
use super::{exit_code, listing, names, resume};
use crate::analysis;
use crate::config::{ControllerPath, Settings};
use crate::diagnostic::Diagnostic;
use crate::event::{Event, Events};
use crate::executor::{Ending, Optimizer, Run, Unoptimized, run_playbooks};
use crate::host::Connections;
use crate::optimize::Optimizations;
use crate::playbook::Playbook;
use crate::plugins::PluginLoader;
use crate::project::Project;
use crate::report::{self, Reporting};
use crate::vault::Vault;

/// Templates, variables and includes recurse up to their documented limits.
const STACK_BYTES: usize = 256 << 20;
pub const INTERRUPTED: u8 = 99;

type Fallible<T> = Result<T, Vec<Diagnostic>>;

/// The layout has to be known before the report starts, and so before the project is opened.
pub fn choose_layout(settings: &mut Settings, playbooks: &[PathBuf]) {
    PluginLoader::new(settings, playbooks, &Events::default()).choose_layout(settings);
}

pub fn playbooks(settings: Settings, vault: Vault, request: Request) -> ExitCode {
    let last_line = Arc::<OnceLock<String>>::default();
    let code = reported(settings, |settings, report| {
        perform(settings, vault, request, report, Arc::clone(&last_line))
    });
    // Past the report, because it may have a key, which the log file must not get.
    last_line.get().into_iter().for_each(report::remark);
    code
}

/// Does `work` under a run's report.
pub fn reported<F>(settings: Settings, work: impl FnOnce(Settings, Reporting) -> F) -> ExitCode
where
    F: Future<Output = Fallible<ExitCode>> + Send + 'static,
{
    let report = match report::start(&settings) {
        Ok(started) => started,
        Err(error) => {
            report::diagnostic(&error);
            return exit_code(&error);
        }
    };
    let events = report.handle().events();
    settings.warnings.iter().for_each(|warning| events.warn(warning.clone()));
    let outcome = on_runtime(work(settings, report.handle()));
    let code = outcome.unwrap_or_else(|errors| {
        let code = errors.first().map_or(ExitCode::FAILURE, exit_code);
        errors.into_iter().for_each(|error| events.error(error));
        code
    });
    let is_whole = report.finish();
    if code == ExitCode::SUCCESS && !is_whole { ExitCode::FAILURE } else { code }
}

/// Runs work that may render templates or reach hosts.
pub fn on_runtime<T: Send + 'static>(
    work: impl Future<Output = Fallible<T>> + Send + 'static,
) -> Fallible<T> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_BYTES).enable_all().build();
    let runtime = runtime.map_err(|error| Diagnostic::new(format!("cannot start threads: {error}")))?;
    let outcome = runtime.block_on(runtime.spawn(work));
    // A question may still be waiting for the keyboard.
    runtime.shutdown_background();
    outcome.map_err(|error| Diagnostic::new(format!("rplay failed: {error}")))?
}

async fn perform(
    mut settings: Settings,
    vault: Vault,
    request: Request,
    report: Reporting,
    last_line: Arc<OnceLock<String>>,
) -> Fallible<ExitCode> {
    let events = report.events();
    let paths: &[PathBuf] = match &request.work {
        Work::Playbooks(paths) => paths,
        Work::AdHoc { .. } => &[],
    };
    let saved = if request.is_listing() { None } else { resume::read(&mut settings, paths)? };
    let project = Arc::new(Project::open(settings, vault, &events, &request.extra_vars, paths)?);
    let playbooks = load(&project, &request).inspect_err(|errors| {
        if request.syntax_check && names::is_standing_in() {
            errors.iter().filter_map(names::for_linters).for_each(report::remark);
        }
    })?;
    if request.is_listing() {
        report::print(listing::describe(&project, &playbooks, &request)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    project.bridge.start_if_expected();
    let optimizer: Box<dyn Optimizer> = if project.settings.no_optimize {
        Box::new(Unoptimized)
    } else {
        Box::new(Optimizations::new(&project.scope))
    };
    let journal = resume::journal(&project, paths, saved).await?;
    report.start_callbacks(&project, paths)?;
    let run = Run::new(project, Connections::new(events), optimizer, journal);
    let code = match run_until_interrupted(&run, playbooks).await {
        Ok(code) if code == ExitCode::SUCCESS => {
            resume::require_true_results(&run).map(|()| code).map_err(Into::into)
        }
        other => other,
    };
    if let Some(line) = resume::close(&run, code.as_ref().is_ok_and(|code| *code == ExitCode::SUCCESS)) {
        last_line.get_or_init(|| line);
    }
    run.connections.close().await;
    run.project.overlays.close();
    code
}

fn load(project: &Project, request: &Request) -> Fallible<Vec<Playbook>> {
    match &request.work {
        Work::Playbooks(paths) => {
            let load = if request.syntax_check { analysis::check_syntax } else { analysis::load };
            let playbooks = load(project, paths)?;
            project.variables.inventory().require_hosts("all")?;
            Ok(playbooks)
        }
        Work::AdHoc { pattern, plays } => {
            project.variables.inventory().require_hosts(pattern)?;
            let folder =
                ControllerPath::new(project.settings.playbook_dir.clone().unwrap_or_else(|| ".".into()));
            Ok(vec![project.playbooks.playbook_of(plays, &folder).into_result()?])
        }
    }
}

async fn run_until_interrupted(run: &Arc<Run>, playbooks: Vec<Playbook>) -> Fallible<ExitCode> {
    let listen =
        |kind| signal(kind).map_err(|error| Diagnostic::new(format!("cannot listen for signals: {error}")));
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    // In a task of its own, so that a signal is seen while a lookup blocks the run.
    let mut running = tokio::spawn(run_playbooks(Arc::clone(run), playbooks));
    let ending = tokio::select! {
        ending = &mut running => {
            let ending = ending.unwrap_or_else(|error| Err(Diagnostic::new(format!("rplay failed: {error}")).into()));
            // The other hosts must start nothing that the journal would miss.
            Some(ending.inspect_err(|_| run.project.scope.cancellation().cancel())?)
        }
        () = hangup(), if run.journal.is_recording() => None,
        _ = interrupt.recv() => None,
        _ = terminate.recv() => None,
    };
    Ok(ExitCode::from(match ending {
        Some(Ending::Succeeded) => 0,
        Some(Ending::HostsFailed) => 2,
        Some(Ending::HostsUnreachable) => 4,
        None => {
            run.project.scope.cancellation().cancel();
            running.abort();
            // Dropping the run's tasks is what ends their commands. A template that only computes is left behind.
            _ = tokio::time::timeout(Duration::from_secs(1), running).await;
            run.project.events.error(Diagnostic::new("User interrupted execution"));
            run.project.events.emit(Event::Interrupted);
            run.recap();
            INTERRUPTED
        }
    }))
}

/// Ends when the terminal goes, unless rplay is to outlive that, as under `nohup`.
async fn hangup() {
    // A program inherits that a signal is ignored, and so can tell. Starting it would hold up the run's thread.
    let ask = || std::process::Command::new("/bin/sh").args(["-c", "kill -s HUP $$"]).status();
    let has_survived = !matches!(tokio::task::spawn_blocking(ask).await, Ok(Ok(status)) if !status.success());
    match (!has_survived).then(|| signal(SignalKind::hangup())) {
        Some(Ok(mut hangups)) => _ = hangups.recv().await,
        _ => std::future::pending().await,
    }
}
