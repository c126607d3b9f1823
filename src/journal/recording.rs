//! What the executor tells the journal as the run goes.

use std::sync::Arc;

use super::note::{Note, Step};
use super::outcome::Outcome;
use super::positions::Position;
use super::recorder::Recorder;
use super::values::StoredValue;
use super::{Item, Journal};
use crate::event::Status;
use crate::modules::TaskResult;
use crate::playbook::Task;
use crate::scope::{Reads, Used};
use crate::value::{Map, Value};

type Host = Arc<str>;

impl Journal {
    fn record(&self, work: impl FnOnce(&mut Recorder)) {
        if let Some(recorder) = &self.recorder {
            work(&mut recorder.lock());
        }
    }

    /// For one host's turn at a task. `None` unless the run keeps a journal.
    pub fn reads(&self, host: &Host, task: &Task) -> Option<Reads> {
        self.is_recording().then(|| {
            Reads::new(task.id, host, Arc::clone(&self.digests.hostvars), self.failed.get().cloned())
        })
    }

    fn halt(&self, recorder: &mut Recorder, host: &Host, kept: u32) {
        self.failed.get_or_init(Arc::default).write().insert(Arc::clone(host));
        recorder.add(host, Note::Halted(kept), &self.digests);
    }

    pub fn finished(&self, host: &Host, task: &Arc<Task>, result: &TaskResult, ending: Ending<'_>) {
        let Some(recorder) = &self.recorder else { return };
        let (recorder, has_failed) = (&mut *recorder.lock(), result.is_unignored_failure());
        if has_failed {
            let position = recorder.position(host);
            let cause = position.rescues.last().copied().filter(|_| ending.passes_on);
            let kept = cause.or(ending.replayed).unwrap_or(position.finished);
            position.before_failure = kept;
            if !ending.has_rescue || result.status == Status::Unreachable {
                self.halt(recorder, host, kept);
            }
        }
        if let Some(index) = ending.replayed {
            let position = recorder.position(host);
            (position.before_last, position.replayed) = (index, position.replayed.max(index + 1));
            return;
        }
        let after = if self.is_resumed() { recorder.position(host).replayed } else { 0 };
        if !has_failed {
            recorder.drop_steps(host);
        }
        let used =
            recorder.shared(&ending.reads.map(Reads::take).unwrap_or_default(), &self.digests.hostvars);
        let outcome = Outcome::of(result, has_failed.then(|| Arc::new(result.fields.clone())));
        recorder.add(
            host,
            Note::Finished { after, is_once: ending.is_once, task: Arc::clone(task), used, outcome },
            &self.digests,
        );
    }

    /// Hosts fail over another's failure, or over something outside the task. With `redo`, their latest task is at fault.
    pub fn failed(&self, hosts: &[Host], has_rescue: bool, redo: bool) {
        self.record(|recorder| {
            for host in hosts {
                let position = recorder.position(host);
                position.before_failure = if redo { position.before_last } else { position.finished };
                let kept = position.before_failure;
                if !has_rescue {
                    self.halt(recorder, host, kept);
                }
            }
        });
    }

    pub fn errors_cleared(&self, hosts: &[Host]) {
        if let Some(failed) = self.failed.get() {
            hosts.iter().for_each(|host| _ = failed.write().remove(host));
        }
        self.record(|recorder| {
            hosts.iter().for_each(|host| recorder.add(host, Note::Forgiven, &self.digests))
        });
    }

    pub fn rescue_started(&self, hosts: &[Host]) {
        self.each_position(hosts, |position| position.rescues.push(position.before_failure));
    }

    pub fn rescue_ended(&self, hosts: &[Host]) {
        self.each_position(hosts, |position| _ = position.rescues.pop());
    }

    fn each_position(&self, hosts: &[Host], change: impl Fn(&mut Position)) {
        self.record(|recorder| hosts.iter().for_each(|host| change(recorder.position(host))));
    }

    /// The password for a login or for become is asked for again.
    pub fn answered(&self, name: &str, value: &Value) {
        if !(name.starts_with("ansible_") && name.contains("pass")) {
            self.record(|recorder| {
                recorder.answer(name, StoredValue::of(value, Some(self.digests.templar())))
            });
        }
    }

    fn step(&self, host: &Host, task: &Arc<Task>, step: impl FnOnce() -> Step) {
        self.record(|recorder| {
            recorder.add(host, Note::Step(Box::new((Arc::clone(task), step()))), &self.digests)
        });
    }

    /// A loop's list has been worked out, and would not come out the same again.
    pub fn listed(&self, host: &Host, task: &Arc<Task>, items: &Value, reads: Option<&Reads>) {
        self.step(host, task, || {
            Step::Listed(items.clone(), reads.map_or_else(Used::default, Reads::so_far))
        });
    }

    /// Something that is not safe to repeat is about to be sent.
    pub fn command_started(&self, host: &Host, task: &Arc<Task>, item: &Item) {
        self.step(host, task, || Step::Started(item.clone()));
    }

    /// It failed in a way that leaves no doubt whether it is still to run.
    pub fn command_failed(&self, host: &Host, task: &Arc<Task>, item: &Item) {
        self.step(host, task, || Step::Settled(item.clone()));
    }

    /// A task that notifies is in doubt from its start until its result arrives.
    pub fn in_doubt(&self, host: &Host, task: &Arc<Task>, is: bool) {
        self.step(host, task, || Step::InDoubt(is));
    }

    pub fn item_finished(
        &self,
        host: &Host,
        task: &Arc<Task>,
        item: &Item,
        result: &TaskResult,
        values: &Arc<Map>,
    ) {
        // A skipped item did nothing, and its condition may have been mended.
        if !result.is_unignored_failure() && result.status != Status::Skipped {
            self.step(host, task, || {
                Step::ItemFinished(item.clone(), Outcome::of(result, Some(Arc::clone(values))))
            });
        }
    }
}

/// How a task came to its end.
#[derive(Clone, Copy, Default)]
pub struct Ending<'a> {
    pub reads: Option<&'a Reads>,
    /// The result's number, if it is an earlier run's.
    pub replayed: Option<u32>,
    pub has_rescue: bool,
    /// The host ran it for all the others.
    pub is_once: bool,
    /// It is a `fail` without a condition. In a `rescue`, that only passes on the failure before it.
    pub passes_on: bool,
}
