//! `--compat`.

/// Whose value conversions apply where Ansible's releases disagree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compat {
    #[default]
    Current,
    /// ansible-core 2.18, the last release before templates kept their types.
    V2_18,
}

impl Compat {
    /// The ansible-core release whose behaviour rplay has, as `ansible_version` gives it.
    pub fn ansible_version(self) -> [u32; 3] {
        match self {
            Self::Current => [2, 21, 5],
            Self::V2_18 => [2, 18, 19],
        }
    }
}
