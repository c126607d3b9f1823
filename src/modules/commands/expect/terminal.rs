//! A program on a terminal of the host's. It runs in the background, and is reached through a private folder.

use std::time::Duration;

use super::Expect;
use crate::host::{Command, Output, quote};
use crate::modules::prelude::*;
use crate::modules::tools::{not_built_in, refuse};
use crate::value::to_bytes;

/// Types standard input, waits up to `$3` twentieths of a second for output past byte `$2`, and prints that.
/// The exit status goes to standard error once the program has ended.
const EXCHANGE: &str = r#"cd "$1" || exit
: >idle
if [ "$4" ]; then sleep 0.05; cat 1<>keys; fi
turns=$3
until [ -s status ] || [ "$(wc -c <screen)" -gt "$2" ] || [ "$turns" -le 0 ]; do
  sleep 0.05
  turns=$((turns - 1))
done
[ ! -s status ] || cat status >&2
tail -c "+$(($2 + 1))" screen"#;

/// The end of `script` hangs up the terminal, which ends a program that is still there.
const CLOSE: &str = r#"[ -s "$1/status" ] || kill -KILL "$(cat "$1/pid")" 2>/dev/null
rm -rf "$1""#;

pub enum Started<'a> {
    Running(Terminal<'a>),
    Created,
    Removed,
    NoProgram,
}

pub struct Terminal<'a> {
    task: &'a ModuleContext,
    folder: String,
    /// How many bytes of the output have been fetched.
    read: usize,
}

impl<'a> Terminal<'a> {
    pub async fn start(
        task: &'a ModuleContext,
        given: &Expect,
        words: &[String],
    ) -> ModuleResult<Started<'a>> {
        let path = |path: &Option<HostPath>| path.as_deref().unwrap_or_default().to_owned();
        let line = words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
        let echo = if given.echo { "echo" } else { "-echo" };
        let run = format!("stty {echo} rows 24 cols 80; {}; exec {line}", Command::RESTORE_PATH);
        let command = Command::script(include_str!("start.sh"))
            .args([path(&given.chdir), path(&given.creates), path(&given.removes)])
            .args(words.first().cloned())
            .stdin(to_bytes(&run).into_owned());
        let said = task.query(Command { chooses_locale: true, ..command }).await?;
        Ok(match said.trim_end_matches('\n') {
            "created" => Started::Created,
            "removed" => Started::Removed,
            "no program" => Started::NoProgram,
            "no folder" => return refuse(format!("Unable to change directory to {}", path(&given.chdir))),
            "no script" => {
                return Err(not_built_in("`expect` on a host without util-linux's `script`").into());
            }
            folder => Started::Running(Self { task, folder: folder.into(), read: 0 }),
        })
    }

    /// Types, and waits for more output. Also gives the exit status, with the last of the output.
    pub async fn exchange(&mut self, typed: Vec<u8>, wait: Duration) -> ModuleResult<(Vec<u8>, Option<i32>)> {
        let turns = wait.as_millis().div_ceil(50);
        let command = Command::script(EXCHANGE)
            .args([self.folder.clone(), self.read.to_string(), turns.to_string()])
            .arg(if typed.is_empty() { "" } else { "types" });
        let output = self.task.require(command.stdin(typed)).await?;
        self.read += output.stdout.len();
        if self.read > Output::LIMIT {
            return refuse(format!("the output is over the limit of {} MiB", Output::LIMIT >> 20));
        }
        let status = output.stderr_text().lines().next_back().and_then(|line| line.parse().ok());
        Ok((output.stdout, status))
    }

    pub async fn close(self) -> ModuleResult<()> {
        self.task.require(Command::script(CLOSE).arg(self.folder)).await.map(drop)
    }
}
