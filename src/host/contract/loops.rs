use futures_util::FutureExt;

use super::*;

/// Adds a line as an editing module does: by compare-and-swap on the last known content.
async fn append(host: &Host, line: usize) -> usize {
    let path = HostPath::new("list");
    loop {
        let old = match host.remembered(&path) {
            Some(guess) => guess,
            None => host.read(&path).await.unwrap().unwrap(),
        };
        let new = [&old[..], format!("{line} ").as_bytes()].concat();
        let write = Write { expect: Expect::Content(old), ..Write::bytes(&path, new) };
        if host.last_request(write).await.unwrap().declined.is_none() {
            return line;
        }
    }
}

#[tokio::test]
async fn edits_of_one_file_share_a_round_trip() {
    on_every_host(async |rig| {
        rig.put("list", "start ", 0o644);
        let mut order = Vec::new();
        in_order((0..5).map(|line| append(&rig.host, line).boxed()), |line| order.push(line)).await;
        assert_eq!((order, rig.text("list").as_str()), (vec![0, 1, 2, 3, 4], "start 0 1 2 3 4 "));
        assert!(rig.round_trips() <= 2);
    })
    .await;
}

#[tokio::test]
async fn a_wrong_guess_keeps_the_order() {
    on_every_host(async |rig| {
        rig.put("list", "", 0o644);
        let item = |index| {
            let meddle = rig.host.last_request(Command::script("printf 'x ' >>list"));
            if index == 2 { meddle.map(|_| 2).boxed() } else { append(&rig.host, index).boxed() }
        };
        in_order((0..6).map(item), drop).await;
        assert_eq!(rig.text("list"), "0 1 x 3 4 5 ");
    })
    .await;
}

#[tokio::test]
async fn an_item_sees_what_earlier_ones_did() {
    on_every_host(async |rig| {
        let item = async |index: usize| {
            let seen = rig.ask(Inspect::new(index.to_string())).await.is_some();
            rig.host.last_request(Write::bytes((index + 1).to_string(), [])).await.unwrap();
            seen
        };
        let mut seen = Vec::new();
        in_order((0..3).map(|index| item(index).boxed()), |it| seen.push(it)).await;
        assert_eq!(seen, [false, true, true]);
    })
    .await;
}
