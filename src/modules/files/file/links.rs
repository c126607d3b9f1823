//! `state: link` and `state: hard`.

use super::{File, Found};
use crate::host::{Command, FileInfo, FileKind, Inspect, MakeLink};
use crate::modules::files::bulk::succeed;
use crate::modules::files::saved::state_of;
use crate::modules::files::{Saved, file_fields};
use crate::modules::prelude::*;

/// Links `$1` as `$2`, replacing by rename whatever is there.
const HARD_LINK: &str = r#"ln -- "$1" "$2.$$.tmp" && mv -f -- "$2.$$.tmp" "$2"
status=$?
rm -f -- "$2.$$.tmp"
exit $status"#;

impl File {
    pub(super) async fn link_without_looking(
        &self,
        src: &HostPath,
        task: &ModuleContext,
    ) -> Result<Option<TaskResult>> {
        if !self.attributes.is_empty() {
            return Ok(None);
        }
        let link = MakeLink { path: self.path.clone(), target: src.to_string(), force: self.force };
        let change = task.host.last_request(link).await?;
        Ok(self.outcome_of("dest", change, task).map(|outcome| outcome.with("src", src.as_str())))
    }

    pub(super) async fn symbolic_link(&self, found: Found, task: &ModuleContext) -> Result<TaskResult> {
        let current = found.itself.as_ref().and_then(|file| file.link_target.clone());
        let Some(src) = self.src.as_ref().map(HostPath::to_string).or(current.clone()) else {
            return Err(Diagnostic::new("src is required for creating new symlinks"));
        };
        let holds = current.as_ref() == Some(&src);
        let target_path = self.path.parent().join(&src);
        let target = if holds {
            found.target
        } else {
            task.host.request(Inspect::new(&target_path).following()).await?
        };
        if let Some(message) = self.obstacle_to_link(found.itself.as_ref(), target.is_some(), &target_path) {
            return Ok(Self::refuse(&self.path, found.itself.as_ref(), message).with("src", src));
        }
        let link = if holds || task.check_mode {
            found.itself.clone()
        } else {
            self.make_link(&src, &found.itself, task).await?
        };
        let dangles = target.is_none();
        let mut saved = self.settle_link(link, target, task).await?;
        saved.changed |= !holds;
        saved.difference.note("state", state_of(found.itself.as_ref()), "link");
        saved.difference.note("src", current.unwrap_or(src.clone()), &src);
        // Ansible describes only a link that leads somewhere, and reads it only to follow it.
        saved.change.after.take_if(|_| dangles);
        let src = (self.src.is_some() || self.follow && !dangles).then_some(src);
        Ok(self.outcome("dest", &saved, task).with("src", src))
    }

    fn obstacle_to_link(
        &self,
        existing: Option<&FileInfo>,
        target_exists: bool,
        target: &str,
    ) -> Option<String> {
        match state_of(existing) {
            _ if self.force => None,
            _ if !target_exists && self.src.is_some() => Some(format!(
                "src file does not exist, use 'force=yes' if you really want to create the link: {target}"
            )),
            "absent" | "link" => None,
            state => Some(format!("refusing to convert from {state} to symlink for {}", self.path)),
        }
    }

    async fn make_link(
        &self,
        src: &str,
        existing: &Option<FileInfo>,
        task: &ModuleContext,
    ) -> Result<Option<FileInfo>> {
        if existing.as_ref().is_some_and(|file| file.kind == FileKind::Folder) {
            let failure = format!("the directory {} is not empty, refusing to convert it", self.path);
            succeed(task, Command::new(["rmdir", "--", &self.path]), &failure).await?;
        }
        let link = MakeLink { path: self.path.clone(), target: src.into(), force: true };
        Ok(Saved::new(&self.path, task.host.request(link).await?).accepted()?.change.after)
    }

    /// The result describes the link, though with `follow` the attributes go to its target.
    async fn settle_link(
        &self,
        link: Option<FileInfo>,
        target: Option<FileInfo>,
        task: &ModuleContext,
    ) -> Result<Saved> {
        let subject = if self.follow { target } else { link.clone() };
        let Some(subject) = subject.filter(|_| link.is_some()) else {
            if link.is_some() && !self.attributes.is_empty() {
                task.warn("cannot set the attributes of a link's missing target; `follow: false` sets the link's own");
            }
            return Ok(Saved::new(
                &self.path,
                crate::host::Change { before: link.clone(), after: link, ..Default::default() },
            ));
        };
        let mut saved = self.settle(&self.path, subject, false, task).await?;
        if self.follow {
            saved.change.after = link;
        }
        Ok(saved)
    }

    pub(super) async fn hard_link(&self, found: Found, task: &ModuleContext) -> Result<TaskResult> {
        let (existing, src) = (found.itself, self.src.as_deref());
        let fail = |message: &str| {
            let outcome = TaskResult::failed(message).with("dest", self.path.as_str()).with("src", src);
            Ok(outcome.with_all(&file_fields(existing.as_ref())))
        };
        let state = state_of(existing.as_ref());
        let source = match src {
            Some(src) => task.host.request(Inspect { follow: self.follow, ..Inspect::new(src) }).await?,
            None if state == "hard" => existing.clone(),
            None => return fail("src is required for creating new hardlinks"),
        };
        let Some(source) = source else { return fail("src does not exist") };
        let holds =
            existing.as_ref().is_some_and(|file| (file.device, file.inode) == (source.device, source.inode));
        match state {
            "hard" if !holds && !self.force => {
                return fail("Cannot link, different hard link exists at destination");
            }
            "file" | "link" if !holds && !self.force => {
                return fail(&format!("Cannot link, {state} exists at destination"));
            }
            _ => {}
        }
        let mut file = existing.clone();
        if !holds && !task.check_mode {
            let link = Command::script(HARD_LINK).args([src.unwrap_or_default(), &self.path]);
            succeed(task, link, "Error while linking").await?;
            file = task.host.request(Inspect::new(&self.path)).await?;
        }
        let mut saved = match file {
            Some(file) => self.settle(&self.path, file, false, task).await?,
            None => self.foreseen(),
        };
        saved.changed |= !holds;
        saved.difference.note("state", state, "hard");
        Ok(self.outcome("dest", &saved, task).with("src", src))
    }
}
