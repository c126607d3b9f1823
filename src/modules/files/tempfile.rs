use super::file_fields;
use crate::host::{Inspect, MakeTemporary};
use crate::modules::prelude::*;

parameters! {
    /// Makes a temporary file or folder that only its owner can read.
    #[no_check_mode]
    #[files(ReturnsTemporary("path"))]
    pub struct Tempfile {
        /// What to make.
        state: State = "file",
        /// The folder to make it in, instead of the system's.
        path: Option<HostPath>,
        /// The start of its name.
        prefix: String = "ansible.",
        /// The end of its name.
        suffix: String = "",
    }
}

choices! {
    enum State { File = "file", Directory = "directory" }
}

impl Module for Tempfile {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        for (name, part) in [("prefix", &self.prefix), ("suffix", &self.suffix)] {
            if part.contains('/') {
                return Err(Diagnostic::new(format!(
                    "{name} must be a valid file name component, got '{part}'"
                ))
                .into());
            }
        }
        let folder = self.state == State::Directory;
        let request = MakeTemporary { within: self.path, prefix: self.prefix, suffix: self.suffix, folder };
        let path = task.host.request(request).await?;
        let made = task.host.last_request(Inspect::new(&path)).await?;
        Ok(TaskResult::changed(true).with("path", path.as_str()).with_all(&file_fields(made.as_ref())))
    }
}
