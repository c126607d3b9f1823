//! A patch applies, or the run fails before harm is done.

use super::{installer, refuses_before_the_run, run};
use crate::support::{Project, Test, test};

pub const TESTS: &[Test] = &[
    test!(a_missing_target_ends_the_run_once_the_condition_holds),
    test!(a_task_outside_roles_is_sought_behind_includes),
    test!(a_condition_on_the_item_finds_a_missing_template),
    test!(a_forgiven_miss_still_fails_the_run),
    test!(a_failed_run_lists_no_later_patch),
    test!(a_variable_that_nothing_reads_is_a_warning),
];

const WIPE: &str = "
- {name: Ask, debug: {msg: old}, register: release}
- {name: Wipe the old data, file: {path: '{{ playbook_dir }}/data', state: absent}}";

fn with_data(patches: &str) -> Project {
    installer(patches).file("roles/app/tasks/main.yml", WIPE).file("data/kept", "")
}

fn a_missing_target_ends_the_run_once_the_condition_holds() {
    let targets = [
        "role: app, task: Remove old data, skip: true",
        "role: app, file: tasks/wipe.yml, task: Remove old data, skip: true",
        "role: app, template: gone.j2, merge: {a: b}",
        "role: gone, task: Remove old data, skip: true",
        "task: Remove old data, skip: true",
    ];
    for target in targets {
        // The second is false before the run, and the first cannot be decided then.
        for condition in ["release.msg == 'old'", "release is defined"] {
            let project = with_data(&format!("- {{{target}, when: \"{condition}\"}}"));
            run(&project, "").exits(4).prints("Ask").complains("finds no").complains("its `when` holds now");
            assert!(project.path("data/kept").exists());
        }
        run(&with_data(&format!("- {{{target}, when: release.msg == 'new'}}")), "--strict")
            .succeeds()
            .never_says("warning");
    }
}

fn a_task_outside_roles_is_sought_behind_includes() {
    let project = |task: &str, include: &str| {
        installer(&format!("- {{task: {task}, skip: true}}"))
            .file(
                "site.yml",
                &format!("- {{hosts: all, gather_facts: false, tasks: [include_tasks: \"{include}\"]}}"),
            )
            .file("wipe.yml", "- {name: Wipe, fail: }")
    };
    for include in ["wipe.yml", "{{ name | default(inventory_hostname[:0] ~ 'wipe') }}.yml"] {
        refuses_before_the_run(&project("Remove", include))
            .complains("finds no task \"Remove\" outside roles");
        run(&project("Wipe", include), "").succeeds().never_says("warning");
    }
}

fn a_condition_on_the_item_finds_a_missing_template() {
    let project = installer("- {role: app, template: old.j2, merge: {a: 1}, when: item == 2}")
        .file(
            "roles/app/tasks/main.yml",
            "- {template: {src: new.j2, dest: '{{ playbook_dir }}/{{ item }}'}, loop: [1, 2]}",
        )
        .file("roles/app/templates/new.j2", "a: 0");
    run(&project, "").exits(2).complains("finds no file old.j2");
    assert!(project.path("1").exists() && !project.path("2").exists());
}

fn a_forgiven_miss_still_fails_the_run() {
    let project = installer("- {role: app, template: a.j2, select: {name: other}, merge: {a: 1}}")
        .file(
            "roles/app/tasks/main.yml",
            "- {debug: {msg: \"{{ lookup('template', 'a.j2') }}\"}, ignore_errors: true}",
        )
        .file("roles/app/templates/a.j2", "metadata: {name: one}");
    run(&project, "").exits(4).complains("the playbook went on regardless");
}

fn a_failed_run_lists_no_later_patch() {
    let project = installer("- {role: app, task: Later, skip: true}");
    let with_first = |project: Project, task: &str| {
        project.file("roles/app/tasks/main.yml", &format!("- {task}\n- {{name: Later, ping: }}"))
    };
    let project = with_first(project, "fail:");
    run(&project, "").exits(2).never_says("never reached");
    let project = with_first(project, "meta: end_play");
    run(&project, "").succeeds().complains("never reached");
    run(&project, "--strict").exits(4).complains("never reached");
}

fn a_variable_that_nothing_reads_is_a_warning() {
    let project = installer("- {role: app, vars: {replica_count: 3, only_defined: 1, in_condition: true, in_template: 1, ansible_port: 2}}")
        .file("roles/app/tasks/main.yml", "# replica_count\n- {debug: {msg: '{{ app_replicas }}'}, when: in_condition}")
        .file("roles/app/defaults/main.yml", "app_replicas: 1\nonly_defined: 0\n")
        .file("roles/app/templates/a.j2", "# {{ {in_template: 1} }}");
    run(&project, "")
        .succeeds()
        .complains("sets `replica_count`, which no file reads")
        .complains("nearest: `app_replicas`")
        .complains("sets `only_defined`")
        .never_says("sets `in_")
        .never_says("sets `ansible_port`");
}
