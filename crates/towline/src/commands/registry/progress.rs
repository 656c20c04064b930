use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use towline_oci::{Copier, Progress};

/// Anything smaller is over before its bar could be read.
const SMALLEST_SHOWN: u64 = 256 << 10;

const TEMPLATE: &str = "{bar:24} {bytes:>11} of {total_bytes:<11} {bytes_per_sec:>13}  {wide_msg}";

/// A bar for each blob that is on its way. Draws only if standard error is a terminal.
#[derive(Default)]
pub(super) struct Bars(MultiProgress);

impl Bars {
    pub(super) fn copier(&self, force: bool) -> Copier<'_> {
        Copier { force, progress: Some(self) }
    }
}

impl Progress for Bars {
    fn start(&self, label: &str, size: u64) -> Box<dyn FnMut(u64) + Send> {
        if size < SMALLEST_SHOWN || self.0.is_hidden() {
            return Box::new(|_| {});
        }
        let style = ProgressStyle::with_template(TEMPLATE).unwrap_or(ProgressStyle::default_bar());
        let bar = ProgressBar::new(size).with_style(style).with_message(label.to_owned());
        let bar = self.0.add(bar.with_finish(ProgressFinish::AndClear));
        Box::new(move |bytes| bar.inc(bytes))
    }
}
