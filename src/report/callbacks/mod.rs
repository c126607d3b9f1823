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
use crate::diagnostic::Result;
use crate::plugins::{Aggregate, Callbacks};
use crate::project::Project;

pub struct Started {
    /// Replaces the built-in one.
    pub layout: Option<Box<dyn Observer>>,
    pub others: Vec<Box<dyn Observer>>,
    pub has_python: bool,
    pub wants_detail: bool,
}

/// A callback that cannot start gets a warning, and the run goes on without it.
pub fn start(chosen: Callbacks, project: &Project, playbooks: &[PathBuf], terminal: Terminal) -> Started {
    let settings = &project.settings;
    let load = |callback, is_stdout| {
        Plugin::load(callback, setup::request(callback, is_stdout, settings, playbooks, terminal), project)
    };
    let stdout = chosen.stdout.as_ref().and_then(|callback| load(callback, true));
    let plugins: Vec<_> = chosen.python.iter().filter_map(|callback| load(callback, false)).collect();
    let has_python = stdout.is_some() || !plugins.is_empty();
    // These start their clocks, so they come after Python has started.
    let builtin = chosen.builtin.iter().map(|aggregate| builtin(*aggregate, settings));
    let mut others: Vec<_> =
        builtin.filter_map(|started| started.map_err(|error| project.events.warn(error)).ok()).collect();
    others.extend(plugins.into_iter().map(|plugin| Box::new(plugin) as _));
    Started {
        layout: stdout
            .map(|plugin| Box::new(plugin.into_layout(layouts::choose(&Options::of(settings)))) as _),
        others,
        has_python,
        wants_detail: has_python || chosen.builtin.contains(&Aggregate::Junit),
    }
}

fn builtin(aggregate: Aggregate, settings: &Settings) -> Result<Box<dyn Observer>> {
    Ok(match aggregate {
        Aggregate::ProfileTasks => Box::new(timing::ProfileTasks::new(settings)?),
        Aggregate::ProfileRoles => Box::new(timing::ProfileRoles::new(settings)),
        Aggregate::Timer => Box::new(timing::Timer::new()),
        Aggregate::Junit => Box::new(junit::Junit::new(settings)?),
    })
}
