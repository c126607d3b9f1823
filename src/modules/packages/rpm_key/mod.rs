mod openpgp;

use self::openpgp::Key;
use crate::modules::network::http;
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::tools::{checked, refuse, script, tool};
use crate::value::to_text;

parameters! {
    /// Adds a signing key to rpm's database, or removes one.
    #[needs = "`rpm`"]
    pub struct RpmKey {
        /// A URL or a file on the host that has the key, or the id or fingerprint of one in the database.
        key: String,
        /// Whether rpm should trust the key.
        state: Presence = "present",
        /// Import the key only if it has one of these fingerprints.
        fingerprint: Vec<String>,
        /// Check the certificate of an HTTPS URL.
        validate_certs: bool = true,
    }
}

/// Starts each key in rpm's listing, before its version.
const RECORD: &str = "\nversion:";

/// rpm takes a key only from a file.
const IMPORT: &str = r#"file=$(mktemp) || exit
trap 'rm -f "$file"' EXIT
cat >"$file" && rpm --import "$file""#;

impl Module for RpmKey {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let (id, file) = match as_id(&self.key) {
            Some(id) => (id, None),
            None => {
                let content = self.content(task).await?;
                let keys = openpgp::keys(&to_text(&content));
                let Some(first) = keys.first() else {
                    return refuse(format!("Not a public key: {}", self.key));
                };
                (first.fingerprint.clone(), Some((content, keys)))
            }
        };
        let _lock = task.lock_edits().await?;
        let command = match (self.state, installed_version(task, &id).await?, file) {
            (Presence::Present, Some(_), _) | (Presence::Absent, None, _) => return Ok(TaskResult::ok()),
            (Presence::Absent, Some(version), _) => {
                tool(["rpm", "--erase", "--allmatches", &format!("gpg-pubkey-{version}")])
            }
            (Presence::Present, None, None) => {
                return refuse("When importing a key, a valid file must be given");
            }
            (Presence::Present, None, Some((content, keys))) => {
                self.verify(&keys)?;
                script(IMPORT).stdin(content)
            }
        };
        task.apply(vec![command]).await?;
        Ok(TaskResult::changed(true))
    }
}

impl RpmKey {
    async fn content(&self, task: &ModuleContext) -> ModuleResult<Vec<u8>> {
        if self.key.contains("://") {
            return http::bytes(task, &self.key, self.validate_certs).await;
        }
        match task.host.read(&HostPath::new(&self.key)).await? {
            Some(content) => Ok(content.to_vec()),
            None => refuse(format!("Not a valid key {}", self.key)),
        }
    }

    fn verify(&self, keys: &[Key]) -> ModuleResult<()> {
        let wanted = self.fingerprint.iter().map(|it| it.replace(' ', "").to_uppercase());
        let wanted: Vec<_> = wanted.filter(|it| !it.is_empty()).collect();
        let found: Vec<_> = keys.iter().map(|key| key.fingerprint.as_str()).collect();
        if wanted.is_empty() || wanted.iter().any(|it| found.contains(&it.as_str())) {
            return Ok(());
        }
        refuse(format!(
            "The specified fingerprint, '{}', does not match any key fingerprints in '{}'",
            wanted.join(", "),
            found.join(", ")
        ))
    }
}

fn as_id(text: &str) -> Option<String> {
    let text = text.trim().to_uppercase();
    let digits = text.strip_prefix("0X").unwrap_or(&text);
    (digits.len() >= 8 && digits.chars().all(|digit| digit.is_ascii_hexdigit())).then(|| digits.to_owned())
}

/// The version of the `gpg-pubkey` package that has this key.
async fn installed_version(task: &ModuleContext, id: &str) -> ModuleResult<Option<String>> {
    let format = format!("{RECORD}%{{VERSION}}\n%{{DESCRIPTION}}\n");
    let output = task.host.run(tool(["rpm", "-q", "gpg-pubkey", "--qf", &format])).await?;
    // With no keys rpm fails, and says so on standard output.
    if output.status == 1 && output.stderr.is_empty() {
        return Ok(None);
    }
    let listing = checked(output)?.stdout_text().into_owned();
    let mut records = listing.split(RECORD).filter_map(|record| record.split_once('\n'));
    let found = records.find(|(_, armour)| openpgp::keys(armour).iter().any(|key| key.answers_to(id)));
    Ok(found.map(|(version, _)| version.to_owned()))
}
