//! Asks pip's indexes for the checksums of a release's files, so that a lock made here works on other platforms.

use super::libraries::normal_name;
use crate::galaxy::Fetcher;
use crate::sync::lock::PythonPackage;

const DEFAULT_INDEX: &str = "https://pypi.org/simple";
const SOURCE_ENDINGS: [&str; 3] = [".tar.gz", ".zip", ".tar.bz2"];

/// The indexes in the output of `pip config list`.
pub fn configured(listing: &str) -> Vec<String> {
    let setting = |key: &str| {
        let value =
            |section| listing.lines().find_map(|line| line.strip_prefix(&format!("{section}.{key}=")));
        [":env:", "download", "global"]
            .into_iter()
            .find_map(value)
            .map(|value| value.trim_matches(['\'', '"']))
    };
    if setting("no-index").is_some_and(|flag| crate::value::Value::from(flag).to_switch() == Some(true)) {
        return Vec::new();
    }
    let extra = setting("extra-index-url").unwrap_or_default().replace("\\n", " ");
    let all = [setting("index-url").unwrap_or(DEFAULT_INDEX)].into_iter().chain(extra.split_whitespace());
    all.map(|index| index.trim_end_matches('/').to_owned()).collect()
}

/// The name and the version in the name of a wheel or a source archive.
pub fn release_of(file: &str) -> Option<(String, &str)> {
    let (name, version) = match file.strip_suffix(".whl") {
        Some(stem) => stem.split_once('-').and_then(|(name, rest)| Some((name, rest.split_once('-')?.0)))?,
        None => SOURCE_ENDINGS.iter().find_map(|ending| file.strip_suffix(ending))?.rsplit_once('-')?,
    };
    Some((normal_name(name), version))
}

/// From the first index that has the very file that pip took.
pub fn all_checksums(package: &PythonPackage, indexes: &[String], fetcher: &Fetcher) -> Option<Vec<String>> {
    let pages = indexes.iter().filter_map(|index| fetcher.text(&format!("{index}/{}/", package.name)).ok());
    let mut listed = pages.map(|page| checksums_in(&page, &package.version));
    listed.find(|checksums| package.sha256.iter().all(|taken| checksums.contains(taken)))
}

/// A page of PEP 503 has a link to each file, with the checksum as its fragment.
fn checksums_in(page: &str, version: &str) -> Vec<String> {
    let checksum = |link: &str| {
        let (path, checksum) = link.split_once("#sha256=")?;
        let file = percent_encoding::percent_decode_str(path.split('?').next()?.rsplit('/').next()?)
            .decode_utf8()
            .ok()?;
        (release_of(&file)?.1 == version && hex::decode(checksum).is_ok()).then(|| checksum.to_owned())
    };
    let mut checksums: Vec<_> = page.split(['"', '\'']).filter_map(checksum).collect();
    checksums.sort();
    checksums.dedup();
    checksums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_files_of_one_release() {
        let page = r#"<a href="../a_b-1.0-cp312-abi3-macosx.whl#sha256=bb" data-x="1">x</a>
            <a href='https://host/a-b-1.0.tar.gz#sha256=aa'>x</a> <a href="a_b-1.0.1-py3-none-any.whl#sha256=cc">"#;
        assert_eq!(checksums_in(page, "1.0"), ["aa", "bb"]);
    }

    #[test]
    fn the_environment_chooses_the_index_before_a_file() {
        let listing = ":env:.index-url='https://a/'\nglobal.index-url='https://b'\nglobal.extra-index-url='\\nhttps://c'";
        assert_eq!(configured(listing), ["https://a", "https://c"]);
        assert!(configured(":env:.no-index='1'").is_empty());
    }
}
