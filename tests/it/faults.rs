//! A run that is cut, killed or starved ends clearly, and leaves whole files and nothing else.

use std::fs;

use rustix::process::Signal;

use crate::support::machines::{
    Running, assert_nothing_is_left, eventually, prepare, processes, signal, signal_sessions,
};
use crate::support::{Need, Project, Test, on_host, test};

pub const TESTS: &[Test] = &[
    test!(a_run_leaves_nothing_behind).in_lab("--hosts 2"),
    test!(signals_stop_commands_everywhere).in_lab("--hosts 1"),
    test!(a_kill_during_a_transfer_leaves_nothing_on_the_controller).in_lab("--hosts 1"),
    test!(a_noexec_tmp_stops_nothing).in_lab("--hosts 1 --noexec-tmp").needs(&[Need::Peer("ansible-2.21")]),
    test!(a_closed_output_pipe_leaves_nothing_behind).in_lab("--hosts 1"),
    test!(a_timeout_kills_the_command_and_the_run_goes_on).in_lab("--hosts 1"),
    test!(a_cut_during_a_command_spares_other_hosts).in_lab("--hosts 2"),
    test!(a_cut_during_a_transfer_keeps_the_old_file).in_lab("--hosts 1"),
    test!(a_package_transaction_runs_to_its_end).in_lab("--hosts 1"),
    test!(a_silent_host_is_given_up).in_lab("--hosts 2"),
    test!(a_connection_lost_between_tasks_is_made_again).in_lab("--hosts 1"),
    test!(a_full_disk_keeps_the_old_file).in_lab("--hosts 1"),
    test!(wild_output_stays_data).in_lab("--hosts 1"),
    test!(a_daemon_outlives_its_task).in_lab("--hosts 1"),
    test!(a_host_that_talks_nonsense_is_unreachable),
];

/// Runs until it is killed on host1, and ends at once elsewhere.
const STUCK: &str = "
    - hosts: all
      gather_facts: false
      tasks:
        - shell: if [ $(uname -n) = host1 ]; then echo ran >>/srv/started; sleep 600 & wait; fi
        - command: touch /srv/finished
";

fn await_file(path: &str) {
    eventually(path, || on_host("host1", path).exists());
}

fn a_run_leaves_nothing_behind() {
    let project = Project::playbook(
        "
        - hosts: all
          remote_user: deploy
          tasks:
            - {copy: {content: secret, dest: /srv/a, mode: '0600'}, become: true}
            - {command: id, become: true, become_user: app}
        ",
    );
    project.rplay("site.yml -i hosts").succeeds();
    assert!(!processes().iter().any(|(_, line)| line.starts_with("ssh ")), "ssh outlives rplay");
    assert_nothing_is_left();
}

fn signals_stop_commands_everywhere() {
    let project = Project::playbook(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - shell: trap '' TERM; sleep 601 & wait
        ",
    );
    prepare("host1", "echo 'Defaults:ops requiretty' >/etc/sudoers.d/tty");
    let hosts = "
        host1
        sudo ansible_host=host1 ansible_user=deploy ansible_become=true
        terminal ansible_host=host1 ansible_user=ops ansible_become=true ansible_become_pass=lab-password
        local ansible_connection=local
        local_sudo ansible_connection=local ansible_become=true ansible_become_user=nobody
    ";
    let project = project.file("hosts", hosts);
    for sent in [Signal::INT, Signal::TERM, Signal::KILL] {
        let rplay = Running::start(&project, "site.yml -i hosts");
        eventually("all five sleep", || {
            processes().iter().filter(|(_, line)| line == "sleep 601 ").count() == 5
        });
        rplay.signal(sent);
        let run = rplay.finish();
        if sent != Signal::KILL {
            run.exits(99).prints("PLAY RECAP");
        }
        assert_nothing_is_left();
    }
}

fn a_kill_during_a_transfer_leaves_nothing_on_the_controller() {
    let project = Project::playbook(
        r#"
        - hosts: all
          gather_facts: false
          strategy: free
          vars: {folder: "{{ playbook_dir }}/it's\nhere"}
          tasks:
            - {fetch: {src: /srv/big, dest: "{{ folder }}/file", flat: true}, when: inventory_hostname == 'host1'}
            - copy: {content: new, dest: "{{ folder }}/file", validate: sh -c 'while echo; do sleep 0.05; done' %s}
        "#,
    );
    let project =
        project.file("hosts", "host1\nlocal ansible_connection=local").file("it's\nhere/file", "old");
    // Sends the start of that one file, and then nothing until its reader has gone.
    let stuck_cat = "#!/bin/sh\n[ \"$1\" != /srv/big ] && exec /usr/bin/cat \"$@\"\n\
        while echo more; do sleep 0.05; done\n";
    fs::write(on_host("host1", "/usr/local/bin/cat"), stuck_cat).expect("a script");
    prepare("host1", "chmod +x /usr/local/bin/cat; truncate -s 20M /srv/big");
    let entries = || fs::read_dir(project.path("it's\nhere")).expect("the folder").count();
    let rplay = Running::start(&project, "site.yml -i hosts");
    eventually("both files are under way", || entries() == 3);
    rplay.signal(Signal::KILL);
    rplay.finish();
    assert_nothing_is_left();
    assert_eq!((entries(), project.read("it's\nhere/file").as_str()), (1, "old"));
}

fn a_noexec_tmp_stops_nothing() {
    let project = Project::playbook(
        "
        - hosts: all
          gather_facts: false
          remote_user: deploy
          tasks:
            - {shell: cp /bin/true /tmp/true && /tmp/true, register: refused, failed_when: refused.rc != 126}
            - {include_tasks: {file: tasks.yml}, loop: [deploy, root, app], loop_control: {loop_var: who}}
        ",
    );
    let tasks = "
        - become: true
          become_user: '{{ who }}'
          block:
            - {script: who.sh, register: script}
            - {who: , register: module}
            - {who: , async: 60, poll: 1, register: module_job}
            - {command: id -un, async: 60, poll: 1, register: job}
            - assert: {that: '[script.stdout | trim, module.who, module_job.who, job.stdout] == [who] * 4'}
    ";
    let module = "
        import os, pwd
        from ansible.module_utils.basic import AnsibleModule
        AnsibleModule({}).exit_json(who=pwd.getpwuid(os.getuid()).pw_name)
    ";
    let project = project.file("tasks.yml", tasks).file("library/who.py", module);
    let project = project.file("who.sh", "#!/bin/sh\nid -un\n").with_peers(&["ansible-2.21"]);
    project.rplay("site.yml -i hosts").succeeds().recaps("host1", "ok=19");
    // With no home folder either, a script has to find another place.
    prepare("host1", "rm -r /home/app");
    let project = project.file("site.yml", "- {hosts: all, remote_user: app, tasks: [script: who.sh]}");
    project.rplay("site.yml -i hosts").succeeds();
    assert_nothing_is_left();
}

fn a_closed_output_pipe_leaves_nothing_behind() {
    let project = Project::playbook("- {hosts: all, tasks: [{command: 'echo {{ item }}', loop: [1, 2, 3]}]}");
    project.shell("\"$RPLAY\" site.yml -i hosts | head -n 2").prints("PLAY").never_says("panicked");
    assert_nothing_is_left();
}

fn a_timeout_kills_the_command_and_the_run_goes_on() {
    let project = Project::playbook(
        "
        - hosts: all
          tasks:
            - {shell: sleep 600 & wait, timeout: 1, ignore_errors: true}
            - {shell: '! pgrep -x sleep', register: gone, until: gone is success, retries: 30, delay: 1}
        ",
    );
    project.rplay("site.yml -i hosts").succeeds().prints("Timed out").recaps("host1", "ignored=1");
    assert_nothing_is_left();
}

fn a_cut_during_a_command_spares_other_hosts() {
    let project = Project::playbook(STUCK);
    let rplay = Running::start(&project, "site.yml -i hosts");
    await_file("/srv/started");
    signal_sessions("host1", Signal::KILL);
    let run = rplay.finish().exits(4).prints("lost during the task");
    run.recaps("host1", "unreachable=1").recaps("host2", "ok=2");
    assert_eq!(fs::read_to_string(on_host("host1", "/srv/started")).expect("the mark"), "ran\n");
    assert_nothing_is_left();
}

fn a_cut_during_a_transfer_keeps_the_old_file() {
    let project =
        Project::playbook("- {hosts: all, gather_facts: false, tasks: [copy: src=big dest=/srv/file]}");
    project.shell("truncate -s 20M big").succeeds();
    // Takes a part of the content, and the rest only once the connection has been cut.
    let slow_head = "#!/bin/sh\n/usr/bin/head -c 100000; touch /srv/started\n\
        until [ -e /srv/cut ]; do sleep 0.05; done; exec cat\n";
    fs::write(on_host("host1", "/usr/local/bin/head"), slow_head).expect("a script");
    prepare("host1", "chmod +x /usr/local/bin/head; echo old >/srv/file");
    let rplay = Running::start(&project, "site.yml -i hosts");
    await_file("/srv/started");
    signal_sessions("host1", Signal::KILL);
    fs::write(on_host("host1", "/srv/cut"), "").expect("a mark");
    rplay.finish().exits(4).recaps("host1", "unreachable=1");
    assert_nothing_is_left();
    assert_eq!(fs::read_to_string(on_host("host1", "/srv/file")).expect("the file"), "old\n");
}

fn a_package_transaction_runs_to_its_end() {
    let build = r"mkdir -p p/DEBIAN
        printf 'Package: slow\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: test\n' >p/DEBIAN/control
        printf '#!/bin/sh -e\ntouch /srv/began; until [ -e /srv/go ]; do sleep 0.05; done; sleep 2; seq 99999\n' >p/DEBIAN/postinst
        chmod 755 p/DEBIAN/postinst; dpkg-deb -b p /srv/slow.deb";
    let play = "- {hosts: all, gather_facts: false, tasks: [apt: deb=/srv/slow.deb]}";
    let project = Project::playbook(play).file("local", "local ansible_connection=local");
    project.shell(&format!("{build}; cp /srv/slow.deb {}", on_host("host1", "/srv").display())).succeeds();
    for (inventory, root, code) in
        [("hosts", "/run/lab/host1/root", 99), ("hosts", "/run/lab/host1/root", 4), ("local", "/", 99)]
    {
        let there = |script: &str| project.shell(&format!("chroot {root} sh -c '{script}'"));
        let rplay = Running::start(&project, &format!("site.yml -i {inventory}"));
        eventually("dpkg begins", || fs::exists(format!("{root}/srv/began")).expect("the folder"));
        if code == 4 {
            signal_sessions("host1", Signal::KILL);
        } else {
            rplay.signal(Signal::INT);
        }
        rplay.finish().exits(code).complains("left to run to its end");
        there("touch /srv/go").succeeds();
        assert_nothing_is_left();
        there("dpkg -s slow && dpkg -P slow && rm /srv/began /srv/go")
            .succeeds()
            .prints("install ok installed");
    }
}

fn a_silent_host_is_given_up() {
    let project = Project::playbook(STUCK);
    let rplay = Running::start(&project, "site.yml -i hosts --ssh-common-args=-oServerAliveInterval=2");
    await_file("/srv/started");
    signal_sessions("host1", Signal::STOP);
    let run = rplay.finish().exits(4);
    run.recaps("host1", "unreachable=1").recaps("host2", "ok=2");
    signal_sessions("host1", Signal::CONT);
    assert_nothing_is_left();
}

/// As when sshd restarts and takes its sessions with it, or a laptop sleeps until the host hangs up.
fn a_connection_lost_between_tasks_is_made_again() {
    let project = Project::playbook(
        "
        - hosts: all
          remote_user: deploy
          become: true
          tasks:
            - command: touch /srv/started
            - {shell: 'until [ -e awake ]; do sleep 0.05; done', delegate_to: localhost, become: false}
            - command: touch /srv/finished
        ",
    );
    let rplay = Running::start(&project, "site.yml -i hosts");
    eventually("the wait", || processes().iter().any(|(_, line)| line.contains("until [ -e awake")));
    let clients = || processes().into_iter().filter(|(_, line)| line.starts_with("ssh "));
    rplay.signal(Signal::STOP);
    clients().for_each(|(pid, _)| signal(pid, Signal::STOP));
    signal_sessions("host1", Signal::KILL);
    clients().for_each(|(pid, _)| signal(pid, Signal::CONT));
    eventually("ssh notices", || clients().count() == 0);
    rplay.signal(Signal::CONT);
    fs::write(project.path("awake"), "").expect("a mark");
    rplay.finish().succeeds();
    assert!(on_host("host1", "/srv/finished").exists());
    assert_nothing_is_left();
}

fn a_full_disk_keeps_the_old_file() {
    let project = Project::playbook(
        "
        - hosts: all
          gather_facts: false
          ignore_errors: true
          tasks:
            - copy: src=small dest=/tmp/file
            - copy: src=script dest=/tmp/file
            - command: cat /tmp/file
        ",
    );
    // If the shell read the rest of the upload as requests, this would show.
    project.shell("seq 5000 >small; yes 'touch /srv/ran' | head -c 3000000 >script").succeeds();
    let disk = on_host("host1", "/tmp").display().to_string();
    project.shell(&format!("mount -o remount,size=8k {disk} && echo old >{disk}/file")).succeeds();
    let run = project.rplay("site.yml -i hosts -v").succeeds().prints(r#""stdout": "old""#);
    assert_eq!(
        run.stdout.lines().filter(|it| it.starts_with("fatal") && it.contains("No space left")).count(),
        2,
        "{run}"
    );
    assert!(!on_host("host1", "/srv/ran").exists());
    assert_nothing_is_left();
}

fn wild_output_stays_data() {
    let project = Project::playbook(
        r#"
        - hosts: all
          gather_facts: false
          tasks:
            - {shell: tr '\0' x </dev/zero, ignore_errors: true}
            - shell: head -c 100000 /dev/urandom; head -c 100000 /dev/urandom >&2
            - shell: printf '~0123456789abcdef0123456789abcdef:exit 0\nend\nidle\n\033]0;title\007'; exit 3
              register: forged
              failed_when: forged.rc != 3 or forged.stdout_lines | length != 4
            - debug: var=forged.stdout
            - shell: awk '/VmHWM/ { exit $2 > 600000 }' /proc/$PPID/status
              delegate_to: localhost
        "#,
    );
    project.rplay("site.yml -i hosts").succeeds().prints("over the limit of 256 MiB").never_says("\x1b");
    assert_nothing_is_left();
}

fn a_daemon_outlives_its_task() {
    let project = Project::playbook(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - shell: sleep 600 & echo started
            - {shell: sleep 601 >/dev/null & echo started, register: daemon}
            - {command: echo clean, register: later}
            - assert: {that: [daemon.stdout == 'started', later.stdout == 'clean']}
        ",
    );
    project.rplay("site.yml -i hosts").succeeds();
    let daemons: Vec<_> = processes().into_iter().filter(|(_, line)| line.starts_with("sleep 60")).collect();
    assert_eq!(daemons.len(), 2);
    daemons.iter().for_each(|(pid, _)| signal(*pid, Signal::KILL));
    assert_nothing_is_left();
}

fn a_host_that_talks_nonsense_is_unreachable() {
    // Starts like a real host, then talks nonsense.
    let impostor = r#"
        #!/bin/sh
        for line; do :; done
        eval "${line%exec*}"
        read -r line; eval "$line"
        greet() { printf '%shello\n%splatform gnu 0 0022 1  impostor\n' "$_nonce" "$_nonce"; }
        eval "$NONSENSE"
    "#;
    let project = Project::playbook("- {hosts: all, gather_facts: false, tasks: [ping: ]}");
    let mut project = project.file("ssh", impostor).file("hosts", "impostor ansible_ssh_executable=./ssh");
    for (nonsense, code) in [
        ("cat /dev/urandom", 4),
        ("greet; printf %s $_nonce; cat /dev/zero", 4),
        ("greet; yes ${_nonce}before", 4),
        ("greet; echo ${_nonce}content; cat /dev/zero", 2),
        ("greet; printf '%s\\n' \"${_nonce}before -1/x\" ${_nonce}end ${_nonce}idle", 2),
    ] {
        project = project.env("NONSENSE", nonsense);
        project.rplay("site.yml -i hosts").exits(code).never_says("panicked");
    }
}
