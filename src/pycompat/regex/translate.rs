//! Respells a Python pattern for `fancy-regex`.

use std::collections::HashMap;
use std::fmt::Write;

use super::RegexFlags;
use crate::pycompat::control_escape;
use crate::value::char_of;

/// Stands for Python's `$` outside multiline mode. Every literal NUL is written as an escape.
pub const END: char = '\0';

#[derive(Default)]
pub struct Translation {
    pub pattern: String,
    pub groups: usize,
    pub names: HashMap<String, usize>,
}

pub fn translate(pattern: &str, flags: RegexFlags) -> Result<Translation, String> {
    let modes = Modes { multiline: flags.multiline, ..Modes::default() };
    let mut translator =
        Translator { letters: Letters(pattern), out: Translation::default(), modes, outer: Vec::new() };
    translator.write(if flags.ignore_case { "(?i)" } else { "" });
    translator.write(if flags.dot_all { "(?s)" } else { "" });
    while let Some(letter) = translator.letters.next() {
        translator.token(letter)?;
    }
    if translator.outer.is_empty() { Ok(translator.out) } else { Err("a `(` is never closed".into()) }
}

/// The unread rest of a pattern or a replacement.
pub struct Letters<'a>(pub &'a str);

impl<'a> Letters<'a> {
    pub fn peek(&self) -> Option<char> {
        self.0.chars().next()
    }

    pub fn next(&mut self) -> Option<char> {
        let letter = self.peek()?;
        self.0 = self.0.strip_prefix(letter)?;
        Some(letter)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    pub fn until(&mut self, close: char) -> Result<&'a str, String> {
        let (inside, rest) = self.0.split_once(close).ok_or(format!("a `{close}` is missing"))?;
        self.0 = rest;
        Ok(inside)
    }

    pub fn digits(&mut self, most: usize, radix: u32) -> &'a str {
        let (digits, rest) =
            self.0.split_at(self.0.chars().take(most).take_while(|digit| digit.is_digit(radix)).count());
        self.0 = rest;
        digits
    }

    /// An octal escape. Where it could name a group, it needs a leading zero or three digits.
    pub fn octal(&mut self, in_class: bool) -> Option<char> {
        let mut ahead = Letters(self.0);
        let digits = ahead.digits(3, 8);
        let code = u8::from_str_radix(digits, 8)
            .ok()
            .filter(|_| in_class || digits.starts_with('0') || digits.len() == 3)?;
        *self = ahead;
        Some(code.into())
    }
}

/// The flags that are applied here and not by the engine.
#[derive(Clone, Copy, Default)]
struct Modes {
    multiline: bool,
    verbose: bool,
    ascii: bool,
}

struct Translator<'a> {
    letters: Letters<'a>,
    out: Translation,
    modes: Modes,
    /// The modes outside each open group.
    outer: Vec<Modes>,
}

impl Translator<'_> {
    fn write(&mut self, text: &str) {
        self.out.pattern.push_str(text);
    }

    fn literal(&mut self, letter: char) {
        if letter.is_alphanumeric() {
            self.out.pattern.push(letter);
        } else {
            _ = write!(self.out.pattern, "\\x{{{:x}}}", u32::from(letter));
        }
    }

    fn token(&mut self, letter: char) -> Result<(), String> {
        match letter {
            '\\' => self.escape(false)?,
            '[' => self.class()?,
            '(' => self.group()?,
            ')' => {
                self.modes = self.outer.pop().ok_or("a `)` has no `(`")?;
                self.write(")");
            }
            '{' => self.repeat(),
            '^' => self.write(if self.modes.multiline { "(?m:^)" } else { r"\A" }),
            '$' if self.modes.multiline => self.write("(?m:$)"),
            '$' => self.out.pattern.push(END),
            '.' | '*' | '+' | '?' | '|' => self.out.pattern.push(letter),
            '#' if self.modes.verbose => {
                self.letters.0 = self.letters.0.split_once('\n').map_or("", |(_, rest)| rest)
            }
            _ if self.modes.verbose && letter.is_ascii_whitespace() => {}
            _ => self.literal(letter),
        }
        Ok(())
    }

    /// A brace that does not start a count stands for itself.
    fn repeat(&mut self) {
        let mut ahead = Letters(self.letters.0);
        let least = ahead.digits(usize::MAX, 10);
        let most = ahead.eat(",").then(|| ahead.digits(usize::MAX, 10));
        match most {
            _ if !ahead.eat("}") || (least.is_empty() && most.is_none()) => return self.literal('{'),
            Some(most) => self.write(&format!("{{{least:0>1},{most}}}")),
            None => self.write(&format!("{{{least}}}")),
        }
        self.letters = ahead;
    }

    fn class(&mut self) -> Result<(), String> {
        let opening = if self.letters.eat("^") { "[^" } else { "[" };
        self.write(opening);
        loop {
            self.class_member()?;
            if !self.letters.0.starts_with("-]") && self.letters.eat("-") {
                self.write("-");
                self.class_member()?;
            }
            if self.letters.eat("]") {
                self.write("]");
                return Ok(());
            }
        }
    }

    fn class_member(&mut self) -> Result<(), String> {
        match self.letters.next().ok_or("a `[` is never closed")? {
            '\\' => self.escape(true)?,
            letter => self.literal(letter),
        }
        Ok(())
    }

    fn escape(&mut self, in_class: bool) -> Result<(), String> {
        if let Some(letter) = self.letters.octal(in_class) {
            self.literal(letter);
            return Ok(());
        }
        if !in_class && self.letters.peek().is_some_and(|digit| digit.is_ascii_digit()) {
            let group = self.letters.digits(2, 10);
            return self.reference(group).map(|index| self.write(&format!("(?:\\{index})")));
        }
        match self.letters.next().ok_or("it ends in a backslash")? {
            letter @ ('d' | 'D' | 's' | 'S' | 'w' | 'W') => self.category(letter),
            letter @ ('A' | 'b' | 'B') if !in_class => self.write(&format!("\\{letter}")),
            'Z' | 'z' if !in_class => self.write(r"\z"),
            'x' => self.code(2)?,
            'u' => self.code(4)?,
            'U' => self.code(8)?,
            letter if letter.is_ascii_alphanumeric() => {
                self.literal(control_escape(letter).ok_or(format!("unknown escape `\\{letter}`"))?);
            }
            letter => self.literal(letter),
        }
        Ok(())
    }

    fn category(&mut self, letter: char) {
        let members = match letter.to_ascii_lowercase() {
            _ if !self.modes.ascii => return self.write(&format!("\\{letter}")),
            'd' => "0-9",
            's' => r"\x09-\x0d\x20",
            _ => "0-9A-Za-z_",
        };
        self.write(&format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" }));
    }

    fn code(&mut self, length: usize) -> Result<(), String> {
        let digits = self.letters.digits(length, 16);
        let letter =
            u32::from_str_radix(digits, 16).ok().and_then(char_of).filter(|_| digits.len() == length);
        letter
            .map(|letter| self.literal(letter))
            .ok_or(format!("an escape needs {length} hexadecimal digits"))
    }

    fn reference(&self, group: &str) -> Result<usize, String> {
        let index = group.parse().ok().or_else(|| self.out.names.get(group).copied());
        index.filter(|index| *index <= self.out.groups).ok_or(format!("there is no group {group} yet"))
    }

    /// Named groups become numbered ones, since the engine does not let references mix the two.
    fn group(&mut self) -> Result<(), String> {
        if self.letters.eat("?#") {
            return self.letters.until(')').map(drop);
        }
        self.outer.push(self.modes);
        if let Some(kind) =
            ["?:", "?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|kind| self.letters.eat(kind))
        {
            self.write(&format!("({kind}"));
        } else if self.letters.eat("?P=") {
            let name = self.letters.until(')')?;
            self.outer.pop();
            self.write(&format!("(?:\\{})", self.reference(name)?));
        } else if self.letters.eat("?(") {
            let name = self.letters.until(')')?;
            self.write(&format!("(?({})", self.reference(name)?));
        } else if self.letters.eat("?P<") {
            self.out.groups += 1;
            self.out.names.insert(self.letters.until('>')?.into(), self.out.groups);
            self.write("(");
        } else if self.letters.eat("?") {
            self.flags()?;
        } else {
            self.out.groups += 1;
            self.write("(");
        }
        Ok(())
    }

    fn flags(&mut self) -> Result<(), String> {
        let (mut is_on, mut passed_on) = (true, String::new());
        loop {
            match self.letters.next().ok_or("a `(` is never closed")? {
                '-' => is_on = false,
                'm' => self.modes.multiline = is_on,
                'x' => self.modes.verbose = is_on,
                letter @ ('a' | 'u') => self.modes.ascii = letter == 'a',
                letter @ ('i' | 's') => _ = write!(passed_on, "(?{}{letter})", if is_on { "" } else { "-" }),
                ':' => break self.write(&format!("(?:{passed_on}")),
                ')' => {
                    self.outer.pop();
                    break self.write(&passed_on);
                }
                letter => return Err(format!("unknown group or flag `(?{letter}`")),
            }
        }
        Ok(())
    }
}
