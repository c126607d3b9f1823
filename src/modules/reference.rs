//! Generates the book's module reference from the declarations.

use super::{BUILTINS, Builtin};
use crate::modules::files::FileAttributes;
use crate::modules::parameters::{ModuleSpec, ParameterSpec, Parameters};
use crate::names::FREE_FORM;

const INTRODUCTION: &str = "\
# Modules

<!-- Generated from src/modules: run `RPLAY_UPDATE=1 cargo test --lib` after a change there. -->

These modules are built in. They need no Python on the target: only a POSIX `sh`, the usual utilities
(GNU, BusyBox or BSD), and what an entry names under *Needs*. An unknown parameter is refused by name.
A task that uses a parameter listed as *not built in* runs with Ansible's own module, if Ansible is installed.
In a `path`, `~` and `$NAME` are expanded on the target.
";

fn code(words: &[&str]) -> String {
    let words: Vec<_> = words.iter().map(|word| format!("`{word}`")).collect();
    words.join(", ")
}

fn row(spec: &ParameterSpec) -> String {
    let name = match spec.name {
        FREE_FORM => "free-form text".into(),
        _ if spec.rest => "any other".into(),
        name => code(&[&[name], spec.aliases].concat()),
    };
    let words: Vec<_> =
        spec.choices.iter().copied().filter(|word| !word.contains(char::is_control)).collect();
    let kind = match spec.kind.strip_prefix("list") {
        _ if words.is_empty() => spec.kind.clone(),
        Some(_) => format!("list of {}", code(&words)),
        None => code(&words),
    };
    let default = match &spec.default {
        _ if spec.required => "required".into(),
        Some(value) if value.as_bool().is_some() => code(&[&value.to_string().to_lowercase()]),
        Some(value) if !value.to_string().is_empty() => code(&[&value.to_string()]),
        _ => String::new(),
    };
    let cells = [name, kind, default, spec.summary.trim().into()].map(|cell| cell.replace('|', "\\|"));
    format!("| {} |\n", cells.join(" | "))
}

fn table<'a>(specs: impl Iterator<Item = &'a ParameterSpec>) -> String {
    let rows: String = specs.map(row).collect();
    if rows.is_empty() {
        rows
    } else {
        format!("\n| Parameter | Type | Default | Meaning |\n|---|---|---|---|\n{rows}")
    }
}

fn notes(builtin: &Builtin, takes_attributes: bool) -> String {
    let ModuleSpec { needs, unsupported, removed, parameters, controller, no_check_mode, .. } =
        builtin.spec();
    let mut old = removed.clone();
    old.retain(|name| !takes_attributes || !FileAttributes::spec().removed.contains(name));
    old.extend(parameters.iter().flat_map(|spec| spec.formerly));
    let others = builtin.names.get(1..).unwrap_or_default();
    let notes = [
        (!others.is_empty(), format!("Also called {}.", code(others))),
        (builtin.collection != crate::names::CORE, format!("From `{}`.", builtin.collection)),
        (*controller, "Runs on the controller.".into()),
        (!needs.is_empty(), format!("Needs: {}.", needs.trim_end_matches('.'))),
        (*no_check_mode, "Skipped in check mode.".into()),
        (takes_attributes, "Also takes the [file attributes](#file-attributes).".into()),
        (!unsupported.is_empty(), format!("Not built in: {}.", code(unsupported))),
        (!old.is_empty(), format!("Dropped by Ansible, and accepted with a warning: {}.", code(&old))),
    ];
    let list: String =
        notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| format!("- {note}\n")).collect();
    if list.is_empty() { list } else { format!("\n{list}") }
}

fn section(builtin: &Builtin) -> String {
    let declaration = builtin.spec();
    let shared = &FileAttributes::spec().parameters;
    let is_shared =
        |spec: &ParameterSpec| shared.iter().any(|it| (it.name, &it.summary) == (spec.name, &spec.summary));
    let own = declaration.parameters.iter().filter(|spec| !is_shared(spec));
    let notes = notes(builtin, declaration.parameters.iter().any(is_shared));
    format!("\n## {}\n\n{}\n{notes}{}", builtin.name(), declaration.summary.trim(), table(own))
}

fn page() -> String {
    let mut builtins: Vec<_> = BUILTINS.iter().collect();
    builtins.sort_by_key(|builtin| builtin.name());
    let links: Vec<_> = builtins.iter().map(|builtin| format!("[`{0}`](#{0})", builtin.name())).collect();
    let sections: String = builtins.into_iter().map(section).collect();
    let attributes = table(FileAttributes::spec().parameters.iter());
    let old = code(&FileAttributes::spec().removed);
    let old = format!(
        "Up to Ansible 2.9, these modules also accepted the following, whether or not they used them.\nrplay accepts them with a warning: {old}.\n"
    );
    format!("{INTRODUCTION}\n{}\n{sections}\n## File attributes\n{attributes}\n{old}", links.join(",\n"))
}

#[test]
fn the_book_is_current() {
    crate::book::assert_current("book/src/reference/modules.md", &page());
}

#[test]
fn every_declaration_is_sound() {
    for builtin in BUILTINS {
        let (module, declaration) = (builtin.name(), builtin.spec());
        assert!(!declaration.summary.is_empty(), "{module} has no summary");
        assert!(builtin.names.iter().all(|name| super::find(name).is_some_and(|it| it.name() == module)));
        let mut names = declaration.unsupported.clone();
        for spec in &declaration.parameters {
            assert!(!spec.summary.is_empty(), "{module}.{} has no summary", spec.name);
            names.extend([&[spec.name], spec.aliases, spec.formerly].concat());
        }
        names.sort_unstable();
        assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None, "{module} has a name twice");
        for rule in [&declaration.exclusive, &declaration.one_of, &declaration.together].into_iter().flatten()
        {
            let is_declared = |name: &&str| declaration.parameters.iter().any(|spec| spec.name == *name);
            assert!(rule.iter().all(is_declared), "{module} has a rule about an unknown parameter: {rule:?}");
        }
    }
}
