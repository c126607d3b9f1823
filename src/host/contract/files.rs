use std::os::unix::fs::symlink;

use super::*;
use crate::config::ControllerPath;

fn write(path: &str, text: &str) -> Write {
    Write::bytes(path, text.as_bytes())
}

#[tokio::test]
async fn inspects_files_and_links() {
    on_every_host(async |rig| {
        rig.put("-a", "one\0two", 0o640);
        symlink("-a", rig.file("link")).unwrap();
        symlink("nowhere\n", rig.file("broken")).unwrap();
        let request = Inspect { checksum: Some(Algorithm::Sha256), resolve: true, ..Inspect::new("link") };
        let file = rig.ask(request.following().with_content()).await.unwrap();
        assert_eq!((file.kind, file.mode, file.size, file.links), (FileKind::File, 0o640, 7, 1));
        assert_eq!(file.content.as_deref(), Some(&b"one\0two"[..]));
        assert_eq!(file.checksum, Some(Algorithm::Sha256.of(b"one\0two")));
        assert_eq!(file.resolved.unwrap().as_str(), rig.file("-a").canonicalize().unwrap().to_str().unwrap());
        assert_eq!(
            (file.owner, file.readable, file.executable),
            (uzers::get_current_username().map(|name| name.into_string().unwrap()), true, false)
        );
        assert_eq!(file.uid, rig.host.platform().await.unwrap().uid);
        let link = rig.ask(Inspect::new("broken")).await.unwrap();
        assert_eq!((link.kind, link.link_target.as_deref()), (FileKind::Link, Some("nowhere\n")));
        assert_eq!(rig.ask(Inspect::new("broken").following()).await, None);
        assert_eq!(rig.ask(Inspect::new("no/such")).await, None);
    })
    .await;
}

#[tokio::test]
async fn walks_a_tree() {
    on_every_host(async |rig| {
        std::fs::create_dir_all(rig.file("a\n/b")).unwrap();
        rig.put("a\n/b/c\\d", "x", 0o600);
        symlink("a\n/b", rig.file("l")).unwrap();
        let walk = Walk { path: ".".into(), checksum: Some(Algorithm::Sha1), ..Walk::default() };
        let names = |tree: &Tree| tree.entries.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>();
        let tree = rig.ask(walk.clone()).await.unwrap();
        assert_eq!(names(&tree), ["a\n", "a\n/b", "a\n/b/c\\d", "l"]);
        assert_eq!(tree.entries[2].1.checksum, Some(Algorithm::Sha1.of(b"x")));
        assert_eq!(tree.entries[3].1.link_target.as_deref(), Some("a\n/b"));
        assert_eq!(names(&rig.ask(Walk { depth: Some(1), ..walk.clone() }).await.unwrap()), ["a\n", "l"]);
        assert_eq!(names(&rig.ask(Walk { follow: true, ..walk.clone() }).await.unwrap())[4], "l/c\\d");
        let only = Some(["l", "gone", "l/c\\d"].map(String::from).into());
        let named = rig.ask(Walk { only, ..walk.clone() }).await.unwrap();
        assert_eq!(names(&named), ["l", "l/c\\d"]);
        assert_eq!(named.entries[1].1.checksum, tree.entries[2].1.checksum);
        assert!(rig.ask(Walk { path: "gone".into(), ..walk }).await.is_none());
    })
    .await;
}

#[tokio::test]
async fn writes_only_what_differs() {
    on_every_host(async |rig| {
        let created = rig.ask(Write { attributes: mode(0o600), ..write("f", "one\n") }).await;
        assert!(created.replaced && created.before.is_none());
        let same = rig.ask(write("f", "one\n")).await;
        assert!(!same.changed());
        assert_eq!(same.checksum, Some(Algorithm::Sha1.of(b"one\n")));
        let replaced = rig.ask(Write { backup: Some("old".into()), ..write("f", "two\n") }).await;
        let (before, after) = (replaced.before.unwrap(), replaced.after.unwrap());
        assert!(before.inode != after.inode && after.mode == 0o600);
        let opened = rig.ask(Write { attributes: mode(0o755), ..write("f", "two\n") }).await;
        assert!(opened.changed() && !opened.replaced && opened.after.unwrap().mode == 0o755);
        let copy = Write::new("g", Content::Copy("f".into()));
        assert!(rig.ask(copy.clone()).await.replaced && !rig.ask(copy).await.changed());
        assert_eq!([rig.text("f"), rig.text("g"), rig.text("old")], ["two\n", "two\n", "one\n"]);
        assert!(rig.ask(write("f", "")).await.replaced && !rig.ask(write("f", "")).await.changed());
        assert_eq!(rig.names(), ["f", "g", "old"]);
    })
    .await;
}

#[tokio::test]
async fn guards_leave_the_old_file_whole() {
    on_every_host(async |rig| {
        rig.put("f", "old", 0o644);
        let expecting =
            |old: &str| Write { expect: Expect::Content(old.as_bytes().into()), ..write("f", "new") };
        let stale = rig.ask(expecting("odd")).await;
        assert_eq!(stale.declined, Some(Declined::Stale));
        assert_eq!(stale.before.unwrap().content.as_deref(), Some(&b"old"[..]));
        assert_eq!(
            rig.ask(Write { expect: Expect::Nothing, ..write("f", "") }).await.declined,
            Some(Declined::Stale)
        );
        assert_eq!(rig.ask(write(".", "")).await.declined, Some(Declined::WrongKind));
        assert_eq!(rig.ask(write("no/f", "")).await.declined, Some(Declined::NoParent));
        let validate = |word: &str| Some(["grep", word, "%s"].map(String::from).into());
        let invalid = rig.ask(Write { validate: validate("absent"), ..write("f", "new") }).await;
        assert!(matches!(invalid.declined, Some(Declined::Invalid(output)) if output.status == 1));
        let attributes = Attributes { owner: Some("no-such-user".into()), ..Attributes::default() };
        let error = rig.host.request(Write { attributes, ..write("f", "new") }).await.unwrap_err();
        assert_eq!(error.message, "chown failed: failed to look up user no-such-user");
        assert_eq!(rig.text("f"), "old");
        assert!(rig.ask(Write { validate: validate("new"), ..expecting("old") }).await.replaced);
        assert_eq!((rig.text("f").as_str(), rig.names()), ("new", vec!["f".into()]));
    })
    .await;
}

#[tokio::test]
async fn writes_through_or_over_a_link() {
    on_every_host(async |rig| {
        symlink("real", rig.file("link")).unwrap();
        rig.ask(write("link", "through")).await;
        rig.ask(Write { follow: false, ..write("link", "over") }).await;
        assert_eq!([rig.text("real"), rig.text("link")], ["through", "over"]);
    })
    .await;
}

#[tokio::test]
async fn streams_large_files_both_ways() {
    on_every_host(async |rig| {
        let content: Vec<u8> = (0..3_000_001_u32).map(|n| (n % 251) as u8).collect();
        rig.put("source", &content, 0o644);
        let upload = Write::new("there", Content::Upload(ControllerPath::new(rig.file("source"))));
        assert!(rig.ask(upload.clone()).await.replaced && !rig.ask(upload).await.changed());
        let download = Download {
            checksum: true,
            keep_mode: false,
            path: "there".into(),
            to: ControllerPath::new(rig.file("a/back")),
            unless_checksum: None,
        };
        let fetched = rig.ask(download.clone()).await;
        assert_eq!(fetched.checksum, Some(Algorithm::Sha1.of(&content)));
        assert!(fetched.replaced && std::fs::read(rig.file("a/back")).unwrap() == content);
        assert!(!rig.ask(Download { unless_checksum: fetched.checksum, ..download }).await.replaced);
    })
    .await;
}

#[tokio::test]
async fn makes_and_removes_things() {
    on_every_host(async |rig| {
        let folder = MakeFolder { path: "a/b".into(), attributes: mode(0o2750) };
        assert!(rig.ask(folder.clone()).await.replaced && !rig.ask(folder).await.changed());
        assert_eq!(rig.ask(Inspect::new("a")).await.unwrap().mode, 0o2750);
        let set =
            SetAttributes { path: "a".into(), attributes: mode(0o700), follow: true, unless_link: false };
        assert_eq!(rig.ask(set).await.after.unwrap().mode, 0o700);
        let link = |target: &str| MakeLink { path: "a/l".into(), target: target.into(), force: false };
        assert_eq!(rig.ask(link("gone")).await.declined, Some(Declined::Missing));
        assert!(rig.ask(link("b")).await.changed() && !rig.ask(link("b")).await.changed());
        assert_eq!(rig.ask(link("..")).await.after.unwrap().link_target.as_deref(), Some(".."));
        let touch =
            Touch { path: "t".into(), create: true, accessed: None, modified: Some(Time::At(1_000_000)) };
        assert_eq!(rig.ask(touch).await.after.unwrap().modified, 1e6);
        let in_the_way = rig.ask(MakeFolder { path: "t".into(), ..MakeFolder::default() }).await;
        assert_eq!(in_the_way.declined, Some(Declined::WrongKind));
        let private = rig.ask(MakeTemporary { within: Some("a".into()), ..MakeTemporary::default() }).await;
        assert_eq!(rig.ask(Inspect::new(private)).await.unwrap().mode, 0o600);
        let remove = Remove { path: "a".into() };
        assert!(rig.ask(remove.clone()).await.changed() && !rig.ask(remove).await.changed());
        assert_eq!(rig.names(), ["t"]);
    })
    .await;
}

#[tokio::test]
async fn a_batch_stops_at_its_first_failure() {
    on_every_host(async |rig| {
        let mut batch = rig.host.batch();
        let tolerated = batch.attempt(Command::new(["false"]));
        batch.add(write("first", ""));
        batch.add(Command::new(["false"]));
        let last = batch.add(write("second", ""));
        let mut answers = batch.send().await.unwrap();
        assert!(!answers.reached(&last) && answers.take(tolerated).unwrap().status == 1);
        assert_eq!(rig.names(), ["first"]);
        assert!(rig.round_trips() <= 1);
    })
    .await;
}
