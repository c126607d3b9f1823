//! Holds the invariants of the book's architecture page by reading `src`.

mod lists;
mod source;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use fancy_regex::Regex;
use source::{Crate, ModulePath};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

static CRATE: LazyLock<Crate> = LazyLock::new(|| Crate::read(&Path::new(ROOT).join("src")));

/// Fails for a violation that is not listed, and for an entry that is no longer needed.
#[track_caller]
fn assert_only(rule: &str, found: BTreeSet<String>, listed: &[(&str, &str)]) {
    let listed: BTreeSet<_> = listed.iter().map(|(entry, _reason)| (*entry).to_owned()).collect();
    let (new, stale): (Vec<_>, Vec<_>) =
        (found.difference(&listed).collect(), listed.difference(&found).collect());
    assert!(new.is_empty(), "{rule}, but found: {new:#?}");
    assert!(stale.is_empty(), "remove these from src/tidy/lists.rs: {stale:#?}");
}

/// The files whose words match. In a pattern, a space stands between every two tokens.
fn files_matching(patterns: &[&str]) -> BTreeSet<String> {
    let pattern = Regex::new(&patterns.join("|")).unwrap();
    let files = CRATE.files.values().filter(|file| pattern.is_match(&file.words).unwrap());
    files.map(|file| file.name.clone()).collect()
}

/// Each folder's row in the first table of the architecture page, counted from the top.
fn rows() -> BTreeMap<String, usize> {
    let page = std::fs::read_to_string(Path::new(ROOT).join("book/src/architecture.md")).unwrap();
    let table = page
        .lines()
        .skip_while(|line| !line.starts_with("| Folder |"))
        .take_while(|line| line.starts_with('|'));
    let mut rows = BTreeMap::new();
    for (row, line) in table.enumerate() {
        let first_cell = line.split('|').nth(1).unwrap();
        rows.extend(first_cell.split('`').skip(1).step_by(2).map(|folder| (folder.to_owned(), row)));
    }
    rows
}

/// Each file, with its folder and another folder that it imports.
fn imports_between_folders() -> Vec<(&'static str, &'static str, &'static str)> {
    let mut imports = Vec::new();
    for (module, file) in &CRATE.files {
        let Some(folder) = module.first() else { continue };
        let others = CRATE.imports(module).into_iter().filter_map(|import| import.first());
        imports
            .extend(others.filter(|other| *other != folder).map(|other| (&*file.name, &**folder, &**other)));
    }
    imports
}

#[test]
fn the_book_lists_every_folder() {
    let folders: BTreeSet<_> = CRATE.files.keys().filter_map(|module| module.first().cloned()).collect();
    assert_eq!(rows().into_keys().collect::<BTreeSet<_>>(), folders);
}

#[test]
fn imports_point_down() {
    let rows = rows();
    let upward =
        imports_between_folders().into_iter().filter(|(_, from, to)| rows.get(*to) <= rows.get(*from));
    let found = upward.map(|(file, _, to)| format!("{file} -> {to}")).collect();
    assert_only("a folder imports only from the rows below its own", found, &[]);
}

#[test]
fn only_cli_imports_optimize() {
    let mut imports = imports_between_folders();
    imports.retain(|(_, from, to)| *to == "optimize" && *from != "cli");
    assert!(imports.is_empty(), "{imports:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    // A file may use what the `mod.rs` of a folder around it defines or re-exports.
    let edges = |module: &'static ModulePath| {
        let imports = CRATE.imports(module).into_iter().filter(|import| !module.starts_with(import));
        (module, imports.collect::<Vec<_>>())
    };
    let edges: BTreeMap<_, _> = CRATE.files.keys().map(edges).collect();
    let reachable = |start: &'static ModulePath| {
        let (mut reached, mut pending) = (BTreeSet::new(), edges[start].clone());
        while let Some(module) = pending.pop() {
            if reached.insert(module) {
                pending.extend(&edges[module]);
            }
        }
        (start, reached)
    };
    let reachable: BTreeMap<_, _> = CRATE.files.keys().map(reachable).collect();
    let mut circles = BTreeSet::new();
    for (module, reached) in &reachable {
        let circle = reached.iter().filter(|other| reachable[*other].contains(module));
        circles.insert(circle.map(|member| &*CRATE.files[*member].name).collect::<Vec<_>>().join(" "));
    }
    circles.remove("");
    assert_only("no files import each other in a circle", circles, &[]);
}

#[test]
fn only_plugin_name_takes_names_apart() {
    let found = files_matching(&[
        r#" (rsplit|rsplit_once|rsplitn|rfind|match_indices|rmatch_indices) \( (\d+ , )?('\.'|"\.") \)"#,
        r#" "ansible\.(builtin|legacy)\.?" "#,
        r#" (starts_with|strip_prefix|trim_start_matches) \( "\w+\.\w+\.""#,
    ]);
    assert_only("only `PluginName` takes names apart", found, lists::SPLITS_AT_DOTS);
}

#[test]
fn no_state_is_ambient() {
    let found = files_matching(&[
        r" (task_local|thread_local) ! ",
        r"[^'] static mut ",
        r"[^'] static \w+ :[^=]* (Mutex|RwLock|Atomic\w+|OnceLock|OnceCell) ",
    ]);
    assert_only("state is passed, not kept in a static", found, lists::AMBIENT_STATE);
}

#[test]
fn nothing_branches_on_a_diagnostics_text() {
    let found = files_matching(&[
        r" \. message \. (contains|starts_with|ends_with|strip_prefix|strip_suffix|find|split\w*) \(",
        r" \. message (\. as_str \( \) )?[=!] = ",
        r" match [\w .&*]+ \. message (\. as_str \( \) )?\{",
        r" (contains|starts_with|ends_with) \( & [\w .]+ \. message \)",
        r" note \. text \. (contains|starts_with|ends_with) \(",
        r" error \. to_string \( \) \. (contains|starts_with|ends_with) \(",
    ]);
    assert_only("an error is told by its `Kind`, not by its words", found, &[]);
}

#[test]
fn templates_reach_outside_only_with_a_permit() {
    let mut found = files_matching(&[
        r" (Timestamp|SystemTime|Zoned) : : now ",
        r" getrandom : : ",
        r" \. (output|spawn|status) \( \) ",
    ]);
    found.retain(|file| file.starts_with("template/") || file.starts_with("lookups/"));
    assert_only("the clock, chance and programs are reached through a `Permit`", found, &[]);
}
