//! The files that this run has made or inspected on other machines.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;

use crate::event::TaskInfo;
use crate::executor::HostName;
use crate::host::Host;
use crate::modules::footprint::{Touch, Trace, paths};

/// What one task did to one path on one host.
#[derive(Clone)]
pub struct Entry {
    pub touch: Touch,
    pub name: HostName,
    /// As the task reached it, and so with the same privileges.
    pub host: Host,
    pub task: Arc<TaskInfo>,
}

/// The hosts on which a path is known to be.
pub struct Sighting {
    /// The reader's own host if it is among them, and else the first with the strongest touch.
    pub entry: Entry,
    /// Another host with as good a claim.
    pub rival: Option<HostName>,
    /// Whether the playbook named this very path, rather than a folder above it or a name that a host chose.
    pub is_exact: bool,
}

#[derive(Default)]
pub struct PathLog(Mutex<State>);

#[derive(Default)]
struct State {
    entries: HashMap<String, IndexMap<HostName, Entry>>,
    /// What `tempfile` and `mktemp` returned.
    named_by_hosts: HashSet<String>,
    /// The last task to have read each path from the controller.
    readers: HashMap<String, u64>,
    /// Whether the controller's copy differs, by path and host, until either is written again.
    comparisons: HashMap<String, HashMap<HostName, bool>>,
    /// Whether a host said that it has a path, until a task touches it there.
    answers: HashMap<String, HashMap<HostName, Option<bool>>>,
    /// Each attempt may take the whole connection timeout, so these are not asked again.
    unreachable: HashSet<HostName>,
    /// The paths and tasks that have been warned of.
    warned: HashSet<(String, u64)>,
    /// The files and temporary folders that this run has made on the controller.
    made_here: HashMap<String, Arc<TaskInfo>>,
}

/// The log's name for a path. Relative ones mean different files to different tasks.
pub fn key(path: &str) -> Option<String> {
    path.starts_with(['/', '~']).then(|| paths::clean(path))
}

impl PathLog {
    /// Takes note of what a task has shown, and drops from `traces` what told it nothing.
    pub fn record(
        &self,
        traces: &mut Vec<(Trace, String)>,
        task: &Arc<TaskInfo>,
        host: impl Fn() -> Option<Host>,
    ) {
        let mut state = self.0.lock();
        traces.retain(|(trace, path)| {
            match *trace {
                Trace::OnHost(touch) => {
                    let Some(host) = host() else { return false };
                    let name = Arc::clone(&host.target().name);
                    return state.add(path.clone(), Entry { touch, name, host, task: Arc::clone(task) });
                }
                Trace::OnController(touch) => state.forget(touch, path),
                Trace::MadeOnController => _ = state.made_here.insert(path.clone(), Arc::clone(task)),
                Trace::NamedByHost => _ = state.named_by_hosts.insert(path.clone()),
            }
            true
        });
    }

    pub fn note_read(&self, path: &str, task: u64) {
        self.0.lock().readers.insert(path.to_owned(), task);
    }

    pub fn find(&self, path: &str, own: &str) -> Option<Sighting> {
        let state = self.0.lock();
        let folders = paths::ancestors(path).filter(|folder| !paths::is_common(folder));
        let exact = state.best(path, own, Touch::Inspects);
        let is_exact = exact.is_some()
            && !paths::ancestors(path).chain([path]).any(|it| state.named_by_hosts.contains(it));
        let in_folder = || folders.into_iter().find_map(|folder| state.best(folder, own, Touch::MakesFolder));
        let (entry, rival) = exact.or_else(in_folder).or_else(|| state.best(path, own, Touch::Mentions))?;
        Some(Sighting { entry, rival, is_exact })
    }

    pub fn maker_on_controller(&self, path: &str) -> Option<Arc<TaskInfo>> {
        let state = self.0.lock();
        [path].into_iter().chain(paths::ancestors(path)).find_map(|path| state.made_here.get(path)).cloned()
    }

    /// The inner `None` is a host that did not say.
    pub fn answer(&self, path: &str, host: &str) -> Option<Option<bool>> {
        let state = self.0.lock();
        if state.unreachable.contains(host) {
            return Some(None);
        }
        state.answers.get(path)?.get(host).copied()
    }

    pub fn note_answer(&self, path: &str, host: &HostName, answer: Option<bool>) {
        self.0.lock().answers.entry(path.to_owned()).or_default().insert(Arc::clone(host), answer);
    }

    pub fn note_unreachable(&self, host: &HostName) {
        self.0.lock().unreachable.insert(Arc::clone(host));
    }

    pub fn is_first_warning(&self, path: &str, task: u64) -> bool {
        self.0.lock().warned.insert((path.to_owned(), task))
    }

    pub fn comparison(&self, path: &str, host: &str) -> Option<bool> {
        self.0.lock().comparisons.get(path)?.get(host).copied()
    }

    pub fn note_comparison(&self, path: &str, host: &HostName, differs: bool) {
        self.0.lock().comparisons.entry(path.to_owned()).or_default().insert(Arc::clone(host), differs);
    }
}

impl State {
    /// Says whether the path is the host's.
    fn add(&mut self, path: String, entry: Entry) -> bool {
        self.unreachable.remove(&entry.name);
        if let Some(answers) = self.answers.get_mut(&path) {
            answers.remove(&entry.name);
        }
        // A task that reads the controller's file and puts it at the same path is handing it out.
        if self.readers.get(&path) == Some(&entry.task.id) {
            return false;
        }
        if entry.touch == Touch::Writes {
            self.comparisons.remove(&path);
        }
        let hosts = self.entries.entry(path).or_default();
        if hosts.get(&entry.name).is_none_or(|known| known.touch <= entry.touch) {
            hosts.insert(Arc::clone(&entry.name), entry);
        }
        true
    }

    /// The controller has written its own copy, which is now the one that the playbook means.
    fn forget(&mut self, touch: Touch, path: &str) {
        match touch {
            Touch::Fills => {
                self.entries.retain(|known, _| !paths::ancestors(known).any(|folder| folder == path))
            }
            Touch::Writes | Touch::Mentions => _ = self.entries.remove(path),
            Touch::Inspects | Touch::MakesFolder => {}
        }
    }

    fn best(&self, path: &str, own: &str, at_least: Touch) -> Option<(Entry, Option<HostName>)> {
        let hosts = self.entries.get(path)?;
        let strongest = hosts.values().map(|entry| entry.touch).max().filter(|touch| *touch >= at_least)?;
        if let Some(entry) = hosts.get(own).filter(|entry| entry.touch == strongest) {
            return Some((entry.clone(), None));
        }
        let mut best = hosts.values().filter(|entry| entry.touch == strongest);
        Some((best.next()?.clone(), best.next().map(|rival| Arc::clone(&rival.name))))
    }
}
