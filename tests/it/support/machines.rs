//! Watches and disturbs what runs in a lab. Its process table holds the hosts' processes and nothing else.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::{Project, Run, on_host};

/// Only a bound on hanging: no test depends on how long anything takes.
const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn eventually(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "never happened: {what}\n{:#?}", processes());
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Each live process's id and command line.
pub fn processes() -> Vec<(i32, String)> {
    let entries = fs::read_dir("/proc").expect("the process table").flatten();
    let described = entries.filter_map(|entry| {
        let words = fs::read(entry.path().join("cmdline")).ok().filter(|words| !words.is_empty())?;
        Some((entry.file_name().to_str()?.parse().ok()?, String::from_utf8_lossy(&words).replace('\0', " ")))
    });
    described.collect()
}

pub fn signal(pid: i32, signal: Signal) {
    _ = kill_process(Pid::from_raw(pid).expect("a process id"), signal);
}

/// Signals the sshd processes that serve a host's connections.
pub fn signal_sessions(host: &str, sent: Signal) {
    let name = |pid| Command::new("nsenter").args([&format!("--target={pid}"), "--uts", "hostname"]).output();
    for (pid, line) in processes() {
        let serves = line.starts_with("sshd") && !line.contains("[listener]");
        if serves && name(pid).is_ok_and(|name| name.stdout.trim_ascii() == host.as_bytes()) {
            signal(pid, sent);
        }
    }
}

/// Runs a script as root on a host.
#[track_caller]
pub fn prepare(host: &str, script: &str) -> Run {
    Run::of(Command::new("ssh").args([host, script]).stdin(Stdio::null())).succeeds()
}

/// Waits until nothing that rplay started is left, on either side.
#[track_caller]
pub fn assert_nothing_is_left() {
    let own = i32::try_from(std::process::id()).expect("a process id");
    let is_stray = |(pid, line): &(i32, String)| *pid > own && !line.contains("[listener]");
    eventually("every process ends", || !processes().iter().any(is_stray));
    let folders = ["/tmp".into(), on_host("host1", "/tmp"), on_host("host1", "/srv")];
    let entries = folders.iter().flat_map(|folder| fs::read_dir(folder).expect("a folder")).flatten();
    let is_ours =
        |name: &str| name.starts_with(".rplay-") || (name.starts_with("rplay-") && name.len() == 22);
    // The lab's /tmp also shows the files of tests that run outside it, until those end.
    let made = |path: &std::path::Path| path.symlink_metadata().and_then(|file| file.modified()).ok();
    let is_from_before = |entry: &fs::DirEntry| made(&entry.path()) < made("/run/lab/key".as_ref());
    for entry in
        entries.filter(|entry| is_ours(&entry.file_name().to_string_lossy()) && !is_from_before(entry))
    {
        let is_this = |other: &fs::DirEntry| other.file_name() == entry.file_name();
        let listing = || fs::read_dir(entry.path().with_file_name("")).expect("a folder").flatten();
        eventually(&format!("{} is removed", entry.path().display()), || !listing().any(|it| is_this(&it)));
    }
}

/// An rplay that has been started.
pub struct Running(Child);

impl Running {
    pub fn start(project: &Project, arguments: &str) -> Self {
        let mut command = project.rplay_command(arguments);
        Self(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("rplay starts"))
    }

    pub fn signal(&self, sent: Signal) {
        signal(self.0.id().try_into().expect("a process id"), sent);
    }

    pub fn finish(self) -> Run {
        self.0.wait_with_output().expect("rplay ends").into()
    }
}
