//! `rplay overlay export`.

use super::{installer, run};
use crate::support::{Project, Run, Test, test};

pub const TESTS: &[Test] = &[
    test!(the_exported_tree_runs_as_the_overlay_does),
    test!(tasks_in_a_playbook_or_in_brackets_are_written_too),
    test!(what_cannot_be_written_out_is_an_error),
];

fn export(project: &Project) -> Run {
    project.rplay("overlay export site.yml -i hosts --overlay overlay.yml --into out")
}

const TASKS: &str = "# The vendor's comment
- name: One   # kept
  debug: msg=one
  tags: first

- block:
    # About two
    - name: Two
      debug: {msg: two}
    - name: Three
      debug:
        msg: |
          three
          # and more
- debug: {msg: \"{{ lookup('file', 'app.yml') }}\"}
";

fn the_exported_tree_runs_as_the_overlay_does() {
    let patches = "
        - {role: app, task: One, after: [{name: Mine, debug: {msg: !unsafe '{{ mine }}'}}]}
        - {role: app, task: Two, set: {args: {msg: changed}}}
        - {role: app, task: Three, skip: true, when: [quiet | bool, 1 == 1]}
        - {role: app, task: Mine, before: [debug: {msg: early}], when: quiet | bool}
        - {role: app, file: files/app.yml, merge: {host: '{{ inventory_hostname }}'}}
        - {role: app, file: files/new, new: true, content: new}";
    let project =
        installer(patches).file("roles/app/tasks/main.yml", TASKS).file("roles/app/files/app.yml", "a: 1\n");
    project.shell("ln -s roles/app/files/app.yml link && cp -R roles original").succeeds();
    export(&project).succeeds().prints("patched roles/app/tasks/main.yml");
    for flags in ["-e quiet=yes", "-e quiet=no", "-e quiet=yes --tags first"] {
        let messages = |run: Run| {
            run.succeeds().stdout.lines().filter(|line| line.contains("\"msg\"")).collect::<String>()
        };
        assert_eq!(
            messages(project.rplay(&format!("out/site.yml -i hosts {flags}"))),
            messages(run(&project, flags))
        );
    }
    let tasks = project.read("out/roles/app/tasks/main.yml");
    assert!(
        tasks.starts_with("# The vendor's comment\n- name: One   # kept\n") && tasks.contains("# About two"),
        "{tasks}"
    );
    assert_eq!(
        [project.read("out/link"), project.read("out/roles/app/files/new")],
        ["a: 1\nhost: local\n", "new"]
    );
    project.shell("diff -r roles original").succeeds();
    export(&project).exits(5).complains("is not an empty folder");
}

fn tasks_in_a_playbook_or_in_brackets_are_written_too() {
    let project = installer("- {task: Mine, replace: [debug: {msg: patched}]}")
        .file("site.yml", "- {name: Mine, hosts: all, gather_facts: false, tasks: [{name: Mine, fail: }]}");
    export(&project).succeeds();
    project.rplay("out/site.yml -i hosts").succeeds().prints("patched");
}

fn what_cannot_be_written_out_is_an_error() {
    let cases = [
        ("role: app, template: a.j2, merge: {a: 2}", "exist only once it is rendered"),
        ("vars: {b: 2}", "pass them with `-e`"),
        ("lookup: pipe, select: {kind: Pod}, merge: {a: 2}", "which is no file"),
        (
            "role: app, template: a.j2, replace: a, with: c, when: late.rc == 0",
            "only the run can decide its `when`",
        ),
        ("role: app, task: Ask, set: {no_log: true}, when: late is defined", "overwrite what it registers"),
        ("role: app, file: files/a.yml, merge: {a: '{{ item }}'}", "known before the run"),
        ("role: app, task: Ask, after: [import_tasks: extra.yml]", "extra.yml, which is beside the overlay"),
    ];
    for (patch, reason) in cases {
        let project = installer(&format!("- {{{patch}}}"))
            .file("roles/app/tasks/main.yml", "- {name: Ask, ping: , register: late}")
            .file("roles/app/templates/a.j2", "a: {{ b }}")
            .file("roles/app/files/a.yml", "a: 1")
            .file("mine/extra.yml", "- ping:");
        let run = project.shell("mv overlay.yml mine; ! \"$RPLAY\" overlay export site.yml -i hosts --overlay mine/overlay.yml --into out");
        run.succeeds().complains(reason);
        assert!(!project.path("out").exists());
    }
}
