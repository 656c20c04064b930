//! Distinguishes kustomize patches from complete workloads. Patches are not applied.

use std::collections::HashSet;

use super::{Completeness, Item, file_name, list, text};

pub(super) fn mark(items: &mut [Item]) {
    let (mut files, mut targets) = (HashSet::new(), HashSet::new());
    let is_kustomization = |item: &&Item| {
        matches!(item.kind(), "Kustomization" | "Component")
            || file_name(item.object.place().source().name()).starts_with("kustomization.")
    };
    for root in items.iter().filter(is_kustomization).map(|item| item.object.node()) {
        let fields = ["patches", "patchesStrategicMerge", "patchesJson6902"];
        for patch in fields.iter().flat_map(|field| list(root, &[field])) {
            files.extend(patch.as_str().or(text(patch, "path")).map(file_name));
            targets.extend(patch.get("target").and_then(|target| text(target, "name")));
        }
    }
    let selecting = items.iter().filter(|item| has_selector(item));
    let selecting: HashSet<_> = selecting.map(|item| (item.kind(), item.object.name())).collect();
    let is_patch = |item: &Item| {
        let Some(pod) = item.object.pod() else { return false };
        let lacks_image = pod.containers().any(|it| it.image().is_none() && !it.name().is_empty());
        let is_repeated =
            !pod.path.is_empty() && selecting.contains(&(item.kind(), item.object.name()));
        pod.spec.get("containers").is_none()
            || !has_selector(item)
                && (lacks_image
                    || is_repeated
                    || item.kind().is_empty() && item.object.name().is_empty()
                    || files.contains(file_name(item.object.place().source().name())))
    };
    targets.extend(items.iter().filter(|item| is_patch(item)).filter_map(workload_name));
    let completeness = |item: &Item| match workload_name(item) {
        _ if is_patch(item) => Completeness::Patch,
        Some(name) if targets.contains(name) => Completeness::Patched,
        _ => Completeness::Complete,
    };
    let results: Vec<_> = items.iter().map(completeness).collect();
    items.iter_mut().zip(results).for_each(|(item, completeness)| item.completeness = completeness);
}

fn workload_name(item: &Item) -> Option<&str> {
    item.object.pod().map(|_| item.object.name()).filter(|name| !name.is_empty())
}

/// A complete Deployment, DaemonSet or StatefulSet has one.
fn has_selector(item: &Item) -> bool {
    item.object.at(&["spec", "selector"]).is_some()
}
