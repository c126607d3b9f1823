//! The `local` connection.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::connection::{Connection, Sender};
use super::local::{self, Local};
use super::operation::{Deliver, Step};
use super::shells::Shells;
use super::{Become, Platform};
use crate::diagnostic::Result;

pub struct Controller {
    /// Acts as rplay's own user, with no shell.
    pub local: Local,
    /// Act as any other user.
    pub shells: Shells,
}

impl Sender for Controller {
    fn send<'a>(
        &'a self,
        steps: &'a [Step],
        become_: &'a Option<Become>,
        deliver: Deliver<'a>,
    ) -> BoxFuture<'a, Result<()>> {
        if become_.is_some() {
            return self.shells.send(steps, become_, deliver);
        }
        Box::pin(async move {
            self.local.run(steps, deliver).await;
            Ok(())
        })
    }
}

impl Connection for Controller {
    fn known_platform(&self, become_: &Option<Become>) -> Option<Arc<Platform>> {
        match become_ {
            Some(_) => self.shells.known_platform(become_),
            None => Some(Arc::clone(local::platform())),
        }
    }

    fn probe_port<'a>(
        &'a self,
        address: &'a str,
        port: u16,
        limit: Duration,
    ) -> BoxFuture<'a, Result<Option<bool>>> {
        Box::pin(async move {
            let attempt = tokio::time::timeout(limit, tokio::net::TcpStream::connect((address, port))).await;
            Ok(Some(matches!(attempt, Ok(Ok(_)))))
        })
    }

    fn close(&self) {
        self.shells.close();
    }

    fn end_task(&self) {
        self.shells.end_task();
    }

    fn generation(&self) -> u64 {
        self.shells.generation()
    }

    fn round_trips(&self) -> u64 {
        self.shells.round_trips()
    }
}
