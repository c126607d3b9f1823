//! No password, and no vaulted value under `no_log`, reaches any output, log, event or argument list.

use crate::support::{Project, Test, test};

pub const TESTS: &[Test] = &[
    test!(no_log_holds_in_every_layout_and_at_every_verbosity),
    test!(a_failure_under_no_log_says_what_kind_and_where),
    test!(a_broken_vault_file_is_not_quoted),
    test!(passwords_are_in_no_output_and_no_argument_list).in_lab("--hosts 1 --flavor nopython"),
];

const SECRET: &str = "hunter2";

/// Each task is a way in which a value could get out.
const LEAKY: &str = r#"
    - hosts: all
      gather_facts: false
      vars_files: [vault.yml]
      ignore_errors: true
      tasks:
        - no_log: true
          block:
            - debug: var=token
            - debug: msg={{ token }} verbosity=9
            - debug: var=nope[token]
            - debug: msg={{ {}[token] }}
            - debug: msg={{ token | int(base=token) + token }}
            - set_fact: {copy: "{{ token }}", "{{ token }}": "yes"}
            - assert: {that: token == 1, fail_msg: "{{ token }}"}
            - fail: msg={{ item }}
              loop: ["{{ token }}"]
            - fail: msg={{ item }}
              loop: ["{{ token }}"]
              when: false
            - fail: msg=x
              loop: "{{ token }}"
            - shell: echo {{ token }}; echo {{ token }} >&2; exit 3
              retries: 1
              delay: 0
            - command: echo {{ token }}
              async: 60
              poll: 1
            - command: "{{ token }}"
              environment: {TOKEN: "{{ token }}"}
            - copy: content={{ token }} dest=copied
            - lineinfile: path=copied line={{ token }}2
            - file: path=absent/{{ token }} mode={{ token }}
            - copy: src={{ token }} dest=x
            - debug: msg={{ lookup('file', token) }}
            - debug: msg={{ lookup('file', token, errors='warn') }}
            - include_vars: vault.yml
            - include_tasks: empty.yml
              loop: ["{{ token }}"]
            - command: echo hunter2 is written out
              failed_when: true
              ignore_errors: false
"#;

fn with_vault(playbook: &str, contents: &str) -> Project {
    let project =
        Project::playbook(playbook).file("vault.yml", contents).file("password", "vault-password\n");
    let project = project.env("ANSIBLE_VAULT_PASSWORD_FILE", "password");
    project.rplay("vault encrypt vault.yml").succeeds();
    project
}

fn no_log_holds_in_every_layout_and_at_every_verbosity() {
    let project = with_vault(LEAKY, "token: hunter2\n")
        .file("empty.yml", "[]")
        .env("ANSIBLE_LOG_PATH", "log")
        .env("ANSIBLE_DISPLAY_ARGS_TO_STDOUT", "1")
        .env("AWX_ISOLATED_DATA_DIR", "artifacts");
    let layouts =
        [("default", ""), ("default", "-vvvvvv"), ("json", "-v"), ("minimal", "-v"), ("awx_display", "-vvv")];
    for (layout, verbosity) in layouts {
        let flags = format!("{verbosity} --diff --live --profile --events events");
        let script =
            format!("rm -f copied; ANSIBLE_STDOUT_CALLBACK={layout} \"$RPLAY\" site.yml -i hosts {flags}");
        project.shell(&script).exits(2).prints("censored").never_says(SECRET).never_says("vault-password");
        assert!(project.read("copied").contains(SECRET));
        project.shell("cat log events artifacts/job_events/*").prints("censored").never_says(SECRET);
    }
}

fn a_failure_under_no_log_says_what_kind_and_where() {
    for (task, kind) in
        [("command: ls hunter2", "exited with status 2"), ("debug: msg={{ hunter2 }}", "undefined")]
    {
        let playbook =
            format!("- hosts: all\n  gather_facts: false\n  tasks:\n    - {task}\n      no_log: true\n");
        let run = Project::playbook(&playbook).rplay("site.yml -i hosts").exits(2);
        run.complains(kind).complains("site.yml:4").never_says(SECRET);
    }
}

fn a_broken_vault_file_is_not_quoted() {
    let project = with_vault("- {hosts: all, vars_files: [vault.yml]}", "token: \"hunter2\" : [\n");
    project.rplay("site.yml -i hosts -vvv").exits(4).complains("vault.yml:1").never_says(SECRET);
}

fn passwords_are_in_no_output_and_no_argument_list() {
    // The lab's hosts share the controller's process table, so this lists both machines' processes.
    let playbook = r#"
        - hosts: all
          gather_facts: false
          become: true
          tasks:
            - shell: id -un; cat /proc/[0-9]*/cmdline | tr '\0' ' '
              register: seen
            - debug: var=seen.stdout
            - assert: {that: "seen.stdout is search('^root') and 'sudo' in seen.stdout"}
    "#;
    let project =
        Project::playbook(playbook).file("right", "lab-password\n").file("wrong", "wrong-password\n");
    let project = project.env("ANSIBLE_LOG_PATH", "log");
    let by_password = "-u ops --ssh-common-args '-o PubkeyAuthentication=no' -vvvvvv --live --events events";
    for (login, escalation, code) in [("right", "right", 0), ("right", "wrong", 2), ("wrong", "right", 4)] {
        let files = format!("--connection-password-file {login} --become-password-file {escalation}");
        let run = project.rplay(&format!("site.yml -i hosts {by_password} {files}")).exits(code);
        for output in [run, project.shell("cat log events").succeeds()] {
            output.never_says("lab-password").never_says("wrong-password");
        }
    }
}
