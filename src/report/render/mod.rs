//! Documents as HTML, Markdown and terminal text. All escaping happens here.

mod html;
mod markdown;
mod terminal;

pub(crate) use html::html;
pub(crate) use markdown::markdown;
pub(crate) use terminal::terminal;

const EXACT_FIGURES: &str = "Exact figures";
