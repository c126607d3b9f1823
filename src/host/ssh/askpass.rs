//! Answers ssh's questions: passwords, one-time codes, passphrases and unknown host keys.
//!
//! ssh runs rplay itself as its `SSH_ASKPASS`. That second process relays the question over loopback,
//! proving who it is with a token from its environment, so no secret touches a file or an argument list.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::event::{Events, Question};
use crate::host::Secret;
use crate::value::PathText;

const VARIABLE: &str = "RPLAY_ASKPASS";
const LONGEST_QUESTION: u64 = 16 << 10;

/// If ssh started this process to ask something, answers it and returns the exit code.
pub fn answer_ssh_prompt() -> Option<ExitCode> {
    let address = std::env::var(VARIABLE).ok()?;
    let (port, token) = address.split_once(' ')?;
    let prompt = std::env::args_os().nth(1)?.to_text().into_owned();
    let kind = std::env::var("SSH_ASKPASS_PROMPT").unwrap_or_default();
    let relay = || {
        let mut rplay = std::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port.parse().ok()?)).ok()?;
        write!(rplay, "{token}\n{kind}\n{prompt}").and_then(|()| rplay.shutdown(Shutdown::Write)).ok()?;
        let mut answer = Vec::new();
        rplay.read_to_end(&mut answer).ok().filter(|&length| length > 0)?;
        io::stdout().write_all(&answer).ok()
    };
    Some(relay().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

/// Whether ssh would ask the user's own program rather than the terminal.
pub fn user_has_one() -> bool {
    match std::env::var("SSH_ASKPASS_REQUIRE").as_deref() {
        Ok("force") => true,
        Ok("prefer") => std::env::var_os("DISPLAY").is_some_and(|display| !display.is_empty()),
        _ => false,
    }
}

/// Whether a question that rplay has no answer to would get one.
pub fn can_ask(events: &Events) -> bool {
    // ansible-runner gives its job a terminal at which nobody sits.
    user_has_one() || (events.is_attended() && std::env::var_os("AWX_ISOLATED_DATA_DIR").is_none())
}

/// The questions of one ssh process.
pub struct Login {
    password: Option<Secret>,
    asked: Mutex<HashSet<String>>,
    is_asking: AtomicBool,
    was_asking: AtomicBool,
}

impl Login {
    pub fn has_open_question(&self) -> bool {
        self.is_asking.load(Ordering::Relaxed)
    }

    /// Whether a person has been kept busy since the last call.
    pub fn is_asking(&self) -> bool {
        self.was_asking.swap(false, Ordering::Relaxed) || self.has_open_question()
    }
}

pub struct Askpass {
    port: u16,
    events: Events,
    logins: Mutex<HashMap<String, Weak<Login>>>,
    /// What the person has answered. Held while asking, so that questions come one at a time.
    answers: tokio::sync::Mutex<HashMap<String, Option<String>>>,
}

impl Askpass {
    pub async fn start(events: Events) -> io::Result<Arc<Self>> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let port = listener.local_addr()?.port();
        let askpass = Arc::new(Self { port, events, logins: Mutex::default(), answers: Default::default() });
        let weak = Arc::downgrade(&askpass);
        tokio::spawn(async move {
            while let (Ok((stream, _)), Some(askpass)) = (listener.accept().await, weak.upgrade()) {
                tokio::spawn(async move { askpass.serve(stream).await });
            }
        });
        Ok(askpass)
    }

    /// Makes `ssh` ask here for as long as the returned login lives.
    pub fn attach(&self, ssh: &mut tokio::process::Command, password: Option<Secret>) -> Option<Arc<Login>> {
        let token = crate::host::random_name().ok()? + &crate::host::random_name().ok()?;
        ssh.env("SSH_ASKPASS", std::env::current_exe().ok()?).env("SSH_ASKPASS_REQUIRE", "force");
        ssh.env(VARIABLE, format!("{} {token}", self.port));
        let login = Arc::new(Login {
            password,
            asked: Mutex::default(),
            is_asking: false.into(),
            was_asking: false.into(),
        });
        self.logins.lock().insert(token, Arc::downgrade(&login));
        Some(login)
    }

    async fn serve(&self, mut stream: TcpStream) -> Option<()> {
        let mut request = String::new();
        (&mut stream).take(LONGEST_QUESTION).read_to_string(&mut request).await.ok()?;
        let mut lines = request.splitn(3, '\n');
        let (token, kind, prompt) = (lines.next()?, lines.next()?, lines.next()?);
        let login = self.logins.lock().get(token)?.upgrade()?;
        let answer = self.answer(&login, kind, prompt).await?;
        stream.write_all(format!("{answer}\n").as_bytes()).await.ok()
    }

    async fn answer(&self, login: &Login, kind: &str, prompt: &str) -> Option<String> {
        if kind == "none" {
            self.events.say(0, prompt);
            return None;
        }
        let is_repeated = !login.asked.lock().insert(prompt.into());
        let is_yes_or_no = kind == "confirm" || prompt.contains("(yes/no") || prompt.contains("'yes'");
        let is_for_key = prompt.starts_with("Enter passphrase") || prompt.starts_with("Enter PIN");
        let words = prompt.to_lowercase();
        let is_for_code = ["one-time ", "one time ", "verification code"].iter().any(|it| words.contains(it));
        let is_for_other = is_yes_or_no || is_for_key || is_for_code;
        let is_for_password = !is_for_other && words.contains("password");
        if let Some(password) = login.password.as_ref().filter(|_| is_for_password) {
            return (!is_repeated).then(|| password.0.clone());
        }
        login.is_asking.store(true, Ordering::Relaxed);
        let mut answers = self.answers.lock().await;
        // A one-time code or a confirmation is good only once.
        let is_reusable = !is_repeated && kind.is_empty() && (is_yes_or_no || is_for_key || is_for_password);
        if !(is_reusable && answers.contains_key(prompt)) {
            let answer = self.events.ask(Question { prompt: prompt.into(), echo: is_yes_or_no }).await;
            answers.insert(prompt.into(), answer);
        }
        login.was_asking.store(true, Ordering::Relaxed);
        login.is_asking.store(false, Ordering::Relaxed);
        // With nobody to ask, a prompt in another language can only be for the password.
        let fallback = login.password.as_ref().filter(|_| !is_for_other && !is_repeated);
        answers.get(prompt)?.clone().or_else(|| fallback.map(|password| password.0.clone()))
    }
}
