//! The built-in inventory formats, and which sources each takes.

mod ini;
mod script;
mod toml;
mod tree;

use std::path::Path;
use std::sync::Arc;

use super::graph::UNGROUPED;
use super::{Graph, Shared, address};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::names::PluginKind;
use crate::value::{PathText, Source, Trust, Value, to_path};

pub use script::is_program;

pub const FORMATS: [&str; 7] = ["host_list", "advanced_host_list", "script", "auto", "yaml", "ini", "toml"];

pub fn is_host_list(source: &str) -> bool {
    source.contains(',') && !to_path(source).exists()
}

/// Adds a source's hosts to the graph. `false` if it is not of this format.
pub(super) fn parse(format: &str, source: &str, shared: &Shared, graph: &mut Graph) -> Result<bool> {
    let path = &to_path(source);
    let extension = path.extension().map(|extension| format!(".{}", extension.to_text().to_lowercase()));
    let extension = extension.as_deref();
    let is_yaml = extension
        .is_none_or(|ending| shared.settings.inventory_yaml_extensions.iter().any(|known| known == ending));
    let is_file = path.exists();
    let Some(builtin) = shared.plugins.builtin(PluginKind::Inventory, format) else {
        return shared.plugins.parse(format, source, graph);
    };
    match builtin {
        "host_list" if is_host_list(source) => host_list(source, None, graph)?,
        "advanced_host_list" if is_host_list(source) => host_list(source, Some(&shared.events), graph)?,
        "script" if script::is_program(path) => script::parse(path, shared, graph)?,
        "auto" if is_file && matches!(extension, Some(".yml" | ".yaml")) => {
            let document = document(path, shared)?;
            let Some(plugin) = document.get("plugin").and_then(Value::as_text) else { return Ok(false) };
            return shared.plugins.parse(plugin, source, graph).map_err(|error| error.at(plugin.origin()));
        }
        // A pipe can be read only once, so it is left to the commonest format.
        "yaml" if is_yaml && path.is_file() => match document(path, shared) {
            // Without an extension it is most likely INI, whose errors would be the useful ones.
            Ok(Value::Null | Value::Text(_) | Value::List(_)) | Err(_) if extension.is_none() => {
                return Ok(false);
            }
            document => tree::parse(&document?, &shared.events, graph)?,
        },
        "ini" if is_file && extension != Some(".toml") => ini::parse(&text(path, shared)?, graph)?,
        "toml" if is_file && extension == Some(".toml") => {
            tree::parse(&toml::document(&text(path, shared)?)?, &shared.events, graph)?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// With `ranges`, which takes the warnings, those are expanded.
fn host_list(list: &str, ranges: Option<&Events>, graph: &mut Graph) -> Result<()> {
    for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
        let (name, port) = address::split_port(entry);
        let (names, port) = match ranges {
            Some(events) if address::has_open_range(entry) => {
                events.warn(Diagnostic::new(format!(
                    "the range in `{entry}` has no end, so that is a host's name"
                )));
                (vec![entry.to_owned()], None)
            }
            Some(_) => address::expand(entry)?,
            None => (vec![name.to_owned()], port),
        };
        names.iter().try_for_each(|name| graph.add_host(name, Some(UNGROUPED), port))?;
    }
    Ok(())
}

/// The file's text, in the encoding that its byte order mark names, or else UTF-8.
fn text(path: &Path, shared: &Shared) -> Result<Arc<Source>> {
    let (bytes, secret) = shared.loader.open(path)?;
    Ok(Arc::new(Source { path: path.to_owned(), text: encoding_rs::UTF_8.decode(&bytes).0.into(), secret }))
}

fn document(path: &Path, shared: &Shared) -> Result<Value> {
    let source = text(path, shared)?;
    // The loader says where the bytes that are not UTF-8 are.
    let source =
        if source.text.contains(char::REPLACEMENT_CHARACTER) { shared.loader.source(path)? } else { source };
    crate::yaml::load_with(&source, Trust::Trusted, &shared.events, shared.loader.duplicates())
}
