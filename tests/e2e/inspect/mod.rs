//! `check`, `import` and `diagnose`. Each rule is tested in towline-check.

mod commands;
mod own_output;
