use tokio::signal::unix::{SignalKind, signal};

use super::*;

fn is_running(pid: &str) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap();
    state.stdout.iter().any(u8::is_ascii_alphabetic) && !state.stdout.contains(&b'Z')
}

async fn eventually(condition: impl Fn() -> bool) {
    while !condition() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// A background job starts with SIGINT ignored, and its commands would inherit that. A run's do not, since
/// it handles the signal. Handling it always would keep Ctrl-C from ending the tests.
async fn handle_sigint_if_ignored() {
    let probe = tokio::process::Command::new("sh").args(["-c", "kill -INT $$"]).status().await;
    if probe.expect("a shell").success() {
        drop(signal(SignalKind::interrupt()).expect("a handler"));
    }
}

#[tokio::test]
async fn keeps_streams_and_status_apart() {
    handle_sigint_if_ignored().await;
    on_every_host(async |rig| {
        let command = Command::script("cat; printf 'e\\0%s' \"$A\" >/dev/stderr; umask; exit 143");
        let output =
            rig.ask(Command { umask: Some(0o27), ..command }.env("A", "x y").stdin(&b"\0\xff\\n"[..])).await;
        assert_eq!((output.status, output.signal), (143, None));
        assert_eq!((&output.stdout[..], &output.stderr[..]), (&b"\0\xff\\n0027\n"[..], &b"e\0x y"[..]));
        let killed = rig.ask(Command::script("kill -TERM $$")).await;
        assert_eq!((killed.status, killed.signal, killed.stderr), (143, Some(15), vec![]));
        assert_eq!(rig.ask(Command::script("cat; echo \"$A\"")).await.stdout, b"\n");
        assert_eq!(rig.ask(Command::script("kill -INT $$; echo ignored")).await.stdout, b"");
    })
    .await;
}

#[tokio::test]
async fn a_probe_leaves_the_shell_as_it_was() {
    on_every_host(async |rig| {
        let output =
            rig.ask(Command::probe("cd /; echo \"$1$A\"; exit 3").arg("it's ").env("A", "set")).await;
        assert_eq!((output.status, &output.stdout[..]), (3, &b"it's set\n"[..]));
        assert_eq!(rig.ask(Command::script("ls; echo \"$A\"")).await.stdout, b"\n");
    })
    .await;
}

#[tokio::test]
async fn says_why_it_did_not_run() {
    on_every_host(async |rig| {
        rig.put("a b.txt", "", 0o644);
        let why = async |command: Command| rig.ask(command).await.not_run;
        let touch = || Command::new(["touch", "ran"]);
        assert_eq!(why(Command { creates: Some("a b.*".into()), ..touch() }).await, Some(NotRun::Created));
        assert_eq!(why(Command { removes: Some("b*".into()), ..touch() }).await, Some(NotRun::Removed));
        assert_eq!(why(Command { dry_run: true, ..touch() }).await, Some(NotRun::DryRun));
        assert_eq!(why(touch().in_folder("gone")).await, Some(NotRun::NoFolder));
        assert_eq!(why(Command::new(["no-such-program"])).await, Some(NotRun::NoProgram));
        assert_eq!(why(Command::new(["./a b.txt"])).await, Some(NotRun::NotExecutable));
        assert!(rig.host.run(Command::new(["echo", "\0"])).await.is_err());
        assert_eq!(rig.names(), ["a b.txt"]);
    })
    .await;
}

#[tokio::test]
async fn a_daemon_neither_blocks_nor_pollutes() {
    on_every_host(async |rig| {
        let daemon = "trap '' PIPE; while [ ! -e stop ]; do echo noise; echo noise >&2; sleep 0.05; done; touch stopped";
        assert!(rig.ask(Command::script(format!("({daemon}) & exit 0"))).await.succeeded());
        let later = rig.ask(Command::script("sleep 0.2; echo clean; touch stop")).await;
        assert_eq!((later.stdout, later.stderr), (b"clean\n".into(), vec![]));
        eventually(|| rig.file("stopped").exists()).await;
    })
    .await;
}

#[tokio::test]
async fn dropping_a_command_kills_its_group() {
    on_hosts(&LIVE, async |rig| {
        tokio::select! {
            _ = rig.ask(Command::script("sleep 600 & echo $! >p; mv p pid; wait")) => panic!("it ended"),
            () = eventually(|| rig.file("pid").exists()) => {}
        }
        eventually(|| !is_running(&rig.text("pid"))).await;
        assert_eq!(rig.ask(Command::new(["echo", "again"])).await.stdout, b"again\n");
    })
    .await;
}

#[tokio::test]
async fn output_is_bounded() {
    on_hosts(&LIVE, async |rig| {
        let output = rig.ask(Command::script("dd if=/dev/zero bs=1048576 count=256 2>/dev/null")).await;
        assert!(output.succeeded() && output.stdout.len() == Output::LIMIT);
        let endless = rig.host.run(Command::script("cat /dev/zero >&2")).await.unwrap_err();
        assert_eq!(endless.message, "the output is over the limit of 256 MiB");
    })
    .await;
}

#[tokio::test]
async fn a_transaction_goes_on_when_nobody_listens() {
    on_hosts(&LIVE, async |rig| {
        let output = rig.ask(Command::script("cat; echo e >&2; exit 3").stdin(&b"i"[..]).transaction()).await;
        assert_eq!((output.status, &output.stdout[..], &output.stderr[..]), (3, &b"i"[..], &b"e\n"[..]));
        let script = "set -e; touch began; until [ -e cut ]; do sleep 0.05; done; seq 99999; seq 99999 >&2; touch ended";
        tokio::select! {
            _ = rig.ask(Command::script(script).transaction()) => panic!("it ended"),
            () = eventually(|| rig.file("began").exists()) => {}
        }
        rig.connections.close().await;
        rig.put("cut", "", 0o644);
        eventually(|| rig.file("ended").exists()).await;
    })
    .await;
}

#[tokio::test]
async fn only_the_users_programs_are_held_to_the_tasks_path() {
    on_every_host(async |rig| {
        let script = format!("echo a | cat; {}; echo \"$PATH $RPLAY_TASK_PATH\"", Command::RESTORE_PATH);
        let own = Command::script(script).env("PATH", "/nowhere");
        assert_eq!(rig.ask(own).await.stdout, b"a\n/nowhere \n");
        let users = Command { keeps_path: true, ..Command::script("echo $PATH").env("PATH", "/nowhere") };
        assert_eq!(rig.ask(users).await.stdout, b"/nowhere\n");
    })
    .await;
}

#[tokio::test]
async fn jobs_finish_or_time_out() {
    on_every_host(async |rig| {
        let (host, folder) = (&rig.host, &HostPath::new(rig.file("jobs").display().to_string()));
        let outcome = async |command, seconds| {
            let not_run = |_: NotRun| Ok(String::new());
            let results =
                JobResults::Described { cmd: "[]".into(), strip_empty_ends: true, not_run: &not_run };
            let new = NewJob { command, folder, limit: Duration::from_secs(seconds), note: "note", results };
            let job = host.start_job(new).await.unwrap();
            loop {
                match host.job_state(&job).await.unwrap() {
                    JobState::Running => tokio::time::sleep(Duration::from_millis(100)).await,
                    state => break (state, crate::yaml::json::parse(&rig.text(&job.results_file)).unwrap()),
                }
            }
        };
        let text = "\"a\"\\\t\0\x1b é\n\nb\r\n\n";
        let (finished, results) = outcome(Command::script("cat; exit 3").stdin(text.as_bytes()), 600).await;
        let JobState::Finished { output, note, .. } = finished else { panic!("{finished:?}") };
        assert_eq!((output.status, &output.stdout[..], &note[..]), (3, text.as_bytes(), "note"));
        assert_eq!(
            (results.get("rc"), results.get("stdout")),
            (Some(&3.into()), Some(&text.trim_end().into()))
        );
        assert!(matches!(
            outcome(Command::script("echo $$ >pid; exec sleep 600"), 1).await.0,
            JobState::TimedOut
        ));
        eventually(|| !is_running(&rig.text("pid"))).await;
        assert!(matches!(
            host.job_state(&Job::named(folder, "j0.0").unwrap()).await.unwrap(),
            JobState::Unknown
        ));
    })
    .await;
}

#[tokio::test]
async fn a_first_command_may_answer_on_stderr_before_the_shell_is_known_to_be_ready() {
    let rig = Rig::new("dash").or_else(|| Rig::new("bash")).unwrap();
    let ssh = rig.scratch.path().join("ssh");
    let delay_output = r#"sed 's/^cd .*/& | { sleep 0.5; cat; }/' "$1" >"$1.new" && cat "$1.new" >"$1""#;
    let edited = std::process::Command::new("/bin/sh").args(["-ec", delay_output, "sh"]).arg(ssh).status();
    assert!(edited.unwrap().success());
    let asking = rig.ask(Command::new(["sh", "-c", "echo early >&2"]));
    let output = tokio::time::timeout(Duration::from_secs(60), asking).await.expect("the command hangs");
    assert_eq!(output.stderr, b"early\n");
}
