use std::process::Command;

use super::*;

#[derive(Default)]
struct Shown(Mutex<Vec<String>>);

impl Sink for Shown {
    fn emit(&self, event: Event) {
        self.0.lock().push(format!("{event:?}"));
    }
}

fn watched() -> (TaskScope, Arc<Shown>) {
    let shown = Arc::<Shown>::default();
    (TaskScope::of_run(&Settings::default(), Events::new(shown.clone())), shown)
}

#[test]
fn no_log_hides_a_warning_on_every_route_and_thread() {
    let (run, shown) = watched();
    let scope = run.with_rules(TaskRules { no_log: true, ..TaskRules::default() }).for_item().cancellable();
    let warn = move || {
        let secret = || Diagnostic::new("hunter2").note("hunter2", None).hint("hunter2");
        scope.warn(secret());
        scope.warn_in_result(secret());
        scope.events().warn(secret());
        scope.tolerate(secret()).unwrap();
        scope.announce(Notice::Warning, &"hunter2".into(), None);
        scope.converts(None, || "hunter2".into());
    };
    std::thread::spawn(warn).join().unwrap();
    let shown = shown.0.lock();
    assert_eq!(shown.len(), 6);
    assert!(shown.iter().all(|event| !event.contains("hunter2")), "{shown:?}");
}

#[test]
fn early_work_shows_nothing_until_its_turn() {
    let (run, shown) = watched();
    let scope = run.early();
    scope.warn(Diagnostic::new("later"));
    assert!(shown.0.lock().is_empty() && !scope.is_deferred());
    scope.go_live();
    assert_eq!(shown.0.lock().len(), 1);
    assert!(scope.permit().is_ok());
}

#[test]
fn a_refused_permit_is_remembered() {
    let scope = TaskScope::default().early();
    assert!(scope.cancellable().permit().is_err());
    assert!(scope.is_deferred());
}

#[test]
fn cancelling_the_run_kills_a_task_s_program() {
    let (run, folder) = (TaskScope::default(), tempfile::tempdir().unwrap());
    let (task, started) = (run.cancellable(), folder.path().join("started"));
    let mut command = Command::new("sh");
    command.args(["-c", "touch started; sleep 1000"]).current_dir(folder.path());
    let waiting = std::thread::spawn(move || task.permit().unwrap().output(&mut command, Vec::new()));
    while !started.exists() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    run.cancellation().cancel();
    assert!(!waiting.join().unwrap().is_ok_and(|output| output.status.success()));
    assert!(run.permit().is_err());
}
