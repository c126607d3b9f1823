//! Settings that shape the output.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// What standard output carries: Ansible's `stdout_callback`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    #[default]
    Default,
    /// The layout of ad-hoc commands.
    Minimal,
    OneLine,
    /// The layout of `ansible.posix.json`.
    Json,
    /// The layout of `ansible.posix.jsonl`.
    JsonLines,
    /// The default layout, with messages and output as plain text.
    Debug,
    /// A Python plugin. The default layout stands in for one that is missing or has broken down.
    Plugin,
}

impl Layout {
    /// Whether standard output is for a program, or may be, so that rplay must add nothing to it.
    pub fn is_exclusive(self) -> bool {
        matches!(self, Self::Json | Self::JsonLines | Self::Plugin)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ResultFormat {
    #[default]
    Json,
    Yaml,
}

#[derive(Clone, Debug)]
pub struct Display {
    pub layout: Layout,
    /// The callback that `layout` stands for, unless the command has chosen the layout itself.
    pub callback: Option<String>,
    /// The output has the event markers that ansible-runner reads.
    pub runner_events: bool,
    pub json_indent: Option<i64>,
    pub ok_hosts: bool,
    pub skipped_hosts: bool,
    pub included_hosts: bool,
    pub failed_stderr: bool,
    pub verbose_to_stderr: bool,
    pub args_to_stdout: bool,
    pub custom_stats: bool,
    pub per_host_start: bool,
    pub task_path_on_failure: bool,
    pub check_mode_markers: bool,
    pub result_format: ResultFormat,
    pub result_indentation: usize,
    /// Unset, it is on for YAML and off for JSON.
    pub pretty_results: Option<bool>,
    pub force_color: bool,
    pub no_color: bool,
    /// The `[colors]` section, such as `ok = green`.
    pub colors: BTreeMap<String, String>,
    pub diff_context: usize,
    pub log_path: Option<PathBuf>,
    pub log_verbosity: Option<u8>,
    /// Show what is running below the output, when that is a terminal.
    pub progress: bool,
    /// `--live`
    pub live: bool,
    /// `--profile`
    pub profile: bool,
    /// `--events`
    pub events_file: Option<PathBuf>,
    /// `--tree`
    pub tree: Option<PathBuf>,
}

impl Default for Display {
    fn default() -> Self {
        Self {
            layout: Layout::Default,
            callback: None,
            runner_events: false,
            json_indent: None,
            ok_hosts: true,
            skipped_hosts: true,
            included_hosts: true,
            failed_stderr: false,
            verbose_to_stderr: false,
            args_to_stdout: false,
            custom_stats: false,
            per_host_start: false,
            task_path_on_failure: false,
            check_mode_markers: false,
            result_format: ResultFormat::Json,
            result_indentation: 4,
            pretty_results: None,
            force_color: false,
            no_color: false,
            colors: BTreeMap::new(),
            diff_context: 3,
            log_path: None,
            log_verbosity: None,
            progress: true,
            live: false,
            profile: false,
            events_file: None,
            tree: None,
        }
    }
}
