//! `~` and `$VAR`, as Python's `os.path` expands them on the host.

use super::{Command, Host, HostPath};
use crate::diagnostic::Result;

impl Host {
    /// Expands `$VAR`, `${VAR}` and then `~`, as Ansible does for paths and `command`'s words.
    pub async fn expand(&self, text: &str) -> Result<String> {
        if !text.starts_with('~') && !text.contains('$') {
            return Ok(text.into());
        }
        let platform = self.platform().await?;
        let variable = |name: &str| {
            let own = self.environment.iter().rev().find(|(own, _)| own == name).map(|(_, value)| value);
            own.or_else(|| platform.environment.get(name)).cloned()
        };
        let text = expand_variables(text, &variable);
        let Some(rest) = text.strip_prefix('~') else { return Ok(text) };
        let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let home = match variable("HOME").filter(|_| user.is_empty()) {
            Some(home) => Some(home),
            None => self.home_of(user).await?,
        };
        Ok(match home.map(|home| format!("{}{rest}", home.trim_end_matches('/'))) {
            Some(path) if path.is_empty() => "/".into(),
            Some(path) => path,
            None => text,
        })
    }

    pub async fn expand_path(&self, text: &str) -> Result<HostPath> {
        self.expand(text).await.map(HostPath::new)
    }

    async fn home_of(&self, user: &str) -> Result<Option<String>> {
        // The name becomes shell code, since only an unquoted `~name` is expanded.
        if !user.chars().all(|it| it.is_alphanumeric() || "._-@".contains(it)) {
            return Ok(None);
        }
        let output = self.run(Command::probe(format!("printf %s ~{user}"))).await?;
        Ok(Some(output.stdout_text().into_owned()).filter(|home| home.starts_with('/')))
    }
}

/// A variable that is not set stays as written.
fn expand_variables(mut text: &str, variable: &dyn Fn(&str) -> Option<String>) -> String {
    let mut expanded = String::new();
    while let Some((before, after)) = text.split_once('$') {
        let (name, rest) =
            after.strip_prefix('{').and_then(|inner| inner.split_once('}')).unwrap_or_else(|| {
                after.split_at(
                    after.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(after.len()),
                )
            });
        match variable(name) {
            Some(value) => expanded.extend([before, &value]),
            None => expanded += text.strip_suffix(rest).unwrap_or(text),
        }
        text = rest;
    }
    expanded + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaves_unknown_variables_alone() {
        let variable = |name: &str| (name == "A").then(|| "$A!".to_owned());
        assert_eq!(expand_variables("$A/${A}/$AB/${B}/$/${A/$$A", &variable), "$A!/$A!/$AB/${B}/$/${A/$$A!");
    }
}
