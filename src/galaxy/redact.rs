//! Keeps the logins that URLs may hold out of messages and stored files.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use fancy_regex::Regex;
use sha2::{Digest, Sha256};

use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::value::{Source, Trust, Value, to_text};

/// A user name alone is often a token. Over SSH it is not, and it is a part of the address.
/// A password that was pasted in may have a slash, so what follows a colon and is no port counts as one.
#[expect(clippy::unwrap_used, reason = "a test uses the pattern")]
static SECRETS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?i)(https?://)(?:[^/\s:@\[]+:(?!\d*(?:[/?\s]|$))\S*@|[^/\s]*@)?([^\s?'"]*)(?:\?[^\s#'"]*)?"#,
    )
    .unwrap()
});

/// The text, with every HTTP URL in it stripped of its login and its query.
pub fn redact(text: &str) -> String {
    SECRETS.replace_all(text, "${1}${2}").into_owned()
}

/// As `redact`, but a query leaves a digest of itself, since it may be what names the version.
pub fn identity(url: &str) -> String {
    match url.split_once('?') {
        Some((_, query)) => format!("{}?{}", redact(url), hex::encode(Sha256::digest(query).split_at(6).0)),
        None => redact(url),
    }
}

/// Reads a YAML or JSON file. Errors do not quote the lines of one that has a login in a URL.
pub fn read_yaml(path: &Path) -> Result<Value> {
    let bytes = std::fs::read(path).map_err(|error| Diagnostic::io("read", path, &error))?;
    let text = to_text(&bytes).into_owned();
    let source = Source { path: path.to_owned(), secret: redact(&text) != text, text };
    crate::yaml::load(&Arc::new(source), Trust::Data, &Events::default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drops_logins_and_queries() {
        let texts = [
            ("git+https://me:p@ss@host/a.git#sub", "git+https://host/a.git#sub"),
            ("no 'https://TOKEN@host/a?sig=x' or http://b/c@d", "no 'https://host/a' or http://b/c@d"),
            ("http://me:a/b@host:9/x.git or http://host:9/c@d", "http://host:9/x.git or http://host:9/c@d"),
            ("ssh://git@host/a.git", "ssh://git@host/a.git"),
        ];
        for (text, expected) in texts {
            assert_eq!(redact(text), expected);
        }
    }
}
