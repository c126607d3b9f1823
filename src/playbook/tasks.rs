//! Lists of tasks, blocks and handlers.

use std::sync::Arc;

use super::action::{Action, read_action};
use super::entries::{entries_of, mapping_of};
use super::keywords::{Keywords, Place};
use super::loader::Reader;
use super::{Block, HandlerGroup, Keyword, Level, Loop, Step, Task, TaskKind};
use crate::diagnostic::{Diagnostic, Result};
use crate::names::{FREE_FORM, PluginName};
use crate::value::{Map, Origin, Text, Value};
use crate::vars::{Precedence, check_variable_name};

const LOOP_CONTROLS: [&str; 7] =
    ["break_when", "extended", "extended_allitems", "index_var", "label", "loop_var", "pause"];

/// A task's entry, parted but not yet placed in a level.
pub(super) struct Entry {
    pub origin: Option<Origin>,
    pub keywords: Keywords,
    pub action: Action,
    pub loop_: Option<Loop>,
    /// The old `static` keyword.
    pub is_static: Option<bool>,
}

impl Reader<'_> {
    pub fn steps(&mut self, list: &Value, level: &Arc<Level>, origin: Option<&Origin>) -> Vec<Step> {
        let entries = self.keep(entries_of(list, "tasks", origin)).unwrap_or_default();
        let mut steps = Vec::new();
        for entry in entries {
            if entry.is_null() {
                self.old_syntax(
                    list.origin(),
                    "this list of tasks has an empty entry",
                    "remove the lone dash",
                );
                continue;
            }
            let read = mapping_of(entry, "a task", list.origin())
                .and_then(|entry| self.patched_entry(entry, level, 0));
            steps.extend(self.keep(read).into_iter().flatten());
        }
        steps
    }

    pub fn section(&mut self, keywords: &Keywords, keyword: Keyword, level: &Arc<Level>) -> Vec<Step> {
        match keywords.get(keyword) {
            Some(setting) => self.steps(&setting.value, level, setting.origin.as_ref()),
            None => Vec::new(),
        }
    }

    pub fn handler_groups(
        &mut self,
        list: &Value,
        level: &Arc<Level>,
        origin: Option<&Origin>,
    ) -> Vec<HandlerGroup> {
        let was_reading_handlers = std::mem::replace(&mut self.reading_handlers, true);
        let steps = self.steps(list, level, origin);
        self.reading_handlers = was_reading_handlers;
        steps
            .chunk_by(|a, b| matches!((a, b), (Step::Task(_), Step::Task(_))))
            .map(|group| group.iter().flat_map(Step::tasks).cloned().collect())
            .collect()
    }

    pub fn entry(&mut self, entry: &Map, level: &Arc<Level>) -> Result<Vec<Step>> {
        if ["block", "rescue", "always"].iter().any(|key| entry.contains_key(*key)) {
            return Ok(vec![self.block(entry, level)?]);
        }
        let entry = self.part(entry)?;
        self.check_register(&entry.keywords, level)?;
        let kind = match PluginName::parse(&entry.action.name).in_core() {
            Some("import_tasks") => return self.import_tasks(entry, level),
            Some("import_role") => return self.import_role(entry, level),
            Some("include_role") if entry.is_static == Some(true) => return self.import_role(entry, level),
            Some("include") => return self.bare_include(entry, level),
            Some("include_tasks") => TaskKind::IncludeTasks,
            Some("include_role") => TaskKind::IncludeRole,
            Some("meta") => TaskKind::Meta,
            Some("import_playbook") => {
                return Err(Diagnostic::syntax("`import_playbook` stands among plays, not among tasks")
                    .at(entry.origin.as_ref()));
            }
            _ => TaskKind::Module,
        };
        let entry = match kind {
            TaskKind::IncludeTasks | TaskKind::IncludeRole => self.check_include(entry, kind)?,
            TaskKind::Meta => self.check_meta(entry, level)?,
            TaskKind::Module => entry,
        };
        Ok(vec![Step::Task(self.task(entry, kind, level))])
    }

    fn block(&mut self, entry: &Map, parent: &Arc<Level>) -> Result<Step> {
        if self.reading_handlers && parent.keywords.get(Keyword::Block).is_some() {
            let error = Diagnostic::syntax("a block among handlers cannot hold another block");
            return Err(error.at(entry.origin.as_ref()).hint("move its tasks up a level"));
        }
        let (keywords, others) = self.split_keywords(entry, Place::Block);
        self.refuse_unknown_keys(&others, Place::Block);
        let is_empty = |keyword| keywords.values(keyword).is_empty();
        if is_empty(Keyword::Block) && !(is_empty(Keyword::Rescue) && is_empty(Keyword::Always)) {
            return Err(Diagnostic::syntax("`rescue` and `always` need a `block`").at(entry.origin.as_ref()));
        }
        let level = Arc::new(self.level(parent.child(), keywords, Precedence::BlockVars));
        let [steps, rescue, always] = [Keyword::Block, Keyword::Rescue, Keyword::Always]
            .map(|keyword| self.section(&level.keywords, keyword, &level));
        Ok(Step::Block(Block { steps, rescue, always }))
    }

    pub fn task(&mut self, entry: Entry, kind: TaskKind, parent: &Arc<Level>) -> Arc<Task> {
        let is_include = matches!(kind, TaskKind::IncludeTasks | TaskKind::IncludeRole);
        let precedence = if is_include { Precedence::IncludeParameters } else { Precedence::TaskVars };
        Arc::new(Task {
            id: self.next_task_id(),
            origin: entry.origin,
            kind,
            action: entry.action.name,
            arguments: Arc::new(entry.action.arguments),
            templated_args: entry.action.templated_args,
            loop_: entry.loop_,
            is_handler: self.reading_handlers,
            level: Arc::new(self.level(parent.child(), entry.keywords, precedence)),
        })
    }

    /// A task that Ansible adds by itself. `always` makes it run whatever tags are selected.
    pub fn implicit_task(
        &mut self,
        name: &str,
        module: &str,
        arguments: Map,
        always: bool,
        level: &Arc<Level>,
    ) -> Arc<Task> {
        let mut keywords = Keywords::default();
        keywords.set(Keyword::Name, name, None);
        keywords.set(Keyword::Tags, always.then_some("always"), None);
        let origin = arguments.origin.clone();
        let action = Action { name: module.into(), arguments, templated_args: None, is_local: false };
        self.task(Entry { origin, keywords, action, loop_: None, is_static: None }, TaskKind::Module, level)
    }

    fn part(&mut self, entry: &Map) -> Result<Entry> {
        let (mut keywords, mut others) = self.split_keywords(entry, Place::Task);
        let origin = entry.origin.clone();
        let is_static = others.take("static").map(|value| {
            let modern =
                "write `import_tasks` or `import_role` for yes, `include_tasks` or `include_role` for no";
            self.old_syntax(
                entry.key_origin("static"),
                "the keyword `static` was removed from Ansible",
                modern,
            );
            value.to_switch().unwrap_or_default()
        });
        let alternatives = others.take("first_available_file");
        let mut loop_ = take_loop(&keywords, &mut others)?;
        let parameters = take_include_parameters(&mut others);
        let mut action = read_action(entry, &others, keywords.value(Keyword::Args))?;
        action.arguments.update(&parameters);
        if let Some(source) = alternatives {
            let origin = entry.key_origin("first_available_file");
            let modern = "write `with_first_found` and `src: \"{{ item }}\"`";
            self.old_syntax(origin, "`first_available_file` was removed from Ansible", modern);
            action.arguments.set("src", Text::trusted("{{ item }}"));
            loop_ = Some(Loop { lookup: Some("first_found".into()), source, origin: origin.cloned() });
        }
        if action.is_local {
            keywords.set(Keyword::DelegateTo, "localhost", origin.as_ref());
        }
        self.check_task_keywords(&keywords)?;
        Ok(Entry { origin, keywords, action, loop_, is_static })
    }

    fn check_task_keywords(&self, keywords: &Keywords) -> Result<()> {
        if let Some(listen) = keywords.get(Keyword::Listen).filter(|_| !self.reading_handlers) {
            return Err(Diagnostic::syntax("`listen` belongs on a handler").at(listen.origin.as_ref()));
        }
        let Some(control) = keywords.get(Keyword::LoopControl) else { return Ok(()) };
        let control = mapping_of(&control.value, "`loop_control`", control.origin.as_ref())?;
        match control.keys().find(|key| !LOOP_CONTROLS.contains(&key.as_str().unwrap_or_default())) {
            Some(key) => Err(Diagnostic::syntax(format!("`{key}` is not an option of `loop_control`"))
                .at(key.origin())
                .suggest(&key.to_string(), LOOP_CONTROLS)),
            None => Ok(()),
        }
    }

    /// Older releases looked at the name only once the task had run, so installers have bad ones in tasks
    /// that a condition usually skips.
    fn check_register(&mut self, keywords: &Keywords, level: &Level) -> Result<()> {
        let Some(register) = keywords.get(Keyword::Register) else { return Ok(()) };
        let names: Vec<_> =
            register.value.as_map().map_or_else(|| vec![&register.value], |map| map.keys().collect());
        let Err(error) = names.into_iter().try_for_each(check_variable_name) else { return Ok(()) };
        let is_guarded = keywords.get(Keyword::When).or(level.settings(Keyword::When).next()).is_some();
        if !is_guarded || register.value.as_text().is_none() {
            return Err(error.at(register.origin.as_ref()));
        }
        self.old_syntax(register.origin.as_ref(), &error.message, "use letters, digits and underscores");
        Ok(())
    }

    fn check_meta(&self, entry: Entry, level: &Level) -> Result<Entry> {
        let problem = match entry.action.arguments.get(FREE_FORM).and_then(Value::as_str) {
            Some("flush_handlers") if self.reading_handlers => "`flush_handlers` cannot be a handler",
            Some("end_role") if self.reading_handlers => "Cannot execute 'end_role' from a handler",
            Some("end_role") if level.role.is_none() => "Cannot execute 'end_role' from outside of a role",
            _ => return Ok(entry),
        };
        Err(Diagnostic::syntax(problem).at(entry.origin.as_ref()))
    }
}

/// The old `include` took any key that is not a keyword as a variable.
fn take_include_parameters(others: &mut Map) -> Map {
    let is_include = |key: &Value| key.as_str() == Some("include");
    if !others.keys().any(is_include) {
        return Map::new();
    }
    let mut parameters = others.clone();
    parameters.retain(|key, _| !is_include(key));
    others.retain(|key, _| is_include(key));
    parameters
}

fn take_loop(keywords: &Keywords, others: &mut Map) -> Result<Option<Loop>> {
    let mut found = keywords.get(Keyword::Loop).map(|setting| Loop {
        lookup: None,
        source: setting.value.clone(),
        origin: setting.origin.clone(),
    });
    let keys: Vec<Text> = others.keys().map(Value::to_text).filter(|key| key.starts_with("with_")).collect();
    for key in keys {
        let source = others.take(&key).unwrap_or_default();
        if found.is_some() {
            return Err(Diagnostic::syntax("this task has two loops").at(key.origin()));
        }
        if source.is_null() {
            return Err(Diagnostic::syntax(format!("`{key}` needs a value")).at(key.origin()));
        }
        let lookup = key.strip_prefix("with_").map(|name| key.derive(name));
        found = Some(Loop { lookup, source, origin: key.origin().cloned() });
    }
    Ok(found)
}
