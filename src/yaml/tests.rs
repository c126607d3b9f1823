use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::json::JsonOptions;
use super::scalar::Type;
use super::*;
use crate::value::Map;

fn loaded(text: &str) -> Result<Value> {
    load(&Source::new("test.yml", text), Trust::Trusted, &Events::default())
}

fn shown(text: &str) -> String {
    loaded(text).unwrap().repr()
}

#[test]
fn takes_what_libyaml_takes() {
    assert_eq!(shown("a: \"é\"# c\nb: [1]#c\nc: |#c\n  x"), "{'a': 'é', 'b': [1], 'c': 'x'}");
    assert_eq!(shown("\u{feff}a: [-, x]\r\nb:\r\n"), "{'a': ['-', 'x'], 'b': None}");
    assert_eq!(shown("a: &k key\nb: {*k: 1}"), "{'a': 'key', 'b': {'key': 1}}");
}

#[test]
fn unsafe_reaches_every_depth_and_through_aliases() {
    let value = loaded("a: &a '{{ x }}'\nb: !unsafe [[*a, '{{ y }}']]").unwrap();
    assert!(value.get("a").unwrap().as_text().unwrap().is_trusted());
    let inner = value.get("b").unwrap().one_or_many()[0].one_or_many();
    assert!(inner.iter().all(|item| !item.as_text().unwrap().is_trusted()));
}

#[test]
fn values_know_their_place() {
    for text in ["é: 1\nkey:   \"v\"", "{\"é\": 1,\n\"key\": \"v\"}"] {
        assert_eq!(loaded(text).unwrap().get("key").unwrap().origin().unwrap().to_string(), "test.yml:2:8");
    }
}

#[test]
fn errors_give_a_line_and_a_hint() {
    let cases = [
        ("a: 1\nb: {{ x }}", "`{{`"),
        ("a: 1\nb: {{ x }}/y", "`{{`"),
        ("a:\n\tb: 1", "tabs"),
        ("- a: b\n\tc: 1", "tabs"),
        ("a:\n- b:\u{a0}c\n  d: 1", "no-break"),
        ("a: 1\nb: c: d", "colon"),
        ("a: 1\nb: \"\\d\"", "backslash"),
        ("a: 1\nb: 'x' y", "quote"),
        ("a: 1\nb: *.org", "`*name`"),
        ("a: 1\nb: !unsaf x", "`!unsafe`"),
        ("a: 1\n---\nb: 2", "`---`"),
    ];
    for (text, hint) in cases {
        let error = loaded(text).unwrap_err();
        assert_eq!(error.origin.as_ref().unwrap().line, 2, "{text}");
        assert!(error.hint.text().is_some_and(|given| given.contains(hint)), "{text}: {error:?}");
    }
}

#[test]
fn refuses_bombs_cycles_and_deep_nesting() {
    let levels = |width: usize, count: usize| -> String {
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(width));
        format!("a0: &a0 x\n{}", (1..count).map(level).collect::<String>())
    };
    assert!(loaded(&levels(9, 30)).unwrap_err().message.contains("aliases expand"));
    assert!(loaded(&levels(1, 300)).unwrap_err().message.contains("nested"));
    assert!(loaded(&"[".repeat(100_000)).unwrap_err().message.contains("nested"));
    assert!(loaded("&a [*a]").unwrap_err().message.contains("inside"));
    assert_eq!(literal::parse(&"(".repeat(100_000)), None);
}

#[test]
fn reads_python_literals() {
    let text = "{'a': [1, -2.5, 0x1F, None], \"b\": (True,), 3: u'x\\n' r'\\d'} # note";
    assert_eq!(
        literal::parse(text).unwrap().repr(),
        r"{'a': [1, -2.5, 31, None], 'b': (True,), 3: 'x\n\\d'}"
    );
    for text in ["true", "010", "1.2.3", "10.0.0.1", "[a]", "1-2", "Nonesuch", "'a", "", "inf", "1_"] {
        assert_eq!(literal::parse(text), None, "{text}");
    }
}

fn values() -> impl Strategy<Value = Value> {
    let text = || "[-0-9a-fxnoe_.:~#'\"=< \n\té😀]{0,8}".prop_map(Value::from);
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        prop::num::f64::NORMAL.prop_map(Value::from),
        text(),
    ];
    scalar.prop_recursive(3, 20, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(|entries| Map::from_iter(entries).into()),
        ]
    })
}

/// The number types as the YAML 1.1 type repository and PyYAML's behaviour define them.
fn number_patterns() -> &'static [(Type, fancy_regex::Regex); 2] {
    static PATTERNS: std::sync::LazyLock<[(Type, fancy_regex::Regex); 2]> = std::sync::LazyLock::new(|| {
        let int = r"[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)";
        let float = r"([-+]?[0-9][0-9_]*\.|\.[0-9])[0-9_]*([eE][-+][0-9]+)?|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*";
        [(Type::Int, int), (Type::Float, float)]
            .map(|(kind, pattern)| (kind, fancy_regex::Regex::new(&format!("^({pattern})$")).unwrap()))
    });
    &PATTERNS
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_resolver_agrees_with_the_patterns(text in "[-+]?[0-9.][0189_.:xbe+]{0,5}") {
        let expected = number_patterns().iter().find(|(_, pattern)| pattern.is_match(&text).unwrap());
        prop_assert_eq!(Type::of(&text), expected.map_or(Type::Text, |(kind, _)| *kind));
    }

    #[test]
    fn what_is_written_reads_back(value in values()) {
        let nice = DumpOptions { indent: 4, flow_style: Some(false), ..DumpOptions::default() };
        for options in [DumpOptions::default(), nice] {
            prop_assert_eq!(&parse(&dump(&value, &options).unwrap()).unwrap(), &value);
        }
        prop_assert_eq!(&json::parse(&json::dump(&value, &JsonOptions::default()).unwrap()).unwrap(), &value);
        prop_assert_eq!(&literal::parse(&value.repr()).unwrap(), &value);
    }

    #[test]
    fn damaged_text_gives_a_value_or_a_located_error(text in "[-a1:,#&*!|>?'\"\\[\\]{} \n\té]{0,24}") {
        prop_assert!(loaded(&text).err().is_none_or(|error| error.origin.is_some()));
    }
}
