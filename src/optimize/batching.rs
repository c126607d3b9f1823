//! Lets the items of a loop share a round trip.
//!
//! The item whose turn it is runs up to its last request. Each after it runs early, up to its one request.
//! One that needs anything else first is dropped, which leaves no trace, and runs again in its turn. The
//! host carries out the requests in order, and stops at one after which its item has more to ask.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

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
    while items.remaining() > 0 {
        match start_batch(items).await {
            Some(batch) => send(batch, items).await,
            None => items.run_next().await,
        }
    }
}

/// `None` if not even the first item can be started here.
async fn start_batch(items: &dyn LoopItems) -> Option<VecDeque<Started>> {
    let expected = Arc::<ContentCache>::default();
    let first = start_in_turn(items, &expected).await?;
    let Some(Enqueued { host, step, .. }) = &first.request else { return Some([first].into()) };
    expected.assume_success(&step.operation);
    let (first_host, mut batch) = (host.clone(), VecDeque::from([first]));
    for ahead in 1..items.remaining().min(WINDOW) {
        let Some(started) = start_early(items, ahead, &expected) else { break };
        if let Some(Enqueued { host, step, .. }) = &started.request {
            if !Arc::ptr_eq(first_host.connection(), host.connection())
                || first_host.target() != host.target()
            {
                break;
            }
            expected.assume_success(&step.operation);
        }
        batch.push_back(started);
    }
    Some(batch)
}

async fn start_in_turn(items: &dyn LoopItems, expected: &Arc<ContentCache>) -> Option<Started> {
    let (EarlyItem { scope, mut work }, enqueued) = prepare(items, 0, expected)?;
    if scope.is_deferred() {
        return None;
    }
    scope.go_live();
    let (work, request) = tokio::select! {
        biased;
        result = &mut work => (std::future::ready(result).boxed(), None),
        Ok(request) = enqueued => (work, Some(request)),
    };
    Some(Started { scope, work, request })
}

fn start_early(items: &dyn LoopItems, ahead: usize, expected: &Arc<ContentCache>) -> Option<Started> {
    let (EarlyItem { scope, mut work }, mut enqueued) = prepare(items, ahead, expected)?;
    // Without `unconstrained`, the runtime's budget could make an item that is ready look busy.
    let (work, request) = match tokio::task::coop::unconstrained(&mut work).now_or_never() {
        Some(result) => (std::future::ready(result).boxed(), None),
        None => (work, Some(enqueued.try_recv().ok()?)),
    };
    (!scope.is_deferred()).then_some(Started { scope, work, request })
}

/// An item that has yet to start, and the place where its request will arrive.
fn prepare(
    items: &dyn LoopItems,
    ahead: usize,
    expected: &Arc<ContentCache>,
) -> Option<(EarlyItem, oneshot::Receiver<Enqueued>)> {
    let (enqueue, enqueued) = oneshot::channel();
    let (enqueue, expected) = (Arc::new(Mutex::new(Some(enqueue))), Arc::clone(expected));
    let route = move |host: Host, scope: &TaskScope| {
        let (enqueue, expected) = (Arc::clone(&enqueue), Arc::clone(&expected));
        host.clone().with_sender(Slot { host, scope: scope.clone(), enqueue, expected })
    };
    Some((items.start_early(ahead, Arc::new(route))?, enqueued))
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
