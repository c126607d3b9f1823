//! Lets the items of a loop share a round trip.
//!
//! Each item runs early, up to its one request. An item that needs anything else first is dropped, which
//! leaves no trace, and runs again in its turn. The host carries out the requests in order, and stops at
//! one after which its item has more to ask.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::content_cache::ContentCache;
use super::slot::{Enqueued, Slot};
use crate::diagnostic::Result;
use crate::executor::{EarlyItem, LoopItems};
use crate::host::{Expect, Host, Operation, Reply, Step};
use crate::modules::TaskResult;
use crate::scope::TaskScope;

/// The most items that share a round trip.
const WINDOW: usize = 128;

/// An item that has got as far as it can ahead of its turn.
struct Started {
    scope: TaskScope,
    work: BoxFuture<'static, TaskResult>,
    /// `None` if it needs no host, as when it is skipped.
    request: Option<Enqueued>,
}

pub async fn run(items: &mut dyn LoopItems) {
    // Doubles while items turn out to need their turn, so that such a loop wastes little.
    let mut one_by_one = 1;
    while items.remaining() > 0 {
        let batch = start_batch(items);
        if !batch.is_empty() {
            send(batch, items).await;
            one_by_one = 1;
            continue;
        }
        for _ in 0..one_by_one {
            if items.remaining() > 0 {
                items.run_next().await;
            }
        }
        one_by_one = WINDOW.min(one_by_one * 2);
    }
}

fn start_batch(items: &dyn LoopItems) -> VecDeque<Started> {
    let (mut batch, expected) = (VecDeque::new(), Arc::<ContentCache>::default());
    let mut first_host: Option<Host> = None;
    for ahead in 0..items.remaining().min(WINDOW) {
        let Some(started) = start(items, ahead, &expected) else { break };
        if let Some(Enqueued { host, step, .. }) = &started.request {
            let first = first_host.get_or_insert_with(|| host.clone());
            if !Arc::ptr_eq(first.connection(), host.connection()) || first.target() != host.target() {
                break;
            }
            expected.assume_success(&step.operation);
        }
        batch.push_back(started);
    }
    batch
}

fn start(items: &dyn LoopItems, ahead: usize, expected: &Arc<ContentCache>) -> Option<Started> {
    let enqueued = Arc::new(Mutex::new(None));
    let (shared, expected) = (Arc::clone(&enqueued), Arc::clone(expected));
    let route = move |host: Host, scope: &TaskScope| {
        let (enqueued, expected) = (Arc::clone(&shared), Arc::clone(&expected));
        host.clone().with_sender(Slot { host, scope: scope.clone(), enqueued, expected })
    };
    let EarlyItem { scope, mut work } = items.start_early(ahead, Arc::new(route))?;
    // Without `unconstrained`, the runtime's budget could make an item that is ready look busy.
    let (work, request) = match tokio::task::coop::unconstrained(&mut work).now_or_never() {
        Some(result) => (std::future::ready(result).boxed(), None),
        None => (work, Some(enqueued.lock().take()?)),
    };
    (!scope.is_deferred()).then_some(Started { scope, work, request })
}

/// Finishes each item as its reply arrives. Those that the host did not reach are dropped.
async fn send(mut batch: VecDeque<Started>, items: &mut dyn LoopItems) {
    finish_those_without_request(&mut batch, items).await;
    let Some(host) = batch.front().and_then(|first| Some(first.request.as_ref()?.host.clone())) else {
        return;
    };
    let steps: Vec<Step> =
        batch.iter().filter_map(|item| Some(item.request.as_ref()?.step.clone())).collect();
    let (arrive, mut arrivals) = mpsc::unbounded_channel();
    let sending = async {
        let mut deliver = move |reply| _ = arrive.send(reply);
        host.sender().send(&steps, &host.target().become_, &mut deliver).await
    };
    let finishing = async {
        for step in &steps {
            let reply = arrivals.recv().await?;
            // This item will ask again, and has to wait until the connection is free.
            if step.stop.applies_to(&reply) {
                return Some(reply);
            }
            finish_first(&mut batch, Ok(reply), items).await;
            finish_those_without_request(&mut batch, items).await;
        }
        None
    };
    match tokio::join!(sending, finishing) {
        (_, Some(last_reply)) => finish_first(&mut batch, Ok(last_reply), items).await,
        (Ok(()), None) => {}
        (Err(lost), None) => {
            // The first is lost as it would have been alone. The others may or may not have been carried
            // out, so they are sent again only if none is an edit, which could then be made twice.
            let count = if batch.iter().skip(1).any(is_edit) { batch.len() } else { 1 };
            for _ in 0..count {
                finish_first(&mut batch, Err(lost.clone()), items).await;
            }
        }
    }
}

fn is_edit(item: &Started) -> bool {
    let operation = item.request.as_ref().map(|request| &request.step.operation);
    matches!(operation, Some(Operation::Write(write)) if matches!(write.expect, Expect::Content(_)))
}

async fn finish_those_without_request(batch: &mut VecDeque<Started>, items: &mut dyn LoopItems) {
    while let Some(Started { scope, work, .. }) = batch.pop_front_if(|item| item.request.is_none()) {
        scope.go_live();
        items.finish_next(work.await);
    }
}

async fn finish_first(
    batch: &mut VecDeque<Started>,
    reply: Result<Result<Reply>>,
    items: &mut dyn LoopItems,
) {
    let Some(Started { scope, work, request }) = batch.pop_front() else { return };
    scope.go_live();
    if let Some(request) = request {
        _ = request.reply.send(reply);
    }
    items.finish_next(work.await);
}
