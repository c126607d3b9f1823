//! The lines of a file in `/etc/pam.d`.

use std::fmt;

use crate::diagnostic::{Diagnostic, Result};

const TYPES: [&str; 4] = ["account", "auth", "password", "session"];
const CONTROLS: [&str; 7] =
    ["required", "requisite", "sufficient", "optional", "include", "substack", "definitive"];
const ACTIONS: [&str; 6] = ["ignore", "bad", "die", "ok", "done", "reset"];
/// What a module can return, as pam.conf(5) lists it.
const RETURN_CODES: &str = "success open_err symbol_err service_err system_err buf_err perm_denied auth_err \
    cred_insufficient authinfo_unavail user_unknown maxtries new_authtok_reqd acct_expired session_err \
    cred_unavail cred_expired cred_err no_module_data conv_err authtok_err authtok_recover_err \
    authtok_lock_busy authtok_disable_aging try_again ignore abort authtok_expired module_unknown bad_item \
    conv_again incomplete default";

#[derive(Clone, PartialEq)]
pub struct Rule {
    pub kind: String,
    pub control: String,
    pub module: String,
    pub arguments: Vec<String>,
}

#[derive(Clone)]
pub enum Line<'a> {
    Rule(Rule),
    /// A comment, an `@include` or an empty line.
    Other(&'a str),
}

/// The first word, which may be one in brackets with spaces in it, and the rest.
fn first_word(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let closed = text.find(']').filter(|_| text.starts_with('[')).map(|end| end + 1);
    let end = closed.or_else(|| text.find(char::is_whitespace)).unwrap_or(text.len());
    text.split_at_checked(end).filter(|(word, _)| !word.is_empty())
}

pub fn words(mut text: &str) -> Vec<String> {
    let next = || {
        let (word, rest) = first_word(text)?;
        text = rest;
        Some(word.to_owned())
    };
    std::iter::from_fn(next).collect()
}

/// A control as it is compared and written.
pub fn control(text: &str) -> String {
    if text.starts_with('[') { text.replace(" = ", "=") } else { text.to_owned() }
}

impl<'a> Line<'a> {
    pub fn parse(line: &'a str) -> Result<Self> {
        let start = line.trim_start();
        if start.is_empty() || start.starts_with('#') || start.starts_with("@include") {
            return Ok(Self::Other(line));
        }
        match &words(line)[..] {
            [kind, given, module, arguments @ ..]
                if TYPES.contains(&kind.strip_prefix('-').unwrap_or(kind)) =>
            {
                let (kind, module, arguments) = (kind.clone(), module.clone(), arguments.to_vec());
                Ok(Self::Rule(Rule { kind, control: control(given), module, arguments }))
            }
            _ => Err(Diagnostic::new(format!("Rule is not valid {line}"))),
        }
    }

    pub fn rule(&self) -> Option<&Rule> {
        if let Self::Rule(rule) = self { Some(rule) } else { None }
    }
}

impl Rule {
    pub fn is(&self, kind: &str, control: &str, module: &str) -> bool {
        self.kind == kind && self.control == control && self.module == module
    }

    /// A control that PAM does not know would lock everybody out of the service.
    pub fn check(&self) -> Result<()> {
        let invalid = |part: &str, word: &str| {
            Err(Diagnostic::new(format!("Rule control{part}, {word}, is not valid in rule {self}")))
        };
        let Some(pairs) = self.control.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else {
            return if CONTROLS.contains(&self.control.as_str()) {
                Ok(())
            } else {
                invalid("", &self.control)
            };
        };
        if pairs.trim().is_empty() {
            return invalid("", &self.control);
        }
        for pair in pairs.split_whitespace() {
            let (code, action) = pair.split_once('=').unwrap_or((pair, ""));
            if !RETURN_CODES.split(' ').any(|known| known == code) {
                return invalid(" value", code);
            }
            if !ACTIONS.contains(&action) && action.parse::<u32>().is_err() {
                return invalid(" action", action);
            }
        }
        Ok(())
    }
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rule(rule) => rule.fmt(out),
            Self::Other(text) => out.write_str(text),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:<11}{} {}", self.kind, self.control, self.module)?;
        self.arguments.iter().try_for_each(|argument| write!(out, " {argument}"))
    }
}
