//! The settings that change how a template is read, and the `#jinja2:` header that overrides them.

use minijinja::syntax::SyntaxConfig;

use super::{Fault, OldSyntax, Span};
use crate::diagnostic::closest;
use crate::value::Value;
use crate::yaml;

const HEADER: &str = "#jinja2:";
const OPTIONS: [&str; 12] = [
    "block_start_string",
    "block_end_string",
    "variable_start_string",
    "variable_end_string",
    "comment_start_string",
    "comment_end_string",
    "line_statement_prefix",
    "line_comment_prefix",
    "trim_blocks",
    "lstrip_blocks",
    "newline_sequence",
    "keep_trailing_newline",
];

/// The marks that open and close Jinja's tags.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Delimiters {
    pub block: (String, String),
    pub variable: (String, String),
    pub comment: (String, String),
}

impl Default for Delimiters {
    fn default() -> Self {
        let pair = |start: &str, end: &str| (start.to_owned(), end.to_owned());
        Self { block: pair("{%", "%}"), variable: pair("{{", "}}"), comment: pair("{#", "#}") }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dialect {
    pub delimiters: Delimiters,
    pub line_statement_prefix: Option<String>,
    pub line_comment_prefix: Option<String>,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub keep_trailing_newline: bool,
    pub newline: String,
    pub extensions: Extensions,
}

/// The optional statements that `jinja2_extensions` turns on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Extensions {
    pub do_statement: bool,
    pub loop_controls: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            delimiters: Delimiters::default(),
            line_statement_prefix: None,
            line_comment_prefix: None,
            trim_blocks: true,
            lstrip_blocks: false,
            keep_trailing_newline: false,
            newline: "\n".into(),
            extensions: Extensions::default(),
        }
    }
}

impl Dialect {
    /// Whether the text has anything to render.
    pub fn finds_tags_in(&self, text: &str) -> bool {
        let Delimiters { block, variable, comment } = &self.delimiters;
        text.starts_with(HEADER) || [block, variable, comment].iter().any(|(start, _)| text.contains(start))
    }

    /// Applies the source's header, if it has one, and gives the offset of what follows.
    pub(super) fn read_header(&mut self, source: &str, old: &mut Vec<OldSyntax>) -> Result<usize, Fault> {
        let Some(rest) = source.strip_prefix(HEADER) else { return Ok(0) };
        let Some((line, _)) = rest.split_once('\n') else {
            return Err(Fault::new(
                "a `#jinja2:` header needs a newline after it",
                Span { start: 0, end: source.len() },
            ));
        };
        let span = Span { start: 0, end: HEADER.len() + line.len() };
        for setting in line.split(',') {
            let fault = |problem: &str| {
                Fault::new(format!("`{}` in the `#jinja2:` header {problem}", setting.trim()), span)
            };
            let (name, value) =
                setting.split_once(':').ok_or_else(|| fault("is not of the form `name: value`"))?;
            let name = name.trim();
            if !OPTIONS.contains(&name) {
                let hint = closest(name, OPTIONS).map(|option| format!("did you mean `{option}`?"));
                return Err(Fault { hint, ..fault("is not an option") });
            }
            let value = yaml::literal::parse(value.trim())
                .ok_or_else(|| fault("needs a Python literal, such as `True` or `'[%'`"))?;
            if let Some(switch) = self.switch(name) {
                *switch = value.is_truthy();
                if value.as_bool().is_none() {
                    let modern = format!("write `{name}: {}`", Value::Bool(value.is_truthy()));
                    old.push(OldSyntax {
                        what: format!("`{name}` in a `#jinja2:` header is not a boolean"),
                        modern,
                        span,
                    });
                }
            } else {
                self.set_text(name, &value).ok_or_else(|| fault("needs a string"))?;
            }
        }
        Ok(span.end + 1)
    }

    fn switch(&mut self, name: &str) -> Option<&mut bool> {
        match name {
            "trim_blocks" => Some(&mut self.trim_blocks),
            "lstrip_blocks" => Some(&mut self.lstrip_blocks),
            "keep_trailing_newline" => Some(&mut self.keep_trailing_newline),
            _ => None,
        }
    }

    fn set_text(&mut self, name: &str, value: &Value) -> Option<()> {
        let text = value.as_str().map(str::to_owned);
        match name {
            "line_statement_prefix" if text.is_some() || value.is_null() => self.line_statement_prefix = text,
            "line_comment_prefix" if text.is_some() || value.is_null() => self.line_comment_prefix = text,
            "newline_sequence" => self.newline = text?,
            _ => *self.delimiters.by_option(name)? = text?,
        }
        Some(())
    }

    pub(super) fn config(&self) -> Result<SyntaxConfig, Fault> {
        let fault = |message: &str| Fault::new(message, Span::default());
        if !["\n", "\r\n", "\r"].contains(&self.newline.as_str()) {
            return Err(fault(r"`newline_sequence` must be \n, \r\n or \r"));
        }
        let Delimiters { block, variable, comment } = self.delimiters.clone();
        if [&block, &variable, &comment].iter().any(|(start, end)| start.is_empty() || end.is_empty()) {
            return Err(fault("a tag's delimiter cannot be empty"));
        }
        let mut builder = SyntaxConfig::builder();
        builder
            .block_delimiters(block.0, block.1)
            .variable_delimiters(variable.0, variable.1)
            .comment_delimiters(comment.0, comment.1)
            .trim_blocks(self.trim_blocks)
            .lstrip_blocks(self.lstrip_blocks)
            .keep_trailing_newline(self.keep_trailing_newline);
        if let Some(prefix) = self.line_statement_prefix.clone() {
            builder.line_statement_prefix(prefix);
        }
        if let Some(prefix) = self.line_comment_prefix.clone() {
            builder.line_comment_prefix(prefix);
        }
        builder.build().map_err(|_| fault("block, variable and comment tags must start differently"))
    }
}

impl Delimiters {
    /// The delimiter that an option such as `block_start_string` sets.
    pub fn by_option(&mut self, name: &str) -> Option<&mut String> {
        Some(match name {
            "block_start_string" => &mut self.block.0,
            "block_end_string" => &mut self.block.1,
            "variable_start_string" => &mut self.variable.0,
            "variable_end_string" => &mut self.variable.1,
            "comment_start_string" => &mut self.comment.0,
            "comment_end_string" => &mut self.comment.1,
            _ => return None,
        })
    }
}
