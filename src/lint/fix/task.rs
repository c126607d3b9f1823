//! Rewrites one task so that its lookups and tests read what new tasks before it have asked a host.

use super::document::{Document, Edit, apply, quoted, scalar};
use super::expressions::{Guard, Parsed, Path, Site};
use super::keywords::Written;
use super::names::{Names, file_name, mentions};
use super::probe::Probe;
use super::{Refusal, parameters, spelling};
use crate::analysis::faults::{Home, WrongRead};
use crate::lookups;
use crate::playbook::{Keyword, Place};
use crate::project::Project;
use crate::yaml::{Outline, Part, Quoting};

const UNUSUAL: Refusal = "the task is written in an unusual way";

pub struct Rewrite<'a, 'n> {
    project: &'a Project,
    names: &'a mut Names<'n>,
    written: Written<'a>,
    /// All of one task, each with its home.
    reads: &'a [(&'a WrongRead, Home)],
    /// The expressions that have been replaced.
    replaced: Vec<String>,
    /// What must hold for the string in hand to be evaluated, as YAML scalars.
    conditions: Vec<String>,
    /// The variable that counts the items, once the loop's own reads are dealt with.
    index: Option<String>,
    is_past_loop: bool,
    /// The task's own variables that have a read in them.
    rewritten_variables: Vec<&'a str>,
    new_tasks: Vec<Vec<String>>,
}

impl<'a, 'n> Rewrite<'a, 'n> {
    /// All of a task's reads are fixed or none is, since one often feeds another.
    pub fn run(
        project: &'a Project,
        names: &'a mut Names<'n>,
        (document, task): (Document<'a>, &'a Outline),
        reads: &'a [(&'a WrongRead, Home)],
    ) -> Result<Vec<Edit>, Refusal> {
        let mut rewrite = Self {
            project,
            names,
            written: Written { document, task, edits: Vec::new() },
            reads,
            replaced: Vec::new(),
            conditions: Vec::new(),
            index: None,
            is_past_loop: false,
            rewritten_variables: Vec::new(),
            new_tasks: Vec::new(),
        };
        let Some((first, _)) = reads.first() else { return Ok(Vec::new()) };
        rewrite.note_variables()?;
        rewrite.loop_source(first)?;
        rewrite.is_past_loop = true;
        rewrite.conditions.clear();
        rewrite.rest(first)?;
        if rewrite.wanted().iter().any(|written| !rewrite.replaced.iter().any(|done| done == written)) {
            return Err("it is in a place that a task before this one cannot serve, such as `until`");
        }
        let Self { written: Written { mut edits, .. }, new_tasks, .. } = rewrite;
        if let Some((read, home)) = reads.iter().find(|(read, _)| read.expression.is_none() && !is_loop(read))
        {
            edits.extend(parameters::fix(document, task, read, home)?);
        }
        if new_tasks.is_empty() {
            return Ok(edits);
        }
        if first.task.is_handler {
            return Err("a task put before a handler would not be notified");
        }
        edits.push(
            document.insert_before(task, &new_tasks).ok_or("the task does not start a line of its own")?,
        );
        Ok(edits)
    }

    fn wanted(&self) -> Vec<&'a str> {
        self.reads.iter().filter_map(|(read, _)| read.expression.as_deref()).collect()
    }

    fn sites(&self, node: &Outline, is_condition: bool) -> Result<Vec<Site>, Refusal> {
        let parsed = node.text().and_then(|text| Parsed::new(&self.project.templar, text, is_condition));
        parsed.map_or(Ok(Vec::new()), |parsed| parsed.sites(&self.wanted()))
    }

    fn note_variables(&mut self) -> Result<(), Refusal> {
        let Some(variables) = self.written.task.get("vars") else { return Ok(()) };
        for (name, value) in variables.one_or_many().iter().flat_map(Outline::entries) {
            for node in value.values() {
                if !self.sites(node, false)?.is_empty() {
                    self.rewritten_variables.extend(name.text());
                }
            }
        }
        Ok(())
    }

    fn loop_entry(&self) -> Option<&'a (Outline, Outline)> {
        let is_loop = |key: &str| key == "loop" || key.starts_with("with_");
        self.written.task.entries().iter().find(|(key, _)| key.text().is_some_and(is_loop))
    }

    fn control(&self, option: &str) -> Option<&'a str> {
        self.written.task.get("loop_control")?.get(option)?.text()
    }

    fn own_conditions(&self) -> &'a [Outline] {
        self.written.task.get("when").map_or(&[], Outline::one_or_many)
    }

    fn loop_source(&mut self, first: &WrongRead) -> Result<(), Refusal> {
        let Some((key, source)) = self.loop_entry() else { return Ok(()) };
        // Ansible forgives an undefined list where a condition that needs no item is false.
        let variables = self.written.task.get("vars").map_or(Vec::new(), |variables| {
            variables
                .one_or_many()
                .iter()
                .flat_map(Outline::entries)
                .filter_map(|(name, _)| name.text())
                .collect()
        });
        let of_loop =
            [self.control("loop_var").or(Some("item")), self.control("index_var"), Some("ansible_loop")];
        for condition in self.own_conditions() {
            let text = condition.text().ok_or(UNUSUAL)?;
            let mut names = of_loop.iter().flatten().chain(&variables);
            if names.any(|name| mentions(text, name)) || !self.sites(condition, true)?.is_empty() {
                break;
            }
            self.conditions.push(spell(condition, &spelling::modern_tests(self.project, text)));
        }
        for node in source.values() {
            self.string(node, false)?;
        }
        let Some((read, home)) = self.reads.iter().find(|(read, _)| is_loop(read)) else { return Ok(()) };
        if first.task.is_include() {
            return Err("the included tasks may read each item on the controller");
        }
        let ([only], "fileglob", true) =
            (source.one_or_many(), read.reader.as_str(), self.replaced.is_empty())
        else {
            return Err("only a `with_fileglob` of one pattern can be rewritten");
        };
        let pattern = only.text().ok_or(UNUSUAL)?;
        if pattern.ends_with("}}") && !pattern.contains('/') {
            return Err("the variable may hold a list of patterns");
        }
        let result = self.add_task(read, home, &Probe::Find, pattern, pattern, Vec::new())?;
        let listing = quoted(&format!("{{{{ {} }}}}", Probe::listing(&result)));
        let replaced = self.written.document.0.get(key.range.start..source.range.end).unwrap_or_default();
        if replaced.contains('#') {
            return Err("a comment in the loop would be lost");
        }
        self.written.edits.push(Edit::new(key.range.start..source.range.end, format!("loop: {listing}")));
        Ok(())
    }

    /// The conditions, and then all that is evaluated if they hold.
    fn rest(&mut self, first: &WrongRead) -> Result<(), Refusal> {
        self.in_turn(self.own_conditions())?;
        for (key, value) in self.written.task.entries() {
            let key = key.text().ok_or(UNUSUAL)?;
            let is_other_keyword = Keyword::named(key).is_some_and(|keyword| {
                keyword.fits(Place::Task)
                    && !matches!(keyword, Keyword::Args | Keyword::Vars | Keyword::Environment)
            });
            if is_other_keyword || key.starts_with("with_") {
                continue;
            }
            if key != first.task.action.as_str() || value.entries().is_empty() {
                value.values().into_iter().try_for_each(|node| self.string(node, false).map(drop))?;
                continue;
            }
            for (name, argument) in value.entries() {
                if first
                    .module
                    .zip(name.text())
                    .is_some_and(|(module, name)| module.spec().is_expression(name))
                {
                    let outer = self.conditions.len();
                    self.in_turn(argument.one_or_many())?;
                    self.conditions.truncate(outer);
                } else {
                    argument.values().into_iter().try_for_each(|node| self.string(node, false).map(drop))?;
                }
            }
        }
        Ok(())
    }

    /// Each of a list of conditions is evaluated only if those before it hold.
    fn in_turn(&mut self, conditions: &[Outline]) -> Result<(), Refusal> {
        for condition in conditions {
            let text = self.string(condition, true)?.ok_or(UNUSUAL)?;
            if !text.trim().is_empty() {
                self.conditions.push(spell(condition, &spelling::modern_tests(self.project, &text)));
            }
        }
        Ok(())
    }

    /// Rewrites a scalar, and gives its new value.
    fn string(&mut self, node: &Outline, is_condition: bool) -> Result<Option<String>, Refusal> {
        let Some(text) = node.text() else { return Ok(None) };
        let mut edits: Vec<Edit> = Vec::new();
        for site in self.sites(node, is_condition)? {
            let is_its = |(read, _): &&(&WrongRead, Home)| read.expression.as_ref() == Some(&site.written);
            let (read, home) = self.reads.iter().find(is_its).ok_or(UNUSUAL)?;
            let probe = Probe::of(&read.reader, &site.options)?;
            let (path, ending) = match site.path {
                Path::Literal(path) => (path.clone(), path),
                Path::Expression(range, ending) => {
                    (format!("{{{{ {} }}}}", apply(text, range, &edits)), ending)
                }
            };
            let guard = |Guard { range, holds, is_boolean }| {
                let test = spelling::modern_tests(self.project, &apply(text, range, &edits));
                scalar(&match (holds, is_boolean) {
                    (true, true) => test,
                    (true, false) => format!("true if ({test}) else false"),
                    (false, _) => format!("not ({test})"),
                })
            };
            let guards = site.guards.into_iter().map(guard).collect();
            let value = probe.value(&self.add_task(read, home, &probe, &path, &ending, guards)?);
            let value = if site.is_negated { format!("(not {value})") } else { value };
            edits.retain(|inner| !site.range.contains(&inner.range.start));
            edits.push(Edit::new(site.range, value));
            self.replaced.push(site.written);
        }
        if !edits.is_empty() {
            self.written.edits.extend(self.written.document.edit_scalar(node, &edits).ok_or(UNUSUAL)?);
        }
        Ok(Some(apply(text, 0..text.len(), &edits)))
    }

    /// Gives the expression for the new task's result.
    fn add_task(
        &mut self,
        read: &WrongRead,
        home: &Home,
        probe: &Probe,
        path: &str,
        ending: &str,
        guards: Vec<String>,
    ) -> Result<String, Refusal> {
        let task = self.written.task;
        if task.has_marks {
            return Err("the task has an anchor, an alias or a tag, which cannot be copied");
        }
        let ((verb, prefix), (module, arguments)) = (probe.words(), probe.call(path)?);
        let is_hidden = read.task.level.settings(Keyword::NoLog).next().is_some();
        let name = file_name(ending).filter(|_| !is_hidden);
        let variable =
            self.names.fresh(&format!("{prefix} {}", name.unwrap_or("file")), self.written.document.0);
        let title = format!("{verb} {} on the host", name.unwrap_or("the file"));
        let mut entries = vec![
            format!("name: {}", scalar(&title)),
            self.written.nested(module, &arguments),
            format!("register: {variable}"),
        ];
        let mut result = variable;
        if self.is_past_loop
            && let Some(entry) = self.loop_entry()
        {
            entries.extend(self.repeat_loop(read, entry)?);
            result = format!("{result}.results[{}]", self.index()?);
        }
        let conditions = [self.conditions.as_slice(), &guards].concat();
        let register = task.get("register").and_then(Outline::text);
        if self.index.is_some() && register.is_some_and(|name| conditions.iter().any(|it| mentions(it, name)))
        {
            return Err("a condition depends on the results of the earlier items");
        }
        match conditions.as_slice() {
            [] => {}
            [only] => entries.push(format!("when: {only}")),
            all => entries.push(
                self.written.nested("when", &all.iter().map(|it| format!("- {it}")).collect::<Vec<_>>()),
            ),
        }
        entries.extend(self.written.keywords(read, home));
        if let Probe::Slurp { may_miss, .. } = probe {
            // A variable is evaluated only if something reads it.
            if *may_miss || !self.rewritten_variables.is_empty() {
                entries.push("failed_when: false".into());
            }
            // `-v` would show the content, as it did not for the `content` of a `copy`.
            if !is_hidden && read.module.is_none_or(|module| !module.spec().controller) {
                entries.push("no_log: true".into());
            }
        }
        let needs = entries.get(1..).unwrap_or_default().join("\n");
        entries.extend(self.written.variables(&self.rewritten_variables, &needs)?);
        self.new_tasks.push(entries);
        Ok(result)
    }

    fn repeat_loop(&self, read: &WrongRead, entry: &(Outline, Outline)) -> Result<Vec<String>, Refusal> {
        let lookup = read.task.loop_.as_ref().and_then(|loop_| loop_.lookup.as_ref());
        let texts = entry.1.values().into_iter().filter_map(Outline::text);
        let is_repeatable = lookup.is_none_or(|name| lookups::is_repeatable(name))
            && texts
                .filter_map(|text| Parsed::new(&self.project.templar, text, false))
                .all(|text| text.is_repeatable());
        if !is_repeatable {
            return Err("a second loop over the same might get other items");
        }
        let control = self.written.task.get("loop_control");
        let options =
            ["loop_var", "index_var", "extended", "label"].iter().filter_map(|key| control?.entry(key));
        let spell = |(key, value): &(Outline, Outline)| {
            Some(format!("{}: {}", key.text()?, spell(value, value.text()?)))
        };
        let mut options: Vec<_> = options.filter_map(spell).collect();
        // Its conditions may read the result of an earlier new task.
        if self.control("index_var").is_none() {
            options.extend(self.index.iter().map(|name| format!("index_var: {name}")));
        }
        let mut entries = vec![self.written.copy(entry)];
        entries.extend((!options.is_empty()).then(|| self.written.nested("loop_control", &options)));
        Ok(entries)
    }

    /// The variable that counts the task's items. It gets one if it has none.
    fn index(&mut self) -> Result<String, Refusal> {
        if let Some(name) = self.index.clone().or(self.control("index_var").map(str::to_owned)) {
            return Ok(self.index.insert(name).clone());
        }
        let Written { document, task, .. } = self.written;
        let name =
            self.names.unused(&format!("{} index", self.control("loop_var").unwrap_or("item")), document.0);
        let option = format!("index_var: {name}");
        let edit = match task.get("loop_control") {
            Some(control) => document.add_entry(control, &option),
            None if task.is_flow => document.add_entry(task, &format!("loop_control: {{{option}}}")),
            None => document.add_entry(task, &self.written.nested("loop_control", &[option])),
        };
        self.written.edits.push(edit.ok_or(UNUSUAL)?);
        Ok(self.index.insert(name).clone())
    }
}

/// Whether the read is that of a `with_` keyword.
fn is_loop(read: &WrongRead) -> bool {
    let origin = read.task.loop_.as_ref().and_then(|loop_| loop_.origin.as_ref());
    read.expression.is_none()
        && origin.is_some_and(|it| (it.line, it.column) == (read.origin.line, read.origin.column))
}

/// A scalar's new value on one line. A plain one that has not changed keeps its type, as `yes` does.
fn spell(node: &Outline, value: &str) -> String {
    match &node.part {
        Part::Scalar(old, Quoting::Plain) if old == value && !value.contains('\n') => value.into(),
        _ => scalar(value.trim()),
    }
}
