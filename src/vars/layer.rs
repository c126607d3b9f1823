//! The ladder of variable precedence.

use std::sync::Arc;

use crate::value::Map;

/// Lowest first. Of two layers of one precedence, the one added later wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    ConnectionDefaults,
    OtherRoleDefaults,
    RoleDefaults,
    Inventory,
    Facts,
    PlayVars,
    Prompt,
    VarsFiles,
    OtherRoleVars,
    RoleVars,
    BlockVars,
    TaskVars,
    IncludeVars,
    SetFact,
    RoleParameters,
    IncludeParameters,
    Overlay,
    Extra,
    Magic,
    /// The loop's variables, and the task's result while its conditions are asked.
    Item,
}

#[derive(Clone, Debug)]
pub struct Layer {
    pub precedence: Precedence,
    pub variables: Arc<Map>,
}

impl Layer {
    pub fn new(precedence: Precedence, variables: impl Into<Arc<Map>>) -> Self {
        Self { precedence, variables: variables.into() }
    }
}
