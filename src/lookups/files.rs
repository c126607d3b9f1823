//! The lookups that read or list the controller's files, and the one that reads a host's.

use std::path::{Path, PathBuf};

use super::{Lookup, Request};
use crate::diagnostic::Result;
use crate::pycompat::{is_space, name_matcher};
use crate::template::function::mismatch;
use crate::template::{FileOptions, PathQuestion};
use crate::value::{PathText, Value, to_path, to_text};

pub const FILE: Lookup = Lookup {
    name: "file",
    terms: "paths",
    options: &[("lstrip", "False"), ("rstrip", "True")],
    summary: "The contents of files on the controller.",
    run: |request| stripped(request, contents),
};

pub const REMOTE_FILE: Lookup = Lookup {
    name: "remote_file",
    terms: "paths",
    options: &[("host", "None"), ("lstrip", "False"), ("rstrip", "True")],
    summary: "The contents of files on the task's host or on `host`, under the task's `become`. Not in Ansible.",
    run: |request| stripped(request, remote_contents),
};

pub const UNVAULT: Lookup = Lookup {
    name: "unvault",
    terms: "paths",
    options: &[],
    summary: "The whole contents of files on the controller, vaulted or not.",
    run: |request| {
        request.texts()?.into_iter().map(|name| contents(request, name).map(Value::from)).collect()
    },
};

pub const FILEGLOB: Lookup = Lookup {
    name: "fileglob",
    terms: "patterns",
    options: &[],
    summary: "The controller's files whose names match, sorted. Only the last part of a pattern may have wildcards.",
    run: |request| {
        let found: Result<Vec<_>> =
            request.texts()?.into_iter().map(|pattern| glob(request, pattern)).collect();
        Ok(found?.concat().iter().map(|path| path.as_path().into()).collect())
    },
};

pub const TEMPLATE: Lookup = Lookup {
    name: "template",
    terms: "paths",
    options: &[
        ("template_vars", "{}"),
        ("trim_blocks", "True"),
        ("variable_start_string", "'{{'"),
        ("variable_end_string", "'}}'"),
        ("comment_start_string", "'{#'"),
        ("comment_end_string", "'#}'"),
        ("convert_data", "True"),
        ("jinja2_native", "True"),
    ],
    summary: "Template files on the controller, rendered. `convert_data` matters only under `--compat 2.18`.",
    run: template,
};

fn contents(request: &Request, name: &str) -> Result<String> {
    request.context.read_file(&request.file("files", name)).map(|contents| to_text(&contents.bytes).into())
}

fn remote_contents(request: &Request, path: &str) -> Result<String> {
    request
        .context
        .read_on_host(request.optional_text("host")?.as_deref(), path)
        .map(|bytes| to_text(&bytes).into())
}

fn stripped(request: &Request, contents: fn(&Request, &str) -> Result<String>) -> Result<Vec<Value>> {
    let (strips_start, strips_end) = (request.flag("lstrip")?, request.flag("rstrip")?);
    let stripped = |name: &str| {
        let text = contents(request, name)?;
        let text = if strips_start { text.trim_start_matches(is_space) } else { &text };
        Ok(if strips_end { text.trim_end_matches(is_space) } else { text }.into())
    };
    request.texts()?.into_iter().map(|name| stripped(name)).collect()
}

/// The matches in the first folder of the search path that has any.
fn glob(request: &Request, pattern: &str) -> Result<Vec<PathBuf>> {
    let here = matching_files(request, pattern);
    let question = PathQuestion::new("fileglob", pattern, request.call.origin, !here.is_empty());
    let on_host = request.context.matches_on_host(&question)?;
    Ok(on_host.map_or(here, |paths| paths.iter().map(|path| to_path(path)).collect()))
}

fn matching_files(request: &Request, pattern: &str) -> Vec<PathBuf> {
    let search = &request.context.site().search;
    let (folders, name) = match pattern.rsplit_once('/') {
        Some(("", name)) => (vec!["/".into()], name),
        Some((folder, name)) => (search.find_as_spelt("files", folder).into_iter().collect(), name),
        None => {
            (search.candidates("files", ".").iter().map(|folder| folder.to_path_buf()).collect(), pattern)
        }
    };
    folders.iter().map(|folder| files_in(folder, name)).find(|found| !found.is_empty()).unwrap_or_default()
}

fn files_in(folder: &Path, name: &str) -> Vec<PathBuf> {
    let matches = name_matcher(name);
    let entries = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| matches(&entry.file_name().to_text()));
    let mut files: Vec<_> = entries.map(|entry| entry.path()).filter(|path| path.is_file()).collect();
    files.sort();
    files
}

fn template(request: &Request) -> Result<Vec<Value>> {
    let variables = request.option("template_vars");
    let mut options = FileOptions {
        trim_blocks: request.flag("trim_blocks")?,
        convert_data: Some(request.flag("convert_data")?),
        variables: variables
            .as_map()
            .ok_or_else(|| mismatch("`template_vars`", "a dictionary", &variables))?
            .clone(),
        ..FileOptions::default()
    };
    for (name, _) in TEMPLATE.options {
        if let Some(delimiter) = options.delimiters.by_option(name) {
            *delimiter = request.text(name)?.to_string();
        }
    }
    let render = |name: &str| request.context.file_value(&request.file("templates", name), &options);
    request.texts()?.into_iter().map(|name| render(name)).collect()
}
