//! The notes of all hosts, in the order in which they came.
//!
//! With thousands of hosts, a list for each would scatter the notes over memory and slow the run.

use std::sync::Arc;

use super::note::Note;

/// Notes are kept in blocks of so many, so that none is moved as the log grows.
const BLOCK: usize = 256;

/// Each note has its host.
#[derive(Default)]
pub struct Log(Vec<Vec<(Arc<str>, Note)>>);

impl Log {
    /// The index of the next note.
    pub fn len(&self) -> usize {
        self.0.split_last().map_or(0, |(last, full)| full.len() * BLOCK + last.len())
    }

    pub fn push(&mut self, host: &Arc<str>, note: Note) {
        if self.len().is_multiple_of(BLOCK) {
            self.0.push(Vec::with_capacity(BLOCK));
        }
        if let Some(block) = self.0.last_mut() {
            block.push((Arc::clone(host), note));
        }
    }

    pub fn get_mut(&mut self, index: usize) -> Option<&mut Note> {
        self.0.get_mut(index / BLOCK)?.get_mut(index % BLOCK).map(|(_, note)| note)
    }

    pub fn since(&self, start: usize) -> impl Iterator<Item = &(Arc<str>, Note)> {
        self.0.iter().skip(start / BLOCK).flatten().skip(start % BLOCK)
    }
}
