//! The steps of a sync, in order.

use std::fs::File;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::collections::Collections;
use super::contents::{Contents, take_turn};
use super::layout::Layout;
use super::lock::Lock;
use super::python::{Choices, Environment, Python};
use super::survey::{Survey, survey};
use super::workspace::{Item, Workspace};
use crate::config::{self, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::collection::{self, Name};
use crate::galaxy::{Access, Fetcher, Requirements, Staging};
use crate::value::{PathText, to_path};
use crate::vault::Vault;

type Outcome<T> = Result<T, Vec<Diagnostic>>;

pub struct Request {
    pub here: PathBuf,
    pub playbooks: Vec<PathBuf>,
    /// Besides those that are found.
    pub requirements: Vec<PathBuf>,
    pub choices: Choices,
    pub upgrade: bool,
    /// Fail rather than change the lock file.
    pub locked: bool,
    pub dry_run: bool,
}

struct Sync<'a> {
    workspace: &'a Workspace<'a>,
    vault: &'a Vault,
    collections: Collections<'a>,
    python: Python<'a>,
    contents: Contents,
    /// The collections that are used, and that no server has.
    lacking: Vec<Name>,
}

pub fn run(settings: &Settings, vault: &Vault, access: Access, request: &Request) -> Outcome<()> {
    for playbook in &request.playbooks {
        File::open(playbook).map_err(|error| Diagnostic::io("read", playbook, &error))?;
    }
    let layout = Layout::find(&request.here, request.playbooks.clone());
    let Layout { synced, playbooks, .. } = &layout;
    let fetcher = Fetcher::new(settings, access, synced.root.clone())?;
    let old = Lock::read(&synced.lock())?;
    let remembered =
        old.requirements.iter().map(|file| synced.root.join(to_path(file))).filter(|file| file.exists());
    let files: IndexSet<_> =
        remembered.chain(layout.requirements_files()).chain(request.requirements.clone()).collect();
    if playbooks.is_empty() && files.is_empty() && !synced.lock().exists() && !request.choices.wants_python()
    {
        let message = format!("{} has no playbook and no requirements file", synced.root.display());
        return Err(Diagnostic::new(message).hint("name one, as in `rplay sync deploy/site.yml`").into());
    }
    let listed = read_all(&files, &synced.root)?;
    // A dry run leaves no trace in the project.
    let _turn = if request.dry_run { None } else { Some(take_turn(synced, &fetcher)?) };
    let staging =
        Staging::inside(&if request.dry_run { tempfile::env::temp_dir() } else { synced.folder() })?;
    let mut pins = old.clone();
    if request.upgrade {
        pins.forget_versions();
    }
    let workspace =
        Workspace { settings, layout: &layout, fetcher: &fetcher, staging: &staging, lock: &pins };
    let unlisted = old.unlisted.iter().filter_map(|name| Name::parse(name)).collect();
    let mut sync = Sync {
        workspace: &workspace,
        vault,
        collections: Collections::new(&workspace),
        python: Python::new(&workspace, &request.choices)?,
        contents: Contents { unlisted, ..Contents::default() },
        lacking: Vec::new(),
    };
    workspace.announce(&listed, &sync.contents.unlisted, &sync.collections);
    if request.dry_run {
        return sync.foresee(&listed);
    }
    let survey = sync.fetch(&listed)?;
    let mut lock = sync.contents.lock();
    lock.requirements = files.iter().map(|file| layout.relative(file).to_text().into_owned()).collect();
    let is_new = lock != old || !synced.lock().exists();
    if request.locked && is_new {
        let message = format!("{} does not have all that the project needs now", synced.lock().display());
        return Err(Diagnostic::new(message).hint("run `rplay sync` without --locked, and commit it").into());
    }
    sync.contents.install(&workspace, is_new.then_some(&lock))?;
    sync.conclude(&survey)
}

fn read_all(files: &IndexSet<PathBuf>, root: &Path) -> Result<Requirements> {
    let mut all = Requirements::default();
    for file in files {
        let Requirements { roles, collections } = Requirements::read(file, root)?;
        all.roles.extend(roles);
        all.collections.extend(collections);
    }
    // A project that is a collection lists them in its `galaxy.yml`.
    for (name, version) in collection::Manifest::read(root).iter().flat_map(|manifest| &manifest.dependencies)
    {
        all.collections.push(collection::Requirement::of(name, Some(version), root, None)?);
    }
    Ok(all)
}

impl Sync<'_> {
    fn say(&self, line: impl AsRef<str>) {
        self.workspace.fetcher.progress.say(line);
    }

    /// Says what else the playbooks need, as far as that shows without a download.
    fn foresee(&self, listed: &Requirements) -> Outcome<()> {
        let Workspace { settings, layout, .. } = *self.workspace;
        let Survey { uses, .. } = survey(settings, self.vault, &layout.playbooks, &layout.synced)?;
        let has_unseen_source = listed
            .collections
            .iter()
            .any(|it| matches!(it, collection::Requirement::Direct(..)) && !self.collections.has(it));
        let is_known = |name: &Name| {
            let is_listed = |it: &collection::Requirement| matches!(it, collection::Requirement::Galaxy(it) if it.name == *name);
            listed.collections.iter().any(is_listed)
                || self.collections.is_own(name)
                || self.workspace.lock.collections.iter().any(|pin| pin.name == name.to_string())
        };
        for name in
            uses.collections.iter().filter_map(|name| Name::parse(name)).filter(|name| !is_known(name))
        {
            if has_unseen_source {
                self.say(format!("Will fetch the collection {name}, unless a source above has it"));
            } else {
                self.workspace.announce_unlisted(&name);
            }
        }
        self.python.foresee(uses.python.as_deref())?;
        self.say("Nothing was fetched. What is missing may bring further needs.");
        Ok(())
    }

    /// Fetches and looks in turn, since a collection may use another, and only ansible-core knows where a
    /// module with a short name has moved to.
    fn fetch(&mut self, listed: &Requirements) -> Outcome<Survey> {
        let Workspace { settings, layout, fetcher, .. } = *self.workspace;
        if fetcher.settings.has_keyring {
            return Err(Diagnostic::new("`gpg_keyring` is set, but rplay cannot verify signatures")
                .hint("set ANSIBLE_GALAXY_DISABLE_GPG_VERIFY=true to go by checksums alone")
                .into());
        }
        self.contents.roles = self.workspace.roles(&listed.roles)?;
        self.collections.require(&listed.collections)?;
        self.contents.unlisted.retain(|name| !self.collections.is_own(name));
        let itself = self.collections.own.iter().find(|(_, folder)| *folder == layout.synced.root);
        self.contents.own_name = itself.map(|(manifest, _)| manifest.name.clone());
        let mut has_news = true;
        loop {
            if has_news {
                self.contents.collections =
                    self.collections.get(&self.contents.unlisted, self.python.release())?;
            }
            let survey =
                survey(settings, self.vault, &layout.playbooks, &self.contents.view(self.workspace)?)?;
            has_news = self.add_unlisted(&survey)?;
            if has_news {
                continue;
            }
            let fetched = self.contents.collections.iter().map(|item| item.folder.as_path());
            let folders: Vec<_> =
                fetched.chain(self.collections.own.iter().map(|(_, folder)| &**folder)).collect();
            match self.python.provide(
                survey.uses.python.as_deref(),
                &folders,
                self.contents.environment.as_ref(),
            )? {
                Some(environment) => self.contents.environment = Some(environment),
                None => return Ok(survey),
            }
        }
    }

    /// Says whether there are new ones.
    fn add_unlisted(&mut self, survey: &Survey) -> Result<bool> {
        let before = self.contents.unlisted.len();
        for name in survey.uses.collections.iter().filter_map(|name| Name::parse(name)) {
            if self.collections.is_own(&name)
                || self.lacking.contains(&name)
                || self.contents.collections.iter().any(|item| item.pin.name == name.to_string())
            {
                continue;
            }
            if self.collections.is_on_a_server(&name)? {
                self.workspace.announce_unlisted(&name);
                self.contents.unlisted.push(name);
            } else {
                self.lacking.push(name);
            }
        }
        Ok(self.contents.unlisted.len() > before)
    }

    fn conclude(&self, survey: &Survey) -> Outcome<()> {
        let Workspace { settings, layout, fetcher, .. } = *self.workspace;
        self.collections.warn_of_hidden(&self.contents.collections);
        for role in &survey.uses.missing_roles {
            let warning =
                Diagnostic::new(format!("the role {role} is not in the project, nor in a requirements file"));
            fetcher.progress.warn(&warning.hint("add it to requirements.yml"));
        }
        if let (Some(fault), true) = (survey.faults.first(), survey.uses.missing_roles.is_empty()) {
            let note = "`rplay lint` lists all such faults; what does not load may have further needs";
            fetcher.progress.warn(&fault.clone().note(note, None));
        }
        if layout.playbooks.is_empty() {
            let warning =
                Diagnostic::new("no playbook was found, so only what is listed or locked was fetched");
            fetcher.progress.warn(&warning.hint("name one, as in `rplay sync deploy/site.yml`"));
        }
        let count = |items: &[Item], noun| {
            format!("{} {noun}{}", items.len(), if items.len() == 1 { "" } else { "s" })
        };
        let python = self.contents.environment.as_ref().map_or("no Python".into(), Environment::to_string);
        let (roles, collections) =
            (count(&self.contents.roles, "role"), count(&self.contents.collections, "collection"));
        self.say(format!("{} has {roles}, {collections} and {python}", layout.synced.folder().display()));
        let (installed, mut errors) = (config::Collections::new(settings, &[]), Vec::new());
        for name in &self.lacking {
            let problem =
                Diagnostic::new(format!("the project uses the collection {name}, which no server has"))
                    .hint("say in requirements.yml where it comes from");
            match installed.root_in_sight(&name.to_string()) {
                Some(root) => {
                    fetcher.progress.warn(&problem.note(format!("runs here take {}", root.display()), None))
                }
                None => errors.push(problem),
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}
