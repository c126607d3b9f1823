//! The `apt` module.

mod catalog;
mod deb;
mod select;
mod update;

pub use catalog::installed_packages;
pub use update::Refresh;

use self::catalog::Database;
use self::update::Age;
use super::lock;
use crate::event::Diff;
use crate::host::{Command, Output};
use crate::modules::prelude::*;
use crate::modules::tools::{Options, complaint, failure, refuse, script, spelled, tool};

choices! {
    enum State {
        Present = "present",
        Absent = "absent",
        Latest = "latest",
        BuildDep = "build-dep",
        Fixed = "fixed",
        /// An old word for `present`.
        Installed = "installed",
        /// An old word for `absent`.
        Removed = "removed",
    }
}

choices! {
    enum Upgrade { No = "no", Safe = "safe" | "yes", Full = "full" | "dist" }
}

parameters! {
    /// Installs, upgrades or removes Debian packages.
    #[needs = "`apt-get`"]
    #[exclusive("deb", "name", "upgrade")]
    pub struct Apt {
        /// The packages, each as `name`, `name=version` or `name>=version`. Shell patterns work in both parts.
        #[aliases("package", "pkg")]
        name: Vec<String>,
        /// What should become of them.
        state: State = "present",
        /// Paths or URLs of `.deb` files to install, separated by commas.
        deb: Option<HostPath>,
        /// Upgrade every package: `safe` removes none, `full` and `dist` may.
        upgrade: Upgrade = "no",
        /// Fetch the lists of packages first.
        #[aliases("update-cache")]
        update_cache: Option<bool>,
        /// Fetch them only if they are older than this many seconds.
        cache_valid_time: u32 = 0,
        refresh: Refresh,
        /// Also remove configuration files.
        purge: bool = false,
        /// Remove dependencies that nothing needs any more.
        autoremove: bool = false,
        /// Delete downloaded packages that are no longer offered.
        autoclean: bool = false,
        /// Delete all downloaded packages.
        clean: bool = false,
        /// The release to prefer, as `apt-get -t`.
        #[aliases("default-release")]
        default_release: Option<String>,
        /// Whether to install recommended packages. By default as the host is configured.
        #[aliases("install-recommends")]
        install_recommends: Option<bool>,
        /// Upgrade the packages, but do not install those that are missing.
        only_upgrade: bool = false,
        /// Fail rather than remove any package.
        fail_on_autoremove: bool = false,
        /// Allow an older version to replace a newer one.
        #[aliases("allow-downgrade", "allow_downgrades", "allow-downgrades")]
        allow_downgrade: bool = false,
        /// Allow packages without a valid signature.
        #[aliases("allow-unauthenticated")]
        allow_unauthenticated: bool = false,
        /// Allow changes to packages that are on hold.
        allow_change_held_packages: bool = false,
        /// Pass `--force-yes`, which overrides every safety check.
        force: bool = false,
        /// Options for `dpkg`, without their dashes and separated by commas.
        dpkg_options: String = "force-confdef,force-confold",
        /// The status of `policy-rc.d` meanwhile: 101 keeps services from starting.
        policy_rc_d: Option<i32>,
        /// Seconds to wait for another program's lock on the lists or the packages.
        lock_timeout: u32 = 60,
        /// Has no effect: `aptitude` is never used.
        #[name = "force_apt_get"]
        _force_apt_get: Option<bool>,
        /// Has no effect: nothing more is needed.
        #[name = "auto_install_module_deps"]
        _auto_install_module_deps: Option<bool>,
    }
}

/// Runs a program while `policy-rc.d` exits with `$RPLAY_POLICY`.
const WITH_POLICY: &str = r#"set -e
policy=/usr/sbin/policy-rc.d
kept=$policy.rplay-$$
[ ! -e $policy ] || mv $policy $kept
trap 'rm -f $policy; [ ! -e $kept ] || mv $kept $policy' EXIT
trap 'exit 130' HUP INT TERM
printf '#!/bin/sh\nexit %d\n' "$RPLAY_POLICY" >$policy
chmod 755 $policy
"$@""#;

const NOTHING_DONE: &str = "\n0 upgraded, 0 newly installed, 0 to remove";

impl Module for Apt {
    async fn run(mut self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.normalize(task)?;
        let has_work = !self.name.is_empty() || self.deb.is_some() || self.upgrade != Upgrade::No;
        if self.clean {
            task.apply(vec![tool(["apt-get", "clean"])]).await?;
        }
        let wants_lists = self.update_cache == Some(true) || self.cache_valid_time > 0;
        let (age, database) = look(task).await?;
        let is_stale = wants_lists && age.is_over(self.cache_valid_time);
        let lists = self.refresh.if_stale(task, age, is_stale, self.lock_timeout).await?;
        // The update may have waited for a program that installs packages.
        let database = async || match database.filter(|_| !is_stale) {
            Some(database) => Ok(database),
            None => Database::read(task).await,
        };
        let wants_tidying = self.autoclean || self.autoremove;
        if !has_work && wants_lists && wants_tidying {
            task.warn("as in Ansible, `autoremove` and `autoclean` do nothing in a task that only updates the lists");
        }
        let outcome = match self.state {
            _ if self.upgrade != Upgrade::No => return self.upgrade_all(task).await,
            _ if self.deb.is_some() => return self.install_files(task).await,
            _ if !has_work && !wants_lists && wants_tidying => return self.tidy(task).await,
            State::Absent if has_work => return self.remove(task, &database().await?).await,
            state if has_work || state == State::Fixed => self.install(task, &database().await?).await?,
            _ => TaskResult::changed(self.clean || lists.flag("cache_updated")),
        };
        Ok(outcome.with_all(&lists))
    }
}

impl Apt {
    fn normalize(&mut self, task: &ModuleContext) -> ModuleResult<()> {
        for (old, modern) in [(State::Installed, State::Present), (State::Removed, State::Absent)] {
            if self.state == old {
                let what = format!("`apt` no longer takes `state: {old}`");
                task.scope.old_syntax(task.origin.as_ref(), what, format!("write `{modern}`"))?;
                self.state = modern;
            }
        }
        self.name =
            self.name.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect();
        if self.state == State::Latest && self.name.iter().any(|name| name == "*") {
            if self.name.len() > 1 {
                return refuse("unable to install additional packages when upgrading all installed packages");
            }
            self.upgrade = Upgrade::Safe;
        }
        match self.name.iter().find(|name| name.matches('=').count() > 1 || name.starts_with('-')) {
            Some(name) => refuse(format!("invalid package spec: {name}")),
            None => Ok(()),
        }
    }

    fn dpkg_flags(&self) -> impl Iterator<Item = String> {
        self.dpkg_options.split(',').filter(|option| !option.is_empty()).map(|option| format!("--{option}"))
    }

    /// A program that may run packages' own scripts.
    fn installer(&self, program: &str) -> Command {
        let command = match self.policy_rc_d {
            Some(status) => script(WITH_POLICY).env("RPLAY_POLICY", status.to_string()).arg(program),
            None => tool([program]),
        };
        // Some packages, such as databases, take their default encoding from the locale.
        let locale =
            ["LANG", "LC_ALL"].into_iter().fold(command, |command, name| command.env(name, "C.UTF-8"));
        locale.env("DEBIAN_FRONTEND", "noninteractive").env("DEBIAN_PRIORITY", "critical")
    }

    fn apt_get(&self, task: &ModuleContext) -> Command {
        self.installer("apt-get")
            .args(["-y", "-o", &format!("DPkg::Lock::Timeout={}", self.lock_timeout)])
            .args(self.dpkg_flags().flat_map(|flag| ["-o".into(), format!("Dpkg::Options::={flag}")]))
            .option("-o", self.install_recommends.map(|wanted| format!("APT::Install-Recommends={wanted}")))
            .option("-t", self.default_release.as_ref().filter(|release| !release.is_empty()))
            .flag("--simulate", task.check_mode)
            .flag("--force-yes", self.force)
            // As settings, because `autoclean` refuses the flags.
            .flag("-oAPT::Get::AutomaticRemove=true", self.autoremove && self.state != State::BuildDep)
            .flag("-oAPT::Get::Purge=true", self.purge && (self.state == State::Absent || self.autoremove))
            .flag("--no-remove", self.fail_on_autoremove && self.state != State::Absent)
            .flag("--allow-unauthenticated", self.allow_unauthenticated)
            .flag("--allow-downgrades", self.allow_downgrade)
            .flag("--allow-change-held-packages", self.allow_change_held_packages)
    }

    async fn install(&self, task: &ModuleContext, database: &Database) -> ModuleResult<TaskResult> {
        let choice = self.choose_to_install(task, database).await?;
        let mut outcome = TaskResult::ok();
        if !choice.packages.is_empty() || self.state == State::Fixed {
            let verb = if self.state == State::BuildDep { "build-dep" } else { "install" };
            let command = self
                .apt_get(task)
                .flag("--only-upgrade", self.only_upgrade)
                .flag("--reinstall", choice.needs_reinstalling);
            let command =
                command.flag("--fix-broken", self.state == State::Fixed).arg(verb).args(&choice.packages);
            let output = self.transact(task, command).await?;
            let is_certain =
                self.state != State::BuildDep && !choice.packages.is_empty() && !choice.is_unsure;
            outcome = report(task, &output, is_certain || did_something(&output));
        }
        // A package that is asked for by name must outlast `autoremove`.
        if !choice.automatic.is_empty() {
            task.apply(vec![tool(["apt-mark", "manual"]).args(choice.automatic)]).await?;
        }
        Ok(outcome)
    }

    async fn remove(&self, task: &ModuleContext, database: &Database) -> ModuleResult<TaskResult> {
        let packages = self.choose_to_remove(task, database).await?;
        if packages.is_empty() {
            return Ok(TaskResult::ok());
        }
        let output = self.transact(task, self.apt_get(task).args(["-q", "remove"]).args(packages)).await?;
        Ok(report(task, &output, true))
    }

    async fn upgrade_all(&self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let verb: &[_] =
            if self.upgrade == Upgrade::Full { &["dist-upgrade"] } else { &["upgrade", "--with-new-pkgs"] };
        let output = self.transact(task, self.apt_get(task).args(verb.iter().copied())).await?;
        Ok(report(task, &output, did_something(&output)).with("msg", &*output.stdout_text()))
    }

    async fn tidy(&self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.autoclean && self.autoremove {
            task.warn(
                "as in Ansible, `autoremove` does nothing beside `autoclean`: give it a task of its own",
            );
        }
        let (verb, sign) =
            if self.autoclean { ("autoclean", "\nDel ") } else { ("autoremove", "will be REMOVED") };
        let output = self.transact(task, self.apt_get(task).arg(verb)).await?;
        Ok(report(task, &output, self.clean || output.stdout_text().contains(sign)))
    }

    /// `apt-get` waits for dpkg's lock itself, but not for that on its downloads; `dpkg` waits for none.
    async fn transact(&self, task: &ModuleContext, command: Command) -> ModuleResult<Output> {
        let shown = spelled(&command);
        let command = if task.check_mode { command } else { command.transaction() };
        let output = lock::run_when_free(task, command, self.lock_timeout, lock::stopped_apt).await?;
        if output.succeeded() {
            Ok(output)
        } else {
            Err(failure(format!("'{shown}' failed: {}", complaint(&output)), &output))
        }
    }
}

/// One round trip tells whether there is anything to do. What fails here is asked again, for its complaint.
async fn look(task: &ModuleContext) -> ModuleResult<(Age, Option<Database>)> {
    let [list, marks] = Database::questions();
    let [age, list, marks] = task.probe_all([script(update::AGE), list, marks]).await?;
    let age = if age.succeeded() { Age::parse(&age.stdout_text()) } else { Age::read(task).await? };
    Ok((age, list.succeeded().then(|| Database::parse(&list.stdout_text(), &marks.stdout_text()))))
}

fn did_something(output: &Output) -> bool {
    !output.stdout_text().contains(NOTHING_DONE)
}

/// The diff is apt's own account of what it is about to do.
fn report(task: &ModuleContext, output: &Output, changed: bool) -> TaskResult {
    let text = output.stdout_text();
    let start =
        text.lines().position(|line| line.starts_with("Reading state information")).map_or(0, |at| at + 1);
    let end = text.lines().position(|line| line.contains(" upgraded, ")).map_or(usize::MAX, |at| at + 1);
    let account = text.lines().take(end).skip(start).collect::<Vec<_>>().join("\n");
    TaskResult::changed(changed)
        .with_streams(output)
        .with_diff((task.diff && changed).then_some(Diff::Prepared(account)))
}
