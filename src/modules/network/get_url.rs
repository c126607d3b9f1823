use std::time::Instant;

use super::http::{Client, Request, masked_url};
use crate::host::{Algorithm, Content, FileInfo, FileKind, Inspect, Touch, Write};
use crate::modules::files::{FileAttributes, SaveOptions};
use crate::modules::prelude::*;
use crate::modules::scratch::Scratch;
use crate::modules::tools::{not_built_in, refuse};
use crate::value::to_text;

parameters! {
    /// Has the host download a file.
    #[needs = "`curl`, or `wget` for a download without headers or passwords"]
    #[files(WritesFrom("dest", "url"))]
    pub struct GetUrl {
        /// An `http`, `https`, `ftp` or `file` URL.
        url: String,
        /// The file, or a folder to save it in.
        dest: HostPath,
        /// `ALGORITHM:DIGEST` or `ALGORITHM:URL` of a list. A file that matches is not downloaded again.
        checksum: String = "",
        /// Dropped by Ansible: write `checksum: sha256:DIGEST`.
        sha256sum: Option<String>,
        /// Download even if the server says that the file has not changed.
        #[formerly("thirsty")]
        force: bool = false,
        /// Keep the old file under a name with the time in it.
        backup: bool = false,
        /// Seconds to wait for a silent server.
        timeout: u32 = 10,
        /// The folder for the unfinished download.
        tmp_dest: Option<HostPath>,
        client: Client,
        attributes: FileAttributes,
    }
}

struct Digest {
    algorithm: Algorithm,
    hex: String,
}

impl Module for GetUrl {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.client.check(task)?;
        let digest = self.digest(task).await?;
        let look = Inspect {
            checksum: digest.as_ref().map(|it| it.algorithm),
            ..Inspect::new(&self.dest).following()
        };
        let existing = task.host.request(look).await?;
        let fields =
            Map::new().with("url", masked_url(&self.url)).with("dest", &*self.dest).with("elapsed", 0);
        let is_current = |file: &FileInfo| {
            !self.force && digest.as_ref().is_some_and(|it| file.checksum.as_ref() == Some(&it.hex))
        };
        if let Some(file) = existing.clone().filter(is_current) {
            let saved = task.settle_known(&self.dest, file, &self.attributes).await?;
            let message = if saved.changed {
                "file already exists but file attributes changed"
            } else {
                "file already exists"
            };
            let outcome = saved.outcome().with_all(&fields).with_all(&saved.fields()).with("msg", message);
            return Ok(outcome.with("checksum_dest", Value::Null).with("checksum_src", Value::Null));
        }
        let scratch = Scratch::new(task, self.tmp_dest.clone()).await?;
        let outcome =
            self.download(task, &scratch.0.join("download"), existing, digest, fields.clone()).await;
        scratch.close(task, outcome).await.map_err(|error| error.with_fields(&fields))
    }
}

impl GetUrl {
    fn request(&self, url: &str) -> Request<'_> {
        let mut request = self.client.get(url);
        request.timeout = self.timeout;
        request
    }

    async fn digest(&self, task: &ModuleContext) -> ModuleResult<Option<Digest>> {
        let (name, mut hex) = match (&self.sha256sum, self.checksum.split_once(':')) {
            (Some(hex), _) if !hex.is_empty() => {
                let modern = "write `checksum: sha256:DIGEST`";
                task.scope.old_syntax(task.origin.as_ref(), "`get_url` no longer has `sha256sum`", modern)?;
                ("sha256", hex.clone())
            }
            _ if self.checksum.is_empty() => return Ok(None),
            (_, Some((name, rest))) => (name, rest.to_owned()),
            _ => return refuse("The checksum parameter has to be in format <algorithm>:<checksum>"),
        };
        let algorithm = Algorithm::named(&name.to_lowercase());
        let algorithm =
            algorithm.ok_or_else(|| not_built_in(format_args!("the checksum algorithm `{name}`")))?;
        if hex.contains("://") {
            let list = self.request(&hex).fetch(task).await?.body;
            let file = self
                .url
                .split(['?', '#'])
                .next()
                .and_then(|path| path.rsplit('/').next())
                .unwrap_or_default();
            let missing = || {
                Diagnostic::new(format!(
                    "Unable to find a checksum for file '{file}' in '{}'",
                    masked_url(&hex)
                ))
            };
            hex = digest_in(&to_text(&list), file).ok_or_else(missing)?.into();
        }
        hex.retain(char::is_alphanumeric);
        if hex.is_empty() || !hex.chars().all(|digit| digit.is_ascii_hexdigit()) {
            return refuse("The checksum format is invalid");
        }
        Ok(Some(Digest { algorithm, hex: hex.to_lowercase() }))
    }

    async fn download(
        &self,
        task: &ModuleContext,
        temporary: &HostPath,
        existing: Option<FileInfo>,
        digest: Option<Digest>,
        fields: Map,
    ) -> ModuleResult<TaskResult> {
        let into_folder = existing.as_ref().is_some_and(|file| file.kind == FileKind::Folder);
        let file = existing.filter(|_| !into_folder);
        let mut request = self.request(&self.url);
        request.refreshing(file.as_ref(), self.force || digest.is_some() && file.is_some());
        request.output = Some(temporary.clone());
        request.method = if task.check_mode { "HEAD" } else { "GET" }.into();
        let start = Instant::now();
        let response = request.send(task).await?;
        let outcome = TaskResult::ok().with_all(&fields).with("elapsed", start.elapsed().as_secs());
        let outcome = outcome.with_some("status_code", response.status).with("msg", response.message());
        match response.status {
            Some(304) => return Ok(outcome.with_all(&crate::modules::files::file_fields(file.as_ref()))),
            Some(_) if !response.succeeded() => {
                return Ok(outcome.fail("Request failed").with("response", response.message()));
            }
            _ if !response.succeeded() => return Ok(outcome.fail(response.message())),
            _ => {}
        }
        let dest = if into_folder { self.dest.join(&response.file_name()) } else { self.dest.clone() };
        let outcome = outcome.with("dest", &*dest).with("src", &**temporary);
        if task.check_mode {
            let missing = format!("Destination {} does not exist", dest.parent());
            return Ok(if task.is_folder(&dest.parent()).await? {
                outcome.with_changed(true)
            } else {
                outcome.fail(missing)
            });
        }
        self.install(task, temporary, &dest, digest, outcome).await
    }

    async fn install(
        &self,
        task: &ModuleContext,
        temporary: &HostPath,
        dest: &HostPath,
        digest: Option<Digest>,
        outcome: TaskResult,
    ) -> ModuleResult<TaskResult> {
        let sum = |path, algorithm| Inspect { checksum: Some(algorithm), ..Inspect::new(path).following() };
        let mut batch = task.host.batch();
        // Older versions of `curl` make no file for an empty body.
        batch.add(Touch { path: temporary.clone(), create: true, ..Touch::default() });
        let tickets = [batch.add(sum(dest, Algorithm::Sha1)), batch.add(sum(temporary, Algorithm::Md5))];
        let verification = digest.map(|digest| (batch.add(sum(temporary, digest.algorithm)), digest.hex));
        let mut answers = batch.send().await?;
        let mut checksum =
            |ticket| answers.take::<Inspect>(ticket).map(|file| file.and_then(|file| file.checksum));
        let [old, md5] = tickets.map(&mut checksum);
        if let Some((ticket, wanted)) = verification {
            let found = checksum(ticket)?.unwrap_or_default();
            if found != wanted {
                let downloaded = task.host.request(sum(temporary, Algorithm::Sha1)).await?;
                let outcome = outcome
                    .with("checksum_dest", Value::Null)
                    .with("checksum_src", downloaded.and_then(|file| file.checksum));
                return Ok(
                    outcome.fail(format!("The checksum for {dest} did not match {wanted}; it was {found}."))
                );
            }
        }
        let attributes = self.attributes.with_mode(self.attributes.mode.clone());
        let options = SaveOptions { backup: self.backup, ..attributes.into() };
        let saved =
            task.put(Write::new(dest, Content::Copy(temporary.clone())), &options).await?.accepted()?;
        let outcome = outcome.with_changed(saved.changed).with_all(&saved.fields());
        let outcome = outcome.with("checksum_src", saved.change.checksum).with("checksum_dest", old?);
        Ok(outcome.with("md5sum", md5.ok().flatten()).with_some("backup_file", saved.backup.as_deref()))
    }
}

/// The digest of a file in a list that is laid out as by `sha256sum` or BSD's `sha256`.
fn digest_in<'a>(list: &'a str, file: &str) -> Option<&'a str> {
    if let [only] = list.split_whitespace().collect::<Vec<_>>()[..] {
        return Some(only);
    }
    let entry = |line: &'a str| match line.split_once(" (").and_then(|(_, rest)| rest.rsplit_once(") = ")) {
        Some((name, digest)) => Some((digest, name)),
        None => line.trim().split_once([' ', '\t']),
    };
    let is_named = |name: &str| name.trim().trim_start_matches('*').trim_start_matches("./") == file;
    list.lines().filter_map(entry).find(|(_, name)| is_named(name)).map(|(digest, _)| digest.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_digest_in_each_layout() {
        for list in ["ab\n", "cd  other\nab *./app\n", "SHA256 (other) = cd\nSHA256 (app) = ab\n"] {
            assert_eq!(digest_in(list, "app"), Some("ab"), "{list}");
        }
        assert_eq!(digest_in("ab  app.sig", "app"), None);
    }
}
