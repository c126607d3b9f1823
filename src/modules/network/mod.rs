//! Modules that use the network. They act from the host, never from the controller.

pub mod get_url;
pub mod http;
pub mod uri;
pub mod wait_for;
