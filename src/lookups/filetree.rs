//! The `filetree` lookup.

use std::collections::HashSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Lookup, Request};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::pycompat::PythonRegex;
use crate::value::{Map, PathText, Value, to_path};

pub const FILETREE: Lookup = Lookup {
    name: "filetree",
    terms: "folders",
    options: &[("exclude", "None")],
    summary: "All that is below folders on the controller, with its attributes. Of equal paths, the first folder's counts.",
    run: filetree,
};

fn filetree(request: &Request) -> Result<Vec<Value>> {
    if Path::new("/sys/fs/selinux/enforce").exists() {
        return Err(Diagnostic::of(Kind::Unsupported, "listing files' SELinux labels needs ansible-core"));
    }
    let exclude = request.optional_text("exclude")?.filter(|pattern| !pattern.is_empty());
    let exclude = exclude.map(|pattern| PythonRegex::new(&pattern)).transpose()?;
    let (mut seen, mut entries) = (HashSet::new(), Vec::new());
    for term in request.texts()? {
        // As in Ansible, only the part before the last slash is searched for.
        let (folder, name) = term.rsplit_once('/').unwrap_or(("", term));
        let folder = if folder.is_empty() && term.starts_with('/') { "/" } else { folder };
        let root = request.context.near_role(folder)?.join(to_path(name));
        for path in below(&root, exclude.as_ref())? {
            if !seen.contains(&path)
                && let Some(entry) = describe(request, &root, &path)
            {
                entries.push(entry.into());
                seen.insert(path);
            }
        }
    }
    Ok(entries)
}

/// Relative paths: a folder's folders, then its files, then what is in each of those folders.
fn below(root: &Path, exclude: Option<&PythonRegex>) -> Result<Vec<PathBuf>> {
    let (mut found, mut pending) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = pending.pop() {
        let mut paths = Vec::new();
        // As in Ansible, a folder that is missing or cannot be read is empty.
        for entry in root.join(&folder).read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            if !exclude
                .map_or(Ok(false), |it| it.match_start(&name.to_text()).map(|found| found.is_some()))?
            {
                paths.push((!entry.path().is_dir(), folder.join(name)));
            }
        }
        paths.sort();
        let folders = paths.iter().filter(|(is_file, path)| !is_file && !root.join(path).is_symlink());
        pending.extend(folders.rev().map(|(_, path)| path.clone()));
        found.extend(paths.into_iter().map(|(_, path)| path));
    }
    Ok(found)
}

fn describe(request: &Request, root: &Path, path: &Path) -> Option<Map> {
    let whole = root.join(path);
    let skip = |why: String| {
        let warning = Diagnostic::new(format!("filetree: {} is left out: {why}", whole.display()));
        request.context.task_scope().warn(warning.at(request.call.origin));
    };
    let file = whole.symlink_metadata().map_err(|error| skip(error.to_string())).ok()?;
    let entry = Map::new().with("root", root).with("path", path);
    let entry = if file.is_symlink() {
        let target = whole.read_link().map_err(|error| skip(error.to_string())).ok()?;
        entry.with("state", "link").with("src", target.as_path())
    } else if file.is_dir() {
        entry.with("state", "directory")
    } else if file.is_file() {
        entry.with("state", "file").with("src", whole.as_path())
    } else {
        skip("it is no file, folder or link".into());
        return None;
    };
    Some(with_attributes(entry, &file))
}

fn with_attributes(entry: Map, file: &Metadata) -> Map {
    let owner = uzers::get_user_by_uid(file.uid()).map(|user| Value::from(&*user.name().to_text()));
    let group = uzers::get_group_by_gid(file.gid()).map(|group| Value::from(&*group.name().to_text()));
    let seconds = |whole: i64, nanoseconds: i64| whole as f64 + nanoseconds as f64 * 1e-9;
    entry
        .with("uid", file.uid())
        .with("gid", file.gid())
        .with("owner", owner.unwrap_or_else(|| file.uid().into()))
        .with("group", group.unwrap_or_else(|| file.gid().into()))
        .with("mode", format!("0{:03o}", file.mode() & 0o7777))
        .with("size", file.size())
        .with("mtime", seconds(file.mtime(), file.mtime_nsec()))
        .with("ctime", seconds(file.ctime(), file.ctime_nsec()))
}
