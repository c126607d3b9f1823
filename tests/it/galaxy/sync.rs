//! `rplay sync`: what it fetches, what it locks, and how runs find it.

use super::{Galaxy, TOOLS, files};
use crate::support::{Need, Project, Test, peer, test};

const WITH_UV: &[Need] = &[Need::Peer("uv"), Need::Program("python3"), Need::Program("git")];

pub const TESTS: &[Test] = &[
    test!(a_fresh_laptop_runs_a_project_with_two_commands).needs(TOOLS),
    test!(locks_the_chosen_ansible_with_uv).needs(WITH_UV),
    test!(a_second_laptop_gets_the_locked_versions).needs(TOOLS),
    test!(refuses_what_has_changed_under_the_lock).needs(TOOLS),
    test!(follows_the_requirements_and_mends_what_is_installed).needs(TOOLS),
    test!(finds_collections_that_are_not_listed).needs(TOOLS),
    test!(follows_no_link_out_of_its_folder).needs(TOOLS),
    test!(says_what_needs_python).needs(TOOLS),
    test!(leaves_the_projects_own_roles_and_collections_alone).needs(TOOLS),
    test!(sees_a_version_in_a_query).needs(TOOLS),
    test!(takes_no_leftover_for_the_projects_own_role).needs(TOOLS),
    test!(refuses_one_role_from_two_sources).needs(TOOLS),
    test!(keeps_a_collection_that_another_source_still_has).needs(TOOLS),
    test!(finds_the_project_around_a_subfolder).needs(TOOLS),
    test!(a_role_that_is_its_own_source_is_not_replaced).needs(TOOLS),
];

const MODULE: &str = "from ansible.module_utils.basic import AnsibleModule
module = AnsibleModule({'name': {}})
module.exit_json(greeting='hello ' + module.params['name'])
";

const FILTER: &str = "import xmltodict
class FilterModule:
    def filters(self):
        return {'from_xml': xmltodict.parse}
";

/// pip and uv reach their index as they do on this machine.
fn with_package_index(mut project: Project) -> Project {
    let is_for_installers = |name: &str| {
        ["PIP_", "UV_", "SSL_CERT_", "REQUESTS_CA_"].iter().any(|prefix| name.starts_with(prefix))
            || name.to_lowercase().ends_with("_proxy")
    };
    for (name, value) in std::env::vars().filter(|(name, _)| is_for_installers(name)) {
        project = project.env(&name, value);
    }
    let home = std::env::home_dir().unwrap_or_default();
    for name in [".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml"] {
        if let Ok(text) = std::fs::read_to_string(home.join(name)) {
            project = project.file(name, &text);
        }
    }
    project.env("no_proxy", format!("127.0.0.1,{}", std::env::var("no_proxy").unwrap_or_default()))
}

/// Another machine with the files that would be committed.
fn clone_of(project: &Project, galaxy: &Galaxy) -> Project {
    let clone = galaxy.project();
    clone.shell(&format!("cp -R {}/* .", project.path("").display())).succeeds();
    clone
}

fn a_fresh_laptop_runs_a_project_with_two_commands() {
    let galaxy = Galaxy::start("");
    galaxy
        .collection("acme.tools/1.0.0", "")
        .file("collections/acme.tools/1.0.0/plugins/modules/greet.py", MODULE);
    galaxy.file("collections/acme.tools/1.0.0/plugins/filter/xml.py", FILTER);
    galaxy.file("collections/acme.tools/1.0.0/requirements.txt", "xmltodict\nansible-lint\n");
    // Only ansible-core knows that `docker_network` has moved here.
    galaxy.file("collections/community.docker/1.0.0/plugins/modules/docker_network.py", MODULE);
    galaxy.file("base/meta/main.yml", "").file("base/library/own.py", MODULE);
    galaxy.file("base/tasks/main.yml", "- {own: name=role, register: own}");
    let base = galaxy.commit("base", "v1");
    let playbook = r#"
        - hosts: all
          gather_facts: false
          roles: [base]
          tasks:
            - {acme.tools.greet: name=collection, register: theirs}
            - {docker_network: name=moved, register: moved}
            - debug:
                msg: "{{ own.greeting }}, {{ theirs.greeting }}, {{ moved.greeting }}, {{ xml.a }}"
              vars: {xml: "{{ '<a>library</a>' | acme.tools.from_xml }}"}
    "#;
    let requirements = format!("roles: [{{src: 'git+{base}', version: v1}}]\ncollections: [acme.tools]\n");
    let project = with_package_index(galaxy.project())
        .file("site.yml", playbook)
        .file("requirements.yml", &requirements);
    project.shell("! command -v ansible-playbook && ! command -v uv").succeeds();
    project.rplay("site.yml -i hosts").exits(1).complains("run `rplay sync`");
    assert_eq!(galaxy.requests(), "", "a run downloads nothing");

    project
        .rplay("sync")
        .succeeds()
        .prints("Will fetch the role base v1 from git+file://")
        .prints("Will fetch the collection acme.tools\n")
        .prints("with pip, because of the module `own`")
        .prints("Will fetch the Python libraries xmltodict\n")
        .prints("has 1 role, 2 collections and ansible-core 2.");
    let greetings = "hello role, hello collection, hello moved, library";
    project.rplay("site.yml -i hosts").succeeds().prints(greetings).never_says("rplay sync");

    project.rplay("lint site.yml").succeeds();
    project.rplay("adhoc all -i hosts -m acme.tools.greet -a name=adhoc").succeeds().prints("hello adhoc");
    galaxy.requests();
    project.rplay("sync --locked").succeeds().never_says("Will fetch");
    assert_eq!(galaxy.requests(), "");
    let lock: toml::Table = project.read("rplay.lock").parse().expect("the lock file");
    let packages = lock["python"]["package"].as_array().expect("the packages");
    let yaml = packages.iter().find(|package| package["name"].as_str() == Some("pyyaml")).expect("PyYAML");
    assert!(
        yaml["sha256"].as_array().is_some_and(|all| all.len() > 5),
        "other platforms' files are locked too"
    );
}

fn locks_the_chosen_ansible_with_uv() {
    let galaxy = Galaxy::start("");
    galaxy
        .collection("acme.tools/1.0.0", "")
        .file("collections/acme.tools/1.0.0/requirements.txt", "xmltodict");
    galaxy.file("collections/acme.tools/2.0.0/info.json", r#"{"requires_ansible": ">=2.17"}"#);
    let laptop = |project: Project| {
        project.shell(&format!("mkdir .bin && ln -s {}/uv .bin", peer("uv").display())).succeeds();
        let path = format!("{}:/usr/bin:/bin", project.path(".bin").display());
        with_package_index(project).env("PATH", path).env("UV_PYTHON_DOWNLOADS", "never")
    };
    let versions = |project: &Project| {
        project.shell("ls .rplay/python/lib/*/site-packages | grep dist-info").succeeds().stdout
    };
    let first = laptop(galaxy.project()).file("requirements.yml", "collections: [acme.tools]");
    first.rplay("sync --ansible-core 2.21 --python 3.9").exits(1).complains("needs Python 3.12 to 3.14");
    first.rplay("sync --ansible-core 2.9").exits(5).complains("use 2.14 to 2.21");
    first
        .rplay("sync --ansible-core 2.16 --with six==1.16.0 --without xmltodict")
        .succeeds()
        .prints("with uv");
    let installed = versions(&first);
    assert!(installed.contains("ansible_core-2.16.") && installed.contains("six-1.16.0"), "{installed}");
    assert!(!installed.contains("xmltodict"), "{installed}");
    first.rplay("galaxy collection list").succeeds().prints("acme.tools 1.0.0");

    let second = laptop(clone_of(&first, &galaxy));
    second.rplay("sync --locked").succeeds();
    assert_eq!(versions(&second), installed);
    second.shell(r#"sed -i.old 's/^    "[0-9a-f]\{8\}/    "00000000/' rplay.lock"#).succeeds();
    second.rplay("sync").exits(1).complains("cannot install the Python packages");
    assert_eq!(versions(&second), installed);
    assert_eq!(second.shell("ls -d .rplay/python-*").stdout.lines().count(), 1);
}

/// A project with each kind of source, which has been synced.
fn synced(galaxy: &Galaxy) -> Project {
    galaxy.role("acme.web/1.0", "acme.db").role("acme.db/1.0", "");
    galaxy.collection("acme.app/1.0.0", r#""acme.lib": "*""#).collection("acme.lib/1.0.0", "");
    galaxy.file("base/meta/main.yml", "").file("base/tasks/main.yml", "- debug: msg=first");
    galaxy
        .file("kit/galaxy.yml", "{namespace: acme, name: kit, version: 1.0.0}")
        .file("kit/README.md", "first");
    let (base, kit) = (galaxy.commit("base", "v1"), galaxy.commit("kit", "v1"));
    let project = galaxy
        .project()
        .file("roles/requirements.yml", &format!("- acme.web\n- src: git+{base}\n"))
        .file("collections/requirements.yml", &format!("collections: [acme.app, 'git+{kit}']"))
        .file("playbooks/site.yml", "- {hosts: all, gather_facts: false, roles: [acme.web, base]}");
    project.rplay("sync --dry-run").succeeds().prints("Will fetch the role acme.web\n");
    assert!(galaxy.requests().is_empty() && !project.path(".rplay").exists());
    project.rplay("sync").succeeds().prints("has 3 roles, 3 collections and no Python");
    project
}

fn a_second_laptop_gets_the_locked_versions() {
    let galaxy = Galaxy::start("");
    let first = synced(&galaxy);
    galaxy.role("acme.web/2.0", "acme.db").role("acme.db/2.0", "").collection("acme.lib/2.0.0", "");
    galaxy.file("base/tasks/main.yml", "- debug: msg=second").commit("base", "v2");
    galaxy.file("kit/README.md", "second").commit("kit", "v2");
    let second = clone_of(&first, &galaxy);
    second.shell("sed -i.old 's/$/\r/' rplay.lock").succeeds();
    second.rplay("playbooks/site.yml -i hosts").exits(1).complains("does not match").complains("rplay sync");
    second.rplay("sync --locked").succeeds().prints("Will fetch the role acme.web 1.0\n");
    let theirs = first.path(".rplay").display().to_string();
    second.shell(&format!("diff -r -x .galaxy_install_info -x installed.lock .rplay {theirs}")).succeeds();
    let second = second.file(".rplay/collections/ansible_collections/acme/lib/__pycache__/made.pyc", "");
    second.rplay("sync --locked").succeeds().never_says("Will fetch");
    let from_elsewhere =
        format!("cd / && \"$RPLAY\" {0}/playbooks/site.yml -i {0}/hosts", second.path("").display());
    second.shell(&from_elsewhere).succeeds().prints("acme.db/1.0").prints("first").never_says("rplay sync");

    second.rplay("sync --upgrade").succeeds();
    second.rplay("playbooks/site.yml -i hosts").succeeds().prints("acme.db/2.0").prints("second");
    second.rplay("galaxy collection list").succeeds().prints("acme.lib   2.0.0");
    assert_eq!(second.read(".rplay/collections/ansible_collections/acme/kit/README.md"), "second");
    // As after a pull.
    let first = first.file("rplay.lock", &second.read("rplay.lock"));
    first.rplay("playbooks/site.yml -i hosts").succeeds().complains("does not match");
    first.shell("cd playbooks && \"$RPLAY\" sync --locked").succeeds();
    first.rplay("playbooks/site.yml -i hosts").succeeds().prints("acme.db/2.0").never_says("does not match");
}

fn refuses_what_has_changed_under_the_lock() {
    let galaxy = Galaxy::start("");
    let first = synced(&galaxy);
    let refused = |complaint: &str| {
        let second = clone_of(&first, &galaxy);
        second.rplay("sync").exits(1).complains(complaint);
        assert_eq!(files(&second, ".rplay"), ".rplay/.gitignore\n.rplay/turn\n");
        assert_eq!(second.read("rplay.lock"), first.read("rplay.lock"));
    };
    galaxy.file("collections/acme.lib/1.0.0/README.md", "other");
    refused("acme.lib 1.0.0 does not have the checksum in the lock file");
    galaxy.store.shell("cd collections/acme.lib && mv 1.0.0 1.0.1").succeeds();
    refused("no server has the locked acme.lib 1.0.0");
    galaxy.file("roles/acme.db/1.0/tasks/main.yml", "[]");
    refused("acme.db 1.0 does not have the checksum in the lock file");
    first.shell("sed -i.old 's/^version = 1$/version = 2/' rplay.lock").succeeds();
    first.rplay("sync").exits(1).complains("version 2 of the format");
    first.file("rplay.lock", "version = 1\n<<<<<<< HEAD\n").rplay("sync").exits(1).complains("rplay.lock:2");
}

fn follows_the_requirements_and_mends_what_is_installed() {
    let galaxy = Galaxy::start("");
    let project = synced(&galaxy).file(".rplay/roles/acme.db/tasks/main.yml", "edited");
    galaxy.collection("acme.app/2.0.0", r#""acme.lib": "*""#).collection("acme.lib/2.0.0", "").requests();
    project.rplay("sync --locked").succeeds();
    assert!(project.read(".rplay/roles/acme.db/tasks/main.yml").contains("debug"));
    assert!(galaxy.requests().lines().all(|line| line.contains("db") || !line.contains("acme")));
    let project = project.file("collections/requirements.yml", "collections: ['acme.app:>=2']");
    project.rplay("sync --locked").exits(1).complains("does not have all that the project needs");
    project.rplay("galaxy collection list").succeeds().prints("acme.app   1.0.0");
    project.rplay("sync").succeeds();
    assert_eq!(super::collections(&project), "acme.app:2.0.0 acme.lib:1.0.0");
}

fn finds_collections_that_are_not_listed() {
    let galaxy = Galaxy::start("");
    galaxy.file("collections/acme.roles/1.0.0/roles/web/tasks/main.yml", "- acme.scripts.hello:");
    galaxy
        .file("collections/acme.scripts/1.0.0/plugins/modules/hello", "#!/bin/sh\n# WANT_JSON\necho '{}'\n");
    galaxy.file("collections/acme.plays/1.0.0/playbooks/all.yml", "- {hosts: all, gather_facts: false}");
    galaxy.file("collections/acme.keyword/1.0.0/roles/short/tasks/main.yml", "- debug: msg=short");
    let playbook = "
        - import_playbook: acme.plays.all
        - {hosts: all, gather_facts: false, collections: [acme.keyword], roles: [short]}
        - hosts: all
          gather_facts: false
          roles: [com.example.role.local]
          tasks:
            - include_role: {name: acme.roles.web}
            - {ansible.posix.sysctl: {name: a, value: b}, when: false}
    ";
    let project = galaxy.project().file("deploy/site.yml", playbook).file("ansible.cfg", "");
    let project = project.file("deploy/roles/com.example.role.local/tasks/main.yml", "[]");
    project.rplay("sync").exits(1).complains("has no playbook");
    project
        .rplay("sync deploy/site.yml")
        .succeeds()
        .prints("acme.scripts, which the project uses but does not list");
    let fetched = "acme.keyword:1.0.0 acme.plays:1.0.0 acme.roles:1.0.0 acme.scripts:1.0.0";
    assert_eq!(super::collections(&project), fetched);
    let requests = galaxy.requests();
    assert!(!requests.contains("example") && !requests.contains("posix"), "{requests}");
    assert!(!project.path(".rplay/python").is_symlink());
    project.rplay("deploy/site.yml -i hosts").succeeds().recaps("local", "ok=3");
    let second = clone_of(&project, &galaxy);
    second.rplay("sync --locked").succeeds();
    assert_eq!(super::collections(&second), fetched);
    let second = second.file("other.yml", "- {hosts: all, tasks: [acme.none.thing: {}]}");
    second.rplay("sync").exits(1).complains("acme.none, which no server has").prints("and no Python");
}

fn follows_no_link_out_of_its_folder() {
    let galaxy = Galaxy::start("");
    for link in [".rplay", ".rplay/roles", ".rplay/collections/ansible_collections"] {
        let project = galaxy.project().file("requirements.yml", "[]").file("outside/roles/kept", "");
        project.shell(&format!("mkdir -p $(dirname {link}) && ln -s $PWD/outside {link}")).succeeds();
        project.rplay("sync").exits(1).complains("is a link");
        assert_eq!(files(&project, "outside"), "outside/roles/kept\n");
    }
}

fn says_what_needs_python() {
    let galaxy = Galaxy::start("");
    let task = |task: &str| ("site.yml", format!("- hosts: all\n  tasks:\n    - {task}\n"));
    let cases = [
        (task("{copy: {content: a, dest: b}, async: 5}"), "a use of `copy`"),
        (task("debug: msg={{ 1 | unheard_of }} # rplay: allow unknown-name"), "the filter `unheard_of`"),
        (task("{ping: {}, connection: acme.net.cli}"), "the collection acme.net,"),
        (("group_vars/all.yml", "ansible_become_method: acme.su.pbrun".into()), "the collection acme.su,"),
        (("cloud.yml", "plugin: acme.cloud.machines".into()), "the collection acme.cloud,"),
        (("filter_plugins/own.py", String::new()), "because of"),
        (
            ("ansible.cfg", "[defaults]\ncallbacks_enabled = acme.log.syslog".into()),
            "the collection acme.log,",
        ),
    ];
    let plain = || galaxy.project().file("site.yml", &task("ping:").1).file("cloud.yml", "all: {}");
    for ((file, text), expected) in cases {
        let run = plain().file(file, &text).rplay("sync --dry-run -i hosts -i cloud.yml").succeeds();
        run.prints("Will fetch ansible-core").prints(expected);
    }
    plain().rplay("sync --dry-run").succeeds().never_says("Will fetch");
    let pinned = plain().file("requirements.txt", "ansible==9.1.0\nnetaddr\n");
    pinned
        .rplay("sync --dry-run --with ansible-core")
        .succeeds()
        .prints("ansible-core 2.16 ")
        .prints("libraries netaddr\n");
}

fn leaves_the_projects_own_roles_and_collections_alone() {
    let galaxy = Galaxy::start("");
    galaxy.role("acme.web/1.0", "").role("acme.old/1.0", "").collection("acme.lib/1.0.0", "");
    let project = galaxy
        .project()
        .file("galaxy.yml", "{namespace: acme, name: site, version: 1.0.0, dependencies: {acme.lib: '*'}}")
        .file("requirements.yml", "{roles: [acme.web, acme.old], collections: [acme.kept]}")
        .file("roles/acme.web/tasks/main.yml", "- debug: msg=own-role")
        .file("roles/acme.old/meta/.galaxy_install_info", "version: 0.1")
        .file("roles/inner/tasks/main.yml", "- debug: msg=own-name")
        .file(
            "collections/ansible_collections/acme/kept/roles/it/tasks/main.yml",
            "- debug: msg=own-collection",
        )
        .file(
            "site.yml",
            "- {hosts: all, gather_facts: false, roles: [acme.web, acme.site.inner, acme.kept.it]}",
        );
    for _ in 0..2 {
        project
            .rplay("sync")
            .succeeds()
            .prints("has 1 role, 1 collection")
            .complains("takes roles/acme.old in place of");
        project
            .rplay("site.yml -i hosts")
            .succeeds()
            .prints("own-role")
            .prints("own-name")
            .prints("own-collection");
    }
}

const WITH_WEB: &str = "- {hosts: localhost, gather_facts: false, roles: [web]}";

/// The requirements of a role `web` in a new repository.
fn web_from_git(galaxy: &Galaxy, folder: &str) -> String {
    galaxy
        .file(&format!("{folder}/meta/main.yml"), "")
        .file(&format!("{folder}/tasks/main.yml"), "- debug: msg=fetched");
    format!("- {{name: web, src: 'git+{}'}}", galaxy.commit(folder, "v1"))
}

fn sees_a_version_in_a_query() {
    let galaxy = Galaxy::start("");
    let mut project = galaxy.project().file("site.yml", WITH_WEB);
    for version in ["one", "two"] {
        galaxy
            .file("roles/acme.web/1/meta/main.yml", "")
            .file("roles/acme.web/1/tasks/main.yml", &format!("- debug: msg={version}"));
        let server = galaxy.url.trim_end_matches('/');
        let source = format!("{server}/files/roles/acme.web/1.tar.gz?sha={version}&token=hunter2");
        project = project.file("requirements.yml", &format!("- {{name: web, src: '{source}'}}"));
        project.rplay("sync").succeeds();
        project.rplay("site.yml").succeeds().prints(&format!("\"{version}\""));
        assert!(!project.read("rplay.lock").contains("hunter2"));
    }
}

fn takes_no_leftover_for_the_projects_own_role() {
    let galaxy = Galaxy::start("");
    let requirements = web_from_git(&galaxy, "web");
    for leftover in ["mkdir -p roles/web", "\"$RPLAY\" galaxy install -g -p roles -r requirements.yml"] {
        let project = galaxy.project().file("site.yml", WITH_WEB).file("requirements.yml", &requirements);
        project.shell(&format!("git init -q && {leftover}")).succeeds();
        project.rplay("sync").succeeds().prints("has 1 role").complains("a run takes roles/web in place of");
    }
}

fn refuses_one_role_from_two_sources() {
    let galaxy = Galaxy::start("");
    let project = ["x", "y"].iter().fold(galaxy.project(), |project, name| {
        let requirements = web_from_git(&galaxy, name);
        project
            .file(&format!("playbooks/{name}/site.yml"), WITH_WEB)
            .file(&format!("playbooks/{name}/requirements.yml"), &requirements)
    });
    project.rplay("sync").exits(1).complains("from different sources").complains("x/requirements.yml");
}

fn keeps_a_collection_that_another_source_still_has() {
    let galaxy = Galaxy::start("");
    for name in ["a", "b"] {
        let manifest =
            format!("{{namespace: acme, name: {name}, version: 1.0.0, readme: README.md, authors: [Acme]}}");
        galaxy
            .file(&format!("both/{name}/galaxy.yml"), &manifest)
            .file(&format!("both/{name}/README.md"), "");
    }
    let (url, mut project) = (galaxy.commit("both", "v1"), galaxy.project());
    for listed in [format!("'git+{url}#a', 'git+{url}'"), format!("'git+{url}'")] {
        project = project.file("requirements.yml", &format!("collections: [{listed}]"));
        project.rplay("sync").succeeds().prints("2 collections");
    }
}

fn finds_the_project_around_a_subfolder() {
    let galaxy = Galaxy::start("");
    let requirements = web_from_git(&galaxy, "web");
    let project =
        galaxy.project().file("playbooks/site.yml", WITH_WEB).file("roles/requirements.yml", &requirements);
    project.shell("git init -q && cd playbooks && \"$RPLAY\" sync site.yml").succeeds();
    project.rplay("playbooks/site.yml").succeeds().prints("fetched");
}

fn a_role_that_is_its_own_source_is_not_replaced() {
    let project = Project::new().file("roles/mine/meta/main.yml", "").file("roles/mine/.git/HEAD", "kept");
    let project = project.file("requirements.yml", "- src: ./roles/mine");
    project.rplay("galaxy install --force -p roles -r requirements.yml -s http://127.0.0.1:9").succeeds();
    assert_eq!(project.read("roles/mine/.git/HEAD"), "kept");
}
