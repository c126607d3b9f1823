//! The places at which `optimize` may do work ahead of its turn. The defaults do none.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::host::Host;
use crate::modules::TaskResult;
use crate::playbook::Task;
use crate::project::Project;
use crate::scope::TaskScope;
use crate::vars::{Layer, Variables};

pub trait Optimizer: Send + Sync {
    /// How many of the tasks that follow the running one it wants to be shown.
    fn upcoming_tasks(&self) -> usize {
        0
    }

    /// Every host that the run reaches passes through here. `task` is given if it is that task's own host.
    fn host(&self, host: Host, _task: Option<Arc<TaskView>>) -> Host {
        host
    }

    fn run_loop<'a>(&'a self, items: &'a mut dyn LoopItems) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            while items.remaining() > 0 {
                items.run_next().await;
            }
        })
    }
}

pub struct Unoptimized;

impl Optimizer for Unoptimized {}

/// One task on one host, and the tasks that will follow it if nothing fails.
pub struct TaskView {
    pub project: Arc<Project>,
    pub host: Arc<str>,
    pub task: Arc<Task>,
    pub variables: Variables,
    pub play_layers: Arc<[Layer]>,
    pub upcoming: Arc<[Arc<Task>]>,
    /// No other host runs the task.
    pub is_alone: bool,
}

/// A loop that is under way.
pub trait LoopItems: Send + Sync {
    /// How many items have yet to finish.
    fn remaining(&self) -> usize;

    /// Runs the first of those.
    fn run_next(&mut self) -> BoxFuture<'_, ()>;

    /// Prepares an item with `ahead` unfinished ones before it, in an early scope. It reaches its host
    /// through `route`. `None` if the task's keywords or module make every item wait for its turn.
    fn start_early(&self, ahead: usize, route: Route) -> Option<EarlyItem>;

    /// Takes the result of the first unfinished item, which was started early.
    fn finish_next(&mut self, result: TaskResult);
}

pub type Route = Arc<dyn Fn(Host, &TaskScope) -> Host + Send + Sync>;

pub struct EarlyItem {
    pub scope: TaskScope,
    pub work: BoxFuture<'static, TaskResult>,
}
