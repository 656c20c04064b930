//! Helm's messages to a getter and to a command.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use towline_core::function::chart_at;

use crate::abi::extism;
use crate::caller::Caller;
use crate::command_line::{self, Outcome};

/// The first argument when the command is run by the post-renderer's plugin.yaml.
const FOR_HELM: &str = "--for-helm";

pub(crate) fn run() {
    let message: Value = serde_json::from_slice(&extism::input()).unwrap_or_default();
    match (message["href"].as_str(), message["extraArgs"].as_array()) {
        (Some(url), _) => get(url),
        (_, Some(words)) => command(words),
        _ => extism::set_error(
            "this module is a getter/v1 or a cli/v1 plugin; check `type` in plugin.yaml",
        ),
    }
}

fn get(url: &str) {
    Caller::HelmGetter.begin();
    let response = chart_at(url);
    if response.failed() {
        // Helm puts a long line about the plugin before it.
        Caller::HelmGetter.abort(&format!("\n{}", Outcome::from(response).report.trim_end()));
    }
    extism::set_output(&format!(r#"{{"data":"{}"}}"#, BASE64_STANDARD.encode(response.output)));
}

fn command(words: &[Value]) -> ! {
    let words: Vec<String> = words.iter().filter_map(Value::as_str).map(String::from).collect();
    let (caller, arguments) = match words.split_first() {
        Some((first, rest)) if first == FOR_HELM => (Caller::HelmPostRenderer, rest),
        _ => (Caller::HelmCommand, &words[..]),
    };
    caller.begin();
    caller.deliver(command_line::run(arguments))
}
