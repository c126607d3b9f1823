//! The command lines of `tar` and `unzip`.

use super::parameters::Unarchive;
use crate::host::Command;
use crate::modules::files::bulk::succeed;
use crate::modules::files::find::name_glob;
use crate::modules::prelude::*;

/// Prints the first bytes of `$1`, then the name of GNU tar if the host has it. A zip archive may have
/// a launcher in front, so for a file that is not tar, gzip, bzip2, xz or zstd, `unzip` has its say.
const SNIFF: &str = r#"[ -f "$1" ] || { echo "it does not exist, or is not a file" >&2; exit 1; }
start=$(od -An -tx1 -N4 <"$1") || exit
start=$(echo $start)
case $start in
  '50 4b 0'[35]* | '1f 8b'* | '42 5a 68'* | 'fd 37 7a 58' | '28 b5 2f fd') ;;
  *) [ "$(dd bs=1 skip=257 count=5 <"$1" 2>/dev/null)" = ustar ] || ! unzip -l "$1" >/dev/null 2>&1 || start='50 4b 03 04' ;;
esac
echo "$start"
for tar in gtar tar; do
  case $($tar --version 2>/dev/null) in *"GNU tar"*) echo $tar; break ;; esac
done"#;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Zip,
    Gzip,
    /// Plain, or compressed in a way that `tar` works out for itself.
    Tar,
}

pub struct Unpacker<'a> {
    pub module: &'a Unarchive,
    pub task: &'a ModuleContext,
    archive: String,
    format: Format,
    gnu_tar: Option<String>,
}

impl<'a> Unpacker<'a> {
    pub async fn for_archive(
        module: &'a Unarchive,
        archive: &HostPath,
        task: &'a ModuleContext,
    ) -> Result<Self> {
        // Neither program may take the name for an option, nor tar for `host:file`.
        let archive = HostPath::new(".").join(archive).to_string();
        let printed =
            succeed(task, Command::script(SNIFF).arg(&archive), &format!("cannot read '{}'", module.src))
                .await?;
        let mut lines = printed.lines();
        let format = match lines.next().unwrap_or_default() {
            start if start.starts_with("50 4b 03") || start.starts_with("50 4b 05") => Format::Zip,
            start if start.starts_with("1f 8b") => Format::Gzip,
            _ => Format::Tar,
        };
        Ok(Self { module, task, archive, format, gnu_tar: lines.next().map(str::to_owned) })
    }

    pub fn is_zip(&self) -> bool {
        self.format == Format::Zip
    }

    pub fn handler(&self) -> &'static str {
        match self.format {
            Format::Zip => "ZipArchive",
            Format::Gzip => "TgzArchive",
            Format::Tar => "TarArchive",
        }
    }

    /// `action` is `-t`, `-x` or `-d`.
    fn tar(&self, action: &str, folder: &str) -> Command {
        let Unarchive { extra_opts, keep_newer, exclude, include, .. } = self.module;
        let mut command = Command::new([self.gnu_tar.as_deref().unwrap_or("tar"), action, "-C", folder]);
        command = command.args((self.format == Format::Gzip).then_some("-z"));
        if self.gnu_tar.is_some() {
            command = command.args(["--quoting-style=literal", "--show-transformed-names"]);
        }
        command =
            command.args(extra_opts).args((*keep_newer && action != "-t").then_some("--keep-newer-files"));
        command
            .args(exclude.iter().map(|pattern| format!("--exclude={pattern}")))
            .args(["-f", &self.archive])
            .args(include)
    }

    /// The command that lists how `dest` differs, if the host has one.
    pub fn diff_command(&self) -> Option<Command> {
        (self.gnu_tar.is_some() && !self.is_zip())
            .then(|| self.tar("-d", &self.module.dest).env("LC_ALL", "C"))
    }

    /// Only GNU tar lists the names as options such as `--strip-components` change them, and without escapes.
    pub fn may_list_other_names(&self, listed: &[String]) -> bool {
        if self.is_zip() {
            // BusyBox lists `?` for each byte outside ASCII, and Info-ZIP `^J` for a line feed.
            return !self.module.extra_opts.is_empty() || listed.iter().any(|name| name.contains(['?', '^']));
        }
        let is_escaped = listed.iter().any(|name| name.contains('\\'));
        self.gnu_tar.is_none() && (is_escaped || !self.module.extra_opts.is_empty())
    }

    /// The names of the members that are to be unpacked.
    pub async fn members(&self) -> Result<Vec<String>> {
        let failure = format!("Failed to find handler for \"{}\"", self.module.src);
        let members = if self.is_zip() {
            let listing = succeed(self.task, Command::new(["unzip", "-l", &self.archive]), &failure).await?;
            let matches =
                |patterns: &[String], name: &str| patterns.iter().any(|it| name_glob(it).matches(name));
            let Unarchive { include, exclude, .. } = self.module;
            let is_wanted =
                |name: &&str| (include.is_empty() || matches(include, name)) && !matches(exclude, name);
            zip_names(&listing).filter(is_wanted).map(str::to_owned).collect()
        } else {
            let listing = succeed(self.task, self.tar("-t", &self.module.dest), &failure).await?;
            listing.lines().map(|name| name.trim_start_matches('/').to_owned()).collect::<Vec<_>>()
        };
        if members.is_empty() {
            return Err(Diagnostic::new(format!("{failure}: found no files in the archive")));
        }
        Ok(members)
    }

    /// Unpacks into `folder`, leaving out `spared`, and returns `extract_results`.
    pub async fn extract(&self, folder: &str, spared: &[String]) -> Result<Map> {
        let command = if self.is_zip() {
            let Unarchive { extra_opts, exclude, include, .. } = self.module;
            let left_out: Vec<_> = exclude
                .iter()
                .cloned()
                .chain(spared.iter().map(|name| glob::Pattern::escape(name)))
                .collect();
            let command = Command::new(["unzip", "-o"]).args(extra_opts).arg(&self.archive).args(include);
            command.args((!left_out.is_empty()).then_some("-x")).args(left_out).args(["-d", folder])
        } else {
            self.tar("-x", folder)
        };
        let words = Value::list(&command.words);
        let output = self.task.host.run(command).await?;
        let results = Map::new().with("cmd", words).with("rc", output.status);
        Ok(results.with("out", output.stdout_text().as_ref()).with("err", output.stderr_text().as_ref()))
    }
}

/// The names in the table that `unzip -l` prints, after the length, the date and the time.
fn zip_names(listing: &str) -> impl Iterator<Item = &str> {
    let is_rule = |line: &&str| line.trim_start().starts_with("----");
    let rows =
        listing.lines().skip_while(move |line| !is_rule(line)).skip(1).take_while(move |line| !is_rule(line));
    rows.filter_map(|row| {
        (0..3).try_fold(row, |rest, _| Some(rest.trim_start().split_once(' ')?.1))?.strip_prefix("  ")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_names_with_spaces_from_a_listing() {
        let listing = "Archive:  a.zip\n  Length      Date    Time    Name\n---------  ---------- -----   ----\n        \
                       5  2020-09-13 12:26   two  words\n---------                     -------\n        5      1 file\n";
        assert_eq!(zip_names(listing).collect::<Vec<_>>(), ["two  words"]);
    }
}
