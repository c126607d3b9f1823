//! Runs the tests: here or in a lab, or not at all if this machine lacks what they need.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, ExitCode, Stdio};

use libtest_mimic::{Arguments, Failed, Trial};

use super::needs::{Need, peers};
use super::{binary, repository};

/// Names the test that this process was started in a lab to run.
const IN_LAB: &str = "RPLAY_TEST_IN_LAB";
const SECONDS_IN_LAB: &str = "900";
pub const LAYERS_PEER: &str = "lab-layers";
const VM_PEER: &str = "lab-vm";

/// Makes a `Test` of a function.
macro_rules! test {
    ($function:ident) => {
        $crate::support::Test::new(concat!(module_path!(), "::", stringify!($function)), $function)
    };
}
pub(crate) use test;

#[derive(Clone, Copy)]
pub struct Test {
    path: &'static str,
    function: fn(),
    needs: &'static [Need],
    lab: Option<&'static str>,
    layers: &'static [&'static str],
    on_vm: bool,
}

impl Test {
    pub const fn new(path: &'static str, function: fn()) -> Self {
        Self { path, function, needs: &[], lab: None, layers: &[], on_vm: false }
    }

    pub const fn needs(self, needs: &'static [Need]) -> Self {
        Self { needs, ..self }
    }

    /// Runs the whole function as root in a lab of its own, on a throw-away copy of this machine.
    /// The options are those of `tests/lab/lab`, such as `--hosts 2 --flavor busybox`.
    pub const fn in_lab(self, options: &'static str) -> Self {
        Self { lab: Some(options), ..self }
    }

    /// Gives the lab's hosts the programs of other systems: `bash`, `bsdtar`, `dnf`, `doas` or `uutils`.
    pub const fn with_layers(self, layers: &'static [&'static str]) -> Self {
        Self { layers, ..self }
    }

    /// As `in_lab`, but `host1` is a fresh virtual machine, whose files only ssh can reach.
    pub const fn on_vm(self) -> Self {
        Self { on_vm: true, ..self.in_lab("--hosts 0") }
    }

    fn name(&self) -> &'static str {
        self.path.split_once("::").map_or(self.path, |(_crate, name)| name)
    }

    fn into_trial(self) -> (Trial, Vec<Need>) {
        let trial = Trial::test(self.name(), move || match self.lab {
            Some(options) => self.start_in_lab(options),
            None => {
                (self.function)();
                Ok(())
            }
        });
        let implied = [
            self.lab.is_some().then_some(Need::Lab),
            (!self.layers.is_empty()).then_some(Need::Peer(LAYERS_PEER)),
            self.on_vm.then_some(Need::Peer(VM_PEER)),
        ];
        (trial, implied.iter().flatten().chain(self.needs).copied().collect())
    }

    fn start_in_lab(&self, options: &str) -> Result<(), Failed> {
        let (this, rplay) = (std::env::current_exe()?, binary());
        let mut lab = Command::new("timeout");
        lab.args(["-s", "KILL", SECONDS_IN_LAB]).arg(repository("tests/lab/lab")).arg("--throwaway");
        for folder in [&repository(""), &peers(), &this.with_file_name(""), &rplay.with_file_name("")] {
            lab.arg("--share").arg(folder);
        }
        for layer in self.layers {
            lab.arg("--layer").arg(peers().join(LAYERS_PEER).join(layer));
        }
        lab.args(options.split_whitespace()).arg("--");
        if self.on_vm {
            lab.arg(repository("tests/lab/vm")).arg("run").arg(peers().join(VM_PEER)).arg("--");
        }
        lab.arg(this);
        passes(lab.env(IN_LAB, self.name()).env("RPLAY_PEERS", peers()).env_remove("TMPDIR"))
    }
}

pub fn is_in_lab() -> bool {
    std::env::var_os(IN_LAB).is_some()
}

/// Runs a program whose exit status is the verdict, and whose output says why.
pub fn passes(command: &mut Command) -> Result<(), Failed> {
    let output = command.stdin(Stdio::null()).output()?;
    if output.status.success() {
        return Ok(());
    }
    let said = [output.stdout, output.stderr].concat();
    Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&said)).into())
}

pub fn run(tests: &[Test], cases: Vec<(Trial, Vec<Need>)>) -> ExitCode {
    if let Ok(name) = std::env::var(IN_LAB) {
        (tests.iter().find(|test| test.name() == name).expect("the test exists").function)();
        return ExitCode::SUCCESS;
    }
    let arguments = Arguments::from_args();
    let mut left_out: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let mut trials = Vec::new();
    for (trial, needs) in tests.iter().map(|test| test.into_trial()).chain(cases) {
        let lack = if arguments.is_filtered_out(&trial) { None } else { needs.iter().find_map(Need::lack) };
        trials.push(match lack {
            None => trial,
            Some(lack) if std::env::var_os("RPLAY_TEST_ALL").is_some() => {
                Trial::test(trial.name(), move || Err(format!("needs {lack}").into()))
            }
            Some(lack) => {
                left_out.entry(lack).or_default().push(trial.name().to_owned());
                trial.with_ignored_flag(true)
            }
        });
    }
    let conclusion = libtest_mimic::run(&arguments, trials);
    for (lack, names) in left_out.iter().filter(|_| !arguments.list) {
        let _ = writeln!(std::io::stderr(), "left out, for want of {lack}:\n  {}\n", names.join(" "));
    }
    conclusion.exit_code()
}
