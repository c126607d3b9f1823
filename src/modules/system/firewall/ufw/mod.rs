mod session;
mod status;

use session::{Line, Session};
use status::{Origin, Status};

use super::release;
use crate::modules::prelude::*;
use crate::modules::tools::{refuse, tool};

choices! {
    enum State { Enabled = "enabled", Disabled = "disabled", Reloaded = "reloaded", Reset = "reset" }
}

choices! {
    enum Policy { Allow = "allow", Deny = "deny", Reject = "reject" }
}

choices! {
    enum Logging { On = "on", Off = "off", Low = "low", Medium = "medium", High = "high", Full = "full" }
}

choices! {
    enum Direction { In = "in", Incoming = "incoming", Out = "out", Outgoing = "outgoing", Routed = "routed" }
}

choices! {
    enum Verdict { Allow = "allow", Deny = "deny", Limit = "limit", Reject = "reject" }
}

choices! {
    enum Protocol {
        Any = "any", Tcp = "tcp", Udp = "udp", Ipv6 = "ipv6", Esp = "esp", Ah = "ah", Gre = "gre",
        Igmp = "igmp", Vrrp = "vrrp",
    }
}

parameters! {
    /// Switches the Uncomplicated Firewall on or off, and sets its policies, rules and logging.
    #[needs = "`ufw`"]
    #[one_of("state", "default", "rule", "logging")]
    #[exclusive("name", "proto", "logging")]
    #[exclusive("direction", "interface_in")]
    #[exclusive("direction", "interface_out")]
    #[sets_no_variables]
    pub struct Ufw {
        /// `enabled` and `disabled` also hold at boot. `reset` disables it and drops all rules.
        state: Option<State>,
        /// The policy for `direction`, by default for incoming traffic.
        #[aliases("policy")]
        default: Option<Policy>,
        /// How much to log.
        logging: Option<Logging>,
        /// `in` or `out` for a rule; one of the others for a policy.
        direction: Option<Direction>,
        /// What a rule does with the packets that it matches.
        rule: Option<Verdict>,
        /// Remove the rule.
        delete: bool = false,
        /// The rule is for forwarded packets.
        route: bool = false,
        /// The place of a new rule, counted from 1.
        insert: Option<i64>,
        /// The rule that `insert: 0` stands for.
        insert_relative_to: Origin = "zero",
        /// The interface, for `direction`.
        #[aliases("if")]
        interface: Option<String>,
        /// The interface that the packet came by.
        #[aliases("if_in")]
        interface_in: Option<String>,
        /// The interface that it will leave by. Only a rule with `route` can have both.
        #[aliases("if_out")]
        interface_out: Option<String>,
        /// Log the new connections that the rule matches.
        log: bool = false,
        /// The sender's address or network.
        #[aliases("from", "src")]
        from_ip: String = "any",
        /// The sender's port.
        from_port: Option<String>,
        /// The receiver's address or network.
        #[aliases("dest", "to")]
        to_ip: String = "any",
        /// The receiver's port, or a range as `first:last`.
        #[aliases("port")]
        to_port: Option<String>,
        /// The protocol.
        #[aliases("protocol")]
        proto: Option<Protocol>,
        /// A profile in `/etc/ufw/applications.d`.
        #[aliases("app")]
        name: Option<String>,
        /// The rule's comment.
        comment: Option<String>,
    }
}

/// The first release that takes a comment.
const HAS_COMMENTS: (u32, u32) = (0, 35);

impl Module for Ufw {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.check()?;
        let _lock = task.lock_edits().await?;
        let (mut session, before) = Session::start(task).await?;
        let status = Status(&before.status);
        let mut changed = matches!(self.state, Some(State::Reloaded | State::Reset))
            || self.logging.is_some_and(|level| !status.logs_at(&level.to_string()));
        if task.check_mode {
            changed |= self.would_switch(&status);
            if let Some(line) = self.rule_line(task, &mut session).await? {
                let dry_run = session.run(line).await?;
                let named = [&self.from_ip, &self.to_ip].into_iter().find_map(|word| status::address(word));
                changed |= status::would_change(&dry_run, &before.rules, named);
            }
            return Ok(session.result(changed));
        }
        if let Some(state) = self.state {
            let verb = match state {
                State::Enabled => "enable",
                State::Disabled => "disable",
                State::Reloaded => "reload",
                State::Reset => "reset",
            };
            session.run(Line::of("-f").with("", Some(verb))).await?;
        }
        if let Some(policy) = self.default {
            session.run(Line::of("default").with("", Some(policy)).with("", self.direction)).await?;
        }
        if let Some(line) = self.rule_line(task, &mut session).await? {
            session.run(line).await?;
        }
        if let Some(level) = self.logging {
            session.run(Line::of("logging").with("", Some(level))).await?;
        }
        let report = if changed {
            session.run(Line::of("status verbose")).await?
        } else {
            let after = session.look().await?;
            changed = after != before;
            after.status
        };
        Ok(session.result(changed).with("msg", report.trim_end()))
    }
}

impl Ufw {
    fn check(&self) -> ModuleResult<()> {
        let is_for_rule = self.direction.map(|direction| matches!(direction, Direction::In | Direction::Out));
        if self.interface.is_some() && self.direction.is_none() {
            return refuse("missing parameter(s) required by 'interface': direction");
        }
        if self.default.is_some() && is_for_rule == Some(true) {
            return refuse(
                "For default, direction must be one of \"outgoing\", \"incoming\" and \"routed\", \
                 or direction must not be specified.",
            );
        }
        if self.rule.is_some() && is_for_rule == Some(false) {
            return refuse(
                "For rules, direction must be one of \"in\" and \"out\", or direction must not be specified.",
            );
        }
        let is_named = |interface: &Option<String>| interface.as_ref().is_some_and(|name| !name.is_empty());
        if self.rule.is_some() && !self.route && is_named(&self.interface_in) && is_named(&self.interface_out)
        {
            return refuse("Only route rules can combine interface_in and interface_out");
        }
        Ok(())
    }

    /// Whether `state` or `default` would change anything.
    fn would_switch(&self, status: &Status<'_>) -> bool {
        let direction = self.direction.unwrap_or(Direction::Incoming).to_string();
        // The policy for routed packets shows as `disabled` while the kernel forwards none.
        let holds = |policy: Policy| {
            status.policy(&direction).is_some_and(|shown| shown == "disabled" || shown == policy.to_string())
        };
        self.state == Some(if status.is_active() { State::Disabled } else { State::Enabled })
            || self.default.is_some_and(|policy| !holds(policy))
    }

    async fn position(&self, task: &ModuleContext) -> ModuleResult<Option<i64>> {
        Ok(match (self.insert, self.insert_relative_to) {
            _ if self.delete => None,
            (None, _) | (_, Origin::Zero) => self.insert,
            (Some(offset), origin) => {
                status::position(&task.query(tool(["ufw", "status", "numbered"])).await?, origin, offset)
            }
        })
    }

    async fn rule_line(&self, task: &ModuleContext, session: &mut Session<'_>) -> ModuleResult<Option<Line>> {
        let Some(verdict) = self.rule else { return Ok(None) };
        let position = self.position(task).await?;
        let version = session.run(Line::of("--version")).await?;
        let has_comments = release(&version).is_none_or(|release| release >= HAS_COMMENTS);
        let line = Line::default()
            .flag("--dry-run", task.check_mode)
            .flag("route", self.route)
            .flag("delete", self.delete)
            .with("insert", position)
            .with("", Some(verdict))
            .with("", self.direction)
            .with("on", self.interface.as_ref())
            .with("in on", self.interface_in.as_ref())
            .with("out on", self.interface_out.as_ref())
            .flag("log", self.log)
            .with("from", Some(&self.from_ip))
            .with("port", self.from_port.as_ref())
            .with("to", Some(&self.to_ip))
            .with("port", self.to_port.as_ref())
            .with("proto", self.proto)
            .with_text("app", self.name.as_deref())
            .with_text("comment", if has_comments { self.comment.as_deref() } else { None });
        Ok(Some(line))
    }
}
