//! One set of tests for every implementation: `Local`, and a shell or a script on dash, bash and BusyBox.

mod commands;
mod files;
mod plugin;
mod quoting;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::*;
use crate::event::Events;
use crate::value::Value;

/// A host, and an empty folder on it.
struct Rig {
    kind: &'static str,
    host: Host,
    connections: Connections,
    scratch: TempDir,
}

impl Rig {
    /// `None` if this machine lacks the shell.
    fn new(kind: &'static str) -> Option<Self> {
        let scratch = TempDir::new().unwrap();
        std::fs::create_dir(scratch.path().join("work")).unwrap();
        let transport = match kind {
            "local" => Transport::Local { folder: Some(scratch.path().join("work")) },
            _ if SCRIPTED.contains(&kind) => {
                let program = stand_in_for_ssh(kind.trim_end_matches(" script"), scratch.path())?;
                let (name, runner) = ("test".into(), Arc::new(plugin::Program(program)));
                Transport::Plugin(
                    HostPlugin { name, variables: Value::Null, keywords: Value::Null, runner }.into(),
                )
            }
            shell => {
                let executable = stand_in_for_ssh(shell, scratch.path())?.display().to_string();
                Transport::Ssh(SshOptions { executable, ..SshOptions::new("test") }.into())
            }
        };
        let connections = Connections::new(Events::default());
        let host = connections.host(&Target { name: "test".into(), transport, become_: None });
        Some(Self { kind, host, connections, scratch })
    }

    fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join("work").join(name)
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>, mode: u32) {
        std::fs::write(self.file(name), content).unwrap();
        std::fs::set_permissions(self.file(name), std::fs::Permissions::from_mode(mode)).unwrap();
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.file(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.file("")).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    async fn ask<R: Request>(&self, request: R) -> R::Answer {
        self.host.request(request).await.unwrap()
    }

    fn round_trips(&self) -> u64 {
        self.connections.round_trips("test")
    }
}

/// A script that runs its last argument here, with `shell` in the place of `/bin/sh`.
fn stand_in_for_ssh(shell: &str, folder: &Path) -> Option<PathBuf> {
    let path = std::env::var("PATH").unwrap();
    let program = std::env::split_paths(&path).map(|it| it.join(shell)).find(|it| it.exists())?;
    let setup = r#"
        mkdir bin
        if [ "${1##*/}" = busybox ]; then "$1" --install -s bin; path=$PWD/bin; else ln -s "$1" bin/sh; path=$PATH; fi
        cat >ssh <<END
#!/bin/sh
for line; do :; done
cd '$PWD/work' && PATH='$path' && $(command -v setsid) /bin/sh -c "\${line%%/bin/sh*}'$PWD/bin/sh'\${line#*/bin/sh}"
exit
END
        chmod +x ssh"#;
    // Written by another process, or a parallel test's fork could hold it open and make it busy.
    let made = std::process::Command::new("/bin/sh")
        .args(["-ec", setup, "sh"])
        .arg(program)
        .current_dir(folder)
        .status();
    assert!(made.unwrap().success());
    Some(folder.join("ssh"))
}

/// These can be told to stop a command that is running.
const LIVE: [&str; 4] = ["local", "dash", "bash", "busybox"];
/// These get each batch as a whole script, as through a connection plugin.
const SCRIPTED: [&str; 3] = ["dash script", "bash script", "busybox script"];

async fn on_every_host(test: impl AsyncFn(&Rig)) {
    on_hosts(&[&LIVE[..], &SCRIPTED].concat(), test).await;
}

async fn on_hosts(kinds: &[&'static str], test: impl AsyncFn(&Rig)) {
    for rig in kinds.iter().copied().filter_map(Rig::new) {
        println!("on {}", rig.kind);
        tokio::time::timeout(Duration::from_secs(120), test(&rig)).await.expect("the test hangs");
        rig.connections.close().await;
    }
}

fn mode(mode: u32) -> Attributes {
    Attributes { mode: Some(mode), ..Attributes::default() }
}
