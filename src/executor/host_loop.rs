//! Runs one piece of work for each of some hosts, starting them in order.
//!
//! Work that needs no I/O, such as `set_fact` or a skipped task, ends before the next host starts, so its
//! results come in the hosts' order and cost no task of the runtime. As soon as one host's work waits, or
//! is about to block its thread in a lookup, a new task takes over the hosts after it.

use std::sync::{Arc, Weak};
use std::task::Poll;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::diagnostic::{Diagnostic, Result};
use crate::scope::Waiter;

type Start<T> = dyn Fn(usize, Weak<dyn Waiter>) -> BoxFuture<'static, Result<T>> + Send + Sync;

pub struct HostLoop<T> {
    pub hosts: usize,
    /// Each host holds a permit of both while it works.
    pub limits: [Arc<Semaphore>; 2],
    /// Gives the work for the host at an index.
    pub start: Box<Start<T>>,
}

/// The hosts from `first` on, which get a task of their own if the one before them has to wait.
struct Rest<T> {
    host_loop: Arc<HostLoop<T>>,
    first: usize,
    task: Mutex<JoinSet<Result<Vec<T>>>>,
}

impl<T: Send + 'static> Waiter for Rest<T> {
    fn move_on(&self) {
        let mut task = self.task.lock();
        if task.is_empty() && self.first < self.host_loop.hosts {
            task.spawn(run_from(Arc::clone(&self.host_loop), self.first));
        }
    }
}

impl<T: Send + 'static> HostLoop<T> {
    /// Gives the results in the hosts' order.
    pub async fn run(self) -> Result<Vec<T>> {
        let mut results = run_from(Arc::new(self), 0).await?;
        results.reverse();
        Ok(results)
    }

    /// As `run`, but leaves the calling task free even while the first host blocks.
    pub async fn run_apart(self) -> Result<Vec<T>> {
        join(JoinSet::from_iter([self.run()])).await
    }
}

/// Gives the results last first, so that each task adds its own to those of the next without moving them.
fn run_from<T: Send + 'static>(
    host_loop: Arc<HostLoop<T>>,
    first: usize,
) -> BoxFuture<'static, Result<Vec<T>>> {
    Box::pin(async move {
        let (mut own, mut later) = (Vec::new(), JoinSet::new());
        for index in first..host_loop.hosts {
            let [throttle, forks] = &host_loop.limits;
            let _permits = (throttle.acquire().await, forks.acquire().await);
            let rest = Arc::new(Rest {
                host_loop: Arc::clone(&host_loop),
                first: index + 1,
                task: Mutex::default(),
            });
            let mut work = (host_loop.start)(index, Arc::downgrade(&rest) as Weak<dyn Waiter>);
            own.push(match std::future::poll_fn(|waker| Poll::Ready(work.as_mut().poll(waker))).await {
                Poll::Ready(result) => result?,
                Poll::Pending => {
                    rest.move_on();
                    work.await?
                }
            });
            later = std::mem::take(&mut *rest.task.lock());
            if !later.is_empty() {
                break;
            }
        }
        let mut results = join(later).await?;
        results.extend(own.into_iter().rev());
        Ok(results)
    })
}

async fn join<T: 'static>(mut task: JoinSet<Result<Vec<T>>>) -> Result<Vec<T>> {
    match task.join_next().await {
        Some(joined) => {
            joined.map_err(|error| Diagnostic::new(format!("rplay failed while running a task: {error}")))?
        }
        None => Ok(Vec::new()),
    }
}
