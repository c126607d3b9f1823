//! Loads playbooks, then lists or runs them.

use std::process::ExitCode;

use super::request::Request;
use crate::config::Settings;
use crate::vault::Vault;

pub fn playbooks(_settings: Settings, _vault: Vault, _request: Request) -> ExitCode {
    ExitCode::FAILURE
}
