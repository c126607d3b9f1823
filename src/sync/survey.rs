//! Looks through the playbooks as lint does, to see what they use that is not built in.

use std::path::PathBuf;
use std::sync::Arc;

use crate::analysis::faults::{self, Findings, Rule};
use crate::config::{Reaction, Settings, Synced, Uses};
use crate::diagnostic::Diagnostic;
use crate::event::Events;
use crate::names::PluginKind;
use crate::project::Project;
use crate::vault::Vault;

pub struct Survey {
    pub uses: Uses,
    /// What could not be read, and so may have further needs.
    pub faults: Vec<Diagnostic>,
}

/// The playbooks find their roles, collections and Python in `view`.
pub fn survey(
    settings: &Settings,
    vault: &Vault,
    playbooks: &[PathBuf],
    view: &Synced,
) -> Result<Survey, Vec<Diagnostic>> {
    let mut settings = settings.clone();
    settings.synced = Some(view.clone());
    // An inventory may need the very plugin that is yet to be fetched.
    (settings.unparsed_is_failed, settings.any_unparsed_is_failed) = (false, false);
    (settings.inventory_unparsed_warning, settings.host_pattern_mismatch) = (false, Reaction::Ignore);
    let (sink, extra_vars) = (Arc::new(Findings::default()), settings.extra_vars.clone());
    let project = Project::open(settings, vault.clone(), &Events::new(sink.clone()), &extra_vars, playbooks)?;
    faults::examine(&project, playbooks, None, &sink);
    note_settings(&project);
    let uses = project.plugins.collections().uses();
    let faults = sink.take().0.into_iter().filter(|finding| finding.rule == Rule::Error);
    Ok(Survey { uses, faults: faults.map(|finding| finding.diagnostic).collect() })
}

fn note_settings(project: &Project) {
    use std::slice::from_ref;
    let settings = &project.settings;
    let chosen = [
        (PluginKind::Connection, from_ref(&settings.connection)),
        (PluginKind::Become, from_ref(&settings.become_method)),
        (PluginKind::Cache, from_ref(&settings.fact_caching)),
        (PluginKind::Callback, from_ref(&settings.stdout_callback)),
        (PluginKind::Callback, &settings.callbacks_enabled),
        (PluginKind::Inventory, &settings.inventory_enabled),
        (PluginKind::Vars, &settings.vars_plugins_enabled),
    ];
    for (kind, names) in chosen {
        names.iter().for_each(|name| project.plugins.note_use(kind, name));
    }
    // Only Python can say whether these replace a built-in, and it loads the others unasked.
    for kind in [PluginKind::Filter, PluginKind::Test, PluginKind::Vars, PluginKind::Callback] {
        if project.plugins.has_project_plugins(kind) {
            project.plugins.collections().note_python(|| format!("the folder {}", kind.project_folder()));
        }
    }
}
