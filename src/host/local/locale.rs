//! The locale that a program on the controller gets from one of Ansible's modules.

use std::collections::HashMap;

use tokio::sync::Mutex;

use crate::host::Command;
use crate::value::{to_os_string, to_text};

type Variables = Vec<(String, String)>;

const SCRIPT: &str =
    concat!(include_str!("../locale.sh"), r#"_learn_locale "${LC_ALL-}"; printf %s "$_ctype/$_whole""#);

/// The answers so far, by the task's own variables about the locale.
#[derive(Default)]
pub struct Locales(Mutex<HashMap<Variables, Variables>>);

impl Locales {
    /// The variables to set on top of the command's.
    pub async fn choose(&self, command: &Command) -> Option<Variables> {
        let own = command.environment.iter().filter(|(name, _)| name == "LANG" || name.starts_with("LC_"));
        let own: Variables = command.chooses_locale.then(|| own.cloned().collect())?;
        // Held while the shell answers, so that hosts which start together ask once.
        let mut answers = self.0.lock().await;
        if let Some(known) = answers.get(&own) {
            return Some(known.clone());
        }
        let mut shell = tokio::process::Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).envs(own.iter().map(|(name, value)| (name, to_os_string(value))));
        let said = to_text(&shell.output().await.ok()?.stdout).into_owned();
        let (ctype, whole) = said.split_once('/')?;
        let all = [("LC_CTYPE", ctype), ("LANG", whole), ("LC_ALL", whole), ("LC_MESSAGES", whole)];
        let set = all.into_iter().filter(|(_, value)| !value.is_empty());
        let chosen: Variables = set.map(|(name, value)| (name.into(), value.into())).collect();
        answers.insert(own, chosen.clone());
        Some(chosen)
    }
}
