//! Logging in and becoming another user, on hosts of every temper.

use std::fs;

use crate::support::machines::{Running, assert_nothing_is_left, eventually, prepare, processes};
use crate::support::{Need, Project, Test, on_host, test};

pub const TESTS: &[Test] = &[
    test!(any_login_shell_will_do).in_lab("--hosts 1").needs(&[
        Need::Program("zsh"),
        Need::Program("fish"),
        Need::Program("tcsh"),
    ]),
    test!(a_host_needs_no_home_and_no_tmp).in_lab("--hosts 1"),
    test!(becomes_by_su_and_on_a_terminal).in_lab("--hosts 1"),
    test!(a_login_script_is_not_taken_for_a_prompt).in_lab("--hosts 1"),
    test!(a_wrong_password_is_named).in_lab("--hosts 1"),
    test!(a_become_shell_learns_of_new_groups).in_lab("--hosts 1"),
    test!(many_users_and_tasks_share_a_connection).in_lab("--hosts 1"),
    test!(the_agent_is_forwarded_on_every_channel).in_lab("--hosts 1"),
    test!(host_keys_are_checked).in_lab("--hosts 1").needs(&[Need::Program("script")]),
    test!(secrets_appear_nowhere).in_lab("--hosts 1"),
    test!(a_replaced_file_keeps_its_acl_and_stays_private).in_lab("--hosts 1"),
    test!(containers_are_entered_with_exec),
];

/// Checks that commands and binary files, small and large, survive the trip as the user `who`.
const EXERCISE: &str = r#"
    - hosts: all
      gather_facts: false
      vars: {folder: "/srv/{{ inventory_hostname }}"}
      tasks:
        - shell: id -un; cat; printf 'a\r\n\003b' >&2; exit 3
          args: {stdin: "it's\r\n$here!"}
          register: said
          failed_when: said.rc != 3
        - assert: {that: [said.stdout == who + out, said.stderr == err]}
          vars: {out: "\nit's\r\n$here!", err: "a\r\n\x03b"}
        - shell: sleep 2 & echo daemon
        - {copy: "src={{ item }} dest={{ folder }}/", loop: [small, large]}
        - {fetch: "src={{ folder }}/{{ item }} dest=back/{{ inventory_hostname }}/ flat=true", loop: [small, large]}
        - shell: cmp small back/{{ inventory_hostname }}/small && cmp large back/{{ inventory_hostname }}/large
          delegate_to: localhost
          vars: {ansible_become: false}
"#;

fn exercise(hosts: &str) {
    prepare("host1", "chmod 777 /srv");
    let project = Project::playbook(EXERCISE).file("hosts", hosts);
    project.shell("head -c 9000 /dev/urandom >small; head -c 2000000 /dev/urandom >large").succeeds();
    project.rplay("site.yml -i hosts").succeeds();
    assert_nothing_is_left();
}

fn any_login_shell_will_do() {
    prepare(
        "host1",
        "for shell in bash zsh fish tcsh; do useradd -m -p '*' -s /usr/bin/$shell $shell; done
        echo 'fish,tcsh ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/shells; mkdir -p ~fish/.config/fish
        for file in ~bash/.bashrc ~zsh/.zshenv ~tcsh/.cshrc ~fish/.config/fish/config.fish; do
          echo 'printf Welcome; ls /nowhere' >$file
        done; chown -R fish ~fish",
    );
    exercise(
        "
        bash who=bash ansible_user=bash
        zsh who=zsh ansible_user=zsh
        fish who=root ansible_user=fish ansible_become=true
        tcsh who=root ansible_user=tcsh ansible_become=true
        su_tcsh who=tcsh ansible_become=true ansible_become_method=su ansible_become_user=tcsh
        [all:vars]
        ansible_host=host1
        ",
    );
}

fn a_host_needs_no_home_and_no_tmp() {
    prepare("host1", "rm -r /home/app");
    let remount = format!("mount -o remount,ro {}", on_host("host1", "/tmp").display());
    Project::new().shell(&remount).succeeds();
    exercise("host1 who=app ansible_user=app");
    let project = Project::playbook("- {hosts: all, remote_user: app, tasks: [script: hello]}");
    project.file("hello", "#!/bin/sh\necho hello\n").rplay("site.yml -i hosts").succeeds();
}

/// `su` prompts in the host's language, so a line that stops at a colon may be a prompt.
fn a_login_script_is_not_taken_for_a_prompt() {
    prepare(
        "host1",
        r#"for pause in 0.3 4; do
          printf '#!/bin/sh\nprintf "Loading: " >&2; sleep %s; echo done >&2; exec sh "$@"\n' $pause >/srv/$pause
        done; chmod +x /srv/0.3 /srv/4; useradd -s /srv/0.3 quick; useradd -s /srv/4 slow"#,
    );
    exercise(
        "
        quick who=quick ansible_become_user=quick
        slow who=slow ansible_become_user=slow ansible_become_pass='touch /srv/ran'
        [all:vars]
        ansible_host=host1
        ansible_become=true
        ansible_become_method=su
        ",
    );
    assert!(!on_host("host1", "/srv/ran").exists());
}

fn becomes_by_su_and_on_a_terminal() {
    prepare("host1", "echo 'Defaults requiretty' >/etc/sudoers.d/tty");
    exercise(
        "
        free who=root ansible_user=deploy
        unasked who=root ansible_user=deploy ansible_become_pass='touch /srv/ran'
        asked who=app ansible_user=ops ansible_become_user=app ansible_become_pass=lab-password
        su who=ops ansible_user=app ansible_become_method=su ansible_become_user=ops ansible_become_pass=lab-password
        [all:vars]
        ansible_host=host1
        ansible_become=true
        ",
    );
    assert!(!on_host("host1", "/srv/ran").exists());
}

fn a_wrong_password_is_named() {
    let hosts = "
        login ansible_user=app ansible_password=wrong ansible_ssh_common_args=-oPubkeyAuthentication=no
        sudo ansible_user=ops ansible_become_pass=wrong
        sudo_none ansible_user=ops
        su ansible_user=app ansible_become_method=su ansible_become_user=ops ansible_become_pass=wrong
        su_none ansible_user=app ansible_become_method=su ansible_become_user=ops
        denied ansible_user=app ansible_become_pass=lab-password
        [all:vars]
        ansible_host=host1
    ";
    let run = Project::new().file("hosts", hosts).rplay("adhoc all -i hosts -b -m ping").exits(4);
    let run = run.prints("Invalid/incorrect password").prints("not in the sudoers file");
    let run = run.prints("Incorrect sudo password").prints("Missing sudo password");
    run.prints("Incorrect su password").prints("Missing su password");
    assert_nothing_is_left();
}

fn a_become_shell_learns_of_new_groups() {
    let project = Project::playbook(
        "
        - hosts: all
          remote_user: deploy
          become: true
          gather_facts: false
          tasks:
            - {shell: '! id -nG | grep ops', become_user: app}
            - command: usermod -aG ops app
            - {shell: id -nG | grep ops, become_user: app}
        ",
    );
    project.rplay("site.yml -i hosts").succeeds();
}

fn many_users_and_tasks_share_a_connection() {
    prepare("host1", "for n in $(seq 12); do useradd user$n; done");
    let project = Project::playbook(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - shell: test $(id -un) = {{ inventory_hostname }} && sleep 0.2 && echo $SSH_CONNECTION
              delegate_to: host1
              become: true
              become_flags: -E
              become_user: '{{ inventory_hostname }}'
              register: seen
            - assert: {that: seen.stdout == hostvars.user1.seen.stdout}
        ",
    );
    project.file("hosts", "user[1:12]").rplay("site.yml -i hosts").succeeds();
    assert_nothing_is_left();
}

fn the_agent_is_forwarded_on_every_channel() {
    let project = Project::playbook(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - {command: 'true', become: true, become_user: app}
            - command: ssh-add -l
        ",
    );
    let script = "ssh-add /run/lab/key && $RPLAY site.yml -i hosts --ssh-common-args=-oForwardAgent=yes";
    project.shell(&format!("ssh-agent sh -c '{script}'")).succeeds();
}

fn host_keys_are_checked() {
    let options = "-oGlobalKnownHostsFile=/dev/null -oUserKnownHostsFile=known";
    let project = Project::playbook("- {hosts: all, tasks: [{ping: , become: true, become_user: app}]}")
        .file("hosts", &format!("host1 ansible_ssh_common_args='{options}'"));
    project.rplay("site.yml -i hosts").exits(4).prints("Host key verification failed");
    assert!(!project.path("known").exists());

    let answer = "until grep -qs yes/no screen; do sleep 0.05; done; echo yes; until grep -q RECAP screen; do sleep 0.05; done";
    let run =
        project.shell(&format!("({answer}) | script -qefc '$RPLAY site.yml -i hosts' screen")).succeeds();
    assert_eq!(run.stdout.matches("(yes/no").count(), 1, "{run}");
    project.rplay("site.yml -i hosts").succeeds();

    project.shell("echo \"* $(cat /run/lab/key.pub)\" >known").succeeds();
    project.rplay("site.yml -i hosts").exits(4).prints("HOST IDENTIFICATION HAS CHANGED");
    project.env("ANSIBLE_HOST_KEY_CHECKING", "false").rplay("site.yml -i hosts").succeeds();
}

fn secrets_appear_nowhere() {
    let project = Project::playbook(
        "
        - hosts: all
          become: true
          no_log: true
          tasks:
            - copy: content={{ token }} dest=/srv/token mode=0600
            - shell: touch /srv/started; until [ -e /srv/seen ]; do sleep 0.05; done; cat; echo $TOKEN
              args: {stdin: '{{ token }}'}
              environment: {TOKEN: '{{ token }}'}
        ",
    )
    .file("hosts", "host1 ansible_user=ops ansible_password=lab-password ansible_become_pass=lab-password")
    .file("group_vars/all.yml", "{token: hunter2, ansible_ssh_common_args: -oPubkeyAuthentication=no}")
    .env("ANSIBLE_LOG_PATH", "log");
    let rplay =
        Running::start(&project, "site.yml -i hosts -vvvvv --live --diff --events events >screen 2>&1");
    eventually("the command", || on_host("host1", "/srv/started").exists());
    let arguments = format!("{:?}", processes());
    fs::write(on_host("host1", "/srv/seen"), "").expect("a mark");
    rplay.finish().succeeds();
    for text in [arguments, project.read("screen"), project.read("log"), project.read("events")] {
        assert!(!text.contains("lab-password") && !text.contains("hunter2"), "{text}");
    }
}

fn a_replaced_file_keeps_its_acl_and_stays_private() {
    let project = Project::playbook(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - shell: echo old >/srv/f; chown app:ops /srv/f; chmod 640 /srv/f; setfacl -m u:daemon:r /srv/f; getfacl /srv/f
              register: before
            - copy: content=new dest=/srv/f
            - {command: getfacl /srv/f, register: after, failed_when: after.stdout != before.stdout}
            - copy: {content: secret, dest: /srv/open, mode: '0644'}
            - copy:
                content: new secret
                dest: /srv/open
                mode: '0600'
                validate: sh -c '! sudo -u nobody cat $0' %s
        ",
    );
    let hosts = "host1\nlocal ansible_connection=local";
    project.shell("groupadd ops; useradd app").succeeds();
    project.file("hosts", hosts).rplay("site.yml -i hosts").succeeds();
}

/// A stand-in plays each engine, so this checks only the words that rplay passes.
fn containers_are_entered_with_exec() {
    let engine = "#!/bin/sh\nfor line; do [ $line = /bin/sh ] && break; printf '%s ' $line; shift; done >${0##*/}.said\nexec \"$@\"\n";
    let hosts = "
        web ansible_connection=docker ansible_user=app
        pod ansible_connection=kubectl ansible_kubectl_namespace=shop ansible_kubectl_container=main
    ";
    let project = Project::new().file("bin/docker", engine).file("bin/kubectl", engine).file("hosts", hosts);
    project
        .shell("PATH=$PWD/bin:$PATH $RPLAY adhoc all -i hosts -a 'echo inside'")
        .succeeds()
        .prints("inside");
    assert_eq!(project.read("docker.said"), "exec -i -u app -- web ");
    assert_eq!(project.read("kubectl.said"), "--namespace=shop exec -i -c main pod -- ");
}
