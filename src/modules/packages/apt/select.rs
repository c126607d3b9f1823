//! Decides which of the named packages `apt-get` has to act on.

use super::catalog::{self, Database, Local, Offer};
use super::{Apt, State};
use crate::modules::packages::versions;
use crate::modules::prelude::*;
use crate::modules::tools::{matches_pattern, refuse, tool};

#[derive(Clone, Debug)]
struct Wish {
    name: String,
    version: Option<String>,
    /// `>=` rather than `=`.
    or_newer: bool,
}

impl Wish {
    fn parse(text: &str) -> Self {
        let (name, version) =
            text.split_once('=').map_or((text, None), |(name, version)| (name, Some(version.into())));
        Self { name: name.trim_end_matches('>').trim().into(), version, or_newer: name.ends_with('>') }
    }

    fn accepts(&self, version: &str) -> bool {
        self.version.as_deref().is_none_or(|wanted| {
            if self.or_newer {
                versions::debian(version, wanted).is_ge()
            } else {
                matches_pattern(wanted, version)
            }
        })
    }

    /// The version to install: apt's own choice if that will do.
    fn best<'a>(&self, offer: &'a Offer) -> Option<&'a String> {
        let others = offer.versions.iter().filter(|_| self.version.is_some() && !self.or_newer);
        offer.candidate.iter().chain(others).find(|version| self.accepts(version))
    }
}

#[derive(Default)]
pub struct Choice {
    /// The arguments for `apt-get`.
    pub packages: Vec<String>,
    /// Only `apt-get` can tell whether one of them needs anything.
    pub is_unsure: bool,
    pub needs_reinstalling: bool,
    /// Named packages that are installed only as dependencies.
    pub automatic: Vec<String>,
}

impl Apt {
    /// The named packages, with patterns expanded.
    async fn wishes(&self, task: &ModuleContext) -> ModuleResult<Vec<Wish>> {
        let is_pattern = |wish: &Wish| wish.name.contains(['*', '?', '[']);
        let named: Vec<_> = self.name.iter().map(|text| Wish::parse(text)).collect();
        if !named.iter().any(is_pattern) {
            return Ok(named);
        }
        let known = task.query(tool(["apt-cache", "pkgnames"])).await?;
        let (patterns, mut wishes): (Vec<_>, Vec<_>) = named.into_iter().partition(is_pattern);
        for pattern in patterns {
            let mut matches = known.lines().filter(|name| matches_pattern(&pattern.name, name)).peekable();
            if matches.peek().is_none() {
                return refuse(format!("No package(s) matching '{}' available", pattern.name));
            }
            wishes.extend(matches.map(|name| Wish { name: name.into(), ..pattern.clone() }));
        }
        Ok(wishes)
    }

    pub(super) async fn choose_to_remove(
        &self,
        task: &ModuleContext,
        database: &Database,
    ) -> ModuleResult<Vec<String>> {
        let is_there = |wish: &Wish| {
            let local = database.packages.get(database.key(&wish.name));
            local.is_some_and(|local| local.is_unpacked && wish.accepts(&local.version) || self.purge)
        };
        Ok(self.wishes(task).await?.into_iter().filter(is_there).map(|wish| wish.name).collect())
    }

    pub(super) async fn choose_to_install(
        &self,
        task: &ModuleContext,
        database: &Database,
    ) -> ModuleResult<Choice> {
        if self.state == State::BuildDep {
            return Ok(Choice { packages: self.name.clone(), ..Choice::default() });
        }
        let mut wishes = self.wishes(task).await?;
        let is_automatic =
            |wish: &&Wish| database.installed(&wish.name).is_some_and(|local| local.is_automatic);
        let mut choice = Choice::default();
        choice.automatic.extend(wishes.iter().filter(is_automatic).map(|wish| wish.name.clone()));
        // Asking apt is slow, and dpkg alone can tell when there is nothing to do.
        wishes.retain(|wish| match database.installed(&wish.name) {
            Some(local) => self.state == State::Latest || !wish.accepts(&local.version),
            None => !self.only_upgrade,
        });
        choice.needs_reinstalling = wishes.iter().any(|wish| database.is_half_installed(&wish.name));
        let names: Vec<_> = wishes.iter().map(|wish| wish.name.as_str()).collect();
        let offers =
            catalog::offers(task, &names, self.default_release.as_deref().filter(|it| !it.is_empty()))
                .await?;
        for wish in &wishes {
            let unknown = || Diagnostic::new(format!("No package matching '{}' is available", wish.name));
            match offers.get(database.key(&wish.name)) {
                Some(offer) if !offer.versions.is_empty() => {
                    choice.packages.extend(argument(wish, database.installed(&wish.name), offer)?);
                }
                Some(_) => match catalog::providers(task, &wish.name).await? {
                    providers if providers.is_empty() => return Err(unknown().into()),
                    providers
                        if self.state != State::Latest
                            && providers.iter().any(|it| database.installed(it).is_some()) => {}
                    _ => {
                        choice.packages.push(wish.name.clone());
                        choice.is_unsure = true;
                    }
                },
                None => {
                    return Err(unknown()
                        .hint("`update_cache: true` fetches the lists of packages first")
                        .into());
                }
            }
        }
        Ok(choice)
    }
}

/// What to ask `apt-get` for, unless the installed version is as good as any on offer.
fn argument(wish: &Wish, local: Option<&Local>, offer: &Offer) -> Result<Option<String>> {
    let best = wish.best(offer);
    if let Some(local) = local.filter(|local| wish.accepts(&local.version))
        && best.is_none_or(|best| versions::debian(best, &local.version).is_le())
    {
        return Ok(None);
    }
    match (best, &wish.version) {
        (Some(best), Some(_)) => Ok(Some(format!("{}={best}", wish.name))),
        (Some(_), None) => Ok(Some(wish.name.clone())),
        (None, version) => {
            let version = version.as_ref().map(|it| format!("{}={it}", if wish.or_newer { ">" } else { "" }));
            Err(Diagnostic::new(format!(
                "no available installation candidate for {}{}",
                wish.name,
                version.unwrap_or_default()
            )))
        }
    }
}
