//! Installers written for an older Ansible: their warnings, and syntax that no recorded release runs.

use crate::support::{Project, Test, binary, test};

pub const TESTS: &[Test] = &[
    test!(a_warning_that_repeats_is_one_line),
    test!(repeats_during_the_run_are_counted_at_its_end),
    test!(missing_modules_share_one_line),
    test!(a_group_that_a_play_adds_is_not_missed_before_the_run),
    test!(the_version_line_follows_compat),
    test!(a_role_inherits_become_and_delegation_from_its_include).in_lab("--hosts 2"),
];

fn playing(tasks: &str) -> Project {
    Project::playbook("- {hosts: all, gather_facts: false, tasks: [import_tasks: tasks.yml]}")
        .file("tasks.yml", tasks)
}

fn a_warning_that_repeats_is_one_line() {
    let project = playing(&"- {debug: {}, always_run: true}\n".repeat(3));
    let run = project
        .rplay("site.yml -i hosts")
        .succeeds()
        .complains("(3 places, from tasks.yml:1; -v shows each)");
    assert_eq!(run.stderr.lines().count(), 1, "{run}");
    let run = project.rplay("site.yml -i hosts -v").succeeds().complains("tasks.yml:3").complains("hint:");
    assert_eq!(run.stderr.matches("warning:").count(), 3, "{run}");
}

fn repeats_during_the_run_are_counted_at_its_end() {
    let run = playing(&"- {debug: {}, when: groups | length, loop: [1, 2]}\n".repeat(4))
        .rplay("site.yml -i hosts")
        .succeeds()
        .complains("--> tasks.yml:1")
        .complains("(3 more places, from tasks.yml:2; -v shows each)");
    assert_eq!(run.stderr.matches("warning:").count(), 2, "{run}");
}

fn missing_modules_share_one_line() {
    let guarded = |module| format!("- {{{module}: {{}}, when: wanted is defined}}\n");
    let project = playing(&["acme_image", "acme_login", "acme_image"].map(guarded).concat());
    let run = project
        .rplay("site.yml -i hosts")
        .succeeds()
        .complains("may never run: acme_image, acme_login (3 places, from tasks.yml:1;");
    assert_eq!(run.stderr.lines().count(), 1, "{run}");
    project.rplay("site.yml -i hosts -v").succeeds().complains("couldn't resolve module/action 'acme_login'");
    project
        .rplay("site.yml -i hosts -e wanted=1")
        .exits(2)
        .complains("couldn't resolve module/action 'acme_image'");
    project.rplay("site.yml -i hosts --strict").exits(4).complains("--> tasks.yml:3");
}

fn a_group_that_a_play_adds_is_not_missed_before_the_run() {
    let site = "
- {hosts: all, gather_facts: false, tasks: [group_by: key=masters]}
- {hosts: masters, gather_facts: false, tasks: [acme_route: {}]}
";
    Project::playbook(site)
        .rplay("site.yml -i hosts")
        .exits(2)
        .complains("the task will fail if it is reached")
        .never_says("Could not match");
}

fn the_version_line_follows_compat() {
    let script = format!("ln -s '{}' ansible-playbook && ./ansible-playbook --version", binary().display());
    Project::new()
        .env("RPLAY_COMPAT", "2.18")
        .shell(&script)
        .succeeds()
        .prints("ansible-playbook [core 2.18.19]");
}

fn a_role_inherits_become_and_delegation_from_its_include() {
    let project = Project::playbook(
        "
- hosts: host1
  gather_facts: false
  tasks:
    - include_role: {name: who}
      become: true
      become_user: app
      delegate_to: host2
    - include_role: {name: who}
",
    )
    .file(
        "roles/who/tasks/main.yml",
        "- {shell: 'echo $(id -un)@$(uname -n)', register: who}\n- debug: msg='I am {{ who.stdout }}'\n",
    );
    let run = project
        .rplay("site.yml -i hosts")
        .succeeds()
        .complains("`delegate_to` is not a keyword of `include_role`")
        .prints("I am app@host2")
        .prints("@host1");
    assert_eq!(run.stdout.matches("I am app@").count(), 1, "{run}");
    project.rplay("site.yml -i hosts --strict").exits(4);
}
