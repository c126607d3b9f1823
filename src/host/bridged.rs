//! A connection plugin as a `Connection`. Each batch of requests gets a shell of its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::watch;

use super::connection::{Connection, Sender};
use super::observer::Observer;
use super::operation::{Deliver, Reply, Step};
use super::plugin::{HostPlugin, PluginConnection};
use super::shell::{Fault, Script, Verdict};
use super::{Become, Platform};
use crate::diagnostic::{Diagnostic, Kind, Result};

pub struct Bridged {
    plugin: HostPlugin,
    observer: Observer,
    /// As in Ansible, the plugin connects anew for each task. A task may end on a thread without a runtime.
    idle: Mutex<Vec<(Box<dyn PluginConnection>, Handle)>>,
    /// Has a receiver for each of the plugin's connections that is closing.
    closing: watch::Sender<()>,
    platforms: Mutex<HashMap<Option<Become>, Arc<Platform>>>,
    round_trips: AtomicU64,
}

impl Bridged {
    pub fn new(plugin: HostPlugin, observer: Observer, closing: watch::Sender<()>) -> Self {
        let (idle, platforms, round_trips) = Default::default();
        Self { plugin, observer, idle, closing, platforms, round_trips }
    }

    async fn run(&self, mut steps: &[Step], become_: &Option<Become>, deliver: Deliver<'_>) -> Result<()> {
        let mut brings_content = false;
        loop {
            // Large content travels only once the host has asked for it, and then its step goes alone.
            let batch = if brings_content { steps.get(..1).unwrap_or_default() } else { steps };
            let (mut done, mut is_stopped) = (0, false);
            let mut count = |reply: Result<Reply>| {
                is_stopped = batch.get(done).is_some_and(|step| step.stop.applies_to(&reply));
                done += 1;
                deliver(reply);
            };
            let outcome = self.run_script(batch, brings_content, become_, &mut count).await?;
            steps = steps.get(done..).unwrap_or_default();
            brings_content = match outcome {
                Ok(_) if is_stopped || steps.is_empty() => return Ok(()),
                Ok(_) if done > 0 => false,
                Err(Fault::WantsContent) if !brings_content => true,
                Err(Fault::Fatal(error)) => {
                    deliver(Err(error));
                    return Ok(());
                }
                Err(Fault::Lost(said)) => return Err(lost(&format!("its shell ended early: {said}"))),
                _ => return Err(lost("it sent a reply that makes no sense")),
            };
        }
    }

    /// The outer error means that no shell started.
    async fn run_script(
        &self,
        steps: &[Step],
        brings_content: bool,
        become_: &Option<Become>,
        deliver: Deliver<'_>,
    ) -> Result<Result<Verdict, Fault>> {
        let method = become_.as_ref().map(|become_| become_.as_plugin(&self.plugin.runner));
        let (script, execution) = Script::new(steps, brings_content, method).await?;
        let idle = self.idle.lock().pop().map(|(connection, _)| connection);
        let mut connection = idle.unwrap_or_else(|| Arc::clone(&self.plugin.runner).connect(&self.plugin));
        self.round_trips.fetch_add(1, Ordering::Relaxed);
        let printed = connection.execute(execution).await?;
        self.idle.lock().push((connection, Handle::current()));
        let (platform, outcome) = script.read(&printed, steps, &self.observer, deliver).await;
        let Some(platform) = platform else {
            let said = if let Err(Fault::Lost(said)) = outcome { said } else { String::new() };
            return Err(match become_ {
                Some(become_) => become_.failure(&said),
                None => {
                    Diagnostic::of(Kind::Unreachable, format!("Failed to start a shell on the host: {said}"))
                }
            });
        };
        self.platforms.lock().insert(become_.clone(), platform);
        Ok(outcome)
    }
}

impl Sender for Bridged {
    fn send<'a>(
        &'a self,
        steps: &'a [Step],
        become_: &'a Option<Become>,
        deliver: Deliver<'a>,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(self.run(steps, become_, deliver))
    }
}

impl Connection for Bridged {
    fn known_platform(&self, become_: &Option<Become>) -> Option<Arc<Platform>> {
        self.platforms.lock().get(become_).cloned()
    }

    fn close(&self) {
        self.end_task();
    }

    fn end_task(&self) {
        self.platforms.lock().clear();
        for (connection, runtime) in std::mem::take(&mut *self.idle.lock()) {
            let closing = self.closing.subscribe();
            runtime.spawn(async move {
                connection.close().await;
                drop(closing);
            });
        }
    }

    /// Each batch has a new login, and so perhaps other rights.
    fn generation(&self) -> u64 {
        self.round_trips()
    }

    fn round_trips(&self) -> u64 {
        self.round_trips.load(Ordering::Relaxed)
    }
}

fn lost(why: &str) -> Diagnostic {
    let message = format!("The connection to the host was lost during the task: {why}");
    let mut error = Diagnostic::of(Kind::Unreachable, message)
        .hint("the task may or may not have taken effect, so it was not tried again");
    error.was_under_way = true;
    error
}
