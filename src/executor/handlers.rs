//! Which handlers a notification means.

use std::collections::HashSet;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Result};
use crate::playbook::{HandlerGroup, Keyword, Task};
use crate::project::Project;
use crate::template::Site;
use crate::value::{Text, Value};
use crate::vars::Layer;

#[derive(Default)]
pub struct HandlerIndex {
    /// In the order in which they are searched.
    handlers: Vec<Handler>,
    groups: usize,
}

pub struct Handler {
    pub task: Arc<Task>,
    /// Templated; empty if it has none.
    pub name: String,
    /// Its templated name alone, and with its role's in front.
    names: Vec<String>,
    topics: Vec<String>,
}

impl HandlerIndex {
    pub fn new(groups: &[HandlerGroup], project: &Project, play_layers: &[Layer]) -> Result<Self> {
        let handlers = groups.iter().rev().flatten().map(|task| Handler::new(task, project, play_layers));
        Ok(Self { handlers: handlers.collect::<Result<_>>()?, groups: groups.len() })
    }

    /// How many groups of handlers it was made from.
    pub fn groups(&self) -> usize {
        self.groups
    }

    /// The first handler of that name, and every one that listens to it. Listeners that share a name run once.
    pub fn matching(&self, wanted: &str) -> Vec<&Handler> {
        let by_name = self.handlers.iter().find(|handler| handler.names.iter().any(|name| name == wanted));
        let mut seen = HashSet::new();
        let listening = self.handlers.iter().filter(|handler| {
            handler.topics.iter().any(|topic| topic == wanted)
                && handler.names.first().is_none_or(|name| seen.insert(name))
        });
        by_name.into_iter().chain(listening).collect()
    }

    /// Fails if no handler answers to the name.
    pub fn check(&self, name: &Text) -> Result<()> {
        if !self.matching(name).is_empty() {
            return Ok(());
        }
        let candidates = self.handlers.iter().flat_map(|handler| handler.names.iter().chain(&handler.topics));
        Err(Diagnostic::new(format!("The requested handler '{name}' was not found"))
            .at(name.origin())
            .suggest(name, candidates.map(String::as_str)))
    }
}

impl Handler {
    fn new(task: &Arc<Task>, project: &Project, play_layers: &[Layer]) -> Result<Self> {
        let topics: Vec<_> =
            task.level.keywords.values(Keyword::Listen).iter().map(Value::to_string).collect();
        let name = match task.name() {
            Some(name) if name.is_template() => {
                // A handler's name is the same for every host, so it sees no host's variables.
                let site = Site { search: task.level.search_path(), ..Site::default() };
                let variables =
                    project.variables.without_host([play_layers, &task.level.layers()].concat(), site);
                let variables = project.playbooks.with_variable_files(&task.level, variables)?;
                let rendered = project.templar.context(Arc::new(variables)).render(&name.into());
                if let (Err(error), true) = (&rendered, topics.is_empty()) {
                    project.events.warn(error.clone().note("so this handler cannot be notified", None));
                }
                rendered.ok().map(|name| name.to_string())
            }
            name => name.map(|name| name.to_string()),
        };
        let roles = task.level.role.iter().flat_map(|role| [role.name.clone(), role.qualified_name()]);
        let with_role =
            |name: &String| roles.clone().map(|role| format!("{role} : {name}")).collect::<Vec<_>>();
        let topics = [topics.iter().flat_map(with_role).collect(), topics].concat();
        let names = name.iter().cloned().chain(name.iter().flat_map(with_role)).collect();
        Ok(Self { task: Arc::clone(task), name: name.unwrap_or_default(), names, topics })
    }
}
