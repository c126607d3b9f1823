//! The `uri` module.

mod body;

use std::time::Instant;

use body::BodyFormat;

use super::http::{Body, Client, Redirects, Request, Response, cookie_line, masked_url};
use crate::host::{Content, FileKind, Inspect, Touch, Write};
use crate::modules::files::FileAttributes;
use crate::modules::prelude::*;
use crate::modules::scratch::Scratch;
use crate::modules::tools::refuse;
use crate::pycompat::Encoding;
use crate::value::to_text;
use crate::yaml::json;

parameters! {
    /// Has the host make an HTTP request.
    #[needs = "`curl`, or `wget` for a GET without headers or passwords"]
    #[no_check_mode]
    #[exclusive("body", "src")]
    #[files(WritesFrom("dest", "url"))]
    pub struct Uri {
        /// The URL.
        url: String,
        /// The method.
        method: String = "GET",
        /// What to send: text, or data for `body_format` to encode.
        body: Option<Value>,
        /// How to encode the body. It also sets `Content-Type`.
        body_format: BodyFormat = "raw",
        /// A file to send as the body.
        src: Option<String>,
        /// `src` is on the host.
        remote_src: bool = false,
        /// The statuses that count as success.
        status_code: Vec<i32> = 200,
        /// Return the response's body as `content`.
        return_content: bool = false,
        /// A file, or a folder, to save the body in.
        dest: Option<HostPath>,
        /// Which redirects to follow: `safe` means those of GET and HEAD.
        follow_redirects: Redirects = "safe",
        /// Do nothing if this path exists.
        creates: Option<HostPath>,
        /// Do nothing unless this path exists.
        removes: Option<HostPath>,
        /// Ask for a copy that is not cached.
        #[formerly("thirsty")]
        force: bool = false,
        /// Seconds to wait for a silent server.
        timeout: u32 = 30,
        /// A PEM file with the authorities to trust.
        ca_path: Option<HostPath>,
        /// A Unix socket to connect to.
        unix_socket: Option<HostPath>,
        client: Client,
        attributes: FileAttributes,
    }
}

impl Module for Uri {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.client.check(task)?;
        let guards = [(&self.creates, true, "exists"), (&self.removes, false, "does not exist")];
        for (path, skips_if_there, why) in guards {
            let Some(path) = path else { continue };
            if task.host.request(Inspect::new(path).following()).await?.is_some() == skips_if_there {
                return Ok(TaskResult::ok().with("stdout", format!("skipped, since '{path}' {why}")));
            }
        }
        let request = self.request(task).await?;
        let start = Instant::now();
        let outcome = match &self.dest {
            Some(dest) => {
                let scratch = Scratch::new(task, None).await?;
                let outcome = self.save(task, request, &scratch.0.join("body"), dest).await;
                scratch.close(task, outcome).await?
            }
            None => self.describe(&self.send(request, task).await?),
        };
        Ok(outcome.with("elapsed", start.elapsed().as_secs()))
    }
}

fn is_json(response: &Response) -> bool {
    let kinds = response.header("content-type").unwrap_or_default().split(',');
    let mut subtypes = kinds.filter_map(|kind| kind.split(';').next()?.rsplit(['/', '+']).next());
    subtypes.any(|subtype| ["json", "javascript"].contains(&subtype.trim().to_lowercase().as_str()))
}

impl Uri {
    async fn request(&self, task: &ModuleContext) -> ModuleResult<Request<'_>> {
        let mut request = self.client.get(&self.url);
        request.method = self.method.to_uppercase();
        if request.method.is_empty() || !request.method.chars().all(|letter| letter.is_ascii_uppercase()) {
            return refuse("Parameter 'method' needs to be a single word in uppercase, like GET or POST.");
        }
        (request.redirects, request.timeout) = (self.follow_redirects, self.timeout);
        (request.ca_path, request.unix_socket) = (self.ca_path.clone(), self.unix_socket.clone());
        request.refreshing(None, self.force);
        let (bytes, content_type) =
            self.body_format.encode(task, self.body.as_ref(), self.remote_src).await?;
        request.body = match &self.src {
            Some(src) if self.remote_src => Some(Body::File(task.host.expand_path(src).await?)),
            Some(src) => Some(Body::Bytes(body::read(task, src, false).await?.into())),
            None => bytes.map(|bytes| Body::Bytes(bytes.into())),
        };
        if let Some(content_type) = content_type {
            request.offer("Content-Type", content_type);
        }
        Ok(request)
    }

    /// Playbooks test `status` in `until` and after `ignore_errors`, even of a request that was never sent.
    async fn send(&self, request: Request<'_>, task: &ModuleContext) -> ModuleResult<Response> {
        let unanswered = Map::new().with("url", masked_url(&self.url)).with("status", -1);
        request.send(task).await.map_err(|error| ModuleError::from(error).with_fields(&unanswered))
    }

    fn status_of(&self, response: &Response) -> (i32, bool) {
        let status = response.status.map_or(if response.succeeded() { 200 } else { -1 }, i32::from);
        (status, self.status_code.contains(&status))
    }

    async fn save(
        &self,
        task: &ModuleContext,
        mut request: Request<'_>,
        temporary: &HostPath,
        dest: &HostPath,
    ) -> ModuleResult<TaskResult> {
        let existing = task.host.request(Inspect::new(dest).following()).await?;
        let into_folder = existing.as_ref().is_some_and(|file| file.kind == FileKind::Folder);
        request.refreshing(existing.as_ref().filter(|_| !into_folder), self.force);
        request.output = Some(temporary.clone());
        let mut response = self.send(request, task).await?;
        if self.return_content || is_json(&response) {
            response.body = task.host.read(temporary).await?.as_deref().unwrap_or_default().to_vec();
        }
        let path = if into_folder { dest.join(&response.file_name()) } else { dest.clone() };
        let outcome = self.describe(&response).with("path", &*path);
        if outcome.is_failed() || response.status == Some(304) {
            return Ok(outcome);
        }
        task.host.request(Touch { path: temporary.clone(), create: true, ..Touch::default() }).await?;
        let options = self.attributes.with_mode(self.attributes.mode.clone()).into();
        let saved =
            task.put(Write::new(&path, Content::Copy(temporary.clone())), &options).await?.accepted()?;
        Ok(outcome.with_all(&saved.fields()).with_changed(true))
    }

    fn describe(&self, response: &Response) -> TaskResult {
        let (status, is_wanted) = self.status_of(response);
        let mut fields: Map =
            response.headers.iter().map(|(name, value)| (name.replace('-', "_"), value)).collect();
        // A header must not pass for the task's verdict.
        fields.retain(|name, _| {
            !name.as_str().is_some_and(|it| {
                ["changed", "failed", "skipped", "unreachable"].contains(&it) || it.contains("ansible_")
            })
        });
        let charset = response.parameter("content-type", "charset").unwrap_or("utf-8");
        // A body that does not fit its charset is no reason to lose it, or the status.
        let decoded = Encoding::named(charset).and_then(|it| it.keeping_stray_bytes().decode(&response.body));
        let content = decoded.unwrap_or_else(|_| to_text(&response.body).into_owned());
        let mut outcome = TaskResult::ok()
            .with_all(&fields)
            .with("redirected", response.url != self.url)
            .with("url", response.shown_url())
            .with("status", status)
            .with("msg", response.message())
            .with_some("location", response.location().map(String::from))
            .with_some("json", json::parse(&content).ok().filter(|_| is_json(response)))
            .with_some("content", self.return_content.then_some(&*content));
        if response.succeeded() {
            outcome = outcome
                .with("cookies", response.cookies.clone())
                .with("cookies_string", cookie_line(&response.cookies));
        }
        if is_wanted {
            outcome
        } else {
            outcome.fail(format!(
                "Status code was {status} and not {:?}: {}",
                self.status_code,
                response.message()
            ))
        }
    }
}
