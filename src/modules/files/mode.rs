//! The `mode` parameter: octal, or symbolic as `chmod` has it.

use crate::modules::prelude::*;

const ALL: u32 = 0o7777;
const PERMISSIONS: u32 = 0o777;
const EXECUTE: u32 = 0o111;

#[derive(Clone, Debug, PartialEq)]
pub enum Mode {
    Octal(u32),
    Symbolic(Vec<Clause>),
    /// The source's mode, which only `copy` and `template` understand.
    Preserve,
}

/// One operation, such as `go-w`.
#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    /// The bits of the classes named; `None` if none is, so that the umask applies.
    classes: Option<u32>,
    operator: char,
    letters: String,
}

impl Parameter for Mode {
    fn kind() -> String {
        "raw".into()
    }

    fn parse(value: &Value) -> Result<Self> {
        let text = value.to_text();
        let digits = text.trim().trim_start_matches("0o");
        let mode = match value.as_int().or_else(|| i128::from_str_radix(digits, 8).ok()) {
            Some(number) => u32::try_from(number).ok().map(|bits| Self::Octal(bits & ALL)),
            None if text.is_empty() => Some(Self::Symbolic(Vec::new())),
            None if *text == *"preserve" => Some(Self::Preserve),
            None => text
                .split(',')
                .map(clauses)
                .collect::<Option<Vec<_>>>()
                .map(|all| Self::Symbolic(all.concat())),
        };
        mode.ok_or_else(|| {
            Diagnostic::new(format!("mode must be in octal or symbolic form, not {}", value.repr()))
                .hint("write it in quotes, as \"0644\" or \"u=rw,go=r\"")
        })
    }
}

fn clauses(text: &str) -> Option<Vec<Clause>> {
    let (names, operations) = text.split_at(text.find(['+', '-', '='])?);
    let mut classes = None;
    for name in names.chars() {
        let (_, bits) =
            [('u', 0o4700), ('g', 0o2070), ('o', 0o1007), ('a', ALL)].into_iter().find(|it| it.0 == name)?;
        *classes.get_or_insert(0) |= bits;
    }
    let mut clauses: Vec<Clause> = Vec::new();
    for letter in operations.chars() {
        match letter {
            '+' | '-' | '=' => clauses.push(Clause { classes, operator: letter, letters: String::new() }),
            _ if "rwxXstugo".contains(letter) => clauses.last_mut()?.letters.push(letter),
            _ => return None,
        }
    }
    Some(clauses)
}

impl Clause {
    fn apply(&self, mode: u32, is_folder: bool, umask: u32) -> u32 {
        let unmasked = if self.classes.is_some() { PERMISSIONS } else { !umask };
        let bits_of = |letter| match letter {
            'r' => 0o444 & unmasked,
            'w' => 0o222 & unmasked,
            'x' => EXECUTE & unmasked,
            'X' if is_folder || mode & EXECUTE != 0 => EXECUTE,
            's' => 0o6000,
            't' => 0o1000,
            'u' => (mode >> 6 & 7) * EXECUTE,
            'g' => (mode >> 3 & 7) * EXECUTE,
            'o' => (mode & 7) * EXECUTE,
            _ => 0,
        };
        let classes = self.classes.unwrap_or(ALL);
        let bits = self.letters.chars().fold(0, |bits, letter| bits | bits_of(letter)) & classes;
        match self.operator {
            '+' => mode | bits,
            '-' => mode & !bits,
            _ => mode & !classes | bits,
        }
    }
}

impl Mode {
    /// The bits that a file with the mode `current` should get.
    pub fn resolve(&self, current: u32, is_folder: bool, umask: u32) -> u32 {
        match self {
            Self::Octal(bits) => *bits,
            Self::Preserve => current,
            Self::Symbolic(clauses) => {
                clauses.iter().fold(current, |mode, clause| clause.apply(mode, is_folder, umask))
            }
        }
    }

    /// The bits, if they are the same whatever the file has now. That saves a look at it.
    pub fn fixed(&self, is_folder: bool) -> Option<u32> {
        let looks_around = |it: &Clause| it.classes.is_none() || it.letters.contains(['u', 'g', 'o']);
        if matches!(self, Self::Symbolic(clauses) if clauses.iter().any(looks_around)) {
            return None;
        }
        Some(self.resolve(0, is_folder, 0)).filter(|bits| *bits == self.resolve(ALL, is_folder, 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mode(text: &str) -> Mode {
        Mode::parse(&text.into()).unwrap()
    }

    #[test]
    fn resolves_as_chmod_does() {
        for (text, before, after) in [
            ("u=rwX,g=rX,o=", 0o644, 0o640),
            ("a+X", 0o744, 0o755),
            ("+w", 0o444, 0o644),
            ("g=u-w,+t", 0o740, 0o1750),
            ("ug+s", 0o755, 0o6755),
            ("u=rw", 0o4755, 0o655),
            ("0o640", 0, 0o640),
        ] {
            assert_eq!(mode(text).resolve(before, false, 0o022), after, "{text}");
        }
    }

    #[test]
    fn knows_when_the_present_mode_matters() {
        assert_eq!(mode("u=rwX,go=rX").fixed(true), Some(0o755));
        assert_eq!(mode("u=rw,go=r").fixed(false), Some(0o644));
        assert_eq!(mode("u=rw,g=r").fixed(false), None);
    }

    #[test]
    fn refuses_nonsense() {
        for text in ["u=banana", "rw", "z+r", "u+r,", "-1"] {
            assert!(Mode::parse(&text.into()).is_err(), "{text}");
        }
    }
}
