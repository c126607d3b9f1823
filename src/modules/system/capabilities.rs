use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::tools::{refuse, tool};

parameters! {
    /// Gives a file a Linux capability, or takes it away. Its other capabilities stay.
    #[needs = "`getcap` and `setcap`"]
    #[files(ReadsHost("path"))]
    #[sets_no_variables]
    pub struct Capabilities {
        /// The file.
        #[aliases("key")]
        path: String,
        /// As `setcap` takes it, such as `cap_net_raw+ep`. To take one away, its name is enough.
        #[aliases("cap")]
        capability: String,
        /// Whether the file should have it.
        state: Presence = "present",
    }
}

const OPERATORS: [char; 3] = ['=', '-', '+'];

impl Module for Capabilities {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let capability = self.capability.trim().to_lowercase();
        if self.state == Presence::Present && !capability.contains(OPERATORS) {
            return refuse("Couldn't find operator (one of: ('=', '-', '+'))");
        }
        let path = if self.path.trim().starts_with('-') {
            format!("./{}", self.path.trim())
        } else {
            self.path.trim().into()
        };
        let current = read(task, &path).await?;
        let wanted = self.applied(&current, &capability);
        let unchanged = TaskResult::ok().with("state", self.state);
        if self.state == Presence::Absent && current.is_empty() {
            return Ok(unchanged);
        }
        // Versions of libcap spell one set in different ways, so only libcap can compare two.
        if task.host.run(tool(["setcap", "-v", &wanted, &path])).await?.succeeded() {
            return Ok(unchanged);
        }
        let changed = unchanged.clone().with_changed(true).with("msg", "capabilities changed");
        if task.check_mode {
            return Ok(changed);
        }
        let output = task.host.run(tool(["setcap", &wanted, &path])).await?;
        if !output.succeeded() {
            let failure = TaskResult::failed(format!("Unable to set capabilities of {path}"));
            return Err(failure.with_streams(&output).into());
        }
        // A file has one effective flag for all its capabilities, so not every request alters it.
        let is_altered = read(task, &path).await? != current;
        Ok(if is_altered { changed.with("stdout", &*output.stdout_text()) } else { unchanged })
    }
}

impl Capabilities {
    /// The whole set, in clauses that libcap applies from left to right. `NAME=` clears a capability.
    fn applied(&self, current: &str, capability: &str) -> String {
        let names = capability.split_whitespace().filter_map(|clause| clause.split(OPERATORS).next());
        let mut clauses: Vec<_> = current.split_whitespace().map(String::from).collect();
        clauses.extend(names.map(|names| format!("{names}=")));
        if self.state == Presence::Present {
            clauses.push(capability.into());
        }
        clauses.join(" ")
    }
}

/// The file's capabilities, as `setcap` would take them.
async fn read(task: &ModuleContext, path: &str) -> ModuleResult<String> {
    let output = task.host.run(tool(["getcap", "-v", path])).await?;
    let printed = output.stdout_text();
    // `getcap` exits with 0 after it has put a problem in brackets behind the path.
    match printed.strip_prefix(path).map(str::trim) {
        Some(set) if output.succeeded() && !set.starts_with('(') => Ok(set.into()),
        _ => Err(TaskResult::failed(format!("Unable to get capabilities of {path}"))
            .with_streams(&output)
            .into()),
    }
}
