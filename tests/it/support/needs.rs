//! What a test may need of this machine.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use super::harness::passes;

/// What the lab and the cases run, beyond a bare Debian.
const LAB_PROGRAMS: &[&str] = &[
    "sshd",
    "sudo",
    "ip",
    "python3",
    "busybox",
    "setfacl",
    "crontab",
    "zip",
    "unzip",
    "xz",
    "curl",
    "wget",
    "git",
    "gpg",
    "dnf",
    "createrepo_c",
];

#[derive(Clone, Copy)]
pub enum Need {
    /// `Test::in_lab` asks for this by itself.
    Lab,
    /// A name that `tests/peers` installs, such as `ansible-2.21` or `kube`.
    Peer(&'static str),
    /// A program on `PATH`.
    Program(&'static str),
}

impl Need {
    /// What is missing, if anything.
    pub fn lack(&self) -> Option<String> {
        static LAB: LazyLock<Option<String>> = LazyLock::new(lab_lack);
        match self {
            Self::Lab => LAB.clone(),
            Self::Peer(name) => {
                (!peers().join(name).join(".done").exists()).then(|| format!("{name} (tests/peers {name})"))
            }
            Self::Program(name) => (!is_installed(name)).then(|| format!("the program {name}")),
        }
    }
}

fn lab_lack() -> Option<String> {
    if !cfg!(target_os = "linux") || !rustix::process::geteuid().is_root() {
        return Some("root on Linux, for the lab".into());
    }
    let missing: Vec<_> = LAB_PROGRAMS.iter().copied().filter(|name| !is_installed(name)).collect();
    if !missing.is_empty() {
        return Some(format!("{}, for the lab (tests/peers debian)", missing.join(", ")));
    }
    let namespaces = passes(Command::new("unshare").args(["--net", "--mount", "--pid", "--fork", "true"]));
    namespaces.is_err().then(|| "the right to make namespaces, for the lab".into())
}

fn is_installed(name: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).chain(["/usr/sbin".into()]).any(|folder| folder.join(name).is_file())
}

pub fn peers() -> PathBuf {
    let usual = || std::env::home_dir().unwrap_or_default().join(".cache/rplay-peers");
    std::env::var_os("RPLAY_PEERS").map_or_else(usual, PathBuf::from)
}

/// The folder of a peer's programs.
pub fn peer(name: &str) -> PathBuf {
    peers().join(name).join("bin")
}
