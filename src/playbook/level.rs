//! What a task inherits from the play, roles, blocks and imports around it.

use std::iter::successors;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::keywords::Keywords;
use super::legacy::Legacy;
use super::{Keyword, Role, Setting};
use crate::config::SearchPath;
use crate::overlay::Guard;
use crate::value::{Map, Text};
use crate::vars::{Layer, Precedence};

/// One enclosing entry. A task's own keywords are its innermost level.
#[derive(Clone)]
pub struct Level {
    pub parent: Option<Arc<Level>>,
    pub keywords: Keywords,
    /// The variables that this entry sets.
    pub variables: Vec<Layer>,
    /// This entry's tags and the inherited ones, templated.
    pub tags: Vec<Text>,
    /// The innermost role.
    pub role: Option<Arc<Role>>,
    /// The folder of the file that this entry is in.
    pub folder: Arc<Path>,
    /// The folder of the playbook that holds the play.
    pub playbook_dir: Arc<Path>,
    /// The conditions of `import_playbook` reach tasks but not handlers.
    pub imports_playbook: bool,
    pub within_include: bool,
    /// Set where an overlay has spliced tasks in.
    pub guard: Option<Guard>,
    /// How many files and roles lead here, to stop endless recursion.
    pub depth: usize,
    pub(super) legacy: Legacy,
}

impl Level {
    pub(super) fn root(folder: &Path) -> Arc<Self> {
        Arc::new(Self {
            parent: None,
            keywords: Keywords::default(),
            variables: Vec::new(),
            tags: Vec::new(),
            role: None,
            folder: folder.into(),
            playbook_dir: folder.into(),
            imports_playbook: false,
            within_include: false,
            guard: None,
            depth: 0,
            legacy: Legacy::default(),
        })
    }

    /// A level inside this one that adds nothing yet.
    pub(super) fn child(self: &Arc<Self>) -> Self {
        Self {
            parent: Some(Arc::clone(self)),
            keywords: Keywords::default(),
            variables: Vec::new(),
            tags: self.tags.clone(),
            role: self.role.clone(),
            folder: Arc::clone(&self.folder),
            playbook_dir: Arc::clone(&self.playbook_dir),
            imports_playbook: false,
            within_include: self.within_include,
            guard: None,
            depth: self.depth,
            legacy: self.legacy.clone(),
        }
    }

    /// The level of the entries of another file.
    pub(super) fn in_file(self: &Arc<Self>, path: &Path) -> Self {
        let folder = path.parent().map_or_else(|| Arc::clone(&self.folder), Into::into);
        Self { folder, depth: self.depth + 1, ..self.child() }
    }

    pub(super) fn add_variables(&mut self, precedence: Precedence, variables: Arc<Map>) {
        if !variables.is_empty() {
            self.variables.push(Layer::new(precedence, variables));
        }
    }

    pub fn innermost_first(&self) -> impl Iterator<Item = &Self> {
        successors(Some(self), |level| level.parent.as_deref())
    }

    pub fn outermost_first(&self) -> Vec<&Self> {
        let mut levels: Vec<_> = self.innermost_first().collect();
        levels.reverse();
        levels
    }

    /// Whether this play or role, or one that loaded it, has syntax that ansible-core 2.21 cannot load.
    pub fn is_legacy(&self) -> bool {
        self.innermost_first().any(|level| level.legacy.is_marked())
    }

    /// Each place where the keyword is written, the one that wins first.
    pub fn settings(&self, keyword: Keyword) -> impl Iterator<Item = &Setting> {
        self.innermost_first().filter_map(move |level| level.keywords.get(keyword))
    }

    /// The role of this level and those that led to it, innermost first.
    pub fn roles(&self) -> Vec<&Arc<Role>> {
        let mut roles: Vec<_> = self.innermost_first().filter_map(|level| level.role.as_ref()).collect();
        roles.dedup_by(|a, b| Arc::ptr_eq(a, b));
        roles
    }

    pub fn role_folders(&self) -> Vec<PathBuf> {
        self.roles().iter().map(|role| role.path.clone()).collect()
    }

    /// The variables of the play, the enclosing roles and every entry down to this one.
    pub fn layers(&self) -> Vec<Layer> {
        let mut layers = Vec::new();
        if let Some((own, outer)) = self.roles().split_first() {
            own.add_own_layers(outer, &mut layers);
        }
        layers.extend(self.outermost_first().into_iter().flat_map(|level| level.variables.iter().cloned()));
        layers
    }

    /// The collections in which short names are looked for. A role does not see the play's.
    pub fn collections(&self) -> Vec<Text> {
        let role = self.role.as_ref().map(Arc::as_ptr);
        let inside = self.innermost_first().take_while(|level| level.role.as_ref().map(Arc::as_ptr) == role);
        let written = inside.flat_map(|level| level.keywords.values(Keyword::Collections));
        let of_role = self.role.iter().flat_map(|role| role.collections.iter().cloned());
        written.map(|name| name.to_text()).chain(of_role).collect()
    }

    pub fn search_path(&self) -> SearchPath {
        let mut folders = self.role_folders();
        if !folders.iter().any(|folder| **folder == *self.folder) {
            folders.push(self.folder.to_path_buf());
        }
        SearchPath { folders: folders.into(), playbook_dir: self.playbook_dir.to_path_buf() }
    }
}
