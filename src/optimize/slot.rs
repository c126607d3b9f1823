//! Holds the request of a loop's item until the batch is sent.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::content_cache::ContentCache;
use crate::diagnostic::{Diagnostic, Result};
use crate::host::{Become, Deliver, Host, HostPath, Operation, Reply, Sender, Step};
use crate::scope::TaskScope;

/// A request that waits for the others of its batch.
pub struct Enqueued {
    pub host: Host,
    pub step: Step,
    pub reply: oneshot::Sender<Result<Result<Reply>>>,
}

pub struct Slot {
    pub host: Host,
    pub scope: TaskScope,
    /// Taken by the one request of the item that joins a batch.
    pub enqueue: Arc<Mutex<Option<oneshot::Sender<Enqueued>>>>,
    /// What the files will hold after the earlier items of the batch.
    pub expected: Arc<ContentCache>,
}

/// Only a file request is batched, since it compares before it acts. After a lost connection nobody
/// could tell which of several commands had run.
fn can_be_batched(step: &Step) -> bool {
    let is_file_request = match &step.operation {
        Operation::Write(write) => write.validate.is_none(),
        Operation::Inspect(_)
        | Operation::MakeFolder(_)
        | Operation::MakeLink(_)
        | Operation::SetAttributes(_)
        | Operation::Remove(_) => true,
        _ => false,
    };
    step.is_last && is_file_request
}

impl Sender for Slot {
    fn send<'a>(
        &'a self,
        steps: &'a [Step],
        become_: &'a Option<Become>,
        deliver: Deliver<'a>,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let is_ours = !self.host.is_local() && *become_ == self.host.target().become_;
            let enqueue = || self.enqueue.lock().take();
            if let [step] = steps
                && is_ours
                && can_be_batched(step)
                && let Some(enqueue) = enqueue()
            {
                let (reply, replied) = oneshot::channel();
                _ = enqueue.send(Enqueued { host: self.host.clone(), step: step.clone(), reply });
                deliver(replied.await.map_err(|_| Diagnostic::new("the loop was abandoned"))??);
                return Ok(());
            }
            self.scope.permit()?;
            self.host.sender().send(steps, become_, deliver).await
        })
    }

    fn guess_content(&self, path: &HostPath) -> Option<Arc<[u8]>> {
        match self.expected.get(path) {
            Some(expected) if self.scope.is_early() => expected,
            _ => self.host.sender().guess_content(path),
        }
    }
}
