//! The replacement text of `re.sub`, with its references to groups.

use super::translate::Letters;
use super::{Found, PythonRegex};
use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::control_escape;

pub struct Replacement(Vec<Part>);

enum Part {
    Letter(char),
    Group(usize),
}

impl Replacement {
    pub fn parse(template: &str, regex: &PythonRegex) -> Result<Self> {
        let mut letters = Letters(template);
        let mut parts = Vec::new();
        while let Some(letter) = letters.next() {
            parts.push(match letter {
                '\\' => escape(&mut letters, regex).map_err(|reason| {
                    Diagnostic::new(format!("invalid replacement text: {reason}"))
                        .hint("a backslash that stands for itself is written `\\\\`")
                })?,
                _ => Part::Letter(letter),
            });
        }
        Ok(Self(parts))
    }

    pub fn append(&self, found: &Found, out: &mut String) {
        for part in &self.0 {
            match part {
                Part::Letter(letter) => out.push(*letter),
                Part::Group(index) => out.push_str(found.group(*index).unwrap_or_default()),
            }
        }
    }
}

fn escape(letters: &mut Letters, regex: &PythonRegex) -> Result<Part, String> {
    if let Some(letter) = letters.octal(false) {
        return Ok(Part::Letter(letter));
    }
    let group = match letters.peek().ok_or("it ends in a backslash")? {
        '1'..='9' => letters.digits(2, 10),
        'g' if letters.eat("g<") => letters.until('>')?,
        '\\' if letters.eat("\\") => return Ok(Part::Letter('\\')),
        letter if letter.is_ascii_alphabetic() => {
            letters.next();
            return control_escape(letter).map(Part::Letter).ok_or(format!("unknown escape `\\{letter}`"));
        }
        _ => return Ok(Part::Letter('\\')),
    };
    let index = group.parse().ok().or_else(|| regex.group_index(group));
    let index = index.filter(|index| *index <= regex.group_count());
    index.map(Part::Group).ok_or(format!("the pattern has no group {group}"))
}
