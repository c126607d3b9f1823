//! rplay under the names of Ansible's other commands, beside the real ones and under the tools that call them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::support::{Need, Project, Run, Test, on_host, peer, test};

const ANSIBLE: &[Need] = &[Need::Peer("ansible-2.21")];
const MOLECULE: &[Need] = &[Need::Peer("molecule")];

pub const TESTS: &[Test] = &[
    test!(link_replaces_no_other_program),
    test!(a_name_that_is_not_served_says_so),
    test!(the_version_has_the_paths_that_editors_read).needs(&[Need::Peer("ansible-2.19")]),
    test!(config_agrees_with_ansible).needs(ANSIBLE),
    test!(config_needs_no_ansible),
    test!(doc_agrees_with_ansible).needs(ANSIBLE),
    test!(doc_describes_the_built_ins),
    test!(pull_agrees_with_ansible).in_lab("--hosts 1").needs(ANSIBLE),
    test!(pull_keeps_what_is_not_its_own).needs(&[Need::Program("git")]),
    test!(molecule_tests_a_role).in_lab("--hosts 1").needs(MOLECULE),
    test!(ansible_lint_finds_the_same).in_lab("--hosts 1").needs(MOLECULE),
];

/// Puts the links first on `PATH`, for the rest of a script.
const LINKED: &str = "PATH=$PWD/.bin:$PATH";

fn linked(project: Project) -> Project {
    project.rplay("link .bin").succeeds();
    project
}

/// A script's run with Ansible's commands, and then with the links.
fn both(project: &Project, script: &str) -> [Run; 2] {
    [project.shell(script), project.shell(&format!("{LINKED}; {script}"))]
}

#[track_caller]
fn json(run: Run) -> Value {
    serde_json::from_str(&run.stdout).unwrap_or_else(|error| panic!("{error}\n{run}"))
}

fn link_replaces_no_other_program() {
    let project = Project::new().file("bin/ansible-vault", "#!/bin/sh\necho real\n");
    project.rplay("link bin").exits(1).complains("ansible-vault exists");
    assert_eq!(project.shell("ls -A bin").stdout, "ansible-vault\n");
    project.rplay("link bin --force").succeeds().complains("first on PATH");
    project
        .shell("ln -sf /gone/rplay bin/ansible; PATH=$PWD/bin $RPLAY link bin")
        .succeeds()
        .never_says("PATH");
    for name in ["", "-config", "-doc", "-inventory", "-playbook", "-pull", "-vault"] {
        project
            .shell(&format!("bin/ansible{name} --version"))
            .succeeds()
            .prints(&format!("ansible{name} [core 2."));
    }
}

fn a_name_that_is_not_served_says_so() {
    let project = Project::playbook("- {hosts: all, gather_facts: false}");
    project.shell("ln -s $RPLAY ansible-console; ln -s $RPLAY ansible-playbook-3").succeeds();
    project.shell("./ansible-console site.yml").exits(1).complains("does not stand in for `ansible-console`");
    project.shell("./ansible-playbook-3 site.yml -i hosts").succeeds();
}

fn the_version_has_the_paths_that_editors_read() {
    let project = linked(Project::new().with_peers(&["ansible-2.19"]))
        .file("ansible.cfg", "[defaults]\nlibrary = lib\ncollections_path = a:b\n");
    let [theirs, mut ours] = both(&project, "ansible --version");
    for line in theirs.stdout.lines().take(5) {
        ours = ours.prints(&format!("{line}\n"));
    }
    ours.prints("ansible [core 2.19.").prints("  rplay ");
}

const CONFIGURATION: &str = "
    [defaults]
    forks = 7
    inventory = hosts, more
    roles_path = roles:/opt/roles
    host_key_checking = false
    display_skipped_hosts = no
    nocows = 1
    [ssh_connection]
    ssh_args = -o Compression=no
    [colors]
    ok = blue
    [galaxy]
    server = http://127.0.0.1:9
    token_path = token
    ignore_certs = yes
    server_timeout = 3
";

fn config_agrees_with_ansible() {
    let project = linked(Project::new().with_peers(&["ansible-2.21"]))
        .file("ansible.cfg", CONFIGURATION)
        .env("ANSIBLE_TIMEOUT", "4");
    let lines = |run: Run| -> BTreeMap<String, String> {
        let rows = run.stdout.lines().filter_map(|line| line.split_once('('));
        rows.map(|(name, rest)| (name.into(), rest.into())).collect()
    };
    let [theirs, ours] = both(&project, "ansible-config dump --only-changed").map(lines);
    assert_eq!((ours.len(), &ours), (13, &theirs));

    let [theirs, ours] = both(&project, "ansible-config dump").map(lines);
    for needed in
        ["COLLECTIONS_PATHS", "COLLECTIONS_SCAN_SYS_PATH", "DEFAULT_HOST_LIST", "DEFAULT_MODULE_PATH"]
    {
        assert!(ours.contains_key(needed), "{needed}");
    }
    // Ansible's folder for temporary files has a random name, and its jsonfile cache has its own, empty prefix.
    let is_comparable = |name: &str| !["DEFAULT_LOCAL_TMP", "CACHE_PLUGIN_PREFIX"].contains(&name);
    let differs = |(name, line): &(&String, &String)| {
        is_comparable(name) && theirs.get(*name).is_some_and(|it| it != *line)
    };
    assert_eq!(ours.iter().filter(differs).collect::<Vec<_>>(), []);

    let named = |run| {
        json(run).as_array().into_iter().flatten().filter(|it| it["name"].is_string()).cloned().collect()
    };
    let [theirs, ours]: [Vec<_>; 2] = both(&project, "ansible-config dump --only-changed -f json").map(named);
    assert_eq!(ours, theirs);

    let [theirs, ours] = both(&project, "ansible-config list -f json").map(json);
    for key in ["default", "env", "ini", "type"] {
        assert_eq!(ours["DEFAULT_FORKS"][key], theirs["DEFAULT_FORKS"][key]);
    }
    let [theirs, ours] = both(&project, "ansible-config dump --only-changed -t connection ssh");
    assert_eq!(ours.prints("ssh_args(").stdout, theirs.stdout);
}

fn config_needs_no_ansible() {
    let project = Project::new().env("RPLAY_PYTHON", "/bin/false").file("other.cfg", CONFIGURATION);
    project.rplay("config view").exits(5).complains("no configuration file");
    project.rplay("config dump -c missing.cfg").exits(5);
    let project = project.file("ansible.cfg", "[defaults]\nforks = many\n");
    project.rplay("config dump").exits(5).complains("ansible.cfg:2");
    assert_eq!(project.rplay("config view -c other.cfg").succeeds().stdout, project.read("other.cfg"));
    let all =
        project.rplay("config dump -c other.cfg --only-changed -t all").succeeds().prints("DEFAULT_FORKS(");
    all.prints("CONNECTION:\n==========\n\nssh:\n___\nssh_args(").prints(") = -o Compression=no\n");
    project.rplay("config list -c other.cfg").succeeds().prints("  - name: ANSIBLE_FORKS\n");
    project.rplay("config init --disabled").exits(1).complains("needs ansible-core");

    let project =
        Project::playbook("- {hosts: all, gather_facts: false}").env("ANSIBLE_VERBOSE_TO_STDERR", "1");
    let run = project.rplay("site.yml -i hosts -vv").succeeds().complains("1 plays in").never_says("warning");
    assert!(!run.stdout.contains("1 plays in"), "{run}");
}

fn doc_agrees_with_ansible() {
    let module =
        "DOCUMENTATION = '{module: mine, short_description: Mine, description: [Mine], author: me}'\n";
    let project = linked(Project::new().with_peers(&["ansible-2.21"]))
        .file("library/mine.py", module)
        .file("yaml.py", "raise SystemExit('a file of the project was imported')\n");
    let [theirs, ours] = both(&project, "ansible-doc --json -M library mine tempfile").map(json);
    assert_eq!(ours, theirs);
    assert_eq!(ours["mine"]["doc"]["short_description"], "Mine");

    let own = json(project.rplay("doc --builtin --json tempfile"));
    let options = |page: &Value| -> BTreeMap<String, [Value; 3]> {
        let options = page["tempfile"]["doc"]["options"].as_object().into_iter().flatten();
        options
            .map(|(name, it)| (name.clone(), ["type", "default", "required"].map(|key| it[key].clone())))
            .collect()
    };
    assert_eq!(options(&own), options(&theirs));
    assert_eq!(own["tempfile"]["doc"]["plugin_name"], theirs["tempfile"]["doc"]["plugin_name"]);
}

fn doc_describes_the_built_ins() {
    let project = Project::new().env("RPLAY_PYTHON", "/bin/false");
    project.rplay("doc ansible.builtin.slurp").succeeds().prints("\n= src  ").prints("aliases: ['path']");
    project
        .rplay("doc -s slurp")
        .succeeds()
        .prints("  ansible.builtin.slurp:\n      src:")
        .prints("(required)");
    project.rplay("doc -t filter regex_replace").succeeds().prints("regex_replace(pattern");
    project.rplay("doc -t lookup file").succeeds().prints("- rstrip");
    assert!(json(project.rplay("doc --json -l -t become"))["ansible.builtin.sudo"].is_string());
    project
        .rplay("doc -l ansible.posix")
        .succeeds()
        .prints("ansible.posix.sysctl ")
        .never_says("ansible.builtin.");
    assert!(
        json(project.rplay("doc --metadata-dump"))["all"]["module"]["ansible.builtin.copy"]["doc"]
            .is_object()
    );
    project.rplay("doc slurpp").succeeds().complains("did you mean `slurp`?");
    project.rplay("doc").exits(5);
    let project = project.file("library/slurp.py", "");
    for other in ["acme.site.slurp", "slurp --playbook-dir ."] {
        project.rplay(&format!("doc {other}")).succeeds().complains("was not found").never_says("OPTIONS");
    }
}

const COMMIT: &str = "git -C 'site' add -A && git -C site -c user.name=a -c user.email=a@b commit -qm change";

fn repository_project() -> Project {
    let play = |name: &str| {
        format!(
            "
            - hosts: localhost,machines
              gather_facts: false
              tasks:
                - shell: echo {name} {{{{ inventory_hostname }}}} {{{{ word | default('-') }}}} $(cat version) >>$LOG
                - {{fail: {{}}, tags: [never, broken]}}
            "
        )
    };
    let project = Project::new()
        .file("site/local.yml", &play("local"))
        .file("site/other.yml", &play("other"))
        .file("site/version", "1")
        .file("site/ansible.cfg", "[defaults]\ninventory = stage\n")
        .file("site/stage", "localhost word=staged\n[machines]\nelsewhere\n")
        .file("site/live", "localhost word=live\n[machines]\n")
        .file("words.yml", "word: given");
    project.shell(&format!("git init -qb main site && {COMMIT} && git -C site branch first")).succeeds();
    linked(project)
}

fn pull_agrees_with_ansible() {
    let script = format!(
        r#"export LOG=$PWD/log; url=file://$PWD/site
        pull() {{ ansible-pull -U $url "$@" >>screen 2>&1; echo "exit $?" >>$LOG; }}
        rm -rf ~/.ansible/pull; pull; ls ~/.ansible/pull >>$LOG; pull -o
        echo 2 >site/version; name=$(python3 -c 'import socket; print(socket.getfqdn())')
        cp site/other.yml site/${{name%%.*}}.yml; {COMMIT}
        pull -o -i live
        pull -d work -C first -e @words.yml -l elsewhere --purge other.yml local.yml; test -e work; echo $? >>$LOG
        pull -d work -t broken; pull -d work missing.yml
        url=file:///nowhere; pull -d work; pull -d work -f
        cat $LOG"#
    );
    let run =
        |start: &str| repository_project().with_peers(&["ansible-2.21"]).shell(&format!("{start}; {script}"));
    let (theirs, ours) = (run("true").prints("other localhost live 2\n"), run(LINKED));
    assert_eq!(ours.stdout, theirs.stdout, "{ours}");
}

fn pull_keeps_what_is_not_its_own() {
    let project = repository_project()
        .env("LOG", "/dev/null")
        .file("notes/local.yml", "- {hosts: localhost, gather_facts: false}");
    project.rplay("pull -U file://$PWD/site -d 'my work'").succeeds().recaps("localhost", "changed=1");
    project
        .rplay("pull -U file://$PWD/site -d 'my work' -i nope --list-hosts")
        .succeeds()
        .complains("no inventory `nope`");
    project
        .rplay("pull -U file:///nowhere -d notes --force --purge")
        .succeeds()
        .complains("could not be updated");
    assert!(project.path("notes/local.yml").exists());
    project.rplay("pull -d notes").exits(5).complains("--url");
    project.rplay("pull -U file://$PWD/site -d words.yml").exits(5).complains("not a folder");
}

/// The lab has no network, so neither this tool nor the next can fetch anything.
fn molecule_tests_a_role() {
    let scenario = "
        dependency: {name: galaxy, enabled: false}
        ansible: {executor: {args: {ansible_playbook: [--inventory=/run/lab/inventory]}}}
    ";
    let on_controller = "- {hosts: localhost, gather_facts: false, tasks: [debug: msg=managed]}";
    let project = linked(Project::new().with_peers(&["molecule"]))
        .file("greeter/meta/main.yml", "galaxy_info: {role_name: greeter, namespace: acme, author: acme}")
        .file("greeter/defaults/main.yml", "greeting: hello")
        .file("greeter/handlers/main.yml", "- {name: Note, shell: echo noted >>/srv/notes}")
        .file("greeter/tasks/main.yml", "- {copy: {content: '{{ greeting }} {{ ansible_facts.hostname }}', dest: /srv/greeting}, notify: Note}")
        .file("greeter/molecule/default/molecule.yml", scenario)
        .file("greeter/molecule/default/create.yml", on_controller)
        .file("greeter/molecule/default/destroy.yml", on_controller)
        .file("greeter/molecule/default/converge.yml", "- {hosts: all, roles: [acme.greeter]}")
        .file(
            "greeter/molecule/default/verify.yml",
            "
            - hosts: all
              gather_facts: false
              tasks:
                - command: grep -x 'hello host1' /srv/greeting
                - copy: {content: \"by {{ query('config', 'RPLAY_COMPAT', on_missing='skip') }}\", dest: /srv/runner}
            ",
        );
    let outcome = |start: &str, runner: &str| {
        let run = project.shell(&format!("{start}; cd greeter; NO_COLOR=1 molecule test 2>&1")).succeeds();
        let read = |name: &str| std::fs::read_to_string(on_host("host1", name)).expect("a file of the role");
        assert_eq!((read("/srv/notes").as_str(), read("/srv/runner").as_str()), ("noted\n", runner));
        project.shell("ssh host1 rm /srv/greeting /srv/notes /srv/runner").succeeds();
        let is_outcome = |line: &&str| ["Executed:", "TASK [", " : ok="].iter().any(|it| line.contains(it));
        let lines: Vec<_> = run.stdout.lines().filter(is_outcome).map(str::to_owned).collect();
        (lines, run)
    };
    let ((theirs, _), (ours, run)) = (outcome("true", "by []"), outcome(LINKED, "by ['current']"));
    assert_eq!(ours, theirs);
    assert!(ours.iter().any(|line| line.contains("idempotence")), "{run}");
    run.never_says("warning:").never_says("[WARNING]");
}

fn ansible_lint_finds_the_same() {
    let play =
        |task: &str| format!("---\n- name: Play\n  hosts: all\n  tasks:\n    - name: Task\n      {task}\n");
    let project = linked(Project::new())
        .file("style.yml", &play("shell: echo hello"))
        .file("module.yml", &play("no_such_module: {}"))
        .file("keyword.yml", "---\n- name: Play\n  hosts: all\n  taks: []\n")
        .file("sound.yml", &play("ansible.builtin.ping:"))
        .with_peers(&["molecule"]);
    let lint = format!("{}/ansible-lint --offline -f codeclimate *.yml", peer("molecule").display());
    let findings = |run: Run| -> BTreeSet<String> {
        let describe = |it: &Value| {
            let place = &it["location"];
            let line = place["lines"]["begin"].as_u64().or(place["positions"]["begin"]["line"].as_u64());
            format!("{} {line:?} {}", place["path"], it["check_name"])
        };
        json(run.exits(2)).as_array().into_iter().flatten().map(describe).collect()
    };
    let [theirs, ours] = both(&project, &lint).map(findings);
    assert!(theirs.iter().any(|it| it.contains("syntax-check[specific]")), "{theirs:?}");
    assert_eq!(ours, theirs);
}
