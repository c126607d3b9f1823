//! Strategies that are not rplay's own three, and the debugger.

use crate::support::{Need, Project, Run, Test, test};

pub const TESTS: &[Test] = &[
    test!(mitogens_strategies_run_with_a_note),
    test!(another_strategy_is_refused_by_name),
    test!(the_debugger_stops_where_ansibles_does).needs(&[Need::Peer("ansible-2.21")]),
    test!(a_task_is_mended_and_run_again),
    test!(a_change_before_a_redo_still_notifies),
    test!(quitting_ends_the_run),
];

/// Types these lines at the debugger.
fn typing(project: Project, lines: &str) -> Run {
    project.file("typed", lines).rplay("site.yml -i hosts <typed")
}

fn mitogens_strategies_run_with_a_note() {
    let play = "- {hosts: all, gather_facts: false, tasks: [debug: msg=ran]}\n";
    let project = Project::playbook(&play.repeat(2));
    let run = project.env("ANSIBLE_STRATEGY", "mitogen_free").rplay("site.yml -i hosts --strict").succeeds();
    assert_eq!(
        run.recaps("local", "ok=2").stderr.trim(),
        "note: the strategy `mitogen_free` runs as `free`, without Mitogen"
    );
}

fn another_strategy_is_refused_by_name() {
    for name in ["own", "acme.site.debug"] {
        let project = Project::playbook(&format!("- {{hosts: all, strategy: {name}}}"))
            .file("strategy_plugins/own.py", "");
        project
            .rplay("site.yml -i hosts")
            .exits(1)
            .complains(&format!("the strategy `{name}` is not supported"));
    }
    let project = Project::playbook("- {hosts: all, debugger: sometimes}");
    project
        .rplay("site.yml -i hosts")
        .exits(4)
        .complains("`debugger` must be one of")
        .complains("site.yml:1");
}

fn the_debugger_stops_where_ansibles_does() {
    let project = Project::playbook(
        "
        - hosts: all
          gather_facts: false
          debugger: on_skipped
          tasks:
            - {name: Passes, debug: {}}
            - {name: Skipped, debug: {}, when: false}
            - {name: Always, debug: {}, debugger: always, loop: [1, 2]}
            - {name: Ignored, fail: {}, debugger: on_failed, ignore_errors: true}
            - {name: Lost, raw: 'true', debugger: on_unreachable, ignore_unreachable: true, vars: {ansible_connection: ssh, ansible_ssh_executable: ./ssh}}
            - {block: [{name: Not asked for, fail: {}}], rescue: [debug: {}]}
        - hosts: all
          gather_facts: false
          strategy: debug
          tasks:
            - {block: [{name: Never, fail: {}}], rescue: [debug: {}], debugger: never}
            - {block: [{name: Rescued, fail: {}}], rescue: [debug: {}]}
            - {name: Last, fail: {}}
        ",
    );
    let project = project.file("ssh", "#!/bin/sh\nexit 255\n").with_peers(&["ansible-2.21"]);
    let stops = |program: &str| {
        let run = project.shell(&format!("yes c | {program} site.yml -i hosts 2>&1")).exits(2);
        let prompts =
            run.stdout.split("[local] TASK: ").skip(1).filter_map(|rest| rest.split_once(" (debug)> "));
        let names: Vec<_> = prompts.map(|(name, _)| name.to_owned()).collect();
        (names, run.stdout.lines().find(|line| line.contains(" : ok=")).map(str::to_owned))
    };
    let theirs = stops("ansible-playbook");
    assert_eq!(theirs.0, ["Skipped", "Always", "Lost", "Rescued", "Last"]);
    assert_eq!(stops("$RPLAY"), theirs);
}

fn a_task_is_mended_and_run_again() {
    let project = Project::playbook(
        "
        - hosts: all
          gather_facts: false
          strategy: debug
          vars: {app: {ports: [80, 81]}}
          tasks:
            - {name: Variable, command: 'test {{ app.ports[1] }} = 443', register: tested}
            - {name: Argument, command: {cmd: 'false', chdir: /nowhere}}
            - assert: {that: ['tested.rc == 0', 'app.ports[1] == 81']}
        ",
    );
    let lines = "
        p task
        p task.args
        p [host.name, result.rc, result._result['rc'], task_vars['app']]
        p nope
        task_vars['app']['ports'][7] = 1
        task_vars['app']['ports'][-1] = 440 + 3
        r
        task.args['cmd'] = 'true'
        u
        p task.args['cmd']
        del task.args['chdir']
        redo
        task.args['cmd'] = 'echo {{ text }}'
        redo
    ";
    let run = typing(project, lines).succeeds().recaps("local", "ok=3 changed=2 failed=0");
    assert_eq!(run.stdout.matches("fatal: [local]").count(), 3, "{run}");
    let run = run.complains("[local] TASK: Variable (debug)> TASK: Variable\n");
    let run = run
        .complains("> {'_raw_params': 'test 81 = 443'}\n")
        .complains("> ['local', 1, 1, {'ports': [80, 81]}]\n");
    run.complains("> ***").complains("***there is no `7`").complains("> 'false'\n");
}

fn a_change_before_a_redo_still_notifies() {
    let project = Project::playbook(
        "
        - hosts: all
          gather_facts: false
          tasks: [{copy: {content: a, dest: made}, notify: Restart, debugger: always}]
          handlers: [{name: Restart, debug: {msg: restarted}}]
        ",
    );
    typing(project, "r\nc\n").succeeds().prints("restarted").recaps("local", "ok=2 changed=1");
}

fn quitting_ends_the_run() {
    for lines in ["q\nc\n", ""] {
        let project =
            Project::playbook("- {hosts: all, gather_facts: false, tasks: [fail: , debug: msg=later]}")
                .file("hosts", "node[1:3] ansible_connection=local")
                .env("ANSIBLE_ENABLE_TASK_DEBUGGER", "true");
        let run = typing(project, lines).exits(99).complains("User interrupted").never_says("RECAP");
        assert_eq!(run.stderr.matches("(debug)>").count(), 1, "{run}");
    }
}
