use parking_lot::Mutex;

use super::*;
use crate::event::{Event, Sink};

#[derive(Default)]
struct Warnings(Mutex<Vec<Diagnostic>>);

impl Sink for Warnings {
    fn emit(&self, event: Event) {
        if let Event::Warning(warning) = event {
            self.0.lock().push(warning);
        }
    }
}

fn load(name: &str, content: impl AsRef<[u8]>) -> (Inventory, Vec<Diagnostic>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, content).unwrap();
    let settings = Settings { inventory: vec![path.display().to_string()], ..Settings::default() };
    let warnings = Arc::new(Warnings::default());
    let inventory =
        Inventory::load(&settings, &Arc::default(), &Events::new(warnings.clone()), Arc::new(NoPlugins));
    (inventory.unwrap(), warnings.0.lock().clone())
}

fn selected(inventory: &Inventory, pattern: &str) -> String {
    inventory.select(pattern).unwrap().join(" ")
}

#[test]
fn a_file_saved_on_windows_gives_the_same_hosts() {
    for (name, clean) in
        [("hosts", "[web]\na x=é\nb\n"), ("hosts.yml", "web:\n  hosts:\n    a: {x: é}\n    b:\n")]
    {
        let windows = format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n"));
        let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [windows.into_bytes(), wide] {
            let (inventory, warnings) = load(name, bytes);
            assert_eq!((selected(&inventory, "web").as_str(), warnings), ("a b", vec![]));
            assert_eq!(inventory.combine(&inventory.host_layers("a", &[]).unwrap())["x"], "é".into());
        }
    }
}

#[test]
fn a_bad_line_is_located() {
    let files: [(&str, &[u8]); 7] = [
        ("hosts", b"[web]\na b\n"),
        ("hosts", b"[web]\n[db:vars]\nx=1\n"),
        ("hosts", b"[web:children]\nweb\n"),
        ("hosts", b"[web]\na x='open\n"),
        ("hosts", b"# caf\xe9\na x=caf\xe9\n"),
        ("hosts.yml", b"web:\n  hosts: [a]\n"),
        ("hosts.toml", b"[web]\nhosts = = 1\n"),
    ];
    for (name, content) in files {
        let warning = load(name, content).1.remove(0);
        assert_eq!(warning.origin.as_ref().map(|origin| origin.line), Some(2), "{warning}");
    }
}

#[test]
fn additions_report_changes_and_outlast_a_refresh() {
    let mut inventory = load("hosts", "a\n").0;
    assert!(inventory.add_host("b", &[], &Map::new().with("x", 1)).unwrap());
    assert!(!inventory.add_host("b", &[], &Map::new().with("x", 1)).unwrap());
    assert!(inventory.add_to_group("b", "web", &["site".into()]).unwrap());
    assert_eq!(selected(&inventory, "ungrouped"), "a");
    inventory.refresh().unwrap();
    assert_eq!(inventory.group_names("b").join(" "), "site web");
}

#[test]
fn a_subscript_past_the_end_is_an_error() {
    let inventory = load("hosts", "[web]\nw[1:3]\n").0;
    assert_eq!(selected(&inventory, "web[1:9]"), "w2 w3");
    assert!(inventory.select("web[3]").unwrap_err().message.contains("web[3]"));
    assert!(inventory.select("~(").is_err());
}
