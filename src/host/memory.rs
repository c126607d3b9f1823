//! The last known content of a host's small files, as a guess for compare-and-swap.

use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::batch::{Operation, Reply};
use super::{Content, Expect, HostPath};
use crate::diagnostic::Result;

const FILES: usize = 64;
/// A file that has been read is likelier to be edited next than one that was only copied.
const LARGEST_READ: usize = 256 << 10;
const LARGEST_COPIED: usize = 8 << 10;

#[derive(Default)]
pub struct Memory(Mutex<IndexMap<HostPath, Arc<[u8]>>>);

impl Memory {
    pub fn get(&self, path: &HostPath) -> Option<Arc<[u8]>> {
        self.0.lock().get(path).cloned()
    }

    fn set(&self, path: &HostPath, content: Option<&Arc<[u8]>>, largest: usize) {
        let mut files = self.0.lock();
        files.shift_remove(path);
        files.extend(content.filter(|it| it.len() <= largest).map(|it| (path.clone(), it.clone())));
        if files.len() > FILES {
            files.shift_remove_index(0);
        }
    }

    /// Assumes that a request will succeed, so that the next item of a loop can build on it.
    pub fn anticipate(&self, operation: &Operation) {
        match operation {
            Operation::Write(write) => {
                let content = if let Content::Bytes(bytes) = &write.content { Some(bytes) } else { None };
                let largest =
                    if matches!(write.expect, Expect::Anything) { LARGEST_COPIED } else { LARGEST_READ };
                self.set(&write.path, content, largest);
            }
            Operation::Remove(remove) => self.set(&remove.path, None, 0),
            _ => {}
        }
    }

    pub fn learn(&self, operation: &Operation, reply: &Result<Reply>) {
        let (path, file) = match (operation, reply) {
            (Operation::Inspect(it), Ok(Reply::File(file)))
                if it.content_up_to.is_some_and(|limit| file.iter().all(|file| file.size <= limit)) =>
            {
                (&it.path, &**file)
            }
            (Operation::Write(it), Ok(Reply::Change(change))) if change.declined.is_some() => {
                (&it.path, &change.before)
            }
            (Operation::Write(it), Err(_)) => (&it.path, &None),
            _ => return self.anticipate(operation),
        };
        self.set(path, file.as_ref().and_then(|file| file.content.as_ref()), LARGEST_READ);
    }
}
