//! A project's or a collection's plugin is never taken for the built-in whose name it shares.

use crate::support::{Need, Project, Test, test};

const ANSIBLE: &[Need] = &[Need::Peer("ansible-2.21")];

pub const TESTS: &[Test] = &[
    test!(a_collections_strategy_is_refused),
    test!(a_collections_callback_gets_a_warning),
    test!(a_cache_that_cannot_run_gets_a_warning),
    test!(a_projects_own_connection_become_or_strategy_is_not_taken_for_the_builtin),
    test!(a_projects_module_does_not_replace_an_action_on_the_controller).needs(ANSIBLE),
    test!(a_collection_may_redirect_to_a_builtin),
    test!(ansible_runners_own_callback_file_shadows_nothing),
    test!(lint_tells_a_collections_copy_from_the_builtin),
    test!(without_ansible_a_builtin_filter_runs_with_a_warning),
    test!(a_roles_filter_shadows_a_builtin_once_it_is_included).needs(ANSIBLE),
    test!(a_collections_vars_plugin_does_not_enable_the_builtin).needs(ANSIBLE),
    test!(service_runs_a_collections_module).needs(ANSIBLE),
];

const RUN: &str = "site.yml -i localhost, -c local";
const COLLECTION: &str = "collections/ansible_collections/acme/site";

fn with_task(task: &str) -> Project {
    Project::playbook(&format!("- {{hosts: localhost, gather_facts: false, tasks: [{task}]}}"))
}

fn a_collections_strategy_is_refused() {
    let run = with_task("debug: {}").env("ANSIBLE_STRATEGY", "acme.site.free").rplay(RUN);
    run.exits(1).complains("the strategy `acme.site.free` is not supported").never_says("TASK [");
}

fn a_collections_callback_gets_a_warning() {
    for (variable, name) in
        [("ANSIBLE_STDOUT_CALLBACK", "acme.site.yaml"), ("ANSIBLE_STDOUT_CALLBACK", "acme.site.json")]
    {
        let run = with_task("debug: {msg: hello}").env(variable, name).rplay(RUN).succeeds();
        run.complains(&format!("`{name}` is not supported"))
            .prints("TASK [debug]")
            .prints("\"msg\": \"hello\"");
    }
}

fn a_cache_that_cannot_run_gets_a_warning() {
    let run = with_task("debug: {msg: hello}").env("ANSIBLE_CACHE_PLUGIN", "acme.site.jsonfile").rplay(RUN);
    run.succeeds().complains("the cache plugin `acme.site.jsonfile` needs").prints("\"msg\": \"hello\"");
}

fn a_projects_own_connection_become_or_strategy_is_not_taken_for_the_builtin() {
    for (file, reason) in [
        ("connection_plugins/local.py", "the connection plugin `ansible.legacy.local` needs ansible-core"),
        ("become_plugins/sudo.py", "the become plugin `ansible.legacy.sudo` needs ansible-core"),
        ("strategy_plugins/linear.py", "the strategy `linear` is not supported"),
    ] {
        let project =
            with_task("{command: touch ran, become: true}").file(file, "").env("RPLAY_PYTHON", "/bin/false");
        project.rplay(&format!("{RUN} >said 2>&1"));
        let said = project.read("said");
        assert!(said.contains(reason), "{said}");
        assert!(!project.path("ran").exists());
    }
}

fn a_projects_module_does_not_replace_an_action_on_the_controller() {
    let project = with_task("debug: {msg: hello}").file("library/debug", "#!/bin/sh\necho '{}'\n");
    project.with_peers(&["ansible-2.21"]).rplay(RUN).succeeds().prints("\"msg\": \"hello\"");
}

fn a_collection_may_redirect_to_a_builtin() {
    let routing = "plugin_routing: {connection: {here: {redirect: ansible.builtin.local}}}";
    let project = with_task("{command: touch ran, connection: acme.site.here}");
    let project = project.file(&format!("{COLLECTION}/meta/runtime.yml"), routing);
    project.rplay("site.yml -i localhost,").succeeds();
    assert!(project.path("ran").exists());
}

fn ansible_runners_own_callback_file_shadows_nothing() {
    let project = with_task("debug: {}").file("runner/awx_display.py", "").file("runner/minimal.py", "");
    let project = project.env("ANSIBLE_CALLBACK_PLUGINS", "runner");
    let project = project.env("ANSIBLE_STDOUT_CALLBACK", "awx_display");
    project.rplay(RUN).never_says("is not supported");
    project.env("ANSIBLE_STDOUT_CALLBACK", "minimal").rplay(RUN).complains("the callback `minimal`");
}

fn lint_tells_a_collections_copy_from_the_builtin() {
    let lint = |module: &str| {
        let tasks = format!("command: touch /srv/made, {module}: {{src: /srv/made, dest: /srv/second}}");
        Project::playbook(&format!("- {{hosts: all, tasks: [{tasks}]}}"))
            .file(&format!("{COLLECTION}/plugins/modules/copy.sh"), "#!/bin/sh\n# WANT_JSON\necho {}\n")
            .rplay("lint site.yml -i web,")
    };
    lint("copy").exits(2).prints("1 wrong-machine");
    lint("acme.site.copy").succeeds().prints("No findings");
}

fn without_ansible_a_builtin_filter_runs_with_a_warning() {
    let project = with_task("debug: {msg: \"{{ 'quiet' | upper }}\"}").file("filter_plugins/own.py", "");
    let run = project.env("RPLAY_PYTHON", "/bin/false").rplay(RUN).succeeds();
    run.prints("QUIET").complains("a built-in filter is used even if the project has its own");
}

fn a_roles_filter_shadows_a_builtin_once_it_is_included() {
    let show = "debug: {msg: \"{{ 'a/b' | basename }} {{ 'a/b' | ansible.builtin.basename | upper }}\"}";
    let filters = "class FilterModule:\n    def filters(self):\n        return {'base' + 'name': len}\n";
    let project = with_task(&format!("{show}, include_role: {{name: web}}"))
        .file("filter_plugins/none.py", "class FilterModule:\n    def filters(self):\n        return {}\n")
        .file("roles/web/tasks/main.yml", &format!("- {show}"))
        .file("roles/web/filter_plugins/own.py", filters);
    project.with_peers(&["ansible-2.21"]).rplay(RUN).succeeds().prints("\"b B\"").prints("\"3 B\"");
}

fn a_collections_vars_plugin_does_not_enable_the_builtin() {
    let plugin = "from ansible.plugins.vars import BaseVarsPlugin\n\
                  class VarsModule(BaseVarsPlugin):\n    def get_vars(self, *_):\n        return {'tier': 'gold'}\n";
    let project = with_task("debug: {msg: \"{{ tier }} {{ port | default('unread') }}\"}")
        .file("group_vars/all.yml", "port: 80\n")
        .file(&format!("{COLLECTION}/plugins/vars/host_group_vars.py"), plugin)
        .env("ANSIBLE_VARS_ENABLED", "acme.site.host_group_vars");
    project.with_peers(&["ansible-2.21"]).rplay(RUN).succeeds().prints("gold unread");
}

fn service_runs_a_collections_module() {
    let module = "#!/bin/sh\n# WANT_JSON\necho '{\"by\": \"acme\"}'\n";
    let project = with_task("service: {name: none, state: stopped, use: acme.site.systemd}")
        .file(&format!("{COLLECTION}/plugins/modules/systemd.sh"), module);
    project.with_peers(&["ansible-2.21"]).rplay(&format!("{RUN} -v")).succeeds().prints("\"by\": \"acme\"");
}
