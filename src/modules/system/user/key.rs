//! Makes a user's SSH key.

use crate::modules::prelude::*;
use crate::modules::system::accounts::Account;
use crate::modules::tools::{Options, script};
use crate::value::to_bytes;

parameters! {
    /// The parameters of `user` for its SSH key.
    pub struct KeyOptions {
        /// Make an SSH key for the user, unless there is one.
        generate_ssh_key: bool = false,
        /// The type of the key.
        ssh_key_type: String = "rsa",
        /// Its size.
        ssh_key_bits: Option<u32>,
        /// Its file, relative to the home folder. By default `.ssh/id_TYPE`.
        ssh_key_file: Option<HostPath>,
        /// Its comment. By default `ansible-generated on HOSTNAME`.
        ssh_key_comment: Option<String>,
        /// Its passphrase.
        #[secret]
        ssh_key_passphrase: Option<String>,
    }
}

/// Without a terminal or a display, `ssh-keygen` reads the passphrase from standard input.
/// The key is made aside, so that a failure leaves an old one whole.
const GENERATE: &str = r#"set -e
file=$1 owner=$2 folder=$3; shift 3
need ssh-keygen
unset DISPLAY WAYLAND_DISPLAY SSH_ASKPASS_REQUIRE
if [ ! -d "$folder" ]; then mkdir -m 700 -- "$folder"; chown "$owner" "$folder"; fi
aside=$(mktemp -d)
trap 'rm -rf "$aside"' EXIT
set -- ssh-keygen -q -f "$aside/key" -C "ansible-generated on $(uname -n)" "$@"
if has setsid; then setsid "$@"; else "$@"; fi
chown "$owner" "$aside/key" "$aside/key.pub"
mv -f "$aside/key" "$file"
mv -f "$aside/key.pub" "$file.pub"
! has restorecon || restorecon "$folder" "$file" "$file.pub" || :"#;

const DESCRIBE: &str =
    r#"[ -e "$1" ] || [ -e "$1.pub" ] || exit; echo "$(ssh-keygen -l -f "$1" 2>&1)"; cat "$1.pub" || :"#;

impl KeyOptions {
    pub async fn provide(
        &self,
        task: &ModuleContext,
        account: &Account,
        force: bool,
        outcome: TaskResult,
    ) -> ModuleResult<TaskResult> {
        if !self.generate_ssh_key {
            return Ok(outcome);
        }
        let default_file = format!(".ssh/id_{}", self.ssh_key_type);
        let file = account.home.join(self.ssh_key_file.as_deref().unwrap_or(&default_file));
        let describe = || script(DESCRIBE).arg(&*file);
        let mut description = task.host.run(describe()).await?;
        let is_needed = force || !description.succeeded();
        if is_needed {
            let passphrase = self.ssh_key_passphrase.as_deref().unwrap_or_default();
            let generate = script(GENERATE)
                .args([
                    &*file,
                    &format!("{}:{}", account.uid, account.gid),
                    &file.parent(),
                    "-t",
                    &self.ssh_key_type,
                ])
                .option("-b", self.ssh_key_bits.filter(|bits| *bits > 0))
                .option("-C", self.ssh_key_comment.as_ref())
                .option("-N", passphrase.is_empty().then_some(""))
                .stdin(to_bytes(&format!("{passphrase}\n{passphrase}\n")));
            description = task.apply(vec![generate, describe()]).await?.pop().unwrap_or(description);
        }
        let text = description.stdout_text();
        let mut lines = text.lines();
        let changed = outcome.changed || is_needed;
        let outcome = outcome.with_changed(changed).with("ssh_key_file", &*file);
        Ok(outcome.with("ssh_fingerprint", lines.next()).with("ssh_public_key", lines.next()))
    }
}
