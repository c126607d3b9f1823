//! The book's reference of settings, made from their table.

use super::settings::DEFINITIONS;
use super::table::Definition;
use super::unused::{HARMLESS, REFUSED, Row, UNSUPPORTED};

const INTRODUCTION: &str = "\
# Settings

<!-- Generated from src/config/settings.rs. -->

A key is in `[defaults]` unless it is written `section.key`. [Configuration](../configuration.md) says which
source wins. `[colors]` and `ANSIBLE_COLOR_*` are honoured too.
";

fn code<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names = names.into_iter().filter(|name| !name.is_empty());
    names.map(|name| format!("`{}`", name.trim_start_matches("defaults."))).collect::<Vec<_>>().join(", ")
}

fn row(definition: &Definition) -> String {
    let (keys, variables) =
        (code(definition.keys.iter().copied()), code(definition.variables.iter().copied()));
    format!("| {keys} | {variables} | {} | {} |\n", code([definition.default]), definition.summary)
}

fn names(rows: &[Row]) -> String {
    code(rows.iter().map(|&(_, key, variable, _)| if key.is_empty() { variable } else { key }))
}

#[test]
fn the_settings_reference_is_current() {
    let mut page = INTRODUCTION.to_owned();
    for topic in DEFINITIONS.iter().map(|definition| definition.topic).collect::<indexmap::IndexSet<_>>() {
        page += &format!("\n## {topic}\n\n| Key | Environment | Default | Meaning |\n|---|---|---|---|\n");
        page.extend(DEFINITIONS.iter().filter(|definition| definition.topic == topic).map(row));
    }
    page += &format!("\n## Accepted, with no effect\n\n{}\n", names(HARMLESS));
    page += &format!(
        "\n## Not supported\n\nThese warn when they differ from their default.\n\n{}\n",
        names(UNSUPPORTED)
    );
    page += "\n## Refused\n\nNo playbook runs unless each of these is unset or has one of its values.\n\n";
    page += "| Key | Environment | Values |\n|---|---|---|\n";
    for &((_, key, variable, default), harmless) in REFUSED {
        let values = code([default].into_iter().chain(harmless.iter().copied()));
        page += &format!("| {} | `{variable}` | {values} |\n", code([key]));
    }
    crate::book::assert_current("book/src/reference/settings.md", &page);
}
