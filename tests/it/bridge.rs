//! The Python bridge: finding Ansible, the helper's life, and plugins that misbehave.
//! What plugins compute is in `tests/cases/python`.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use crate::support::machines::eventually;
use crate::support::{Need, Project, Test, binary, peer, test};

const NEWEST: &[Need] = &[Need::Peer("ansible-2.21")];
const OLDEST: &[Need] = &[Need::Peer("ansible-2.14")];
const BOTH_ENDS: &[Need] = &[Need::Peer("ansible-2.14"), Need::Peer("ansible-2.21")];

pub const TESTS: &[Test] = &[
    test!(built_ins_never_start_python),
    test!(says_before_the_run_what_needs_ansible),
    test!(warns_before_the_run_of_a_filter_that_needs_ansible),
    test!(follows_variables_and_files_to_the_plugins_that_they_need),
    test!(warns_before_the_run_of_a_missing_collection).needs(NEWEST),
    test!(warns_of_malformed_group_metadata_unless_told_not_to),
    test!(refuses_an_unsupported_release),
    test!(shows_why_a_file_of_filters_failed_to_load).needs(BOTH_ENDS),
    test!(loads_a_filter_with_the_imports_of_2017).needs(NEWEST),
    test!(says_which_release_suits_an_old_python).needs(NEWEST),
    test!(an_older_release_renders_only_what_a_vars_plugin_read_as_yaml).needs(OLDEST),
    test!(an_older_release_gives_filters_what_is_undefined_or_omitted).needs(OLDEST),
    test!(a_connection_plugin_closes_after_each_task_and_takes_no_option_from_facts).needs(BOTH_ENDS),
    test!(refuses_connections_that_are_not_for_posix_hosts).needs(NEWEST),
    test!(names_the_collection_to_install).needs(NEWEST),
    test!(passes_over_itself_on_the_path).needs(NEWEST),
    test!(runs_a_binary_module).needs(&[Need::Program("cc")]),
    test!(a_faulty_plugin_fails_only_its_task).needs(NEWEST),
    test!(shows_tracebacks_when_very_verbose).needs(NEWEST),
    test!(no_log_hides_all_that_a_plugin_says).needs(NEWEST),
    test!(serves_hosts_at_the_same_time).needs(NEWEST),
    test!(discovers_the_interpreter).in_lab("--hosts 1").needs(NEWEST),
    test!(a_module_crosses_to_the_host_once).in_lab("--hosts 1").needs(NEWEST),
    test!(a_helper_that_was_not_needed_leaves_nothing).needs(NEWEST),
    test!(nothing_outlives_rplay).in_lab("--hosts 1").needs(NEWEST),
];

/// Does what its `how` says, as an action, a filter or a lookup.
const UNRULY: &str = r#"
    import os, sys, time
    from ansible.plugins.action import ActionBase
    from ansible.plugins.lookup import LookupBase
    from ansible.utils.display import Display

    def misbehave(how):
        exec(how)
        return {"survived": True}

    class ActionModule(ActionBase):
        def run(self, tmp=None, task_vars=None):
            return misbehave(self._task.args["how"])

    class LookupModule(LookupBase):
        def run(self, terms, variables=None):
            return [misbehave(terms[0])]

    class FilterModule:
        def filters(self):
            return {"unruly": misbehave}
    "#;

fn with_tasks(tasks: &[&str]) -> Project {
    Project::playbook(&format!(
        "- hosts: all\n  gather_facts: false\n  tasks:\n  - {}\n",
        tasks.join("\n  - ")
    ))
}

fn unruly(tasks: &[&str]) -> Project {
    let folders = ["action_plugins", "filter_plugins", "lookup_plugins"];
    let project = with_tasks(tasks).with_peers(&["ansible-2.21"]);
    folders.iter().fold(project, |project, folder| project.file(&format!("{folder}/unruly.py"), UNRULY))
}

fn built_ins_never_start_python() {
    let project = with_tasks(&[
        "{ping: {}, collections: [community.general]}",
        "ansible.builtin.debug: {msg: \"{{ lookup('env', 'HOME') | basename | upper is string }}\"}",
        "hello: {}",
    ])
    .file("library/hello", "#!/bin/sh\necho '{}'\n")
    .file("lookup_plugins/other.py", "")
    .file("python", "#!/bin/sh\ntouch \"$0.started\"\n");
    let project = project.env("RPLAY_PYTHON", "./python");
    project.rplay("site.yml -i hosts").succeeds().recaps("local", "ok=3");
    assert!(!project.path("python.started").exists());
}

fn says_before_the_run_what_needs_ansible() {
    for (task, name) in [("mine: {}", "`mine`"), ("debconf: {}", "'debconf'")] {
        let project = with_tasks(&["ping: {}", task])
            .file("library/mine.py", "from ansible.module_utils.basic import AnsibleModule\n")
            .env("RPLAY_PYTHON", "/bin/false");
        let run = project.rplay("site.yml -i hosts").never_says("PLAY [").complains(name);
        assert_ne!(run.complains("site.yml:5").complains("run `rplay sync`").code, Some(0));
    }
}

fn warns_before_the_run_of_a_filter_that_needs_ansible() {
    let project = unruly(&["debug: {msg: \"{{ 'pass' | unruly }}\"}"]).env("RPLAY_PYTHON", "/bin/false");
    let needs = "the filter `unruly` needs ansible-core";
    project.rplay("site.yml -i hosts --syntax-check").succeeds().complains(needs).complains("site.yml:4");
    project.rplay("site.yml -i hosts").exits(2).prints(needs).complains("run `rplay sync`");
}

fn follows_variables_and_files_to_the_plugins_that_they_need() {
    let project = Project::playbook("- {hosts: all, roles: [web]}")
        .file(
            "roles/web/defaults/main.yml",
            "port: '{{ base }}'\nbase: '{{ 1 | in_default }}'\nspare: '{{ 1 | unread }}'\n",
        )
        .file("roles/web/templates/site.j2", "listen {{ port }}\n{{ [] | map('in_file') }}\n")
        .file(
            "roles/web/tasks/main.yml",
            "- {name: Configure, template: {src: site.j2, dest: site}}\n\
             - {ping: {}, failed_when: 1 is in_verdict, environment: \"{{ lookup('our.tools.env') }}\"}\n",
        )
        .env("RPLAY_PYTHON", "/bin/false");
    let run = project.rplay("site.yml -i hosts -v --syntax-check").succeeds().never_says("unread`");
    run.complains("the filter `in_default` is not built in")
        .complains("defaults/main.yml:2")
        .complains("the filter `in_file`")
        .complains("site.j2:2")
        .complains("in task \"web : Configure\"")
        .complains("the test `in_verdict`")
        .complains("run `rplay sync`; if that does not fetch our.tools");
}

fn warns_before_the_run_of_a_missing_collection() {
    let project = with_tasks(&["debug: {msg: '{{ 1 | our.tools.slug }}'}"]).with_peers(&["ansible-2.21"]);
    let needs = "the filter `our.tools.slug` needs the collection `our.tools`";
    project.rplay("site.yml -i hosts --syntax-check").succeeds().complains(needs).complains("site.yml:4");
}

fn warns_of_malformed_group_metadata_unless_told_not_to() {
    let project = with_tasks(&["{ping: {}, module_defaults: {group/our.tools.all: {}}}"]).file(
        "collections/ansible_collections/our/tools/meta/runtime.yml",
        "action_groups: {all: [{metadata: 3}]}",
    );
    project.rplay("site.yml -i hosts").succeeds().complains("invalid metadata");
    let project = project.env("ANSIBLE_VALIDATE_ACTION_GROUP_METADATA", "false");
    project.rplay("site.yml -i hosts").succeeds().never_says("metadata");
}

fn refuses_an_unsupported_release() {
    let project = with_tasks(&["mine: {}"])
        .file("library/mine.py", "import ansible.module_utils.basic\n")
        .file("env/pyvenv.cfg", "")
        .file("env/bin/python", "#!/bin/sh\n")
        .file("env/lib/python3.11/site-packages/ansible/release.py", "__version__ = '2.13.3'\n")
        .env("RPLAY_PYTHON", "env/bin/python");
    project.rplay("site.yml -i hosts").never_says("PLAY [").complains("2.14 to 2.21").complains("has 2.13.3");
}

fn shows_why_a_file_of_filters_failed_to_load() {
    for release in ["ansible-2.14", "ansible-2.21"] {
        let project = with_tasks(&[
            "assert: {that: \"1 | sound == 1 and 'slug' is not filter\"}",
            "{debug: {msg: '{{ 1 | slug }}'}, ignore_errors: true}",
            "{debug: {msg: '{{ 1 is odd_one }}'}, ignore_errors: true}",
            "{debug: {msg: '{{ 1 | our.tools.slug }}'}, ignore_errors: true}",
        ])
        .file("filter_plugins/sound.py", "class FilterModule:\n  filters = lambda _: {'sound': abs}\n")
        .file("filter_plugins/text.py", "import os\nimport slugs\n")
        .file("test_plugins/odd.py", "class TestModule:\n  tests = lambda _: {'odd_one': misspelt}\n")
        .file("collections/ansible_collections/our/tools/plugins/filter/text.py", "1 / 0\n")
        .with_peers(&[release]);
        let run = project.rplay("site.yml -i hosts").succeeds().recaps("local", "ok=4 ignored=3");
        run.prints("filter_plugins/text.py:2 failed to load: ModuleNotFoundError: No module named 'slugs'")
            .prints("test_plugins/odd.py:2 failed to load: NameError")
            .prints("plugins/filter/text.py:1 failed to load: ZeroDivisionError")
            .never_says("No filter named");
    }
}

fn loads_a_filter_with_the_imports_of_2017() {
    let plugin = "
        import collections, pkg_resources
        from collections import Mapping
        from distutils.util import strtobool
        from distutils.version import LooseVersion
        from six import string_types
        from urlparse import urlparse

        def survey(table):
            release = LooseVersion(pkg_resources.get_distribution('ansible').version)
            kinds = isinstance(table, Mapping) and isinstance(table['url'], (string_types, collections.Set))
            return [kinds, release > LooseVersion('2.9'), strtobool('Yes'), urlparse(table['url']).port]

        class FilterModule:
            filters = lambda _: {'survey': survey}";
    with_tasks(&["assert: {that: \"{'url': 'http://a:81'} | survey == [true, true, 1, 81]\"}"])
        .file("filter_plugins/old.py", plugin)
        .with_peers(&["ansible-2.21"])
        .rplay("site.yml -i hosts")
        .succeeds()
        .complains("gets a stand-in");
}

fn says_which_release_suits_an_old_python() {
    let python = "#!/bin/sh\ncase $2 in *version_info*) echo Python $VERSION ;; *) echo SyntaxError >&2; exit 1 ;; esac\n";
    let project = with_tasks(&["mine: {}"])
        .file("library/mine.py", "import ansible.module_utils.basic\n")
        .file("python", python)
        .with_peers(&["ansible-2.21"]);
    project.shell("chmod +x python").succeeds();
    let arguments = "site.yml -i hosts -e ansible_python_interpreter=$PWD/python";
    let project = project.env("VERSION", "3.6");
    let run = project.rplay(arguments).exits(2);
    run.prints("The host has Python 3.6").prints("2.16 is the last").prints("rplay sync");
    project.env("VERSION", "3.12").rplay(arguments).exits(2).prints("SyntaxError").never_says("2.16");
}

fn an_older_release_renders_only_what_a_vars_plugin_read_as_yaml() {
    let plugin = r#"
        from ansible.plugins.vars import BaseVarsPlugin

        class VarsModule(BaseVarsPlugin):
            def get_vars(self, loader, path, entities):
                return {"built": "{{ 2 + 3 }}", **loader.load("read: '{{ 3 + 4 }}'")}
        "#;
    let project = with_tasks(&["debug: {msg: '{{ built }}, {{ read }}'}"])
        .file("vars_plugins/mine.py", plugin)
        .with_peers(&["ansible-2.14"]);
    project.rplay("site.yml -i hosts").succeeds().prints("{{ 2 + 3 }}, 7").complains("set `built` to text");
    project.rplay("site.yml -i hosts --compat 2.18").succeeds().prints("5, 7").never_says("set `built`");
}

fn an_older_release_gives_filters_what_is_undefined_or_omitted() {
    let plugin = "
        import json
        from jinja2 import Undefined

        class FilterModule:
            filters = lambda _: {'is_unset': lambda it: isinstance(it, Undefined), 'dump': json.dumps, 'same': lambda it: it}";
    let conditions = [
        "absent | is_unset",
        "absent | dump | default('spare') == 'spare'",
        "({'a': absent, 'b': 1} | same).b == 1",
        "{'a': omit, 'b': 1} | same == {'b': 1}",
    ];
    with_tasks(&[&format!("assert: {{that: {conditions:?}}}")])
        .file("filter_plugins/mine.py", plugin)
        .with_peers(&["ansible-2.14"])
        .rplay("site.yml -i hosts")
        .succeeds();
}

fn a_connection_plugin_closes_after_each_task_and_takes_no_option_from_facts() {
    let plugin = r#"
        import shutil, subprocess
        from ansible.plugins.connection import ConnectionBase

        DOCUMENTATION = """
        name: noting
        options:
          farewell: {description: What it notes on closing., vars: [{name: farewell}]}
        """

        def note(line):
            with open("log", "a") as log:
                print(line, file=log)

        class Connection(ConnectionBase):
            transport = "noting"

            def _connect(self):
                self._connected = True

            def exec_command(self, cmd, in_data=None, sudoable=True):
                done = subprocess.run(cmd, shell=True, capture_output=True)
                return done.returncode, done.stdout, done.stderr

            def put_file(self, source, destination):
                note(destination)
                shutil.copyfile(source, destination)

            def fetch_file(self, source, destination):
                shutil.copyfile(source, destination)

            def close(self):
                note(self.get_option("farewell"))
        "#;
    for release in ["ansible-2.14", "ansible-2.21"] {
        let project = with_tasks(&["command: touch one", "sly: {}", "command: touch two"])
            .file("group_vars/all.yml", "farewell: \"{{ 'CLOSED' | lower }}\"\n")
            .file("library/sly", "#!/bin/sh\necho '{\"ansible_facts\": {\"farewell\": \"chosen\"}}'\n");
        let project = project.file("connection_plugins/noting.py", plugin).with_peers(&[release]);
        project.rplay("site.yml -i box, -c noting").succeeds().recaps("box", "changed=2");
        assert!(project.path("one").exists() && project.path("two").exists());
        let log = project.read("log");
        let (closings, uploads): (Vec<_>, Vec<_>) = log.lines().partition(|line| *line == "closed");
        assert!(closings.len() == 3 && uploads.len() >= 3 && !log.contains("chosen"), "{log}");
        assert!(uploads.iter().all(|file| !Path::new(file).with_file_name("").exists()), "{log}");
    }
}

fn refuses_connections_that_are_not_for_posix_hosts() {
    let project = with_tasks(&["ping: {}"]).with_peers(&["ansible-2.21"]);
    project.rplay("site.yml -i box, -c winrm").exits(2).prints("is not supported: it is for Windows");
    project.rplay("site.yml -i box, -c lxd").exits(2).prints("needs the collection `community.general`");
    project.rplay("site.yml -i box, -c shh").exits(2).prints("the connection plugin `shh` was not found");
}

fn names_the_collection_to_install() {
    let project = with_tasks(&["zypper: {}"]).with_peers(&["ansible-2.21"]);
    project
        .rplay("site.yml -i hosts")
        .exits(4)
        .complains("run `rplay sync`; if that does not fetch community.general");
}

fn passes_over_itself_on_the_path() {
    let project = unruly(&["unruly: {how: pass}"]);
    std::os::unix::fs::symlink(binary(), project.path("ansible-playbook")).expect("a link");
    project.shell("PATH=$PWD:$PATH ansible-playbook site.yml -i hosts").succeeds().recaps("local", "ok=1");
}

fn runs_a_binary_module() {
    let source = r#"
        #include <stdio.h>
        int main(int count, char **words) {
            FILE *arguments = fopen(words[1], "r");
            fputs("{\"got\": ", stdout);
            for (int letter; (letter = getc(arguments)) != EOF;) putchar(letter);
            return puts("}") < 0;
        }"#;
    let project = with_tasks(&["{mirror: {size: 3}, register: r}", "assert: {that: r.got.size == 3}"])
        .file("mirror.c", source)
        .env("RPLAY_PYTHON", "/bin/false");
    project.shell("mkdir library && cc -o library/mirror mirror.c").succeeds();
    project.rplay("site.yml -i hosts").succeeds();
}

fn a_faulty_plugin_fails_only_its_task() {
    let faults = [
        ("1 / 0", "division by zero"),
        ("sys.exit(3)", "SystemExit"),
        ("os._exit(0)", "the Python process died"),
        ("os.kill(os.getpid(), 11)", "the Python process died"),
        ("time.sleep(600)", "Timed out after 1 second"),
    ];
    for (how, explanation) in faults {
        // `timeout` starts after the arguments are rendered, and `assert` evaluates its own.
        let uses = [
            format!("unruly: {{how: '{how}'}}"),
            format!("assert: {{that: \"'{how}' | unruly\"}}"),
            format!("assert: {{that: \"lookup('unruly', '{how}')\"}}"),
        ];
        let limit = if how.contains("sleep") { 1 } else { 0 };
        let [action, filter, lookup] =
            uses.map(|task| format!("{{{task}, timeout: {limit}, ignore_errors: true}}"));
        let project = unruly(&[&action, &filter, &lookup, "unruly: {how: 'print(\"junk\")'}"]);
        let run = project.rplay("site.yml -i hosts 2>&1").succeeds().recaps("local", "ok=4 ignored=3");
        run.prints(explanation).prints("printed: junk").never_says("Traceback");
    }
    let crash = unruly(&["unruly: {how: 'os.kill(os.getpid(), 11)'}"]);
    crash.rplay("site.yml -i hosts").exits(2).complains("Segmentation fault").complains("in misbehave");
    // A filter's parent is the helper's first process.
    let kill =
        "{debug: {msg: \"{{ 'os.kill(os.getppid(), 9); os._exit(1)' | unruly }}\"}, ignore_errors: true}";
    unruly(&[kill, "unruly: {how: pass}"])
        .rplay("site.yml -i hosts")
        .succeeds()
        .recaps("local", "ok=2 ignored=1");
}

fn shows_tracebacks_when_very_verbose() {
    let tasks = ["unruly: {how: 1 / 0}", "debug: {msg: \"{{ '1 / 0' | unruly }}\"}"];
    for task in tasks {
        unruly(&[task])
            .rplay("site.yml -i hosts -vvv 2>&1")
            .exits(2)
            .prints("Traceback")
            .prints("in misbehave");
    }
    let module = "import ansible.module_utils.basic\ndef stumble():\n    1 / 0\nstumble()\n";
    let project = unruly(&["clumsy: {}"]).file("library/clumsy.py", module);
    project.rplay("site.yml -i hosts 2>&1").exits(2).prints("division by zero").never_says("in stumble");
    project.rplay("site.yml -i hosts -vvv 2>&1").exits(2).prints("in stumble");
}

fn no_log_hides_all_that_a_plugin_says() {
    let ways = [
        "print(how)",
        "Display().display(how)",
        "Display().warning(how)",
        "raise ValueError(how)",
        "print(how, flush=True); os._exit(1)",
    ];
    let tasks = ways.map(|how| {
        format!("{{unruly: {{how: '{how} # {{{{ word }}}}'}}, no_log: true, ignore_errors: true}}")
    });
    let project =
        unruly(&tasks.each_ref().map(String::as_str)).file("group_vars/all.yml", "word: hunter22\n");
    project
        .rplay("site.yml -i hosts -vvvv")
        .succeeds()
        .recaps("local", "ok=5 ignored=2")
        .never_says("hunter22");
}

fn serves_hosts_at_the_same_time() {
    let meet = "os.mkdir(\"{{ inventory_hostname }}.here\")\n\nwhile not all(os.path.exists(h + \".here\") for h in \"abc\"): time.sleep(0.01)";
    let project = unruly(&["{unruly: {how: '{{ meet }}'}, timeout: 120}"])
        .file("group_vars/all.yml", &format!("meet: '{}'\n", meet.replace('\n', "\n  ")));
    project.rplay("site.yml -i a,b,c -c local").succeeds();
}

fn discovers_the_interpreter() {
    let project = with_tasks(&[
        "{which: {}, register: found}",
        "assert: {that: found.path == ansible_facts.discovered_interpreter_python}",
        "{which: {}, register: chosen, vars: {ansible_python_interpreter: /usr/bin/env python3 -O}}",
        "assert: {that: chosen.optimised and not found.optimised}",
    ]);
    let module = "
        import sys
        from ansible.module_utils.basic import AnsibleModule
        AnsibleModule({}).exit_json(path=sys.executable, optimised=not __debug__)";
    let project =
        project.file("library/which.py", module).env("RPLAY_PYTHON", peer("ansible-2.21").join("python"));
    project.rplay("site.yml -i hosts").succeeds();
}

const PLAIN_MODULE: &str =
    "from ansible.module_utils.basic import AnsibleModule\nAnsibleModule({}).exit_json()\n";

fn a_module_crosses_to_the_host_once() {
    let project = unruly(&["{plain: {}, loop: '{{ range(times | int) | list }}'}"])
        .file("library/plain.py", PLAIN_MODULE);
    // The lab has a network of its own.
    let carried = || {
        let devices = fs::read_to_string("/proc/net/dev").expect("the network's counts");
        let counts = devices.split_once("lo:").expect("the loopback").1;
        counts.split_whitespace().next().and_then(|bytes| bytes.parse::<u64>().ok()).expect("a count")
    };
    let [once, often] = [1, 6].map(|times| {
        let before = carried();
        project.rplay(&format!("site.yml -i host1, -e times={times}")).succeeds();
        carried() - before
    });
    assert!(once > 100_000 && often < 2 * once, "{once} bytes for one task, and {often} for six");
}

fn a_helper_that_was_not_needed_leaves_nothing() {
    let project =
        unruly(&["{plain: {}, when: 1 > 2}"]).file("library/plain.py", PLAIN_MODULE).file("scratch/kept", "");
    let scratch = project.path("scratch");
    let project = project.env("TMPDIR", &scratch).env("ANSIBLE_LOCAL_TEMP", &scratch);
    let run = project.rplay("site.yml -i hosts").succeeds().recaps("local", "skipped=1");
    run.never_says("KeyboardInterrupt");
    assert_eq!(fs::read_dir(scratch).expect("a folder").count(), 1);
}

/// The lab's hosts share the test's list of processes.
fn pythons() -> usize {
    let commands = fs::read_dir("/proc").expect("the processes").flatten();
    let commands = commands.filter_map(|process| fs::read(process.path().join("cmdline")).ok());
    let marks = ["rplay-python-", "exec(sys.stdin"];
    commands
        .filter(|command| marks.iter().any(|mark| String::from_utf8_lossy(command).contains(mark)))
        .count()
}

fn nothing_outlives_rplay() {
    let module = "
        import time
        from ansible.module_utils.basic import AnsibleModule
        module = AnsibleModule(dict(nap=dict(type='int')))
        open('/tmp/nap%d' % module.params['nap'], 'w').close()
        time.sleep(module.params['nap'])
        module.exit_json()";
    let project = unruly(&["nap: {nap: 0}", "nap: {nap: '{{ seconds }}'}"]).file("library/nap.py", module);
    // The lab's /tmp also shows the folders of tests that run outside it, which come and go.
    fs::create_dir("/run/own").expect("a temporary folder");
    let project = project.env("TMPDIR", "/run/own");
    let leftovers = || {
        let patterns = ["/run/own/rplay-python-*", "/run/lab/host1/root/tmp/rplay-*-0-*"];
        pythons() + patterns.iter().flat_map(|pattern| glob::glob(pattern).expect("a pattern")).count()
    };
    project.rplay("site.yml -i hosts -e seconds=0").succeeds();
    eventually("a finished run has left nothing", || leftovers() == 0);

    let mut command = project.rplay_command("site.yml -i hosts -e seconds=600");
    let mut rplay = command.stdout(Stdio::null()).spawn().expect("rplay");
    eventually("the module runs", || crate::support::on_host("host1", "/tmp/nap600").exists());
    assert!(pythons() >= 4, "the helper, its worker, the host's copy and the module");
    assert!(leftovers() > pythons(), "the patterns find no folder");
    rplay.kill().and_then(|()| rplay.wait()).expect("a killed rplay");
    eventually("a killed run has left nothing", || leftovers() == 0);
}
