//! Who called the module, and so by which way a result or an error reaches the user.

use std::io::{ErrorKind, Write};
use std::sync::OnceLock;

use crate::abi::extism;
use crate::abi::wasi::{self, Stream};
use crate::command_line::Outcome;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    Wasi,
    HelmCommand,
    /// It has no standard streams.
    HelmGetter,
    /// Helm throws its standard error away.
    HelmPostRenderer,
}

static CURRENT: OnceLock<Caller> = OnceLock::new();

impl Caller {
    /// From here on, a panic is a message, and no trap with a stack of numbers.
    pub(crate) fn begin(self) {
        CURRENT.get_or_init(|| self);
        std::panic::set_hook(Box::new(move |panic| {
            self.abort(&format!("error: this is a fault of towline: {panic}"))
        }));
    }

    pub(crate) fn current() -> Self {
        CURRENT.get().copied().unwrap_or(Self::HelmCommand)
    }

    pub(crate) fn deliver(self, outcome: Outcome) -> ! {
        if outcome.status != 0 && matches!(self, Self::HelmGetter | Self::HelmPostRenderer) {
            self.abort(&outcome.report);
        }
        inform(&outcome.report);
        match Stream::Output.write_all(&outcome.output) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                self.abort(&format!("error: cannot write to standard output: {error}"))
            }
            _ => self.exit(outcome.status),
        }
    }

    /// It allocates nothing, since it also reports that memory has run out.
    pub(crate) fn abort(self, report: &str) -> ! {
        match self {
            Self::Wasi | Self::HelmCommand => {
                inform(report);
                self.exit(1)
            }
            Self::HelmGetter => {
                extism::set_error(report);
                wasi::exit(0)
            }
            Self::HelmPostRenderer => {
                print_as_scalar(report);
                self.exit(0)
            }
        }
    }

    fn exit(self, status: u8) -> ! {
        match (self, status) {
            (Self::Wasi, _) => wasi::exit(status),
            (_, 0) => extism::set_output("{}"),
            // A status without an error would panic Helm.
            _ => extism::set_error("towline failed"),
        }
        wasi::exit(0)
    }
}

fn inform(report: &str) {
    if !report.is_empty() {
        // There is nowhere left to report that standard error is closed.
        let _ = writeln!(Stream::Error, "{}", report.trim_end());
    }
}

/// Helm refuses a post-renderer's output that is one YAML scalar, and shows it to the user.
fn print_as_scalar(report: &str) {
    let ends_line = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    // Any other output fails the release as well.
    let _ = writeln!(Stream::Output, "|");
    for line in report.split(ends_line) {
        let _ = writeln!(Stream::Output, "  {}", line.trim_end());
    }
}
