//! Which of a host's shells may serve the next request.
//!
//! Ansible starts a session, and sudo, for every task. So a shell serves a later task only if it can
//! check that a new one would be no different. See `shell/login.sh`.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::timeout;

use super::Platform;
use super::operation::{Operation, Reply};
use super::shell::{Check, Session, Verdict};
use super::ssh::Master;
use super::target::Become;
use crate::diagnostic::Result;

/// How long a shell gets to end after being asked to.
const LEAVING_LIMIT: Duration = Duration::from_secs(3);

pub struct Shell {
    pub session: Session,
    pub become_: Option<Become>,
    /// Set for the master's own session, which has to stay open for the connection to last.
    pub master: Option<Arc<Master>>,
    /// By the wall clock, which unlike the monotonic one runs on during sleep.
    pub last_used: SystemTime,
    /// `Pool::task` when it was last known to be as a new one.
    task: u64,
    /// How many of `Pool::hidden_changes` it has looked for.
    hidden_changes: u64,
    is_outdated: bool,
    /// A task may end on a thread that has no runtime.
    runtime: Handle,
}

impl Shell {
    fn outlasts_its_task(&self) -> bool {
        can_be_kept(&self.become_) && !self.is_outdated
    }
}

/// What a round trip did on the host.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    ran_command: bool,
    changed_file: bool,
    /// It changed a file's attributes or times alone, which the time of last change does not show.
    changed_attributes: bool,
}

impl Effects {
    pub fn add(&mut self, operation: &Operation, reply: &Result<Reply>) {
        match (operation, reply) {
            (Operation::Command(command), _) => self.ran_command |= !command.is_probe,
            (Operation::Touch(_), _) => (self.changed_file, self.changed_attributes) = (true, true),
            (_, Ok(Reply::Change(change))) if change.changed() => {
                self.changed_file = true;
                self.changed_attributes |= change.before.is_some() && !change.replaced;
            }
            _ => {}
        }
    }
}

#[derive(Default)]
pub struct Pool {
    idle: Vec<Shell>,
    platforms: HashMap<Option<Become>, Arc<Platform>>,
    /// They serve the task that is under way, but no later one.
    platforms_are_outdated: bool,
    /// Counts the tasks that have ended. Where tasks overlap, shells are only checked more often.
    task: u64,
    /// Counts the round trips that may have changed a file without making its time newer.
    hidden_changes: u64,
    /// Grows whenever the next task may run with other rights than the last.
    generation: u64,
    /// Has a receiver for each shell that has been asked to end, and has not yet.
    leaving: watch::Sender<()>,
}

fn can_be_kept(become_: &Option<Become>) -> bool {
    become_.as_ref().is_none_or(Become::can_be_kept)
}

impl Pool {
    pub fn platform(&self, become_: &Option<Become>) -> Option<Arc<Platform>> {
        self.platforms.get(become_).cloned()
    }

    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn leaving(&self) -> watch::Sender<()> {
        self.leaving.clone()
    }

    pub fn new_shell(&self, session: Session, become_: Option<Become>, master: Option<Arc<Master>>) -> Shell {
        Shell {
            session,
            become_,
            master,
            last_used: SystemTime::now(),
            task: self.task,
            hidden_changes: self.hidden_changes,
            is_outdated: false,
            runtime: Handle::current(),
        }
    }

    /// An idle shell, and what it has to check before it acts.
    pub fn take(&mut self, become_: &Option<Become>) -> Option<(Shell, Check)> {
        self.idle.retain_mut(|shell| {
            !shell.session.has_ended() && !shell.master.as_ref().is_some_and(|master| master.has_ended())
        });
        let fits = |shell: &Shell| {
            shell.become_ == *become_ && (shell.task == self.task || shell.outlasts_its_task())
        };
        let mut shell = self.idle.remove(self.idle.iter().position(fits)?);
        if shell.task == self.task {
            return Some((shell, Check::Nothing));
        }
        let check =
            if shell.hidden_changes == self.hidden_changes { Check::Times } else { Check::Everything };
        (shell.task, shell.hidden_changes) = (self.task, self.hidden_changes);
        Some((shell, check))
    }

    pub fn add(&mut self, shell: Shell) {
        self.idle.push(shell);
    }

    pub fn give_back(&mut self, mut shell: Shell, verdict: Verdict, effects: Effects) {
        if effects.ran_command || effects.changed_attributes {
            // A shell looks for itself after its own commands.
            if shell.hidden_changes == self.hidden_changes && !effects.changed_attributes {
                shell.hidden_changes += 1;
            }
            self.hidden_changes += 1;
        }
        let platform = shell.session.platform().cloned();
        if verdict != Verdict::Current {
            self.platforms_are_outdated = true;
            self.idle.iter_mut().chain([&mut shell]).for_each(|shell| shell.is_outdated = true);
        } else if !can_be_kept(&shell.become_) && (effects.ran_command || effects.changed_file) {
            // It has not looked at what it changed.
            shell.is_outdated = true;
            self.platforms_are_outdated |= platform.as_ref().is_some_and(|platform| platform.uid == 0);
        }
        // Whatever such a shell sees, also later in the task, it sees with the old rights.
        self.generation += u64::from(shell.is_outdated);
        self.platforms.extend(platform.map(|platform| (shell.become_.clone(), platform)));
        shell.last_used = SystemTime::now();
        // The items of a loop that shared the round trip have ended meanwhile.
        let task_has_ended = shell.task != self.task && (effects.ran_command || effects.changed_file);
        let is_spent = shell.task != self.task && !shell.outlasts_its_task();
        self.idle.push(shell);
        if matches!(verdict, Verdict::Refused { .. }) {
            self.end_task();
        } else if task_has_ended {
            self.forget_platforms();
        }
        if is_spent {
            self.retire();
        }
    }

    pub fn end_task(&mut self) {
        self.task += 1;
        self.forget_platforms();
        self.retire();
    }

    fn forget_platforms(&mut self) {
        let all = std::mem::take(&mut self.platforms_are_outdated);
        self.platforms.retain(|become_, _| !all && can_be_kept(become_));
    }

    /// Ends the shells that can serve no further request.
    fn retire(&mut self) {
        let task = self.task;
        let is_spent =
            |shell: &mut Shell| shell.task != task && !shell.outlasts_its_task() && shell.master.is_none();
        for Shell { session, runtime, .. } in self.idle.extract_if(.., is_spent) {
            let leaving = self.leaving.subscribe();
            runtime.spawn(async move {
                // One that does not answer is cut off.
                _ = timeout(LEAVING_LIMIT, session.leave()).await;
                drop(leaving);
            });
        }
    }

    /// Closes the oldest idle shell if there are more than `room`.
    pub fn make_room(&mut self, room: usize) {
        if self.idle.len() > room
            && let Some(oldest) = self.idle.iter().position(|shell| shell.master.is_none())
        {
            self.idle.remove(oldest);
        }
    }

    pub fn close(&mut self) {
        self.idle.clear();
        self.platforms.clear();
        self.task += 1;
        self.generation += 1;
    }
}
