use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::resolve::Place;
use super::{PluginLoader, Provided, Strategy, builtins};
use crate::config::Settings;
use crate::event::Events;
use crate::names::{PluginKind, Resolver};

fn project_with(folder: &Path, files: impl IntoIterator<Item = String>) -> Arc<PluginLoader> {
    for file in files {
        let path = folder.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    }
    PluginLoader::new(&Settings::default(), &[folder.join("site.yml")], &Events::default())
}

fn every_builtin() -> impl Iterator<Item = (PluginKind, &'static str, &'static [&'static str])> {
    let of_kind = |kind| builtins::all(kind).into_iter().map(move |(name, homes)| (kind, name, homes));
    PluginKind::ALL.into_iter().flat_map(of_kind)
}

#[test]
fn a_builtin_answers_to_its_short_and_full_names() {
    let folder = tempfile::tempdir().unwrap();
    let plugins = project_with(folder.path(), []);
    for (kind, name, collections) in every_builtin() {
        let full =
            collections.iter().chain(&["ansible.legacy"]).map(|collection| format!("{collection}.{name}"));
        for written in full.chain([name.to_owned()]) {
            assert_eq!(plugins.builtin(kind, &written), Some(name), "{kind} {written}");
        }
    }
}

#[test]
fn no_collections_plugin_is_mistaken_for_a_builtin() {
    let (empty, installed) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let files = every_builtin().map(|(kind, name, _)| {
        format!("collections/ansible_collections/acme/site/plugins/{}/{name}.py", kind.key())
    });
    let (without, with) = (project_with(empty.path(), []), project_with(installed.path(), files));
    for (kind, name, _) in every_builtin() {
        let written = format!("acme.site.{name}");
        assert_eq!(without.builtin(kind, &written), None, "{kind} {written}");
        assert!(matches!(with.resolve(kind, &written, &[]).place, Place::File(_)), "{kind} {written}");
        if matches!(kind, PluginKind::Filter | PluginKind::Test) {
            assert!(!crate::template::is_built_in(kind, &written), "{kind} {written}");
        }
        assert!(crate::lookups::find(&written).is_none(), "{written}");
    }
}

#[test]
fn a_projects_plugin_shadows_the_short_name_but_not_the_full_one() {
    let is_named_by_its_file = |(kind, name, _): &(PluginKind, &'static str, _)| {
        !matches!(kind, PluginKind::Filter | PluginKind::Test)
            && !builtins::INSTALLED_AS_FILES.contains(&(*kind, *name))
    };
    let all: Vec<_> = every_builtin().filter(is_named_by_its_file).collect();
    let folder = tempfile::tempdir().unwrap();
    let files = all.iter().map(|(kind, name, _)| format!("{}/{name}.py", kind.project_folder()));
    let plugins = project_with(folder.path(), files);
    for (kind, name, collections) in all {
        assert_eq!(plugins.builtin(kind, name), None, "{kind} {name}");
        assert_eq!(plugins.builtin(kind, &format!("{}.{name}", collections[0])), Some(name), "{kind} {name}");
    }
    assert!(
        matches!(plugins.connection("local"), Ok(Provided::Python(name)) if name == "ansible.legacy.local")
    );
}

#[test]
fn mitogens_own_files_do_not_shadow_its_strategies() {
    let folder = tempfile::tempdir().unwrap();
    let plugins = project_with(folder.path(), ["strategy_plugins/mitogen_free.py".to_owned()]);
    assert_eq!(plugins.strategy("mitogen_free").unwrap(), Strategy::Free);
}
