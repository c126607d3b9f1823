//! What goes into an archive, and under which names.

use std::collections::BTreeSet;
use std::path::Path;

use crate::host::{Command, FileInfo, FileKind, Inspect, Walk};
use crate::modules::files::find::name_glob;
use crate::modules::prelude::*;
use crate::modules::tools::refuse;

/// Prints what the glob `$1` matches.
const EXPAND: &str = r#"IFS=
for path in $1; do
  case $path in . | .. | */. | */..) continue ;; esac
  if [ -e "$path" ] || [ -L "$path" ]; then printf '%s\0' "$path"; fi
done"#;

pub struct Sources {
    expanded: Vec<String>,
    excluded: Vec<String>,
    has_glob: bool,
    /// Sorted, each with what is there. A link is described as what it leads to, if that exists.
    pub paths: Vec<(HostPath, Option<FileInfo>)>,
    /// What the paths share, up to a slash. The names in the archive are what follows it.
    pub root: String,
}

pub struct Member {
    pub path: HostPath,
    pub name: String,
    pub is_folder: bool,
    pub has_hard_links: bool,
}

impl Sources {
    pub async fn find(
        task: &ModuleContext,
        wanted: &[HostPath],
        unwanted: &[HostPath],
    ) -> ModuleResult<Self> {
        let (expanded, excluded) = (expand(task, wanted).await?, expand(task, unwanted).await?);
        let kept: BTreeSet<_> = expanded.iter().filter(|path| !excluded.contains(path)).collect();
        if kept.is_empty() {
            return refuse("Error, no source paths were found");
        }
        let mut batch = task.host.batch();
        let mut tickets = Vec::new();
        for path in kept.iter().map(|path| HostPath::new(path.as_str())) {
            let followed = batch.add(Inspect { resolve: true, ..Inspect::new(&path).following() });
            tickets.push((followed, batch.add(Inspect::new(&path)), path));
        }
        let (mut answers, mut paths) = (batch.send().await?, Vec::new());
        for (followed, itself, path) in tickets {
            paths.push((path, answers.take(followed)?.or(answers.take(itself)?)));
        }
        let root = common_root(kept.iter().map(|path| path.as_str())).to_owned();
        Ok(Self { has_glob: wanted.iter().any(|path| is_glob(path)), expanded, excluded, paths, root })
    }

    pub fn existing(&self) -> impl Iterator<Item = (&HostPath, &FileInfo)> {
        self.paths.iter().filter_map(|(path, file)| Some((path, file.as_ref()?)))
    }

    fn folders(&self) -> impl Iterator<Item = &FileInfo> {
        self.existing().map(|(_, file)| file).filter(|file| file.kind == FileKind::Folder)
    }

    /// Whether they may be more than one file.
    pub fn are_many(&self) -> bool {
        self.has_glob || self.paths.len() > 1 || self.folders().next().is_some()
    }

    /// Whether the path is below one of the folders, by whatever links it is reached.
    pub async fn hold(&self, task: &ModuleContext, path: &HostPath) -> Result<bool> {
        for place in [path.clone(), path.parent().join(".")] {
            let found =
                task.host.request(Inspect { resolve: true, ..Inspect::new(place).following() }).await?;
            let Some(real) = found.and_then(|file| file.resolved) else { continue };
            let mut folders = self.folders().filter_map(|folder| folder.resolved.as_ref());
            if folders.any(|folder| Path::new(real.as_str()).starts_with(folder.as_str())) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn fields(&self) -> Map {
        let missing = self.paths.iter().filter(|(_, file)| file.is_none()).map(|(path, _)| path.as_str());
        Map::new()
            .with("arcroot", &self.root)
            .with("expanded_paths", Value::list(&self.expanded))
            .with("expanded_exclude_paths", Value::list(&self.excluded))
            .with("missing", Value::list(missing))
    }

    /// The files, and all that is below the folders. As in Ansible, those folders have no entry of their own.
    pub async fn members(
        &self,
        task: &ModuleContext,
        patterns: &[HostPath],
        archive: Option<&FileInfo>,
    ) -> Result<Vec<Member>> {
        let mut paths = Vec::new();
        for (path, file) in self.existing() {
            if file.kind != FileKind::Folder {
                paths.extend((!is_same_file(file, archive)).then(|| (path.clone(), file.clone())));
                continue;
            }
            let folder = file.resolved.clone().unwrap_or_else(|| path.clone());
            let tree = task.host.request(Walk { path: folder, ..Walk::default() }).await?.unwrap_or_default();
            if !tree.problems.is_empty() {
                task.warn(format!("left out of the archive: {}", tree.problems.join("; ")));
            }
            let mut entries = tree.entries;
            entries.retain(|(_, file)| !is_same_file(file, archive));
            entries.sort_by_cached_key(|(name, file)| {
                (Path::new(name).parent().map(Path::to_owned), file.kind != FileKind::Folder)
            });
            paths.extend(entries.into_iter().map(|(name, file)| (path.join(&name), file)));
        }
        let patterns: Vec<_> = patterns.iter().map(|pattern| name_glob(pattern)).collect();
        let members = paths.into_iter().map(|(path, file)| {
            let is_folder = file.kind == FileKind::Folder;
            Member {
                name: self.name_of(&path).into(),
                path,
                is_folder,
                has_hard_links: !is_folder && file.links > 1,
            }
        });
        Ok(members.filter(|member| !patterns.iter().any(|pattern| pattern.matches(&member.name))).collect())
    }

    fn name_of<'a>(&self, path: &'a str) -> &'a str {
        match path.strip_prefix(&self.root) {
            Some(name) if !self.root.is_empty() => name.trim_start_matches('/'),
            _ => path,
        }
    }
}

pub fn is_same_file(file: &FileInfo, other: Option<&FileInfo>) -> bool {
    other.is_some_and(|other| (other.device, other.inode) == (file.device, file.inode))
}

fn is_glob(path: &str) -> bool {
    path.contains(['*', '?'])
}

async fn expand(task: &ModuleContext, paths: &[HostPath]) -> ModuleResult<Vec<String>> {
    let mut expanded = Vec::new();
    for path in paths {
        if is_glob(path) {
            let matches = task.query(Command::script(EXPAND).arg(path.as_str())).await?;
            expanded.extend(matches.split_terminator('\0').map(str::to_owned));
        } else {
            expanded.push(path.to_string());
        }
    }
    Ok(expanded)
}

fn common_root<'a>(paths: impl Iterator<Item = &'a str>) -> &'a str {
    fn folder_of(path: &str) -> &str {
        let folder = path.trim_end_matches(|letter| letter != '/');
        // Several slashes at the end count as one.
        folder.get(..folder.trim_end_matches('/').len() + 1).unwrap_or(folder)
    }
    let shared = |mut root: &'a str, folder: &'a str| {
        while !folder.starts_with(root) {
            root = folder_of(root.trim_end_matches('/'));
        }
        root
    };
    paths.map(folder_of).reduce(shared).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_is_the_folder_that_all_paths_are_in() {
        let root = |paths: &[&'static str]| common_root(paths.iter().copied());
        assert_eq!(root(&["/srv/data"]), "/srv/");
        assert_eq!(root(&["/srv/data/"]), "/srv/data/");
        assert_eq!(root(&["/srv//data"]), "/srv/");
        assert_eq!(root(&["/srv/app/a", "/srv/apple/b"]), "/srv/");
        assert_eq!(root(&["/etc/a", "/srv/b"]), "/");
        assert_eq!(root(&["/etc/a", "b"]), "");
    }
}
