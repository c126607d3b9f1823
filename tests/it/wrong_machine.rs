//! Files that are made on a host and read on the controller, during a run.

use std::fs;

use crate::support::machines::prepare;
use crate::support::{Need, Project, Test, on_host, test};

const ETCD: &[Need] = &[Need::Peer("kube"), Need::Program("openssl")];

pub const TESTS: &[Test] = &[
    test!(a_missing_certificate_is_explained).in_lab("--hosts 2"),
    test!(a_stale_certificate_warns_and_etcd_refuses_it).in_lab("--hosts 2").needs(ETCD),
    test!(etcd_accepts_a_certificate_read_from_the_target).in_lab("--hosts 2").needs(ETCD),
    test!(etcd_accepts_a_certificate_from_remote_file).in_lab("--hosts 2").needs(ETCD),
    test!(a_resumed_run_knows_what_the_earlier_one_made).in_lab("--hosts 2"),
    test!(remote_file_is_data_and_obeys_become).in_lab("--hosts 1 --flavor busybox"),
    test!(the_flag_serves_no_other_path_and_nothing_to_evaluate).in_lab("--hosts 2 --flavor nopython"),
    test!(the_flag_answers_path_tests_and_searches).in_lab("--hosts 2"),
    test!(a_correct_playbook_pays_no_round_trip).in_lab("--hosts 1"),
    test!(each_silent_form_warns_and_fails_under_strict).in_lab("--hosts 1"),
    test!(a_look_that_is_meant_for_its_machine_is_quiet).in_lab("--hosts 1"),
    test!(a_host_is_asked_once_for_a_path).in_lab("--hosts 1"),
    test!(a_host_that_is_down_fails_no_test),
    test!(delegation_does_not_move_include_vars).in_lab("--hosts 1"),
    test!(the_flag_answers_a_guard_and_a_machines_own_files).in_lab("--hosts 1"),
];

const CERTIFICATES: &str = "#!/bin/sh -e
key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
openssl req -x509 $key -subj /CN=ca -keyout ca.key -out ca.pem
for name in server client; do
  openssl req -x509 $key -subj /CN=$name -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 \\
    -keyout $name.key -out $name.pem
done
";

/// `read` is an expression for the content of the file at `path`.
fn installer(read: &str) -> Project {
    let site = r#"
        - hosts: host1
          gather_facts: false
          tasks:
            - file: path=/srv/pki state=directory
            - name: Make the certificates
              script: certificates.sh chdir=/srv/pki creates=/srv/pki/client.pem
            - {stat: path=/srv/pki/client.key}
        - hosts: host2
          gather_facts: false
          tasks:
            - copy: {content: "{{ READ }}\n", dest: "/srv/{{ item }}"}
              vars: {path: "/srv/pki/{{ item }}"}
              loop: [client.key, client.pem]"#;
    Project::playbook(&site.replace("READ", read)).file("certificates.sh", CERTIFICATES)
}

const VENDORS_READ: &str = "lookup('file', path)";

/// Starts etcd with the first host's authority, and writes a key with the second host's certificate.
fn etcd_accepts(project: Project) -> bool {
    let script = r#"
        tls="https://127.0.0.1:2379"
        etcd --listen-client-urls $tls --advertise-client-urls $tls --client-cert-auth \
          --trusted-ca-file $PKI/ca.pem --cert-file $PKI/server.pem --key-file $PKI/server.key >etcd.log 2>&1 &
        trap "kill $!" EXIT
        put() { etcdctl --endpoints $tls --cacert $PKI/ca.pem --cert $1/client.pem --key $1/client.key put a b; }
        for _ in $(seq 60); do put $PKI && break; sleep 1; done
        put $PKI && { put $CARRIED >verdict || true; }"#;
    let project = project.with_peers(&["kube"]).env("PKI", on_host("host1", "/srv/pki"));
    let project = project.env("CARRIED", on_host("host2", "/srv"));
    project.shell(script).succeeds();
    project.read("verdict") == "OK\n"
}

fn leave_stale_certificates(project: &Project) {
    project.shell("script=$PWD/certificates.sh; mkdir -p /srv/pki && cd /srv/pki && $script").succeeds();
}

fn a_missing_certificate_is_explained() {
    let run = installer(VENDORS_READ).rplay("site.yml -i hosts").exits(2).complains("but it exists on host1");
    run.complains("\"Make the certificates\", site.yml:5").complains("slurp: {src: \"/srv/pki/client.pem\"}");
    let untouched =
        "- {hosts: host1, gather_facts: false, tasks: [copy: src=/srv/pki/ca.pem dest=/srv/copy]}";
    Project::playbook(untouched)
        .rplay("site.yml -i hosts")
        .exits(2)
        .complains("exists on host1")
        .complains("remote_src");
}

fn a_stale_certificate_warns_and_etcd_refuses_it() {
    let project = installer(VENDORS_READ);
    leave_stale_certificates(&project);
    project.rplay("site.yml -i hosts").succeeds().complains("copy of /srv/pki/client.pem may be stale");
    project.rplay("site.yml -i hosts --strict").exits(2).complains("may be stale");
    assert!(!etcd_accepts(project));
}

fn etcd_accepts_a_certificate_read_from_the_target() {
    let project = installer(VENDORS_READ);
    leave_stale_certificates(&project);
    project
        .rplay("site.yml -i hosts --read-from-target")
        .succeeds()
        .complains("reads /srv/pki/client.pem from host1");
    project.rplay("site.yml -i hosts --read-from-target").succeeds().recaps("host2", "changed=0");
    assert!(etcd_accepts(project));
}

fn a_resumed_run_knows_what_the_earlier_one_made() {
    let site = r#"
        - hosts: host2
          gather_facts: false
          tasks:
            - name: Make the keys
              shell: "test {{ item }} = a -o -e /srv/mended && umask 77 && echo fresh >/srv/{{ item }}.key"
              args: {creates: "/srv/{{ item }}.key"}
              delegate_to: host1
              become: "{{ item is string }}"
              loop: [a, b]
            - command: test -e /srv/mended
            - copy: {content: "{{ lookup('file', '/srv/a.key', '/srv/b.key') }}", dest: /srv/carried}"#;
    for (flags, carried, remark) in
        [("--read-from-target", "fresh,fresh", "from host1"), ("", "old,old", "may be stale")]
    {
        ["host1", "host2"].iter().for_each(|host| _ = prepare(host, "rm -f /srv/*"));
        let project = Project::playbook(site);
        let keys = project.path("");
        let project = project.env("XDG_RUNTIME_DIR", keys);
        project.shell("echo old | tee /srv/a.key /srv/b.key").succeeds();
        let command = format!("site.yml -i hosts {flags}");
        project.rplay(&command).exits(2);
        prepare("host1", "touch /srv/mended");
        project.rplay(&format!("{command} --resume")).exits(2);
        prepare("host2", "touch /srv/mended");
        project
            .rplay(&format!("{command} --resume"))
            .succeeds()
            .complains(remark)
            .complains("/srv/a.key")
            .complains("/srv/b.key");
        assert_eq!(fs::read_to_string(on_host("host2", "/srv/carried")).expect("the copy"), carried);
    }
}

fn etcd_accepts_a_certificate_from_remote_file() {
    let project = installer("lookup('remote_file', path, host='host1')");
    project.rplay("site.yml -i hosts --strict").succeeds();
    assert!(etcd_accepts(project));
}

fn remote_file_is_data_and_obeys_become() {
    fs::write(on_host("host1", "/srv/secret"), "{{ 6 * 7 }}\n").expect("a file on the host");
    let site = r#"
        - hosts: all
          gather_facts: false
          remote_user: deploy
          tasks:
            - {file: path=/srv/secret mode=0600, become: true}
            - debug: msg="{{ lookup('remote_file', path, host=named | default(inventory_hostname)) }}"
              become: "{{ as_root }}""#;
    let project = Project::playbook(site);
    let run =
        |variables: &str| project.rplay(&format!("site.yml -i hosts -e 'path=/srv/secret {variables}'"));
    run("as_root=yes").succeeds().prints("\"{{ 6 * 7 }}\"");
    run("as_root=no").exits(2).complains("ermission denied");
    run("as_root=yes path=/srv/none").exits(2).complains("/srv/none does not exist on host1");
    run("as_root=yes named=host").exits(2).complains("did you mean `host1`?");
}

fn the_flag_serves_no_other_path_and_nothing_to_evaluate() {
    fs::write(on_host("host1", "/srv/untouched"), "from the host").expect("a file on the host");
    let site = r#"
        - hosts: host1
          gather_facts: false
          ignore_errors: true
          tasks:
            - file: path=/srv/app state=directory
            - copy: {content: !unsafe "x: '{{ 6 * 7 }}'", dest: /srv/app/made}
            - copy: src=vault dest=/srv/app/vault decrypt=no
            - {shell: "hostname >/srv/each", delegate_to: "{{ item }}", loop: [host1, host2]}
            - debug: msg="{{ lookup('file', '/srv/app/made') }} {{ lookup('file', '/srv/each') }}"
            - {copy: src=/srv/app/made dest=/srv/, delegate_to: host2}
            - debug: msg="{{ lookup('file', '/srv/untouched') }}"
            - debug: msg="{{ lookup('file', '/srv/app/../untouched') }}"
            - debug: msg="{{ lookup('template', '/srv/app/made') }}"
            - include_vars: /srv/app/made
            - script: /srv/app/made
            - copy: src=/srv/app/vault dest=/srv/opened
        - hosts: localhost
          gather_facts: false
          tasks:
            - {debug: {msg: "{{ lookup('file', '/srv/each') }}"}, ignore_errors: true}"#;
    let project = Project::playbook(site).file("vault", "s3cret").file("password", "words");
    project.rplay("vault encrypt vault --vault-id password").succeeds();
    let run = project
        .rplay("site.yml -i hosts --read-from-target --vault-id password")
        .prints("x: '{{ 6 * 7 }}' host1");
    let run = run.never_says("from the host").never_says("'42'").recaps("host1", "ignored=6");
    run.prints("is on both host1 and host2").prints("is a vault");
    assert!(on_host("host2", "/srv/made").exists() && !on_host("host1", "/srv/opened").exists());
}

fn the_flag_answers_path_tests_and_searches() {
    fs::write(on_host("host1", "/srv/untouched.pem"), "").expect("a file on the host");
    let site = r#"
        - hosts: host1
          gather_facts: false
          tasks:
            - file: path=/srv/pki state=directory
            - command: touch b.pem a.pem a.key chdir=/srv/pki
            - debug:
                msg: >-
                  {{ '/srv/pki/a.pem' is exists }} {{ '/srv/pki/a.pem' is file }} {{ '/srv/pki' is directory }}
                  {{ '/srv/pki/c.pem' is exists }} {{ '/srv/untouched.pem' is exists }} {{ q('fileglob', '/srv/*.pem') }}
                  {{ q('first_found', ['/srv/untouched.pem', '/srv/pki/c.pem', '/srv/pki/b.pem'], skip=true) }}
            - {copy: "src={{ item }} dest=/srv/", with_fileglob: /srv/pki/*.pem, delegate_to: host2}"#;
    let project = Project::playbook(site);
    let copied =
        || ["a.pem", "b.pem", "a.key"].map(|name| on_host("host2", &format!("/srv/{name}")).exists());
    project.rplay("site.yml -i hosts").succeeds().prints("False False False False False [] []");
    assert_eq!(copied(), [false; 3]);
    let run = project.rplay("site.yml -i hosts --read-from-target").succeeds();
    run.prints("True True True False False [] ['/srv/pki/b.pem']")
        .complains("reads /srv/pki/*.pem from host1");
    assert_eq!(copied(), [true, true, false]);
}

fn a_correct_playbook_pays_no_round_trip() {
    let site = r#"
        - hosts: all
          gather_facts: false
          tasks:
            - shell: date > /srv/fetched
            - fetch: src=/srv/fetched dest=/srv/fetched flat=yes
            - {copy: content=x dest=/srv/sent, delegate_to: localhost}
            - copy: src=/srv/sent dest=/srv/sent
            - name: Read
              debug: msg="{{ lookup('file', '/srv/fetched', '/srv/sent') }}{{ lookup('file', 'no', errors='ignore') }}""#;
    let project = Project::playbook(site);
    project.rplay("site.yml -i hosts --strict --events events").succeeds();
    let events = project.read("events");
    let last = events.lines().rfind(|event| event.contains("round_trips")).expect("a task's result");
    assert!(last.contains("\"round_trips\": 0"), "{last}");
}

fn play(tasks: &[&str]) -> Project {
    let site = format!("- hosts: all\n  gather_facts: false\n  tasks:\n  - {}", tasks.join("\n  - "));
    Project::playbook(&site).file("files/banner", "hi")
}

fn each_silent_form_warns_and_fails_under_strict() {
    prepare(
        "host1",
        "mkdir /srv/app; cd /srv; echo host >app/a.pem; ln -s a.pem app/link; echo host >both; echo other >/etc/machine-id",
    );
    Project::new().shell("echo controller | tee /srv/both /srv/here /etc/machine-id").succeeds();
    let only_there = "looks on the controller for /srv/app/a.pem, which only host1 has";
    let only_here = "which only the controller has";
    let forms: [(&[&str], &str); 14] = [
        (&["{ping: , when: \"'/srv/app/a.pem' is exists\"}"], only_there),
        (&["{ping: , when: \"'/srv/app' is directory\"}"], "`is directory` looks on the controller"),
        (&["{ping: , when: \"'/srv/app/link' is link\"}"], "`is link` looks on the controller"),
        (
            &["debug: msg={{ lookup('file', '/srv/app/a.pem', errors='ignore') | default('none', true) }}"],
            only_there,
        ),
        (&["debug: msg={{ q('first_found', ['/srv/app/a.pem'], skip=true) }}"], only_there),
        (
            &["stat: path=/srv/app/a.pem", "debug: msg={{ q('first_found', ['/srv/app/a.pem', 'banner']) }}"],
            only_there,
        ),
        (&["{ping: , with_fileglob: /srv/app/*.pem}"], "/srv/app/*.pem, which only host1 has"),
        (&["debug: msg={{ '/srv/app/*.pem' | fileglob }}"], "/srv/app/*.pem, which only host1 has"),
        (&["stat: path={{ playbook_dir }}/files/banner"], only_here),
        (&["find: paths={{ playbook_dir }}/files"], only_here),
        (&["{tempfile: , register: made, delegate_to: localhost}", "stat: path={{ made.path }}"], only_here),
        (
            &["stat: path=/srv/both", "debug: msg={{ lookup('file', '/srv/both') }}"],
            "differs from the one on host1",
        ),
        (&["debug: msg={{ lookup('file', '/etc/machine-id') }}"], "reads the controller's /etc/machine-id"),
        (
            &["{copy: content=x dest=/srv/here, when: \"'/srv/here' is not exists\"}"],
            "but host1 does not have it",
        ),
    ];
    for (tasks, complaint) in forms {
        let project = play(tasks);
        project.rplay("site.yml -i hosts").succeeds().complains(complaint);
        project.rplay("site.yml -i hosts --strict").exits(2).complains(complaint);
    }
}

fn a_look_that_is_meant_for_its_machine_is_quiet() {
    prepare("host1", "cd /srv; echo host | tee there both once; echo other >/etc/machine-id");
    let project = play(&[
        "stat: path=/srv/here",
        "{ping: , when: \"'/srv/nowhere' is exists or '/srv/here' is exists\"}",
        "debug: msg={{ q('first_found', ['/srv/there', 'banner']) }}{{ lookup('file', '/srv/both') }}",
        "{ping: , when: \"'/srv/there' is exists\", delegate_to: localhost}",
        "{ping: , when: \"'/srv/there' is exists\"}  # rplay: allow wrong-machine",
        "{fetch: src=/srv/once dest=/srv/once flat=yes, when: \"'/srv/once' is not exists\"}",
        "stat: path=/srv/both",
        "copy: src=/srv/both dest=/srv/both",
        "{copy: src=/srv/here dest=/srv/here, when: \"'/srv/here' is exists\"}",
        "copy: src=/etc/machine-id dest=/etc/machine-id",
    ]);
    project.shell("echo controller | tee /srv/both /srv/here /etc/machine-id").succeeds();
    project.rplay("site.yml -i hosts --strict").succeeds();
}

fn a_host_is_asked_once_for_a_path() {
    let test = "debug: msg={{ '/srv/no' is exists }}{{ lookup('file', '/srv/no', errors='ignore') }}";
    let search = "debug: msg={{ q('first_found', [playbook_dir ~ '/no', 'no'], skip=true) }}";
    let project = play(&["command: id", test, test, search]);
    project.rplay("site.yml -i hosts --strict --events events").succeeds();
    let events = project.read("events");
    let trips = events
        .lines()
        .filter_map(|event| serde_json::from_str::<serde_json::Value>(event).ok()?["round_trips"].as_u64());
    assert_eq!(trips.skip(1).collect::<Vec<_>>(), [1, 0, 0]);
}

fn a_host_that_is_down_fails_no_test() {
    let project = play(&["debug: msg={{ '/srv/no' is exists }}-{{ '/srv/none' is exists }}"]);
    let down = "site.yml -i down, -e 'ansible_host=127.0.0.1 ansible_ssh_executable=/bin/false' --strict";
    project.rplay(down).succeeds().prints("False-False");
}

fn delegation_does_not_move_include_vars() {
    prepare("host1", "echo 'a: 1' >/srv/facts.yml");
    let site =
        "- {hosts: localhost, gather_facts: no, tasks: [{include_vars: /srv/facts.yml, delegate_to: host1}]}";
    Project::playbook(site).rplay("site.yml -i hosts").exits(2).complains("but it exists on host1");
}

fn the_flag_answers_a_guard_and_a_machines_own_files() {
    prepare(
        "host1",
        "echo kept >/srv/db.pwd; echo other >/etc/machine-id; mkdir /srv/app; touch /srv/app/a; ln -s a /srv/app/b",
    );
    let project = play(&[
        "{copy: 'content=new dest=/srv/{{ item }}.pwd', loop: [db, admin], when: \"('/srv/' ~ item ~ '.pwd') is not exists\"}",
        "file: path=/srv/app state=directory",
        "debug: msg=\"{{ lookup('file', '/etc/machine-id') }} {{ '/srv/app/b' is link }} {{ '/srv/app/a*' | fileglob }}\"",
    ]);
    project.shell("echo stale >/srv/admin.pwd").succeeds();
    project.rplay("site.yml -i hosts --read-from-target").succeeds().prints("other True ['/srv/app/a']");
    let password = |name| fs::read_to_string(on_host("host1", name)).expect("a password");
    assert_eq!([password("/srv/db.pwd"), password("/srv/admin.pwd")], ["kept\n", "new"]);
}
