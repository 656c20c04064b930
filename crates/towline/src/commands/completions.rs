use clap::CommandFactory;
use clap_complete::Shell;
use towline_core::Response;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(towline completions bash)")]
pub(crate) struct Args {
    /// The shell to complete in
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Args {
    pub(crate) fn run(self) -> Response {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "towline", &mut script);
        Response::output(script)
    }
}
