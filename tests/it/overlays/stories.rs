//! The installers in `playbooks/tower` and `playbooks/operator`, against a real Kubernetes API.

use crate::support::{Need, Project, Run, Test, repository, test};

pub const TESTS: &[Test] = &[
    test!(lint_lists_what_each_patch_matches),
    test!(tower_mounts_a_config_map).in_lab("--hosts 0").needs(&[Need::Peer("kube")]),
    test!(an_overlay_and_kustomize_give_the_same_deployment).in_lab("--hosts 0").needs(&[Need::Peer("kube")]),
];

fn lint_lists_what_each_patch_matches() {
    let folder = repository("playbooks/tower");
    let lint = |overlay: &str| {
        format!("cd '{}' && \"$RPLAY\" lint install.yml --overlay {overlay}", folder.display())
    };
    let project = Project::new()
        .file("wrong.yml", "{overlay: 1, patches: [{role: tower, task: Apply deployment, skip: true}]}");
    let listing = project.shell(&lint("minishift.yml")).succeeds().prints("Findings: 5 overlay");
    listing.prints("deployment.yml.j2:7").prints("inserts before the task \"Apply the deployment\"");
    project.shell(&lint("\"$OLDPWD/wrong.yml\"")).exits(2).prints("nearest: \"Apply the deployment\"");
}

pub fn with_cluster(project: Project) -> Project {
    let project = project.with_peers(&["kube"]).env("KUBE_TIMEOUT", "300");
    Run::of(project.command(repository("tests/lab/kube")).args(["up", "kube"])).succeeds();
    let config = project.path("kube/kubeconfig");
    project.env("KUBECONFIG", config)
}

fn cluster() -> Project {
    let project = Project::new();
    Run::of(project.command("cp").arg("-RL").arg(repository("playbooks")).arg(".")).succeeds();
    with_cluster(project)
}

fn tower_mounts_a_config_map() {
    let project = cluster();
    let install =
        "playbooks/tower/install.yml -i playbooks/tower/inventory --overlay playbooks/tower/minishift.yml";
    project
        .rplay(&format!("{install} --diff"))
        .succeeds()
        .never_says("example-key")
        .never_says("never reached");
    let get = |object: &str, path: &str| {
        project.shell(&format!("kubectl get -n tower {object} -o 'jsonpath=<{{{path}}}>'")).succeeds()
    };
    get("configmap/tower-secrets", ".data").prints(r#"<{"secret_key":"example-key"}>"#);
    get("secrets", ".items").prints("<[]>");
    let volume = r#"{"configMap":{"defaultMode":420,"items":[{"key":"secret_key","path":"SECRET_KEY"}],"name":"tower-secrets"},"name":"secret-key"}"#;
    get("deployment/tower", ".spec.template.spec.volumes")
        .prints(&format!(r#"<[{volume},{{"emptyDir":{{}},"name":"cache"}}]>"#));
    get("pod/tower-management", ".spec.volumes").prints(&format!("<[{volume}]>"));
    get("rolebinding/tower-anyuid", ".subjects[0].name").prints("<tower>");
    project.rplay(install).succeeds().recaps("localhost", "changed=0");
    Run::of(project.command("diff").arg("-r").arg(repository("playbooks/tower")).arg("playbooks/tower"))
        .succeeds();
}

fn an_overlay_and_kustomize_give_the_same_deployment() {
    let project = cluster();
    let deploy = |arguments: &str| {
        let script = format!(
            "set -e; cd playbooks/operator; \"$RPLAY\" -i inventory {arguments}
            kubectl get -n operator deployment/operator -o 'jsonpath={{.metadata.labels}}{{.spec}}' >../../spec
            kubectl delete -n operator deployment/operator"
        );
        project.shell(&script).succeeds();
        project.read("spec")
    };
    let patched = deploy("deploy.yml --overlay toleration.yml");
    assert!(patched.contains(r#""tolerations":[{"effect":"NoSchedule","key":"dedicated""#), "{patched}");
    assert_eq!(patched, deploy("kustomize.yml"));
    assert!(!deploy("deploy.yml").contains("tolerations"));
}
