//! What a task may do and show: results that are hidden unasked, `no_log` across threads, cancellation,
//! and old behaviour that stays within its play or role.

use rustix::process::Signal;

use crate::support::machines::{Running, eventually, processes};
use crate::support::{Need, Project, Test, on_host, test};

const PYTHON: &[Need] = &[Need::Peer("ansible-2.21")];

pub const TESTS: &[Test] = &[
    test!(variables_from_a_vault_are_hidden_in_every_layout),
    test!(a_result_that_python_marks_is_hidden).needs(PYTHON),
    test!(no_log_hides_what_python_prints_and_renders).needs(PYTHON),
    test!(no_log_hides_the_warnings_of_files_and_groups),
    test!(a_signal_ends_a_lookup),
    test!(a_timeout_ends_a_lookup_and_writes_nothing).in_lab("--hosts 1"),
    test!(a_timeout_ends_a_python_filter).needs(PYTHON),
    test!(old_syntax_marks_only_its_own_role),
    test!(invocation_is_there_only_for_a_template_that_needs_it),
];

fn playbook(tasks: &str) -> Project {
    Project::playbook(&format!("- {{hosts: all, gather_facts: false, tasks: [{tasks}]}}"))
}

fn is_running(command: &str) -> bool {
    processes().iter().any(|(_, line)| line.trim_end() == command)
}

fn variables_from_a_vault_are_hidden_in_every_layout() {
    let project = playbook(
        "include_vars: vars/vault.yml, {include_vars: '{{ item }}', loop: [vars/vault.yml]}, include_vars: {dir: vars},
         include_vars: vars/plain.yml, assert: {that: token | length == 7}",
    )
    .file("vars/vault.yml", "token: hunter2\n")
    .file("vars/plain.yml", "colour: turquoise\n")
    .file("password", "vault-password\n")
    .env("ANSIBLE_VAULT_PASSWORD_FILE", "password");
    project.rplay("vault encrypt vars/vault.yml").succeeds();
    for layout in ["default", "minimal", "oneline", "json"] {
        let run =
            format!("ANSIBLE_STDOUT_CALLBACK={layout} \"$RPLAY\" site.yml -i hosts -vvv --events events");
        project.shell(&run).succeeds().never_says("hunter2").prints("turquoise");
        assert!(!project.read("events").contains("hunter2"));
    }
}

fn a_result_that_python_marks_is_hidden() {
    let project = playbook("{token: {}, register: it}, assert: {that: it.token | length == 7}, own: {}")
        .with_peers(&["ansible-2.21"])
        .file(
            "action_plugins/token.py",
            r#"
            from ansible.plugins.action import ActionBase

            class ActionModule(ActionBase):
                def run(self, tmp=None, task_vars=None):
                    return {"token": "hunter2", "warnings": ["hunter2 is weak"], "_ansible_no_log": True}
            "#,
        )
        .file(
            "library/own",
            "#!/bin/sh\n# WANT_JSON\necho '{\"key\": \"hunter2\", \"_ansible_no_log\": true}'\n",
        );
    project.rplay("site.yml -i hosts -v").succeeds().never_says("hunter2");
}

fn no_log_hides_what_python_prints_and_renders() {
    let project =
        playbook("{set_fact: {copy: '{{ token | traced }}'}, no_log: true}, {render: {}, no_log: true}")
            .with_peers(&["ansible-2.21"])
            .file(
                "vars.yml",
                "token: hunter2\nlogin: \"{{ lookup('pipe', 'false ' ~ token, errors='warn') }}\"\n",
            )
            .file(
                "filter_plugins/site.py",
                r#"
            class FilterModule:
                def filters(self):
                    return {"traced": print}
            "#,
            )
            .file(
                "action_plugins/render.py",
                r#"
            from ansible.plugins.action import ActionBase

            class ActionModule(ActionBase):
                def run(self, tmp=None, task_vars=None):
                    return {"value": self._templar.template(task_vars["login"])}
            "#,
            );
    project
        .rplay("site.yml -i hosts -e @vars.yml")
        .succeeds()
        .never_says("hunter2")
        .complains("hides a warning");
}

fn no_log_hides_the_warnings_of_files_and_groups() {
    let project = playbook(
        "{include_vars: twice.yml, no_log: true}, {add_host: {name: new, groups: '{{ token }}-x'}, no_log: true}",
    );
    let project = project.file("twice.yml", "token: hunter2\ntoken: hunter2\n");
    project.rplay("site.yml -i hosts").succeeds().never_says("hunter2").complains("hides a warning");
}

fn a_signal_ends_a_lookup() {
    let project = playbook(
        "debug: {msg: \"{{ lookup('pipe', 'exec sleep 611', errors='ignore') }}\"}, command: touch next",
    );
    let rplay = Running::start(&project, "site.yml -i hosts");
    eventually("the lookup waits", || is_running("sleep 611"));
    rplay.signal(Signal::TERM);
    rplay.finish().exits(99).never_says("ok: [local]");
    eventually("the lookup is gone", || !is_running("sleep 611"));
    assert!(!project.path("next").exists());
}

fn a_timeout_ends_a_lookup_and_writes_nothing() {
    let project = playbook("{template: {src: slow.j2, dest: /srv/slow}, timeout: 1}")
        .file("slow.j2", "{{ lookup('pipe', 'sleep 612; true', errors='ignore') }}");
    project.rplay("site.yml -i hosts").exits(2).prints("Timed out after 1 second");
    eventually("the lookup is gone", || !is_running("sleep 612"));
    assert!(!on_host("host1", "/srv/slow").exists());
}

fn a_timeout_ends_a_python_filter() {
    let project = playbook("{assert: {that: 613 | sleep}, timeout: 1}").with_peers(&["ansible-2.21"]).file(
        "filter_plugins/site.py",
        r#"
        import time

        class FilterModule:
            def filters(self):
                return {"sleep": time.sleep}
        "#,
    );
    project.rplay("site.yml -i hosts").exits(2).prints("Timed out after 1 second");
}

/// ansible-core 2.21 fails each `debug` and goes on. An older release ran it.
fn old_syntax_marks_only_its_own_role() {
    let task =
        |name: &str| format!("- {{debug: {{msg: ran {name}}}, when: '[1] | length', ignore_errors: true}}\n");
    let project = Project::playbook(&format!(
        "- hosts: all\n  gather_facts: false\n  roles: [old, sibling]\n  tasks:\n  {}",
        task("parent")
    ))
    .file(
        "roles/old/tasks/main.yml",
        &(task("old") + "- include_role: {name: child}\n- {ping: , sudo: false}\n"),
    )
    .file("roles/child/tasks/main.yml", &task("child"))
    .file("roles/sibling/tasks/main.yml", &task("sibling"));
    let run = project.rplay("site.yml -i hosts").succeeds().recaps("local", "ignored=2");
    run.prints("\"ran old\"")
        .prints("\"ran child\"")
        .never_says("\"ran sibling\"")
        .never_says("\"ran parent\"");
}

fn invocation_is_there_only_for_a_template_that_needs_it() {
    let project = playbook(
        "{stat: {path: '{{ item }}'}, loop: [/etc/hosts], register: found},
         assert: {that: [found.results.0.invocation is undefined, \"'invocation' not in found.results.0\"]},
         debug: {msg: '<{{ found.results.0.invocation.module_args.path | basename }}>'},
         debug: {msg: \"<{{ found.results | map(attribute='invocation.module_args.path') | join }}>\"}",
    );
    project
        .rplay("site.yml -i hosts")
        .succeeds()
        .prints("<hosts>")
        .prints("</etc/hosts>")
        .complains("`invocation`");
    project.rplay("site.yml -i hosts --strict").exits(2);
}
