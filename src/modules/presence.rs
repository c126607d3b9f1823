//! The `state` of a module that only adds and removes.

use super::parameters::choices;

choices! {
    pub enum Presence { Present = "present", Absent = "absent" }
}
