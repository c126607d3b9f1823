//! Callback plugins in Python. `callbacks/project` has every kind of event, and Ansible runs it too.

use rustix::process::Signal;

use crate::support::machines::{Running, eventually};
use crate::support::{Need, Project, Run, Test, peer, repository, test};

const ANSIBLE: &[Need] = &[Need::Peer("ansible-2.21")];

pub const TESTS: &[Test] = &[
    test!(a_plugin_gets_the_calls_and_objects_that_ansible_gives).needs(ANSIBLE),
    test!(older_releases_give_the_same_calls).needs(&[
        Need::Peer("ansible-2.21"),
        Need::Peer("ansible-2.19"),
        Need::Peer("ansible-2.14"),
    ]),
    test!(ara_records_what_it_records_of_ansible).needs(&[Need::Peer("ara")]),
    test!(a_stdout_plugin_replaces_the_layout).needs(ANSIBLE),
    test!(plugins_are_found_and_enabled_as_in_ansible).needs(ANSIBLE),
    test!(no_plugin_sees_what_no_log_hides).needs(ANSIBLE),
    test!(a_plugin_that_raises_or_dies_gets_a_warning).needs(ANSIBLE),
    test!(a_layout_that_is_not_a_callback_stops_the_run).needs(ANSIBLE),
    test!(a_plugin_that_hangs_is_ended_alone).needs(ANSIBLE),
    test!(a_signal_reaches_a_plugin_in_place_of_the_recap).needs(ANSIBLE),
    test!(without_ansible_a_plugin_gets_a_warning),
];

pub const EVERY_EVENT: &str = "site.yml -i hosts --diff -e given=1";
const HELLO: &str = "- {hosts: all, gather_facts: false, tasks: [{name: Greet, debug: {msg: hello}}]}";

pub fn fixture(name: &str) -> String {
    repository("tests/it/callbacks").join(name).display().to_string()
}

/// A copy of `callbacks/project`.
pub fn every_event() -> Project {
    let project = Project::new().env("PYTHONPATH", fixture("")).env("PYTHONDONTWRITEBYTECODE", "1");
    project.shell(&format!("cp -R '{}/.' .", fixture("project"))).succeeds();
    // Ansible does not always go by `HOME` for these.
    let (jobs, temporary) = (project.path("jobs"), project.path("temporary"));
    let project = project.env("ANSIBLE_ASYNC_DIR", jobs).env("ANSIBLE_REMOTE_TMP", temporary);
    project.env("ANSIBLE_CALLBACK_PLUGINS", fixture("releasing"))
}

/// Runs that project from its first state.
pub fn afresh(project: &Project, command: &str) -> Run {
    project.shell(&format!("rm -f out polled; {command}")).exits(2)
}

#[track_caller]
pub fn assert_same(expected: &str, actual: &str) {
    assert!(expected == actual, "{}", similar::TextDiff::from_lines(expected, actual).unified_diff());
}

/// A plugin with these methods, each on one line. `note` adds a line to the file `notes`.
fn plugin(attributes: &str, methods: &[&str]) -> String {
    let head = "import atexit, os, signal, sys, time\n\
                from ansible.plugins.callback import CallbackBase\n\
                def note(*words): print(*words, file=open('notes', 'a'), flush=True)\n\
                class CallbackModule(CallbackBase):\n    CALLBACK_VERSION = 2.0";
    let methods: String = methods.iter().map(|method| format!("    def {method}\n")).collect();
    format!("{head}\n    {attributes}\n{methods}")
}

fn traced(project: &Project, command: &str) -> String {
    let folders = format!("{}:{}", fixture("releasing"), fixture("tracing"));
    afresh(project, &format!("ANSIBLE_CALLBACK_PLUGINS='{folders}' {command} {EVERY_EVENT}"))
        .never_says("the callback `");
    project.read("trace")
}

fn a_plugin_gets_the_calls_and_objects_that_ansible_gives() {
    let project = every_event().with_peers(&["ansible-2.21"]);
    let expected = traced(&project, "ansible-playbook");
    for method in ["on_file_diff", "on_notify", "async_poll", "runner_retry", "on_include", "unreachable"] {
        assert!(expected.contains(method), "no {method} in {expected}");
    }
    assert_same(&expected, &traced(&project, "\"$RPLAY\""));
}

fn older_releases_give_the_same_calls() {
    let project = every_event();
    let under = |name: &str| {
        let trace = traced(&project, &format!("RPLAY_PYTHON={}/python \"$RPLAY\"", peer(name).display()));
        // Before 2.19, every result has the first of these keys, and none has the second.
        let apart = ["\"_ansible_no_log\": false, ", ", \"exception\": \"(traceback unavailable)\""];
        apart.iter().fold(trace, |trace, key| trace.replace(key, ""))
    };
    let expected = under("ansible-2.21");
    assert_same(&expected, &under("ansible-2.19"));
    assert_same(&expected, &under("ansible-2.14"));
}

fn ara_records_what_it_records_of_ansible() {
    let project = every_event().with_peers(&["ara"]).env("ARA_TIME_ZONE", "UTC");
    let folder = project.shell("python -m ara.setup.callback_plugins").succeeds().stdout;
    let project = project.env("ANSIBLE_CALLBACK_PLUGINS", folder.trim());
    // Making the database takes longer than a run, so it is made once.
    project.shell("ara-manage migrate && cp .ara/server/ansible.sqlite empty").succeeds();
    let recorded = |program: &str| {
        afresh(
            &project,
            &format!("cp empty .ara/server/ansible.sqlite; {program} {EVERY_EVENT} --skip-tags job"),
        )
        .never_says("the callback `");
        project.shell(&format!("python '{}'", fixture("read_ara.py"))).succeeds()
    };
    let expected =
        recorded("ansible-playbook").prints("[\"playbook\", \"Every event\"").prints("[\"result\"");
    assert_same(&expected.stdout, &recorded("\"$RPLAY\"").stdout);
}

fn a_stdout_plugin_replaces_the_layout() {
    let same = "
        from ansible.plugins.callback.default import CallbackModule as Default
        DOCUMENTATION = '''
        name: same
        type: stdout
        extends_documentation_fragment: [default_callback, result_format_callback]
        '''
        class CallbackModule(Default):
            def _handle_exception(self, *args, **options):
                pass
            def v2_playbook_on_stats(self, stats):
                print('printed')
                super().v2_playbook_on_stats(stats)
    ";
    let project = every_event().with_peers(&["ansible-2.21"]).file("callback_plugins/same.py", same);
    let command = format!("ANSIBLE_FORCE_COLOR=1 \"$RPLAY\" {EVERY_EVENT} --skip-tags job");
    // These have the times of a command.
    let steady = |run: Run| -> String {
        run.stdout.split_inclusive('\n').filter(|line| !line.contains("\"delta\"")).collect()
    };
    let expected = steady(afresh(&project, &command)).replace("\nPLAY RECAP", "printed\n\nPLAY RECAP");
    let actual = steady(afresh(&project, &format!("ANSIBLE_STDOUT_CALLBACK=same {command}")));
    let plain = |text: &str| text.replace("\x1b[0m", "");
    assert!(actual.contains("\x1b[0;33mchanged: [a]"), "{actual}");
    assert_same(&plain(&expected), &plain(&actual));
}

fn plugins_are_found_and_enabled_as_in_ansible() {
    let saying = |name: &str, attributes: &str| {
        plugin(
            attributes,
            &[&format!("v2_playbook_on_stats(self, stats): self._display.display('{name} ran')")],
        )
    };
    let with_option = plugin(
        "CALLBACK_NEEDS_ENABLED = True",
        &["v2_playbook_on_start(self, playbook): atexit.register(print, self.get_option('word'), 'at exit')"],
    ) + "DOCUMENTATION = '{name: worded, options: {word: {ini: [{section: acme, key: word}]}}}'\n";
    let waits = "CALLBACK_NEEDS_ENABLED = True";
    let project = Project::playbook("- {hosts: all, gather_facts: false, roles: [web]}")
        .file(
            "ansible.cfg",
            "[defaults]\ncallbacks_enabled = named, acme.site.worded, absent\n[acme]\nword = set",
        )
        .file("roles/web/tasks/main.yml", "- command: cat notes\n  register: seen\n- debug: var=seen.stdout")
        .file("roles/web/callback_plugins/of_role.py", &saying("of_role", ""))
        .file("callback_plugins/named.py", &saying("named", waits))
        .file("callback_plugins/unnamed.py", &saying("unnamed", waits))
        .file("callback_plugins/layout.py", &saying("layout", "CALLBACK_TYPE = 'stdout'"))
        .file(
            "callback_plugins/early.py",
            &plugin("", &["playbook_on_task_start(self, name, _): time.sleep(0.2); note('version 1')"]),
        )
        .file("collections/ansible_collections/acme/site/plugins/callback/worded.py", &with_option)
        .with_peers(&["ansible-2.21"]);
    let run = project.rplay("site.yml -i hosts").succeeds().prints("\"seen.stdout\": \"version 1\"");
    let run =
        run.prints("\nnamed ran\nof_role ran\nset at exit\n").never_says("unnamed").never_says("layout ran");
    run.complains("the callback `absent` is not supported");
    let ad_hoc = "adhoc all -i hosts -m debug --playbook-dir .";
    project.rplay(ad_hoc).succeeds().never_says(" ran");
    project.env("ANSIBLE_LOAD_CALLBACK_PLUGINS", "1").rplay(ad_hoc).succeeds().prints("named ran");
}

fn no_plugin_sees_what_no_log_hides() {
    let playbook = "
        - hosts: all
          gather_facts: false
          no_log: true
          tasks:
            - {copy: {content: hunter2, dest: out}, environment: {A: hunter2}, vars: {a: hunter2}}
            - {command: 'echo {{ item }}', loop: [hunter2], async: 9, poll: 1}
            - {include_tasks: more.yml, loop: [hunter2]}
    ";
    let dump = "v2_on_any(self, *given, **_): \
                note([(getattr(it, '_result', it), vars(getattr(it, '_task', it))) for it in given])";
    let project = Project::playbook(playbook)
        .file("more.yml", "- {shell: 'echo hunter2; false', retries: 1, delay: 0}")
        .file("callback_plugins/dump.py", &plugin("", &[dump]));
    let project = project.with_peers(&["ansible-2.21"]);
    project
        .rplay("site.yml -i hosts --diff -vvv")
        .exits(2)
        .never_says("hunter2")
        .never_says("the callback `");
    let notes = project.read("notes");
    assert!(
        notes.contains("more.yml") && notes.contains("censored") && !notes.contains("hunter2"),
        "{notes}"
    );
}

fn a_plugin_that_raises_or_dies_gets_a_warning() {
    let stats = "v2_playbook_on_stats(self, stats): print('still here')";
    let project = Project::playbook(HELLO)
        .file("callback_plugins/raises.py", &plugin("", &["v2_runner_on_ok(self, result): 1 / 0", stats]))
        .file("callback_plugins/exits.py", &plugin("", &["v2_runner_on_ok(self, result): sys.exit(3)"]))
        .file("callback_plugins/broken.py", "import absent_library\n")
        .file("callback_plugins/dies.py", &plugin("", &["v2_runner_on_start(self, host, task): os._exit(1)"]))
        .env("ANSIBLE_STDOUT_CALLBACK", "dies")
        .with_peers(&["ansible-2.21"]);
    (project.rplay("site.yml -i hosts").succeeds())
        .complains("the callback `raises` failed in `v2_runner_on_ok`: ZeroDivisionError")
        .complains("the callback `exits` failed in `v2_runner_on_ok`: SystemExit: 3")
        .complains("the callback `broken` failed while loading")
        .complains("absent_library")
        .complains("the Python process of the callback `dies` died in `v2_runner_on_start`")
        .prints("\"msg\": \"hello\"")
        .prints("still here")
        .recaps("local", "ok=1");
}

fn a_layout_that_is_not_a_callback_stops_the_run() {
    let project = Project::playbook(HELLO)
        .file("callback_plugins/bare.py", "class CallbackModule: pass\n")
        .env("ANSIBLE_STDOUT_CALLBACK", "bare")
        .with_peers(&["ansible-2.21"]);
    let run = project.rplay("site.yml -i hosts").exits(1).complains("`bare`, which is not a callback");
    assert!(!run.stdout.contains("hello"));
}

fn a_plugin_that_hangs_is_ended_alone() {
    let project = Project::playbook(HELLO)
        .file("callback_plugins/hangs.py", &plugin("", &["v2_runner_on_ok(self, result): time.sleep(1000)"]))
        .file(
            "callback_plugins/works.py",
            &plugin("", &["v2_playbook_on_stats(self, stats): print('works')"]),
        )
        .env("RPLAY_CALLBACK_TIMEOUT", "5")
        .with_peers(&["ansible-2.21"]);
    let run = project.rplay("site.yml -i hosts").succeeds().recaps("local", "ok=1").prints("works");
    run.complains("the callback `hangs` hung in `v2_runner_on_ok`, and was ended");
}

fn a_signal_reaches_a_plugin_in_place_of_the_recap() {
    let listens = [
        "v2_playbook_on_start(self, playbook): signal.signal(signal.SIGINT, lambda *_: print('told'))",
        "v2_playbook_on_stats(self, stats): print('a recap')",
    ];
    let project = Project::playbook(HELLO)
        .file("callback_plugins/listens.py", &plugin("", &listens))
        .file(
            "callback_plugins/stuck.py",
            &plugin("", &["v2_playbook_on_task_start(self, task, is_conditional): note(); time.sleep(1000)"]),
        )
        .env("RPLAY_CALLBACK_TIMEOUT", "0")
        .with_peers(&["ansible-2.21"]);
    let running = Running::start(&project, "site.yml -i hosts");
    eventually("the plugin is stuck", || project.path("notes").exists());
    running.signal(Signal::TERM);
    running.finish().exits(99).prints("told").never_says("a recap").complains("the callback `stuck` hung");
}

fn without_ansible_a_plugin_gets_a_warning() {
    let project = Project::playbook(HELLO).file("callback_plugins/audit.py", &plugin("", &[]));
    let run = project.env("RPLAY_PYTHON", "/bin/false").rplay("site.yml -i hosts").succeeds();
    run.complains("the callback `audit` needs ansible-core").recaps("local", "ok=1");
}
