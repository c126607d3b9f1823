//! The `junit` callback: a file of JUnit XML after each playbook, with a test for each task and host.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use jiff::Timestamp;

use super::xml::Element;
use crate::config::{ControllerPath, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::{Event, Status, TaskInfo, TaskReport};
use crate::overlay::relative;
use crate::report::console::Console;
use crate::report::observer::Observer;
use crate::report::{results, values};
use crate::value::{Origin, PathText, Value};

/// The host of the test that says what an include has loaded.
const INCLUDE: &str = "include";

enum Verdict {
    /// With the result's text.
    Passed(String),
    Skipped(String),
    /// The task's own failure.
    Error(String),
    /// A loop's failure, or a result that counts as one.
    Failure {
        message: String,
        result: String,
    },
}

struct Case {
    host: Arc<str>,
    time: Duration,
    verdict: Verdict,
}

struct Test {
    play: String,
    /// With the task's arguments, unless they are hidden.
    name: String,
    class: String,
    started: Instant,
    cases: Vec<Case>,
}

pub struct Junit {
    settings: Settings,
    playbook: String,
    play: String,
    /// By the task's id. As in Ansible, a later playbook's file has the earlier ones' too.
    tests: IndexMap<u64, Test>,
    is_interrupted: bool,
}

impl Junit {
    pub fn new(settings: &Settings) -> Result<Self> {
        let folder = &settings.junit_output_dir;
        std::fs::create_dir_all(folder).map_err(|error| {
            Diagnostic::io("create", folder, &error).note("so the `junit` callback is left out", None)
        })?;
        Ok(Self {
            settings: settings.clone(),
            playbook: String::new(),
            play: String::new(),
            tests: IndexMap::new(),
            is_interrupted: false,
        })
    }

    fn start(&mut self, task: &TaskInfo) {
        if task.gathers_facts() && !self.settings.junit_setup_tasks {
            return;
        }
        let name = match task.arguments_text() {
            Some(arguments) if !arguments.is_empty() && !self.settings.junit_hide_arguments => {
                format!("{} {arguments}", task.title.trim())
            }
            _ => task.title.trim().to_owned(),
        };
        let class = task.origin.as_ref().map(|origin| self.class(origin)).unwrap_or_default();
        let test = Test { play: self.play.clone(), name, class, started: Instant::now(), cases: Vec::new() };
        // A later batch of hosts starts the task again.
        self.tests.entry(task.id).or_insert(test).started = Instant::now();
    }

    fn class(&self, origin: &Origin) -> String {
        let mut path = ControllerPath::new(&origin.source.path).to_path_buf();
        if let Some(folder) = &self.settings.junit_relative_path {
            path = relative(&path, folder);
        }
        let file = match (&self.settings.junit_out_of_tree, path.file_name()) {
            (Some(prefix), Some(name)) if path.starts_with("..") => format!("{prefix}{}", name.to_text()),
            _ => path.to_text().into_owned(),
        };
        match file.strip_suffix(".yml") {
            Some(stem) if self.settings.junit_task_class => stem.to_owned(),
            _ => format!("{file}:{}", origin.line),
        }
    }

    fn record(&mut self, result: &TaskReport) {
        let (settings, Some(test)) = (&self.settings, self.tests.get_mut(&result.task.id)) else { return };
        let verdict = match has_failed(result, &test.name, settings) {
            Some(true) => failure(result),
            _ if !test.name.starts_with(&settings.junit_prefix) => return,
            Some(false) => Verdict::Passed(dump(result)),
            None => {
                let reason = result.values.get("skip_reason").map(Value::to_string);
                Verdict::Skipped(reason.unwrap_or_else(|| "skipped".into()))
            }
        };
        test.cases.push(Case { host: Arc::clone(&result.host), time: test.started.elapsed(), verdict });
    }

    fn included(&mut self, task: u64, line: String) {
        let Some(test) = self.tests.get_mut(&task) else { return };
        if !test.name.starts_with(&self.settings.junit_prefix) {
            return;
        }
        match test.cases.iter_mut().find(|case| &*case.host == INCLUDE) {
            Some(Case { verdict: Verdict::Passed(lines), .. }) => lines.push_str(&format!("\n{line}")),
            _ => test.cases.push(Case {
                host: INCLUDE.into(),
                time: test.started.elapsed(),
                verdict: Verdict::Passed(line),
            }),
        }
    }

    fn document(&self) -> String {
        let cases = || self.tests.values().flat_map(|test| test.cases.iter().map(move |case| (test, case)));
        let count = |is: fn(&Verdict) -> bool| cases().filter(|(_, case)| is(&case.verdict)).count();
        let totals = |name| {
            Element::new(name)
                .with("disabled", 0)
                .with("errors", count(|verdict| matches!(verdict, Verdict::Error(_))))
                .with("failures", count(|verdict| matches!(verdict, Verdict::Failure { .. })))
                .with("tests", cases().count())
                .with("time", seconds(cases().map(|(_, case)| case.time).sum()))
        };
        let suite = totals("testsuite")
            .with("name", &self.playbook)
            .with("skipped", count(|verdict| matches!(verdict, Verdict::Skipped(_))))
            .children(cases().map(|(test, case)| element(test, case)));
        totals("testsuites").children([suite]).document()
    }

    fn path(&self) -> PathBuf {
        let now = Timestamp::now();
        let name = format!("{}-{}.{:06}.xml", self.playbook, now.as_second(), now.subsec_microsecond());
        self.settings.junit_output_dir.join(name)
    }
}

impl Observer for Junit {
    fn observe(&mut self, event: &Event, console: &mut Console) {
        match event {
            Event::PlaybookStarted { path } => {
                let name = results::playbook_name(path).to_string();
                self.playbook = Path::new(&name).file_stem().unwrap_or_default().to_text().into_owned();
            }
            Event::PlayStarted { name, .. } => self.play.clone_from(name),
            Event::TaskStarted { task, .. } => self.start(task),
            // Ansible's report has no test for a host that is unreachable.
            Event::Finished(result) if result.item.is_none() && result.status != Status::Unreachable => {
                self.record(result);
            }
            Event::Included { task, what, hosts, item, variables } => {
                let variables = Value::from(results::include_variables(variables, item.as_ref()));
                self.included(*task, format!("{what} (args={{}} vars={variables}): [{}]", hosts.join(", ")));
            }
            // A report of half a run could pass.
            Event::Interrupted => self.is_interrupted = true,
            Event::Recap { .. } if !self.is_interrupted => {
                let path = self.path();
                if let Err(error) = std::fs::write(&path, self.document()) {
                    console.report_lost_output(&Diagnostic::io("write the JUnit report", &path, &error));
                }
            }
            _ => {}
        }
    }
}

/// `None` for a result that was skipped. Words in the name turn the verdict, for tests of failures.
fn has_failed(result: &TaskReport, name: &str, settings: &Settings) -> Option<bool> {
    let has_failed = match result.status {
        Status::Skipped => return None,
        Status::Failed if !result.ignored || settings.junit_fail_on_ignore => true,
        _ => result.changed && settings.junit_fail_on_change,
    };
    if has_failed && name.contains("EXPECTED FAILURE") {
        return Some(false);
    }
    Some(has_failed != name.contains("TOGGLE RESULT"))
}

fn failure(result: &TaskReport) -> Verdict {
    if let Some(error) = results::error(result) {
        return Verdict::Error(error);
    }
    let code = || format!("rc={}", result.values.get("rc").unwrap_or(&Value::Int(0)));
    Verdict::Failure {
        message: result.values.get("msg").map_or_else(code, Value::to_string),
        result: dump(result),
    }
}

fn dump(result: &TaskReport) -> String {
    let indent = if values::is_the_point(result) { 4 } else { 0 };
    values::json(&values::cleaned(&result.values, 0).into(), Some(indent))
}

fn seconds(time: Duration) -> String {
    format!("{:.6}", time.as_secs_f64())
}

fn element(test: &Test, case: &Case) -> Element {
    let fault = |kind, message| Element::new(kind).with("message", message).with("type", kind);
    let verdict = match &case.verdict {
        Verdict::Passed(result) => Element::new("system-out").text(result),
        Verdict::Skipped(reason) => Element::new("skipped").text(reason),
        Verdict::Error(message) => fault("error", message).text(message),
        Verdict::Failure { message, result } => fault("failure", message).text(result),
    };
    Element::new("testcase")
        .with("classname", &test.class)
        .with("name", format!("[{}] {}: {}", case.host, test.play, test.name))
        .with("time", seconds(case.time))
        .children([verdict])
}
