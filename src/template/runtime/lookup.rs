//! `lookup` and `query` in a template.

use std::sync::Arc;

use super::arguments::{self, Arguments};
use super::evaluate::Evaluator;
use super::item::Item;
use super::resolve::{Resolution, resolve};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::template::function::require_defined;
use crate::template::syntax::{Place, Span};
use crate::template::{PluginCall, PluginKind};
use crate::value::{List, Map, Value};

impl Evaluator<'_> {
    pub fn lookup(&mut self, mut arguments: Arguments, is_query: bool, span: Span) -> Result<Item> {
        let name = arguments.shift().ok_or_else(|| Diagnostic::new("a lookup needs the name of a plugin"))?;
        let name = arguments::text(&name, "a lookup's name")?;
        let wants_list = arguments::flag(arguments.take("wantlist").as_ref())? || is_query;
        let on_error =
            arguments.take("errors").map(|errors| arguments::text(&errors, "`errors`")).transpose()?;
        // It never made a result a template in ansible-core 2.21, nor does it here.
        arguments.take("allow_unsafe");

        let place = self.place(span);
        let (terms, options) = self.operands(&arguments)?;
        let terms =
            terms.iter().map(|term| self.render_literals(term, &place)).collect::<Result<Vec<_>>>()?;
        if let Some(error) = terms.iter().find_map(|term| require_defined(term).err())
            && !self.context().plugins().takes_undefined(PluginKind::Lookup, &name, self.context())
        {
            return Err(error);
        }
        let origin = place.origin();
        let call = PluginCall {
            kind: PluginKind::Lookup,
            name: &name,
            arguments: &terms,
            options: &options,
            in_loop: false,
            may_fail: matches!(on_error.as_deref(), Some("ignore" | "warn")),
            origin: origin.as_ref(),
            context: self.context(),
        };
        let results = match self.context().call_lookup(&call) {
            Ok(results) => results,
            Err(error)
                if matches!(
                    error.kind,
                    Kind::Undefined | Kind::Unsupported | Kind::TooDeep | Kind::WrongMachine
                ) =>
            {
                return Err(error);
            }
            Err(error) => {
                match on_error.as_deref() {
                    Some("ignore") => {}
                    Some("warn") => self.context().task_scope().warn_in_result(place.locate(error)),
                    _ => return Err(error),
                }
                return Ok(if wants_list { Item::data(Vec::new()) } else { Item::NONE });
            }
        };
        Ok(Item::data(match (results.as_list(), wants_list) {
            (Some([only]), false) => only.clone(),
            (Some(several @ [_, ..]), false) if several.iter().all(|result| result.as_str().is_some()) => {
                several.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",").into()
            }
            (None, true) => results.one_or_many().to_vec().into(),
            _ => results,
        }))
    }

    /// Renders the braces in `lookup('file', '{{ folder }}/name')`. Only the template's own literals qualify.
    fn render_literals(&self, value: &Value, place: &Place) -> Result<Value> {
        let embedded = self.run.embedded.lock().clone();
        Ok(match value {
            _ if embedded.is_empty() => value.clone(),
            Value::Text(text) => {
                match embedded.into_iter().find(|literal| Arc::ptr_eq(literal.shared(), text.shared())) {
                    Some(literal) => resolve(
                        &self.context().embedded_template(&literal.at(place.origin()))?,
                        Resolution::Operand,
                        self.context(),
                    )?,
                    None => value.clone(),
                }
            }
            Value::List(list) => {
                let items =
                    list.iter().map(|item| self.render_literals(item, place)).collect::<Result<_>>()?;
                List { items, origin: None, is_tuple: list.is_tuple }.into()
            }
            Value::Map(map) => map
                .iter()
                .map(|(key, item)| Ok((key, self.render_literals(item, place)?)))
                .collect::<Result<Map>>()?
                .into(),
            _ => value.clone(),
        })
    }
}
