//! The variables that tasks leave for later ones: facts, included files and registered results.

use super::evaluate::trimmed;
use super::tasks::{Pass, Tracer};
use crate::modules::Sets;
use crate::modules::footprint::{FileUse, Touch, paths};
use crate::playbook::{Keyword, Task};
use crate::value::{Map, Text, Value};

#[derive(Clone)]
pub struct Fact {
    /// The latest first.
    pub values: Vec<Value>,
    /// Whether it is set on every path through the playbook, and so hides the variable's other definitions.
    pub is_certain: bool,
}

impl Tracer<'_> {
    /// Applies a task's effects, and gives what is known of its result.
    pub fn learn(&mut self, pass: &Pass) -> Value {
        let is_certain = !pass.visit.is_conditional;
        match pass.module.and_then(|module| module.spec().sets) {
            Some(Sets::Arguments) => self.set_all(&pass.arguments, is_certain),
            Some(Sets::FileContents) => self.include_vars(pass),
            Some(Sets::Host) => self.hosts.note_add_host(&pass.arguments),
            None => {}
        }
        self.result(pass)
    }

    fn include_vars(&self, pass: &Pass) {
        let Some(input) = pass.footprint(&pass.arguments).controller_input else { return };
        let name = if input.parameter == "dir" {
            format!("{}/{}", input.path, self.linter.symbols.unknown("file"))
        } else {
            input.path
        };
        let files = self.linter.existing(&pass.task.level.search_path(), "vars", &name);
        for file in &files {
            let Ok(Value::Map(variables)) = self.linter.project.loader.yaml(file) else { continue };
            let boxed = pass.arguments.get("name").map(|name| Map::new().with(name, variables.clone()));
            let is_certain = !pass.visit.is_conditional && files.len() == 1 && pass.task.loop_.is_none();
            self.set_all(boxed.as_ref().unwrap_or(&variables), is_certain);
        }
    }

    fn set_all(&self, variables: &Map, is_certain: bool) {
        variables.iter().for_each(|(name, value)| self.set(name.to_text(), value.clone(), is_certain));
    }

    fn set(&self, name: Text, value: Value, is_certain: bool) {
        let mut facts = self.linter.facts.borrow_mut();
        let fact = match facts.remove(&name) {
            Some(old) if !is_certain => Fact { values: trimmed([vec![value], old.values].concat()), ..old },
            _ => Fact { values: vec![value], is_certain },
        };
        facts.insert(name, fact);
    }

    /// The paths in a result. Its other fields stay unknown.
    fn result(&mut self, pass: &Pass) -> Value {
        let (task, symbols) = (pass.task, &self.linter.symbols);
        let Some(name) = registered_name(task) else { return Value::Null };
        let field = |field: &str| symbols.result(format!("{name}{field}"), task.id);
        let given =
            |keys: &[&str]| keys.iter().find_map(|key| pass.arguments.get(*key)?.one_or_many().first());
        let (footprint, mut known) = (pass.footprint(&pass.arguments), Map::new());
        if let Some(name) = footprint.temporary {
            let path = self.temporary(pass, field(&format!(".{name}")));
            return known.with(format!("{name}_lines"), Value::list([&path])).with(name, path).into();
        }
        match pass.module.map_or("", |module| module.name()) {
            _ if pass.module.is_some_and(|module| module.spec().files.contains(&FileUse::ReturnsListing)) => {
                let folder = footprint.touches.first().map_or("", |(_, folder)| folder);
                let path = Value::from(paths::join(folder, &field(".files[*].path | basename").to_string()));
                self.touch_result(pass, Touch::Inspects, &path);
                known.set("files", Value::list([Map::new().with("path", path)]));
            }
            "stat" => known.set("stat", Map::new().with("path", given(&["path", "dest", "name"]))),
            "copy" | "template" | "get_url" | "file" | "fetch" => {
                let path = given(&["dest", "path"]);
                known = known.with("dest", path).with("path", path);
            }
            _ => return field(""),
        }
        known.into()
    }

    /// Everything in a new temporary folder is made on its machine, by whichever task.
    fn temporary(&mut self, pass: &Pass, path: Value) -> Value {
        self.touch_result(pass, Touch::MakesFolder, &path);
        if pass.side == super::trace::Side::Controller {
            self.touch_result(pass, Touch::Fills, &path);
        }
        path
    }

    /// `results` has each item's loop variables and result.
    pub fn register(&self, task: &Task, results: Vec<(Map, Value)>) {
        let Some(name) = registered_name(task) else { return };
        let with_item = |(mut item, result): (Map, Value)| {
            result.as_map().inspect(|fields| item.update(fields));
            item
        };
        let value = match task.loop_ {
            Some(_) => Map::new().with("results", Value::list(results.into_iter().map(with_item))).into(),
            None => results.into_iter().next().map(|(_, result)| result).unwrap_or_default(),
        };
        self.set(name, value, true);
    }
}

fn registered_name(task: &Task) -> Option<Text> {
    task.own(Keyword::Register)?.value.as_text().cloned()
}
