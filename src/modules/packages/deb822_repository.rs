use std::collections::BTreeMap;

use super::settings::{settings, spell};
use crate::host::{Attributes, Inspect, MakeFolder, Remove, Write};
use crate::modules::files::{FileAttributes, Mode, Saved};
use crate::modules::network::http;
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::value::{to_bytes, to_text};

choices! {
    enum Type { Binary = "deb", Source = "deb-src" }
}

settings! {
    /// The fields that sources.list(5) describes.
    struct Fields {
        /// The repository's URLs.
        uris: Vec<String>,
        /// Its suites, or an exact path that ends in `/`.
        suites: Vec<String>,
        /// The components of each suite.
        components: Vec<String>,
        /// The architectures to fetch lists for.
        architectures: Vec<String>,
        /// The languages to fetch descriptions in.
        languages: Vec<String>,
        /// The kinds of index to fetch.
        targets: Vec<String>,
        /// The only packages to take from it.
        include: Vec<String>,
        /// Packages not to take from it.
        exclude: Vec<String>,
        /// Whether apt uses it.
        enabled: bool,
        /// Trust it without a signature.
        trusted: bool,
        /// Allow it to have no signature.
        allow_insecure: bool,
        /// Allow a weak signature.
        allow_weak: bool,
        /// Allow it to lose its signature.
        allow_downgrade_to_insecure: bool,
        /// Fetch indexes by their hashes.
        by_hash: bool,
        /// Fetch changes to indexes instead of whole ones.
        pdiffs: bool,
        /// Refuse a release that is dated in the future.
        check_date: bool,
        /// Refuse a release that has expired.
        check_valid_until: bool,
        /// How many seconds in the future a release may be dated.
        date_max_future: String,
        /// The path of its `InRelease` file.
        inrelease_path: String,
    }
}

parameters! {
    /// Writes or removes a `.sources` file for apt.
    #[exclusive("exclude", "include")]
    pub struct Deb822Repository {
        /// The repository, after which its files are named.
        name: String,
        /// Whether the file should exist.
        state: Presence = "present",
        /// The kinds of package that it has.
        types: Vec<Type> = "deb",
        /// Its key: a path, a URL to download, fingerprints, or the armoured key itself.
        signed_by: Option<String>,
        /// The file's permissions.
        mode: Mode = "0644",
        fields: Fields,
        /// Has no effect: nothing more is needed.
        #[name = "install_python_debian"]
        _install_python_debian: Option<bool>,
    }
}

const KEYRINGS: &str = "/etc/apt/keyrings";

fn sources_file(stem: &str) -> HostPath {
    format!("/etc/apt/sources.list.d/{stem}.sources").into()
}

fn key_file(stem: &str, ending: &str) -> HostPath {
    format!("{KEYRINGS}/{stem}.{ending}").into()
}

impl Module for Deb822Repository {
    async fn run(mut self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let stem = self.stem(task).await?;
        let path = sources_file(&stem);
        let outcome = TaskResult::ok().with("dest", &*path);
        if self.state == Presence::Absent {
            let mut key = None;
            for file in ["asc", "gpg"].map(|ending| key_file(&stem, ending)) {
                key = remove(task, file.clone()).await?.then_some(file).or(key);
            }
            let changed = remove(task, path).await? || key.is_some();
            return Ok(outcome
                .with_changed(changed)
                .with("repo", Value::Null)
                .with("key_filename", key.as_deref()));
        }
        let key = self.download_key(task, &stem).await?;
        let key_path = key.as_ref().map(|key| key.path.to_string());
        self.signed_by = key_path.clone().or(self.signed_by);
        let text = self.stanza();
        let saved = put(task, Write::bytes(&path, to_bytes(&text)), self.mode).await?;
        let outcome = outcome.with_changed(saved.changed || key.is_some_and(|key| key.changed));
        Ok(outcome.with_all(&saved.fields()).with("repo", text).with("key_filename", key_path))
    }
}

async fn put(task: &ModuleContext, write: Write, mode: Mode) -> Result<Saved> {
    task.put(write, &FileAttributes::none().with_mode(Some(mode)).into()).await?.accepted()
}

async fn remove(task: &ModuleContext, path: HostPath) -> Result<bool> {
    if task.check_mode {
        return Ok(task.host.request(Inspect::new(path)).await?.is_some());
    }
    Ok(task.host.request(Remove { path }).await?.changed())
}

impl Deb822Repository {
    /// What the files are called. One that an older Ansible named keeps its name.
    async fn stem(&self, task: &ModuleContext) -> Result<String> {
        let lower = self.name.to_lowercase();
        let words = lower
            .split(|letter: char| letter == '_' || letter.is_whitespace())
            .filter(|word| !word.is_empty());
        let older = words
            .collect::<Vec<_>>()
            .join("-")
            .replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "");
        let stem = self.name.replace(' ', "-");
        if stem == older || task.host.request(Inspect::new(sources_file(&older))).await?.is_some() {
            return Ok(older);
        }
        if stem.contains('/') {
            return Err(Diagnostic::new(format!("the name `{}` cannot be that of a file", self.name)));
        }
        Ok(stem)
    }

    async fn download_key(&self, task: &ModuleContext, stem: &str) -> ModuleResult<Option<Saved>> {
        let Some(url) = self.signed_by.as_ref().filter(|text| text.contains("://") && !text.contains('\n'))
        else {
            return Ok(None);
        };
        let key = http::bytes(task, url, true).await?;
        let is_armoured = to_text(&key).contains("-----BEGIN PGP");
        if !task.check_mode && !task.is_folder(&KEYRINGS.into()).await? {
            let attributes = Attributes { mode: Some(0o755), ..Attributes::default() };
            task.host.request(MakeFolder { path: KEYRINGS.into(), attributes }).await?;
        }
        let write = Write::bytes(key_file(stem, if is_armoured { "asc" } else { "gpg" }), key);
        Ok(Some(put(task, write, Mode::Octal(0o644)).await?))
    }

    /// The fields go in the order of their parameters' names.
    fn stanza(&self) -> String {
        let mut fields: BTreeMap<_, _> = self.fields.given().collect();
        fields.extend([("name", (&self.name).into()), ("types", Value::list(self.types.iter().copied()))]);
        fields.extend(self.signed_by.as_ref().map(|key| ("signed_by", key.into())));
        let line = |(parameter, value)| {
            let text = spell(&value, ["no", "yes"], " ");
            if !text.trim().contains('\n') {
                return format!("{}: {}\n", field_name(parameter), text.trim());
            }
            let lines =
                text.trim().lines().map(str::trim).map(|line| if line.is_empty() { "." } else { line });
            format!("{}:\n    {}\n", field_name(parameter), lines.collect::<Vec<_>>().join("\n    "))
        };
        fields.into_iter().map(line).collect()
    }
}

fn field_name(parameter: &str) -> String {
    let capitalized = |word: &str| word.split_at_checked(1).map(|(first, rest)| first.to_uppercase() + rest);
    match parameter {
        "name" => "X-Repolib-Name".into(),
        "uris" => "URIs".into(),
        other => other.split('_').filter_map(capitalized).collect::<Vec<_>>().join("-"),
    }
}
