//! The `key=value` spelling of arguments.

use crate::diagnostic::{Diagnostic, Result};
use crate::names::FREE_FORM;
use crate::value::{Map, Text};

/// The only keys that are taken out of a command line; any other `a=b` belongs to the command.
const COMMAND_OPTIONS: [&str; 8] =
    ["chdir", "creates", "executable", "removes", "stdin", "stdin_add_newline", "strip_empty_ends", "warn"];

/// Splits `a=1 b="two words" rest` into arguments. Words with no key go, as written, under `_raw_params`.
pub fn parse_key_values(line: &Text, is_command: bool) -> Result<Map> {
    let mut arguments = Map::new().at(line.origin().cloned());
    let indent = line.strip_suffix(line.trim_start_matches([' ', '\n'])).filter(|_| is_command);
    let mut rest = String::from(indent.unwrap_or_default());
    let mut ends_with_option = false;
    for word in split_words(line)? {
        let decoded = decode_escapes(word.text);
        match split_key(&decoded) {
            Some((key, value)) if !is_command || COMMAND_OPTIONS.contains(&key) => {
                arguments.set(line.derive(key), line.derive(unquote(value.trim())));
                ends_with_option = true;
                continue;
            }
            None if decoded.contains("\\=") => rest.push_str(&decoded.replace("\\=", "=")),
            _ => rest.push_str(word.text),
        }
        rest.push_str(word.space);
        ends_with_option = false;
    }
    let rest = if ends_with_option { rest.strip_suffix(' ').unwrap_or(&rest) } else { &rest };
    if !rest.trim().is_empty() {
        arguments.set(FREE_FORM, line.derive(rest));
    }
    Ok(arguments)
}

struct Word<'a> {
    text: &'a str,
    /// The spaces and line breaks that follow.
    space: &'a str,
}

/// The quotes and template tags that are open at some point of a line.
#[derive(Default)]
struct Nesting {
    quote: Option<char>,
    tags: [usize; 3],
}

impl Nesting {
    fn read(&mut self, piece: &str) {
        let mut previous = ' ';
        for character in piece.chars() {
            if matches!(character, '\'' | '"') && previous != '\\' {
                match self.quote {
                    None => self.quote = Some(character),
                    Some(open) if open == character => self.quote = None,
                    Some(_) => {}
                }
            }
            previous = character;
        }
        for (depth, (open, close)) in self.tags.iter_mut().zip([("{{", "}}"), ("{%", "%}"), ("{#", "#}")]) {
            *depth = (*depth + piece.matches(open).count()).saturating_sub(piece.matches(close).count());
        }
    }

    fn is_open(&self) -> bool {
        self.quote.is_some() || self.tags != [0; 3]
    }
}

fn split_words(line: &Text) -> Result<Vec<Word<'_>>> {
    let is_space = |character| matches!(character, ' ' | '\n');
    let mut words = Vec::new();
    let mut nesting = Nesting::default();
    let mut word_start = line.trim_start_matches(is_space);
    let mut rest = word_start;
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.find(is_space).unwrap_or(rest.len()));
        rest = after.trim_start_matches(is_space);
        nesting.read(piece);
        if nesting.is_open() {
            continue;
        }
        let text = word_start.strip_suffix(after).unwrap_or(word_start);
        let space = after.strip_suffix(rest).unwrap_or_default();
        words.push(match text {
            // A lone backslash joins two lines; the next line's indentation stays.
            "\\" => Word {
                text: "",
                space: space
                    .rsplit_once('\n')
                    .map_or("", |(_, indent)| indent.strip_prefix(' ').unwrap_or(indent)),
            },
            _ => Word { text, space },
        });
        word_start = rest;
    }
    if nesting.is_open() {
        let what = if nesting.quote.is_some() { "a quote" } else { "a template tag" };
        return Err(Diagnostic::syntax(format!("{what} in these arguments is never closed"))
            .at(line.origin())
            .hint("close it, or write the arguments as a mapping (`cmd: ...` for a command)"));
    }
    Ok(words)
}

/// Splits at the first `=` that has a key before it and no backslash.
fn split_key(word: &str) -> Option<(&str, &str)> {
    word.match_indices('=').find_map(|(at, _)| {
        let (key, value) = word.split_at(at);
        (!key.is_empty() && !key.ends_with('\\')).then_some((key, value.strip_prefix('=')?))
    })
}

fn unquote(value: &str) -> &str {
    ['"', '\'']
        .into_iter()
        .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote))
        .filter(|inner| !inner.ends_with('\\'))
        .unwrap_or(value)
}

/// Python's backslash escapes. Any other backslash stays, as regular expressions need.
fn decode_escapes(word: &str) -> String {
    let mut decoded = String::with_capacity(word.len());
    let mut rest = word;
    while let Some((before, after)) = rest.split_once('\\') {
        let (character, remainder) = escape(after).unwrap_or(('\\', after));
        decoded.push_str(before);
        decoded.push(character);
        rest = remainder;
    }
    decoded + rest
}

fn escape(text: &str) -> Option<(char, &str)> {
    let (letter, rest) = text.split_at_checked(1)?;
    let hexadecimal = |length| {
        let (digits, rest) = rest.split_at_checked(length)?;
        let code = u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?;
        Some((char::from_u32(code)?, rest))
    };
    match letter {
        "x" => hexadecimal(2),
        "u" => hexadecimal(4),
        "U" => hexadecimal(8),
        _ => Some(("\\'\"\x07\x08\x0c\n\r\t\x0b".chars().nth("\\'\"abfnrtv".find(letter)?)?, rest)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::value::Value;

    fn parsed(line: &str, is_command: bool) -> String {
        Value::from(parse_key_values(&Text::trusted(line), is_command).unwrap()).to_string()
    }

    #[test]
    fn quotes_and_tags_hold_words_together() {
        assert_eq!(
            parsed(r#"a="x  y" b={{ c | d(1) }} e='\d\t'"#, false),
            r"{'a': 'x  y', 'b': '{{ c | d(1) }}', 'e': '\\d\t'}"
        );
    }

    #[test]
    fn a_command_keeps_its_own_assignments_and_layout() {
        assert_eq!(
            parsed("A=1 make  all\n  echo \\n\n", true),
            r"{'_raw_params': 'A=1 make  all\n  echo \\n\n'}"
        );
        assert_eq!(parsed("touch x creates=x", true), "{'creates': 'x', '_raw_params': 'touch x'}");
        assert_eq!(parsed("echo a \\\nb", true), "{'_raw_params': 'echo a b'}");
    }

    #[test]
    fn an_open_quote_is_refused() {
        assert!(parse_key_values(&Text::trusted("echo it's"), true).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn quoted_values_come_back(pairs in prop::collection::btree_map("[a-z_]{1,6}", "[a-zé =',\n-]{0,12}", 1..5)) {
            let line: Vec<_> = pairs.iter().map(|(key, value)| format!("{key}=\"{value}\"")).collect();
            let arguments = parse_key_values(&line.join(" ").into(), false).unwrap();
            prop_assert_eq!(arguments, pairs.iter().collect::<Map>());
        }

        #[test]
        fn data_never_becomes_trusted(line in r#"[a=é \\'"{}%#xu1\n]{0,24}"#) {
            for value in parse_key_values(&line.into(), false).unwrap_or_default().values() {
                prop_assert!(!value.to_text().is_trusted());
            }
        }
    }
}
