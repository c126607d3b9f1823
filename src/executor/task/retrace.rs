//! Repeats what an earlier run's task told the run itself: new hosts and groups, and the files that it made.

use super::executor::TaskExecutor;
use super::target;
use crate::diagnostic::Result;
use crate::host::Target;
use crate::modules::Effect;
use crate::modules::footprint::{Trace, Traces};
use crate::value::Map;
use crate::vars::{Layer, Precedence};

/// Applies those of a result's effects that took place while its module ran.
pub fn repeat_effects(executor: &TaskExecutor, effects: &[Effect]) -> Result<()> {
    executor.change_inventory(effects, &executor.scope)?;
    for effect in effects.iter().filter(|_| !executor.run().journal.is_rehearsal()) {
        let effect = if let Effect::OnDelegate(_, effect) = effect { effect } else { effect };
        if let Effect::Traced(traces) = effect
            && let Err(error) = retrace(executor, traces)
        {
            let note = format!("so this run does not know which files the task made on {}", traces.host);
            executor.scope.warn(error.note(note, executor.task().origin.as_ref()));
        }
    }
    Ok(())
}

fn retrace(executor: &TaskExecutor, traces: &Traces) -> Result<()> {
    let is_on_host = traces.paths.iter().any(|(trace, _)| matches!(trace, Trace::OnHost(_)));
    let target = if is_on_host { Some(target_of(executor, traces)?) } else { None };
    let host = target.map(|target| executor.run().host(&target));
    executor.run().path_log.record(&mut traces.paths.clone(), &executor.prepared.info, || host.clone());
    Ok(())
}

/// The keywords may name a loop's item, which is gone, so the user comes from the journal.
fn target_of(executor: &TaskExecutor, traces: &Traces) -> Result<Target> {
    let become_ = Map::new()
        .with("ansible_become", traces.become_user.is_some())
        .with("ansible_become_user", traces.become_user.as_ref());
    let theirs = executor.variables(&traces.host)?.with(Layer::new(Precedence::Item, become_));
    let own = executor.context(executor.variables(&executor.host)?);
    target::of(&traces.host, &executor.context(theirs), executor.keywords(&own), executor.project())
}
