mod sources;

use self::sources::{Member, Sources};
use super::bulk::listed;
use super::{FileAttributes, file_fields};
use crate::host::{FileInfo, Inspect, Remove};
use crate::modules::prelude::*;
use crate::modules::tools::{complaint, not_built_in, refuse, script};

choices! {
    enum Format { Bzip2 = "bz2", Gzip = "gz", Tar = "tar", Xz = "xz", Zip = "zip" }
}

parameters! {
    /// Packs the host's files into an archive there, or compresses one file.
    #[needs = "GNU or BSD `tar` with `gzip`, `bzip2` or `xz`; or `zip`"]
    #[unsupported_prefix("format", "zstd")]
    #[one_of("path")]
    #[files(Inspects("path"), Writes("dest"))]
    pub struct Archive {
        /// The files and folders, or globs of them.
        path: Vec<HostPath>,
        /// The archive. For one file it may be left out, and is that file's name with the format added.
        dest: Option<HostPath>,
        /// The kind of archive. `bz2`, `gz` and `xz` give a tar file, unless one file is compressed.
        format: Format = "gz",
        /// Paths or globs to take out of the list that `path` gives.
        exclude_path: Vec<HostPath>,
        /// Globs of names in the archive to leave out. A folder's contents are judged one by one.
        exclusion_patterns: Vec<HostPath>,
        /// Make an archive even of one file.
        force_archive: bool = false,
        /// Remove the sources afterwards. A folder goes whole, with what `exclusion_patterns` left out.
        remove: bool = false,
        attributes: FileAttributes,
    }
}

/// What `pack.sh` exits with if the host lacks a program.
const LACKS_PROGRAM: i32 = 127;

const ARCHIVE_ENDINGS: [&str; 7] = [".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".tgz", ".tbz2", ".zip"];

impl Module for Archive {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.attributes.check()?;
        let sources = Sources::find(task, &self.path, &self.exclude_path).await?;
        let is_archive = self.force_archive || sources.are_many();
        let dest = match (&self.dest, sources.paths.first()) {
            (Some(dest), _) if !dest.is_empty() => dest.clone(),
            (_, Some((only, _))) if !is_archive => HostPath::new(format!("{only}.{}", self.format)),
            _ => return refuse("Error, must specify \"dest\" when archiving multiple files or trees"),
        };
        let old = task.host.request(Inspect::new(&dest).following()).await?;
        if self.remove && sources.hold(task, &dest).await? {
            return refuse("Error, created archive can not be contained in source paths when remove=true");
        }

        let mut outcome = TaskResult::ok().with_all(&sources.fields()).with("dest", dest.as_str());
        let mut members = Vec::new();
        let state = if sources.existing().next().is_none() {
            old.as_ref().map_or("absent", |_| state_by_name(&dest))
        } else if task.check_mode {
            outcome.changed = is_archive || old.is_none();
            "absent"
        } else {
            let is_compressed_only = !is_archive && !matches!(self.format, Format::Tar | Format::Zip);
            let patterns = if is_compressed_only { &[] } else { self.exclusion_patterns.as_slice() };
            members = sources.members(task, patterns, old.as_ref()).await?;
            outcome.changed = self.pack(task, &sources.root, &members, &dest, is_compressed_only).await?;
            // Ansible packs the folders of a zip file too, but does not list them.
            members.retain(|member| self.format != Format::Zip || !member.is_folder);
            if self.remove {
                remove(task, &sources, old.as_ref()).await?;
            }
            match is_compressed_only {
                true => "compress",
                false if sources.paths.iter().any(|(_, file)| file.is_none()) => "incomplete",
                false => "archive",
            }
        };
        let saved = task.settle(&dest, true, &self.attributes).await?;
        outcome.changed |= saved.changed;
        Ok(outcome
            .with("archived", Value::list(members.iter().map(|member| member.path.as_str())))
            .with("dest_state", state)
            .with_all(&file_fields(saved.change.after.as_ref())))
    }
}

impl Archive {
    /// Writes the archive, and says whether it differs from the one that was there.
    async fn pack(
        &self,
        task: &ModuleContext,
        root: &str,
        members: &[Member],
        dest: &HostPath,
        is_compressed_only: bool,
    ) -> ModuleResult<bool> {
        if is_compressed_only && members.is_empty() {
            return refuse(format!("{dest} is both the source and the destination"));
        }
        let names: Vec<_> = members.iter().map(|member| HostPath::new(&member.name)).collect();
        let only = members.first().filter(|_| is_compressed_only).map_or("", |member| member.path.as_str());
        let folder = dest.parent();
        let any = |word, test: &dyn Fn(&Member) -> bool| if members.iter().any(test) { word } else { "" };
        let command = script(include_str!("pack.sh"))
            .args([&self.format.to_string(), dest.as_str(), root, only])
            .arg(any("inside", &|member| member.path == folder))
            .arg(any("newline", &|member| member.name.contains('\n')))
            .arg(any("linked", &|member| member.has_hard_links));
        let output = task.host.run(command.stdin(listed(&names))).await?;
        match output.status {
            0 => Ok(output.stdout_text().trim() == "changed"),
            LACKS_PROGRAM => Err(not_built_in(format!("`archive` {}", complaint(&output).trim())).into()),
            _ => refuse(format!("Errors when writing archive at {dest}: {}", complaint(&output).trim())),
        }
    }
}

/// A glob may have matched the archive of an earlier run, which has to stay.
async fn remove(task: &ModuleContext, sources: &Sources, archive: Option<&FileInfo>) -> Result<()> {
    for (path, file) in sources.existing() {
        if !sources::is_same_file(file, archive) {
            task.host.request(Remove { path: path.clone() }).await?;
        }
    }
    Ok(())
}

/// With no source left, Ansible goes by the name of what is at `dest`.
fn state_by_name(dest: &HostPath) -> &'static str {
    let name = dest.name().to_lowercase();
    if ARCHIVE_ENDINGS.iter().any(|ending| name.ends_with(ending)) { "archive" } else { "compress" }
}
