//! The cases that run with layers prove something only if rplay really meets the layers' programs.

use crate::support::{Project, Test, test};

pub const TESTS: &[Test] = &[test!(the_hosts_use_the_programs_of_the_layers)
    .in_lab("--hosts 1 --flavor nopython")
    .with_layers(&["bash", "bsdtar", "dnf", "doas"])];

fn the_hosts_use_the_programs_of_the_layers() {
    let project = Project::playbook(
        r#"
        - hosts: all
          gather_facts: false
          tasks:
            - shell: echo "${BASH_VERSION:+bash} $(tar --version | cut -d ' ' -f 1) $DOAS_USER $(id -un)"; test -x /usr/bin/dnf
              become: true
              register: seen
            - assert: {that: "seen.stdout == 'bash bsdtar deploy root'"}
        "#,
    );
    project.rplay("site.yml -i hosts -u deploy --become-method doas").succeeds().recaps("host1", "ok=2");
    project.rplay("site.yml -i hosts -u deploy --become-method sudo").recaps("host1", "ok=0");
}
