//! How each distribution is recognised, and the name and family that Ansible gives it.

use Mark::{AnyCase, Anything, Presence, Reported, Text};
use Name::{Declared, FirstWord, Is};

use super::release::{LSB_RELEASE, OS_RELEASE, VENDOR_OS_RELEASE};
use crate::modules::facts::setup::survey::Survey;

/// What a file has to hold.
#[derive(Clone, Copy)]
pub enum Mark {
    /// Nothing: it only has to be there.
    Presence,
    Anything,
    Text(&'static str),
    /// Text that Ansible reports as `distribution_file_search_string`.
    Reported(&'static str),
    AnyCase(&'static str),
}

#[derive(Clone, Copy)]
pub enum Name {
    Is(&'static str),
    FirstWord,
    /// The file's `NAME`.
    Declared,
}

/// A file that shows which distribution a host runs.
#[derive(Clone, Copy)]
pub struct Sign {
    pub path: &'static str,
    pub mark: Mark,
    /// The fact `distribution_file_variety`.
    pub variety: &'static str,
    pub name: Name,
}

/// By variety: its files, and the name that each mark in one stands for.
type Variety = (&'static str, &'static [&'static str], &'static [(Mark, Name)]);

/// Derivatives keep their parents' files, so the order matters.
const VARIETIES: &[Variety] = &[
    ("Altlinux", &["/etc/altlinux-release"], &[(Reported("ALT"), Is("Altlinux")), (Anything, FirstWord)]),
    (
        "OracleLinux",
        &["/etc/oracle-release"],
        &[(Reported("Oracle Linux"), Is("OracleLinux")), (Anything, FirstWord)],
    ),
    ("Slackware", &["/etc/slackware-version"], &[(Text("Slackware"), Is("Slackware"))]),
    (
        "CentOS",
        &["/etc/centos-release"],
        &[(Text("CentOS Stream"), Is("CentOS")), (Text("TencentOS Server"), Is("TencentOS"))],
    ),
    ("RedHat", &["/etc/redhat-release"], &[(Reported("Red Hat"), Is("RedHat")), (Anything, FirstWord)]),
    ("VMwareESX", &["/etc/vmware-release"], &[(Presence, Is("VMwareESX"))]),
    ("OpenWrt", &["/etc/openwrt_release"], &[(Text("OpenWrt"), Is("OpenWrt"))]),
    ("Amazon", &[OS_RELEASE, "/etc/system-release"], &[(Text("Amazon"), Is("Amazon"))]),
    ("Alpine", &["/etc/alpine-release"], &[(Anything, Is("Alpine"))]),
    ("Archlinux", &["/etc/arch-release"], &[(Presence, Is("Archlinux"))]),
    ("Archlinux", &[OS_RELEASE], &[(Text("Arch Linux"), Is("Archlinux"))]),
    ("SUSE", &[OS_RELEASE], &[(AnyCase("suse"), Declared)]),
    (
        "SUSE",
        &["/etc/SuSE-release"],
        &[
            (Text("Enterprise Server"), Is("SLES")),
            (Text("Enterprise Desktop"), Is("SLED")),
            (AnyCase("suse"), FirstWord),
        ],
    ),
    ("Debian", &[OS_RELEASE, LSB_RELEASE], DEBIAN_AND_KIN),
    ("Mandriva", &[LSB_RELEASE], &[(Text("Mandriva"), Is("Mandriva"))]),
    ("SMGL", &["/etc/sourcemage-release"], &[(Reported("Source Mage GNU/Linux"), Is("SMGL"))]),
    ("ClearLinux", &[VENDOR_OS_RELEASE], &[(Text("Clear Linux"), Declared)]),
    ("Flatcar", &[OS_RELEASE], &[(Text("ID=flatcar"), Is("Flatcar"))]),
    ("Coreos", &["/etc/coreos/update.conf"], &[(Anything, Is("Coreos"))]),
    ("NA", &[OS_RELEASE], &[(Anything, Declared)]),
];

const DEBIAN_AND_KIN: &[(Mark, Name)] = &[
    (Text("Debian"), Is("Debian")),
    (Text("Raspbian"), Is("Debian")),
    (Text("Ubuntu"), Is("Ubuntu")),
    (Text("SteamOS"), Is("SteamOS")),
    (Text("Kali"), Is("Kali")),
    (Text("Parrot"), Is("Parrot")),
    (Text("Devuan"), Is("Devuan")),
    (Text("Cumulus"), Is("Cumulus Linux")),
    (Text("Mint"), Is("Linux Mint")),
    (AnyCase("uos"), Is("Uos")),
    (AnyCase("deepin"), Is("Deepin")),
    (Text("LMDE"), Is("Linux Mint Debian Edition")),
];

/// Each family's members, separated by commas. Any other distribution is a family of its own.
const FAMILIES: [(&str, &str); 7] = [
    ("Archlinux", "Antergos,Manjaro"),
    ("ClearLinux", "Clear Linux Mix,Clear Linux OS"),
    (
        "Debian",
        "Cumulus Linux,Deepin,Devuan,KDE neon,Kali,Linux Mint,Linux Mint Debian Edition,Neon,OSMC,\
        Pardus GNU/Linux,Parrot,Pop!_OS,Raspbian,SteamOS,Ubuntu,Univention Corporate Server,Uos",
    ),
    ("Gentoo", "Funtoo"),
    ("Mandrake", "Mandriva"),
    (
        "RedHat",
        "Alibaba,AlmaLinux,Amazon,Amzn,Ascendos,CentOS,CloudLinux,EulerOS,EuroLinux,Fedora,\
        Kylin Linux Advanced Server,MIRACLE,OEL,OVS,OracleLinux,PSBM,RHEL,Rocky,SLC,Scientific,TencentOS,\
        Virtuozzo,XenServer,openEuler",
    ),
    (
        "Suse",
        "ALP-Dolomite,SL-Micro,SLED,SLES,SLES_SAP,SUSE_LINUX,SuSE,openSUSE,openSUSE Leap,openSUSE MicroOS,\
        openSUSE Tumbleweed",
    ),
];

pub fn family(name: &str) -> &str {
    let found = FAMILIES.iter().find(|(_, members)| members.split(',').any(|member| member == name));
    found.map_or(name, |(family, _)| family)
}

impl Mark {
    pub fn is_in(self, survey: &Survey<'_>, path: &str) -> bool {
        let mut lines = survey.lines(path).iter();
        match self {
            Presence => survey.exists(path),
            Anything => lines.next().is_some(),
            Text(text) | Reported(text) => lines.any(|line| line.contains(text)),
            AnyCase(text) => lines.any(|line| line.to_lowercase().contains(text)),
        }
    }
}

impl Sign {
    pub fn find(survey: &Survey<'_>) -> Option<Self> {
        for &(variety, paths, marks) in VARIETIES {
            for &path in paths {
                if let Some(&(mark, name)) = marks.iter().find(|(mark, _)| mark.is_in(survey, path)) {
                    return Some(Self { path, mark, variety, name });
                }
            }
        }
        None
    }

    pub fn name<'a>(&self, survey: &Survey<'a>) -> Option<&'a str> {
        match self.name {
            Is(name) => Some(name),
            FirstWord => survey.line(self.path)?.split(' ').next(),
            Declared => survey.setting(self.path, "NAME"),
        }
    }
}
