//! Fetches one role into a staging folder.

use std::path::{Path, PathBuf};

use super::installed::{INSTALL_INFO, install_info, meta_file};
use super::lookup;
use super::requirement::{Requirement, Source};
use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::archive::{role_mode, unpack};
use crate::galaxy::entry::local_path;
use crate::galaxy::fetcher::{Fetcher, Staging};
use crate::galaxy::tree::{Tree, walk};

pub struct Fetched {
    pub folder: PathBuf,
    /// Empty if none was asked for and the source has none.
    pub version: String,
    pub commit: Option<String>,
}

pub struct Fetch<'a> {
    pub fetcher: &'a Fetcher,
    pub staging: &'a Staging,
    pub keeps_git_folder: bool,
}

impl Fetch<'_> {
    /// `exactly` is a version or a commit to take in place of the one that is asked for.
    pub fn role(&self, role: &Requirement, exactly: Option<&str>) -> Result<Fetched> {
        let Self { fetcher, staging, .. } = *self;
        let wanted = exactly.or(role.version.as_deref());
        let (mut version, mut commit) = (role.version.clone().unwrap_or_default(), None);
        let content = match &role.source {
            Source::Galaxy(name) => {
                let found = lookup::find(fetcher, name, wanted)?;
                version = found.version;
                fetcher.save(&found.archive, || found.server.download(&found.archive), staging)?
            }
            Source::Url(url) => fetcher.download(url, staging)?,
            Source::Local(path) => local_path(path, &fetcher.base),
            Source::Git(url) => {
                let checkout = fetcher.check_out(url, wanted, staging)?;
                commit = Some(checkout.commit.clone());
                if self.keeps_git_folder {
                    checkout.folder
                } else {
                    let archive = staging.fresh();
                    checkout.export(&archive)?;
                    archive
                }
            }
        };
        let unpacked = if content.is_dir() {
            content
        } else {
            let unpacked = staging.fresh();
            unpack(&content, &unpacked)?;
            unpacked
        };
        let folder = staging.fresh();
        self.copy(&role_within(&unpacked)?, &folder, &version)?;
        Ok(Fetched { folder, version, commit })
    }

    fn copy(&self, role: &Path, into: &Path, version: &str) -> Result<()> {
        let mut tree = Tree::new(into)?;
        let is_wanted = |name: &Path| {
            let is_staging = into.starts_with(role.join(name));
            name != Path::new(INSTALL_INFO)
                && !is_staging
                && (self.keeps_git_folder || name != Path::new(".git"))
        };
        for name in walk(role, is_wanted)? {
            // Ansible leaves out empty folders, but git needs its own.
            let path = role.join(&name);
            if path.is_symlink() || !path.is_dir() || name.starts_with(".git") {
                tree.copy(role, &name, role_mode)?;
            }
        }
        tree.file(Path::new(INSTALL_INFO), install_info(version)?.as_bytes(), 0o644)?;
        tree.finish()
    }
}

/// The outermost folder that has a `meta/main.yml`.
fn role_within(unpacked: &Path) -> Result<PathBuf> {
    if meta_file(unpacked).is_some() {
        return Ok(unpacked.to_owned());
    }
    let folders = walk(unpacked, |_| true)?.into_iter().map(|name| unpacked.join(name));
    let roles = folders.filter(|folder| !folder.is_symlink() && meta_file(folder).is_some());
    roles.min_by_key(|role| role.as_os_str().len()).ok_or_else(|| Diagnostic::new("it has no meta/main.yml"))
}
