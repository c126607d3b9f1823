//! Which callbacks a run has: the one for standard output, those that are enabled, and the project's own.

use std::path::PathBuf;

use indexmap::IndexMap;

use super::PluginLoader;
use super::builtins::{Aggregate, CALLBACKS, Callback};
use super::resolve::Place;
use crate::config::{Layout, ResultFormat, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::names::PluginKind;

/// The callbacks of a run, other than a built-in layout.
#[derive(Default)]
pub struct Callbacks {
    pub stdout: Option<PythonCallback>,
    pub builtin: Vec<Aggregate>,
    /// In the order in which they get each event.
    pub python: Vec<PythonCallback>,
}

pub struct PythonCallback {
    pub name: String,
    /// Whether the user named it. Otherwise it runs only if it says that it needs no enabling.
    pub is_enabled: bool,
}

enum Found {
    Builtin(Callback),
    File(PathBuf),
}

impl PluginLoader {
    /// Sets the layout that `stdout_callback` names.
    pub fn choose_layout(&self, settings: &mut Settings) {
        let (mut name, display) = (settings.stdout_callback.clone(), &mut settings.display);
        let mut found = self.callback(&name);
        if let Ok(Found::Builtin(Callback::Runner)) = found {
            display.runner_events = true;
            name = layout_under_runner();
            found = self.callback(&name);
        }
        match found {
            Ok(Found::Builtin(Callback::Layout(layout))) => display.layout = layout,
            Ok(Found::Builtin(Callback::Yaml)) => display.result_format = ResultFormat::Yaml,
            Ok(Found::Builtin(Callback::Runner | Callback::Aggregate(_))) => {}
            // A role may yet bring the one that is missing.
            Ok(Found::File(_)) | Err(_) => display.layout = Layout::Plugin,
        }
        display.callback = Some(name);
    }

    /// For when the playbooks have loaded, since their roles may have callbacks. Warns of those that are missing.
    pub fn callbacks(&self, settings: &Settings, is_ad_hoc: bool) -> Callbacks {
        let (mut callbacks, mut stdout_file) = (Callbacks::default(), None);
        if let Some(name) = &settings.display.callback {
            match self.callback(name) {
                Ok(Found::File(path)) => {
                    callbacks.stdout = Some(PythonCallback { name: name.clone(), is_enabled: true });
                    stdout_file = Some(path);
                }
                Ok(Found::Builtin(builtin)) => callbacks.add(builtin),
                Err(missing) => self.events.warn(missing.hint("the default layout is used")),
            }
        }
        if is_ad_hoc && !settings.bin_ansible_callbacks {
            return callbacks;
        }
        let mut own = self.project_plugins(PluginKind::Callback);
        own.sort();
        let own = own.into_iter().map(|(name, _)| (name, false));
        let enabled = settings.callbacks_enabled.iter().map(|name| (name.clone(), true));
        let mut files = IndexMap::new();
        for (name, is_enabled) in own.chain(enabled) {
            match self.callback(&name) {
                Ok(Found::File(path)) if stdout_file.as_ref() == Some(&path) => {}
                Ok(Found::File(path)) => {
                    files.entry(path).or_insert(PythonCallback { name, is_enabled }).is_enabled |= is_enabled;
                }
                Ok(Found::Builtin(builtin)) => callbacks.add(builtin),
                Err(missing) => self.events.warn(missing),
            }
        }
        Callbacks { python: files.into_values().collect(), ..callbacks }
    }

    fn callback(&self, name: &str) -> Result<Found> {
        let missing =
            |why| Diagnostic::new(format!("the callback `{name}` is not supported")).note(why, None);
        let builtin = match self.resolve(PluginKind::Callback, name, &[]).place {
            Place::File(path) => return Ok(Found::File(path)),
            Place::Removed(why) => return Err(missing(why)),
            Place::Builtin(builtin) => CALLBACKS.iter().find(|(found, ..)| *found == builtin),
            Place::Python | Place::Nowhere => None,
        };
        let nowhere = || missing("it is not built in, and no plugin of that name is installed".into());
        builtin.map(|(.., callback)| Found::Builtin(*callback)).ok_or_else(nowhere)
    }
}

impl Callbacks {
    /// As in Ansible, enabling a layout does nothing: there is only one.
    fn add(&mut self, callback: Callback) {
        if let Callback::Aggregate(aggregate) = callback
            && !self.builtin.contains(&aggregate)
        {
            self.builtin.push(aggregate);
        }
    }
}

/// ansible-runner passes on the `stdout_callback` that it has replaced.
fn layout_under_runner() -> String {
    let given = |variable| std::env::var(variable).ok().filter(|text| !text.is_empty());
    let usual = if given("AD_HOC_COMMAND_ID").is_some() { "minimal" } else { "default" };
    given("ORIGINAL_STDOUT_CALLBACK").unwrap_or_else(|| usual.into())
}
