//! Names, contents and output that are not UTF-8. Ansible refuses most of these, so no case can record them.

use crate::support::{Need, Project, Test, binary, test};

pub const TESTS: &[Test] = &[
    test!(are_kept_on_a_host).in_lab("--hosts 1"),
    test!(are_kept_by_busybox).in_lab("--hosts 1 --flavor busybox"),
    test!(are_kept_on_the_controller),
    test!(busybox_protects_a_zip_member).in_lab("--hosts 1 --flavor busybox"),
    test!(a_project_may_lie_in_such_a_folder),
    test!(are_kept_in_events_and_the_fact_cache),
    test!(are_kept_by_python_plugins).needs(&[Need::Peer("ansible-2.21")]),
];

/// `odd` has a Latin-1 letter, bytes that dash uses as marks, and the real character that stands in for one.
const ROUND_TRIP: &str = r#"
- hosts: all
  gather_facts: false
  tasks:
    - {tempfile: {state: directory}, register: made}
    - {command: "printf 'caf\\351\\201\\210\\364\\216\\223\\251'", register: printed}
    - set_fact: {top: "{{ made.path }}", odd: "{{ printed.stdout }}"}
    - copy: {src: tree/, dest: "{{ top }}/{{ odd }}", local_follow: false}
    - {copy: {src: tree/, dest: "{{ top }}/{{ odd }}", local_follow: false}, register: again}
    - copy: {content: "{{ odd }}", dest: "{{ top }}/{{ odd }}/content"}
    - shell: printf %s "$ODD" {{ odd | quote }} >words; cat >>words
      args: {chdir: "{{ top }}/{{ odd }}", stdin: "{{ odd }}", stdin_add_newline: false}
      environment: {ODD: "{{ odd }}"}
    - file: {src: "{{ odd }}", dest: "{{ top }}/link", state: link}
    - {stat: {path: "{{ top }}/link"}, register: link}
    - {stat: {path: "{{ top }}/{{ odd }}/to-menu"}, register: copied_link}
    - {command: "false", args: {creates: "{{ top }}/caf*/men*"}}
    - file: {path: "{{ top }}/{{ odd }}", mode: "u=rwX,go=", recurse: true}
    - {find: {paths: "{{ top }}/{{ odd }}"}, register: found}
    - {fetch: {src: "{{ item.path }}", dest: fetched/, flat: true}, loop: "{{ found.files }}"}
    - {file: {path: "{{ item.path }}", state: absent}, loop: "{{ found.files }}"}
    - {find: {paths: "{{ top }}/{{ odd }}"}, register: left}
    - file: {path: "{{ top }}", state: absent}
    - assert:
        that:
          - again is not changed
          - link.stat.lnk_target == odd
          - copied_link.stat.lnk_target | b64encode == 'bWVu+g=='
          - found.files | map(attribute='mode') | unique == ['0600']
          - left.matched == 0
"#;

fn round_trip() {
    let project = Project::playbook(ROUND_TRIP).file("tree/plain", "plain");
    project
        .shell(r#"menu=$(printf 'men\372'); echo tea >"tree/$menu"; ln -s "$menu" tree/to-menu"#)
        .succeeds();
    project.rplay("site.yml -i hosts").succeeds();
    let odd = b"caf\xe9\x81\x88\xf4\x8e\x93\xa9";
    let fetched = |name| std::fs::read(project.path("fetched").join(name)).expect("a fetched file");
    assert_eq!(fetched("content"), odd);
    assert_eq!(fetched("words"), odd.repeat(3));
    project.shell(r#"cat "fetched/$(printf 'men\372')""#).succeeds().prints("tea");
}

fn are_kept_on_a_host() {
    round_trip();
}

fn are_kept_by_busybox() {
    round_trip();
}

fn are_kept_on_the_controller() {
    round_trip();
}

fn busybox_protects_a_zip_member() {
    let project = Project::playbook(
        r#"
- hosts: all
  gather_facts: false
  vars:
    archive: !!binary |
      UEsDBBQAAAAAAAAAIVCDFtyMAQAAAAEAAAADAAAAculzeFBLAQIUAxQAAAAAAAAAIVCDFtyM
      AQAAAAEAAAADAAAAAAAAAAAAAACAAQAAAABy6XNQSwUGAAAAAAEAAQAxAAAAIgAAAAAA
  tasks:
    - copy: {content: "{{ archive }}", dest: /tmp/papers.zip}
    - unarchive: {src: /tmp/papers.zip, remote_src: true, dest: /srv, owner: app, mode: "0640"}
    - {shell: "stat -c 'found %U %a' /srv/r?s", register: found}
    - debug: {var: found.stdout}
"#,
    );
    project.rplay("site.yml -i hosts").succeeds().prints("found app 640");
}

fn a_project_may_lie_in_such_a_folder() {
    let tasks = "[include_vars: own.yml, include_tasks: '{{ role_path }}/tasks/show.yml']";
    Project::new()
        .file("new/site.yml", "- {hosts: localhost, gather_facts: false, roles: [menu]}")
        .file("new/roles/menu/tasks/main.yml", tasks)
        .file("new/roles/menu/tasks/show.yml", "- debug: {msg: '{{ lookup(\"template\", \"menu\") }}'}")
        .file("new/roles/menu/templates/menu", "a cup of {{ drink }}")
        .file("new/roles/menu/vars/own.yml", "drink: tea")
        .shell(&format!(
            r#"folder=$(printf 'caf\351'); mv new "$folder"; cd "$folder" && {:?} site.yml"#,
            binary()
        ))
        .succeeds()
        .prints("a cup of tea");
}

fn are_kept_in_events_and_the_fact_cache() {
    let project = Project::playbook(
        r#"
- hosts: all
  gather_facts: false
  tasks:
    - {command: "printf 'caf\\351'", register: printed}
    - set_fact: {drink: "{{ printed.stdout }}", cacheable: true}
    - debug: {var: drink}
"#,
    )
    .file(
        "later.yml",
        "- {hosts: all, gather_facts: false, tasks: [debug: {msg: '{{ drink | b64encode }}'}]}",
    )
    .file("ansible.cfg", "[defaults]\nfact_caching = jsonfile\nfact_caching_connection = cache\n");
    project.rplay("site.yml -i hosts --events events").succeeds().prints(r#""drink": "caf?""#);
    assert!(project.read("events").contains(r#""stdout": "caf\udce9""#));
    project.rplay("later.yml -i hosts").succeeds().prints("Y2Fm6Q==");
}

fn are_kept_by_python_plugins() {
    let filter = "class FilterModule:\n    def filters(self):\n        \
                  return {'twice': lambda text: text * 2 + hex(ord(text[-1]))}\n";
    Project::playbook(
        "- {hosts: all, gather_facts: false, tasks: [debug: {msg: \"{{ '6Q==' | b64decode | twice | b64encode }}\"}]}",
    )
    .file("filter_plugins/own.py", filter)
    .with_peers(&["ansible-2.21"])
    .rplay("site.yml -i hosts")
    .succeeds()
    .prints("6ekweGRjZTk=");
}
