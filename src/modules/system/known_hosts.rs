use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};

use crate::modules::files::{FileAttributes, text_diff};
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::result::diff_field;
use crate::modules::tools::matches_pattern;

parameters! {
    /// Adds or removes a host's keys in a `known_hosts` file.
    #[files(Writes("path"))]
    pub struct KnownHosts {
        /// The host, as `[name]:port` if the port is not 22.
        #[aliases("host")]
        name: String,
        /// The lines for the file, as `ssh-keyscan` prints them. Without any, `absent` removes all of the host's.
        key: Option<String>,
        /// Whether the key should be in the file.
        state: Presence = "present",
        /// The file.
        path: HostPath = "~/.ssh/known_hosts",
        /// Write a hash in place of the host's name.
        hash_host: bool = false,
    }
}

const HASHED: &str = "|1|";

#[derive(Clone, Copy, PartialEq)]
struct Entry<'a> {
    /// `@cert-authority` or `@revoked`.
    marker: Option<&'a str>,
    hosts: &'a str,
    kind: &'a str,
    blob: &'a str,
}

impl<'a> Entry<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.split_whitespace().peekable();
        let marker = words.next_if(|word| word.starts_with('@'));
        let hosts = words.next().filter(|word| !word.starts_with('#'))?;
        Some(Self { marker, hosts, kind: words.next()?, blob: words.next()? })
    }

    fn is_for(&self, host: &str) -> bool {
        if let Some((salt, _)) = self.hosts.strip_prefix(HASHED).and_then(|rest| rest.split_once('|')) {
            return STANDARD
                .decode(salt)
                .is_ok_and(|salt| hashed(host, &salt).as_deref() == Some(self.hosts));
        }
        // Brackets hold a name here, not a set of letters.
        let fits = |pattern: &str| matches_pattern(&pattern.to_lowercase().replace('[', "[[]"), host);
        let patterns = self.hosts.split(',');
        patterns.clone().any(fits) && !patterns.filter_map(|pattern| pattern.strip_prefix('!')).any(fits)
    }

    fn is_same_as(&self, other: &Self) -> bool {
        let both_hashed = self.hosts.starts_with(HASHED) && other.hosts.starts_with(HASHED);
        *self == Self { hosts: if both_hashed { self.hosts } else { other.hosts }, ..*other }
    }
}

fn hashed(host: &str, salt: &[u8]) -> Option<String> {
    let digest = Hmac::<sha1::Sha1>::new_from_slice(salt).ok()?.chain_update(host).finalize().into_bytes();
    Some(format!("{HASHED}{}|{}", STANDARD.encode(salt), STANDARD.encode(digest)))
}

impl Module for KnownHosts {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let host = self.name.to_lowercase();
        let wanted = self.wanted(&host)?;
        let _lock = task.lock_edits().await?;
        let file = task.read_text(&self.path).await?;
        let before = file.text.as_deref().unwrap_or_default();
        let after = edit(before, &host, &wanted, self.state);
        let old_name = if file.text.is_some() { &self.path } else { "/dev/null" };
        let diff = text_diff(before, after.as_deref().unwrap_or(before), old_name, &self.path);
        let mut outcome = TaskResult::ok()
            .with("state", self.state.to_string())
            .with_all(&crate::modules::files::file_fields(file.info.as_ref()));
        if let Some(after) = after {
            if file.text.is_none() && !task.check_mode && !task.is_folder(&self.path.parent()).await? {
                return Err(
                    Diagnostic::new(format!("the folder {} does not exist", self.path.parent())).into()
                );
            }
            let saved = task.save(&file, &after, &FileAttributes::none().into()).await?;
            outcome = outcome.with_changed(saved.changed).with_all(&saved.fields()).with_diff(diff.clone());
        }
        let outcome = outcome.with("diff", diff_field(&diff)).with("name", self.name).with("key", self.key);
        Ok(outcome.with("path", &*self.path).with("hash_host", self.hash_host))
    }
}

impl KnownHosts {
    fn wanted(&self, host: &str) -> ModuleResult<Vec<String>> {
        let lines = self.key.iter().flat_map(|key| key.lines());
        let entries: Vec<_> = lines.filter_map(|line| Some((line, Entry::parse(line)?))).collect();
        if self.key.as_deref().is_none_or(str::is_empty) {
            let missing = || Diagnostic::new("No key specified when adding a host");
            return if self.state == Presence::Absent { Ok(Vec::new()) } else { Err(missing().into()) };
        }
        if host.contains(',') {
            return Err(Diagnostic::new("Comma separated list of names is not supported")
                .hint("give a single name")
                .into());
        }
        if !entries.iter().any(|(_, entry)| entry.is_for(host)) {
            let error = Diagnostic::new("Host parameter does not match hashed host field in supplied key")
                .hint(format!("write the key as `{host} TYPE KEY`"));
            // Ansible passes on the status with which `ssh-keygen -F` says that it found nothing.
            let failure = TaskResult::failed(&error.message).with("rc", 1);
            return Err(TaskResult { error: Some(error), ..failure }.into());
        }
        let spell = |(line, entry): (&str, Entry<'_>)| {
            let mut salt = [0; 20];
            getrandom::fill(&mut salt)
                .map_err(|error| Diagnostic::new(format!("cannot make a salt: {error}")))?;
            let hash = hashed(host, &salt).filter(|_| self.hash_host && entry.is_for(host));
            Ok(hash.map_or_else(|| line.into(), |hash| line.replacen(entry.hosts, &hash, 1)))
        };
        Ok(entries.into_iter().map(spell).collect::<Result<_>>()?)
    }
}

/// The file's new text, if it needs any. A key takes the place of the host's old key of that type.
fn edit(text: &str, host: &str, wanted: &[String], state: Presence) -> Option<String> {
    let mut lines: Vec<_> = text.lines().collect();
    if wanted.is_empty() {
        lines.retain(|line| !Entry::parse(line).is_some_and(|old| old.marker.is_none() && old.is_for(host)));
    }
    for (line, new) in wanted.iter().filter_map(|line| Some((line, Entry::parse(line)?))) {
        let find = |test: &dyn Fn(Entry<'_>) -> bool| {
            let is_relevant =
                |old: &Entry<'_>| old.hosts == new.hosts || old.is_for(host) && new.is_for(host);
            lines.iter().position(|line| Entry::parse(line).filter(is_relevant).is_some_and(test))
        };
        let same = find(&|old| old.is_same_as(&new));
        if same.is_some() && state == Presence::Present {
            continue;
        }
        if let Some(index) = same.or_else(|| find(&|old| old.marker.is_none() && old.kind == new.kind)) {
            lines.remove(index);
        }
        lines.extend((state == Presence::Present).then_some(line.as_str()));
    }
    (!text.lines().eq(lines.iter().copied())).then(|| lines.iter().flat_map(|line| [line, "\n"]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_names_as_ssh_does() {
        let is_for = |hosts, host| Entry { marker: None, hosts, kind: "", blob: "" }.is_for(host);
        assert!(is_for("a,[b.test]:22", "[b.test]:22"));
        assert!(is_for("*.test,!b.test", "a.test") && !is_for("*.test,!b.test", "b.test"));
        let hash = hashed("a.test", b"salt").unwrap();
        assert!(is_for(&hash, "a.test") && !is_for(&hash, "b.test"));
    }
}
