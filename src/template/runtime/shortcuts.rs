//! Answers for plain filters and tests that need not render their whole input.
//!
//! Without these, `hostvars | dict2items` or `sort(attribute=...)` would render every variable of every host,
//! among them perhaps the one that is being defined.

use super::arguments::Arguments;
use super::evaluate::Evaluator;
use super::item::{Entries, Item, Mapping, Sequence, element};
use super::methods::whole_dict_method;
use crate::diagnostic::Result;
use crate::template::PluginKind;
use crate::template::function::Function;
use crate::template::syntax::Span;
use crate::value::{Map, Value};

const POSITION: &str = "position";

impl Evaluator<'_> {
    /// `None` when the function has to be called in the plain way.
    pub fn shortcut(
        &self,
        kind: PluginKind,
        function: &Function,
        input: &Item,
        arguments: &Arguments,
        span: Span,
    ) -> Result<Option<Item>> {
        if kind == PluginKind::Test {
            return self.test_shortcut(function.name, input, arguments);
        }
        if let (Some(path), Item::List(list)) =
            (arguments.keyword("attribute").and_then(Item::as_text), input)
        {
            return self.by_attribute(function, list, path, arguments, span);
        }
        if function.name == "string" && input.as_object().is_some() {
            return self.string(input).map(|text| Some(Item::data(text)));
        }
        let Some(length) = input.length().filter(|_| arguments.is_empty()) else { return Ok(None) };
        match (function.name, input) {
            ("length" | "count", _) => Ok(Some(Item::data(length))),
            ("first", Item::List(_) | Item::Object(_)) => element(&input.clone().detached(), &Value::Int(0)),
            ("last", Item::List(_) | Item::Object(_)) => element(&input.clone().detached(), &Value::Int(-1)),
            // Older releases let undefined items through, for a later `select('defined')`.
            ("list", _) if self.context().task_scope().is_legacy() => {
                Sequence::list(input.clone().detached().elements()?).map(Some)
            }
            ("list", _) => all_defined(input.clone().detached().elements()?).map(Some),
            ("reverse", _) => all_defined(input.elements()?.into_iter().rev().collect()).map(Some),
            ("items", Item::Dict(dict)) => whole_dict_method(dict, "items").map(Some),
            ("dict2items", Item::Dict(dict)) => {
                let entry = |(key, value): (Value, Item)| match value {
                    Item::Undefined(_) => Ok(value),
                    _ => Mapping::build(
                        Entries::from_iter([("key".into(), Item::data(key)), ("value".into(), value)]),
                        false,
                    ),
                };
                all_defined(dict.entries()?.into_iter().map(entry).collect::<Result<_>>()?).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn test_shortcut(&self, name: &str, input: &Item, arguments: &Arguments) -> Result<Option<Item>> {
        let answer = match (name, arguments.positional.as_slice()) {
            _ if !arguments.keywords.is_empty() => return Ok(None),
            ("in", [container]) => self.contains(container, input)?,
            _ if matches!(input, Item::Scalar(_) | Item::Undefined(_)) => return Ok(None),
            ("contains", [wanted]) => self.contains(input, wanted)?,
            ("mapping", []) => matches!(input, Item::Dict(_)),
            ("sequence" | "iterable", []) => input.length().is_some(),
            ("boolean" | "false" | "float" | "integer" | "none" | "number" | "string" | "true", []) => false,
            _ => return Ok(None),
        };
        Ok(Some(Item::data(answer)))
    }

    /// Runs a filter on stand-ins that hold only the attributes that it asks for, and swaps the items back in.
    fn by_attribute(
        &self,
        function: &Function,
        list: &Sequence,
        paths: &str,
        arguments: &Arguments,
        span: Span,
    ) -> Result<Option<Item>> {
        if !["join", "max", "min", "sort", "sum", "unique"].contains(&function.name) {
            return Ok(None);
        }
        let items: Vec<_> = list.items()?.into_iter().map(Item::detached).collect();
        let paths: Vec<_> = if function.name == "sort" { paths.split(',').collect() } else { vec![paths] };
        let fields: Vec<_> = (0..paths.len()).map(|index| format!("field{index}")).collect();
        let mut stand_ins = Vec::new();
        for (position, item) in items.iter().enumerate() {
            let mut stand_in = Map::new().with(POSITION, position);
            for (field, path) in fields.iter().zip(&paths) {
                stand_in
                    .set(field, self.operand(&self.follow(item.clone(), &Item::data(*path), None, span)?)?);
            }
            stand_ins.push(Value::from(stand_in));
        }
        let mut arguments = arguments.clone();
        arguments.take("attribute");
        arguments.keywords.push(("attribute".into(), Item::data(fields.join(","))));
        let result = self.call_on_copies(function, &Item::data(stand_ins), &arguments)?;
        let original =
            |stand_in: &Value| items.get(usize::try_from(stand_in.get(POSITION)?.as_int()?).ok()?).cloned();
        match function.name {
            "max" | "min" if result.as_map().is_some() => Ok(original(&result)),
            "sort" | "unique" => {
                Sequence::list(result.one_or_many().iter().filter_map(original).collect()).map(Some)
            }
            _ => Ok(Some(Item::data(result))),
        }
    }
}

/// A list of the items, or the first of them that is undefined.
fn all_defined(items: Vec<Item>) -> Result<Item> {
    let all = Arguments { positional: items, keywords: Vec::new() };
    all.first_undefined().map_or_else(|| Sequence::list(all.positional), Ok)
}
