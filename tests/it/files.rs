//! The file modules, where a recorded case cannot tell: what a copy costs, and what it leaves behind.

use std::os::unix::fs::PermissionsExt;

use crate::support::machines::{Running, eventually, prepare};
use crate::support::{Project, Test, on_host, test};

pub const TESTS: &[Test] = &[
    test!(a_large_folder_takes_few_round_trips).in_lab("--hosts 1"),
    test!(busybox_takes_a_large_folder).in_lab("--hosts 1 --flavor busybox"),
    test!(a_failed_folder_copy_leaves_nothing).in_lab("--hosts 1"),
    test!(busybox_unpacks_and_repairs).in_lab("--hosts 1 --flavor busybox"),
    test!(a_script_leaves_nothing).in_lab("--hosts 1"),
    test!(hosts_edit_one_file_without_losing_a_line),
    test!(delegated_edits_all_arrive).in_lab("--hosts 1"),
    test!(edits_arrive_locally_and_under_become).in_lab("--hosts 0"),
    test!(only_a_shared_machine_makes_hosts_wait).in_lab("--hosts 2"),
    test!(runs_agree_on_new_passwords),
    test!(an_upload_that_changes_is_refused).in_lab("--hosts 1"),
    test!(a_fetch_that_changes_is_refused).in_lab("--hosts 1"),
    test!(a_new_owner_drops_setuid_locally).in_lab("--hosts 0"),
    test!(an_editor_does_not_inherit_setuid).in_lab("--hosts 1 --flavor busybox"),
    test!(new_files_are_given_to_restorecon).in_lab("--hosts 1"),
    test!(busybox_tar_strips_components).in_lab("--hosts 1 --flavor busybox"),
    test!(bsd_tar_strips_components).in_lab("--hosts 1").with_layers(&["bsdtar"]),
    test!(uutils_gives_folders_their_modes).in_lab("--hosts 1").with_layers(&["uutils"]),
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

/// Six hosts each make every kind of edit, on the machine that `target` names.
const EDITS: &str = r#"
    - hosts: web
      gather_facts: false
      vars: {me: "{{ inventory_hostname }}"}
      tasks:
        - delegate_to: "{{ target }}"
          become: "{{ becomes }}"
          block:
            - lineinfile: {path: "/srv/{{ name }}", line: "{{ me }} {{ item }}", create: true}
              loop: [a, b]
            - replace: {path: /srv/lines, regexp: "^{{ me }} b$", replace: "{{ me }} c"}
            - blockinfile: {path: /srv/blocks, block: "{{ me }}", marker: "{mark} {{ me }}", create: true}
            - ini_file: {path: /srv/ini, section: s, option: "{{ me }}", value: 1}
            - authorized_key: {user: daemon, key: "ssh-ed25519 AAAA{{ me }}", path: /srv/keys, manage_dir: false}
            - known_hosts: {path: /srv/known, name: "{{ me }}", key: "{{ me }} ssh-ed25519 AAAA"}
            - sysctl: {sysctl_file: /srv/sysctl, name: "{{ me }}", value: 1, reload: false}
            - cron: {cron_file: /srv/cron, user: root, name: "{{ me }}", job: "true"}
            - cron: {user: daemon, name: "{{ me }}", job: "true"}
            - apt_repository: {repo: "deb file:/{{ me }} a b", filename: shared, update_cache: false}
            - yum_repository: {reposdir: /srv, file: yum, name: "{{ me }}", description: d, baseurl: "file:/"}
            - copy: {dest: /srv/first, content: "{{ me }}", force: false}
              register: first
            - assert: {that: "groups.web | map('extract', hostvars, 'first') | select('changed') | length == 1"}
"#;

/// Prints the name of each file that lacks a host's edit.
const LOST_EDITS: &str = r#"cd /srv; crontab -l -u daemon >table
    for me in web1 web2 web3 web4 web5 web6; do
      grep -L $me blocks ini keys known sysctl cron table yum.repo /etc/apt/sources.list.d/shared.list
      grep -L "$me a" lines; grep -L "$me c" lines
    done 2>&1; true"#;

fn edits(inventory: &str) -> Project {
    let project =
        Project::playbook(EDITS).file("hosts", inventory).env("ANSIBLE_BECOME_ALLOW_SAME_USER", "1");
    project.rplay("site.yml -i hosts").succeeds();
    project
}

/// The machine has two names and two users, and the file two paths.
fn delegated_edits_all_arrive() {
    prepare("host1", "touch /srv/lines; ln -s lines /srv/alias");
    edits(
        "host1\nother ansible_host=host1 ansible_user=deploy\n[web]\n\
         web[1:3] target=host1 becomes=false name=lines\nweb[4:6] target=other becomes=true name=alias\n",
    );
    assert_eq!(prepare("host1", LOST_EDITS).stdout, "");
}

fn edits_arrive_locally_and_under_become() {
    let project = edits(
        "[web]\nweb[1:3] becomes=false\nweb[4:6] becomes=true\n\
         [all:vars]\ntarget=localhost\nname=lines\nansible_become_user=root\n",
    );
    assert_eq!(project.shell(LOST_EDITS).stdout, "");
}

/// Each host's validation ends only once the other's has started.
fn only_a_shared_machine_makes_hosts_wait() {
    let validate = "sh -c ''touch /srv/started; until [ -e /srv/go ]; do sleep 0.05; done'' %s";
    let project =
        play(&format!("lineinfile: {{path: /srv/list, line: a, create: true, validate: '{validate}'}}"));
    let running = Running::start(&project, "site.yml -i hosts");
    let hosts = ["host1", "host2"];
    eventually("both edits start", || hosts.iter().all(|host| on_host(host, "/srv/started").exists()));
    for host in hosts {
        std::fs::write(on_host(host, "/srv/go"), "").expect("a file");
    }
    running.finish().succeeds();
}

fn runs_agree_on_new_passwords() {
    let project = Project::playbook(
        r#"
        - hosts: all
          gather_facts: false
          tasks:
            - shell: touch ready{{ run }}; until [ -e ready1 ] && [ -e ready2 ]; do :; done
            - copy:
                dest: "used{{ run }}"
                content: "{% for n in range(300) %}{{ lookup('password', 'kept/' ~ n) }}\n{% endfor %}"
        "#,
    );
    let runs = [1, 2].map(|run| Running::start(&project, &format!("site.yml -i hosts -e run={run}")));
    for run in runs {
        run.finish().succeeds();
    }
    let kept: String = (0..300).map(|index| project.read(&format!("kept/{index}"))).collect();
    assert_eq!([project.read("used1"), project.read("used2")], [kept.clone(), kept]);
}

/// The host runs `sha1sum` on the old file after the controller has summed the source, and before the upload.
fn an_upload_that_changes_is_refused() {
    let project = play("copy: {src: image, dest: /srv/image}").file("image", &"a".repeat(100_000));
    let hold = "#!/bin/sh\ntouch /srv/held; until [ -e /srv/go ]; do sleep 0.05; done; exec /usr/bin/sha1sum";
    prepare("host1", &format!("cd /usr/local/bin; echo '{hold}' >sha1sum; chmod +x sha1sum"));
    std::fs::write(on_host("host1", "/srv/image"), "o".repeat(100_000)).expect("a file");
    let running = Running::start(&project, "site.yml -i hosts");
    eventually("the host sums the old file", || on_host("host1", "/srv/held").exists());
    std::fs::write(project.path("image"), "b".repeat(100_000)).expect("a file");
    std::fs::write(on_host("host1", "/srv/go"), "").expect("a file");
    running.finish().exits(2).prints("what arrived has the checksum");
    assert_eq!(prepare("host1", "cd /srv; ls -A; head -c 3 image").stdout, "go\nheld\nimage\nooo");
}

fn a_fetch_that_changes_is_refused() {
    let grow = "#!/bin/sh\n/usr/bin/sha1sum; echo more >>/srv/log";
    prepare(
        "host1",
        &format!("echo start >/srv/log; cd /usr/local/bin; echo '{grow}' >sha1sum; chmod +x sha1sum"),
    );
    play("fetch: {src: /srv/log, dest: got}").rplay("site.yml -i hosts").exits(2).prints("checksum mismatch");
    play("fetch: {src: /srv/log, dest: got, validate_checksum: false}").rplay("site.yml -i hosts").succeeds();
}

fn a_new_owner_drops_setuid_locally() {
    let project = play(
        "{file: {path: /srv/a, owner: root, mode: go-w}}, \
         {copy: {dest: /srv/b, content: new, owner: root, mode: a+x}}, \
         {lineinfile: {path: /srv/c, line: new, owner: root, mode: u+s}}",
    );
    project.shell("cd /srv; touch a b c; chown daemon a b c && chmod 6755 a b c").succeeds();
    project.rplay("site.yml -i localhost, -c local").succeeds();
    assert_eq!(project.shell("cd /srv; stat -c %U:%a a b c").stdout, "root:755\nroot:755\nroot:4755\n");
}

/// The user cannot give the new file to the old owner.
fn an_editor_does_not_inherit_setuid() {
    prepare("host1", "chown app /srv; touch /srv/tool; chown ops /srv/tool; chmod 6755 /srv/tool");
    play("lineinfile: {path: /srv/tool, line: new}").rplay("site.yml -i hosts -u app").succeeds();
    assert_eq!(prepare("host1", "stat -c %U:%a /srv/tool").stdout, "app:755\n");
}

/// A stand-in lists the paths, so this shows nothing of the labels themselves.
fn new_files_are_given_to_restorecon() {
    let install = r#"printf '#!/bin/sh\nprintf "%%s\\n" "$@" >>/srv/labelled\n' >/usr/sbin/restorecon
        chmod +x /usr/sbin/restorecon"#;
    let project = play(
        "{copy: {src: tree/, dest: /srv/sent}}, {copy: {src: /srv/sent, dest: /srv/clone/, remote_src: true}}, \
         {copy: {content: a, dest: /srv/local}, delegate_to: localhost}",
    );
    let project = (0..9).fold(project, |project, index| project.file(&format!("tree/sub/{index}"), "a"));
    prepare("host1", install);
    project.shell(install).succeeds();
    project.rplay("site.yml -i hosts").succeeds();
    let labelled = prepare("host1", "cat /srv/labelled").stdout;
    for path in ["/srv/sent/sub", "/srv/sent/sub/8", "/srv/clone/sent", "/srv/clone/sent/sub/8"] {
        assert!(labelled.lines().any(|line| line == path), "{path} is not in {labelled}");
    }
    assert_eq!(project.shell("cat /srv/labelled").stdout, "/srv/local\n");
}

fn busybox_tar_strips_components() {
    let task =
        "unarchive: {src: a.tgz, dest: /srv, owner: app, mode: '0640', extra_opts: [--strip-components=1]}";
    let project = play(task).file("tool-2/notes", "text").file("tool-2/żółć", "text");
    project.shell("tar -czf a.tgz tool-2").succeeds();
    project.rplay("site.yml -i hosts").succeeds().recaps("host1", "changed=1");
    assert_eq!(prepare("host1", "stat -c %U:%a /srv/*").stdout, "app:640\napp:640\n");
    project.rplay("site.yml -i hosts").succeeds().recaps("host1", "changed=0");
}

fn bsd_tar_strips_components() {
    prepare("host1", "tar --version").prints("bsdtar");
    busybox_tar_strips_components();
}

fn uutils_gives_folders_their_modes() {
    prepare("host1", "readlink /usr/bin/cp").prints("coreutils");
    prepare("host1", "cd /srv; mkdir -p from/private; touch from/private/key; chmod -R go= from/private");
    let project = play(
        "{copy: {src: /srv/from/, dest: /srv/to/, remote_src: true}}, \
         {file: {path: /srv/team/share, state: directory, mode: '2770'}}",
    );
    project.rplay("site.yml -i hosts").succeeds();
    let modes = prepare("host1", "cd /srv; stat -c %a to/private to/private/key team team/share");
    assert_eq!(modes.stdout, "700\n600\n2770\n2770\n");
}
