//! Ranges of versions, such as `>=1.2,!=1.4.0,<2`.

use std::cmp::Ordering;
use std::fmt;

use semver::Version;

use crate::diagnostic::{Diagnostic, Result};

/// No release of Ansible has had this many updates.
const MOST_PATCHES: u64 = 50;

#[derive(Clone, Debug, Default)]
pub struct Range {
    written: String,
    bounds: Vec<Bound>,
}

#[derive(Clone, Debug)]
struct Bound {
    /// How an allowed version may compare with this one.
    orderings: &'static [Ordering],
    version: Version,
    /// How many numbers are compared, for `1.*`. `None` compares the whole version.
    numbers: Option<usize>,
}

impl Range {
    pub fn parse(written: &str) -> Result<Self> {
        use Ordering::{Equal, Greater, Less};
        const OPERATORS: [(&str, &[Ordering]); 8] = [
            (">=", &[Greater, Equal]),
            ("~=", &[Greater, Equal]),
            ("<=", &[Less, Equal]),
            ("!=", &[Less, Greater]),
            ("==", &[Equal]),
            ("=", &[Equal]),
            (">", &[Greater]),
            ("<", &[Less]),
        ];
        let mut bounds = Vec::new();
        for part in written.split(',').map(str::trim) {
            let (operator, orderings) = OPERATORS
                .into_iter()
                .find(|(operator, _)| part.starts_with(operator))
                .unwrap_or(("", &[Equal]));
            let text = part.trim_start_matches(operator).trim();
            if text == "*" || part.is_empty() {
                continue;
            }
            let prefix = text.strip_suffix(".*");
            let version = padded(prefix.unwrap_or(text)).ok_or_else(|| {
                Diagnostic::new(format!("`{written}` is not a range of versions"))
                    .hint("write it as `1.2.3`, `>=1.2.0,<2.0.0` or `*`")
            })?;
            if operator == "~=" {
                let numbers = Some(text.matches('.').count());
                bounds.push(Bound { orderings: &[Equal], version: version.clone(), numbers });
            }
            bounds.push(Bound {
                orderings,
                version,
                numbers: prefix.map(|prefix| prefix.split('.').count()),
            });
        }
        Ok(Self { written: written.trim().to_owned(), bounds })
    }

    pub fn allows(&self, version: &Version) -> bool {
        self.bounds.iter().all(|bound| bound.orderings.contains(&bound.compare(version)))
    }

    /// Whether it allows some patch of ansible-core `2.minor`.
    pub fn allows_ansible(&self, minor: u64) -> bool {
        (0..MOST_PATCHES).any(|patch| self.allows(&Version::new(2, minor, patch)))
    }

    /// Whether it allows some version `major.x.y`.
    pub fn allows_major(&self, major: u64) -> bool {
        (0..MOST_PATCHES)
            .any(|minor| (0..MOST_PATCHES).any(|patch| self.allows(&Version::new(major, minor, patch))))
    }

    /// Whether it asks for this very version, which may then be a pre-release.
    pub fn pins(&self, version: &Version) -> bool {
        self.bounds.iter().any(|bound| bound.orderings == [Ordering::Equal] && bound.version == *version)
    }
}

impl Bound {
    fn compare(&self, version: &Version) -> Ordering {
        let Some(count) = self.numbers else { return version.cmp_precedence(&self.version) };
        let numbers =
            |version: &Version| [version.major, version.minor, version.patch].into_iter().take(count);
        numbers(version).cmp(numbers(&self.version))
    }
}

/// `1.2` is `1.2.0`, and Python's `2.15.0rc1` is `2.15.0-rc1`.
fn padded(text: &str) -> Option<Version> {
    let (numbers, rest) = text
        .split_at(text.find(|letter: char| !letter.is_ascii_digit() && letter != '.').unwrap_or(text.len()));
    let mut numbers: Vec<u64> =
        numbers.trim_end_matches('.').split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    numbers.resize(numbers.len().max(3), 0);
    let [major, minor, patch] = numbers[..] else { return None };
    let dash = if rest.starts_with(char::is_alphabetic) { "-" } else { "" };
    Version::parse(&format!("{major}.{minor}.{patch}{dash}{rest}")).ok()
}

impl fmt::Display for Range {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.written.is_empty() { "*" } else { &self.written })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allows_what_it_says() {
        let versions = ["1.0.0", "1.2.0", "1.10.1", "2.0.0-rc.1", "2.0.0"];
        let ranges = [
            ("*", "1.0.0 1.2.0 1.10.1 2.0.0-rc.1 2.0.0"),
            ("1.2", "1.2.0"),
            (">= 1.2, <2.0.0", "1.2.0 1.10.1 2.0.0-rc.1"),
            (">1.0.0,!=1.10.1,<=2.0.0-rc.1", "1.2.0 2.0.0-rc.1"),
            ("==1.*", "1.0.0 1.2.0 1.10.1"),
            ("~=1.2", "1.2.0 1.10.1"),
        ];
        for (written, expected) in ranges {
            let range = Range::parse(written).unwrap();
            let allowed = versions.into_iter().filter(|it| range.allows(&Version::parse(it).unwrap()));
            assert_eq!(allowed.collect::<Vec<_>>().join(" "), expected, "{written}");
        }
        for written in ["latest", ">=", "1.2.3.4", "^1.0"] {
            assert!(Range::parse(written).is_err(), "{written}");
        }
    }

    #[test]
    fn a_release_of_ansible_fits_if_any_patch_does() {
        let range = Range::parse(">=2.15.10,<2.17.0rc1").unwrap();
        assert_eq!([14, 15, 16, 17].map(|minor| range.allows_ansible(minor)), [false, true, true, false]);
    }
}
