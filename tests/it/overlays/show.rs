//! `rplay overlay show`.

use super::installer;
use crate::support::{Project, Run, Test, test};

pub const TESTS: &[Test] = &[
    test!(templates_are_rendered_with_what_is_known),
    test!(tasks_text_and_variables_are_shown_as_diffs),
    test!(a_patch_that_does_not_fit_is_an_error),
    test!(a_template_that_no_task_would_use_is_shown_too),
    test!(secrets_are_masked),
    test!(omit_drops_out_where_it_does_in_the_run),
];

const TEMPLATE: &str = "kind: Deployment
metadata: {name: '{{ name }}'}
spec: {image: '{{ image }}', token: '{{ token | default(\"none\") }}', replicas: 1}
";

fn show(project: &Project, flags: &str) -> Run {
    project.rplay(&format!("overlay show site.yml -i hosts --overlay overlay.yml {flags}"))
}

fn with_template(patch: &str, tasks: &str) -> Project {
    installer(&format!(
        "- {{name: Scale, role: app, template: app.j2, merge: {{spec: {{replicas: 3}}}}, {patch}}}"
    ))
    .file("hosts", "far ansible_connection=ssh ansible_ssh_executable=./connect")
    .file("roles/app/tasks/main.yml", tasks)
    .file("roles/app/defaults/main.yml", "{name: web, image: nginx}")
    .file("roles/app/templates/app.j2", TEMPLATE)
}

fn templates_are_rendered_with_what_is_known() {
    let tasks = r#"
        - {command: touch ran, register: found}
        - set_fact: {name: "{{ name }}-1", image: "{{ found.stdout }}:{{ ansible_facts.os.major }}:{{ ansible_facts.os.minor }}"}
        - set_fact: {token: "{{ lookup('pipe', 'touch ran') }}"}
        - {include_tasks: "{{ item }}", loop: [deploy.yml]}
        "#;
    let project = with_template("select: {name: web-1}", tasks)
        .file("roles/app/tasks/deploy.yml", "- template: {src: app.j2, dest: /etc/app}");
    show(&project, "--diff --become")
        .succeeds()
        .prints("-  replicas: 1\n+  replicas: 3")
        .prints("<found.stdout>:<ansible_facts.os.major>:<ansible_facts.os.minor>")
        .prints("Not known before the run: `ansible_facts`, `found`, `lookup pipe`")
        .never_says("PLAY");
    assert!(!project.path("ran").exists());
}

fn tasks_text_and_variables_are_shown_as_diffs() {
    let patches = "
        - {role: app, task: Wipe, skip: true, when: ansible_facts.system == 'Linux'}
        - {role: app, task: Start, set: {retries: 3}}
        - {role: app, task: Start, before: [debug: {msg: '{{ port }}'}]}
        - {role: app, file: files/unused, replace: old, with: new}
        - {vars: {port: 81}}
        - {role: app, task: Gone, skip: true, when: false}";
    let project = installer(patches)
        .file("roles/app/tasks/main.yml", "- {name: Wipe, ping: }\n- {name: Start, ping: }")
        .file("roles/app/files/unused", "old\n");
    show(&project, "")
        .succeeds()
        .prints("only the run can tell")
        .prints("+  when: \"false\"")
        .prints("+  retries: 3")
        .prints("+- debug:\n+    msg: \"{{ port }}\"\n - name: Start")
        .prints("-old\n+new")
        .prints("+port: 81")
        .prints("Its `when` is false");
}

fn a_patch_that_does_not_fit_is_an_error() {
    let task = "- template: {src: app.j2, dest: /etc/app}";
    show(&with_template("select: {name: api}", task), "").exits(4).complains("nearest: Deployment `web`");
    let unsure = with_template(
        "select: {name: api}",
        &format!("- set_fact: {{name: '{{{{ ansible_hostname }}}}'}}\n{task}"),
    );
    show(&unsure, "").succeeds().prints("Only the run can tell whether it fits").prints("`ansible_hostname`");
}

fn a_template_that_no_task_would_use_is_shown_too() {
    let project =
        with_template("count: 1", "- {template: {src: app.j2, dest: /etc/app}, when: cluster is defined}");
    show(&project, "").succeeds().prints("No task is known to use the file").prints("+  replicas: 3");
}

fn secrets_are_masked() {
    let task = "- {template: {src: app.j2, dest: /etc/app}, no_log: true}";
    show(&with_template("count: 1", task), "-e token=hunter2")
        .succeeds()
        .prints("+  replicas: 3")
        .never_says("hunter2");
    show(&with_template("no_log: true", task), "")
        .succeeds()
        .prints("the difference is hidden")
        .never_says("replicas");
    let project = with_template("count: 1", "- template: {src: app.j2, dest: /etc/app}")
        .file("roles/app/vars/main.yml", "token: hunter2")
        .file("key", "key");
    project.rplay("vault encrypt --vault-password-file key roles/app/vars/main.yml").succeeds();
    show(&project, "--vault-password-file key").succeeds().prints("+  replicas: 3").never_says("hunter2");
}

fn omit_drops_out_where_it_does_in_the_run() {
    let tasks = "
        - set_fact: {fact: {a: 1, b: '{{ omit }}'}}
        - template: {src: app.j2, dest: /etc/app}
          loop: [mode: '{{ omit }}']
          vars: {image: 'fact-{{ fact | length }}-item-{{ item | length }}'}";
    let project = with_template("count: 1", tasks);
    show(&project, "").succeeds().prints("fact-1-item-0");
    show(&project, "--compat 2.18").succeeds().prints("fact-1-item-1");
}
