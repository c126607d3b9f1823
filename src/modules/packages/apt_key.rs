use crate::host::Command;
use crate::modules::network::http;
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::tools::{Options, refuse, script, tool};

parameters! {
    /// Adds or removes a key that apt trusts.
    #[needs = "`apt-key` and `gpg`"]
    #[exclusive("data", "file", "keyserver", "url")]
    pub struct AptKey {
        /// The key's id or fingerprint. With it, a key that is there is not fetched again.
        id: Option<String>,
        /// A URL that has the key.
        url: Option<String>,
        /// The key itself.
        data: Option<String>,
        /// A file on the host that has the key.
        file: Option<HostPath>,
        /// A key server that has the key.
        keyserver: Option<String>,
        /// The keyring, instead of apt's own.
        keyring: Option<HostPath>,
        /// Whether apt should trust the key.
        state: Presence = "present",
        /// Check the certificate of an HTTPS URL.
        validate_certs: bool = true,
    }
}

/// Describes the keys on standard input without touching the user's own keyring.
const DESCRIBE: &str = r#"need gpg; home=$(mktemp -d) || exit
trap 'rm -rf "$home"' EXIT
gpg --homedir "$home" --no-autostart --batch --with-colons"#;

/// The long ids of the keys in gpg's listing that have not expired.
fn ids(listing: &str) -> Vec<String> {
    let id = |line: &str| match line.split(':').collect::<Vec<_>>()[..] {
        ["pub" | "sub", validity, _, _, id, ..] if validity != "e" => Some(id.to_owned()),
        _ => None,
    };
    listing.lines().filter_map(id).collect()
}

fn last(count: usize, id: &str) -> &str {
    id.get(id.len().saturating_sub(count)..).unwrap_or(id)
}

impl Module for AptKey {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let _lock = task.lock_edits().await?;
        let mut key = None;
        let id = match self.id.as_deref().filter(|id| !id.is_empty()) {
            Some(id) => id.to_uppercase().trim_start_matches("0X").replace(' ', ""),
            None if self.keyserver.is_some() => return refuse("Missing key_id, required with keyserver."),
            None => {
                let content = key.insert(self.content(task).await?);
                let found = ids(&task.query(script(DESCRIBE).stdin(&content[..])).await?);
                found
                    .into_iter()
                    .next()
                    .ok_or_else(|| Diagnostic::new("Unable to extract a valid key from the input"))?
            }
        };
        if id.len() != 8 && id.len() < 16 || !id.chars().all(|digit| digit.is_ascii_hexdigit()) {
            return refuse(format!("Invalid key_id `{id}`: it must be 8, 16 or more hexadecimal digits"));
        }
        let is_settled = |ids: &[String]| {
            ids.iter().any(|it| it.ends_with(last(16, &id))) == (self.state == Presence::Present)
        };
        let before = self.trusted(task).await?;
        let outcome = TaskResult::changed(!is_settled(&before))
            .with("id", &id)
            .with("key_id", &id)
            .with("short_id", last(8, &id));
        let outcome = outcome.with("fp", last(16, &id)).with("before", Value::list(&before));
        if !outcome.changed || task.check_mode {
            return Ok(outcome);
        }
        let command = match (self.state, &self.keyserver, key) {
            (Presence::Absent, ..) => self.apt_key().args(["del", last(8, &id)]),
            (_, Some(server), _) => {
                self.apt_key().args(["adv", "--no-tty", "--keyserver", server, "--recv", &id])
            }
            (_, None, Some(key)) => self.apt_key().args(["add", "-"]).stdin(key),
            (_, None, None) => self.apt_key().args(["add", "-"]).stdin(self.content(task).await?),
        };
        task.require(command).await?;
        let after = self.trusted(task).await?;
        if !is_settled(&after) {
            return refuse(format!(
                "apt-key gave no error, but the key {id} is not {}: check the id",
                self.state
            ));
        }
        Ok(outcome.with("after", Value::list(after)))
    }
}

impl AptKey {
    fn apt_key(&self) -> Command {
        tool(["apt-key"])
            .option("--keyring", self.keyring.as_ref())
            .env("APT_KEY_DONT_WARN_ON_DANGEROUS_USAGE", "1")
    }

    async fn trusted(&self, task: &ModuleContext) -> ModuleResult<Vec<String>> {
        Ok(ids(&task.query(self.apt_key().args(["adv", "--list-public-keys", "--with-colons"])).await?))
    }

    async fn content(&self, task: &ModuleContext) -> ModuleResult<Vec<u8>> {
        match (&self.data, &self.url, &self.file) {
            (Some(data), ..) => Ok(data.clone().into()),
            (_, Some(url), _) => http::bytes(task, url, self.validate_certs).await,
            (.., Some(file)) => match task.host.read(file).await? {
                Some(content) => Ok(content.to_vec()),
                None => refuse(format!("{file} does not exist on the host")),
            },
            _ => refuse("one of the following is required: data, file, keyserver, url"),
        }
    }
}
