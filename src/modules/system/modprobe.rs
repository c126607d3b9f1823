use std::collections::BTreeSet;

use crate::host::{Command, split_words};
use crate::modules::files::{FileAttributes, TextFile};
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::tools::{Options, complaint, failure, refuse, script, tool};

choices! {
    enum Persistence { Untouched = "disabled", Present = "present", Absent = "absent" }
}

parameters! {
    /// Loads or unloads a module of the Linux kernel, now and at later boots.
    #[needs = "`modprobe`"]
    #[sets_no_variables]
    pub struct Modprobe {
        /// The kernel module.
        name: String,
        /// Whether it should be loaded now.
        state: Presence = "present",
        /// Its parameters, such as `numdummies=2`. A module that is loaded keeps those it has.
        params: String = "",
        /// Whether `/etc/modules-load.d` and `/etc/modprobe.d` should have it. `disabled` leaves them alone.
        persistent: Persistence = "disabled",
    }
}

const LOADED_AT_BOOT: &str = "/etc/modules-load.d";
const OPTIONS: &str = "/etc/modprobe.d";

/// Prints a line for each module that is loaded or is part of the kernel.
const IN_KERNEL: &str = r#"need modprobe; cat /proc/modules || exit
cat "/lib/modules/$(uname -r)/modules.builtin" 2>/dev/null; :"#;

impl Module for Modprobe {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.persistent != Persistence::Untouched && self.name.contains(['/', '\n']) {
            return refuse(format!("`{}` cannot be a kernel module's name", self.name));
        }
        let fields =
            Map::new().with("name", &self.name).with("params", &self.params).with("state", self.state);
        let switched = match self.switch(task).await {
            Err(ModuleError::Failed(failure)) => return Err(failure.with_all(&fields).into()),
            other => other?,
        };
        let recorded = self.persistent != Persistence::Untouched && self.record(task).await?;
        Ok(TaskResult::changed(switched || recorded).with_all(&fields))
    }
}

impl Modprobe {
    async fn is_in_kernel(&self, task: &ModuleContext) -> ModuleResult<bool> {
        let listed = task.query(script(IN_KERNEL)).await?;
        let words = listed.lines().filter_map(|line| line.split(' ').next()?.rsplit('/').next());
        let name = self.name.replace('-', "_");
        Ok(words.map(|word| word.trim_end_matches(".ko").replace('-', "_")).any(|known| known == name))
    }

    fn command(&self, task: &ModuleContext) -> Result<Command> {
        let command = tool(["modprobe"])
            .flag("-r", self.state == Presence::Absent)
            .flag("-n", task.check_mode)
            .args(["--", &self.name]);
        if self.state == Presence::Absent {
            return Ok(command);
        }
        let words = split_words(&self.params)
            .map_err(|error| Diagnostic::new(format!("parameter `params`: {error}")))?;
        Ok(command.args(words))
    }

    /// Loads or unloads the module, and says whether that was a change.
    async fn switch(&self, task: &ModuleContext) -> ModuleResult<bool> {
        if self.is_in_kernel(task).await? == (self.state == Presence::Present) {
            return Ok(false);
        }
        let output = task.host.run(self.command(task)?).await?;
        if !output.succeeded() {
            return Err(failure(complaint(&output), &output));
        }
        if task.check_mode || self.state == Presence::Absent || self.is_in_kernel(task).await? {
            return Ok(true);
        }
        // The name is an alias, or an `install` line has run something else in its place.
        let second_try = task.host.run(tool(["modprobe", "-n", "--first-time", "--", &self.name])).await?;
        if !second_try.succeeded() {
            task.warn(complaint(&second_try));
        }
        Ok(false)
    }

    /// Edits the files that are read at boot, and says whether that was a change.
    async fn record(&self, task: &ModuleContext) -> ModuleResult<bool> {
        let _lock = task.lock_edits().await?;
        let loads = |line: &str| words(line) == [&self.name];
        let sets = |line: &str| self.option_in(line).is_some();
        let lists = self.files_with(task, LOADED_AT_BOOT, &loads).await?;
        let settings = self.files_with(task, OPTIONS, &sets).await?;
        if self.persistent == Persistence::Absent {
            comment_out(task, &lists, &loads).await?;
            comment_out(task, &settings, &sets).await?;
            return Ok(!lists.is_empty() || !settings.is_empty());
        }
        if lists.is_empty() {
            self.write_own(task, LOADED_AT_BOOT, &self.name).await?;
        }
        let lines = settings.iter().flat_map(|file| file.text.iter().flat_map(|text| text.lines()));
        let current: BTreeSet<_> = lines.filter_map(|line| self.option_in(line)).collect();
        let differs = current != self.params.split_whitespace().collect();
        if differs {
            comment_out(task, &settings, &sets).await?;
            let lines: Vec<_> = self
                .params
                .split_whitespace()
                .map(|option| format!("options {} {option}", self.name))
                .collect();
            self.write_own(task, OPTIONS, &lines.join("\n")).await?;
        }
        Ok(lists.is_empty() || differs)
    }

    /// As in Ansible, only a line with a single option counts.
    fn option_in<'a>(&self, line: &'a str) -> Option<&'a str> {
        match words(line)[..] {
            ["options", name, option] if name == self.name => Some(option),
            _ => None,
        }
    }

    async fn files_with(
        &self,
        task: &ModuleContext,
        folder: &str,
        is_ours: &LineTest<'_>,
    ) -> Result<Vec<TextFile>> {
        let search = script(r#"grep -lsF -e "$2" "$1"/*"#).args([folder, &self.name]);
        let candidates = task.host.run(search).await?.stdout_text().into_owned();
        let mut files = Vec::new();
        for path in candidates.lines() {
            files.push(task.read_text(&HostPath::new(path)).await?);
        }
        files.retain(|file| file.text.as_ref().is_some_and(|text| text.lines().any(is_ours)));
        Ok(files)
    }

    async fn write_own(&self, task: &ModuleContext, folder: &str, lines: &str) -> Result<()> {
        let file = task.read_text(&HostPath::new(format!("{folder}/{}.conf", self.name))).await?;
        task.save(&file, &format!("{lines}\n"), &FileAttributes::none().into()).await.map(drop)
    }
}

type LineTest<'a> = dyn Fn(&str) -> bool + Sync + 'a;

/// A line's words up to its comment.
fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().take_while(|word| !word.starts_with(['#', ';'])).collect()
}

async fn comment_out(task: &ModuleContext, files: &[TextFile], is_ours: &LineTest<'_>) -> Result<()> {
    for file in files {
        let lines = file.text.as_deref().unwrap_or_default().split_inclusive('\n');
        let text: String = lines.flat_map(|line| [if is_ours(line) { "#" } else { "" }, line]).collect();
        task.save(file, &text, &FileAttributes::none().into()).await?;
    }
    Ok(())
}
