//! A fake machine with a few programs, and a run's outcome as lines of text.

use super::playbook::{Outcome, TestRun, block_on};
use crate::event::{Event, Status};
use crate::host::fake::{Answer, Fake, Files, Node};
use crate::value::{Map, Value};

/// It has `echo WORD`, `false`, `cat PATH`, `rm PATH`, and `append PATH`, which prints the new length.
pub fn machine() -> Fake {
    let mut files = Files::default();
    files.put("/srv/a", Node::file("one\n"));
    Fake::new(files).answering(|command, files| {
        let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
        Some(match words[..] {
            _ if command.is_probe => Answer::exit(0, ""),
            ["echo", word] => Answer::exit(0, word),
            ["false"] => Answer::exit(1, ""),
            ["cat", path] => {
                files.get(path).map_or(Answer::exit(1, ""), |file| Answer::exit(0, &file.text()))
            }
            ["rm", path] => {
                files.remove(path);
                Answer::exit(0, "")
            }
            ["append", path] => {
                let text = files.get(path).map(Node::text).unwrap_or_default() + "x";
                files.put(path, Node::file(&text));
                Answer::exit(0, &text.len().to_string())
            }
            _ => return None,
        })
    })
}

/// A playbook of one play for all hosts. `keys` are its other lines, which are not indented.
pub fn play(keys: &str) -> String {
    let lines: String = keys.trim().lines().map(|line| format!("  {line}\n")).collect();
    format!("- hosts: all\n  gather_facts: false\n{lines}")
}

impl TestRun {
    /// Fails the test unless the playbook loads, and runs only commands that are expected.
    #[track_caller]
    pub fn finish(self) -> Outcome {
        let outcome = block_on(self.outcome());
        outcome.assert_sound();
        outcome
    }
}

impl Outcome {
    #[track_caller]
    pub fn assert_sound(&self) {
        assert_eq!(self.unexpected_commands(), [""; 0], "these commands are unexpected");
        assert!(self.ending.is_ok(), "{:?}", self.ending);
    }

    pub fn changes(&self, host: &str) -> Vec<String> {
        self.hosts[host].log().changes
    }

    /// How many requests each round trip had.
    pub fn trips(&self, host: &str) -> Vec<usize> {
        self.hosts[host].log().trips.iter().map(Vec::len).collect()
    }

    /// Of the items of loops.
    pub fn item_statuses(&self) -> Vec<Status> {
        self.reports().filter(|report| report.item.is_some()).map(|report| report.status).collect()
    }

    /// The host's counts that are not 0.
    pub fn recap(&self, host: &str) -> String {
        let recaps = self
            .events
            .iter()
            .filter_map(|it| if let Event::Recap { hosts, .. } = it { Some(hosts) } else { None });
        let (_, stats) = recaps.flatten().find(|(name, _)| **name == *host).unwrap();
        let counts = stats.counts().into_iter().filter(|(_, count)| *count > 0);
        counts.map(|(name, count)| format!("{name}={count}")).collect::<Vec<_>>().join(" ")
    }

    /// Every result, less the times of commands.
    pub fn results(&self) -> Vec<String> {
        let lines = self.reports().map(|it| {
            let values = without_times(&it.values.clone().into());
            format!("{} on {}: {:?} {values} {:?}", it.task.title, it.host, it.status, it.diff)
        });
        lines.collect()
    }
}

fn without_times(value: &Value) -> Value {
    match value {
        Value::List(items) => Value::list(items.iter().map(without_times)),
        Value::Map(map) => {
            let kept = map.iter().filter(|(key, _)| !matches!(key.as_str(), Some("start" | "end" | "delta")));
            kept.map(|(key, value)| (key, without_times(value))).collect::<Map>().into()
        }
        other => other.clone(),
    }
}
