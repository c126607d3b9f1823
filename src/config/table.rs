//! The macros that turn the list of settings into a struct and a table, and how each type is read.

use std::path::{Path, PathBuf};

use super::{Compat, ControllerPath, ResultFormat, Settings};
use crate::value::{PathText, Value, to_path};

/// What was expected in place of the text, such as "a whole number".
pub type Expected = String;

/// One setting that rplay honours.
pub struct Definition {
    /// Ansible's name for it, which the `config` lookup takes. A plugin's option is in lower case.
    pub name: &'static str,
    pub topic: &'static str,
    pub summary: &'static str,
    pub default: &'static str,
    /// `section.key` in `ansible.cfg`. Of several, the last wins.
    pub keys: &'static [&'static str],
    pub variables: &'static [&'static str],
    /// Sets it from text. Relative paths start at the given folder.
    pub set: fn(&mut Settings, &str, &Path) -> Result<(), Expected>,
    pub get: fn(&Settings) -> Value,
}

/// A type that a setting can have.
pub trait Setting: Sized {
    fn parse(text: &str, base: &Path) -> Result<Self, Expected>;
    fn to_value(&self) -> Value;
}

macro_rules! settings {
    (
        $(#[doc = $flags_doc:literal])* flags { $($(#[$meta:meta])* pub $flag:ident: $flag_type:ty,)* }
        $($topic:literal {$(
            #[doc = $summary:literal]
            $field:ident: $type:ty $(as $parser:ident)? = $default:literal, $name:ident, $keys:tt, $variables:tt;
        )*})*
        display $display_topic:literal {$(
            #[doc = $shown_summary:literal]
            $shown:ident = $shown_default:literal, $shown_name:ident, $shown_keys:tt, $shown_variables:tt;
        )*}
    ) => {
        /// Everything that the user can set, from `ansible.cfg`, the environment and flags.
        #[derive(Clone)]
        pub struct Settings {
            $($(#[$meta])* pub $flag: $flag_type,)*
            $($(#[doc = $summary] pub $field: $type,)*)*
        }

        impl Settings {
            /// Every field empty, before the table's defaults are applied.
            pub(super) fn blank() -> Self {
                Self { $($flag: Default::default(),)* $($($field: Default::default(),)*)* }
            }
        }

        pub static DEFINITIONS: &[Definition] = &[
            $($(settings!(@row $topic, $summary, $default, $name, $keys, $variables, $field $(as $parser)?),)*)*
            $(settings!(
                @row $display_topic, $shown_summary, $shown_default, $shown_name, $shown_keys, $shown_variables,
                display.$shown
            ),)*
        ];
    };
    (
        @row $topic:literal, $summary:literal, $default:literal, $name:ident, [$($key:literal),*],
        [$($variable:ident),*], $($field:ident).+ $(as $parser:ident)?
    ) => {
        Definition {
            name: stringify!($name),
            topic: $topic,
            summary: $summary.trim_ascii(),
            default: $default,
            keys: &[$($key),*],
            variables: &[$(stringify!($variable)),*],
            set: |settings, text, base| {
                settings.$($field).+ = settings!(@parser $($parser)?)(text, base)?;
                Ok(())
            },
            get: |settings| super::table::Setting::to_value(&settings.$($field).+),
        }
    };
    (@parser) => { super::table::Setting::parse };
    (@parser $parser:ident) => { super::table::$parser };
}

/// Enums that are read from one of a few words. The first is the default.
macro_rules! choices {
    ($($(#[$meta:meta])* $name:ident { $first:ident = $first_word:literal $(, $variant:ident = $word:literal)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name {
            #[default]
            $first,
            $($variant,)*
        }

        impl super::table::Setting for $name {
            fn parse(text: &str, _: &std::path::Path) -> Result<Self, String> {
                match text {
                    $first_word => Ok(Self::$first),
                    $($word => Ok(Self::$variant),)*
                    _ => Err(format!("one of {}", [$first_word $(, $word)*].join(", "))),
                }
            }

            fn to_value(&self) -> crate::value::Value {
                match self {
                    Self::$first => $first_word.into(),
                    $(Self::$variant => $word.into(),)*
                }
            }
        }
    )*};
}

pub(super) use {choices, settings};

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Setting for $type {
            fn parse(text: &str, _: &Path) -> Result<Self, Expected> {
                let text = text.trim();
                let whole = text.strip_suffix(".0").unwrap_or(text);
                whole.parse().map_err(|_| "a whole number that is not negative".into())
            }

            fn to_value(&self) -> Value {
                Value::Int(*self as i128)
            }
        }
    )*};
}

numbers!(u8, u16, u64, usize);

impl Setting for i64 {
    fn parse(text: &str, _: &Path) -> Result<Self, Expected> {
        text.trim().parse().map_err(|_| "a whole number".into())
    }

    fn to_value(&self) -> Value {
        Value::Int((*self).into())
    }
}

impl Setting for bool {
    /// As in Ansible, any word that does not spell true is false.
    fn parse(text: &str, _: &Path) -> Result<Self, Expected> {
        Ok(Value::from(text).to_switch().unwrap_or(false))
    }

    fn to_value(&self) -> Value {
        (*self).into()
    }
}

impl Setting for String {
    fn parse(text: &str, _: &Path) -> Result<Self, Expected> {
        Ok(text.to_owned())
    }

    fn to_value(&self) -> Value {
        self.into()
    }
}

impl Setting for PathBuf {
    fn parse(text: &str, base: &Path) -> Result<Self, Expected> {
        Ok(resolve(text, base))
    }

    fn to_value(&self) -> Value {
        self.as_path().into()
    }
}

impl<T: Setting> Setting for Option<T> {
    fn parse(text: &str, base: &Path) -> Result<Self, Expected> {
        (!text.is_empty()).then(|| T::parse(text, base)).transpose()
    }

    fn to_value(&self) -> Value {
        self.as_ref().map(T::to_value).into()
    }
}

impl Setting for Vec<String> {
    fn parse(text: &str, _: &Path) -> Result<Self, Expected> {
        let items = text.split(',').map(|item| unquote(item.trim()));
        Ok(items.filter(|item| !item.is_empty()).map(str::to_owned).collect())
    }

    fn to_value(&self) -> Value {
        Value::list(self)
    }
}

impl Setting for Vec<PathBuf> {
    fn parse(text: &str, base: &Path) -> Result<Self, Expected> {
        Ok(text.split(':').map(|path| resolve(path, base)).collect())
    }

    fn to_value(&self) -> Value {
        Value::list(self.iter().map(PathBuf::as_path))
    }
}

impl Setting for Compat {
    fn parse(text: &str, _: &Path) -> Result<Self, Expected> {
        match text {
            "" | "current" | "2.19" | "2.20" | "2.21" => Ok(Self::Current),
            "2.18" => Ok(Self::V2_18),
            _ => Err("2.18 or current".into()),
        }
    }

    fn to_value(&self) -> Value {
        if *self == Self::V2_18 { "2.18" } else { "current" }.into()
    }
}

impl Setting for ResultFormat {
    fn parse(text: &str, _: &Path) -> Result<Self, Expected> {
        match text {
            "json" => Ok(Self::Json),
            "yaml" => Ok(Self::Yaml),
            _ => Err("json or yaml".into()),
        }
    }

    fn to_value(&self) -> Value {
        if *self == Self::Json { "json" } else { "yaml" }.into()
    }
}

/// Paths separated by commas, kept as text because `-i` also takes host lists.
pub fn sources(text: &str, base: &Path) -> Result<Vec<String>, Expected> {
    let paths = Vec::<String>::parse(text, base)?;
    Ok(paths.iter().map(|path| resolve(path, base).to_text().into_owned()).collect())
}

/// A switch of the `junit` callback, which knows no other word for true.
pub fn only_true(text: &str, _: &Path) -> Result<bool, Expected> {
    Ok(text.eq_ignore_ascii_case("true"))
}

/// A switch of the `junit` callback, which knows no other word for false.
pub fn unless_false(text: &str, _: &Path) -> Result<bool, Expected> {
    Ok(!text.eq_ignore_ascii_case("false"))
}

/// The text inside a pair of quotes, or all of it.
pub fn unquote(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote).filter(|rest| !rest.ends_with('\\'));
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

/// An absolute path, with `~`, `$NAME` and `{{CWD}}` expanded.
pub fn resolve(text: &str, base: &Path) -> PathBuf {
    let cwd = || std::env::current_dir().unwrap_or_default();
    let mut text = expand_variables(text);
    if text.contains("{{CWD}}") {
        text = text.replace("{{CWD}}", &cwd().to_text());
    }
    let path = if text.starts_with('~') { to_path(&text) } else { base.join(to_path(&text)) };
    ControllerPath::new(path).to_path_buf()
}

/// Replaces `$NAME` and `${NAME}` from the environment, leaving unset ones as they are.
fn expand_variables(text: &str) -> String {
    let mut parts = text.split('$');
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (name, rest) = match part.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
            Some(braced) => braced,
            None => part
                .split_at(part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len())),
        };
        match std::env::var(name) {
            Ok(value) => expanded.extend([value.as_str(), rest]),
            Err(_) => expanded.extend(["$", part]),
        }
    }
    expanded
}
