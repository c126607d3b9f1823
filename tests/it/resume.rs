//! `--resume`. The recorded cases are also stopped and resumed after every task; see `cases.rs`.

use rustix::process::Signal;

use crate::support::machines::{Running, eventually, prepare, signal_sessions};
use crate::support::{Project, Run, Test, on_host, test};

pub const TESTS: &[Test] = &[
    test!(each_host_goes_on_with_what_it_had),
    test!(a_fact_that_grows_has_the_stage_of_the_failure),
    test!(each_of_many_hosts_gets_its_own_stage_back),
    test!(a_loop_repeats_only_the_items_that_failed),
    test!(finished_items_are_kept_with_a_warning_of_what_has_changed),
    test!(blocks_go_on_at_the_failure_that_was_not_dealt_with),
    test!(other_hosts_go_on_as_their_play_has_it),
    test!(a_task_that_ran_once_does_not_run_again),
    test!(a_host_that_stood_in_and_skipped_has_settled_nothing),
    test!(an_always_that_ran_once_is_not_taken_for_new),
    test!(what_has_yet_to_run_can_be_mended),
    test!(a_change_to_what_has_run_stops_the_resume),
    test!(a_change_in_hostvars_concerns_the_hosts_that_read_it),
    test!(an_edit_of_the_failed_task_is_a_warning_where_it_had_finished),
    test!(no_secret_reaches_the_disk_in_clear),
    test!(a_journal_that_does_not_fit_is_refused),
    test!(the_setting_turns_the_journal_off),
    test!(a_command_that_was_under_way_is_never_repeated_by_guess).in_lab("--hosts 1"),
    test!(a_command_that_never_reached_its_host_is_simply_run).in_lab("--hosts 1"),
    test!(a_change_that_went_unheard_notifies_its_handler),
    test!(a_result_that_is_dropped_still_notifies),
    test!(equal_items_are_told_apart),
    test!(a_task_that_saw_fewer_hosts_is_named),
    test!(what_was_read_of_a_failed_host_is_compared_once_it_has_caught_up),
    test!(a_run_can_go_on_from_an_earlier_task),
    test!(a_result_that_fits_two_tasks_goes_to_neither),
    test!(a_hangup_leaves_a_journal_unless_it_is_ignored),
    test!(a_command_under_way_after_the_failure_is_named),
    test!(two_runs_at_once_do_not_mix),
    test!(a_run_from_the_start_removes_only_the_journal_of_the_same_command),
    test!(ignored_failures_just_before_the_stop_are_named),
    test!(a_value_keeps_what_is_known_of_it),
    test!(omit_as_text_is_the_same_after_a_resume),
    test!(an_answer_is_not_asked_for_again),
];

/// A task that adds its word to the file `log` of its host.
fn note(word: &str) -> String {
    format!("{{name: '{word}', shell: 'echo {word} >>{{{{ inventory_hostname }}}}.log'}}")
}

/// Fails on each host that has a file `HOST.broken`.
const FRAGILE: &str = "{name: Fragile, command: 'test ! -e {{ inventory_hostname }}.broken'}";

fn project(playbook: &str) -> Project {
    let playbook =
        ["one", "two", "three", "four"].iter().fold(playbook.replace("FRAGILE", FRAGILE), |text, word| {
            text.replace(&word.to_uppercase(), &note(word))
        });
    let project =
        Project::playbook(&playbook).file("hosts", "a ansible_connection=local\nb ansible_connection=local");
    let (state, keys) = (project.path("state"), project.path("keys"));
    project
        .file("keys/.keep", "")
        .file("a.broken", "")
        .env("XDG_STATE_HOME", state)
        .env("XDG_RUNTIME_DIR", keys)
}

fn play(keys: &str) -> Project {
    project(&format!("- {{hosts: all, gather_facts: false, {keys}}}"))
}

fn fails(project: &Project) -> Run {
    project.rplay("site.yml -i hosts").exits(2).complains("repeat its command with --resume=")
}

fn resume(project: &Project, flags: &str) -> Run {
    project.shell("rm -f *.broken").succeeds();
    project.rplay(&format!("site.yml -i hosts --resume {flags}"))
}

fn logs(project: &Project) -> [String; 2] {
    ["a", "b"].map(|host| {
        std::fs::read_to_string(project.path(&format!("{host}.log")))
            .unwrap_or_default()
            .trim()
            .replace('\n', " ")
    })
}

fn edit(project: &Project, file: &str, old: &str, new: &str) {
    assert!(project.read(file).contains(old));
    std::fs::write(project.path(file), project.read(file).replace(old, new)).expect("an edited file");
}

fn flag_of(run: &Run) -> String {
    run.stderr
        .split_whitespace()
        .rfind(|word| word.starts_with("--resume="))
        .expect("a flag to resume with")
        .into()
}

fn each_host_goes_on_with_what_it_had() {
    let project = project(
        r#"
        - hosts: all
          gather_facts: false
          handlers: [FOUR]
          tasks:
            - {shell: 'echo one >>{{ inventory_hostname }}.log; echo "{{ "{{" }} 6 * 7 }}"', register: said, notify: four}
            - {set_fact: {lot: '{{ 999999999 | random }}'}}
            - {copy: {content: '{{ lot }}', dest: '{{ inventory_hostname }}.lot'}}
            - {add_host: {name: added, groups: new, ansible_connection: local}}
            - include_tasks: inner.yml
            - {assert: {that: ["lookup('file', inventory_hostname ~ '.lot') == lot | string"]}}
            - debug: {msg: 'said {{ said.stdout }}'}
        - {hosts: new, gather_facts: false, tasks: [ping: ]}
        "#,
    )
    .file("inner.yml", &format!("[{}, {FRAGILE}, {}]", note("two"), note("three")));
    fails(&project);
    assert_eq!(logs(&project), ["one two", "one two three four"]);
    let resumed =
        resume(&project, "").succeeds().prints("said {{ 6 * 7 }}").never_says("[b]").never_says("[added]");
    resumed
        .never_says("TASK [two]")
        .recaps("a", "ok=11 failed=0")
        .recaps("b", "ok=10")
        .recaps("added", "ok=1");
    assert_eq!(logs(&project), ["one two three four", "one two three four"]);
    resume(&project, "").exits(5).complains("there is no journal");
    project.shell("find state keys -name '*.*' ! -name .keep").succeeds().never_says("rplay");
}

/// The journal keeps only the last stage whole, and that one is dropped with the `always`.
fn a_fact_that_grows_has_the_stage_of_the_failure() {
    let grow = |number: u32| {
        // A task that sets several facts is kept in another way.
        let other = if number == 2 { "other: 1, " } else { "" };
        format!("{{set_fact: {{{other}ids: '{{{{ ids | default(range(100) | list) + [{number}] }}}}'}}}}")
    };
    let show = "{debug: {msg: 'has {{ ids[99:] }}'}}";
    let (first, second, later) = (grow(1), grow(2), grow(3));
    let project = play(&format!(
        "tasks: [{first}, {second}, {{block: [FRAGILE, {show}], always: [{later}, {later}]}}]"
    ));
    fails(&project);
    resume(&project, "").succeeds().prints("has [99, 1, 2]");
}

/// Their notes fill several blocks of the log.
fn each_of_many_hosts_gets_its_own_stage_back() {
    let grow = "{set_fact: {ids: '{{ ids | default(range(30) | list) + [inventory_hostname] }}'}}";
    let stop = "{fail: , when: \"'a.broken' is exists and inventory_hostname is search('7')\"}";
    let check = "{assert: {that: 'ids[30:] == [inventory_hostname] * 2', quiet: true}}";
    let project = play(&format!("tasks: [{grow}, {grow}, {{block: [{stop}, {check}], always: [{grow}]}}]"))
        .file("hosts", "h[1:150]");
    fails(&project);
    resume(&project, "").succeeds().recaps("h147", "ok=4").never_says("[h150]");
}

fn a_loop_repeats_only_the_items_that_failed() {
    for list in ["[1, 2, 3]", "'{{ [1, 2, 3] | shuffle }}'", "'{{ [1, 2, 3, 10 + 999999 | random] }}'"] {
        let command = "test ! -e {{ inventory_hostname }}.broken -o {{ item }} != 2 && echo {{ item }} | tee -a {{ inventory_hostname }}.log";
        let project = play(&format!(
            "tasks: [{{shell: '{command}', loop: {list}, register: all}}, assert: {{that: 'all.results | map(attribute=\"stdout\") | map(\"int\") | list == all.results | map(attribute=\"item\") | list'}}]"
        ));
        fails(&project);
        let before = logs(&project);
        resume(&project, "").succeeds().recaps("a", "ok=2 changed=1");
        assert_eq!(logs(&project), [format!("{} 2", before[0]), before[1].clone()]);
    }
}

fn finished_items_are_kept_with_a_warning_of_what_has_changed() {
    let project = play("tasks: [{template: {src: it.j2, dest: 'out{{ item }}'}, loop: [1, 0]}]")
        .file("it.j2", "{{ 1 // item }}");
    fails(&project);
    resume(&project, "").exits(2).never_says("warning");
    let project = project.file("it.j2", "mended");
    resume(&project, "")
        .succeeds()
        .complains("do not run again, although this has changed")
        .complains("it.j2");
    assert_eq!([project.read("out1"), project.read("out0")], ["1", "mended"]);
}

fn blocks_go_on_at_the_failure_that_was_not_dealt_with() {
    let cases = [
        ("{block: [ONE, FRAGILE, TWO], always: [THREE]}", "one three two three", "rescued=0"),
        ("{block: [ONE, command: 'false'], rescue: [TWO, FRAGILE, THREE]}", "one two three", "rescued=1"),
        ("{block: [ONE, FRAGILE, TWO], rescue: [THREE, fail: ]}", "one three two", "rescued=0"),
    ];
    for (block, log, rescued) in cases {
        let project = play(&format!("tasks: [{block}]"));
        fails(&project);
        resume(&project, "").succeeds().recaps("a", &format!("failed=0 {rescued}"));
        assert_eq!(logs(&project)[0], log);
    }
}

fn other_hosts_go_on_as_their_play_has_it() {
    for keys in [
        "serial: 1",
        "any_errors_fatal: true",
        "strategy: free",
        "order: shuffle, serial: 1",
        "max_fail_percentage: 0",
    ] {
        let project = play(&format!("{keys}, tasks: [ONE, FRAGILE, TWO]"));
        fails(&project);
        resume(&project, "").succeeds().recaps("a", "ok=3").recaps("b", "ok=3");
        assert_eq!(logs(&project), ["one two", "one two"], "{keys}");
    }
}

fn a_task_that_ran_once_does_not_run_again() {
    let project = play(
        "tasks: [FRAGILE, {shell: echo once | tee -a b.log, run_once: true, register: it}, debug: {msg: '<{{ it.stdout }}>'}]",
    );
    fails(&project);
    resume(&project, "").succeeds().prints("<once>");
    assert_eq!(logs(&project), ["", "once"]);
}

fn a_host_that_stood_in_and_skipped_has_settled_nothing() {
    let once =
        "{shell: echo once | tee -a a.log, run_once: true, when: inventory_hostname == 'a', register: it}";
    let later = "{command: test ! -e stop-again}, debug: {msg: '<{{ it.stdout | default(0) }}>'}";
    for task in [once, "include_tasks: inner.yml"] {
        let project =
            play(&format!("tasks: [FRAGILE, {task}, ONE, {later}]")).file("inner.yml", &format!("[{once}]"));
        fails(&project);
        let project = project.file("stop-again", "");
        resume(&project, "").exits(2).never_says("warning");
        project.shell("rm stop-again").succeeds();
        resume(&project, "").succeeds().prints("<once>").never_says("warning").never_says("[b]");
        assert_eq!(logs(&project), ["once one", "one"]);
    }
}

fn an_always_that_ran_once_is_not_taken_for_new() {
    let project =
        play("tasks: [{block: [FRAGILE], always: [{shell: echo once >>a.log, run_once: true}]}, ONE]");
    fails(&project);
    resume(&project, "").succeeds().never_says("is new");
    assert_eq!(logs(&project), ["once once one", "one"]);
}

const MENDABLE: &str = "
- hosts: a
  gather_facts: false
  vars: {early: 1, late: 1}
  tasks:
    - include_vars: more.yml
    - {name: First, template: {src: first.j2, dest: first}}
    - TWO
    - {name: Fragile, template: {src: second.j2, dest: second}}
    - THREE
";

fn mendable() -> Project {
    let project = project(MENDABLE)
        .file("more.yml", "loaded: 1")
        .file("first.j2", "{{ early }}")
        .file("second.j2", "{{ late }} {{ loaded }} {{ misspelt }}");
    fails(&project);
    edit(&project, "second.j2", " {{ misspelt }}", "");
    project
}

fn what_has_yet_to_run_can_be_mended() {
    let project = mendable()
        .file("more.yml", "loaded: 3")
        .file("overlay.yml", "{overlay: 1, patches: [{task: three, skip: true}]}");
    edit(&project, "site.yml", "late: 1", "late: 2");
    edit(
        &project,
        "site.yml",
        "    - {name: Fragile, template: {src: second.j2, dest: second}}",
        &format!(
            "    - {}\n    - {{name: Mended, template: {{src: second.j2, dest: mended}}}}",
            note("four")
        ),
    );
    edit(&project, "site.yml", "- hosts: a", "# Every line moves.\n- hosts: a");
    resume(&project, "--overlay overlay.yml -e ansible_user=other").succeeds().never_says("warning");
    assert_eq!([project.read("mended"), logs(&project)[0].clone()], ["2 3", "two four"]);
}

fn a_change_to_what_has_run_stops_the_resume() {
    let two = note("two");
    let cases = [
        ("site.yml", "early: 1", "early: 2", "used the variable `early`, which has changed (on a)"),
        ("first.j2", "early", "early + 1", "first.j2, which has changed"),
        ("site.yml", "dest: first", "dest: other", "was edited"),
        ("site.yml", "  vars:", "  environment: {A: b}\n  vars:", "a keyword of its play"),
        ("site.yml", "    - {name: First", "    - {name: New, ping: }\n    - {name: First", "is new"),
        ("site.yml", "    - {name: First", &format!("    - {two}\n    - {{name: First"), "is new"),
        ("site.yml", "    - {name: First, template: {src: first.j2, dest: first}}\n", "", "is gone"),
    ];
    for (file, old, new, complaint) in cases {
        let project = mendable();
        edit(&project, file, old, new);
        resume(&project, "").exits(5).complains(complaint).never_says("PLAY [");
        resume(&project, "--resume-changed keep").succeeds().complains(complaint);
        let log = if new.contains("echo two") { "two two three" } else { "two three" };
        assert_eq!([project.read("first"), logs(&project)[0].clone()], ["1", log]);
    }
    let project = mendable();
    resume(&project, "-e early=5").exits(5).complains("`early`");
    resume(&project, "-e early=5 --resume-changed again").succeeds();
    assert_eq!([project.read("first"), logs(&project)[0].clone()], ["5", "two two three"]);
}

fn a_change_in_hostvars_concerns_the_hosts_that_read_it() {
    let others =
        "{{ groups.all | reject('eq', inventory_hostname) | map('extract', hostvars, 'ip') | list }}";
    let project = play(&format!("tasks: [set_fact: {{peers: \"{others}\"}}, FRAGILE]"))
        .file("hosts", "a ip=1\nb ip=2\nc ip=3\n[all:vars]\nansible_connection=local");
    fails(&project);
    edit(&project, "hosts", "ip=2", "ip=4");
    resume(&project, "").exits(5).complains("the variable `ip` of b, which has changed (on a, c)");
}

fn an_edit_of_the_failed_task_is_a_warning_where_it_had_finished() {
    let project = play("tasks: [FRAGILE, ONE]");
    fails(&project);
    edit(&project, "site.yml", "test ! -e", "echo");
    resume(&project, "").succeeds().complains("was edited (on b)").never_says("[b]");
}

fn no_secret_reaches_the_disk_in_clear() {
    let project = play("tasks: [set_fact: {token: hunter2}, FRAGILE]");
    assert!(!flag_of(&fails(&project)).contains(':'));
    let modes =
        project.shell("! grep -r hunter2 state keys && stat -c %a state/rplay/journals/* keys/rplay/*");
    assert_eq!(modes.succeeds().stdout, "600\n600\n");
    let project = project.env("XDG_RUNTIME_DIR", "/nowhere").env("ANSIBLE_LOG_PATH", "run.log");
    let flag = flag_of(&fails(&project));
    assert!(!project.read("run.log").contains("--resume"));
    resume(&project, "").exits(5).complains("has no key here");
    resume(&project, &flag).succeeds();
}

fn a_journal_that_does_not_fit_is_refused() {
    let project = play("tasks: [ONE, FRAGILE]")
        .file("other.yml", "- hosts: all")
        .file("others", "a ansible_connection=local");
    let flag = flag_of(&fails(&project));
    project.rplay(&format!("other.yml -i hosts {flag}")).exits(5).complains("belongs to another playbook");
    project.rplay("site.yml -i others --resume").exits(5).complains("belongs to another inventory");
    project.rplay("site.yml -i hosts --resume --limit a").exits(5).complains("another `--limit`");
    let path = project.path(project.shell("ls state/rplay/journals/*").stdout.trim());
    let whole = std::fs::read(&path).expect("the journal");
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    let later = [b"rplay journal 9", &whole[15..]].concat();
    for (bytes, cause) in [
        (&flipped[..], "is damaged"),
        (&whole[..whole.len() - 1], "its end is missing"),
        (b"", "is damaged"),
        (&later, "has version 9"),
    ] {
        std::fs::write(&path, bytes).expect("a damaged journal");
        resume(&project, "").exits(5).complains(cause);
    }
    std::fs::write(&path, whole).expect("the journal");
    project.shell("touch -d '8 days ago' state/rplay/journals/*").succeeds();
    resume(&project, "").exits(5).complains("there is no journal");
    assert_eq!(logs(&project), ["one", "one"]);
}

fn the_setting_turns_the_journal_off() {
    let project = play("tasks: [FRAGILE]").env("RPLAY_JOURNAL", "false");
    project.rplay("site.yml -i hosts").exits(2).never_says("--resume");
    assert!(!project.path("state").exists());
}

/// The second item waits until the file `go` exists.
fn waiting(folder: &str) -> String {
    format!(
        "- {{hosts: all, gather_facts: false, tasks: [{{shell: 'echo first >>{folder}/log; echo kept', register: it}},
          {{name: Slow, shell: 'cd {folder}; echo {{{{ item }}}} >>log; while [ {{{{ item }}}} = 2 ] && [ ! -e go ]; do sleep 0.1; done', loop: [1, 2, 3]}},
          {{shell: 'echo {{{{ it.stdout }}}} >>{folder}/log'}}]}}"
    )
}

fn a_command_that_was_under_way_is_never_repeated_by_guess() {
    type Stop = fn(&Running);
    let stops: [(&str, Stop); 3] = [
        ("", |running| running.signal(Signal::INT)),
        ("--journal", |running| running.signal(Signal::KILL)),
        ("", |_| signal_sessions("host1", Signal::KILL)),
    ];
    for (flags, stop) in stops {
        for (choice, again) in [("done", ""), ("again", "2")] {
            prepare("host1", "rm -f /srv/*");
            let project = Project::playbook(&waiting("/srv"));
            let log = || {
                std::fs::read_to_string(on_host("host1", "/srv/log")).unwrap_or_default().replace('\n', "")
            };
            let running = Running::start(&project, &format!("site.yml -i hosts {flags}"));
            eventually("the command starts", || log() == "first12");
            if flags == "--journal" {
                project.rplay("site.yml -i hosts --resume").exits(5).complains("still going");
            }
            stop(&running);
            let command = format!("site.yml -i hosts {}", flag_of(&running.finish()));
            prepare("host1", "touch /srv/go");
            project.rplay(&command).exits(5).complains("a command was under way").complains("\"Slow\" at");
            project
                .rplay(&format!("{command} --resume-command {choice}"))
                .succeeds()
                .recaps("host1", "ok=3 changed=3 unreachable=0");
            // After a lost connection, the loop's next item logs in again.
            assert!(
                [format!("first12{again}3kept"), format!("first123{again}kept")].contains(&log()),
                "{}",
                log()
            );
        }
    }
}

fn a_command_that_never_reached_its_host_is_simply_run() {
    let project = Project::playbook("- {hosts: all, gather_facts: false, tasks: [command: touch /srv/ran]}");
    let flag = flag_of(&project.rplay("site.yml -i hosts -e ansible_port=1").exits(4));
    project.rplay(&format!("site.yml -i hosts {flag}")).succeeds();
    assert!(on_host("host1", "/srv/ran").exists());
}

fn a_change_that_went_unheard_notifies_its_handler() {
    // The file is written, and the run is stopped while the task is still being judged.
    let wait = "touch waiting; until [ ! -e a.broken ]; do sleep 0.1; done";
    let task = format!(
        "{{copy: {{content: new, dest: conf}}, notify: one, failed_when: \"lookup('pipe', '{wait}') != ''\"}}"
    );
    let project = project(&format!("- {{hosts: a, gather_facts: false, tasks: [{task}], handlers: [ONE]}}"));
    let running = Running::start(&project, "site.yml -i hosts");
    eventually("the file is written", || project.path("waiting").exists());
    running.signal(Signal::INT);
    running.finish().exits(99);
    resume(&project, "").succeeds().complains("may have made this change").recaps("a", "ok=2 changed=2");
    assert_eq!(logs(&project)[0], "one");
}

fn on_a(keys: &str) -> Project {
    project(&format!("- {{hosts: a, gather_facts: false, {keys}}}"))
}

fn a_result_that_is_dropped_still_notifies() {
    let copy = "copy: {content: new, dest: conf}, notify: one";
    let cases = [
        (format!("{{block: [FRAGILE], always: [{{{copy}}}]}}"), ""),
        ("{block: [FRAGILE], always: [include_tasks: inner.yml]}".into(), ""),
        (format!("{{{copy}, failed_when: \"'a.broken' is exists\"}}"), ""),
        (format!("{{debug: {{var: word}}}}, {{{copy}}}, FRAGILE"), "-e word=new --resume-changed again"),
        ("{name: Make, command: touch made creates=made, notify: one}, FRAGILE".into(), "--resume-at Make"),
    ];
    for (tasks, flags) in cases {
        let project =
            on_a(&format!("tasks: [{tasks}], handlers: [ONE]")).file("inner.yml", &format!("[{{{copy}}}]"));
        fails(&project);
        resume(&project, flags).succeeds();
        assert_eq!(logs(&project)[0], "one", "{tasks}");
    }
}

fn equal_items_are_told_apart() {
    let command = "test ! -e a.broken -o {{ at }} != 0 && echo {{ at }} >>a.log";
    let project =
        on_a(&format!("tasks: [{{shell: '{command}', loop: [x, x, x], loop_control: {{index_var: at}}}}]"));
    fails(&project);
    resume(&project, "").succeeds();
    assert_eq!(logs(&project)[0], "1 2 0");
}

fn a_task_that_saw_fewer_hosts_is_named() {
    let project = play("tasks: [FRAGILE, debug: {var: ansible_play_hosts}]");
    fails(&project);
    resume(&project, "").succeeds().never_says("warning");

    let project = play(
        "tasks: [FRAGILE, copy: {content: '{{ ansible_play_hosts | join }}', dest: '{{ inventory_hostname }}.log'}]",
    );
    fails(&project);
    resume(&project, "")
        .exits(5)
        .complains("used the variable `ansible_play_hosts`, which has changed (on b)");
    resume(&project, "--resume-changed again").succeeds();
    assert_eq!(logs(&project), ["ab", "ab"]);

    let project = play("tasks: [FRAGILE, {command: 'true', when: ansible_play_hosts | length > 1}]");
    fails(&project);
    resume(&project, "").exits(5).complains("`ansible_play_hosts`, which has changed (on b)");

    let project = self::project(
        "
        - {hosts: all, gather_facts: false, tasks: [FRAGILE, group_by: key=good]}
        - {hosts: 'good[0]', gather_facts: false, tasks: [ONE]}
        - {hosts: b, gather_facts: false, tasks: [set_fact: {all: '{{ groups.good }}'}]}",
    );
    fails(&project);
    let run = resume(&project, "").succeeds().complains("although `groups` has changed");
    run.complains("an unbroken run would not have run").complains("\"one\" at");
}

fn what_was_read_of_a_failed_host_is_compared_once_it_has_caught_up() {
    let write = |value: &str| {
        format!("{{copy: {{content: '{{{{ {value} }}}}', dest: '{{{{ inventory_hostname }}}}.log'}}}}")
    };
    let learn = "set_fact: {token: it}, setup: {gather_subset: min}";
    let readers = [
        write("hostvars.a.token | default(0)"),
        write("\"it\" if hostvars.a.ansible_hostname is defined else 0"),
        write("\"it\" if hostvars.a.ansible_facts.hostname is defined else 0"),
        "{shell: 'echo it >{{ inventory_hostname }}.log', when: hostvars.a.token is defined}".into(),
    ];
    for reader in &readers {
        let project = play(&format!("tasks: [FRAGILE, {learn}, {reader}]"));
        fails(&project);
        resume(&project, "").exits(5).recaps("a", "ok=4").complains("of a, which has changed (on b)");
        resume(&project, "--resume-changed again").succeeds().never_says("[a]");
        assert_eq!(logs(&project), ["it", "it"], "{reader}");
    }
    let project = play(&format!("tasks: [FRAGILE, {learn}, {}]", readers[0]));
    fails(&project);
    resume(&project, "--resume-changed keep").succeeds().complains("`token` of a, which has changed");
    assert_eq!(logs(&project), ["it", "0"]);

    let same = write("[hostvars.a.token, hostvars.a.ansible_facts.hostname, hostvars.a.none | default(0)]");
    let shown = "debug: {var: hostvars.a.late}";
    let project =
        play(&format!("tasks: [{learn}, FRAGILE, {learn}, set_fact: {{late: 1}}, {same}, {shown}]"));
    fails(&project);
    resume(&project, "").succeeds().never_says("has changed");
}

fn a_run_can_go_on_from_an_earlier_task() {
    let project = play(
        "tasks: [ONE, {name: Look, stat: 'path={{ inventory_hostname }}.broken', register: it}, assert: {that: not it.stat.exists}, TWO]",
    );
    fails(&project);
    resume(&project, "").exits(2).complains("--resume-at TASK");
    resume(&project, "--resume-at Nothing")
        .exits(5)
        .complains("no host that stopped had finished such a task");
    resume(&project, "--resume-at Look").succeeds().never_says("[b]").recaps("a", "ok=4");
    assert_eq!(logs(&project), ["one two", "one two"]);

    for (flags, log) in [("", "one three two three"), ("--resume-at one", "one three one two three")] {
        let project = on_a("tasks: [{block: [ONE, FRAGILE, TWO], always: [THREE]}]");
        fails(&project);
        assert_eq!(resume(&project, flags).succeeds().stderr.contains("may have undone"), flags.is_empty());
        assert_eq!(logs(&project)[0], log);
    }
}

fn a_result_that_fits_two_tasks_goes_to_neither() {
    let first = "{command: echo first, register: it}, ";
    let project = on_a(&format!(
        "tasks: [{first}{{command: echo second, register: it}}, FRAGILE, debug: {{msg: '<{{{{ it.stdout }}}}>'}}]"
    ));
    fails(&project);
    edit(&project, "site.yml", first, "");
    edit(&project, "site.yml", "register: it", "register: it, changed_when: false");
    resume(&project, "--resume-changed keep").succeeds().prints("<second>");
}

/// Makes the file `waiting`, and ends once the host is mended.
const SLOW: &str = "{name: Slow, shell: 'touch waiting; until [ ! -e a.broken ]; do sleep 0.1; done'}";

fn a_hangup_leaves_a_journal_unless_it_is_ignored() {
    let hang_up = |start: &str, then: &str| {
        let project = on_a(&format!("tasks: [ONE, {SLOW}, TWO]"));
        let script = format!(
            "{start} \"$RPLAY\" site.yml -i hosts & until [ -e waiting ]; do sleep 0.1; done; kill -s HUP $!; {then} wait $!"
        );
        (project.shell(&script), project)
    };
    let (run, project) = hang_up("env --default-signal=HUP", "");
    run.exits(99);
    resume(&project, "--resume-command done").succeeds();
    assert_eq!(logs(&project)[0], "one two");
    hang_up("nohup", "rm a.broken;").0.succeeds().recaps("a", "ok=3");
}

fn a_command_under_way_after_the_failure_is_named() {
    let project = on_a(&format!("tasks: [{{block: [FRAGILE], always: [{SLOW}]}}]"));
    let running = Running::start(&project, "site.yml -i hosts");
    eventually("the command starts", || project.path("waiting").exists());
    running.signal(Signal::INT);
    running.finish().exits(99);
    resume(&project, "").exits(5).complains("a command was under way").complains("\"Slow\" at");
    resume(&project, "--resume-command again").succeeds();
}

fn two_runs_at_once_do_not_mix() {
    let project = play(
        "tasks: [set_fact: {mine: '{{ word }}'}, {shell: 'touch {{ mine }}; until [ -e x ] && [ -e y ]; do sleep 0.1; done'}, FRAGILE, debug: {msg: '<{{ mine }}>'}]",
    );
    let runs =
        ["x", "y"].map(|word| (word, Running::start(&project, &format!("site.yml -i hosts -e word={word}"))));
    let flags = runs.map(|(word, running)| (word, flag_of(&running.finish())));
    resume(&project, "").exits(5).complains("several runs have stopped");
    for (word, flag) in flags {
        resume(&project, &format!("{flag} -e word={word}")).succeeds().prints(&format!("<{word}>"));
    }
}

fn a_run_from_the_start_removes_only_the_journal_of_the_same_command() {
    let project =
        on_a("tasks: [set_fact: {mine: '{{ job | default(0) }}'}, FRAGILE, debug: {msg: '<{{ mine }}>'}]");
    let first = flag_of(&fails(&project));
    let plain = flag_of(&fails(&project));
    project.rplay(&format!("site.yml -i hosts {first}")).exits(5).complains("there is no journal");
    let [older, _] = ["-e job=x", "-e job=y"]
        .map(|job| flag_of(&project.rplay(&format!("site.yml -i hosts {job}")).exits(2)));
    resume(&project, "-e job=y").succeeds().prints("<y>").never_says("warning");
    resume(&project, "-e job=x").exits(5).complains("a run from the start has come after");
    for (flags, word) in [(format!("-e job=x {older}"), "<x>"), (plain, "<0>")] {
        resume(&project, &flags).succeeds().prints(word).complains("have been run from the start since");
    }
    assert_eq!(project.shell("find state keys -type f ! -name .keep").succeeds().stdout, "");
}

fn ignored_failures_just_before_the_stop_are_named() {
    let probe = |name: &str| {
        format!("{{name: {name}, command: test ! -e a.broken, register: it, ignore_errors: true}}")
    };
    let project = on_a(&format!(
        "tasks: [{}, ONE, {}, set_fact: {{rc: '{{{{ it.rc }}}}'}}, FRAGILE, debug: {{msg: '<{{{{ rc }}}}>'}}]",
        probe("Early"),
        probe("Late")
    ));
    fails(&project);
    let again = project.rplay("site.yml -i hosts --resume").exits(2);
    again.complains("failed just before the run stopped").complains("\"Late\" at").never_says("Early");
    resume(&project, "--resume-at Late").succeeds().prints("<0>").never_says("warning");
}

/// Runs it unbroken, and then stopped and resumed. Both have to print each of `lines`.
fn resumes_as_unbroken(project: &Project, flags: &str, lines: &[&str]) {
    let command = format!("site.yml -i hosts {flags}");
    project.shell("rm a.broken").succeeds();
    let unbroken = project.rplay(&command).succeeds();
    project.shell("rm -f a.log; touch a.broken").succeeds();
    let flag = flag_of(&project.rplay(&command).exits(2));
    for run in [unbroken, resume(project, &format!("{flags} {flag}")).succeeds()] {
        lines.iter().fold(run, |run, line| run.prints(line));
    }
}

fn a_value_keeps_what_is_known_of_it() {
    let project = project(
        r#"
        - hosts: a
          gather_facts: false
          vars_files: [secret.yml]
          tasks:
            - set_fact: {plain: '{{ secret }}'}
            - {stat: 'path={{ item }}', loop: [/], register: whole}
            - {command: 'test ! -e {{ item }}', loop: [none, a.broken], register: partial}
            - debug: {msg: 'vault {{ plain is vault_encrypted }}'}
            - debug: {msg: 'path {{ whole.results[0].invocation.module_args.path }}'}
            - debug: {msg: 'ran {{ partial.results[0].invocation.module_args._raw_params }}'}
        "#,
    )
    .file("password", "word");
    project
        .shell("\"$RPLAY\" vault encrypt_string --vault-password-file password -n secret it >secret.yml")
        .succeeds();
    let lines = ["vault True", "path /", "ran test ! -e none"];
    for flags in ["", "--journal"] {
        resumes_as_unbroken(&project, &format!("--vault-password-file password {flags}"), &lines);
        project.shell("touch a.broken").succeeds();
    }
}

fn omit_as_text_is_the_same_after_a_resume() {
    let project = project(
        r#"
        - hosts: a
          gather_facts: false
          tasks:
            - set_fact: {json: '{{ range(400) | list | to_json }}'}
            - set_fact: {held: 'x{{ omit }}'}
            - block:
                - shell: test ! -e {{ item[0] }} && echo {{ item[0] }} >>a.log
                  loop: [[none, '{{ omit }}'], [a.broken, '{{ omit }}']]
                - debug: {msg: 'omitted {{ held[1:] == omit }}, {{ copy | type_debug }}, {{ lookup("file", "a.log").split() }}'}
                  vars: {copy: '{{ json }}'}
              always:
                - set_fact: {json: '{{ range(401) | list | to_json }}'}
        "#,
    );
    resumes_as_unbroken(&project, "--compat 2.18", &["omitted True, str, ['none', 'a.broken']"]);
}

fn an_answer_is_not_asked_for_again() {
    let project = play(
        "vars_prompt: [{name: word, default: \"{{ lookup('env', 'WORD') }}\"}], tasks: [FRAGILE, debug: {msg: '<{{ word }}>'}]",
    );
    let project = project.env("WORD", "first");
    fails(&project);
    resume(&project.env("WORD", "second"), "").succeeds().prints("<first>").never_says("no terminal");
}
