//! Every way that a manifest travels.

use super::stories::with_cluster;
use super::{installer, refuses_before_the_run, run};
use crate::support::{Need, Test, peer, test};

pub const TESTS: &[Test] = &[
    test!(a_static_manifest_is_patched_for_copy_and_for_the_file_lookup),
    test!(a_merge_into_a_file_of_variables_is_refused),
    test!(the_output_of_a_lookup_is_patched),
    test!(a_command_that_opens_a_patched_file_is_refused),
    test!(select_alone_needs_a_k8s_task),
    test!(k8s_gets_patched_objects_however_it_is_given_them)
        .in_lab("--hosts 0")
        .needs(&[Need::Peer("kube"), Need::Peer("ansible-full")]),
];

fn config_map(name: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: default}}\ndata: {{value: vendor}}\n"
    )
}

fn a_static_manifest_is_patched_for_copy_and_for_the_file_lookup() {
    let tasks = r#"
        - copy: {src: all/one.yml, dest: "{{ playbook_dir }}/alone"}
        - copy: {src: all, dest: "{{ playbook_dir }}/out/"}
        - copy: {content: "{{ lookup('file', 'all/one.yml') }}", dest: "{{ playbook_dir }}/looked-up"}
        "#;
    let patches = "
        - {role: app, file: files/all/one.yml, merge: {data: {value: '{{ inventory_hostname }}'}}}
        - {role: app, file: files/all/one.yml, append: {kind: Added}}";
    let project = installer(patches)
        .file("roles/app/tasks/main.yml", tasks)
        .file("roles/app/files/all/one.yml", &config_map("one"));
    run(&project, "--strict").succeeds().never_says("warning");
    for name in ["alone", "out/all/one.yml", "looked-up"] {
        assert!(project.read(name).contains("  value: local\n---\nkind: Added"), "{}", project.read(name));
    }
}

fn a_merge_into_a_file_of_variables_is_refused() {
    let project = installer("- {role: app, file: defaults/main.yml, merge: {a: 2}}")
        .file("roles/app/tasks/main.yml", "- debug: var=a")
        .file("roles/app/defaults/main.yml", "a: 1");
    refuses_before_the_run(&project).complains("which holds tasks or variables");
}

fn the_output_of_a_lookup_is_patched() {
    let tasks = r#"- copy: {content: "{{ lookup('pipe', 'echo [') }}\n{{ lookup('pipe', 'cat *.yaml') }}", dest: "{{ playbook_dir }}/out"}"#;
    let selecting = |name: &str| {
        installer(&format!("- {{lookup: pipe, select: {{kind: ConfigMap, name: '{name}'}}, merge: {{data: {{value: mine}}}}}}"))
            .file("roles/app/tasks/main.yml", tasks)
            .file("one.yaml", &format!("{}---\n{}", config_map("one"), config_map("two")))
    };
    let project = selecting("two");
    run(&project, "").succeeds().never_says("warning");
    assert!(
        project.read("out").starts_with(&format!("[\n{}---", config_map("one")))
            && project.read("out").contains("value: mine")
    );
    run(&selecting("too"), "")
        .exits(4)
        .complains("finds no ConfigMap named `too`")
        .complains("nearest: ConfigMap `two`");
    run(&selecting("*"), "").exits(2).complains("should match once, but matches 2 times");
}

fn a_command_that_opens_a_patched_file_is_refused() {
    let project = |task: &str| {
        installer("- {file: config/base/one.yml, merge: {data: {value: mine}}}")
            .file("hosts", "local ansible_connection=local")
            .file("roles/app/tasks/main.yml", task)
            .file("roles/app/tasks/inner.yml", "- shell: cat config/base/one.yml >out")
            .file("config/base/one.yml", &config_map("one"))
            .file("config/base/kustomization.yaml", "resources: [one.yml]")
            .file("config/top/kustomization.yaml", "resources: [../base]")
    };
    for task in [
        "- command: cat {{ playbook_dir }}/config/base/one.yml",
        "- shell: cd config && ls top",
        "- command: cat one.yml chdir=config/base",
        "- {command: cat config/base/one.yml, delegate_to: '::1'}",
        "- debug: {msg: \"{{ lookup('pipe', 'cat config/base/one.yml') }}\"}",
    ] {
        refuses_before_the_run(&project(task)).complains("one.yml unpatched").complains("overlay export");
    }
    let included = project("- include_tasks: inner.yml");
    run(&included, "").exits(2).complains("one.yml unpatched");
    assert!(!included.path("out").exists());
    run(&project("- {command: cat config/base/one.yml, when: 1 == 2}"), "")
        .succeeds()
        .complains("one.yml unpatched");
    run(&project("- command: ls ./config"), "").exits(4).complains("one.yml unpatched");
    run(&project("- command: ls {{ playbook_dir }}"), "").succeeds().never_says("unpatched");
}

fn select_alone_needs_a_k8s_task() {
    let project =
        installer("- {select: {kind: Pod}, merge: {a: 1}}").file("roles/app/tasks/main.yml", "- ping:");
    refuses_before_the_run(&project).complains("no task hands an object to `k8s`");
}

fn k8s_gets_patched_objects_however_it_is_given_them() {
    let playbook = r#"
        - hosts: localhost
          gather_facts: false
          collections: [kubernetes.core]
          tasks:
            - k8s: {template: [{path: a.j2, variable_start_string: "[[", variable_end_string: "]]"}, empty.j2]}
            - k8s: {template: empty.j2}
            - kubernetes.core.k8s: {src: b.yml}
            - k8s: {definition: "{{ lookup('kubernetes.core.kustomize', dir='config/top') }}"}
            - k8s: {kind: ConfigMap, name: d, namespace: default, definition: {data: {value: vendor}}}
            - k8s: {resource_definition: {apiVersion: v1, kind: List, items: ["{{ lookup('file', 'e.yml') | from_yaml }}"]}}
        "#;
    let patches = "
        - {template: a.j2, merge: {data: {value: mine}}}
        - {file: files/b.yml, replace: vendor, with: mine}
        - {file: config/base/c.yml, merge: {data: {value: mine}}}
        - {select: {kind: ConfigMap, name: [d, e]}, count: 2, merge: {data: {value: mine}}}
        - {select: {kind: ConfigMap}, count: 5, merge: {data: {seen: '{{ overlay_document.data.value }}'}}}";
    let project = with_cluster(installer(patches))
        .env("RPLAY_PYTHON", peer("ansible-full").join("python"))
        .file("site.yml", playbook)
        .file("templates/a.j2", &config_map("[[ 'a' ]]"))
        .file("templates/empty.j2", "{# nothing #}\n")
        .file("files/b.yml", &config_map("b"))
        .file("files/e.yml", &config_map("e"))
        .file("config/base/c.yml", &config_map("c"))
        .file("config/base/kustomization.yaml", "resources: [c.yml]")
        .file("config/top/kustomization.yaml", "resources: [../base]");
    let shown = project.rplay("overlay show site.yml --overlay overlay.yml").succeeds();
    assert_eq!(shown.stdout.matches("+  seen: mine").count(), 5, "{}", shown.stdout);
    run(&project, "--strict").succeeds().recaps("localhost", "changed=5");
    project
        .shell("kubectl get configmap a b c d e -o 'jsonpath=<{.items[*].data.seen}>'")
        .succeeds()
        .prints("<mine mine mine mine mine>");
}
