//! Everything that a run remembers. It changes only through `change`.

mod change;
mod effects;
mod model;

pub use change::{InventoryChange, SharedState, StateChange};
pub use model::{EnclosingBlocks, HostStatus, RunState, Stop};
