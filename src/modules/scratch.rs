//! A private folder on the host, for as long as a module needs it.

use super::prelude::*;
use crate::host::{MakeTemporary, Remove};

pub struct Scratch(pub HostPath);

impl Scratch {
    /// Without `within`, it is among the host's temporary files.
    pub async fn new(task: &ModuleContext, within: Option<HostPath>) -> Result<Self> {
        Self::named(task, within, "rplay-download.").await
    }

    pub async fn named(task: &ModuleContext, within: Option<HostPath>, prefix: &str) -> Result<Self> {
        let folder =
            MakeTemporary { within, prefix: prefix.into(), folder: true, ..MakeTemporary::default() };
        task.host.request(folder).await.map(Self)
    }

    /// Removes the folder, and passes on the result of the work that was done in it.
    pub async fn close<T>(self, task: &ModuleContext, result: ModuleResult<T>) -> ModuleResult<T> {
        let removed = task.host.request(Remove { path: self.0 }).await;
        result.and_then(|value| Ok(removed.map(|_| value)?))
    }
}
