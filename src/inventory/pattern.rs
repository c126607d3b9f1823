//! Host patterns: unions, intersections, exclusions, wildcards, regular expressions and slices.

use std::path::Path;

use indexmap::IndexSet;

use super::{ALL, Inventory, Name, address};
use crate::config::Reaction;
use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::PythonRegex;

/// A pattern's terms. Commas separate them; without any comma, colons and spaces do.
pub fn split(pattern: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let separates = |c: char| {
        depth = match c {
            '[' => depth + 1,
            ']' => depth.saturating_sub(1),
            _ => depth,
        };
        depth == 0 && (c == ':' || c.is_whitespace())
    };
    let terms: Vec<&str> = if pattern.contains(',') {
        pattern.split(',').collect()
    } else if address::is_ipv6(pattern) || address::split_port(pattern).1.is_some() {
        vec![pattern]
    } else {
        pattern.split(separates).collect()
    };
    terms.into_iter().map(str::trim).filter(|term| !term.is_empty()).map(str::to_owned).collect()
}

/// The terms of `--limit`, with each `@file` replaced by its lines.
pub fn read_limit(limit: &str) -> Result<Vec<String>> {
    let mut terms = Vec::new();
    for term in split(limit) {
        let Some(path) = term.strip_prefix('@').map(Path::new) else {
            terms.push(term);
            continue;
        };
        let bytes =
            std::fs::read(path).map_err(|error| Diagnostic::io("read the limit file", path, &error))?;
        // Blank lines are kept, so that a file of nothing else still counts as a limit.
        terms.extend(encoding_rs::UTF_8.decode(&bytes).0.split('\n').map(|line| line.trim().to_owned()));
    }
    Ok(terms)
}

impl Inventory {
    /// The union of the plain terms, narrowed by each `&term`, less each `!term`.
    pub(super) fn evaluate(&self, terms: &[String], on_mismatch: Reaction) -> Result<Vec<Name>> {
        let mut plain =
            terms.iter().filter(|term| !term.is_empty() && !term.starts_with(['&', '!'])).peekable();
        let mut hosts =
            if plain.peek().is_none() { self.matching(ALL, on_mismatch)? } else { IndexSet::new() };
        for term in plain {
            match self.graph.host(term) {
                Some(host) => _ = hosts.insert(host.name.clone()),
                None => hosts.extend(self.sliced(term, on_mismatch)?),
            }
        }
        for (sign, keep) in [('&', true), ('!', false)] {
            for term in terms.iter().filter_map(|term| term.strip_prefix(sign)) {
                let matched = self.sliced(term, on_mismatch)?;
                hosts.retain(|host| matched.contains(host) == keep);
            }
        }
        Ok(hosts.into_iter().collect())
    }

    /// The hosts of a term that may end in `[2]`, `[-1]` or `[0:2]`.
    fn sliced(&self, term: &str, on_mismatch: Reaction) -> Result<IndexSet<Name>> {
        let Some((name, slice)) = Slice::split(term) else { return self.matching(term, on_mismatch) };
        let hosts = self.matching(name, on_mismatch)?;
        match slice {
            Slice::Between(first, last) => {
                Ok(hosts.into_iter().take(last.saturating_add(1)).skip(first).collect())
            }
            Slice::One(_) if hosts.is_empty() => Ok(hosts),
            Slice::One(index) => {
                let index = usize::try_from(index).ok().or(hosts.len().checked_add_signed(index));
                let host = index.and_then(|index| hosts.get_index(index)).ok_or_else(|| {
                    Diagnostic::new(format!("No hosts matched the subscripted pattern '{term}'"))
                        .hint(format!("`{name}` has {} hosts, counted from 0", hosts.len()))
                })?;
                Ok([host.clone()].into())
            }
        }
    }

    fn matching(&self, term: &str, on_mismatch: Reaction) -> Result<IndexSet<Name>> {
        let matches = matcher(term)?;
        let groups: Vec<_> = self.graph.groups().filter(|group| matches(&group.name)).collect();
        let mut hosts: IndexSet<Name> =
            groups.iter().flat_map(|group| self.graph.members(&group.name)).cloned().collect();
        if groups.is_empty() || term.starts_with('~') || term.contains(['.', '?', '*', '[']) {
            hosts.extend(self.graph.hosts().map(|host| &host.name).filter(|name| matches(name)).cloned());
        }
        if hosts.is_empty() {
            hosts.extend(self.resolve(term));
        }
        if hosts.is_empty() && groups.is_empty() {
            self.mismatch(term, on_mismatch)?;
        }
        Ok(hosts)
    }

    fn mismatch(&self, term: &str, on_mismatch: Reaction) -> Result<()> {
        let names =
            self.graph.groups().map(|group| &*group.name).chain(self.graph.hosts().map(|host| &*host.name));
        let problem = Diagnostic::new(format!("Could not match supplied host pattern, ignoring: {term}"));
        match on_mismatch {
            Reaction::Error => return Err(problem.suggest(term, names)),
            Reaction::Warning => self.shared.events.warn(problem.suggest(term, names)),
            Reaction::Ignore => {}
        }
        Ok(())
    }
}

enum Slice {
    One(isize),
    /// Both ends are included.
    Between(usize, usize),
}

impl Slice {
    fn split(term: &str) -> Option<(&str, Self)> {
        let (name, inside) = term.strip_suffix(']')?.rsplit_once('[')?;
        if name.is_empty() || name.starts_with('~') {
            return None;
        }
        if let Ok(index) = inside.parse() {
            return Some((name, Self::One(index)));
        }
        let (first, last) = inside.split_once([':', '-'])?;
        let last = if last.is_empty() { usize::MAX } else { last.parse().ok()? };
        let first = first.parse().ok()?;
        // As in Ansible, an end of 0 counts as none given, and leaves the first host alone.
        Some((name, Self::Between(first, if last == 0 { first } else { last })))
    }
}

type Matcher<'a> = Box<dyn Fn(&str) -> bool + 'a>;

fn matcher(term: &str) -> Result<Matcher<'_>> {
    if let Some(expression) = term.strip_prefix('~') {
        let regex = PythonRegex::new(expression)
            .map_err(|error| error.note(format!("in the host pattern `{term}`"), None))?;
        return Ok(Box::new(move |name| matches!(regex.match_start(name), Ok(Some(_)))));
    }
    let mut single_stars: Vec<char> = term.chars().collect();
    single_stars.dedup_by(|a, b| (*a, *b) == ('*', '*'));
    Ok(match glob::Pattern::new(&String::from_iter(single_stars)) {
        Ok(wildcard) if term.contains(['*', '?', '[']) => Box::new(move |name| wildcard.matches(name)),
        _ => Box::new(move |name| name == term),
    })
}
