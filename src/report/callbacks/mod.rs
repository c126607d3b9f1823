//! The callbacks that join the report once the playbooks have loaded: built in, or written in Python.

mod junit;
mod messages;
mod python;
mod setup;
mod timing;
mod xml;

use std::path::PathBuf;

use self::python::Plugin;
pub use self::setup::Terminal;
use super::layouts;
use super::observer::{Observer, Options};
use crate::config::Settings;
use crate::diagnostic::{Diagnostic, Result};
use crate::plugins::{Aggregate, Callbacks};
use crate::project::Project;

pub struct Started {
    /// Replaces the built-in one.
    pub layout: Option<Box<dyn Observer>>,
    pub others: Vec<Box<dyn Observer>>,
    pub has_python: bool,
    pub wants_detail: bool,
}

/// A callback that cannot start may be one for an older Ansible, so the run goes on without it.
pub fn start(
    chosen: Callbacks,
    project: &Project,
    playbooks: &[PathBuf],
    terminal: Terminal,
) -> Result<Started> {
    let settings = &project.settings;
    let load = |callback, is_stdout| {
        Plugin::load(callback, setup::request(callback, is_stdout, settings, playbooks, terminal), project)
    };
    let pass_over = |error: Diagnostic| {
        project.events.warn(error.note("the run goes on without it", None));
        None
    };
    let stdout = match chosen.stdout.as_ref().map(|callback| (&callback.name, load(callback, true))) {
        Some((name, Ok(None))) => {
            let problem =
                Diagnostic::new(format!("`stdout_callback` names `{name}`, which is not a callback"));
            return Err(problem.hint("its `CallbackModule` has to extend `CallbackBase`"));
        }
        loaded => loaded.and_then(|(_, plugin)| plugin.unwrap_or_else(pass_over)),
    };
    let plugins: Vec<_> =
        chosen.python.iter().filter_map(|callback| load(callback, false).unwrap_or_else(pass_over)).collect();
    let has_python = stdout.is_some() || !plugins.is_empty();
    // These start their clocks, so they come after Python has started.
    let builtin = chosen.builtin.iter().map(|aggregate| builtin(*aggregate, settings));
    let mut others: Vec<_> =
        builtin.filter_map(|started| started.map_err(|error| project.events.warn(error)).ok()).collect();
    others.extend(plugins.into_iter().map(|plugin| Box::new(plugin) as _));
    Ok(Started {
        layout: stdout
            .map(|plugin| Box::new(plugin.into_layout(layouts::choose(&Options::of(settings)))) as _),
        others,
        has_python,
        wants_detail: has_python || chosen.builtin.contains(&Aggregate::Junit),
    })
}

fn builtin(aggregate: Aggregate, settings: &Settings) -> Result<Box<dyn Observer>> {
    Ok(match aggregate {
        Aggregate::ProfileTasks => Box::new(timing::ProfileTasks::new(settings)?),
        Aggregate::ProfileRoles => Box::new(timing::ProfileRoles::new(settings)),
        Aggregate::Timer => Box::new(timing::Timer::new()),
        Aggregate::Junit => Box::new(junit::Junit::new(settings)?),
    })
}
