//! What a session runs at the far end, and the dialogue until its shell is ready.

use memchr::memmem;

use super::frames::Stream;
use crate::diagnostic::{Diagnostic, Result};
use crate::host::{Become, BecomeCommand, BecomeMethod, quote, random_name, split_words};
use crate::value::to_text;

/// Why the shell did not start.
#[derive(Debug)]
pub enum Refusal {
    /// The login itself failed, with this on standard error.
    NoLogin(String),
    LoginTimedOut,
    /// `become` works only on a terminal, and said so in these words.
    NeedsTerminal(Diagnostic),
    Other(Diagnostic),
}

pub struct Startup {
    /// Starts each marker that the far end prints.
    marker: String,
    pub become_: Option<Become>,
    pub terminal: bool,
    pub logged_in: bool,
    answered: bool,
    /// What a become plugin has made of the shell's command.
    plugin_command: Option<BecomeCommand>,
    /// The line that was taken for the password prompt, now or in an earlier shell.
    pub prompt: Option<String>,
}

/// What to do about the output so far.
pub enum Move {
    Wait,
    /// The output ends as a question would. It is one if nothing follows for a while.
    Listen,
    Answer(String),
    Ready,
    Fail(Refusal),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Question {
    None,
    Possible,
    Certain,
}

impl Startup {
    pub fn new(become_: Option<Become>, terminal: bool) -> Result<Self> {
        let mut startup = Self {
            marker: format!("rplay-{}", random_name()?),
            become_,
            terminal,
            logged_in: false,
            answered: false,
            plugin_command: None,
            prompt: None,
        };
        if let Some(Become { method: BecomeMethod::Plugin(plugin), .. }) = &startup.become_ {
            let shell = format!("/bin/sh -c {}", quote(&startup.shell()));
            startup.plugin_command = Some(plugin.runner.become_command(plugin, &shell)?);
        }
        Ok(startup)
    }

    pub fn plugin_needs_terminal(&self) -> bool {
        self.plugin_command.as_ref().is_some_and(|command| command.needs_terminal)
    }

    pub fn can_be_kept(&self) -> bool {
        self.become_.as_ref().is_none_or(Become::can_be_kept)
    }

    /// Whether something may read the input before the shell does, so that requests must wait for it.
    /// Under `NOPASSWD`, a password sent unasked would be run as a command.
    pub fn is_lockstep(&self) -> bool {
        let may_prompt = |it: &Become| {
            it.password.is_some() || matches!(it.method, BecomeMethod::Su | BecomeMethod::Plugin(_))
        };
        self.terminal || self.become_.as_ref().is_some_and(may_prompt)
    }

    /// The line before which the shell drops its input, so that a password which was sent in answer to
    /// something that only looked like a question is never run.
    pub fn gate(&self) -> Option<String> {
        let may_guess = |it: &Become| it.password.is_some() && it.method != BecomeMethod::Sudo;
        self.become_.as_ref().is_some_and(may_guess).then(|| format!("{}-go", self.marker))
    }

    /// A line that any login shell accepts, fish and csh included.
    pub fn command_line(&self) -> Result<String> {
        let (marker, raw, shell) = (&self.marker, self.raw_mode(), self.shell());
        let words = match (&self.become_, &self.plugin_command) {
            (None, _) => return Ok(format!("echo {marker}-login; {shell}")),
            (_, Some(command)) => vec!["/bin/sh".into(), "-c".into(), command.line.clone()],
            (Some(become_), None) => escalation_words(become_, &format!("{marker}-password:"), shell)?,
        };
        let words: Vec<_> = words.iter().map(|word| quote(word)).collect();
        Ok(format!("{raw}echo {marker}-login; exec {}", words.join(" ")))
    }

    fn raw_mode(&self) -> &'static str {
        if self.terminal { "stty raw -echo -iexten; " } else { "" }
    }

    /// The command that says it is ready, and then takes requests.
    fn shell(&self) -> String {
        let shell = match self.gate() {
            Some(gate) => {
                let script =
                    format!("while read -r _line; do case $_line in {gate}) exec /bin/sh -s;; esac; done");
                format!("/bin/sh -c {}", quote(&script))
            }
            None => "/bin/sh -s".into(),
        };
        // A shell that reads from a terminal would turn interactive.
        let shell =
            if self.terminal { format!("cat | {{ {shell}; kill 0; }}") } else { format!("exec {shell}") };
        format!("{}echo {}-ready; {shell}", self.raw_mode(), self.marker)
    }

    /// Consumes `output` up to the marker, if it has arrived. What a login script printed goes with it.
    fn pass(&self, output: &mut Stream, name: &str) -> bool {
        let marker = format!("{}-{name}", self.marker);
        let found = memmem::find_iter(output.unread(), &marker)
            .map(|start| start + marker.len())
            .find(|&end| matches!(output.unread().get(end..), Some([b'\n', ..] | [b'\r', b'\n', ..])));
        found.inspect(|&end| output.skip(end)).is_some()
    }

    /// `is_quiet` says that nothing has arrived since a `Move::Listen`.
    pub fn next_move(&mut self, output: &mut Stream, errors: &mut Stream, is_quiet: bool) -> Move {
        self.logged_in = self.logged_in || self.pass(output, "login");
        if !self.logged_in {
            return Move::Wait;
        }
        if self.pass(output, "ready") {
            return Move::Ready;
        }
        let Some(become_) = self.become_.as_ref().filter(|_| self.is_lockstep()) else {
            return Move::Wait;
        };
        let questions = [output, errors].map(|stream| (self.question(become_, stream.unread()), stream));
        let asking = match questions.into_iter().max_by_key(|(question, _)| *question) {
            Some((Question::Certain, stream)) => stream,
            Some((Question::Possible, stream)) if is_quiet => stream,
            Some((Question::Possible, _)) => return Move::Listen,
            _ => return Move::Wait,
        };
        self.prompt = Some(last_line(asking.unread()));
        asking.skip(asking.unread().len());
        match &become_.password {
            Some(password) if !std::mem::replace(&mut self.answered, true) => {
                Move::Answer(format!("{}\n", password.0))
            }
            Some(_) => Move::Fail(Refusal::Other(incorrect_password(become_))),
            None => Move::Fail(Refusal::Other(missing_password(become_))),
        }
    }

    /// Whether the output ends by asking for a password.
    fn question(&self, become_: &Become, said: &[u8]) -> Question {
        let (line, bytes, said) = (last_line(said), said, to_text(said));
        match &become_.method {
            BecomeMethod::Plugin(_) if said.trim().is_empty() => Question::None,
            // A plugin may expect no prompt where it has no password. The shell never starts then.
            BecomeMethod::Plugin(_) if become_.password.is_none() && line.ends_with("password:") => {
                Question::Certain
            }
            BecomeMethod::Plugin(plugin) => {
                let verdict =
                    self.plugin_command.as_ref().map(|it| plugin.runner.is_prompt(plugin, it, bytes));
                // If the plugin cannot say, the password is kept back, and the wait times out.
                if matches!(verdict, Some(Ok(true))) { Question::Certain } else { Question::None }
            }
            BecomeMethod::Sudo if said.contains(&format!("{}-password:", self.marker)) => Question::Certain,
            BecomeMethod::Sudo => Question::None,
            // The others ask in the host's language, and a login script's `ls: ` has the same shape.
            _ if !line.ends_with([':', '：']) => Question::None,
            _ if line.ends_with("password:") || line.starts_with("[sudo] ") => Question::Certain,
            _ if self.prompt.as_ref() == Some(&line) => Question::Certain,
            _ => Question::Possible,
        }
    }

    /// Explains why the far end closed, from what it said.
    pub fn refusal(&self, said: String) -> Refusal {
        if !self.logged_in {
            return Refusal::NoLogin(said);
        }
        let Some(become_) = &self.become_ else {
            return Refusal::Other(Diagnostic::new(format!("cannot start /bin/sh on the host: {said}")));
        };
        let failure = become_.failure(&said);
        let mentions = |words: &[&str]| words.iter().any(|word| said.to_lowercase().contains(word));
        let wants_terminal = !self.terminal && mentions(&["tty", "terminal"]);
        if wants_terminal && become_.password.is_some() && !self.answered {
            // The sudo of `sudo su -` also says that a password is required.
            Refusal::NeedsTerminal(failure)
        } else if mentions(&["password is required", "authentication required", "authentication is required"])
        {
            Refusal::Other(missing_password(become_))
        } else if self.answered
            && mentions(&["authentication fail", "incorrect password", "sorry, try", "su: sorry"])
        {
            Refusal::Other(incorrect_password(become_))
        } else if wants_terminal {
            Refusal::NeedsTerminal(failure)
        } else {
            Refusal::Other(failure)
        }
    }

    pub fn timed_out(&self, said: &str) -> Refusal {
        if !self.logged_in {
            return Refusal::LoginTimedOut;
        }
        let what = self.become_.as_ref().map_or("the shell", |it| it.method.name());
        Refusal::Other(Diagnostic::new(format!(
            "Timeout waiting for {what} on the host, which said: {said:?}"
        )))
    }
}

fn last_line(said: &[u8]) -> String {
    let line = said.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    to_text(line).trim_end().to_lowercase()
}

fn missing_password(become_: &Become) -> Diagnostic {
    Diagnostic::new(format!("Missing {} password", become_.method.name()))
        .hint("pass --ask-become-pass, or set `ansible_become_password`")
}

fn incorrect_password(become_: &Become) -> Diagnostic {
    Diagnostic::new(format!("Incorrect {} password", become_.method.name()))
}

fn escalation_words(become_: &Become, prompt: &str, shell: String) -> Result<Vec<String>> {
    let program = become_.executable.as_deref().filter(|it| !it.is_empty()).unwrap_or(become_.method.name());
    let default_flags = if become_.method == BecomeMethod::Sudo { "-H -S -n" } else { "" };
    let mut words = split_words(program)?;
    let mut flags = split_words(become_.flags.as_deref().unwrap_or(default_flags))?;
    let user = become_.user.as_str();
    let rest = match (&become_.method, &become_.password) {
        (BecomeMethod::Sudo, Some(_)) => {
            flags = flags.into_iter().filter_map(allow_prompting).collect();
            vec!["-S", "-p", prompt, "-u", user, "/bin/sh", "-c", &shell]
        }
        (BecomeMethod::Sudo | BecomeMethod::Doas, None) => vec!["-n", "-u", user, "/bin/sh", "-c", &shell],
        (BecomeMethod::Doas, Some(_)) => vec!["-u", user, "/bin/sh", "-c", &shell],
        (BecomeMethod::Su | BecomeMethod::Plugin(_), _) => vec![user, "-c", &shell],
    };
    words.extend(flags);
    words.extend(rest.into_iter().map(String::from));
    Ok(words)
}

/// Takes sudo's `-n` out of a flag.
fn allow_prompting(flag: String) -> Option<String> {
    match flag.as_str() {
        "-n" | "--non-interactive" => None,
        short if short.starts_with('-') && !short.starts_with("--") => Some(short.replacen('n', "", 1)),
        _ => Some(flag),
    }
}
