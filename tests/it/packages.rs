//! What recorded cases cannot show of `git`, `apt` and `dnf`.

use std::fs;

use crate::support::machines::prepare;
use crate::support::{Project, Test, on_host, test};

pub const TESTS: &[Test] = &[
    test!(git_overwrites_untracked_files_only_by_force).in_lab("--hosts 1"),
    test!(git_keeps_untracked_files_in_a_submodule).in_lab("--hosts 1"),
    test!(git_previews_a_commit_that_is_no_tip).in_lab("--hosts 1"),
    test!(an_old_git_gets_the_ssh_options).in_lab("--hosts 1"),
    test!(apt_finishes_or_removes_a_package_that_is_not_set_up).in_lab("--hosts 1"),
    test!(apt_and_dnf_give_up_on_a_lock_in_time).in_lab("--hosts 1"),
    test!(yum_is_not_believed_and_gets_its_own_options).in_lab("--hosts 1"),
    test!(dnf5_gets_its_own_options).in_lab("--hosts 1"),
];

const RUN: &str = "site.yml -i hosts";

const ORIGIN: &str = "set -e; cd /srv
git config --global user.name a; git config --global user.email a@example.test
git config --global protocol.file.allow always
git init -q -b main up; cd up; echo ignored >.gitignore; git add .; git commit -qm one";

fn play(tasks: &str) -> Project {
    Project::playbook(&format!("- hosts: all\n  gather_facts: false\n  tasks:{tasks}"))
}

fn read(path: &str) -> String {
    fs::read_to_string(on_host("host1", path)).expect(path)
}

fn git_overwrites_untracked_files_only_by_force() {
    prepare(
        "host1",
        &format!(
            "{ORIGIN}
            for name in head tag ignored folder; do git clone -q . ../$name; done
            git clone -q . ../lib; (cd ../lib; echo theirs >file; git add .; git commit -qm file)
            for name in new ignored data; do echo theirs >$name; done
            git submodule -q add /srv/lib lib; git add -f .; git commit -qm two; git tag v2
            cd ..; git clone -q --recursive up submodule; git -C submodule submodule -q deinit lib
            mkdir folder/data
            for path in head/new tag/new ignored/ignored folder/data/file submodule/lib/file; do echo ours >$path; done"
        ),
    );
    let project = play(
        "
    - git: {repo: /srv/up, dest: '/srv/{{ item.0 }}', version: '{{ item.1 }}', force: '{{ force }}'}
      loop: [[head, HEAD], [tag, v2], [ignored, main], [folder, main], [submodule, main]]",
    );
    let mut run = project.rplay(&format!("{RUN} -e force=no")).exits(2);
    for name in ["head", "tag", "ignored", "folder", "submodule"] {
        run = run.prints(&format!("failed: [host1] (item=['{name}'"));
    }
    for path in ["head/new", "tag/new", "ignored/ignored", "folder/data/file", "submodule/lib/file"] {
        assert_eq!(read(&format!("/srv/{path}")), "ours\n", "{path}");
    }
    project.rplay(&format!("{RUN} -e force=yes")).succeeds();
    for path in ["head/new", "tag/new", "ignored/ignored", "folder/data", "submodule/lib/file"] {
        assert_eq!(read(&format!("/srv/{path}")), "theirs\n", "{path}");
    }
}

fn git_keeps_untracked_files_in_a_submodule() {
    prepare(
        "host1",
        &format!(
            "{ORIGIN}
            git clone -q . ../lib; git submodule -q add /srv/lib lib; git commit -qm lib
            for name in moved replaced; do
              git clone -q --recursive . ../$name; echo ours >../$name/lib/ignored
            done
            git clone -q --recursive . ../clean
            (cd ../lib; echo theirs >ignored; git add -f .; git commit -qm two)
            git checkout -qb moved; git submodule -q update --remote; git commit -qam moved
            git checkout -qb replaced; git rm -qf lib; echo file >lib; git add lib; git commit -qm replaced"
        ),
    );
    let project = play(
        "
    - git: {repo: /srv/up, dest: '/srv/{{ item }}', version: '{{ item }}'}
      loop: [moved, replaced]",
    );
    project
        .rplay(RUN)
        .exits(2)
        .prints("failed: [host1] (item=moved)")
        .prints("failed: [host1] (item=replaced)");
    for name in ["moved", "replaced"] {
        assert_eq!(read(&format!("/srv/{name}/lib/ignored")), "ours\n");
    }
    prepare("host1", "rm /srv/replaced/lib/ignored");
    let unhindered = play(
        "
    - git: {repo: /srv/up, dest: /srv/clean, version: moved}
    - git: {repo: /srv/up, dest: /srv/replaced, version: replaced}",
    );
    unhindered.rplay(RUN).succeeds();
    assert_eq!(read("/srv/clean/lib/ignored"), "theirs\n");
    assert_eq!(read("/srv/replaced/lib"), "file\n");
}

fn git_previews_a_commit_that_is_no_tip() {
    prepare("host1", &format!("{ORIGIN}; git rev-parse HEAD >../first; git commit -qm two --allow-empty"));
    let first = read("/srv/first");
    let project = play(&format!(
        "
    - git: {{repo: /srv/up, dest: /srv/site, version: '{{{{ item }}}}'}}
      loop: ['{}', '{}']
    - git: {{repo: /srv/up, dest: /srv/site, version: 0123abc}}",
        first.trim(),
        &first[..10]
    ));
    project.rplay(&format!("{RUN} --check")).exits(2).recaps("host1", "changed=1 failed=1");
    assert!(!on_host("host1", "/srv/site").exists());
}

/// The stand-in gives git 1.8's version and, like it, does not let `GIT_SSH_COMMAND` name the program.
fn an_old_git_gets_the_ssh_options() {
    prepare(
        "host1",
        &format!(
            r#"{ORIGIN}; cd ..; mkdir bin
cat >bin/old-git <<'END'
#!/bin/sh
[ "$1" != --version ] || exec echo git version 1.8.3.1
export KEPT="$GIT_SSH_COMMAND"; unset GIT_SSH_COMMAND
exec git -c ssh.variant=simple -c "core.sshCommand=GIT_SSH_COMMAND=\$KEPT ${{GIT_SSH:-false}}" "$@"
END
cat >bin/ssh <<'END'
#!/bin/sh
for word; do printf '[%s]' "$word"; done >/srv/arguments
exec sh -c "$word"
END
chmod +x bin/*"#
        ),
    );
    let project = play(
        "
    - git: {repo: 'localhost:/srv/up', dest: /srv/site, executable: /srv/bin/old-git, key_file: /srv/a key}
      environment: {GIT_SSH: /srv/bin/ssh, TMPDIR: /srv/bin}",
    );
    project.rplay(RUN).succeeds();
    let expected =
        "[-i][/srv/a key][-o][IdentitiesOnly=yes][-o][BatchMode=yes][localhost][git-upload-pack '/srv/up']";
    assert_eq!(read("/srv/arguments"), expected);
    assert_eq!(fs::read_dir(on_host("host1", "/srv/bin")).expect("a folder").count(), 2);
}

fn apt_finishes_or_removes_a_package_that_is_not_set_up() {
    prepare(
        "host1",
        r"set -e; cd /srv
        for name in rp-kept rp-gone rp-torn; do
          mkdir -p $name/DEBIAN
          printf 'Package: %s\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: b\n' $name >$name/DEBIAN/control
          dpkg-deb -b $name; dpkg --unpack $name.deb
        done
        { cat rp-torn/DEBIAN/control; echo Filename: ./rp-torn.deb; echo Size: $(wc -c <rp-torn.deb)
          echo SHA256: $(sha256sum <rp-torn.deb | cut -c1-64); } >Packages
        rm -f /etc/apt/sources.list.d/*; echo 'deb [trusted=yes] file:/srv ./' >/etc/apt/sources.list
        apt-get -qq update",
    );
    let project = play(
        r"
    - apt: {deb: /srv/rp-kept.deb}
    - apt: {name: rp-gone, state: absent}
    - shell: sed -i '/^Package. rp-torn/{n;s/ok .*/reinstreq half-installed/}' /var/lib/dpkg/status
    - apt: {name: rp-torn}
    - shell: dpkg-query -W -f '${Package} ${Status}\n' 'rp-*' | grep -v not-installed >/srv/state",
    );
    project.rplay(RUN).succeeds().recaps("host1", "changed=5");
    assert_eq!(read("/srv/state"), "rp-kept install ok installed\nrp-torn install ok installed\n");
}

/// dnf's lock is a file with the number of a live process.
fn apt_and_dnf_give_up_on_a_lock_in_time() {
    prepare(
        "host1",
        r#"set -e; rm -f /etc/apt/sources.list.d/*; : >/etc/apt/sources.list
        mkdir -p /var/cache/dnf /etc/yum.repos.d /srv/repo; createrepo_c -q /srv/repo
        printf '[own]\nname=own\nbaseurl=file:///srv/repo\n' >/etc/yum.repos.d/own.repo
        python3 -c 'import fcntl, os, time
lock = open("/var/lib/apt/lists/lock", "w"); fcntl.lockf(lock, fcntl.LOCK_EX)
print(os.getpid(), end="", file=open("/var/cache/dnf/metadata_lock.pid", "w"), flush=True)
while not os.path.exists("/srv/free"): time.sleep(0.1)
os.remove("/var/cache/dnf/metadata_lock.pid")' >/dev/null 2>&1 &
        until [ -s /var/cache/dnf/metadata_lock.pid ]; do sleep 0.1; done"#,
    );
    let project = play(
        "
    - {apt: {update_cache: true, lock_timeout: 1}, register: apt, ignore_errors: true}
    - {dnf: {name: a, state: absent, releasever: '1', lock_timeout: 1}, register: dnf, ignore_errors: true}
    - assert: {that: [apt.msg is search('Could not get lock'), dnf.msg is search('already locked')]}
    - shell: (sleep 3; touch /srv/free) >/dev/null 2>&1 &
    - dnf: {name: a, state: absent, releasever: '1', lock_timeout: 120}",
    );
    project.rplay(RUN).succeeds().recaps("host1", "ignored=2");
}

/// The stand-in records its arguments, installs nothing and exits with 0.
fn stand_in(program: &str) {
    prepare(
        "host1",
        &format!(
            r#"rm -f /usr/bin/dnf /usr/bin/yum
            printf '#!/bin/sh\necho "$*" >>/srv/calls\n' >/usr/bin/{program}; chmod +x /usr/bin/{program}"#
        ),
    );
}

fn yum_is_not_believed_and_gets_its_own_options() {
    stand_in("yum");
    let project = play("\n    - yum: {name: [a, b], disable_excludes: all}");
    project.rplay(RUN).exits(2).prints("b was not installed");
    let call = "-y install --disableexcludes=all --setopt=clean_requirements_on_remove=0 \
        --setopt=skip_missing_names_on_install=0 a b\n";
    assert_eq!(read("/srv/calls"), call);
}

fn dnf5_gets_its_own_options() {
    stand_in("dnf5");
    prepare("host1", "ln -s dnf5 /usr/bin/dnf; echo 'Fedora release 41 (Forty One)' >/etc/redhat-release");
    let project = play(
        "
    - setup: {gather_subset: ['!all', '!min', pkg_mgr]}
    - assert: {that: ansible_pkg_mgr == 'dnf5'}
    - package: {name: a, disable_excludes: all, download_only: true, download_dir: /srv/rpms}",
    );
    project.rplay(RUN).succeeds();
    let call = "-y install --setopt=disable_excludes=* --setopt=clean_requirements_on_remove=0 --downloadonly \
        --setopt=destdir=/srv/rpms --setopt=localpkg_gpgcheck=1 a\n";
    assert_eq!(read("/srv/calls"), call);
}
