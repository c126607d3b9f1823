//! One case of a module's fixtures. The book's page on testing describes its keys.

use std::path::Path;
use std::time::Duration;

use super::pattern::difference;
use super::playbook::{Outcome, TestRun};
use super::scripted::{ScriptedHost, assert_keys, entries, node_of};
use crate::event::{Event, Status};
use crate::executor::Ending;
use crate::modules::Builtin;
use crate::names::FREE_FORM;
use crate::value::{Map, Source, Trust, Value};
use crate::yaml::{self, json};

const GIVEN: [&str; 11] = [
    "args",
    "free_form",
    "check",
    "keywords",
    "before",
    "project",
    "files",
    "replies",
    "platform",
    "typed",
    "verbosity",
];
const EXPECTED: [&str; 10] =
    ["runs", "after", "changed", "failed", "skipped", "result", "shows", "always_show", "stats", "that"];
const HOST: &str = "host1";
const TITLE: &str = "the fixture";

pub struct Fixtures {
    pub cases: Vec<Case>,
    /// Parameters that are accepted, and that rightly change nothing.
    pub without_effect: Vec<String>,
}

#[derive(Clone)]
pub struct Case {
    pub title: String,
    module: &'static Builtin,
    keys: Map,
}

impl Fixtures {
    pub fn read(module: &'static Builtin, path: &Path) -> Result<Self, String> {
        let located = |error: &dyn std::fmt::Debug| format!("{}: {error:?}", path.display());
        let source = Source::new(path, std::fs::read_to_string(path).map_err(|error| located(&error))?);
        let file = yaml::load(&source, Trust::Data, &Default::default()).map_err(|error| located(&error))?;
        assert_keys(&file, &["defaults", "without_effect", "cases"]);
        let cases = entries(file.get("cases")).map(|(name, case)| {
            let keys = with_defaults(case, file.get("defaults"));
            assert_keys(&keys.clone().into(), &[&GIVEN[..], &EXPECTED[..]].concat());
            Case { title: format!("{}: {name}", module.name()), module, keys }
        });
        let without_effect = entries(file.get("without_effect")).map(|(name, _reason)| name).collect();
        Ok(Self { cases: cases.collect(), without_effect })
    }
}

/// A map of the case gains the default entries that it lacks, after its own. Null drops one.
fn with_defaults(case: &Value, defaults: Option<&Value>) -> Map {
    let mut keys: Map = entries(Some(case)).collect();
    for (key, default) in entries(defaults) {
        let value = match (keys.get(key.as_str()), default) {
            (Some(own @ Value::Map(_)), Value::Map(_)) => {
                let added = entries(Some(default)).filter(|(name, _)| own.get(name).is_none());
                let kept = entries(Some(own))
                    .filter(|(name, value)| !value.is_null() || default.get(name).is_none());
                kept.chain(added).collect::<Map>().into()
            }
            (own, _) => own.unwrap_or(default).clone(),
        };
        keys.set(key, value);
    }
    keys
}

impl Case {
    /// `None` if the case does not give this parameter.
    pub fn without(&self, parameter: &str) -> Option<Self> {
        let mut keys = self.keys.clone();
        if parameter == FREE_FORM {
            keys.take("free_form")?;
            return Some(Self { keys, ..self.clone() });
        }
        let declared = &self.module.spec().parameters;
        let parameter_of = |name: &str| {
            let named = declared.iter().find(|it| it.name == name || it.aliases.contains(&name));
            named.or(declared.iter().find(|it| it.rest)).map(|it| it.name)
        };
        let (dropped, kept): (Vec<_>, Vec<_>) =
            entries(self.keys.get("args")).partition(|(name, _)| parameter_of(name) == Some(parameter));
        keys.set("args", kept.into_iter().collect::<Map>());
        (!dropped.is_empty()).then(|| Self { keys, ..self.clone() })
    }

    /// Everything that differs from what the case expects.
    pub async fn problems(&self, optimize: bool, time_limit: Duration) -> Vec<String> {
        let (host, fake) = ScriptedHost::of(&self.keys.clone().into());
        let run = TestRun {
            project: entries(self.keys.get("project")).map(|(name, file)| (name, node_of(file))).collect(),
            optimize,
            verbosity: self.keys.get("verbosity").map_or(0, |level| level.as_int().unwrap() as u8),
            typed: self.keys.get("typed").map(Value::to_string),
            time_limit,
            ..TestRun::new(self.playbook())
        };
        let outcome = run.host(HOST, fake).outcome().await;
        let mut problems =
            Vec::from_iter(outcome.unexpected_commands().first().map(|it| format!("ran {it}")));
        problems.extend(host.problems(self.keys.get("after"), &outcome.hosts[HOST].files()));
        match &outcome.ending {
            Ok(Ending::Succeeded) => problems.extend(self.differences(&outcome)),
            Ok(_) => problems.extend(
                outcome.reports().last().map(|it| format!("ended with {}", Value::from(it.values.clone()))),
            ),
            Err(errors) => problems.extend(errors.iter().map(ToString::to_string)),
        }
        problems
    }

    fn playbook(&self) -> String {
        let module = format!("{}.{}", self.module.collection, self.module.name());
        let args = self.keys.get("args").cloned().unwrap_or_else(|| Map::new().into());
        let mut task = match self.keys.get("free_form") {
            Some(text) => Map::new().with(module, text).with("args", args),
            None => Map::new().with(module, args),
        };
        task = task.with("name", TITLE).with("register", "result").with("ignore_errors", true);
        task.set("check_mode", self.keys.flag("check"));
        entries(self.keys.get("keywords")).for_each(|(keyword, value)| task.set(keyword, value));
        let mut tasks = self.keys.get("before").map_or(Vec::new(), |tasks| tasks.one_or_many().to_vec());
        tasks.push(task.into());
        if let Some(that) = self.keys.get("that") {
            tasks.push(Map::new().with("assert", Map::new().with("that", that)).into());
        }
        let play = Map::new().with("hosts", HOST).with("gather_facts", false).with("tasks", tasks);
        json::dump(&Value::list([play]), &json::JsonOptions::default()).unwrap()
    }

    fn differences(&self, outcome: &Outcome) -> Vec<String> {
        let Some(report) = outcome.reports().filter(|report| report.task.title == TITLE).last() else {
            return vec!["the task did not run".into()];
        };
        let failure = match report.status {
            Status::Failed => report.values.get("msg").map_or(true.into(), Value::clone),
            _ => false.into(),
        };
        let (mut shown, mut stats) = (String::new(), Map::new());
        for event in &outcome.events {
            match event {
                Event::Message { text, .. } => shown += &format!("{text}\n"),
                Event::Warning(warning) => shown += &format!("{warning}\n"),
                Event::Recap { custom, .. } => stats = custom.clone(),
                _ => {}
            }
        }
        // These three are compared even if the case leaves them out.
        let no = Value::from(false);
        let status = [
            ("failed", failure),
            ("changed", report.changed.into()),
            ("skipped", (report.status == Status::Skipped).into()),
        ];
        let rest = [
            ("result", Value::from(report.values.clone())),
            ("shows", shown.into()),
            ("always_show", report.always_show.into()),
            ("stats", stats.into()),
        ];
        let status = status
            .iter()
            .filter_map(|(key, found)| difference(key, self.keys.get(*key).unwrap_or(&no), found));
        status
            .chain(rest.iter().filter_map(|(key, found)| difference(key, self.keys.get(*key)?, found)))
            .collect()
    }
}
