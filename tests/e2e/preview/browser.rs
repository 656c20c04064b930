//! Runs the files of wasm/preview/tests, which drive Chromium and compare the page with this binary.

use towline_testkit::{Tool, repository};

fn passes(file: &str) {
    let report = (Tool::NODE.cmd().dir(repository().join("wasm/preview")))
        .env("TOWLINE", env!("CARGO_BIN_EXE_towline"))
        .env(&Tool::CHROMIUM.variable(), Tool::CHROMIUM.path())
        .words("--enable-source-maps --test-reporter=tap")
        .arg(format!("build/tests/{file}.test.js"))
        .ok();
    assert!(report.contains("\nok 1 "), "no test ran:\n{report}");
}

#[test]
#[ignore = "needs site, node, chromium"]
fn a_tunnel_and_anyones_manifests_are_shown_as_the_command_line_has_them() {
    passes("tunnel");
}

#[test]
#[ignore = "needs site, node, chromium"]
fn any_chart_is_shown_as_the_command_line_renders_it() {
    passes("chart");
}

#[test]
#[ignore = "needs site, node, chromium"]
fn the_page_is_safe_and_works_by_link_by_keyboard_and_on_a_phone() {
    passes("page");
}

#[test]
#[ignore = "needs site, node, chromium"]
fn the_npm_package_works_as_its_readme_says() {
    passes("package");
}
