//! The user's own ssh: open masters, `ControlPersist`, and logins that ask questions.

use crate::support::machines::{assert_nothing_is_left, prepare};
use crate::support::{Need, Project, Terminal, Test, test};

pub const TESTS: &[Test] = &[
    test!(an_open_master_is_used_and_left_open).in_lab("--hosts 1"),
    test!(a_master_of_another_user_is_not_used).in_lab("--hosts 1"),
    test!(control_persist_saves_the_next_login).in_lab("--hosts 2"),
    test!(a_reset_gives_a_new_login).in_lab("--hosts 1"),
    test!(a_code_is_asked_for_at_the_terminal).in_lab("--hosts 1").needs(&[Need::Program("tmux")]),
    test!(a_failed_login_gives_the_command_to_try).in_lab("--hosts 1"),
];

const PERSIST: &str = "-o ControlMaster=auto -o ControlPersist=5m";

/// Each login has a port of its own on the client's side.
const SHOW_LOGIN: &str = "
    - hosts: all
      gather_facts: false
      tasks:
        - {shell: echo $(id -un) $SSH_CLIENT, register: first}
        - {command: id -un, become: true, become_user: app, register: other, failed_when: other.stdout != 'app'}
        - {copy: {content: '{{ first.stdout }}', dest: login}, delegate_to: localhost}
";

fn with_ssh_config(text: &str) -> Project {
    let project = Project::playbook(SHOW_LOGIN).file("config", text);
    project.shell("mkdir -p ~/.ssh && cp config ~/.ssh/config").succeeds();
    project
}

/// The user and the connection that a run got.
#[track_caller]
fn login_of(project: &Project, arguments: &str) -> String {
    project.rplay(&format!("site.yml -i hosts -l host1 {arguments}")).succeeds();
    project.read("login")
}

#[track_caller]
fn login_of_ssh(project: &Project, arguments: &str) -> String {
    project.shell(&format!("ssh {arguments} 'echo $(id -un) $SSH_CLIENT'")).succeeds().stdout.trim().into()
}

fn an_open_master_is_used_and_left_open() {
    let project = with_ssh_config("Host host1\nUser deploy\nControlPath /opt/master-%r@%h\n");
    project
        .shell("ssh -fNM host1 >/dev/null 2>&1; ssh -fNM -S /opt/named-22 host1 >/dev/null 2>&1")
        .succeeds();
    prepare("root@host1", "rm /etc/ssh/lab_authorized_keys");
    let (configured, named) =
        (login_of_ssh(&project, "host1"), login_of_ssh(&project, "-S /opt/named-22 host1"));
    assert_eq!(login_of(&project, ""), configured);
    assert_eq!(login_of(&project, "--ssh-common-args '-o ControlPath=/opt/named-%p'"), named);
    assert_eq!(login_of(&project, "--ssh-extra-args '-S /opt/named-22'"), named);
    assert_eq!(login_of_ssh(&project, "host1"), configured);

    project.shell("rm ~/.ssh/config").succeeds();
    let project = project.file(
        "ansible.cfg",
        "[ssh_connection]\ncontrol_path = %(directory)s/named-%%p\ncontrol_path_dir = /opt\n",
    );
    assert_eq!(login_of(&project, "-u deploy"), named);
}

fn a_master_of_another_user_is_not_used() {
    let project = with_ssh_config("ControlMaster auto\nControlPath /opt/master-%h\nControlPersist 5m\n");
    assert!(login_of(&project, "-u deploy").starts_with("deploy "));
    let root = login_of_ssh(&project, "host1");
    assert!(root.starts_with("root "), "{root}");
    assert!(login_of(&project, "-u deploy").starts_with("deploy "));

    project.shell("ssh -O exit host1; while [ -e /opt/master-* ]; do sleep 0.05; done").succeeds();
    let deploy = login_of_ssh(&project, "deploy@host1");
    assert_eq!(login_of(&project, "-u deploy"), deploy);
}

fn control_persist_saves_the_next_login() {
    let project = with_ssh_config("");
    assert_ne!(login_of(&project, ""), login_of(&project, ""));
    assert_nothing_is_left();

    let project = project.env("ANSIBLE_SSH_ARGS", PERSIST).env("ANSIBLE_SSH_CONTROL_PATH_DIR", "/opt/cp");
    let (direct, jumped) = (login_of(&project, ""), login_of(&project, "--ssh-common-args '-J host2'"));
    assert_ne!(direct, jumped);
    assert_eq!(login_of(&project, ""), direct);
    assert_eq!(login_of(&project, "--ssh-common-args '-J host2'"), jumped);
    assert_eq!(project.shell("stat -c %a /opt/cp").stdout, "700\n");

    // A master that was killed leaves its socket, and a folder that is missing cannot hold one.
    let stale = "import socket; socket.socket(socket.AF_UNIX).bind('/opt/stale')";
    project.shell(&format!("python3 -c \"{stale}\"")).succeeds();
    let revived = login_of(&project, "--ssh-common-args '-o ControlPath=/opt/stale'");
    assert_eq!(login_of_ssh(&project, "-S /opt/stale host1"), revived);
    login_of(&project, "--ssh-common-args '-o ControlPath=/opt/missing/socket'");

    // More hosts than the ten sessions that sshd allows a connection.
    let aliases = project.file("hosts", "alias[1:12] ansible_host=host1");
    aliases.rplay("adhoc all -i hosts -m ping").succeeds();
}

fn a_reset_gives_a_new_login() {
    let play = |tasks: &str| format!("- {{hosts: all, gather_facts: false, tasks: [{tasks}]}}");
    let project = with_ssh_config("User deploy\n")
        .file("first.yml", &play("meta: reset_connection"))
        .file("last.yml", &play("ping: , meta: reset_connection"))
        .env("ANSIBLE_SSH_ARGS", PERSIST);
    let mut before = login_of(&project, "");
    for playbook in ["first.yml", "last.yml"] {
        project.rplay(&format!("{playbook} site.yml -i hosts")).succeeds();
        assert_ne!(project.read("login"), before);
        before = project.read("login");
        assert_eq!(login_of(&project, ""), before);
    }
    project.rplay("last.yml -i hosts").succeeds();
    assert_ne!(login_of(&project, ""), before);

    project.shell("ssh -fNM -S /opt/theirs host1 >/dev/null 2>&1").succeeds();
    let theirs = login_of_ssh(&project, "-S /opt/theirs host1");
    project.rplay("last.yml site.yml -i hosts --ssh-common-args '-S /opt/theirs'").succeeds();
    assert_ne!(project.read("login"), theirs);
    assert_eq!(login_of_ssh(&project, "-S /opt/theirs host1"), theirs);
}

/// An sshd on port 2222 that wants the key and then, through PAM, a code that is good once.
fn require_a_code() {
    prepare(
        "host1",
        r#"printf '#!/bin/sh\nrm "/srv/code-$(/usr/bin/tr -d "\\\\000")"\n' >/srv/check; chmod +x /srv/check
        touch /srv/code-271828 /srv/code-314159
        printf '%s\n' 'auth requisite pam_exec.so expose_authtok quiet /srv/check' 'auth required pam_permit.so' \
          'account required pam_permit.so' 'session required pam_permit.so' >/etc/pam.d/sshd
        /usr/sbin/sshd -f /etc/ssh/lab_sshd_config -o ListenAddress=127.1.0.2:2222 -o PidFile=none -o UsePAM=yes \
          -o KbdInteractiveAuthentication=yes -o AuthenticationMethods=publickey,keyboard-interactive"#,
    );
}

fn a_code_is_asked_for_at_the_terminal() {
    require_a_code();
    let project = with_ssh_config("User deploy\nPort 2222\n");
    project.rplay("site.yml -i hosts").exits(4).complains("If that asks for a code");
    let run = "\"$RPLAY\" site.yml -i hosts";
    Terminal::open(&project, &format!("AWX_ISOLATED_DATA_DIR=$PWD {run}")).wait_for("exit 4");

    let type_code = |project: &Project, code: &str| {
        let terminal = Terminal::open(project, run);
        terminal.wait_for("Password:");
        terminal.press(&[code, "Enter"]);
        let screen = terminal.wait_for("exit ");
        assert!(screen.contains("exit 0") && !screen.contains(code), "{screen}");
    };
    type_code(&project, "271828");
    let project = project.env("ANSIBLE_SSH_ARGS", PERSIST);
    type_code(&project, "314159");
    let typed = project.read("login");
    assert_eq!(login_of(&project, ""), typed);
}

fn a_failed_login_gives_the_command_to_try() {
    let hosts =
        "web ansible_host=host1 ansible_user=ops ansible_ssh_common_args='-o PubkeyAuthentication=no'";
    let command = "ssh -l ops -o PubkeyAuthentication=no host1";
    let project = Project::playbook(SHOW_LOGIN).file("hosts", hosts);
    project.rplay("site.yml -i hosts").exits(4).complains(&format!("try `{command}`"));
    project.rplay("site.yml -i hosts -e ansible_port=23").exits(4).complains("try `ssh -p 23 -l ops ");
}
