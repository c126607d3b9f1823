mod rule;

use rule::Rule;

use super::release;
use crate::host::{Command, Output};
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::system::programs::{locate, run_in_turn, run_named};
use crate::modules::tools::{Options, checked, refuse, tool};

choices! {
    enum Table { Filter = "filter", Nat = "nat", Mangle = "mangle", Raw = "raw", Security = "security" }
}

choices! {
    enum Action { Append = "append", Insert = "insert" }
}

choices! {
    enum IpVersion { V4 = "ipv4", V6 = "ipv6", Both = "both" }
}

choices! {
    enum Policy { Accept = "ACCEPT", Drop = "DROP", Queue = "QUEUE", Return = "RETURN" }
}

parameters! {
    /// Adds or removes a rule or chain of the running packet filter, or sets a policy. It saves nothing for the next boot.
    #[needs = "`iptables` or `ip6tables`"]
    #[exclusive("flush", "policy")]
    #[sets_no_variables]
    pub struct Iptables {
        /// The table.
        table: Table = "filter",
        /// The chain. Only `flush` can do without it.
        chain: Option<String>,
        /// Whether the rule should exist, or without a rule the chain.
        state: Presence = "present",
        /// Where a new rule goes.
        action: Action = "append",
        /// The place of an inserted rule, counted from 1.
        rule_num: Option<String>,
        /// Which of the two programs to run.
        ip_version: IpVersion = "ipv4",
        /// Remove all rules of the chain, or of the table. This always counts as a change.
        flush: bool = false,
        /// Set the chain's policy, in place of any rule.
        policy: Option<Policy>,
        /// Make or delete the chain, in a task without a rule.
        chain_management: bool = false,
        /// Look up no host names when listing a chain.
        numeric: bool = false,
        /// How many seconds to wait for another program's lock.
        wait: Option<String>,
        rule: Rule,
    }
}

/// The first release whose `-w` takes a number.
const WAITS_FOR_SECONDS: (u32, u32) = (1, 6);

#[derive(Clone, Copy)]
struct Family {
    program: &'static str,
    icmp_flag: &'static str,
}

const IPV4: Family = Family { program: "iptables", icmp_flag: "--icmp-type" };
const IPV6: Family = Family { program: "ip6tables", icmp_flag: "--icmpv6-type" };

impl Module for Iptables {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if !self.flush && self.chain.is_none() {
            return refuse("flush is False but all of the following are missing: chain");
        }
        self.rule.check()?;
        let (first, second) = match self.ip_version {
            IpVersion::V4 => (IPV4, None),
            IpVersion::V6 => (IPV6, None),
            IpVersion::Both => (IPV4, Some(IPV6)),
        };
        let shown = self.rule.shown(first.icmp_flag)?;
        let _lock = task.lock_edits().await?;
        let mut changed = false;
        for family in [first].into_iter().chain(second) {
            let program = Program::new(task, &self, family.program).await?;
            changed |= self.settle(&program, self.rule.options(family.icmp_flag)?).await?;
        }
        Ok(TaskResult::changed(changed)
            .with("ip_version", self.ip_version)
            .with("table", self.table)
            .with("chain", self.chain)
            .with("flush", self.flush)
            .with("rule", shown)
            .with("state", self.state)
            .with("chain_management", self.chain_management)
            .with("wait", self.wait))
    }
}

impl Iptables {
    /// Does the task for one version of IP, and says whether that was a change.
    async fn settle(&self, program: &Program<'_>, rule: Vec<String>) -> ModuleResult<bool> {
        let is_wanted = self.state == Presence::Present;
        let list = program.command("-L", None).flag("--numeric", self.numeric);
        if self.flush {
            // Check mode fails without the program too.
            program.ask(locate([program.name])).await?;
            program.change(program.command("-F", None)).await?;
        } else if let Some(policy) = self.policy {
            let listed = run_named(program.task, list).await?;
            let Some(current) = policy_in(&listed.stdout_text()).map(String::from) else {
                return refuse("Can't detect current policy");
            };
            if current == policy.to_string() {
                return Ok(false);
            }
            program.change(program.command("-P", None).arg(policy.to_string())).await?;
        } else if rule.is_empty() {
            if program.ask(list).await?.succeeded() == is_wanted {
                return Ok(false);
            }
            // Without `chain_management`, Ansible too reports a change and makes none.
            if self.chain_management {
                program.change(program.command(if is_wanted { "-N" } else { "-X" }, None)).await?;
            }
        } else {
            if program.ask(program.command("-C", None).args(&rule)).await?.succeeded() == is_wanted {
                return Ok(false);
            }
            let place = self.rule_num.as_deref().filter(|place| !place.is_empty());
            let command = match (self.state, self.action) {
                (Presence::Absent, _) => program.command("-D", None),
                (Presence::Present, Action::Append) => program.command("-A", None),
                (Presence::Present, Action::Insert) => program.command("-I", place),
            };
            program.change(command.args(rule)).await?;
        }
        Ok(true)
    }
}

/// Reads a listing's heading, `Chain INPUT (policy ACCEPT)`. A user's own chain has no policy.
fn policy_in(listing: &str) -> Option<&str> {
    listing.lines().next()?.split_once("(policy ")?.1.split([')', ' ']).next()
}

/// `iptables` or `ip6tables`, for the task's table and chain.
struct Program<'a> {
    task: &'a ModuleContext,
    name: &'static str,
    table: Table,
    chain: Option<&'a str>,
    wait: Option<&'a str>,
}

impl<'a> Program<'a> {
    async fn new(task: &'a ModuleContext, given: &'a Iptables, name: &'static str) -> ModuleResult<Self> {
        let mut wait = given.wait.as_deref().filter(|seconds| !seconds.is_empty());
        if wait.is_some() {
            let version = task.query(tool([name, "--version"])).await?;
            if release(&version).is_some_and(|release| release < WAITS_FOR_SECONDS) {
                wait = None;
            }
        }
        Ok(Self { task, name, table: given.table, chain: given.chain.as_deref(), wait })
    }

    fn command(&self, action: &str, place: Option<&str>) -> Command {
        tool([self.name, "-t", &self.table.to_string(), action])
            .args(self.chain)
            .args(place)
            .option("-w", self.wait)
    }

    /// Any status but the shell's for a missing program is an answer.
    async fn ask(&self, command: Command) -> ModuleResult<Output> {
        let output = self.task.host.run(command).await?;
        if output.status == 127 { checked(output) } else { Ok(output) }
    }

    async fn change(&self, command: Command) -> ModuleResult<()> {
        run_in_turn(self.task, vec![command]).await
    }
}
