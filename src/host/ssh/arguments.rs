//! The command line for `ssh`.

use std::path::Path;

use crate::diagnostic::Result;
use crate::host::{SshOptions, quote, split_words};
use crate::value::PathText;

/// Ansible's default `ssh_args`, which many projects repeat. Its compression slows a fast link.
const ANSIBLE_DEFAULT: &str = "-C -o ControlMaster=auto -o ControlPersist=60s";

/// Everything but multiplexing, the terminal and the destination.
/// `can_ask` says that somebody is there to type a password or a code.
///
/// ssh takes the first value that it sees for an option, so what rplay needs comes before the
/// user's arguments and what it only prefers comes after them.
pub fn common(options: &SshOptions, can_ask: bool) -> Result<Vec<String>> {
    let mut needed = vec!["RemoteCommand=none", "LogLevel=ERROR"];
    if options.password.is_some() {
        needed.extend(["BatchMode=no", "NumberOfPasswordPrompts=1"]);
    } else if !can_ask {
        // ssh would send empty answers, which may lock the account.
        needed.extend(["PasswordAuthentication=no", "KbdInteractiveAuthentication=no"]);
    }
    let timeout = format!("ConnectTimeout={}", options.timeout);
    let mut words = as_flags(needed);
    // `-M` would make a master of every channel.
    words.extend(of_user(options)?.into_iter().filter(|word| word != "-M"));
    words.extend(as_flags([timeout.as_str(), "ServerAliveInterval=10", "ServerAliveCountMax=4"]));
    Ok(words)
}

/// What the inventory and the settings ask for.
pub fn of_user(options: &SshOptions) -> Result<Vec<String>> {
    let mut settings = Vec::new();
    settings.extend(options.port.map(|port| format!("Port={port}")));
    settings.extend(options.user.iter().map(|user| format!("User={}", config_word(user))));
    settings
        .extend(options.private_key_file.iter().map(|file| format!("IdentityFile={}", config_word(file))));
    if !options.host_key_checking {
        settings.push("StrictHostKeyChecking=no".into());
    }
    let mut words = as_flags(settings);
    for text in &options.arguments {
        let text = if text.trim() == ANSIBLE_DEFAULT { text.replacen("-C", "", 1) } else { text.clone() };
        words.extend(split_words(&text)?.into_iter().filter(|word| !is_verbose_flag(word)));
    }
    Ok(words)
}

/// The same login, for a person to paste into a shell.
pub fn command_to_try(options: &SshOptions) -> String {
    let mut words = vec![options.executable.clone()];
    let port = options.port.map(|port| port.to_string());
    for (flag, value) in [("-p", &port), ("-l", &options.user), ("-i", &options.private_key_file)] {
        words.extend(value.iter().flat_map(|value| [flag.to_owned(), value.clone()]));
    }
    if !options.host_key_checking {
        words.extend(as_flags(["StrictHostKeyChecking=no"]));
    }
    // Arguments that do not split have stopped the login before it began.
    words.extend(options.arguments.iter().flat_map(|text| split_words(text)).flatten());
    if options.address.starts_with('-') {
        words.push("--".into());
    }
    words.push(options.address.clone());
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// The argument of `-S`.
pub fn socket_word(socket: Option<&Path>) -> String {
    socket.map_or("none".into(), |socket| socket.to_text().replace('%', "%%"))
}

fn as_flags(settings: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    settings.into_iter().flat_map(|setting| ["-o".to_owned(), setting.into()]).collect()
}

/// Debugging lines would end up in the standard error of commands.
fn is_verbose_flag(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|letters| !letters.is_empty() && letters.bytes().all(|it| it == b'v'))
}

fn config_word(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_user_overrides_preferences_but_not_needs() {
        let mut options = SshOptions::new("host");
        options.arguments = vec![ANSIBLE_DEFAULT.into(), "-vv -o LogLevel=INFO -o ConnectTimeout=3".into()];
        let words = common(&options, false).unwrap();
        let first = |name: &str| words.iter().find(|word| word.starts_with(name)).map(String::as_str);
        assert_eq!(first("LogLevel"), Some("LogLevel=ERROR"));
        assert_eq!(first("ConnectTimeout"), Some("ConnectTimeout=3"));
        assert_eq!([first("-v"), first("-C"), first("StrictHostKeyChecking")], [None; 3]);
    }

    #[test]
    fn the_command_to_try_is_quoted_for_a_shell() {
        let options = SshOptions {
            port: Some(2222),
            user: Some("o'neil".into()),
            arguments: vec![r#"-o ProxyCommand="nc %h $PORT""#.into()],
            ..SshOptions::new("web")
        };
        let expected = r#"ssh -p 2222 -l 'o'"'"'neil' -o 'ProxyCommand=nc %h $PORT' web"#;
        assert_eq!(command_to_try(&options), expected);
    }
}
