//! Files that a rule's pattern matches although the rule is not about them.

type List = &'static [(&'static str, &'static str)];

pub const SPLITS_AT_DOTS: List = &[
    ("names/name.rs", "this is `PluginName`"),
    ("host/request.rs", "a file's extension"),
    ("modules/facts/setup/distribution/release.rs", "a version"),
    ("modules/network/uri/body.rs", "a file's extension"),
    ("modules/packages/dnf/program.rs", "a package's architecture"),
    ("modules/packages/pip.rs", "a version"),
    ("template/filters/path.rs", "a file's extension"),
];

pub const AMBIENT_STATE: List = &[
    ("host/local/mod.rs", "what the controller's platform is, found once"),
    ("pycompat/regex/mod.rs", "a cache of compiled patterns, which changes no result"),
    ("scratch/mod.rs", "the one process that removes rplay's folders if it is killed"),
    ("template/limits.rs", "how deep the present thread's stack is in templates"),
];
