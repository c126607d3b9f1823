//! How to reach the remote repository, and what it has.

use indexmap::IndexMap;

use crate::host::{Command, quote};
use crate::modules::prelude::*;
use crate::modules::tools::script;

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

/// Runs the git `$1`, adding `$RPLAY_SSH` to whichever `ssh` the environment names.
/// Git before 2.3 knows only `GIT_SSH`, which takes no arguments, so it gets a script to run.
const WITH_SSH: &str = r#"need "$1"
[ -n "$RPLAY_SSH${GIT_SSH_OPTS:-}${GIT_SSH_COMMAND:-}" ] || exec "$@"
export GIT_SSH_COMMAND="${GIT_SSH_COMMAND:-${GIT_SSH:-ssh}} ${GIT_SSH_OPTS:-} $RPLAY_SSH -o BatchMode=yes"
case $("$1" --version) in 'git version 1.'* | 'git version 2.'[0-2].*) ;; *) exec "$@" ;; esac
GIT_SSH=
trap 'rm -f "$GIT_SSH"' EXIT
trap 'exit 130' HUP INT TERM
for folder in "${TMPDIR:-/tmp}" "$HOME"; do
  GIT_SSH=$(mktemp "$folder/.rplay-ssh.XXXXXX") || continue
  printf '#!/bin/sh\n%s\n' 'eval "$GIT_SSH_COMMAND" \"\$@\"' >"$GIT_SSH" && chmod 700 "$GIT_SSH" || exit
  [ ! -x "$GIT_SSH" ] || { export GIT_SSH; "$@"; exit; }
  rm -f "$GIT_SSH"
done
echo "this git needs a script to pass options to ssh, and no folder here may hold one" >&2
exit 126"#;

impl SshOptions {
    /// The git at `program`, set up to use these options.
    pub fn git(&self, program: &str) -> Command {
        let options = [
            self.ssh_opts.clone(),
            self.accept_hostkey.then(|| "-o StrictHostKeyChecking=no".into()),
            self.accept_newhostkey.then(|| "-o StrictHostKeyChecking=accept-new".into()),
            self.key_file.as_ref().map(|file| format!("-i {} -o IdentitiesOnly=yes", quote(file))),
        ];
        let options: Vec<String> = options.into_iter().flatten().collect();
        script(WITH_SSH).env("RPLAY_SSH", options.join(" ")).arg(program)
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

    /// Whether a branch or tag is at the commit with this full name.
    pub fn has_tip(&self, commit: &str) -> bool {
        self.0.values().any(|tip| tip == commit)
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
