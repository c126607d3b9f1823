use crate::host::Command;
use crate::modules::prelude::*;
use crate::modules::tools::{Options, tool};

choices! {
    enum State { Present = "present" | "installed", Absent = "absent" | "removed", Latest = "latest" }
}

parameters! {
    /// Installs, upgrades or removes Alpine's packages. Tested only against a stand-in for `apk`.
    #[needs = "`apk`"]
    #[one_of("name", "update_cache", "upgrade")]
    #[exclusive("name", "upgrade")]
    pub struct Apk {
        /// The packages.
        name: Vec<String>,
        /// What should become of them.
        state: State = "present",
        /// Fetch the indexes first.
        update_cache: bool = false,
        /// Upgrade every package.
        upgrade: bool = false,
        /// In an upgrade, replace packages whose version is no longer offered.
        available: bool = false,
        /// Use no local cache.
        no_cache: bool = false,
        /// Repositories to use instead of the host's.
        repository: Vec<String>,
        /// The file that lists the packages that were asked for by name.
        world: HostPath = "/etc/apk/world",
    }
}

/// The name in a constraint such as `a>=1` or `a@edge`.
fn bare(constraint: &str) -> &str {
    constraint.split(['<', '>', '=', '~', '@']).next().unwrap_or_default()
}

/// The names in lines such as `(1/2) Installing a (1.0-r0)`.
fn touched(said: &str) -> Vec<&str> {
    said.lines()
        .filter(|line| line.starts_with('('))
        .filter_map(|line| line.split_once(") ")?.1.split(' ').nth(1))
        .collect()
}

impl Module for Apk {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.update_cache {
            task.apply(vec![self.apk("update")]).await?;
            if self.name.is_empty() && !self.upgrade {
                return Ok(TaskResult::changed(true).with("msg", "updated repository indexes"));
            }
        }
        let Some((command, is_certain)) = self.plan(task).await? else {
            let state = if self.state == State::Absent { "removed" } else { "installed" };
            return Ok(TaskResult::ok().with("msg", format!("package(s) already {state}")));
        };
        let command = if task.check_mode { command.arg("--simulate") } else { command.transaction() };
        let output = task.require(command).await?;
        let said = output.stdout_text();
        let packages = touched(&said);
        let outcome = TaskResult::changed(is_certain || !packages.is_empty()).with_streams(&output);
        Ok(outcome.with("packages", Value::list(packages)))
    }
}

impl Apk {
    fn apk(&self, verb: &str) -> Command {
        let command = self
            .repository
            .iter()
            .fold(tool(["apk", verb]), |command, url| command.args(["--repository", url]));
        command
            .option("--repositories-file", self.repository.first().map(|_| "/dev/null"))
            .flag("--no-cache", self.no_cache)
    }

    /// The command, and whether it is sure to change something.
    async fn plan(&self, task: &ModuleContext) -> ModuleResult<Option<(Command, bool)>> {
        if self.upgrade {
            return Ok(Some((self.apk("upgrade").flag("--available", self.available), false)));
        }
        let world = task.read_text(&self.world).await?.text.unwrap_or_default();
        let is_chosen = |name: &str| world.split_whitespace().any(|it| it == name || bare(it) == name);
        let names = self.name.iter().flat_map(|names| names.split_whitespace());
        let missing: Vec<_> = names.clone().filter(|name| !is_chosen(name)).collect();
        Ok(match self.state {
            State::Present => (!missing.is_empty()).then(|| (self.apk("add").args(missing), true)),
            State::Latest => Some((self.apk("add").arg("--upgrade").args(names), !missing.is_empty())),
            State::Absent => {
                let installed = task.query(tool(["apk", "info"])).await?;
                let there: Vec<_> =
                    names.map(bare).filter(|name| installed.lines().any(|it| it == *name)).collect();
                (!there.is_empty()).then(|| (self.apk("del").arg("--purge").args(there), false))
            }
        })
    }
}
