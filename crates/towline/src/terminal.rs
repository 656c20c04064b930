//! Data goes to standard output; progress and diagnostics go to standard error.

use std::io::{self, ErrorKind, IsTerminal, Write};

use towline_diagnostic::{Diagnostic, Result};

pub(crate) fn print(data: &[u8]) -> Result<()> {
    printed(io::stdout().write_all(data))
}

/// Prints what `--help` or `--version` asked for.
pub(crate) fn print_help(help: &clap::Error) -> Result<()> {
    printed(help.print())
}

/// A reader that has seen enough, as `head` has, is no failure.
fn printed(written: io::Result<()>) -> Result<()> {
    match written.and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Tells the user what is going on.
pub(crate) fn inform(text: &str) {
    if !text.is_empty() {
        // There is nowhere left to report that standard error is closed.
        let _ = writeln!(anstream::stderr(), "{}", text.trim_end());
    }
}

/// Asks on the terminal, wherever the output goes, without showing what is typed. `None` where nobody is there to ask.
pub(crate) fn ask_secret(prompt: &str) -> Result<Option<String>> {
    let typed = io::stdin().is_terminal().then(|| rpassword::prompt_password(prompt));
    typed
        .transpose()
        .map_err(|error| Diagnostic::error(format!("cannot read the terminal: {error}")))
}

/// In colour on a terminal, unless NO_COLOR is set.
pub(crate) fn report(diagnostic: &Diagnostic) {
    inform(&diagnostic.to_ansi());
}
