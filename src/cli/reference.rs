//! The book's reference of commands and flags, made from their definitions.

use clap::{Arg, Command};

const INTRODUCTION: &str = "\
# Commands and flags

<!-- Generated from src/cli. -->

rplay also answers to [the names of Ansible's commands](../tools.md). A long flag may be shortened while it stays unique.

| Exit code | Meaning |
|---|---|
| 0 | Success |
| 1 | An error, such as a missing file or a wrong vault password |
| 2 | A task failed, `lint` found a fault, or the flags do not parse |
| 4 | A host was unreachable, or a playbook is not valid |
| 5 | A wrong setting or combination of flags |
| 99 | Interrupted |
";

fn spelling(argument: &Arg) -> String {
    let aliases = argument.get_all_aliases().unwrap_or_default();
    let long = argument.get_long().into_iter().chain(aliases).map(|name| format!("--{name}"));
    let names: Vec<_> =
        argument.get_short().map(|letter| format!("-{letter}")).into_iter().chain(long).collect();
    let value = argument.get_value_names().filter(|_| argument.get_action().takes_values());
    format!("`{}`", format!("{} {}", names.join(", "), value.unwrap_or_default().join(" ")).trim())
}

fn row(argument: &Arg) -> String {
    let choices: Vec<_> =
        argument.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())).collect();
    let takes_choice = argument.get_action().takes_values() && !choices.is_empty();
    let choices = if takes_choice { format!(": {}", choices.join(", ")) } else { String::new() };
    format!("| {} | {}{choices} |\n", spelling(argument), argument.get_help().cloned().unwrap_or_default())
}

/// `main` has the rows of `rplay` itself, which other commands only name.
fn describe(command: &Command, name: &str, main: &[String], page: &mut String) {
    *page += &format!(
        "\n## `{name}`\n\n{}.\n",
        command.get_about().cloned().unwrap_or_default().to_string().trim_end_matches('.')
    );
    let arguments = command
        .get_arguments()
        .filter(|it| !it.is_hide_set() && !["help", "version"].contains(&it.get_id().as_str()));
    let (shared, own): (Vec<_>, Vec<_>) = arguments.partition(|argument| main.contains(&row(argument)));
    if !own.is_empty() {
        *page += "\n| | |\n|---|---|\n";
        page.extend(own.into_iter().map(row));
    }
    if !shared.is_empty() {
        let flags: Vec<_> =
            shared.iter().filter_map(|it| it.get_long()).map(|long| format!("`--{long}`")).collect();
        *page += &format!("\nAs for `rplay`: {}.\n", flags.join(", "));
    }
    let rows: Vec<_> = command.get_arguments().map(row).collect();
    for inner in command.get_subcommands().filter(|inner| inner.get_name() != "help" && !inner.is_hide_set())
    {
        describe(
            inner,
            &format!("{name} {}", inner.get_name()),
            if main.is_empty() { &rows } else { main },
            page,
        );
    }
}

#[test]
fn the_flags_reference_is_current() {
    let (mut command, mut page) = (super::command(), INTRODUCTION.to_owned());
    command.build();
    describe(&command, "rplay", &[], &mut page);
    crate::book::assert_current("book/src/reference/flags.md", &page);
}
