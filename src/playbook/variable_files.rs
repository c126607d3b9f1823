//! A play's `vars_files`, whose names may depend on the host.

use std::path::PathBuf;
use std::sync::Arc;

use super::entries::{REMOVE_DASHES, merged};
use super::{Keyword, Level, PlaybookLoader};
use crate::config::SearchPath;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::overlay::{Patch, Showing};
use crate::value::Value;
use crate::vars::{Layer, Precedence, Variables};

impl PlaybookLoader {
    /// Adds what depends on the host: the play's files, then the variables of overlays.
    pub fn with_variable_files(&self, level: &Level, variables: Variables) -> Result<Variables> {
        self.with_overlay_variables(level, self.with_play_files(level, variables)?)
    }

    /// Each name sees the files before it and what ranks below them, and of the rest only extra and magic variables.
    fn with_play_files(&self, level: &Level, mut variables: Variables) -> Result<Variables> {
        let Some(entries) = level.settings(Keyword::VarsFiles).next() else { return Ok(variables) };
        let search = SearchPath { playbook_dir: level.playbook_dir.to_path_buf(), ..SearchPath::default() };
        for entry in entries.value.one_or_many() {
            let Some(path) = self.first_existing(entry, &search, &variables)? else { continue };
            let decide = |patch: &Patch| patch.holds(&self.templar.context(Arc::new(variables.clone())));
            let patched = self.overlays.yaml(&path, &decide, &Showing::default())?;
            match patched
                .map_or_else(|| self.loader.yaml(&path), Ok)
                .map_err(|error| error.at(entry.origin()))?
            {
                Value::Map(map) => variables.push(Layer::new(Precedence::VarsFiles, map)),
                Value::Null => {}
                Value::List(maps) if maps.iter().all(|map| map.as_map().is_some()) => {
                    let (what, modern) = ("these variables are written as a list", REMOVE_DASHES);
                    self.scope.old_syntax(maps.origin.as_ref(), what, modern)?;
                    variables.push(Layer::new(Precedence::VarsFiles, merged(&maps)));
                }
                other => {
                    let message = format!("{} holds a {}, not variables", path.display(), other.type_name());
                    return Err(Diagnostic::syntax(message).at(entry.origin()));
                }
            }
        }
        Ok(variables)
    }

    fn first_existing(
        &self,
        entry: &Value,
        search: &SearchPath,
        known: &Variables,
    ) -> Result<Option<PathBuf>> {
        let known = || known.clone().without(Precedence::OtherRoleVars..=Precedence::IncludeParameters);
        for name in entry.one_or_many() {
            let name = match name.as_text() {
                Some(text) if !text.is_template() => name.clone(),
                _ => match self.templar.context(Arc::new(known())).render(name) {
                    // It may name a fact that has not been gathered yet.
                    Err(error) if error.kind == Kind::Undefined => return Ok(None),
                    rendered => rendered?,
                },
            };
            let Some(name) = name.as_str() else {
                return Err(Diagnostic::syntax(
                    "an entry of `vars_files` must be a file name or a list of them",
                )
                .at(entry.origin()));
            };
            if let Ok(path) = search.find("vars", name) {
                return Ok(Some(path.to_path_buf()));
            }
        }
        self.scope.warn(
            Diagnostic::new("no file was found for this entry of `vars_files`, so it sets nothing")
                .at(entry.origin()),
        );
        Ok(None)
    }
}
