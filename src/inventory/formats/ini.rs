//! INI inventories: `[group]`, `[group:vars]` and `[group:children]`.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::diagnostic::{Diagnostic, Result};
use crate::inventory::graph::UNGROUPED;
use crate::inventory::{Graph, Name, address};
use crate::value::{Map, Origin, Source, Text, Trust, Value, to_text};

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Hosts,
    Variables,
    Children,
}

/// A group that has been mentioned but has no section of hosts or children yet.
struct Undeclared {
    origin: Origin,
    parents: Vec<Name>,
}

struct Parser<'a> {
    graph: &'a mut Graph,
    group: Name,
    section: Section,
    undeclared: IndexMap<Name, Undeclared>,
}

pub fn parse(source: &Arc<Source>, graph: &mut Graph) -> Result<()> {
    let mut parser =
        Parser { graph, group: UNGROUPED.into(), section: Section::Hosts, undeclared: IndexMap::new() };
    for (index, line) in source.text.lines().flat_map(|line| line.split('\r')).enumerate() {
        let (line, origin) = (line.trim(), Origin::new(source, index + 1, 1));
        if !line.is_empty() && !line.starts_with(['#', ';']) {
            parser.line(line, &origin).map_err(|error| error.at(&origin))?;
        }
    }
    match parser.undeclared.first() {
        Some((name, group)) => Err(Diagnostic::syntax(format!("the group `{name}` is not defined"))
            .at(&group.origin)
            .hint(format!("add a `[{name}]` section, which may be empty"))),
        None => Ok(()),
    }
}

impl Parser<'_> {
    fn line(&mut self, line: &str, origin: &Origin) -> Result<()> {
        if without_comment(line).contains(char::REPLACEMENT_CHARACTER) {
            return Err(Diagnostic::syntax("this line is not UTF-8 text").hint("save the file as UTF-8"));
        }
        if let Some((group, section)) = header(line)? {
            return self.open(group, section, origin);
        }
        match self.section {
            Section::Hosts => self.hosts(line, origin),
            Section::Children => self.child(without_comment(line), origin),
            Section::Variables => {
                let (name, value) = assignment(line)?;
                self.graph.set_group_variables(
                    &self.group,
                    &Map::from_iter([variable(name.trim(), value.trim(), origin)]),
                )
            }
        }
    }

    fn open(&mut self, group: &str, section: Section, origin: &Origin) -> Result<()> {
        let is_new = self.graph.group(&self.graph.group_name(group)).is_none();
        (self.group, self.section) = (self.graph.add_group(group)?, section);
        if section != Section::Variables {
            let parents = self.undeclared.shift_remove(&self.group).map(|group| group.parents);
            return parents.iter().flatten().try_for_each(|parent| self.graph.add_child(parent, &self.group));
        }
        if is_new {
            self.mention(self.group.clone(), origin);
        }
        Ok(())
    }

    fn mention(&mut self, group: Name, origin: &Origin) -> &mut Undeclared {
        self.undeclared
            .entry(group)
            .or_insert_with(|| Undeclared { origin: origin.clone(), parents: Vec::new() })
    }

    fn child(&mut self, name: &str, origin: &Origin) -> Result<()> {
        if !is_group_name(name) {
            return Err(Diagnostic::syntax("expected a group's name alone on this line"));
        }
        let (child, parent) = (self.graph.group_name(name), self.group.clone());
        if self.graph.group(&child).is_some() {
            return self.graph.add_child(&parent, &child);
        }
        self.mention(child, origin).parents.push(parent);
        Ok(())
    }

    fn hosts(&mut self, line: &str, origin: &Origin) -> Result<()> {
        let words = words(line).ok_or_else(|| Diagnostic::syntax("a quote or a backslash is left open"))?;
        let Some((entry, assignments)) = words.split_first() else { return Ok(()) };
        if entry.ends_with(':') && !address::is_ipv6(entry) || entry == "---" {
            return Err(
                Diagnostic::syntax("this is not a host's name").hint("a YAML inventory must be valid YAML")
            );
        }
        let (names, port) = address::expand(entry)?;
        let read = |word: &String| assignment(word).map(|(name, value)| variable(name, value, origin));
        let variables = assignments.iter().map(read).collect::<Result<Map>>()?;
        for name in &names {
            self.graph.add_host(name, Some(&self.group), port)?;
            self.graph.set_host_variables(name, &variables);
        }
        Ok(())
    }
}

fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or(line).trim_end()
}

fn is_group_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || ":]".contains(c))
}

fn header(line: &str) -> Result<Option<(&str, Section)>> {
    let Some((inside, after)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) else {
        return Ok(None);
    };
    if !without_comment(after).is_empty() {
        return Ok(None);
    }
    let (group, kind) = inside.split_once(':').unwrap_or((inside, "hosts"));
    let section = match kind {
        _ if !is_group_name(group) => {
            return Err(Diagnostic::syntax("a group's name is empty or holds a space"));
        }
        "hosts" => Section::Hosts,
        "vars" => Section::Variables,
        "children" => Section::Children,
        _ => {
            return Err(Diagnostic::syntax(format!("`{kind}` is not a kind of section"))
                .hint("use `vars` or `children`"));
        }
    };
    Ok(Some((group, section)))
}

/// The message leaves the text out, since it may be part of a password.
fn assignment(text: &str) -> Result<(&str, &str)> {
    let error = || {
        Diagnostic::syntax("expected `name=value`").hint("on a host's line, quote a value that holds spaces")
    };
    text.split_once('=').ok_or_else(error)
}

/// A value is a Python literal if it reads as one, and else the text as it stands.
fn variable(name: &str, text: &str, origin: &Origin) -> (Value, Value) {
    let value = crate::yaml::literal::parse(text).map_or_else(|| text.into(), |literal| plain(&literal));
    let value = match value.with_trust(Trust::Trusted) {
        Value::Text(text) => text.at(origin.clone()).into(),
        other => other,
    };
    (Text::trusted(name).at(origin.clone()).into(), value)
}

/// Tuples become lists, and bytes text.
fn plain(literal: &Value) -> Value {
    match literal {
        Value::List(items) => Value::list(items.iter().map(plain)),
        Value::Map(map) => map.iter().map(|(key, value)| (plain(key), plain(value))).collect::<Map>().into(),
        Value::Bytes(bytes) => to_text(bytes).as_ref().into(),
        other => other.clone(),
    }
}

/// Splits a host's line as a shell would, except that `#` starts a comment inside a word too.
fn words(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = line.chars();
    while let Some(c) = characters.next() {
        match (quote, c) {
            (None, '#') => break,
            (None, ' ' | '\t') => words.extend(word.take()),
            (None, '\'' | '"') => (quote, word) = (Some(c), Some(word.unwrap_or_default())),
            (Some(open), _) if open == c => quote = None,
            (None | Some('"'), '\\') => {
                let escaped = characters.next()?;
                let kept = (quote.is_some() && !matches!(escaped, '"' | '\\')).then_some(c);
                word.get_or_insert_default().extend(kept.into_iter().chain([escaped]));
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}
