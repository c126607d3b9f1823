//! Fitting text into a width, as Python's `textwrap` and `pprint` do.

use std::collections::VecDeque;

use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::{is_space, is_word, split_lines};
use crate::template::function::{Call, Function};
use crate::value::{Value, string_repr};

pub const FILTERS: &[Function] = &[
    Function::new("pprint", "", "The value as Python source", pprint),
    Function::new(
        "wordwrap",
        "width=79, break_long_words=True, wrapstring=None, break_on_hyphens=True",
        "Wraps each line at `width`",
        wordwrap,
    ),
];

struct Wrapper {
    width: usize,
    breaks_words: bool,
    breaks_at_hyphens: bool,
}

fn wordwrap(call: &Call) -> Result<Value> {
    let wrapper = Wrapper {
        width: call.size("width")?,
        breaks_words: call.flag("break_long_words"),
        breaks_at_hyphens: call.flag("break_on_hyphens"),
    };
    if wrapper.width == 0 {
        return Err(Diagnostic::new("`width` must be above 0"));
    }
    let newline = call.optional_str("wrapstring")?.unwrap_or("\n");
    let paragraphs = split_lines(call.input_str()?, false).into_iter();
    let wrapped =
        paragraphs.map(|paragraph| wrapper.lines(&paragraph.chars().collect::<Vec<_>>()).join(newline));
    Ok(wrapped.collect::<Vec<_>>().join(newline).into())
}

impl Wrapper {
    fn lines(&self, text: &[char]) -> Vec<String> {
        let is_blank = |chunk: &mut &[char]| chunk.iter().copied().all(is_space);
        let mut chunks = self.chunks(text);
        let mut lines = Vec::new();
        while !chunks.is_empty() {
            if !lines.is_empty() {
                chunks.pop_front_if(is_blank);
            }
            let (mut line, mut room) = (Vec::new(), self.width);
            while let Some(chunk) = chunks.pop_front_if(|chunk| chunk.len() <= room) {
                room -= chunk.len();
                line.push(chunk);
            }
            if let Some(long) = chunks.front_mut().filter(|chunk| chunk.len() > self.width) {
                if self.breaks_words {
                    line.extend(long.split_off(..self.cut(long, room)));
                } else if line.is_empty() {
                    line.extend(chunks.pop_front());
                }
            }
            line.pop_if(is_blank);
            if !line.is_empty() {
                lines.push(line.concat().into_iter().collect());
            }
        }
        lines
    }

    /// How much of a word that is too long for any line goes into `room`.
    fn cut(&self, word: &[char], room: usize) -> usize {
        let hyphen = word.iter().take(room).rposition(|letter| *letter == '-');
        let follows_text = |hyphen: &usize| word.iter().take(*hyphen).any(|letter| *letter != '-');
        hyphen.filter(|_| self.breaks_at_hyphens).filter(follows_text).map_or(room, |hyphen| hyphen + 1)
    }

    /// Runs of space and the pieces of words, between which a line may end.
    fn chunks<'t>(&self, text: &'t [char]) -> VecDeque<&'t [char]> {
        let mut at = 0;
        let same_chunk = |left: &char, right: &char| {
            at += 1;
            left.is_ascii_whitespace() == right.is_ascii_whitespace()
                && !(self.breaks_at_hyphens && is_hyphen_break(text.split_at(at)))
        };
        text.chunk_by(same_chunk).collect()
    }
}

/// After the hyphen of a compound word, and on both sides of a `--` between words.
fn is_hyphen_break((before, after): (&[char], &[char])) -> bool {
    let letter = |letter: &char| is_word(*letter) && !letter.is_numeric();
    let compound_before = matches!(before, [.., a, b, '-'] | [.., a, '-', b, '-'] if letter(a) && letter(b));
    let compound_after = matches!(after, [a, b, ..] | [a, '-', b, ..] if letter(a) && letter(b));
    let left = before.iter().rev().take_while(|letter| **letter == '-').count();
    let right = after.iter().take_while(|letter| **letter == '-').count();
    let is_dash = left.min(right) == 0
        && left + right >= 2
        && before.iter().rev().nth(left).is_some_and(|last| is_word(*last) || "!\"'&.,?".contains(*last))
        && after.get(right).copied().is_some_and(is_word);
    (compound_before && compound_after) || is_dash
}

/// Ansible's containers print on one line; only long text is broken up.
fn pprint(call: &Call) -> Result<Value> {
    const WIDTH: usize = 80;
    let width = |text: &str| string_repr(text).chars().count();
    let Some(text) = call.input.as_str().filter(|text| width(text) > WIDTH) else {
        return Ok(call.input.repr().into());
    };
    let mut pieces: Vec<String> = Vec::new();
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let letters: Vec<_> = line.chars().collect();
        let mut words = letters.chunk_by(|left, right| !is_space(*left) || is_space(*right)).peekable();
        let mut piece = String::new();
        while let Some(word) = words.next() {
            let word = String::from_iter(word);
            let parentheses = if words.peek().is_none() && lines.peek().is_none() { 2 } else { 1 };
            if !piece.is_empty() && width(&format!("{piece}{word}")) + parentheses > WIDTH {
                pieces.push(string_repr(&std::mem::take(&mut piece)));
            }
            piece.push_str(&word);
        }
        pieces.push(string_repr(&piece));
    }
    Ok(if pieces.len() == 1 { pieces.concat() } else { format!("({})", pieces.join("\n ")) }.into())
}
