//! Paths as text, so that they may belong to any machine or hold placeholders.

/// Folders that every machine has, so that touching one says nothing about the files in it.
const COMMON: &str = "/ . ~ /bin /etc /home /mnt /opt /root /run /sbin /srv /tmp /usr /usr/bin /usr/lib /usr/local \
                      /usr/local/bin /usr/local/src /usr/sbin /usr/share /usr/src /var /var/lib /var/log /var/tmp";

/// Without doubled or final slashes, `.` and `..`.
pub fn clean(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() || name.starts_with(['/', '~']) { name.into() } else { format!("{folder}/{name}") }
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The folders that hold a clean path, nearest first.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| path.split_at(at).0).filter(|folder| !folder.is_empty())
}

/// Whether the controller is likely to have a folder of this name with files of its own in it.
pub fn is_common(folder: &str) -> bool {
    COMMON.split_whitespace().any(|common| common == folder)
        || matches!(base_name(folder), ".ssh" | ".kube" | ".config")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_climb_out_of_a_folder_and_still_be_in_it() {
        let path = clean("/srv/certs//./../../etc/shadow/");
        assert_eq!((path.as_str(), ancestors(&path).collect::<Vec<_>>()), ("/etc/shadow", vec!["/etc"]));
    }
}
