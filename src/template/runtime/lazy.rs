//! The filters and tests that take undefined values, read only part of their input, or apply others.

use std::sync::Arc;

use super::arguments::{self, Arguments};
use super::evaluate::Evaluator;
use super::item::{Cause, Item, Mapping, Object, Sequence};
use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::markup::{escape, escape_html};
use crate::pycompat::printf_text;
use crate::template::PluginKind;
use crate::template::syntax::Span;
use crate::value::{Text, Value};

type Body = fn(&mut Evaluator<'_>, Item, Arguments, Span) -> Result<Item>;

pub struct LazyFunction {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub parameters: &'static str,
    pub summary: &'static str,
    pub(super) takes_undefined: bool,
    pub(super) run: Body,
}

const fn strict(
    name: &'static str,
    parameters: &'static str,
    summary: &'static str,
    run: Body,
) -> LazyFunction {
    LazyFunction { name, aliases: &[], parameters, summary, takes_undefined: false, run }
}

const fn lenient(
    name: &'static str,
    parameters: &'static str,
    summary: &'static str,
    run: Body,
) -> LazyFunction {
    LazyFunction { takes_undefined: true, ..strict(name, parameters, summary, run) }
}

pub static FILTERS: &[LazyFunction] = &[
    strict("attr", "name", "A method or property, never a key.", attr),
    LazyFunction {
        aliases: &["d"],
        ..lenient(
            "default",
            "default_value='', boolean=False",
            "A value for when the input is undefined or, with `boolean`, false.",
            default,
        )
    },
    LazyFunction {
        aliases: &["e"],
        ..strict(
            "escape",
            "",
            "The input with HTML's special characters escaped, unless it is marked as safe.",
            |on, input, _, _| Ok(Item::data(escape(&on.string(&input)?))),
        )
    },
    strict(
        "forceescape",
        "",
        "The input with HTML's special characters escaped, even if it is marked as safe.",
        |on, input, _, _| mark_safe(on, &input, escape_html),
    ),
    strict("safe", "", "The input marked as safe HTML.", |on, input, _, _| {
        mark_safe(on, &input, str::to_owned)
    }),
    strict("extract", "container, morekeys=None", "The container's element that the input names.", extract),
    strict("format", "*values, **names", "The input with its `%` fields filled in.", format),
    lenient("mandatory", "msg=None", "The input, or an error if it is undefined.", mandatory),
    lenient(
        "map",
        "filter, *arguments",
        "Each item through a filter or, with `attribute=` and `default=`, its attribute.",
        map,
    ),
    strict("reject", "test=None, *arguments", "The items that fail a test.", |on, input, given, span| {
        keep(on, input, given, span, None, false)
    }),
    strict(
        "rejectattr",
        "attribute, test=None, *arguments",
        "The items whose attribute fails a test.",
        |on, input, given, span| keep_by_attribute(on, input, given, span, false),
    ),
    strict("select", "test=None, *arguments", "The items that pass a test.", |on, input, given, span| {
        keep(on, input, given, span, None, true)
    }),
    strict(
        "selectattr",
        "attribute, test=None, *arguments",
        "The items whose attribute passes a test.",
        |on, input, given, span| keep_by_attribute(on, input, given, span, true),
    ),
    lenient(
        "ternary",
        "true_val, false_val, none_val=None",
        "One of two or three values, by the input's truth.",
        ternary,
    ),
    lenient("type_debug", "", "Python's name for the input's type.", |_, input, given, _| {
        given
            .bind("type_debug", [], [])
            .map(|_| Item::data(if is_markup(&input) { "Markup" } else { input.type_name() }))
    }),
];

pub static TESTS: &[LazyFunction] = &[
    strict("callable", "", "Is a function, a method or a macro.", |_, input, _, _| {
        Ok(Item::data(input.as_object().is_some_and(Object::is_callable)))
    }),
    lenient("defined", "", "Has a value.", |_, input, given, _| {
        given.bind("defined", [], []).map(|_| Item::data(!input.is_undefined()))
    }),
    strict("escaped", "", "Is marked as safe HTML.", |_, input, _, _| Ok(Item::data(is_markup(&input)))),
    strict("filter", "", "Is the name of a filter.", |on, input, _, _| {
        Ok(names_plugin(on, &input, PluginKind::Filter))
    }),
    strict("sameas", "other", "Is the very same value, such as `true` and not `1`.", same_as),
    strict("test", "", "Is the name of a test.", |on, input, _, _| {
        Ok(names_plugin(on, &input, PluginKind::Test))
    }),
    lenient("undefined", "", "Has no value.", |_, input, given, _| {
        given.bind("undefined", [], []).map(|_| Item::data(input.is_undefined()))
    }),
    strict("vault_encrypted", "", "Is an inline vault value.", |on, input, _, _| {
        let is_decrypted =
            input.as_text().is_some_and(|text| on.context().templar().memory().vault_of(text).is_some());
        Ok(Item::data(is_decrypted || matches!(input, Item::Scalar(Value::Encrypted(_)))))
    }),
];

fn attr(on: &mut Evaluator<'_>, input: Item, given: Arguments, span: Span) -> Result<Item> {
    let ([name], []) = given.bind("attr", ["name"], [])?;
    let name = arguments::text(&name, "an attribute's name")?;
    let found = on.own_attribute(&input, &name, span)?;
    Ok(found.unwrap_or_else(|| on.missing(Cause::Member { owner: input, key: name.into() }, span)))
}

fn default(_: &mut Evaluator<'_>, input: Item, given: Arguments, _: Span) -> Result<Item> {
    let ([], [fallback, boolean]) = given.bind("default", [], ["default_value", "boolean"])?;
    let is_replaced = input.is_undefined() || (arguments::flag(boolean.as_ref())? && !input.is_truthy()?);
    Ok(if is_replaced { fallback.unwrap_or_else(|| Item::data("")) } else { input })
}

fn mark_safe(on: &Evaluator<'_>, input: &Item, convert: fn(&str) -> String) -> Result<Item> {
    Ok(Item::data(Text::from(convert(&on.string(input)?)).into_markup()))
}

fn is_markup(input: &Item) -> bool {
    input.as_text().is_some_and(Text::is_markup)
}

fn extract(on: &mut Evaluator<'_>, input: Item, given: Arguments, span: Span) -> Result<Item> {
    let ([container], [more]) = given.bind("extract", ["container"], ["morekeys"])?;
    let more = match more.filter(|more| !more.is_none()) {
        Some(Item::List(keys)) => keys.items()?,
        single => single.into_iter().collect(),
    };
    [input].into_iter().chain(more).try_fold(container, |owner, key| on.index(owner, key, span))
}

fn format(on: &mut Evaluator<'_>, input: Item, given: Arguments, _: Span) -> Result<Item> {
    let values = match (given.positional.is_empty(), given.keywords.is_empty()) {
        (_, true) => Sequence::tuple(given.positional)?,
        (true, false) => Mapping::build(on.entries_of("format", given)?, false)?,
        (false, false) => {
            return Err(Diagnostic::new("`format` takes values by position or by name, not both"));
        }
    };
    printf_text(&on.string(&input)?, &on.value(&values)?).map(Item::data)
}

fn mandatory(on: &mut Evaluator<'_>, input: Item, given: Arguments, _: Span) -> Result<Item> {
    let ([], [message]) = given.bind("mandatory", [], ["msg"])?;
    let Item::Undefined(missing) = &input else { return Ok(input) };
    let cause = missing.error();
    let mut error =
        Diagnostic::new(match (message.filter(|message| !message.is_none()), missing.variable_name()) {
            (Some(message), _) => on.string(&message)?.to_string(),
            (None, Some(name)) => format!("Mandatory variable '{name}' not defined."),
            (None, None) => format!("Mandatory variable not defined: {}", cause.message),
        });
    error.hint.clone_from(&cause.hint);
    Err(error)
}

fn ternary(_: &mut Evaluator<'_>, input: Item, given: Arguments, _: Span) -> Result<Item> {
    let ([yes, no], [neither]) = given.bind("ternary", ["true_val", "false_val"], ["none_val"])?;
    match neither.filter(|neither| input.is_none() && !neither.is_none()) {
        Some(neither) => Ok(neither),
        None => Ok(if input.is_truthy()? { yes } else { no }),
    }
}

/// Jinja's `map` and `select` take anything false as an empty list.
fn items_of(input: &Item) -> Result<Vec<Item>> {
    if input.is_truthy()? { input.elements() } else { Ok(Vec::new()) }
}

fn map(on: &mut Evaluator<'_>, input: Item, mut given: Arguments, span: Span) -> Result<Item> {
    if matches!(&input, Item::Undefined(missing) if !missing.is_absent_else()) {
        return Ok(input);
    }
    let items = items_of(&input)?.into_iter();
    let mapped: Result<_> = match given.shift() {
        Some(filter) => {
            let filter = arguments::text(&filter, "the filter's name")?;
            items.map(|item| on.invoke(PluginKind::Filter, &filter, item, given.clone(), span)).collect()
        }
        None => {
            let ([path], [fallback]) = given.bind("map", ["attribute"], ["default"])?;
            let fallback = fallback.filter(|fallback| !fallback.is_none());
            items.map(|item| on.follow(item, &path, fallback.as_ref(), span)).collect()
        }
    };
    Sequence::list(mapped?)
}

fn keep_by_attribute(
    on: &mut Evaluator<'_>,
    input: Item,
    mut given: Arguments,
    span: Span,
    wanted: bool,
) -> Result<Item> {
    let path = given.shift().ok_or_else(|| Diagnostic::new("the name of an attribute is missing"))?;
    keep(on, input, given, span, Some(path), wanted)
}

fn keep(
    on: &mut Evaluator<'_>,
    input: Item,
    mut given: Arguments,
    span: Span,
    path: Option<Item>,
    wanted: bool,
) -> Result<Item> {
    let test = given.shift().map(|test| arguments::text(&test, "the test's name")).transpose()?;
    let mut kept = Vec::new();
    for item in items_of(&input)? {
        let subject = path
            .as_ref()
            .map_or_else(|| Ok(item.clone()), |path| on.follow(item.clone(), path, None, span))?;
        let verdict = match &test {
            Some(test) => on.invoke(PluginKind::Test, test, subject, given.clone(), span)?,
            None => subject,
        };
        if verdict.is_truthy()? == wanted {
            kept.push(item);
        }
    }
    Sequence::list(kept)
}

fn names_plugin(on: &Evaluator<'_>, name: &Item, kind: PluginKind) -> Item {
    Item::data(name.as_text().is_some_and(|name| on.has_plugin(kind, name)))
}

fn same_as(_: &mut Evaluator<'_>, input: Item, given: Arguments, _: Span) -> Result<Item> {
    let ([other], []) = given.bind("sameas", ["other"], [])?;
    Ok(Item::data(match (&input, &other) {
        (Item::Scalar(Value::Text(left)), Item::Scalar(Value::Text(right))) => {
            Arc::ptr_eq(left.shared(), right.shared())
                || (left == right && left.origin().is_none() && right.origin().is_none())
        }
        (Item::Scalar(left), Item::Scalar(right)) => left.type_name() == right.type_name() && left == right,
        (Item::List(left), Item::List(right)) => Arc::ptr_eq(left, right),
        (Item::Dict(left), Item::Dict(right)) => Arc::ptr_eq(left, right),
        (Item::Object(left), Item::Object(right)) => Arc::ptr_eq(left, right),
        _ => false,
    }))
}
