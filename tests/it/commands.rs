//! `rplay inventory`, `rplay adhoc`, and Ansible's names for them.

use crate::support::{Need, Project, Test, test};

pub const TESTS: &[Test] = &[
    test!(the_current_folder_has_variables_for_the_inventory),
    test!(inventory_prints_what_ansible_inventory_prints).needs(&[Need::Peer("ansible-2.21")]),
    test!(an_exported_inventory_reads_back_the_same),
    test!(links_act_as_ansibles_commands),
    test!(wrong_use_gets_ansibles_exit_codes),
];

fn project() -> Project {
    let hosts = "
        loner a=1 t='{{ a }}'
        [web]
        w2 ansible_port=22
        w1:2222 x=é
        [db]
        d1
        w1
        [empty]
        [top:children]
        web
        db
        [top:vars]
        ansible_group_priority=3
        list=[1, 2]";
    Project::new().file("hosts", hosts).file("group_vars/web.yml", "m: {b: 1.5, a: x}")
}

fn inventory_prints_what_ansible_inventory_prints() {
    let project = project().file("host_vars/d1.yml", "raw: !unsafe '{{ x }}'").with_peers(&["ansible-2.21"]);
    for flags in ["--list -l db", "--list --export", "--list --export --yaml", "--host w1", "--graph --vars"]
    {
        let script = format!(
            "ansible-inventory -i hosts {flags} >theirs; $RPLAY inventory -i hosts {flags} | diff -B - theirs"
        );
        project.shell(&script).succeeds();
    }
}

fn an_exported_inventory_reads_back_the_same() {
    let project = project().file("out/script", "#!/bin/sh\ncat out/list\n");
    project.rplay("inventory -i hosts --list --export --output out/list").succeeds();
    project.rplay("inventory -i hosts --list --export --yaml --output out/hosts.yml").succeeds();
    project.rplay("inventory -i hosts --list --export --toml --output out/hosts.toml").succeeds();
    project.rplay("inventory -i hosts --host w1 --output expected").succeeds();
    for source in ["script", "hosts.yml", "hosts.toml"] {
        let run = project.rplay(&format!("inventory -i out/{source} --host w1"));
        run.succeeds().prints(&project.read("expected")).never_says("Unable to parse");
    }
}

fn links_act_as_ansibles_commands() {
    let project = Project::playbook("- {hosts: all, gather_facts: false, tasks: [debug: msg=played]}");
    let links =
        "for name in ansible ansible-playbook ansible-inventory ansible-vault; do ln -s $RPLAY $name; done";
    project.shell(links).succeeds();
    project.shell("./ansible-playbook --inv hosts site.yml").succeeds().prints("played");
    project
        .shell("./ansible all -i hosts -a 'echo {{ 1 + 1 }}'")
        .succeeds()
        .prints("local | CHANGED | rc=0 >>\n2");
    project
        .shell("./ansible all -i hosts -m ping -a '{\"data\": \"x\"}' -o")
        .succeeds()
        .prints("\"ping\": \"x\"");
    project.shell("./ansible-inventory -i hosts --graph").succeeds().prints("  |  |--local");
    project.shell("./ansible-vault encrypt_string x --vault-id hosts").succeeds().prints("!vault |");
    project.shell("./ansible --version").succeeds().prints("ansible [core 2.21");
}

fn wrong_use_gets_ansibles_exit_codes() {
    let project =
        Project::playbook("- {hosts: all, gather_facts: false}").file("bad.cfg", "[defaults]\nforks = x\n");
    project.rplay("site.yml -f 0").exits(2);
    project.rplay("site.yml -i hosts -l locl").exits(1).complains("did you mean `local`?");
    project.rplay("adhoc all -i hosts").exits(5).complains("No argument passed to command module");
    project.rplay("adhoc all -i hosts -a false").exits(2);
    project.rplay("inventory -i hosts").exits(5);
    project.env("ANSIBLE_CONFIG", "bad.cfg").rplay("site.yml").exits(5).complains("bad.cfg:2");
}

fn the_current_folder_has_variables_for_the_inventory() {
    let project = Project::new().file("stage/hosts", "web").file("group_vars/all.yml", "colour: red");
    project.rplay("inventory -i stage --host web").succeeds().prints("red");
    project.rplay("inventory -i stage --list --export").succeeds().never_says("red");
}
