//! Reads a keyword's value: templated, inherited, and of the right type.

use crate::diagnostic::{Diagnostic, Result};
use crate::playbook::{Keyword, Level, Setting};
use crate::template::Context;
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Keywords<'a> {
    pub level: &'a Level,
    pub context: &'a Context,
}

/// Keywords that an import does not hand down to its tasks.
fn is_inherited(keyword: Keyword) -> bool {
    !matches!(keyword, Keyword::Async | Keyword::Delay | Keyword::Name | Keyword::Poll | Keyword::Retries)
}

impl<'a> Keywords<'a> {
    pub fn render(&self, setting: &Setting) -> Result<Value> {
        self.context.render(&setting.value).map_err(|error| {
            error
                .at(setting.origin.as_ref())
                .note(format!("in the keyword `{}`", setting.keyword.name()), None)
        })
    }

    /// The innermost value that is not `omit`.
    fn find(&self, keyword: Keyword) -> Result<Option<(Value, &'a Setting)>> {
        let reach = if is_inherited(keyword) { usize::MAX } else { 1 };
        for setting in
            self.level.innermost_first().take(reach).filter_map(|level| level.keywords.get(keyword))
        {
            match self.render(setting)? {
                Value::Omit => {}
                Value::Null => break,
                value => return Ok(Some((value, setting))),
            }
        }
        Ok(None)
    }

    pub fn value(&self, keyword: Keyword) -> Result<Option<Value>> {
        Ok(self.find(keyword)?.map(|(value, _)| value))
    }

    pub fn text(&self, keyword: Keyword) -> Result<Option<String>> {
        Ok(self.value(keyword)?.map(|value| value.to_string()).filter(|text| !text.is_empty()))
    }

    pub fn flag(&self, keyword: Keyword) -> Result<Option<bool>> {
        self.typed(keyword, "bool", |value| value.to_switch().or_else(|| self.empty_flag(keyword, value)))
    }

    /// Older releases took empty text, as from `default('')`, for false.
    fn empty_flag(&self, keyword: Keyword, value: &Value) -> Option<bool> {
        value.as_str().filter(|text| text.is_empty())?;
        let origin = self.level.settings(keyword).next().and_then(|setting| setting.origin.as_ref());
        let what = format!("`{}` is empty text", keyword.name());
        self.context.task_scope().old_usage(origin, what, "write `false`").ok().map(|()| false)
    }

    pub fn number(&self, keyword: Keyword) -> Result<Option<f64>> {
        self.typed(keyword, "float", to_number)
    }

    /// A whole number. A negative one counts as zero.
    pub fn count(&self, keyword: Keyword) -> Result<Option<u64>> {
        self.typed(keyword, "int", |value| {
            to_number(value).filter(|number| number.fract() == 0.0).map(|number| number as u64)
        })
    }

    pub fn typed<T>(
        &self,
        keyword: Keyword,
        expected: &str,
        convert: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some((value, setting)) = self.find(keyword)? else { return Ok(None) };
        convert(&value).map(Some).ok_or_else(|| {
            Diagnostic::syntax(format!(
                "The value {value:?} could not be converted to '{expected}', which `{}` needs",
                keyword.name()
            ))
            .at(setting.origin.as_ref())
        })
    }
}

pub fn to_number(value: &Value) -> Option<f64> {
    value.as_float().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
}
