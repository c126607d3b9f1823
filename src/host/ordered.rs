//! Lets the items of a loop share round trips without changing their effect.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;

use futures_util::future::{BoxFuture, MaybeDone, maybe_done, poll_fn};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};

use super::Host;
use super::batch::{Reply, Step};
use crate::diagnostic::{Diagnostic, Result};

/// The most items that share a round trip.
const WINDOW: usize = 128;

tokio::task_local! {
    static SEAT: Arc<Seat>;
}

/// An item's place in the queue.
#[derive(Default)]
struct Seat {
    /// Whether every earlier item has finished.
    is_first: watch::Sender<bool>,
    parked: Mutex<Option<Parked>>,
}

/// An item's last request, waiting for company.
struct Parked {
    host: Host,
    step: Step,
    reply: oneshot::Sender<Result<Reply>>,
}

struct Item<'a, T> {
    seat: Arc<Seat>,
    future: MaybeDone<BoxFuture<'a, T>>,
}

/// Within `in_order`, waits until all earlier items have finished.
pub(super) async fn wait_for_turn() {
    if let Ok(mut is_first) = SEAT.try_with(|seat| seat.is_first.subscribe()) {
        _ = is_first.wait_for(|&is_first| is_first).await;
    }
}

/// For a read that blocks its item, and so would keep the earlier items from ever finishing.
pub async fn out_of_turn<T>(read: impl Future<Output = T>) -> T {
    SEAT.scope(Arc::new(Seat { is_first: watch::Sender::new(true), ..Seat::default() }), read).await
}

pub(super) fn has_turn() -> bool {
    SEAT.try_with(|seat| *seat.is_first.borrow()).unwrap_or(true)
}

pub(super) fn is_queued() -> bool {
    SEAT.try_with(|seat| seat.parked.lock().is_none()).unwrap_or(false)
}

/// Leaves an item's last request for `in_order` to send.
pub(super) async fn park(host: &Host, step: Step) -> Result<Reply> {
    let (reply, replied) = oneshot::channel();
    host.connection.memory.anticipate(&step.operation);
    _ = SEAT.try_with(|seat| *seat.parked.lock() = Some(Parked { host: host.clone(), step, reply }));
    replied.await.map_err(|_| Diagnostic::new("the loop was abandoned"))?
}

/// Runs a loop's items with the effect of running them one by one, but lets them share round trips.
///
/// An item starts once all before it have finished or wait on their `last_request`. So the items
/// must not depend on each other's results on the controller, nor have a time limit.
pub async fn in_order<'a, T: Send + 'a>(
    mut items: impl Iterator<Item = BoxFuture<'a, T>> + Send,
    mut finished: impl FnMut(T) + Send,
) {
    let mut queue = Queue { items: VecDeque::new(), upcoming: &mut items, finished: &mut finished };
    while !queue.items.is_empty() || queue.admit() {
        if !queue.advance_first().await {
            let company = queue.gather().await;
            queue.send(company).await;
        }
    }
}

struct Queue<'q, 'a, T> {
    items: VecDeque<Item<'a, T>>,
    upcoming: &'q mut (dyn Iterator<Item = BoxFuture<'a, T>> + Send),
    finished: &'q mut (dyn FnMut(T) + Send),
}

impl<'a, T: Send + 'a> Queue<'_, 'a, T> {
    fn admit(&mut self) -> bool {
        let Some(future) = self.upcoming.next() else { return false };
        let seat = Arc::<Seat>::default();
        let future: BoxFuture<'a, T> = Box::pin(SEAT.scope(seat.clone(), future));
        self.items.push_back(Item { seat, future: maybe_done(future) });
        true
    }

    /// Runs the first item until it has finished, and then says so, or until it has parked a request.
    async fn advance_first(&mut self) -> bool {
        let Some(first) = self.items.front_mut() else { return false };
        first.seat.is_first.send_replace(true);
        poll_fn(|context| match first.poll(context) {
            false if first.seat.parked.lock().is_none() => Poll::Pending,
            _ => Poll::Ready(()),
        })
        .await;
        let Some(result) = std::pin::Pin::new(&mut first.future).take_output() else { return false };
        self.items.pop_front();
        (self.finished)(result);
        true
    }

    /// Takes the requests that can go together, with their items' seats.
    async fn gather(&mut self) -> VecDeque<(Arc<Seat>, Parked)> {
        let mut company: VecDeque<(Arc<Seat>, Parked)> = VecDeque::new();
        for index in 0..WINDOW {
            if index == self.items.len() && !self.admit() {
                break;
            }
            let Some(item) = self.items.get_mut(index) else { break };
            // Otherwise the runtime's budget would make a ready item look busy.
            if tokio::task::coop::unconstrained(poll_fn(|context| Poll::Ready(item.poll(context)))).await {
                continue;
            }
            let fits = |it: &mut Parked| {
                company.front().is_none_or(|(_, first)| first.host.shares_shells_with(&it.host))
            };
            let Some(parked) = item.seat.parked.lock().take_if(fits) else { break };
            company.push_back((item.seat.clone(), parked));
        }
        company
    }

    async fn send(&mut self, mut company: VecDeque<(Arc<Seat>, Parked)>) {
        let Some(host) = company.front().map(|(_, first)| first.host.clone()) else { return };
        let steps: Vec<Step> = company.iter().map(|(_, parked)| parked.step.clone()).collect();
        let (arrive, mut arrivals) = mpsc::unbounded_channel();
        let flight = async move { host.perform(steps, &mut |reply| _ = arrive.send(reply)).await };
        let hand_out = async {
            while let Some(reply) = arrivals.recv().await {
                let Some((seat, parked)) = company.pop_front() else { break };
                let stops = parked.step.stop.applies_to(&reply);
                _ = parked.reply.send(reply);
                // Items are reported as they end. The last, or one that may ask again, waits for the shell to be free.
                while !stops
                    && !company.is_empty()
                    && self.items.iter().any(|item| Arc::ptr_eq(&item.seat, &seat))
                    && self.advance_first().await
                {}
            }
        };
        let (outcome, ()) = tokio::join!(flight, hand_out);
        for (seat, parked) in company {
            match &outcome {
                Ok(()) => *seat.parked.lock() = Some(parked),
                // These may have run, so they are never sent again.
                Err(error) => _ = parked.reply.send(Err(error.clone())),
            }
        }
    }
}

impl<T> Item<'_, T> {
    /// Whether the item has finished.
    fn poll(&mut self, context: &mut std::task::Context<'_>) -> bool {
        std::pin::Pin::new(&mut self.future).poll(context).is_ready()
    }
}
