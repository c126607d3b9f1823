//! A module's arguments as `invocation` lists them.

use super::{ModuleSpec, Parameter, ParameterSpec};
use crate::modules::secrets;
use crate::names::FREE_FORM;
use crate::value::{Map, Value};

impl ModuleSpec {
    /// What was given, in the parameters' types, and then every other parameter with its default.
    pub fn invocation(&self, given: &Map) -> Map {
        let mut listed = given.clone();
        listed.retain(|name, _| self.parameter(&name.to_text()).is_none_or(|spec| !spec.unlisted));
        for spec in self.parameters.iter().filter(|spec| !spec.rest && !spec.unlisted) {
            let answers = |name: &Value| spec.answers_to(&name.to_text());
            let value = given.iter().find(|(name, _)| answers(name)).map(|(_, value)| value);
            let value = value.or(spec.default.as_ref()).map(|value| spec.listed(value)).unwrap_or_default();
            listed.iter_mut().filter(|(name, _)| answers(name)).for_each(|(_, it)| it.clone_from(&value));
            if spec.name != FREE_FORM {
                listed.set(spec.name, value);
            }
        }
        Map::new().with("module_args", listed)
    }
}

impl ParameterSpec {
    fn listed(&self, value: &Value) -> Value {
        let converted = match self.kind.as_str() {
            _ if value.is_null() => Ok(Value::Null),
            _ if self.secret => Ok(secrets::WHOLE.into()),
            "bool" => bool::parse(value).map(Value::from),
            "int" => i64::parse(value).map(Value::from),
            "float" => f64::parse(value).map(Value::from),
            "str" | "path" => String::parse(value).map(Value::from),
            "dict" => Map::parse(value).map(Value::from),
            kind if kind.starts_with("list") => Vec::<Value>::parse(value).map(Value::from),
            _ => Ok(value.clone()),
        };
        converted.unwrap_or_else(|_| value.clone())
    }
}
