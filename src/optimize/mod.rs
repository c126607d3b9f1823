//! All work that is done ahead of its turn, to save round trips. `--no-optimize` leaves it out.

mod batching;
mod content_cache;
mod prefetch;
mod prefetch_cache;
mod prefetch_plan;
mod slot;

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use self::content_cache::{ContentCache, Remembering};
use self::prefetch::{Link, Prefetch};
use self::prefetch_plan::PrefetchPlan;
use crate::executor::LoopItems;
use crate::executor::{Optimizer, TaskView};
use crate::host::Host;
use crate::scope::TaskScope;

/// More than enough to find the next dozen tasks that need a host.
const UPCOMING_TASKS: usize = 24;

pub struct Optimizations {
    run: TaskScope,
    /// By the address of the connection, which lives as long as the run.
    known: Mutex<HashMap<usize, Known>>,
}

/// What has been learnt over one connection.
#[derive(Clone, Default)]
struct Known {
    contents: Arc<ContentCache>,
    link: Arc<Link>,
}

impl Optimizations {
    pub fn new(run: &TaskScope) -> Self {
        Self { run: run.clone(), known: Mutex::default() }
    }
}

impl Optimizer for Optimizations {
    fn upcoming_tasks(&self) -> usize {
        UPCOMING_TASKS
    }

    fn host(&self, host: Host, task: Option<Arc<TaskView>>) -> Host {
        let address = Arc::as_ptr(host.connection()).cast::<()>().addr();
        let Known { contents, link } = self.known.lock().entry(address).or_default().clone();
        let next = Arc::clone(host.sender());
        let host = host.with_sender(Remembering { next, contents });
        let plan = if host.is_local() { None } else { task.map(PrefetchPlan) };
        host.clone().with_sender(Prefetch { host, link, plan, run: self.run.clone() })
    }

    fn run_loop<'a>(&'a self, items: &'a mut dyn LoopItems) -> BoxFuture<'a, ()> {
        Box::pin(batching::run(items))
    }
}
