//! What each kind of task may cost. From a laptop, round trips are nearly all of a run's time.

use crate::support::{Project, Test, repository, test};

pub const TESTS: &[Test] = &[
    test!(tasks_keep_to_their_budget).in_lab("--hosts 1"),
    test!(the_installer_keeps_to_its_budget).in_lab("--hosts 1"),
    test!(an_edit_sees_what_came_before_it).in_lab("--hosts 1 --rtt 50"),
];

/// Each task's name and round trips.
fn costs(project: &Project, playbook: &str) -> Vec<(String, u64)> {
    project.rplay(&format!("{playbook} -i hosts --events events")).succeeds();
    let events = project.read("events");
    let events =
        events.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).expect("an event"));
    let cost = |event: serde_json::Value| {
        Some((event["task"]["name"].as_str()?.into(), event["round_trips"].as_u64()?))
    };
    events.filter_map(cost).collect()
}

fn tasks_keep_to_their_budget() {
    // A name gives the round trips of the first run and of the second.
    let project = Project::playbook(
        r#"
        - hosts: all
          remote_user: deploy
          become: true
          gather_facts: false
          tasks:
            - {name: 0 0 controller, set_fact: {a: 1}}
            - {name: 0 0 skipped, command: 'true', when: false}
            - {name: 1 1 login and sudo and facts, setup: }
            - {name: 1 1 command, command: echo $HOME ~}
            - {name: 1 1 guarded command, shell: seq 3 >/srv/list creates=/srv/list}
            - {name: 1 1 stat, stat: path=/srv/list}
            - {name: 1 1 folders, file: 'path=/srv/{{ item }} state=directory owner=app mode=0750', loop: [a, a/b, c]}
            - {name: 1 1 link, file: src=/srv/a dest=/srv/link state=link}
            - {name: 1 1 copy, copy: src=hosts dest=/srv/a/hosts mode=0600}
            - {name: 1 1 template, template: src=hosts dest=/srv/a/made group=app}
            - {name: 2 1 edit of a new file, lineinfile: path=/srv/list line=4}
            - {name: 1 1 edit of a known file, blockinfile: path=/srv/list block=5}
            - {name: 1 1 edits, lineinfile: 'path=/srv/list line={{ item }}', loop: [6, 7, 8]}
            - {name: 1 1 commands, command: 'echo {{ item }}', loop: [1, 2, 3], register: said}
            - {name: 1 1 slurp, slurp: src=/srv/list}
        "#,
    );
    for run in 0..2 {
        let mut spent = std::collections::BTreeMap::<String, u64>::new();
        costs(&project, "site.yml")
            .into_iter()
            .for_each(|(name, cost)| *spent.entry(name).or_default() += cost);
        assert_eq!(spent.len(), 15);
        spent.retain(|name, cost| name.split(' ').nth(run) != Some(&cost.to_string()));
        assert!(spent.is_empty(), "run {run} is off its budget: {spent:?}");
    }
}

fn the_installer_keeps_to_its_budget() {
    let (project, playbook) = (Project::new(), repository("tests/bench/workloads/installer.yml"));
    for budget in [36, 29] {
        let costs = costs(&project, &playbook.to_string_lossy());
        assert!(costs.iter().map(|(_, cost)| cost).sum::<u64>() <= budget, "over {budget}: {costs:#?}");
    }
}

/// On a slow link an edit may be answered from a look that came with the previous round trip.
fn an_edit_sees_what_came_before_it() {
    let project = Project::playbook(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - shell: echo kept >/srv/file
            - &unchanged {lineinfile: path=/srv/file line=kept mode=0644, register: edit, failed_when: edit.changed}
            - *unchanged
            - shell: echo lost >/srv/file
            - &changed {lineinfile: path=/srv/file line=kept mode=0644, register: edit, failed_when: not edit.changed}
            - command: chmod 600 /srv/file
            - *changed
            - {shell: echo lost >/run/lab/host1/root/srv/file, delegate_to: localhost}
            - *changed
            - command: 'true'
            - *unchanged
        ",
    );
    project.rplay("site.yml -i hosts").succeeds();
}
