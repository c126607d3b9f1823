//! `rplay explain`.

use crate::support::{Project, Test, test};

pub const TESTS: &[Test] = &[
    test!(lists_every_definition_and_the_winner),
    test!(knows_each_way_in_which_a_run_sets_a_variable),
    test!(hosts_that_fare_alike_share_a_section),
    test!(vaulted_values_stay_hidden_unless_asked_for),
    test!(runs_no_lookup_with_side_effects),
    test!(an_unknown_name_gets_a_suggestion),
];

/// Its hosts cannot be reached, as there is no `ssh` to run.
fn site() -> Project {
    let playbook = "
        - name: Web
          hosts: web
          vars:
            url: http://{{ inventory_hostname }}:{{ port }}
            token: \"{{ lookup('pipe', 'touch ran') }}\"
          roles: [web]
          tasks:
            - include_tasks: more.yml
    ";
    Project::playbook(playbook)
        .env("ANSIBLE_SSH_EXECUTABLE", "/nonexistent")
        .file("hosts", "[web]\nweb1 port=8081\nweb2\nweb3\n")
        .file("group_vars/web.yml", "# Ours\nport: 8080\n")
        .file("roles/web/defaults/main.yml", "port: 80\n")
        .file("roles/web/tasks/main.yml", "- name: Start\n  command: start\n")
        .file("more.yml", "- name: Probe\n  command: probe\n  vars: {port: 1}\n- set_fact: {port: 2}\n")
}

fn lists_every_definition_and_the_winner() {
    let expected = r#"Play "Web" on web1
  port = 8081
    in task "web : Start" (roles/web/tasks/main.yml:1) and 2 more
    wins  inventory host web1       hosts:2                        8081
          inventory group_vars web  group_vars/web.yml:2           8080
          role defaults             roles/web/defaults/main.yml:1  80
  port = 1
    in task "Probe" (more.yml:1)
    wins  task vars                 more.yml:3                     1
"#;
    let project = site();
    let run = project.rplay("explain port site.yml -i hosts -l web1").succeeds().prints(expected);
    run.prints("During the run, these set it:\n    set_fact in \"set_fact\", more.yml:4\n");
    let run = project.rplay("explain port site.yml -i hosts -l web1 -e port=9").succeeds();
    run.prints("  port = '9'\n").prints("wins  extra vars ").prints("more.yml:4 (in vain");
    project.rplay("explain url site.yml -i hosts -l web2").succeeds().prints("url = 'http://web2:8080'");
}

fn knows_each_way_in_which_a_run_sets_a_variable() {
    let project = Project::playbook(
        r#"
        - hosts: localhost
          gather_facts: false
          vars: {alias: fruit, more: {from_args: 1}, verb: set_fact, file: {file: extra.yml}}
          tasks:
            - {name: Setter, debug: {var: plain}, loop: [a], loop_control: {loop_var: plain}}
            - {name: Setter, debug: {var: position}, loop: [a], loop_control: {index_var: position}}
            - {name: Setter, debug: {var: fruit}, loop: [a], loop_control: {loop_var: "{{ alias }}"}}
            - {name: Setter, debug: {var: ansible_loop}, loop: [a], loop_control: {extended: true}}
            - {name: Setter, set_fact: {}, args: "{{ more }}"}
            - {name: Setter, action: "{{ verb }} by_template=1"}
            - {name: Setter, set_fact: {cacheable: true}, module_defaults: {set_fact: {by_default: 1}}}
            - {name: Setter, include_vars: {}, args: "{{ file }}"}
            - debug: {msg: "{{ [from_args, by_template, by_default, in_file] }}"}
        "#,
    )
    .file("extra.yml", "in_file: 1\n");
    project.rplay("site.yml -i localhost, -c local").succeeds().never_says("undefined");
    for name in
        ["plain", "position", "fruit", "ansible_loop", "from_args", "by_template", "by_default", "in_file"]
    {
        project.rplay(&format!("explain {name} site.yml -i localhost, >answer")).succeeds();
        let answer = project.read("answer");
        assert!(answer.matches("Setter").count() == 1 && !answer.contains("perhaps"), "{name}: {answer}");
    }
    project.rplay("explain cacheable site.yml -i localhost,").exits(1);
}

fn hosts_that_fare_alike_share_a_section() {
    site().rplay("explain port site.yml -i hosts").succeeds().prints("on web1\n").prints("on web2, web3\n");
}

fn vaulted_values_stay_hidden_unless_asked_for() {
    let project = site().file("password", "pw").env("ANSIBLE_VAULT_PASSWORD_FILE", "password");
    let project = project.file("host_vars/web2.yml", "port: 31337\n");
    project.rplay("vault encrypt host_vars/web2.yml").succeeds();
    project.rplay("vault encrypt_string 31338 --name port >host_vars/web3.yml").succeeds();
    for variable in ["port", "url"] {
        let explain = format!("explain {variable} site.yml -i hosts");
        project.rplay(&explain).succeeds().prints("(vaulted)").never_says("3133");
        project.rplay(&format!("{explain} --show-vaulted")).succeeds().prints("31337").prints("31338");
    }
}

fn runs_no_lookup_with_side_effects() {
    let project = site();
    project.rplay("explain token site.yml -i hosts").succeeds().prints("it needs the `pipe` lookup");
    let quiet = "explain quiet site.yml -i hosts -e @quiet.yml";
    let project = project.file("quiet.yml", "quiet: \"{{ lookup('pipe', 'touch ran', errors='ignore') }}\"");
    project.rplay(quiet).succeeds().prints("has no value before the run");
    assert!(!project.path("ran").exists());
}

fn an_unknown_name_gets_a_suggestion() {
    site().rplay("explain prot site.yml -i hosts").exits(1).complains("did you mean `port`?");
}
