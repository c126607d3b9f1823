//! The parameters of `synchronize` that each stand for one of rsync's options.

use crate::modules::prelude::*;

parameters! {
    pub struct RsyncOptions {
        /// Keep all that can be kept. It is the default of the next six.
        archive: bool = true,
        /// Copy folders with all that is in them.
        recursive: Option<bool>,
        /// Copy links as links.
        links: Option<bool>,
        /// Keep permissions.
        perms: Option<bool>,
        /// Keep modification times.
        times: Option<bool>,
        /// Keep owners.
        owner: Option<bool>,
        /// Keep groups.
        group: Option<bool>,
        /// Copy folders without what is in them.
        dirs: bool = false,
        /// Copy what a link leads to.
        copy_links: bool = false,
        /// Compare files by checksum, not by size and time.
        checksum: bool = false,
        /// Compress on the way.
        compress: bool = true,
        /// Put all files in place together at the end, and obey `.rsync-filter` files.
        delay_updates: bool = true,
        /// Remove from `dest` what is not in `src`.
        delete: bool = false,
        /// Make no new files.
        existing_only: bool = false,
        /// Keep a file whose transfer was cut off, to go on from there.
        pub partial: bool = false,
        /// The seconds of silence after which rsync gives up. 0 for no limit.
        rsync_timeout: u64 = 0,
    }
}

impl RsyncOptions {
    /// All but `--partial`, which Ansible puts after the task's own options.
    pub fn flags(&self, dry_run: bool) -> Vec<String> {
        let timeout = format!("--timeout={}", self.rsync_timeout);
        let switches = [
            ("--delay-updates -F", self.delay_updates),
            ("--compress", self.compress),
            (timeout.as_str(), self.rsync_timeout > 0),
            ("--dry-run", dry_run),
            ("--delete-after", self.delete),
            ("--existing", self.existing_only),
            ("--checksum", self.checksum),
            ("--copy-links", self.copy_links),
            ("--archive", self.archive),
        ];
        let mut flags: Vec<_> =
            switches.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_owned()).collect();
        for (name, wanted) in [
            ("recursive", self.recursive),
            ("links", self.links),
            ("perms", self.perms),
            ("times", self.times),
            ("owner", self.owner),
            ("group", self.group),
        ] {
            match (self.archive, wanted) {
                (true, Some(false)) => flags.push(format!("--no-{name}")),
                (false, Some(true)) => flags.push(format!("--{name}")),
                _ => {}
            }
        }
        flags.extend(self.dirs.then(|| "--dirs".into()));
        flags
    }
}
