//! What this folder needs to know of the task that reads a file.

use super::path_log::PathLog;
use crate::diagnostic::Result;
use crate::host::{Host, Target};
use crate::modules::footprint::Footprint;
use crate::playbook::Task;
use crate::project::Project;
use crate::template::Context;

pub trait Reader: Send + Sync {
    fn project(&self) -> &Project;
    fn path_log(&self) -> &PathLog;
    fn task(&self) -> &Task;
    fn host(&self) -> &str;

    /// A named host, or else the one that the task runs on, under the task's become settings.
    fn reach(&self, name: Option<&str>, context: &Context) -> Result<Host>;

    /// What the task is going to do to files, as far as its arguments can be rendered without an effect.
    fn footprint(&self, context: &Context) -> Footprint {
        let Some(action) = self.project().action_of(self.task()) else { return Footprint::default() };
        let arguments = self.task().arguments.iter();
        action
            .footprint(&arguments.filter_map(|(name, value)| Some((name, context.foresee(value)?))).collect())
    }

    /// A host that belongs to no task, and so can be kept for later ones.
    fn host_at(&self, target: &Target) -> Host;
}
