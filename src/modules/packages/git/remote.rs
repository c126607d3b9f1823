//! How to reach the remote repository, and what it has.

use indexmap::IndexMap;

use crate::host::{Command, quote};
use crate::modules::prelude::*;

parameters! {
    /// How git is to run `ssh`.
    pub struct SshOptions {
        /// The private key on the host to log in with.
        key_file: Option<HostPath>,
        /// More options for `ssh`.
        ssh_opts: Option<String>,
        /// Accept any key from the server, even one that has changed.
        accept_hostkey: bool = false,
        /// Accept the key of a server that is not known yet.
        accept_newhostkey: bool = false,
    }
}

/// Adds `$RPLAY_SSH` to whichever `ssh` the environment names.
const WITH_SSH: &str =
    r#"export GIT_SSH_COMMAND="${GIT_SSH_COMMAND:-${GIT_SSH:-ssh}} $RPLAY_SSH"; exec "$@""#;

impl SshOptions {
    pub fn applied_to(&self, mut command: Command) -> Command {
        let options = [
            self.ssh_opts.clone(),
            self.accept_hostkey.then(|| "-o StrictHostKeyChecking=no".into()),
            self.accept_newhostkey.then(|| "-o StrictHostKeyChecking=accept-new".into()),
            self.key_file.as_ref().map(|file| format!("-i {} -o IdentitiesOnly=yes", quote(file))),
        ];
        let options: Vec<String> = options.into_iter().flatten().collect();
        if options.is_empty() {
            return command;
        }
        command.words.splice(..0, Command::script(WITH_SSH).words);
        command.env("RPLAY_SSH", options.join(" ") + " -o BatchMode=yes")
    }
}

/// The commit of each ref of the remote.
pub struct Refs(IndexMap<String, String>);

#[derive(Clone, Copy, PartialEq)]
pub enum VersionKind {
    Head,
    Branch,
    Tag,
    /// A commit, or what a refspec brings.
    Other,
}

impl Refs {
    /// An annotated tag is followed by the commit that it points to, which takes its place.
    pub fn parse(listing: &str) -> Self {
        let entries = listing.lines().filter_map(|line| line.split_once('\t'));
        Self(entries.map(|(commit, name)| (name.trim_end_matches("^{}").into(), commit.into())).collect())
    }

    pub fn kind(&self, version: &str) -> VersionKind {
        match version {
            "HEAD" => VersionKind::Head,
            _ if self.0.contains_key(&format!("refs/heads/{version}")) => VersionKind::Branch,
            _ if self.0.contains_key(&format!("refs/tags/{version}")) => VersionKind::Tag,
            _ => VersionKind::Other,
        }
    }

    /// What a version stands for. `HEAD` follows the branch that an existing clone is on.
    pub fn commit(&self, version: &str, branch: Option<&str>) -> Result<String> {
        let name = match self.kind(version) {
            VersionKind::Head => branch.map_or("HEAD".into(), |branch| format!("refs/heads/{branch}")),
            VersionKind::Branch => format!("refs/heads/{version}"),
            VersionKind::Tag => format!("refs/tags/{version}"),
            VersionKind::Other => return Ok(version.into()),
        };
        self.0
            .get(&name)
            .cloned()
            .ok_or_else(|| Diagnostic::new(format!("Could not determine remote revision for {version}")))
    }
}
