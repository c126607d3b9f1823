//! The machine that a fixture describes: its files, its replies, and the commands that it has to run.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::pattern::{difference, text_fits};
use crate::host::fake::{Answer, Fake, Files, Node, line_of, script_of};
use crate::host::{Attributes, Command, FileKind, Output, Utilities};
use crate::value::{Map, Value, to_text};

/// In a reply, this stands for the script's `$1`, which may be random.
const FIRST_ARGUMENT: &str = "<$1>";
const REPLY_KEYS: [&str; 6] = ["out", "err", "rc", "writes", "lost", "hangs"];
const FILE_KEYS: [&str; 11] =
    ["content", "link", "folder", "mode", "owner", "group", "inode", "atime", "mtime", "mounted", "growing"];

/// The entries of an optional map.
pub fn entries(map: Option<&Value>) -> impl Iterator<Item = (String, &Value)> {
    let map = map.map(|map| map.as_map().unwrap_or_else(|| panic!("{map} is not a map")));
    map.into_iter().flat_map(|map| map.iter()).map(|(key, value)| (key.to_string(), value))
}

#[track_caller]
pub fn assert_keys(map: &Value, known: &[&str]) {
    for (key, _) in entries(Some(map)) {
        assert!(known.contains(&key.as_str()), "`{key}` is none of {known:?}, in {map}");
    }
}

/// A map as it is, or else one that has the value under this key.
fn spelled_out(value: &Value, key: &str) -> Value {
    match value {
        Value::Map(_) => value.clone(),
        _ => Map::new().with(key, value).into(),
    }
}

pub fn node_of(file: &Value) -> Node {
    let file = spelled_out(file, "content");
    assert_keys(&file, &FILE_KEYS);
    let text = |key| file.get(key).map(Value::to_string);
    let number = |key| file.get(key).map_or(0, |number| number.as_int().unwrap() as i64);
    let node = match (text("link"), file.get("folder")) {
        (Some(target), _) => Node::link(&target),
        (None, Some(_)) => Node::folder(),
        (None, None) => Node::file(file.get("content").map(Value::encoded).unwrap_or_default()),
    };
    let mode = text("mode").map(|mode| u32::from_str_radix(&mode, 8).unwrap());
    Node {
        inode: number("inode") as u64,
        accessed: number("atime"),
        modified: number("mtime"),
        is_mount_point: file.get("mounted").is_some(),
        is_growing: file.get("growing").is_some(),
        ..node.with(&Attributes { owner: text("owner"), group: text("group"), mode }).unwrap()
    }
}

fn put_all(files: &mut Files, listed: Option<&Value>) {
    for (path, file) in entries(listed) {
        if file.is_null() { files.remove(&path) } else { files.put(&path, node_of(file)) }
    }
}

fn describe_file(files: &Files, path: &str) -> Value {
    let (node, info) = (files.get(path).unwrap(), files.look(path, false).unwrap());
    let name = |name: Option<String>, id: u32| name.map_or_else(|| Value::from(id), Value::from);
    let file = match node.kind {
        FileKind::Folder => Map::new().with("folder", true),
        FileKind::Link => Map::new().with("link", node.text()),
        _ => Map::new().with("content", node.text()),
    };
    file.with("mode", format!("{:04o}", node.mode))
        .with("owner", name(info.owner, node.uid))
        .with("group", name(info.group, node.gid))
        .with("atime", node.accessed)
        .with("mtime", node.modified)
        .into()
}

fn describe_command(command: &Command) -> Value {
    let environment: Map = command.environment.iter().cloned().collect();
    Map::new()
        .with("line", line_of(command))
        .with("script", script_of(command))
        .with("stdin", command.stdin.as_deref().map(to_text))
        .with("env", environment)
        .with("folder", command.folder.as_deref())
        .with("umask", command.umask.map(|umask| format!("{umask:04o}")))
        .into()
}

struct Script {
    /// The commands that have yet to run.
    runs: VecDeque<Value>,
    /// By a part of the command. The last reply of each is given again and again.
    replies: Vec<(String, VecDeque<Value>)>,
    /// How the first unexpected command differs from the next of `runs`.
    mismatch: Option<String>,
}

impl Script {
    fn reply_to(&mut self, command: &Command) -> Option<Value> {
        let mut mismatch = None;
        if let Some(run) = self.runs.front() {
            let asked = entries(Some(run)).filter(|(key, _)| !REPLY_KEYS.contains(&key.as_str()));
            mismatch = difference("runs", &asked.collect::<Map>().into(), &describe_command(command));
            if mismatch.is_none() {
                return self.runs.pop_front();
            }
        }
        let whole = format!("{}\n{}", line_of(command), script_of(command).unwrap_or_default());
        let Some((_, replies)) = self.replies.iter_mut().find(|(part, _)| whole.contains(part.as_str()))
        else {
            self.mismatch = self.mismatch.take().or(mismatch);
            return None;
        };
        let reply = if replies.len() > 1 { replies.pop_front() } else { replies.front().cloned() }?;
        assert_keys(&reply, &REPLY_KEYS);
        Some(reply)
    }

    fn answer(&mut self, command: &Command, files: &mut Files) -> Option<Answer> {
        let reply = self.reply_to(command)?;
        put_all(files, reply.get("writes"));
        let first_argument = command.words.get(4).map_or("", String::as_str);
        let printed = |text: &Value| text.to_string().replace(FIRST_ARGUMENT, first_argument).into_bytes();
        let bytes = |key| reply.get(key).map(printed).unwrap_or_default();
        let status = reply.get("rc").map_or(0, |status| status.as_int().unwrap() as i32);
        Some(match (reply.get("lost"), reply.get("hangs")) {
            (Some(_), _) => Answer::Lost,
            (_, Some(_)) => Answer::Silence,
            _ => Answer::Output(Output {
                status,
                stdout: bytes("out"),
                stderr: bytes("err"),
                ..Output::default()
            }),
        })
    }
}

pub struct ScriptedHost {
    before: Files,
    script: Arc<Mutex<Script>>,
}

impl ScriptedHost {
    pub fn of(case: &Value) -> (Self, Fake) {
        let all = |values: &Value, key| values.one_or_many().iter().map(|it| spelled_out(it, key)).collect();
        let script = Arc::new(Mutex::new(Script {
            runs: case.get("runs").map(|runs| all(runs, "line")).unwrap_or_default(),
            replies: entries(case.get("replies"))
                .map(|(part, replies)| (part, all(replies, "out")))
                .collect(),
            mismatch: None,
        }));
        let mut before = Files::default();
        put_all(&mut before, case.get("files"));
        let shared = Arc::clone(&script);
        let mut fake =
            Fake::new(before.clone()).answering(move |command, files| shared.lock().answer(command, files));
        for (key, value) in entries(case.get("platform")) {
            let platform = fake.platform_mut();
            match (key.as_str(), value.as_str()) {
                ("uid", None) => platform.uid = value.as_int().unwrap() as u32,
                ("utilities", Some("busybox")) => platform.utilities = Utilities::BusyBox,
                _ => panic!("no platform has `{key}: {value}`"),
            }
        }
        (Self { before, script }, fake)
    }

    /// `after` has to name every file that changed, but not the folders above such a file.
    pub fn problems(&self, after: Option<&Value>, files: &Files) -> Vec<String> {
        let script = self.script.lock();
        let mut problems = Vec::from_iter(script.mismatch.clone());
        problems.extend(script.runs.front().map(|run| format!("did not run {run}")));
        for (pattern, expected) in entries(after) {
            let path = files.paths().find(|path| text_fits(&pattern, path));
            let expected = if expected.is_null() { Value::Null } else { spelled_out(expected, "content") };
            problems.extend(difference(
                &pattern,
                &expected,
                &path.map(|path| describe_file(files, path)).into(),
            ));
        }
        for path in files.changed_since(&self.before) {
            let is_named = entries(after).any(|(pattern, expected)| {
                let is_new_parent =
                    self.before.get(&path).is_none() && pattern.starts_with(&format!("{path}/"));
                let went_with_it = expected.is_null() && path.starts_with(&format!("{pattern}/"));
                text_fits(&pattern, &path) || is_new_parent || went_with_it
            });
            if !is_named {
                let now = files.get(&path).map_or("nothing".into(), Node::to_string);
                problems.push(format!("{path} is not under `after`, but became {now}"));
            }
        }
        problems
    }
}
