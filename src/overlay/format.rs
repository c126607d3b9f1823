//! Reads version 1 of the overlay file format. Every key is either used or refused.

use std::path::Path;
use std::sync::Arc;

use super::patch::{Action, Content, Count, FileName, Patch, Selector, Splice};
use super::pattern::{Alternative, TaskPattern, TaskSyntax};
use super::tasks::claim;
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Map, Origin, Source, Text, Value};

const VERSION: i128 = 1;
const COMMON_KEYS: [&str; 4] = ["name", "role", "when", "no_log"];
/// Each action, and the other keys that go with it.
const ACTIONS: [(&str, &[&str]); 10] = [
    ("merge", &["template", "file", "lookup", "select", "count"]),
    ("append", &["template", "file", "count"]),
    ("replace", &["template", "file", "task", "with", "count"]),
    ("content", &["template", "file", "new", "count"]),
    ("src", &["template", "file", "new", "count"]),
    ("set", &["task", "file", "count"]),
    ("before", &["task", "file", "count"]),
    ("after", &["task", "file", "count"]),
    ("skip", &["task", "file", "count"]),
    ("vars", &[]),
];

/// What each entry of `patches` stands for: one patch for each file that it names.
pub fn read(document: &Value, path: &Path, syntax: TaskSyntax) -> Result<Vec<Result<Vec<Patch>>>> {
    let start = document.origin().cloned().unwrap_or_else(|| Origin::new(&Source::new(path, ""), 1, 1));
    let Some(top) = document.as_map().filter(|top| top.contains_key("overlay")) else {
        let error = Diagnostic::syntax(format!("{} is not an overlay", path.display())).at(&start);
        return Err(error.hint("an overlay starts with `overlay: 1`, followed by a list of `patches`"));
    };
    let top = Fields { map: top, origin: &start };
    if !matches!(top.get("overlay"), Value::Int(VERSION)) {
        return Err(top.invalid(
            "overlay",
            &format!("{VERSION}, the only version of the format that this rplay reads"),
        ));
    }
    top.allow_only(&["overlay", "patches"], "an overlay")?;
    let patches = top.get("patches").as_list().ok_or_else(|| top.invalid("patches", "a list"))?;
    let patch = |entry: &Value| match entry.as_map() {
        Some(map) => Fields { map, origin: entry.origin().unwrap_or(&start) }.patches(syntax),
        None => Err(Diagnostic::syntax("a patch must be a mapping")
            .at(entry.origin().or(top.map.key_origin("patches")))),
    };
    Ok(patches.iter().map(patch).collect())
}

struct Fields<'a> {
    map: &'a Map,
    origin: &'a Origin,
}

impl Fields<'_> {
    fn get(&self, key: &str) -> &Value {
        self.map.get(key).unwrap_or(&Value::Null)
    }

    fn has(&self, key: &str) -> bool {
        self.map.contains_key(key)
    }

    fn invalid(&self, key: &str, expected: &str) -> Diagnostic {
        let problem = if self.has(key) { "must be" } else { "is missing: it is" };
        Diagnostic::syntax(format!("`{key}` {problem} {expected}"))
            .at(self.map.key_origin(key).unwrap_or(self.origin))
    }

    fn allow_only(&self, keys: &[&str], subject: &str) -> Result<()> {
        let Some(key) = self.map.keys().find(|key| !key.as_str().is_some_and(|key| keys.contains(&key)))
        else {
            return Ok(());
        };
        Err(Diagnostic::syntax(format!("`{key}` is not a key of {subject}"))
            .at(key.origin().unwrap_or(self.origin))
            .hint(format!("its keys are `{}`", keys.join("`, `")))
            .suggest(&key.to_string(), keys.iter().copied()))
    }

    fn text(&self, key: &str) -> Result<Text> {
        self.get(key).as_text().cloned().ok_or_else(|| self.invalid(key, "text"))
    }

    fn optional_text(&self, key: &str) -> Result<Option<Text>> {
        self.has(key).then(|| self.text(key)).transpose()
    }

    fn flag(&self, key: &str) -> Result<bool> {
        self.map
            .get(key)
            .map_or(Some(false), Value::as_bool)
            .ok_or_else(|| self.invalid(key, "true or false"))
    }

    /// One text or several.
    fn texts(&self, key: &str) -> Result<Vec<Text>> {
        let texts: Option<Vec<_>> =
            self.get(key).one_or_many().iter().map(|item| item.as_text().cloned()).collect();
        texts
            .filter(|texts| !texts.is_empty() || !self.has(key))
            .ok_or_else(|| self.invalid(key, "a name or a list of names"))
    }

    fn patches(&self, syntax: TaskSyntax) -> Result<Vec<Patch>> {
        let action = self.action(self.action_key()?, syntax)?;
        let lookup = self.optional_text("lookup")?;
        let (name, role) = (self.optional_text("name")?, self.optional_text("role")?);
        role.iter().chain(&lookup).try_for_each(refuse_template)?;
        let (count, no_log) = (self.count()?, self.flag("no_log")?);
        let patch = |file| Patch {
            origin: self.origin.clone(),
            name: name.clone(),
            role: role.clone(),
            file,
            lookup: lookup.clone(),
            action: action.clone(),
            conditions: self.get("when").one_or_many().to_vec(),
            count,
            no_log,
            progress: Default::default(),
        };
        let files = self.files()?;
        match action {
            Action::Append(_) | Action::Supply { .. }
                if !matches!(count, Count::Exactly(1) | Count::AtLeast(0)) =>
            {
                Err(self.invalid("count", "0 or 1, since this patch names whole files"))
            }
            _ if lookup.is_some() && !files.is_empty() => {
                Err(self.invalid("lookup", "in a patch of its own, without `template` or `file`"))
            }
            _ if !files.is_empty() => Ok(files.into_iter().map(Some).map(patch).collect()),
            Action::Splice { .. } | Action::Vars(_) => Ok(vec![patch(None)]),
            Action::Merge(..) if self.get("select").is_truthy() => Ok(vec![patch(None)]),
            Action::Merge(..) if lookup.is_some() => Err(self.invalid("select", "the object to patch")),
            Action::Merge(..) => Err(self
                .invalid("template", "the template to patch")
                .hint("or name a `file`; or give `select` alone, for an object that is handed to `k8s`")),
            Action::Append(_) => Err(self.invalid("template", "the template to patch")),
            _ => Err(self.invalid("file", "the file to patch")),
        }
    }

    fn action_key(&self) -> Result<&'static str> {
        let mut known: Vec<_> = ACTIONS
            .iter()
            .flat_map(|(action, others)| others.iter().chain([action]))
            .chain(&COMMON_KEYS)
            .copied()
            .collect();
        known.sort_unstable();
        known.dedup();
        self.allow_only(&known, "a patch")?;
        let given: Vec<_> = ACTIONS.iter().filter(|(action, _)| self.has(action)).collect();
        let [(action, others)] = given[..] else {
            let names = ACTIONS.map(|(action, _)| action).join("`, `");
            return Err(Diagnostic::syntax(format!("a patch needs exactly one of `{names}`")).at(self.origin));
        };
        self.allow_only(
            &[&[*action][..], others, &COMMON_KEYS].concat(),
            &format!("a patch with `{action}`"),
        )?;
        Ok(action)
    }

    fn action(&self, key: &str, syntax: TaskSyntax) -> Result<Action> {
        let splice = |splice| Ok(Action::Splice { task: self.task_pattern()?, splice });
        let supply = |content| Ok(Action::Supply { content, is_new: self.flag("new")? });
        match key {
            "merge" => Ok(Action::Merge(self.selector()?, self.document(key)?)),
            "append" => Ok(Action::Append(self.document(key)?)),
            "content" => supply(Content::Inline(self.text(key)?)),
            "src" => supply(Content::File(self.own_file(key)?)),
            "before" => splice(Splice::Before(self.tasks(key)?)),
            "after" => splice(Splice::After(self.tasks(key)?)),
            "set" => splice(Splice::Set(self.amendments(syntax)?)),
            "skip" if self.flag(key)? => splice(Splice::Skip),
            "skip" => Err(self.invalid(key, "true").hint("to make a patch conditional, give it `when`")),
            "replace" if self.has("task") => {
                self.allow_only(
                    &[&["task", "replace", "file", "count"][..], &COMMON_KEYS].concat(),
                    "a patch that replaces a task",
                )?;
                splice(Splice::Replace(self.tasks(key)?))
            }
            "replace" if self.text(key)?.is_empty() => Err(self.invalid(key, "the text to look for")),
            "replace" => Ok(Action::Replace { old: self.text(key)?, new: self.text("with")? }),
            _ => match self.get(key) {
                Value::Map(variables) => Ok(Action::Vars(Arc::clone(variables))),
                _ => Err(self.invalid(key, "a mapping of variables")),
            },
        }
    }

    fn task_pattern(&self) -> Result<TaskPattern> {
        let invalid = || {
            self.invalid("task", "the name of a task, a mapping with `module` and `args`, or a list of those")
        };
        let alternative = |written: &Value| {
            let Some(map) = written.as_map() else {
                let name = written.as_text().cloned().ok_or_else(invalid)?;
                return Ok(Alternative { name: Some(name), ..Alternative::default() });
            };
            let fields = Fields { map, origin: written.origin().unwrap_or(self.origin) };
            fields.allow_only(&["name", "module", "args"], "`task`")?;
            let arguments = match fields.get("args") {
                Value::Null => Map::new(),
                Value::Map(arguments) => Map::clone(arguments),
                _ => return Err(fields.invalid("args", "a mapping; a command line goes under `cmd`")),
            };
            Ok(Alternative {
                name: fields.optional_text("name")?,
                module: Some(fields.text("module")?),
                arguments,
            })
        };
        let alternatives =
            self.get("task").one_or_many().iter().map(alternative).collect::<Result<Vec<_>>>()?;
        if alternatives.is_empty() { Err(invalid()) } else { Ok(TaskPattern(alternatives)) }
    }

    /// What `set` changes in a task.
    fn amendments(&self, syntax: TaskSyntax) -> Result<Arc<Map>> {
        let changes = match self.get("set") {
            Value::Map(changes) if !changes.is_empty() => changes,
            _ => return Err(self.invalid("set", "a mapping of keywords, with arguments under `args`")),
        };
        if let Some(key) = changes.keys().find(|key| !(syntax.is_keyword)(&key.to_text())) {
            return Err(Diagnostic::syntax(format!("`{key}` is not a keyword of a task"))
                .at(key.origin().unwrap_or(self.origin))
                .hint(format!("for an argument of the module, write `set: {{args: {{{key}: ...}}}}`")));
        }
        if changes.get("args").is_some_and(|arguments| arguments.as_map().is_none()) {
            return Err(Fields { map: changes, origin: self.origin }.invalid("args", "a mapping"));
        }
        Ok(Arc::clone(changes))
    }

    /// A mapping, or a template that gives one.
    fn document(&self, key: &str) -> Result<Value> {
        let value = self.get(key);
        let fits = value.as_map().is_some() || value.as_text().is_some_and(Text::is_template);
        fits.then(|| value.clone()).ok_or_else(|| self.invalid(key, "a mapping"))
    }

    fn tasks(&self, key: &str) -> Result<Vec<Value>> {
        let tasks = self
            .get(key)
            .as_list()
            .filter(|tasks| !tasks.is_empty() && tasks.iter().all(|task| task.as_map().is_some()));
        let tasks = tasks.map(|tasks| tasks.iter().map(|task| claim(task, self.origin)).collect());
        tasks.ok_or_else(|| self.invalid(key, "a list of one or more tasks"))
    }

    fn selector(&self) -> Result<Selector> {
        let Some(select) = self.map.get("select") else { return Ok(Selector::default()) };
        let map =
            select.as_map().ok_or_else(|| self.invalid("select", "a mapping with `kind`, `name` or both"))?;
        let select = Fields { map, origin: self.origin };
        select.allow_only(&["kind", "name"], "`select`")?;
        Ok(Selector { kinds: Value::list(select.texts("kind")?), names: Value::list(select.texts("name")?) })
    }

    fn own_file(&self, key: &str) -> Result<std::path::PathBuf> {
        let name = self.text(key)?;
        refuse_template(&name)?;
        let beside = self.origin.source.path.with_file_name("");
        let path = ControllerPath::new(if name.starts_with('~') {
            name.as_str().into()
        } else {
            beside.join(name.as_str())
        });
        if path.is_file() {
            Ok(path.to_path_buf())
        } else {
            Err(self.invalid(key, &format!("a file, and {} is none", path.display())))
        }
    }

    fn files(&self) -> Result<Vec<FileName>> {
        let mut files = Vec::new();
        for (key, is_template) in [("template", true), ("file", false)] {
            for name in self.texts(key)? {
                refuse_template(&name)?;
                files.push(FileName { name, is_template });
            }
        }
        Ok(files)
    }

    fn count(&self) -> Result<Count> {
        let count = match self.map.get("count") {
            None => Some(Count::Exactly(1)),
            Some(Value::Int(0)) => Some(Count::AtLeast(0)),
            Some(Value::Int(count)) => usize::try_from(*count).ok().map(Count::Exactly),
            Some(other) if other.as_str() == Some("all") => Some(Count::AtLeast(1)),
            Some(other) => other
                .as_str()
                .and_then(|text| text.strip_suffix(" or more")?.parse().ok())
                .map(Count::AtLeast),
        };
        count.ok_or_else(|| self.invalid("count", "a number, such as `2` or `2 or more`, or `all`"))
    }
}

fn refuse_template(name: &Text) -> Result<()> {
    if !name.is_template() {
        return Ok(());
    }
    Err(Diagnostic::syntax("an overlay names roles and files before the run, so this cannot be a template")
        .at(name.origin())
        .hint("write a patch for each name, with `when`"))
}
