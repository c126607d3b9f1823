//! The callbacks that need no Python, compared with Ansible's own.

use fancy_regex::Regex;

use crate::callbacks::{EVERY_EVENT, afresh, assert_same, every_event, fixture};
use crate::support::{Need, Project, Test, peer, test};

const READER: &[Need] = &[Need::Peer("ara"), Need::Peer("ansible-full")];

pub const TESTS: &[Test] = &[
    test!(junit_debug_and_the_profiles_are_as_in_ansible).needs(READER),
    test!(jsonl_and_the_options_of_junit_are_as_in_ansible).needs(READER),
    test!(they_run_without_python_and_take_their_options),
    test!(a_wrong_option_or_folder_gets_a_warning),
];

const TWO_TASKS: &str = "
    - hosts: all
      gather_facts: false
      tasks: [{name: One, debug: {msg: hello}}, {name: Two, debug: {msg: again}}]
";

/// Standard output and what junitparser reads in the report: Ansible's, then ours.
fn from_both(project: &Project) -> [(String, String); 2] {
    let ansible = format!("{}/ansible-playbook", peer("ansible-full").display());
    [ansible.as_str(), "\"$RPLAY\""].map(|program| {
        let variables = "JUNIT_OUTPUT_DIR=reports ANSIBLE_CALLBACK_PLUGINS=";
        let run =
            afresh(project, &format!("rm -rf reports; {variables} {program} {EVERY_EVENT} --skip-tags job"));
        let read =
            format!("{}/python '{}' reports/site-*.xml", peer("ara").display(), fixture("read_junit.py"));
        (run.stdout, project.shell(&read).succeeds().prints("Skipped").prints("Failure").stdout)
    })
}

fn replaced(text: &str, rules: &[(&str, &str)]) -> String {
    let apply = |text: String, (pattern, with): &(&str, &str)| {
        Regex::new(pattern).expect("a pattern").replace_all(&text, *with).into_owned()
    };
    rules.iter().fold(text.to_owned(), apply)
}

/// Without times, and without the errors, which Ansible prints here and rplay on standard error.
fn steady_text(output: &str) -> String {
    let rules = [
        (r"(?ms)^\[ERROR\].*?(?=^(fatal|failed): )", ""),
        (r"(?m)^(Task failed: )?Failed to connect.*(\n.+)*", "no connection"),
        (r"(?m)^\w+day \d\d \w+ \d{4}  ", "DATE "),
        (r"-+ \d+\.\d\ds", "- SECONDS"),
        (r"\d+(?= seconds)", "N"),
        (r"\d+:\d\d:\d\d(\.\d+)?", "TIME"),
        (r"\d{4}-\d\d-\d\d", "DATE"),
        (r"\r", ""),
    ];
    let text = replaced(output, &rules);
    // `profile_roles` always sorts by time.
    let (before, roles) = text.split_once("ROLES RECAP").expect("the recap of the roles");
    let mut rows: Vec<_> = roles.split_inclusive('\n').collect();
    rows.sort_unstable();
    format!("{before}{}", rows.concat())
}

fn junit_debug_and_the_profiles_are_as_in_ansible() {
    let project = every_event()
        .env("ANSIBLE_STDOUT_CALLBACK", "debug")
        .env("ANSIBLE_CALLBACKS_ENABLED", "junit, ansible.posix.profile_tasks, profile_roles, timer")
        .env("PROFILE_TASKS_SORT_ORDER", "none")
        .env("PROFILE_TASKS_TASK_OUTPUT_LIMIT", "all");
    let [(their_output, their_report), (output, report)] = from_both(&project);
    assert_same(&their_report, &report);
    assert_same(&steady_text(&their_output), &steady_text(&output));
}

fn jsonl_and_the_options_of_junit_are_as_in_ansible() {
    let project = every_event()
        .env("ANSIBLE_STDOUT_CALLBACK", "ansible.posix.jsonl")
        .env("ANSIBLE_SHOW_CUSTOM_STATS", "1")
        .env("ANSIBLE_CALLBACKS_ENABLED", "ansible.builtin.junit")
        .env("JUNIT_TASK_CLASS", "true")
        .env("JUNIT_TASK_RELATIVE_PATH", "roles")
        .env("JUNIT_REPLACE_OUT_OF_TREE_PATH", "outside:")
        .env("JUNIT_FAIL_ON_CHANGE", "True")
        .env("JUNIT_FAIL_ON_IGNORE", "true")
        .env("JUNIT_HIDE_TASK_ARGUMENTS", "yes")
        .env("JUNIT_TEST_CASE_PREFIX", "S");
    let [(their_output, their_report), (output, report)] = from_both(&project);
    assert_same(&their_report, &report);
    let read = |output: &str| {
        std::fs::write(project.path("lines"), output).expect("a file");
        let command = format!("{}/python '{}' lines", peer("ara").display(), fixture("read_jsonl.py"));
        project.shell(&command).succeeds().prints("v2_runner_on_start").stdout
    };
    assert_same(&read(&their_output), &read(&output));
}

fn they_run_without_python_and_take_their_options() {
    let settings = "
        [defaults]
        stdout_callback = debug
        callbacks_enabled = profile_tasks, profile_roles, timer, junit
        [callback_profile_tasks]
        task_output_limit = 1
        sort_order = none
        datetime_format = at %%
        [callback_profile_roles]
        summary_only = true
    ";
    let playbook = TWO_TASKS.replace("gather_facts: false", "gather_subset: ['!all']");
    let project = Project::playbook(&playbook)
        .file("ansible.cfg", settings)
        .env("RPLAY_PYTHON", "/bin/false")
        .env("JUNIT_INCLUDE_SETUP_TASKS_IN_REPORT", "false");
    let run = project.rplay("site.yml -i hosts").succeeds().never_says("warning");
    let run = run
        .prints("ok: [local] => {}\n\nMSG:\n\nhello\n")
        .prints("\nGathering Facts ---")
        .never_says("One ---");
    let run = run.prints("\ndebug ---").prints("Playbook run took 0 days, 0 hours");
    let times =
        |start: &str| run.stdout.lines().filter(|it| it.starts_with(start) && it.contains(" (0:")).count();
    assert_eq!((times("at %"), times("")), (4, 5), "{run}");
    project.shell("cat .ansible.log/site-*.xml").succeeds().prints("tests=\"2\"").never_says("Gathering");
}

fn a_wrong_option_or_folder_gets_a_warning() {
    let project = Project::playbook(TWO_TASKS)
        .env("ANSIBLE_CALLBACKS_ENABLED", "profile_tasks, junit")
        .env("PROFILE_TASKS_SORT_ORDER", "sideways")
        .env("JUNIT_OUTPUT_DIR", "site.yml/reports");
    let run = project.rplay("site.yml -i hosts").succeeds().recaps("local", "ok=2");
    run.complains("its `sort_order` is `sideways`").complains("the `junit` callback is left out");
}
