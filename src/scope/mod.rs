//! What one task may do and show. Templates, lookups, modules and the bridge are all handed this.

mod cancellation;
mod hostvars_reads;
mod notices;
mod old_syntax;
mod permit;
mod reads;
#[cfg(test)]
mod tests;

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

pub use cancellation::{Cancellation, Registration};
pub use hostvars_reads::HostvarsReads;
pub use notices::Notice;
use notices::Notices;
use parking_lot::Mutex;
pub use permit::Permit;
pub use reads::{FailedHosts, Reads, Used};

use crate::config::{Compat, Settings};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::{Event, Events, Sink};
use crate::value::{Map, Origin, Value};

/// Work outside any task, such as loading, has the run's own scope. The default one shows nothing.
#[derive(Clone, Default)]
pub struct TaskScope(Arc<Scope>);

#[derive(Clone, Default)]
struct Scope {
    run: Arc<RunScope>,
    rules: TaskRules,
    compat: Compat,
    cancellation: Cancellation,
    early: Option<Arc<Early>>,
    notices: Option<Arc<Notices>>,
    /// How often something outside the variables was asked for.
    permits: Arc<AtomicU64>,
    waiter: Option<Weak<dyn Waiter>>,
    reads: Option<Arc<Reads>>,
}

#[derive(Default)]
struct RunScope {
    events: Events,
    strict: bool,
    has_native_types: bool,
    seed: u64,
    omit_text: Option<String>,
    shows_deprecations: bool,
    requires_utf8: bool,
    /// See `TaskScope::changes`.
    changes: AtomicU64,
}

/// What a task's keywords, and its place in the playbook, say about it.
#[derive(Clone, Copy, Default)]
pub struct TaskRules {
    pub no_log: bool,
    /// Its play or role has syntax that only an older Ansible could load.
    pub legacy: bool,
    pub ignore_errors: bool,
}

/// The state of work that is done ahead of its turn.
#[derive(Default)]
struct Early {
    /// Stays set, so that `default` and `errors='ignore'` cannot swallow it.
    is_deferred: AtomicBool,
    is_live: AtomicBool,
    held: Mutex<Vec<Event>>,
}

/// Whoever has other work for the thread that a task is about to block.
pub trait Waiter: Send + Sync {
    fn move_on(&self);
}

impl TaskScope {
    pub fn of_run(settings: &Settings, events: Events) -> Self {
        let is_older = settings.compat == Compat::V2_18;
        let seed = settings.resume.seed.unwrap_or_else(|| RandomState::new().hash_one(()));
        let run = RunScope {
            events,
            seed,
            strict: settings.strict,
            // The setting was off by default in 2.18.
            has_native_types: is_older
                && settings.jinja2_native
                && settings.given.contains_key("DEFAULT_JINJA2_NATIVE"),
            omit_text: is_older.then(|| old_syntax::omit_text(seed)),
            shows_deprecations: settings.deprecation_warnings,
            // Older releases passed such text on, and playbooks count on that.
            requires_utf8: settings.module_strict_utf8_response
                && settings.given.contains_key("MODULE_STRICT_UTF8_RESPONSE"),
            changes: AtomicU64::new(0),
        };
        Self(Arc::new(Scope { run: Arc::new(run), compat: settings.compat, ..Scope::default() }))
    }

    /// The scope of the same run, for a look ahead whose warnings go to `events`.
    pub fn reporting_to(&self, events: Events) -> Self {
        let RunScope { strict, seed, has_native_types, shows_deprecations, requires_utf8, .. } = *self.0.run;
        let (omit_text, changes) = (self.0.run.omit_text.clone(), AtomicU64::new(0));
        let run = RunScope {
            events,
            strict,
            has_native_types,
            seed,
            omit_text,
            shows_deprecations,
            requires_utf8,
            changes,
        };
        self.derive(|scope| scope.run = Arc::new(run))
    }

    fn derive(&self, change: impl FnOnce(&mut Scope)) -> Self {
        let mut scope = Scope::clone(&self.0);
        change(&mut scope);
        Self(Arc::new(scope))
    }

    pub fn with_rules(&self, rules: TaskRules) -> Self {
        self.derive(|scope| scope.rules = rules)
    }

    /// For one host's turn at a task. `reads` is given if the run keeps a journal.
    pub fn for_host(&self, waiter: Option<Weak<dyn Waiter>>, reads: Option<Reads>) -> Self {
        self.derive(|scope| (scope.waiter, scope.reads) = (waiter, reads.map(Arc::new)))
    }

    pub fn reads(&self) -> Option<&Reads> {
        self.0.reads.as_deref()
    }

    /// For work that looks at variables without the task's using them.
    pub fn unwatched<T>(&self, work: impl FnOnce() -> T) -> T {
        match self.reads() {
            Some(reads) => reads.muted(work),
            None => work(),
        }
    }

    /// For one item, or a task without a loop: gathers the notices that its result lists.
    pub fn for_item(&self) -> Self {
        self.derive(|scope| (scope.notices, scope.permits) = (Some(Arc::default()), Arc::default()))
    }

    /// Can be cancelled by itself, and is cancelled with this one.
    pub fn cancellable(&self) -> Self {
        self.derive(|scope| scope.cancellation = scope.cancellation.child())
    }

    /// For work ahead of its turn. It gets no `Permit`, and shows nothing until `go_live`.
    pub fn early(&self) -> Self {
        self.for_item().derive(|scope| scope.early = Some(Arc::default()))
    }

    pub fn is_early(&self) -> bool {
        self.0.holding().is_some()
    }

    /// Whether early work met something that has to wait for its turn. If so, all that it gave is void.
    pub fn is_deferred(&self) -> bool {
        self.0.early.as_ref().is_some_and(|early| early.is_deferred.load(Ordering::SeqCst))
    }

    /// The turn of early work has come.
    pub fn go_live(&self) {
        let Some(early) = self.0.holding() else { return };
        early.is_live.store(true, Ordering::SeqCst);
        let held = std::mem::take(&mut *early.held.lock());
        held.into_iter().for_each(|event| self.0.run.events.emit(event));
    }

    /// Needed for whatever a template cannot learn from its variables: files, processes, Python, the clock.
    pub fn permit(&self) -> Result<Permit<'_>> {
        self.0.permits.fetch_add(1, Ordering::Relaxed);
        if let Some(early) = self.0.holding() {
            early.is_deferred.store(true, Ordering::SeqCst);
            return Err(Diagnostic::new("this is known only once the task runs"));
        }
        self.0.cancellation.check()?;
        Ok(Permit::new(self))
    }

    /// Runs `work`, and says whether it asked for no permit, and so would give the same again.
    pub fn is_repeatable<T>(&self, work: impl FnOnce() -> T) -> (T, bool) {
        let before = self.0.permits.load(Ordering::Relaxed);
        (work(), self.0.permits.load(Ordering::Relaxed) == before)
    }

    pub fn cancellation(&self) -> &Cancellation {
        &self.0.cancellation
    }

    /// Grows whenever something may have changed on any machine.
    /// There is one count for the run, because two hosts can mount the same file system.
    pub fn changes(&self) -> u64 {
        self.0.run.changes.load(Ordering::SeqCst)
    }

    pub fn note_change(&self) {
        self.0.run.changes.fetch_add(1, Ordering::SeqCst);
    }

    /// For what is random in each run, and has to stay the same when the run is resumed.
    pub fn seed(&self) -> u64 {
        self.0.run.seed
    }

    pub fn rules(&self) -> TaskRules {
        self.0.rules
    }

    pub fn no_log(&self) -> bool {
        self.0.rules.no_log
    }

    pub fn is_strict(&self) -> bool {
        self.0.run.strict
    }

    /// Applies `module_strict_utf8_response` to what Ansible would have read as JSON.
    pub fn check_utf8<'a>(&self, values: impl IntoIterator<Item = &'a Value>) -> Result<()> {
        if self.0.run.requires_utf8 && !values.into_iter().all(Value::is_utf8) {
            let problem = Diagnostic::new("Refusing to deserialize an invalid UTF8 string value");
            return Err(problem.hint("turn `module_strict_utf8_response` off to keep such text"));
        }
        Ok(())
    }

    pub fn compat(&self) -> Compat {
        self.0.compat
    }

    /// For code below this folder, whose warnings then take the same way as `warn`.
    pub fn events(&self) -> Events {
        Events::new(Arc::clone(&self.0) as _)
    }

    /// For questions to the user, and for lines that show no value. Warnings never go this way.
    pub fn terminal(&self) -> &Events {
        &self.0.run.events
    }

    pub fn emit(&self, event: Event) {
        self.0.emit(event);
    }

    /// Under `no_log`, this shows the warning's place but not its words.
    pub fn warn(&self, warning: Diagnostic) {
        self.emit(Event::Warning(warning));
    }

    /// For a warning that Ansible gives too, and so also has in the task's result.
    pub fn warn_in_result(&self, warning: Diagnostic) {
        self.note(Notice::Warning, &warning.message, None);
        self.warn(warning);
    }

    /// Shows a warning's text or a deprecation's `msg`, and lists the whole entry in the task's result.
    pub fn announce(&self, notice: Notice, entry: &Value, origin: Option<&Origin>) {
        self.note(notice, entry, None);
        if notice == Notice::Warning || self.0.run.shows_deprecations {
            self.warn(Diagnostic::new(entry.get("msg").unwrap_or(entry).to_string()).at(origin));
        }
    }

    /// Lists an entry in the task's result, and shows nothing.
    pub fn note(&self, notice: Notice, entry: impl Into<Value>, origin: Option<&Origin>) {
        if let Some(notices) = &self.0.notices {
            notices.add(notice, entry.into(), origin);
        }
    }

    /// Lists the use of something that ansible-core says it will drop in `version`.
    pub fn deprecate(&self, message: &str, version: &str, origin: Option<&Origin>) {
        self.note(Notice::Deprecation, notices::deprecation(message, version), origin);
    }

    /// The `warnings` and `deprecations` of the task's result so far.
    pub fn notices(&self) -> Map {
        self.0.notices.as_ref().map_or_else(Map::new, |notices| notices.fields())
    }
}

impl Scope {
    fn holding(&self) -> Option<&Early> {
        self.early.as_deref().filter(|early| !early.is_live.load(Ordering::SeqCst))
    }
}

impl Sink for Scope {
    fn emit(&self, event: Event) {
        let event = match event {
            Event::Warning(warning) if self.rules.no_log => Event::Warning(censored(warning)),
            event => event,
        };
        match self.holding() {
            Some(early) => early.held.lock().push(event),
            None => self.run.events.emit(event),
        }
    }
}

fn censored(mut warning: Diagnostic) -> Diagnostic {
    warning.origin = warning.origin.as_ref().map(Origin::unquoted);
    // A warning about old syntax is about the text of the playbook, not about a value.
    if warning.kind == Kind::Syntax {
        return warning;
    }
    Diagnostic::new("`no_log` hides a warning").at(warning.origin.as_ref())
}
