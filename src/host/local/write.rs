//! Replaces a file on the controller.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use super::change::{declined, is_writable, made, settle, unchanged};
use super::inspect::{checksum, look, read, resolve};
use super::{Local, parent};
use crate::diagnostic::Diagnostic;
use crate::host::request::{UNSAFE_WRITES, is_switched_on};
use crate::host::{Algorithm, Change, Content, Declined, Expect, FileInfo, FileKind, Write, blocking};
use crate::scratch::Scratch;
use crate::value::{PathText, to_path};

/// The new content, waiting in a private folder that goes when this is dropped.
struct Staged {
    path: PathBuf,
    before: Option<FileInfo>,
    checksum: String,
    temporary: PathBuf,
    _folder: Scratch,
}

enum Preparation {
    Done(Box<Change>),
    Staged(Box<Staged>),
}

impl From<Change> for Preparation {
    fn from(change: Change) -> Self {
        Self::Done(change.into())
    }
}

impl Local {
    pub(super) async fn write(&self, write: &Write) -> io::Result<Change> {
        let (local, request) = (self.clone(), write.clone());
        let staged = match blocking(move || local.prepare(&request)).await.map_err(io::Error::other)?? {
            Preparation::Done(change) => return Ok(*change),
            Preparation::Staged(staged) => staged,
        };
        if let Some(mut validation) = write.validation() {
            let temporary = staged.temporary.to_text();
            validation.words.iter_mut().for_each(|word| *word = word.replace("%s", &temporary));
            let output = self.command(&validation).await?;
            if !output.succeeded() {
                let refusal = declined(staged.before, Declined::Invalid(output.into()));
                return Ok(Change { checksum: Some(staged.checksum), ..refusal });
            }
        }
        let (local, request) = (self.clone(), write.clone());
        blocking(move || local.commit(*staged, &request)).await.map_err(io::Error::other)?
    }

    fn open<'a>(&self, content: &'a Content) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match content {
            Content::Bytes(bytes) => Box::new(&bytes[..]),
            Content::Copy(source) => Box::new(File::open(self.path(source))?),
            Content::Upload(source) => Box::new(
                File::open(source)
                    .map_err(|error| io::Error::other(Diagnostic::io("read", source, &error)))?,
            ),
        })
    }

    fn prepare(&self, write: &Write) -> io::Result<Preparation> {
        let mut path = self.path(&write.path);
        if write.follow && path.is_symlink() {
            path = resolve(&std::path::absolute(&path)?, 40);
        }
        let mut before = look(&path, false)?;
        if let Some(reason) = self.obstacle(&path, &mut before, write)? {
            return Ok(declined(before, reason).into());
        }
        let new_checksum = Algorithm::Sha1.of_stream(&mut self.open(&write.content)?)?;
        let old = before.as_ref().filter(|file| file.kind == FileKind::File);
        if old.is_some() && checksum(&path, Algorithm::Sha1).is_ok_and(|old| old == new_checksum) {
            let after = settle(&path, &write.attributes, false)?;
            return Ok(Change { after, checksum: Some(new_checksum), ..unchanged(before) }.into());
        }
        let folder = private_folder(parent(&path), allows_unsafe_writes(write))?;
        let temporary = folder.path().join(to_path(&write.temporary_name()));
        let source = &mut io::BufReader::with_capacity(1 << 18, self.open(&write.content)?);
        io::copy(source, &mut File::create(&temporary)?)?;
        let arrived = checksum(&temporary, Algorithm::Sha1)?;
        // A source on the host may be a log that is still growing.
        if arrived != new_checksum && !matches!(write.content, Content::Copy(_)) {
            return Err(io::Error::other(format!(
                "what arrived has the checksum {arrived}, not {new_checksum}; did the source change meanwhile?"
            )));
        }
        if let Some(old) = old {
            inherit(&path, old, &temporary)?;
        }
        settle(&temporary, &write.attributes, false)?;
        Ok(Preparation::Staged(Staged { path, before, checksum: arrived, temporary, _folder: folder }.into()))
    }

    fn obstacle(
        &self,
        path: &Path,
        before: &mut Option<FileInfo>,
        write: &Write,
    ) -> io::Result<Option<Declined>> {
        if path.is_dir()
            || before.as_ref().is_some_and(|file| !matches!(file.kind, FileKind::File | FileKind::Link))
        {
            return Ok(Some(Declined::WrongKind));
        }
        let is_as_expected = match (&write.expect, before.as_mut()) {
            (Expect::Anything, _) | (Expect::Nothing, None) => true,
            (Expect::Content(expected), Some(file)) if file.kind == FileKind::File => {
                file.content.insert(read(path)?.into()) == expected
            }
            _ => false,
        };
        Ok(match &write.content {
            _ if !is_as_expected => Some(Declined::Stale),
            Content::Copy(source) if !self.path(source).exists() => Some(Declined::Missing),
            _ => (!parent(path).is_dir()).then_some(Declined::NoParent),
        })
    }

    fn commit(&self, staged: Staged, write: &Write) -> io::Result<Change> {
        let Staged { path, temporary, .. } = &staged;
        if let Some(backup) = &write.backup
            && let Some(old) = &look(path, true)?
            && old.kind == FileKind::File
        {
            let backup = self.path(backup);
            // It gets the old mode only once it has the old owner.
            let mut copy = File::options().write(true).create_new(true).mode(0o600).open(&backup)?;
            io::copy(&mut File::open(path)?, &mut copy)?;
            copy.set_modified(fs::metadata(path)?.modified()?)?;
            inherit(path, old, &backup)?;
        }
        match fs::rename(temporary, path) {
            Err(_) if allows_unsafe_writes(write) => {
                _ = io::copy(&mut File::open(temporary)?, &mut File::create(path)?)?
            }
            renamed => renamed?,
        }
        if staged.before.as_ref().is_none_or(|old| old.kind != FileKind::File)
            && let Some(restorecon) = restorecon()
        {
            // It fails on file systems that have no labels, which Ansible passes over too.
            _ = std::process::Command::new(restorecon).arg(std::path::absolute(path)?).output();
        }
        let after = settle(path, &write.attributes, false)?;
        Ok(Change { checksum: Some(staged.checksum), ..made(staged.before, after) })
    }
}

/// The program that gives a new file the label that SELinux's policy has for its path.
pub fn restorecon() -> Option<&'static Path> {
    ["/usr/sbin/restorecon", "/sbin/restorecon"].into_iter().map(Path::new).find(|path| path.exists())
}

fn allows_unsafe_writes(write: &Write) -> bool {
    let by_environment = || std::env::var(UNSAFE_WRITES).is_ok_and(|value| is_switched_on(&value));
    write.allows_unsafe_writes().unwrap_or_else(by_environment)
}

fn private_folder(beside: &Path, anywhere: bool) -> io::Result<Scratch> {
    match is_writable(beside) {
        true => Scratch::inside(beside),
        false if anywhere => Scratch::new("write"),
        false => Err(io::Error::other(format!("Destination {} not writable", beside.display()))),
    }
}

/// Gives `new` the old file's owner, mode, ACL and label. Only root can give a file away.
fn inherit(path: &Path, old: &FileInfo, new: &Path) -> io::Result<()> {
    let mut mode = old.mode;
    if chown(new, Some(old.uid), Some(old.gid)).is_err() {
        // The program must not come to run as whoever edited it.
        mode &= !0o6000;
        _ = chown(new, None, Some(old.gid));
    }
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    copy_extended_attributes(path, new);
    fs::set_permissions(new, Permissions::from_mode(mode))
}

#[cfg(any(target_os = "linux", target_vendor = "apple"))]
fn copy_extended_attributes(from: &Path, to: &Path) {
    use rustix::fs::{XattrFlags, getxattr, listxattr, setxattr};
    let (mut names, mut value) = (vec![0_u8; 1 << 16], vec![0_u8; 1 << 16]);
    let length = listxattr(from, &mut names[..]).unwrap_or(0);
    names.truncate(length);
    for name in names.split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        if let Some(value) = getxattr(from, name, &mut value[..]).ok().and_then(|length| value.get(..length))
        {
            _ = setxattr(to, name, value, XattrFlags::empty());
        }
    }
}
