//! Stands in for a connection plugin: a program that runs one command at a time.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::io::AsyncWriteExt;

use crate::diagnostic::Result;
use crate::host::{BecomeCommand, Execution, HostPlugin, PluginConnection, PluginRunner, Printed};

#[derive(Clone)]
pub struct Program(pub PathBuf);

impl PluginRunner for Program {
    fn connect(self: Arc<Self>, _plugin: &HostPlugin) -> Box<dyn PluginConnection> {
        Box::new(Self::clone(&self))
    }

    fn become_command(&self, _plugin: &HostPlugin, _command: &str) -> Result<BecomeCommand> {
        unreachable!("the contract has no become")
    }

    fn is_prompt(&self, _plugin: &HostPlugin, _command: &BecomeCommand, _output: &[u8]) -> Result<bool> {
        unreachable!("the contract has no become")
    }
}

impl PluginConnection for Program {
    fn execute(&mut self, mut execution: Execution) -> BoxFuture<'_, Result<Printed>> {
        Box::pin(async move {
            execution.input.extend(execution.more_input.iter().flat_map(|path| std::fs::read(path).unwrap()));
            let mut command = tokio::process::Command::new(&self.0);
            command
                .arg(execution.command)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped());
            let mut child = command.kill_on_drop(true).spawn().unwrap();
            let mut stdin = child.stdin.take().unwrap();
            // A script that ends early leaves some of its input unread.
            let feed = async move { _ = stdin.write_all(&execution.input).await };
            let output = tokio::join!(feed, child.wait_with_output()).1.unwrap();
            Ok(Printed { stdout: output.stdout.into(), stderr: output.stderr.into() })
        })
    }

    fn close(self: Box<Self>) -> BoxFuture<'static, ()> {
        Box::pin(async {})
    }
}
