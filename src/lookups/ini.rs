//! The `ini` lookup, which reads files as Python's `configparser` does.

use indexmap::IndexMap;

use super::{Lookup, Request};
use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::PythonRegex;
use crate::template::limits;
use crate::value::{Map, Value};

pub const INI: Lookup = Lookup {
    name: "ini",
    terms: "keys, each perhaps followed by options",
    options: &[
        ("file", "'ansible.ini'"),
        ("section", "'global'"),
        ("type", "'ini'"),
        ("re", "False"),
        ("default", "''"),
        ("case_sensitive", "False"),
        ("allow_no_value", "False"),
        ("allow_none", "False"),
        ("interpolation", "True"),
        ("encoding", "'utf-8'"),
    ],
    summary: "Values from an INI file or, with `type='properties'`, a Java properties file.",
    run,
};

const DEFAULTS: &str = "DEFAULT";
const PROPERTIES: &str = "java_properties";
const MAX_INTERPOLATION_DEPTH: usize = 10;

/// A key may stand alone, with no value.
type Section = IndexMap<String, Option<String>>;

#[derive(Clone, Copy)]
struct Rules {
    keeps_case: bool,
    allows_no_value: bool,
    interpolates: bool,
}

fn run(request: &Request) -> Result<Vec<Value>> {
    let mut values = Vec::new();
    for term in request.texts()? {
        let (key, options) = split_term(term);
        let request = request.with_options(&options)?;
        let no_key = || {
            Diagnostic::new(format!(
                "No key to look up was provided as first term within string inline options: {term}"
            ))
        };
        values.extend(look_up(&request, &key.ok_or_else(no_key)?)?);
    }
    Ok(values)
}

/// `key name=some value other=x`. A key and a value may both hold spaces.
fn split_term(term: &str) -> (Option<String>, Map) {
    let mut phrases: Vec<String> = Vec::new();
    for word in term.split_whitespace() {
        match phrases.last_mut() {
            Some(phrase) if !word.contains('=') => *phrase += &format!(" {word}"),
            _ => phrases.push(word.to_owned()),
        }
    }
    let options: Map = phrases.iter().filter_map(|phrase| phrase.split_once('=')).collect();
    let key = if options.is_empty() {
        Some(term)
    } else {
        phrases.first().map(String::as_str).filter(|first| !first.contains('='))
    };
    (key.map(str::to_owned), options)
}

fn look_up(request: &Request, key: &str) -> Result<Vec<Value>> {
    let rules = Rules {
        keeps_case: request.flag("case_sensitive")?,
        allows_no_value: request.flag("allow_no_value")? || request.flag("allow_none")?,
        interpolates: request.flag("interpolation")?,
    };
    let (name, first) = match request.text("type")?.as_str() {
        "ini" => (request.text("section")?, None),
        "properties" => (PROPERTIES.into(), Some(PROPERTIES)),
        other => return Err(Diagnostic::new(format!("`type` must be `ini` or `properties`, not `{other}`"))),
    };
    let file = request.text("file")?;
    let sections = rules
        .parse(&request.data_file()?, first)
        .map_err(|problem| Diagnostic::new(format!("{file}: {problem}")))?;
    let mut section = sections.get(DEFAULTS).cloned().unwrap_or_default();
    match sections.get(name.as_str()) {
        Some(own) => section.extend(own.clone()),
        None if name.as_str() == DEFAULTS => {}
        None => {
            return Err(Diagnostic::new(format!("No section '{name}' in {file}"))
                .suggest(&name, sections.keys().map(String::as_str)));
        }
    }
    let expand = |value: &Option<String>| {
        value.as_ref().map(|value| rules.expand(value, &section, 0)).transpose().map(Value::from)
    };
    if !request.flag("re")? {
        let found = section.get(&rules.key(key)).map_or_else(|| Ok(request.option("default")), expand)?;
        return Ok(found.one_or_many().to_vec());
    }
    let (pattern, mut values) = (PythonRegex::new(key)?, Vec::new());
    for (key, value) in &section {
        values.extend(pattern.match_start(key)?.map(|_| expand(value)).transpose()?);
    }
    Ok(values)
}

impl Rules {
    fn key(self, key: &str) -> String {
        if self.keeps_case { key.to_owned() } else { key.to_lowercase() }
    }

    /// `first` names the section of the lines before any header.
    fn parse(self, text: &str, first: Option<&str>) -> Result<IndexMap<String, Section>, String> {
        let mut sections: IndexMap<_, _> =
            first.map(|name| (name.to_owned(), Section::new())).into_iter().collect();
        let mut current = first.map(str::to_owned);
        // The indentation of the last key. A line that is indented further continues its value.
        let mut open = None;
        for (number, line) in
            (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().starts_with(['#', ';']))
        {
            let (content, indentation) = (line.trim(), line.len() - line.trim_start().len());
            let section = current.as_ref().and_then(|name| sections.get_mut(name));
            if content.is_empty() || open.is_some_and(|open| indentation > open) {
                if let Some((_, Some(value))) =
                    section.and_then(IndexMap::last_mut).filter(|_| open.is_some())
                {
                    *value += &format!("\n{content}");
                }
            } else if let Some((name, _)) =
                content.strip_prefix('[').and_then(|header| header.rsplit_once(']'))
            {
                if sections.contains_key(name) && name != DEFAULTS {
                    return Err(format!("line {number}: section '{name}' already exists"));
                }
                sections.entry(name.to_owned()).or_default();
                (current, open) = (Some(name.to_owned()), None);
            } else {
                let section =
                    section.ok_or_else(|| format!("line {number} comes before any section header"))?;
                self.add_entry(section, content).map_err(|problem| format!("line {number}: {problem}"))?;
                open = Some(indentation);
            }
        }
        Ok(sections)
    }

    fn add_entry(self, section: &mut Section, line: &str) -> Result<(), String> {
        let (key, value) =
            line.split_once(['=', ':']).map_or((line, None), |(key, value)| (key.trim(), Some(value.trim())));
        if key.is_empty() || (value.is_none() && !self.allows_no_value) {
            return Err("it is not of the form `key = value`".into());
        }
        match section.insert(self.key(key), value.map(str::to_owned)) {
            Some(_) => Err(format!("Duplicate option in its section: '{key}'")),
            None => Ok(()),
        }
    }

    /// Replaces `%(key)s` and `%%`.
    fn expand(self, value: &str, section: &Section, depth: usize) -> Result<String> {
        let (mut expanded, mut rest) = (String::new(), value.trim_end());
        while let Some((before, after)) = rest.split_once('%').filter(|_| self.interpolates) {
            expanded.push_str(before);
            if let Some(after) = after.strip_prefix('%') {
                expanded.push('%');
                rest = after;
                continue;
            }
            let reference = after.strip_prefix('(').and_then(|reference| reference.split_once(")s"));
            let (key, after) = reference.ok_or_else(|| {
                Diagnostic::new("a '%' must be followed by '%' or '(key)s'").hint("set `interpolation=false`")
            })?;
            let target = section
                .get(&self.key(key))
                .and_then(Option::as_ref)
                .filter(|_| depth < MAX_INTERPOLATION_DEPTH);
            expanded += &self.expand(
                target.ok_or_else(|| Diagnostic::new(format!("`%({key})s` leads to no value")))?,
                section,
                depth + 1,
            )?;
            limits::check_text(expanded.len())?;
            rest = after;
        }
        Ok(expanded + rest)
    }
}
