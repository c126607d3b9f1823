use std::ops::Range;

use super::edit::{Decision, Edited, Subject, missing};
use super::lineinfile::terminated;
use super::{FileAttributes, SaveOptions};
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::pycompat::{Encoding, universal_newlines};

parameters! {
    /// Sets or removes an option or a section of an INI file.
    #[exclusive("value", "values")]
    #[removed("others")]
    #[sets_no_variables]
    #[files(Writes("path"))]
    pub struct IniFile {
        /// The file to edit.
        #[aliases("dest")]
        path: HostPath,
        /// Whether the option, or without one the section, should be there.
        state: Presence = "present",
        /// The section. Without one, the option goes before the first section.
        section: Option<String>,
        /// Of several sections with that name, take the first with these: each has `option`, and `value` or `values`.
        section_has_values: Vec<Condition>,
        /// The option's name.
        option: Option<String>,
        /// Its value.
        value: Option<String>,
        /// Several values, each on a line of its own.
        values: Option<Vec<String>>,
        /// Remove the option's other values.
        exclusive: bool = true,
        /// Allow an option without `=` and a value.
        allow_no_value: bool = false,
        /// Reuse a line on which the option is commented out.
        modify_inactive_option: bool = true,
        /// Write no spaces around `=`.
        no_extra_spaces: bool = false,
        /// Leave a line alone that differs only in its spaces.
        ignore_spaces: bool = false,
        /// Make the file if it is missing.
        create: bool = true,
        /// Write to where a link leads, instead of replacing the link.
        follow: bool = false,
        /// Keep the old file under a name with the time in it.
        backup: bool = false,
        attributes: FileAttributes,
    }
}

struct Condition {
    option: String,
    values: Vec<String>,
}

impl Parameter for Condition {
    fn kind() -> String {
        Map::kind()
    }

    fn parse(value: &Value) -> Result<Self> {
        let mut map = Map::parse(value)?;
        let [option, value, values] =
            ["option", "value", "values"].map(|key| map.take(key).filter(|it| !it.is_null()));
        let values = match (value, values) {
            (Some(value), None) => Some(vec![String::parse(&value)?]),
            (None, values) => Some(Vec::parse(&values.unwrap_or_default())?),
            _ => None,
        };
        match (option, values) {
            (Some(option), Some(values)) if map.is_empty() => Ok(Self { option: option.to_string(), values }),
            _ => Err(Diagnostic::new("each entry takes `option`, and either `value` or `values`")),
        }
    }
}

/// A line that sets an option, or would if it were not commented out.
struct Setting<'a> {
    active: bool,
    value: &'a str,
}

fn setting<'a>(line: &'a str, option: &str) -> Option<Setting<'a>> {
    const BLANK: [char; 2] = [' ', '\t'];
    let line = line.trim_end_matches('\n').trim_start_matches(BLANK);
    let value_of = |text: &'a str| match text.strip_prefix(option)?.trim_start_matches(BLANK) {
        "" => Some(""),
        rest => Some(rest.strip_prefix('=')?.trim_start_matches(BLANK)),
    };
    let inactive = || value_of(line.strip_prefix(['#', ';'])?.trim_start_matches(BLANK));
    value_of(line)
        .map(|value| Setting { active: true, value })
        .or_else(|| Some(Setting { active: false, value: inactive()? }))
}

impl Module for IniFile {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.state == Presence::Present && !self.allow_no_value && self.values().is_empty() {
            return Err(Diagnostic::new(
                "Parameter 'value(s)' must be defined if state=present and allow_no_value=False.",
            )
            .into());
        }
        let subject = Subject { path: &self.path, encoding: Encoding::UTF8, follow: self.follow };
        let attributes = self.attributes.with_mode(self.attributes.mode.clone());
        let options = SaveOptions { backup: self.backup, ..attributes.into() };
        Ok(match task.edit(&subject, &options, &|text| Ok(self.decide(text))).await? {
            Edited::Stopped(outcome) => outcome,
            Edited::Saved(saved, fields) => {
                let outcome = saved
                    .outcome()
                    .with_all(&fields)
                    .with("diff", saved.content_field())
                    .with("path", self.path.as_str())
                    .with_all(&saved.fields());
                outcome.with_some("backup_file", saved.backup.as_deref())
            }
        })
    }

    fn foresee(self) -> Vec<Look> {
        vec![Look::at(self.path)]
    }
}

impl IniFile {
    fn values(&self) -> Vec<&str> {
        let all: indexmap::IndexSet<_> =
            self.value.iter().chain(self.values.iter().flatten()).map(String::as_str).collect();
        all.into_iter().collect()
    }

    fn decide(&self, old: Option<&str>) -> Decision {
        if old.is_none() && !self.create {
            return missing("Destination", &self.path);
        }
        let old = universal_newlines(old.unwrap_or_default().trim_start_matches('\u{feff}'));
        let mut lines: Vec<_> = terminated(old.clone()).split_inclusive('\n').map(str::to_owned).collect();
        let message = self.apply(&mut lines);
        let fields = Map::new().with("msg", message.unwrap_or("OK"));
        let lacked_newline = !old.is_empty() && !old.ends_with('\n');
        if message.is_some() || lacked_newline {
            Decision::Write(lines.concat(), fields)
        } else {
            Decision::Keep(fields)
        }
    }

    /// Says what was done, if anything.
    fn apply(&self, lines: &mut Vec<String>) -> Option<&'static str> {
        let Some(range) = self.find_section(lines) else {
            return (self.state == Presence::Present).then(|| self.add_section(lines));
        };
        let start = range.start;
        let mut body: Vec<_> = lines.drain(range).collect();
        let before = body.clone();
        let message = match (self.option.as_deref().filter(|option| !option.is_empty()), self.state) {
            (Some(option), Presence::Present) => self.set(option, &mut body),
            (Some(option), Presence::Absent) => {
                let is_unwanted =
                    |it: Setting<'_>| it.active && (self.exclusive || self.values().contains(&it.value));
                body.retain(|line| !setting(line, option).is_some_and(is_unwanted));
                "option changed"
            }
            (None, Presence::Present) => "",
            (None, Presence::Absent) => {
                body.clear();
                "section removed"
            }
        };
        let changed = body != before;
        lines.splice(start..start, body);
        changed.then_some(message)
    }

    /// The section's lines, its header among them.
    fn find_section(&self, lines: &[String]) -> Option<Range<usize>> {
        let headers: Vec<_> = lines.iter().enumerate().filter(|(_, line)| line.starts_with('[')).collect();
        let end_after = |count| headers.get(count).map_or(lines.len(), |(index, _)| *index);
        let Some(name) = self.section.as_deref().map(str::trim).filter(|name| !name.is_empty()) else {
            return Some(0..end_after(0));
        };
        let is_named = |line: &str| {
            let rest = line.strip_prefix('[').and_then(|rest| rest.trim_start().strip_prefix(name));
            rest.is_some_and(|rest| rest.trim_start().starts_with(']'))
        };
        let named = headers.iter().enumerate().filter(|(_, (_, line))| is_named(line));
        let mut ranges = named.map(|(count, (index, _))| *index..end_after(count + 1));
        ranges.find(|range| self.has_values(lines.get(range.clone()).unwrap_or_default()))
    }

    fn has_values(&self, body: &[String]) -> bool {
        self.section_has_values.iter().all(|Condition { option, values }| {
            let mut settings = body.iter().filter_map(|line| setting(line, option));
            settings.any(|it| values.is_empty() || values.iter().any(|value| value == it.value))
        })
    }

    fn line(&self, option: &str, value: Option<&str>) -> String {
        match value {
            None => format!("{option}\n"),
            Some(value) if self.no_extra_spaces => format!("{option}={value}\n"),
            Some(value) => format!("{option} = {value}\n"),
        }
    }

    fn add_section(&self, lines: &mut Vec<String>) -> &'static str {
        lines.push(format!("[{}]\n", self.section.as_deref().unwrap_or_default()));
        let mut values = self.values();
        for Condition { option, values: required } in &self.section_has_values {
            if Some(option) == self.option.as_ref() {
                let others: Vec<_> =
                    required.iter().map(String::as_str).filter(|it| !values.contains(it)).collect();
                values.extend(others);
            } else if required.is_empty() && self.allow_no_value {
                lines.push(self.line(option, None));
            } else {
                lines.extend(required.iter().map(|value| self.line(option, Some(value))));
            }
        }
        let Some(option) = self.option.as_deref().filter(|option| !option.is_empty()) else {
            return "only section added";
        };
        lines.extend(values.is_empty().then(|| self.line(option, None)));
        lines.extend(values.into_iter().map(|value| self.line(option, Some(value))));
        "section and option added"
    }

    fn rewrite(&self, line: &mut String, option: &str, value: Option<&str>) {
        let is_equivalent =
            setting(line, option).is_some_and(|it| it.active && it.value == value.unwrap_or_default());
        if !(self.ignore_spaces && is_equivalent) {
            *line = self.line(option, value);
        }
    }

    fn set(&self, option: &str, body: &mut Vec<String>) -> &'static str {
        let mut pending: Vec<_> = self.values().into_iter().map(Some).collect();
        pending.extend(pending.is_empty().then_some(None));
        let value_on = |line: &str| {
            setting(line, option)
                .filter(|it| it.active || self.modify_inactive_option)
                .map(|it| it.value.to_owned())
        };
        let mut spare = Vec::new();
        for (index, line) in body.iter_mut().enumerate() {
            let Some(current) = value_on(line) else { continue };
            match pending.iter().position(|value| value.is_none_or(|value| value == current)) {
                Some(place) => {
                    let value =
                        pending.remove(place).filter(|value| !(value.is_empty() && self.allow_no_value));
                    self.rewrite(line, option, value);
                }
                None => spare.push(index),
            }
        }
        if self.exclusive && !self.allow_no_value {
            let reused = spare.len().min(pending.len());
            for (index, value) in spare.drain(..reused).zip(pending.drain(..reused)) {
                body.get_mut(index).into_iter().for_each(|line| self.rewrite(line, option, value));
            }
            spare.into_iter().rev().for_each(|index| drop(body.remove(index)));
        }
        let is_filler = |line: &String| line.trim().is_empty() || line.trim_start().starts_with(['#', ';']);
        let end = body.iter().rposition(|line| !is_filler(line)).map_or(0, |index| index + 1);
        let message = if pending.is_empty() { "option changed" } else { "option added" };
        body.splice(end..end, pending.into_iter().map(|value| self.line(option, value)));
        message
    }
}
