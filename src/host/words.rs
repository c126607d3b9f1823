//! Shell words: quoting them, and splitting text into them.

use std::borrow::Cow;

use crate::diagnostic::{Diagnostic, Result};

/// `text` as one word of a POSIX shell.
pub fn quote(text: &str) -> Cow<'_, str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"@%+=:,./-_".contains(&byte);
    if !text.is_empty() && text.bytes().all(is_plain) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r#"'"'"'"#)).into()
    }
}

/// Splits as Python's `shlex.split` does: quotes and backslashes count, `#` and `$` do not.
pub fn split_words(text: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut open_quote = None;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (open_quote, character) {
            (None, ' ' | '\t' | '\r' | '\n') => words.extend(word.take()),
            (None, '\'' | '"') => {
                open_quote = Some(character);
                word.get_or_insert_default();
            }
            (Some(open), _) if open == character => open_quote = None,
            (None | Some('"'), '\\') => {
                let escaped = characters.next().ok_or_else(|| Diagnostic::new("No escaped character"))?;
                let word = word.get_or_insert_default();
                if open_quote.is_some() && !matches!(escaped, '"' | '\\') {
                    word.push('\\');
                }
                word.push(escaped);
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    if open_quote.is_some() {
        return Err(Diagnostic::new("No closing quotation"));
    }
    words.extend(word);
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_as_python_does() {
        let words = split_words(r#"a #b '' "c\d\"" e\ f'\'"#).unwrap();
        assert_eq!(words, ["a", "#b", "", r#"c\d""#, r"e f\"]);
        assert!(split_words("'open").is_err());
    }
}
