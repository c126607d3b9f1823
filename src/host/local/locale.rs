//! The `LC_CTYPE` that Python would give a program on the controller.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::host::Command;
use crate::value::{PathText, to_os_string, to_text};

/// The answers so far, by the locale that was asked for.
#[derive(Default)]
pub struct Locales(Mutex<HashMap<String, Option<String>>>);

impl Locales {
    pub async fn ctype_for(&self, command: &Command) -> Option<String> {
        let variable = |name: &str| {
            let given =
                command.environment.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.clone());
            let inherited = || std::env::var_os(name).map(|value| value.to_text().into_owned());
            given.or_else(inherited).filter(|value| !value.is_empty())
        };
        if !command.prefers_utf8 || variable("LC_ALL").is_some() {
            return None;
        }
        let wanted = variable("LC_CTYPE").or_else(|| variable("LANG")).unwrap_or_default();
        if let Some(known) = self.0.lock().get(&wanted) {
            return known.clone();
        }
        let mut shell = tokio::process::Command::new("/bin/sh");
        shell.args(["-c", concat!(include_str!("../locale.sh"), r#"_find_ctype; printf %s "$_ctype""#)]);
        let output = shell.env("LANG", to_os_string(&wanted)).env_remove("LC_CTYPE").output().await.ok()?;
        let found = Some(to_text(&output.stdout).into_owned()).filter(|found| !found.is_empty());
        self.0.lock().insert(wanted, found.clone());
        found
    }
}
