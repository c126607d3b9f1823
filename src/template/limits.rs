//! The bounds that turn a runaway template into an error. The book's page on limits lists them.

use std::cell::{Cell, RefCell};

use crate::diagnostic::{Diagnostic, Kind, Result};
pub use crate::pycompat::check_text;
use crate::value::Text;

/// Operations inside one another, across all templates being rendered.
pub const MAX_EXPRESSION_DEPTH: usize = 2000;
/// Variables and template files that need one another.
pub const MAX_TEMPLATE_DEPTH: usize = 100;
/// Lists and dictionaries inside one another.
pub const MAX_VALUE_DEPTH: usize = 200;
/// Items in a list that a template builds.
pub const MAX_ITEMS: usize = 1_000_000;
/// Pieces of output from one template.
pub const MAX_PIECES: usize = 4_000_000;
/// The error for a limit on depth.
pub fn runaway(detail: &str) -> Diagnostic {
    Diagnostic::of(
        Kind::TooDeep,
        format!("Recursive loop detected in template, or too much nesting: {detail}"),
    )
}

pub fn check_items(count: usize) -> Result<()> {
    if count > MAX_ITEMS {
        return Err(Diagnostic::new(format!("the value would have more than {MAX_ITEMS} items")));
    }
    Ok(())
}

pub fn check_depth(depth: usize) -> Result<usize> {
    if depth > MAX_VALUE_DEPTH {
        return Err(Diagnostic::new(format!(
            "the value nests more than {MAX_VALUE_DEPTH} lists and dictionaries, or holds itself"
        )));
    }
    Ok(depth)
}

// Rendering is synchronous, so what is under way is a property of the thread.
thread_local! {
    static OPERATIONS: Cell<usize> = const { Cell::new(0) };
    static TEMPLATES: RefCell<Vec<(usize, Text)>> = const { RefCell::new(Vec::new()) };
}

/// Counts one operation for as long as it lives.
pub struct Operation(());

impl Operation {
    pub fn begin() -> Result<Self> {
        if OPERATIONS.get() >= MAX_EXPRESSION_DEPTH {
            return Err(runaway(&format!(
                "more than {MAX_EXPRESSION_DEPTH} operations are inside one another"
            )));
        }
        OPERATIONS.set(OPERATIONS.get() + 1);
        Ok(Self(()))
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        OPERATIONS.set(OPERATIONS.get() - 1);
    }
}

/// Marks a template as being rendered in a scope for as long as it lives.
pub struct Rendering(());

impl Rendering {
    pub fn begin(scope: usize, text: &Text) -> Result<Self> {
        TEMPLATES.with_borrow_mut(|open| {
            if let Some(start) =
                open.iter().position(|(other_scope, other)| *other_scope == scope && other == text)
            {
                let error =
                    Diagnostic::new("Recursive loop detected in template: a variable needs its own value")
                        .at(text.origin())
                        .hint("a variable cannot build on an outer one of the same name; rename one of them");
                return Err(open
                    .iter()
                    .skip(start + 1)
                    .fold(error, |error, (_, link)| error.note("by way of this", link.origin())));
            }
            if open.len() >= MAX_TEMPLATE_DEPTH {
                return Err(runaway(&format!("more than {MAX_TEMPLATE_DEPTH} templates need one another"))
                    .at(text.origin()));
            }
            open.push((scope, text.clone()));
            Ok(Self(()))
        })
    }
}

impl Drop for Rendering {
    fn drop(&mut self) {
        TEMPLATES.with_borrow_mut(Vec::pop);
    }
}
