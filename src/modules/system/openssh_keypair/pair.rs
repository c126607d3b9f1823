//! What a host has of a key pair. The private key itself never leaves the host.

use crate::host::{Command, FileInfo, FileKind, Inspect, Output};
use crate::modules::prelude::*;
use crate::modules::tools::{not_built_in, tool};
use crate::value::to_text;

/// What `ssh-keygen -l` says of the private key.
pub struct Summary {
    pub size: i64,
    pub kind: String,
    pub fingerprint: String,
}

pub struct PublicKey {
    pub algorithm: String,
    pub blob: String,
    pub comment: String,
}

pub struct Pair {
    pub has_folder: bool,
    pub private_file: Option<FileInfo>,
    pub public_file: Option<FileInfo>,
    pub summary: Option<Summary>,
    /// As the private key gives it. `None` for one that is damaged, locked or open to others.
    pub derived: Option<PublicKey>,
    /// As the public key's file has it.
    pub public: Option<PublicKey>,
}

pub fn public_path(path: &HostPath) -> HostPath {
    format!("{path}.pub").into()
}

impl Summary {
    /// From `256 SHA256:... any comment (ED25519)`.
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace();
        let (size, fingerprint) = (words.next()?.parse().ok()?, words.next()?.into());
        let kind = words.next_back()?.trim_matches(['(', ')']).to_lowercase();
        Some(Self { size, kind, fingerprint })
    }
}

impl PublicKey {
    fn parse(text: &str) -> Option<Self> {
        let mut words = text.trim().splitn(3, ' ').map(str::to_owned);
        Some(Self {
            algorithm: words.next()?,
            blob: words.next()?,
            comment: words.next().unwrap_or_default(),
        })
    }

    pub fn without_comment(&self) -> String {
        format!("{} {}", self.algorithm, self.blob)
    }
}

impl Pair {
    pub async fn observe(task: &ModuleContext, path: &HostPath) -> ModuleResult<Self> {
        let keygen = |flags: &[&str]| Command {
            is_probe: true,
            ..tool(["ssh-keygen"]).args(flags.iter().copied()).args(["-f", path])
        };
        let mut batch = task.host.batch();
        let folder = batch.add(Inspect::new(path.parent()).following());
        let private_file = batch.add(Inspect::new(path));
        let public_file = batch.add(Inspect::new(public_path(path)).with_content());
        let (listed, derived) = (batch.attempt(keygen(&["-l"])), batch.attempt(keygen(&["-P", "", "-y"])));
        let mut answers = batch.send().await?;
        let has_folder = answers.take(folder)?.is_some_and(|it| it.kind == FileKind::Folder);
        let (private_file, public_file) = (answers.take(private_file)?, answers.take(public_file)?);
        let (listed, derived) = (answers.take(listed)?, answers.take(derived)?);
        if listed.status == 127 {
            return Err(not_built_in("making a key on a host without ssh-keygen").into());
        }
        if [&private_file, &public_file].into_iter().flatten().any(|file| file.kind == FileKind::Link) {
            return Err(not_built_in("a key whose file is a link").into());
        }
        // Without the private key, ssh-keygen would describe the public one.
        let said = |output: &Output| {
            (private_file.is_some() && output.succeeded()).then(|| output.stdout_text().into_owned())
        };
        let content = public_file.as_ref().and_then(|file| file.content.as_deref());
        Ok(Self {
            has_folder,
            summary: said(&listed).and_then(|line| Summary::parse(&line)),
            derived: said(&derived).and_then(|line| PublicKey::parse(&line)),
            public: content.and_then(|bytes| PublicKey::parse(&to_text(bytes))),
            private_file,
            public_file,
        })
    }

    /// One side of the diff.
    pub fn described(&self) -> Map {
        let mut fields = Map::new();
        if let Some(Summary { size, kind, fingerprint }) = &self.summary {
            fields = fields
                .with("size", *size)
                .with("type", kind)
                .with("fingerprint", fingerprint)
                .with("format", "");
        }
        if let Some(PublicKey { blob, comment, .. }) = &self.public {
            fields = fields.with("comment", comment).with("public_key", blob);
        }
        fields
    }
}
