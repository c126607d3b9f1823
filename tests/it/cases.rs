//! Each `.case` file under `tests/cases` as a test: does rplay do what Ansible did?

use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::harness::{LAYERS_PEER, passes};
use crate::support::{Need, binary, repository};

/// These folders also run on hosts that have only BusyBox.
const ALSO_ON_BUSYBOX: &[&str] = &["core", "files", "seeds"];
/// These use what BusyBox lacks.
const NOT_ON_BUSYBOX: &[&str] = &[
    "files::become-unprivileged",  // install
    "files::script-and-raw",       // bash
    "files::unarchive-attributes", // an unzip that keeps times
    "files::unarchive-tar",        // xz, to compress
];

/// These folders also run on hosts with the programs of other systems.
const ALSO_WITH_LAYERS: &[&str] = &["core", "files"];
/// Each is a prefix for the tests' names, and the layers that are laid together.
const LAYERS: &[(&str, [&str; 2])] = &[("bash_dnf", ["bash", "dnf"]), ("bsdtar_doas", ["bsdtar", "doas"])];
/// It prints `$SUDO_USER`.
const NOT_WITH_DOAS: &str = "core::become-sudo";

/// These folders also run over a slow link, where rplay prefetches.
const ALSO_FAR: &[&str] = &["files", "guesses"];

/// These are also stopped after each task, and resumed.
const ALSO_RESUMED: &[&str] = &[
    "core::handlers-basic",
    "core::loops",
    "core::files-twice",
    "language::add-host-and-group-by",
    "language::any-errors-fatal",
    "language::blocks-nested",
    "language::delegation-and-facts",
    "language::failures-across-plays",
    "language::handlers-and-failures",
    "language::include-and-import-role",
    "language::includes-across-hosts",
    "language::max-fail-percentage",
    "language::meta-endings",
    "language::run-once",
    "language::serial-batches",
    "language::strategy-free",
    "language::vars-files-and-include-vars",
    "legacy::invocation-in-loops",
];

/// These work on their hosts, and also lose them after each task.
const ALSO_CUT_OFF: &[&str] = &[
    "core::become-sudo",
    "core::changed-failed-ignored",
    "core::command-guards",
    "core::facts-register-when",
    "core::files-twice",
    "core::handlers-basic",
    "core::local-and-delegated",
    "core::loops",
    "core::role-layout",
    "files::assemble-fragments",
    "files::fetch-and-tempfile",
    "files::script-and-raw",
    "files::template-options",
    "language::add-host-and-group-by",
    "language::delegation-and-facts",
];

/// The bridge's cases also run under the first ansible-core with today's templating.
const FIRST_WITH_TRUST: &str = "2.19";
/// These also run under the releases at both ends of the older templating.
const ALSO_OLDER: &[(&str, &[&str])] = &[
    ("2.14", &["action-plugin", "adjacent-collection", "host-text", "vars-plugin", "module-become-async"]),
    ("2.18", &["host-text", "role-plugins"]),
];

pub fn all() -> Vec<(Trial, Vec<Need>)> {
    let root = repository("tests/cases");
    let pattern = format!("{}/*/*.case", glob::Pattern::escape(&root.to_string_lossy()));
    let mut trials = Vec::new();
    for path in glob::glob(&pattern).expect("a valid pattern").flatten() {
        let relative = path.strip_prefix(&root).expect("a path under the root").with_extension("");
        let name = relative.to_string_lossy().replace('/', "::");
        trials.push(trial(format!("cases::{name}"), &path, &[], None));
        trials.push(trial(format!("unoptimized::{name}"), &path, &["--no-optimize"], None));
        if relative.starts_with("python") && !name.contains("community") {
            trials.push(trial(
                format!("bridge_{FIRST_WITH_TRUST}::{name}"),
                &path,
                &[],
                Some(FIRST_WITH_TRUST),
            ));
        }
        for (release, cases) in ALSO_OLDER {
            if name.strip_prefix("python::").is_some_and(|case| cases.contains(&case)) {
                trials.push(trial(format!("bridge_{release}::{name}"), &path, &[], Some(release)));
            }
        }
        if ALSO_ON_BUSYBOX.iter().any(|folder| relative.starts_with(folder))
            && !NOT_ON_BUSYBOX.contains(&&*name)
        {
            trials.push(trial(format!("busybox::{name}"), &path, &["--flavor", "busybox"], None));
        }
        if ALSO_WITH_LAYERS.iter().any(|folder| relative.starts_with(folder)) {
            for (prefix, layers) in LAYERS {
                if layers.contains(&"doas") && name == NOT_WITH_DOAS {
                    continue;
                }
                let flags: Vec<_> = layers.iter().flat_map(|layer| ["--layer", layer]).collect();
                let (trial, mut needs) = trial(format!("{prefix}::{name}"), &path, &flags, None);
                needs.push(Need::Peer(LAYERS_PEER));
                trials.push((trial, needs));
            }
        }
        // Only the first stop is of a run that has its journal in memory, so that one varies.
        for (spread, way, first) in [
            (ALSO_RESUMED, "error", "5"),
            (ALSO_RESUMED, "sigint", "1"),
            (ALSO_RESUMED, "sigkill", "1"),
            (ALSO_CUT_OFF, "cut", "1"),
        ] {
            if spread.contains(&&*name) {
                let flags = ["--resume", first, "--stop-by", way];
                trials.push(trial(format!("resumed::{name}::{way}"), &path, &flags, None));
            }
        }
        if ALSO_FAR.iter().any(|folder| relative.starts_with(folder)) {
            trials.push(trial(format!("far::{name}"), &path, &["--rtt", "30"], None));
        }
    }
    trials
}

fn trial(name: String, path: &Path, flags: &[&str], bridge: Option<&str>) -> (Trial, Vec<Need>) {
    let text = std::fs::read_to_string(path).expect("a readable case");
    let option =
        |key| text.lines().take_while(|line| !line.starts_with("-- ")).find_map(|it| it.strip_prefix(key));
    let mut needs = vec![Need::Lab];
    if option("needs: ") == Some("python") {
        needs.push(Need::Peer(format!("ansible-{}", option("reference: ").unwrap_or("2.21")).leak()));
    }
    needs.extend(option("layers: ").map(|_| Need::Peer(LAYERS_PEER)));
    let mut command = Command::new(repository("tests/cases/run"));
    command.args(flags).args(["--verbose", "--runner"]).arg(binary()).arg(path);
    if let Some(release) = bridge {
        needs.push(Need::Peer(format!("ansible-{release}").leak()));
        command.args(["--bridge", release]);
    }
    (Trial::test(name, move || passes(&mut command)), needs)
}
