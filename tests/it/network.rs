//! `wait_for` and downloads, on hosts with few tools and with servers that misbehave.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::support::machines::{Running, eventually, prepare};
use crate::support::{Project, Test, on_host, test};

pub const TESTS: &[Test] = &[
    test!(gnu_wget_gives_up_and_notices_a_short_body).in_lab("--hosts 1 --flavor nopython"),
    test!(busybox_wget_gives_up_and_notices_a_short_body).in_lab("--hosts 1 --flavor busybox"),
    test!(a_port_that_cannot_be_tried_is_not_closed).in_lab("--hosts 1 --flavor nopython"),
    test!(a_search_follows_a_large_log).in_lab("--hosts 1"),
];

fn play(tasks: &str) -> Project {
    Project::playbook(&format!("- {{hosts: all, gather_facts: false, tasks: [{tasks}]}}"))
}

/// Serves until the test's process ends, and returns the URL of the root.
fn serve() -> String {
    let server = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let url = format!("http://{}", server.local_addr().expect("an address"));
    std::thread::spawn(move || {
        let mut kept_open = Vec::new();
        for mut client in server.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = request.first().and_then(|line| line.split(' ').nth(1)).expect("a path");
            let answer = match path {
                "/whole" => "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nbody",
                "/moved" => "HTTP/1.1 302 Found\r\nConnection: close\r\nLocation: /short\r\n\r\n",
                "/short" | "/stalls" => "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nbody",
                _ => "",
            };
            client.write_all(answer.as_bytes()).expect("a client");
            if ["/silent", "/stalls"].contains(&path) {
                kept_open.push(client);
            }
        }
    });
    url
}

fn busybox_wget_gives_up_and_notices_a_short_body() {
    let url = serve();
    let fetch = |path: &str| {
        play(&format!("get_url: {{url: '{url}/{path}', dest: /srv/{path}, timeout: 2}}"))
            .rplay("site.yml -i hosts")
    };
    fetch("silent").exits(2).prints("timed out");
    fetch("stalls").exits(2).prints("timed out");
    fetch("moved").exits(2);
    fetch("whole").succeeds();
    assert_eq!(prepare("host1", "cd /srv; ls -A; cat whole").stdout, "whole\nbody");
    let project = play(&format!("uri: {{url: '{url}/whole', return_content: true}}"));
    project.rplay("site.yml -i hosts -v").succeeds().prints(r#""content": "body""#);
}

fn gnu_wget_gives_up_and_notices_a_short_body() {
    prepare("host1", "rm -f /usr/bin/curl /usr/local/bin/curl");
    busybox_wget_gives_up_and_notices_a_short_body();
}

/// sshd forbids forwarding, and `curl` is a build without telnet.
fn a_port_that_cannot_be_tried_is_not_closed() {
    prepare(
        "host1",
        "/usr/sbin/sshd -f /etc/ssh/lab_sshd_config -o ListenAddress=127.1.0.2:2222 -o PidFile=none \
           -o AllowTcpForwarding=no
         usermod -s /bin/sh root; cd /usr/bin; rm -f bash nc curl ../local/bin/curl; ln -s false curl",
    );
    let wait = |arguments: &str| {
        let project = play(&format!("wait_for: {{host: 127.1.0.2, timeout: 1, {arguments}}}"));
        project.rplay("site.yml -i hosts -e ansible_port=2222")
    };
    wait("port: 22, state: stopped").exits(2).prints("trying a port");
    wait("port: 22").exits(2).prints("trying a port");
    wait("port: 8081, state: stopped").succeeds();
}

fn a_search_follows_a_large_log() {
    // The first line crosses the end of the first chunk.
    prepare(
        "host1",
        "cd /srv; truncate -s 16777210 log; echo 'listening on 8080' >>log; truncate -s 17M log",
    );
    let spy = r#"printf '#!/bin/sh\n/usr/bin/dd "$@"; echo "$3" >>/srv/reads\n' >/usr/local/bin/dd"#;
    prepare("host1", &format!("{spy}; chmod +x /usr/local/bin/dd"));
    let project = play(
        "{wait_for: {path: /srv/log, search_regex: 'listening on (8.*0)', timeout: 1}, register: found}, \
         {assert: {that: \"found.match_groups == ['8080']\"}}, \
         {wait_for: {path: /srv/log, search_regex: ready}}",
    );
    let running = Running::start(&project, "site.yml -i hosts");
    let reads = || std::fs::read_to_string(on_host("host1", "/srv/reads")).unwrap_or_default();
    eventually("the log is searched twice", || reads().lines().count() == 4);
    prepare("host1", "echo ready >>/srv/log");
    running.finish().succeeds();
    assert_eq!(reads(), "skip=0\nskip=16\nskip=0\nskip=16\nskip=12\n");
}
