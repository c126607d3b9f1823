//! Puts the progress line on the screen, and takes it off.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

pub fn show(bar: &ProgressBar) {
    bar.set_draw_target(ProgressDrawTarget::stdout());
}

pub fn hide(bar: &ProgressBar) {
    // A bar that loses its target leaves its last picture behind, so that picture is made empty.
    let style = bar.style();
    if let Ok(blank) = ProgressStyle::with_template("") {
        bar.set_style(blank);
        bar.force_draw();
    }
    bar.set_draw_target(ProgressDrawTarget::hidden());
    bar.set_style(style);
}
