//! Patches to a file before anything parses it. Readers are sent to a patched copy.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::patch::{Action, Content, Patch, unplaced};
use super::{Decide, Overlays, Showing};
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Note, Result};
use crate::scratch::Scratch;
use crate::value::{Origin, PathText, Source, Trust, Value};
use crate::{vault, yaml};

/// The private folder of each patched copy, by the original's path and the patches applied.
pub type Copies = HashMap<(PathBuf, Vec<Option<Vec<u8>>>), Scratch>;

/// A file's bytes before and after, as they would be on disk: a vaulted file stays vaulted.
pub struct Revision {
    pub before: Option<Vec<u8>>,
    pub after: Vec<u8>,
    pub patches: Vec<Arc<Patch>>,
}

impl Overlays {
    /// The files that a patch names: one for each folder of its role.
    pub(super) fn targets(&self, patch: &Patch) -> Vec<PathBuf> {
        let Some(file) = &patch.file else { return Vec::new() };
        let target = |folder: &PathBuf| {
            let [in_templates, beside] =
                [folder.join("templates"), folder.clone()].map(|base| base.join(file.name.as_str()));
            let is_in_templates = file.is_template && (in_templates.exists() || !beside.exists());
            ControllerPath::new(if is_in_templates { in_templates } else { beside }).to_path_buf()
        };
        let targets: Vec<_> = self.folders_of(patch).iter().map(target).collect();
        // Among the folders of several playbooks, only some have the file.
        let present: Vec<_> = targets.iter().filter(|target| target.exists()).cloned().collect();
        if present.is_empty() { targets } else { present }
    }

    fn source_patches(&self) -> impl Iterator<Item = &Arc<Patch>> {
        self.patches
            .iter()
            .filter(|patch| matches!(patch.action, Action::Replace { .. } | Action::Supply { .. }))
    }

    fn patches_of(&self, path: &Path) -> Vec<&Arc<Patch>> {
        self.source_patches()
            .filter(|patch| self.targets(patch).iter().any(|target| target == path))
            .collect()
    }

    /// Whether a patch adds this file.
    pub fn adds(&self, path: &Path) -> bool {
        self.patches_of(path).iter().any(|patch| matches!(patch.action, Action::Supply { is_new: true, .. }))
    }

    /// `None` if no patch applies.
    pub(super) fn revise(&self, path: &Path, decide: Decide) -> Result<Option<Revision>> {
        let mut patches = Vec::new();
        for patch in self.patches_of(path) {
            patches.extend(decide(patch)?.then(|| Arc::clone(patch)));
        }
        if patches.is_empty() {
            return Ok(None);
        }
        let before = path.exists().then(|| read(path)).transpose()?;
        let after = patches
            .iter()
            .try_fold(before.clone(), |bytes, patch| self.apply(patch, path, bytes).map(Some))?;
        Ok(after.map(|after| Revision { before, after, patches }))
    }

    fn apply(&self, patch: &Patch, path: &Path, bytes: Option<Vec<u8>>) -> Result<Vec<u8>> {
        match (&patch.action, bytes) {
            (Action::Supply { is_new: true, .. }, Some(_)) => Err(patch
                .error(format!("adds {}, which exists", path.display()))
                .hint("remove `new` to replace it")),
            (Action::Supply { content, is_new }, bytes) if *is_new || bytes.is_some() => {
                patch.record(
                    format!("{} {}", if *is_new { "adds" } else { "replaces" }, path.display()),
                    None,
                );
                match content {
                    Content::Inline(text) => Ok(text.as_bytes().to_vec()),
                    Content::File(source) => read(source),
                }
            }
            (Action::Replace { old, new }, Some(bytes)) if vault::is_encrypted(&bytes) => {
                let (plain, secret) = self.loader.vault().open(&bytes).map_err(|error| patch.blame(error))?;
                let replaced = replace(patch, source_of(path, plain, true)?, old, new)?;
                secret.encrypt(replaced.as_bytes(), None).map(String::into_bytes)
            }
            (Action::Replace { old, new }, Some(bytes)) => {
                let source = source_of(path, bytes, false).map_err(|error| patch.blame(error))?;
                replace(patch, source, old, new).map(String::into_bytes)
            }
            _ => Err(self.missing_file(patch)),
        }
    }

    pub(super) fn missing_file(&self, patch: &Patch) -> Diagnostic {
        let name = patch.file_name().unwrap_or_default();
        let folders = self.folders_of(patch);
        let within = |folder: &PathBuf| {
            let files = files_under(folder).into_iter();
            files
                .filter_map(|file| Some(unplaced(file.strip_prefix(folder).ok()?.to_text())))
                .collect::<Vec<_>>()
        };
        let place =
            patch.role.as_ref().map_or("beside the playbook".into(), |role| format!("in the role `{role}`"));
        let error = patch.matches_nothing(
            &format!("file {name} {place}"),
            name,
            folders.iter().flat_map(within).collect(),
        );
        if matches!(patch.action, Action::Supply { .. }) {
            error.hint("to add a file, write `new: true`")
        } else {
            error
        }
    }

    /// Like `revise`, for a reader that is part of the run.
    fn revise_for_use(&self, path: &Path, decide: Decide, showing: &Showing) -> Result<Option<Revision>> {
        let revision = self.revise(path, &|patch| decide(patch).inspect(|_| patch.reach()))?;
        revision.iter().for_each(|revision| showing.revision(&self.events, path, revision));
        Ok(revision)
    }

    /// A patched YAML file of a role or a playbook; `None` if no patch applies.
    pub fn yaml(&self, path: &Path, decide: Decide, showing: &Showing) -> Result<Option<Value>> {
        self.revise_for_use(path, decide, showing)?
            .map(|revision| self.parse(path, revision.after))
            .transpose()
    }

    /// A file's text with the patches that always apply, for looking at without a run.
    pub fn likely_source(&self, path: &Path) -> Result<Arc<Source>> {
        let revision = self.revise(path, &|patch| Ok(!patch.is_conditional()))?;
        revision.map_or_else(|| self.loader.source(path), |revision| self.source(path, revision.after))
    }

    pub(super) fn source(&self, path: &Path, bytes: Vec<u8>) -> Result<Arc<Source>> {
        let is_secret = vault::is_encrypted(&bytes);
        source_of(path, if is_secret { self.loader.vault().decrypt(&bytes)? } else { bytes }, is_secret)
    }

    pub(super) fn parse(&self, path: &Path, bytes: Vec<u8>) -> Result<Value> {
        let loaded = yaml::load(&self.source(path, bytes)?, Trust::Trusted, &self.events);
        loaded.map_err(|error| error.note("the file is shown as the overlay changed it", None))
    }

    /// Whether a patch concerns this file, or one in this folder.
    pub(super) fn may_change(&self, path: &Path) -> bool {
        self.source_patches().flat_map(|patch| self.targets(patch)).any(|target| target.starts_with(path))
    }

    /// A patched copy of a file, or of a folder with patched files in it, under the same name.
    pub(super) fn stand_in(&self, path: &Path, decide: Decide, showing: &Showing) -> Result<Option<PathBuf>> {
        let targets = self.source_patches().flat_map(|patch| self.targets(patch));
        let inside: indexmap::IndexSet<_> = targets.filter(|target| target.starts_with(path)).collect();
        let revised = inside
            .iter()
            .map(|file| Ok(self.revise_for_use(file, decide, showing)?.map(|revision| revision.after)));
        let contents = revised.collect::<Result<Vec<_>>>()?;
        let (Some(name), true) = (path.file_name(), contents.iter().any(Option::is_some)) else {
            return Ok(None);
        };
        let key = (path.to_owned(), contents);
        let mut copies = self.copies.lock();
        if let Some(folder) = copies.get(&key) {
            return Ok(Some(folder.path().join(name)));
        }
        let changed =
            inside.iter().zip(&key.1).filter_map(|(file, bytes)| Some((file.as_path(), bytes.as_deref()?)));
        let folder = copy_patched(path, changed)
            .map_err(|error| Diagnostic::io("make a patched copy of", path, &error))?;
        Ok(Some(copies.entry(key).or_insert(folder).path().join(name)))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| Diagnostic::io("read", path, &error))
}

fn source_of(path: &Path, bytes: Vec<u8>, secret: bool) -> Result<Arc<Source>> {
    let text = String::from_utf8(bytes)
        .map_err(|_| Diagnostic::syntax(format!("{} is not UTF-8 text", path.display())))?;
    Ok(Arc::new(Source { path: path.to_owned(), text, secret }))
}

fn replace(patch: &Patch, source: Arc<Source>, old: &str, new: &str) -> Result<String> {
    // A block scalar in the overlay has bare line feeds, however the file was saved.
    let is_dos = source.text.contains("\r\n") && !source.text.contains(old);
    let [old, new] = [old, new].map(|text| if is_dos { text.replace('\n', "\r\n") } else { text.to_owned() });
    let place = |(offset, _)| {
        let before = source.text.split_at(offset).0;
        let column = before.chars().rev().take_while(|letter| *letter != '\n').count();
        Note {
            text: "matches the text".into(),
            origin: Some(Origin::new(&source, before.matches('\n').count() + 1, column + 1)),
        }
    };
    let matches: Vec<_> = source.text.match_indices(&old).map(place).collect();
    if matches.is_empty() {
        let may_quote = !source.secret && !patch.no_log;
        let lines = (1..).zip(source.text.lines()).filter(|_| may_quote);
        let lines = lines.map(|(line, text)| Note {
            text: format!("`{}`", text.trim()),
            origin: Some(Origin::new(&source, line, 1)),
        });
        let first_absent = old.lines().find(|line| !source.text.contains(line)).unwrap_or(&old);
        let sought = format!("such text in {}", source.path.display());
        return Err(patch
            .matches_nothing(&sought, first_absent, lines.collect())
            .hint("the text must match exactly, with its indentation"));
    }
    matches.iter().for_each(|found| patch.record(found.text.clone(), found.origin.as_ref()));
    patch.check_count(matches, "give more of the surrounding text")?;
    Ok(source.text.replace(&old, &new))
}

/// Every file in a folder, at any depth, without following links to folders or entering hidden ones.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| !path.file_name().unwrap_or_default().to_text().starts_with('.'));
    paths.sort();
    paths
        .into_iter()
        .flat_map(|path| if path.is_dir() && !path.is_symlink() { files_under(&path) } else { vec![path] })
        .collect()
}

/// A new private folder that holds a copy of `original`, with the `changed` files written over it.
fn copy_patched<'a>(
    original: &Path,
    changed: impl Iterator<Item = (&'a Path, &'a [u8])>,
) -> std::io::Result<Scratch> {
    let folder = Scratch::new("overlay")?;
    let parent = original.parent().unwrap_or(original);
    let copy_of = |path: &Path| {
        path.strip_prefix(parent).map(|rest| folder.path().join(rest)).map_err(std::io::Error::other)
    };
    if original.is_dir() {
        copy_folder(original, &copy_of(original)?)?;
    }
    for (file, bytes) in changed {
        let copy = copy_of(file)?;
        copy.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        // The copy may be read-only, like its original.
        _ = std::fs::remove_file(&copy);
        std::fs::write(&copy, bytes)?;
        if let Ok(status) = file.metadata() {
            std::fs::set_permissions(&copy, status.permissions())?;
        }
    }
    Ok(folder)
}

/// Follows links, so that nothing written into the copy can reach the original.
fn copy_folder(from: &Path, to: &Path) -> std::io::Result<()> {
    std::fs::create_dir(to)?;
    for entry in from.read_dir()? {
        let name = entry?.file_name();
        let (from, to) = (from.join(&name), to.join(&name));
        if from.is_dir() { copy_folder(&from, &to) } else { std::fs::copy(&from, &to).map(drop) }?;
    }
    Ok(())
}
