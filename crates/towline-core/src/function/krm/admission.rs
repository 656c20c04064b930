//! The function's configs, applied to one object at a time as an API server admits it.
//!
//! A filter may default to the only workload in its input. Here every object arrives alone, so a config must say
//! which objects it is for.

use std::slice;

use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result, Severity, Source};
use towline_konnectivity::kamaji::{NAME_LABEL, Tenant};
use towline_konnectivity::tunnel::{Detected, KubernetesVersion, TunnelDocument};
use towline_konnectivity::{Invalid, Tunnel};
use towline_manifest::{ApiServer, Manifests, Object};
use towline_yaml::Node;

use super::filters::Placement;
use super::spec::{Spec, annotation_choice};
use super::{kind, tunnel};
use crate::MemoryHost;
use crate::filter::{Filter, Filtered, Inject, Target, has_control_plane};
use crate::images::Relocate;

/// Stands in for `kubernetesVersion: auto` until there is an API server to read the version from.
const ASSUMED_VERSION: KubernetesVersion = KubernetesVersion { minor: 34 };

/// The validated configs of an admission webhook.
///
/// They apply in the order of these fields, because a Tunnel reads the replica count that a Placement may set, and
/// adds an image that a Relocation may move. In any other order, a second pass could change the result.
#[derive(Debug, Default)]
pub struct Mutations {
    placements: Vec<Placement>,
    tunnels: Vec<TunnelInjection>,
    relocation: Option<Relocate>,
}

/// An object after the [`Mutations`] that select it.
#[derive(Debug)]
pub struct Mutated {
    /// The new object. It equals the old one if that was up to date.
    pub object: Value,
    /// The warnings of the configs that changed it.
    pub warnings: Vec<Diagnostic>,
}

impl Mutations {
    /// Reads and validates the configs in these files. Reports the errors of all of them.
    pub fn read(sources: &[Source]) -> Result<Self, Invalid> {
        let (mut mutations, mut errors) = (Self::default(), Vec::new());
        for source in sources {
            for config in configs(source)? {
                errors.extend(
                    mutations.add(&config).err().into_iter().flat_map(Invalid::into_errors),
                );
            }
        }
        if errors.is_empty() { Ok(mutations) } else { Err(errors.into_iter().collect()) }
    }

    /// Returns the number of configs.
    pub fn count(&self) -> usize {
        self.placements.len() + self.tunnels.len() + usize::from(self.relocation.is_some())
    }

    fn add(&mut self, config: &Node) -> Result<(), Invalid> {
        let at_kind = |error: Diagnostic| error.at(&config.get("kind").unwrap_or(config).place, "");
        match kind(config)? {
            "Placement" => self.placements.push(placement(config)?),
            "Tunnel" => self.tunnels.push(TunnelInjection::read(config)?),
            "Relocation" if self.relocation.is_some() => {
                let error = Diagnostic::error("a webhook can have only one Relocation")
                    .with_note("each would move the other's images again on every write");
                return Err(at_kind(error).with_help("remove one of them").into());
            }
            "Relocation" => {
                let relocation: Relocate = Spec::of(config)?.read(&[])?;
                // With no files, this only validates the fields.
                relocation.apply(&[]).map_err(at_kind)?;
                self.relocation = Some(relocation);
            }
            other => {
                let error = Diagnostic::error(format!("a webhook cannot apply a {other}"));
                return Err(at_kind(error)
                    .with_help("use a Placement, a Relocation or a Tunnel")
                    .into());
            }
        }
        Ok(())
    }

    /// Applies every config that selects the object. Fails if any of them cannot be applied.
    pub fn apply(&self, value: &Value) -> Result<Mutated, Invalid> {
        let file = Manifests::from_value("the object", value);
        if let Some(error) = file.errors.first() {
            return Err(error.clone().into());
        }
        let mut edit = Edit { file, text: None, warnings: Vec::new() };
        // A controller replaces a child that differs from its template, so it would create ReplicaSets without end.
        // It does not compare its Pods, whose images can therefore be moved.
        let is_child = edit.is(Object::is_owned_by_workload);
        let is_pod = edit.is(|object| object.kind() == "Pod");
        if is_child && !is_pod || edit.is(|object| object.annotation(MIRROR_POD).is_some()) {
            return Ok(Mutated { object: value.clone(), warnings: Vec::new() });
        }
        for placement in &self.placements {
            let selects = |object: &Object| match placement {
                Placement::Convert(it) => Tenant::of(object).is_some() && it.target.matches(object),
                _ => placement.target().selects(object),
            };
            if edit.is(selects) {
                edit.run(|files| Ok(placement.filter().apply(files)?))?;
            }
        }
        let selects = |tunnel: &&TunnelInjection| !is_child && tunnel.selects(&edit.file);
        match self.tunnels.iter().filter(selects).collect::<Vec<_>>()[..] {
            [] => {}
            [tunnel] => edit.run(|files| tunnel.apply(files))?,
            [first, second, ..] => return Err(first.conflict_with(second).into()),
        }
        if let Some(relocation) = &self.relocation {
            edit.run(|files| Ok(relocation.apply(files)?))?;
        }
        edit.finish(value)
    }

    /// Whether a Placement pauses the workload with this identity. Its `scale` subresource shows no labels, so only
    /// a Placement without a selector can tell.
    pub fn pauses(&self, kind: &str, namespace: &str, name: &str) -> bool {
        let workload = serde_json::json!({
            "kind": kind,
            "metadata": {"name": name, "namespace": namespace},
            "spec": {"template": {"spec": {"containers": [{}]}}},
        });
        let file = Manifests::from_value("the workload", &workload);
        let selects = |target: &Target| {
            target.selector.is_none() && file.objects.iter().any(|it| target.selects(it))
        };
        let last = self.placements.iter().rfind(|placement| {
            matches!(placement, Placement::Pause(_) | Placement::Resume(_))
                && selects(placement.target())
        });
        matches!(last, Some(Placement::Pause(_)))
    }
}

/// Marks the copy of a static pod, which has no effect on the pod itself.
const MIRROR_POD: &str = "kubernetes.io/config.mirror";

/// Returns the documents of a file, with each `List` replaced by its items.
fn configs(source: &Source) -> Result<Vec<Node>> {
    let mut documents = towline_yaml::parse(source)?;
    documents.retain(|document| !document.is_null());
    if documents.is_empty() {
        return Err(Diagnostic::error(format!("{} contains no config", source.name()))
            .with_help("write a Placement, a Relocation or a Tunnel in it"));
    }
    let flatten = |document: Node| match document.get("kind").and_then(Node::as_str) {
        Some("List") => document.get("items").map_or(&[][..], Node::items).to_vec(),
        _ => vec![document],
    };
    Ok(documents.into_iter().flat_map(flatten).collect())
}

fn placement(config: &Node) -> Result<Placement> {
    let (spec, placement) = (Spec::of(config)?, Placement::read(config)?);
    if spec.boolean("policy")? {
        return Err(spec
            .invalid("policy", "a webhook changes the workload itself, and needs no policy")
            .with_help("remove it"));
    }
    // Converting a Kamaji control plane changes only fields of that object.
    let kind = placement.target().name.as_ref().and_then(|name| name.split_once('/'));
    let is_for_kamaji = kind.is_some_and(|(kind, _)| {
        let kind = kind.trim_end_matches('s');
        ["TenantControlPlane", "KamajiControlPlane"].iter().any(|it| it.eq_ignore_ascii_case(kind))
    });
    if matches!(placement, Placement::Convert(_)) && !is_for_kamaji {
        return Err(spec
            .invalid("action", "a webhook cannot change the kind of an object")
            .with_help("run `towline convert` on the workload's manifest; for Kamaji, use `name: tenantcontrolplane/NAME`"));
    }
    if placement.target().name.is_none() && placement.target().selector.is_none() {
        return Err(spec
            .missing("name")
            .with_note("without it, the webhook would change every workload that it is sent")
            .with_help("select workloads with `name` or `selector`"));
    }
    Ok(placement)
}

/// A Tunnel, and the API server that it is for.
#[derive(Debug)]
struct TunnelInjection {
    document: TunnelDocument,
    /// `None` if its Kubernetes version is that of each API server.
    validated: Option<Tunnel>,
    inject: Inject,
    namespace: Option<String>,
}

impl TunnelInjection {
    fn read(config: &Node) -> Result<Self, Invalid> {
        annotation_choice(config, tunnel::OUTPUT, &["inject"])?;
        let (document, inject) = (TunnelDocument::new(config.clone())?, tunnel::inject(config)?);
        let detected = Detected { kubernetes: Some(ASSUMED_VERSION), ..Detected::default() };
        let assumed = document.validate(&detected)?;
        let server = assumed.server();
        let error =
            |message, help| Diagnostic::error(message).at(document.place(), "").with_help(help);
        if server.placement.host_dir().is_some() {
            let help = "use `server.placement: Sidecar`, or run `towline inject` on the host";
            return Err(error("a webhook cannot edit a static pod", help).into());
        }
        if inject.target.is_none() && server.namespace.is_none() {
            let help =
                "set `server.namespace`, or the annotation `towline.dev/target: NAMESPACE/NAME`";
            return Err(error("this Tunnel does not say which API server it is for", help).into());
        }
        let validated = document.validate(&Detected::default()).ok();
        Ok(Self { namespace: server.namespace.clone(), document, validated, inject })
    }

    fn selects(&self, file: &Manifests) -> bool {
        // Kamaji's Deployment has the name of its control plane, and gets the tunnel from that.
        let own =
            file.objects.first().filter(|it| it.label(NAME_LABEL).is_none() || it.pod().is_none());
        let Some(object) = own else { return false };
        let in_namespace =
            self.namespace.as_deref().is_none_or(|it| object.namespace() == Some(it));
        let Some(target) = &self.inject.target else {
            return in_namespace && has_control_plane(file);
        };
        let name = target.split_once(':').map_or(&**target, |(name, _container)| name);
        let names_namespace =
            name.split_once('/').is_some_and(|it| object.namespace() == Some(it.0));
        // A named workload without an API server is selected too, so that its writer gets a warning.
        let is_named =
            object.matches_name(name) && (object.pod().is_some() || has_control_plane(file));
        (in_namespace || names_namespace)
            && (is_named || ApiServer::all_in(object).any(|it| it.container.name() == target))
    }

    fn apply(&self, files: &[Manifests]) -> Result<Filtered, Invalid> {
        self.inject.edit(
            &MemoryHost::default(),
            &self.document,
            self.validated.as_ref(),
            files,
            false,
        )
    }

    fn conflict_with(&self, other: &Self) -> Diagnostic {
        let (first, second) = (self.document.name(), other.document.name());
        Diagnostic::error(format!("the Tunnels {first} and {second} both select it"))
            .with_help(format!("annotate each with its own `{}`", tunnel::TARGET))
    }
}

/// One object on its way through the filters.
struct Edit {
    file: Manifests,
    /// The output of the last filter, if it differs from `file`. It is parsed only if another filter needs it.
    text: Option<String>,
    warnings: Vec<Diagnostic>,
}

impl Edit {
    /// Tests the object. No filter changes what configs select by, so any revision of it will do.
    fn is(&self, test: impl FnOnce(&Object) -> bool) -> bool {
        self.file.objects.first().is_some_and(test)
    }

    fn run(
        &mut self,
        filter: impl FnOnce(&[Manifests]) -> Result<Filtered, Invalid>,
    ) -> Result<(), Invalid> {
        if let Some(text) = self.text.take() {
            self.file = self.file.reread(text);
        }
        let Filtered { texts, diagnostics, .. } = filter(slice::from_ref(&self.file))?;
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Err(diagnostics.into_iter().filter(Diagnostic::is_error).collect());
        }
        // Each object is one line. Any further lines are objects that `inject` adds, which a webhook cannot create.
        let line = texts.first().and_then(|text| text.lines().next());
        if let Some(line) = line.filter(|line| *line != self.file.source.text()) {
            self.text = Some(line.to_owned());
            self.warnings
                .extend(diagnostics.into_iter().filter(|it| it.severity() == Severity::Warning));
        }
        Ok(())
    }

    fn finish(self, original: &Value) -> Result<Mutated, Invalid> {
        let text = self.text.as_deref().unwrap_or(self.file.source.text());
        let object: Value = serde_json::from_str(text)
            .map_err(|error| Diagnostic::error(format!("the result is not JSON: {error}")))?;
        if object["kind"] != original["kind"] {
            return Err(Diagnostic::error("a webhook cannot change the kind of an object").into());
        }
        Ok(Mutated { object, warnings: self.warnings })
    }
}
