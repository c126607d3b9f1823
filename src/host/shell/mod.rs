//! A long-lived POSIX shell that carries out requests.

mod decode;
mod encode;
mod frames;
mod handshake;
mod script;
mod session;
mod writer;

pub(super) use encode::Check;
pub(super) use handshake::{Refusal, Startup};
pub(super) use script::Script;
pub(super) use session::{Channel, Fault, Session, Verdict};
