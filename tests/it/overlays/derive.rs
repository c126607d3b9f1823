//! `rplay overlay from`.

use crate::support::{Project, Run, Test, test};

pub const TESTS: &[Test] = &[
    test!(edits_become_patches_that_fit_the_next_release),
    test!(an_edit_among_conditional_lines_is_patched_as_text),
    test!(an_edit_that_no_overlay_can_make_is_an_error),
];

const TASKS: &str = r#"
- name: Render
  template: src=app.yml.j2 dest={{ out }}/app.yml
- debug: {msg: unnamed}
- block:
    - name: Wait
      fail:
    - name: Configure
      template: {src: app.conf.j2, dest: "{{ out }}/app.conf"}
"#;

const MANIFEST: &str = "kind: Service
metadata:
  name: {{ app }}
---
kind: StatefulSet
metadata:
  name: {{ app }}
spec:
  template:
    spec:
      args:
        - serve
{% if verbose %}
        - -v
{% endif %}
      volumes:
        - name: {{ app }}-key
          secret:
            secretName: {{ app }}
";

fn vendor(project: Project, folder: &str, tasks: &str, manifest: &str) -> Project {
    project
        .file(&format!("{folder}/site.yml"), "- {hosts: all, gather_facts: false, roles: [app]}")
        .file(&format!("{folder}/roles/app/tasks/main.yml"), tasks)
        .file(&format!("{folder}/roles/app/defaults/main.yml"), "app: web\nverbose: true\nmode: '288'\n")
        .file(&format!("{folder}/roles/app/templates/app.yml.j2"), manifest)
        .file(&format!("{folder}/roles/app/templates/app.conf.j2"), "[a]\nport = 80\n[b]\nport = 80\n")
}

fn edited(tasks: &str, manifest: &str) -> Project {
    vendor(vendor(Project::playbook("[]"), "old", TASKS, MANIFEST), "new", tasks, manifest)
}

fn derive(project: &Project) -> Run {
    project.shell("\"$RPLAY\" overlay from old new >overlay.yml; code=$?; cat overlay.yml; exit $code")
}

/// What a run prints with `debug`, and the files that it writes, with the manifests parsed.
fn results(project: &Project, arguments: &str) -> String {
    let parse = "adhoc local -i hosts -m debug -a '{\"msg\": \"{{ lookup(\\\"file\\\", \\\"out/app.yml\\\") | from_yaml_all }}\"}'";
    let script = format!(
        "set -e; rm -rf out; mkdir out; \"$RPLAY\" {arguments} -i hosts -e out=$PWD/out --strict >log
        grep '\"msg\"' log || :; cat out/app.conf; \"$RPLAY\" {parse}"
    );
    project.shell(&script).succeeds().stdout
}

fn edits_become_patches_that_fit_the_next_release() {
    let tasks = TASKS
        .replace(
            "dest={{ out }}/app.yml",
            "dest={{ out }}/app.yml mode=0600\n  diff: false\n- include_tasks: mine.yml",
        )
        .replace("unnamed", "mine")
        .replace("    - name: Wait\n      fail:\n", "");
    let manifest = MANIFEST.replace(
        "secret:\n            secretName: {{ app }}",
        "configMap:\n            name: {{ app }}\n            defaultMode: {{ mode }}",
    );
    let project = edited(&tasks, &format!("{manifest}---\nkind: Route\n"))
        .file("new/roles/app/tasks/mine.yml", "- debug: {msg: '{{ app }}'}\n")
        .file("new/roles/app/templates/app.conf.j2", "[a]\r\nport = 80\r\n[b]\r\nport = 81\r\n")
        .file("new/site.yml~", "left by an editor");
    derive(&project)
        .succeeds()
        .prints("task: Render\n  after:")
        .prints("task: Render\n  set:")
        .prints("task: Wait\n  skip: true")
        .prints("secret: null")
        .prints("append:")
        .never_says("tasks/main.yml");
    assert_eq!(project.read("overlay.yml").matches("with:").count(), 1);
    let project = project.file("new/roles/app/templates/app.conf.j2", "[a]\nport = 80\n[b]\nport = 81\n");
    let wanted = results(&project, "new/site.yml");
    assert_eq!(results(&project, "old/site.yml --overlay overlay.yml"), wanted);
    let next = MANIFEST.replace("StatefulSet", "Deployment").replace("    spec:\n", "    spec:   # moved\n");
    let project = vendor(project, "next", &format!("- ping:{TASKS}"), &next);
    assert_eq!(
        results(&project, "next/site.yml --overlay overlay.yml"),
        wanted.replace("StatefulSet", "Deployment")
    );
}

fn an_edit_among_conditional_lines_is_patched_as_text() {
    let tasks = TASKS.replace("fail:", "ping:");
    for manifest in [MANIFEST.replace("- -v", "- -vv"), MANIFEST.replace("- serve", "- run")] {
        let project = edited(&tasks, &manifest);
        derive(&project).succeeds().prints("with:").never_says("merge:");
        for flags in ["-e '{verbose: true}'", "-e '{verbose: false}'"] {
            let patched = results(&project, &format!("old/site.yml --overlay overlay.yml {flags}"));
            assert_eq!(patched, results(&project, &format!("new/site.yml {flags}")));
        }
    }
}

fn an_edit_that_no_overlay_can_make_is_an_error() {
    let project = edited(TASKS, MANIFEST);
    derive(&project).succeeds().prints("patches: []");
    project
        .shell("rm new/roles/app/templates/app.conf.j2; chmod +x new/site.yml; printf '\\377' >new/logo")
        .succeeds();
    derive(&project)
        .exits(1)
        .complains("app.conf.j2 was removed")
        .complains("site.yml differs")
        .complains("logo is not UTF-8");
}
