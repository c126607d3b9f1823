//! Local facts: JSON or INI, in a file or printed by a program.

use super::survey::Survey;
use crate::config::ini;
use crate::value::{Map, Value};
use crate::yaml::json;

/// A fact that cannot be read has the reason as its value.
pub fn collect(survey: &Survey<'_>, warn: impl Fn(&str)) -> Map {
    let mut facts = Map::new();
    for (title, text) in survey.sections() {
        let Some((kind, path)) = title.strip_prefix("local-").and_then(|rest| rest.split_once(' ')) else {
            continue;
        };
        let fact = match kind {
            "file" if survey.sections().any(|(it, _)| it == format!("local-unreadable {path}")) => {
                Err(format!("error loading fact - {path} cannot be read"))
            }
            "file" => parse(path, text),
            "program" => match survey.section(&format!("local-status {path}")).trim() {
                "0" => parse(path, text),
                status => Err(format!("Failure executing fact script ({path}), rc: {status}")),
            },
            "missing" => Err(format!("Could not stat fact ({path}): No such file or directory")),
            _ => continue,
        };
        let name = path.rsplit('/').next().unwrap_or(path).replace(".fact", "");
        facts.set(name, fact.inspect_err(|problem| warn(problem)).unwrap_or_else(Value::from));
    }
    facts
}

fn parse(path: &str, text: &str) -> Result<Value, String> {
    if let Ok(value) = json::parse(text) {
        return Ok(value);
    }
    let mut sections = ini::sections(path, text)
        .map_err(|_| format!("error loading facts as JSON or ini - please check content: {path}"))?;
    let defaults = sections.shift_remove("DEFAULT").unwrap_or_default();
    let mut fact = Map::new();
    for (name, mut section) in sections {
        for (key, value) in &defaults {
            section.entry(key.clone()).or_insert_with(|| value.clone());
        }
        let expanded = section.iter().map(|(key, value)| Some((key, interpolate(value, &section, 10)?)));
        let expanded: Option<Map> = expanded.collect();
        fact.set(
            name,
            expanded.ok_or_else(|| format!("error loading facts as ini - please check content: {path}"))?,
        );
    }
    Ok(fact.into())
}

/// Expands `%(name)s` and `%%`. Any other `%` is an error.
fn interpolate(text: &str, section: &ini::Section, depth: u8) -> Option<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('%') {
        expanded.push_str(before);
        if let Some(after) = after.strip_prefix('%') {
            expanded.push('%');
            rest = after;
            continue;
        }
        let (name, after) = after.strip_prefix('(')?.split_once(")s")?;
        expanded += &interpolate(section.get(&name.to_lowercase())?, section, depth.checked_sub(1)?)?;
        rest = after;
        // References to references can grow without bound.
        (expanded.len() < 1 << 20).then_some(())?;
    }
    Some(expanded + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ini_has_defaults_and_references() {
        let fact = parse("a.fact", "[DEFAULT]\nroot = /srv\n[App]\nLog = %(root)s/log ; 5%%").unwrap();
        assert_eq!(fact.get("App").unwrap().get("log"), Some(&"/srv/log ; 5%".into()));
        assert!(parse("a.fact", "[a]\nb = 5% off").unwrap_err().starts_with("error loading facts as ini"));
        assert!(parse("a.fact", "[a]\nb = %(b)s").is_err());
    }
}
