//! Paths on the controller, and vaults.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::{Call, Function};
use crate::template::{PathKind, PathQuestion};
use crate::value::{Value, to_path};
use crate::vault;

pub const TESTS: &[Function] = &[
    Function::new("abs", "", "An absolute path", |call| Ok(call.input_str()?.starts_with('/').into()))
        .alias(&["is_abs"]),
    Function::new("directory", "", "A folder", |call| Ok((kind(call)? == Some(PathKind::Folder)).into()))
        .alias(&["is_dir"]),
    Function::new("exists", "", "Exists, following links", |call| Ok(kind(call)?.is_some().into())),
    Function::new("file", "", "A regular file", |call| Ok((kind(call)? == Some(PathKind::File)).into()))
        .alias(&["is_file"]),
    Function::new("link", "", "A symbolic link", |call| look(call, Path::is_symlink)).alias(&["is_link"]),
    Function::new("link_exists", "", "Exists, if only as a broken link", |call| {
        look(call, |path| path.symlink_metadata().is_ok())
    }),
    Function::new("mount", "", "A mount point", |call| look(call, is_mount)).alias(&["is_mount"]),
    Function::new("same_file", "f2", "The same file as `f2`", same_file).alias(&["is_same_file"]),
    Function::new("vaulted_file", "", "A file that is a vault", vaulted_file),
];

/// What the path leads to. Under `--read-from-target`, a host may answer.
fn kind(call: &Call) -> Result<Option<PathKind>> {
    let path = call.input_str()?;
    let here = to_path(path).metadata().ok().map(|found| match (found.is_file(), found.is_dir()) {
        (true, _) => PathKind::File,
        (_, true) => PathKind::Folder,
        _ => PathKind::Other,
    });
    let Some(context) = call.caller.context else { return Ok(here) };
    let question = PathQuestion {
        reader: "is exists",
        path,
        origin: call.caller.origin,
        controller_has_it: here.is_some(),
    };
    Ok(context.kind_on_host(&question)?.or(here))
}

fn look(call: &Call, test: fn(&Path) -> bool) -> Result<Value> {
    Ok(test(&to_path(call.input_str()?)).into())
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
