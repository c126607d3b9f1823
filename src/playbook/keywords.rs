//! Every playbook keyword, and where it may be written.

use crate::value::{Origin, Value};

/// The kinds of entry that carry keywords.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Play,
    Role,
    Block,
    Task,
    /// `include_tasks` and `include_role`, which hand nothing down and so accept little.
    Include,
}

macro_rules! keywords {
    ($($places:expr => { $($keyword:ident $name:literal),* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Keyword {
            $($($keyword,)*)*
        }

        impl Keyword {
            pub const ALL: &[Self] = &[$($(Self::$keyword,)*)*];

            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$keyword => $name,)*)*
                }
            }

            pub fn fits(self, place: Place) -> bool {
                use Place::{Block, Include, Play, Role, Task};
                match self {
                    $($(Self::$keyword)|* => $places.contains(&place),)*
                }
            }
        }
    };
}

keywords! {
    [Play, Role, Block, Task, Include] => {
        Collections "collections", Debugger "debugger", IgnoreErrors "ignore_errors", Name "name",
        NoLog "no_log", RunOnce "run_once", Tags "tags", Timeout "timeout", Vars "vars"
    }
    [Play, Role, Block, Task] => {
        AnyErrorsFatal "any_errors_fatal", Become "become", BecomeExe "become_exe",
        BecomeFlags "become_flags", BecomeMethod "become_method", BecomeUser "become_user",
        CheckMode "check_mode", Connection "connection", Diff "diff", Environment "environment",
        IgnoreUnreachable "ignore_unreachable", ModuleDefaults "module_defaults", Port "port",
        RemoteUser "remote_user", Throttle "throttle"
    }
    [Role, Block, Task, Include] => { When "when" }
    [Role, Block, Task] => { DelegateFacts "delegate_facts", DelegateTo "delegate_to" }
    [Block, Task] => { Notify "notify" }
    [Block] => { Always "always", Block "block", Rescue "rescue" }
    [Task, Include] => {
        Args "args", Listen "listen", Loop "loop", LoopControl "loop_control", Register "register"
    }
    [Task] => {
        Async "async", ChangedWhen "changed_when", Delay "delay", FailedWhen "failed_when", Poll "poll",
        Retries "retries", Until "until"
    }
    [Play] => {
        FactPath "fact_path", ForceHandlers "force_handlers", GatherFacts "gather_facts",
        GatherSubset "gather_subset", GatherTimeout "gather_timeout", Handlers "handlers", Hosts "hosts",
        MaxFailPercentage "max_fail_percentage", Order "order", PostTasks "post_tasks",
        PreTasks "pre_tasks", Roles "roles", Serial "serial", Strategy "strategy", Tasks "tasks",
        ValidateArgspec "validate_argspec", VarsFiles "vars_files", VarsPrompt "vars_prompt"
    }
}

impl Keyword {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|keyword| keyword.name() == name)
    }

    pub fn names_for(place: Place) -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().filter(move |keyword| keyword.fits(place)).map(|keyword| keyword.name())
    }
}

/// A keyword as it was written, not yet templated.
#[derive(Clone, Debug)]
pub struct Setting {
    pub keyword: Keyword,
    pub value: Value,
    pub origin: Option<Origin>,
}

/// The keywords of one entry. There are seldom more than a few, so a list beats a map.
#[derive(Clone, Debug, Default)]
pub struct Keywords(Vec<Setting>);

impl Keywords {
    /// A keyword that is written with no value counts as not written.
    pub fn get(&self, keyword: Keyword) -> Option<&Setting> {
        self.0.iter().find(|setting| setting.keyword == keyword && !setting.value.is_null())
    }

    pub fn value(&self, keyword: Keyword) -> Option<&Value> {
        self.get(keyword).map(|setting| &setting.value)
    }

    /// The keyword's list, or its one value as a list.
    pub fn values(&self, keyword: Keyword) -> &[Value] {
        self.value(keyword).map_or(&[], Value::one_or_many)
    }

    pub fn set(&mut self, keyword: Keyword, value: impl Into<Value>, origin: Option<&Origin>) {
        self.0.retain(|setting| setting.keyword != keyword);
        self.0.push(Setting { keyword, value: value.into(), origin: origin.cloned() });
    }

    pub fn iter(&self) -> impl Iterator<Item = &Setting> {
        self.0.iter()
    }

    pub fn only(&self, wanted: impl Fn(Keyword) -> bool) -> Self {
        Self(self.0.iter().filter(|setting| wanted(setting.keyword)).cloned().collect())
    }
}
