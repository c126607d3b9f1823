use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::{Context, MapScope, NoPlugins, Templar};
use crate::config::Settings;
use crate::scope::TaskScope;
use crate::value::{Map, Text, Value, string_repr};

fn context(variables: Map) -> Context {
    let templar =
        Templar::new(&Settings::default(), TaskScope::default(), Arc::default(), Arc::new(NoPlugins));
    templar.context(Arc::new(MapScope { variables, ..MapScope::default() }))
}

fn template(text: &str) -> Value {
    Text::trusted(text).into()
}

/// Expressions on small integers, which Jinja and stock minijinja read alike.
fn number() -> impl Strategy<Value = String> {
    let leaf = select(vec!["0", "1", "2", "a", "b", "numbers[1]", "table.key", "numbers | length"])
        .prop_map(String::from);
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            (inner.clone(), select(vec!["+", "-", "and", "or"]), inner.clone())
                .prop_map(|(left, operator, right)| format!("({left}) {operator} {right}")),
            (inner.clone(), inner.clone(), inner)
                .prop_map(|(then, test, other)| format!("({then} if ({test}) > 1 else {other})")),
        ]
    })
}

fn statements() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        select(vec![
            "text",
            " ",
            "\n",
            "é",
            "{# note #}",
            " {#- note -#} ",
            "{% raw %}{{ kept }}{% endraw %}"
        ])
        .prop_map(String::from),
        number().prop_map(|value| format!("{{{{ {value} }}}}")),
        number().prop_map(|value| format!("{{{{- {value} -}}}}")),
        number().prop_map(|value| format!("{{% set a = {value} %}}")),
    ];
    leaf.prop_recursive(4, 24, 3, |inner| {
        (0..6, number(), inner.clone(), inner).prop_map(|(shape, value, first, second)| match shape {
            0 => format!("{{% if {value} %}}{first}{{% else %}}{second}{{% endif %}}"),
            1 => format!("{{% for b in numbers %}}{first}{{{{ loop.index }}}}{{% endfor %}}{second}"),
            2 => format!("{{%- for b in numbers if b > ({value}) -%}}{first}{{% endfor %}}{second}"),
            // Inside a macro, stock minijinja cannot read the outer value of a name that it assigns.
            3 => format!("{{% set held = {value} %}}{{% with b = held %}}{first}{{% endwith %}}{second}"),
            4 => format!("{{% macro show(a) %}}<{first}>{{% endmacro %}}{{{{ show({value}) }}}}{second}"),
            _ => first + &second,
        })
    })
}

fn by_stock_minijinja(source: &str) -> String {
    let mut environment = minijinja::Environment::new();
    environment.set_syntax(minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).build().unwrap());
    let setup = "{% set a = 3 %}{% set b = 4 %}{% set numbers = [1, 2, 3] %}{% set table = {'key': 5} %}";
    environment.render_str(&format!("{setup}{source}"), ()).unwrap()
}

const FRAGMENTS: &str = r"{{ {{ }} }} {% %} {# #} {{- -%} ( ) [ ] { } , : . | ~ + - * ** // % == < ' \ \u é a a 0 1.5 'x' none
    if else for in is not set endif endfor macro endmacro call filter raw endraw loop default map range
    list sort recursive self super #jinja2:";

const ROUTES: &[&str] = &[
    "X | string",
    "X | default('')",
    "[X] | first",
    "[X] | map('trim') | join",
    "{'k': X}.k",
    "{X: 1} | first",
    "X ~ ''",
    "X[:]",
    "'%s' % X",
    "'{}'.format(X)",
    "X | to_json | from_json",
    "X | to_yaml | from_yaml",
    "X | b64encode | b64decode",
    "true | ternary(X, 0)",
    "dict(k=X) | combine({}) | dict2items | map(attribute='value') | last",
    "namespace(k=X).k",
];

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_rewrite_keeps_a_templates_meaning(body in statements()) {
        let source = format!("<{body}{{{{ a }}}}>");
        let variables = Map::new().with("a", 3).with("b", 4).with("numbers", Value::list([1, 2, 3])).with("table", Map::new().with("key", 5));
        prop_assert_eq!(context(variables).render(&template(&source)).unwrap().to_string(), by_stock_minijinja(&source));
    }

    #[test]
    fn any_text_renders_or_is_refused(
        opener in select(vec!["", "{{ ", "{% "]),
        words in prop::collection::vec(select(FRAGMENTS.split_whitespace().collect::<Vec<_>>()), 0..12),
        gap in select(vec!["", " ", "\u{a0}", "\r\n"]),
        closer in select(vec!["", " }}", " %}"]),
    ) {
        let source = format!("{opener}{}{closer}", words.join(gap));
        let origin = crate::value::Origin::new(&crate::value::Source::new("site.yml", source.as_str()), 1, 1);
        let (context, text) = (context(Map::new().with("a", Value::list([1]))), Value::from(Text::trusted(source).at(origin)));
        for error in [context.render(&text).err(), context.condition(&text).err()].into_iter().flatten() {
            prop_assert!(error.origin.is_some(), "{error:?} has no place");
        }
    }

    #[test]
    fn a_string_literal_gives_its_text_back(text in r#"[ -z\n\t\u{a0}é😀'"\\}]{0,12}"#) {
        let quoted = string_repr(&text);
        prop_assert_eq!(context(Map::new()).expression(&Text::trusted(quoted.as_str())).unwrap(), Value::from(text));
        // Between a playbook's braces, the backslashes stay.
        let printed = context(Map::new()).render(&template(&format!("'{{{{ {quoted} }}}}'"))).unwrap();
        prop_assert_eq!(printed.to_string(), format!("'{}'", &quoted[1..quoted.len() - 1]));
    }

    #[test]
    fn data_is_never_evaluated(routes in prop::collection::vec(select(ROUTES), 0..4)) {
        let expression = routes.iter().fold("data".to_owned(), |inner, route| route.replace('X', &format!("({inner})")));
        let carrier = template(&format!("{{{{ {expression} }}}}"));
        let with_data = |data: &str| context(Map::new().with("data", data).with("carrier", &carrier));

        let once = with_data("{{ 6 * 7 }}").render(&template("{{ carrier }}")).unwrap();
        prop_assert_eq!(with_data("").render(&once).unwrap(), Value::from("{{ 6 * 7 }}"));
        for condition in ["{{ carrier }}", "{{ carrier }} and true", "{{ [carrier] }} or true"] {
            let refusal = with_data("1 == 1").condition(&template(condition)).unwrap_err();
            prop_assert!(refusal.message.contains("untrusted"), "{refusal}");
        }
    }
}

#[test]
fn trust_survives_selection() {
    let checks = Value::list([Map::new().with("on", true).with("that", template("1 == 2"))]);
    let condition = template("{{ checks | selectattr('on') | map(attribute='that') | unique | first }}");
    assert_eq!(context(Map::new().with("checks", checks)).condition(&condition), Ok(false));
}

#[test]
fn plain_data_is_shared_not_copied() {
    let hosts = Value::list(["a", "b"]);
    let rendered = context(Map::new().with("groups", Map::new().with("all", &hosts)))
        .render(&template("{{ groups.all }}"))
        .unwrap();
    assert!(std::ptr::eq(rendered.as_list().unwrap(), hosts.as_list().unwrap()));
}

#[test]
fn a_variable_is_rendered_once_unless_it_may_change() {
    let context = context(
        Map::new()
            .with("fixed", template("a{{ 1 }}"))
            .with("drawn", template("a{{ 1000000000000 | random }}")),
    );
    let read = |name| context.variable(name).unwrap().unwrap().to_text();
    assert!(Arc::ptr_eq(read("fixed").shared(), read("fixed").shared()));
    assert_ne!(read("drawn"), read("drawn"));
}

#[test]
fn of_two_undefined_names_the_first_is_reported() {
    for text in [
        "{{ one }}{% for it in two %}{% endfor %}",
        "{{ one }}{% if two %}{% endif %}",
        "{{ one }}{{ 1 if two }}",
    ] {
        let error = context(Map::new()).render(&template(text)).unwrap_err();
        assert_eq!(error.undefined_name.as_deref(), Some("one"), "{text}");
    }
}
