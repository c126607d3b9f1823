//! Makes an overlay from a tree that someone has edited by hand.
//!
//! For each file it tries the most durable patches first, and keeps the first that reproduce the edits.

mod manifests;
mod skeleton;
mod tasks;
mod text;

pub use text::replacements;

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::expansion::Skipped;
use super::{LooseTasks, Overlays, TaskPlace, TaskSyntax, files};
use crate::config::Loader;
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::value::{Map, PathText, Source, Text, Trust, Value};
use crate::yaml::{self, Node};

/// What editors and tools leave behind.
const LITTER: [&str; 8] = ["~", ".swp", ".orig", ".retry", ".pyc", ".DS_Store", "__pycache__", ".git"];

/// The two trees. `playbooks` is the folder in `original` from which files outside roles are named.
pub struct Trees<'a> {
    pub original: &'a Path,
    pub edited: &'a Path,
    pub playbooks: &'a Path,
}

/// A file of the original tree, as a patch names it.
struct Subject {
    path: PathBuf,
    /// The role's name and folder.
    role: Option<(String, PathBuf)>,
    /// From the role's folder, or from the playbooks'.
    name: String,
}

struct Deriver<'a> {
    trees: &'a Trees<'a>,
    loader: &'a Arc<Loader>,
    syntax: TaskSyntax,
    /// Those accepted so far.
    patches: Vec<Map>,
    roles: BTreeSet<(String, PathBuf)>,
}

/// The overlay's text, and the edits that it lacks.
pub fn derive(
    trees: &Trees<'_>,
    loader: &Arc<Loader>,
    syntax: TaskSyntax,
) -> Result<(String, Vec<Diagnostic>)> {
    let (old, new) = (names_in(trees.original)?, names_in(trees.edited)?);
    let mut deriver = Deriver { trees, loader, syntax, patches: Vec::new(), roles: BTreeSet::new() };
    let mut lacks = Vec::new();
    // New files come first, since their tasks' names decide what the later patches may match.
    for name in new.difference(&old).chain(new.intersection(&old)) {
        lacks.extend(deriver.add(name).err());
    }
    lacks.extend(old.difference(&new).map(|name| lack(name, "was removed, and an overlay removes no file")));
    Ok((written(&deriver.patches)?, lacks))
}

/// How a patch names `path` from `folder`. Both are absolute.
pub fn relative(path: &Path, folder: &Path) -> PathBuf {
    let shared = path.components().zip(folder.components()).take_while(|(left, right)| left == right).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}

fn lack(name: &Path, reason: &str) -> Diagnostic {
    Diagnostic::new(format!("{} {reason}", name.display()))
}

fn names_in(tree: &Path) -> Result<BTreeSet<PathBuf>> {
    let is_wanted =
        |entry: &walkdir::DirEntry| !LITTER.iter().any(|end| entry.file_name().to_text().ends_with(end));
    let mut names = BTreeSet::new();
    for entry in WalkDir::new(tree).min_depth(1).into_iter().filter_entry(is_wanted) {
        let path = entry.map_err(|error| Diagnostic::io("read", tree, &error.into()))?.into_path();
        names.extend(path.strip_prefix(tree).ok().filter(|_| path.is_file()).map(Path::to_owned));
    }
    Ok(names)
}

fn written(patches: &[Map]) -> Result<String> {
    let each = patches.iter().map(|patch| Node::for_ansible(&Value::list([patch.clone()]))?.write());
    let each = each.collect::<Result<Vec<_>>>()?;
    Ok(format!("overlay: 1\npatches:{}\n{}", if each.is_empty() { " []" } else { "" }, each.join("\n")))
}

impl Deriver<'_> {
    fn add(&mut self, name: &Path) -> Result<()> {
        let (subject, edited_path) = (self.subject(name), self.trees.edited.join(name));
        let old = subject.path.exists().then(|| files::read(&subject.path)).transpose()?;
        let new = files::read(&edited_path)?;
        let is_program =
            |path: &Path| path.metadata().is_ok_and(|status| status.permissions().mode() & 0o100 != 0);
        if old.as_ref() != Some(&new) {
            self.roles.extend(subject.role.clone());
            let texts = (old.map(String::from_utf8).transpose(), String::from_utf8(new));
            let (Ok(old), Ok(new)) = texts else {
                return Err(lack(name, "is not UTF-8 text")
                    .hint("keep it beside the overlay, and name it with `src`"));
            };
            let patches = self.patches_for(&subject, old.as_deref(), &new);
            self.patches.extend(patches.ok_or_else(|| lack(name, "has an edit that no patch reproduces"))?);
        }
        if is_program(&subject.path) != is_program(&edited_path) {
            return Err(lack(name, "differs in whether it is executable, and an overlay changes no mode"));
        }
        Ok(())
    }

    fn subject(&self, name: &Path) -> Subject {
        let Trees { original, playbooks, .. } = self.trees;
        let path = original.join(name);
        let is_role = |folder: &&Path| {
            folder.parent().is_some_and(|parent| parent.ends_with("roles"))
                || folder.join("tasks/main.yml").exists() && folder != playbooks
        };
        // A role that is new as a whole cannot be named, so its files are named from the playbooks' folder.
        let role = path
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(original))
            .filter(|it| it.is_dir())
            .find(is_role);
        let name = relative(&path, role.unwrap_or(playbooks)).to_text().into_owned();
        let role = role
            .map(|folder| (folder.file_name().unwrap_or_default().to_text().into_owned(), folder.to_owned()));
        Subject { path, role, name }
    }

    fn patches_for(&self, subject: &Subject, old: Option<&str>, new: &str) -> Option<Vec<Map>> {
        let whole = |new: &str| Map::new().with("content", Text::trusted(new));
        let Some(old) = old else {
            return Some(vec![
                subject.file_patch(&Map::new().with("new", true).with("content", Text::trusted(new))),
            ]);
        };
        let new = &text::saved_like(old, new);
        if old == new {
            return Some(Vec::new());
        }
        let of_file =
            |actions: Vec<Map>| actions.iter().map(|action| subject.file_patch(action)).collect::<Vec<_>>();
        let as_manifests = || {
            let patches =
                manifests::differences(old, new, subject.is_template(), &|action| self.merge_patch(action));
            patches.map(of_file).filter(|patches| self.applied(subject, patches).is_some())
        };
        let as_text = || {
            [text::replacements(old, new), Some(vec![whole(new)])].into_iter().flatten().map(of_file).find(
                |patches| {
                    let result = self
                        .applied(subject, patches)
                        .and_then(|it| it.current(&subject.path, &|_| Ok(true)).ok()?);
                    result.is_some_and(|bytes| bytes == new.as_bytes())
                },
            )
        };
        self.task_patches(subject, old, new).or_else(as_manifests).or_else(as_text)
    }

    fn task_patches(&self, subject: &Subject, old: &str, new: &str) -> Option<Vec<Map>> {
        let load = |text: &str| {
            yaml::load(&Source::new(&subject.path, text), Trust::Trusted, &Events::default()).ok()
        };
        let (old, new) = (load(old)?, load(new)?);
        let (old, new) = (old.as_list()?, new.as_list()?);
        let is_in = |folder: &str| subject.name.starts_with(&format!("{folder}/"));
        if !(is_in("tasks") || is_in("handlers") || (subject.role.is_none() && tasks::are_plays(old))) {
            return None;
        }
        let place = TaskPlace {
            role: subject.role.as_ref().map(|(_, folder)| folder.as_path()),
            is_handler: is_in("handlers"),
        };
        let reproduces = |patches: &Vec<Map>| {
            let Some(overlays) = self.applied(subject, patches) else { return false };
            let result = overlays.expanded(old, place, 0, Skipped::Goes);
            result.is_ok_and(|tasks| tasks::normal(&tasks, self.syntax) == tasks::normal(new, self.syntax))
        };
        let actions = [true, false]
            .into_iter()
            .filter_map(|may_set| tasks::differences(old, new, may_set, self.syntax));
        // A task that moves to another file of its role is still found, unless `file` has to tell it from a namesake.
        let files = [subject.role.is_none(), true]
            .map(|is_named| is_named.then(|| Text::trusted(subject.name.as_str())));
        let mut candidates = actions.flat_map(|actions| {
            files.clone().map(|file| {
                let head = subject.patch(&file.map(|file| ("file", file)).into_iter().collect());
                actions.iter().map(|action| joined(&head, action)).collect::<Vec<_>>()
            })
        });
        candidates.find(reproduces)
    }

    /// The overlay with these patches too, read back from its text. `None` if a run would refuse it.
    fn applied(&self, subject: &Subject, patches: &[Map]) -> Option<Arc<Overlays>> {
        let role = subject.role.as_ref().map(|(name, _)| name.as_str());
        let earlier = self.patches.iter().filter(|patch| patch.get("role").and_then(Value::as_str) == role);
        let overlays = self.read_back(&earlier.chain(patches).cloned().collect::<Vec<_>>())?;
        overlays.add_playbook_folder(self.trees.playbooks);
        self.roles.iter().for_each(|(name, folder)| overlays.add_role(name, folder));
        let loose = LooseTasks { has_includes: true, ..LooseTasks::default() };
        let is_loose_task = |patch: &&Arc<super::Patch>| {
            patch.role.is_none() && matches!(patch.action, super::Action::Splice { .. })
        };
        // Which plays a run has is unknown here, so tasks outside roles are checked by their expansion alone.
        let errors = overlays.check(
            &|patch| Ok(!overlays.patches.iter().filter(is_loose_task).any(|it| std::ptr::eq(&**it, patch))),
            &loose,
        );
        errors.is_empty().then_some(overlays)
    }

    fn read_back(&self, patches: &[Map]) -> Option<Arc<Overlays>> {
        let (path, events) = (PathBuf::from("overlay.yml"), Events::default());
        let document =
            yaml::load(&Source::new(&path, written(patches).ok()?), Trust::Trusted, &events).ok()?;
        Overlays::of(&[(document, path)], self.loader, &events, self.syntax).ok()
    }

    fn merge_patch(&self, action: &Map) -> Option<Arc<super::Patch>> {
        self.read_back(std::slice::from_ref(action))?.patches.first().cloned()
    }
}

impl Subject {
    fn is_template(&self) -> bool {
        self.name.ends_with(".j2") || (self.role.is_some() && self.name.starts_with("templates/"))
    }

    fn patch(&self, keys: &Map) -> Map {
        joined(&self.role.iter().map(|(name, _)| ("role", name)).collect(), keys)
    }

    fn file_patch(&self, action: &Map) -> Map {
        let file =
            match self.name.strip_prefix("templates/").filter(|_| self.is_template() && self.path.exists()) {
                Some(name) => Map::new().with("template", name),
                None => Map::new().with("file", &self.name),
            };
        joined(&self.patch(&file), action)
    }
}

fn joined(first: &Map, second: &Map) -> Map {
    let mut whole = first.clone();
    whole.update(second);
    whole
}
