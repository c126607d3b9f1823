//! A built-in module, as the executor sees it.

use futures_util::future::BoxFuture;

use super::parameters::{Arguments, ModuleSpec, Parameters};
use super::{ModuleContext, ModuleError, ModuleResult, TaskResult, secrets};
use crate::diagnostic::Result;
use crate::host::Look;
use crate::names::{CORE, FREE_FORM};
use crate::scope::TaskScope;
use crate::value::Map;

/// What a module does with its parameters: observe, decide, apply.
pub trait Module: Parameters + Send + 'static {
    fn run(self, task: &ModuleContext) -> impl Future<Output = ModuleResult<TaskResult>> + Send;

    /// What `run` needs to see of the host to find that it has nothing to change. Optional parameters may be missing.
    fn foresee(self) -> Vec<Look> {
        Vec::new()
    }
}

type Running<'a> = BoxFuture<'a, ModuleResult<TaskResult>>;

pub struct Builtin {
    /// Its short name, then any others.
    pub names: &'static [&'static str],
    /// Where Ansible keeps it.
    pub collection: &'static str,
    spec: fn() -> &'static ModuleSpec,
    start: for<'a> fn(Arguments<'static>, &'a ModuleContext) -> Result<Running<'a>>,
    foresee: fn(Arguments<'static>) -> Result<Vec<Look>>,
}

fn start<'a, M: Module>(mut arguments: Arguments<'static>, task: &'a ModuleContext) -> Result<Running<'a>> {
    Ok(Box::pin(M::read(&mut arguments)?.run(task)))
}

fn foresee<M: Module>(mut arguments: Arguments<'static>) -> Result<Vec<Look>> {
    Ok(M::read(&mut arguments)?.foresee())
}

impl Builtin {
    pub const fn of<M: Module>(names: &'static [&'static str]) -> Self {
        Self { names, collection: CORE, spec: M::spec, start: start::<M>, foresee: foresee::<M> }
    }

    pub const fn from(self, collection: &'static str) -> Self {
        Self { collection, ..self }
    }

    pub fn name(&self) -> &'static str {
        self.names.first().copied().unwrap_or_default()
    }

    pub fn spec(&self) -> &'static ModuleSpec {
        (self.spec)()
    }

    pub fn takes_free_form(&self) -> bool {
        self.spec().parameter(FREE_FORM).is_some()
    }

    /// See `Module::foresee`. Arguments that make no sense give no looks.
    pub fn foresee(&self, arguments: Map, scope: &TaskScope) -> Vec<Look> {
        Arguments::new(self.name(), self.spec(), arguments, scope).and_then(self.foresee).unwrap_or_default()
    }

    /// Runs the module. An error of `Kind::Unsupported` means that nothing has been changed.
    pub fn run<'a>(&'a self, arguments: Map, task: &'a ModuleContext) -> BoxFuture<'a, Result<TaskResult>> {
        Box::pin(async move {
            let declaration = self.spec();
            let mut arguments = Arguments::new(self.name(), declaration, arguments, &task.scope)?;
            arguments.expand_paths(&task.host).await?;
            let secrets = arguments.secrets();
            let running = (self.start)(arguments, task)?;
            if task.check_mode && declaration.no_check_mode {
                let reason = format!("remote module ({}) does not support check mode", self.name());
                return Ok(TaskResult::skipped(reason));
            }
            let mut outcome = match running.await {
                Ok(result) => Ok(result.with_diff_field()),
                Err(ModuleError::Failed(result)) => Ok(result.with_diff_field()),
                Err(ModuleError::Error(error) | ModuleError::Unsupported(error)) => Err(error),
            };
            secrets::mask(&mut outcome, &secrets);
            outcome
        })
    }
}
