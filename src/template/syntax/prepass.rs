//! Respells what Jinja accepts and minijinja's parser does not.
//!
//! Text and string literals are later read from the original, so the copy made here may mask their contents.

use minijinja::machinery::{self, Token};
use minijinja::syntax::SyntaxConfig;

use super::{Fault, Span};
use crate::template::limits::MAX_EXPRESSION_DEPTH;

type Lexed<'a> = (Token<'a>, machinery::Span);

pub struct Prepared {
    pub text: String,
    /// Where the text starts in the source.
    base: usize,
    /// The offsets in `text` of added brackets, ascending.
    added: Vec<usize>,
}

enum Edit {
    Replace(char),
    Insert(char),
}

impl Prepared {
    pub fn new(body: &str, base: usize, config: &SyntaxConfig) -> Result<Self, Fault> {
        let masked = mask(body);
        // The parser meets the same lexical error, and reports it.
        let tokens: Vec<_> =
            machinery::tokenize(&masked, false, config.clone()).map_while(Result::ok).collect();
        if let Some(span) = too_deep(&tokens) {
            let span =
                Span { start: base + span.start_offset as usize, end: base + span.end_offset as usize };
            return Err(Fault::new(
                format!("the template nests more than {MAX_EXPRESSION_DEPTH} operations"),
                span,
            ));
        }
        let tags = tokens.split_inclusive(|(token, _)| {
            matches!(token, Token::VariableEnd | Token::BlockEnd | Token::TemplateData(_))
        });
        let mut edits: Vec<_> = tags.flat_map(edits_for).collect();
        edits.sort_by_key(|(offset, edit)| (*offset, matches!(edit, Edit::Replace(_))));

        let mut prepared = Self { text: String::with_capacity(masked.len()), base, added: Vec::new() };
        let mut copied = 0;
        for (offset, edit) in edits {
            prepared.text.push_str(masked.get(copied..offset).unwrap_or_default());
            copied = offset + usize::from(matches!(edit, Edit::Replace(_)));
            if let Edit::Insert(_) = edit {
                prepared.added.push(prepared.text.len());
            }
            let (Edit::Replace(character) | Edit::Insert(character)) = edit;
            prepared.text.push(character);
        }
        prepared.text.push_str(masked.get(copied..).unwrap_or_default());
        Ok(prepared)
    }

    /// The part of the source that a part of the prepared text came from.
    pub fn original(&self, start: usize, end: usize) -> Span {
        let offset = |at: usize| self.base + at - self.added.partition_point(|added| *added < at);
        Span { start: offset(start), end: offset(end) }
    }
}

/// Hides escapes that the lexer would refuse and blanks that it does not know, keeping every offset.
fn mask(body: &str) -> String {
    let mut masked = String::with_capacity(body.len());
    let mut escaped = false;
    for character in body.chars() {
        match character {
            'u' | 'x' | '0'..='9' if escaped => masked.push('q'),
            _ if character.is_whitespace() && !character.is_ascii_whitespace() => {
                masked.extend(std::iter::repeat_n(' ', character.len_utf8()));
            }
            _ => masked.push(character),
        }
        escaped = character == '\\';
    }
    masked
}

/// The token at which a chain of operators or of `elif`s gets too long. The parser does not count these.
fn too_deep(tokens: &[Lexed<'_>]) -> Option<machinery::Span> {
    let (mut depth, mut branches) = (0, 0);
    let (mut brackets, mut conditions) = (Vec::new(), Vec::new());
    let mut starts_block = false;
    for (token, span) in tokens {
        match token {
            Token::VariableStart | Token::BlockStart => (depth, brackets) = (0, Vec::new()),
            Token::Ident("if") if starts_block => conditions.push(branches),
            Token::Ident("elif") if starts_block => branches += 1,
            Token::Ident("endif") if starts_block => branches = conditions.pop().unwrap_or(0),
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => {
                depth += 1;
                brackets.push(depth);
            }
            Token::ParenClose | Token::BracketClose | Token::BraceClose => {
                depth = brackets.pop().unwrap_or(depth)
            }
            Token::Comma => depth = brackets.last().copied().unwrap_or(0),
            Token::Dot => depth += 1,
            other => depth += usize::from(is_operator(other)),
        }
        starts_block = matches!(token, Token::BlockStart);
        if depth + branches > MAX_EXPRESSION_DEPTH {
            return Some(*span);
        }
    }
    None
}

fn is_operator(token: &Token<'_>) -> bool {
    use Token::{Div, Eq, FloorDiv, Gt, Gte, Ident, Lt, Lte, Minus, Mod, Mul, Ne, Pipe, Plus, Pow, Tilde};
    matches!(
        token,
        Plus | Minus | Mul | Div | FloorDiv | Pow | Mod | Tilde | Pipe | Eq | Ne | Gt | Gte | Lt | Lte
    ) || matches!(token, Ident("and" | "or" | "not" | "if" | "elif" | "else" | "in" | "is"))
}

fn edits_for(tag: &[Lexed<'_>]) -> Vec<(usize, Edit)> {
    let start = |(_, span): &Lexed<'_>| span.start_offset as usize;
    let mut edits = Vec::new();
    for pair in tag.windows(2) {
        match pair {
            // Lowering tells the two signs apart by the source.
            [(before, _), plus @ (Token::Plus, _)] if expects_operand(before) => {
                edits.push((start(plus), Edit::Replace('-')))
            }
            [colon @ (Token::Colon, _), (Token::BlockEnd, _)] => {
                edits.push((start(colon), Edit::Replace(' ')))
            }
            _ => {}
        }
    }
    if let Some((first, after)) = bare_tuple(tag) {
        edits.extend([(start(first), Edit::Insert('(')), (start(after), Edit::Insert(')'))]);
    }
    edits
}

fn expects_operand(token: &Token<'_>) -> bool {
    use Token::{Assign, BraceOpen, BracketOpen, Colon, Comma, ParenOpen, VariableStart};
    is_operator(token)
        || matches!(token, VariableStart | ParenOpen | BracketOpen | BraceOpen | Comma | Colon | Assign)
}

/// The first token of a tuple that is written without brackets, and the token after it.
fn bare_tuple<'t, 'a>(tag: &'t [Lexed<'a>]) -> Option<(&'t Lexed<'a>, &'t Lexed<'a>)> {
    let (rest, in_loop) = match tag {
        [(Token::VariableStart, _), rest @ ..] => (rest, false),
        [(Token::BlockStart, _), (Token::Ident("for"), _), rest @ ..] => {
            let keyword = rest.iter().position(|(token, _)| matches!(token, Token::Ident("in")))?;
            (rest.get(keyword + 1..)?, true)
        }
        _ => return None,
    };
    let (mut depth, mut has_comma) = (0_usize, false);
    for lexed in rest {
        match lexed.0 {
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => depth += 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            Token::Comma => has_comma = true,
            Token::Ident("if" | "recursive") | Token::Colon if !in_loop => {}
            Token::Ident("if" | "recursive") | Token::Colon | Token::VariableEnd | Token::BlockEnd => {
                return rest.first().filter(|_| has_comma).map(|first| (first, lexed));
            }
            _ => {}
        }
    }
    None
}
