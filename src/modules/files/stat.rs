use super::status::status;
use crate::host::{Algorithm, Command, FileInfo, FileKind, Inspect};
use crate::modules::prelude::*;

parameters! {
    /// Returns the status of a path.
    #[needs = "`file` for the MIME type and `lsattr` for the flags, which are otherwise unknown"]
    #[sets_no_variables]
    #[files(ReadsHost("path"))]
    pub struct Stat {
        /// The path to look at.
        #[aliases("dest", "name")]
        path: HostPath,
        /// Describe what a link leads to.
        follow: bool = false,
        /// Return the checksum of a file's content.
        get_checksum: bool = true,
        /// How to compute the checksum.
        #[aliases("checksum", "checksum_algo")]
        checksum_algorithm: Algorithm = "sha1",
        /// Return `mimetype` and `charset`.
        #[aliases("mime", "mime_type", "mime-type")]
        get_mime: bool = true,
        /// Return the `chattr` flags.
        #[aliases("attr", "attributes")]
        get_attributes: bool = true,
        /// Return the SELinux context.
        get_selinux_context: bool = false,
        /// Return `md5`. Ansible has dropped this, so it warns.
        #[unlisted]
        get_md5: Option<bool>,
    }
}

/// Ends the script if `$1` is missing, saying whether that is because a file stands where a folder should.
const PRESENCE: &str = r#"if [ ! -e "$1" ] && [ ! -L "$1" ]; then
  while [ "$1" != "${1%/*}" ] && [ ! -e "$1" ]; do set -- "${1%/*}"; done
  [ ! -e "$1" ] || [ -d "$1" ] || echo blocked
  exit
fi"#;

/// Each prints a line about `$1` that starts with its own name.
const MIME: &str = r#"printf '\nmime '; file -b --mime-type --mime-encoding -- "$1""#;
const FLAGS: &str = r#"printf '\nflags '; lsattr -vd -- "$1""#;
const CONTEXT: &str = r#"printf '\ncontext '; [ -e /sys/fs/selinux/enforce ] && stat -c %C -- "$1""#;

const FLAG_NAMES: [(char, &str); 19] = [
    ('A', "noatime"),
    ('a', "append"),
    ('c', "compressed"),
    ('C', "nocow"),
    ('d', "nodump"),
    ('D', "dirsync"),
    ('e', "extents"),
    ('E', "encrypted"),
    ('h', "blocksize"),
    ('i', "immutable"),
    ('I', "indexed"),
    ('j', "journalled"),
    ('N', "inline"),
    ('s', "zero"),
    ('S', "synchronous"),
    ('t', "notail"),
    ('T', "blockroot"),
    ('u', "undelete"),
    ('X', "compressedraw"),
];

impl Module for Stat {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.get_md5.is_some() {
            let modern = "write `checksum_algorithm: md5`, and read `checksum`";
            task.scope.old_syntax(
                task.origin.as_ref(),
                "`stat` no longer has the parameter `get_md5`",
                modern,
            )?;
        }
        let look = |checksum| Inspect {
            follow: self.follow,
            resolve: !self.follow,
            checksum,
            ..Inspect::new(&self.path)
        };
        let mut batch = task.host.batch();
        let found = batch.add(look(self.get_checksum.then_some(self.checksum_algorithm)));
        let md5 = (self.get_md5 == Some(true)).then(|| batch.add(look(Some(Algorithm::Md5))));
        let extra = batch.attempt(self.probe());
        let mut answers = batch.send().await?;
        let (file, extra) = (answers.take(found)?, answers.take(extra)?);
        let Some(file) = file else {
            if extra.stdout.starts_with(b"blocked") {
                return Err(Diagnostic::new("Not a directory")
                    .note(format!("a file is in the way of {}", self.path), None)
                    .into());
            }
            return Ok(TaskResult::ok().with("stat", Map::new().with("exists", false)));
        };
        let mut stat = self.basics(&file);
        if let Some(md5) =
            md5.map(|ticket| answers.take(ticket)).transpose()?.flatten().and_then(|it| it.checksum)
        {
            stat.set("md5", md5);
        }
        self.add_extras(&mut stat, &extra.stdout_text());
        Ok(TaskResult::ok().with("stat", stat))
    }

    fn foresee(self) -> Vec<Look> {
        vec![Look { probe: Some(self.probe()), path: self.path }]
    }
}

impl Stat {
    fn probe(&self) -> Command {
        let asked = [
            (true, PRESENCE),
            (self.get_mime, MIME),
            (self.get_attributes, FLAGS),
            (self.get_selinux_context, CONTEXT),
        ];
        let script: Vec<_> =
            asked.into_iter().filter_map(|(asked, script)| asked.then_some(script)).collect();
        Command::probe(script.join("\n")).arg(self.path.as_str())
    }

    fn basics(&self, file: &FileInfo) -> Map {
        let mut stat = Map::new().with("exists", true);
        stat.update(&status(&self.path, file, &Map::new()));
        stat = stat
            .with("block_size", file.block_size)
            .with("device_type", file.device_type)
            .with("readable", file.readable)
            .with("writeable", file.writable)
            .with("executable", file.executable);
        let source = file.resolved.as_deref().filter(|_| file.kind == FileKind::Link);
        let optional = [
            ("lnk_source", source),
            ("lnk_target", file.link_target.as_deref()),
            ("pw_name", file.owner.as_deref()),
            ("gr_name", file.group.as_deref()),
            ("checksum", file.checksum.as_deref()),
        ];
        stat.extend(optional.into_iter().filter_map(|(key, value)| Some((key.into(), value?.into()))));
        stat
    }

    fn add_extras(&self, stat: &mut Map, printed: &str) {
        let answer = |name| printed.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
        if self.get_mime {
            let (kind, charset) = answer("mime ").split_once("; charset=").unwrap_or(("unknown", "unknown"));
            stat.set("mimetype", kind);
            stat.set("charset", charset);
        }
        if self.get_attributes {
            let mut words = answer("flags ").split_whitespace();
            stat.set("version", words.next());
            let flags = words.next().unwrap_or_default().replace('-', "");
            let names =
                flags.chars().filter_map(|flag| FLAG_NAMES.iter().find(|it| it.0 == flag)).map(|it| it.1);
            stat.set("attributes", Value::list(names));
            stat.set("attr_flags", flags);
        }
        if self.get_selinux_context {
            let context = match answer("context ") {
                "" => Value::list([const { Value::Null }; 3]),
                context => Value::list(context.splitn(4, ':')),
            };
            stat.set("selinux_context", context);
        }
    }
}
