//! The ways in which a task sets a variable once the run has begun.

use super::Query;
use super::evaluate::Early;
use crate::modules::Sets;
use crate::playbook::{Keyword, Task};
use crate::plugins::Action;
use crate::project::LoopVariables;
use crate::value::{Map, Origin, Value};
use crate::vars::Precedence;

/// One way in which one task sets the variable.
pub struct Assignment {
    /// The keyword or the module.
    pub means: &'static str,
    pub origin: Option<Origin>,
    pub precedence: Precedence,
    /// False if that depends on something that is known only during the run.
    pub is_certain: bool,
}

/// What a module's arguments say about the variable.
enum Verdict {
    Sets(Option<Origin>),
    MaySet,
    LeavesAlone,
}

impl Query<'_> {
    pub(super) fn assignments(&self, task: &Task, host: &str, early: &Early<'_>) -> Vec<Assignment> {
        let by_keyword = |means, precedence, is_certain| Assignment {
            means,
            origin: task.origin.clone(),
            precedence,
            is_certain,
        };
        let mut found = Vec::new();
        if let Some(register) = task.own(Keyword::Register)
            && (register.value.as_str() == Some(self.name) || register.value.get(self.name).is_some())
        {
            found.push(by_keyword("register", Precedence::SetFact, true));
        }
        if task.loop_.is_some() {
            match early.run(|context| LoopVariables::of(task, context)) {
                Ok(variables) if variables.sets(self.name) => {
                    found.push(by_keyword("loop", Precedence::Item, true))
                }
                Ok(_) => {}
                Err(_) => found.push(by_keyword("loop", Precedence::Item, false)),
            }
        }
        found.extend(self.assignment_by_module(task, host, early));
        found
    }

    fn assignment_by_module(&self, task: &Task, host: &str, early: &Early<'_>) -> Option<Assignment> {
        let name = early.render(&(&task.action).into()).ok()?.to_text();
        let action = self.project.plugins.action_quietly(&name, &task.level.collections()).ok()?;
        let (means, sets) = (action.builtin()?.name(), action.spec.sets?);
        let verdict = match (early.run(|context| self.project.gather_arguments(task, &action, context)), sets)
        {
            (Err(_), _) => Verdict::MaySet,
            (Ok(arguments), Sets::Arguments) => self.among_arguments(&action, &arguments, early),
            (Ok(arguments), Sets::FileContents) => self.in_file(task, &action, &arguments, early),
            (Ok(arguments), Sets::Host) => self.on_added_host(&action, &arguments, host, early),
        };
        let precedence = match sets {
            Sets::Arguments => Precedence::SetFact,
            Sets::FileContents => Precedence::IncludeVars,
            Sets::Host => Precedence::Inventory,
        };
        let (origin, is_certain) = match verdict {
            Verdict::Sets(origin) => (origin, true),
            Verdict::MaySet => (None, false),
            Verdict::LeavesAlone => return None,
        };
        Some(Assignment { means, origin: origin.or(task.origin.clone()), precedence, is_certain })
    }

    fn among_arguments(&self, action: &Action, arguments: &Map, early: &Early<'_>) -> Verdict {
        if action.spec.parameter(self.name).is_some_and(|parameter| !parameter.rest) {
            return Verdict::LeavesAlone;
        }
        let mut verdict = Verdict::LeavesAlone;
        for key in arguments.keys() {
            match early.render(key) {
                Ok(name) if name.as_str() == Some(self.name) => return Verdict::Sets(key.origin().cloned()),
                Ok(_) => {}
                Err(_) => verdict = Verdict::MaySet,
            }
        }
        verdict
    }

    fn on_added_host(&self, action: &Action, arguments: &Map, host: &str, early: &Early<'_>) -> Verdict {
        let Some(added) = ["name", "hostname", "host"].iter().find_map(|name| arguments.get(*name)) else {
            return Verdict::LeavesAlone;
        };
        match (early.render(added), self.among_arguments(action, arguments, early)) {
            (Ok(added), verdict) if added.as_str() == Some(host) => verdict,
            (Ok(_), _) | (_, Verdict::LeavesAlone) => Verdict::LeavesAlone,
            (Err(_), _) => Verdict::MaySet,
        }
    }

    fn in_file(&self, task: &Task, action: &Action, arguments: &Map, early: &Early<'_>) -> Verdict {
        let Ok(Value::Map(arguments)) = early.render(&arguments.clone().into()) else {
            // With `name`, the files make no difference.
            return match arguments.get("name").map(|name| early.render(name)) {
                Some(Ok(name)) => self.as_whole(&name),
                _ => Verdict::MaySet,
            };
        };
        if let Some(name) = arguments.get("name") {
            return self.as_whole(name);
        }
        let input = action.footprint(&arguments).controller_input;
        let path = input.and_then(|input| task.level.search_path().find(input.folder, &input.path).ok());
        // A folder, or a file that an earlier task has yet to make.
        let Some(Ok(loaded)) = path.map(|path| self.project.loader.yaml(&path)) else {
            return Verdict::MaySet;
        };
        match loaded.as_map().and_then(|variables| variables.get_key_value(self.name)) {
            Some((key, _)) => Verdict::Sets(key.origin().cloned()),
            None => Verdict::LeavesAlone,
        }
    }

    fn as_whole(&self, name: &Value) -> Verdict {
        if name.as_str() == Some(self.name) { Verdict::Sets(None) } else { Verdict::LeavesAlone }
    }
}
