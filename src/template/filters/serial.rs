//! JSON and YAML in and out.

use super::numbers::{number, truncated};
use super::ordering::sorted;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::{Call, Function, iterate, mismatch};
use crate::value::{Map, Text, Trust, Value, to_text};
use crate::yaml::json::JsonOptions;
use crate::yaml::{self, DumpOptions, json};

pub const FILTERS: &[Function] = &[
    Function::new("from_json", "profile=None", "Parses JSON", from_json),
    Function::new("from_yaml", "", "Parses one YAML document", |call| {
        call.input.as_str().map_or(Ok(call.input.clone()), |text| yaml::parse_with(text, duplicates(call)))
    })
    .lenient(),
    Function::new("from_yaml_all", "", "Parses a YAML stream into a list of documents", from_yaml_all),
    Function::new(
        "to_json",
        "profile=None, *, indent=None, sort_keys=False, **options",
        "JSON; also takes `separators`, `ensure_ascii` and `allow_nan`",
        to_json,
    ),
    Function::new(
        "to_nice_json",
        "indent=4, sort_keys=True, **options",
        "Indented, sorted JSON",
        to_nice_json,
    ),
    Function::new(
        "to_nice_yaml",
        "indent=4, *ignored, default_flow_style=False, **options",
        "YAML in block style; options as for `to_yaml`",
        to_yaml,
    ).showing_identity(),
    Function::new(
        "to_yaml",
        "*ignored, indent=None, default_flow_style=None, **options",
        "YAML; also takes `width`, `sort_keys`, `default_style`, `explicit_start`, `explicit_end`, `canonical` and `line_break`",
        to_yaml,
    ).showing_identity(),
    Function::new("tojson", "indent=None", "Sorted JSON that is safe inside HTML", to_html_json),
];

fn from_json(call: &Call) -> Result<Value> {
    let text = match &call.input {
        Value::Bytes(bytes) => to_text(bytes),
        _ => call.input_str()?.into(),
    };
    let value = json::parse(&text)?;
    call.caller.scope.check_utf8([&value])?;
    match call.optional_str("profile")? {
        Some("legacy" | "inventory_legacy") => json::unmarked(&value, Trust::Data),
        None | Some("tagless") => {
            if text.contains("__ansible_") && json::has_marks(&value) {
                let what = "JSON with `__ansible_unsafe` or `__ansible_vault` in it now needs a profile";
                call.old_value(what, "add `profile='legacy'`, which gives the marked text itself")?;
            }
            Ok(value)
        }
        Some(other) => Err(Diagnostic::new(format!("the profile `{other}` is not supported"))
            .hint("use `tagless`, `legacy` or `inventory_legacy`")),
    }
}

fn duplicates(call: &Call) -> yaml::Duplicates {
    call.caller.context.map(|context| context.loader().duplicates()).unwrap_or_default()
}

fn from_yaml_all(call: &Call) -> Result<Value> {
    match &call.input {
        Value::Text(text) => yaml::parse_all(text, duplicates(call)).map(Value::from),
        Value::Null => Ok(Vec::new().into()),
        other => Ok(other.clone()),
    }
}

fn unknown_option(name: &Value) -> Diagnostic {
    Diagnostic::new(format!("there is no parameter `{name}`"))
}

fn indented(call: &Call) -> Result<JsonOptions> {
    let options = JsonOptions::default();
    Ok(match call.get("indent") {
        Value::Null => options,
        Value::Text(unit) => JsonOptions { indent: Some(1), indent_unit: unit.to_string(), ..options },
        _ => JsonOptions { indent: Some(call.size("indent")?), ..options },
    })
}

fn json_options(call: &Call) -> Result<JsonOptions> {
    let mut options = JsonOptions { sort_keys: call.flag("sort_keys"), ..indented(call)? };
    for (name, value) in call.options.iter() {
        match name.as_str().unwrap_or_default() {
            "ensure_ascii" => options.ensure_ascii = value.is_truthy(),
            "separators" if value.is_null() => {}
            "separators" => match iterate(value)?.as_slice() {
                [Value::Text(comma), Value::Text(colon)] => {
                    options.separators = Some((comma.to_string(), colon.to_string()))
                }
                _ => return Err(mismatch("`separators`", "a pair of strings", value)),
            },
            "allow_nan" if !value.is_truthy() && !is_finite(&call.input) => {
                return Err(Diagnostic::new("JSON has no infinity and no NaN"));
            }
            // Values are plain and decrypted by now, so these have nothing left to decide.
            "allow_nan" | "check_circular" | "skipkeys" | "preprocess_unsafe" | "vault_to_text"
            | "profile" => {}
            _ => return Err(unknown_option(name)),
        }
    }
    Ok(options)
}

fn is_finite(value: &Value) -> bool {
    match value {
        Value::Float(number) => number.is_finite(),
        Value::List(list) => list.iter().all(is_finite),
        Value::Map(map) => map.values().all(is_finite),
        _ => true,
    }
}

fn to_json(call: &Call) -> Result<Value> {
    call.optional_str("profile")?;
    json::dump(&call.input, &json_options(call)?).map(Value::from)
}

fn to_nice_json(call: &Call) -> Result<Value> {
    let separators = Some((",".into(), ": ".into()));
    json::dump(&call.input, &JsonOptions { separators, ..json_options(call)? }).map(Value::from)
}

fn to_html_json(call: &Call) -> Result<Value> {
    let text = json::dump(&sorted_by_key(&call.input)?, &indented(call)?)?;
    let escape = |text: String, letter: char| text.replace(letter, &format!("\\u{:04x}", u32::from(letter)));
    Ok(Text::from("<>&'".chars().fold(text, escape)).into_markup().into())
}

/// Jinja sorts keys as they are, where Ansible sorts their text.
fn sorted_by_key(value: &Value) -> Result<Value> {
    Ok(match value {
        Value::List(list) => list.iter().map(sorted_by_key).collect::<Result<Vec<_>>>()?.into(),
        Value::Map(map) => {
            let entries = map.iter().map(|(key, item)| Ok((key.clone(), sorted_by_key(item)?)));
            Map::from_iter(sorted(entries.collect::<Result<_>>()?, false)?).into()
        }
        other => other.clone(),
    })
}

fn to_yaml(call: &Call) -> Result<Value> {
    let whole =
        |value: &Value| Ok::<_, Diagnostic>(truncated(number(value)?)?.clamp(-1, i32::MAX.into()) as i32);
    let flow_style = call.given("default_flow_style").map(Value::is_truthy);
    let indent = call.given("indent").map_or(Ok(2), whole)?;
    let mut options = DumpOptions { indent, flow_style, anchors: true, ..DumpOptions::default() };
    let mut input = call.input.clone();
    for (name, value) in call.options.iter().filter(|(_, value)| !value.is_null()) {
        match name.as_str().unwrap_or_default() {
            "width" => options.width = whole(value)?,
            "sort_keys" => options.sort_keys = value.is_truthy(),
            "explicit_start" => options.explicit_start = value.is_truthy(),
            "explicit_end" => options.explicit_end = value.is_truthy(),
            "canonical" => options.canonical = value.is_truthy(),
            "default_style" => options.scalar_style = value.as_str().and_then(|style| style.chars().next()),
            "line_break" => options.line_break = value.to_string(),
            "vault_behavior" => input = with_vaults(&input, &value.to_string(), call)?,
            "encoding" if value.to_string().eq_ignore_ascii_case("utf-8") => {}
            "encoding" | "version" | "tags" => {
                return Err(Diagnostic::new(format!("`{name}={value:?}` is not supported")));
            }
            _ => return Err(unknown_option(name)),
        }
    }
    yaml::dump(&input, &options).map(Value::from)
}

/// Applies `vault_behavior` to the inline vault values, which have been decrypted on their way here.
fn with_vaults(value: &Value, behavior: &str, call: &Call) -> Result<Value> {
    let vault = || call.caller.context?.templar().memory().vault_of(value.as_text()?);
    let inner = |value| with_vaults(value, behavior, call);
    Ok(match (value, behavior) {
        (_, "decrypt") => value.clone(),
        (_, other) if !["keep_encrypted", "redact", "fail"].contains(&other) => {
            let problem = Diagnostic::new(format!("`{other}` is not a `vault_behavior`"));
            return Err(problem.hint("use `decrypt`, `keep_encrypted`, `redact` or `fail`"));
        }
        (Value::List(list), _) => list.iter().map(inner).collect::<Result<Vec<_>>>()?.into(),
        (Value::Map(map), _) => {
            map.iter().map(|(key, item)| Ok((key, inner(item)?))).collect::<Result<Map>>()?.into()
        }
        _ => match (vault(), behavior) {
            (None, _) => value.clone(),
            (Some(vault), "keep_encrypted") => Value::Encrypted(vault),
            (Some(_), "redact") => "<redacted>".into(),
            (Some(_), _) => return Err(Diagnostic::new("`vault_behavior='fail'` has met a vault value")),
        },
    })
}
