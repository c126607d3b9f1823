//! The `first_found` lookup.

use super::{Lookup, Request};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::template::PathQuestion;
use crate::template::function::{mismatch, present};
use crate::value::{Map, PathText, Value, to_path};

pub const FIRST_FOUND: Lookup = Lookup {
    name: "first_found",
    terms: "names, or dictionaries of the options",
    options: &[("files", "[]"), ("paths", "[]"), ("skip", "False")],
    summary: "The path of the first file that exists on the controller.",
    run,
};

/// The names to try, and the options in force. A dictionary among the terms replaces them for what follows.
struct Search {
    names: Vec<String>,
    options: Map,
}

fn run(request: &Request) -> Result<Vec<Value>> {
    // Only single names are passed over. Without a whole option, the search would be another one.
    request.call.options.values().try_for_each(|option| present(option).map(drop))?;
    let mut search = Search { names: Vec::new(), options: request.call.options.clone() };
    if request.terms.is_empty() {
        search.add(&request.option("files"))?;
    }
    request.terms.iter().try_for_each(|term| search.add(term))?;
    let site = request.context.site();
    // Ansible looks for these words in the action as it is written, whichever module that is.
    let folder = match site.action.as_deref().unwrap_or_default() {
        action if action.contains("template") => "templates",
        action if action.contains("var") => "vars",
        _ => "files",
    };
    match find(request, folder, &search.names)? {
        Some(path) => Ok(vec![path]),
        None if search.options.get("skip").and_then(Value::to_switch) == Some(true) => Ok(Vec::new()),
        None => Err(Diagnostic::of(Kind::FileNotFound, "No file was found when using first_found.")
            .note(format!("looked for {}", search.names.join(", ")), None)
            .hint("set `skip: true` if there may be none")),
    }
}

fn find(request: &Request, folder: &str, names: &[String]) -> Result<Option<Value>> {
    let search = &request.context.site().search;
    let found =
        names.iter().enumerate().find_map(|(index, name)| Some((index, search.find(folder, name).ok()?)));
    for name in names.iter().take(found.as_ref().map_or(names.len(), |(index, _)| *index)) {
        let question = PathQuestion {
            has_fallback: found.is_some(),
            // A host never supplies templates or variables.
            is_data: folder == "files",
            ..PathQuestion::new("first_found", name, request.call.origin, false)
        };
        if request.context.kind_on_host(&question)?.flatten().is_some() {
            return Ok(Some(name.into()));
        }
    }
    Ok(found.map(|(_, path)| Value::from(&*path)))
}

impl Search {
    fn add(&mut self, term: &Value) -> Result<()> {
        match term {
            // A loop passes over names that need an undefined variable.
            Value::Undefined(_) => {}
            Value::List(terms) => terms.iter().try_for_each(|term| self.add(term))?,
            Value::Text(_) => self.add_files(term)?,
            Value::Map(options) => {
                self.options = Map::clone(options);
                self.add_files(options.get("files").unwrap_or(&Value::Null))?;
            }
            other => return Err(mismatch("each term", "text, a list or a dictionary", other)),
        }
        Ok(())
    }

    fn add_files(&mut self, files: &Value) -> Result<()> {
        let files = split(files, &[',', ';'])?;
        let paths = split(self.options.get("paths").unwrap_or(&Value::Null), &[',', ':', ';'])?;
        for path in &paths {
            self.names
                .extend(files.iter().map(|file| to_path(path).join(to_path(file)).to_text().into_owned()));
        }
        if paths.is_empty() {
            self.names.extend(files);
        }
        Ok(())
    }
}

fn split(names: &Value, separators: &[char]) -> Result<Vec<String>> {
    match names {
        Value::Null | Value::Undefined(_) => Ok(Vec::new()),
        Value::Text(text) => Ok(text.split(separators).map(str::to_owned).collect()),
        Value::List(list) => {
            Ok(list.iter().map(|names| split(names, separators)).collect::<Result<Vec<_>>>()?.concat())
        }
        other => Err(mismatch("a file's name", "text", other)),
    }
}
