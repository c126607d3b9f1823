use std::path::{Component, Path};

use super::source::{checksum, md5_of};
use crate::config::ControllerPath;
use crate::host::{Algorithm, Change, Content, Declined, Download, FileKind, Inspect, Transport};
use crate::modules::prelude::*;
use crate::value::to_path;

parameters! {
    /// Copies a host's file to the controller.

    #[runs("slurp", "stat")]
    #[files(ReadsHost("src"), Fetches("dest"))]
    pub struct Fetch {
        /// The file on the host.
        src: HostPath,
        /// The controller's folder. The file goes below it, under the host's name and its own path.
        dest: String,
        /// Save it as `dest` itself, or directly in `dest` if that ends with `/`.
        flat: bool = false,
        /// Fail if the file is missing or unreadable.
        fail_on_missing: bool = true,
        /// Fail unless the copy has the checksum that the host computed.
        #[formerly("validate_md5")]
        validate_checksum: bool = true,
        /// Ansible accepts any other argument and does nothing with it. rplay warns.
        #[rest]
        others: Map,
    }
}

impl Module for Fetch {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        task.warn_unused("fetch", &self.others);
        if task.check_mode {
            return Ok(TaskResult::skipped("check mode not (yet) supported for this module"));
        }
        let to = self.destination(&task.template.site().search.playbook_dir, &task.host_name)?;
        let unless_checksum = to.is_file().then(|| checksum(&to, Algorithm::Sha1)).transpose()?;
        // Ansible uses sftp, which keeps the mode, unless it has to become another user.
        let is_copied =
            matches!(task.host.target().transport, Transport::Local { .. } | Transport::Plugin(_));
        let keep_mode = !is_copied && task.host.target().become_.is_none();
        // Under become Ansible takes the checksum of what it read, so a log that is growing can be fetched.
        let checksum = task.host.target().become_.is_none();
        let download =
            Download { path: self.src.clone(), to: to.clone(), unless_checksum, keep_mode, checksum };
        let change = match task.host.request(download).await {
            Ok(change) if change.declined.is_some() => return Ok(self.missed(&change)),
            Ok(change) => change,
            Err(error) => return Ok(self.unreadable(error, task).await?),
        };
        let outcome = TaskResult::changed(change.replaced)
            .with("md5sum", md5_of(&Content::Upload(to.clone()), task))
            .with("file", self.src.as_str())
            .with("dest", &*to)
            .with("checksum", change.checksum.clone());
        if !change.replaced {
            return Ok(outcome);
        }
        let computed = if checksum { change.after.and_then(|file| file.checksum) } else { None };
        let remote = computed.or(change.checksum.clone());
        let damaged = self.validate_checksum && remote != change.checksum;
        let outcome = outcome.with("remote_md5sum", Value::Null).with("remote_checksum", remote);
        Ok(if damaged { outcome.fail("checksum mismatch") } else { outcome })
    }
}

impl Fetch {
    fn destination(&self, playbook_dir: &Path, host_name: &str) -> Result<ControllerPath> {
        let dest = to_path(&self.dest);
        let base =
            ControllerPath::new(if self.dest.starts_with('~') { dest } else { playbook_dir.join(dest) });
        let below = match (self.flat, self.dest.ends_with('/')) {
            (false, _) => format!("./{host_name}/{}", self.src),
            (true, true) => self.src.name().to_owned(),
            (true, false) if base.is_dir() => {
                return Err(Diagnostic::new(format!("dest is an existing directory: {}", base.display()))
                    .hint("end it with `/` to fetch into it"));
            }
            (true, false) => return Ok(base),
        };
        let names = descent(&below).ok_or_else(|| {
            Diagnostic::new(format!("fetching {} would write outside {}", self.src, base.display()))
                .hint("give `src` as an absolute path without `..`")
        })?;
        Ok(ControllerPath::new(base.join(names)))
    }

    fn missed(&self, change: &Change) -> TaskResult {
        let is_folder =
            change.before.as_ref().or(change.after.as_ref()).is_some_and(|it| it.kind == FileKind::Folder);
        self.tolerated(match change.declined {
            Some(Declined::WrongKind) if is_folder => {
                "remote file is a directory, fetch cannot work on directories"
            }
            Some(Declined::WrongKind) => "remote file is not a regular file",
            _ => "the remote file does not exist",
        })
    }

    async fn unreadable(&self, error: Diagnostic, task: &ModuleContext) -> Result<TaskResult> {
        if self.fail_on_missing || error.kind == crate::diagnostic::Kind::Unreachable {
            return Err(error);
        }
        match task.host.request(Inspect::new(&self.src).following()).await {
            Ok(Some(file)) if file.readable => Err(error),
            _ => Ok(self.tolerated("the remote file is not readable")),
        }
    }

    fn tolerated(&self, problem: &str) -> TaskResult {
        if self.fail_on_missing {
            return TaskResult::failed(format!("{problem}: {}", self.src));
        }
        TaskResult::ok()
            .with("file", self.src.as_str())
            .with("msg", format!("{problem}, not transferring, ignored"))
    }
}

/// The path with each `..` resolved, unless it leads out of where it starts or ends up there.
fn descent(path: &str) -> Option<std::path::PathBuf> {
    let (path, mut names) = (to_path(path), Vec::new());
    for part in path.components() {
        match part {
            Component::Normal(name) => names.push(name),
            Component::ParentDir => _ = names.pop()?,
            _ => {}
        }
    }
    (!names.is_empty()).then(|| names.iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn destination(host: &str, src: &str, flat: bool) -> Option<String> {
        let fetch = Fetch {
            src: src.into(),
            dest: "got/".into(),
            flat,
            fail_on_missing: true,
            validate_checksum: true,
            others: Map::new(),
        };
        Some(fetch.destination(Path::new("/book"), host).ok()?.display().to_string())
    }

    #[test]
    fn stays_inside_dest() {
        assert_eq!(destination("web", "/a/../b", false).unwrap(), "/book/got/web/b");
        assert_eq!(destination("/etc", "b", false).unwrap(), "/book/got/etc/b");
        assert_eq!(destination("web", "../../b", true).unwrap(), "/book/got/b");
        assert_eq!(destination("web", "../../b", false), None);
        assert_eq!(destination("..", "b", false), None);
        assert_eq!(destination("web", "a/..", true), None);
    }
}
