//! The ways to follow a run besides the default output.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Need, Project, Test, peer, test};

pub const TESTS: &[Test] = &[
    test!(live_output_arrives_while_the_command_runs).in_lab("--hosts 1 --flavor nopython"),
    test!(live_output_comes_from_local_commands_and_scripts),
    test!(the_profile_ranks_tasks_and_counts_round_trips).in_lab("--hosts 1"),
    test!(events_are_versioned_json_lines),
    test!(events_tell_of_diffs_jobs_and_notifications),
    test!(an_event_file_that_cannot_be_written_stops_the_run_early),
    test!(the_json_layout_is_that_of_ansible_posix).needs(&[Need::Peer("ansible-full")]),
    test!(ansible_runner_reports_the_same_run)
        .needs(&[Need::Peer("ansible-runner"), Need::Peer("ansible-2.21")]),
];

const EVERY_STATUS: &str = "
    - name: Every status
      hosts: all
      gather_facts: false
      tasks:
        - debug: msg=hello
        - name: Change
          set_stats: {data: {count: 1}}
          changed_when: true
        - fail: msg=never
          when: false
        - fail: msg=forgiven
          ignore_errors: true
        - assert: {that: item == 1}
          loop: [1, 2]
";

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

fn live_output_arrives_while_the_command_runs() {
    let playbook = "
        - hosts: all
          gather_facts: false
          tasks:
            - shell: echo begun; until test -e /tmp/seen; do sleep 0.05; done; printf ended >&2
    ";
    let project = Project::playbook(playbook);
    let mut rplay =
        project.rplay_command("site.yml -i hosts --live").stdout(Stdio::piped()).spawn().expect("rplay");
    let mut lines = BufReader::new(rplay.stdout.take().expect("its output")).lines().map_while(Result::ok);
    assert!(lines.any(|line| line == "[host1] | begun"));
    project.shell("ssh host1 touch /tmp/seen").succeeds();
    assert_eq!(lines.by_ref().take(2).collect::<Vec<_>>(), ["[host1] ! ended", "changed: [host1]"]);
    assert!(lines.count() > 0 && rplay.wait().expect("its status").success());
}

fn live_output_comes_from_local_commands_and_scripts() {
    let playbook = "- {hosts: all, gather_facts: false, tasks: [command: echo one, script: two.sh]}";
    let project = Project::playbook(playbook).file("two.sh", "#!/bin/sh\nprintf '\\033[2Jtwo\\n'\n");
    project
        .rplay("site.yml -i hosts --live")
        .succeeds()
        .prints("[local] | one\n")
        .prints("[local] | \\x1b[2Jtwo\n");
    project.rplay("site.yml -i hosts").succeeds().never_says("[local] |");
}

fn the_profile_ranks_tasks_and_counts_round_trips() {
    let playbook = "
        - hosts: all
          gather_facts: false
          tasks:
            - ping:
            - name: On the controller
              set_fact: a=1
            - name: On the host
              command: id
    ";
    let run = Project::playbook(playbook).rplay("site.yml -i hosts --profile").succeeds();
    let run = run.prints(" 0  On the controller (site.yml:5)\n").prints(" 1  On the host (site.yml:7)\n");
    let rows = run.stdout.lines().skip_while(|line| !line.ends_with("round trips  task")).skip(1).take(3);
    let seconds: Vec<f64> = rows.filter_map(|row| row.split('s').next()?.trim().parse().ok()).collect();
    assert!(seconds.len() == 3 && seconds.is_sorted_by(|a, b| a >= b), "{run}");
}

fn events_are_versioned_json_lines() {
    let project = Project::playbook(EVERY_STATUS);
    project.rplay("site.yml -i hosts --events events.jsonl").exits(2);
    let events: Vec<_> = project.read("events.jsonl").lines().map(parsed).collect();
    assert!(events.iter().all(|event| event["version"] == 1 && event["time"].is_string()));
    let named = |name: &'static str| events.iter().filter(move |event| event["event"] == name);
    let statuses: Vec<_> = named("host_finished").map(|event| &event["status"]).collect();
    assert_eq!(statuses, ["ok", "changed", "skipped", "failed", "failed"]);
    assert_eq!(named("item_finished").map(|event| &event["item"]).collect::<Vec<_>>(), [1, 2]);
    let change = named("host_finished").nth(1).expect("a second result");
    assert_eq!((&change["task"]["name"], &change["task"]["line"]), (&json!("Change"), &json!(6)));
    let recap = events.last().expect("a last event");
    assert_eq!(
        (&recap["hosts"]["local"]["ignored"], &recap["custom"]["_run"]),
        (&json!(1), &json!({"count": 1}))
    );
}

fn events_tell_of_diffs_jobs_and_notifications() {
    let playbook = r#"
        - hosts: all
          gather_facts: false
          tasks:
            - {copy: {content: "{{ item }}", dest: out}, with_items: [new], notify: Restart}
            - {shell: until grep -q async_polled events; do sleep 0.1; done, async: 100, poll: 1}
          handlers: [{name: Restart, debug: {}}]
    "#;
    let project = Project::playbook(playbook);
    project.rplay("site.yml -i hosts --diff --events events").succeeds();
    let events: Vec<_> = project.read("events").lines().map(parsed).collect();
    let first = |name: &str| events.iter().find(|event| event["event"] == name).expect(name);
    let (diff, notified) = (first("diff"), first("notified"));
    assert_eq!((&diff["item"], &diff["diff"][0]["after"]), (&json!("new"), &json!("new")));
    assert_eq!(diff["task"]["resolved_action"], "ansible.builtin.copy");
    assert_eq!(diff["task"]["loop_with"], "items");
    assert_eq!((&notified["task"]["name"], &notified["host"]), (&json!("Restart"), &json!("local")));
    assert_eq!(first("async_polled")["job"], first("async_finished")["state"]["ansible_job_id"]);
    // A program that counts results by their `status` finds as many as before these events were added.
    assert_eq!(
        events.iter().filter(|event| event["version"] == 1 && event["status"] == "changed").count(),
        3
    );
}

fn an_event_file_that_cannot_be_written_stops_the_run_early() {
    let run = Project::playbook(EVERY_STATUS).rplay("site.yml -i hosts --events absent/events");
    run.exits(1).complains("cannot write the events to absent/events").never_says("PLAY");
}

/// Blanks what differs from run to run, and drops Ansible's internal keys.
fn steady(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(steady).collect(),
        Value::Object(entries) => (entries.iter())
            .filter(|(key, _)| !key.starts_with("_ansible") && *key != "exception")
            .map(|(key, value)| {
                (
                    key.clone(),
                    if ["id", "start", "end"].contains(&&**key) { json!("") } else { steady(value) },
                )
            })
            .collect(),
        other => other.clone(),
    }
}

fn the_json_layout_is_that_of_ansible_posix() {
    let project = Project::playbook(EVERY_STATUS)
        .env("ANSIBLE_STDOUT_CALLBACK", "ansible.posix.json")
        .env("ANSIBLE_SHOW_CUSTOM_STATS", "1");
    let theirs =
        project.shell(&format!("{}/ansible-playbook site.yml -i hosts", peer("ansible-full").display()));
    let ours = project.rplay("site.yml -i hosts --profile").exits(2);
    let (expected, actual) = (steady(&parsed(&theirs.stdout)), steady(&parsed(&ours.stdout)));
    assert!(expected == actual, "expected {expected}\nactual {actual}");
}

const RUNNER_SUMMARY: &str = r#"
    import json, ansible_runner
    run = ansible_runner.run(private_data_dir=".", playbook="site.yml", inventory=open("hosts").read(), quiet=True)
    events = [event for event in run.events if event["event"] not in ("verbose", "warning", "error")]
    names = {event["uuid"]: event["event"] for event in events}
    fields = "playbook", "play", "task", "task_action", "task_path", "host", "ignore_errors", "artifact_data"
    print(run.status, run.rc, json.dumps(run.stats, sort_keys=True))
    for event in events:
        data, last_line = event["event_data"], (event["stdout"].splitlines() or [""])[-1]
        result = [data.get("res", {}).get(key) for key in ("msg", "item")]
        print(event["event"], names.get(event.get("parent_uuid")), [data.get(it) or None for it in fields], result)
        print("   ", repr(last_line))
"#;

fn ansible_runner_reports_the_same_run() {
    let project = Project::new()
        .file("project/site.yml", EVERY_STATUS)
        .file("summary.py", RUNNER_SUMMARY)
        .env("TERM", "xterm");
    project.shell("mkdir bin && ln -s \"$RPLAY\" bin/ansible-playbook").succeeds();
    let summary = |programs: std::path::PathBuf| {
        let python = peer("ansible-runner").join("python");
        project
            .shell(&format!("PATH={}:$PATH {} summary.py", programs.display(), python.display()))
            .succeeds()
    };
    let expected = summary(peer("ansible-2.21")).prints("failed 2 {").prints("runner_item_on_failed").stdout;
    let actual = summary(project.path("bin")).stdout;
    assert!(expected == actual, "{}", similar::TextDiff::from_lines(&expected, &actual).unified_diff());
}
