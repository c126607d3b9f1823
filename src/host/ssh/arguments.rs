//! The command line for `ssh`.

use crate::diagnostic::Result;
use crate::host::{SshOptions, split_words};
use crate::value::PathText;

/// Ansible's default `ssh_args`. rplay multiplexes by itself, and compression slows a fast link.
const ANSIBLE_DEFAULT: &str = "-C -o ControlMaster=auto -o ControlPersist=60s";

/// Everything but multiplexing, the terminal and the destination.
///
/// ssh takes the first value that it sees for an option, so what rplay needs comes before the
/// user's arguments and what it only prefers comes after them.
pub fn common(options: &SshOptions) -> Result<Vec<String>> {
    let mut needed =
        vec!["ControlPersist=no".to_owned(), "RemoteCommand=none".into(), "LogLevel=ERROR".into()];
    needed.extend(options.port.map(|port| format!("Port={port}")));
    needed.extend(options.user.iter().map(|user| format!("User={}", config_word(user))));
    needed.extend(options.private_key_file.iter().map(|file| format!("IdentityFile={}", config_word(file))));
    if !options.host_key_checking {
        needed.push("StrictHostKeyChecking=no".into());
    }
    if options.password.is_some() {
        needed.extend(["BatchMode=no".into(), "NumberOfPasswordPrompts=1".into()]);
    } else {
        needed.extend(["PasswordAuthentication=no".into(), "KbdInteractiveAuthentication=no".into()]);
    }
    let preferred = [
        format!("ConnectTimeout={}", options.timeout),
        "ServerAliveInterval=10".into(),
        "ServerAliveCountMax=4".into(),
    ];
    let as_flags =
        |settings: Vec<String>| settings.into_iter().flat_map(|setting| ["-o".to_owned(), setting]);
    let mut words: Vec<_> = as_flags(needed).collect();
    for text in options.arguments.iter().filter(|text| text.trim() != ANSIBLE_DEFAULT) {
        words.extend(split_words(text)?.into_iter().filter(|word| !is_verbose_flag(word)));
    }
    words.extend(as_flags(preferred.into()));
    Ok(words)
}

/// Debugging lines would end up in the standard error of commands.
fn is_verbose_flag(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|letters| !letters.is_empty() && letters.bytes().all(|it| it == b'v'))
}

fn config_word(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\\\""))
}

/// Whether, by the output of `ssh -G`, sessions carry an agent or variables. Only ssh itself can ask for those.
pub fn sessions_need_ssh(configuration: &str) -> bool {
    configuration.lines().any(|line| match line.split_once(' ') {
        Some(("forwardagent" | "forwardx11", value)) => value != "no",
        Some(("setenv", _)) => true,
        Some(("sendenv", pattern)) => glob::Pattern::new(pattern)
            .is_ok_and(|pattern| std::env::vars_os().any(|(name, _)| pattern.matches(&name.to_text()))),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_user_overrides_preferences_but_not_needs() {
        let mut options = SshOptions::new("host");
        options.arguments =
            vec![ANSIBLE_DEFAULT.into(), "-vv -o ControlPersist=1h -o ConnectTimeout=3".into()];
        let words = common(&options).unwrap();
        let first = |name: &str| words.iter().find(|word| word.starts_with(name)).map(String::as_str);
        assert_eq!(first("ControlPersist"), Some("ControlPersist=no"));
        assert_eq!(first("ConnectTimeout"), Some("ConnectTimeout=3"));
        assert_eq!([first("-v"), first("-C"), first("StrictHostKeyChecking")], [None; 3]);
    }

    #[test]
    fn forwarding_needs_ssh_itself() {
        assert!(sessions_need_ssh("user x\nforwardagent yes\n"));
        assert!(!sessions_need_ssh("forwardagent no\nsendenv RPLAY_NO_SUCH_*\n"));
    }
}
