//! A module's look on its host for a file that belongs to the controller.

use super::look::{self, Look};
use super::path_log::key;
use super::reader::Reader;
use super::verdict;
use crate::diagnostic::{Diagnostic, Note, Result};
use crate::modules::ModuleContext;
use crate::modules::footprint::{Touch, paths, remedy_on_host};
use crate::value::{Origin, to_path};

/// Warns if the path is the controller's, and the host has nothing there.
pub async fn check(
    reader: &dyn Reader,
    task: &ModuleContext,
    module: &str,
    path: &str,
    origin: Option<&Origin>,
) -> Result<()> {
    let origin = origin.or(task.origin.as_ref());
    let Some(reason) = why_the_controllers(reader, task, path) else { return Ok(()) };
    if verdict::is_silenced(reader, origin) {
        return Ok(());
    }
    task.scope.permit()?;
    if Box::pin(look::has(&task.host, path, Look::Path, reader.path_log())).await != Some(false) {
        return Ok(());
    }
    let (host, shown) = (&task.host.target().name, if task.scope.no_log() { "a file" } else { path });
    let problem =
        Diagnostic::new(format!("`{module}` looks on {host} for {shown}, which only the controller has"));
    let problem = problem.at(origin).note(reason.text, reason.origin.as_ref()).hint(remedy_on_host(module));
    verdict::report(reader, &task.scope, path, problem)
}

/// That the controller happens to have /usr/bin/docker too says nothing. The file must be the project's,
/// or one that this run made there.
fn why_the_controllers(reader: &dyn Reader, task: &ModuleContext, path: &str) -> Option<Note> {
    let (search, log) = (&task.template.site().search, reader.path_log());
    let shipped = || Note { text: "it is one of the project's own files".into(), origin: None };
    let Some(path) = key(path) else {
        return search.find("files", path).is_ok_and(|found| found.is_file()).then(shipped);
    };
    let reason = match log.maker_on_controller(&path) {
        Some(maker) => {
            Note { text: format!("it was made there by \"{}\"", maker.title), origin: maker.origin.clone() }
        }
        None if paths::is_in_project(&path, search) => shipped(),
        None => return None,
    };
    let sighting = log.find(&path, &task.host.target().name);
    let is_made_on_host = sighting.is_some_and(|sighting| sighting.entry.touch >= Touch::MakesFolder);
    (!is_made_on_host && to_path(&path).exists()).then_some(reason)
}
