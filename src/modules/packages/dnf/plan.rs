//! Decides what to ask of the program for each name.

use std::collections::BTreeMap;

use super::names::{Form, Resolver, Status};
use super::program::Program;
use crate::modules::packages::rpm::{self, Package};
use crate::modules::prelude::*;

choices! {
    pub enum State { Present = "present" | "installed", Absent = "absent" | "removed", Latest = "latest" }
}

/// In the order in which they run: a name that does not exist stops the task before anything is upgraded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Install,
    Downgrade,
    Upgrade,
    /// Fails for a group that is not installed.
    UpgradeGroup,
    Remove,
    Autoremove,
}

impl Step {
    pub fn verb(self, program: Program) -> &'static str {
        match self {
            Self::Downgrade if program == Program::Yum => "downgrade",
            Self::Install | Self::Downgrade => "install",
            Self::Upgrade | Self::UpgradeGroup => "upgrade",
            Self::Remove => "remove",
            Self::Autoremove => "autoremove",
        }
    }
}

#[derive(Default)]
pub struct Plan {
    /// Each step's arguments.
    pub steps: BTreeMap<Step, Vec<String>>,
    /// The plain names that have to be installed afterwards.
    pub expected: Vec<String>,
}

pub struct Goal {
    pub state: State,
    pub allow_downgrade: bool,
    pub update_only: bool,
}

impl Goal {
    pub async fn plan(&self, names: &[String], host: &Resolver<'_>) -> ModuleResult<Plan> {
        let mut plan = Plan::default();
        let mut plain = Vec::new();
        for name in names {
            match Form::of(name) {
                Form::File => self.plan_file(&mut plan, name, host).await?,
                _ if self.state == State::Absent => plan.add(Step::Remove, name),
                Form::Plain => plain.push(name.as_str()),
                form => self.plan_several(&mut plan, name, form, host.installed),
            }
        }
        for (name, status) in plain.iter().zip(host.statuses(&plain).await?) {
            match status {
                Status::Installed if self.upgrades() => plan.add(Step::Upgrade, name),
                Status::Surpassed if self.allow_downgrade => plan.require(Step::Downgrade, name, name),
                Status::Missing if !self.update_only => plan.require(Step::Install, name, name),
                _ => {}
            }
        }
        if host.options.autoremove && self.state == State::Absent {
            plan.steps.entry(Step::Autoremove).or_default();
        }
        if self.state == State::Latest && names.iter().any(|name| name == "*") {
            plan.steps.insert(Step::Upgrade, Vec::new());
        }
        Ok(plan)
    }

    /// As in Ansible, `update_only` upgrades under `present` too.
    fn upgrades(&self) -> bool {
        self.state == State::Latest || self.update_only
    }

    /// For a name that can mean more packages than those installed.
    fn plan_several(&self, plan: &mut Plan, name: &str, form: Form, installed: &[Package]) {
        if self.state == State::Latest && name == "*" {
            return;
        }
        if form == Form::Group && self.state == State::Latest {
            plan.add(Step::UpgradeGroup, name);
        } else if self.upgrades() && installed.iter().any(|package| package.is_named(name)) {
            plan.add(Step::Upgrade, name);
        }
        if !self.update_only {
            plan.add(Step::Install, name);
        }
    }

    async fn plan_file(&self, plan: &mut Plan, path: &str, host: &Resolver<'_>) -> ModuleResult<()> {
        let Some(package) = rpm::in_file(host.task, path).await? else {
            return Err(Diagnostic::new(format!("{path} is not one RPM package")).into());
        };
        let kin = host.installed.iter().filter(|it| it.name == package.name && it.has_arch_of(&package));
        let order = kin.map(|it| package.compare(it)).min_by_key(|order| (order.is_ne(), *order));
        let name = package.to_string();
        match order {
            Some(_) if self.state == State::Absent => plan.add(Step::Remove, &name),
            Some(order) if order.is_lt() && self.allow_downgrade => {
                plan.require(Step::Downgrade, path, &name)
            }
            Some(order) if order.is_gt() => plan.require(Step::Install, path, &name),
            None if self.state != State::Absent && !self.update_only => {
                plan.require(Step::Install, path, &name)
            }
            _ => {}
        }
        Ok(())
    }
}

impl Plan {
    fn add(&mut self, step: Step, argument: &str) {
        self.steps.entry(step).or_default().push(argument.into());
    }

    fn require(&mut self, step: Step, argument: &str, name: &str) {
        self.add(step, argument);
        self.expected.push(name.into());
    }
}
