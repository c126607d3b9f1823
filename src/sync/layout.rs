//! Finds a project's folder, its playbooks and its requirements files.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use indexmap::IndexSet;

use crate::config::Synced;
use crate::galaxy::read_yaml;
use crate::value::Value;

const REQUIREMENTS_FOLDERS: [&str; 3] = ["", "roles", "collections"];
/// A YAML list with one of these keys in an entry is a playbook.
const PLAY_KEYS: [&str; 3] = ["hosts", "import_playbook", "ansible.builtin.import_playbook"];
/// Folders beside playbooks that hold none.
const NOT_PLAYBOOKS: [&str; 8] =
    ["roles", "collections", "tasks", "files", "templates", "vars", "group_vars", "host_vars"];

pub struct Layout {
    pub synced: Synced,
    pub playbooks: Vec<PathBuf>,
    /// The project's folder, the current one if that is inside it, and those of the playbooks.
    pub folders: Vec<PathBuf>,
}

impl Layout {
    /// Without playbooks, it takes those in the project's folder and under `playbooks`.
    pub fn find(here: &Path, playbooks: Vec<PathBuf>) -> Self {
        let beside = |playbooks: &[PathBuf]| -> Vec<PathBuf> {
            playbooks.iter().filter_map(|playbook| Some(playbook.parent()?.to_owned())).collect()
        };
        let named = beside(&playbooks);
        let starts = if named.is_empty() { vec![here.to_owned()] } else { named.clone() };
        // The current folder's lock file is not that of a playbook elsewhere.
        let locked =
            Synced::find(&starts).filter(|found| starts.iter().any(|start| start.starts_with(&found.root)));
        let synced = locked.unwrap_or_else(|| Synced { root: new_root(here, named.first()) });
        let mut folders = IndexSet::from([synced.root.clone()]);
        if here.starts_with(&synced.root) {
            folders.insert(here.to_owned());
        }
        let playbooks = match playbooks.is_empty() {
            true => folders
                .iter()
                .flat_map(|folder| playbooks_in(folder))
                .collect::<IndexSet<_>>()
                .into_iter()
                .collect(),
            false => playbooks,
        };
        folders.extend(beside(&playbooks));
        Self { synced, playbooks, folders: folders.into_iter().collect() }
    }

    pub fn requirements_files(&self) -> Vec<PathBuf> {
        self.folders.iter().flat_map(|folder| requirements_in(folder)).collect()
    }

    /// A path as the lock file and messages have it.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.synced.root).unwrap_or(path)
    }
}

/// The current folder if it is the top of a project that has the playbook, or else the playbook's own.
fn new_root(here: &Path, playbook_dir: Option<&PathBuf>) -> PathBuf {
    let is_project =
        |folder: &Path| folder.join("ansible.cfg").exists() || !requirements_in(folder).is_empty();
    // A subfolder belongs to the project around it, within one repository.
    let or_around = |folder: &Path| {
        let top = folder.ancestors().find(|top| top.join(".git").exists()).unwrap_or(folder);
        folder
            .ancestors()
            .take_while(|it| it.starts_with(top))
            .find(|it| is_project(it))
            .unwrap_or(folder)
            .to_owned()
    };
    let Some(playbook_dir) = playbook_dir else { return or_around(here) };
    let is_top = |folder: &Path| folder.join(".git").exists() || is_project(folder);
    for folder in playbook_dir.ancestors() {
        if (folder == here && is_top(here)) || (folder.join(".git").exists() && !here.starts_with(folder)) {
            return folder.to_owned();
        }
        if here.starts_with(folder) {
            break;
        }
    }
    or_around(playbook_dir)
}

fn requirements_in(folder: &Path) -> Vec<PathBuf> {
    let names = |place| ["requirements.yml", "requirements.yaml"].map(|name| folder.join(place).join(name));
    REQUIREMENTS_FOLDERS.into_iter().flat_map(names).filter(|path| path.is_file()).collect()
}

fn playbooks_in(folder: &Path) -> Vec<PathBuf> {
    let is_searched = |entry: &walkdir::DirEntry| match entry.depth() {
        0 => true,
        _ if !entry.file_type().is_dir() => true,
        1 => entry.file_name() == "playbooks",
        _ => !NOT_PLAYBOOKS.iter().any(|name| entry.file_name() == *name),
    };
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_searched);
    entries.flatten().map(walkdir::DirEntry::into_path).filter(|path| is_playbook(path)).collect()
}

fn is_playbook(path: &Path) -> bool {
    let is_yaml = path.extension().is_some_and(|ending| ending == "yml" || ending == "yaml");
    let has_play =
        |entries: &[Value]| entries.iter().any(|it| PLAY_KEYS.iter().any(|key| it.get(key).is_some()));
    is_yaml && read_yaml(path).is_ok_and(|document| document.as_list().is_some_and(has_play))
}

/// Whether a role or a collection in the project is a part of it. `marker` is a file that an install leaves:
/// with that, it only is if Git tracks it, since the next clone would otherwise lack it.
pub fn is_own(folder: &Path, marker: &str) -> bool {
    let is_tracked = || {
        let mut git = Command::new("git");
        // From outside, since the folder may be a repository of its own.
        git.args(["--literal-pathspecs", "ls-files", "--error-unmatch", "--"]).args(folder.file_name());
        git.current_dir(folder.parent().unwrap_or(folder)).stdin(Stdio::null());
        git.output().is_ok_and(|output| output.status.success())
    };
    // A submodule that has not been fetched leaves an empty folder.
    folder.read_dir().is_ok_and(|mut entries| entries.next().is_some())
        && (!folder.join(marker).exists() || is_tracked())
}
