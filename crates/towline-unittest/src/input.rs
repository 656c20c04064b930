//! The values and options that a test renders with.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use towline_chart::{
    ClusterCapabilities, FileOptions, KubeVersion, RenderFailure, RenderOptions, Values,
};
use towline_core::Host;
use towline_core::input::read_text;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_native::NativeHost;
use towline_yaml::{Node, look_alike};

use crate::worker::Job;
use crate::{Map, Request, Value};

pub(crate) struct Input<'a> {
    pub(crate) job: &'a Job<'a>,
    pub(crate) values: Values,
    pub(crate) options: RenderOptions,
}

impl<'a> Input<'a> {
    pub(crate) fn new(request: &Request, job: &'a Job<'a>, values: &Value) -> Result<Self> {
        let json = values.to_json().map_err(|key| {
            Diagnostic::error(format!("the key {key} in the values is not a string"))
                .with_help("put it in quotes")
        })?;
        let settings = &job.test.settings;
        let or = |own: &str, default: &str| if own.is_empty() { default } else { own }.to_owned();
        let options = RenderOptions {
            release_name: or(&settings.release_name, "RELEASE-NAME"),
            namespace: or(&settings.namespace, "NAMESPACE"),
            is_upgrade: settings.is_upgrade,
            capabilities: Some(ClusterCapabilities {
                kube_version: kube_version(&job.kube_version),
                api_versions: settings.api_versions.clone().unwrap_or_default(),
            }),
            lookup: (!settings.cluster.is_empty()).then(|| Arc::new(settings.cluster.clone()) as _),
            skip_schema_validation: request.skips_schema_validation,
            now: NativeHost.now(),
            seed: job.seed,
            limits: NativeHost.render_limits(),
            ..RenderOptions::default()
        };
        Ok(Self { job, values: Values::from_json(&json), options })
    }

    pub(crate) fn with_files<T>(&self, render: impl FnOnce(&FileOptions<'_>) -> T) -> T {
        let settings = &self.job.test.settings;
        render(&FileOptions {
            selects: &|path| self.job.suite.selection.selects(path),
            revision: settings.revision,
            is_install: !settings.is_upgrade,
            chart_version: &settings.chart_version,
            app_version: &settings.app_version,
        })
    }

    /// The default name is not valid, and is not checked.
    pub(crate) fn check_release_name(&self) -> Result<(), RenderFailure> {
        const HELM_MESSAGE: &str = "invalid release name, must match regex \
            ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$ and the length must not be longer than 53";
        let name = &self.job.test.settings.release_name;
        let checked =
            if name.is_empty() { Ok(()) } else { RenderOptions::check_release_name(name) };
        checked.map_err(|error| RenderFailure {
            helm_message: HELM_MESSAGE.to_owned(),
            ..error.into()
        })
    }
}

/// The values files that one thread has read.
#[derive(Default)]
pub(crate) struct ValuesFiles(HashMap<PathBuf, Result<Value>>);

impl ValuesFiles {
    /// Merges a test's values files, and then its `set`.
    pub(crate) fn merge(&mut self, job: &Job<'_>) -> Result<Value> {
        let (settings, route) = (&job.test.settings, &job.suite.selection.route);
        let mut merged = Value::Map(Map::default());
        for (file, place) in &settings.values_files {
            let read = || read_values(&read_text(&NativeHost, file)?);
            let values = self.0.entry(file.clone()).or_insert_with(read).clone();
            let named =
                |error| place.iter().fold(error, |error: Diagnostic, place| error.at(place, ""));
            merged.merge(scoped(values.map_err(named)?, route));
        }
        let mut skipped = 0;
        for assignment in &settings.assignments {
            merged.merge(scoped(assignment.values(&mut skipped)?, route));
        }
        Ok(merged)
    }
}

pub(crate) fn kube_version([major, minor]: &[String; 2]) -> KubeVersion {
    KubeVersion::of_cluster(&format!("v{major}.{minor}.0"), major, minor)
}

/// Reads the first document of a values file.
pub(crate) fn read_values(source: &Source) -> Result<Value> {
    towline_yaml::check_size(source)?;
    let first = Node::documents(source, 0..source.text().len())
        .next()
        .transpose()
        .map_err(look_alike::explain)?;
    first.map_or(Ok(Value::Map(Map::default())), |node| {
        Value::from_root(&node).map_err(look_alike::explain)
    })
}

/// Moves the values of a subchart's test below that subchart's name. Its globals also go to each chart above it.
fn scoped(values: Value, route: &[String]) -> Value {
    route.iter().skip(1).rev().fold(values, |inner, name| {
        let global = inner.get("global").cloned();
        let mut outer = Value::entry(name, inner);
        global.into_iter().for_each(|global| outer.merge(Value::entry("global", global)));
        outer
    })
}
