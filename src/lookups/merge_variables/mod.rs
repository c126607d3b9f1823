//! The `merge_variables` lookup.

mod merger;

use self::merger::{Merger, choose};
use super::{Lookup, Request};
use crate::config::ini;
use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::PythonRegex;
use crate::value::{Map, Text, Value};

pub const MERGE_VARIABLES: Lookup = Lookup {
    name: "merge_variables",
    terms: "patterns",
    options: &[
        ("pattern_type", "None"),
        ("initial_value", "None"),
        ("override", "None"),
        ("groups", "None"),
        ("dict_merge", "'deep'"),
        ("list_merge", "'append'"),
        ("type_conflict_merge", "'replace'"),
        ("default_merge", "'replace'"),
        ("list_transformations", "[]"),
    ],
    summary: "The lists or dictionaries whose names match, merged in the order of the names.",
    run: merge_variables,
};

fn merge_variables(request: &Request) -> Result<Vec<Value>> {
    let pattern_type = setting(request, "pattern_type", &["regex", "prefix", "suffix"])?;
    let merger = Merger::new(request, setting(request, "override", &["error", "warn", "ignore"])?)?;
    let hosts = hosts(request)?;
    let mut results = Vec::new();
    for term in request.texts()? {
        let pattern = PythonRegex::new(&match pattern_type {
            "prefix" => format!("^{}", PythonRegex::escape(term)),
            "suffix" => format!("{}$", PythonRegex::escape(term)),
            _ => term.to_string(),
        })?;
        let mut merged = request.given("initial_value")?;
        for host in &hosts {
            for (name, value) in matching(request, host.as_ref(), &pattern)? {
                merged = Some(merger.add(merged, &name, value)?);
            }
        }
        results.push(merged.unwrap_or_default());
    }
    Ok(results)
}

/// An option that the environment and the configuration file can set too. The first word is the default.
fn setting(request: &Request, option: &str, words: &[&'static str]) -> Result<&'static str> {
    let in_environment = || std::env::var(format!("ANSIBLE_MERGE_VARIABLES_{}", option.to_uppercase())).ok();
    let mut given = request.optional_text(option)?.map(|text| text.to_string()).or_else(in_environment);
    if let (None, Some(path)) = (&given, &request.settings.config_file) {
        let text = std::fs::read_to_string(path).map_err(|error| Diagnostic::io("read", path, &error))?;
        let sections = ini::sections(&path.display().to_string(), text.trim_start_matches('\u{feff}'))?;
        given = sections.get("merge_variables_lookup").and_then(|section| section.get(option)).cloned();
    }
    choose(option, given.as_deref(), words)
}

/// Whose variables to search: the hosts of `groups`, or `None` for the task's own.
fn hosts(request: &Request) -> Result<Vec<Option<Value>>> {
    let groups: Vec<Value> = match request.given("groups")? {
        Some(Value::Text(text)) => text.split(',').map(|group| group.trim().into()).collect(),
        Some(groups) => groups.one_or_many().to_vec(),
        None => Vec::new(),
    };
    if groups.is_empty() {
        return Ok(vec![None]);
    }
    let members = request.context.variable("groups")?.unwrap_or_default();
    let members: Vec<_> =
        groups.iter().filter_map(|group| members.as_map()?.get(group)).flat_map(Value::one_or_many).collect();
    let all = request.context.expression(&Text::trusted("hostvars | list"))?;
    Ok(all.one_or_many().iter().filter(|host| members.contains(host)).cloned().map(Some).collect())
}

fn matching(request: &Request, host: Option<&Value>, pattern: &PythonRegex) -> Result<Vec<(Text, Value)>> {
    let ask = |expression: &str, name: &str| {
        let given = Map::new().with("_host", host.cloned()).with("_name", name);
        request.context.with_variables(given).expression(&Text::trusted(expression))
    };
    let mut names = match host {
        Some(_) => ask("hostvars[_host] | list", "")?.one_or_many().iter().map(Value::to_text).collect(),
        None => request.context.scope().names(),
    };
    names.sort_by(|left: &Text, right| left.as_str().cmp(right.as_str()));
    names.dedup();
    let mut found = Vec::new();
    for name in names {
        if pattern.is_found(&name)? {
            let value = match host {
                Some(_) => ask("hostvars[_host][_name]", &name)?,
                None => request.context.variable(&name)?.unwrap_or_default(),
            };
            found.push((name, value));
        }
    }
    Ok(found)
}
