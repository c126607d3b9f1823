//! Patches to a file before anything parses it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::patch::{Action, Content, Patch, unplaced};
use super::{Decide, Overlays, Showing};
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Note, Result};
use crate::value::{Origin, PathText, Source, Trust, Value, to_bytes, to_text};
use crate::{vault, yaml};

/// How many files a search looks at. A playbook's folder may be someone's home.
pub const MOST_FILES: usize = 50_000;

/// A file's bytes before and after, as they would be on disk: a vaulted file stays vaulted.
pub struct Revision {
    pub before: Option<Vec<u8>>,
    pub after: Vec<u8>,
    pub patches: Vec<Arc<Patch>>,
}

impl Revision {
    /// Before and after, unless either is vaulted or is no text.
    pub fn texts(&self) -> Option<[&str; 2]> {
        let text = |bytes| str::from_utf8(bytes).ok().filter(|_| !vault::is_encrypted(bytes));
        Some([text(self.before.as_deref().unwrap_or_default())?, text(&self.after)?])
    }
}

impl Overlays {
    /// The files that a patch names: one for each folder of its role.
    pub fn targets(&self, patch: &Patch) -> Vec<PathBuf> {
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

    pub(super) fn is_target(&self, patch: &Patch, path: &Path) -> bool {
        self.targets(patch).iter().any(|target| target == path)
    }

    fn patches_of(&self, path: &Path) -> Vec<&Arc<Patch>> {
        self.patches.iter().filter(|patch| patch.patches_text() && self.is_target(patch, path)).collect()
    }

    /// The patches to the YAML documents in this file, or in what it renders.
    pub(super) fn document_patches_of(&self, path: &Path) -> Vec<&Arc<Patch>> {
        let patches = self.patches.iter().filter(|patch| patch.patches_documents());
        patches.filter(|patch| self.is_target(patch, path)).collect()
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
        let after = patches.iter().try_fold(before.clone(), |bytes, patch| match bytes {
            None if patch.is_optional() && !matches!(patch.action, Action::Supply { is_new: true, .. }) => {
                Ok(None)
            }
            bytes => self.apply(patch, path, bytes).map(Some),
        })?;
        Ok(after.map(|after| Revision { before, after, patches }))
    }

    fn apply(&self, patch: &Patch, path: &Path, bytes: Option<Vec<u8>>) -> Result<Vec<u8>> {
        match (&patch.action, bytes) {
            (Action::Supply { is_new: true, .. }, Some(theirs)) if patch.is_optional() => Ok(theirs),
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
            let files = files_under(folder).take(MOST_FILES);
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
    pub(super) fn revise_for_use(
        &self,
        path: &Path,
        decide: Decide,
        showing: &Showing,
    ) -> Result<Option<Revision>> {
        let revision = self.revise(path, &|patch| decide(patch).inspect(|_| patch.reach()))?;
        revision
            .iter()
            .for_each(|revision| showing.file(&self.events, path, &revision.patches, revision.texts()));
        Ok(revision)
    }

    /// A patched YAML file of a role or a playbook; `None` if no patch applies.
    pub fn yaml(&self, path: &Path, decide: Decide, showing: &Showing) -> Result<Option<Value>> {
        for patch in self.document_patches_of(path) {
            if decide(patch)? {
                return Err(patch
                    .error(format!("cannot reach {}, which holds tasks or variables", path.display()))
                    .hint("patch a task by its name, set `vars`, or `replace` text"));
            }
        }
        self.revise_for_use(path, decide, showing)?
            .map(|revision| self.parse(path, revision.after))
            .transpose()
    }

    /// A file's text with the patches that always apply, for looking at without a run.
    pub fn likely_source(&self, path: &Path) -> Result<Arc<Source>> {
        let revision = self.revise(path, &|patch| Ok(!patch.is_conditional()))?;
        revision.map_or_else(|| self.loader.source(path), |revision| self.source(path, revision.after))
    }

    /// Changes a file's text; `None` if that stays the same. `change` is told if it is vaulted, which it stays.
    pub(super) fn rewritten(
        &self,
        bytes: &[u8],
        change: impl FnOnce(&str, bool) -> Result<String>,
    ) -> Result<Option<Vec<u8>>> {
        let opened = vault::is_encrypted(bytes).then(|| self.loader.vault().open(bytes)).transpose()?;
        let before = to_text(opened.as_ref().map_or(bytes, |(plain, _)| plain));
        let after = change(&before, opened.is_some())?;
        match opened.as_ref() {
            _ if after == before => Ok(None),
            Some((_, secret)) => Ok(Some(secret.encrypt(&to_bytes(&after), None)?.into_bytes())),
            None => Ok(Some(to_bytes(&after).into_owned())),
        }
    }

    pub(super) fn source(&self, path: &Path, bytes: Vec<u8>) -> Result<Arc<Source>> {
        let is_secret = vault::is_encrypted(&bytes);
        source_of(path, if is_secret { self.loader.vault().decrypt(&bytes)? } else { bytes }, is_secret)
    }

    pub(super) fn parse(&self, path: &Path, bytes: Vec<u8>) -> Result<Value> {
        let loaded = yaml::load(&self.source(path, bytes)?, Trust::Trusted, &self.events);
        loaded.map_err(|error| error.note("the file is shown as the overlay changed it", None))
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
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
    if matches.is_empty() && !patch.is_optional() {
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
    matches.iter().for_each(|found| _ = patch.record(found.text.clone(), found.origin.as_ref()));
    patch.check_count(matches, "give more of the surrounding text")?;
    Ok(source.text.replace(&old, &new))
}

/// Every file in a folder, at any depth, without following links to folders or entering hidden ones.
pub fn files_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let visible = entries.filter_entry(|entry| !entry.file_name().to_text().starts_with('.')).flatten();
    visible.filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path)
}
