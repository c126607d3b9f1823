//! Digests of tasks and of what they use, by which one run's are compared with another's.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;
use sha2::{Digest as _, Sha256};
use walkdir::WalkDir;

use super::format::{Digest, Mark, Use};
use super::values::StoredValue;
use crate::modules::Sets;
use crate::overlay::Patch;
use crate::playbook::{Keyword, Level, Task};
use crate::project::Project;
use crate::scope::{HostvarsReads, Used};
use crate::template::Templar;
use crate::value::{PathText, Value, to_path};

/// A larger file goes by its size and time, since reading it would hold up the end of the run.
const LARGEST_READ: u64 = 16 << 20;

pub struct Digests {
    project: Arc<Project>,
    pub hostvars: Arc<HostvarsReads>,
    marks: Mutex<HashMap<u64, (Mark, Digest)>>,
    /// By the file's device, inode, size and time of change.
    contents: Mutex<HashMap<[u64; 5], Digest>>,
    /// By address. The value is kept, so that the address is not used again.
    containers: Mutex<HashMap<usize, (Value, Digest)>>,
}

pub fn of_bytes(bytes: &[u8]) -> Digest {
    Sha256::digest(bytes).first_chunk().copied().unwrap_or_default()
}

pub fn of_value(value: &Value) -> Digest {
    of_bytes(&postcard::to_stdvec(&StoredValue::of(value, None)).unwrap_or_default())
}

/// The keywords that hold tasks or variables, choose hosts and tasks, or say how a host is reached, are left out.
fn keywords_of(level: &Level) -> Value {
    use Keyword::*;
    let counts = |keyword| {
        !matches!(keyword, Always | Block | Rescue | Handlers | PreTasks | Tasks | PostTasks | Roles)
            && !matches!(keyword, Vars | VarsFiles | VarsPrompt | Name | Args | Loop)
            && !matches!(keyword, Hosts | Order | Serial | Strategy | Tags | MaxFailPercentage | GatherFacts)
            && !matches!(keyword, Connection | Port | RemoteUser)
    };
    let mut settings: Vec<_> = level.keywords.iter().filter(|setting| counts(setting.keyword)).collect();
    settings.sort_by_key(|setting| setting.keyword.name());
    Value::list(
        settings.into_iter().map(|setting| vec![setting.keyword.name().into(), setting.value.clone()]),
    )
}

impl Digests {
    pub fn new(project: &Arc<Project>) -> Self {
        Self {
            project: Arc::clone(project),
            hostvars: Arc::default(),
            marks: Mutex::default(),
            contents: Mutex::default(),
            containers: Mutex::default(),
        }
    }

    pub fn templar(&self) -> &Templar {
        &self.project.templar
    }

    pub fn mark(&self, task: &Task) -> Mark {
        self.of_task(task).0
    }

    /// Its mark, and the digest of the keywords that it inherits.
    fn of_task(&self, task: &Task) -> (Mark, Digest) {
        let new = || {
            let file = task.origin.as_ref().map(|origin| origin.source.path.as_path());
            let heading = Value::list([file.into(), (&task.action).into(), Value::from(task.name())]);
            let (lookup, source) =
                task.loop_.as_ref().map(|loop_| (loop_.lookup.as_ref(), &loop_.source)).unzip();
            let own = [
                heading.clone(),
                Arc::clone(&task.arguments).into(),
                task.templated_args.as_ref().into(),
                lookup.flatten().into(),
                source.into(),
                keywords_of(&task.level),
            ];
            let place = task
                .origin
                .as_ref()
                .map(|origin| format!("{}:{}", origin.source.path.display(), origin.line));
            let title = task.title(task.name().as_deref());
            let inherited = task.level.innermost_first().skip(1).map(keywords_of).filter(Value::is_truthy);
            let mark = Mark {
                own: of_value(&Value::list(own)),
                heading: of_value(&heading),
                title,
                place: place.unwrap_or_default(),
            };
            (mark, of_value(&Value::list(inherited)))
        };
        self.marks.lock().entry(task.id).or_insert_with(new).clone()
    }

    /// Whether the task only loads variables from files, and so can be run again to get what they hold now.
    pub fn reloads(&self, task: &Task) -> bool {
        self.project.action_of(task).is_some_and(|action| action.spec.sets == Some(Sets::FileContents))
    }

    /// Whether the task can do no more than print or fail.
    pub fn only_shows(&self, task: &Task) -> bool {
        let builtin = self.project.action_of(task).and_then(|action| action.builtin());
        builtin.is_some_and(|builtin| matches!(builtin.name(), "debug" | "assert" | "fail"))
    }

    pub fn uses(&self, task: &Task, used: &Used) -> Vec<(Use, Digest)> {
        let mut uses = IndexMap::new();
        for read in &used.variables {
            let (host, name) = (read.host.as_deref().map(Into::into), read.name.to_string());
            let key = Use::Variable { host, in_hostvars: false, name };
            uses.entry(key).or_insert_with(|| self.of_definition(read.definition.as_ref()));
        }
        for read in self.hostvars.of(&used.hostvars) {
            let (host, name) = (read.host.to_string(), read.name.to_string());
            let key = if read.has_failed {
                Use::OfFailedHost { host, name }
            } else {
                Use::Variable { host: Some(host), in_hostvars: true, name }
            };
            uses.entry(key).or_insert_with(|| self.of_definition(read.definition.as_ref()));
        }
        let files =
            used.files.iter().filter(|_| !self.reloads(task)).map(|path| Use::File(path.to_text().into()));
        let is_k8s = self.project.action_of(task).is_some_and(|action| action.is_k8s());
        for key in files.chain([Use::Keywords]).chain(is_k8s.then_some(Use::ObjectPatches)) {
            let digest = self.now(task, &key, &|_| None);
            uses.insert(key, digest);
        }
        uses.into_iter().collect()
    }

    /// `definition` looks up a variable as the task would see it.
    pub fn now(&self, task: &Task, used: &Use, definition: &dyn Fn(&Use) -> Option<Value>) -> Digest {
        match used {
            Use::Keywords => self.of_task(task).1,
            Use::Variable { .. } | Use::OfFailedHost { .. } => self.of_definition(definition(used).as_ref()),
            Use::File(path) => self.of_path(&to_path(path)),
            Use::ObjectPatches => self.of_patches(Patch::patches_objects),
        }
    }

    fn of_definition(&self, definition: Option<&Value>) -> Digest {
        let Some(value) = definition else { return Digest::default() };
        let address = match value {
            Value::List(list) => Arc::as_ptr(list).addr(),
            Value::Map(map) => Arc::as_ptr(map).addr(),
            scalar => return of_value(scalar),
        };
        self.containers.lock().entry(address).or_insert_with(|| (value.clone(), of_value(value))).1
    }

    fn of_patches(&self, concerns: impl Fn(&Patch) -> bool) -> Digest {
        of_value(&Value::list(
            self.project
                .overlays
                .patches()
                .iter()
                .filter(|patch| concerns(patch))
                .map(|patch| patch.definition()),
        ))
    }

    fn of_path(&self, path: &Path) -> Digest {
        let is_target = |patch: &Patch| {
            self.project.overlays.targets(patch).iter().any(|target| target.starts_with(path))
        };
        let mut all = self.of_patches(|patch| patch.patches_file() && is_target(patch)).to_vec();
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().flatten() {
            all.extend(entry.path().as_os_str().as_encoded_bytes());
            all.extend(self.of_content(entry.path()).unwrap_or_default());
        }
        of_bytes(&all)
    }

    fn of_content(&self, path: &Path) -> Option<Digest> {
        let status = path.metadata().ok().filter(|status| status.is_file())?;
        let stamp = [
            status.dev(),
            status.ino(),
            status.len(),
            status.ctime().cast_unsigned(),
            status.ctime_nsec().cast_unsigned(),
        ];
        let read = || match status.len() {
            ..=LARGEST_READ => of_bytes(&std::fs::read(path).unwrap_or_default()),
            length => of_bytes(format!("{length} {}", status.mtime()).as_bytes()),
        };
        Some(*self.contents.lock().entry(stamp).or_insert_with(read))
    }
}
