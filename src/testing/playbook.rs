//! Runs a playbook that is given as text, against fake machines.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::analysis;
use crate::config::Settings;
use crate::diagnostic::Diagnostic;
use crate::event::{Event, Events, Question, Sink, TaskReport, Waited};
use crate::executor::{Ending, Optimizer, Run, Unoptimized, run_playbooks};
use crate::host::fake::{Fake, Files, Node};
use crate::host::{Connection, Connections, FileKind, Target};
use crate::journal::Journal;
use crate::optimize::Optimizations;
use crate::project::Project;
use crate::vault::Vault;

/// Unoptimised code needs more than a thread's usual stack.
const STACK_BYTES: usize = 64 << 20;

pub fn block_on<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.thread_stack_size(STACK_BYTES).enable_all().build().unwrap();
    let outcome = runtime.block_on(runtime.spawn(work));
    runtime.shutdown_background();
    outcome.unwrap()
}

pub struct TestRun {
    pub playbook: String,
    /// The inventory, in order.
    pub hosts: Vec<(String, Fake)>,
    /// The files beside the playbook.
    pub project: Vec<(String, Node)>,
    pub optimize: bool,
    pub verbosity: u8,
    /// What is typed at every prompt.
    pub typed: Option<String>,
    pub time_limit: Duration,
}

pub struct Outcome {
    pub ending: Result<Ending, Vec<Diagnostic>>,
    /// A prompt or a pause is a `Message`.
    pub events: Vec<Event>,
    /// Also has any host that the playbook reached beyond the inventory.
    pub hosts: BTreeMap<String, Arc<Fake>>,
}

struct Recorder {
    events: Mutex<Vec<Event>>,
    typed: Option<String>,
}

impl Sink for Recorder {
    fn emit(&self, event: Event) {
        self.events.lock().push(event);
    }

    fn ask(&self, question: &Question) -> Option<String> {
        self.emit(Event::Message { text: question.prompt.clone(), verbosity: 0 });
        self.typed.clone()
    }

    fn wait(&self, duration: Duration) -> Option<Waited> {
        self.emit(Event::Message { text: format!("waits {duration:?}"), verbosity: 0 });
        Some(Waited::Continue)
    }
}

impl TestRun {
    pub fn new(playbook: impl Into<String>) -> Self {
        Self {
            playbook: playbook.into(),
            hosts: Vec::new(),
            project: Vec::new(),
            optimize: false,
            verbosity: 0,
            typed: None,
            time_limit: Duration::from_secs(60),
        }
    }

    pub fn host(mut self, name: &str, fake: Fake) -> Self {
        self.hosts.push((name.into(), fake));
        self
    }

    pub async fn outcome(self) -> Outcome {
        let folder = self.write_project();
        // Nothing that the person who runs the tests has installed may take part.
        let settings = Settings {
            inventory: vec![folder.path().join("hosts").display().to_string()],
            library: Vec::new(),
            action_plugins: Vec::new(),
            collections_path: Vec::new(),
            verbosity: self.verbosity,
            ..Settings::default()
        };
        let recorder = Arc::new(Recorder { events: Mutex::default(), typed: self.typed });
        let hosts: BTreeMap<_, _> =
            self.hosts.into_iter().map(|(name, fake)| (name, Arc::new(fake))).collect();
        let hosts = Arc::new(Mutex::new(hosts));
        let known = Arc::clone(&hosts);
        let connections = Connections::made_by(move |target: &Target| -> Arc<dyn Connection> {
            let empty = || Arc::new(Fake::new(Files::default()));
            known.lock().entry(target.name.to_string()).or_insert_with(empty).clone()
        });
        let (events, paths) = (Events::new(recorder.clone()), [folder.path().join("site.yml")]);
        let (optimize, time_limit) = (self.optimize, self.time_limit);
        let ending = async move {
            let project = Project::open(settings, Vault::default(), &events, &[], &paths)?;
            project.plugins.collections().do_without_ansible();
            let playbooks = analysis::load(&project, &paths)?;
            let optimizer: Box<dyn Optimizer> =
                if optimize { Box::new(Optimizations::new(&project.scope)) } else { Box::new(Unoptimized) };
            let project = Arc::new(project);
            let run = Run::new(Arc::clone(&project), connections, optimizer, Journal::off(&project));
            let ending = tokio::time::timeout(time_limit, run_playbooks(Arc::clone(&run), playbooks)).await;
            run.project.scope.cancellation().cancel();
            ending.unwrap_or_else(|_| Err(Diagnostic::new("the run did not end in time").into()))
        }
        .await;
        let (events, hosts) = (std::mem::take(&mut *recorder.events.lock()), hosts.lock().clone());
        Outcome { ending, events, hosts }
    }

    fn write_project(&self) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        let inventory: String = self.hosts.iter().map(|(name, _)| format!("{name}\n")).collect();
        let own = [
            ("hosts".to_owned(), Node::file(inventory)),
            ("site.yml".to_owned(), Node::file(&self.playbook)),
        ];
        for (name, node) in own.iter().chain(&self.project) {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            match node.kind {
                FileKind::Link => {
                    std::os::unix::fs::symlink(node.text(), &path).unwrap();
                    continue;
                }
                FileKind::Folder => std::fs::create_dir_all(&path).unwrap(),
                _ => std::fs::write(&path, &node.content).unwrap(),
            }
            std::fs::set_permissions(&path, std::fs::Permissions::from_mode(node.mode)).unwrap();
        }
        folder
    }
}

impl Outcome {
    /// Of each task on each host, and of each item of a loop.
    pub fn reports(&self) -> impl Iterator<Item = &TaskReport> {
        self.events
            .iter()
            .filter_map(|event| if let Event::Finished(it) = event { Some(&**it) } else { None })
    }

    pub fn unexpected_commands(&self) -> Vec<String> {
        self.hosts.values().flat_map(|fake| fake.log().unexpected).collect()
    }
}
