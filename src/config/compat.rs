//! `--compat`.

/// Whose value conversions apply where Ansible's releases disagree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compat {
    #[default]
    Current,
    /// ansible-core 2.18, the last release before templates kept their types.
    V2_18,
}
