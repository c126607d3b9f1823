//! One call of a lookup: its terms, its options and the way to the controller's files.

use super::Lookup;
use super::environment::ENV;
use crate::config::Settings;
use crate::diagnostic::{Diagnostic, Result};
use crate::names::FREE_FORM;
use crate::playbook::parse_key_values;
use crate::pycompat::Encoding;
use crate::template::function::{mismatch, require_defined};
use crate::template::{Context, FileRead, PluginCall};
use crate::value::{Map, Text, Value};
use crate::yaml::literal;

#[derive(Clone)]
pub struct Request<'a> {
    lookup: &'static Lookup,
    pub call: &'a PluginCall<'a>,
    pub terms: &'a [Value],
    pub context: &'a Context,
    pub settings: &'a Settings,
    options: Map,
}

impl<'a> Request<'a> {
    pub fn new(lookup: &'static Lookup, call: &'a PluginCall<'a>, settings: &'a Settings) -> Self {
        let request = Self {
            lookup,
            call,
            terms: call.arguments,
            context: call.context,
            settings,
            options: call.options.clone(),
        };
        // Ansible passes over these in silence.
        for problem in call.options.keys().filter_map(|name| request.unknown_option(name)) {
            call.context.task_scope().warn(problem.at(call.origin));
        }
        request
    }

    /// An undefined option makes the result undefined. Older releases minded only if the lookup read it.
    pub fn run(&self) -> Result<Vec<Value>> {
        let found = (self.lookup.run)(self);
        let undefined = self.options.values().find_map(|option| require_defined(option).err());
        let Some(undefined) = undefined.filter(|_| self.lookup.name != ENV.name) else { return found };
        let is_sound = found
            .as_ref()
            .is_ok_and(|found| !found.is_empty() && found.iter().all(|it| require_defined(it).is_ok()));
        let scope = self.context.task_scope();
        if !is_sound || scope.expects_failure() {
            return Err(undefined);
        }
        let what =
            format!("an option of the `{}` lookup is passed over, because {undefined}", self.lookup.name);
        scope.old_syntax(self.call.origin, what, "give it a `default`").and(found)
    }

    fn unknown_option(&self, name: &Value) -> Option<Diagnostic> {
        let (name, known) = (name.to_text(), self.lookup.options.iter().map(|(name, _)| *name));
        let is_known = known.clone().any(|option| option == name.as_str());
        (!is_known).then(|| {
            Diagnostic::new(format!("`{name}` is not a valid option of the `{}` lookup", self.lookup.name))
                .suggest(&name, known)
        })
    }

    /// The same request with more options, as written inside a term.
    pub fn with_options(&self, options: &Map) -> Result<Self> {
        if let Some(problem) = options.keys().find_map(|name| self.unknown_option(name)) {
            return Err(problem);
        }
        let mut request = self.clone();
        request.options.update(options);
        Ok(request)
    }

    /// Splits a term such as `name length=8` into the words with no key and a request with those options.
    pub fn split_term(&self, term: &Text) -> Result<(Option<Text>, Self)> {
        let mut options = parse_key_values(&term.as_str().into(), false)?;
        let rest = options.take(FREE_FORM).map(|rest| rest.to_text());
        Ok((rest, self.with_options(&options)?))
    }

    pub fn texts(&self) -> Result<Vec<&'a Text>> {
        self.terms
            .iter()
            .map(|term| term.as_text().ok_or_else(|| mismatch("each term", "text", term)))
            .collect()
    }

    /// An option or its default. `None` counts as not given.
    pub fn option(&self, name: &str) -> Value {
        let default = || literal::parse(self.lookup.options.iter().find(|(option, _)| *option == name)?.1);
        self.options.get(name).filter(|given| !given.is_null()).cloned().or_else(default).unwrap_or_default()
    }

    pub fn given(&self, name: &str) -> Result<Option<Value>> {
        let value = self.option(name);
        Ok((!require_defined(&value)?.is_null()).then_some(value))
    }

    pub fn optional_text(&self, name: &str) -> Result<Option<Text>> {
        Ok(self.given(name)?.map(|value| value.to_text()))
    }

    pub fn text(&self, name: &str) -> Result<Text> {
        Ok(self.optional_text(name)?.unwrap_or_else(|| "".into()))
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.given(name)?.and_then(|value| value.to_switch()).unwrap_or(false))
    }

    pub fn optional_integer(&self, name: &str) -> Result<Option<i64>> {
        let Some(value) = self.given(name)? else { return Ok(None) };
        let number = value.as_float().or_else(|| value.as_str()?.trim().parse().ok());
        let whole =
            number.filter(|number| number.fract() == 0.0 && number.abs() < 9e15).map(|number| number as i64);
        whole.map(Some).ok_or_else(|| Diagnostic::new(format!("`{name}` must be an integer, not {value:?}")))
    }

    pub fn integer(&self, name: &str) -> Result<i64> {
        Ok(self.optional_integer(name)?.unwrap_or(0))
    }

    pub fn file<'r>(&'r self, folder: &'r str, name: &'r str) -> FileRead<'r> {
        FileRead {
            reader: self.lookup.name,
            folder,
            name,
            origin: self.call.origin,
            optional: self.call.may_fail,
        }
    }

    /// The file that the options `file` and `encoding` name, as text.
    pub fn data_file(&self) -> Result<String> {
        let (name, encoding) = (self.text("file")?, self.text("encoding")?);
        let contents = self.context.read_file(&self.file("files", &name))?;
        let text = Encoding::named(&encoding)?.keeping_stray_bytes().decode(&contents.bytes);
        text.map_err(|error| {
            error.note(format!("in {}", contents.path.display()), None).hint("set `encoding`")
        })
    }
}
