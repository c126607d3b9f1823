//! Renames fetched folders into their places: all of them, or none.

use std::fs;
use std::path::{Path, PathBuf};

use super::tree::make_folder;
use crate::diagnostic::{Diagnostic, Result};
use crate::scratch::Scratch;

#[derive(Default)]
pub struct Changes {
    /// Each place, with what goes there. `None` only removes what is there.
    places: Vec<(PathBuf, Option<PathBuf>)>,
}

impl Changes {
    /// `new` has to be on the file system of `place`.
    pub fn put(&mut self, place: PathBuf, new: PathBuf) {
        self.places.push((place, Some(new)));
    }

    pub fn remove(&mut self, place: PathBuf) {
        self.places.push((place, None));
    }

    pub fn apply(self) -> Result<()> {
        let (mut renames, mut bins) = (Vec::new(), Vec::new());
        let outcome = self.places.iter().try_for_each(|(place, new)| {
            let parent = place.parent().unwrap_or(Path::new("/"));
            let mut rename = |from: &Path, to: &Path| {
                fs::rename(from, to).map_err(|error| Diagnostic::io("replace", place, &error))?;
                renames.push((from.to_owned(), to.to_owned()));
                Ok::<_, Diagnostic>(())
            };
            if place.symlink_metadata().is_ok() {
                let bin =
                    Scratch::inside(parent).map_err(|error| Diagnostic::io("write to", parent, &error))?;
                rename(place, &bin.path().join("old"))?;
                bins.push(bin);
            }
            new.as_ref().map_or(Ok(()), |new| make_folder(parent).and_then(|()| rename(new, place)))
        });
        if outcome.is_err() {
            // Each of these has just worked in the other direction.
            renames.iter().rev().for_each(|(from, to)| _ = fs::rename(to, from));
        }
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_puts_back_what_was_there() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        for name in ["old", "new", "unwanted"] {
            fs::write(path(name), name).unwrap();
        }
        let mut changes = Changes::default();
        changes.put(path("old"), path("new"));
        changes.remove(path("unwanted"));
        changes.put(path("other"), path("absent"));
        assert!(changes.apply().is_err());
        assert_eq!(fs::read_to_string(path("old")).unwrap(), "old");
        assert!(path("unwanted").exists());
        assert_eq!(folder.path().read_dir().unwrap().count(), 3);
    }
}
