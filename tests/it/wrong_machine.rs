//! Files that are made on a host and read on the controller, during a run.

use std::fs;

use crate::support::{Need, Project, Test, on_host, test};

const ETCD: &[Need] = &[Need::Peer("kube"), Need::Program("openssl")];

pub const TESTS: &[Test] = &[
    test!(a_missing_certificate_is_explained).in_lab("--hosts 2"),
    test!(a_stale_certificate_warns_and_etcd_refuses_it).in_lab("--hosts 2").needs(ETCD),
    test!(etcd_accepts_a_certificate_read_from_the_target).in_lab("--hosts 2").needs(ETCD),
    test!(etcd_accepts_a_certificate_from_remote_file).in_lab("--hosts 2").needs(ETCD),
    test!(remote_file_is_data_and_obeys_become).in_lab("--hosts 1 --flavor busybox"),
    test!(the_flag_serves_no_other_path_and_nothing_to_evaluate).in_lab("--hosts 2 --flavor nopython"),
    test!(the_flag_answers_path_tests_and_searches).in_lab("--hosts 2"),
    test!(a_correct_playbook_pays_no_round_trip).in_lab("--hosts 1"),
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
              debug: msg="{{ lookup('file', '/srv/fetched', '/srv/sent') }}{{ lookup('file', '/srv/no', errors='ignore') }}""#;
    let project = Project::playbook(site);
    project.rplay("site.yml -i hosts --strict --events events").succeeds();
    let events = project.read("events");
    let last = events.lines().rfind(|event| event.contains("round_trips")).expect("a task's result");
    assert!(last.contains("\"round_trips\": 0"), "{last}");
}
