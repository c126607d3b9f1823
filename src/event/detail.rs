//! What callback plugins may read of a play or a task, beyond what the layouts show.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::value::{Map, Value};

/// It is gathered only if the sink wants detail.
#[derive(Clone, Debug)]
pub struct Detail {
    /// As written or inherited. Under `no_log`, those that hold data are left out.
    pub keywords: Map,
    /// The files that a play was loaded from. Empty for a task.
    pub files: Vec<PathBuf>,
    /// A play's own tasks, without its roles', as `Play.get_tasks` lists them. Null for a task.
    pub tasks: Value,
    pub variables: VariableSource,
}

type Read = dyn Fn(Option<&str>) -> Map + Send + Sync;

/// Gives the variables as they are now, not rendered.
#[derive(Clone)]
pub struct VariableSource(Arc<Read>);

impl VariableSource {
    pub fn new(read: impl Fn(Option<&str>) -> Map + Send + Sync + 'static) -> Self {
        Self(Arc::new(read))
    }

    /// As this host has them, or without any host's.
    pub fn read(&self, host: Option<&str>) -> Map {
        (self.0)(host)
    }
}

impl fmt::Debug for VariableSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("VariableSource")
    }
}
