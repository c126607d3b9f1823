//! Writes the installer with its patches applied, for programs that know no overlays.

mod task_files;
mod tree;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;

use super::patch::{Action, Patch};
use super::showing::Showing;
use super::{Decide, Overlays, TaskOverlay, files};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::Context;
use crate::value::{Text, to_text};

/// What is known before the run.
pub struct Export<'a> {
    pub decide: Decide<'a>,
    /// The variables of each host that a patch concerns.
    pub contexts: &'a dyn Fn(&Patch) -> Result<Vec<Context>>,
}

/// The new content of each file that changes.
type Files = BTreeMap<PathBuf, Vec<u8>>;

impl Overlays {
    /// Writes nothing unless it can write every patch. Gives the folder that was copied, and the files
    /// that differ in the copy.
    pub fn export(
        self: &Arc<Self>,
        export: &Export<'_>,
        into: &Path,
    ) -> Result<(PathBuf, Vec<PathBuf>), Vec<Diagnostic>> {
        let errors: Vec<_> =
            self.patches.iter().filter_map(|patch| self.check_exportable(patch, export).err()).collect();
        if !errors.is_empty() {
            return Err(errors);
        }
        let mut files = Files::new();
        let of_files = self.patches.iter().filter(|patch| patch.patches_file());
        for target in of_files.flat_map(|patch| self.targets(patch)).collect::<IndexSet<_>>() {
            files.extend(self.exported_file(&target, export)?.map(|bytes| (target, bytes)));
        }
        self.write_out_tasks(&mut files)?;
        let root = self.root(&files)?;
        tree::write(&root, &files, into)?;
        let changed =
            files.keys().filter_map(|path| Some(path.strip_prefix(&root).ok()?.to_owned())).collect();
        Ok((root, changed))
    }

    fn check_exportable(&self, patch: &Patch, export: &Export<'_>) -> Result<()> {
        let cannot = |reason: &str| patch.error(format!("cannot be written out: {reason}"));
        let verdict = (export.decide)(patch);
        match (&patch.action, verdict) {
            (Action::Splice { .. }, _) if !patch.has_missed() && !patch.matches().is_empty() => {
                self.check_inserted_files(patch)
            }
            (_, Ok(false)) => Ok(()),
            (_, Err(error)) => Err(cannot("only the run can decide its `when`").note(&error.message, None)),
            (Action::Splice { .. }, _) if patch.is_optional() => Ok(()),
            (Action::Splice { .. }, _) => Err(cannot("only the run can tell which file has its task")),
            (Action::Vars(_), _) => Err(cannot("no file of a project gives variables so high a precedence")
                .hint("pass them with `-e`, or `replace` their text in the role's defaults")),
            _ if patch.patches_objects() => {
                Err(cannot(&format!("it changes {}, which is no file", patch.passage()))
                    .hint("name the manifest with `file`"))
            }
            _ => Ok(()),
        }
    }

    /// `None` if it stays as it is.
    fn exported_file(self: &Arc<Self>, path: &Path, export: &Export<'_>) -> Result<Option<Vec<u8>>> {
        let revised = self.revise(path, export.decide)?.map(|revision| revision.after);
        let mut patches = self.document_patches_of(path);
        patches.retain(|patch| (export.decide)(patch).unwrap_or_default());
        let Some(patch) = patches.first().filter(|_| revised.is_some() || path.exists()) else {
            return Ok(revised);
        };
        let bytes = revised.clone().map_or_else(|| files::read(path), Ok)?;
        let refuse_template = |bytes: &[u8]| {
            let text = Text::trusted(
                to_text(&self.loader.vault().decrypt(bytes).unwrap_or_else(|_| bytes.into())).as_ref(),
            );
            match patches.iter().find(|patch| patch.names_template() && text.is_template()) {
                Some(patch) => Err(patch
                    .error(format!(
                        "cannot be written out: the documents of {} exist only once it is rendered",
                        path.display()
                    ))
                    .hint("change the template's text with `replace` and `with`")),
                None => Ok(()),
            }
        };
        refuse_template(&bytes)?;
        let overlay = TaskOverlay {
            overlays: Arc::clone(self),
            roles: Vec::new(),
            showing: Showing::default(),
            assumed: None,
        };
        let mut versions = IndexSet::new();
        let mut patched = None;
        for context in (export.contexts)(patch)? {
            patched = overlay.patched_manifest(path, &bytes, &context).map_err(|error| {
                error.note("an export has only the variables that are known before the run", None)
            })?;
            let plain = |bytes: &Vec<u8>| self.source(path, bytes.clone()).map(|source| source.text.clone());
            versions.insert(patched.as_ref().map(plain).transpose()?);
        }
        if versions.len() > 1 {
            return Err(patch
                .error("cannot be written out: it differs between hosts")
                .hint("choose one with `--limit`"));
        }
        patched.as_deref().map(refuse_template).transpose()?;
        Ok(patched.or(revised))
    }

    /// The folder to copy. It has the playbooks, the files named from them, and a `roles` folder beside any of those.
    fn root(&self, files: &Files) -> Result<PathBuf> {
        let folders = self.folders.lock().clone();
        let named =
            self.patches.iter().filter(|patch| patch.role.is_none()).flat_map(|patch| self.targets(patch));
        let named = named.filter(|path| files.contains_key(path)).map(|path| path.with_file_name(""));
        let common = |a: PathBuf, b: PathBuf| {
            a.components().zip(b.components()).map_while(|(a, b)| (a == b).then_some(a)).collect()
        };
        let mut root = self.folders_named(None).into_iter().chain(named).reduce(common).unwrap_or_default();
        for home in
            folders.iter().filter(|(name, _)| name.is_some()).filter_map(|(_, role)| role.parent()?.parent())
        {
            if root.starts_with(home) {
                root = home.to_owned();
            }
        }
        match files.keys().find(|path| !path.starts_with(&root)) {
            Some(path) => Err(Diagnostic::syntax(format!(
                "{} is patched, but is outside {}",
                path.display(),
                root.display()
            ))
            .hint("to export a role, put it in `roles` beside the playbook")),
            None => Ok(root),
        }
    }
}
