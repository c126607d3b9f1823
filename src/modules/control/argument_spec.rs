//! Checks values against an argument specification that a playbook gives as data.

use std::collections::BTreeSet;

use crate::modules::prelude::*;

/// Every way in which the arguments break the specification.
pub fn problems(options: &Map, arguments: Map) -> Vec<String> {
    let mut findings = Findings::default();
    Level { options, rules: &Value::Null, path: &[], arguments }.check(&mut findings);
    if let Some(supported) = findings.supported {
        let unknown = Vec::from_iter(findings.unknown).join(", ");
        findings.problems.push(format!("{unknown}. Supported parameters include: {supported}."));
    }
    findings.problems
}

#[derive(Default)]
struct Findings {
    problems: Vec<String>,
    /// Arguments that no option takes, with their paths.
    unknown: BTreeSet<String>,
    /// The options beside the first of those.
    supported: Option<String>,
}

/// The top-level arguments, or those of one option that has options of its own.
struct Level<'a> {
    options: &'a Map,
    /// The option that holds `mutually_exclusive`, `required_if` and the like for this level.
    rules: &'a Value,
    path: &'a [String],
    arguments: Map,
}

fn listed<'a>(holder: &'a Value, key: &str) -> &'a [Value] {
    holder.get(key).map_or(&[], Value::one_or_many)
}

fn is_on(option: &Value, key: &str) -> bool {
    option.get(key).is_some_and(Value::is_truthy)
}

fn joined<'a>(values: impl IntoIterator<Item = &'a Value>, joint: &str) -> String {
    values.into_iter().map(Value::to_string).collect::<Vec<_>>().join(joint)
}

impl Level<'_> {
    fn check(mut self, findings: &mut Findings) {
        self.resolve_names(findings);
        let mut broken = self.exclusions();
        for (name, option) in self.options.iter() {
            if let Some(default) = option.get("default").filter(|default| !default.is_null()) {
                self.arguments.entry(name.clone()).or_insert_with(|| default.clone());
            }
        }
        broken.extend(self.missing());
        findings.problems.extend(broken.into_iter().map(|problem| self.placed(problem)));
        let unconvertible = self.convert();
        findings.problems.extend(unconvertible);
        let broken = self.options.iter().filter_map(|(name, option)| self.wrong_choice(name, option));
        findings.problems.extend(broken.chain(self.dependencies()).map(|problem| self.placed(problem)));
        for (name, option) in self.options.iter() {
            self.descend(name, option, findings);
        }
    }

    fn placed(&self, problem: String) -> String {
        if self.path.is_empty() { problem } else { format!("{problem} found in {}", self.path.join(" -> ")) }
    }

    fn has(&self, name: &Value) -> bool {
        self.arguments.contains_key(name)
    }

    fn count(&self, names: &Value) -> usize {
        names.one_or_many().iter().filter(|name| self.has(name)).count()
    }

    /// Notes unknown names, and files the value of an alias under its option's name.
    fn resolve_names(&mut self, findings: &mut Findings) {
        let aliases = || self.options.values().flat_map(|option| listed(option, "aliases"));
        let is_known = |name: &Value| self.options.contains_key(name) || aliases().any(|alias| alias == name);
        for name in self.arguments.keys().filter(|name| !is_known(name)) {
            findings.unknown.insert([self.path, &[name.to_string()]].concat().join("."));
            let sorted = |names: BTreeSet<String>| Vec::from_iter(names).join(", ");
            let own = sorted(self.options.keys().map(Value::to_string).collect());
            let others = sorted(aliases().map(Value::to_string).collect());
            findings.supported.get_or_insert(if others.is_empty() {
                own
            } else {
                format!("{own} ({others})")
            });
        }
        for (name, option) in self.options.iter() {
            if is_on(option, "required") && option.get("default").is_some_and(|default| !default.is_null()) {
                findings
                    .problems
                    .push(format!("internal error: required and default are mutually exclusive for {name}"));
            }
            for alias in listed(option, "aliases") {
                if let Some(value) = self.arguments.get(alias).cloned() {
                    self.arguments.set(name, value);
                }
            }
        }
    }

    fn exclusions(&self) -> Vec<String> {
        let clashing = listed(self.rules, "mutually_exclusive").iter().filter(|names| self.count(names) > 1);
        clashing
            .map(|names| format!("parameters are mutually exclusive: {}", joined(names.one_or_many(), "|")))
            .collect()
    }

    fn missing(&self) -> Option<String> {
        let missing =
            self.options.iter().filter(|(name, option)| is_on(option, "required") && !self.has(name));
        let names: BTreeSet<_> = missing.map(|(name, _)| name.to_string()).collect();
        (!names.is_empty())
            .then(|| format!("missing required arguments: {}", Vec::from_iter(names).join(", ")))
    }

    /// Converts each argument to its option's type, and says which cannot be.
    fn convert(&mut self) -> Vec<String> {
        let place = if self.path.is_empty() {
            String::new()
        } else {
            format!(" found in '{}'", self.path.join(" -> "))
        };
        let mut problems = Vec::new();
        for (name, option) in self.options.iter() {
            let needs_a_value =
                is_on(option, "required") || option.get("default").is_some_and(|it| !it.is_null());
            let Some(value) = self.arguments.get_mut(name).filter(|it| needs_a_value || !it.is_null()) else {
                continue;
            };
            let mut attempt = |value: &Value, kind: &str, subject: String| {
                converted(value, kind).unwrap_or_else(|error| {
                    let reason = if is_on(option, "no_log") { "its value is hidden" } else { &error.message };
                    let given = value.type_name();
                    problems.push(format!(
                        "{subject} is of type {given}{place} and we were unable to convert to {kind}: {reason}"
                    ));
                    value.clone()
                })
            };
            let kind = option.get("type").and_then(Value::as_str).unwrap_or("str");
            *value = attempt(value, kind, format!("argument '{name}'"));
            if let (Some(kind), Some(items)) =
                (option.get("elements").and_then(Value::as_str), value.as_list())
            {
                let subject = format!("Elements value for option '{name}'");
                *value = Value::list(items.iter().map(|item| attempt(item, kind, subject.clone())));
            }
        }
        problems
    }

    fn wrong_choice(&self, name: &Value, option: &Value) -> Option<String> {
        let choices = option.get("choices")?.as_list()?;
        let words: Vec<_> = choices.iter().filter_map(Value::as_str).collect();
        let shown = |text: String| if is_on(option, "no_log") { "********".into() } else { text };
        let allowed = joined(choices, ", ");
        match self.arguments.get(name)? {
            Value::List(items) => {
                let strays: Vec<_> = items.iter().filter(|item| !choices.contains(item)).collect();
                let got = (!strays.is_empty()).then(|| shown(joined(strays, ", ")))?;
                Some(format!("value of {name} must be one or more of: {allowed}. Got no match for: {got}"))
            }
            value if choices.contains(value) || names_a_switch(value, &words) => None,
            value => {
                Some(format!("value of {name} must be one of: {allowed}, got: {}", shown(value.to_string())))
            }
        }
    }

    /// The rules that tie one option to another.
    fn dependencies(&self) -> Vec<String> {
        let names = |group: &Value| joined(group.one_or_many(), ", ");
        let apart = listed(self.rules, "required_together")
            .iter()
            .filter(|group| (1..group.one_or_many().len()).contains(&self.count(group)))
            .map(|group| format!("parameters are required together: {}", names(group)));
        let none = listed(self.rules, "required_one_of")
            .iter()
            .filter(|group| self.count(group) == 0)
            .map(|group| format!("one of the following is required: {}", names(group)));
        let conditional = listed(self.rules, "required_if").iter().filter_map(|rule| self.required_if(rule));
        let required_by =
            self.rules.get("required_by").and_then(Value::as_map).into_iter().flat_map(|it| it.iter());
        let lonely = required_by.filter_map(|(name, needed)| {
            let is_set = |name: &Value| self.arguments.get(name).is_some_and(|value| !value.is_null());
            let absent = joined(needed.one_or_many().iter().filter(|other| !is_set(other)), ", ");
            (is_set(name) && !absent.is_empty())
                .then(|| format!("missing parameter(s) required by '{name}': {absent}"))
        });
        apart.chain(none).chain(conditional).chain(lonely).collect()
    }

    fn required_if(&self, rule: &Value) -> Option<String> {
        let [name, trigger, needed, rest @ ..] = rule.as_list()? else { return None };
        let one_is_enough = rest.first().is_some_and(Value::is_truthy);
        let least = if one_is_enough { 1 } else { needed.one_or_many().len() };
        (self.arguments.get(name) == Some(trigger) && self.count(needed) < least).then(|| {
            let absent = joined(needed.one_or_many().iter().filter(|other| !self.has(other)), ", ");
            let amount = if one_is_enough { "any" } else { "all" };
            format!("{name} is {trigger} but {amount} of the following are missing: {absent}")
        })
    }

    fn descend(&self, name: &Value, option: &Value, findings: &mut Findings) {
        let word = |key| option.get(key).and_then(Value::as_str);
        let holds_maps =
            matches!((word("type"), word("elements")), (Some("dict"), _) | (Some("list"), Some("dict")));
        let Some(options) = option.get("options").and_then(Value::as_map).filter(|_| holds_maps) else {
            return;
        };
        let path = [self.path, &[name.to_string()]].concat();
        let mut values: Vec<Map> = (self.arguments.get(name).map_or(&[][..], Value::one_or_many).iter())
            .filter_map(|value| value.as_map().cloned())
            .collect();
        if is_on(option, "apply_defaults") && self.arguments.get(name).is_none_or(Value::is_null) {
            values.push(Map::new());
        }
        for arguments in values {
            Level { options, rules: option, path: &path, arguments }.check(findings);
        }
    }
}

/// YAML reads an unquoted `yes` as a boolean, which still chooses the word.
fn names_a_switch(value: &Value, words: &[&str]) -> bool {
    matches!(value.as_str(), Some("True" | "False"))
        && words.iter().any(|word| Value::from(*word).to_switch() == value.to_switch())
}

fn converted(value: &Value, kind: &str) -> Result<Value> {
    let refusal = |wanted| Diagnostic::new(format!("{} cannot be converted to {wanted}", value.repr()));
    match kind {
        "str" | "path" => String::parse(value).map(Value::from),
        "bool" => bool::parse(value).map(Value::from),
        "int" if matches!(value, Value::Int(_)) => Ok(value.clone()),
        "int" => i64::parse(value).map(Value::from),
        "float" => f64::parse(value).map(Value::from),
        "dict" => Map::parse(value).map(Value::from),
        "list" if value.is_null() => Err(refusal("a list")),
        "list" => Vec::<Value>::parse(value).map(Value::from),
        "raw" => Ok(value.clone()),
        "json" | "jsonarg" if matches!(value, Value::Text(_) | Value::List(_) | Value::Map(_)) => {
            Ok(value.clone())
        }
        "json" | "jsonarg" => Err(refusal("a json string")),
        "bytes" | "bits" if is_size(&value.to_text(), if kind == "bits" { "b" } else { "B" }) => {
            Ok(value.clone())
        }
        "bytes" | "bits" => Err(refusal("a size")),
        _ => Err(Diagnostic::new(format!("`{kind}` is not a type"))),
    }
}

/// Reads `10`, `1.5 k` and `2MB`, where `unit` is the letter for bytes or bits.
fn is_size(text: &str, unit: &str) -> bool {
    let text = text.trim();
    let number = text.strip_suffix(unit).unwrap_or(text);
    let number = number
        .strip_suffix(|prefix: char| "KMGTPEZY".contains(prefix.to_ascii_uppercase()))
        .unwrap_or(number);
    number.starts_with(|first: char| first.is_ascii_digit() || first == '.')
        && number.trim_end().parse::<f64>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(options: &str, arguments: &str) -> Vec<String> {
        let map = |text| crate::yaml::parse(text).unwrap().as_map().unwrap().clone();
        problems(&map(options), map(arguments))
    }

    #[test]
    fn conversions_defaults_and_aliases_satisfy_options() {
        let options =
            "{n: {type: int, choices: [1]}, d: {default: x}, a: {aliases: [b], required: true}, e: {}}";
        assert!(found(options, "{n: '1', b: 2, e: null}").is_empty());
    }

    #[test]
    fn every_problem_is_reported() {
        let options = "{r: {required: true}, c: {choices: [a]}, l: {type: list, elements: dict, options: {k: {required: true}}}}";
        let expected = [
            "missing required arguments: r",
            "value of c must be one of: a, got: z",
            "missing required arguments: k found in l",
            "l.j, x. Supported parameters include: c, l, r.",
        ];
        assert_eq!(found(options, "{c: z, x: 1, l: [{j: 1}]}"), expected);
    }

    #[test]
    fn rules_tie_the_options_of_a_map() {
        let options = "{m: {type: dict, options: {a: {}, b: {}, c: {}}, mutually_exclusive: [[a, b]], required_if: [[a, x, [c]]]}}";
        let expected = [
            "parameters are mutually exclusive: a|b found in m",
            "a is x but all of the following are missing: c found in m",
        ];
        assert_eq!(found(options, "{m: {a: x, b: y}}"), expected);
    }

    #[test]
    fn a_secret_is_not_repeated() {
        let shown = found("{p: {type: int, choices: [1], no_log: true}}", "{p: hunter2}").concat();
        assert!(!shown.is_empty() && !shown.contains("hunter2"), "{shown}");
    }
}
