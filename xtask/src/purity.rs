//! Holds the crates up to towline-core to their promise: no file, socket, thread, clock, environment or entropy.

use std::collections::BTreeSet;

use crate::sources::product_lines;

/// The crates through which a dependency reaches the operating system or a JavaScript host.
const WAYS_OUT: [&str; 12] = [
    "getrandom",
    "iana-time-zone",
    "js-sys",
    "libc",
    "mio",
    "rayon",
    "ring",
    "rustix",
    "socket2",
    "tempfile",
    "tokio",
    "wasi",
];

const IMPURE_STD: [&str; 10] = [
    "std::fs",
    "std::env",
    "std::thread",
    "std::process",
    "TcpStream",
    "UdpSocket",
    "::now()",
    "stdin()",
    "println!",
    "print!",
];

fn dependencies_of(package: &str) -> BTreeSet<String> {
    let options = "--edges normal,no-proc-macro --prefix none --target wasm32-unknown-unknown";
    let tree = crate::output(&mut crate::cargo(&format!("tree {options} --package {package}")));
    tree.unwrap().lines().filter_map(|line| line.split(' ').next()).map(String::from).collect()
}

fn ways_out_of(package: &str) -> Vec<&'static str> {
    let dependencies = dependencies_of(package);
    WAYS_OUT.into_iter().filter(|name| dependencies.contains(*name)).collect()
}

#[test]
fn the_core_has_no_dependency_that_does_io() {
    assert_eq!(ways_out_of("towline-core"), [""; 0]);
    assert!(ways_out_of("towline").contains(&"tokio"), "the check would miss one");
}

#[test]
fn the_core_uses_no_io_of_the_standard_library() {
    let pure: Vec<String> = dependencies_of("towline-core")
        .into_iter()
        .filter(|name| name.starts_with("towline-"))
        .collect();
    assert!(pure.contains(&"towline-template".to_owned()));
    for (file, line) in pure.iter().flat_map(|package| product_lines(package)) {
        assert!(!IMPURE_STD.iter().any(|word| line.contains(word)), "{}: {line}", file.display());
    }
}
