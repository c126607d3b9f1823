//! Events as the helper's `callback_objects.py` reads them, and the answers to its questions.

use std::collections::HashMap;
use std::sync::Arc;

use crate::event::{Detail, Event, Status, TaskInfo, TaskReport, VariableSource};
use crate::report::ids::Ids;
use crate::report::layouts::path_of;
use crate::report::results;
use crate::value::{Map, Origin, Value};
use crate::vars::VariableManager;

pub struct Messages {
    ids: Ids,
    variables: Arc<VariableManager>,
    /// Those of the present play and its tasks, by UUID.
    sources: HashMap<String, VariableSource>,
    /// The present play's tasks, which few plugins ask for.
    outline: Value,
    /// The last description that was sent of each of the play's tasks.
    sent: HashMap<u64, Arc<TaskInfo>>,
}

impl Messages {
    pub fn new(variables: Arc<VariableManager>) -> Self {
        Self {
            ids: Ids::new(),
            variables,
            sources: HashMap::new(),
            outline: Value::Null,
            sent: HashMap::new(),
        }
    }

    /// `None` for an event that Ansible does not have.
    pub fn of(&mut self, event: &Event) -> Option<Map> {
        let none = Map::new();
        let (method, fields) = match event {
            Event::PlaybookStarted { path } => {
                ("playbook_on_start", none.with("playbook", results::playbook_name(path)))
            }
            Event::Prompting { options } => {
                ("playbook_on_vars_prompt", none.with("prompt", results::prompt_arguments(options)))
            }
            Event::PlayStarted { id, name, pattern, origin, check_mode, detail, .. } => {
                self.sent.clear();
                self.sources.clear();
                self.outline = detail.as_ref().map(|detail| detail.tasks.clone()).unwrap_or_default();
                let play = self
                    .described(self.ids.of_play(*id), name, origin.as_ref(), detail.as_ref())
                    .with("pattern", pattern)
                    .with("check_mode", *check_mode)
                    .with(
                        "files",
                        Value::list(detail.iter().flat_map(|it| &it.files).map(|it| it.as_path())),
                    );
                ("playbook_on_play_start", none.with("play", play).with("inventory", self.inventory()))
            }
            Event::NoHostsMatched => ("playbook_on_no_hosts_matched", none),
            Event::NoHostsRemaining => ("playbook_on_no_hosts_remaining", none),
            Event::TaskStarted { task, .. } => (results::start_method(task), self.task(task)),
            Event::HostStarted { task, host } => ("runner_on_start", self.task(task).with("host", host)),
            Event::Notified { handler, host } => {
                ("playbook_on_notify", self.task(handler).with("host", host))
            }
            Event::Diffed(result) => ("on_file_diff", self.result(result)),
            Event::Finished(result) => (results::method(result), self.result(result)),
            Event::Retrying { result, retries_left } => {
                ("runner_retry", self.result(&results::as_retry(result, *retries_left)))
            }
            Event::AsyncPolled { job, result } => {
                ("runner_on_async_poll", self.result(&results::as_poll(job, result)))
            }
            Event::AsyncEnded { result, .. } => (results::async_method(result), self.result(result)),
            Event::Included { task, what, hosts, item, variables } => {
                let variables = results::include_variables(variables, item.as_ref());
                let included = none.with("task", self.ids.of_task(*task)).with("name", what);
                ("playbook_on_include", included.with("hosts", Value::list(hosts)).with("vars", variables))
            }
            Event::Recap { hosts, custom } => (
                "playbook_on_stats",
                none.with("stats", results::stats(hosts).with("custom", custom.clone())),
            ),
            Event::Interrupted => ("interrupted", none),
            _ => return None,
        };
        Some(fields.with("method", method))
    }

    /// The play's tasks, or the variables of a play or a task. Without either, the extra variables.
    pub fn answer(&self, question: &Value) -> Value {
        let field = |key| question.get(key).and_then(Value::as_str);
        if field("kind") == Some("tasks") {
            return self.outline.clone();
        }
        let mut asked = [field("task"), field("play")].into_iter().flatten();
        match asked.find_map(|id| self.sources.get(id)) {
            Some(source) => source.read(field("host")).into(),
            None => self.variables.extra().into(),
        }
    }

    fn described(&mut self, id: String, name: &str, origin: Option<&Origin>, detail: Option<&Detail>) -> Map {
        self.sources.extend(detail.map(|detail| (id.clone(), detail.variables.clone())));
        Map::new()
            .with("uuid", id)
            .with("name", name)
            .with("path", origin.map(path_of).unwrap_or_default())
            .with("keywords", detail.map(|detail| detail.keywords.clone()).unwrap_or_default())
    }

    /// The task's UUID, with its description if the helper does not have that yet.
    fn task(&mut self, task: &Arc<TaskInfo>) -> Map {
        let id = self.ids.of_task(task.id);
        let message = Map::new().with("task", &id);
        if self.sent.insert(task.id, Arc::clone(task)).is_some_and(|sent| Arc::ptr_eq(&sent, task)) {
            return message;
        }
        let role = task.role.as_ref().map(|role| {
            let named = Map::new().with("name", &role.name).with("collection", role.collection.as_ref());
            named.with("path", role.path.as_path())
        });
        let description = self
            .described(id, &task.name, task.origin.as_ref(), task.detail.as_ref())
            .with("title", &task.title)
            .with("role", role)
            .with("action", &task.action)
            .with("resolved_action", task.resolved_action.as_ref())
            .with("args", &task.arguments)
            .with("loop_with", task.loop_with.as_ref())
            .with("is_handler", task.is_handler)
            .with("is_include", task.is_include)
            .with("no_log", task.no_log)
            .with("check_mode", task.check_mode)
            .with("diff", task.diff);
        message.with("description", description)
    }

    fn result(&mut self, result: &TaskReport) -> Map {
        let status = match result.status {
            Status::Ok => "ok",
            Status::Skipped => "skipped",
            Status::Failed => "failed",
            Status::Unreachable => "unreachable",
        };
        let fields = Map::new()
            .with("values", results::for_callbacks(result))
            .with("status", status)
            .with("changed", result.changed)
            .with("ignored", result.ignored)
            .with("no_log", result.no_log)
            .with("error", results::error(result))
            .with("args", result.arguments.clone())
            .with("delegate", result.delegate.as_ref().map(|delegate| &delegate.name));
        self.task(&result.task).with("host", &result.host).with("result", fields)
    }

    fn inventory(&self) -> Map {
        let inventory = self.variables.inventory();
        let entry = |name: &Arc<str>, variables: &Arc<Map>| {
            Map::new().with("name", name).with("vars", Arc::clone(variables))
        };
        let hosts = inventory.graph().hosts().map(|host| entry(&host.name, &host.variables));
        let groups = inventory.graph().groups().map(|group| {
            entry(&group.name, &group.variables)
                .with("hosts", Value::list(&group.hosts))
                .with("children", Value::list(&group.children))
        });
        Map::new().with("hosts", Value::list(hosts)).with("groups", Value::list(groups))
    }
}
