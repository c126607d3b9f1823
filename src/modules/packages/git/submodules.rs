//! Updates submodules, and keeps the host's own files in their folders where git would not.

use std::path::Path;

use super::Checkout;
use crate::modules::prelude::*;
use crate::modules::tools::{Options, refuse, script};

/// Prints the folders among the other arguments that have files which no clone there tracks. `$1` is git.
const OCCUPIED: &str = r#"git=$1; shift
for folder; do
  if [ -e "./$folder/.git" ]; then
    found=$(cd "./$folder" && "$git" ls-files --others && "$git" submodule --quiet foreach --recursive 'git ls-files --others') || exit
  else
    found=$(ls -A "./$folder" 2>/dev/null)
  fi
  [ -z "$found" ] || [ ! -d "./$folder" ] || printf '%s\n' "$folder"
done"#;

/// For `submodule foreach`: prints the name of each one that is updated by a plain checkout.
const PLAIN: &str = r#"case $(cd "$toplevel" && git config "submodule.$name.update") in '' | checkout) printf '%s\n' "$name" ;; esac"#;

/// The mode of a submodule in a tree.
const GITLINK: &str = "160000";

impl Checkout<'_> {
    /// Says whether any submodule moved.
    pub(super) async fn update_submodules(&self) -> ModuleResult<bool> {
        let git = self.wanted;
        let status = ["submodule", "status", "--recursive"];
        let before = self.ask(&status).await?;
        let mut update = self.git([]);
        if !git.force {
            // Git forces the first checkout of a submodule, even into a folder that has other files.
            let absent = before.lines().filter_map(|line| Some(line.strip_prefix('-')?.split_once(' ')?.1));
            self.check_unoccupied(absent.collect()).await?;
        }
        if !git.force && (git.track_submodules || before.lines().any(|line| line.starts_with('+'))) {
            for name in self.ask(&["submodule", "--quiet", "foreach", "--recursive", PLAIN]).await?.lines() {
                update = update
                    .arg("-c")
                    .arg(format!("submodule.{name}.update=!git checkout -q --no-overwrite-ignore"));
            }
        }
        self.ask(&["submodule", "sync"]).await?;
        let update = update.args(["submodule", "update", "--init", "--recursive"]);
        self.task.require(update.flag("--remote", git.track_submodules).flag("--force", git.force)).await?;
        Ok(self.ask(&status).await? != before)
    }

    /// Git deletes all that is in a submodule's folder when `target` has plain files in its place.
    pub(super) async fn check_replaced_submodules(&self, target: &str) -> ModuleResult<()> {
        let changes = self.attempt(&["diff-tree", "-r", "-z", "HEAD", target, "--"]).await?;
        // The checkout reports a target that does not exist.
        self.check_unoccupied(replaced(&changes.stdout_text())).await
    }

    async fn check_unoccupied(&self, folders: Vec<&str>) -> ModuleResult<()> {
        if folders.is_empty() {
            return Ok(());
        }
        let look = script(OCCUPIED).arg(self.executable()).args(folders).in_folder(&self.dest);
        match self.task.query(look).await?.lines().next() {
            Some(folder) => {
                refuse(format!("Untracked files in the submodule {folder} are in the way (force=no)."))
            }
            None => Ok(()),
        }
    }
}

/// The submodules that end, in the output of `diff-tree -z`, and have a file put at, above or below their path.
fn replaced(changes: &str) -> Vec<&str> {
    let fields: Vec<_> = changes.split('\0').collect();
    let (mut ended, mut files) = (Vec::new(), Vec::new());
    for change in fields.chunks(2) {
        let [modes, path] = *change else { continue };
        let [old, new, ..] = modes.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        if old == GITLINK && new != GITLINK {
            ended.push(path);
        }
        if new != GITLINK && new != "000000" {
            files.push(Path::new(path));
        }
    }
    ended.retain(|folder| {
        files.iter().any(|file| file.starts_with(folder) || Path::new(folder).starts_with(file))
    });
    ended
}
