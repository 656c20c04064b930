//! The flags of the commands that save a login.

use std::io::{self, IsTerminal, Write};

use towline_artifact::Ui;
use towline_diagnostic::{Diagnostic, Result};

use crate::commands::registry::flags::{TlsArgs, read_password};
use crate::terminal::Terminal;

#[derive(clap::Args)]
#[command(mut_arg("insecure_skip_tls_verify", |arg| arg.visible_alias("insecure")))]
pub(crate) struct LoginArgs {
    /// The user to log in as
    #[arg(short, long, default_value = "", hide_default_value = true)]
    pub(super) username: String,
    /// That user's password [default: prompt]
    #[arg(short, long, allow_hyphen_values = true)]
    password: Option<String>,
    /// Read the password from standard input, to keep it out of the process list
    #[arg(long, conflicts_with = "password")]
    password_stdin: bool,
    #[command(flatten)]
    pub(super) tls: TlsArgs,
}

impl LoginArgs {
    /// Whether a flag provides the password.
    pub(super) fn has_password(&self) -> bool {
        self.password_stdin || self.password.as_ref().is_some_and(|it| !it.is_empty())
    }

    /// Prompts for the username, if there is a terminal and no flag provides any part of the login.
    pub(super) fn ask_username(&mut self) -> Result<()> {
        if !self.username.is_empty() || self.has_password() || !io::stdin().is_terminal() {
            return Ok(());
        }
        let mut line = String::new();
        write!(io::stderr(), "Username: ")
            .and_then(|()| io::stdin().read_line(&mut line))
            .map_err(|error| Diagnostic::error(format!("cannot read the terminal: {error}")))?;
        line.trim().clone_into(&mut self.username);
        Ok(())
    }

    /// Returns the password from the flags, or prompts for it.
    pub(super) fn password(&self) -> Result<String> {
        let prompt = if self.username.is_empty() { "Token: " } else { "Password: " };
        let password = match self.has_password() {
            true if self.password_stdin => Some(read_password()?),
            true => self.password.clone(),
            false => Terminal.ask_secret(prompt)?,
        };
        password.filter(|password| !password.is_empty()).ok_or_else(|| {
            Diagnostic::error("the password is missing or empty")
                .with_help("pass --username, and pipe the password into --password-stdin")
        })
    }
}
