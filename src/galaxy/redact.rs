//! Keeps the logins that URLs may hold out of messages and stored files.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use fancy_regex::Regex;

use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::value::{Source, Trust, Value, to_text};

/// A user name alone is often a token. Over SSH it is not, and it is a part of the address.
#[expect(clippy::unwrap_used, reason = "a test uses the pattern")]
static SECRETS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?i)(https?://)(?:[^/\s]*@)?([^\s?'"]*)(?:\?[^\s#'"]*)?"#).unwrap());

/// The text, with every HTTP URL in it stripped of its login and its query.
pub fn redact(text: &str) -> String {
    SECRETS.replace_all(text, "${1}${2}").into_owned()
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
            ("ssh://git@host/a.git", "ssh://git@host/a.git"),
        ];
        for (text, expected) in texts {
            assert_eq!(redact(text), expected);
        }
    }
}
