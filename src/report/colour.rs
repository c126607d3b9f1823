//! Ansible's colours, and the `[colors]` settings that change them.

use std::collections::BTreeMap;

use crate::config::default_color;
use crate::event::{Status, TaskReport};

/// What a piece of text means, which decides its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Ok,
    Changed,
    Skip,
    Included,
    Error,
    Unreachable,
    Warn,
    Debug,
    Verbose,
    DiffAdd,
    DiffRemove,
    DiffLines,
}

impl Tone {
    /// The setting that changes the colour.
    fn setting(self) -> Option<&'static str> {
        Some(match self {
            Self::Plain => return None,
            Self::Ok => "ok",
            Self::Changed => "changed",
            Self::Skip => "skip",
            Self::Included => "included",
            Self::Error => "error",
            Self::Unreachable => "unreachable",
            Self::Warn => "warn",
            Self::Debug => "debug",
            Self::Verbose => "verbose",
            Self::DiffAdd => "diff_add",
            Self::DiffRemove => "diff_remove",
            Self::DiffLines => "diff_lines",
        })
    }
}

impl Tone {
    pub fn of(result: &TaskReport) -> Self {
        match result.status {
            Status::Ok if result.changed => Self::Changed,
            Status::Ok => Self::Ok,
            Status::Skipped => Self::Skip,
            Status::Failed => Self::Error,
            Status::Unreachable => Self::Unreachable,
        }
    }
}

/// Colours each line by itself, so that a pager or `grep` keeps the colour.
pub fn paint(text: &str, tone: Tone, chosen: &BTreeMap<String, String>) -> String {
    let Some(setting) = tone.setting() else {
        return text.to_owned();
    };
    let code = chosen
        .get(setting)
        .and_then(|name| code(name))
        .or_else(|| code(default_color(setting)?))
        .unwrap_or_default();
    text.split('\n').map(|line| format!("\x1b[{code}m{line}\x1b[0m")).collect::<Vec<_>>().join("\n")
}

fn code(name: &str) -> Option<String> {
    let named = match name {
        "normal" => "0",
        "black" => "0;30",
        "dark gray" => "1;30",
        "bright gray" => "0;37",
        "white" => "1;37",
        _ => return hue(name).or_else(|| Some(format!("38;5;{}", palette_index(name)?))),
    };
    Some(named.to_owned())
}

fn hue(name: &str) -> Option<String> {
    let (weight, hue) = name.strip_prefix("bright ").map_or((0, name), |hue| (1, hue));
    let hue = if hue == "magenta" { "purple" } else { hue };
    let position = ["red", "green", "yellow", "blue", "purple", "cyan"].iter().position(|it| *it == hue)?;
    Some(format!("{weight};{}", 31 + position))
}

/// Reads `color208`, `rgb520` and `gray12`.
fn palette_index(name: &str) -> Option<u8> {
    if let Some(digits) = name.strip_prefix("rgb").filter(|digits| digits.len() == 3) {
        return u8::from_str_radix(digits, 6).ok()?.checked_add(16);
    }
    match name.strip_prefix("gray") {
        Some(level) => level.parse::<u8>().ok()?.checked_add(232),
        None => name.strip_prefix("color")?.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paints_line_by_line() {
        assert_eq!(paint("a\nb", Tone::Ok, &BTreeMap::new()), "\x1b[0;32ma\x1b[0m\n\x1b[0;32mb\x1b[0m");
    }

    #[test]
    fn reads_every_kind_of_name() {
        let codes = ["bright magenta", "rgb520", "gray1", "color9", "gray99", "mauve"].map(code);
        let expected = [Some("1;35"), Some("38;5;208"), Some("38;5;233"), Some("38;5;9"), None, None];
        assert_eq!(codes.each_ref().map(Option::as_deref), expected);
    }
}
