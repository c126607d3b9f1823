//! Patches to whole files and their text, variables, and the overlay's own format.

use super::{installer, refuses_before_the_run, run};
use crate::support::{Project, Test, test};

pub const TESTS: &[Test] = &[
    test!(every_reader_gets_the_patched_file),
    test!(a_vaulted_file_is_patched_and_not_shown),
    test!(text_and_files_that_are_not_there_are_refused),
    test!(a_condition_on_a_task_file_is_decided_at_load),
    test!(variables_beat_all_but_extra_variables),
    test!(a_malformed_overlay_is_refused),
    test!(the_configuration_and_the_environment_name_overlays),
];

fn every_reader_gets_the_patched_file() {
    let patches = r#"
        - {role: app, file: tasks/main.yml, replace: OLD_TASK, with: new-task}
        - {role: app, file: defaults/main.yml, replace: "port: 80", with: "port: 81"}
        - {role: app, template: a.j2, replace: old, with: "{{ port }} {% include 'added.j2' %}", count: 2}
        - {role: app, template: added.j2, new: true, content: included}
        - {role: app, file: files/tree/kept, src: mine.txt}
        - {role: app, file: files/tree/deep/added, new: true, content: added}
        "#;
    let tasks = r#"
        - debug: {msg: "OLD_TASK {{ lookup('template', 'a.j2') }} {{ lookup('file', 'tree/kept') }}"}
        - copy: {src: tree, dest: "{{ playbook_dir }}/out/"}
        - copy: {src: tree/kept, dest: "{{ playbook_dir }}/out/"}
        "#;
    let project = installer(patches)
        .file("mine.txt", "mine")
        .file("roles/app/tasks/main.yml", tasks)
        .file("roles/app/defaults/main.yml", "port: 80")
        .file("roles/app/templates/a.j2", "old,old")
        .file("roles/app/files/tree/kept", "theirs")
        .file("roles/app/files/tree/other", "other")
        .file("scratch/.keep", "");
    project.shell("cp -R roles original").succeeds();
    let scratch = project.path("scratch");
    let project = project.env("TMPDIR", scratch);
    run(&project, "--diff")
        .succeeds()
        .prints("new-task 81 included,81 included mine")
        .prints("+port: 81")
        .never_says("warning");
    let copied = ["kept", "tree/kept", "tree/other", "tree/deep/added"]
        .map(|name| project.read(&format!("out/{name}")));
    assert_eq!(copied, ["mine", "mine", "other", "added"]);
    project.shell("diff -r roles original && ls -A scratch").succeeds().never_says("overlay");
}

fn a_vaulted_file_is_patched_and_not_shown() {
    let project = installer("- {role: app, file: vars/main.yml, replace: 'port: 1', with: 'port: 2'}")
        .file("roles/app/tasks/main.yml", "- assert: {that: port == 2}")
        .file("roles/app/vars/main.yml", "password: hunter2\nport: 1\n")
        .file("key", "key");
    project.rplay("vault encrypt --vault-password-file key roles/app/vars/main.yml").succeeds();
    run(&project, "--vault-password-file key --diff").succeeds().never_says("hunter2");
}

fn text_and_files_that_are_not_there_are_refused() {
    let refusal = |patch: &str| {
        let project = installer(&format!("- {{{patch}}}")).file("roles/app/tasks/main.yml", "- ping:\n");
        refuses_before_the_run(
            &project.file("roles/app/templates/app.conf.j2", "port = 80\nadmin_port = 80\n"),
        )
    };
    refusal("role: app, template: app.conf.j2, replace: 'port=80', with: x")
        .complains("finds no such text")
        .complains("nearest: `port = 80`");
    refusal("role: app, template: app.conf.j2, replace: 'port = 80', with: x")
        .complains("matches 2 times")
        .complains("app.conf.j2:2");
    refusal("role: app, template: app.j2, content: x")
        .complains("nearest: templates/app.conf.j2")
        .complains("`new: true`");
    refusal("role: app, template: app.conf.j2, content: x, new: true").complains("which exists");
    refusal("role: ap, template: app.conf.j2, content: x").complains("finds no role `ap`").complains("`app`");
}

fn a_condition_on_a_task_file_is_decided_at_load() {
    let patches = "
        - {role: app, file: tasks/main.yml, replace: before, with: after, when: wanted | bool}
        - {role: app, file: tasks/of-another-release.yml, replace: a, with: b, when: false}";
    let with_hosts = |hosts: &str| {
        installer(patches).file("roles/app/tasks/main.yml", "- debug: msg=before").file("hosts", hosts)
    };
    run(&with_hosts("a wanted=yes\nb wanted=yes"), "").succeeds().prints("after");
    run(&with_hosts("a wanted=no\nb wanted=no"), "").succeeds().prints("before");
    refuses_before_the_run(&with_hosts("a wanted=yes\nb wanted=no")).complains("differs between them");
}

fn variables_beat_all_but_extra_variables() {
    let patches = "
        - vars: {a: overlay, b: overlay, c: overlay}
        - {vars: {c: conditional, d: conditional}, when: late == 1}
        - vars: {d: last}
        - {vars: {a: unused}, when: misspelt}";
    let tasks = "- set_fact: {a: fact, late: 1}\n- debug: {msg: '{{ a }} {{ b }} {{ c }} {{ d }}'}";
    let project = installer(patches).file("roles/app/tasks/main.yml", tasks);
    run(&project, "-e b=extra")
        .succeeds()
        .prints("overlay extra conditional last")
        .complains("never reached")
        .complains("misspelt");
}

fn a_malformed_overlay_is_refused() {
    let cases = [
        ("- a list", "is not an overlay"),
        ("{overlay: 2, patches: []}", "the only version"),
        ("{overlay: 1, patches: [{task: a, befor: []}]}", "did you mean `before`?"),
        ("{overlay: 1, patches: [{task: a}]}", "exactly one of"),
        (
            "{overlay: 1, patches: [{task: a, skip: true, select: {}}]}",
            "`select` is not a key of a patch with `skip`",
        ),
        ("{overlay: 1, patches: [{merge: {a: 1}}]}", "`template` is missing"),
        ("{overlay: 1, patches: [{file: a, replace: b}]}", "`with` is missing"),
        ("{overlay: 1, patches: [{file: a, src: absent}]}", "absent is none"),
        ("{overlay: 1, patches: [{task: a, skip: true, count: -1}]}", "`count` must be a number"),
        ("{overlay: 1, patches: [{task: a, set: {dest: b}}]}", "write `set: {args: {dest: ...}}`"),
        ("{overlay: 1, patches: [{task: {args: {a: b}}, skip: true}]}", "`module` is missing"),
        ("{overlay: 1, patches: [{lookup: pipe, merge: {a: b}}]}", "`select` is missing"),
    ];
    for (overlay, complaint) in cases {
        let project = Project::playbook("- hosts: all").file("overlay.yml", overlay);
        refuses_before_the_run(&project).complains(complaint).complains("overlay.yml:1");
    }
}

fn the_configuration_and_the_environment_name_overlays() {
    let project = installer("- {role: app, file: tasks/main.yml, replace: theirs, with: mine}")
        .file("roles/app/tasks/main.yml", "- debug: msg=theirs")
        .file(
            "second.yml",
            "{overlay: 1, patches: [{role: app, file: tasks/main.yml, replace: mine, with: both}]}",
        );
    project
        .shell("RPLAY_OVERLAYS=overlay.yml:second.yml \"$RPLAY\" site.yml -i hosts")
        .succeeds()
        .prints("both");
    let project =
        project.file("own.cfg", "[rplay]\noverlays = overlay.yml\n").env("ANSIBLE_CONFIG", "own.cfg");
    project.rplay("site.yml -i hosts").succeeds().prints("mine");
    project.rplay("site.yml -i hosts --overlay second.yml").succeeds().prints("both");
    run(&project, "").succeeds().prints("mine");
    project.rplay("adhoc all -i hosts -m ping").succeeds().never_says("warning");
}
