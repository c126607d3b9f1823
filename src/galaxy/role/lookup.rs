//! Asks Galaxy which versions a role has, and where their archives are.

use serde::Deserialize;
use serde_json::Value as Json;
use url::Url;

use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::galaxy::fetcher::Fetcher;
use crate::galaxy::http::{failure, parse_url};
use crate::galaxy::server::{Api, Server};

#[derive(Deserialize)]
struct Role {
    id: Json,
    github_user: Option<String>,
    github_repo: Option<String>,
    github_branch: Option<String>,
}

#[derive(Deserialize)]
struct Release {
    name: String,
    download_url: Option<String>,
}

pub struct Found<'a> {
    pub server: &'a Server,
    pub version: String,
    pub archive: Url,
}

/// Without a version: the newest, or else the role's branch. `Kind::FileNotFound` if no server has the role.
pub fn find<'a>(fetcher: &'a Fetcher, name: &str, version: Option<&str>) -> Result<Found<'a>> {
    let mut parts: Vec<_> = name.split('.').collect();
    let (short, owner) = (parts.pop().unwrap_or(name), parts.join("."));
    if owner.is_empty() || name.contains('/') {
        return Err(Diagnostic::new(format!("`{name}` is not a file, a URL or a role's name on Galaxy"))
            .hint("a name on Galaxy is `owner.role`"));
    }
    for server in &fetcher.servers {
        let Some(mut url) = server.url_of(Api::Roles, &["roles"])? else { continue };
        url.query_pairs_mut().append_pair("owner__username", &owner).append_pair("name", short);
        if let Some(role) = server.list::<Role>(url)?.first() {
            return choose(server, role, name, version);
        }
    }
    let servers: Vec<_> = fetcher.servers.iter().map(|server| server.address()).collect();
    Err(Diagnostic::of(
        Kind::FileNotFound,
        format!("the role {name} was not found on {}", servers.join(" or ")),
    ))
}

fn choose<'a>(server: &'a Server, role: &Role, name: &str, wanted: Option<&str>) -> Result<Found<'a>> {
    let id = role.id.as_str().map_or_else(|| role.id.to_string(), str::to_owned);
    let mut url = server.url_of(Api::Roles, &["roles", &id, "versions"])?.ok_or_else(|| no_archive(name))?;
    url.set_query(Some("page_size=50"));
    let mut releases: Vec<Release> = server.list(url.clone())?;
    releases.sort_by_cached_key(|release| order(&release.name));
    let branch = role.github_branch.as_deref().filter(|branch| !branch.is_empty()).unwrap_or("master");
    let version = wanted.or(releases.last().map(|release| release.name.as_str())).unwrap_or(branch);
    let release = releases.iter().find(|release| release.name == version);
    if release.is_none() && !releases.is_empty() && !["master", branch].contains(&version) {
        let newest: Vec<_> = releases.iter().rev().take(10).map(|release| release.name.as_str()).collect();
        return Err(Diagnostic::new(format!("the role {name} has no version {version}"))
            .hint(format!("its newest are {}", newest.join(", "))));
    }
    let archive =
        match (release.and_then(|it| it.download_url.as_ref()), &role.github_user, &role.github_repo) {
            (Some(link), ..) => url.join(link).map_err(|error| failure(&url, error))?,
            (None, Some(user), Some(repository)) => {
                parse_url(&format!("https://github.com/{user}/{repository}/archive/{version}.tar.gz"))?
            }
            _ => return Err(no_archive(name)),
        };
    Ok(Found { server, version: version.to_owned(), archive })
}

fn no_archive(name: &str) -> Diagnostic {
    Diagnostic::new(format!("the server does not say where the role {name} can be downloaded"))
}

/// A role's versions are Git tags. Their numbers decide, so that `v1.10` comes after `1.9`.
fn order(version: &str) -> Vec<u64> {
    version.split(|letter: char| !letter.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect()
}
