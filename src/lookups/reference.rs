//! Generates the book's reference of filters, tests and lookups from their declarations.

use super::ALL;
use crate::book::assert_current;
use crate::template::function::{Function, Table};
use crate::template::{PluginKind, filters, lazy_functions, predicates};

const NOTICE: &str = "<!-- Generated from src/template and src/lookups: run `RPLAY_UPDATE=1 cargo test --lib` after a change there. -->";
const NAMES: &str = "These are built in. Each also answers to its qualified name, which starts with `ansible.builtin.`\n\
    unless its row names a collection. Any other runs through the [Python bridge](../python.md).";

fn row(cells: [&str; 3]) -> String {
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

fn code<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words
        .into_iter()
        .filter(|word| !word.is_empty())
        .map(|word| format!("`{word}`"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn function_row(name: &str, aliases: &[&str], parameters: &str, summary: &str) -> String {
    row([
        &code([name].into_iter().chain(aliases.iter().copied())),
        &code([parameters]),
        summary.trim_end_matches('.'),
    ])
}

fn plain_row(function: &Function) -> String {
    let collection = function.collections.first().filter(|collection| **collection != crate::names::CORE);
    let summary =
        function.summary.to_owned() + &collection.map(|name| format!(" (`{name}`)")).unwrap_or_default();
    function_row(function.name, function.aliases, function.parameters, &summary)
}

fn functions_page(title: &str, kind: PluginKind, table: &Table) -> String {
    let section = |title: &str, rows: String| {
        format!("\n## {title}\n\n| Name | Parameters | Meaning |\n|---|---|---|\n{rows}")
    };
    let general = lazy_functions(kind)
        .iter()
        .map(|lazy| function_row(lazy.name, lazy.aliases, lazy.parameters, lazy.summary));
    let groups = table
        .groups
        .iter()
        .map(|(title, functions)| section(title, functions.iter().map(plain_row).collect()));
    format!(
        "# {title}\n\n{NOTICE}\n\n{NAMES}\n{}{}",
        section("General", general.collect()),
        groups.collect::<String>()
    )
}

fn lookups_page() -> String {
    let rows = ALL.iter().map(|lookup| {
        let options: Vec<_> =
            lookup.options.iter().map(|(name, default)| format!("{name}={default}")).collect();
        let name = format!("`{}`: {}", lookup.name, lookup.terms);
        row([&name, &code(options.iter().map(String::as_str)), lookup.summary.trim_end_matches('.')])
    });
    let usage = "`query(name, terms..., options...)` gives a list. `lookup(...)` gives a lone result as it is and joins\n\
        several texts with commas, unless `wantlist=true`. Both take `errors='ignore'` or `'warn'`.\n\
        Each is also a loop, as `with_NAME`. Any other lookup runs through the [Python bridge](../python.md).";
    format!(
        "# Lookups\n\n{NOTICE}\n\n{usage}\n\n| Name and terms | Options | Result |\n|---|---|---|\n{}",
        rows.collect::<String>()
    )
}

#[test]
fn the_book_is_current() {
    assert_current(
        "book/src/reference/filters.md",
        &functions_page("Filters", PluginKind::Filter, &filters::TABLE),
    );
    assert_current(
        "book/src/reference/tests.md",
        &functions_page("Tests", PluginKind::Test, &predicates::TABLE),
    );
    assert_current("book/src/reference/lookups.md", &lookups_page());
}

#[test]
fn every_default_is_a_literal() {
    for (name, default) in ALL.iter().flat_map(|lookup| lookup.options) {
        assert!(crate::yaml::literal::parse(default).is_some(), "{name}={default}");
    }
}
