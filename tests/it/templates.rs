//! What the recorded cases do not compare: errors and warnings about templates, limits, and lookups that need a server.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::support::{Need, Project, Test, test};

pub const TESTS: &[Test] = &[
    test!(an_error_names_the_templates_own_line),
    test!(an_error_in_a_block_scalar_is_placed),
    test!(misspelt_names_get_a_close_match),
    test!(old_syntax_warns_once_and_fails_under_strict),
    test!(text_that_spells_false_stops_a_condition),
    test!(older_conversions_warn),
    test!(runaway_templates_are_refused),
    test!(extensions_turn_statements_on),
    test!(hosts_share_one_new_password),
    test!(the_url_lookup_fetches_data).needs(&[Need::Program("curl")]),
];

const RUN: &str = "site.yml -i one,two -c local";

/// A play whose `vars` start on line 4.
fn play(variables: &str, tasks: &str) -> Project {
    Project::playbook(&format!(
        "- hosts: all\n  gather_facts: false\n  vars:\n    {variables}\n  tasks:\n    {tasks}\n"
    ))
}

fn printing(variables: &str, message: &str) -> Project {
    play(variables, &format!("- debug: {{msg: \"{message}\"}}"))
}

fn an_error_names_the_templates_own_line() {
    play("etcd_ports: [1]", "- {name: Write it, template: {src: outer.j2, dest: out}}")
        .file("templates/outer.j2", "#jinja2: lstrip_blocks: True\n{% include 'inner.j2' %}\n")
        .file(
            "templates/inner.j2",
            "# etcd_port\r\n{% for n in [1] %}\r\nlisten = {{ etcd_port }}\r\n{% endfor %}\r\n",
        )
        .rplay(RUN)
        .exits(2)
        .complains("templates/inner.j2:3:13")
        .complains("^^^^^^^^^")
        .complains("did you mean `etcd_ports`, defined at")
        .complains("in task \"Write it\"");
}

fn an_error_in_a_block_scalar_is_placed() {
    let variables = "port: 1\n    text: |\n      {{ port }}\n      {{ port + 'a' }}";
    printing(variables, "{{ text }}")
        .rplay(RUN)
        .exits(2)
        .complains("site.yml:7:10")
        .complains("in the value of `text`");
}

fn misspelt_names_get_a_close_match() {
    for (message, meant) in [
        ("{{ 1 | defualt(2) }}", "default"),
        ("{{ 1 is verson('1') }}", "version"),
        ("{{ lookup('templat', 'x') }}", "template"),
        ("{{ user.nmae }}", "name"),
    ] {
        printing("user: {name: a}", message)
            .rplay(RUN)
            .exits(2)
            .complains(&format!("did you mean `{meant}`?"));
    }
}

fn old_syntax_warns_once_and_fails_under_strict() {
    for (message, modern) in [
        ("{{ table.iteritems() | list }}", "write `.items()`"),
        ("{% set _ = table.__setitem__('b', 2) %}", "write `.update({key: value})`"),
        ("{{ 'a' | match('a') }}", "write `is match`"),
        ("{{ range(2) }}", "add `| list`"),
    ] {
        let project = printing("table: {a: 1}", message);
        project.shell(&format!("$RPLAY {RUN} 2>&1 | grep -c '^warning'")).prints("1");
        project.rplay(RUN).succeeds().complains("site.yml:6:").complains(modern);
        project.rplay(&format!("{RUN} --strict")).exits(2).complains(modern);
    }
}

fn text_that_spells_false_stops_a_condition() {
    let project = play("unused: 1", "- {debug: {msg: ran}, when: minishift | default(false)}");
    project.rplay(&format!("{RUN} -e minishift=False")).exits(2).complains("add `| bool`");
    project.rplay(&format!("{RUN} -e minishift=False --compat 2.18")).succeeds().recaps("one", "ok=1");
    play("unused: 1", "- {debug: {msg: ran}, when: minishift == false}")
        .rplay(&format!("{RUN} -e minishift=False"))
        .succeeds()
        .complains("compares text with a boolean")
        .recaps("one", "skipped=1");
}

fn older_conversions_warn() {
    let warns = |template: &str, what| {
        printing(&format!("value: \"{template}\""), "<{{ value }}>").rplay(RUN).succeeds().complains(what)
    };
    warns("[{{ 1 }}, 2]", "turned into a list").complains("site.yml:4:");
    warns("{{ 80 + 1 }}", "turned into text").complains("--compat 2.18");
    printing("a: \"{{ [1] | to_json }}\"\n    b: \"{{ '1' | int }}\"", "{{ a }}")
        .rplay(RUN)
        .succeeds()
        .never_says("warning");
}

fn runaway_templates_are_refused() {
    let chain = |link: &str| {
        (1..40).fold("v0: [x]".to_owned(), |all, n| {
            format!("{all}\n    v{n}: {}", link.replace('@', &format!("v{}", n - 1)))
        })
    };
    for (variables, message, refusal) in [
        ("a: '{{ b }}'\n    b: '{{ a }}'".into(), "{{ a }}".into(), "needs its own value"),
        (chain("'{{ [@, @] }}'"), "{{ v39 }}".into(), "more than 1000000 items"),
        (chain("'{{ @ }}{{ @ }}'"), "{{ v39 }}".into(), "longer than 256 MiB"),
        ("a: 1".into(), "{{ range(10 ** 12) | list }}".into(), "more than 1000000 items"),
        ("a: 1".into(), "{{ 'a' * 10 ** 12 }}".into(), "longer than 256 MiB"),
        ("a: 1".into(), "{% macro f() %}{{ f() ~ f() }}{% endmacro %}{{ f() }}".into(), "too deeply"),
        ("a: 1".into(), "{{ lookup('template', 'self.j2') }}".into(), "more than 100 templates"),
        ("a: [1]".into(), "{% set _ = a.append(a) %}{{ a }}".into(), "holds itself"),
        ("a: 1".to_owned(), format!("{{{{ a{} }}}}", " + a".repeat(100_000)), "more than 2000 operations"),
        ("a: 1".into(), format!("{{{{ {}a }}}}", "not ".repeat(100_000)), "more than 2000 operations"),
        ("a: 1".into(), format!("{{{{ {}a }}}}", "[".repeat(1000)), "recursion limits"),
    ] {
        let project = printing(&variables, &message)
            .file("self.j2", "{{ lookup('template', 'self.j2') ~ lookup('template', 'self.j2') }}");
        project.rplay("site.yml -i one, -c local").exits(2).complains(refusal);
    }
    printing("a: 1", &format!("sum {{{{ a{} }}}}", " + a".repeat(1900)))
        .rplay(RUN)
        .succeeds()
        .prints("sum 1901");
}

fn extensions_turn_statements_on() {
    let message = "{% set seen = [] %}{% for n in range(5) %}{% if n == 2 %}{% break %}{% endif %}{% do seen.append(n) %}{% endfor %}saw {{ seen }}";
    printing("a: 1", message).rplay(RUN).exits(2).complains("jinja2.ext.loopcontrols");
    printing("a: 1", message)
        .env("ANSIBLE_JINJA2_EXTENSIONS", "jinja2.ext.do,jinja2.ext.loopcontrols")
        .rplay(RUN)
        .succeeds()
        .prints("saw [0, 1]");
}

fn hosts_share_one_new_password() {
    let tasks = "- set_fact: {secret: \"{{ lookup('password', 'secrets/db') }}\"}\n    - assert: {that: secret == hostvars.h1.secret}";
    let project = play("a: 1", tasks);
    project.rplay("site.yml -i h1,h2,h3,h4,h5,h6,h7,h8 -c local -f 8").succeeds();
    assert_eq!(project.read("secrets/db").len(), 21);
}

fn the_url_lookup_fetches_data() {
    let server = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let base = format!("base: http://{}", server.local_addr().expect("the server has an address"));
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            let request: Vec<_> = BufReader::new(&client)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let status =
                if request.contains(&"X-Token: a \"b\"".to_owned()) { "200 OK" } else { "403 Forbidden" };
            write!(client, "HTTP/1.0 {status}\r\n\r\none\n{{{{ 6 * 7 }}}}\n")
                .expect("the client is listening");
        }
    });
    let variables = format!("{base}\n    headers: {{X-Token: a \"b\"}}");
    printing(&variables, "{{ lookup('url', base, headers=headers, use_proxy=false) }}")
        .rplay(RUN)
        .succeeds()
        .prints("one,{{ 6 * 7 }}");
    printing(&variables, "{{ lookup('url', base, use_proxy=false) }}").rplay(RUN).exits(2).complains("403");
}
