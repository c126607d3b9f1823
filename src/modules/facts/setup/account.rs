//! Facts about the user that the tasks run as.

use super::survey::{Survey, number, number_or_text};
use crate::value::Map;

pub fn user(survey: &Survey<'_>, facts: &mut Map) {
    let fields: Vec<_> = survey.section("passwd").lines().next().unwrap_or_default().split(':').collect();
    // BSD has three more fields in the middle.
    if let [name, _, uid, gid, .., gecos, home, shell] = fields[..] {
        facts.set("user_id", name);
        facts.set("user_uid", number_or_text(uid));
        facts.set("user_gid", number_or_text(gid));
        facts.set("user_gecos", gecos);
        facts.set("user_dir", home);
        facts.set("user_shell", shell);
    }
    for (kind, label, word) in [("user", "Uid", "uid="), ("group", "Gid", "gid=")] {
        let mut ids = survey.setting("/proc/self/status", label).unwrap_or_default().split_whitespace();
        let from_id = |prefix: &str| {
            let mut words = survey.section("id").split_whitespace();
            words.find_map(|it| number(it.strip_prefix(prefix)?.split('(').next()?))
        };
        let real = ids.next().and_then(number).or_else(|| from_id(word));
        let effective = ids.next().and_then(number).or_else(|| from_id(&format!("e{word}"))).or(real);
        facts.set(format!("real_{kind}_id"), real);
        facts.set(format!("effective_{kind}_id"), effective);
    }
}

pub fn environment(survey: &Survey<'_>, facts: &mut Map) {
    let text = survey.section("env");
    let separator = if text.contains('\0') { '\0' } else { '\n' };
    facts.set("env", text.split(separator).filter_map(|entry| entry.split_once('=')).collect::<Map>());
}

#[cfg(test)]
mod tests {
    use super::super::survey::tests::output;
    use super::*;

    #[test]
    fn reads_a_macos_account() {
        let text = output(&[
            ("passwd", "ann:********:501:20::0:0:Ann:/Users/ann:/bin/zsh"),
            ("id", "uid=501(ann) gid=20(staff) euid=0(root) groups=20(staff)"),
        ]);
        let mut facts = Map::new();
        user(&Survey::parse(&text, "@"), &mut facts);
        assert_eq!(facts["user_dir"], "/Users/ann".into());
        assert_eq!((&facts["real_user_id"], &facts["effective_user_id"]), (&501.into(), &0.into()));
        assert_eq!(facts["effective_group_id"], 20.into());
    }
}
