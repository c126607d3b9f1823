//! A real terminal to type into and read from. A test that uses it needs the program `tmux`.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use super::{Project, Run};

/// Only there to end a test that would hang.
const PATIENCE: Duration = Duration::from_secs(120);

static OPENED: AtomicU32 = AtomicU32::new(0);

pub struct Terminal<'a> {
    project: &'a Project,
    /// Never used twice: a server that was told to end still takes connections for a moment.
    socket: String,
}

impl<'a> Terminal<'a> {
    /// Runs a script, with the binary in `$RPLAY`, and then prints `exit CODE`.
    pub fn open(project: &'a Project, script: &str) -> Self {
        let terminal = Self { project, socket: format!("tmux-{}", OPENED.fetch_add(1, Ordering::Relaxed)) };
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
        Run::of(self.project.command("tmux").args(["-S", &self.socket]).args(arguments)).succeeds().stdout
    }

    /// Types keys as tmux names them, such as `["yes", "Enter"]` or `["C-c"]`.
    pub fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    /// The screen, once it has this text.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        once_it_has(text, || self.tmux(&["capture-pane", "-p", "-J"]))
    }

    /// Waits until `stty -a` shows this word.
    #[track_caller]
    pub fn wait_for_setting(&self, setting: &str) {
        let device = self.tmux(&["display", "-p", "#{pane_tty}"]);
        once_it_has(setting, || {
            Run::of(self.project.command("stty").args(["-a", "-F", device.trim()])).stdout
        });
    }

    /// The screen with its colour codes.
    pub fn coloured(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-e"])
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let _ = self.project.command("tmux").args(["-S", &self.socket, "kill-server"]).output();
    }
}

#[track_caller]
fn once_it_has(text: &str, read: impl Fn() -> String) -> String {
    let started = Instant::now();
    loop {
        let whole = read();
        if whole.contains(text) {
            return whole;
        }
        assert!(started.elapsed() < PATIENCE, "{text:?} never appeared:\n{}", whole.trim_end());
        std::thread::sleep(Duration::from_millis(50));
    }
}
