//! `rplay link`, which makes the links that rplay stands in through.

use std::io;
use std::path::{Path, PathBuf};

use clap::Args;

use super::absolute;
use super::names::STAND_INS;
use crate::config::on_path;
use crate::diagnostic::{Diagnostic, Result};
use crate::report;

#[derive(Args)]
pub struct Flags {
    /// Where the links go. It is made if it is missing
    #[arg(value_name = "FOLDER")]
    folder: PathBuf,
    /// Replace other programs of those names, such as Ansible's own
    #[arg(short, long)]
    force: bool,
}

impl Flags {
    pub fn run(self) -> Result<()> {
        let (folder, rplay) = (absolute(&self.folder), own_path()?);
        let links: Vec<_> = STAND_INS.iter().map(|(name, _)| folder.join(name)).collect();
        // All are checked first, so that a refusal leaves the folder as it was.
        for link in &links {
            let Ok(present) = link.symlink_metadata() else { continue };
            let refusal = Diagnostic::new(format!("{} exists, and is not a link to rplay", link.display()));
            if present.is_dir() {
                return Err(refusal);
            }
            if !self.force && !is_link_to_rplay(link, &rplay) {
                return Err(refusal.hint("choose a folder of its own, or replace it with --force"));
            }
        }
        std::fs::create_dir_all(&folder).map_err(|error| Diagnostic::io("create", &folder, &error))?;
        for link in &links {
            // With --force, that name may be the only copy of the binary.
            if *link != rplay {
                make_link(link, &rplay).map_err(|error| Diagnostic::io("create", link, &error))?;
            }
            report::print(format!("{} -> {}", link.display(), rplay.display()))?;
        }
        let first = on_path(Path::new("ansible-playbook")).next();
        if !first.is_some_and(|first| is_same_file(&first, &rplay)) {
            report::remark(format!("To use them, put {} first on PATH.", folder.display()));
        }
        Ok(())
    }
}

/// The name on `PATH` is preferred, since a package manager keeps it across upgrades.
fn own_path() -> Result<PathBuf> {
    let real = super::own_binary()?;
    Ok(on_path(Path::new("rplay")).find(|found| is_same_file(found, &real)).unwrap_or(real))
}

fn is_same_file(left: &Path, right: &Path) -> bool {
    matches!((left.canonicalize(), right.canonicalize()), (Ok(left), Ok(right)) if left == right)
}

/// A link to another copy counts too, even if that has gone.
fn is_link_to_rplay(link: &Path, rplay: &Path) -> bool {
    link.read_link().is_ok_and(|target| target.ends_with("rplay") || is_same_file(link, rplay))
}

/// Replaces what is there in one step.
fn make_link(link: &Path, target: &Path) -> io::Result<()> {
    let folder = link.parent().unwrap_or(link);
    let new = tempfile::Builder::new().make_in(folder, |path| std::os::unix::fs::symlink(target, path))?;
    new.persist(link).map_err(|failure| failure.error)
}
