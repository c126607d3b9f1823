//! The settings that ssh would use for a host, as `ssh -G` prints them.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use crate::value::{PathText, to_path};

pub struct Configuration(String);

impl Configuration {
    /// `None` if the program is a stand-in that does not know `-G`.
    pub fn parse(printed: String) -> Option<Self> {
        let configuration = Self(printed);
        configuration.get("hostname").is_some().then_some(configuration)
    }

    fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.lines().filter_map(|line| line.split_once(' '))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.settings().find(|(key, _)| *key == name).map(|(_, value)| value)
    }

    /// The master's socket, with its `%` tokens filled in.
    pub fn control_path(&self) -> Option<PathBuf> {
        self.get("controlpath").filter(|path| *path != "none").map(to_path)
    }

    /// The value of `ControlPersist`, if a login is to leave a master behind.
    pub fn persistence(&self) -> Option<&str> {
        let becomes_master = matches!(self.get("controlmaster"), Some("auto" | "true" | "yes"));
        self.get("controlpersist").filter(|time| becomes_master && !matches!(*time, "no" | "false"))
    }

    /// Whether sessions carry an agent or variables. Only ssh itself can ask for those.
    pub fn sessions_need_ssh(&self) -> bool {
        self.settings().any(|setting| match setting {
            ("forwardagent" | "forwardx11", value) => value != "no",
            ("setenv", _) => true,
            ("sendenv", pattern) => glob::Pattern::new(pattern)
                .is_ok_and(|pattern| std::env::vars_os().any(|(name, _)| pattern.matches(&name.to_text()))),
            _ => false,
        })
    }

    /// A name for a master. It covers every setting, since one address may be two machines behind two jump hosts.
    pub fn digest(&self, executable: &str) -> String {
        hex::encode(
            Sha256::digest(format!("{executable}\n{}", self.0)).iter().take(8).copied().collect::<Vec<_>>(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(settings: &str) -> Configuration {
        Configuration::parse(format!("hostname web\n{settings}")).unwrap()
    }

    #[test]
    fn forwarding_needs_ssh_itself() {
        assert!(with("user x\nforwardagent yes\n").sessions_need_ssh());
        assert!(!with("forwardagent no\nsendenv RPLAY_NO_SUCH_*\n").sessions_need_ssh());
    }

    #[test]
    fn only_a_master_persists() {
        assert_eq!(with("controlmaster auto\ncontrolpersist 60\n").persistence(), Some("60"));
        assert_eq!(with("controlmaster auto\ncontrolpersist no\n").persistence(), None);
        assert_eq!(with("controlmaster false\ncontrolpersist 60\n").persistence(), None);
    }

    #[test]
    fn another_jump_host_is_another_master() {
        assert_ne!(with("proxyjump a\n").digest("ssh"), with("proxyjump b\n").digest("ssh"));
    }
}
