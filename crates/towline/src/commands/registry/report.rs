//! What the commands of this group print.

use towline_core::Response;

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub(super) struct ReportArgs {
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

impl ReportArgs {
    pub(super) fn respond(self, text: String, json: &serde_json::Value) -> Response {
        Response::output(match self.format {
            Format::Text => text,
            Format::Json => format!("{json:#}\n"),
        })
    }
}

/// `1 image`, `2 images`
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
