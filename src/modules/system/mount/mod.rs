mod fstab;
mod point;

use fstab::Entry;
use point::MountPoint;

use crate::host::{Command, MakeFolder};
use crate::modules::files::{FileAttributes, SaveOptions, Saved, TextFile};
use crate::modules::prelude::*;
use crate::modules::secrets;
use crate::modules::tools::{Options, complaint, refuse, tool};

choices! {
    enum State {
        Mounted = "mounted",
        Present = "present",
        Ephemeral = "ephemeral",
        Remounted = "remounted",
        Unmounted = "unmounted",
        Absent = "absent",
        AbsentFromFstab = "absent_from_fstab",
    }
}

parameters! {
    /// Mounts and unmounts file systems on Linux, and keeps their lines in `/etc/fstab`.
    #[needs = "`mount` and `umount`"]
    #[sets_no_variables]
    pub struct Mount {
        /// The mount point.
        #[aliases("name")]
        path: HostPath,
        /// `present` and `absent_from_fstab` only edit the file. `ephemeral`, `remounted` and `unmounted`
        /// leave it alone. `mounted` does both, and `absent` also removes the mount point.
        state: State,
        /// What to mount. Required for `mounted`, `present` and `ephemeral`.
        src: Option<HostPath>,
        /// The file system's type. Required with those states too.
        fstype: Option<String>,
        /// The mount options; by default `defaults`.
        #[unlisted]
        opts: Option<String>,
        /// Keep the options out of the result.
        opts_no_log: bool = false,
        /// Mount it at boot. `false` adds the option `noauto`.
        boot: bool = true,
        /// The line's fifth field.
        dump: String = "0",
        /// The line's sixth field, which orders the checks at boot.
        passno: String = "0",
        /// The file; by default `/etc/fstab`.
        fstab: Option<String>,
        /// Keep the old file under a name with the time in it.
        backup: bool = false,
    }
}

const FSTAB: &str = "/etc/fstab";
const DEFAULTS: &str = "defaults";

impl Module for Mount {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let mut outcome = match self.settle(task).await {
            Ok(result) => Ok(result),
            Err(ModuleError::Failed(result)) => Ok(*result),
            Err(ModuleError::Error(error) | ModuleError::Unsupported(error)) => Err(error),
        };
        if self.opts_no_log && self.opts.as_ref().is_some_and(|options| !options.is_empty()) {
            secrets::mask(&mut outcome, self.opts.as_slice());
        }
        Ok(outcome?)
    }
}

/// An empty field would shift the others along the line.
fn filled<'a>(field: &'a str, default: &'a str) -> &'a str {
    if field.is_empty() { default } else { field }
}

impl Mount {
    async fn settle(&self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let entry = self.entry()?;
        if self.boot && entry.options.split(',').any(|option| option == "noauto") {
            task.warn("Ignore the 'boot' due to 'opts' contains 'noauto'.");
        }
        let _lock = task.lock_edits().await?;
        let point = MountPoint::observe(task, &self.path, &entry.source).await?;
        let result = TaskResult::ok()
            .with("name", &entry.path)
            .with_some("src", self.src.as_deref())
            .with_some("fstype", self.fstype.as_ref())
            .with("opts", &entry.options)
            .with("dump", &entry.dump)
            .with("passno", &entry.pass)
            .with("boot", if self.boot { "yes" } else { "no" })
            .with("fstab", self.file())
            .with("backup_file", "");
        let changed = match self.state {
            State::Present | State::Mounted => return self.add(task, &entry, &point, result).await,
            State::Absent | State::AbsentFromFstab => self.remove(task, &point).await?,
            State::Unmounted => self.unmount(task, &point).await?,
            State::Remounted => self.refresh(task, &entry).await.map(|()| true)?,
            State::Ephemeral => self.mount_unlisted(task, &entry, &point).await.map(|()| true)?,
        };
        Ok(result.with_changed(changed))
    }

    fn entry(&self) -> ModuleResult<Entry> {
        let [source, kind] = [self.src.as_deref(), self.fstype.as_deref()].map(Option::unwrap_or_default);
        let is_described = matches!(self.state, State::Mounted | State::Present | State::Ephemeral);
        let needed = [
            ("path", self.path.as_str(), true),
            ("src", source, is_described),
            ("fstype", kind, is_described),
        ];
        let missing: Vec<_> = needed
            .iter()
            .filter(|(_, value, is_needed)| *is_needed && value.is_empty())
            .map(|(name, ..)| *name)
            .collect();
        if !missing.is_empty() {
            return refuse(format!(
                "state is {} but all of the following are missing: {}",
                self.state,
                missing.join(", ")
            ));
        }
        let options = filled(self.opts.as_deref().unwrap_or_default(), DEFAULTS);
        Ok(Entry {
            source: source.into(),
            path: self.path.to_string(),
            kind: kind.into(),
            options: if self.boot { options.into() } else { format!("{options},noauto") },
            dump: filled(&self.dump, "0").into(),
            pass: filled(&self.passno, "0").into(),
        })
    }

    fn file(&self) -> &str {
        self.fstab.as_deref().unwrap_or(FSTAB)
    }

    async fn save(&self, task: &ModuleContext, file: &TextFile, text: &str) -> Result<Saved> {
        task.save(file, text, &SaveOptions { backup: self.backup, ..in_place_if_need_be().into() }).await
    }

    async fn add(
        &self,
        task: &ModuleContext,
        entry: &Entry,
        point: &MountPoint,
        result: TaskResult,
    ) -> ModuleResult<TaskResult> {
        let file = task.read_text(&HostPath::new(self.file())).await?;
        let before = file.text.as_deref().unwrap_or_default();
        let edited = fstab::with_entry(before, entry);
        let mut result = result.with_changed(edited.is_some());
        if let Some(text) = &edited {
            result = result.with_some("backup_file", self.save(task, &file, text).await?.backup.as_deref());
        }
        // A remount cannot make a bind mount show another folder.
        let binds = entry.options.split(',').any(|option| matches!(option, "bind" | "rbind"));
        let binds_another = binds && point.is_on_parents_device && !point.shows_source;
        let is_mounted = point.source.is_some() && !binds_another;
        if self.state == State::Present || is_mounted && edited.is_none() {
            return Ok(result);
        }
        let mounted = if is_mounted {
            self.remount(task).await
        } else {
            self.mount_anew(task, point, self.listed(None)).await
        };
        if let Err(error) = mounted {
            // A line that cannot be mounted can stop the next boot.
            if edited.is_some() {
                task.save(&task.read_text(&file.path).await?, before, &in_place_if_need_be().into()).await?;
            }
            return Err(self.explained("mounting", error));
        }
        Ok(result.with_changed(true))
    }

    async fn remove(&self, task: &ModuleContext, point: &MountPoint) -> ModuleResult<bool> {
        let file = task.read_text(&HostPath::new(self.file())).await?;
        let removal =
            fstab::without_entry(file.text.as_deref().unwrap_or_default(), &self.path, self.src.as_deref());
        if removal.spares_one {
            task.warn(format!(
                "a line for {} stays in {}: only one with six fields and no comment is removed",
                self.path, file.path
            ));
        }
        let Some(text) = removal.text else { return Ok(false) };
        self.save(task, &file, &text).await?;
        if self.state == State::Absent {
            self.unmount(task, point).await?;
            if point.missing_folders == 0 {
                let removed = change(task, tool(["rmdir", "--", &self.path])).await;
                removed.map_err(|error| self.explained("rmdir", error))?;
            }
        }
        Ok(true)
    }

    async fn unmount(&self, task: &ModuleContext, point: &MountPoint) -> ModuleResult<bool> {
        if point.can_be_unmounted() {
            change(task, self.umount()).await.map_err(|error| self.explained("unmounting", error))?;
        }
        Ok(point.can_be_unmounted())
    }

    async fn refresh(&self, task: &ModuleContext, entry: &Entry) -> ModuleResult<()> {
        // Unmounting and mounting again would not apply the task's own options.
        let remounted = match entry.options.as_str() {
            DEFAULTS => self.remount(task).await,
            options => change(task, self.listed(Some(format!("remount,{options}")))).await,
        };
        remounted.map_err(|error| self.explained("remounting", error))
    }

    async fn mount_unlisted(
        &self,
        task: &ModuleContext,
        entry: &Entry,
        point: &MountPoint,
    ) -> ModuleResult<()> {
        let command = tool(["mount"])
            .option("-o", point.source.is_some().then_some("remount"))
            .args(["-t", &entry.kind])
            .option("-o", (entry.options != DEFAULTS).then_some(&entry.options))
            .args(["--", &entry.source, &entry.path]);
        let mounted = match &point.source {
            None => self.mount_anew(task, point, command).await,
            Some(source) if *source == entry.source || point.shows_source => change(task, command).await,
            Some(source) => {
                let message =
                    format!("Ephemeral mount point is already mounted with a different source: {source}");
                return Err(Diagnostic::new(message)
                    .hint("use `state: unmounted` first, or another path")
                    .into());
            }
        };
        mounted.map_err(|error| self.explained("mounting", error))
    }

    /// Makes the mount point and mounts it. After a failure, the folders go again.
    async fn mount_anew(&self, task: &ModuleContext, point: &MountPoint, command: Command) -> Result<()> {
        if point.missing_folders == 0 || task.check_mode {
            return change(task, command).await;
        }
        task.host.request(MakeFolder { path: self.path.clone(), ..MakeFolder::default() }).await?;
        let mounted = change(task, command).await;
        if mounted.is_err() {
            let made = std::iter::successors(Some(self.path.clone()), |path| Some(path.parent()))
                .take(point.missing_folders);
            // The mount's failure is the one to report, whatever the status of this.
            task.host.run(tool(["rmdir", "--"]).args(made.map(|path| path.to_string()))).await?;
        }
        mounted
    }

    /// Some file systems take new options only by being unmounted.
    async fn remount(&self, task: &ModuleContext) -> Result<()> {
        if task.check_mode || task.host.run(self.listed(Some("remount".into()))).await?.succeeded() {
            return Ok(());
        }
        change(task, self.umount()).await?;
        change(task, self.listed(None)).await
    }

    /// Mounts as the file says.
    fn listed(&self, options: Option<String>) -> Command {
        tool(["mount"])
            .option("-o", options)
            .option("-T", (self.file() != FSTAB).then(|| self.file()))
            .args(["--", &self.path])
    }

    fn umount(&self) -> Command {
        tool(["umount", "--", &self.path])
    }

    fn explained(&self, doing: &str, mut error: Diagnostic) -> ModuleError {
        error.message = format!("Error {doing} {}: {}", self.path, error.message);
        error.into()
    }
}

/// A container's `fstab` may itself be a mount point, which no rename can replace.
fn in_place_if_need_be() -> FileAttributes {
    FileAttributes { unsafe_writes: Some(true), ..FileAttributes::none() }
}

/// Runs a command, except in check mode. The error is what it printed.
async fn change(task: &ModuleContext, command: Command) -> Result<()> {
    if task.check_mode {
        return Ok(());
    }
    let output = task.host.run(command).await?;
    if output.succeeded() { Ok(()) } else { Err(Diagnostic::new(complaint(&output))) }
}
