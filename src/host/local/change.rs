//! Makes and removes the controller's files, and sets their attributes.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt, chown, lchown, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};

use super::inspect::{checksum, look};
use super::{Local, parent};
use crate::host::download::Incoming;
use crate::host::file::{unknown_group, unknown_user};
use crate::host::{
    Algorithm, Attributes, Change, Declined, Download, FileInfo, FileKind, HostPath, MakeLink, MakeTemporary,
    SetAttributes, Time, Touch, random_name,
};
use crate::value::{PathText, to_path};

pub fn unchanged(before: Option<FileInfo>) -> Change {
    Change { after: before.clone(), before, ..Change::default() }
}

pub fn declined(before: Option<FileInfo>, reason: Declined) -> Change {
    Change { declined: Some(reason), ..unchanged(before) }
}

pub fn made(before: Option<FileInfo>, after: Option<FileInfo>) -> Change {
    Change { before, after, replaced: true, ..Change::default() }
}

fn ids(attributes: &Attributes) -> io::Result<(Option<u32>, Option<u32>)> {
    let uid = attributes.owner.as_deref().map(|owner| {
        owner
            .parse()
            .ok()
            .or_else(|| Some(uzers::get_user_by_name(owner)?.uid()))
            .ok_or_else(|| unknown_user(owner))
    });
    let gid = attributes.group.as_deref().map(|group| {
        group
            .parse()
            .ok()
            .or_else(|| Some(uzers::get_group_by_name(group)?.gid()))
            .ok_or_else(|| unknown_group(group))
    });
    Ok((uid.transpose().map_err(io::Error::other)?, gid.transpose().map_err(io::Error::other)?))
}

/// Gives a file the attributes, and describes it afterwards.
pub fn settle(path: &Path, attributes: &Attributes, follow: bool) -> io::Result<Option<FileInfo>> {
    let found = look(path, follow)?;
    let Some(file) = found.as_ref().filter(|file| !attributes.hold_for(file)) else { return Ok(found) };
    let (uid, gid) = ids(attributes)?;
    let (uid, gid) = (uid.filter(|&uid| uid != file.uid), gid.filter(|&gid| gid != file.gid));
    if uid.is_some() || gid.is_some() {
        if follow { chown(path, uid, gid) } else { lchown(path, uid, gid) }?;
    }
    if let Some(mode) = attributes.mode.filter(|_| file.kind != FileKind::Link) {
        fs::set_permissions(path, Permissions::from_mode(mode))?;
    }
    look(path, follow)
}

pub fn set_attributes(path: &Path, request: &SetAttributes) -> io::Result<Change> {
    match look(path, request.follow)? {
        None => Ok(declined(None, Declined::Missing)),
        before if request.unless_link && path.is_symlink() => Ok(declined(before, Declined::WrongKind)),
        before => {
            Ok(Change { after: settle(path, &request.attributes, request.follow)?, ..unchanged(before) })
        }
    }
}

pub fn make_folder(path: &Path, attributes: &Attributes) -> io::Result<Change> {
    let before = look(path, true)?.map_or_else(|| look(path, false), |file| Ok(Some(file)))?;
    match before.as_ref().map(|file| file.kind) {
        Some(FileKind::Folder) => Ok(Change { after: settle(path, attributes, true)?, ..unchanged(before) }),
        Some(_) => Ok(declined(before, Declined::WrongKind)),
        None => {
            let missing: Vec<_> =
                path.ancestors().take_while(|it| !it.as_os_str().is_empty() && !it.exists()).collect();
            for folder in missing.into_iter().rev() {
                // Once `new` is made, `new/..` turns out to be a folder that was there before.
                if folder.is_dir() {
                    continue;
                }
                DirBuilder::new().recursive(true).mode(attributes.mode.unwrap_or(0o777)).create(folder)?;
                settle(folder, attributes, true)?;
            }
            Ok(made(None, Some(settle(path, attributes, true)?.ok_or(io::ErrorKind::NotFound)?)))
        }
    }
}

pub fn make_link(path: &Path, request: &MakeLink) -> io::Result<Change> {
    let before = look(path, false)?;
    let folder = parent(path);
    let obstacle = match &before {
        _ if !request.force && !folder.join(to_path(&request.target)).exists() => Some(Declined::Missing),
        None => (!folder.is_dir()).then_some(Declined::NoParent),
        Some(file) if file.link_target.as_ref() == Some(&request.target) => return Ok(unchanged(before)),
        Some(file) if file.kind == FileKind::Link => None,
        Some(file) => (file.kind == FileKind::Folder || !request.force).then_some(Declined::WrongKind),
    };
    if let Some(reason) = obstacle {
        return Ok(declined(before, reason));
    }
    let temporary = folder.join(format!(".rplay-{}", random_name().map_err(io::Error::other)?));
    symlink(to_path(&request.target), &temporary)?;
    fs::rename(&temporary, path).inspect_err(|_| _ = fs::remove_file(&temporary))?;
    Ok(made(before, look(path, false)?))
}

pub fn touch(path: &Path, request: &Touch) -> io::Result<Change> {
    let before = look(path, true)?;
    match before {
        None if request.create => _ = OpenOptions::new().append(true).create(true).open(path)?,
        None => return Ok(declined(None, Declined::Missing)),
        Some(_) => {}
    }
    let time = |time| match time {
        None => Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        Some(Time::Now) => Timespec { tv_sec: 0, tv_nsec: UTIME_NOW },
        Some(Time::At(tv_sec)) => Timespec { tv_sec, tv_nsec: 0 },
    };
    let times = Timestamps { last_access: time(request.accessed), last_modification: time(request.modified) };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::empty())?;
    Ok(Change { replaced: before.is_none(), before, after: look(path, true)?, ..Change::default() })
}

pub fn remove(path: &Path) -> io::Result<Change> {
    let before = look(path, false)?;
    match before.as_ref().map(|file| file.kind) {
        None => return Ok(unchanged(None)),
        Some(FileKind::Folder) => fs::remove_dir_all(path)?,
        Some(_) => fs::remove_file(path)?,
    }
    Ok(made(before, None))
}

pub fn is_writable(folder: &Path) -> bool {
    folder.is_dir() && rustix::fs::access(folder, Access::WRITE_OK).is_ok()
}

impl Local {
    pub(super) fn make_temporary(&self, request: &MakeTemporary) -> io::Result<HostPath> {
        let usual = [tempfile::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
        let folder: PathBuf = match &request.within {
            Some(folder) => self.path(folder),
            None => {
                usual.into_iter().chain(std::env::home_dir()).find(|it| is_writable(it)).unwrap_or_default()
            }
        };
        let path = folder.join(to_path(&request.new_name().map_err(io::Error::other)?));
        if request.folder {
            DirBuilder::new().mode(0o700).create(&path)?;
        } else {
            OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?;
        }
        Ok(path.to_text().into_owned().into())
    }

    pub(super) fn download(&self, request: &Download) -> io::Result<Change> {
        let path = self.path(&request.path);
        let mut before = look(&path, true)?;
        let size = match &before {
            None => return Ok(declined(None, Declined::Missing)),
            Some(file) if file.kind != FileKind::File => return Ok(declined(before, Declined::WrongKind)),
            Some(file) => file.size,
        };
        if let Some(file) = &mut before
            && (request.checksum || request.unless_checksum.is_some())
        {
            file.checksum = Some(checksum(&path, Algorithm::Sha1)?);
            if file.checksum == request.unless_checksum {
                return Ok(Change { checksum: file.checksum.clone(), ..unchanged(before) });
            }
        }
        let mut source = io::BufReader::with_capacity(1 << 18, File::open(&path)?);
        let progress = self.observer.progress(&request.path, size);
        let mut incoming = Incoming::new(request, before.as_ref(), progress).map_err(io::Error::other)?;
        io::copy(&mut source, &mut incoming)?;
        Ok(Change {
            checksum: Some(incoming.finish().map_err(io::Error::other)?),
            ..made(before.clone(), before)
        })
    }
}
