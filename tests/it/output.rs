//! What a run prints, beside what Ansible prints.

use crate::support::{Need, Project, Run, Test, peer, test};

const ANSIBLE: &[Need] = &[Need::Peer("ansible-2.21")];

pub const TESTS: &[Test] = &[
    test!(the_default_layout_is_ansibles).needs(ANSIBLE),
    test!(diffs_are_ansibles).needs(ANSIBLE),
    test!(colours_and_verbose_results_are_ansibles).needs(ANSIBLE),
    test!(yaml_results_and_markers_are_ansibles).needs(ANSIBLE),
    test!(hidden_results_hide_their_banners_as_in_ansible).needs(ANSIBLE),
    test!(adhoc_layouts_are_ansibles).needs(ANSIBLE),
    test!(an_error_is_shown_once_for_all_hosts),
    test!(a_warning_is_shown_once),
    test!(a_failed_command_is_readable),
    test!(the_log_has_the_output_without_colours),
    test!(the_log_can_be_more_verbose_than_the_screen),
    test!(steps_can_be_answered_from_a_pipe),
    test!(a_closed_pipe_does_not_stop_the_run),
    #[cfg(target_os = "linux")]
    test!(output_that_cannot_be_written_is_an_error),
];

/// Every kind of line, from tasks whose results hold nothing that varies.
const EVERY_KIND_OF_LINE: &str = r#"
    - hosts: nobody
    - name: Every kind of line, 日本語
      hosts: local
      gather_facts: false
      tasks:
        - debug: {msg: {b: "é\nx", a: [1, {}, [], null, 1.5]}}
        - debug: var=item
          loop: [a, {k: v}]
        - debug: var=nope
        - debug: msg=quiet verbosity=2
        - debug: msg={{ item }}
          loop: [1, 2]
          when: item == 2
        - debug: msg=never
          loop: []
        - debug: msg=hidden
          no_log: true
          loop: [1]
        - assert: {that: true}
          loop: [1]
        - assert: {that: 1 == 2}
          ignore_errors: true
        - fail:
          loop: [1]
          ignore_errors: true
        - set_fact: a=1
          delegate_to: localhost
        - set_fact: a=1
          when: false
        - include_tasks: included.yml
          loop: [1]
        - set_stats: {data: {a: 1, b: {c: 2}}}
          changed_when: true
          notify: Handler
        - meta: flush_handlers
        - name: A name that is too long for its banner to have more than the least number of stars
          fail: msg=end
      handlers:
        - name: Handler
          debug:
"#;

fn every_kind_of_line() -> Project {
    Project::playbook(EVERY_KIND_OF_LINE)
        .file("included.yml", "- debug: msg=included")
        .file("ansible.cfg", "")
}

/// Ansible mixes its own wording of errors into standard output; rplay's goes to standard error.
fn without_error_reports(output: &str) -> String {
    let mut in_report = false;
    let is_kept = |line: &&str| {
        let is_result = ["fatal: ", "failed: ", "task path: ", "local | "].iter().any(|it| line.contains(it));
        in_report = line.contains("[ERROR]: ") || (in_report && !is_result);
        !in_report && !line.contains(" as config file")
    };
    output.split_inclusive('\n').filter(is_kept).collect()
}

#[track_caller]
fn assert_same(project: &Project, ansible: &str, rplay: &str, arguments: &str) {
    let theirs = project.shell(&format!("{} {arguments}", peer("ansible-2.21").join(ansible).display()));
    let ours = project.rplay(&format!("{rplay} {arguments}"));
    let (expected, actual) = (without_error_reports(&theirs.stdout), without_error_reports(&ours.stdout));
    let difference = similar::TextDiff::from_lines(&expected, &actual).unified_diff().to_string();
    assert!(!expected.is_empty() && expected == actual, "{difference}\n{}\n{}", theirs.stderr, ours.stderr);
    assert_eq!(theirs.code, ours.code);
}

#[track_caller]
fn assert_same_playbook(project: &Project, flags: &str) {
    assert_same(project, "ansible-playbook", "", &format!("site.yml -i hosts {flags}"));
}

fn the_default_layout_is_ansibles() {
    assert_same_playbook(&every_kind_of_line().env("ANSIBLE_SHOW_CUSTOM_STATS", "1"), "");
}

fn diffs_are_ansibles() {
    let edits = r#"
        - hosts: local
          gather_facts: false
          vars: {ansible_python_interpreter: /usr/bin/python3}
          tasks:
            - copy: {content: "x\ny\na\nb\nc", dest: "{{ playbook_dir }}/old"}
            - replace: {path: old, regexp: '\d', replace: n}
            - file: {path: old, state: absent}
            - git: {repo: "{{ playbook_dir }}", dest: "{{ playbook_dir }}/clone"}
    "#;
    let project = Project::playbook(edits).file("old", "a\n1\nb\n2\nc\nx\ny\n");
    project
        .shell("git init -q && git -c user.name=a -c user.email=a@b commit -qm a --allow-empty")
        .succeeds();
    assert_same_playbook(&project.env("ANSIBLE_FORCE_COLOR", "1"), "--check --diff");
}

fn colours_and_verbose_results_are_ansibles() {
    let project = every_kind_of_line().env("ANSIBLE_FORCE_COLOR", "1").env("ANSIBLE_COLOR_OK", "rgb052");
    assert_same_playbook(&project, "-v");
}

fn yaml_results_and_markers_are_ansibles() {
    let settings = "
        [defaults]
        callback_result_format = yaml
        check_mode_markers = true
        show_per_host_start = true
        show_task_path_on_failure = true
    ";
    assert_same_playbook(&every_kind_of_line().file("ansible.cfg", settings), "--check");
}

fn hidden_results_hide_their_banners_as_in_ansible() {
    let settings = "[defaults]\ndisplay_ok_hosts = false\ndisplay_skipped_hosts = false\n";
    assert_same_playbook(&every_kind_of_line().file("ansible.cfg", settings), "");
}

fn adhoc_layouts_are_ansibles() {
    let project = Project::new().env("ANSIBLE_PYTHON_INTERPRETER", "/usr/bin/python3");
    for task in ["-m shell -a 'echo a; echo b >&2'", "-m debug", "-m fail", "-o -a 'seq 2'", "-o -m ping"] {
        assert_same(&project, "ansible", "adhoc", &format!("local -i hosts {task}"));
    }
}

fn on_two_hosts(tasks: &str) -> Run {
    Project::playbook("- hosts: all\n  gather_facts: false\n  tasks: [import_tasks: tasks.yml]\n")
        .file("tasks.yml", tasks)
        .file("port.j2", "# The port\nlisten = {{ etcd_port }}\n")
        .rplay("site.yml -i one,two -c local")
}

fn an_error_is_shown_once_for_all_hosts() {
    let run = on_two_hosts("- name: Write it\n  template: src=port.j2 dest=port\n")
        .exits(2)
        .complains("(on one, two)")
        .complains("--> port.j2:2")
        .complains("2 | listen = {{ etcd_port }}")
        .complains("= in task \"Write it\", tasks.yml:1");
    assert_eq!(run.stderr.matches("error:").count(), 1, "{run}");
}

fn a_warning_is_shown_once() {
    let run = on_two_hosts("- debug: var=nope\n  loop: [1, 2]\n").succeeds();
    assert_eq!(run.stderr.matches("warning:").count(), 1, "{run}");
}

fn a_failed_command_is_readable() {
    let run = on_two_hosts("- shell: seq 100; printf 'no \\033[2Jroom\\n' >&2; exit 3\n")
        .exits(2)
        .complains("error: the command exited with code 3 (on one, two)")
        .complains("(85 earlier lines)")
        .complains("no \\x1b[2Jroom");
    assert!(run.stderr.lines().any(|line| line.trim() == "100"), "{run}");
}

fn the_log_has_the_output_without_colours() {
    let project = every_kind_of_line().env("ANSIBLE_LOG_PATH", "run.log").env("ANSIBLE_FORCE_COLOR", "1");
    project.rplay("site.yml -i hosts").exits(2);
    let log = project.read("run.log");
    for expected in
        [" n=ansible INFO| PLAY RECAP **", " ERROR| fatal: [local]: FAILED!", " WARNING| warning: "]
    {
        assert!(log.contains(expected) && !log.contains('\x1b'), "no {expected:?} in:\n{log}");
    }
}

fn the_log_can_be_more_verbose_than_the_screen() {
    let project = Project::playbook("- {hosts: all, gather_facts: false, tasks: [meta: noop]}")
        .env("ANSIBLE_LOG_PATH", "run.log");
    project.rplay("site.yml -i hosts").succeeds();
    assert!(!project.read("run.log").contains("META:"));
    let project = project.env("ANSIBLE_LOG_VERBOSITY", "2");
    assert!(!project.rplay("site.yml -i hosts").succeeds().stdout.contains("META:"));
    assert!(project.read("run.log").contains(" INFO| META: noop"));
}

fn steps_can_be_answered_from_a_pipe() {
    let project = Project::playbook("- {hosts: all, gather_facts: false, tasks: [fail: , debug: , debug: ]}");
    let run = project.shell("printf 'n\\nc\\n' | \"$RPLAY\" site.yml -i hosts --step");
    run.succeeds().recaps("local", "ok=2 failed=0");
}

fn a_closed_pipe_does_not_stop_the_run() {
    let playbook = "
        - hosts: all
          gather_facts: false
          tasks:
            - shell: until test -e closed; do sleep 0.05; done
            - command: touch finished
    ";
    let project = Project::playbook(playbook);
    let script =
        r#"{ "$RPLAY" site.yml -i hosts; echo "exit $?" >&2; } | { read -r _; exec <&-; touch closed; }"#;
    project.shell(script).complains("cannot write to standard output").complains("exit 0");
    assert!(project.path("finished").exists());
}

#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_an_error() {
    let project =
        Project::playbook("- {hosts: all, gather_facts: false, tasks: [ping: , command: touch finished]}");
    let project = project.file("words", "words\n").env("ANSIBLE_VAULT_PASSWORD_FILE", "words");
    project.rplay("vault encrypt words --output sealed").succeeds();
    for arguments in [
        "site.yml -i hosts",
        "site.yml -i hosts --list-tasks",
        "adhoc all -i hosts -m ping",
        "adhoc all -i hosts --list-hosts",
        "explain ansible_connection site.yml -i hosts",
        "inventory -i hosts --list",
        "lint site.yml",
        "vault encrypt words --output -",
        "vault decrypt sealed --output -",
        "vault view sealed",
        "vault encrypt_string key",
        "completions bash",
        "manual",
        "--help",
        "--version",
    ] {
        project
            .rplay(&format!("{arguments} >/dev/full"))
            .exits(1)
            .complains("cannot write to standard output");
    }
    assert!(project.path("finished").exists());
    project.rplay("vault view sealed 1<words").exits(1);
    project.rplay("site.yml -i hosts --events /dev/full").exits(1).complains("cannot write the events");
}
