//! What overlays will do, as far as that shows without a run.

mod preview;
mod reach;
mod rehearsal;
mod unknown;

use std::sync::Arc;

pub use preview::preview;
pub use reach::check_reach;

use crate::diagnostic::Result;
use crate::inventory::is_localhost;
use crate::names::{PluginKind, Resolver};
use crate::playbook::{Keyword, Play, Task};
use crate::project::{Keywords, Project};
use crate::template::{Context, Site};
use crate::vars::{Layer, Variables};

fn hosts_of(project: &Project, play: &Play) -> Vec<Arc<str>> {
    project.play_pattern(play, &[]).and_then(|pattern| project.hosts_of(&pattern)).unwrap_or_default()
}

fn variables_of(
    project: &Project,
    task: &Task,
    host: &Arc<str>,
    role_layers: &[Layer],
    site: Site,
) -> Result<Variables> {
    let site = Site { search: task.level.search_path(), action: Some(task.action.clone()), ..site };
    let variables = project.variables.for_host(host, [role_layers, &task.level.layers()].concat(), site)?;
    project.playbooks.with_variable_files(&task.level, variables)
}

/// False where only the run can tell.
fn is_on_controller(project: &Project, task: &Task, context: &Context) -> bool {
    let keywords = Keywords { level: &task.level, context };
    let connection = || match keywords.text(Keyword::DelegateTo)? {
        Some(delegate) => Ok(is_localhost(&delegate).then(|| "local".to_owned())),
        None => Ok(context
            .variable("ansible_connection")?
            .map(|name| name.to_string())
            .or(keywords.text(Keyword::Connection)?)),
    };
    let connection: Result<Option<String>> = connection();
    connection.is_ok_and(|name| {
        name.is_some_and(|name| project.plugins.builtin(PluginKind::Connection, &name) == Some("local"))
    })
}
