//! Notifies handlers and runs them.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use indexmap::IndexSet;

use super::ahead::Ahead;
use super::batch::{HostStatus, SerialBatch};
use super::steps::EnclosingBlocks;
use super::{Flow, HostName};
use crate::diagnostic::{Diagnostic, Result};
use crate::playbook::{HandlerGroup, Keyword, Task};
use crate::template::Site;
use crate::value::{Text, Value};

/// What a host has asked for. Names are matched only when handlers run, as a later role may add one.
#[derive(Default)]
pub struct Notifications {
    names: IndexSet<Text>,
    handlers: HashSet<u64>,
}

pub struct Handlers {
    groups: Vec<HandlerGroup>,
    /// Each handler's templated names, in the order in which they are searched.
    named: Option<Arc<[Named]>>,
}

struct Named {
    id: u64,
    /// Its name alone, and with its role's in front.
    names: Vec<String>,
    topics: Vec<String>,
}

impl Handlers {
    pub fn new(groups: &[HandlerGroup]) -> Self {
        Self { groups: groups.to_vec(), named: None }
    }

    pub fn add(&mut self, groups: Vec<HandlerGroup>) {
        if !groups.is_empty() {
            self.groups.extend(groups);
            self.named = None;
        }
    }
}

impl SerialBatch {
    pub fn notify(&self, host: &HostName, names: &[Text]) -> Result<()> {
        for name in names {
            let known = self.named_handlers()?;
            if !matching(&known, name).is_empty() {
                self.with_host(host, |host| host.notifications.names.insert(name.clone()));
                continue;
            }
            let candidates = known.iter().flat_map(|handler| handler.names.iter().chain(&handler.topics));
            let missing = Diagnostic::new(format!("The requested handler '{name}' was not found"))
                .at(name.origin())
                .suggest(name, candidates.map(String::as_str));
            if self.run.project.settings.error_on_missing_handler {
                return Err(missing);
            }
            self.run.project.events.warn(missing);
        }
        Ok(())
    }

    /// Runs the notified handlers in the order written. One that notifies a later one brings it along.
    pub fn flush_handlers<'a>(
        self: &'a Arc<Self>,
        hosts: &'a [HostName],
        blocks: EnclosingBlocks,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(async move {
            self.match_notifications(hosts)?;
            if self.select(hosts, |host| !host.notifications.handlers.is_empty()).is_empty() {
                return Ok(());
            }
            let handlers = self.state.lock().handlers.groups.concat();
            for handler in &handlers {
                let mut notified = self.standing(hosts, HostStatus::Running);
                notified.retain(|host| {
                    self.with_host(host, |host| host.notifications.handlers.remove(&handler.id))
                });
                if !notified.is_empty() {
                    self.run_task(handler, &notified, blocks, Ahead::default()).await?;
                    self.match_notifications(&notified)?;
                }
            }
            Ok(())
        })
    }

    fn match_notifications(&self, hosts: &[HostName]) -> Result<()> {
        for host in hosts {
            for name in self.with_host(host, |host| std::mem::take(&mut host.notifications.names)) {
                let handlers = matching(&self.named_handlers()?, &name);
                self.with_host(host, |host| host.notifications.handlers.extend(handlers));
            }
        }
        Ok(())
    }

    fn named_handlers(&self) -> Result<Arc<[Named]>> {
        let groups = match &self.state.lock().handlers {
            Handlers { named: Some(named), .. } => return Ok(Arc::clone(named)),
            Handlers { groups, .. } => groups.clone(),
        };
        let named =
            groups.iter().rev().flatten().map(|handler| self.name_handler(handler)).collect::<Result<_>>()?;
        Ok(Arc::clone(self.state.lock().handlers.named.insert(named)))
    }

    fn name_handler(&self, handler: &Task) -> Result<Named> {
        let topics: Vec<_> =
            handler.level.keywords.values(Keyword::Listen).iter().map(Value::to_string).collect();
        let name = match handler.name() {
            Some(name) if name.is_template() => self.render_handler_name(handler, name, topics.is_empty())?,
            name => name.map(|name| name.to_string()),
        };
        let roles = handler.level.role.iter().flat_map(|role| [role.name.clone(), role.qualified_name()]);
        let in_role: Vec<_> =
            name.iter().flat_map(|name| roles.clone().map(move |role| format!("{role} : {name}"))).collect();
        Ok(Named { id: handler.id, names: name.into_iter().chain(in_role).collect(), topics })
    }

    /// A handler's name is the same for every host, so it sees no host's variables.
    fn render_handler_name(&self, handler: &Task, name: Text, needs_name: bool) -> Result<Option<String>> {
        let project = &self.run.project;
        let site = Site { search: handler.level.search_path(), ..Site::default() };
        let variables =
            project.variables.without_host([&self.play_layers()[..], &handler.level.layers()].concat(), site);
        let variables = project.playbooks.with_variable_files(&handler.level, variables)?;
        match project.templar.context(Arc::new(variables)).render(&name.into()) {
            Ok(name) => return Ok(Some(name.to_string())),
            Err(error) if needs_name => {
                project.events.warn(error.note("so this handler cannot be notified", None))
            }
            Err(_) => {}
        }
        Ok(None)
    }
}

/// The first handler of that name, and every one that listens to it. Listeners that share a name run once.
fn matching(handlers: &[Named], wanted: &str) -> Vec<u64> {
    let by_name = handlers.iter().find(|handler| handler.names.iter().any(|name| name == wanted));
    let mut seen = HashSet::new();
    let listening = handlers.iter().filter(|handler| {
        handler.topics.iter().any(|topic| topic == wanted)
            && handler.names.first().is_none_or(|name| seen.insert(name))
    });
    by_name.into_iter().chain(listening).map(|handler| handler.id).collect()
}
