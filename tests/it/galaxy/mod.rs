//! `rplay galaxy` and `rplay sync`, against a Galaxy server on loopback.

pub mod install;
pub mod servers;
pub mod sync;

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::support::{Need, Project, repository};

const TOOLS: &[Need] = &[Need::Program("python3"), Need::Program("git")];

/// A running `server.py`, with a store of its own.
struct Galaxy {
    store: Project,
    process: Child,
    url: String,
}

impl Galaxy {
    /// The options are read by `sh`.
    fn start(options: &str) -> Self {
        let store = Project::new().file("log", "");
        let mut command = store.command("sh");
        command.args(["-c", &format!("exec python3 \"$0\" . {options}")]);
        command.arg(repository("tests/it/galaxy/server.py")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut process, mut url) = (command.spawn().expect("the server"), String::new());
        BufReader::new(process.stdout.take().expect("its output")).read_line(&mut url).expect("its URL");
        assert!(url.contains("://127.0.0.1:"), "the server did not start");
        Self { store, process, url: url.trim().to_owned() }
    }

    fn file(&self, name: &str, text: &str) -> &Self {
        let path = self.store.path(name);
        std::fs::create_dir_all(path.parent().expect("a folder")).expect("a folder in the store");
        std::fs::write(path, text).expect("a file in the store");
        self
    }

    /// `release` is `NAME/VERSION`, and `dependencies` the inside of a JSON object.
    fn collection(&self, release: &str, dependencies: &str) -> &Self {
        self.file(
            &format!("collections/{release}/info.json"),
            &format!("{{\"dependencies\": {{{dependencies}}}}}"),
        )
        .file(&format!("collections/{release}/README.md"), release)
    }

    fn role(&self, release: &str, dependencies: &str) -> &Self {
        self.file(&format!("roles/{release}/meta/main.yml"), &format!("dependencies: [{dependencies}]\n"))
            .file(&format!("roles/{release}/tasks/main.yml"), &format!("- debug: msg={release}\n"))
    }

    /// A project that knows no other server.
    fn project(&self) -> Project {
        Project::new().env("ANSIBLE_GALAXY_SERVER", &self.url)
    }

    /// The requests since the last call.
    fn requests(&self) -> String {
        let log = self.store.read("log");
        self.file("log", "");
        log
    }

    /// Commits what is in this folder of the store, tags it, and gives its URL.
    fn commit(&self, folder: &str, tag: &str) -> String {
        let git = "git -c user.name=Test -c user.email=test@example.com";
        let script =
            format!("cd {folder} && git init -q && git add -A && {git} commit -qm {tag} && git tag {tag}");
        self.store.shell(&script).succeeds();
        format!("file://{}", self.store.path(folder).display())
    }
}

impl Drop for Galaxy {
    fn drop(&mut self) {
        // Waiting closes its standard input first.
        _ = self.process.wait();
    }
}

/// Every collection that `rplay galaxy` lists, as `name:version`.
fn collections(project: &Project) -> String {
    let listed = project.rplay("galaxy collection list").succeeds().stdout;
    let rows = listed.lines().filter(|line| line.starts_with("acme."));
    rows.map(|row| row.split_whitespace().collect::<Vec<_>>().join(":")).collect::<Vec<_>>().join(" ")
}

/// The files and links under a folder.
fn files(project: &Project, folder: &str) -> String {
    project.shell(&format!("find {folder} ! -type d | sort")).stdout
}
