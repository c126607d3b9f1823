//! The functions that every template has.

use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;

use super::arguments::{self, Arguments};
use super::evaluate::Evaluator;
use super::item::{Item, Mapping, Missing, Object, Range};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::pycompat::{civil_time, strftime};
use crate::scope::TaskScope;
use crate::template::function::UNEXPLAINED;
use crate::template::syntax::Span;
use crate::template::{limits, python};
use crate::value::Value;

impl Evaluator<'_> {
    pub fn call_global(&mut self, name: &str, arguments: Arguments, span: Span) -> Result<Item> {
        match (name, arguments.first_undefined()) {
            ("lookup", _) => self.lookup(arguments, false, span),
            ("query" | "q", _) => self.lookup(arguments, true, span),
            ("namespace", _) => {
                let fields = self
                    .entries_of(name, arguments)?
                    .into_iter()
                    .map(|(field, item)| (field.to_text(), item));
                Ok(Object::Namespace(Mutex::new(fields.collect())).into())
            }
            (_, Some(undefined)) => Ok(undefined),
            ("dict", _) => Mapping::build(self.entries_of(name, arguments)?, false),
            ("range", _) => self.range(&arguments, span),
            ("cycler", _) if arguments.positional.is_empty() => {
                Err(Diagnostic::new("`cycler` needs some items"))
            }
            ("cycler", _) => Ok(Object::Cycler(arguments.positional, AtomicUsize::new(0)).into()),
            ("joiner", _) => {
                let ([], [separator]) = arguments.bind(name, [], ["sep"])?;
                Ok(Object::Joiner(separator.unwrap_or_else(|| Item::data(", ")), AtomicBool::new(false))
                    .into())
            }
            ("undef", _) => {
                let ([], [hint]) = arguments.bind(name, [], ["hint"])?;
                let hint = hint
                    .filter(|hint| !hint.is_none())
                    .map(|hint| arguments::text(&hint, "`hint`"))
                    .transpose()?;
                let message = hint.as_deref().unwrap_or(UNEXPLAINED);
                Ok(Missing::failed(self.place(span).locate(Diagnostic::of(Kind::Undefined, message))))
            }
            ("now", _) => now(arguments, self.context().task_scope()),
            _ => lipsum(arguments),
        }
    }

    fn range(&self, arguments: &Arguments, span: Span) -> Result<Item> {
        let number = |item| {
            i64::try_from(arguments::integer(item)?)
                .map_err(|_| Diagnostic::new("`range`: the number is too large"))
        };
        let (start, stop, step) = match arguments.all().map(number).collect::<Result<Vec<_>>>()?.as_slice() {
            _ if !arguments.keywords.is_empty() => {
                return Err(Diagnostic::new("`range` takes no keyword arguments"));
            }
            [_, _, 0] => return Err(Diagnostic::new("`range`: the step must not be zero")),
            [stop] => (0, *stop, 1),
            [start, stop] => (*start, *stop, 1),
            [start, stop, step] => (*start, *stop, *step),
            _ => return Err(Diagnostic::new("`range` takes one to three numbers")),
        };
        Ok(Object::Range(Range { start, stop, step, place: self.place(span) }).into())
    }
}

fn now(arguments: Arguments, scope: &TaskScope) -> Result<Item> {
    let ([], [utc, format]) = arguments.bind("now", [], ["utc", "fmt"])?;
    let time = civil_time(scope.permit()?.now(), arguments::flag(utc.as_ref())?);
    match format.filter(|format| !format.is_none()) {
        Some(format) => strftime(time, None, &arguments::text(&format, "`fmt`")?).map(Item::data),
        None => Ok(Item::data(Value::DateTime(time, None))),
    }
}

/// Filler text: `n` paragraphs of `min` words.
fn lipsum(arguments: Arguments) -> Result<Item> {
    const WORDS: &str = "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor";
    let ([], [count, html, least, _most]) = arguments.bind("lipsum", [], ["n", "html", "min", "max"])?;
    let size = |item: Option<Item>, default| {
        item.map_or(Ok(default), |item| {
            arguments::integer(&item).map(|size| python::repetitions(&size.into()))
        })
    };
    let (count, words) = (size(count, 5)?, size(least, 20)?.max(1));
    limits::check_items(count.max(1).saturating_mul(words))?;
    let sentence =
        WORDS.split(' ').cycle().take(words).collect::<Vec<_>>().join(" ").replacen('l', "L", 1) + ".";
    let paragraphs = if html.map_or(Ok(true), |html| html.is_truthy())? {
        (format!("<p>{sentence}</p>"), "\n")
    } else {
        (sentence, "\n\n")
    };
    Ok(Item::data(vec![paragraphs.0; count].join(paragraphs.1)))
}
