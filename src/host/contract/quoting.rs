use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;

const AWKWARD: &str = "[-'\"\\\\$`!*?~#&|;<>(){}\\[\\] \t\r\n%=a0\u{1}\u{7f}\u{81}\u{88}é世]{1,24}";

/// The same values on every run.
fn samples<S: Strategy>(strategy: S) -> Vec<S::Value> {
    let mut runner = TestRunner::deterministic();
    (0..40).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

#[tokio::test]
async fn words_and_variables_stay_data() {
    on_hosts(&LIVE, async |rig| {
        for (word, value, input) in samples((AWKWARD, AWKWARD, vec(any::<u8>(), 0..64))) {
            let script = Command::script("printf '%s|%s|' \"$1\" \"$V\"; cat");
            let output = rig.ask(script.arg(&word).env("V", &value).stdin(&input[..])).await;
            assert_eq!(output.stdout, [format!("{word}|{value}|").as_bytes(), &input].concat());
        }
    })
    .await;
}

#[tokio::test]
async fn paths_and_content_stay_data() {
    on_hosts(&LIVE, async |rig| {
        let content = prop_oneof![AWKWARD.prop_map(String::into_bytes), vec(any::<u8>(), 0..64)];
        for (name, content) in samples((AWKWARD, content)) {
            let path = HostPath::new(&name).join(&name);
            rig.ask(MakeFolder { path: name.as_str().into(), attributes: mode(0o750) }).await;
            let write = Write::bytes(&path, &content[..]);
            assert!(rig.ask(write.clone()).await.replaced && !rig.ask(write).await.changed(), "{name:?}");
            assert_eq!(std::fs::read(rig.file(&path)).unwrap(), content);
            let tree = rig.ask(Walk { path: name.as_str().into(), ..Walk::default() }).await.unwrap();
            assert_eq!(tree.entries[0].0, name);
            rig.ask(Remove { path: name.into() }).await;
            assert!(rig.names().is_empty());
        }
    })
    .await;
}

#[test]
fn splitting_undoes_quoting() {
    for words in samples(vec(AWKWARD, 0..4)) {
        let line: Vec<_> = words.iter().map(|word| quote(word)).collect();
        assert_eq!(split_words(&line.join(" ")).unwrap(), words);
    }
}
