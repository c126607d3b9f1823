//! What can be said of a play before it has a host: its variables, its pattern and its name.

use std::sync::Arc;

use super::Project;
use super::keywords::Keywords;
use crate::diagnostic::{Kind, Result};
use crate::playbook::{Keyword, Play, Role};
use crate::template::{Context, Site};
use crate::value::Value;
use crate::vars::Layer;

impl Project {
    /// The play's variables, with no host's.
    pub fn play_context(&self, play: &Play, more: &[Layer]) -> Result<Context> {
        let layers = [Role::public_layers(&play.roles), play.level.layers(), more.to_vec()].concat();
        let site = Site { search: play.level.search_path(), ..Site::default() };
        let variables =
            self.playbooks.with_variable_files(&play.level, self.variables.without_host(layers, site))?;
        Ok(self.templar.context(Arc::new(variables)))
    }

    pub fn play_pattern(&self, play: &Play, more: &[Layer]) -> Result<String> {
        let keywords = Keywords { level: &play.level, context: &self.play_context(play, more)? };
        let patterns = keywords.value(Keyword::Hosts)?.unwrap_or_default();
        let patterns = patterns.one_or_many().iter().flat_map(Value::one_or_many);
        Ok(patterns.map(Value::to_string).collect::<Vec<_>>().join(","))
    }

    /// The banner's text: the play's name, or else its pattern.
    pub fn play_name(&self, play: &Play, more: &[Layer]) -> Result<String> {
        let context = self.play_context(play, more)?;
        let keywords = Keywords { level: &play.level, context: &context };
        let name = match keywords.text(Keyword::Name) {
            Err(error) if error.kind == Kind::Undefined => {
                let what = format!("the play's name cannot be templated: {error}");
                self.scope.old_syntax(error.origin.as_ref(), what, "add `| default(...)`")?;
                play.level.keywords.value(Keyword::Name).map(Value::to_string)
            }
            name => name?,
        };
        // A list that one template gives is shown as a list.
        let is_text = play.setting(Keyword::Hosts).is_some_and(|hosts| hosts.value.as_text().is_some());
        match name {
            Some(name) => Ok(name),
            None if is_text => Ok(keywords.value(Keyword::Hosts)?.unwrap_or_default().to_string()),
            None => self.play_pattern(play, more),
        }
    }
}
