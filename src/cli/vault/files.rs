//! Reading and writing vault files, where `-` is a standard stream.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Result};
use crate::replace::{Permissions, replace};
use crate::report;

pub const STANDARD_STREAM: &str = "-";

/// What `change` makes of the file's content. Its errors name the file.
pub fn read<T>(path: &Path, change: impl Fn(&[u8]) -> Result<T>) -> Result<T> {
    let mut content = Vec::new();
    let outcome = match path == Path::new(STANDARD_STREAM) {
        true => io::stdin().read_to_end(&mut content),
        false => std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut content)),
    };
    outcome.map_err(|error| Diagnostic::io("read", path, &error))?;
    change(&content).map_err(|mut error| {
        error.message = format!("{}: {}", path.display(), error.message);
        error
    })
}

/// Converts every file before any is written, so that a wrong password leaves all as they were.
pub fn read_all<T>(paths: &[PathBuf], change: impl Fn(&[u8]) -> Result<T>) -> Result<Vec<(&Path, T)>> {
    paths.iter().map(|path| Ok((path.as_path(), read(path, &change)?))).collect()
}

pub fn write(path: &Path, content: &[u8], permissions: Permissions) -> Result<()> {
    if path == Path::new(STANDARD_STREAM) {
        return report::print_bytes(content);
    }
    replace(path, content, permissions).map_err(|error| Diagnostic::io("write", path, &error))
}
