mod pair;

use pair::{Pair, public_path};

use crate::event::Diff;
use crate::host::{Attributes, Content, FileInfo, FileKind, Remove, Write};
use crate::modules::files::{FileAttributes, Saved};
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::scratch::Scratch;
use crate::modules::tools::{refuse, tool};

choices! {
    enum KeyType {
        Rsa = "rsa", Dsa = "dsa", Rsa1 = "rsa1", Ecdsa = "ecdsa", Ed25519 = "ed25519", Mldsa44 = "mldsa44",
    }
}

choices! {
    enum Regenerate {
        Never = "never", Fail = "fail", IfItDiffers = "partial_idempotence",
        AlsoIfUnreadable = "full_idempotence", Always = "always",
    }
}

choices! {
    enum Backend { Auto = "auto", Library = "cryptography", Program = "opensshbin" }
}

choices! {
    enum Format { Auto = "auto", Pkcs1 = "pkcs1", Pkcs8 = "pkcs8", Ssh = "ssh" }
}

parameters! {
    /// Makes or removes a pair of OpenSSH keys.
    #[needs = "ssh-keygen"]
    #[files(WritesKeyPair("path"))]
    #[unsupported("passphrase")]
    #[unsupported_prefix("backend", "cryptography")]
    #[unsupported_prefix("type", "rsa1", "mldsa44")]
    #[sets_no_variables]
    pub struct OpensshKeypair {
        /// The private key's file. The public key's has `.pub` after it.
        path: HostPath,
        /// Whether the two files should exist.
        state: Presence = "present",
        /// The algorithm.
        #[name = "type"]
        kind: KeyType = "rsa",
        /// The bits: by default 4096 for RSA and 256 for ECDSA. The other types have one size.
        size: Option<i64>,
        /// The public key's comment. It is changed without making a new key.
        comment: Option<String>,
        /// When a key is replaced. By default that is when its type or size differs, and a key that cannot be read fails the task.
        regenerate: Regenerate = "partial_idempotence",
        /// The same as `regenerate: always`.
        force: bool = false,
        /// What makes the key. Only `ssh-keygen` is built in.
        #[name = "backend"]
        _backend: Backend = "auto",
        /// Only `auto` goes with `ssh-keygen`.
        private_key_format: Format = "auto",
        attributes: FileAttributes,
    }
}

/// What the keys need, apart from their attributes.
enum Work {
    Nothing,
    Remove,
    Generate,
    /// The text of the public key's file.
    Publish(String),
}

impl Module for OpensshKeypair {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let (size, paths) = (self.bits()?, [self.path.clone(), public_path(&self.path)]);
        self.attributes.check()?;
        let _lock = task.lock_edits().await?;
        let before = Pair::observe(task, &self.path).await?;
        let work = self.decide(&before, size)?;
        let mut changed = !matches!(work, Work::Nothing);
        let mut renewed = None;
        if changed && !task.check_mode {
            match work {
                Work::Nothing => {}
                Work::Generate => self.generate(task, &before, size).await?,
                Work::Publish(text) => self.publish(task, text).await?,
                Work::Remove => {
                    for path in paths.clone() {
                        task.host.request(Remove { path }).await?;
                    }
                }
            }
            if self.state == Presence::Present {
                renewed = Some(Pair::observe(task, &self.path).await?);
            }
        }
        let after = renewed.as_ref().unwrap_or(&before);
        for (path, file) in paths.iter().zip([&after.private_file, &after.public_file]) {
            if let (Presence::Present, Some(file)) = (self.state, file) {
                changed |= task.settle_known(path, file.clone(), &self.attributes).await?.changed;
            }
        }
        let diff = task.diff.then(|| Diff::Compared {
            before: before.described().into(),
            after: if self.state == Presence::Present { after.described() } else { Map::new() }.into(),
            before_header: None,
            after_header: None,
        });
        let shown = if self.state == Presence::Present { after } else { &before };
        Ok(TaskResult::changed(changed)
            .with("size", size)
            .with("type", self.kind.to_string())
            .with("filename", &*self.path)
            .with("fingerprint", shown.summary.as_ref().map_or("", |it| &it.fingerprint))
            .with("public_key", shown.public.as_ref().map(|it| it.without_comment()).unwrap_or_default())
            .with("comment", shown.public.as_ref().map_or("", |it| &it.comment))
            .with_diff(diff))
    }
}

impl OpensshKeypair {
    fn bits(&self) -> ModuleResult<i64> {
        match (&self.kind, self.size) {
            (KeyType::Ed25519, _) => Ok(256),
            (KeyType::Ecdsa, size @ (None | Some(256 | 384 | 521))) => Ok(size.unwrap_or(256)),
            (KeyType::Ecdsa, _) => refuse("an ECDSA key has a `size` of 256, 384 or 521"),
            (KeyType::Dsa, None | Some(1024)) => Ok(1024),
            (KeyType::Dsa, _) => refuse("a DSA key has a `size` of 1024"),
            (_, size @ (None | Some(1024..))) => Ok(size.unwrap_or(4096)),
            _ => refuse("an RSA key has a `size` of 1024 or more"),
        }
    }

    fn decide(&self, pair: &Pair, size: i64) -> ModuleResult<Work> {
        if self.private_key_format != Format::Auto {
            return refuse("`private_key_format` needs `backend: cryptography`");
        }
        if !pair.has_folder {
            let message =
                format!("The directory {} does not exist or the file is not a directory", self.path.parent());
            return Err(TaskResult::failed(message).with("name", &*self.path.parent()).into());
        }
        for (path, file) in [(&self.path, &pair.private_file), (&public_path(&self.path), &pair.public_file)]
        {
            if file.as_ref().is_some_and(|file| file.kind == FileKind::Folder) {
                return refuse(format!("{path} is a directory. Please specify a path to a file."));
            }
        }
        if self.state == Presence::Absent {
            let exists = pair.private_file.is_some() || pair.public_file.is_some();
            return Ok(if exists { Work::Remove } else { Work::Nothing });
        }
        if self.force || self.regenerate == Regenerate::Always || pair.private_file.is_none() {
            return Ok(Work::Generate);
        }
        let stop = |reason: &str| {
            let error = Diagnostic::new(format!("{reason} Will not proceed."));
            Err(error.hint("`force: true` would replace it").into())
        };
        let fits =
            pair.summary.as_ref().is_some_and(|it| it.size == size && it.kind == self.kind.to_string());
        // As in Ansible, a key of the right type and size is not given up merely for being locked.
        if !fits && self.regenerate == Regenerate::AlsoIfUnreadable {
            return Ok(Work::Generate);
        }
        let (Some(_), Some(derived)) = (&pair.summary, &pair.derived) else {
            return stop("Unable to read the key. The key is protected with a passphrase or broken.");
        };
        match self.regenerate {
            Regenerate::Fail if !fits => return stop("Key has wrong type and/or size."),
            Regenerate::IfItDiffers if !fits => return Ok(Work::Generate),
            _ => {}
        }
        let key = derived.without_comment();
        let is_right = pair.public.as_ref().is_some_and(|public| {
            public.without_comment() == key && self.comment.as_ref().is_none_or(|it| *it == public.comment)
        });
        Ok(match self.comment.as_deref().unwrap_or_default() {
            _ if is_right => Work::Nothing,
            "" => Work::Publish(format!("{key}\n")),
            comment => Work::Publish(format!("{key} {comment}\n")),
        })
    }

    /// The old keys stay until the new ones are whole. They pass on their owner and mode.
    async fn generate(&self, task: &ModuleContext, old: &Pair, size: i64) -> ModuleResult<()> {
        let umask = task.umask().await?;
        let aside = Scratch::named(task, Some(self.path.parent()), ".rplay-key.").await?;
        let key = aside.0.join("key");
        let install = async |from: HostPath, to: HostPath, old: &Option<FileInfo>, mode: u32| {
            let wanted = self.attributes.fixed(false).unwrap_or_default();
            let attributes =
                Attributes { mode: wanted.mode.or(old.is_none().then_some(mode & !umask)), ..wanted };
            self.write(task, Write { attributes, ..Write::new(to, Content::Copy(from)) }).await
        };
        let (size, kind) = (size.to_string(), self.kind.to_string());
        let comment = self.comment.as_deref().unwrap_or_default();
        let outcome = async {
            task.require(tool([
                "ssh-keygen",
                "-q",
                "-N",
                "",
                "-b",
                &size,
                "-t",
                &kind,
                "-C",
                comment,
                "-f",
                &key,
            ]))
            .await?;
            install(key.clone(), self.path.clone(), &old.private_file, 0o600).await?;
            install(public_path(&key), public_path(&self.path), &old.public_file, 0o644).await
        };
        aside.close(task, outcome.await).await
    }

    async fn publish(&self, task: &ModuleContext, text: String) -> ModuleResult<()> {
        self.write(task, Write::bytes(public_path(&self.path), text.into_bytes())).await?;
        // The private key has a comment too. Before OpenSSH 7.8, only the format that `-o` asks for can hold one.
        if let Some(comment) = self.comment.as_deref().filter(|comment| !comment.is_empty()) {
            task.require(tool(["ssh-keygen", "-q", "-o", "-c", "-C", comment, "-f", &self.path])).await?;
        }
        Ok(())
    }

    async fn write(&self, task: &ModuleContext, write: Write) -> ModuleResult<()> {
        let (path, unsafe_writes) = (write.path.clone(), self.attributes.unsafe_writes);
        Saved::new(&path, task.host.request(Write { unsafe_writes, ..write }).await?).accepted()?;
        Ok(())
    }
}
