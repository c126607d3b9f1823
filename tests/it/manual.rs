//! Shell completions and man pages.

use crate::support::{Need, Project, Test, test};

pub const TESTS: &[Test] = &[
    test!(bash_completes_flags).needs(&[Need::Program("bash")]),
    test!(fish_and_zsh_load_their_completions).needs(&[Need::Program("fish"), Need::Program("zsh")]),
    test!(every_command_has_a_man_page),
];

fn bash_completes_flags() {
    let complete = "
        . <(\"$RPLAY\" completions bash)
        COMP_WORDS=(rplay --list-h) COMP_CWORD=1
        _rplay rplay --list-h rplay
        echo \"${COMPREPLY[@]}\"
    ";
    Project::new().file("complete", complete).shell("bash complete").succeeds().prints("--list-hosts\n");
}

fn fish_and_zsh_load_their_completions() {
    let project = Project::new();
    project.rplay("completions fish >rplay.fish").succeeds();
    project
        .shell("fish -c 'source rplay.fish; complete -C \"rplay explain --show\"'")
        .prints("--show-vaulted");
    project
        .shell("\"$RPLAY\" completions zsh >_rplay && zsh -n _rplay && cat _rplay")
        .succeeds()
        .prints("--live");
}

fn every_command_has_a_man_page() {
    let project = Project::new();
    project.rplay("manual").succeeds().prints(".TH rplay 1").prints("\\-\\-start\\-at\\-task");
    project.rplay("manual --into man1").succeeds();
    assert!(project.read("man1/rplay-vault-rekey.1").contains("\\-\\-new\\-vault\\-id"));
}
