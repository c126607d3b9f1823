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
    test!(a_kept_shell_sees_what_a_new_one_would).in_lab("--hosts 1"),
    test!(a_kept_shell_sees_what_a_new_one_would_with_busybox).in_lab("--hosts 1 --flavor busybox"),
    test!(a_rule_that_is_taken_away_stops_the_next_task).in_lab("--hosts 1 --rtt 30"),
    test!(a_shell_is_kept_while_nothing_concerns_it).in_lab("--hosts 1"),
    test!(doas_takes_a_password).in_lab("--hosts 1").with_layers(&["doas"]),
    test!(an_exported_tmout_stops_no_command).in_lab("--hosts 1"),
    test!(bash_never_copies_its_input_with_a_less_than_sign).in_lab("--hosts 1"),
    test!(hosts_behind_a_busy_jump_host_all_connect).in_lab("--hosts 2"),
    test!(forks_are_as_many_as_the_variable_says),
    test!(a_job_leaves_json_in_the_chosen_folder).in_lab("--hosts 1"),
    test!(a_port_is_closed_only_if_sshd_tried_it).in_lab("--hosts 1 --flavor nopython"),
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

fn a_kept_shell_sees_what_a_new_one_would() {
    prepare(
        "host1",
        r"mkdir /opt/rules; echo '@includedir ../../opt/rules' >/etc/sudoers.d/more
        echo 'Defaults env_file=/opt/variables' >/opt/rules/a; echo STAGE=1 >/opt/variables
        echo STAGE=3 >/opt/old; touch -t 200001010000 /opt/old
        sed -i '/^deploy:/s,/bin/sh,/bin/bash,' /etc/passwd",
    );
    let project = Project::playbook(
        r#"
        - hosts: all
          remote_user: deploy
          become: true
          gather_facts: false
          tasks:
            - {name: A named file, lineinfile: {path: /opt/variables, regexp: STAGE, line: STAGE=2}}
            - command: test $STAGE = 2
            - {name: With its time put back, shell: cat /opt/old >/opt/variables; touch -r /opt/old /opt/variables}
            - command: test $STAGE = 3
            - {name: From outside, shell: echo STAGE=4 >/run/lab/host1/root/opt/variables, delegate_to: localhost, become: false}
            - shell: test $STAGE = 4
            - name: Between items
              copy: {dest: "{{ item.0 }}", content: "{{ item.1 }}\n"}
              loop: [[/srv/before, ""], [/opt/rules/b, Defaults umask=0077], [/srv/after, ""]]
            - shell: test "$(stat -c %a /srv/before /srv/after | xargs)" = '644 600'
            - name: Between items, after one that only looked
              file: {path: "{{ item.0 }}", state: "{{ item.1 }}"}
              loop: [[/srv/shut, directory], [/srv/none, absent], [/opt/rules/b, absent], [/srv/open, directory]]
            - shell: test "$(stat -c %a /srv/shut /srv/open | xargs)" = '700 755'
            - name: Between attempts
              shell: echo STAGE=5 >/opt/variables; test $STAGE = 5
              retries: 1
              delay: 0
            - become: false
              when: bash | default(true)
              block:
                - {name: The login shell's file, shell: echo export TOOL=kit >~/.bashrc}
                - shell: test $TOOL = kit
        "#,
    );
    let has_bash = on_host("host1", "/usr/bin/bash").exists();
    if !has_bash {
        prepare("host1", "sed -i '/^deploy:/s,/bin/bash,/bin/sh,' /etc/passwd");
    }
    project.rplay(&format!("site.yml -i hosts -e '{{bash: {has_bash}}}'")).succeeds();
    assert_nothing_is_left();
}

fn a_kept_shell_sees_what_a_new_one_would_with_busybox() {
    a_kept_shell_sees_what_a_new_one_would();
}

/// The link is slow enough for the second task to be looked ahead to.
fn a_rule_that_is_taken_away_stops_the_next_task() {
    let grant = "echo 'Defaults !fqdn' >/etc/sudoers.d/lab; groupadd -f admins; usermod -aG admins deploy
        echo '%admins ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admins";
    for task in ["file: {path: /etc/sudoers.d/admins, state: absent}", "user: {name: deploy, groups: ops}"] {
        prepare(
            "host1",
            &grant.replace("%admins", if task.starts_with("file") { "deploy" } else { "%admins" }),
        );
        if task.starts_with("user") {
            // sudo would otherwise go by the groups of the login, as it does under Ansible.
            prepare("host1", "echo 'Set group_source dynamic' >/etc/sudo.conf");
        }
        let play =
            format!("- {{hosts: all, gather_facts: false, tasks: [{{{task}}}, stat: path=/etc/shadow]}}");
        let run = Project::playbook(&play).rplay("site.yml -i hosts -u deploy -b").exits(2);
        run.prints("Missing sudo password").recaps("host1", "ok=1 changed=1 failed=1");
    }
    assert_nothing_is_left();
}

fn a_shell_is_kept_while_nothing_concerns_it() {
    prepare("host1", "echo 'Defaults logfile=/srv/sudo.log, loglinelen=0' >/etc/sudoers.d/log");
    let project = Project::playbook(
        "
        - hosts: all
          tasks:
            - copy: content=a dest=/etc/app.conf
            - group: name=crew
            - user: name=worker group=crew
            - command: id worker
        ",
    );
    project.rplay("site.yml -i hosts -u deploy -b").succeeds();
    assert_eq!(prepare("host1", "grep -c COMMAND= /srv/sudo.log").stdout, "1\n");
}

fn doas_takes_a_password() {
    prepare("host1", "echo 'permit ops' >/etc/doas.conf");
    let become_ = "ansible_user=ops ansible_become=true ansible_become_method=doas ansible_become_pass";
    exercise(&format!("host1 who=root {become_}=lab-password"));
    let project = Project::new().file("hosts", &format!("host1 {become_}=wrong"));
    project.rplay("adhoc all -i hosts -m ping").exits(2).prints("Incorrect doas password");
}

fn an_exported_tmout_stops_no_command() {
    prepare("host1", "ln -sf bash /usr/bin/sh; echo 'declare -xr TMOUT=1' >.bashrc");
    Project::new()
        .rplay("adhoc all -i hosts -m shell -a 'sleep 3; echo still $TMOUT'")
        .succeeds()
        .prints("still 1");
}

/// Before 5.0, a bash that reads its script from standard input frees that input's buffer twice after
/// `<&0`. This bash logs each command as it would print it, with its redirections.
fn bash_never_copies_its_input_with_a_less_than_sign() {
    prepare(
        "host1",
        r#"cat >/srv/trace <<'END'
set -T; trap 'case $- in *s*) echo "$BASH_COMMAND" >>/srv/commands ;; esac' DEBUG; set -o posix
END
        rm /usr/bin/sh; printf '#!/bin/dash\nBASH_ENV=/srv/trace exec /bin/bash "$@"\n' >/usr/bin/sh; chmod +x /usr/bin/sh"#,
    );
    Project::new().rplay("adhoc all -i hosts -a 'cat stdin=text'").succeeds().prints("text");
    let commands = prepare("host1", "cat /srv/commands").stdout;
    assert!(commands.contains("exec 5>&0") && !commands.contains("<&0"), "{commands}");
}

/// OpenSSH 9.6 and later say only that the connection was closed, so this client leaves out the rest.
fn hosts_behind_a_busy_jump_host_all_connect() {
    let sshd = "/usr/sbin/sshd -f /etc/ssh/lab_sshd_config -o PidFile=none -o ListenAddress";
    prepare("host1", &format!("{sshd}=127.1.0.2:2222 -o MaxStartups=10"));
    prepare("host2", &format!("{sshd}=127.1.0.3:2222 -o MaxStartups=100"));
    let hosts = "web[01:24] ansible_host=127.1.0.3 ansible_port=2222 ansible_ssh_executable=./ssh";
    let project = Project::new()
        .file("hosts", hosts)
        .file("config", "KexAlgorithms curve25519-sha256\nInclude /run/lab/ssh_config\n")
        .file(
            "ssh",
            "#!/bin/bash\nexec ssh -F config -J host1:2222 \"$@\" 2> >(sed -u /kex_exchange/d >&2)\n",
        );
    project.rplay("adhoc all -i hosts -T 60 -m ping").succeeds();
}

fn forks_are_as_many_as_the_variable_says() {
    // Each host waits for all the others, so this ends only if that many work at once.
    let project = Project::playbook(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - shell: touch busy.$$; until [ $(ls busy.* | wc -l) = {{ ansible_forks }} ]; do sleep 0.5; done
              timeout: 60
            - {debug: {msg: 'forks={{ ansible_forks }}'}, run_once: true}
        ",
    );
    let project = project.file("hosts", "node[1:50] ansible_connection=local");
    project.rplay("site.yml -i hosts").succeeds().prints("forks=50");
}

fn a_job_leaves_json_in_the_chosen_folder() {
    let project = Project::playbook(
        r#"
        - hosts: all
          gather_facts: false
          vars: {ansible_async_dir: /srv/jobs}
          tasks:
            - {shell: "until [ -e /srv/go ]; do sleep 0.05; done; echo '\"a\"'; echo b", async: 60, poll: 0, register: job}
            - {command: "true", args: {creates: /srv}, async: 60, poll: 0, register: spared}
            - {command: "cat {{ job.results_file }}", register: running}
            - command: touch /srv/go
            - {async_status: "jid={{ job.ansible_job_id }}", register: state, until: state.finished, retries: 60, delay: 1}
            - {command: "cat /srv/jobs/{{ item.ansible_job_id }}", loop: ["{{ job }}", "{{ spared }}"], register: files}
            - assert:
                that:
                  - not (running.stdout | from_json).finished
                  - results[0].stdout == state.stdout and results[0].rc == 0 and results[0].cmd == state.cmd
                  - results[1].stdout == 'skipped, since /srv exists'
              vars: {results: "{{ files.results | map(attribute='stdout') | map('from_json') }}"}
        "#,
    );
    project.rplay("site.yml -i hosts").succeeds();
}

fn a_port_is_closed_only_if_sshd_tried_it() {
    prepare(
        "host1",
        "/usr/sbin/sshd -f /etc/ssh/lab_sshd_config -o ListenAddress=127.1.0.2:2222 -o PidFile=none \
            -o AllowTcpForwarding=no; rm -f /usr/bin/curl /usr/bin/nc /usr/bin/busybox /usr/bin/bash",
    );
    let hosts = "free ansible_host=host1\nstrict ansible_host=host1 ansible_port=2222";
    let stopped = |host: &str, port: u16| {
        let arguments = format!("host=127.1.0.2 port={port} state=stopped timeout=2");
        Project::new()
            .file("hosts", hosts)
            .rplay(&format!("adhoc {host} -i hosts -u deploy -m wait_for -a '{arguments}'"))
    };
    stopped("free", 23).succeeds();
    stopped("strict", 22).exits(2);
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
