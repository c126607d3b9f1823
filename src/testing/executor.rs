//! What plays and task keywords do.

use super::machine::{machine, play};
use super::playbook::{Outcome, TestRun};
use crate::event::Event;
use crate::executor::Ending;
use crate::host::fake::{Loss, Node};

/// On the hosts `a` and `b`, with and without the optimisations.
fn check(keys: &str, expect: impl Fn(&Outcome)) {
    for optimize in [false, true] {
        expect(
            &TestRun { optimize, ..TestRun::new(play(keys)) }
                .host("a", machine())
                .host("b", machine())
                .finish(),
        );
    }
}

#[test]
fn a_failure_ends_only_its_own_host() {
    let keys = "
tasks:
- {command: 'false', when: inventory_hostname == 'a'}
- command: echo next";
    check(keys, |run| {
        assert_eq!(run.changes("a"), ["false"]);
        assert_eq!(run.changes("b"), ["echo next"]);
        assert_eq!([run.recap("a"), run.recap("b")], ["failed=1", "ok=1 changed=1 skipped=1"]);
        assert_eq!(run.ending, Ok(Ending::HostsFailed));
    });
}

#[test]
fn any_errors_fatal_ends_every_host() {
    let keys = "
any_errors_fatal: true
tasks:
- {command: 'false', when: inventory_hostname == 'a'}
- command: echo next";
    check(keys, |run| assert_eq!((run.changes("b").len(), &run.ending), (0, &Ok(Ending::HostsFailed))));
}

#[test]
fn rescue_runs_after_a_failure_and_always_runs_anyway() {
    let keys = "
tasks:
- block:
  - {command: 'false', when: inventory_hostname == 'a'}
  - command: echo block
  rescue:
  - command: echo rescue-{{ ansible_failed_result.rc }}
  always:
  - command: echo always
- command: echo after";
    check(keys, |run| {
        assert_eq!(run.changes("a"), ["false", "echo rescue-1", "echo always", "echo after"]);
        assert_eq!(run.changes("b"), ["echo block", "echo always", "echo after"]);
        assert_eq!(run.recap("a"), "ok=3 changed=3 rescued=1");
        assert_eq!(run.ending, Ok(Ending::Succeeded));
    });
}

#[test]
fn a_failed_rescue_reaches_the_outer_block() {
    let keys = "
tasks:
- block:
  - block: [command: 'false']
    rescue: [command: 'false', command: echo never]
    always: [command: echo inner]
  - command: echo never
  always: [command: echo outer]
- command: echo never";
    check(keys, |run| {
        assert_eq!(run.changes("a"), ["false", "false", "echo inner", "echo outer"]);
        assert_eq!(run.ending, Ok(Ending::HostsFailed));
    });
}

#[test]
fn handlers_run_once_in_their_own_order_after_a_change() {
    let keys = "
tasks:
- {command: echo one, notify: [second, topic]}
- {command: echo two, notify: second}
- {command: echo three, notify: unchanged, changed_when: false}
- meta: flush_handlers
- {command: echo four, notify: second, when: inventory_hostname == 'b'}
handlers:
- {name: first, command: echo first, listen: topic}
- {name: second, command: echo second}
- {name: unchanged, command: echo never}";
    check(keys, |run| {
        let both = ["echo one", "echo two", "echo three", "echo first", "echo second"];
        assert_eq!(run.changes("a"), both);
        assert_eq!(run.changes("b"), [&both[..], &["echo four", "echo second"][..]].concat());
    });
}

#[test]
fn a_failed_host_runs_handlers_only_if_they_are_forced() {
    let keys = "
tasks: [{command: echo one, notify: h}, command: 'false']
handlers: [{name: h, command: echo handler}]";
    check(keys, |run| assert_eq!(run.changes("a"), ["echo one", "false"]));
    let forced = format!("{keys}\nforce_handlers: true");
    check(&forced, |run| assert_eq!(run.changes("a"), ["echo one", "false", "echo handler"]));
}

#[test]
fn serial_takes_each_batch_through_the_whole_play() {
    check("serial: 1\ntasks: [command: echo one, {command: echo two, run_once: true}]", |run| {
        assert_eq!(run.reports().map(|report| &*report.host).collect::<Vec<_>>(), ["a", "a", "b", "b"]);
    });
    check("serial: 1\ntasks: [command: 'false']", |run| {
        assert_eq!((run.changes("a").len(), run.changes("b").len()), (1, 0));
    });
}

#[test]
fn run_once_gives_its_result_to_every_host() {
    let keys = "
tasks:
- {command: 'echo {{ inventory_hostname }}', run_once: true, register: once}
- command: echo saw-{{ once.stdout }}";
    check(keys, |run| {
        assert_eq!(run.changes("a"), ["echo a", "echo saw-a"]);
        assert_eq!(run.changes("b"), ["echo saw-a"]);
    });
}

#[test]
fn a_delegated_task_acts_on_the_delegate_with_its_own_variables() {
    let keys = "
tasks:
- {command: 'echo for-{{ inventory_hostname }}', delegate_to: b, register: there, when: inventory_hostname == 'a'}
- {set_fact: {mark: from-a}, delegate_to: b, delegate_facts: true, when: inventory_hostname == 'a'}
- command: echo {{ there.stdout | default('none') }}/{{ mark | default('none') }}";
    check(keys, |run| {
        assert_eq!(run.changes("a"), ["echo for-a/none"]);
        assert_eq!(run.changes("b"), ["echo for-a", "echo none/from-a"]);
    });
}

#[test]
fn ignore_errors_goes_on_and_keeps_the_failure_in_the_result() {
    let keys = "
tasks:
- {command: 'false', ignore_errors: true, register: ignored}
- {command: 'false', failed_when: false, register: forgiven}
- command: echo {{ ignored is failed }}-{{ forgiven is failed }}";
    check(keys, |run| {
        assert_eq!(run.changes("a"), ["false", "false", "echo True-False"]);
        assert_eq!(run.recap("a"), "ok=3 changed=3 ignored=1");
    });
}

#[test]
fn until_repeats_a_task_up_to_its_retries() {
    let keys = |length: u8| {
        format!(
            "
tasks:
- {{command: append /srv/n, register: last, until: last.stdout == '{length}', retries: 2, delay: 0}}
- command: echo {{{{ last.attempts }}}}"
        )
    };
    check(&keys(2), |run| assert_eq!(run.changes("a"), ["append /srv/n", "append /srv/n", "echo 2"]));
    check(&keys(9), |run| {
        assert_eq!(run.changes("a"), ["append /srv/n"; 3]);
        assert_eq!(run.recap("a"), "failed=1");
    });
}

#[test]
fn a_lost_host_is_unreachable_and_is_not_rescued() {
    let playbook =
        play("tasks: [{block: [command: echo one, command: echo two], rescue: [command: echo never]}]");
    let lossy = machine().losing_connection(Loss { after: 1, carries_on: false });
    let run = TestRun::new(playbook).host("a", lossy).host("b", machine()).finish();
    assert_eq!([run.recap("a"), run.recap("b")], ["ok=1 changed=1 unreachable=1", "ok=2 changed=2"]);
    assert_eq!(run.ending, Ok(Ending::HostsUnreachable));
}

#[test]
fn an_unexpected_command_is_shown() {
    let run = TestRun::new(play("tasks: [command: reboot now]")).host("a", machine());
    assert_eq!(super::playbook::block_on(run.outcome()).unexpected_commands(), ["`reboot now`"]);
}

/// Each of these gives another result in a legacy play.
const SENSITIVE_TASKS: &str = "
tasks:
- {name: probe condition, command: echo ran, when: '[1] | length', ignore_errors: true}
- {name: probe fields, file: {path: /srv/a, mode: '0600'}}
- {name: probe loop, stat: {path: '{{ item }}'}, loop: [/srv], register: looped}
- {name: probe keys, debug: {msg: '{{ looped.results[0].keys() | sort }}'}}
- {name: probe retries, command: 'false', register: r, until: r.rc == 0, retries: 1, delay: 0, ignore_errors: true}";

fn probes_of(playbook: &str) -> (Vec<String>, usize) {
    let project = vec![("roles/old/tasks/main.yml".to_owned(), Node::file("- {debug: {}, sudo: false}"))];
    let run = TestRun { project, ..TestRun::new(playbook) }.host("a", machine()).finish();
    let results = run.results().into_iter().filter(|result| result.starts_with("probe")).collect();
    (results, run.events.iter().filter(|event| matches!(event, Event::Retrying { .. })).count())
}

#[test]
fn a_legacy_play_or_role_leaves_the_rest_as_it_was() {
    let (modern, legacy) = (play(SENSITIVE_TASKS), play("sudo: false\ntasks: [debug: {}]"));
    let alone = probes_of(&modern);
    assert_ne!(probes_of(&play(&format!("sudo: false{SENSITIVE_TASKS}"))), alone);
    assert_eq!(probes_of(&format!("{legacy}{modern}")), alone);
    assert_eq!(probes_of(&format!("{modern}{legacy}")), alone);
    for runs in [false, true] {
        let role = format!("roles: [{{role: old, when: {runs}}}]");
        assert_eq!(probes_of(&format!("{}{modern}", play(&role))), alone);
        assert_eq!(probes_of(&play(&format!("{role}{SENSITIVE_TASKS}"))), alone);
    }
}
