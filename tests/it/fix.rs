//! `rplay lint --fix`.

use std::fs;

use crate::support::machines::prepare;
use crate::support::{Need, Project, Test, on_host, peer, test};

pub const TESTS: &[Test] = &[
    test!(a_fixed_playbook_gives_what_it_gave_on_one_machine)
        .in_lab("--hosts 1")
        .needs(&[Need::Peer("ansible-2.21")]),
    test!(an_overlay_does_the_same_and_changes_no_file).in_lab("--hosts 1"),
    test!(reads_from_the_host_and_as_the_user_that_made_the_file).in_lab("--hosts 2"),
    test!(keeps_comments_keywords_and_line_ends),
    test!(a_diff_changes_nothing),
    test!(leaves_what_is_not_sure_and_says_why),
    test!(respells_old_syntax),
    test!(a_new_task_takes_no_old_syntax_along),
];

/// Every form that has a fix. It notes what it reads in /srv/out.
const FORMS: &str = r#"
    - hosts: all
      gather_facts: false
      vars: {dir: /srv/app}
      tasks:
        - file: path={{ item }} state=directory
          loop: [/srv/app, /srv/out]
        - shell: printf ' a \n\n' >a.pem; echo b >b.pem; touch .c.pem; mkdir -p d.pem; ln -sf a.pem e.pem
          args: {chdir: /srv/app}
        - set_fact:
            plain: "[{{ lookup('file', '{{ dir }}/a.pem') }}]"
            whole: '[{{ lookup(''file'', dir ~ ''/a.pem'', rstrip=false) }}]'
            folded: >-
              [{{ lookup('file',
                         (dir + '/a.pem'), lstrip=true) | upper }}]
            missing: "{{ lookup('file', '/srv/app/no', errors='ignore') is none }}"
            guarded: "{{ lookup('file', '/srv/app/' ~ unset) if unset is defined else 'unset' }}"
            tests: "{{ dir is directory }} {{ dir is file }} {{ '/srv/app/e.pem' is link }} {{ '/srv/app/no' is file }}"
            count: "{{ query('fileglob', dir ~ '/*.pem') | length }}"
        - copy: dest=/srv/out/facts content="{{ [plain, whole, folded, missing, guarded, tests, count] | join('|') }}"
        - copy: {content: "{{ lookup('file', dir ~ '/' ~ name) }}", dest: "/srv/out/loop-{{ name }}"}
          with_items: [a.pem, no.pem, b.pem]
          loop_control: {loop_var: name}
          when: (dir ~ '/' ~ name) is exists
        - copy:
            content: "{{ text }}"
            dest: /srv/out/glob-{{ item | basename }}
          vars:
            text: "{{ lookup('file', item) }}"
          with_fileglob:
            - "{{ dir }}/*.pem"
        - shell: echo {{ item }} >> /srv/out/made; touch {{ dir }}/{{ item }}
          loop: [b.pem, new]
          when:
            - dir is defined
            - (dir ~ '/' ~ item) is not exists
        - copy: src=/srv/app/b.pem dest=/srv/out/source
        - {stat: {path: "{{ playbook_dir }}/site.yml"}, register: shipped}
        - copy: content={{ shipped.stat.exists }} dest=/srv/out/shipped"#;

const OUTPUT: &str = "cd /srv/out; grep -r '' . | sort; rm -r /srv/out /srv/app";

/// What the playbook does as it is written, where there is only one machine.
fn on_one_machine(project: &Project) -> String {
    project.rplay("site.yml -i localhost, -c local").succeeds();
    let output = project.shell(OUTPUT).succeeds();
    output.prints("./facts:[ a]|[ a \n").prints("./glob-e.pem: a\n").prints("./made:new\n").stdout
}

fn a_fixed_playbook_gives_what_it_gave_on_one_machine() {
    let project = Project::playbook(FORMS);
    let expected = on_one_machine(&project);
    project.rplay("lint site.yml --fix").succeeds().complains("in 1 file").prints("No findings");
    project.rplay("site.yml -i hosts --strict").succeeds();
    assert_eq!(prepare("host1", OUTPUT).stdout, expected);
    project
        .shell(&format!("{}/ansible-playbook site.yml -i hosts", peer("ansible-2.21").display()))
        .succeeds();
    assert_eq!(prepare("host1", OUTPUT).stdout, expected);
}

fn an_overlay_does_the_same_and_changes_no_file() {
    let role = "- {shell: echo role >/srv/app/role}\n- copy: src=/srv/app/role dest=/srv/out/role\n";
    let project = Project::playbook(&format!("{FORMS}\n        - import_role: name=vendor"));
    let project = project.file("roles/vendor/tasks/main.yml", role);
    let (expected, before) = (on_one_machine(&project), project.read("site.yml"));
    project.rplay("lint site.yml --fix --to-overlay fixes.yml").succeeds().prints("No findings");
    assert_eq!(
        (project.read("site.yml"), project.read("roles/vendor/tasks/main.yml")),
        (before, role.into())
    );
    project.rplay("site.yml -i hosts --strict --overlay fixes.yml").succeeds();
    assert_eq!(prepare("host1", OUTPUT).stdout, expected);
    project.rplay("lint site.yml --fix --to-overlay fixes.yml").complains("cannot create fixes.yml");
}

fn reads_from_the_host_and_as_the_user_that_made_the_file() {
    let site = r#"
        - hosts: host1
          gather_facts: false
          remote_user: deploy
          tasks:
            - {copy: content=s3cret dest=/srv/key mode=0600, become: true}
            - copy: {content: "{{ lookup('file', '/srv/key') }}", dest: /srv/kept}
              delegate_to: localhost
        - hosts: host2
          gather_facts: false
          remote_user: deploy
          tasks:
            - copy: {content: "{{ lookup('file', '/srv/key') }}", dest: /tmp/carried}"#;
    let project = Project::playbook(site);
    project.rplay("lint site.yml -i hosts --fix").succeeds();
    project.rplay("site.yml -i hosts --strict -v").succeeds().never_says("czNjcmV0");
    for path in [on_host("host2", "/tmp/carried"), "/srv/kept".into()] {
        assert_eq!(fs::read_to_string(path).expect("the copy"), "s3cret");
    }
}

const BEFORE: &str = "\
- hosts: all  # é
  tasks:
  - shell: id > /srv/id
    delegate_to: db

  # Shows it.
  - debug:
      msg: \"é {{ lookup('file', '/srv/id') }}\"  # here
    when: wanted  # why
    become: yes
    delegate_to: db
    no_log: '{{ hide }}'
    tags:
    - a  # first
    notify: restart";

const AFTER: &str = "\
- hosts: all  # é
  tasks:
  - shell: id > /srv/id
    delegate_to: db

  - name: Read the file on the host
    slurp:
      src: \"/srv/id\"
    register: slurped_file
    when: wanted
    delegate_to: db
    become: yes
    no_log: '{{ hide }}'
    tags:
    - a

  # Shows it.
  - debug:
      msg: \"é {{ (slurped_file.content | b64decode).rstrip() }}\"  # here
    when: wanted  # why
    become: yes
    delegate_to: db
    no_log: '{{ hide }}'
    tags:
    - a  # first
    notify: restart";

fn keeps_comments_keywords_and_line_ends() {
    let savings: [fn(&str) -> String; 2] =
        [str::to_owned, |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))];
    for saved in savings {
        let project = Project::new();
        fs::write(project.path("site.yml"), saved(BEFORE)).expect("the playbook");
        project.rplay("lint site.yml --fix").succeeds().complains("Fixed 1 finding in 1 file");
        assert_eq!(project.read("site.yml"), saved(AFTER));
    }
}

fn a_diff_changes_nothing() {
    let project = Project::playbook(BEFORE);
    let before = project.read("site.yml");
    project.rplay("lint site.yml --fix --diff").exits(2).prints("+++ site.yml\n").prints("\n+    slurp:\n");
    assert_eq!(project.read("site.yml"), before);
}

fn leaves_what_is_not_sure_and_says_why() {
    let read = "\"{{ lookup('file', '/srv/made') }}\"";
    let cases = [
        ("tasks:\n  - debug: msg={{ shared }}", "other tasks may share"),
        ("tasks:\n  - template: src=/srv/made dest=/srv/b", "run or evaluated"),
        ("tasks:\n  - {ping: , until: \"'/srv/made' is exists\"}", "such as `until`"),
        (
            "tasks:\n  - debug: {msg: \"{{ lookup('file', item) }}\"}\n    loop: [/srv/made, /srv/mine]",
            "it may be right",
        ),
        ("tasks:\n  - debug: {msg: READ}\n    loop: \"{{ [1, 2] | shuffle }}\"", "other items"),
        (
            "tasks:\n  - debug: {msg: \"{% if a %}{{ lookup('file', '/srv/made') }}{% endif %}\"}",
            "`{% %}` statements",
        ),
        ("tasks:\n  - debug: {msg: READ}\n    tags: &shared [a]", "an anchor"),
        ("tasks:\r  - debug: {msg: READ}", "bare carriage return"),
        ("tasks: [debug: {msg: READ}]", "a line of its own"),
        ("handlers:\n  - debug: {msg: READ}", "before a handler"),
        ("tasks: []\n- hosts: db\n  tasks:\n  - debug: {msg: READ}", "which one host"),
    ];
    for (rest, reason) in cases {
        let site = format!(
            "- hosts: web\n  vars: {{shared: READ}}\n  pre_tasks: [shell: id >/srv/made]\n  {rest}\n"
        );
        let site = site.replace("READ", read);
        let project = Project::playbook(&site);
        project.rplay("lint site.yml --fix").exits(2).prints("not fixed: ").prints(reason);
        assert_eq!(project.read("site.yml"), site);
    }
}

fn respells_old_syntax() {
    let lines = [
        ("- include: other.yml", "- import_playbook: other.yml"),
        ("- hosts: all", ""),
        ("  sudo: yes  # all", "  become: yes  # all"),
        ("  sudo_user: app", "  become_user: app"),
        ("  tasks:", ""),
        ("  - include: more.yml", "  - import_tasks: more.yml"),
        ("  - include: more.yml\n    with_items: [1]", "  - include_tasks: more.yml\n    with_items: [1]"),
        ("  - include: more.yml\n    static: no\n    tags: a", "  - include_tasks: more.yml\n    tags: a"),
        ("  - {ping: , always_run: yes}", "  - {ping: , check_mode: false}"),
        (
            "  - {ping: , when: not last|failed and a | success}",
            "  - {ping: , when: not last is failed and a is success}",
        ),
        ("  - include: more.yml a=1", ""),
        ("  - {include: more.yml, with_items: [1], become: yes}", ""),
    ];
    let before = lines.map(|(old, _)| format!("{old}\n")).concat();
    let after = lines.map(|(old, new)| format!("{}\n", if new.is_empty() { old } else { new })).concat();
    let project = Project::playbook(&before).file("more.yml", "- {ping: , su: yes}\n");
    let project = project.file("other.yml", "- hosts: all");
    project.rplay("lint site.yml --fix --only wrong-machine").succeeds();
    assert_eq!(project.read("site.yml"), before);
    let run = project.rplay("lint site.yml --fix").exits(2).prints("Findings: 2 old-syntax");
    run.prints("move them under `vars` first").prints("only under `apply`");
    assert_eq!(project.read("site.yml"), after);
    assert_eq!(project.read("more.yml"), "- {ping: , become: yes, become_method: su}\n");
}

fn a_new_task_takes_no_old_syntax_along() {
    let site = r#"
        - hosts: all
          tasks:
            - {shell: id >/srv/id, register: last}
            - debug: msg="{{ lookup('file', '/srv/id') }}"
              sudo: yes
              when: last|changed
            - include: more.yml
              static: yes"#;
    let project = Project::playbook(site).file("more.yml", "- ping:");
    for flags in ["--to-overlay fixes.yml", ""] {
        let run = project.rplay(&format!("lint site.yml --fix {flags}")).succeeds();
        run.complains("Fixed 5 findings in 1 file").prints("No findings");
    }
    assert_eq!(project.read("site.yml").matches("when: last is changed").count(), 2);
}
