//! Python's codecs, strings, regular expressions and formats, for everything that has to agree with them.
//!
//! Undecodable text is still text: `value::to_text` keeps its stray bytes.

mod codecs;
mod dates;
mod format;
mod glob;
pub mod markup;
mod number_format;
mod printf;
mod regex;
mod strings;
mod strptime;
mod version;

pub use self::glob::{glob, name_matcher};
pub use codecs::{Encoding, Errors};
pub use dates::{civil_time, local_strftime, property, strftime};
pub use format::format;
pub use printf::{printf, printf_text};
pub use regex::{Found, PythonRegex, RegexFlags};
pub use strings::{
    check_text, control_escape, is_space, is_word, split_byte_lines, split_lines, universal_newlines, words,
};
pub use strptime::strptime;
pub use version::{loose_version, number_or_word};
