//! `plugin_filters_cfg`: the modules that a site forbids.

use std::path::Path;

use super::Settings;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::Events;
use crate::value::{Source, Trust, Value};
use crate::yaml;

const USUAL_FILE: &str = "/etc/ansible/plugin_filters.yml";

pub(super) fn read(settings: &mut Settings) {
    let path = settings.plugin_filters_cfg.as_deref().unwrap_or(Path::new(USUAL_FILE));
    match rejected_modules(path) {
        Ok(names) if names.iter().any(|name| name == "stat") => {
            let message = format!("{} rejects `stat`, which other modules need", path.display());
            settings.refusals.push(Diagnostic::new(message).hint("take it off the list"));
        }
        Ok(names) => settings.rejected_modules = names,
        Err(error) if error.kind == Kind::FileNotFound && settings.plugin_filters_cfg.is_none() => {}
        // A file that this user may not read still stands for a list that is meant to hold.
        Err(error) if error.kind == Kind::General => settings.refusals.push(error),
        Err(error) => settings.warnings.push(error.note("so no module is rejected", None)),
    }
}

fn rejected_modules(path: &Path) -> Result<Vec<String>> {
    let bytes = std::fs::read(path).map_err(|error| Diagnostic::io("read", path, &error))?;
    let source = Source::new(path, encoding_rs::UTF_8.decode(&bytes).0);
    let filters = yaml::load(&source, Trust::Data, &Events::default())?;
    if filters.get("filter_version").is_none_or(|version| version.to_string().trim() != "1.0") {
        return Err(Diagnostic::syntax(format!("{} needs `filter_version: '1.0'`", path.display())));
    }
    let Some(names) = filters.get("module_rejectlist") else {
        let error = Diagnostic::new(format!("{} has no `module_rejectlist`", path.display()));
        return Err(error.at(filters.origin()));
    };
    Ok(names.one_or_many().iter().map(Value::to_string).collect())
}
