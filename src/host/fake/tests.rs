//! Holds the fake machine to the contract, by asking it and the controller the same.

use std::sync::Arc;

use super::{Fake, Files, Node};
use crate::diagnostic::Result;
use crate::event::Events;
use crate::host::{
    Algorithm, Attributes, Connections, Content, Expect, FileInfo, FileKind, Host, HostPath, Inspect,
    MakeFolder, MakeLink, Operation, Remove, Reply, SetAttributes, Step, Stop, Target, Time, Touch,
    Transport, Walk, Write,
};

/// Every request has a mode, so that the umask of whoever runs the test does not count.
fn requests_at(root: &HostPath, path: &HostPath) -> Vec<Operation> {
    let mode = |mode| Attributes { mode: Some(mode), ..Attributes::default() };
    let write = |text: &str| Write { attributes: mode(0o640), ..Write::bytes(path, text.as_bytes()) };
    let link = |target: &str, force| MakeLink { path: path.clone(), target: target.into(), force };
    let set = |follow, unless_link| SetAttributes {
        path: path.clone(),
        attributes: mode(0o700),
        follow,
        unless_link,
    };
    vec![
        Inspect { checksum: Some(Algorithm::Md5), ..Inspect::new(path).with_content() }.into(),
        Inspect::new(path).following().with_content().into(),
        Walk { path: path.clone(), depth: Some(1), ..Walk::default() }.into(),
        write("old").into(),
        Write { backup: Some(root.join("backup")), ..write("new") }.into(),
        Write { follow: false, ..write("new") }.into(),
        Write { expect: Expect::Nothing, ..write("new") }.into(),
        Write { expect: Expect::Content(b"old"[..].into()), ..write("new") }.into(),
        Write { expect: Expect::Content(b"odd"[..].into()), ..write("new") }.into(),
        Write { content: Content::Copy(root.join("folder/inner")), ..write("") }.into(),
        Write { content: Content::Copy(root.join("nowhere")), ..write("") }.into(),
        MakeFolder { path: path.clone(), attributes: mode(0o750) }.into(),
        link("file", false).into(),
        link("nowhere", false).into(),
        link("nowhere", true).into(),
        set(true, false).into(),
        set(false, false).into(),
        set(true, true).into(),
        Touch { path: path.clone(), create: false, accessed: None, modified: Some(Time::At(5)) }.into(),
        Remove { path: path.clone() }.into(),
    ]
}

fn tree_at(root: &HostPath) -> Vec<Operation> {
    let attributes = Attributes { mode: Some(0o755), ..Attributes::default() };
    let file = |name: &str, text: &str| Write {
        attributes: attributes.clone(),
        ..Write::bytes(root.join(name), text.as_bytes())
    };
    let link =
        |name: &str, target: &str| MakeLink { path: root.join(name), target: target.into(), force: true };
    vec![
        Remove { path: root.clone() }.into(),
        MakeFolder { path: root.join("folder"), attributes: attributes.clone() }.into(),
        file("file", "old").into(),
        file("folder/inner", "inner").into(),
        link("to-file", "file").into(),
        link("to-folder", "folder").into(),
        link("broken", "gone").into(),
    ]
}

/// Without what differs between any two machines.
fn essence(reply: Result<Reply>) -> String {
    let file = |file: &FileInfo| {
        let mode = (file.kind != FileKind::Link).then_some(file.mode);
        format!("{:?}", (file.kind, mode, &file.link_target, &file.checksum, &file.content))
    };
    match reply {
        Ok(Reply::File(found)) => format!("{:?}", (*found).as_ref().map(file)),
        Ok(Reply::Tree(tree)) => {
            let entries = |tree: crate::host::Tree| {
                Vec::from_iter(tree.entries.iter().map(|(name, it)| (name.clone(), file(it))))
            };
            format!("{:?}", (*tree).map(entries))
        }
        Ok(Reply::Change(it)) => {
            let (before, after) = (it.before.as_ref().map(file), it.after.as_ref().map(file));
            format!("{:?}", (before, after, it.replaced, &it.checksum, &it.declined))
        }
        Ok(other) => format!("{other:?}"),
        Err(_) => "an error".into(),
    }
}

/// The reply to the request in a fresh tree, and the tree afterwards.
async fn effect(host: &Host, root: &HostPath, request: &Operation) -> Vec<String> {
    let walk = Walk { path: root.clone(), follow: true, checksum: Some(Algorithm::Sha1), ..Walk::default() };
    let operations = tree_at(root).into_iter().chain([request.clone(), walk.into()]);
    let steps: Vec<_> = operations.map(|operation| Step::new(operation, Stop::Never)).collect();
    let mut replies = Vec::new();
    host.sender().send(&steps, &None, &mut |reply| replies.push(essence(reply))).await.unwrap();
    replies.split_off(steps.len() - 2)
}

#[tokio::test]
async fn answers_file_requests_as_the_controller_does() {
    let folder = tempfile::tempdir().unwrap();
    let root = HostPath::new(folder.path().to_str().unwrap()).join("root");
    let target = Target { name: "test".into(), transport: Transport::Local { folder: None }, become_: None };
    let real = Connections::new(Events::default()).host(&target);
    let mut files = Files::default();
    files.put(&root, Node::folder());
    let fake = Host::new(target, Arc::new(Fake::new(files)));
    for name in ["file", "folder", "to-file", "to-folder", "to-folder/inner", "broken", "new", "no/parent"] {
        for request in requests_at(&root, &root.join(name)) {
            assert_eq!(
                effect(&fake, &root, &request).await,
                effect(&real, &root, &request).await,
                "{request:?}"
            );
        }
    }
}
