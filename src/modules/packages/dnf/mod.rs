//! The `dnf` module, which also drives `yum` and `dnf5`.

mod options;

use options::Transaction;

use super::rpm::{self, Package};
use super::versions;
use crate::host::{Command, Output};
use crate::modules::network::http::Scratch;
use crate::modules::prelude::*;
use crate::modules::tools::{Options, complaint, failure, refuse};

choices! {
    enum State { Present = "present" | "installed", Absent = "absent" | "removed", Latest = "latest" }
}

parameters! {
    /// Installs, upgrades or removes RPM packages. Tested with dnf 4; not with yum 3 or dnf5.
    #[needs = "`rpm`, and `dnf` or `yum`"]
    #[unsupported("list")]
    #[removed("install_repoquery")]
    #[exclusive("best", "nobest")]
    pub struct Dnf {
        /// The packages: names with or without a version, `@groups`, capabilities, or paths and URLs of files.
        #[aliases("pkg")]
        name: Vec<String>,
        /// What should become of them. By default `present`, or `absent` with `autoremove`.
        state: Option<State>,
        /// Refresh the metadata first.
        #[aliases("expire-cache")]
        update_cache: bool = false,
        /// Allow an older version to replace a newer one.
        allow_downgrade: bool = false,
        /// With `latest`, do not install packages that are missing.
        update_only: bool = false,
        /// With `latest`, take only security updates.
        security: bool = false,
        /// With `latest`, take only bug fixes.
        bugfix: bool = false,
        /// Check the certificate of a package's URL.
        validate_certs: bool = true,
        transaction: Transaction,
        /// Has no effect: the program waits for its lock itself.
        #[name = "lock_timeout"]
        _lock_timeout: Option<i64>,
        /// Has no effect: the first of `dnf`, `dnf5` and `yum` that the host has is used.
        #[name = "use_backend"]
        _use_backend: Option<String>,
    }
}

impl Module for Dnf {
    async fn run(mut self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let names = self.name.iter().flat_map(|names| names.split(',')).map(str::trim);
        self.name = names.filter(|name| !name.is_empty()).map(String::from).collect();
        let is_several = |name: &str| name.contains(' ') && !name.contains(['@', '>', '<', '=', '/', '(']);
        if let Some(name) = self.name.iter().find(|name| name.starts_with('-') || is_several(name)) {
            return refuse(format!(
                "`{name}` is not one package: give a list, or separate names with commas"
            ));
        }
        if self.update_cache {
            let expire = self.transaction.command("clean", false).arg("expire-cache");
            task.apply(vec![expire, self.transaction.command("makecache", false)]).await?;
        }
        if !self.name.iter().any(|name| name.contains("://")) {
            return self.transact(task).await;
        }
        let scratch = Scratch::new(task, None).await?;
        let outcome = self.download_and_transact(task, &scratch).await;
        scratch.close(task, outcome).await
    }
}

impl Dnf {
    fn state(&self) -> State {
        self.state.unwrap_or(if self.transaction.autoremove { State::Absent } else { State::Present })
    }

    async fn download_and_transact(
        &mut self,
        task: &ModuleContext,
        scratch: &Scratch,
    ) -> ModuleResult<TaskResult> {
        for (index, name) in self.name.iter_mut().enumerate().filter(|(_, name)| name.contains("://")) {
            *name =
                scratch.download(task, name, &format!("{index}.rpm"), self.validate_certs).await?.to_string();
        }
        self.transact(task).await
    }

    /// The database before and after says what changed; in check mode dnf's own forecast does.
    async fn transact(&self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let before = rpm::installed(task, self.transaction.root()).await?;
        let commands = self.plan(task, &before).await?;
        let is_forecast = task.check_mode || self.transaction.download_only;
        let (mut results, mut has_run) = (Vec::new(), false);
        for command in commands {
            let output = task.host.run(if is_forecast { command } else { command.transaction() }).await?;
            let forecast = forecast(&output);
            // Declining the transaction counts as a failure.
            if !output.succeeded() && (!task.check_mode || forecast.is_empty()) {
                return Err(self.explain(&output));
            }
            results.extend(forecast.into_iter().filter(|_| is_forecast));
            has_run = true;
        }
        if has_run && !is_forecast {
            let after = rpm::installed(task, self.transaction.root()).await?;
            results
                .extend(after.iter().filter(|it| !before.contains(it)).map(|it| format!("Installed: {it}")));
            results.extend(before.iter().filter(|it| !after.contains(it)).map(|it| format!("Removed: {it}")));
        }
        let message = match (results.is_empty(), task.check_mode) {
            (true, _) if self.update_cache && self.name.is_empty() => "Cache updated",
            (true, _) => "Nothing to do",
            (false, true) => "Check mode: No changes made, but would have if not in check mode",
            (false, false) => "",
        };
        Ok(TaskResult::changed(!results.is_empty())
            .with("msg", message)
            .with("rc", 0)
            .with("results", Value::list(results)))
    }

    fn explain(&self, output: &Output) -> ModuleError {
        let said = output.stdout_text() + output.stderr_text();
        let missing = said.lines().filter_map(|line| line.strip_prefix("No match for argument: "));
        let missing: Vec<_> = missing.map(|name| format!("No package {name} available.")).collect();
        if missing.is_empty() {
            return failure(complaint(output), output);
        }
        let outcome = TaskResult::failed("Failed to install some of the specified packages").with("rc", 1);
        outcome.with("failures", Value::list(missing)).with("results", Vec::new()).into()
    }

    async fn plan(&self, task: &ModuleContext, installed: &[Package]) -> ModuleResult<Vec<Command>> {
        let mut verbs = indexmap::IndexMap::<&str, Vec<String>>::new();
        for name in &self.name {
            let step = if name.ends_with(".rpm") {
                let package = rpm::in_file(task, name).await?;
                package.and_then(|package| self.step_for_file(name, &package, installed))
            } else {
                self.step_for_name(name, installed).map(|verb| (verb, name.clone()))
            };
            if let Some((verb, argument)) = step {
                verbs.entry(verb).or_default().push(argument);
            }
        }
        if self.transaction.autoremove && self.state() == State::Absent {
            verbs.entry("autoremove").or_default();
        }
        let command = |(verb, names): (&str, Vec<String>)| {
            let command = self.transaction.command(verb, task.check_mode);
            let command = command.flag("--security", self.security && verb == "upgrade");
            command
                .flag("--bugfix", self.bugfix && verb == "upgrade")
                .args(names.into_iter().filter(|it| verb != "upgrade" || it != "*"))
        };
        Ok(verbs.into_iter().map(command).collect())
    }

    fn step_for_name(&self, name: &str, installed: &[Package]) -> Option<&'static str> {
        let is_there = installed.iter().any(|package| package.is_named(name));
        let is_older = !is_there && installed.iter().any(|package| package.is_newer_than_named(name));
        match self.state() {
            State::Absent => Some("remove"),
            State::Latest if is_there || name == "*" => Some("upgrade"),
            _ if is_older => self.allow_downgrade.then_some("downgrade"),
            _ if self.update_only => None,
            // More packages than those installed may match a pattern.
            _ => (!is_there || name.contains('*')).then_some("install"),
        }
    }

    fn step_for_file(
        &self,
        path: &str,
        package: &Package,
        installed: &[Package],
    ) -> Option<(&'static str, String)> {
        let kin = installed.iter().filter(|it| it.name == package.name && it.has_arch_of(package));
        let order = kin
            .map(|it| versions::rpm(&package.edition(), &it.edition()))
            .min_by_key(|order| (order.is_ne(), *order));
        match order {
            _ if self.state() == State::Absent => order.map(|_| ("remove", package.to_string())),
            Some(order) if order.is_lt() => self.allow_downgrade.then(|| ("downgrade", path.into())),
            Some(order) => order.is_gt().then(|| ("install", path.into())),
            None => (!self.update_only).then(|| ("install", path.into())),
        }
    }
}

/// The packages in the table that dnf prints before it asks.
fn forecast(output: &Output) -> Vec<String> {
    let text = output.stdout_text();
    let Some((table, _)) = text.split_once("Transaction Summary") else { return Vec::new() };
    let (mut results, mut action, mut cells) = (Vec::new(), None, Vec::new());
    for line in table.lines().filter(|line| !line.trim_start().starts_with("replacing")) {
        if !line.starts_with(' ') {
            let headings = [
                ("Install", "Installed"),
                ("Upgrad", "Installed"),
                ("Updat", "Installed"),
                ("Downgrad", "Installed"),
                ("Remov", "Removed"),
            ];
            action = headings
                .iter()
                .find(|(start, _)| line.starts_with(start) && line.ends_with(':'))
                .map(|(_, action)| *action);
            cells.clear();
        } else if let Some(action) = action {
            // A long name pushes the rest of its row to the next line.
            cells.extend(line.split_whitespace());
            if let [name, arch, version, _repository, _size, ..] = cells[..] {
                results.push(format!("{action}: {name}-{version}.{arch}"));
                cells.clear();
            }
        }
    }
    results
}
