//! Fetches roles, then the roles that they depend on, and so on.

use std::path::PathBuf;

use super::fetch::{Fetch, Fetched};
use super::installed::dependencies;
use super::requirement::{Requirement, Source};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::galaxy::fetcher::{Fetcher, Staging};
use crate::names::PluginName;

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    Listed,
    Dependency,
}

pub enum Decision {
    /// Leave it and its dependencies alone.
    Skip,
    /// It is in this folder already. Its dependencies are still looked at.
    Keep(PathBuf),
    /// `exactly` is a version or a commit to take in place of the one that is asked for.
    Fetch { exactly: Option<String> },
}

pub enum Outcome {
    Skipped,
    Kept,
    Fetched(Fetched),
    /// A dependency such as `acme.tools.web` that is no role on Galaxy. It belongs to this collection.
    InCollection(String),
    Failed(Diagnostic),
}

pub struct Gather<'a> {
    pub fetcher: &'a Fetcher,
    pub staging: &'a Staging,
    pub follows_dependencies: bool,
    pub keeps_git_folder: bool,
    pub decide: &'a (dyn Fn(&Requirement, Reason) -> Result<Decision> + Sync),
}

impl Gather<'_> {
    /// Of several requirements with one name the first counts, as in Ansible.
    pub fn all(&self, listed: &[Requirement]) -> Vec<(Requirement, Outcome)> {
        let mut done: Vec<(Requirement, Outcome)> = Vec::new();
        let (mut pending, mut reason) = (listed.to_vec(), Reason::Listed);
        while !pending.is_empty() {
            let mut wave: Vec<Requirement> = Vec::new();
            for role in std::mem::take(&mut pending) {
                match done.iter().map(|(role, _)| role).chain(&wave).find(|first| first.name == role.name) {
                    Some(first) => self.warn_of_difference(first, &role),
                    None => wave.push(role),
                }
            }
            let results = self.fetcher.each(&wave, |role| self.one(role, reason));
            for (role, result) in wave.into_iter().zip(results) {
                let (outcome, more) = result.unwrap_or_else(|mut error| {
                    error.message = format!("cannot install the role {}: {}", role.name, error.message);
                    (Outcome::Failed(error.at(role.origin.as_ref())), Vec::new())
                });
                pending.extend(more);
                done.push((role, outcome));
            }
            reason = Reason::Dependency;
        }
        done
    }

    fn one(&self, role: &Requirement, reason: Reason) -> Result<(Outcome, Vec<Requirement>)> {
        let fetch =
            Fetch { fetcher: self.fetcher, staging: self.staging, keeps_git_folder: self.keeps_git_folder };
        let (folder, outcome) = match (self.decide)(role, reason)? {
            Decision::Skip => return Ok((Outcome::Skipped, Vec::new())),
            Decision::Keep(folder) => (folder, Outcome::Kept),
            Decision::Fetch { exactly } => {
                match (fetch.role(role, exactly.as_deref()), collection_of(role)) {
                    (Err(error), Some(collection))
                        if error.kind == Kind::FileNotFound && reason == Reason::Dependency =>
                    {
                        return Ok((Outcome::InCollection(collection.to_owned()), Vec::new()));
                    }
                    (fetched, _) => {
                        fetched.map(|fetched| (fetched.folder.clone(), Outcome::Fetched(fetched)))?
                    }
                }
            }
        };
        let more =
            if self.follows_dependencies { dependencies(&folder, &self.fetcher.base)? } else { Vec::new() };
        Ok((outcome, more))
    }

    fn warn_of_difference(&self, first: &Requirement, second: &Requirement) {
        if let Some(version) = &second.version
            && second.version != first.version
        {
            let taken = first.version.as_deref().unwrap_or("the newest");
            let message =
                format!("the role {} is also wanted at {version}, but {taken} is taken", first.name);
            self.fetcher.progress.warn(&Diagnostic::new(message));
        }
    }
}

fn collection_of(role: &Requirement) -> Option<&str> {
    match &role.source {
        Source::Galaxy(name) => PluginName::parse(name).collection,
        _ => None,
    }
}
