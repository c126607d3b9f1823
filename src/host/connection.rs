//! What carries requests to a machine.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::operation::{Deliver, Step};
use super::{Become, HostPath, Platform};
use crate::diagnostic::Result;

/// Takes one round trip's requests. An optimisation is a sender in front of the connection.
pub trait Sender: Send + Sync {
    /// Runs the steps in order, until one stops the rest, and delivers each reply as it arrives.
    /// An error means that the host could not be reached, or was lost on the way.
    fn send<'a>(
        &'a self,
        steps: &'a [Step],
        become_: &'a Option<Become>,
        deliver: Deliver<'a>,
    ) -> BoxFuture<'a, Result<()>>;

    /// What a file probably holds. Only for `Expect::Content`, which has the host check it.
    fn guess_content(&self, _path: &HostPath) -> Option<Arc<[u8]>> {
        None
    }
}

/// The way to one machine, as one login user. It connects on first use.
pub trait Connection: Sender {
    /// `None` until something has been sent as that user.
    fn known_platform(&self, become_: &Option<Become>) -> Option<Arc<Platform>>;

    /// Whether the machine can open a TCP connection. `None` if this connection cannot tell.
    fn probe_port<'a>(
        &'a self,
        _address: &'a str,
        _port: u16,
        _limit: Duration,
    ) -> BoxFuture<'a, Result<Option<bool>>> {
        Box::pin(async { Ok(None) })
    }

    /// Ends what is open. The next request connects again.
    fn close(&self) {}

    /// As `close`, and the next request gets a new login even where an old one could be shared.
    fn reset(&self) {
        self.close();
    }

    /// A task that sent requests has ended. The next must see what a new login and sudo would give it.
    fn end_task(&self) {}

    /// Grows whenever the next request may run with other rights than the last, as after `close`.
    fn generation(&self) -> u64 {
        0
    }

    fn round_trips(&self) -> u64 {
        0
    }
}
