//! Tells a connection when a task is done with it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::connection::Connection;

/// Shared by the copies of one task's `Host`, and dropped with the last.
pub struct Visit {
    connection: Arc<dyn Connection>,
    has_begun: AtomicBool,
}

impl Visit {
    pub fn to(connection: &Arc<dyn Connection>) -> Arc<Self> {
        Arc::new(Self { connection: Arc::clone(connection), has_begun: false.into() })
    }

    pub fn begin(&self) {
        self.has_begun.store(true, Ordering::Relaxed);
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        if *self.has_begun.get_mut() {
            self.connection.end_task();
        }
    }
}
