//! Chooses the releases of Ansible and Python, and has an environment made if none fits.

use std::cell::{LazyCell, OnceCell};
use std::collections::BTreeSet;
use std::path::Path;

use super::environment::{Environment, Sweeper};
use super::installer::{Installer, Tool};
use super::libraries::{Libraries, Library, normal_name};
use super::releases::{Interpreter, RELEASES, ansible_minor, minor_of, pythons_for};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::galaxy::Range;
use crate::sync::lock;
use crate::sync::workspace::Workspace;

/// What the flags say. The lock file remembers it.
pub struct Choices {
    /// A release such as `2.16`, or a version such as `2.16.14`.
    pub ansible: Option<String>,
    /// A release such as `3.12`, or a program.
    pub python: Option<String>,
    pub with: Vec<String>,
    pub without: Vec<String>,
}

impl Choices {
    pub fn wants_python(&self) -> bool {
        self.ansible.is_some() || self.python.is_some() || !self.with.is_empty()
    }
}

pub struct Python<'a> {
    workspace: &'a Workspace<'a>,
    choices: &'a Choices,
    locked: Option<&'a lock::Python>,
    /// The Python that `--python` names.
    named: Option<Interpreter>,
    /// The release of ansible-core, as it goes into the lock file, and its minor number.
    ansible: OnceCell<(String, u64)>,
    on_path: LazyCell<Vec<Interpreter>>,
    tool: LazyCell<Tool>,
    sweeper: OnceCell<Sweeper>,
}

impl<'a> Python<'a> {
    pub fn new(workspace: &'a Workspace<'a>, choices: &'a Choices) -> Result<Self> {
        let mut python = Self {
            workspace,
            choices,
            locked: workspace.lock.python.as_ref(),
            named: None,
            ansible: OnceCell::new(),
            on_path: LazyCell::new(Interpreter::all),
            tool: LazyCell::new(Tool::find),
            sweeper: OnceCell::new(),
        };
        python.named = choices.python.as_deref().map(|written| python.find_named(written)).transpose()?;
        if let Some(written) = choices.ansible.as_ref().or(python.locked.map(|locked| &locked.ansible)) {
            let minor = ansible_minor(written)?;
            if choices.ansible.is_some() || python.named.iter().all(|named| fits(minor, named.minor)) {
                python.ansible = (written.clone(), minor).into();
            }
        }
        if let Some(bad) = choices.with.iter().find(|written| Library::parse(written).is_none()) {
            return Err(Diagnostic::of(Kind::Usage, format!("`{bad}` is not a library's name")));
        }
        if choices.wants_python() {
            python.interpreter()?;
        }
        Ok(python)
    }

    /// The release of ansible-core 2 that the project has, or would get.
    pub fn release(&self) -> u64 {
        self.ansible().1
    }

    pub fn foresee(&self, reason: Option<&str>) -> Result<()> {
        let installed = Environment::installed(&self.workspace.layout.synced);
        let is_current =
            installed.is_some_and(|it| Some(&it.locked) == self.locked) && !self.choices.wants_python();
        if self.is_needed(reason) && !is_current {
            self.announce(&self.wanted(&[])?, &self.interpreter()?, reason);
        }
        Ok(())
    }

    /// An environment with the libraries of these collections, unless none is needed or `present` will do.
    pub fn provide(
        &self,
        reason: Option<&str>,
        collections: &[&Path],
        present: Option<&Environment>,
    ) -> Result<Option<Environment>> {
        let Workspace { layout, fetcher, staging, .. } = *self.workspace;
        self.sweeper.get_or_init(|| Sweeper(layout.synced.clone()));
        if !self.is_needed(reason) && present.is_none() {
            return Ok(None);
        }
        let mut wanted = self.wanted(collections)?;
        if present.is_some_and(|present| present.locked.requires == wanted.requires) {
            return Ok(None);
        }
        let is_same_python = |earlier: &&lock::Python| earlier.python == wanted.python;
        let earlier = present.map(|present| &present.locked).or(self.locked).filter(is_same_python);
        if let Some(earlier) = earlier.filter(|earlier| earlier.requires == wanted.requires) {
            wanted.packages.clone_from(&earlier.packages);
        }
        if let Some(installed) = Environment::installed(&layout.synced)
            && (&installed.locked.python, &installed.locked.packages) == (&wanted.python, &wanted.packages)
            && self.choices.python.is_none()
        {
            return Ok(Some(Environment { locked: wanted, ..installed }));
        }
        let (interpreter, folder) = (self.interpreter()?, Environment::new_folder(&layout.synced)?);
        self.announce(&wanted, &interpreter, reason);
        self.libraries(collections)?.refused.iter().for_each(|warning| fetcher.progress.warn(warning));
        let installer = Installer { tool: *self.tool, environment: &folder, fetcher, staging };
        installer.create(&interpreter)?;
        if wanted.packages.is_empty() {
            let earlier = earlier.filter(|earlier| earlier.ansible == wanted.ansible);
            wanted.packages =
                installer.resolve(&wanted.requires, earlier.map_or(&[], |earlier| &earlier.packages))?;
        }
        fetcher.progress.say(format!("Installing {} Python packages", wanted.packages.len()));
        installer.install(&wanted.packages)?;
        Ok(Some(Environment { folder, locked: wanted }))
    }

    fn is_needed(&self, reason: Option<&str>) -> bool {
        reason.is_some() || self.locked.is_some() || self.choices.wants_python()
    }

    fn announce(&self, wanted: &lock::Python, interpreter: &Interpreter, reason: Option<&str>) {
        let progress = &self.workspace.fetcher.progress;
        let tool = if *self.tool == Tool::Uv { "uv" } else { "pip" };
        let reason = reason.map(|reason| format!(", because of {reason}")).unwrap_or_default();
        let (ansible, minor) = (&wanted.ansible, interpreter.minor);
        progress.say(format!("Will fetch ansible-core {ansible} for Python 3.{minor} with {tool}{reason}"));
        if let [_, libraries @ ..] = &wanted.requires[..]
            && !libraries.is_empty()
        {
            progress.say(format!("Will fetch the Python libraries {}", libraries.join(", ")));
        }
        if std::env::var_os("RPLAY_PYTHON").is_some_and(|python| !python.is_empty()) {
            progress.warn(&Diagnostic::new("runs do not use this ansible-core while RPLAY_PYTHON is set"));
        }
    }

    /// What the lock file should say, but for the packages.
    fn wanted(&self, collections: &[&Path]) -> Result<lock::Python> {
        let name_of =
            |written: &String| Library::parse(written).map_or_else(|| normal_name(written), |it| it.name);
        // A flag undoes what the other one said about the same library earlier.
        let merged = |earlier: Option<&Vec<String>>, given: &[String]| -> Vec<String> {
            let mentioned: Vec<_> =
                self.choices.with.iter().chain(&self.choices.without).map(name_of).collect();
            let kept = earlier.into_iter().flatten().filter(|written| !mentioned.contains(&name_of(written)));
            kept.chain(given).cloned().collect::<BTreeSet<_>>().into_iter().collect()
        };
        let with = merged(self.locked.map(|locked| &locked.with), &self.choices.with);
        let without = merged(self.locked.map(|locked| &locked.without), &self.choices.without);
        let mut libraries = self.libraries(collections)?.found;
        libraries.retain(|library| {
            !library.is_left_out() && !without.iter().any(|it| name_of(it) == library.name)
        });
        libraries.extend(
            with.iter().filter_map(|it| Library::parse(it)).filter(|it| it.to_string() != "ansible-core"),
        );
        let (ansible, minor) = self.ansible();
        let core =
            format!("ansible-core=={ansible}{}", if *ansible == format!("2.{minor}") { ".*" } else { "" });
        let libraries: BTreeSet<_> = libraries.iter().map(Library::to_string).collect();
        let python = match self.locked_python() {
            Some(minor) => minor,
            None => self.interpreter()?.minor,
        };
        Ok(lock::Python {
            ansible: ansible.clone(),
            python: format!("3.{python}"),
            with,
            without,
            requires: [core].into_iter().chain(libraries).collect(),
            packages: Vec::new(),
        })
    }

    fn libraries(&self, collections: &[&Path]) -> Result<Libraries> {
        let (root, mut libraries) = (self.workspace.layout.synced.root.as_path(), Libraries::default());
        for folder in collections.iter().copied().filter(|folder| *folder != root).chain([root]) {
            libraries.add_folder(folder)?;
        }
        Ok(libraries)
    }

    /// Unless it is chosen or locked: the newest that the project's `requirements.txt` allows and a Python here runs.
    fn ansible(&self) -> &(String, u64) {
        self.ansible.get_or_init(|| {
            let pythons = self.named.as_ref().map_or_else(|| &self.on_path[..], std::slice::from_ref);
            let listed = self.libraries(&[]).map(|libraries| libraries.found).unwrap_or_default();
            let is_allowed = |minor: u64| listed.iter().all(|library| allows(library, minor));
            let rank = |minor: &u64| {
                let runs_here = pythons.iter().any(|python| fits(*minor, python.minor));
                // uv can fetch another Python.
                let is_possible = runs_here || (self.named.is_none() && *self.tool == Tool::Uv);
                (is_possible, is_allowed(*minor), runs_here, *minor)
            };
            let minor =
                RELEASES.map(|(minor, _)| minor).into_iter().max_by_key(rank).unwrap_or(RELEASES[0].0);
            (format!("2.{minor}"), minor)
        })
    }

    fn locked_python(&self) -> Option<u64> {
        let minor = minor_of(&self.locked?.python, "3")?;
        (self.named.is_none() && fits(self.release(), minor)).then_some(minor)
    }

    fn find_named(&self, written: &str) -> Result<Interpreter> {
        let Some(minor) = minor_of(written, "3") else {
            return Interpreter::ask(written).ok_or_else(|| {
                Diagnostic::of(Kind::Usage, format!("`{written}` is not a Python 3 that runs"))
            });
        };
        self.find(minor).ok_or_else(|| {
            Diagnostic::new(format!("there is no Python 3.{minor} on PATH"))
                .hint("install it, or install uv, which can fetch it, or give its path")
        })
    }

    fn find(&self, minor: u64) -> Option<Interpreter> {
        let found = self.on_path.iter().find(|python| python.minor == minor).cloned();
        found.or_else(|| {
            (*self.tool == Tool::Uv).then(|| Interpreter { program: format!("3.{minor}").into(), minor })
        })
    }

    /// The named Python, or the locked one, or another that can run this ansible-core.
    fn interpreter(&self) -> Result<Interpreter> {
        let release = self.release();
        let range = pythons_for(release).unwrap_or(0..=0);
        let on_path = || self.on_path.iter().find(|python| range.contains(&python.minor)).cloned();
        let found = match &self.named {
            Some(named) => Some(named.clone()),
            None => self
                .locked_python()
                .and_then(|it| self.find(it))
                .or_else(on_path)
                .or_else(|| self.find(*range.end())),
        };
        found.filter(|python| range.contains(&python.minor)).ok_or_else(|| {
            let but = self
                .named
                .as_ref()
                .map_or("there is none on PATH".into(), |it| format!("not 3.{}", it.minor));
            Diagnostic::new(format!(
                "ansible-core 2.{release} needs Python 3.{} to 3.{}, and {but}",
                range.start(),
                range.end()
            ))
            .hint("install uv, which can fetch a Python, or choose with `--python` and `--ansible-core`")
        })
    }
}

fn fits(ansible: u64, python: u64) -> bool {
    pythons_for(ansible).is_some_and(|pythons| pythons.contains(&python))
}

/// Whether a line of `requirements.txt` allows ansible-core `2.minor`. The `ansible` package 9 has 2.16, and so on.
fn allows(library: &Library, minor: u64) -> bool {
    let Ok(range) = Range::parse(&library.rest) else { return true };
    match library.name.as_str() {
        "ansible-core" => range.allows_ansible(minor),
        "ansible" => range.allows_major(minor - 7),
        _ => true,
    }
}
