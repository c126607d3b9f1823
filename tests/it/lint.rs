//! `rplay lint`. In these projects, `# BUG` marks exactly the lines that read on the wrong machine.

use serde_json::Value;

use crate::support::{Need, Project, Test, test};

pub const TESTS: &[Test] = &[
    test!(follows_aliases_loops_and_nested_braces_in_a_role),
    test!(follows_registered_paths_into_templates),
    test!(knows_every_reader),
    test!(is_quiet_when_the_controller_has_the_file),
    test!(follows_delegation_includes_and_run_time_groups),
    test!(finds_the_reverse),
    test!(finds_guards_delegated_variables_and_a_machines_own_files),
    test!(blames_the_side_that_is_wrong),
    test!(needs_no_inventory_whatever_the_settings_say),
    test!(groups_repeats_and_lists_them_for_one_rule),
    test!(notes_values_that_need_python),
    test!(passes_over_what_the_given_facts_rule_out),
    test!(a_local_inventory_has_one_machine),
    test!(lists_old_syntax_and_unknown_names_and_goes_on).needs(&[Need::Peer("ansible-2.21")]),
    test!(without_ansible_any_filter_may_be_the_projects),
    test!(names_both_places_in_every_format),
    test!(ends_on_playbooks_that_never_would),
];

fn findings(project: &Project, flags: &str) -> Vec<Value> {
    project.rplay(&format!("lint site.yml {flags} --format json >found"));
    let report: Value = serde_json::from_str(&project.read("found")).expect("JSON");
    report["findings"].as_array().expect("findings").clone()
}

fn check(flags: &str, files: &[(&str, &str)]) {
    let project = files.iter().fold(Project::new(), |project, (name, text)| project.file(name, text));
    let marked = |name: &str| {
        let lines = project.read(name).lines().map(|line| line.contains("# BUG")).collect::<Vec<_>>();
        (1..)
            .zip(lines)
            .filter(|(_, marked)| *marked)
            .map(|(line, _)| format!("{name}:{line}"))
            .collect::<Vec<_>>()
    };
    let mut expected: Vec<_> = files.iter().flat_map(|(name, _)| marked(name)).collect();
    let all = findings(&project, flags);
    let place = |at: &Value| format!("{}:{}", at["file"].as_str().unwrap_or_default(), at["line"]);
    let faults =
        all.iter().filter(|finding| finding["rule"] == "wrong-machine" || finding["rule"] == "invalid");
    let mut found: Vec<_> = faults.map(|finding| place(&finding["location"])).collect();
    expected.sort();
    found.sort();
    assert_eq!(found, expected, "{all:#?}");
}

fn follows_aliases_loops_and_nested_braces_in_a_role() {
    let tasks = r#"
        - when: broker_dir is undefined
          block:
            - command: "{{ item.run }}"
              args: {creates: "{{ item.makes }}"}
              with_items:
                - {run: make-ca, makes: "{{ cluster.base }}/broker/ca.pem"}
                - {run: make-key, makes: "{{ cluster.base }}/broker/{{ key_name }}"}
            - set_fact: broker_dir="{{ cluster.base }}/broker"
        - set_fact:
            ca: "{{ lookup('file', '{{ broker_dir }}/ca.pem') }}"  # BUG
            key: "{{ lookup('file', [broker_dir, 'client.key'] | path_join) }}"  # BUG
            same: "{{ lookup('file', '%s/broker/ca.pem' % cluster['base']) }}"  # BUG
            other: "{{ lookup('file', broker_dir ~ '/other.pem') }}"
        - debug: var=lazy"#;
    let defaults = "key_name: client.key\nlazy: \"{{ lookup('file', broker_dir + '/ca.pem') }}\"  # BUG";
    let site = "- {hosts: first_master, roles: [broker]}";
    check(
        "",
        &[
            ("site.yml", site),
            ("roles/broker/tasks/main.yml", tasks),
            ("roles/broker/defaults/main.yml", defaults),
        ],
    );
}

fn follows_registered_paths_into_templates() {
    let site = r#"
        - hosts: all
          tasks:
            - {tempfile: {state: directory}, register: scratch}
            - {command: mktemp -d, register: made}
            - {find: {paths: /etc}, register: listed}
            - set_fact: {"{{ item }}": "{{ lookup('template', item + '.j2') }}"}
              loop: [secret]
            - debug: msg="{{ lookup('file', item.path) }}"  # BUG
              loop: "{{ listed.files }}"
            - {tempfile: {}, register: scratch, delegate_to: localhost}
            - debug: msg="{{ lookup('file', scratch.path) }}""#;
    let secret = "
        {% set folder = scratch.path %}
        crt: {{ lookup('file', folder + '/server.crt') | b64encode }} # BUG
        {% include 'more.j2' %}";
    let more =
        "{% for name in ['a', 'b'] %}\n{{ lookup('file', made.stdout ~ '/' ~ name) }} # BUG\n{% endfor %}";
    check("", &[("site.yml", site), ("templates/secret.j2", secret), ("templates/more.j2", more)]);
}

fn knows_every_reader() {
    let site = r#"
        - hosts: all
          tasks:
            - debug: msg="{{ lookup('file', '/srv/later') }}"  # BUG
            - shell: hostname > /srv/later
            - file: path=/srv/app state=directory
            - get_url: url=https://example.test/app.tgz dest=/tmp/
            - unarchive: src=/tmp/app.tgz dest=/opt  # BUG
            - unarchive: src=/tmp/app.tgz dest=/opt remote_src=yes
            - copy: src=/opt/app/bin dest=/usr/bin/app  # BUG
            - template: src=/srv/app/a.j2 dest=/etc/a  # BUG
            - script: /srv/app/run.sh --now  # BUG
            - include_vars: /srv/app/vars.yml  # BUG
            - {ping: , when: "'/srv/app/flag' is exists"}  # BUG
            - debug: msg="{{ lookup('ini', 'port', file='/srv/app/a.ini') }}"  # BUG
            - {debug: var=item, with_file: [/srv/app/a]}  # BUG
            - {debug: var=item, with_fileglob: "/srv/app/*.pem"}  # BUG
            - {replace: {path: "{{ item }}", regexp: a}, loop: "{{ query('fileglob', '/etc/sources') }}"}  # BUG
            - stat: path=/var/db/VERSION
            - debug: msg="{{ lookup('file', '/var/db/VERSION') }}"  # BUG"#;
    check("", &[("site.yml", site)]);
}

fn is_quiet_when_the_controller_has_the_file() {
    let site = r#"
        - hosts: localhost
          tasks:
            - command: openssl genrsa -out /pki/local.key
            - debug: msg="{{ lookup('file', '/pki/local.key') }}"
        - hosts: all
          tasks:
            - file: path={{ item }} state=directory
              loop: [/pki, /tmp, ~/.ssh, /srv/shared, "{{ playbook_dir }}/files"]
            - copy: src=/pki/local.key dest=/etc/key
            - command: openssl genrsa -out /pki/remote.key
            - fetch: src=/pki/remote.key dest=/pki/ flat=yes
            - copy: src=/pki/remote.key dest=/etc/key
            - copy: src=/srv/shared/a dest=/srv/shared/a
            - copy: src={{ playbook_dir }}/files/shipped dest=/etc/shipped
            - debug: msg="{{ lookup('file', '/tmp/mine', '~/.ssh/id.pub', '/no/writer', 'shipped') }}"
            - copy: {src: "{{ one.src | default(omit) }}", dest: "{{ one.dest | default(omit) }}"}
            - copy: {src: "{{ two.src | default(omit) }}", dest: "{{ two.dest | default(omit) }}"}
            - shell: date > /srv/nfs
            # rplay: allow wrong-machine
            - name: Silenced at the task
              debug: msg="{{ lookup('file', '/srv/nfs') }}"
            - debug: msg="{{ lookup('file', '/srv/nfs') }}"  # rplay: allow wrong-machine
            - debug: msg="{{ lookup('file', '/srv/nfs') }}"  # BUG, rplay: allow old-syntax
            - fetch: src=/srv/nfs dest=/srv/nfs flat=yes
            - shell: date > /data/nested
            - fetch: src=/data/nested dest=/data
            - debug: msg="{{ lookup('file', '/data/nested') }}"  # BUG"#;
    check("", &[("site.yml", site), ("files/shipped", "")]);
}

fn follows_delegation_includes_and_run_time_groups() {
    let site = r#"
        - hosts: localhost
          tasks:
            - add_host: name=new groups=made
            - block: [import_tasks: make.yml]
              delegate_to: "{{ groups.made[0] }}"
              vars: {file: /srv/delegated}
        - hosts: made
          tasks:
            - include_tasks: {file: make.yml, apply: {delegate_to: localhost}}
              vars: {file: /srv/local}
            - include_tasks: "on-{{ ansible_os_family }}.yml"
            - include_tasks: "{{ {'a': 'make.yml', 'b': 'other.yml'}[switch] }}"
              vars: {switch: a, file: /srv/a}
            - debug: msg="{{ lookup('file', '/srv/other') }}"  # BUG
            - debug: msg="{{ lookup('file', '/srv/delegated') }}"  # BUG
            - debug: msg="{{ lookup('file', '/srv/local') }}"
            - debug: msg="{{ lookup('file', '/srv/debian') }}"  # BUG"#;
    let make = "- copy: content=x dest={{ file }}";
    check(
        "-i hosts",
        &[
            ("site.yml", site),
            ("make.yml", make),
            ("other.yml", "- shell: id >/srv/other"),
            ("on-Debian.yml", "- shell: id >/srv/debian"),
        ],
    );
}

fn finds_the_reverse() {
    let site = r#"
        - hosts: all
          tasks:
            - local_action: copy content=x dest=/srv/{{ item }}
              loop: [kept, sent]
            - copy: src=/srv/sent dest=/srv/sent
            - slurp: src=/srv/kept  # BUG
            - slurp: src=/srv/sent
            - stat: path={{ playbook_dir }}/site.yml  # BUG
            - slurp: src=hosts  # BUG
            - {stat: path=/srv/kept, delegate_to: localhost}
            - stat: path=/etc/passwd"#;
    check("", &[("site.yml", site)]);
}

fn finds_guards_delegated_variables_and_a_machines_own_files() {
    let site = r#"
        - hosts: all
          vars: {dir: /etc}
          tasks:
            - copy: {content: x, dest: "/etc/{{ item }}.pwd"}
              loop: [db, admin]
              when: not ('/etc/' ~ item ~ '.pwd') is exists  # BUG
            - shell: htpasswd -ci {{ dir }}/users me
              when: not '{{ dir }}/users'|exists  # BUG
            - {copy: src=/etc/mine dest=/etc/mine, when: "'/etc/mine' is exists"}
            - {fetch: src=/etc/once dest=/etc/once flat=yes, when: "'/etc/once' is not exists"}
            - {include_vars: /srv/facts.yml, delegate_to: other}  # BUG
            - {include_vars: /srv/facts.yml, delegate_to: localhost}
            - {include_vars: facts.yml, delegate_to: other}
            - copy: src=/etc/yum.conf dest=/tmp/yum.conf  # BUG
            - copy: src=/etc/fstab dest=/etc/fstab
            - {ping: , when: "'/var/run/reboot-required' is file"}  # BUG
            - debug: msg="{{ lookup('file', '/etc/os-release') }}"  # BUG
            - {debug: "msg={{ lookup('file', '/etc/os-release') }}", delegate_to: localhost}
            - debug: msg="{{ lookup('file', '/proc/sys/kernel/random/uuid', '/etc/hosts') }}""#;
    check("", &[("site.yml", site)]);
}

fn blames_the_side_that_is_wrong() {
    let site = r#"
        - hosts: all
          vars: {bundle: "{{ lookup('env', 'CA_BUNDLE') }}", app: "{{ lookup('env', 'APP') }}"}
          tasks:
            - slurp: src={{ bundle }}  # BUG
            - copy: src={{ bundle }} dest=/srv/ca.pem
            - stat: path={{ app }}/only-looked-for
            - shell: id > {{ app }}/made
            - copy: src={{ app }}/made dest=/srv/made  # BUG
            - unarchive: src=/srv/tools-1.2.tgz dest=/tmp remote_src=yes
            - openssh_keypair: path=/srv/deploy_key
            - authorized_key: user=app key="{{ lookup('file', '/srv/deploy_key.pub') }}"  # BUG
            - copy: src=/tmp/licence.key dest=/srv/licence.key
            - copy: src=/tmp/tools-1.2/tool dest=/usr/bin/tool  # BUG"#;
    check("", &[("site.yml", site)]);
}

fn needs_no_inventory_whatever_the_settings_say() {
    let settings =
        "[defaults]\ninventory = gone\n[inventory]\nunparsed_is_failed = true\nany_unparsed_is_failed = true";
    let project = Project::playbook("- {hosts: masters, tasks: [ping: ]}").file("ansible.cfg", settings);
    project.rplay("lint site.yml").succeeds().prints("No findings");
    project.rplay("lint site.yml -i gone").complains("gone").never_says("No findings");
}

fn groups_repeats_and_lists_them_for_one_rule() {
    let tasks = "\n        - {ping: , sudo: yes}".repeat(10);
    let project = Project::playbook(&format!("{SIMPLE}{tasks}"));
    let all = project.rplay("lint site.yml").exits(2).prints("and 6 more, which `--only old-syntax` lists");
    all.never_says("site.yml:14").prints("Findings: 1 wrong-machine, 10 old-syntax");
    project
        .rplay("lint site.yml --only old-syntax")
        .exits(2)
        .prints("site.yml:14")
        .never_says("wrong-machine");
    assert_eq!(findings(&project, "--only wrong-machine").len(), 1);
    project.rplay("lint missing.yml --only wrong-machine").exits(2).prints("error[invalid]");
}

fn notes_values_that_need_python() {
    let site = r#"
        - hosts: all
          vars: {archive: "ppa:example/stable"}
          tasks:
            - apt_repository: repo={{ archive }}
            - apt_repository: {repo: deb http://example.test stable main}
            - user: name=a local=no
            - group: name=a local=yes
            - {command: sleep 1, async: 9}
            - {apt: name=a, async: 9}"#;
    let found = findings(&Project::playbook(site), "--only needs-python");
    let messages: Vec<_> = found.iter().map(|finding| &finding["message"]).collect();
    assert_eq!(
        messages,
        [
            "`repo: ppa:` of `apt_repository` is not built in",
            "`local: true` of `group` is not built in",
            "`async` on `apt` needs Python and ansible-core"
        ]
    );
}

fn passes_over_what_the_given_facts_rule_out() {
    let site = r#"
        - hosts: all
          vars: {wanted: false}
          tasks:
            - {never_1: , when: ansible_os_family == 'Archlinux'}
            - {never_2: , when: [unknown, "(ansible_facts['os_family'] | lower) in ['suse']"]}
            - {never_3: , when: "unknown and not (ansible_facts.lsb.id.startswith('Deb') or unknown)"}
            - {block: [never_4: ], when: ansible_distribution_major_version | int < 9}
            - {never_6: , when: "unknown and ansible_os_family not in ['Debian', 'RedHat']"}
            - {maybe_0: , when: "ansible_os_family is not match('Suse')"}
            - include_tasks: "{{ ansible_os_family }}.yml"
            - {maybe_1: , when: ansible_os_family == 'Archlinux' or unknown}
            - {maybe_2: , when: wanted}
            - {maybe_3: , when: ansible_facts.packages is defined}
            - {maybe_4: , when: "'packages' in ansible_facts"}
            - {maybe_5: , when: ansible_os_family is undefined}
            - {maybe_6: , when: ansible_os_family == 'Suse', vars: {ansible_os_family: "{{ chosen }}"}}
            - {maybe_7: , when: "ansible_os_family == lookup('env', 'FAMILY')"}
            - {maybe_8: , when: 50 | random > 100}
        - hosts: localhost
          tasks:
            - {maybe_9: , when: ansible_os_family == 'Darwin'}"#;
    let project = Project::playbook(site)
        .file("Debian.yml", "- debian_1:")
        .file("RedHat.yml", "- redhat_1:")
        .file("Suse.yml", "- never_5:")
        .file(
            "debian.yml",
            "\u{feff}os_family: Debian\r\nlsb: {id: Debian}\r\ndistribution_major_version: '12'\r\n",
        )
        .file("rhel.json", r#"{"ansible_facts": {"ansible_os_family": "RedHat"}}"#)
        .file("list.yml", "[Debian]");
    let named = |flags: &str, prefix: &str| {
        let found = findings(&project, flags);
        found.iter().filter(|finding| finding["message"].to_string().contains(prefix)).count()
    };
    let counts = |flags| ["never_", "maybe_", "debian_", "redhat_"].map(|prefix| named(flags, prefix));
    assert_eq!(counts(""), [6, 10, 1, 1]);
    assert_eq!(counts("--facts debian.yml"), [0, 10, 1, 0]);
    // The second file leaves out the facts that two of the conditions read.
    assert_eq!(counts("--facts debian.yml --facts rhel.json"), [2, 10, 1, 1]);
    project.rplay("lint site.yml --facts list.yml").complains("list.yml is not a mapping of facts");
}

const SIMPLE: &str = r#"
    - hosts: all
      tasks:
        - {name: Make it, shell: id > /srv/made}
        - debug: msg="{{ lookup('file', '/srv/made') }}""#;

fn a_local_inventory_has_one_machine() {
    let project = Project::playbook(SIMPLE);
    project.rplay("lint site.yml -i hosts").succeeds().prints("No findings");
    project.rplay("lint site.yml -i far, -c local").succeeds();
    project.rplay("lint site.yml -i hosts -i far,").exits(2);
}

fn lists_old_syntax_and_unknown_names_and_goes_on() {
    let site = r#"
        - hosts: all
          sudo: yes
          tasks:
            - no_such_module: dest=/srv/made
            - command: id warn=no
            - {debug: {msg: "{{ 1 | uper }}"}, when: result | failed}
            - debug: msg="{{ lookup('file', '/srv/made') | mine }}""#;
    let filters = "class FilterModule:\n    def filters(self):\n        return {'mine': repr}\n";
    let project =
        Project::playbook(site).file("filter_plugins/mine.py", filters).with_peers(&["ansible-2.21"]);
    let summary = |finding: &Value| {
        format!("{} {}", finding["location"]["line"], finding["rule"].as_str().unwrap_or_default())
    };
    let found: Vec<_> = findings(&project, "").iter().map(summary).collect();
    let expected = [
        "7 needs-python",
        "2 old-syntax",
        "5 old-syntax",
        "6 old-syntax",
        "4 unknown-name",
        "6 unknown-name",
        "7 wrong-machine",
    ];
    assert_eq!(found, expected);
    project.rplay("lint site.yml --skip old-syntax,unknown-name,wrong-machine").succeeds();
}

fn without_ansible_any_filter_may_be_the_projects() {
    let project = Project::playbook("- {hosts: all, tasks: [debug: {msg: '{{ 1 | mine }}'}]}");
    let project = project.env("RPLAY_PYTHON", "/bin/false");
    project.rplay("lint site.yml").exits(2).prints("1 unknown-name");
    project.file("filter_plugins/own.py", "").rplay("lint site.yml").succeeds().prints("1 needs-python");
}

fn names_both_places_in_every_format() {
    let project = Project::playbook(SIMPLE);
    let text = project.rplay("lint site.yml").exits(2).prints("error[wrong-machine]").prints("site.yml:4");
    text.prints("\"Make it\", site.yml:3").prints("slurp: {src: \"/srv/made\"}");
    assert_eq!(findings(&project, "")[0]["related"][0]["location"]["line"], 3);
    project.rplay("lint site.yml --format sarif >sarif").exits(2);
    let sarif: Value = serde_json::from_str(&project.read("sarif")).expect("JSON");
    let line = |places: &str| {
        sarif["runs"][0]["results"][0][places][0]["physicalLocation"]["region"]["startLine"].clone()
    };
    assert_eq!((line("locations"), line("relatedLocations")), (4.into(), 3.into()));
}

fn ends_on_playbooks_that_never_would() {
    let doubling: String =
        (1..60).map(|n| format!("v{n}: \"{{{{ v{0} }}}}{{{{ v{0} }}}}\"\n", n - 1)).collect();
    let nesting: String = (1..60).map(|n| format!("l{n}: \"{{{{ [l{0}, l{0}] }}}}\"\n", n - 1)).collect();
    let site = "- {hosts: all, vars: {a: '{{ b }}', b: '{{ a }}'}, tasks: [include_tasks: again.yml]}";
    let again = "- template: src=self.j2 dest={{ a }}{{ v30 }}{{ l30 | first }}\n- include_tasks: again.yml";
    let variables = doubling + &nesting;
    check(
        "",
        &[
            ("site.yml", site),
            ("again.yml", again),
            ("self.j2", "{% include 'self.j2' %}"),
            ("group_vars/all.yml", &variables),
        ],
    );
}
