use towline_konnectivity::tunnel::json_schema;

use crate::Response;

/// Print the JSON Schema of a Tunnel, for editors
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  towline schema > tunnel.schema.json

Then start a Tunnel file with:
  # yaml-language-server: $schema=tunnel.schema.json")]
pub struct Args {}

impl Args {
    pub(super) fn run(self) -> Response {
        Response::output(format!("{:#}\n", json_schema()))
    }
}
