//! What a Linux host says of its own release, in os-release, through `lsb_release` and in one-line banners.

use crate::modules::facts::setup::survey::{Survey, setting};

pub const OS_RELEASE: &str = "/etc/os-release";
pub const VENDOR_OS_RELEASE: &str = "/usr/lib/os-release";
pub const LSB_RELEASE: &str = "/etc/lsb-release";

/// Files that are named like a banner, but are something else or belong to an application.
const NOT_BANNERS: [&str; 9] = ["board", "debian", "ec2", "iredmail", "lsb", "oem", "os", "plesk", "system"];

pub struct Release<'s, 'a> {
    pub survey: &'s Survey<'a>,
}

impl<'a> Release<'_, 'a> {
    /// A field of os-release, which may be empty.
    fn stated(&self, name: &str) -> Option<&'a str> {
        let path = if self.survey.lines(OS_RELEASE).is_empty() { VENDOR_OS_RELEASE } else { OS_RELEASE };
        self.survey.setting(path, name)
    }

    pub fn field(&self, name: &str) -> Option<&'a str> {
        self.stated(name).filter(|value| !value.is_empty())
    }

    /// What `lsb_release` printed under a label, or else the setting that it would read.
    pub fn lsb(&self, label: &str, name: &str) -> Option<&'a str> {
        setting(self.survey.section("lsb").lines(), label).or_else(|| self.survey.setting(LSB_RELEASE, name))
    }

    /// The first file such as `/etc/fedora-release`: whose it is, and its line.
    fn banner(&self) -> Option<(&'a str, &'a str)> {
        let banner = |path: &'a str| {
            let name = path.strip_prefix("/etc/")?;
            let owner =
                name.strip_suffix("release").or(name.strip_suffix("version"))?.strip_suffix(['-', '_'])?;
            if owner.contains(['-', '.', '/']) || NOT_BANNERS.contains(&owner) {
                return None;
            }
            Some((owner, self.survey.line(path)?))
        };
        self.survey.paths().filter_map(banner).min()
    }

    pub fn id(&self) -> Option<String> {
        let id = self.field("ID").or_else(|| self.lsb("Distributor ID", "DISTRIB_ID"));
        Some(id.or_else(|| Some(self.banner()?.0))?.to_lowercase().replace(' ', "_"))
    }

    pub fn version(&self) -> Option<&'a str> {
        let id = self.id().unwrap_or_default();
        let is_like_debian = id == "debian"
            || self.field("ID_LIKE").is_some_and(|ids| ids.split(' ').any(|it| it == "debian"));
        let candidates = [
            self.field("VERSION_ID"),
            self.lsb("Release", "DISTRIB_RELEASE"),
            self.banner().and_then(|(_, line)| number_in(line)),
            self.field("PRETTY_NAME").and_then(number_in),
            if is_like_debian { self.survey.line("/etc/debian_version") } else { None },
        ];
        let mut candidates = candidates.into_iter().flatten();
        if id != "debian" && id != "centos" {
            return candidates.next();
        }
        // These two keep their minor version out of os-release.
        let fullest = candidates.rev().max_by_key(|version| version.matches('.').count())?;
        match fullest.match_indices('.').nth(1) {
            Some((end, _)) if id == "centos" => fullest.get(..end),
            _ => Some(fullest),
        }
    }

    pub fn code_name(&self) -> Option<&'a str> {
        let in_version = || {
            let version = self.field("VERSION")?;
            let name = bracketed(version).or_else(|| Some(version.split_once(',')?.1.trim()))?;
            (!name.contains(|letter: char| letter.is_ascii_digit())).then_some(name)
        };
        let from_lsb = || self.lsb("Codename", "DISTRIB_CODENAME");
        let declared = self.stated("VERSION_CODENAME").or_else(|| self.stated("UBUNTU_CODENAME"));
        match self.id().as_deref() {
            Some("ubuntu") => declared.or_else(from_lsb).or_else(in_version),
            // It has the file but not the program, and Ansible asks only the program.
            Some("flatcar") => declared,
            _ => declared.or_else(in_version).or_else(from_lsb).or_else(|| bracketed(self.banner()?.1)),
        }
    }
}

/// The first word that starts with a digit.
pub fn number_in(line: &str) -> Option<&str> {
    line.split(' ').find(|word| word.starts_with(|letter: char| letter.is_ascii_digit()))
}

pub fn bracketed(text: &str) -> Option<&str> {
    Some(text.split_once('(')?.1.split_once(')')?.0)
}
