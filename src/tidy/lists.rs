//! What each rule lets through, and why. An entry whose reason is `TO_FIX` may be removed but not added.

type List = &'static [(&'static str, &'static str)];

const TO_FIX: &str = "a violation";

pub const UPWARD_IMPORTS: List = &[];

pub const CIRCLES: List = &[(
    "template/filters/mod.rs template/filters/dicts.rs template/filters/lists.rs \
         template/filters/ordering.rs template/filters/query/mod.rs template/filters/query/functions.rs \
         template/filters/serial.rs template/predicates/mod.rs template/predicates/comparisons.rs \
         template/predicates/network.rs",
    TO_FIX,
)];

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

pub const READS_MESSAGES: List =
    &[("bridge/call.rs", TO_FIX), ("modules/files/file/mod.rs", TO_FIX), ("modules/files/slurp.rs", TO_FIX)];
