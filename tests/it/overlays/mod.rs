//! Overlays.

pub mod derive;
pub mod documents;
pub mod export;
pub mod files;
pub mod misses;
pub mod reach;
pub mod show;
pub mod stories;
pub mod tasks;

use crate::support::{Project, Run};

/// A project whose playbook runs the role `app`, and whose overlay has these patches.
fn installer(patches: &str) -> Project {
    let project =
        Project::playbook("- {hosts: all, gather_facts: false, roles: [app]}").file("patches", patches);
    let overlay = format!("overlay: 1\npatches:\n{}", project.read("patches"));
    project.file("overlay.yml", &overlay)
}

fn run(project: &Project, flags: &str) -> Run {
    project.rplay(&format!("site.yml -i hosts --overlay overlay.yml {flags}"))
}

fn refuses_before_the_run(project: &Project) -> Run {
    run(project, "").exits(4).never_says("PLAY [")
}
