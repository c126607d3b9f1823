//! What needs an init system and a kernel of its own. Booting is slow, so one test does it all.

use crate::support::{Project, Test, test};

pub const TESTS: &[Test] = &[test!(services_and_settings_last_over_a_reboot).on_vm()];

/// The playbook checks its own results, so Ansible can play it too.
/// All its modules have to be built in: the machine has no Python where one would be looked for.
fn services_and_settings_last_over_a_reboot() {
    Project::playbook(include_str!("vm/site.yml"))
        .rplay("site.yml -i hosts --user deploy --timeout 120")
        .succeeds()
        .prints("All of it lasted")
        .recaps("host1", "unreachable=0 failed=0 ignored=3");
}
