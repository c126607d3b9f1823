//! Modules and plugins of the community's collections, against the real things that they manage.

use std::fs;

use crate::support::{Need, Project, Run, Test, on_host, repository, test};

const FULL: Need = Need::Peer("ansible-full");

pub const TESTS: &[Test] = &[
    test!(manages_kubernetes).in_lab("--hosts 0").needs(&[FULL, Need::Peer("kube")]),
    test!(makes_a_private_key).in_lab("--hosts 1").needs(&[FULL]),
    test!(synchronizes_folders).in_lab("--hosts 1").needs(&[FULL, Need::Program("rsync")]),
];

const KUBERNETES: &str = r#"
    - hosts: localhost
      gather_facts: false
      vars: {team: blue, title: "{{ team }} team"}
      module_defaults:
        group/kubernetes.core.k8s: {kubeconfig: kube/kubeconfig}
      tasks:
        - kubernetes.core.k8s: {kind: Namespace, name: shop}
        - kubernetes.core.k8s: {template: map.yml.j2, kind: ConfigMap, namespace: shop}
        - kubernetes.core.k8s:
            definition: "{{ lookup('kubernetes.core.kustomize', dir='overlay') }}"
        - kubernetes.core.helm:
            {name: till, chart_ref: ./chart, namespace: shop, kubeconfig: kube/kubeconfig, values: {word: "{{ team }}"}}
        - kubernetes.core.k8s_info: {kind: ConfigMap, namespace: shop}
          register: found
        - assert:
            that: >-
              dict(found.resources | map(attribute='metadata.name') | zip(found.resources | map(attribute='data.word')))
              == {'templated': 'blue team', 'my-base': 'plain', 'till': 'blue'}
    "#;

fn manages_kubernetes() {
    let map = |name: &str, word: &str| {
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  word: {word}\n")
    };
    let project = Project::playbook(KUBERNETES)
        .file("templates/map.yml.j2", &map("templated", "{{ title }}"))
        .file("overlay/map.yml", &map("base", "plain"))
        .file("overlay/kustomization.yaml", "namespace: shop\nnamePrefix: my-\nresources: [map.yml]\n")
        .file("chart/Chart.yaml", "apiVersion: v2\nname: till\nversion: 1.0.0\n")
        .file("chart/templates/map.yaml", &map("{{ .Release.Name }}", "{{ .Values.word }}"))
        .with_peers(&["ansible-full", "kube"]);
    Run::of(project.command(repository("tests/lab/kube")).args(["up", "kube"])).succeeds();
    project.rplay("site.yml").succeeds().recaps("localhost", "ok=6 changed=4");
    project.rplay("site.yml").succeeds().recaps("localhost", "ok=6 changed=0");
}

fn makes_a_private_key() {
    let playbook = "
        - hosts: all
          gather_facts: false
          remote_user: deploy
          become: true
          tasks:
            - community.crypto.openssl_privatekey: {path: /srv/key.pem, type: Ed25519, owner: app}";
    let project = Project::playbook(playbook).with_peers(&["ansible-full"]);
    project.rplay("site.yml -i hosts --check").succeeds().recaps("host1", "changed=1");
    assert!(!on_host("host1", "/srv/key.pem").exists());
    project.rplay("site.yml -i hosts").succeeds().recaps("host1", "changed=1");
    project.shell("ssh host1 openssl pkey -in /srv/key.pem -noout -text").succeeds().prints("ED25519");
    project.rplay("site.yml -i hosts").succeeds().recaps("host1", "changed=0");
}

/// `_substitute_controller` is not built in, so it hands these tasks to Ansible's own action plugin.
fn synchronizes_folders() {
    let playbook = "{hosts: all, gather_facts: false, remote_user: deploy, become: true, roles: [site]}";
    let tasks = "
        - ansible.posix.synchronize: {src: pages/, dest: /srv/pages, delete: true, _substitute_controller: false}
        - synchronize: {_substitute_controller: false, mode: pull, src: /srv/pages/, dest: '{{ playbook_dir }}/back'}";
    let project = Project::playbook(&format!("- {playbook}"))
        .file("roles/site/tasks/main.yml", tasks)
        .file("roles/site/files/pages/index.html", "hello\n")
        .with_peers(&["ansible-full"]);
    project.rplay("site.yml -i hosts").succeeds().recaps("host1", "changed=2");
    assert_eq!(fs::read(on_host("host1", "/srv/pages/index.html")).expect("the page"), b"hello\n");
    assert_eq!(project.read("back/index.html"), "hello\n");
    project.rplay("site.yml -i hosts").succeeds().recaps("host1", "changed=0");
}
