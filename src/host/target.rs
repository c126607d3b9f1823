//! How to reach a machine, and as whom.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::plugin::{HostPlugin, PluginRunner};
use crate::diagnostic::Diagnostic;
use crate::value::Map;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The inventory name.
    pub name: Arc<str>,
    pub transport: Transport,
    /// Ansible's `become`, which is a reserved word in Rust.
    pub become_: Option<Become>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Transport {
    /// The controller. Commands start in `folder`, which Ansible sets to the playbook's.
    Local {
        folder: Option<PathBuf>,
    },
    Ssh(Box<SshOptions>),
    Container(Container),
    Plugin(Box<HostPlugin>),
}

/// Whatever is left unset comes from the user's own ssh configuration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SshOptions {
    pub address: String,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub password: Option<Secret>,
    pub private_key_file: Option<String>,
    pub host_key_checking: bool,
    /// Seconds allowed for connecting, and for `become` to answer.
    pub timeout: u64,
    /// Further attempts after a failure to connect.
    pub retries: u32,
    pub executable: String,
    /// `ssh_args`, `ssh_common_args` and `ssh_extra_args`, each as written.
    pub arguments: Vec<String>,
    /// Ansible's `control_path` and `control_path_dir`, for when ssh has no `ControlPath`.
    pub control_path: Option<String>,
    pub control_folder: PathBuf,
}

impl SshOptions {
    pub fn new(address: impl Into<String>) -> Self {
        Self {
            address: address.into(),
            port: None,
            user: None,
            password: None,
            private_key_file: None,
            host_key_checking: true,
            timeout: 10,
            retries: 0,
            executable: "ssh".into(),
            arguments: Vec::new(),
            control_path: None,
            control_folder: PathBuf::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Container {
    pub engine: Engine,
    /// The container, or for kubectl the pod.
    pub name: String,
    pub user: Option<String>,
    /// Words that go before `exec`, such as `--namespace` and its value.
    pub arguments: Vec<String>,
    /// The container within a pod.
    pub part: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Engine {
    Docker,
    Podman,
    Kubectl,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Become {
    pub method: BecomeMethod,
    /// Empty if a plugin leaves the choice to its program.
    pub user: String,
    pub password: Option<Secret>,
    pub executable: Option<String>,
    /// As written; `None` for Ansible's defaults.
    pub flags: Option<String>,
}

impl Become {
    /// The same, as Ansible's own plugin would do it.
    pub(super) fn as_plugin(&self, runner: &Arc<dyn PluginRunner>) -> HostPlugin {
        let name = match &self.method {
            BecomeMethod::Plugin(plugin) => return HostPlugin::clone(plugin),
            BecomeMethod::Sudo => "ansible.builtin.sudo",
            BecomeMethod::Su => "ansible.builtin.su",
            BecomeMethod::Doas => "community.general.doas",
        };
        let keywords = Map::new()
            .with("become_user", &self.user)
            .with("become_pass", self.password.as_ref().map(|password| &password.0))
            .with("become_exe", self.executable.as_ref())
            .with("become_flags", self.flags.as_ref());
        let (variables, runner) = (Map::new().into(), Arc::clone(runner));
        HostPlugin { name: name.into(), variables, keywords: keywords.into(), runner }
    }

    /// `said` is what the method's program printed.
    pub(super) fn failure(&self, said: &str) -> Diagnostic {
        let user = if self.user.is_empty() { "another user" } else { &self.user };
        Diagnostic::new(format!("cannot become {user} with {}: {said}", self.method.name()))
    }

    /// Whether its shell can serve more than one task. Another user's could not read sudoers to see a
    /// change, and would stop `usermod`. `su`, a login shell or another program may read any file.
    pub(super) fn can_be_kept(&self) -> bool {
        let is_usual_program = self.executable.as_deref().is_none_or(|program| {
            program.is_empty() || program.strip_prefix("/usr/bin/").unwrap_or(program) == self.method.name()
        });
        let is_plain = |flag: &str| {
            flag.strip_prefix('-')
                .is_some_and(|letters| letters.chars().all(|letter| "EHSn".contains(letter)))
        };
        self.user == "root"
            && matches!(self.method, BecomeMethod::Sudo | BecomeMethod::Doas)
            && is_usual_program
            && self.flags.iter().flat_map(|flags| flags.split_whitespace()).all(is_plain)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BecomeMethod {
    Sudo,
    Su,
    Doas,
    Plugin(Box<HostPlugin>),
}

impl BecomeMethod {
    pub fn name(&self) -> &str {
        match self {
            Self::Sudo => "sudo",
            Self::Su => "su",
            Self::Doas => "doas",
            Self::Plugin(plugin) => &plugin.name,
        }
    }
}

/// A password, which debugging output never shows.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Secret")
    }
}
