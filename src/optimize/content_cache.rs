//! The last known content of a host's small files, so that an edit need not read its file first.
//!
//! This is only a guess. The host applies such an edit only if the file still has that content.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use indexmap::IndexMap;
use parking_lot::Mutex;

use crate::diagnostic::Result;
use crate::host::{Become, Content, Deliver, Expect, HostPath, Operation, Reply, Sender, Step};

const FILES: usize = 64;
/// A file that has been read is likelier to be edited next than one that was only copied.
const LARGEST_READ: usize = 256 << 10;
const LARGEST_COPIED: usize = 8 << 10;

/// `None` for a file whose content has become unknown.
type Guess = Option<Arc<[u8]>>;

#[derive(Default)]
pub struct ContentCache(Mutex<IndexMap<HostPath, Guess>>);

impl ContentCache {
    /// The outer `None` means that no request has concerned the path.
    pub fn get(&self, path: &HostPath) -> Option<Guess> {
        self.0.lock().get(path).cloned()
    }

    fn set(&self, path: &HostPath, content: Option<&Arc<[u8]>>, largest: usize) {
        let mut files = self.0.lock();
        files.shift_remove(path);
        files.insert(path.clone(), content.filter(|content| content.len() <= largest).cloned());
        if files.len() > FILES {
            files.shift_remove_index(0);
        }
    }

    pub fn assume_success(&self, operation: &Operation) {
        match operation {
            Operation::Write(write) => {
                let content = if let Content::Bytes(bytes) = &write.content { Some(bytes) } else { None };
                let is_copy = matches!(write.expect, Expect::Anything);
                self.set(&write.path, content, if is_copy { LARGEST_COPIED } else { LARGEST_READ });
            }
            Operation::Remove(remove) => self.set(&remove.path, None, 0),
            _ => {}
        }
    }

    fn learn(&self, operation: &Operation, reply: &Result<Reply>) {
        let (path, file) = match (operation, reply) {
            (Operation::Inspect(it), Ok(Reply::File(file)))
                if it.content_up_to.is_some_and(|limit| file.iter().all(|file| file.size <= limit)) =>
            {
                (&it.path, (**file).as_ref())
            }
            (Operation::Write(it), Ok(Reply::Change(change))) if change.declined.is_some() => {
                (&it.path, change.before.as_ref())
            }
            (Operation::Write(it), Err(_)) => (&it.path, None),
            _ => return self.assume_success(operation),
        };
        let is_whole = |content: &&Arc<[u8]>| file.is_some_and(|file| file.size == content.len() as u64);
        self.set(path, file.and_then(|file| file.content.as_ref()).filter(is_whole), LARGEST_READ);
    }
}

/// Fills the cache from whatever passes.
pub struct Remembering {
    pub next: Arc<dyn Sender>,
    pub contents: Arc<ContentCache>,
}

impl Sender for Remembering {
    fn send<'a>(
        &'a self,
        steps: &'a [Step],
        become_: &'a Option<Become>,
        deliver: Deliver<'a>,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let mut unanswered = steps.iter();
            let mut observe = |reply: Result<Reply>| {
                if let Some(step) = unanswered.next() {
                    self.contents.learn(&step.operation, &reply);
                }
                deliver(reply);
            };
            self.next.send(steps, become_, &mut observe).await
        })
    }

    fn guess_content(&self, path: &HostPath) -> Option<Arc<[u8]>> {
        self.contents.get(path).flatten()
    }
}
