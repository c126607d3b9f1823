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
    test!(set_changes_one_keyword_or_argument),
    test!(a_conditional_set_reaches_a_handler),
    test!(a_task_is_found_by_other_names_or_by_its_module),
    test!(a_patch_with_count_0_need_not_match),
    test!(suggestions_come_first_from_the_named_file),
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

fn set_changes_one_keyword_or_argument() {
    let tasks = r#"
        - {name: words, copy: 'content=theirs dest=old mode=0600'}
        - {name: line, shell: 'echo "$A$B" >old chdir=.', environment: {A: a, B: b}}
        - {name: local, local_action: {module: copy, content: kept, dest: old}}
        - {name: quiet, debug: {msg: loud}, no_log: true}
        "#;
    let patches = r#"
        - {role: app, task: words, set: {args: {dest: "{{ playbook_dir }}/words", mode: null}}}
        - {role: app, task: line, set: {environment: {B: mine}, args: {chdir: "{{ playbook_dir }}/sub"}}}
        - {role: app, task: local, set: {args: {dest: "{{ playbook_dir }}/local"}}}
        - {role: app, task: quiet, set: {no_log: null}}
        "#;
    let project = installer(patches).file("roles/app/tasks/main.yml", tasks).file("sub/.keep", "");
    run(&project, "").succeeds().prints("loud").never_says("warning");
    assert_eq!(["words", "sub/old", "local"].map(|name| project.read(name)), ["theirs", "amine\n", "kept"]);
    assert!(!project.path("old").exists());
}

fn a_conditional_set_reaches_a_handler() {
    let patches = [patch("Restart", "when: special, set: {args: {msg: mine}}")];
    let project =
        with_tasks(&patches, &["{set_fact: {trail: []}, changed_when: true, notify: Restart}".into()])
            .file("roles/app/handlers/main.yml", "- {name: Restart, debug: {msg: theirs}}");
    run(&project, "-e '{special: true}'").succeeds().prints("mine").never_says("theirs");
    run(&project, "-e '{special: false}'").succeeds().prints("theirs").never_says("mine");
}

fn a_task_is_found_by_other_names_or_by_its_module() {
    let tasks = [
        step("new"),
        "{ansible.builtin.debug: msg=one}".into(),
        "{debug: {msg: two}}".into(),
        "{shell: exit 1}".into(),
    ];
    let patches = [
        patch("[old, new]", &format!("after: [{}]", step("a"))),
        patch("{module: debug, args: {msg: one}}", &format!("replace: [{}]", step("b"))),
        patch("{module: shell, args: {cmd: exit 1}}", "skip: true"),
    ];
    run(&with_tasks(&patches, &tasks), "")
        .succeeds()
        .prints("local:new,a,b.")
        .prints("two")
        .never_says("one");
    refuses_before_the_run(&with_tasks(
        &[patch("{module: debug, args: {msg: twice}}", "skip: true")],
        &tasks,
    ))
    .complains("nearest: `debug msg=two`");
}

fn a_patch_with_count_0_need_not_match() {
    let patches = [
        patch("gone", "skip: true, count: 0"),
        patch("a", "skip: true, count: 0 or more"),
        "{role: app, file: tasks/gone.yml, replace: a, with: b, count: 0}".into(),
        "{role: app, file: tasks/main.yml, replace: gone, with: b, count: 0}".into(),
        "{role: app, template: gone.j2, merge: {a: b}, count: 0}".into(),
        "{role: gone, task: a, skip: true, count: 0}".into(),
    ];
    run(&with_tasks(&patches, &[step("a"), step("b"), step("a")]), "--strict")
        .succeeds()
        .prints("local:b.")
        .never_says("warning");
    refuses_before_the_run(&with_tasks(&[patch("a", "skip: true, count: 2 or more")], &[step("a")]))
        .complains("should match 2 times or more, but matches once");
}

fn suggestions_come_first_from_the_named_file() {
    let project =
        with_tasks(&[patch("Drop the tables", "file: tasks/main.yml, skip: true")], &[step("Remove data")])
            .file("roles/app/tasks/other.yml", &format!("- {}", step("Drop the table")));
    let run = refuses_before_the_run(&project);
    let place = |name| run.stderr.find(name).expect(name);
    assert!(place("nearest: \"Remove data\"") < place("nearest: \"Drop the table\""), "{}", run.stderr);
}
