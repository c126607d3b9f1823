//! Modules that learn about a host.

pub mod getent;
pub mod package_facts;
pub mod service_facts;
pub mod setup;

use super::{Effect, TaskResult};
use crate::value::Map;

impl TaskResult {
    pub fn with_facts(self, facts: Map) -> Self {
        self.with("ansible_facts", facts.clone()).with_effect(Effect::Facts(facts))
    }
}
