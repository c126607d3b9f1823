//! Comparing version numbers. Each scheme turns a version into a value that sorts as it should.

use std::cmp::Ordering;

use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::{Found, PythonRegex, loose_version, number_or_word};
use crate::template::function::{Call, Function};
use crate::value::Value;

pub const TESTS: &[Function] = &[Function::new(
    "version",
    "version, operator='eq', strict=None, version_type=None",
    "Compares versions of the type `loose`, `strict`, `semver` or `pep440`",
    version,
)
.alias(&["version_compare"])];

fn version(call: &Call) -> Result<Value> {
    let accepts: fn(Ordering) -> bool = match call.str("operator")? {
        "==" | "=" | "eq" => Ordering::is_eq,
        "!=" | "<>" | "ne" => Ordering::is_ne,
        "<" | "lt" => Ordering::is_lt,
        "<=" | "le" => Ordering::is_le,
        ">" | "gt" => Ordering::is_gt,
        ">=" | "ge" => Ordering::is_ge,
        other => {
            return Err(Diagnostic::new(format!("there is no operator `{other}`"))
                .hint("use `==`, `!=`, `<`, `<=`, `>` or `>=`"));
        }
    };
    let scheme = match (call.given("strict"), call.optional_str("version_type")?) {
        (Some(_), Some(_)) => return Err(Diagnostic::new("give `strict` or `version_type`, not both")),
        (Some(strict), _) if strict.is_truthy() => "strict",
        (_, scheme) => scheme.unwrap_or("loose"),
    };
    if !call.input.is_truthy() {
        return Err(Diagnostic::new("the version value cannot be empty"));
    }
    if !call.flag("version") {
        return Err(Diagnostic::new("the version to compare against cannot be empty"));
    }
    let (left, right) = (call.text(), call.get("version").to_text());
    let order = match scheme {
        "semver" | "semantic" => Some(semantic(&left)?.cmp_precedence(&semantic(&right)?)),
        "loose" => loose_version(&left).compare(&loose_version(&right)),
        "strict" => strict(&left)?.compare(&strict(&right)?),
        "pep440" => pep440(&left)?.compare(&pep440(&right)?),
        _ => return Err(Diagnostic::new("`version_type` is `loose`, `strict`, `semver` or `pep440`")),
    };
    let mixed = || {
        Diagnostic::new(format!(
            "`{left}` and `{right}` cannot be compared: one has a word where the other has a number"
        ))
    };
    Ok(accepts(order.ok_or_else(mixed)?).into())
}

fn invalid(text: &str, scheme: &str) -> Diagnostic {
    Diagnostic::new(format!("`{text}` is not a {scheme} version"))
}

fn semantic(text: &str) -> Result<semver::Version> {
    text.parse().map_err(|_| invalid(text, "semantic"))
}

fn number(found: &Found, group: &str) -> Value {
    number_or_word(found.named(group).filter(|digits| !digits.is_empty()).unwrap_or("0"))
}

fn strict(text: &str) -> Result<Value> {
    let pattern = PythonRegex::new(
        r"(?a)^(?P<major>\d+)\.(?P<minor>\d+)(\.(?P<patch>\d+))?((?P<stage>[ab])(?P<serial>\d+))?$",
    )?;
    let found = pattern.search(text)?.ok_or_else(|| invalid(text, "strict"))?;
    let [major, minor, patch, serial] =
        ["major", "minor", "patch", "serial"].map(|group| number(&found, group));
    Ok(Value::list([major, minor, patch, found.named("stage").unwrap_or("final").into(), serial]))
}

fn pep440(text: &str) -> Result<Value> {
    let pattern = PythonRegex::new(
        r"(?ax) v? ((?P<epoch>\d+)!)? (?P<release>\d+(\.\d+)*)
          ([-_.]? (?P<stage>alpha|a|beta|b|preview|pre|c|rc) [-_.]? (?P<serial>\d*))?
          (?P<is_post> (-(?=\d) | [-_.]?(post|rev|r)[-_.]?) (?P<post>\d*))?
          (?P<is_dev> [-_.]? dev [-_.]? (?P<dev>\d*))?
          (\+(?P<local>[a-z0-9]+([-_.][a-z0-9]+)*))?",
    )?;
    let lower = text.trim().to_lowercase();
    let found = pattern.match_whole(&lower)?.ok_or_else(|| invalid(text, "PEP 440"))?;
    let mut release: Vec<_> =
        found.named("release").unwrap_or_default().split('.').map(number_or_word).collect();
    while release.pop_if(|last| !last.is_truthy()).is_some() {}
    let (is_post, is_dev) = (found.named("is_post").is_some(), found.named("is_dev").is_some());
    let stage = match found.named("stage") {
        None if is_dev && !is_post => 0,
        Some("a" | "alpha") => 1,
        Some("b" | "beta") => 2,
        Some(_) => 3,
        None => 4,
    };
    // In a local version, numbers sort after words.
    let local =
        found.named("local").into_iter().flat_map(|local| local.split(['-', '_', '.'])).map(number_or_word);
    let local = Value::list(local.map(|part| Value::list([part.as_int().is_some().into(), part])));
    let [epoch, serial, post, dev] = ["epoch", "serial", "post", "dev"].map(|group| number(&found, group));
    Ok(Value::list([
        epoch,
        release.into(),
        stage.into(),
        serial,
        is_post.into(),
        post,
        (!is_dev).into(),
        dev,
        local,
    ]))
}
