//! The file modules, where a recorded case cannot tell: what a copy costs, and what it leaves behind.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Project, Test, on_host, test};

pub const TESTS: &[Test] = &[
    test!(a_large_folder_takes_few_round_trips).in_lab("--hosts 1"),
    test!(busybox_takes_a_large_folder).in_lab("--hosts 1 --flavor busybox"),
    test!(a_failed_folder_copy_leaves_nothing).in_lab("--hosts 1"),
    test!(busybox_unpacks_and_repairs).in_lab("--hosts 1 --flavor busybox"),
    test!(a_script_leaves_nothing).in_lab("--hosts 1"),
    test!(hosts_edit_one_file_without_losing_a_line),
    test!(removing_a_link_with_a_slash_spares_its_folder),
    test!(an_unknown_parameter_is_named),
];

const NAMES: [&str; 5] = ["plain", "-two words", "it's \"$HOME\"", "line\nbreak", "żółć*"];

fn play(tasks: &str) -> Project {
    Project::playbook(&format!("- {{hosts: all, gather_facts: false, tasks: [{tasks}]}}"))
}

fn with_folder(project: Project, count: usize) -> Project {
    (0..count)
        .fold(project, |project, index| project.file(&format!("tree/{}", name(index)), &index.to_string()))
}

fn name(index: usize) -> String {
    format!("{}/{}{index}", index % 7, NAMES[index % NAMES.len()])
}

fn names_in(folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(on_host("host1", folder)).expect("a folder").flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into()).collect()
}

fn round_trips(project: &Project) -> u64 {
    let events = project.read("events");
    let events =
        events.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).expect("an event"));
    events.filter_map(|event| event["round_trips"].as_u64()).sum()
}

fn a_large_folder_takes_few_round_trips() {
    let project = with_folder(play("copy: {src: tree/, dest: /srv/tree, mode: '600', owner: app}"), 300);
    project.rplay("site.yml -i hosts --events events").succeeds().recaps("host1", "changed=1");
    assert!(round_trips(&project) <= 3, "{} round trips", round_trips(&project));
    for index in 0..300 {
        let path = on_host("host1", &format!("/srv/tree/{}", name(index)));
        assert_eq!(std::fs::read_to_string(&path).expect("a copy"), index.to_string());
        assert_eq!(path.metadata().expect("a copy").permissions().mode() & 0o7777, 0o600);
    }
    assert_eq!(names_in("/srv/tree").len(), 7);
    project.rplay("site.yml -i hosts --events events").succeeds().recaps("host1", "changed=0");
    assert_eq!(round_trips(&project), 1);
}

fn busybox_takes_a_large_folder() {
    a_large_folder_takes_few_round_trips();
}

fn a_failed_folder_copy_leaves_nothing() {
    let project = with_folder(play("copy: {src: tree/, dest: /srv, owner: nobody-here}"), 20);
    project.rplay("site.yml -i hosts").exits(2).prints("nobody-here");
    assert_eq!(names_in("/srv"), [""; 0]);
}

fn busybox_unpacks_and_repairs() {
    let project = play("unarchive: {src: a.tgz, dest: /srv, group: app}").file("a/b", "packed");
    project.shell("tar -czf a.tgz a").succeeds();
    project.rplay("site.yml -i hosts").succeeds().recaps("host1", "changed=1");
    project.rplay("site.yml -i hosts").succeeds().recaps("host1", "changed=0");
    std::fs::write(on_host("host1", "/srv/a/b"), "edited").expect("a file");
    project.rplay("site.yml -i hosts").succeeds().recaps("host1", "changed=1");
    assert_eq!(std::fs::read_to_string(on_host("host1", "/srv/a/b")).expect("a file"), "packed");
    assert!(!names_in("/tmp").iter().any(|name| name.starts_with("rplay-")));
}

fn a_script_leaves_nothing() {
    let project = play("script: fails.sh").file("fails.sh", "#!/bin/sh\nexit 3\n");
    project.rplay("site.yml -i hosts").exits(2).prints("\"rc\": 3");
    assert_eq!(names_in("/root/.ansible/tmp"), [""; 0]);
}

fn hosts_edit_one_file_without_losing_a_line() {
    let project = play("lineinfile: {path: list, line: '{{ inventory_hostname }}', create: true}")
        .file("hosts", "node[01:40] ansible_connection=local\n");
    project.rplay("site.yml -i hosts").succeeds();
    assert_eq!(project.read("list").lines().count(), 40);
}

fn removing_a_link_with_a_slash_spares_its_folder() {
    let project = play("file: {path: link/, state: absent}").file("folder/kept", "kept");
    project.shell("ln -s folder link").succeeds();
    project.rplay("site.yml -i hosts").exits(2).prints("is a link");
    assert_eq!(project.read("folder/kept"), "kept");
}

fn an_unknown_parameter_is_named() {
    let run = play("copy: {content: a, dest: b, onwer: root}").rplay("site.yml -i hosts");
    assert_ne!(run.code, Some(0));
    run.complains("onwer").complains("did you mean `owner`?");
}
