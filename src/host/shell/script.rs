//! One batch as a whole script, for a connection that cannot hold a conversation.

use std::sync::Arc;

use super::encode::{self, Check, Pending};
use super::session::{Fault, Session, Verdict, new_nonce};
use super::writer::Payload;
use crate::diagnostic::Result;
use crate::host::Platform;
use crate::host::observer::Observer;
use crate::host::operation::{Deliver, Step};
use crate::host::plugin::{Execution, HostPlugin, Printed};
use crate::value::to_bytes;

pub struct Script {
    nonce: String,
    all_pending: Vec<Pending>,
    brings_content: bool,
}

impl Script {
    /// With `brings_content`, the first step's content follows the script. Otherwise a step that needs
    /// its content ends the script.
    pub async fn new(
        steps: &[Step],
        brings_content: bool,
        become_: Option<HostPlugin>,
    ) -> Result<(Self, Execution)> {
        let nonce = new_nonce()?;
        let (code, all_pending) = encode::batch(steps, 0, Check::Nothing, false).await;
        let script = encode::script_prelude(&nonce, become_.is_some(), brings_content) + &code;
        let mut execution = Execution {
            command: "/bin/sh -s".into(),
            input: to_bytes(&script).into_owned(),
            more_input: None,
            become_,
        };
        if brings_content {
            // A shell that read the script itself would read on into the content.
            let length = execution.input.len();
            execution.command = format!(r#"/bin/sh -c 'eval "$(dd bs=1 count={length} 2>/dev/null)"'"#);
            execution.input.extend(b"go\n");
            match all_pending.first().and_then(|pending| pending.payload.as_ref()) {
                Some(Payload::Bytes(bytes)) => execution.input.extend_from_slice(bytes),
                Some(Payload::File { path, .. }) => execution.more_input = Some(path.clone()),
                None => {}
            }
        }
        Ok((Self { nonce, all_pending, brings_content }, execution))
    }

    /// Delivers the replies in what the script printed. There is no platform if its shell never started.
    pub async fn read(
        self,
        printed: &Printed,
        steps: &[Step],
        observer: &Observer,
        deliver: Deliver<'_>,
    ) -> (Option<Arc<Platform>>, Result<Verdict, Fault>) {
        let mut all_pending = self.all_pending;
        if self.brings_content {
            // It has been sent, so reading it again would be for nothing.
            all_pending.iter_mut().for_each(|it| it.payload = Some(Payload::Bytes(Arc::default())));
        }
        let mut session = Session::ended(&self.nonce, printed);
        let outcome = match session.greet().await {
            Ok(()) => session.replies(steps, all_pending, observer, deliver).await,
            Err(fault) => Err(fault),
        };
        (session.platform().cloned(), outcome)
    }
}
