//! What loading needs, and the state of one load.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::legacy::Legacy;
use super::{HandlerGroup, Level, Role};
use crate::config::{Collections, Loader, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::overlay::Overlays;
use crate::scope::TaskScope;
use crate::template::{Context, Site, Templar};
use crate::value::{Origin, Value};
use crate::vars::VariableManager;

/// How many files and roles may be nested, which bounds a role that depends on itself.
const MAX_DEPTH: usize = 200;

/// Loads playbooks before the run, and included files and roles during it.
pub struct PlaybookLoader {
    pub settings: Arc<Settings>,
    pub loader: Arc<Loader>,
    pub scope: TaskScope,
    pub templar: Arc<Templar>,
    pub collections: Arc<Collections>,
    pub variables: Arc<VariableManager>,
    pub overlays: Arc<Overlays>,
    /// Told of each playbook's and role's folder, where plugins may be.
    pub on_folder: Box<dyn Fn(&Path) + Send + Sync>,
    pub last_task_id: AtomicU64,
}

/// All that could be loaded, and every error on the way.
pub struct Loaded<T> {
    pub value: T,
    pub errors: Vec<Diagnostic>,
}

impl<T> Loaded<T> {
    pub fn into_result(self) -> Result<T, Vec<Diagnostic>> {
        if self.errors.is_empty() { Ok(self.value) } else { Err(self.errors) }
    }
}

/// One load in progress. It goes on after an error, so that all are reported together.
pub(super) struct Reader<'a> {
    pub playbooks: &'a PlaybookLoader,
    pub errors: Vec<Diagnostic>,
    pub handlers: Vec<HandlerGroup>,
    /// Those of roles that tasks bring in. They come last.
    pub later_handlers: Vec<HandlerGroup>,
    /// The play's roles so far.
    pub roles: Vec<Arc<Role>>,
    pub reading_handlers: bool,
    /// The mark of the play, role or include whose files are being read.
    pub legacy: Legacy,
}

impl<'a> Reader<'a> {
    pub fn new(playbooks: &'a PlaybookLoader) -> Self {
        Self {
            playbooks,
            errors: Vec::new(),
            handlers: Vec::new(),
            later_handlers: Vec::new(),
            roles: Vec::new(),
            reading_handlers: false,
            legacy: Legacy::default(),
        }
    }

    pub fn finish<T>(self, value: T) -> Loaded<T> {
        Loaded { value, errors: self.errors }
    }

    /// Sets an error aside for the end of the load.
    pub fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            // A file that is imported twice fails twice.
            Err(error) if self.errors.contains(&error) => {}
            Err(error) => self.errors.push(error),
        }
        None
    }

    /// Reads the files of a play, a role or an import. Old syntax in them marks only that.
    pub fn within<T>(&mut self, legacy: &Legacy, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.legacy, legacy.clone());
        let value = read(self);
        self.legacy = outer;
        value
    }

    pub fn old_syntax(&mut self, origin: Option<&Origin>, what: &str, modern: &str) {
        self.legacy.mark();
        let verdict = self.playbooks.scope.old_syntax(origin, what, modern);
        self.keep(verdict);
    }

    /// As `old_syntax`, for a key that has another name today.
    pub fn old_key(&mut self, origin: Option<&Origin>, what: &str, hint: &str, modern_key: &'static str) {
        self.legacy.mark();
        let mut problem = Diagnostic::syntax(what).at(origin).hint(hint);
        problem.modern_key = Some(modern_key);
        let verdict = self.playbooks.scope.tolerate(problem);
        self.keep(verdict);
    }

    pub fn next_task_id(&self) -> u64 {
        self.playbooks.last_task_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Renders with the variables that belong to no host.
    pub fn render(&self, value: &Value, level: &Level) -> Result<Value> {
        let is_constant = |value: &Value| value.as_text().is_some_and(|text| !text.is_template());
        if value.one_or_many().iter().all(is_constant) {
            return Ok(value.clone());
        }
        self.context(level)?.render(value).map_err(|error| {
            error.note("this is read before the run, when no host's variables or facts are known", None)
        })
    }

    fn context(&self, level: &Level) -> Result<Context> {
        let mut layers = Role::public_layers(&self.roles);
        layers.extend(level.layers());
        let site = Site { search: level.search_path(), ..Site::default() };
        let variables = self.playbooks.variables.without_host(layers, site);
        Ok(self.playbooks.templar.context(Arc::new(self.playbooks.with_variable_files(level, variables)?)))
    }
}

pub(super) fn check_depth(level: &Level, origin: Option<&Origin>) -> Result<()> {
    if level.depth < MAX_DEPTH {
        return Ok(());
    }
    Err(Diagnostic::new(format!("files and roles are nested more than {MAX_DEPTH} deep"))
        .at(origin)
        .hint("look for a role or a file that includes itself"))
}
