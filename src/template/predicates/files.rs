//! Paths on the controller, and vaults.

use std::fs::Metadata;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::{Call, Function};
use crate::template::{PathAnswer, PathKind, PathQuestion};
use crate::value::{Value, to_path};
use crate::vault;

pub const TESTS: &[Function] = &[
    Function::new("abs", "", "An absolute path", |call| Ok(call.input_str()?.starts_with('/').into()))
        .alias(&["is_abs"]),
    Function::new("directory", "", "A folder", |call| {
        Ok((target(call, "is directory")? == Some(PathKind::Folder)).into())
    })
    .alias(&["is_dir"]),
    Function::new("exists", "", "Exists, following links", |call| {
        Ok(target(call, "is exists")?.is_some().into())
    }),
    Function::new("file", "", "A regular file", |call| {
        Ok((target(call, "is file")? == Some(PathKind::File)).into())
    })
    .alias(&["is_file"]),
    Function::new("link", "", "A symbolic link", |call| {
        Ok((entry(call, "is link")? == Some(PathKind::Link)).into())
    })
    .alias(&["is_link"]),
    Function::new("link_exists", "", "Exists, if only as a broken link", |call| {
        Ok(entry(call, "is link_exists")?.is_some().into())
    }),
    Function::new("mount", "", "A mount point", mount).alias(&["is_mount"]),
    Function::new("same_file", "f2", "The same file as `f2`", same_file).alias(&["is_same_file"]),
    Function::new("vaulted_file", "", "A file that is a vault", vaulted_file),
];

/// What the path leads to. Under `--read-from-target`, a host may answer.
fn target(call: &Call, reader: &str) -> Result<Option<PathKind>> {
    let here = to_path(call.input_str()?).metadata().ok().map(kind_of);
    Ok(ask(call, question(call, reader, here.is_some())?)?.unwrap_or(here))
}

/// As `target`, without following a link.
fn entry(call: &Call, reader: &str) -> Result<Option<PathKind>> {
    let here = to_path(call.input_str()?).symlink_metadata().ok().map(kind_of);
    Ok(ask(call, PathQuestion { follows_links: false, ..question(call, reader, here.is_some())? })?
        .unwrap_or(here))
}

fn mount(call: &Call) -> Result<Value> {
    let path = to_path(call.input_str()?);
    ask(call, PathQuestion { is_data: false, ..question(call, "is mount", path.exists())? })?;
    Ok(is_mount(&path).into())
}

fn question<'a>(call: &'a Call, reader: &'a str, controller_has_it: bool) -> Result<PathQuestion<'a>> {
    Ok(PathQuestion::new(reader, call.input_str()?, call.caller.origin, controller_has_it))
}

fn ask(call: &Call, question: PathQuestion<'_>) -> Result<Option<PathAnswer>> {
    call.caller.context.map_or(Ok(None), |context| context.kind_on_host(&question))
}

fn kind_of(found: Metadata) -> PathKind {
    match found.file_type() {
        kind if kind.is_file() => PathKind::File,
        kind if kind.is_dir() => PathKind::Folder,
        kind if kind.is_symlink() => PathKind::Link,
        _ => PathKind::Other,
    }
}

/// The device and the inode.
fn identity(path: &Path) -> Result<(u64, u64)> {
    path.metadata()
        .map(|found| (found.dev(), found.ino()))
        .map_err(|error| Diagnostic::io("inspect", path, &error))
}

fn is_mount(path: &Path) -> bool {
    let parent = path.canonicalize().ok().and_then(|real| identity(real.parent().unwrap_or(&real)).ok());
    !path.is_symlink()
        && identity(path).ok().zip(parent).is_some_and(|(own, parent)| own.0 != parent.0 || own == parent)
}

fn same_file(call: &Call) -> Result<Value> {
    Ok((identity(&to_path(call.input_str()?))? == identity(&to_path(call.str("f2")?))?).into())
}

fn vaulted_file(call: &Call) -> Result<Value> {
    let (path, mut start) = (&to_path(call.input_str()?), Vec::new());
    let read = std::fs::File::open(path).and_then(|file| file.take(64).read_to_end(&mut start));
    read.map_err(|error| Diagnostic::io("read", path, &error))?;
    Ok(vault::is_encrypted(&start).into())
}
