//! Which operating system the host runs, under the names that Ansible gives them.

mod names;
mod release;

use names::{Mark, Sign};
use release::{Release, bracketed, number_in};

use super::survey::Survey;
use crate::value::Map;

const UNKNOWN: &str = "NA";

pub fn collect(survey: &Survey<'_>, facts: &mut Map) {
    match survey.system() {
        "Linux" => linux(survey, facts),
        "Darwin" => {
            describe(facts, "MacOSX", survey.section("macos").trim(), survey.kernel());
            facts.set("os_family", "Darwin");
        }
        other => {
            describe(facts, other, survey.kernel().split('-').next().unwrap_or_default(), survey.kernel());
            facts.set("os_family", other);
        }
    }
}

fn describe(facts: &mut Map, name: &str, version: &str, release: &str) {
    facts.set("distribution", name);
    facts.set("distribution_release", release);
    facts.set("distribution_version", version);
    facts.set("distribution_major_version", version.split('.').next());
}

/// `None` where the host does not say.
struct Linux<'a> {
    name: Option<&'a str>,
    version: Option<String>,
    minor_version: Option<&'a str>,
    release: Option<&'a str>,
}

fn linux(survey: &Survey<'_>, facts: &mut Map) {
    let stated = Release { survey };
    let sign = Sign::find(survey);
    let mut linux = Linux {
        name: sign.and_then(|sign| sign.name(survey)),
        version: stated.version().map(String::from),
        minor_version: None,
        release: stated.code_name(),
    };
    if let Some(sign) = sign {
        linux.refine(sign, &stated);
    }
    let id = stated.id().map(|id| capitalized(&id));
    let name = linux.name.or(id.as_deref()).unwrap_or("OtherLinux");
    describe(facts, name, linux.version.as_deref().unwrap_or(UNKNOWN), linux.release.unwrap_or(UNKNOWN));
    if let Some(minor) = linux.minor_version {
        facts.set("distribution_minor_version", minor);
    }
    if let Some(sign) = sign {
        facts.set("distribution_file_path", sign.path);
        facts.set("distribution_file_variety", sign.variety);
        if !matches!(sign.mark, Mark::Presence) {
            facts.set("distribution_file_parsed", true);
        }
        if let Mark::Reported(text) = sign.mark {
            facts.set("distribution_file_search_string", text);
        }
        // Prose is no version to compare, so it has no major part.
        if sign.variety == UNKNOWN && linux.version.is_none() {
            facts.set("distribution_version", stated.field("VERSION").unwrap_or(UNKNOWN));
        }
    }
    facts.set("os_family", names::family(name));
}

impl<'a> Linux<'a> {
    /// Where a distribution's facts are not simply what its files state.
    fn refine(&mut self, sign: Sign, stated: &Release<'_, 'a>) {
        let survey = stated.survey;
        let line = survey.line(sign.path);
        match (sign.variety, self.name.unwrap_or_default()) {
            ("Alpine", _) => self.version = line.map(String::from),
            ("Amazon", _) if sign.path == release::OS_RELEASE => {
                let parts = stated.field("VERSION_ID").and_then(|version| version.split_once('.'));
                self.minor_version = Some(parts.map_or(UNKNOWN, |(_, minor)| minor));
            }
            ("Amazon" | "Slackware", _) => self.version = line.and_then(number_in).map(String::from),
            ("CentOS", "CentOS") => self.release = Some("Stream"),
            ("ClearLinux", _) => self.release = stated.field("ID"),
            ("Coreos", _) => self.release = survey.setting(sign.path, "GROUP").or(self.release),
            ("Debian", "Cumulus Linux") => self.release = stated.field("VERSION").or(self.release),
            ("Debian", "Debian") => {
                self.release = stated.field("PRETTY_NAME").and_then(bracketed).or(self.release);
                let parts = survey.line("/etc/debian_version").and_then(|full| full.split_once('.'));
                self.minor_version = parts.map(|(_, minor)| minor);
            }
            ("Debian", "Devuan") => {
                let title = stated.field("PRETTY_NAME");
                self.release =
                    title.and_then(|title| bracketed(title).or(title.rsplit(' ').next())).or(self.release);
            }
            ("SUSE", _) => self.refine_suse(sign.path, survey),
            _ => {}
        }
    }

    /// SUSE's release is its service pack.
    fn refine_suse(&mut self, path: &str, survey: &Survey<'a>) {
        let setting = |name| survey.setting(path, name);
        if let Some(version) = setting("VERSION_ID") {
            let minor = version.split('.').nth(1);
            if Mark::AnyCase("open").is_in(survey, path) {
                self.release = minor.or(Some(""));
            } else if Mark::AnyCase("enterprise").is_in(survey, path) {
                self.release = minor.or(Some("0"));
            }
        } else if let (Some(major), Some(pack)) = (setting("VERSION"), setting("PATCHLEVEL")) {
            self.version = Some(format!("{major}.{pack}"));
            self.release = Some(pack);
        } else {
            self.release = setting("CODENAME").or(self.release);
        }
        let is_product =
            |name| survey.is_same("/etc/products.d/baseproduct", &format!("/etc/products.d/{name}.prod"));
        self.name = match setting("VARIANT_ID") {
            Some("server-sap" | "sles-sap") => Some("SLES_SAP"),
            Some("transactional") => Some("SL-Micro"),
            Some(_) => self.name,
            None => ["SLES_SAP", "SL-Micro"].into_iter().find(|name| is_product(*name)).or(self.name),
        };
    }
}

pub fn lsb(survey: &Survey<'_>, facts: &mut Map) {
    let fields = [
        ("id", "Distributor ID", "DISTRIB_ID", "ID"),
        ("description", "Description", "DISTRIB_DESCRIPTION", "PRETTY_NAME"),
        ("release", "Release", "DISTRIB_RELEASE", "VERSION_ID"),
        ("codename", "Codename", "DISTRIB_CODENAME", "VERSION_CODENAME"),
    ];
    let release = Release { survey };
    let mut lsb = Map::new();
    for (fact, printed, in_lsb_release, in_os_release) in fields {
        let stated = release.lsb(printed, in_lsb_release);
        let derived = if survey.has_program("lsb_release") { release.field(in_os_release) } else { None };
        match (stated, derived) {
            (None, Some(id)) if fact == "id" => lsb.set(fact, capitalized(id)),
            (Some(value), _) | (None, Some(value)) => lsb.set(fact, value),
            (None, None) => {}
        }
    }
    if let Some(release) = lsb.get("release").map(ToString::to_string) {
        lsb.set("major_release", release.split('.').next());
    }
    facts.set("lsb", lsb);
}

fn capitalized(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

#[cfg(test)]
mod tests {
    use super::super::survey::tests::output;
    use super::release::{LSB_RELEASE, OS_RELEASE, VENDOR_OS_RELEASE};
    use super::*;

    fn summary(parts: &[(&str, &str)]) -> String {
        let text = output(&[parts, &[("uname", "Linux a 6.1 #1 x86_64")]].concat());
        let mut facts = Map::new();
        collect(&Survey::parse(&text, "@"), &mut facts);
        let names = ["distribution", "distribution_version", "distribution_release", "os_family"];
        names.map(|name| facts[name].to_string()).join("|")
    }

    #[test]
    fn reads_hosts_from_before_os_release() {
        let hosts = [
            ("/etc/redhat-release", "CentOS release 6.10 (Final)", "CentOS|6.10|Final|RedHat"),
            (
                "/etc/SuSE-release",
                "SUSE Linux Enterprise Desktop 10 (i586)\nVERSION = 10\nPATCHLEVEL = 2",
                "SLED|10.2|2|Suse",
            ),
            (
                "/etc/SuSE-release",
                "openSUSE 11.4 (i586)\nVERSION = 11.4\nCODENAME = Celadon",
                "openSUSE|11.4|Celadon|Suse",
            ),
            (
                LSB_RELEASE,
                "DISTRIB_ID=Ubuntu\nDISTRIB_RELEASE=8.04\nDISTRIB_CODENAME=hardy",
                "Ubuntu|8.04|hardy|Debian",
            ),
        ];
        for (path, text, expected) in hosts {
            assert_eq!(summary(&[(path, text)]), expected);
        }
    }

    #[test]
    fn the_family_goes_by_the_name() {
        let hosts = [
            ("NAME=Own\nID=own\nID_LIKE=\"other ubuntu\"\nVERSION_ID=3.1", "Own|3.1|NA|Own"),
            ("NAME=ALP-Dolomite\nID=alp\nID_LIKE=suse\nVERSION_ID=2.1", "ALP-Dolomite|2.1|NA|Suse"),
            ("NAME=UnionTech\nID=uos\nVERSION_ID=25\nVERSION_CODENAME=snipe", "Uos|25|snipe|Debian"),
            ("NAME=\"Clear Linux OS\"\nID=clear\nVERSION_ID=40000", "Clear Linux OS|40000|clear|ClearLinux"),
        ];
        for (text, expected) in hosts {
            assert_eq!(summary(&[(OS_RELEASE, text), (VENDOR_OS_RELEASE, text)]), expected);
        }
    }

    #[test]
    fn only_the_base_product_makes_sles_for_sap() {
        let sles = (OS_RELEASE, "NAME=SLES\nVERSION_ID=15.4\nPRETTY_NAME=\"SUSE Linux Enterprise Server\"");
        let base = ("same", "/etc/products.d/baseproduct /etc/products.d/SLES_SAP.prod");
        assert_eq!(summary(&[sles]), "SLES|15.4|4|Suse");
        assert_eq!(summary(&[sles, base]), "SLES_SAP|15.4|4|Suse");
    }

    #[test]
    fn reads_macos() {
        let parts = [("uname", "Darwin mac 23.4.0 Darwin Kernel Version 23.4.0 arm64"), ("macos", "14.4.1")];
        assert_eq!(summary(&parts), "MacOSX|14.4.1|23.4.0|Darwin");
    }
}
