//! Progress and warnings, on standard error. Bars show only on a terminal.

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::wording::printable;

/// A bar over `total` steps, or a running count where the total is unknown. It clears itself when dropped.
///
/// It has no ticker thread, which would compete with the code being timed.
pub(crate) fn bar(title: &str, total: Option<u64>) -> ProgressBar {
    let template = match total {
        Some(_) => "{prefix:>12} [{bar:24}] {percent:>3}% {wide_msg}",
        None => "{prefix:>12} {human_pos} ({elapsed}) {wide_msg}",
    };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::with_draw_target(total, ProgressDrawTarget::stderr_with_hz(8))
        .with_style(style.progress_chars("=> "))
        .with_prefix(title.to_owned())
        .with_finish(ProgressFinish::AndClear)
}

/// A [`bar`] that is drawn at once, for steps that each take seconds.
pub(crate) fn slow_bar(title: &str, steps: usize) -> ProgressBar {
    let bar = bar(title, Some(steps as u64));
    bar.tick();
    bar
}

/// Prints a line, which may quote any file name or value. Unlike `eprintln!`, it does not panic when standard error is closed.
pub(crate) fn say(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&line.to_string()));
}

pub(crate) fn warn(warning: impl Display) {
    say_as("warning", warning);
}

/// Any further lines are indented, so that a line break in a file's name cannot pass for a message of its own.
pub(crate) fn say_as(kind: &str, message: impl Display) {
    say(format!("{kind}: {message}").replace('\n', "\n  "));
}
