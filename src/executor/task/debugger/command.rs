//! A line that was typed at the debugger's prompt.

use crate::value::Value;
use crate::yaml::literal;

#[derive(Debug, PartialEq)]
pub enum Command<'a> {
    Print(&'a str),
    /// With the expression for the new value, or without one to delete it.
    Change(Target, Option<&'a str>),
    UpdateTask,
    Redo,
    Continue,
    Quit,
    Help,
}

/// `task.args` or `task_vars`, and the keys that follow it in brackets.
#[derive(Debug, PartialEq)]
pub struct Target {
    pub root: Root,
    pub keys: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Root {
    Arguments,
    Variables,
}

impl<'a> Command<'a> {
    pub fn parse(line: &'a str) -> Self {
        let line = line.trim();
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match word {
            "p" | "pprint" => Self::Print(rest),
            "u" | "update_task" => Self::UpdateTask,
            "r" | "redo" => Self::Redo,
            "c" | "continue" => Self::Continue,
            "q" | "quit" => Self::Quit,
            "h" | "help" | "?" => Self::Help,
            "del" => match Target::parse(rest.trim_start()) {
                Some((target, "")) => Self::Change(target, None),
                _ => Self::Print(line),
            },
            _ => match Target::parse(line).and_then(|(target, rest)| Some((target, rest.strip_prefix('=')?)))
            {
                Some((target, value)) if !value.starts_with('=') => Self::Change(target, Some(value)),
                _ => Self::Print(line),
            },
        }
    }
}

impl Target {
    /// Also gives the text after it.
    fn parse(text: &str) -> Option<(Self, &str)> {
        let roots = [("task.args", Root::Arguments), ("task_vars", Root::Variables)];
        let (root, mut rest) =
            roots.into_iter().find_map(|(name, root)| Some((root, text.strip_prefix(name)?)))?;
        let mut keys = Vec::new();
        while let Some(inside) = rest.trim_start().strip_prefix('[') {
            // A key may itself hold a bracket.
            let (key, after) = inside.match_indices(']').find_map(|(at, _)| {
                Some((literal::parse(inside.get(..at)?.trim())?, inside.get(at + 1..)?))
            })?;
            keys.push(key);
            rest = after;
        }
        Some((Self { root, keys }, rest.trim_start()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assignment_is_told_from_a_comparison() {
        let target = Target { root: Root::Variables, keys: vec!["a]=".into(), 0.into()] };
        assert_eq!(
            Command::parse("task_vars['a]='][0] = 1 == 2\r"),
            Command::Change(target, Some(" 1 == 2"))
        );
        assert_eq!(Command::parse("task_vars['a'] == 1"), Command::Print("task_vars['a'] == 1"));
    }
}
