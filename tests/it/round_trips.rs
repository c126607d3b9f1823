//! What each kind of task may cost. From a laptop, round trips are nearly all of a run's time.

use crate::support::{Project, Test, on_host, repository, test};

pub const TESTS: &[Test] = &[
    test!(tasks_keep_to_their_budget).in_lab("--hosts 1"),
    test!(the_installer_keeps_to_its_budget).in_lab("--hosts 1"),
    test!(tasks_start_few_programs_on_the_host).in_lab("--hosts 1"),
    test!(a_slow_link_needs_fewer_round_trips).in_lab("--hosts 1 --rtt 300"),
    test!(an_edit_sees_what_came_before_it).in_lab("--hosts 1 --rtt 50"),
    test!(looking_ahead_changes_no_result).in_lab("--hosts 1 --rtt 100"),
    test!(access_times_are_those_of_a_run_without_prefetching).in_lab("--hosts 1 --rtt 100"),
    test!(no_optimize_gives_each_item_its_round_trip).in_lab("--hosts 1"),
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
    // A name gives the most round trips of the first run and of the second. Looking ahead may save some.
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
            - {name: 3 3 commands, command: 'echo {{ item }}', loop: [1, 2, 3], register: said}
            - {name: 1 1 slurp, slurp: src=/srv/list}
            - {name: 2 1 installed packages, package: {name: [dash, sudo]}}
        "#,
    );
    for run in 0..2 {
        let mut spent = std::collections::BTreeMap::<String, u64>::new();
        costs(&project, "site.yml")
            .into_iter()
            .for_each(|(name, cost)| *spent.entry(name).or_default() += cost);
        assert_eq!(spent.len(), 16);
        spent.retain(|name, cost| name.split(' ').nth(run).and_then(|it| it.parse().ok()) < Some(*cost));
        assert!(spent.is_empty(), "run {run} is over its budget: {spent:?}");
    }
}

fn the_installer_keeps_to_its_budget() {
    let (project, playbook) = (Project::new(), repository("tests/bench/workloads/installer.yml"));
    for budget in [36, 29] {
        let costs = costs(&project, &playbook.to_string_lossy());
        assert!(costs.iter().map(|(_, cost)| cost).sum::<u64>() <= budget, "over {budget}: {costs:#?}");
    }
}

/// Nearby, the programs that a host starts are the cost. Each of its programs gets a stand-in that counts.
fn tasks_start_few_programs_on_the_host() {
    let counter = on_host("host1", "/srv/count");
    std::fs::write(&counter, "#!/bin/sh\necho ${0##*/} >>/srv/started\nexec /usr/bin/${0##*/} \"$@\"\n")
        .expect("a script");
    let setup = "chmod +x /srv/count; cd /usr/bin; for name in *; do echo $name; done | \\
        /usr/bin/xargs -I N /usr/bin/busybox ln -sf /srv/count /usr/local/bin/N";
    Project::new().file("setup", setup).shell("ssh host1 sh <setup").succeeds();
    let started = |task: &str, times: usize| {
        let tasks =
            (0..times).map(|number| task.replace('N', &format!("{times}{number}"))).collect::<Vec<_>>();
        _ = std::fs::remove_file(on_host("host1", "/srv/started"));
        let site = format!("- {{hosts: all, gather_facts: false, tasks: [{}]}}", tasks.join(", "));
        Project::playbook(&site).rplay("site.yml -i hosts --no-optimize").succeeds();
        std::fs::read_to_string(on_host("host1", "/srv/started")).expect("the count").lines().count()
    };
    // With the programs of a first run and of a second.
    let budgets = [
        ("command: /bin/true", [4, 4]),
        ("file: path=/srv/folderN state=directory mode=0750", [2, 1]),
        ("copy: content=N dest=/srv/fileN mode=0644", [2, 1]),
        ("lineinfile: path=/srv/fileN line=more", [8, 1]),
        ("user: name=root", [5, 5]),
    ];
    let counts = budgets.map(|(task, _)| (task, [0, 1].map(|_| (started(task, 3) - started(task, 1)) / 2)));
    assert_eq!(counts, budgets);
}

/// A look expires, so a machine that stalls takes more round trips. The best of a few runs does not.
fn a_slow_link_needs_fewer_round_trips() {
    let (project, playbook) = (Project::new(), repository("tests/bench/workloads/installer.yml"));
    let total = || costs(&project, &playbook.to_string_lossy()).iter().map(|(_, cost)| cost).sum::<u64>();
    let afresh = || {
        _ = std::fs::remove_dir_all(on_host("host1", "/srv/shop"));
        total()
    };
    assert!((0..4).any(|_| afresh() <= 28), "a first run takes {}", afresh());
    assert!((0..4).any(|_| total() <= 8), "a rerun takes {}", total());
}

fn looking_ahead_changes_no_result() {
    let project = Project::playbook(
        r#"
        - hosts: all
          remote_user: deploy
          become: true
          gather_facts: false
          vars: {path: /srv/one, once: "/srv/{{ lookup('pipe', 'echo ran >>lookups; echo one') }}"}
          tasks:
            - shell: cd /srv; echo one >one; ln -s one link; ln -s gone dangling; mkdir -m 700 private; seq 9999 >large; touch private/x
            - {stat: 'path={{ item[0] }} follow={{ item[1] }} checksum=sha256', register: early, loop: &paths [
                [/srv/one, no], [/srv/link, no], [/srv/link, yes], [/srv/dangling, yes], [/srv/private, no],
                [/srv/large, no], [/srv/none, no]]}
            - {stat: 'path={{ item[0] }} follow={{ item[1] }} checksum=sha256', register: asked, loop: *paths, until: true}
            - assert: {that: item.0.stat | combine(blur) == item.1.stat | combine(blur), quiet: true}
              vars: {blur: {atime: 0}}
              loop: "{{ early.results | zip(asked.results) }}"

            - command: 'true'
            - {name: another user, slurp: src=/srv/private/x, become: false, register: it, failed_when: "'content' in it"}
            - command: 'true'
            - {set_fact: {path: /srv/none}}
            - {name: another path, stat: 'path={{ path }}', register: it, failed_when: it.stat.exists}
            - command: 'true'
            - {name: one lookup, stat: 'path={{ once }}', register: it, failed_when: not it.stat.exists}

            - command: 'true'
            - {copy: {content: "one\n", dest: /srv/one}, register: it, failed_when: it.changed}
            - &changes {copy: {content: "one\n", dest: /srv/one, mode: '0600'}, register: it, failed_when: not it.changed}
            - {stat: path=/srv/one, register: it, failed_when: it.stat.mode != '0600'}
            - {file: path=/srv/one state=touch modification_time=200001010000.00}
            - {stat: path=/srv/one, register: it, failed_when: it.stat.mtime > 1000000000}
            - {shell: echo again >/srv/one creates=/srv/one, register: it, failed_when: it.changed}
            - {file: path=/srv/one state=absent, register: it, failed_when: not it.changed}
            - {file: path=/srv/link src=one state=link, register: it, failed_when: it.changed}
            - {shell: echo again >/srv/one creates=/srv/one, register: it, failed_when: not it.changed}
            - *changes

            - command: 'true'
            - {name: a lookup with an effect, debug: {msg: "{{ lookup('pipe', 'rm /run/lab/host1/root/srv/one') }}"}}
            - {stat: path=/srv/one, register: it, failed_when: it.stat.exists}
        "#,
    );
    project.rplay("site.yml -i hosts").succeeds();
    assert_eq!(project.read("lookups"), "ran\n");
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

fn access_times_are_those_of_a_run_without_prefetching() {
    let project = Project::playbook(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - shell: cd /srv; for name in read never; do echo old >$name; touch -d 2020-01-01 $name; done
            - slurp: src=/srv/read
            - block:
                - fail:
                - slurp: src=/srv/never
                - stat: path=/srv/never
              rescue:
                - {find: {paths: /srv, age: 30d, age_stamp: atime}, register: unused}
                - debug: {msg: \"{{ unused.files | map(attribute='path') | join(' and ') }} unused\"}
        ",
    );
    for flags in ["", "--no-optimize"] {
        project.rplay(&format!("site.yml -i hosts {flags}")).succeeds().prints("\"/srv/never unused\"");
    }
}

fn no_optimize_gives_each_item_its_round_trip() {
    let project = Project::playbook(
        "- {hosts: all, tasks: [{name: folders, file: 'path=/srv/{{ item }} state=directory', loop: [a, b, c]}]}",
    );
    let of_loop = |arguments| {
        costs(&project, arguments).into_iter().filter(|it| it.0 == "folders").map(|it| it.1).sum::<u64>()
    };
    assert_eq!((of_loop("site.yml"), of_loop("site.yml --no-optimize")), (1, 3));
}
