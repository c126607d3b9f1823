//! Looks at the controller's files.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::Access;

use crate::host::{Algorithm, FileInfo, FileKind, Inspect, Tree, Walk};
use crate::value::{PathText, to_path};

fn user_name(uid: u32) -> Option<String> {
    uzers::get_user_by_uid(uid).map(|user| user.name().to_text().into_owned())
}

fn group_name(gid: u32) -> Option<String> {
    uzers::get_group_by_gid(gid).map(|group| group.name().to_text().into_owned())
}

/// Names already looked up, by user and group id.
type Names = HashMap<(u32, u32), (Option<String>, Option<String>)>;

fn describe(path: &Path, metadata: &Metadata, names: &mut Names) -> FileInfo {
    let (uid, gid) = (metadata.uid(), metadata.gid());
    let (owner, group) = names.entry((uid, gid)).or_insert_with(|| (user_name(uid), group_name(gid))).clone();
    let time = |seconds: i64, nanoseconds: i64| seconds as f64 + nanoseconds as f64 / 1e9;
    let link_target = metadata.is_symlink().then(|| fs::read_link(path).ok()).flatten();
    FileInfo {
        kind: FileKind::of_mode(metadata.mode()),
        mode: metadata.mode() & 0o7777,
        uid,
        gid,
        owner,
        group,
        size: metadata.size(),
        inode: metadata.ino(),
        device: metadata.dev(),
        device_type: metadata.rdev(),
        links: metadata.nlink(),
        blocks: metadata.blocks(),
        block_size: metadata.blksize(),
        accessed: time(metadata.atime(), metadata.atime_nsec()),
        modified: time(metadata.mtime(), metadata.mtime_nsec()),
        status_changed: time(metadata.ctime(), metadata.ctime_nsec()),
        link_target: link_target.map(|target| target.to_text().into_owned()),
        ..FileInfo::default()
    }
}

pub fn look(path: &Path, follow: bool) -> io::Result<Option<FileInfo>> {
    match if follow { fs::metadata(path) } else { fs::symlink_metadata(path) } {
        Ok(metadata) => Ok(Some(describe(path, &metadata, &mut Names::new()))),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}

pub fn checksum(path: &Path, algorithm: Algorithm) -> io::Result<String> {
    algorithm.of_stream(&mut File::open(path)?)
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    let mut file = File::open(path)?.take(Inspect::CONTENT_LIMIT + 1);
    file.read_to_end(&mut content)?;
    if file.limit() == 0 { Err(ErrorKind::FileTooLarge.into()) } else { Ok(content) }
}

pub fn inspect(path: &Path, request: &Inspect) -> io::Result<Option<FileInfo>> {
    let Some(mut file) = look(path, request.follow)? else { return Ok(None) };
    [file.readable, file.writable, file.executable] = [Access::READ_OK, Access::WRITE_OK, Access::EXEC_OK]
        .map(|access| rustix::fs::access(path, access).is_ok());
    if request.resolve {
        file.resolved = Some(resolve(&std::path::absolute(path)?, 40).to_text().into_owned().into());
    }
    if file.kind == FileKind::File {
        file.checksum =
            request.checksum.filter(|_| file.readable).map(|it| checksum(path, it)).transpose()?;
        if request.content_up_to.is_some_and(|limit| file.size <= limit) {
            file.content = Some(read(path)?.into());
        }
    }
    Ok(Some(file))
}

/// Resolves the links in a path as far as it exists.
pub fn resolve(path: &Path, hops: u32) -> std::path::PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| match (fs::read_link(path), path.parent(), path.file_name()) {
        (Ok(target), Some(parent), _) if hops > 0 => resolve(&parent.join(target), hops - 1),
        (_, Some(parent), Some(name)) => resolve(parent, hops).join(name),
        _ => path.into(),
    })
}

pub fn walk(path: &Path, request: &Walk) -> io::Result<Option<Tree>> {
    let Some(root) = fs::metadata(path).ok().filter(Metadata::is_dir) else { return Ok(None) };
    let (mut tree, mut names) = (Tree::default(), Names::new());
    for name in request.only.iter().flatten() {
        let entry = path.join(to_path(name));
        let Ok(metadata) = fs::symlink_metadata(&entry) else { continue };
        let checksum =
            request.checksum.filter(|_| metadata.is_file()).and_then(|it| checksum(&entry, it).ok());
        tree.entries.push((name.clone(), FileInfo { checksum, ..describe(&entry, &metadata, &mut names) }));
    }
    // Each folder to list comes with those above it, so that a link back up ends the descent.
    let mut folders =
        Vec::from_iter(request.only.is_none().then(|| (String::new(), vec![(root.dev(), root.ino())])));
    while let Some((prefix, above)) = folders.pop() {
        let entries =
            fs::read_dir(path.join(to_path(&prefix))).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        for entry in entries
            .inspect_err(|error| tree.problems.push(format!("./{prefix}: {error}")))
            .into_iter()
            .flatten()
        {
            let (name, entry) = (format!("{prefix}{}", entry.file_name().to_text()), entry.path());
            let followed = request.follow.then(|| fs::metadata(&entry).ok()).flatten();
            let Some(metadata) = followed.or_else(|| fs::symlink_metadata(&entry).ok()) else { continue };
            let mut file = describe(&entry, &metadata, &mut names);
            let identity = (file.device, file.inode);
            if file.kind == FileKind::File {
                file.checksum = request.checksum.and_then(|algorithm| checksum(&entry, algorithm).ok());
            } else if above.contains(&identity) {
                tree.problems.push(format!("./{name}: File system loop detected"));
                continue;
            } else if metadata.is_dir() && request.depth.is_none_or(|depth| above.len() < depth as usize) {
                folders.push((format!("{name}/"), [&above[..], &[identity]].concat()));
            }
            tree.entries.push((name, file));
        }
    }
    tree.entries.sort_by(|(left, _), (right, _)| left.cmp(right));
    Ok(Some(tree))
}
