//! A run at a real terminal: progress, colours and questions.

use crate::support::{Need, Project, Terminal, Test, test};

const TMUX: &[Need] = &[Need::Program("tmux")];

pub const TESTS: &[Test] = &[
    test!(progress_names_the_waiting_host_and_leaves_no_trace).needs(TMUX),
    test!(no_color_is_honoured).needs(TMUX),
    test!(a_hidden_answer_is_not_shown).needs(TMUX),
    test!(a_timed_pause_can_be_cut_short_or_aborted).needs(TMUX),
    test!(control_c_at_a_hidden_question_restores_the_echo).needs(TMUX),
];

const RUN: &str = "\"$RPLAY\" site.yml -i quick,slow -c local";

fn with_tasks(tasks: &str) -> Project {
    Project::playbook(&format!("- hosts: all\n  gather_facts: false\n  tasks: {tasks}\n"))
}

fn progress_names_the_waiting_host_and_leaves_no_trace() {
    let project =
        with_tasks("[{name: Wait, shell: 'until test -e {{ inventory_hostname }}; do sleep 0.05; done'}]");
    let project = project.file("quick", "");
    let terminal = Terminal::open(&project, RUN);
    terminal.wait_for("1/2 done, waiting for slow");
    project.shell("touch slow").succeeds();
    let screen = terminal.wait_for("exit 0");
    let lines: Vec<_> = screen.lines().filter_map(|line| line.split([' ', '*']).next()).collect();
    let piped = ["", "PLAY", "", "TASK", "changed:", "changed:", "", "PLAY", "quick", "slow", "", "exit"];
    assert!(lines.starts_with(&piped), "{screen}");
    assert!(terminal.coloured().contains("\x1b[33mchanged: [quick]"));
}

fn no_color_is_honoured() {
    let project = with_tasks("[debug: var=nope]").env("NO_COLOR", "1");
    let terminal = Terminal::open(&project, RUN);
    terminal.wait_for("exit 0");
    assert!(!terminal.coloured().contains('\x1b'), "{}", terminal.coloured());
}

fn a_hidden_answer_is_not_shown() {
    let project = with_tasks(
        "[{pause: {prompt: Token, echo: false}, register: r}, {debug: {msg: '{{ r.user_input | upper }}'}, run_once: true}]",
    );
    let terminal = Terminal::open(&project, RUN);
    terminal.wait_for("Token (output is hidden):");
    terminal.press(&["hunter2", "Enter"]);
    let screen = terminal.wait_for("exit 0");
    assert!(!screen.contains("hunter2") && screen.contains("HUNTER2"), "{screen}");
}

fn a_timed_pause_can_be_cut_short_or_aborted() {
    let project = with_tasks("[pause: {minutes: 60}, debug: {msg: afterwards}]");
    for (key, ending) in [("c", "afterwards"), ("a", "user requested abort!")] {
        let terminal = Terminal::open(&project, RUN);
        terminal.wait_for("Pausing for 3600 seconds");
        terminal.wait_for_setting("-isig");
        terminal.press(&["C-c"]);
        terminal.wait_for("Press 'C' to continue");
        terminal.press(&[key]);
        assert!(terminal.wait_for("exit ").contains(ending));
    }
}

fn control_c_at_a_hidden_question_restores_the_echo() {
    let project = with_tasks("[pause: {prompt: Token, echo: false}]");
    let terminal = Terminal::open(&project, RUN);
    terminal.wait_for("Token (output is hidden):");
    terminal.press(&["C-c"]);
    assert!(terminal.wait_for("exit 99").contains("PLAY RECAP"));
    terminal.press(&["typed afterwards"]);
    terminal.wait_for("typed afterwards");
}
