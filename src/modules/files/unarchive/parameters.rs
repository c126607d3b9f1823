//! What `unarchive` takes.

use crate::modules::files::FileAttributes;
use crate::modules::prelude::*;

parameters! {
    /// Unpacks a tar or zip archive on the host.
    #[needs = "`tar` with the archive's decompressor, or `unzip`; `curl` or `wget` for a URL"]
    #[exclusive("include", "exclude")]
    #[exclusive("copy", "remote_src")]
    #[files(ReadsControllerByDefault("src"), Fills("dest"), Fills("creates"))]
    pub struct Unarchive {
        /// The archive, looked for under `files`. With `remote_src`, a path on the host or a URL.
        pub src: String,
        /// The folder to unpack into, which must exist.
        pub dest: HostPath,
        /// `src` is not on the controller.
        pub remote_src: bool = false,
        /// The opposite of `remote_src`.
        pub copy: bool = true,
        /// Do nothing if this path exists.
        pub creates: Option<HostPath>,
        /// Unpack only these members.
        pub include: Vec<String>,
        /// Leave out these members.
        pub exclude: Vec<String>,
        /// Keep the files that are newer than the archive's.
        pub keep_newer: bool = false,
        /// More options for `tar` or `unzip`.
        pub extra_opts: Vec<String>,
        /// Return the members' names as `files`.
        pub list_files: bool = false,
        /// Check the certificate of an HTTPS URL.
        pub validate_certs: bool = true,
        /// Decrypt a vaulted archive.
        pub decrypt: bool = true,
        /// Cannot matter here: the host's programs choose their own buffers.
        #[name = "io_buffer_size"]
        _io_buffer_size: u64 = 65_536,
        pub attributes: FileAttributes,
    }
}
