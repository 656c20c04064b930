//! The kind `HelmChart`: what `helm template` prints for any chart, as items.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use towline_chart::{Chart, File, RenderOptions, Renderer, Values};
use towline_diagnostic::{Diagnostic, Result};
use towline_yaml::Node;

use super::resource_list::{Items, Outcome, objects_in};
use super::spec::{Spec, as_map, text};
use crate::chart::{Extras, ReleaseArgs, load};
use crate::{Host, MemoryHost, input};

/// The fields that are no flags.
const OWN: [&str; 6] = ["chart", "files", "archive", "releaseName", "valuesFiles", "values"];

/// For templates. A native main thread has twice as much, and the WebAssembly module half as much again.
const STACK_BYTES: usize = 4 << 20;

/// How a host gets a chart from a registry. Its flags are fields of the `HelmChart`.
pub trait Puller: clap::Args {
    fn pull(&self, url: &str) -> Result<Chart>;
}

/// For a host without a network.
#[derive(clap::Args)]
pub struct Offline {}

impl Puller for Offline {
    fn pull(&self, url: &str) -> Result<Chart> {
        Err(Diagnostic::error(format!("cannot pull {url}: in WebAssembly, towline has no network")))
    }
}

#[derive(clap::Args)]
struct Flags<P: Puller> {
    #[command(flatten)]
    release: ReleaseArgs,
    #[command(flatten)]
    extras: Extras,
    #[command(flatten)]
    puller: P,
}

pub(super) fn run<P: Puller>(host: &dyn Host, config: &Node) -> Result<Outcome> {
    let spec = Spec::of(config)?;
    let mut flags: Flags<P> = spec.flags(&OWN)?;
    let metadata = |field| config.at(&["metadata", field]).map(text).transpose();
    let name = spec.text("releaseName")?.or(metadata("name")?);
    let name = name.unwrap_or(RenderOptions::default().release_name);
    flags.release.namespace = flags.release.namespace.or(metadata("namespace")?);

    let (renderer, values) =
        (Renderer::new(chart(host, &spec, &flags.puller)?)?, values(host, &spec)?);
    let render = |host: &dyn Host| {
        let mut options = flags.release.options(host, &name)?;
        options.limits.stack_bytes = STACK_BYTES;
        let mut rendered = renderer.render(&values, &options)?;
        flags.extras.keep_in(&mut rendered);
        // Helm prints a line end after each, which belongs to a `|` text that comes last.
        let documents = rendered.documents().map(|it| objects_in(&it.template, it.text() + "\n"));
        let objects: Vec<_> =
            documents.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        Ok((objects, rendered.warnings))
    };
    let (objects, diagnostics) = match host.entropy() {
        Ok(_) => render(host)?,
        Err(lack) => unless_random(host, render, &lack)?,
    };
    Ok(Outcome { diagnostics, ..Outcome::of(Items::Generated(objects)) })
}

/// Without entropy, only a chart that gives the same for two seeds is safe to render.
fn unless_random<T: PartialEq>(
    host: &dyn Host,
    render: impl Fn(&dyn Host) -> Result<T>,
    lack: &Diagnostic,
) -> Result<T> {
    let now = host.now();
    let [first, second] =
        [0, 1].map(|byte| render(&MemoryHost { now, seed: [byte; 32], ..MemoryHost::default() }));
    if first == second {
        return first;
    }
    Err(Diagnostic::error("this chart generates random values")
        .with_note(lack.message())
        .with_help("give it those values, or a secret `spec.seed`; or use the native towline or a WASI runtime"))
}

fn chart(host: &dyn Host, spec: &Spec<'_>, puller: &impl Puller) -> Result<Chart> {
    const WAYS: &str = "give one of `chart` (a folder, a .tgz or oci://), `files` (its files by name) \
                        and `archive` (its .tgz in base64); in WebAssembly, one of the last two";
    match (spec.get("chart"), spec.get("files"), spec.get("archive")) {
        (Some(chart), None, None) => {
            let reference = text(chart)?;
            let found = match reference.starts_with("oci://") {
                true => puller.pull(&reference),
                false if host.kind(Path::new(&reference)).is_some() => {
                    load(host, Path::new(&reference))
                }
                false => load(host, Path::new(&reference)).map_err(|error| error.with_help(WAYS)),
            };
            found.map_err(|error| error.at(&chart.place, "for this chart"))
        }
        (None, Some(files), None) => {
            let files = as_map(files, "spec.files")?.entries().iter();
            let files = files.map(|entry| Ok(File::new(&entry.key, text(&entry.value)?)));
            Chart::from_files("spec.files", files.collect::<Result<Vec<_>>>()?)
        }
        (None, None, Some(archive)) => {
            let bytes = BASE64_STANDARD
                .decode(text(archive)?.replace(char::is_whitespace, ""))
                .map_err(|_| {
                    Diagnostic::error("`spec.archive` is not base64")
                        .at(&archive.place, "")
                        .with_help("paste what `base64 CHART.tgz` prints")
                })?;
            Chart::from_archive("spec.archive", &bytes)
        }
        (None, None, None) => Err(spec.missing("chart").with_help(WAYS)),
        (Some(second), ..) | (_, Some(second), _) => {
            Err(Diagnostic::error("the chart is given twice").at(&second.place, "").with_help(WAYS))
        }
    }
}

/// The files in their order, and then `values`.
fn values(host: &dyn Host, spec: &Spec<'_>) -> Result<Values> {
    let mut values = Values::default();
    for file in spec.texts("valuesFiles")? {
        values.merge(&Values::from_yaml(&input::read_text(host, Path::new(&file))?)?);
    }
    if let Some(inline) = spec.get("values") {
        values.merge(&Values::from_json(&as_map(inline, "spec.values")?.to_json()));
    }
    Ok(values)
}
