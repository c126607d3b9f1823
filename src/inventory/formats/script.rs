//! Programs that print an inventory as JSON.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use indexmap::IndexSet;

use crate::diagnostic::{Diagnostic, Result};
use crate::inventory::{Graph, Shared};
use crate::value::{Map, Trust, Value, to_text};
use crate::yaml::json;

/// The form of JSON in which a script marks unsafe and vaulted text.
const PROFILE: &str = "inventory_legacy";

/// Whether the file can be run. Plain text is often executable by accident, and must not reach a shell.
pub fn is_program(path: &Path) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
        && std::fs::File::open(path).and_then(|file| file.take(16).read_to_end(&mut start)).is_ok()
        && (start.starts_with(b"#!") || start.windows(2).any(|pair| pair == [0, 0]))
}

pub(super) fn parse(path: &Path, shared: &Shared, graph: &mut Graph) -> Result<()> {
    let listing = run(path, &["--list"], shared)?;
    let listing = map(&listing, "the script's output")?;
    let meta = listing.get("_meta").map(|meta| map(meta, "`_meta`")).transpose()?;
    if let Some(profile) =
        meta.and_then(|meta| meta.get("profile")).filter(|it| !it.is_null() && it.as_str() != Some(PROFILE))
    {
        return Err(Diagnostic::new(format!(
            "`_meta.profile` is {profile:?}, but the only one is '{PROFILE}'"
        )));
    }
    let known =
        meta.and_then(|meta| meta.get("hostvars")).map(|all| map(all, "`_meta.hostvars`")).transpose()?;
    let mut hosts = IndexSet::new();
    for (name, body) in listing.iter().filter(|(name, _)| name.as_str() != Some("_meta")) {
        hosts.extend(group(&name.to_text(), body, shared, graph)?);
    }
    for host in &hosts {
        let variables = match known {
            Some(known) => known.get(host.as_str()).cloned().unwrap_or_default(),
            None => run(path, &["--host", host], shared)?,
        };
        if !variables.is_null() {
            graph.set_host_variables(host, map(&variables, &format!("the variables of `{host}`"))?);
        }
    }
    Ok(())
}

/// Adds a group and returns its hosts.
fn group(name: &str, body: &Value, shared: &Shared, graph: &mut Graph) -> Result<Vec<String>> {
    let name = graph.add_group(name)?;
    let body = match body.as_map() {
        Some(body) if ["hosts", "vars", "children"].iter().any(|key| body.contains_key(*key)) => body.clone(),
        Some(_) => {
            shared
                .events
                .warn(Diagnostic::new(format!("Treating malformed group '{name}' as a host of that name")));
            Map::new().with("hosts", Value::list([&name])).with("vars", body.with_trust(Trust::Data))
        }
        None => Map::new().with("hosts", body),
    };
    let hosts = names(&body, "hosts", &name)?;
    hosts.iter().try_for_each(|host| graph.add_host(host, Some(&name), None))?;
    if let Some(variables) = body.get("vars") {
        graph.set_group_variables(&name, map(variables, &format!("`{name}.vars`"))?)?;
    }
    for child in names(&body, "children", &name)? {
        let child = graph.add_group(&child)?;
        graph.add_child(&name, &child)?;
    }
    Ok(hosts)
}

fn names(body: &Map, key: &str, group: &str) -> Result<Vec<String>> {
    match body.get(key) {
        None => Ok(Vec::new()),
        Some(Value::List(names)) => Ok(names.iter().map(Value::to_string).collect()),
        Some(Value::Map(named)) if key == "children" => Ok(named.keys().map(Value::to_string).collect()),
        Some(other) => {
            Err(Diagnostic::new(format!("`{group}.{key}` is a {}, not a list", other.type_name())))
        }
    }
}

fn map<'a>(value: &'a Value, what: &str) -> Result<&'a Map> {
    value.as_map().ok_or_else(|| Diagnostic::new(format!("{what} is a {}, not a map", value.type_name())))
}

/// What the script prints; null if nothing.
fn run(path: &Path, arguments: &[&str], shared: &Shared) -> Result<Value> {
    let output = Command::new(path).args(arguments).stdin(Stdio::inherit()).output().map_err(|error| {
        Diagnostic::io("run", path, &error)
            .hint("check the interpreter on its first line, and that the line ends in LF")
    })?;
    let complaint = to_text(&output.stderr);
    let failure = |message: String| match complaint.trim() {
        "" => Diagnostic::new(message),
        complaint => Diagnostic::new(message).note(complaint, None),
    };
    if !output.status.success() {
        return Err(failure(format!("the script ended with {}", output.status)));
    }
    let text =
        str::from_utf8(&output.stdout).map_err(|_| failure("the script's output is not UTF-8".into()))?;
    let value = if text.trim().is_empty() { Ok(Value::Null) } else { json::parse(text) };
    let value = value.map_err(|error| failure(format!("the script's output is not JSON: {error}")))?;
    if shared.settings.inventory_script_stderr && !complaint.trim().is_empty() {
        shared.events.warn(failure(format!("{} wrote to standard error", path.display())));
    }
    json::unmarked(&value, Trust::Trusted).map_err(|error| failure(error.message.clone()))
}
