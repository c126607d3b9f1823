//! ansible-runner, which AWX runs its jobs with, starting rplay in place of `ansible-playbook`.

use crate::callbacks::{afresh, assert_same, every_event, fixture};
use crate::support::machines::prepare;
use crate::support::{Need, Project, Test, binary, on_host, peer, test};

const RUNNER: &[Need] = &[Need::Peer("ansible-runner"), Need::Peer("ansible-2.21")];

pub const TESTS: &[Test] = &[
    test!(every_event_has_the_fields_that_ansible_gives).needs(RUNNER),
    test!(it_keeps_the_chosen_layout_and_no_environment).needs(RUNNER),
    test!(two_workers_each_run_a_slice).needs(RUNNER).in_lab("--hosts 5 --share-with-hosts"),
];

fn runner() -> String {
    format!("{}/ansible-runner", peer("ansible-runner").display())
}

fn read_job(project: &Project, arguments: &str) -> String {
    let python = peer("ansible-runner").join("python");
    project
        .shell(&format!("{} -B '{}' {arguments}", python.display(), fixture("read_job.py")))
        .succeeds()
        .stdout
}

fn with_link(project: Project) -> Project {
    project.shell("mkdir bin && ln -s \"$RPLAY\" bin/ansible-playbook").succeeds();
    project.with_peers(&["ansible-2.21"])
}

fn every_event_has_the_fields_that_ansible_gives() {
    // Under ansible-runner there is a terminal, so the prompt needs an answer.
    let project = with_link(every_event()).file("env/passwords", "'choice.*: ': typed\n");
    let job = |first: &str, id: &str| {
        let flags = "--project-dir . --inventory \"$PWD/hosts\" -p site.yml --cmdline=--diff";
        afresh(&project, &format!("PATH={first}$PATH {} run . -i {id} {flags}", runner()));
        read_job(&project, &format!("artifacts/{id}"))
    };
    let expected = job("", "theirs");
    for part in ["on_file_diff", "on_notify", "async_poll", "vars_prompt", "\"event_loop\": \"items\""] {
        assert!(expected.contains(part), "no {part} in {expected}");
    }
    assert_same(&expected, &job("$PWD/bin:", "ours"));
}

fn it_keeps_the_chosen_layout_and_no_environment() {
    let plugin = "
        from ansible.plugins.callback import CallbackBase
        class CallbackModule(CallbackBase):
            def v2_runner_on_ok(self, result):
                self._display.display('in our own words')
    ";
    let project = Project::new()
        .file("project/site.yml", "- {hosts: all, gather_subset: ['!all']}")
        .file("project/callback_plugins/own.py", plugin)
        .file("env/envvars", "{ANSIBLE_STDOUT_CALLBACK: own, TOKEN: hunter2}");
    let project = with_link(project);
    let command =
        format!("PATH=$PWD/bin:$PATH {} run . -i job -p site.yml --inventory \"$PWD/hosts\"", runner());
    project.shell(&command).succeeds().never_says("PLAY");
    let event = project.shell("grep -h runner_on_ok artifacts/job/job_events/*").succeeds();
    event.prints("\"stdout\": \"in our own words").prints("ansible_hostname").never_says("hunter2");
}

const SLICED: &str = "
    - hosts: all
      gather_facts: false
      tasks:
        - copy: {content: \"{{ inventory_hostname }} from {{ lookup('pipe', 'hostname') }}\", dest: /srv/made}
          notify: Count
        - {debug: {var: item}, with_items: [1, 2]}
        - {set_fact: {kept: '{{ inventory_hostname }}', cacheable: true}}
        - meta: flush_handlers
        - {fail: {msg: not this one}, when: inventory_hostname == 'host4'}
      handlers:
        - {name: Count, set_stats: {data: {made: 1}}}
";

/// `host1` and `host2` are the workers. Each has the job sent to it, and logs in to its slice of the others.
fn two_workers_each_run_a_slice() {
    let inventory: String = (3..=5).map(|at| format!("host{at} ansible_host=127.1.0.{}\n", at + 1)).collect();
    let variables = "{ANSIBLE_HOST_KEY_CHECKING: 'false', ANSIBLE_PYTHON_INTERPRETER: /usr/bin/python3}";
    let project = Project::new()
        .file("job/project/site.yml", SLICED)
        .file("job/inventory/hosts", &inventory)
        .file("job/env/envvars", variables)
        .file("job/env/cmdline", "--diff")
        .file("job/env/ssh_key", &std::fs::read_to_string("/run/lab/key").expect("the lab's key"));
    let slices = [("host1", "host3,host5"), ("host2", "host4")];
    for (worker, _) in slices {
        prepare(
            worker,
            &format!("mkdir /opt/rplay && ln -s '{}' /opt/rplay/ansible-playbook", binary().display()),
        );
    }
    let jobs = |programs: &str| {
        let pipelines = slices.map(|(worker, slice)| {
            format!(
                "{runner} transmit job -i job -p site.yml --limit {slice} |
                 ssh {worker} 'PATH={programs}:$PATH {runner} worker --private-data-dir /srv/job --delete' |
                 {runner} process {worker} -i job &\n",
                runner = runner()
            )
        });
        project
            .shell(&format!("rm -rf host1 host2; mkdir host1 host2\n{}wait", pipelines.concat()))
            .succeeds();
        for (worker, slice) in slices {
            for host in slice.split(',') {
                let made = on_host(host, "/srv/made");
                assert_eq!(std::fs::read_to_string(&made).ok(), Some(format!("{host} from {worker}")));
                std::fs::remove_file(made).expect("the file goes");
            }
        }
        slices.map(|(worker, _)| read_job(&project, &format!("{worker}/artifacts/job --any-order"))).concat()
    };
    let expected = jobs(&peer("ansible-2.21").display().to_string());
    for part in ["status successful 0", "status failed 2", "\"artifact_data\": {\"made\": 2}", "kept host5"] {
        assert!(expected.contains(part), "no {part} in {expected}");
    }
    assert_same(&expected, &jobs("/opt/rplay"));
}
