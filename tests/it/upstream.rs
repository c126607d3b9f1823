//! Agreement with ansible-core as a whole: generated playbooks, and its list of settings.

use crate::support::{Need, Project, Run, Test, binary, peer, repository, test};

const REFERENCE: &str = "ansible-2.21";

pub const TESTS: &[Test] = &[
    test!(generated_playbooks_run_as_in_ansible).needs(&[Need::Peer(REFERENCE)]),
    test!(every_setting_of_ansible_is_accounted_for).needs(&[Need::Peer(REFERENCE)]),
    test!(a_setting_that_cannot_be_honoured_stops_the_run),
    test!(a_list_of_forbidden_modules_holds_however_it_is_saved),
    test!(retries_that_run_out_name_the_condition),
];

const GREETING: &str = "- {hosts: all, gather_facts: false, tasks: [debug: msg=hello]}";

fn generated_playbooks_run_as_in_ansible() {
    let project = Project::new();
    let mut command = project.command(peer(REFERENCE).join("python"));
    command
        .arg("-B")
        .arg(repository("tests/differential/run"))
        .arg("--runner")
        .arg(binary())
        .arg("--peers")
        .arg(peer(REFERENCE).join("../.."));
    Run::of(command.arg("0-19")).succeeds().prints("20 same, 0 different");
}

/// Those of Galaxy and the colours are read by rule, and the private ones are for Ansible's own tests.
fn every_setting_of_ansible_is_accounted_for() {
    let script = r#"
import sys
from ansible.constants import config
page = open(sys.argv[1]).read()
for name, setting in config.get_configuration_definitions().items():
    if not name.startswith(("_", "COLOR_", "COVERAGE_", "GALAXY_")):
        keys = [f"{it['section']}.{it['key']}".removeprefix("defaults.") for it in setting.get("ini") or []]
        names = keys or [it["name"] for it in setting.get("env") or []]
        if not all(f"`{it}`" in page for it in names):
            sys.exit(f"{name} is in no table")
"#;
    let project = Project::new();
    let mut python = project.command(peer(REFERENCE).join("python"));
    Run::of(python.args(["-c", script]).arg(repository("book/src/reference/settings.md"))).succeeds();
}

fn a_setting_that_cannot_be_honoured_stops_the_run() {
    let mut project =
        Project::playbook(GREETING).file("ansible.cfg", "[defaults]\nrun_vars_plugins = start\n");
    project.rplay("site.yml -i hosts").exits(5).complains("ansible.cfg:2").never_says("hello");
    project = project
        .file("ansible.cfg", "[defaults]\nrun_vars_plugins = demand\n[vars_host_group_vars]\nstage = all\n");
    project.rplay("site.yml -i hosts").succeeds().prints("hello");
}

fn a_list_of_forbidden_modules_holds_however_it_is_saved() {
    let mut project =
        Project::playbook(GREETING).file("ansible.cfg", "[defaults]\nplugin_filters_cfg = filters.yml\n");
    for list in [
        "\u{feff}filter_version: 1.0\r\nmodule_rejectlist:\r\n- debug\r\n",
        "{filter_version: '1.0', module_rejectlist: debug}",
    ] {
        project = project.file("filters.yml", list);
        project.rplay("site.yml -i hosts").exits(4).complains("`debug` is forbidden");
    }
    project = project.file("filters.yml", "filter_version: 1.0\nmodule_blacklist: [debug]\n");
    project.rplay("site.yml -i hosts").exits(1).complains("has no `module_rejectlist`");
}

fn retries_that_run_out_name_the_condition() {
    let project = Project::playbook(
        "- {hosts: all, gather_facts: false, tasks: [{set_fact: a=1, until: a == 2, retries: 2, delay: 0}]}",
    );
    project.rplay("site.yml -i hosts").exits(2).complains("`until` is still false after 3 attempts");
}
