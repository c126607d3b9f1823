//! That the optimisations are used, and that they change nothing.

use std::time::Duration;

use futures_util::future::join_all;
use proptest::collection::vec;
use proptest::sample::select;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::machine::{machine, play};
use super::playbook::{Outcome, TestRun, block_on};
use crate::event::Status;
use crate::host::fake::{Fake, Loss};

/// Slow enough for prefetching.
const SLOW_LINK: Duration = Duration::from_millis(100);
/// So many playbooks wait for their slow links together.
const AT_ONCE: usize = 32;

/// The first task connects, which no batch does.
fn run_task(task: &str, fake: Fake, optimize: bool) -> Outcome {
    let playbook = play(&format!("tasks:\n- lineinfile: {{path: /srv/a, line: one}}\n- {task}"));
    TestRun { optimize, ..TestRun::new(playbook) }.host("a", fake).finish()
}

/// The task's round trips with the optimisations, once it has done the same without.
#[track_caller]
fn trips_of(task: &str) -> Vec<usize> {
    let [plain, optimized] = [false, true].map(|optimize| run_task(task, machine(), optimize));
    assert_eq!((optimized.changes("a"), optimized.results()), (plain.changes("a"), plain.results()));
    assert!(plain.trips("a").len() > 3 && !plain.item_statuses().contains(&Status::Failed));
    optimized.trips("a").split_off(1)
}

const FOLDERS: &str = "{file: {path: '/srv/{{ item }}', state: directory}, loop: [x, y, z]}";
const EDITS: &str = "{lineinfile: {path: /srv/a, line: '{{ item }}'}, loop: [x, y, z]}";

#[test]
fn a_loop_of_file_requests_takes_one_round_trip() {
    assert_eq!(trips_of(FOLDERS), [3]);
    assert_eq!(trips_of(EDITS), [3]);
    assert_eq!(
        trips_of("{copy: {dest: '/srv/{{ item }}', content: new}, loop: [x, y, z], register: r}"),
        [3]
    );
}

#[test]
fn a_loop_of_commands_takes_one_for_each() {
    assert_eq!(trips_of("{command: 'echo {{ item }}', loop: [x, y, z]}"), [1, 1, 1]);
}

#[test]
fn an_item_that_reads_the_last_result_waits_for_its_turn() {
    let task = "{copy: {dest: '/srv/{{ item }}', content: '{{ r.dest | default(0) }}'}, loop: [x, y, z], register: r}";
    assert_eq!(trips_of(task), [1, 1, 1]);
    assert_eq!(run_task(task, machine(), true).hosts["a"].files().get("/srv/z").unwrap().text(), "/srv/y");
}

#[test]
fn an_item_that_reads_the_clock_waits_for_its_turn() {
    let task = "{copy: {dest: '/srv/{{ item }}', content: '{{ now().year > 0 }}'}, loop: [x, y, z]}";
    assert_eq!(trips_of(task), [1, 1, 1]);
}

#[test]
fn a_batch_that_loses_its_connection_ends_as_single_items_would() {
    for carries_on in [false, true] {
        let lossy = || machine().losing_connection(Loss { after: 2, carries_on });
        let [plain, optimized] = [false, true].map(|optimize| run_task(FOLDERS, lossy(), optimize));
        assert_eq!(optimized.trips("a"), [1, 3, 1]);
        assert_eq!(optimized.item_statuses(), [Status::Ok, Status::Unreachable, Status::Ok]);
        assert_eq!(
            (optimized.item_statuses(), optimized.changes("a")),
            (plain.item_statuses(), plain.changes("a"))
        );
    }
}

#[test]
fn an_edit_is_not_sent_again_after_a_lost_connection() {
    let run = run_task(EDITS, machine().losing_connection(Loss { after: 2, carries_on: true }), true);
    assert_eq!(run.trips("a"), [1, 3]);
    assert_eq!(run.item_statuses(), [Status::Ok, Status::Unreachable, Status::Unreachable]);
    assert_eq!(run.hosts["a"].files().get("/srv/a").unwrap().text(), "one\nx\ny\nz\n");
}

const ACTIONS: &[&str] = &[
    "file: {path: 'PATH', state: directory}",
    "file: {path: 'PATH', state: absent}",
    "file: {path: 'PATH', state: touch}",
    "file: {path: 'PATH', mode: '0600'}",
    "file: {path: 'PATH', state: link, src: /srv/a, force: true}",
    "copy: {dest: 'PATH', content: 'TEXT'}",
    "copy: {dest: 'PATH', content: 'TEXT', mode: '0640'}",
    "copy: {dest: 'PATH', content: 'TEXT', force: false}",
    "lineinfile: {path: 'PATH', line: 'TEXT', create: true}",
    "lineinfile: {path: 'PATH', line: 'TEXT'}",
    "lineinfile: {path: 'PATH', line: 'TEXT', state: absent}",
    "stat: {path: 'PATH'}",
    "slurp: {src: 'PATH'}",
    "command: 'append PATH'",
    "command: 'cat PATH'",
    "command: 'rm PATH'",
    "command: {cmd: 'append PATH', creates: /srv/b}",
    "set_fact: {fact: 'TEXT-{{ fact | length }}'}",
];
const PATHS: &[&str] = &["/srv/a", "/srv/b", "/srv/{{ item }}", "/srv/{{ item }}", "/srv/{{ fact[0] }}"];
const TEXTS: &[&str] = &["one", "{{ item }}", "{{ fact }}", "was {{ r.changed }}"];
const LOOPS: &[&str] = &["", "", ", loop: [a, b, c]", ", loop: [b, a, b, a]"];
const OTHERS: &[&str] = &[
    "",
    "",
    "",
    ", register: r",
    ", when: r.changed",
    ", register: r, when: r is not failed",
    ", when: item != 'b'",
    ", register: r, changed_when: r is failed",
    ", diff: true",
    ", check_mode: true",
];

fn playbooks() -> impl Strategy<Value = String> {
    let task = (select(ACTIONS), select(PATHS), select(TEXTS), select(LOOPS), select(OTHERS)).prop_map(
        |(action, path, text, loop_, others)| {
            format!("- {{{}{loop_}{others}}}\n", action.replace("PATH", path).replace("TEXT", text))
        },
    );
    // Such a diff holds the present time.
    let task =
        task.prop_filter("no diff of `touch`", |task| !(task.contains("touch") && task.contains("diff")));
    // A second pass finds much in order, which is when prefetching answers.
    vec(task, 2..7).prop_map(|tasks| {
        let start = "ignore_errors: true\nvars: {item: c, fact: b, r: {changed: true}}";
        play(&format!("{start}\ntasks:\n{}", tasks.concat().repeat(2)))
    })
}

/// The round trips without the optimisations, and with them on a quick link and on a slow one.
async fn compare(playbook: String) -> [usize; 3] {
    let run = |optimize, round_trip| {
        TestRun { optimize, ..TestRun::new(&playbook) }
            .host("a", machine().with_round_trip(round_trip))
            .outcome()
    };
    let (plain, quick) = (run(false, Duration::ZERO).await, run(true, Duration::ZERO).await);
    let slow = run(true, SLOW_LINK).await;
    plain.assert_sound();
    for (link, optimized) in [("quick", &quick), ("slow", &slow)] {
        optimized.assert_sound();
        assert_eq!(optimized.changes("a"), plain.changes("a"), "on a {link} link:\n{playbook}");
        for (found, expected) in optimized.results().iter().zip(plain.results()) {
            assert_eq!(*found, expected, "on a {link} link:\n{playbook}");
        }
        assert_eq!(optimized.results().len(), plain.results().len(), "on a {link} link:\n{playbook}");
    }
    [plain, quick, slow].map(|run| run.trips("a").len())
}

/// `PROPTEST_CASES` asks for more playbooks.
#[test]
fn generated_playbooks_do_the_same_with_and_without_the_optimizations() {
    let count: usize = std::env::var("PROPTEST_CASES").map_or(AT_ONCE, |count| count.parse().unwrap());
    let mut runner = TestRunner::deterministic();
    let playbooks: Vec<_> =
        (0..count).map(|_| playbooks().new_tree(&mut runner).unwrap().current()).collect();
    let mut trips = Vec::new();
    for some in playbooks.chunks(AT_ONCE).map(<[String]>::to_vec) {
        let all = async { join_all(some.into_iter().map(|it| tokio::spawn(compare(it)))).await };
        trips.extend(block_on(all).into_iter().map(Result::unwrap));
    }
    let [plain, quick, slow] =
        [0, 1, 2].map(|run: usize| trips.iter().map(|it: &[usize; 3]| it[run]).sum::<usize>());
    println!("round trips: {plain} unoptimised, {quick} on a quick link, {slow} on a slow one");
    assert!(quick < plain && slow < quick, "batching or prefetching was never used");
}
