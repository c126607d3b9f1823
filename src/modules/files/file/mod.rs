//! `file`: what kind of thing a path is, and its attributes.

mod links;
mod recurse;
mod times;

use times::Times;

use super::saved::state_of;
use super::{FileAttributes, Saved, file_fields};
use crate::diagnostic::Kind;
use crate::host::{Change, FileInfo, FileKind, Inspect, MakeFolder, Remove, SetAttributes, Touch, Walk};
use crate::modules::prelude::*;
use crate::modules::result::diff_field;

parameters! {
    /// Makes or removes a folder, a link or an empty file, or sets the attributes of a path.
    #[sets_no_variables]
    #[files(Manages("path"))]
    #[unsupported("_diff_peek")]
    pub struct File {
        /// The path to manage.
        #[aliases("dest", "name")]
        path: HostPath,
        /// What it should be. `file` creates nothing. By default it stays what it is.
        state: Option<State>,
        /// What a link leads to.
        src: Option<HostPath>,
        /// Make a link even if its target is missing or a file is in the way.
        force: bool = false,
        /// Set the attributes of what a link leads to.
        follow: bool = true,
        /// Set the attributes of everything in a folder too.
        recurse: bool = false,
        times: Times,
        attributes: FileAttributes,
    }
}

choices! {
    enum State {
        Absent = "absent",
        Directory = "directory",
        File = "file",
        Hard = "hard",
        Link = "link",
        Touch = "touch",
    }
}

const SRC_NEEDS_A_LINK: &str = "src option requires state to be 'link' or 'hard'";

/// What is at the path, and what it leads to: the same unless it is a link.
struct Found {
    itself: Option<FileInfo>,
    target: Option<FileInfo>,
}

impl Module for File {
    async fn run(mut self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.attributes.check()?;
        self.src = self.src.filter(|src| !src.is_empty());
        if self.src.is_some() && self.state.is_some_and(|state| !matches!(state, State::Link | State::Hard)) {
            task.old_usage(SRC_NEEDS_A_LINK, "leave `src` out, or give it as `omit` for other states")?;
            self.src = None;
        }
        if self.state == Some(State::Absent) && self.path.ends_with('/') {
            self.refuse_link_with_slash(task).await?;
        }
        if let Some(outcome) = self.without_looking(task).await? {
            return Ok(outcome);
        }
        let mut found = self.look(task).await?;
        if let (Some(src), Some(State::Hard)) = (&self.src, self.state)
            && found.target.as_ref().is_some_and(|file| file.kind == FileKind::Folder)
        {
            self.path = self.path.join(src.name());
            found = self.look(task).await?;
        }
        let state = self.state.unwrap_or(match state_of(found.itself.as_ref()) {
            "absent" if self.recurse => State::Directory,
            "directory" => State::Directory,
            "link" => State::Link,
            "hard" => State::Hard,
            _ => State::File,
        });
        task.warn_of_unknown_accounts(&self.attributes, found.target.as_ref()).await?;
        let subject = file_fields(found.itself.as_ref()).with("path", self.path.as_str());
        self.bring_to(state, found, task)
            .await
            .map_err(|error| ModuleError::from(error).with_fields(&subject))
    }

    fn foresee(self) -> Vec<Look> {
        let target = self.src.map(|src| self.path.parent().join(&src));
        [self.path].into_iter().chain(target).map(Look::at).collect()
    }
}

impl File {
    async fn bring_to(&self, state: State, found: Found, task: &ModuleContext) -> Result<TaskResult> {
        self.check_parameters(state)?;
        match state {
            State::Absent => self.remove(found.itself, task).await,
            State::Directory => self.folder(found, task).await,
            State::File => self.plain_file(found, task).await,
            State::Touch => self.touch(found, task).await,
            State::Link => self.symbolic_link(found, task).await,
            State::Hard => self.hard_link(found, task).await,
        }
    }

    fn check_parameters(&self, state: State) -> Result<()> {
        if self.recurse && state != State::Directory {
            return Err(Diagnostic::new("recurse option requires state to be 'directory'"));
        }
        if self.src.is_some() && !matches!(state, State::Link | State::Hard) {
            return Err(Diagnostic::new(SRC_NEEDS_A_LINK));
        }
        Ok(())
    }

    /// Removing `link/` would empty the folder that it leads to, and leave the link.
    async fn refuse_link_with_slash(&self, task: &ModuleContext) -> Result<()> {
        let found = task.host.request(Inspect::new(self.path.trim_end_matches('/'))).await?;
        if found.is_some_and(|file| file.kind == FileKind::Link) {
            return Err(Diagnostic::new(format!("{} is a link, not a folder", self.path))
                .hint("leave out the `/` to remove the link"));
        }
        Ok(())
    }

    async fn look(&self, task: &ModuleContext) -> Result<Found> {
        let itself = task.host.request(Inspect::new(&self.path)).await?;
        let target = match &itself {
            Some(file) if file.kind == FileKind::Link && self.state != Some(State::Absent) => {
                // A link that goes in a circle leads nowhere, like one that dangles.
                let look = Inspect { resolve: true, ..Inspect::new(&self.path).following() };
                task.host.request(look).await.unwrap_or_default()
            }
            other => other.clone(),
        };
        Ok(Found { itself, target })
    }

    /// The common requests, which the host can judge for itself in one round trip.
    async fn without_looking(&self, task: &ModuleContext) -> Result<Option<TaskResult>> {
        let (path, wanted) = (self.path.clone(), &self.attributes);
        if task.check_mode || task.diff || self.recurse || self.times.is_given() || !wanted.labels.is_empty()
        {
            return Ok(None);
        }
        let for_anything =
            wanted.fixed(false).filter(|attributes| Some(attributes) == wanted.fixed(true).as_ref());
        let change = match (self.state, &self.src, wanted.fixed(true), for_anything) {
            (Some(State::Link), Some(src), ..) => return self.link_without_looking(src, task).await,
            (Some(State::Absent), None, ..) => match task.host.last_request(Remove { path }).await {
                Ok(change) => change,
                Err(error) => return self.unseen(error, task).await.map(Some),
            },
            (Some(State::Directory), None, Some(attributes), _) if self.follow => {
                task.host.last_request(MakeFolder { path, attributes }).await?
            }
            (None, None, _, Some(attributes)) => {
                task.host
                    .last_request(SetAttributes { path, attributes, follow: false, unless_link: true })
                    .await?
            }
            _ => return Ok(None),
        };
        Ok(self.outcome_of("path", change, task))
    }

    /// Ansible takes a path that the user cannot even look at to be absent.
    async fn unseen(&self, error: Diagnostic, task: &ModuleContext) -> Result<TaskResult> {
        if error.kind != Kind::Denied || task.host.request(Inspect::new(&self.path)).await.is_ok() {
            return Err(error);
        }
        task.warn(format!("Insufficient permissions to access {}. Treating as absent.", self.path));
        Ok(TaskResult::ok().with("path", self.path.as_str()).with("state", "absent"))
    }

    /// The result of a request that the host judged for itself, unless it declined.
    fn outcome_of(&self, key: &str, change: Change, task: &ModuleContext) -> Option<TaskResult> {
        let mut saved = Saved::new(&self.path, change).accepted().ok()?;
        let [before, after] = [&saved.change.before, &saved.change.after].map(|file| state_of(file.as_ref()));
        saved.difference.note("state", before, after);
        Some(self.outcome(key, &saved, task).with("state", after))
    }

    /// `key` is what the result calls the path.
    fn outcome(&self, key: &str, saved: &Saved, task: &ModuleContext) -> TaskResult {
        let outcome = saved.outcome().with(key, saved.path.as_str()).with_all(&saved.fields());
        let diff = saved.difference.with_path(&self.path);
        // Older releases returned it even without `--diff`.
        let is_returned =
            (task.diff || task.scope.is_legacy()) && (saved.changed || saved.change.after.is_some());
        let outcome = outcome.with_some("diff", is_returned.then(|| diff_field(&diff)));
        outcome.with_diff((task.diff && saved.changed).then_some(diff))
    }

    fn refuse(path: &HostPath, file: Option<&FileInfo>, message: String) -> TaskResult {
        TaskResult::failed(message).with("path", path.as_str()).with_all(&file_fields(file))
    }

    /// The path and file that the attributes are for.
    fn subject(&self, found: Found) -> (HostPath, Option<FileInfo>) {
        if !self.follow {
            return (self.path.clone(), found.itself);
        }
        let named =
            found.itself.and_then(|link| link.link_target).map(|target| self.path.parent().join(&target));
        let resolved = found.target.as_ref().and_then(|file| file.resolved.clone());
        (resolved.or(named).unwrap_or_else(|| self.path.clone()), found.target)
    }

    async fn settle(
        &self,
        path: &HostPath,
        file: FileInfo,
        touching: bool,
        task: &ModuleContext,
    ) -> Result<Saved> {
        let mut saved = task.settle_known(path, file, &self.attributes).await?;
        self.times.settle(&mut saved, touching, task).await?;
        Ok(saved)
    }

    /// What check mode says of something that would be made.
    fn foreseen(&self) -> Saved {
        Saved::new(&self.path, Change { replaced: true, ..Change::default() })
    }

    async fn remove(&self, file: Option<FileInfo>, task: &ModuleContext) -> Result<TaskResult> {
        let mut saved = Saved { changed: file.is_some(), ..self.foreseen() };
        saved.difference.note("state", state_of(file.as_ref()), "absent");
        if task.diff && file.as_ref().is_some_and(|file| file.kind == FileKind::Folder) {
            let tree = task
                .host
                .request(Walk { path: self.path.clone(), ..Walk::default() })
                .await?
                .unwrap_or_default();
            let paths = |folders| {
                let entries =
                    tree.entries.iter().filter(|(_, file)| (file.kind == FileKind::Folder) == folders);
                Value::list(entries.map(|(name, _)| self.path.join(name).to_string()))
            };
            saved.difference.note_gone(
                "path_content",
                Map::new().with("directories", paths(true)).with("files", paths(false)),
            );
        }
        let outcome = self.outcome("path", &saved, task).with("state", "absent");
        if task.check_mode {
            return Ok(outcome.with_all(&file_fields(file.as_ref())));
        }
        if saved.changed {
            task.host.last_request(Remove { path: self.path.clone() }).await?;
        }
        Ok(outcome)
    }

    async fn folder(&self, found: Found, task: &ModuleContext) -> Result<TaskResult> {
        let saved = match self.subject(found) {
            (path, Some(file)) if file.kind == FileKind::Folder => {
                let mut saved = self.settle(&path, file, false, task).await?;
                if self.recurse {
                    saved.changed |=
                        recurse::settle_below(&path, &self.attributes, &self.times, self.follow, task)
                            .await?;
                }
                saved
            }
            (path, Some(file)) => {
                let message = format!("{path} already exists as a {}", state_of(Some(&file)));
                return Ok(Self::refuse(&path, Some(&file), message));
            }
            (path, None) => self.new_folder(&path, task).await?,
        };
        Ok(self.outcome("path", &saved, task))
    }

    async fn new_folder(&self, path: &HostPath, task: &ModuleContext) -> Result<Saved> {
        let mut saved = self.foreseen();
        if !task.check_mode {
            let attributes = self.attributes.for_new(FileKind::Folder, task.umask().await?);
            let change = task.host.request(MakeFolder { path: path.clone(), attributes }).await?;
            saved = task.label(Saved::new(path, change).accepted()?, &self.attributes).await?;
            task.note_new_attributes(&mut saved, &self.attributes).await?;
            self.times.settle(&mut saved, false, task).await?;
        }
        saved.difference.note("state", "absent", "directory");
        Ok(saved)
    }

    async fn plain_file(&self, found: Found, task: &ModuleContext) -> Result<TaskResult> {
        match self.subject(found) {
            (path, Some(file)) if !matches!(file.kind, FileKind::Folder | FileKind::Link) => {
                Ok(self.outcome("path", &self.settle(&path, file, false, task).await?, task))
            }
            (path, file) => {
                let state = state_of(file.as_ref());
                let message = format!("file ({path}) is {state}, cannot continue");
                Ok(Self::refuse(&path, file.as_ref(), message).with("state", state))
            }
        }
    }

    async fn touch(&self, found: Found, task: &ModuleContext) -> Result<TaskResult> {
        let state = state_of(found.itself.as_ref());
        let link = found.itself.clone().filter(|file| self.follow && file.kind == FileKind::Link);
        let (path, existing) = self.subject(found);
        let is_new = existing.is_none();
        let file = match existing {
            None if task.check_mode => return Ok(TaskResult::changed(true).with("dest", self.path.as_str())),
            None => {
                let change =
                    task.host.request(Touch { path: path.clone(), create: true, ..Touch::default() }).await?;
                Saved::new(&path, change).accepted()?.change.after.unwrap_or_default()
            }
            Some(file) => file,
        };
        let mut saved = match self.settle(&path, file, true, task).await {
            Ok(saved) => saved,
            Err(error) if is_new => return task.host.request(Remove { path }).await.and(Err(error)),
            Err(error) => return Err(error),
        };
        saved.changed |= is_new;
        saved.change.after = link.or(saved.change.after);
        saved.difference.note("state", state, "touch");
        Ok(self.outcome("dest", &Saved { path: self.path.clone(), ..saved }, task))
    }
}
