//! Patches to what a template renders.

use super::{installer, refuses_before_the_run, run};
use crate::support::{Project, Test, test};

pub const TESTS: &[Test] = &[
    test!(merges_and_leaves_the_rest_as_spelled),
    test!(patches_apply_in_order_with_the_tasks_variables),
    test!(json_stays_json_and_line_ends_stay),
    test!(a_wrong_selection_names_the_candidates),
    test!(removing_from_a_missing_item_fails),
    test!(diff_stays_within_no_log),
    test!(a_list_can_be_added_to),
    test!(a_new_volume_with_a_close_name_is_a_warning),
];

const UNTOUCHED: &str = "# A comment\nkind:   Service   # odd spacing\nmetadata: {name: 'web'}\n";

fn manifests(patches: &str) -> Project {
    let deployment = r#"--- # the deployment
kind: Deployment
metadata: {name: "{{ 'web' }}", labels: {old: x}}
spelled: [0644, 1:30, "1e3", 'y', !Ref other]
volumes:
  - {name: key, secret: {name: s}}
  - {name: cache, emptyDir: {}}
  - {name: logs, emptyDir: {}}
args: [a, b]
"#;
    installer(patches)
        .file("roles/app/tasks/main.yml", "- template: {src: app.j2, dest: '{{ playbook_dir }}/out'}")
        .file("roles/app/templates/app.j2", &format!("{UNTOUCHED}{deployment}"))
}

fn merges_and_leaves_the_rest_as_spelled() {
    let project = manifests(
        r#"
        - role: app
          template: app.j2
          select: {kind: [StatefulSet, Deployment], name: "w*"}
          merge:
            metadata: {labels: {old: null, "{{ inventory_hostname }}": "1e3"}}
            volumes:
              - {name: key, secret: null, configMap: {name: "{{ overlay_document.volumes[0].secret.name }}"}}
              - {name: logs, $patch: delete}
              - {name: new}
            args: [n]
        - {role: app, template: app.j2, append: {kind: Route, port: 80}}
        "#,
    );
    run(&project, "").succeeds().never_says("warning");
    let patched = r#"--- # the deployment
kind: Deployment
metadata:
  name: "web"
  labels:
    local: "1e3"
spelled:
- 0644
- 1:30
- "1e3"
- 'y'
- !Ref other
volumes:
- name: key
  configMap:
    name: s
- name: cache
  emptyDir: {}
- name: new
args:
- "n"
---
kind: Route
port: 80
"#;
    assert_eq!(project.read("out"), format!("{UNTOUCHED}{patched}"));
}

fn patches_apply_in_order_with_the_tasks_variables() {
    let tasks = "- {debug: {msg: \"{{ lookup('template', 'a.j2') | from_yaml | to_json }}\"}, loop: [1, 2]}";
    let project =
        installer("- {role: app, template: a.j2, merge: {a: '{{ item }}', b: first}, when: item == 2}")
            .file("second.yml", "{overlay: 1, patches: [{role: app, template: a.j2, merge: {b: second}}]}")
            .file("roles/app/tasks/main.yml", tasks)
            .file("roles/app/templates/a.j2", "a: 0\n");
    let run = run(&project, "--overlay second.yml").succeeds();
    run.prints(r#"{\"a\": 0, \"b\": \"second\"}"#).prints(r#"{\"a\": 2, \"b\": \"second\"}"#);
}

fn json_stays_json_and_line_ends_stay() {
    let tasks = r#"- template: {src: app.j2, dest: '{{ playbook_dir }}/out', newline_sequence: "\r\n"}"#;
    let project = manifests("- {role: app, template: app.j2, merge: {b: [true]}}")
        .file("roles/app/tasks/main.yml", tasks)
        .file("roles/app/templates/app.j2", "{\"a\": {{ 1 }}}\n");
    run(&project, "").succeeds();
    assert_eq!(project.read("out"), "{\r\n  \"a\": 1,\r\n  \"b\": [\r\n    true\r\n  ]\r\n}\r\n");
}

fn a_wrong_selection_names_the_candidates() {
    let selecting = |select: &str| {
        manifests(&format!("- {{name: Mine, role: app, template: app.j2, {select}, merge: {{a: 1}}}}"))
    };
    refuses_before_the_run(&selecting("select: {kind: Deploymnt}"))
        .complains("\"Mine\" finds no Deploymnt")
        .complains("nearest: Deployment");
    let project = selecting("select: {kind: Deployment, name: api}");
    run(&project, "")
        .exits(2)
        .complains("finds no Deployment named `api`")
        .complains("nearest: Deployment `web`");
    assert!(!project.path("out").exists());
    run(&selecting("select: {name: web}"), "").exits(2).complains("should match once, but matches 2 times");
    run(&selecting("select: {name: web}, count: all"), "").succeeds();
}

fn removing_from_a_missing_item_fails() {
    let merging = |changes: &str| {
        manifests(&format!(
            "- {{role: app, template: app.j2, select: {{kind: Deployment}}, merge: {changes}}}"
        ))
    };
    run(&merging("{volumes: [{name: keys, secret: null}]}"), "")
        .exits(2)
        .complains("finds no item named `keys` in `volumes`")
        .complains("nearest: `key`");
    run(&merging("{arg: null}"), "")
        .succeeds()
        .complains("removes `arg`, which is not there")
        .complains("`args`");
}

fn diff_stays_within_no_log() {
    let project = manifests(
        "- {role: app, template: app.j2, select: {kind: Service}, merge: {token: '{{ 6 * 7000 }}'}}",
    );
    let with_keyword = |project: Project, keyword: &str| {
        project.file(
            "roles/app/tasks/main.yml",
            &format!("- {{set_fact: {{a: \"{{{{ lookup('template', 'app.j2') }}}}\"}}, {keyword}}}"),
        )
    };
    let project = with_keyword(project, "no_log: false");
    run(&project, "--diff").succeeds().prints("+token: 42000").never_says("-kind");
    run(&project, "").succeeds().never_says("42000");
    let project = with_keyword(project, "no_log: true");
    run(&project, "--diff").succeeds().prints("the difference is hidden").never_says("42000");
    run(&with_keyword(project, "diff: false"), "--diff").succeeds().never_says("42000");
}

fn a_list_can_be_added_to() {
    let project = manifests(
        "- {role: app, template: app.j2, select: {kind: Deployment}, merge: {args: [$patch: append, c], new: [$patch: append, d]}}",
    );
    run(&project, "").succeeds();
    assert!(project.read("out").ends_with("args:\n- a\n- b\n- c\nnew:\n- d\n"), "{}", project.read("out"));
}

fn a_new_volume_with_a_close_name_is_a_warning() {
    let adding = |name: &str| {
        let merge = format!("merge: {{volumes: [{{name: {name}, emptyDir: {{}}}}]}}");
        run(
            &manifests(&format!("- {{role: app, template: app.j2, select: {{kind: Deployment}}, {merge}}}")),
            "",
        )
        .succeeds()
    };
    adding("log").complains("adds `log` to `volumes`, which has `logs`");
    adding("web-cache").complains("which has `cache`");
    adding("certificates").never_says("warning");
}
