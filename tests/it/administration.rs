//! What recorded cases cannot show of the modules for accounts, packages and the network.

use std::fs;

use crate::support::machines::prepare;
use crate::support::{Project, Test, on_host, test};

pub const TESTS: &[Test] = &[
    test!(secrets_are_in_no_argument_list).in_lab("--hosts 1 --flavor nopython"),
    test!(manages_accounts_with_busybox).in_lab("--hosts 1 --flavor busybox"),
    test!(sets_a_password_mark_that_chpasswd_refuses).in_lab("--hosts 1"),
    test!(a_unit_that_does_not_load_fails_the_task).in_lab("--hosts 1"),
    test!(service_facts_tell_of_a_failing_systemctl).in_lab("--hosts 1"),
    test!(downloads_with_wget_alone).in_lab("--hosts 1 --flavor busybox"),
    test!(sshd_tries_a_port_for_a_host_without_tools).in_lab("--hosts 1"),
    test!(a_port_is_seen_although_sshd_forbids_forwarding).in_lab("--hosts 1"),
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

/// Debian's BusyBox lacks `adduser` and its kin, so stand-ins record the calls.
fn manages_accounts_with_busybox() {
    let project = play(
        r#"
    - shell: |
        rm -f /usr/sbin/user* /usr/sbin/group*
        for name in adduser addgroup delgroup; do
          printf '#!/bin/sh\necho "${0##*/} $*" >>/srv/calls\n' >/usr/local/sbin/$name
          chmod +x /usr/local/sbin/$name
        done
        echo '[ "$1" != -g ] || echo "$5:x:$2:" >>/etc/group' >>/usr/local/sbin/addgroup
    - group: {name: crew, gid: 4300, system: true}
    - user: {name: ivo, uid: 4301, groups: adm, create_home: false}
    - group: {name: app, gid: 4310}
      loop: [first, second]
    - user: {name: app, group: app, shell: /bin/ash, comment: A K}
      loop: [first, second]
      register: twice
    - setup:
    - assert:
        that:
          - twice.results | map(attribute='changed') | list == [true, false]
          - ansible_os_family == 'Debian' and ansible_fqdn == 'host1.lab'
          - ansible_memtotal_mb > 0 and ansible_lo.ipv4.prefix == '8' and ansible_user_dir == '/root'
          - ansible_date_time.epoch | int > 0"#,
    );
    project.rplay(RUN).succeeds();
    let calls = "addgroup -g 4300 -S -- crew\nadduser -D -u 4301 -H -- ivo\naddgroup ivo adm\n";
    assert_eq!(read("/srv/calls"), calls);
    assert!(read("/etc/group").contains("\napp:x:4310:\n"));
    assert!(read("/etc/passwd").contains(":4310:A K:/home/app:/bin/ash\n"));
}

/// The stand-in refuses everything, as a new `chpasswd` does with what it takes for no hash.
fn sets_a_password_mark_that_chpasswd_refuses() {
    prepare("host1", "ln -sf /bin/false /usr/sbin/chpasswd");
    let project = play(
        "
    - user: {name: ivo, password: '!!'}
    - {user: {name: app, password: '*****'}, loop: [first, second], register: twice}
    - assert: {that: \"twice.results | map(attribute='changed') | list == [true, false]\"}
    - user: {name: ops, password: $y$j9T$salt$hush1}",
    );
    project.rplay(RUN).exits(2).recaps("host1", "ok=3 failed=1");
    let shadow = read("/etc/shadow");
    assert!(shadow.contains("\nivo:!!:") && shadow.contains("\napp:*****:") && !shadow.contains("hush1"));
}

fn play_systemctl(cases: &str) {
    let script = format!("#!/bin/sh\ncase $1 in\n{cases}\nesac");
    prepare(
        "host1",
        &format!("mkdir -p /run/systemd/system; cat >/usr/bin/systemctl <<'END'\n{script}\nEND"),
    );
}

fn a_unit_that_does_not_load_fails_the_task() {
    play_systemctl(
        r#"show) printf 'LoadState=bad-setting\nLoadError=BadUnitSetting\nActiveState=inactive\n' ;;
        is-enabled) echo disabled; exit 1 ;;
        *) touch /srv/called ;;"#,
    );
    let project = play("\n    - service: {name: bad, enabled: true, use: systemd}");
    project.rplay(RUN).exits(2).prints("Error loading unit file 'bad': BadUnitSetting");
    assert!(!on_host("host1", "/srv/called").exists());
}

fn service_facts_tell_of_a_failing_systemctl() {
    play_systemctl(
        "list-units) echo 'a.service loaded active running A' ;;
        *) echo 'Connection timed out' >&2; exit 1 ;;",
    );
    let project =
        play("\n    - service_facts:\n    - assert: {that: \"services['a.service'].state == 'running'\"}");
    project.rplay(RUN).succeeds().complains("Connection timed out");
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

fn tells_open_ports_from_closed_ones() {
    let project = play(
        "
    - wait_for: {port: 8080, timeout: 30}
    - wait_for: {port: 8081, state: stopped, timeout: 30}
    - {wait_for: {port: 8081, timeout: 1}, register: closed, ignore_errors: true}
    - assert: {that: closed.msg is match('Timeout')}",
    );
    project.rplay(RUN).succeeds().recaps("host1", "ok=4 ignored=1");
}

fn sshd_tries_a_port_for_a_host_without_tools() {
    prepare("host1", &format!("{SERVE} >/dev/null 2>&1; usermod -s /bin/sh root"));
    prepare("host1", "for tool in bash curl nc; do rm -f /usr/bin/$tool; ! command -v $tool || exit; done");
    tells_open_ports_from_closed_ones();
}

fn a_port_is_seen_although_sshd_forbids_forwarding() {
    prepare(
        "host1",
        &format!("{SERVE} >/dev/null 2>&1; sed -i 's/^/no-port-forwarding /' /etc/ssh/lab_authorized_keys"),
    );
    tells_open_ports_from_closed_ones();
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
