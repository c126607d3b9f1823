//! The `dnf` module, which also drives `yum` and `dnf5`.

mod names;
mod options;
mod plan;
mod program;

use names::{Form, Resolver};
use options::{Answer, Transaction};
use plan::{Goal, Plan, State, Step};
use program::Program;

use super::rpm::{self, Package};
use crate::modules::prelude::*;
use crate::modules::scratch::Scratch;
use crate::modules::tools::{Options, checked, complaint, failure, refuse};

parameters! {
    /// Installs, upgrades or removes RPM packages. Tested with dnf 4; yum 3 and dnf5 only as stand-ins.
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
        /// Upgrade the packages, but do not install those that are missing.
        update_only: bool = false,
        /// With `latest`, take only security updates.
        security: bool = false,
        /// With `latest`, take only bug fixes.
        bugfix: bool = false,
        /// Check the certificate of a package's URL.
        validate_certs: bool = true,
        transaction: Transaction,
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

    /// The database before and after says what changed; in check mode the program's own forecast does.
    async fn transact(&self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let options = &self.transaction;
        let [program, listing] = task.run_all([Program::query(), rpm::listing(options.root())]).await?;
        let program = Program::of(program)?;
        let before: Vec<_> = checked(listing)?.stdout_text().lines().filter_map(Package::parse).collect();
        if self.update_cache && !task.check_mode {
            let command = |verb| options.command(program, verb, Answer::Yes);
            for command in [command("clean").arg("expire-cache"), command("makecache")] {
                checked(options.run(task, program, command).await?)?;
            }
        }
        let host = Resolver { task, program, options, installed: &before };
        let goal = Goal {
            state: self.state(),
            allow_downgrade: self.allow_downgrade,
            update_only: self.update_only,
        };
        let plan = goal.plan(&self.name, &host).await?;
        let mut results = Vec::new();
        for (step, names) in &plan.steps {
            results.extend(self.take(task, program, *step, names).await?);
        }
        if options.download_only {
            results = results.iter().map(|line| line.replacen("Installed", "Downloaded", 1)).collect();
        }
        let removes = self.state() == State::Absent;
        if !plan.steps.is_empty() && !task.check_mode && (removes || !options.download_only) {
            let after = rpm::installed(task, options.root()).await?;
            let added = after.iter().filter(|it| !before.contains(it)).map(|it| format!("Installed: {it}"));
            let removed = before.iter().filter(|it| !after.contains(it)).map(|it| format!("Removed: {it}"));
            results = added.chain(removed).collect();
            let failures = self.shortfall(&plan, &Resolver { installed: &after, ..host }).await?;
            if !failures.is_empty() {
                return Err(incomplete(failures, results));
            }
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

    /// Runs one step, and gives what the program said it would do.
    async fn take(
        &self,
        task: &ModuleContext,
        program: Program,
        step: Step,
        names: &[String],
    ) -> ModuleResult<Vec<String>> {
        let answer = if task.check_mode { Answer::No } else { Answer::Yes };
        let is_upgrade = matches!(step, Step::Upgrade | Step::UpgradeGroup);
        let command = self.transaction.change(program, step.verb(program), answer);
        let command = command
            .flag("--security", self.security && is_upgrade)
            .flag("--bugfix", self.bugfix && is_upgrade);
        let changes_nothing = task.check_mode || self.transaction.download_only && step < Step::Remove;
        let command = if changes_nothing { command } else { command.transaction() };
        let output = self.transaction.run(task, program, command.args(names)).await?;
        let forecast = program::forecast(&output);
        // Declining the transaction counts as a failure.
        let went_well = output.succeeded() || task.check_mode && !forecast.is_empty();
        let unmatched = program::unmatched(&output);
        let needs_all = step <= Step::Downgrade && !self.transaction.skip_broken;
        if !unmatched.is_empty() && (needs_all || !went_well) {
            let failures = unmatched.iter().map(|name| format!("No package {name} available."));
            return Err(incomplete(failures.collect(), Vec::new()));
        }
        let may_lack_group = step == Step::UpgradeGroup && (task.check_mode || self.update_only);
        if went_well || may_lack_group && output.stderr_text().contains("not installed") {
            return Ok(forecast);
        }
        Err(failure(complaint(&output), &output))
    }

    /// What is still not as asked. Each of the programs can exit with 0 having passed over a name.
    async fn shortfall(&self, plan: &Plan, host: &Resolver<'_>) -> ModuleResult<Vec<String>> {
        if self.transaction.skip_broken {
            return Ok(Vec::new());
        }
        let lacking = host.lacking(plan.expected.iter().map(String::as_str).collect()).await?;
        let mut failures: Vec<_> = lacking.iter().map(|name| format!("{name} was not installed.")).collect();
        for name in plan.steps.get(&Step::Remove).into_iter().flatten() {
            let is_spared = Form::of(name) != Form::Plain || !self.transaction.exclude.is_empty();
            if !is_spared && host.installed.iter().any(|package| package.is_named(name)) {
                failures.push(format!("{name} was not removed."));
            }
        }
        Ok(failures)
    }
}

fn incomplete(failures: Vec<String>, results: Vec<String>) -> ModuleError {
    TaskResult::failed("Failed to install some of the specified packages")
        .with_changed(!results.is_empty())
        .with("rc", 1)
        .with("failures", Value::list(failures))
        .with("results", Value::list(results))
        .into()
}
