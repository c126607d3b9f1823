//! The keywords of any entry, in today's spelling or an old one, and the level that they make.

use std::sync::Arc;

use super::keywords::{Keywords, Place};
use super::loader::Reader;
use super::{Keyword, Level};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Map, Origin, Text, Value};
use crate::vars::{Precedence, check_variable_name};

/// Keywords that Ansible has removed, and what each became.
pub const RENAMED: [(&str, Keyword); 8] = [
    ("sudo", Keyword::Become),
    ("sudo_user", Keyword::BecomeUser),
    ("sudo_exe", Keyword::BecomeExe),
    ("sudo_flags", Keyword::BecomeFlags),
    ("su", Keyword::Become),
    ("su_user", Keyword::BecomeUser),
    ("su_exe", Keyword::BecomeExe),
    ("su_flags", Keyword::BecomeFlags),
];

pub const DEBUGGER_CHOICES: [&str; 5] = ["always", "never", "on_failed", "on_unreachable", "on_skipped"];

impl Reader<'_> {
    /// Parts an entry into the keywords that fit its place and everything else.
    pub fn split_keywords(&mut self, entry: &Map, place: Place) -> (Keywords, Map) {
        let mut keywords = Keywords::default();
        let mut others = Map::new().at(entry.origin.clone());
        for (key, value) in entry.iter() {
            let (name, origin) = (key.as_str().unwrap_or_default(), key.origin());
            if let Some(keyword) = Keyword::named(name).filter(|keyword| keyword.fits(place)) {
                keywords.set(keyword, value, origin);
            } else if !self.read_old_keyword(name, value, origin, &mut keywords) {
                others.set(key, value);
            }
        }
        if let Some(setting) = keywords.get(Keyword::Debugger).filter(|setting| setting.value.is_truthy())
            && let choice = setting.value.to_text()
            && !choice.is_template()
            && !DEBUGGER_CHOICES.contains(&choice.as_str())
        {
            let error =
                Diagnostic::syntax(format!("`debugger` must be one of {}", DEBUGGER_CHOICES.join(", ")));
            self.errors.push(error.at(setting.origin.as_ref()));
        }
        (keywords, others)
    }

    fn read_old_keyword(
        &mut self,
        name: &str,
        value: &Value,
        origin: Option<&Origin>,
        into: &mut Keywords,
    ) -> bool {
        let what = format!("the keyword `{name}` was removed from Ansible");
        if name == "always_run" {
            self.old_key(origin, &what, "write `check_mode: false`", Keyword::CheckMode.name());
            if value.to_switch() == Some(true) {
                into.set(Keyword::CheckMode, false, origin);
            }
            return true;
        }
        let Some((_, keyword)) = RENAMED.iter().find(|(old, _)| *old == name) else { return false };
        self.old_key(origin, &what, &format!("write `{}`", keyword.name()), keyword.name());
        into.set(*keyword, value, origin);
        if matches!(name, "sudo" | "su") {
            into.set(Keyword::BecomeMethod, name, origin);
        }
        true
    }

    pub fn refuse_unknown_keys(&mut self, others: &Map, place: Place) {
        for key in others.keys() {
            let error = Diagnostic::syntax(format!("'{key}' is not a valid attribute for a {place:?}"))
                .at(key.origin().or(others.origin.as_ref()))
                .suggest(&key.to_string(), Keyword::names_for(place));
            self.errors.push(error);
        }
    }

    /// The level of an entry with these keywords, whose `vars` have this `precedence`.
    pub fn level(&mut self, mut level: Level, keywords: Keywords, precedence: Precedence) -> Level {
        let variables = self.variables_of(&keywords);
        level.add_variables(precedence, variables);
        if let Some(setting) = keywords.get(Keyword::Tags) {
            let tags = self.render(&setting.value, &level).and_then(|tags| split_tags(&tags, true));
            let tags = self.keep(tags.map_err(|error| error.at(setting.origin.as_ref())));
            level.tags.extend(tags.unwrap_or_default());
        }
        Level { keywords, ..level }
    }

    pub fn variables_of(&mut self, keywords: &Keywords) -> Arc<Map> {
        let Some(setting) = keywords.get(Keyword::Vars) else { return Arc::default() };
        let origin = setting.origin.as_ref();
        let variables = match &setting.value {
            Value::Map(map) => Arc::clone(map),
            Value::List(maps) if maps.iter().all(|map| map.as_map().is_some()) => {
                self.old_syntax(origin, "`vars` is written as a list", REMOVE_DASHES);
                merged(maps)
            }
            _ => {
                self.errors
                    .push(Diagnostic::syntax("`vars` must be a mapping of names to values").at(origin));
                Arc::default()
            }
        };
        for name in variables.keys() {
            self.keep(check_variable_name(name).map_err(|error| error.at(origin)));
        }
        variables
    }
}

/// Commas part the tags of a string, but not those of a list's items.
fn split_tags(tags: &Value, at_commas: bool) -> Result<Vec<Text>> {
    match tags {
        Value::Text(text) if at_commas => Ok(text.split(',').map(|tag| tag.trim().into()).collect()),
        Value::List(list) => {
            let nested: Result<Vec<_>> = list.iter().map(|tag| split_tags(tag, false)).collect();
            Ok(nested?.concat())
        }
        Value::Map(_) => Err(Diagnostic::syntax("`tags` must be a name or a list of names")),
        Value::Null | Value::Omit => Ok(Vec::new()),
        other => Ok(vec![other.to_text()]),
    }
}

/// The entries of a list of plays, tasks or roles. An empty file or section has none.
pub(super) const REMOVE_DASHES: &str = "remove the dashes, to make it one mapping";

/// Variables that are written as a list of mappings.
pub(super) fn merged(maps: &[Value]) -> Arc<Map> {
    let mut merged = Map::new();
    maps.iter().filter_map(Value::as_map).for_each(|map| merged.update(map));
    Arc::new(merged)
}

pub(super) fn entries_of<'a>(list: &'a Value, what: &str, origin: Option<&Origin>) -> Result<&'a [Value]> {
    match list {
        Value::Null | Value::List(_) => Ok(list.one_or_many()),
        Value::Map(map) if map.is_empty() && what == "roles" => Ok(&[]),
        other => Err(Diagnostic::syntax(format!("expected a list of {what}, found a {}", other.type_name()))
            .at(other.origin().or(origin))
            .hint("start each entry with `- `")),
    }
}

pub(super) fn mapping_of<'a>(entry: &'a Value, what: &str, origin: Option<&Origin>) -> Result<&'a Map> {
    entry.as_map().ok_or_else(|| {
        Diagnostic::syntax(format!("{what} must be a mapping, not a {}", entry.type_name()))
            .at(entry.origin().or(origin))
    })
}
