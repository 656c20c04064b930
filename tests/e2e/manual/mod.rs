//! The manual's commands, run as they are written.

mod control_plane;
mod help;
mod index;
mod library;
mod page;
mod paths;
mod plugin;
mod props;
mod reference;
mod shell;

#[track_caller]
fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

#[track_caller]
fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "`{part}` is in:\n{text}");
}
