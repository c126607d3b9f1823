//! What recorded cases cannot show of the modules for accounts, packages and the network.

use std::fs;

use crate::support::{Project, Test, on_host, test};

pub const TESTS: &[Test] = &[
    test!(secrets_are_in_no_argument_list).in_lab("--hosts 1 --flavor nopython"),
    test!(manages_accounts_with_busybox).in_lab("--hosts 1 --flavor busybox"),
    test!(downloads_with_wget_alone).in_lab("--hosts 1 --flavor busybox"),
    test!(a_download_that_is_cut_short_leaves_nothing).in_lab("--hosts 1"),
    test!(old_spellings_run_with_a_warning).in_lab("--hosts 1"),
    test!(what_is_left_out_is_refused_by_name).in_lab("--hosts 1 --flavor nopython"),
    test!(never_reboots_the_controller),
];

const RUN: &str = "site.yml -i hosts";
const SERVE: &str =
    "mkdir -p /tmp/www/cgi-bin; printf payload >/tmp/www/file; busybox httpd -p 127.0.0.1:8080 -h /tmp/www";

fn play(tasks: &str) -> Project {
    Project::playbook(&format!("- hosts: all\n  gather_facts: false\n  tasks:{tasks}"))
}

fn read(path: &str) -> String {
    fs::read_to_string(on_host("host1", path)).expect(path)
}

/// Each program is wrapped in a script that lists the arguments of every process.
fn secrets_are_in_no_argument_list() {
    let project = play(&format!(
        r#"
    - shell: {SERVE}
    - copy:
        dest: /usr/local/bin/{{{{ item }}}}
        mode: "0755"
        content: |
          #!/bin/sh
          ps -eww -o args >>/srv/arguments
          PATH=/usr/bin:/usr/sbin exec {{{{ item }}}} "$@"
      loop: [curl, useradd, usermod, chpasswd, ssh-keygen]
    - user: {{name: ivo, password: $y$j9T$salt$hush1, generate_ssh_key: true, ssh_key_type: ed25519, ssh_key_passphrase: hush2}}
    - user: {{name: ivo, password: $y$j9T$salt$hush3}}
    - uri: {{url: "http://127.0.0.1:8080/file?hush4", user: a, password: hush5, headers: {{X-Token: hush6}}, body: hush7}}
    - get_url: {{url: "http://a:hush8@127.0.0.1:8080/file", dest: /srv/file}}"#
    ));
    project.rplay(RUN).succeeds();
    let arguments = read("/srv/arguments");
    for program in ["curl", "useradd", "chpasswd", "ssh-keygen"] {
        assert!(arguments.contains(&format!("/usr/local/bin/{program}")), "{program} was not watched");
    }
    assert!(!arguments.contains("hush"), "{arguments}");
    assert!(read("/etc/shadow").contains("ivo:$y$j9T$salt$hush3:"));
}

fn manages_accounts_with_busybox() {
    let project = play(
        "
    - shell: rm -f /usr/sbin/user* /usr/sbin/group* /usr/sbin/adduser /usr/sbin/addgroup /usr/sbin/deluser /usr/sbin/delgroup
      changed_when: false
    - group: {name: crew, gid: \"{{ gid }}\"}
    - user: {name: ivo, uid: 4301, groups: \"{{ member }}\", shell: \"{{ shell }}\", comment: Ivo K, home: /srv/ivo}
    - setup:
    - assert: {that: [ansible_os_family == 'Debian', ansible_memtotal_mb > 0, ansible_lo.mtu > 0, ansible_fqdn == 'host1.lab']}",
    );
    let run = |variables: &str| project.rplay(&format!("{RUN} -e '{variables}'")).succeeds();
    run("gid=4300 member=crew shell=/bin/sh").recaps("host1", "changed=2");
    run("gid=4300 member=crew shell=/bin/sh").recaps("host1", "changed=0");
    assert!(read("/etc/group").contains("\ncrew:x:4300:ivo\n"));
    run("gid=4310 member=adm shell=/bin/ash").recaps("host1", "changed=2");
    assert!(read("/etc/group").contains("\ncrew:x:4310:\n"));
    assert!(read("/etc/passwd").contains(":Ivo K:/srv/ivo:/bin/ash\n"));
}

fn downloads_with_wget_alone() {
    let project = play(&format!(
        "
    - shell: {SERVE}
    - wait_for: {{port: 8080, timeout: 30}}
    - wait_for: {{host: host1, port: 22, search_regex: SSH-2, timeout: 30}}
    - get_url: {{url: 'http://127.0.0.1:8080/file', dest: /srv/}}
    - uri: {{url: 'http://127.0.0.1:8080/gone', status_code: 404}}
    - uri: {{url: 'http://127.0.0.1:8081/', status_code: -1}}
    - uri: {{url: 'http://127.0.0.1:8080/file', method: POST}}"
    ));
    project.rplay(RUN).exits(2).recaps("host1", "ok=6 failed=1").prints("without `curl`");
    assert_eq!(read("/srv/file"), "payload");
}

fn a_download_that_is_cut_short_leaves_nothing() {
    let project = play(&format!(
        r##"
    - shell: {SERVE}; mkdir /srv/partial; echo old >/srv/file
    - copy:
        dest: /tmp/www/cgi-bin/endless
        mode: "0755"
        content: "#!/bin/sh\necho; while echo more; do sleep 0.1; done\n"
    - get_url: {{url: "http://127.0.0.1:8080/cgi-bin/endless", dest: /srv/file, force: true, tmp_dest: /srv/partial}}
      timeout: 3
      ignore_errors: true
    - command: rmdir /srv/partial
      retries: 30
      delay: 1"##
    ));
    project.rplay(RUN).succeeds().recaps("host1", "ignored=1");
    assert_eq!(read("/srv/file"), "old\n");
}

fn old_spellings_run_with_a_warning() {
    let tasks = [
        ("apt: name=dpkg state=installed", "write `present`"),
        ("apt: name=rp-none state=removed", "write `absent`"),
        ("get_url: url=file:///dev/null dest=/srv/a sha256sum={{ '' | hash('sha256') }}", "checksum: sha256"),
        ("service: name=ssh state=running", "write `started`"),
        ("cron: name=a job=b reboot=yes cron_file=/srv/cron user=app", "special_time: reboot"),
    ];
    for (task, modern) in tasks {
        let project = play(&format!("\n    - {task}"));
        project.rplay(&format!("{RUN} --check")).succeeds().complains(modern);
        project.rplay(&format!("{RUN} --check --strict")).exits(2);
    }
}

fn what_is_left_out_is_refused_by_name() {
    let tasks = [
        ("user: {name: ivo, local: true}", "local: true"),
        ("apt_repository: {repo: 'ppa:lab/none'}", "ppa:"),
        ("package: {name: a, use: zypper}", "zypper"),
    ];
    for (task, name) in tasks {
        let project = play(&format!("\n    - {task}")).env("PATH", "/usr/bin:/bin");
        project.rplay(RUN).exits(2).prints(name);
    }
    assert!(!read("/etc/passwd").contains("ivo"));
}

/// The command is harmless, in case the guard fails.
fn never_reboots_the_controller() {
    let project = play("\n    - reboot: {reboot_command: /bin/false}");
    project.rplay(RUN).exits(2).prints("would reboot the control node");
}
