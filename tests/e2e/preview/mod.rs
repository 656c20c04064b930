//! The browser preview, and the command that serves it.

mod browser;
mod command;
