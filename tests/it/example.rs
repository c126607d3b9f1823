//! The example installer in `playbooks/` and `roles/`.

use crate::support::{Need, Project, Run, Test, on_host, repository, test};

pub const TESTS: &[Test] = &[
    test!(installs_and_then_changes_nothing).needs(&[Need::Program("openssl")]),
    test!(a_switch_adds_the_service).needs(&[Need::Program("openssl")]),
    test!(needs_no_privileges).in_lab("--hosts 1"),
    test!(runs_over_ssh_without_python).in_lab("--hosts 2 --flavor nopython"),
    test!(kubernetes_accepts_the_manifests).in_lab("--hosts 0").needs(&[Need::Peer("kube")]),
];

const INSTALL: &str = "playbooks/install.yml -i playbooks/hosts";

fn example() -> Project {
    let project = Project::new();
    Run::of(project.command("cp").arg("-R").args(["playbooks", "roles"].map(repository)).arg(".")).succeeds();
    project
}

fn installs_and_then_changes_nothing() {
    let project = example();
    project.rplay(&format!("{INSTALL} --strict")).succeeds().recaps("node", "changed=2 skipped=1");
    let verify = "
        sed -n 's/^  client.crt: //p' node/manifests/secret.yml | openssl base64 -d -A >client.crt
        openssl verify -CAfile master/pki/ca.crt client.crt";
    project.shell(&format!("cd target/example {verify}")).succeeds().prints("client.crt: OK");
    assert!(!project.path("target/example/node/manifests/metrics.yml").exists());
    project.rplay(INSTALL).succeeds().recaps("master", "changed=0").recaps("node", "changed=0");
}

fn a_switch_adds_the_service() {
    let project = example();
    project
        .rplay(&format!("{INSTALL} -e broker_metrics=true"))
        .succeeds()
        .prints("metrics.yml for master, node");
    assert!(project.read("target/example/node/manifests/metrics.yml").ends_with("      port: 9090\n"));
}

fn needs_no_privileges() {
    let as_nobody = "setpriv --reuid nobody --regid nogroup --clear-groups env HOME=\"$PWD\"";
    let script = format!("cp \"$RPLAY\" rplay && chown -R nobody . && {as_nobody} ./rplay {INSTALL}");
    example().shell(&script).succeeds().recaps("node", "changed=2");
}

fn runs_over_ssh_without_python() {
    let inventory =
        "[masters]\nhost1\n[nodes]\nhost2\n[all:vars]\nansible_user=deploy\ninstall_dir=~/broker\n";
    let project = example().file("hosts", inventory);
    project.rplay("playbooks/install.yml -i hosts").succeeds();
    let secret =
        |host| std::fs::read(on_host(host, "/home/deploy/broker/manifests/secret.yml")).expect("the Secret");
    assert_eq!(secret("host1"), secret("host2"));
    assert!(!on_host("host2", "/home/deploy/broker/pki").exists());
    project.rplay("playbooks/install.yml -i hosts").recaps("host1", "changed=0").recaps("host2", "changed=0");
}

fn kubernetes_accepts_the_manifests() {
    let project = example().with_peers(&["kube"]).env("KUBECONFIG", "kube/kubeconfig");
    project.rplay(&format!("{INSTALL} -e broker_metrics=true")).succeeds();
    Run::of(project.command(repository("tests/lab/kube")).args(["up", "kube"])).succeeds();
    let applied = project.shell("kubectl apply -f target/example/node/manifests").succeeds();
    applied.prints("secret/broker-client created").prints("service/broker-metrics created");
}
