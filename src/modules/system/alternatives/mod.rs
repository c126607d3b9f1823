mod group;

use group::{Follower, Group};

use super::programs::run_in_turn;
use crate::event::Diff;
use crate::host::{Command, Inspect};
use crate::modules::prelude::*;
use crate::modules::result::diff_field;
use crate::modules::tools::{Options, checked, refuse, tool};

choices! {
    enum State { Selected = "selected", Present = "present", Auto = "auto", Absent = "absent" }
}

parameters! {
    /// Registers a program as an alternative for a name, selects it or removes it.
    #[needs = "`update-alternatives`"]
    #[one_of("path", "family")]
    #[sets_no_variables]
    pub struct Alternatives {
        /// The generic name, such as `editor`.
        name: String,
        /// The program.
        path: Option<HostPath>,
        /// On Red Hat systems, the family that it belongs to, or without `path` the family to select.
        family: Option<String>,
        /// The link that leads to the selected program. On Debian, only a new name needs it.
        link: Option<HostPath>,
        /// Its priority. A new alternative has 50 by default.
        priority: Option<i64>,
        /// All but `absent` register it. `auto` also lets the highest priority win.
        state: State = "selected",
        /// Links that are switched with it, each with a `name`, `link` and `path`.
        #[aliases("slaves")]
        subcommands: Option<Vec<Follower>>,
    }
}

impl Parameter for Follower {
    fn kind() -> String {
        Map::kind()
    }

    fn parse(value: &Value) -> Result<Self> {
        let given = Map::parse(value)?;
        match ["name", "link", "path"].map(|key| given.get(key).map(Value::to_string)) {
            [Some(name), link @ Some(_), Some(path)] if given.len() == 3 => Ok(Self { name, path, link }),
            _ => Err(Diagnostic::new("each takes exactly `name`, `link` and `path`")),
        }
    }
}

const DEFAULT_PRIORITY: i64 = 50;

/// The program's status for a name that it does not know.
const UNKNOWN_NAME: i32 = 2;

#[derive(Default)]
struct Plan {
    commands: Vec<Command>,
    messages: Vec<String>,
    /// For the diff.
    after: Map,
    registers: bool,
}

impl Plan {
    fn add(&mut self, command: Command, message: String, state: State) {
        self.commands.push(command);
        self.messages.push(message);
        self.after.set("state", state);
    }
}

fn program<const N: usize>(arguments: [&str; N]) -> Command {
    tool(["update-alternatives"]).args(arguments)
}

impl Module for Alternatives {
    async fn run(mut self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        for follower in self.subcommands.iter_mut().flatten() {
            for path in follower.link.iter_mut().chain([&mut follower.path]) {
                *path = task.host.expand(path).await?;
            }
        }
        let shown = task.host.run(program(["--display", &self.name])).await?;
        let group = match shown.status {
            UNKNOWN_NAME => Group::default(),
            _ => Group::parse(&checked(shown)?.stdout_text()),
        };
        let plan = self.plan(&group);
        if let Some(path) = &self.path
            && plan.registers
        {
            if task.host.request(Inspect::new(path).following()).await?.is_none() {
                return refuse(format!("Specified path {path} does not exist"));
            }
            if self.link(&group).is_none() {
                return refuse(
                    "Needed to install the alternative, but unable to do so as we are missing the link",
                );
            }
        }
        let changed = !plan.commands.is_empty();
        run_in_turn(task, plan.commands).await?;
        let (before, after) = if task.diff { (self.before(&group), plan.after) } else { Default::default() };
        let diff = Diff::Compared {
            before: before.into(),
            after: after.into(),
            before_header: None,
            after_header: None,
        };
        Ok(TaskResult::changed(changed)
            .with("msg", plan.messages.join(" "))
            .with("diff", diff_field(&diff))
            .with_diff((task.diff && changed).then_some(diff)))
    }
}

impl Alternatives {
    fn link<'a>(&'a self, group: &'a Group) -> Option<&'a str> {
        self.link.as_deref().filter(|link| !link.is_empty()).or(group.link.as_deref())
    }

    fn plan(&self, group: &Group) -> Plan {
        let mut plan = Plan::default();
        let name = &self.name;
        if self.state == State::Absent {
            if let Some(path) = &self.path
                && group.find(path).is_some()
            {
                let message = format!("Remove alternative '{path}' from '{name}'.");
                plan.add(program(["--remove", name, path]), message, State::Absent);
            }
            return plan;
        }
        if let Some(path) = &self.path
            && !self.is_registered(path, group)
        {
            self.register(path, group, &mut plan);
        }
        if let Some(choice) = self.path.as_deref().or(self.family.as_deref())
            && self.state == State::Selected
            && !self.is_selected(group)
        {
            plan.add(
                program(["--set", name, choice]),
                format!("Set alternative '{choice}' for '{name}'."),
                State::Selected,
            );
        }
        if self.state == State::Auto && group.is_manual {
            plan.add(
                program(["--auto", name]),
                format!("Set alternative to auto for '{name}'."),
                State::Present,
            );
        }
        plan
    }

    fn is_registered(&self, path: &str, group: &Group) -> bool {
        let Some(known) = group.find(path) else { return false };
        let has_followers = |wanted: &Vec<Follower>| {
            wanted.len() == known.followers.len()
                && wanted.iter().all(|wanted| known.followers.iter().any(|follower| follower.matches(wanted)))
        };
        self.priority.is_none_or(|priority| priority == known.priority)
            && self.subcommands.as_ref().is_none_or(has_followers)
    }

    /// As in Ansible, another member of the family will do.
    fn is_selected(&self, group: &Group) -> bool {
        let Some(current) = group.current.as_deref() else { return false };
        self.path.as_deref() == Some(current)
            || self.family.is_some() && group.find(current).is_some_and(|it| it.family == self.family)
    }

    fn register(&self, path: &str, group: &Group, plan: &mut Plan) {
        let link = self.link(group).unwrap_or_default();
        let priority =
            self.priority.or(group.find(path).map(|known| known.priority)).unwrap_or(DEFAULT_PRIORITY);
        let followers = self.subcommands.as_deref().unwrap_or_default();
        let mut command = program(["--install", link, &self.name, path, &priority.to_string()])
            .option("--family", self.family.as_ref());
        for follower in followers {
            command = command.arg("--slave").args(&follower.link).args([&follower.name, &follower.path]);
        }
        plan.after = described(path, priority, Some(link), followers).with("family", self.family.as_ref());
        plan.registers = true;
        plan.add(command, format!("Install alternative '{path}' for '{}'.", self.name), State::Present);
    }

    fn before(&self, group: &Group) -> Map {
        if group.alternatives.is_empty() {
            return Map::new();
        }
        let Some(known) = self.path.as_ref().and_then(|path| group.find(path)) else {
            return Map::new().with("state", State::Absent);
        };
        // Ansible's diff says `selected` when a different one was selected.
        let is_passed_over = group.is_manual && group.current.as_ref() != Some(&known.path);
        described(&known.path, known.priority, group.link.as_deref(), &known.followers)
            .with("state", if is_passed_over { State::Selected } else { State::Present })
    }
}

fn described(path: &str, priority: i64, link: Option<&str>, followers: &[Follower]) -> Map {
    let mut fields = Map::new().with("path", path).with("priority", priority).with("link", link);
    if !followers.is_empty() {
        fields.set("subcommands", Value::list(followers.iter().map(Follower::to_value)));
    }
    fields
}
