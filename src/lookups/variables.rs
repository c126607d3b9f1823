//! The lookups that ask about the run: its variables, hosts and settings.

use super::{Lookup, Request};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::inventory::Inventory;
use crate::pycompat::PythonRegex;
use crate::template::function::undefined;
use crate::value::Value;

pub const VARS: Lookup = Lookup {
    name: "vars",
    terms: "names",
    options: &[("default", "None")],
    summary: "The values of variables.",
    run: vars,
};

pub const VARNAMES: Lookup = Lookup {
    name: "varnames",
    terms: "regular expressions",
    options: &[],
    summary: "The names of the variables that match.",
    run: varnames,
};

pub const INVENTORY_HOSTNAMES: Lookup = Lookup {
    name: "inventory_hostnames",
    terms: "host patterns",
    options: &[],
    summary: "The names of the hosts that match.",
    run: inventory_hostnames,
};

pub const CONFIG: Lookup = Lookup {
    name: "config",
    terms: "names",
    options: &[
        ("on_missing", "'error'"),
        ("show_origin", "False"),
        ("plugin_type", "None"),
        ("plugin_name", "None"),
    ],
    summary: "The values of settings, such as `DEFAULT_FORKS`. A plugin's settings need the Python bridge.",
    run: config,
};

fn vars(request: &Request) -> Result<Vec<Value>> {
    let value = |name: &str| {
        let fallback = || Some(request.option("default")).filter(|default| !default.is_null());
        let found = request.context.partial_variable(name)?.or_else(fallback);
        Ok(found.unwrap_or_else(|| undefined(format!("No variable named '{name}' was found."))))
    };
    request.texts()?.into_iter().map(|name| value(name)).collect()
}

fn varnames(request: &Request) -> Result<Vec<Value>> {
    let (names, mut found) = (request.context.scope().names(), Vec::new());
    for pattern in request.texts()? {
        let pattern = PythonRegex::new(pattern)?;
        for name in &names {
            found.extend(pattern.is_found(name)?.then(|| name.into()));
        }
    }
    Ok(found)
}

fn inventory_hostnames(request: &Request) -> Result<Vec<Value>> {
    let patterns: Vec<_> = request.terms.iter().flat_map(Value::one_or_many).map(Value::to_string).collect();
    let groups = request.context.variable("groups")?.unwrap_or_default();
    let inventory = Inventory::of_groups(request.settings, &groups)?;
    Ok(inventory.select_limited(&patterns).unwrap_or_default().into_iter().map(Value::from).collect())
}

fn config(request: &Request) -> Result<Vec<Value>> {
    if request.given("plugin_type")?.or(request.given("plugin_name")?).is_some() {
        return Err(Diagnostic::of(Kind::Unsupported, "looking up a plugin's settings needs ansible-core"));
    }
    let (on_missing, shows_origin) = (request.text("on_missing")?, request.flag("show_origin")?);
    let mut values = Vec::new();
    for name in request.texts()? {
        let missing = || Diagnostic::new(format!("Unable to find setting {name}"));
        match (request.settings.by_name(name), on_missing.as_str()) {
            (Some((value, place)), "error" | "warn" | "skip") => {
                values.push(if shows_origin { vec![value, place.into()].into() } else { value })
            }
            (None, "error") => return Err(missing()),
            (None, "warn") => request.context.task_scope().warn_in_result(missing().at(request.call.origin)),
            (None, "skip") => {}
            _ => return Err(Diagnostic::new("`on_missing` must be `error`, `warn` or `skip`")),
        }
    }
    Ok(values)
}
