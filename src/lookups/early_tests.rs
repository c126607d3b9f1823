//! Every built-in lookup, filter and test, rendered ahead of its turn.

use std::path::Path;
use std::sync::Arc;

use super::{ALL, BuiltinPlugins};
use crate::config::{SearchPath, Settings};
use crate::names::PluginKind;
use crate::scope::TaskScope;
use crate::template::{MapScope, NoPlugins, Site, Templar, built_in_names};
use crate::value::{Map, Text, Value};

/// What the expression gives, or `None` if it has to wait for its turn.
fn render_early(expression: &str, folder: &Path) -> Option<String> {
    let (settings, scope) = (Arc::new(Settings::default()), TaskScope::default().early());
    let plugins = Arc::new(BuiltinPlugins::new(Arc::clone(&settings), Arc::new(NoPlugins)));
    let templar = Templar::new(&settings, TaskScope::default(), Arc::default(), plugins);
    let path = folder.join("file");
    let variables = Map::new()
        .with("path", path.as_path())
        .with("command", format!("touch {}", path.display()))
        .with("numbers", Value::list(0..1000));
    let search = SearchPath { playbook_dir: folder.to_owned(), ..SearchPath::default() };
    let site = Site { search, scope: Some(scope.clone()), ..Site::default() };
    let value =
        templar.context(Arc::new(MapScope { variables, site })).expression(&Text::trusted(expression));
    (!scope.is_deferred()).then(|| format!("{:?}", value.map_err(|error| error.message.clone())))
}

fn expressions() -> Vec<String> {
    let mut expressions = vec!["now()".to_owned()];
    for input in ["path", "command", "numbers", "'%s %f'"] {
        expressions
            .extend(ALL.iter().map(|lookup| format!("query('{}', {input}, errors='ignore')", lookup.name)));
        for arguments in ["", "(path)"] {
            let (filters, tests) = (built_in_names(PluginKind::Filter), built_in_names(PluginKind::Test));
            // Those of a thousand numbers would be too many.
            let filters = filters.into_iter().filter(|name| *name != "permutations");
            expressions.extend(filters.map(|name| format!("{input} | {name}{arguments} | default(0)")));
            expressions.extend(tests.into_iter().map(|name| format!("{input} is {name}{arguments}")));
        }
    }
    expressions
}

#[test]
fn early_rendering_neither_changes_nor_sees_anything() {
    let (folder, expressions) = (tempfile::tempdir().unwrap(), expressions());
    let render_all = || expressions.iter().map(|it| render_early(it, folder.path())).collect::<Vec<_>>();
    let before = render_all();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    std::fs::write(folder.path().join("file"), "$ANSIBLE_VAULT;1.1;AES256\n").unwrap();
    for ((expression, before), after) in expressions.iter().zip(&before).zip(render_all()) {
        assert_eq!(*before, after, "{expression}");
    }
}

#[test]
fn a_fallback_cannot_swallow_the_wait() {
    let folder = tempfile::tempdir().unwrap();
    for expression in ["lookup('pipe', command, errors='ignore')", "now() | default(1)", "path is exists"] {
        assert_eq!(render_early(expression, folder.path()), None, "{expression}");
    }
    assert!(
        render_early("query('items', numbers) | length", folder.path()).is_some_and(|it| it.contains("1000"))
    );
}
