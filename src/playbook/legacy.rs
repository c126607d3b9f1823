//! Which plays and roles only an older Ansible could load.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The mark of one play, role or include. It is shared, because old syntax late in a file marks the
/// tasks before it too, and it is final once that file has loaded.
#[derive(Clone, Default)]
pub struct Legacy(Arc<AtomicBool>);

impl Legacy {
    pub fn mark(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_marked(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
