//! Patches to tasks.

use super::{installer, refuses_before_the_run, run};
use crate::support::{Project, Test, test};

pub const TESTS: &[Test] = &[
    test!(splices_tasks_also_in_dynamic_includes),
    test!(a_patch_never_matches_its_own_tasks),
    test!(a_condition_is_decided_for_each_host),
    test!(a_replaced_handler_is_still_notified),
    test!(a_wrong_name_is_refused_and_an_unused_patch_reported),
    test!(inserted_tasks_have_the_tags_and_the_overlays_files),
];

/// A task that adds its name to the list `trail`.
fn step(name: &str) -> String {
    format!("{{name: {name}, set_fact: {{trail: \"{{{{ trail | default([]) + ['{name}'] }}}}\"}}}}")
}

const SHOW_TRAIL: &str =
    "{debug: {msg: '{{ inventory_hostname }}:{{ trail | join(\",\") }}.'}, tags: always}";

fn with_tasks(patches: &[String], tasks: &[String]) -> Project {
    installer(&format!("  [{}]", patches.join(",\n  ")))
        .file("roles/app/tasks/main.yml", &format!("[{},\n{SHOW_TRAIL}]", tasks.join(",\n")))
}

fn patch(task: &str, action: &str) -> String {
    format!("{{role: app, task: {task}, {action}}}")
}

fn splices_tasks_also_in_dynamic_includes() {
    let patches = [
        patch("a", &format!("before: [{}]", step("first"))),
        patch("a", &format!("replace: [{{block: [{}, {}]}}]", step("a"), step("too"))),
        patch("first", &format!("after: [{}]", step("second"))),
        patch("b", "skip: true"),
        patch("c", &format!("after: [{}]", step("last"))),
    ];
    let project =
        with_tasks(&patches, &[step("a"), "{include_tasks: '{{ item }}', loop: [inner.yml]}".into()])
            .file("roles/app/tasks/inner.yml", &format!("- block:\n  - {}\n  - {}", step("b"), step("c")));
    run(&project, "--diff")
        .succeeds()
        .prints("skips the task \"b\"")
        .prints("local:first,second,a,too,c,last.")
        .recaps("local", "skipped=1")
        .never_says("warning");
}

fn a_patch_never_matches_its_own_tasks() {
    let patches =
        [patch("a", &format!("after: [&shared {{block: [{}]}}]", step("b"))), patch("b", "after: [*shared]")];
    run(&with_tasks(&patches, &[step("a")]), "").succeeds().prints("local:a,b,b.");
}

fn a_condition_is_decided_for_each_host() {
    let patches = [patch("probe", "when: special, replace: [{debug: {msg: mine}, register: found}]")];
    let tasks = [
        "{name: probe, debug: {msg: theirs}, register: found}".into(),
        "{set_fact: {trail: ['{{ found.msg }}']}}".into(),
    ];
    let project = with_tasks(&patches, &tasks).file("hosts", "one special=True\ntwo special=False");
    run(&project, "").succeeds().prints("one:mine.").prints("two:theirs.").recaps("two", "skipped=0");
    run(&project, "-e special=False").exits(2).complains("| bool");
}

fn a_replaced_handler_is_still_notified() {
    let patches = [patch("Restart", &format!("replace: [{}, {}]", step("stop"), step("start")))];
    let tasks = ["{debug: {}, changed_when: true, notify: Restart}".into(), "{meta: flush_handlers}".into()];
    let project =
        with_tasks(&patches, &tasks).file("roles/app/handlers/main.yml", &format!("- {}", step("Restart")));
    run(&project, "").succeeds().prints("local:stop,start.");
}

fn a_wrong_name_is_refused_and_an_unused_patch_reported() {
    let project = |patch: String| {
        with_tasks(&[patch], &[step("Migrate the database")]).file(
            "roles/app/tasks/backup.yml",
            &format!("- {}\n- {}", step("Migrate the database"), step("Dump")),
        )
    };
    refuses_before_the_run(&project(patch("Migrate database", "skip: true")))
        .complains("nearest: \"Migrate the database\"");
    refuses_before_the_run(&project(patch("Migrate the database", "skip: true")))
        .complains("matches 2 times")
        .complains("backup.yml:1");
    run(&project(patch("Migrate the database", "file: tasks/main.yml, after: [ping: ]")), "")
        .succeeds()
        .recaps("local", "ok=3");
    run(&project(patch("Dump", "skip: true")), "")
        .succeeds()
        .complains("never reached: no host came to the task \"Dump\"");
    refuses_before_the_run(&project("{task: Dump, skip: true}".into())).complains("needs `role`");
}

fn inserted_tasks_have_the_tags_and_the_overlays_files() {
    let tasks = [step("untagged"), "{name: tagged, ping: , tags: chosen}".into()];
    let project = with_tasks(&[patch("tagged", "after: [import_tasks: extra.yml]")], &tasks)
        .file("site/extra.yml", &format!("- {}", step("extra")));
    project.shell("mv overlay.yml site/").succeeds();
    project
        .rplay("site.yml -i hosts --overlay site/overlay.yml --tags chosen")
        .succeeds()
        .prints("local:extra.");
}
