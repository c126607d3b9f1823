use super::copy::{CopyOptions, CopySource};
use super::source::{mode_of, name_of};
use crate::host::Content;
use crate::modules::prelude::*;
use crate::pycompat::Encoding;
use crate::template::{Delimiters, FileOptions};

parameters! {
    /// Renders a template into a file on the host.
    #[sets_no_variables]
    #[runs("copy", "file", "stat")]
    #[files(ReadsController("src", "templates"), WritesFrom("dest", "src"))]
    pub struct Template {
        /// The template, looked for under `templates`.
        src: String,
        delivery: CopyOptions,
        /// The line end to write.
        newline_sequence: Newline = "\\n",
        /// The encoding of the file that is written.
        output_encoding: Encoding = "utf-8",
        /// Remove the first newline after a block tag.
        trim_blocks: bool = true,
        /// Remove the spaces between the start of a line and a block tag.
        lstrip_blocks: bool = false,
        /// What opens a block tag.
        block_start_string: String = "{%",
        /// What closes a block tag.
        block_end_string: String = "%}",
        /// What opens an expression.
        variable_start_string: String = "{{",
        /// What closes an expression.
        variable_end_string: String = "}}",
        /// What opens a comment.
        comment_start_string: String = "{#",
        /// What closes a comment.
        comment_end_string: String = "#}",
        /// Accepted as Ansible accepts it. The template always comes from the controller.
        remote_src: bool = false,
        /// Accepted as Ansible accepts it. A vaulted template is always decrypted.
        decrypt: bool = true,
    }
}

choices! {
    enum Newline { Unix = "\n" | "\\n", Mac = "\r" | "\\r", Dos = "\r\n" | "\\r\\n" }
}

impl Module for Template {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.remote_src || !self.decrypt {
            task.warn("`template` does nothing with `remote_src` or `decrypt`");
        }
        let path = task.template.find_file("templates", &self.src)?;
        let options = FileOptions {
            delimiters: Delimiters {
                block: (self.block_start_string, self.block_end_string),
                variable: (self.variable_start_string, self.variable_end_string),
                comment: (self.comment_start_string, self.comment_end_string),
            },
            trim_blocks: self.trim_blocks,
            lstrip_blocks: self.lstrip_blocks,
            newline_sequence: self.newline_sequence.to_string(),
            name: Some(self.src),
            destination: Some(self.delivery.dest.to_string()),
            ..FileOptions::default()
        };
        let text = task.template.render_file(&path, &options)?;
        let source = CopySource {
            content: Content::Bytes(self.output_encoding.keeping_stray_bytes().encode(&text)?.into()),
            name: Some(name_of(&path)),
            shown: path.display().to_string(),
            mode: mode_of(&path)?,
        };
        Ok(self.delivery.deliver(source, task).await?)
    }

    fn foresee(self) -> Vec<Look> {
        self.delivery.foresee()
    }
}
