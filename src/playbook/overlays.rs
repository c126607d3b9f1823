//! Where overlays meet the loader: patched files, spliced tasks and variables.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::includes::included_file;
use super::keywords::Keywords;
use super::loader::Reader;
use super::{Keyword, Level, Play, Playbook, PlaybookLoader, Role, Step, TaskKind};
use crate::diagnostic::{Diagnostic, Note, Result};
use crate::overlay::{LooseTasks, Patch, Piece, Showing, TaskPlace};
use crate::template::{Context, Site};
use crate::value::{Map, Value};
use crate::vars::{Layer, Precedence, Variables};

impl PlaybookLoader {
    /// Adds the variables that overlays set only for some roles or hosts.
    pub(super) fn with_overlay_variables(
        &self,
        level: &Level,
        mut variables: Variables,
    ) -> Result<Variables> {
        for (patch, values) in self.overlays.task_variables() {
            let roles: Vec<_> = level.roles().into_iter().map(|role| role.path.as_path()).collect();
            if self
                .overlays
                .sets_variables(patch, &roles, || self.templar.context(Arc::new(variables.clone())))?
            {
                variables.push(Layer::new(Precedence::Overlay, Arc::clone(values)));
            }
        }
        Ok(variables)
    }

    /// Every patch that is already known to match nothing, or too much.
    pub fn check_overlays(&self, playbooks: &[Playbook]) -> Vec<Diagnostic> {
        let plays: Vec<_> = playbooks.iter().flat_map(|playbook| &playbook.plays).collect();
        if plays.is_empty() || self.overlays.patches().is_empty() {
            return Vec::new();
        }
        let decide = |patch: &Patch| self.holds_before_the_run(patch, playbooks);
        let (mut errors, mut lost) = (Vec::new(), Vec::new());
        for patch in self.overlays.patches() {
            if let Err(error) = self.find_patched_role(patch, &plays) {
                lost.push(patch.origin.clone());
                errors.extend((!patch.is_optional()).then(|| patch.miss(error, &decide)).flatten());
            }
        }
        let mismatches = self.overlays.check(&decide, &self.loose_tasks(&plays));
        errors.extend(
            mismatches
                .into_iter()
                .filter(|error| !error.origin.as_ref().is_some_and(|origin| lost.contains(origin))),
        );
        errors.dedup();
        if errors.is_empty() {
            self.warn_of_unread_variables();
        }
        errors
    }

    /// The first play that has the patch's role, or else the first of all.
    pub fn play_of<'a>(&self, patch: &Patch, playbooks: &'a [Playbook]) -> Option<&'a Play> {
        let folders = self.overlays.folders_of(patch);
        let plays = || playbooks.iter().flat_map(|playbook| &playbook.plays);
        plays().find(|play| play.roles.iter().any(|role| folders.contains(&role.path))).or(plays().next())
    }

    /// Fails where only the run can tell.
    pub fn holds_before_the_run(&self, patch: &Patch, playbooks: &[Playbook]) -> Result<bool> {
        self.play_of(patch, playbooks)
            .map_or(Ok(false), |play| self.holds_for_play(patch, &play.level, &play.roles))
    }

    fn warn_of_unread_variables(&self) {
        let sources = self.settings.inventory.iter().map(PathBuf::from).flat_map(|source| {
            [source.with_file_name("group_vars"), source.with_file_name("host_vars"), source]
        });
        let files =
            self.settings.extra_vars.iter().filter_map(|given| given.strip_prefix('@')).map(Into::into);
        let roles =
            self.settings.roles_path.iter().cloned().chain(self.collections.synced().map(|it| it.roles()));
        let elsewhere: Vec<_> = sources.chain(files).chain(roles).collect();
        for warning in self.overlays.unread_variables(&elsewhere, &self.settings.extra_vars) {
            self.scope.warn(warning);
        }
    }

    fn loose_tasks(&self, plays: &[&Play]) -> LooseTasks {
        let mut loose = LooseTasks::default();
        for task in plays.iter().flat_map(|play| play.tasks()).filter(|task| task.level.role.is_none()) {
            loose.names.extend(
                task.name().map(|name| Note { text: format!("\"{name}\""), origin: task.origin.clone() }),
            );
            if task.kind == TaskKind::IncludeTasks {
                loose.has_includes = true;
                let site = Site {
                    search: task.level.search_path(),
                    scope: Some(self.scope.early()),
                    ..Site::default()
                };
                let context = self.templar.context(Arc::new(self.variables.without_host(Vec::new(), site)));
                let name = included_file(&task.arguments).and_then(|name| context.render(name).ok());
                let path = name.and_then(|name| self.find_included(task, &name.to_text()).ok());
                loose.included.extend(path.map(|path| (path, task.is_handler)));
            }
        }
        loose
    }

    /// A role that is only included during the run has not been loaded yet.
    fn find_patched_role(&self, patch: &Patch, plays: &[&Play]) -> Result<()> {
        let Some(name) = patch.role.as_ref().filter(|_| self.overlays.folders_of(patch).is_empty()) else {
            return Ok(());
        };
        let mut missing = None;
        for play in plays {
            match Reader::new(self).role_folder(name, &play.level) {
                Ok(folder) => self.overlays.add_role(name, &folder),
                Err(error) => missing = Some(error),
            }
        }
        let Some(missing) = missing.filter(|_| self.overlays.folders_of(patch).is_empty()) else {
            return Ok(());
        };
        let mut error = patch.error(format!("finds no role `{name}`"));
        (error.notes, error.hint) = (missing.notes.clone(), missing.hint.clone());
        Err(error)
    }

    /// All of a play's hosts share what is loaded, so they have to agree.
    fn holds_for_play(&self, patch: &Patch, level: &Level, roles: &[Arc<Role>]) -> Result<bool> {
        if !patch.is_conditional() {
            return Ok(true);
        }
        let contexts = self.host_contexts(level, roles)?;
        let verdicts = contexts.iter().map(|context| patch.holds(context)).collect::<Result<Vec<_>>>()?;
        match (verdicts.contains(&true), verdicts.contains(&false)) {
            (true, true) => Err(patch
                .error("changes a file that all hosts share, but its `when` differs between them")
                .hint("patch the task by its name instead")),
            (verdict, _) => Ok(verdict),
        }
    }

    /// The variables of each of a play's hosts before the run, or of no host if it has none.
    pub fn host_contexts(&self, level: &Level, roles: &[Arc<Role>]) -> Result<Vec<Context>> {
        let layers = [Role::public_layers(roles), level.layers()].concat();
        let site = Site { search: level.search_path(), ..Site::default() };
        let context = |variables| {
            self.with_variable_files(level, variables).map(|all| self.templar.context(Arc::new(all)))
        };
        let hostless = context(self.variables.without_host(layers.clone(), site.clone()))?;
        let pattern = level
            .settings(Keyword::Hosts)
            .next()
            .map_or(Ok("all".into()), |hosts| hostless.render(&hosts.value))?;
        let patterns: Vec<_> = pattern.one_or_many().iter().map(Value::to_string).collect();
        let hosts = self.variables.inventory().select_limited(&patterns)?;
        if hosts.is_empty() {
            return Ok(vec![hostless]);
        }
        hosts
            .iter()
            .map(|host| context(self.variables.for_host(host, layers.clone(), site.clone())?))
            .collect()
    }
}

impl Reader<'_> {
    /// A file of the installer, as the overlays change it.
    pub fn yaml(&self, path: &Path, level: &Level) -> Result<Value> {
        let playbooks = self.playbooks;
        let decide = |patch: &Patch| {
            let verdict = playbooks.holds_for_play(patch, level, &self.roles);
            verdict.map_err(|error| {
                error.note(format!("this is decided when {} is loaded", path.display()), None)
            })
        };
        let showing = Showing::new(playbooks.settings.diff, playbooks.settings.no_log);
        playbooks.overlays.yaml(path, &decide, &showing)?.map_or_else(|| playbooks.loader.yaml(path), Ok)
    }

    /// The steps of a task or a block, with the patches from the index `first` on.
    pub fn patched_entry(&mut self, entry: &Map, level: &Arc<Level>, first: usize) -> Result<Vec<Step>> {
        let place = TaskPlace {
            role: level.role.as_ref().map(|role| role.path.as_path()),
            is_handler: self.reading_handlers,
        };
        let Some(pieces) = self.playbooks.overlays.splice(entry, place, first)? else {
            return self.entry(entry, level);
        };
        let mut steps = Vec::new();
        for piece in pieces {
            let level = self.level_of_piece(&piece, entry, level);
            for entry in piece.entries.iter().filter_map(Value::as_map) {
                steps.extend(self.patched_entry(entry, &level, piece.next_patch)?);
            }
        }
        Ok(steps)
    }

    /// Inserted tasks have the tags of the task that was matched, and find files beside the overlay.
    fn level_of_piece(&mut self, piece: &Piece, matched: &Map, parent: &Arc<Level>) -> Arc<Level> {
        let Some(guard) = &piece.guard else { return Arc::clone(parent) };
        let mut keywords = Keywords::default();
        let mut level = parent.child();
        if piece.is_inserted {
            level = parent.in_file(&guard.patch.origin.source.path);
            matched
                .get("tags")
                .into_iter()
                .for_each(|tags| keywords.set(Keyword::Tags, tags, matched.key_origin("tags")));
        }
        Arc::new(Level { guard: Some(guard.clone()), ..self.level(level, keywords, Precedence::BlockVars) })
    }
}
