//! Several requests in one round trip.

use std::marker::PhantomData;

use super::Host;
use super::operation::{Reply, Request, Step, Stop, answer_of};
use crate::diagnostic::Result;

/// Requests that travel together and run in order.
pub struct Batch<'a> {
    host: &'a Host,
    steps: Vec<Step>,
}

/// Claims one answer from a batch.
pub struct Ticket<R>(usize, PhantomData<fn() -> R>);

pub struct Answers(Vec<Option<Result<Reply>>>);

impl Host {
    pub fn batch(&self) -> Batch<'_> {
        Batch { host: self, steps: Vec::new() }
    }
}

impl Batch<'_> {
    /// Adds a request. If it fails, is declined or exits non-zero, the rest are not run.
    pub fn add<R: Request>(&mut self, request: R) -> Ticket<R> {
        self.push(request, Stop::OnFailure)
    }

    /// Adds a request whose failure does not stop the rest.
    pub fn attempt<R: Request>(&mut self, request: R) -> Ticket<R> {
        self.push(request, Stop::Never)
    }

    fn push<R: Request>(&mut self, request: R, stop: Stop) -> Ticket<R> {
        let ticket = Ticket(self.steps.len(), PhantomData);
        self.steps.push(Step::new(request, stop));
        ticket
    }

    /// Fails only if the host cannot be reached; each request's own error comes with its answer.
    pub async fn send(self) -> Result<Answers> {
        let replies = self.host.exchange(self.steps).await?;
        Ok(Answers(replies.into_iter().map(Some).collect()))
    }
}

impl Answers {
    /// Whether the batch got as far as this request.
    pub fn reached<R>(&self, ticket: &Ticket<R>) -> bool {
        ticket.0 < self.0.len()
    }

    pub fn take<R: Request>(&mut self, ticket: Ticket<R>) -> Result<R::Answer> {
        answer_of::<R>(self.0.get_mut(ticket.0).and_then(Option::take))
    }
}
