//! How a module says which of its parameters are paths, and on which machine.

/// One use of a file, for `#[files(..)]`. Each names a parameter, whose aliases count too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileUse {
    /// Reads it on the controller. A relative path is looked for in this subfolder of the role.
    ReadsController(&'static str, &'static str),
    /// Reads it on the host.
    ReadsHost(&'static str),
    /// Reads it on the controller, unless `remote_src` is true.
    ReadsControllerByDefault(&'static str),
    /// Reads it on the host, unless `remote_src` is false.
    ReadsHostByDefault(&'static str),
    /// Looks at these paths on the host.
    Inspects(&'static str),
    Writes(&'static str),
    /// Writes it on the host, and beside it a file of that name with `.pub`.
    WritesKeyPair(&'static str),
    /// Puts files whose names are unknown into this folder on the host.
    Fills(&'static str),
    /// Writes it on the host. If it is a folder, the file there is named as the second parameter's is.
    WritesFrom(&'static str, &'static str),
    /// Writes on the controller what it has read on the host, under the host's name unless `flat` is true.
    Fetches(&'static str),
    /// Fills this folder on the host, or with `mode: pull` on the controller.
    Synchronizes(&'static str),
    /// Makes it, or only looks at it, as `state` says.
    Manages(&'static str),
    /// Runs a command line on the host, with `chdir`, `creates` and `removes`.
    RunsCommand,
    /// As `RunsCommand`, but the first word is a file on the controller.
    RunsScript,
    /// This field of the result is a new temporary path.
    ReturnsTemporary(&'static str),
    /// The result lists, under `files`, what is in the folders that it inspects.
    ReturnsListing,
}
