//! Tests that run playbooks within this process, against fake machines.

mod executor;
mod fixture;
mod machine;
mod modules;
mod optimize;
mod pattern;
mod playbook;
mod scripted;
