//! Walks the inventory's sources and finds the format of each.

use std::path::{Path, PathBuf};

use super::{Graph, Shared, formats};
use crate::config::{ControllerPath, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::PythonRegex;
use crate::value::{PathText, to_path};

pub fn read_all(shared: &Shared) -> Result<Graph> {
    let settings = &shared.settings;
    let mut graph = Graph::new(settings, &shared.events);
    let mut parsed = false;
    for source in settings.inventory.iter().filter(|source| !source.is_empty()) {
        if settings.inventory_given || to_path(source).exists() {
            parsed |= read(shared, &absolute(source), &mut graph)?;
        }
    }
    graph.begin_source(None);
    if parsed {
        graph.settle()?;
    } else if settings.unparsed_is_failed {
        return Err(Diagnostic::new("No inventory was parsed, please check your configuration and options."));
    } else if settings.inventory_unparsed_warning {
        shared.events.warn(Diagnostic::new("No inventory was parsed, only implicit localhost is available"));
    }
    Ok(graph)
}

/// The folders beside which `group_vars` and `host_vars` are looked for.
pub fn folders(settings: &Settings) -> Vec<PathBuf> {
    let paths =
        settings.inventory.iter().filter(|source| !source.is_empty() && !formats::is_host_list(source));
    let folder = |path: ControllerPath| {
        if path.is_dir() { Some(path.to_path_buf()) } else { path.parent().map(Path::to_owned) }
    };
    paths.map(ControllerPath::new).filter_map(folder).collect()
}

fn absolute(source: &str) -> String {
    if formats::is_host_list(source) {
        source.into()
    } else {
        ControllerPath::new(to_path(source)).to_text().into()
    }
}

/// Whether the source, or any file in it, was understood.
fn read(shared: &Shared, source: &str, graph: &mut Graph) -> Result<bool> {
    let outcome = if to_path(source).is_dir() {
        let mut parsed = false;
        for entry in folder_entries(&shared.settings, &to_path(source))? {
            parsed |= read(shared, &entry.to_text(), graph)?;
        }
        if parsed { Ok(()) } else { Err(Diagnostic::new("the folder holds no inventory")) }
    } else {
        read_one(shared, source, graph)
    };
    let Err(mut problem) = outcome else { return Ok(true) };
    problem.message = format!("Unable to parse {source} as an inventory source: {}", problem.message);
    problem.kind = Default::default();
    if shared.settings.any_unparsed_is_failed {
        return Err(problem);
    }
    shared.events.warn(problem);
    Ok(false)
}

/// Tries each enabled format. If none succeeds, the first to have claimed the source explains why.
fn read_one(shared: &Shared, source: &str, graph: &mut Graph) -> Result<()> {
    graph.begin_source(Some(source));
    let mut first_error = None;
    for format in &shared.settings.inventory_enabled {
        match formats::parse(format, source, shared, graph) {
            Ok(true) => return Ok(()),
            Ok(false) => {}
            Err(error) => _ = first_error.get_or_insert(error),
        }
    }
    Err(first_error.unwrap_or_else(|| match to_path(source).metadata() {
        Ok(_) => Diagnostic::new("no enabled format takes it"),
        Err(error) => {
            Diagnostic::new(error.to_string()).hint("a list of hosts needs a comma, as in `-i host,`")
        }
    }))
}

fn folder_entries(settings: &Settings, folder: &Path) -> Result<Vec<PathBuf>> {
    let patterns = settings.inventory_ignore_patterns.iter().map(|pattern| PythonRegex::new(pattern));
    let patterns = patterns.collect::<Result<Vec<_>>>()?;
    let mut entries = visible_entries(folder)?;
    entries.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_text();
        !["host_vars", "group_vars", "vars_plugins"].contains(&&*name)
            && !settings.inventory_ignore_extensions.iter().any(|ending| name.ends_with(ending))
            && !patterns.iter().any(|pattern| pattern.is_found(&name).unwrap_or(false))
    });
    Ok(entries)
}

/// A folder's entries in name order, without hidden ones.
pub fn visible_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let mut entries = entries.map_err(|error| Diagnostic::io("list", folder, &error))?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(|entry| entry.file_name());
    Ok(entries.iter().map(|entry| entry.path()).collect())
}
