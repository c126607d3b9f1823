//! Playbook files, their plays and the playbooks that they import.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::entries::{entries_of, mapping_of};
use super::includes::add_inline_variables;
use super::keywords::{Keywords, Place};
use super::legacy::Legacy;
use super::loader::{Reader, check_depth};
use super::{Keyword, Level, Loaded, Play, Playbook, PlaybookLoader, Step, Task, parse_key_values};
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::names::{FREE_FORM, PluginName};
use crate::value::{Map, Origin, PathText, Value, to_path};
use crate::vars::Precedence;

impl PlaybookLoader {
    /// Loads a playbook file, or a collection's playbook by its qualified name.
    pub fn playbook(&self, path: &Path) -> Loaded<Playbook> {
        let mut reader = Reader::new(self);
        let (file, collection) = self.locate_playbook(&path.to_text(), Path::new(""));
        let plays = if file.exists() {
            reader.playbook_file(&file, collection, &Level::root(Path::new("")), None)
        } else {
            Err(Diagnostic::of(
                Kind::FileNotFound,
                format!("the playbook {} could not be found", path.display()),
            ))
        };
        let plays = reader.keep(plays).unwrap_or_default();
        reader.finish(Playbook { path: path.to_owned(), plays })
    }

    /// Loads plays that are in no file, such as that of an ad-hoc command.
    pub fn playbook_of(&self, plays: &Value, folder: &Path) -> Loaded<Playbook> {
        let mut reader = Reader::new(self);
        let plays = plays.one_or_many().iter().filter_map(|play| {
            let play = mapping_of(play, "a play", None)
                .and_then(|play| reader.play(play, &Level::root(folder), None));
            reader.keep(play)
        });
        let plays = plays.collect();
        reader.finish(Playbook { path: PathBuf::new(), plays })
    }

    fn locate_playbook(&self, name: &str, folder: &Path) -> (PathBuf, Option<String>) {
        let file = if name.starts_with('~') { to_path(name) } else { folder.join(to_path(name)) };
        if !file.exists()
            && let PluginName { collection: Some(collection), name } = PluginName::parse(name)
            && let Some(path) = self.playbook_in_collection(collection, name)
        {
            return (path, Some(collection.to_owned()));
        }
        (ControllerPath::new(file).to_path_buf(), None)
    }

    fn playbook_in_collection(&self, collection: &str, name: &str) -> Option<PathBuf> {
        // `site.prod.yml` is a missing file, and no playbook `yml` of a collection.
        if !["yml", "yaml"].contains(&name) {
            self.collections.note_collection(collection);
        }
        let playbooks = self.collections.root(collection)?.join("playbooks");
        let stem = name.trim_end_matches(".yml").trim_end_matches(".yaml").replace('.', "/");
        let mut paths = ["yml", "yaml"].iter().map(|extension| playbooks.join(format!("{stem}.{extension}")));
        paths.find(|path| path.is_file())
    }
}

impl Reader<'_> {
    fn playbook_file(
        &mut self,
        path: &Path,
        collection: Option<String>,
        parent: &Arc<Level>,
        origin: Option<&Origin>,
    ) -> Result<Vec<Play>> {
        check_depth(parent, origin)?;
        path.parent().into_iter().for_each(|folder| self.playbooks.overlays.add_playbook_folder(folder));
        let document = self.yaml(path, parent).map_err(|error| error.at(origin))?;
        let entries = entries_of(&document, "plays", origin)?;
        if entries.is_empty() {
            return Err(
                Diagnostic::syntax(format!("the playbook {} has no plays", path.display())).at(origin)
            );
        }
        let mut level = parent.in_file(path);
        level.playbook_dir = Arc::clone(&level.folder);
        if let Some(collection) = collection {
            level.keywords.set(Keyword::Collections, collection, None);
        }
        self.playbooks.collections.add_playbook_dir(&level.folder);
        (self.playbooks.on_folder)(&level.folder);
        let level = Arc::new(level);
        let mut plays = Vec::new();
        for entry in entries {
            let read = mapping_of(entry, "a play", document.origin()).and_then(|entry| {
                let is_import = |key: &&Value| {
                    matches!(
                        key.as_str().and_then(|key| PluginName::parse(key).in_core()),
                        Some("import_playbook" | "include")
                    )
                };
                self.within(&Legacy::default(), |reader| match entry.keys().find(is_import) {
                    Some(key) => reader.import_playbook(entry, key, &level),
                    None => Ok(vec![reader.play(entry, &level, Some(path))?]),
                })
            });
            plays.extend(self.keep(read).into_iter().flatten());
        }
        Ok(plays)
    }

    fn import_playbook(&mut self, entry: &Map, key: &Value, parent: &Arc<Level>) -> Result<Vec<Play>> {
        let origin = key.origin();
        let (keywords, mut others) = self.split_keywords(entry, Place::Role);
        let target = others.shift_remove(key).unwrap_or_default();
        if key.as_str().and_then(|key| PluginName::parse(key).in_core()) == Some("include") {
            self.old_key(
                origin,
                "`include` was removed from Ansible",
                "write `import_playbook`",
                "import_playbook",
            );
            // A playbook was always included statically.
            others.take("static");
        }
        self.refuse_unknown_keys(&others, Place::Play);
        let mut keywords = self.keywords_of_import(&keywords);
        let Some(target) = target.as_text() else {
            return Err(Diagnostic::syntax(format!("`{key}` needs the name of a playbook")).at(origin));
        };
        let mut words = parse_key_values(target, false)?;
        let name = words.take(FREE_FORM).unwrap_or_else(|| {
            // The `=` is part of the file's name.
            words.clear();
            target.into()
        });
        if !words.is_empty() {
            self.old_syntax(origin, "variables are set on the line of an import", "move them under `vars`");
            add_inline_variables(&mut keywords, words, origin);
        }
        self.roles.clear();
        let level = Arc::new(Level {
            imports_playbook: true,
            legacy: self.legacy.clone(),
            ..self.level(parent.child(), keywords, Precedence::PlayVars)
        });
        let name = self.render(&name, &level)?.to_string();
        let (path, collection) = self.playbooks.locate_playbook(name.trim(), &level.folder);
        self.playbook_file(&path, collection, &level, origin)
    }

    fn keywords_of_import(&self, written: &Keywords) -> Keywords {
        let has_effect =
            |keyword| matches!(keyword, Keyword::Name | Keyword::Tags | Keyword::Vars | Keyword::When);
        for setting in written.iter().filter(|setting| !has_effect(setting.keyword)) {
            let message = format!("`{}` has no effect on an imported playbook", setting.keyword.name());
            self.playbooks.scope.warn(Diagnostic::new(message).at(setting.origin.as_ref()));
        }
        written.only(has_effect)
    }

    fn play(&mut self, entry: &Map, parent: &Arc<Level>, file: Option<&Path>) -> Result<Play> {
        self.roles.clear();
        self.take_handlers();
        let level = self.play_level(entry, parent)?;
        let keywords = &level.keywords;
        let mut main = self.listed_roles(&level)?;
        if let Some(handlers) = keywords.get(Keyword::Handlers) {
            let groups = self.handler_groups(&handlers.value, &level, handlers.origin.as_ref());
            self.handlers.extend(groups);
        }
        let argument_check = self.play_argument_check(&level, file)?;
        let mut before: Vec<_> = argument_check.iter().cloned().map(Step::Task).collect();
        before.extend(self.section(keywords, Keyword::PreTasks, &level));
        main.extend(self.section(keywords, Keyword::Tasks, &level));
        let after = self.section(keywords, Keyword::PostTasks, &level);
        Ok(Play {
            origin: entry.origin.clone(),
            gather_facts: self.gathering_task(entry, &level),
            argument_check,
            sections: [before, main, after],
            handlers: self.take_handlers(),
            roles: std::mem::take(&mut self.roles),
            level,
        })
    }

    fn play_level(&mut self, entry: &Map, parent: &Arc<Level>) -> Result<Arc<Level>> {
        let (mut keywords, mut others) = self.split_keywords(entry, Place::Play);
        if let Some(user) = others.take("user") {
            if keywords.get(Keyword::RemoteUser).is_some() {
                return Err(Diagnostic::syntax("both 'user' and 'remote_user' are set for this play.")
                    .at(entry.key_origin("user")));
            }
            keywords.set(Keyword::RemoteUser, user, entry.key_origin("user"));
        }
        self.refuse_unknown_keys(&others, Place::Play);
        let hosts = keywords.values(Keyword::Hosts);
        if hosts.is_empty() || hosts.iter().any(|pattern| pattern.as_str().is_none_or(str::is_empty)) {
            return Err(Diagnostic::syntax("a play needs `hosts`: a pattern or a list of patterns")
                .at(entry.key_origin("hosts").or(entry.origin.as_ref()))
                .hint("for a file of tasks, write a play that imports it"));
        }
        let mut level = self.level(parent.child(), keywords, Precedence::PlayVars);
        level.legacy = self.legacy.clone();
        // What an import sets wins over the play's own `vars`, and the outermost import wins over all.
        level.variables.extend(parent.innermost_first().flat_map(|level| level.variables.iter().cloned()));
        Ok(Arc::new(level))
    }

    /// Every role is found before any is read, because each one's imports see the others' variables.
    fn listed_roles(&mut self, level: &Arc<Level>) -> Result<Vec<Step>> {
        let Some(setting) = level.keywords.get(Keyword::Roles) else { return Ok(Vec::new()) };
        for entry in entries_of(&setting.value, "roles", setting.origin.as_ref())? {
            let role = self.role_entry(entry).and_then(|request| self.role(request, level, &[]));
            let role = self.keep(role.map_err(|error| error.at(setting.origin.as_ref())));
            self.roles.extend(role);
        }
        let mut steps = Vec::new();
        for role in self.roles.clone() {
            let read = self.role_steps(&role, level);
            steps.extend(self.keep(read).into_iter().flatten());
        }
        Ok(steps)
    }

    fn gathering_task(&mut self, entry: &Map, level: &Arc<Level>) -> Arc<Task> {
        let options = [Keyword::GatherSubset, Keyword::GatherTimeout, Keyword::FactPath];
        let arguments =
            options.iter().filter_map(|option| Some((option.name(), level.keywords.value(*option)?)));
        let arguments = arguments.collect::<Map>().at(entry.origin.clone());
        // In a tagged play, gathering goes with the play's tags.
        self.implicit_task("Gathering Facts", "gather_facts", arguments, level.tags.is_empty(), level)
    }

    /// `validate_argspec` checks the play's variables against `NAME.meta.yml` beside the playbook.
    fn play_argument_check(&mut self, level: &Arc<Level>, file: Option<&Path>) -> Result<Option<Arc<Task>>> {
        let (Some(setting), Some(file)) = (level.keywords.get(Keyword::ValidateArgspec), file) else {
            return Ok(None);
        };
        let origin = setting.origin.as_ref();
        let chosen = self.render(&setting.value, level)?;
        let name = match chosen {
            Value::Omit => return Ok(None),
            _ if !chosen.is_truthy() => return Ok(None),
            Value::Bool(_) => {
                self.render(level.keywords.value(Keyword::Name).unwrap_or(&Value::Null), level)?.to_string()
            }
            name => name.to_string(),
        };
        let paths = ["meta.yml", "meta.yaml"].map(|extension| file.with_extension(extension));
        let [usual, _] = &paths;
        let path = paths.iter().find(|path| path.is_file()).unwrap_or(usual);
        let document = self.playbooks.loader.yaml(path).map_err(|error| error.at(origin))?;
        let specification =
            document.get("argument_specs").and_then(|all| all.get(&name)).ok_or_else(|| {
                Diagnostic::syntax(format!("{} has no argument specification named `{name}`", path.display()))
                    .at(origin)
            })?;
        let subject = Map::new().with("type", "play").with("name", &name).with("path", path.as_path());
        Ok(Some(self.validation_task(&name, specification, None, subject, level)))
    }
}
