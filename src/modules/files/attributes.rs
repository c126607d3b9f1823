//! The owner, mode and labels that every file module can set.

use super::Mode;
use super::bulk::succeed;
use super::labels::Labels;
use super::saved::{Difference, Saved};
use crate::host::{
    Attributes, Change, Command, Declined, FileInfo, FileKind, Inspect, Request, SetAttributes,
};
use crate::modules::prelude::*;

parameters! {
    /// The parameters that all modules share which make or change a file.
    #[removed("backup", "content", "delimiter", "directory_mode", "follow", "force", "regexp", "remote_src", "src")]
    pub struct FileAttributes {
        /// The permissions: octal in quotes, such as `"0644"`, or symbolic, such as `u=rw,go=r`.
        pub mode: Option<Mode>,
        /// The user that owns it, by name or number.
        pub owner: Option<String>,
        /// Its group, by name or number.
        pub group: Option<String>,
        pub labels: Labels,
        /// Overwrite in place where the file cannot be replaced by rename, as on a bind mount.
        /// By default `ANSIBLE_UNSAFE_WRITES` in the task's environment decides, and otherwise it is off.
        pub unsafe_writes: Option<bool>,
    }
}

impl FileAttributes {
    /// Asks for nothing.
    pub fn none() -> Self {
        Self { mode: None, owner: None, group: None, labels: Labels::none(), unsafe_writes: None }
    }

    pub fn with_mode(&self, mode: Option<Mode>) -> Self {
        let (owner, group, labels) = (self.owner.clone(), self.group.clone(), self.labels.clone());
        Self { mode, owner, group, labels, unsafe_writes: self.unsafe_writes }
    }

    /// These attributes, with the file's own for those that are not given.
    pub fn or_those_of(&self, file: &FileInfo) -> Self {
        let current = self.mode_after_chown(file);
        let mode = self.mode.as_ref().map_or(current, |mode| mode.resolve(current, false, 0o022));
        Self {
            owner: self.owner.clone().or(Some(file.uid.to_string())),
            group: self.group.clone().or(Some(file.gid.to_string())),
            ..self.with_mode(Some(Mode::Octal(mode)))
        }
    }

    /// Refuses what cannot be set. A module that understands `mode: preserve` has replaced it by now.
    pub fn check(&self) -> Result<()> {
        if [&self.owner, &self.group].iter().any(|name| name.as_deref() == Some("")) {
            return Err(
                Diagnostic::new("the `owner` or `group` is empty").hint("use `omit` to leave it as it is")
            );
        }
        if self.mode == Some(Mode::Preserve) {
            return Err(Diagnostic::new("mode must be in octal or symbolic form")
                .hint("only `copy` and `template` take `preserve`"));
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.mode.is_none() && self.owner.is_none() && self.group.is_none() && self.labels.is_empty()
    }

    fn plain(&self, mode: Option<u32>) -> Attributes {
        Attributes { owner: self.owner.clone(), group: self.group.clone(), mode }
    }

    /// What to ask of the host, if that does not depend on the file's present mode.
    pub fn fixed(&self, is_folder: bool) -> Option<Attributes> {
        match &self.mode {
            Some(mode) => mode.fixed(is_folder).map(|bits| self.plain(Some(bits))),
            None => Some(self.plain(None)),
        }
    }

    /// What to ask of the host for a file that is as `file` says.
    pub fn for_existing(&self, file: &FileInfo, umask: u32) -> Attributes {
        let current = self.mode_after_chown(file);
        self.plain(self.mode.as_ref().map(|mode| mode.resolve(current, file.kind == FileKind::Folder, umask)))
    }

    /// The file's mode once it has this owner and group. The kernel clears the set-id bits then, so that
    /// one user's program does not come to run as another. Setgid without `g+x` runs nothing, and stays.
    pub fn mode_after_chown(&self, file: &FileInfo) -> u32 {
        if file.kind == FileKind::Folder || self.plain(None).hold_for(file) {
            return file.mode;
        }
        let cleared = if file.mode & 0o010 == 0 { 0o4000 } else { 0o6000 };
        file.mode & !cleared
    }

    /// What to ask of the host for a file or folder that is about to be made.
    pub fn for_new(&self, kind: FileKind, umask: u32) -> Attributes {
        self.for_existing(&FileInfo { kind, mode: default_mode(kind, umask), ..FileInfo::default() }, umask)
    }
}

pub fn default_mode(kind: FileKind, umask: u32) -> u32 {
    (if kind == FileKind::Folder { 0o777 } else { 0o666 }) & !umask
}

/// Prints the ids of the user `$1` and the group `$2`, or an empty line for one that does not exist.
const LOOK_UP: &str = r#"echo "$(id -u -- "$1")"
line=$(getent group "$2" || awk -F: -v name="$2" '$1 == name' /etc/group)
line=${line#*:*:}
echo "${line%%:*}""#;

impl ModuleContext {
    pub async fn umask(&self) -> Result<u32> {
        Ok(self.host.platform().await?.umask)
    }

    /// The owner and group that the acting user's new files get.
    pub(super) async fn new_file_ownership(&self) -> Result<FileInfo> {
        let identity = Command::script("id -g && { id -un; id -gn; true; }");
        let printed = succeed(self, identity, "cannot learn the user's group").await?;
        let mut lines = printed.lines().map(str::to_owned);
        let gid = lines.next().and_then(|line| line.parse().ok());
        let gid = gid.ok_or_else(|| Diagnostic::new(format!("`id -g` printed no number: {printed}")))?;
        let uid = self.host.platform().await?.uid;
        Ok(FileInfo { uid, gid, owner: lines.next(), group: lines.next(), ..FileInfo::default() })
    }

    /// Gives whatever is at `path` these attributes, or in check mode says whether that is needed.
    pub async fn settle(&self, path: &HostPath, follow: bool, wanted: &FileAttributes) -> Result<Saved> {
        match self.host.request(Inspect { follow, ..Inspect::new(path) }).await? {
            Some(file) => self.settle_known(path, file, wanted).await,
            None => Ok(Saved::new(path, Change { declined: Some(Declined::Missing), ..Change::default() })),
        }
    }

    /// As `settle`, for a file that has just been looked at.
    pub async fn settle_known(
        &self,
        path: &HostPath,
        file: FileInfo,
        wanted: &FileAttributes,
    ) -> Result<Saved> {
        let attributes = wanted.for_existing(&file, self.umask().await?);
        let (follow, holds) = (file.kind != FileKind::Link, attributes.hold_for(&file));
        if !holds && !self.check_mode {
            let change = self
                .host
                .request(SetAttributes { path: path.clone(), attributes, follow, unless_link: false })
                .await?;
            return self.label(Saved::new(path, change), wanted).await;
        }
        let difference = if holds { Difference::default() } else { self.foresee(&file, &attributes).await? };
        let change = Change { before: Some(file.clone()), after: Some(file), ..Change::default() };
        self.label(Saved { changed: !holds, difference, ..Saved::new(path, change) }, wanted).await
    }

    async fn foresee(&self, file: &FileInfo, wanted: &Attributes) -> Result<Difference> {
        let mut after = FileInfo { mode: wanted.mode.unwrap_or(file.mode), ..file.clone() };
        if !(Attributes { mode: None, ..wanted.clone() }).hold_for(file) {
            let names = [&wanted.owner, &wanted.group].map(|name| name.clone().unwrap_or_default());
            let output = self.host.run(Command::script(LOOK_UP).args(names)).await?;
            let text = output.stdout_text();
            let mut found = text.lines();
            let asked = [
                ("chown", "user", &wanted.owner, &mut after.uid),
                ("chgrp", "group", &wanted.group, &mut after.gid),
            ];
            for (program, sort, name, id) in asked {
                let (Some(name), line) = (name, found.next().unwrap_or_default()) else { continue };
                let unknown =
                    |_| Diagnostic::new(format!("{program} failed: failed to look up {sort} {name}"));
                *id = name.parse().or_else(|_| line.parse()).map_err(unknown)?;
            }
        }
        Ok(Difference::between(file, &after))
    }

    /// Check mode makes no users or groups, so one that is missing now may well exist in a real run.
    pub(super) async fn warn_of_unknown_accounts(
        &self,
        wanted: &FileAttributes,
        file: Option<&FileInfo>,
    ) -> Result<()> {
        let asks = wanted.owner.is_some() || wanted.group.is_some();
        if !self.check_mode || !asks || file.is_some_and(|file| wanted.plain(None).hold_for(file)) {
            return Ok(());
        }
        let names = [&wanted.owner, &wanted.group].map(|name| name.clone().unwrap_or_default());
        let output = self.host.run(Command::script(LOOK_UP).args(names.clone())).await?;
        let text = output.stdout_text();
        let mut found = text.lines();
        for (name, (sort, number)) in names.iter().zip([("user", "uid"), ("group", "gid")]) {
            if found.next().is_none_or(str::is_empty) && !name.is_empty() {
                let name =
                    if name.parse::<u32>().is_ok() { format!("with {number} {name}") } else { name.clone() };
                self.warn(format!(
                    "failed to look up {sort} {name}; a real run has to create it before this task"
                ));
            }
        }
        Ok(())
    }

    /// For `--diff`, notes how a file that was just made differs from one made with no attributes.
    pub(super) async fn note_new_attributes(&self, saved: &mut Saved, wanted: &FileAttributes) -> Result<()> {
        let (None, Some(after)) = (&saved.change.before, &saved.change.after) else { return Ok(()) };
        let platform = self.host.platform().await?;
        let mut plain = after.clone();
        // A user's group nearly always has the user's number, and nothing but the diff depends on it.
        plain.uid = if wanted.owner.is_some() { platform.uid } else { after.uid };
        plain.gid = if wanted.group.is_some() { platform.uid } else { after.gid };
        plain.mode =
            if wanted.mode.is_some() { default_mode(after.kind, platform.umask) } else { after.mode };
        saved.difference = Difference::between(&plain, after);
        Ok(())
    }

    /// Sets the SELinux context and the flags of a file whose other attributes are settled.
    pub(super) async fn label(&self, mut saved: Saved, wanted: &FileAttributes) -> Result<Saved> {
        if saved.change.declined.is_none() && saved.change.after.is_some() {
            let paths = std::slice::from_ref(&saved.path);
            saved.changed |= wanted.labels.settle(self, paths, &mut saved.difference).await?;
        }
        Ok(saved)
    }

    /// Sends a request that is the module's last, unless labels have to follow it.
    pub(super) async fn conclude<R: Request>(
        &self,
        request: R,
        wanted: &FileAttributes,
    ) -> Result<R::Answer> {
        if wanted.labels.is_empty() {
            self.host.last_request(request).await
        } else {
            self.host.request(request).await
        }
    }
}
