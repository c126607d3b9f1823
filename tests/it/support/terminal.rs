//! A real terminal to type into and read from. A test that uses it needs the program `tmux`.

use std::time::{Duration, Instant};

use super::{Project, Run};

/// Only there to end a test that would hang.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Terminal<'a>(&'a Project);

impl<'a> Terminal<'a> {
    /// Runs a script, with the binary in `$RPLAY`, and then prints `exit CODE`.
    pub fn open(project: &'a Project, script: &str) -> Self {
        let terminal = Self(project);
        let script = format!("trap : INT; {script}; echo \"exit $?\"; exec cat");
        terminal.tmux(&[
            "-f",
            "/dev/null",
            "new-session",
            "-d",
            "-x",
            "100",
            "-y",
            "200",
            "sh",
            "-c",
            &script,
        ]);
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        Run::of(self.0.command("tmux").args(["-S", "tmux.socket"]).args(arguments)).succeeds().stdout
    }

    /// Types keys as tmux names them, such as `["yes", "Enter"]` or `["C-c"]`.
    pub fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    /// The screen, once it has this text.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        let started = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", "-p", "-J"]);
            if screen.contains(text) {
                return screen;
            }
            assert!(started.elapsed() < PATIENCE, "{text:?} never appeared:\n{}", screen.trim_end());
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// The screen with its colour codes.
    pub fn coloured(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-e"])
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let _ = self.0.command("tmux").args(["-S", "tmux.socket", "kill-server"]).output();
    }
}
