//! `rplay vault`, and the ways to give a password.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Need, Project, Test, test};

pub const TESTS: &[Test] = &[
    test!(round_trips_with_ansible_vault).needs(&[Need::Peer("ansible-2.21")]),
    test!(a_wrong_password_changes_no_file),
    test!(an_edit_keeps_label_mode_and_link_and_leaves_no_plain_text),
    test!(a_failed_editor_saves_nothing),
    test!(a_killed_edit_leaves_no_plain_text),
    test!(a_missing_password_is_named_and_never_waited_for).needs(&[Need::Program("setsid")]),
    test!(an_encrypted_string_works_in_a_playbook),
];

fn project() -> Project {
    let project =
        Project::new().file("old", "old words\n").file("new", "new words\n").file("a.yml", "pin: 1234\n");
    std::fs::create_dir(project.path("tmp")).expect("a folder");
    let scratch = project.path("tmp");
    project.env("TMPDIR", scratch)
}

fn round_trips_with_ansible_vault() {
    let script = r#"set -e
        head -c 100 /dev/urandom >binary; cp binary ours; cp binary theirs
        "$RPLAY" vault encrypt ours --vault-id prod@old
        ansible-vault decrypt ours --vault-id prod@old; cmp ours binary
        ansible-vault encrypt theirs --vault-password-file old
        "$RPLAY" vault decrypt theirs --vault-password-file old; cmp theirs binary
        export ANSIBLE_VAULT_ENCRYPT_SALT=fixed
        ansible-vault encrypt_string é -n name --vault-id dev@old --output theirs
        "$RPLAY" vault encrypt_string é -n name --vault-id dev@old --output ours; cmp ours theirs"#;
    project().with_peers(&["ansible-2.21"]).shell(script).succeeds();
}

fn a_wrong_password_changes_no_file() {
    let project = project().file("b.yml", "b: 1\n");
    project.rplay("vault encrypt a.yml --vault-id old").succeeds();
    project.rplay("vault encrypt b.yml --vault-id new").succeeds();
    let before = project.read("a.yml");
    project
        .rplay("vault rekey a.yml b.yml --vault-id old --new-vault-id new")
        .exits(1)
        .complains("b.yml: Decryption failed");
    project.rplay("vault encrypt a.yml --vault-id old").exits(1).complains("already encrypted");
    assert_eq!(project.read("a.yml"), before);
    project.rplay("vault rekey a.yml --vault-id old --new-vault-id new").succeeds();
    project.rplay("vault view a.yml b.yml --vault-id new").succeeds().prints("pin: 1234\nb: 1\n");
}

fn an_edit_keeps_label_mode_and_link_and_leaves_no_plain_text() {
    let editor = "#!/bin/sh\ncp \"$2\" \"$2.swp\"; echo \"more: $1\" >>\"$2\"\n";
    let project = project().file("editor", editor).env("EDITOR", "./editor yes");
    project
        .shell("$RPLAY vault encrypt a.yml --vault-id prod@old && chmod 640 a.yml && ln -s a.yml link")
        .succeeds();
    project.rplay("vault edit link --vault-password-file old").succeeds();
    project.rplay("vault view a.yml --vault-id old").prints("pin: 1234\nmore: yes\n");
    assert!(project.read("a.yml").starts_with("$ANSIBLE_VAULT;1.2;AES256;prod\n"));
    assert_eq!(project.path("a.yml").metadata().expect("the vault").permissions().mode() & 0o777, 0o640);
    assert!(project.path("link").is_symlink());
    project.shell("rmdir tmp").succeeds();
}

fn a_failed_editor_saves_nothing() {
    let project =
        project().file("editor", "#!/bin/sh\necho half >\"$1\"; exit 1\n").env("EDITOR", "./editor");
    project.rplay("vault encrypt a.yml --vault-id old").succeeds();
    project.rplay("vault edit a.yml --vault-id old").exits(1).complains("was not saved");
    project.rplay("vault view a.yml --vault-id old").prints("pin: 1234");
    project.rplay("vault create b.yml --vault-id old --skip-tty-check").exits(1);
    assert!(!project.path("b.yml").exists());
}

fn a_killed_edit_leaves_no_plain_text() {
    let project =
        project().file("editor", "#!/bin/sh\ncp \"$1\" seen; kill -KILL $PPID\n").env("EDITOR", "./editor");
    let script = r#"$RPLAY vault encrypt a.yml --vault-id old; $RPLAY vault edit a.yml --vault-id old
        for _ in $(seq 300); do rmdir tmp 2>/dev/null && exit; sleep 0.1; done; exit 1"#;
    project.shell(script).succeeds();
    assert_eq!(project.read("seen"), "pin: 1234\n");
    project.rplay("vault view a.yml --vault-id old").prints("pin: 1234");
}

fn a_missing_password_is_named_and_never_waited_for() {
    let project = project().file("empty", "").file("failing", "#!/bin/sh\nexit 3\n");
    project
        .shell("setsid -w $RPLAY vault encrypt a.yml")
        .exits(1)
        .complains("no answer to `New Vault password`");
    project.rplay("vault encrypt a.yml --vault-id empty").exits(1).complains("empty password");
    project.rplay("vault encrypt a.yml --vault-id failing").exits(1).complains("exit status: 3");
    project
        .rplay("vault encrypt a.yml --vault-id a@old --vault-id b@new")
        .exits(5)
        .complains("--encrypt-vault-id");
    project.shell("printf 'typed\\ntyped\\n' | setsid -w $RPLAY vault encrypt a.yml").succeeds();
    project.shell("echo typed | setsid -w $RPLAY vault view a.yml -J").succeeds().prints("pin: 1234");
}

fn an_encrypted_string_works_in_a_playbook() {
    let project =
        project().file("site.yml", "- {hosts: all, gather_facts: false, tasks: [debug: var=token]}");
    project
        .shell("printf s3cret | $RPLAY vault encrypt_string --stdin-name token --vault-id old >v.yml")
        .succeeds();
    project
        .rplay("site.yml -i hosts -e @v.yml --vault-pass-file old")
        .succeeds()
        .prints("\"token\": \"s3cret\"");
}
