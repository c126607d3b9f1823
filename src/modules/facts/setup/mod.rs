//! Gathers facts: one script surveys the host, and pure functions read its output.

mod account;
mod clock;
mod collectors;
mod distribution;
mod hardware;
mod kernel;
mod local;
mod managers;
mod network;
mod platform;
mod storage;
mod survey;
mod virtualization;

use std::sync::LazyLock;

use survey::Survey;

use crate::host::Command;
use crate::modules::parameters::{Arguments, Parameters};
use crate::modules::prelude::*;
use crate::modules::tools::{matches_pattern, not_built_in};
use crate::names::PluginKind;

/// Without comments and indentation, which a shell would have to read a byte at a time.
static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let lines = include_str!("gather.sh").lines().map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect::<Vec<_>>().join("\n")
});

parameters! {
    /// Gathers facts about the host.
    #[needs = "`ip` or `ifconfig` for the network facts"]
    pub struct Setup {
        /// The groups of facts to gather, such as `all`, `min`, `hardware` or `network`. `!` excludes one.
        gather_subset: Vec<String> = "all",
        /// Seconds to wait for the sizes of the mounts.
        gather_timeout: u32 = 10,
        /// Shell patterns: only the facts that match one are returned.
        filter: Vec<String>,
        /// The folder whose `*.fact` files and programs make `ansible_local`.
        fact_path: HostPath = "/etc/ansible/facts.d",
    }
}

parameters! {
    /// Gathers facts about the host, as `setup` does.
    #[runs("setup")]
    pub struct GatherFacts {
        /// Has no effect, since only `setup` runs.
        #[name = "parallel"]
        _parallel: Option<bool>,
        /// The parameters of `setup`.
        #[rest]
        arguments: Map,
    }
}

impl Module for GatherFacts {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let modules = task.host_variable("ansible_facts_modules")?;
        let modules = modules.unwrap_or_else(|| Value::list(&task.settings.facts_modules));
        let is_setup = |name: &Value| {
            name.as_str() == Some("smart")
                || task.resolver.builtin(PluginKind::Module, &name.to_text()) == Some("setup")
        };
        match modules.one_or_many().iter().find(|name| !is_setup(name)) {
            Some(other) => Err(not_built_in(format_args!("gathering facts with `{other}`")).into()),
            None => {
                let given = task.with_defaults_of("setup", self.arguments)?;
                let mut arguments = Arguments::new("setup", Setup::spec(), given, &task.scope)?;
                arguments.expand_paths(&task.host).await?;
                let facts = Setup::read(&mut arguments)?.facts(task).await?;
                Ok(TaskResult::ok().with_facts(facts.with("_ansible_facts_gathered", true)))
            }
        }
    }
}

impl Module for Setup {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        Ok(TaskResult::ok().with_facts(self.facts(task).await?))
    }
}

/// The Python that the inventory or the configuration names for the host.
pub fn named_interpreter(task: &ModuleContext) -> Option<String> {
    // It may be written in terms of a Python on the controller, which rplay need not have.
    let variable = task.host_setting("ansible_python_interpreter").ok()?;
    variable
        .or_else(|| Some(task.settings.interpreter_python.clone()))
        .filter(|path| !path.starts_with("auto"))
}

impl Setup {
    /// As the module returns them.
    async fn facts(&self, task: &ModuleContext) -> Result<Map> {
        let gathered = self.gather(task).await?;
        let interpreter = gathered.get("python").and_then(|python| python.get("executable")).cloned();
        let mut facts: Map =
            gathered.into_iter().map(|(name, fact)| (format!("ansible_{name}"), fact)).collect();
        if interpreter.is_some() && named_interpreter(task).is_none() {
            facts.set("discovered_interpreter_python", interpreter);
        }
        facts.set("gather_subset", Value::list(&self.gather_subset));
        facts.set("module_setup", true);
        facts.retain(|name, _| self.lets_through(&name.to_text()));
        Ok(facts)
    }

    fn lets_through(&self, name: &str) -> bool {
        let matches = |pattern: &String| {
            let bare = name.strip_prefix("ansible_").unwrap_or(name);
            pattern.is_empty() || matches_pattern(pattern, name) || matches_pattern(pattern, bare)
        };
        self.filter.is_empty() || self.filter.iter().any(matches)
    }

    /// The facts, without their prefix.
    async fn gather(&self, task: &ModuleContext) -> Result<Map> {
        let chosen = collectors::select(&self.gather_subset)?;
        let names: Vec<_> = chosen.iter().map(|collector| collector.name()).collect();
        let marker = uuid::Uuid::new_v4().simple().to_string();
        let command = Command::script(&**SCRIPT)
            .args([&marker, &format!(" {} ", names.join(" ")), self.fact_path.as_str()])
            .args([self.gather_timeout.to_string(), named_interpreter(task).unwrap_or_default()]);
        let output = task.host.run(Command { chooses_locale: true, ..command }).await?;
        let text = output.stdout_text();
        let survey = Survey::parse(&text, &marker);
        if !survey.is_complete() {
            return Err(Diagnostic::new("gathering facts ended early")
                .note(format!("it printed: {}", output.stderr_text()), None));
        }
        let is_wanted =
            |name: &&str| self.gather_subset.iter().any(|it| it == name) && survey.has_program(name);
        if let Some(program) = collectors::FOREIGN.into_iter().find(is_wanted) {
            return Err(not_built_in(format_args!("the subset `{program}`")));
        }
        let mut facts = Map::new();
        chosen.iter().for_each(|collector| (collector.collect)(&survey, &mut facts));
        if names.contains(&"local") {
            facts.set("local", local::collect(&survey, |problem| task.warn(problem)));
        }
        Ok(facts)
    }
}

/// The facts of one subset, fresh from the host and without their prefix.
pub async fn gather(task: &ModuleContext, subset: &str) -> Result<Map> {
    let gather_subset = vec!["!min".into(), subset.into()];
    Setup { gather_subset, gather_timeout: 10, filter: Vec::new(), fact_path: HostPath::default() }
        .gather(task)
        .await
}

/// A fact that is also the name of a subset, such as `pkg_mgr`. The host is asked only if it is not known.
pub async fn fact(task: &ModuleContext, name: &str) -> Result<String> {
    let known = task.host_variable("ansible_facts")?.and_then(|facts| facts.get(name).cloned());
    let value = match known {
        Some(value) => value,
        None => gather(task, name).await?.take(name).unwrap_or_default(),
    };
    Ok(value.to_string())
}
