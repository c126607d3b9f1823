//! Renders templates before the run, with a placeholder for whatever only the run will know.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::analysis::variable::is_vaulted;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::names::{PluginKind, Resolver};
use crate::overlay::TaskOverlay;
use crate::plugins::PluginLoader;
use crate::template::{
    Context, FileContents, FileHook, FileRead, NextLookup, PluginCall, Scope, Site, Templar, Variable,
};
use crate::value::{Map, Text, Value};
use crate::vars::Variables;

/// Each attempt finds one more unknown.
const MOST_ATTEMPTS: usize = 100;
/// These run a program, reach a machine, write a file or draw lots. So may any that is not built in.
const UNSAFE_LOOKUPS: [&str; 6] = ["pipe", "lines", "url", "password", "remote_file", "random_choice"];

/// What a result rests on.
#[derive(Clone, Default)]
pub struct Doubts {
    /// The variables and lookups that only the run knows.
    pub names: BTreeSet<String>,
    /// It has something from a vault, or from a task under `no_log`.
    pub is_secret: bool,
}

impl Doubts {
    pub fn add(&mut self, other: &Self) {
        self.names.extend(other.names.iter().cloned());
        self.is_secret |= other.is_secret;
    }
}

/// What the tasks so far would have set on one host. A variable that is hidden has no usable value.
#[derive(Clone, Default)]
pub struct Learnt {
    pub doubts: HashMap<String, Doubts>,
    pub hidden: BTreeSet<String>,
}

/// What the attempts at one piece of work have found out.
#[derive(Default)]
struct Notes {
    doubts: Doubts,
    absent: BTreeSet<String>,
    /// For each variable with a placeholder, the paths of the members that templates ask of it.
    assumed: HashMap<String, Vec<Vec<String>>>,
    last_assumed: Option<String>,
}

/// One piece of work's view of the variables. It also stands in for lookups.
pub struct Attempts {
    learnt: Arc<Learnt>,
    plugins: Arc<PluginLoader>,
    overlay: Arc<TaskOverlay>,
    notes: Mutex<Notes>,
}

struct Assuming {
    inner: Variables,
    attempts: Arc<Attempts>,
}

impl Attempts {
    pub fn new(learnt: &Arc<Learnt>, plugins: &Arc<PluginLoader>, overlay: &Arc<TaskOverlay>) -> Arc<Self> {
        Arc::new(Self {
            learnt: Arc::clone(learnt),
            plugins: Arc::clone(plugins),
            overlay: Arc::clone(overlay),
            notes: Mutex::default(),
        })
    }

    /// Repeats `work`, with one more placeholder each time, until nothing is undefined.
    pub fn run<T>(
        self: &Arc<Self>,
        templar: &Arc<Templar>,
        variables: &Variables,
        work: impl Fn(&Context) -> Result<T>,
    ) -> (Result<T>, Doubts) {
        let attempt = || {
            work(
                &templar.context(Arc::new(Assuming { inner: variables.clone(), attempts: Arc::clone(self) })),
            )
        };
        let (mut result, mut previous) = (attempt(), None);
        for _ in 0..MOST_ATTEMPTS {
            let Some(error) = result.as_ref().err().filter(|error| error.kind == Kind::Undefined).cloned()
            else {
                break;
            };
            if self.notes.lock().assume(&error, previous.as_ref()).is_none() {
                break;
            }
            (result, previous) = (attempt(), Some(error));
        }
        (result, std::mem::take(&mut *self.notes.lock()).doubts)
    }
}

impl Notes {
    /// `None` if no placeholder would help.
    fn assume(&mut self, error: &Diagnostic, previous: Option<&Diagnostic>) -> Option<()> {
        let name = error.undefined_name.as_ref()?.to_string();
        if self.absent.remove(&name) && !self.assumed.contains_key(&name) {
            self.assumed.insert(name, Vec::new());
            return Some(());
        }
        let paths = self.assumed.get_mut(self.last_assumed.as_ref()?)?;
        // Where a member beside the others did not help, it belongs under one of them.
        if previous.is_some_and(|previous| {
            previous.origin == error.origin && previous.undefined_name == error.undefined_name
        }) {
            let tried = paths.pop()?;
            let parent = tried.split_last()?.1;
            let next = paths.iter().position(|path| path == parent).map_or(0, |index| index + 1);
            paths.push([paths.get(next)?.as_slice(), &[name]].concat());
        } else {
            paths.push(vec![name]);
        }
        Some(())
    }
}

/// Text such as `<result.stdout>`, or a mapping of those.
fn placeholder(name: &str, paths: &[&[String]]) -> Value {
    let members: BTreeSet<_> = paths.iter().filter_map(|path| path.first()).collect();
    if members.is_empty() {
        return format!("<{name}>").into();
    }
    let member = |member: &String| {
        let below: Vec<_> =
            paths.iter().filter_map(|path| path.strip_prefix(std::slice::from_ref(member))).collect();
        (member.clone(), placeholder(&format!("{name}.{member}"), &below))
    };
    members.into_iter().map(member).collect::<Map>().into()
}

impl Scope for Assuming {
    fn get(&self, name: &str) -> Option<Variable> {
        let learnt = &self.attempts.learnt;
        // Until facts are gathered, `ansible_facts` is empty.
        let is_void = |found: &Variable| matches!(found, Variable::Value(value) if name == "ansible_facts" && !value.is_truthy());
        let found = self.inner.get(name).filter(|found| !is_void(found) && !learnt.hidden.contains(name));
        let notes = &mut *self.attempts.notes.lock();
        learnt.doubts.get(name).into_iter().for_each(|doubts| notes.doubts.add(doubts));
        if let Some(Variable::Value(value)) = &found {
            notes.doubts.is_secret |= is_vaulted(value, self.inner.origin(name).as_ref());
        }
        if found.is_some() {
            return found;
        }
        let is_fact = name.starts_with("ansible_") && name != "ansible_managed";
        let paths = notes.assumed.get(name);
        notes.doubts.names.extend((is_fact || paths.is_some()).then(|| name.to_owned()));
        let Some(paths) = paths else {
            notes.absent.insert(name.into());
            return None;
        };
        notes.last_assumed = Some(name.into());
        Some(Variable::Value(placeholder(name, &paths.iter().map(Vec::as_slice).collect::<Vec<_>>())))
    }

    fn names(&self) -> Vec<Text> {
        self.inner.names()
    }

    fn site(&self) -> &Site {
        self.inner.site()
    }
}

impl FileHook for Attempts {
    fn read(&self, _: &FileRead<'_>, found: Result<FileContents>, _: &Context) -> Result<FileContents> {
        found.inspect(|contents| self.notes.lock().doubts.is_secret |= contents.secret)
    }

    fn lookup(&self, call: &PluginCall<'_>, next: NextLookup<'_>) -> Result<Value> {
        let builtin = self.plugins.builtin(PluginKind::Lookup, call.name);
        if builtin.is_some_and(|name| !UNSAFE_LOOKUPS.contains(&name)) {
            return next(call);
        }
        // Where kustomize is not installed, its output is one more unknown.
        if let Some(built) = self
            .overlay
            .builds_offline(call)
            .then(|| next(call))
            .filter(|built| built.as_ref().err().is_none_or(|error| error.kind == Kind::Syntax))
        {
            return built;
        }
        let name = format!("lookup {}", call.name);
        let found = Value::list([format!("<{name}>")]);
        self.notes.lock().doubts.names.insert(name);
        Ok(found)
    }
}
