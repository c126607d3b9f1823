//! The parameters that describe one rule, and the options that they become.

use crate::modules::prelude::*;

choices! {
    enum Syn { Ignore = "ignore", Match = "match", Negate = "negate" }
}

choices! {
    enum LogLevel {
        L0 = "0", L1 = "1", L2 = "2", L3 = "3", L4 = "4", L5 = "5", L6 = "6", L7 = "7",
        Emergency = "emerg", Alert = "alert", Critical = "crit", Error = "error", Warning = "warning",
        Notice = "notice", Info = "info", Debug = "debug",
    }
}

choices! {
    enum SetFlags {
        Source = "src", Destination = "dst", SourceDestination = "src,dst", DestinationSource = "dst,src",
        DestinationTwice = "dst,dst", SourceTwice = "src,src",
    }
}

parameters! {
    #[exclusive("set_dscp_mark", "set_dscp_mark_class")]
    pub struct Rule {
        /// The protocol, such as `tcp`. Here and in the other tests, a leading `!` inverts it.
        protocol: Option<String>,
        /// The sender's address or network.
        source: Option<String>,
        /// The receiver's address or network.
        destination: Option<String>,
        /// Extensions to load. Those that the other parameters need are added.
        r#match: Vec<String>,
        /// The lists `flags`, to look at, and `flags_set`, which must be set.
        tcp_flags: Option<TcpFlags>,
        /// The target, such as `ACCEPT` or a chain.
        jump: Option<String>,
        /// Where the target `TEE` sends its copies.
        gateway: Option<String>,
        /// The start of the log's lines. It implies the target `LOG`.
        log_prefix: Option<String>,
        /// Their priority. It implies the target `LOG`.
        log_level: Option<LogLevel>,
        /// The new address, for `DNAT`.
        to_destination: Option<String>,
        /// Several of the receiver's ports or ranges.
        destination_ports: Vec<String>,
        /// The new address, for `SNAT`.
        to_source: Option<String>,
        /// A chain to go on in, without coming back.
        goto: Option<String>,
        /// The interface that the packet came by.
        in_interface: Option<String>,
        /// The interface that it will leave by.
        out_interface: Option<String>,
        /// The argument of `-f`, for later fragments.
        fragment: Option<String>,
        /// The rule's first counts of packets and bytes.
        set_counters: Option<String>,
        /// The sender's port, or a range as `first:last`.
        source_port: Option<String>,
        /// The receiver's port or range.
        destination_port: Option<String>,
        /// The new port or range, for `REDIRECT` and `MASQUERADE`.
        to_ports: Option<String>,
        /// The number for the target `DSCP`.
        set_dscp_mark: Option<String>,
        /// The class for the target `DSCP`.
        set_dscp_mark_class: Option<String>,
        /// Whether the packet must open a TCP connection, or must not.
        syn: Syn = "ignore",
        /// The connection's states, such as `ESTABLISHED`.
        ctstate: Vec<String>,
        /// A range of senders, as `first-last`.
        src_range: Option<String>,
        /// A range of receivers.
        dst_range: Option<String>,
        /// The name of an ipset.
        match_set: Option<String>,
        /// What to look up in it.
        match_set_flags: Option<SetFlags>,
        /// The highest average rate, such as `5/minute`.
        limit: Option<String>,
        /// How many packets may come before that applies.
        limit_burst: Option<String>,
        /// The user who sends the packet.
        uid_owner: Option<String>,
        /// The group that sends it.
        gid_owner: Option<String>,
        /// The error to answer with. It implies the target `REJECT`.
        reject_with: Option<String>,
        /// The ICMP type, by name or number.
        icmp_type: Option<String>,
        /// A comment, which is part of the rule.
        comment: Option<String>,
    }
}

struct TcpFlags {
    examined: Vec<String>,
    set: Vec<String>,
}

impl Parameter for TcpFlags {
    fn kind() -> String {
        Map::kind()
    }

    fn parse(value: &Value) -> Result<Self> {
        let given = Map::parse(value)?;
        match (given.get("flags"), given.get("flags_set"), given.len()) {
            (Some(examined), Some(set), 2) => {
                Ok(Self { examined: Parameter::parse(examined)?, set: Parameter::parse(set)? })
            }
            _ => Err(Diagnostic::new("it takes exactly `flags` and `flags_set`")),
        }
    }
}

/// A rule's options so far, and the extensions that they load.
#[derive(Default)]
struct Words {
    words: Vec<String>,
    loaded: Vec<String>,
}

impl Words {
    fn add<const N: usize>(&mut self, words: [&str; N]) {
        self.words.extend(words.map(String::from));
    }

    fn option(&mut self, flag: &str, value: Option<&str>) -> Result<()> {
        match value.map(|value| (value, value.strip_prefix('!'))) {
            None => {}
            // Leaving it out would widen the rule.
            Some(("", _)) => {
                return Err(Diagnostic::new(format!("the value for iptables' option `{flag}` is empty"))
                    .hint("to leave a parameter out, use `omit`"));
            }
            Some((_, Some(inverted))) => self.add(["!", flag, inverted]),
            Some((value, None)) => self.add([flag, value]),
        }
        Ok(())
    }

    fn options<const N: usize>(&mut self, options: [(&str, &Option<String>); N]) -> Result<()> {
        options.into_iter().try_for_each(|(flag, value)| self.option(flag, value.as_deref()))
    }

    fn has(&self, extension: &str) -> bool {
        self.loaded.iter().any(|loaded| loaded == extension)
    }

    fn load(&mut self, extension: &str) {
        if !self.has(extension) {
            self.add(["-m", extension]);
        }
    }

    fn extension<const N: usize>(&mut self, name: &str, options: [(&str, &Option<String>); N]) -> Result<()> {
        if options.iter().any(|(_, value)| value.is_some()) {
            self.load(name);
        }
        self.options(options)
    }

    fn list(&mut self, extension: &str, flag: &str, values: &[String]) {
        if !values.is_empty() {
            self.load(extension);
            self.add([flag, &values.join(",")]);
        }
    }
}

impl Rule {
    pub fn check(&self) -> Result<()> {
        let missing = |by: &str, what: &str| format!("missing parameter(s) required by '{by}': {what}");
        let problem = match self.jump.as_deref() {
            Some(jump @ ("TEE" | "tee")) if self.gateway.is_none() => {
                format!("jump is {jump} but all of the following are missing: gateway")
            }
            None if self.set_dscp_mark.is_some() => missing("set_dscp_mark", "jump"),
            None if self.set_dscp_mark_class.is_some() => missing("set_dscp_mark_class", "jump"),
            Some(jump) if jump != "LOG" && self.logs() => {
                "Logging options can only be used with the LOG jump target.".into()
            }
            _ if self.match_set.is_some() && self.match_set_flags.is_none() => {
                missing("match_set", "match_set_flags")
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::new(problem))
    }

    fn logs(&self) -> bool {
        self.log_prefix.is_some() || self.log_level.is_some()
    }

    /// The options for the program. `icmp_flag` is its name for the ICMP type.
    pub fn options(&self, icmp_flag: &str) -> Result<Vec<String>> {
        self.words(self.jump.as_deref().or(self.logs().then_some("LOG")), icmp_flag)
    }

    /// The result's `rule`, which as in Ansible lacks an implied `-j LOG`.
    pub fn shown(&self, icmp_flag: &str) -> Result<String> {
        Ok(self.words(self.jump.as_deref(), icmp_flag)?.join(" "))
    }

    /// The order is Ansible's. It matters: `iptables -C` finds a rule only if its extensions are in the same order.
    fn words(&self, jump: Option<&str>, icmp_flag: &str) -> Result<Vec<String>> {
        let jumps_to = |target: &str| jump.is_some_and(|jump| jump.eq_ignore_ascii_case(target));
        let mut rule = Words { loaded: self.r#match.clone(), ..Words::default() };
        rule.options([("-p", &self.protocol), ("-s", &self.source), ("-d", &self.destination)])?;
        for extension in &self.r#match {
            rule.option("-m", Some(extension))?;
        }
        if let Some(TcpFlags { examined, set }) = &self.tcp_flags {
            rule.add(["--tcp-flags", &examined.join(","), &set.join(",")]);
        }
        rule.option("-j", jump)?;
        if jumps_to("TEE") {
            rule.option("--gateway", self.gateway.as_deref())?;
        }
        rule.options([
            ("--log-prefix", &self.log_prefix),
            ("--log-level", &self.log_level.map(|level| level.to_string())),
            ("--to-destination", &self.to_destination),
        ])?;
        rule.list("multiport", "--dports", &self.destination_ports);
        rule.options([
            ("--to-source", &self.to_source),
            ("-g", &self.goto),
            ("-i", &self.in_interface),
            ("-o", &self.out_interface),
            ("-f", &self.fragment),
            ("-c", &self.set_counters),
            ("--source-port", &self.source_port),
            ("--destination-port", &self.destination_port),
            ("--to-ports", &self.to_ports),
            ("--set-dscp", &self.set_dscp_mark),
            ("--set-dscp-class", &self.set_dscp_mark_class),
        ])?;
        if (self.set_dscp_mark.is_some() || self.set_dscp_mark_class.is_some()) && !jumps_to("DSCP") {
            rule.add(["-j", "DSCP"]);
        }
        match self.syn {
            Syn::Ignore => {}
            Syn::Match => rule.add(["--syn"]),
            Syn::Negate => rule.add(["!", "--syn"]),
        }
        if rule.has("state") && !rule.has("conntrack") {
            rule.list("state", "--state", &self.ctstate);
        } else {
            rule.list("conntrack", "--ctstate", &self.ctstate);
        }
        rule.extension("iprange", [("--src-range", &self.src_range), ("--dst-range", &self.dst_range)])?;
        if let (Some(_), Some(flags)) = (&self.match_set, self.match_set_flags) {
            rule.extension("set", [("--match-set", &self.match_set)])?;
            rule.add([&flags.to_string()]);
        }
        rule.extension("limit", [("--limit", &self.limit), ("--limit-burst", &self.limit_burst)])?;
        rule.extension("owner", [("--uid-owner", &self.uid_owner), ("--gid-owner", &self.gid_owner)])?;
        if jump.is_none() && self.reject_with.is_some() {
            rule.add(["-j", "REJECT"]);
        }
        rule.options([("--reject-with", &self.reject_with), (icmp_flag, &self.icmp_type)])?;
        rule.extension("comment", [("--comment", &self.comment)])?;
        Ok(rule.words)
    }
}
