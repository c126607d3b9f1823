//! `unarchive`: the steps here, the programs in `unpacker`.

mod comparison;
mod unpacker;

use std::collections::BTreeSet;

use unpacker::Unpacker;

use super::bulk::{settle_all, succeed};
use super::{FileAttributes, Saved, file_fields};
use crate::host::{Command, FileInfo, FileKind, Inspect, MakeTemporary, Remove, Walk, Write};
use crate::modules::prelude::*;

parameters! {
    /// Unpacks a tar or zip archive on the host.
    #[needs = "`tar` with the archive's decompressor, or `unzip`; `curl` or `wget` for a URL"]
    #[exclusive("include", "exclude")]
    #[exclusive("copy", "remote_src")]
    #[files(ReadsControllerByDefault("src"), Fills("dest"), Fills("creates"))]
    pub struct Unarchive {
        /// The archive, looked for under `files`. With `remote_src`, a path on the host or a URL.
        src: String,
        /// The folder to unpack into, which must exist.
        dest: HostPath,
        /// `src` is not on the controller.
        remote_src: bool = false,
        /// The opposite of `remote_src`.
        copy: bool = true,
        /// Do nothing if this path exists.
        creates: Option<HostPath>,
        /// Unpack only these members.
        include: Vec<String>,
        /// Leave out these members.
        exclude: Vec<String>,
        /// Keep the files that are newer than the archive's.
        keep_newer: bool = false,
        /// More options for `tar` or `unzip`.
        extra_opts: Vec<String>,
        /// Return the members' names as `files`.
        list_files: bool = false,
        /// Check the certificate of an HTTPS URL.
        validate_certs: bool = true,
        /// Decrypt a vaulted archive.
        decrypt: bool = true,
        /// Cannot matter here: the host's programs choose their own buffers.
        #[name = "io_buffer_size"]
        _io_buffer_size: u64 = 65_536,
        attributes: FileAttributes,
    }
}

/// Saves as `$1` the URL on standard input, which may hold a password. `$2` is set to accept any certificate.
const DOWNLOAD: &str = r#"if command -v curl >/dev/null; then
  sed 's/[\\"]/\\&/g; s/^/url = "/; s/$/"/' | curl -q -gfsSL ${2:+-k} -o "$1" -K -
else
  IFS= read -r url
  case $url in
    *@*) printf '%s\n' "$url" | wget -nv ${2:+--no-check-certificate} -O "$1" -i - ;;
    *) wget -q ${2:+--no-check-certificate} -O "$1" -- "$url" ;;
  esac
fi"#;

impl Module for Unarchive {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.attributes.check()?;
        let mut batch = task.host.batch();
        let creates = self.creates.as_ref().filter(|path| !path.is_empty());
        let guard = creates.map(|path| (path, batch.attempt(Inspect::new(path).following())));
        let dest = batch.add(Inspect::new(&self.dest).following());
        let mut answers = batch.send().await?;
        if let Some((path, Ok(Some(_)))) = guard.map(|(path, ticket)| (path, answers.take(ticket))) {
            return Ok(TaskResult::skipped(format!("skipped, since {path} exists")));
        }
        if answers.take(dest)?.is_none_or(|dest| dest.kind != FileKind::Folder) {
            return Err(Diagnostic::new(format!("dest '{}' must be an existing dir", self.dest)).into());
        }
        let scratch = MakeTemporary { prefix: "rplay-".into(), folder: true, ..MakeTemporary::default() };
        let scratch = task.host.request(scratch).await?;
        let outcome = self.unpack(&scratch, task).await;
        let removed = task.host.request(Remove { path: scratch }).await;
        Ok(outcome.and_then(|outcome| removed.map(|_| outcome))?)
    }
}

impl Unarchive {
    /// Where the archive is on the host, once it is there.
    async fn fetch(&self, scratch: &HostPath, task: &ModuleContext) -> Result<HostPath> {
        let path = scratch.join("source");
        if !self.remote_src && self.copy {
            let content = task.content_of(&task.find_file("files", &self.src)?, self.decrypt)?;
            Saved::new(&path, task.host.request(Write::new(&path, content)).await?).accepted()?;
        } else if self.src.contains("://") {
            let download =
                Command::script(DOWNLOAD).args([path.as_str(), if self.validate_certs { "" } else { "any" }]);
            succeed(
                task,
                download.stdin(format!("{}\n", self.src.trim()).into_bytes()),
                "Failure downloading the archive",
            )
            .await?;
        } else {
            return task.host.expand_path(&self.src).await;
        }
        Ok(path)
    }

    async fn unpack(&self, scratch: &HostPath, task: &ModuleContext) -> Result<TaskResult> {
        let archive = self.fetch(scratch, task).await?;
        let unpacker = Unpacker::for_archive(self, &archive, task).await?;
        if task.check_mode && !unpacker.is_zip() {
            return Ok(TaskResult::skipped(
                "remote module (unarchive) does not support check mode when using gtar",
            ));
        }
        let members = unpacker.members().await?;
        let verdict = comparison::compare(&unpacker, &members, scratch).await?;
        let mut outcome =
            TaskResult::changed(!verdict.differences.is_empty()).with("handler", unpacker.handler());
        outcome = outcome.with("dest", self.dest.as_str()).with("src", archive.as_str());
        if outcome.changed && !task.check_mode {
            let results = unpacker.extract(&self.dest, &verdict.newer).await?;
            let failed = results.flag("rc");
            outcome = outcome.with("extract_results", results);
            if failed {
                return Ok(outcome
                    .with_changed(false)
                    .fail(format!("failed to unpack {} to {}", self.src, self.dest)));
            }
        }
        for mode in verdict.modes.into_iter().filter(|_| !task.check_mode) {
            task.host.request(mode).await?;
        }
        if !task.check_mode && !self.attributes.is_empty() {
            let files = survey(&self.dest, with_top_folders(&members), false, task).await?;
            let files: Vec<_> = files.into_iter().map(|(name, file)| (self.dest.join(&name), file)).collect();
            let mut changed = settle_all(task, &files, &self.attributes).await?;
            if members.iter().any(|member| relative(member).is_some_and(|name| name.is_empty())) {
                changed |= task.settle(&self.dest, true, &self.attributes).await?.changed;
            }
            outcome.changed |= changed;
        }
        let dest = task.host.request(Inspect::new(&self.dest)).await?;
        Ok(outcome
            .with_some("files", self.list_files.then(|| Value::list(members)))
            .with_all(&file_fields(dest.as_ref())))
    }
}

/// A member's path below `dest`, unless it would leave it.
fn relative(member: &str) -> Option<String> {
    let parts: Vec<_> = member.split('/').filter(|part| !["", "."].contains(part)).collect();
    (!parts.contains(&"..")).then(|| parts.join("/"))
}

/// The members' paths, and their top folders even if the archive does not list those.
fn with_top_folders(members: &[String]) -> Vec<String> {
    let names: Vec<_> = members.iter().filter_map(|member| relative(member)).collect();
    let tops = names.iter().filter_map(|name| name.split('/').next());
    let all: BTreeSet<_> =
        names.iter().map(String::as_str).chain(tops).filter(|name| !name.is_empty()).collect();
    all.into_iter().map(str::to_owned).collect()
}

async fn survey(
    folder: &HostPath,
    names: Vec<String>,
    sums: bool,
    task: &ModuleContext,
) -> Result<Vec<(String, FileInfo)>> {
    let checksum = sums.then_some(crate::host::Algorithm::Sha1);
    let walk = Walk { path: folder.clone(), only: Some(names), checksum, ..Walk::default() };
    Ok(task.host.request(walk).await?.unwrap_or_default().entries)
}
