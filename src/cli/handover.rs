//! Leaves a question about Python plugins to the command of the user's ansible-core.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::config::{Collections, Settings};
use crate::diagnostic::{Diagnostic, Result};

/// The command is not looked for on `PATH`, where it may be a link to rplay. The current folder is
/// taken off Python's path, as it is for a script.
const START: &str = "import importlib, sys; sys.path[:] = filter(None, sys.path); name = sys.argv.pop(1); \
                     sys.argv[0] = 'ansible-' + name; importlib.import_module('ansible.cli.' + name).main()";

/// Becomes `ansible-COMMAND`. Returns only if ansible-core is not installed, or cannot be started.
pub fn to_ansible(command: &str, arguments: &[OsString], settings: &Settings) -> Result<()> {
    let collections = Collections::new(settings, &[]);
    let Some(installation) = collections.installation() else { return Ok(()) };
    let error = Command::new(&installation.python).args(["-c", START, command]).args(arguments).exec();
    Err(Diagnostic::io("run", &installation.python, &error))
}
