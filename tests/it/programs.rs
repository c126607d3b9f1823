//! What `expect` and `archive` leave on a host when things go wrong.

use std::fs;

use crate::support::machines::assert_nothing_is_left;
use crate::support::{Project, Test, on_host, test};

pub const TESTS: &[Test] = &[
    test!(expect_ends_a_program_that_it_gives_up_on).in_lab("--hosts 1 --flavor nopython"),
    test!(a_failed_archive_leaves_the_old_one).in_lab("--hosts 1 --flavor nopython"),
];

fn expect_ends_a_program_that_it_gives_up_on() {
    let site = "
        - hosts: all
          gather_facts: false
          environment: {TMPDIR: /srv}
          ignore_errors: true
          tasks:
            - expect: {command: sleep 600, responses: {a: b}, timeout: 1}
            - expect: {command: \"sh -c 'echo Name; sleep 600'\", responses: {Name: []}}";
    let run = Project::playbook(site).rplay("site.yml -i hosts").succeeds();
    run.prints("command exceeded timeout").prints("No remaining responses for 'Name'");
    assert_nothing_is_left();
    assert_eq!(fs::read_dir(on_host("host1", "/srv")).expect("a folder").count(), 0);
}

fn a_failed_archive_leaves_the_old_one() {
    let site = "
        - hosts: all
          gather_facts: false
          tasks:
            - shell: mkdir /srv/data; cd /srv; echo old >old.tgz; touch data/secret; chmod 0 data/secret; chown -R app .
            - archive: {path: /srv/data, dest: /srv/old.tgz, remove: true}
              become: true
              become_user: app";
    Project::playbook(site).rplay("site.yml -i hosts").exits(2).prints("Errors when writing archive");
    assert_eq!(fs::read(on_host("host1", "/srv/old.tgz")).expect("the archive"), b"old\n");
    assert!(on_host("host1", "/srv/data/secret").exists());
    assert_nothing_is_left();
}
