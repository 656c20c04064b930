//! towline as a Helm plugin and a KRM function, in WebAssembly.
//!
//! Helm calls `helm_plugin_main`, and a WASI runtime calls `_start`. Neither gives the module a file or a socket.
#![cfg(target_arch = "wasm32")]

mod abi;
mod caller;
mod command_line;
mod helm;
mod host;

use abi::wasi;
use caller::Caller;

fn run_under_wasi() -> ! {
    Caller::Wasi.begin();
    Caller::Wasi.deliver(command_line::run(wasi::arguments().get(1..).unwrap_or_default()))
}
