use std::fmt;

use super::accounts::{Account, with_home};
use crate::host::{Attributes, MakeFolder, Write};
use crate::modules::files::{FileAttributes, Mode};
use crate::modules::network::http;
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::tools::{checked, refuse};
use crate::value::{to_bytes, to_text};

parameters! {
    /// Adds or removes keys in a user's `authorized_keys`.
    #[files(Writes("path"))]
    pub struct AuthorizedKey {
        /// The user.
        user: String,
        /// The public keys, one a line, or a URL that has them.
        key: String,
        /// Whether the keys should be in the file.
        state: Presence = "present",
        /// Options to put in front of each key.
        key_options: Option<String>,
        /// A comment to replace each key's own.
        comment: Option<String>,
        /// Remove every other line.
        exclusive: bool = false,
        /// The file. By default `.ssh/authorized_keys` in the user's home.
        path: Option<HostPath>,
        /// Make the file's folder, and give it to the user alone.
        manage_dir: bool = true,
        /// Write to where a link leads, instead of replacing it.
        follow: bool = false,
        /// Check the certificate of an HTTPS URL.
        validate_certs: bool = true,
    }
}

const READ: &str = r#"file=${2:-$home/.ssh/authorized_keys}; [ ! -e "$file" ] || cat -- "$file""#;

#[derive(Clone, Debug)]
struct Key {
    options: Vec<String>,
    kind: String,
    blob: String,
    comment: String,
}

/// Splits at each separator that is outside double quotes.
fn split_unquoted(text: &str, is_separator: fn(char) -> bool) -> Vec<&str> {
    let (mut is_quoted, mut previous) = (false, ' ');
    let parts = text.split(move |letter| {
        is_quoted ^= letter == '"' && previous != '\\';
        previous = letter;
        !is_quoted && is_separator(letter)
    });
    parts.filter(|part| !part.is_empty()).collect()
}

fn options_in(text: &str) -> Vec<String> {
    split_unquoted(text, |letter| letter == ',').into_iter().map(String::from).collect()
}

impl Key {
    fn parse(line: &str) -> Option<Self> {
        let words = split_unquoted(line, char::is_whitespace);
        let is_kind = |word: &&str| {
            ["ssh-", "ecdsa-sha2-", "sk-", "rsa-sha2-", "webauthn-"].iter().any(|it| word.starts_with(it))
        };
        let (options, rest) =
            words.split_at(words.iter().position(is_kind).filter(|_| !line.starts_with('#'))?);
        let [kind, blob, comment @ ..] = rest else { return None };
        let options = options_in(&options.join(" "));
        Some(Self { options, kind: (*kind).into(), blob: (*blob).into(), comment: comment.join(" ") })
    }

    fn is_same_as(&self, other: &Self) -> bool {
        let covers = |one: &Self, two: &Self| one.options.iter().all(|option| two.options.contains(option));
        (&self.kind, &self.comment) == (&other.kind, &other.comment)
            && covers(self, other)
            && covers(other, self)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.options.is_empty() { "" } else { " " };
        write!(out, "{}{gap}{} {} {}", self.options.join(","), self.kind, self.blob, self.comment)
    }
}

impl Module for AuthorizedKey {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let wanted = self.wanted(task).await?;
        let _lock = task.lock_edits().await?;
        let read = with_home(READ).args([&self.user, self.path.as_deref().unwrap_or_default()]);
        let [account, content] = task.run_all([Account::query(&self.user), read]).await?;
        let account = Account::find(&account, &self.user);
        let path = match (&self.path, &account) {
            (Some(path), _) if account.is_some() || task.check_mode => path.clone(),
            (None, Some(account)) => account.home.join(".ssh/authorized_keys"),
            _ if task.check_mode => {
                return refuse(
                    "Either user must exist or you must provide full path to key file in check mode",
                );
            }
            _ => return refuse(format!("Failed to lookup user {}: no such user", self.user)),
        };
        let before = checked(content)?.stdout_text().into_owned();
        let mut outcome = TaskResult::ok();
        if let Some(after) = self.edit(&before, &wanted) {
            if let Some(account) = account.filter(|_| !task.check_mode) {
                self.write(task, &path, &account, &after).await?;
            }
            outcome = TaskResult::changed(true).with_diff(task.diff_of(&path, &before, &after));
        }
        Ok(outcome.with("keyfile", &*path).with_all(&self.into_fields()))
    }
}

impl AuthorizedKey {
    async fn wanted(&self, task: &ModuleContext) -> ModuleResult<Vec<Key>> {
        let is_url = ["http://", "https://", "file://"].iter().any(|scheme| self.key.starts_with(scheme));
        let text = if is_url {
            http::bytes(task, &self.key, self.validate_certs).await?
        } else {
            to_bytes(&self.key).into_owned()
        };
        let text = to_text(&text);
        let key = |line| {
            let key =
                Key::parse(line).ok_or_else(|| Diagnostic::new(format!("invalid key specified: {line}")))?;
            let options = self.key_options.as_deref().map_or(key.options, options_in);
            Ok(Key { options, comment: self.comment.clone().unwrap_or(key.comment), ..key })
        };
        text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(key).collect()
    }

    /// The file's new text, if it needs any. A key that changes moves to the end.
    fn edit(&self, text: &str, wanted: &[Key]) -> Option<String> {
        let mut lines = indexmap::IndexMap::new();
        for line in text.lines() {
            let key = Key::parse(line);
            let identity = key.as_ref().map_or(line, |key| &key.blob).to_owned();
            lines.shift_remove(&identity);
            lines.insert(identity, key);
        }
        let mut changed = false;
        for key in wanted {
            if self.state == Presence::Absent {
                changed |= lines.shift_remove(&key.blob).is_some();
            } else if !lines.get(&key.blob).and_then(Option::as_ref).is_some_and(|old| old.is_same_as(key)) {
                lines.shift_remove(&key.blob);
                lines.insert(key.blob.clone(), Some(key.clone()));
                changed = true;
            }
        }
        let count = lines.len();
        if self.exclusive && self.state == Presence::Present {
            lines.retain(|blob, _| wanted.iter().any(|key| key.blob == *blob));
        }
        let spell =
            |(line, key): (&String, &Option<Key>)| key.as_ref().map_or(line.clone(), Key::to_string) + "\n";
        (changed || lines.len() < count).then(|| lines.iter().map(spell).collect())
    }

    async fn write(
        &self,
        task: &ModuleContext,
        path: &HostPath,
        account: &Account,
        text: &str,
    ) -> Result<()> {
        let (owner, group) = (Some(account.uid.to_string()), Some(account.gid.to_string()));
        if self.manage_dir {
            let attributes = Attributes { owner: owner.clone(), group: group.clone(), mode: Some(0o700) };
            task.host.request(MakeFolder { path: path.parent(), attributes }).await?;
        } else if !task.is_folder(&path.parent()).await? {
            task.host.request(MakeFolder { path: path.parent(), ..MakeFolder::default() }).await?;
        }
        let attributes =
            FileAttributes { owner, group, mode: Some(Mode::Octal(0o600)), ..FileAttributes::none() };
        let write = Write { follow: self.follow, ..Write::bytes(path, to_bytes(text)) };
        task.put(write, &attributes.into()).await?.accepted().map(drop)
    }

    fn into_fields(self) -> Map {
        Map::new()
            .with("user", self.user)
            .with("key", self.key)
            .with("state", self.state)
            .with("key_options", self.key_options)
            .with("comment", self.comment)
            .with("exclusive", self.exclusive)
            .with("path", self.path.as_deref())
            .with("manage_dir", self.manage_dir)
            .with("follow", self.follow)
            .with("validate_certs", self.validate_certs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_hide_commas_and_key_types() {
        let key = Key::parse(r#"command="ssh-add \"a, b\"",no-pty ssh-rsa AAAA ann  at home"#).unwrap();
        assert_eq!(key.options, [r#"command="ssh-add \"a, b\"""#, "no-pty"]);
        assert_eq!((key.blob.as_str(), key.comment.as_str()), ("AAAA", "ann at home"));
        assert!(Key::parse("# ssh-rsa AAAA").is_none());
    }
}
