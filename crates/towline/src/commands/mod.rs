//! The commands. Each parses its flags into a request, calls a library, and formats the result.

mod bootstrap;
mod build;
mod chart;
mod docs;
mod function;
mod pki;
mod preview;
mod registry;
mod repository;
mod status;
mod table;
mod webhook;

use std::ffi::OsStr;

pub(crate) use chart::flags::{ignored, ignored_switch};
use clap::Args as _;
use registry::{bundle, images, signature, transfer};
use towline_cli::{FunctionArgs, Response};
use towline_konnectivity::Invalid;
use towline_native::NativeHost;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Template(Box<chart::template::Args>),
    Explain(Box<chart::explain::Args>),
    Diff(Box<chart::diff::Args>),
    Lint(Box<chart::lint::Args>),
    Show(Box<chart::show::Args>),
    Unittest(Box<chart::unittest::Args>),
    Package(Box<chart::package::Args>),
    #[command(subcommand, visible_aliases = ["dep", "dependencies"])]
    Dependency(Box<chart::dependency::Command>),
    #[command(subcommand)]
    Repo(Box<repository::repo::Command>),
    #[command(subcommand)]
    Registry(Box<repository::login::Command>),
    Version(chart::version::Args),
    Push(Box<transfer::PushArgs>),
    Pull(Box<transfer::PullArgs>),
    Serve(transfer::ServeArgs),
    Images(Box<images::ImagesArgs>),
    Bundle(Box<bundle::BundleArgs>),
    Sign(Box<signature::SignArgs>),
    Verify(Box<signature::VerifyArgs>),
    Build(Box<build::Args>),
    #[command(flatten)]
    Shared(Box<towline_cli::Command>),
    Pki(Box<pki::Args>),
    #[command(subcommand)]
    Bootstrap(Box<bootstrap::Command>),
    Status(Box<status::Args>),
    Fn(FunctionArgs),
    Webhook(webhook::Args),
    Preview(Box<preview::Args>),
    Completions(docs::CompletionsArgs),
    Man(docs::ManArgs),
}

impl Command {
    /// The parser for one of the commands that are often over in milliseconds.
    ///
    /// Declaring the flags of all commands would take a quarter of their time, and 6 MiB.
    pub(crate) fn parser_for(name: &OsStr) -> Option<clap::Command> {
        let named = clap::Command::new;
        let command = match name.to_str()? {
            "template" => chart::template::Args::augment_args(named("template")),
            "lint" => chart::lint::Args::augment_args(named("lint")),
            "package" => chart::package::Args::augment_args(named("package")),
            "push" => transfer::PushArgs::augment_args(named("push")),
            _ => return None,
        };
        Some(named("towline").subcommand(command))
    }

    pub(crate) fn run(self) -> Result<Response, Invalid> {
        Ok(match self {
            Self::Template(args) => args.run()?,
            Self::Explain(args) => args.run()?,
            Self::Diff(args) => args.run(),
            Self::Lint(args) => args.run()?,
            Self::Show(args) => args.run()?,
            Self::Unittest(args) => args.run()?,
            Self::Package(args) => args.run()?,
            Self::Dependency(command) => command.run()?,
            Self::Repo(command) => command.run()?,
            Self::Registry(command) => command.run()?,
            Self::Version(args) => args.run()?,
            Self::Push(args) => args.run()?,
            Self::Pull(args) => args.run()?,
            Self::Serve(args) => args.run()?,
            Self::Images(args) => args.run()?,
            Self::Bundle(args) => args.run()?,
            Self::Sign(args) => args.run()?,
            Self::Verify(args) => args.run()?,
            Self::Build(args) => args.run()?,
            Self::Shared(command) => command.run(&NativeHost)?,
            Self::Pki(args) => args.run()?,
            Self::Bootstrap(command) => command.run()?,
            Self::Status(args) => args.run()?,
            Self::Fn(args) => args.run::<function::Registries>(&NativeHost)?,
            Self::Webhook(args) => args.run()?,
            Self::Preview(args) => args.run()?,
            Self::Completions(args) => args.run(),
            Self::Man(args) => args.run()?,
        })
    }
}
