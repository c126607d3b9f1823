//! A module's parameters, declared once: the typed struct, the checks and the reference all follow.

mod arguments;
mod coerce;
mod file_use;
mod invocation;
mod macros;

use std::sync::LazyLock;

pub use arguments::Arguments;
pub use coerce::{Parameter, choose};
pub use file_use::FileUse;
pub(crate) use macros::{attribute, choices, parameters};

use crate::diagnostic::Result;
use crate::value::Value;

/// Everything that `parameters!` was told about a module.
#[derive(Default)]
pub struct ModuleSpec {
    pub summary: String,
    pub parameters: Vec<ParameterSpec>,
    /// What the target must have, besides `sh` and the POSIX utilities.
    pub needs: &'static str,
    /// Documented parameters that are not built in.
    pub unsupported: Vec<&'static str>,
    /// Switches that are built in only when they are off.
    pub unsupported_if_true: Vec<&'static [&'static str]>,
    /// A parameter, then the beginnings of the values of it that are not built in.
    pub unsupported_prefix: Vec<&'static [&'static str]>,
    /// Parameters that Ansible has dropped, and that are accepted with a warning.
    pub removed: Vec<&'static str>,
    /// Sets of which at most one may be given.
    pub exclusive: Vec<&'static [&'static str]>,
    /// Sets of which at least one must be given.
    pub one_of: Vec<&'static [&'static str]>,
    /// Sets of which all or none must be given.
    pub together: Vec<&'static [&'static str]>,
    /// Modules that Ansible's version runs, and that a project can so replace under it.
    pub runs: Vec<&'static [&'static str]>,
    /// It never connects to the host.
    pub controller: bool,
    /// It runs a program on the controller that reaches the host by itself. See `ModuleContext::ends`.
    pub starts_on_controller: bool,
    /// Its result sets no facts or variables, so the items of a loop cannot affect each other through them.
    pub sets_no_variables: bool,
    /// It is skipped in check mode.
    pub no_check_mode: bool,
    /// It deals with `async` itself. Otherwise such a task runs with Ansible's own module.
    pub starts_jobs: bool,
    /// Its free-form text stays text, where another module's template may give a mapping of arguments.
    pub takes_text: bool,
    /// It runs once for all of a task's hosts.
    pub bypass_host_loop: bool,
    /// Which parameters are paths, and on which machine.
    pub files: Vec<FileUse>,
    /// The variables that it sets, where its arguments tell which.
    pub sets: Option<Sets>,
}

/// Which variables a module sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sets {
    /// One for each argument that is no parameter of its own.
    Arguments,
    /// Those in the file or folder that it reads, or with `name` one that holds them all.
    FileContents,
    /// Those of a new host.
    Host,
}

impl ModuleSpec {
    /// For a module that is not built in: it may connect, set any variable and take any argument.
    pub fn external() -> &'static Self {
        static EXTERNAL: LazyLock<ModuleSpec> = LazyLock::new(ModuleSpec::default);
        &EXTERNAL
    }

    /// Whether the module evaluates this argument itself, so that it must arrive without being templated.
    pub fn is_expression(&self, argument: &str) -> bool {
        self.parameter(argument).is_some_and(|parameter| parameter.expression)
    }
}

/// One parameter.
#[derive(Default)]
pub struct ParameterSpec {
    pub name: &'static str,
    pub summary: String,
    /// Ansible's name for the type.
    pub kind: String,
    pub choices: Vec<&'static str>,
    pub required: bool,
    pub default: Option<Value>,
    pub aliases: &'static [&'static str],
    /// Aliases that Ansible has dropped, and that are accepted with a warning.
    pub formerly: &'static [&'static str],
    /// Its value is masked in the result.
    pub secret: bool,
    /// `invocation` leaves it out: it is a file's content, or Ansible no longer has it.
    pub unlisted: bool,
    /// It is an expression without braces, and arrives without being templated.
    pub expression: bool,
    /// It is a map of all the arguments that no other parameter takes.
    pub rest: bool,
}

/// A struct made by `parameters!`.
pub trait Parameters: Sized {
    fn declare(declaration: &mut ModuleSpec);

    /// Reads the fields, in the order of their declaration.
    fn read(arguments: &mut Arguments<'_>) -> Result<Self>;

    fn spec() -> &'static ModuleSpec;
}

/// What a field of such a struct can be: a parameter, an optional one, or another struct, whose
/// parameters are then taken as its own.
pub trait Field: Sized {
    fn declare_field(spec: ParameterSpec, declaration: &mut ModuleSpec);

    fn read_field(arguments: &mut Arguments<'_>) -> Result<Self>;
}

impl<T: Parameter> Field for T {
    fn declare_field(spec: ParameterSpec, declaration: &mut ModuleSpec) {
        let required = spec.default.is_none() && !spec.rest && T::when_absent().is_none();
        declaration.parameters.push(ParameterSpec {
            kind: T::kind(),
            choices: T::choices(),
            required,
            ..spec
        });
    }

    fn read_field(arguments: &mut Arguments<'_>) -> Result<Self> {
        let argument = arguments.next_argument()?;
        match &argument.value {
            Some(value) => T::parse(value).map_err(|error| argument.refuse(error)),
            None => T::when_absent().ok_or_else(|| argument.missing()),
        }
    }
}
