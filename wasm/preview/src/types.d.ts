// Generated from towline_core::preview by `cargo xtask codegen`.

/**
 * A result and its diagnostics. The value is null if an error prevented it.
 */
export type Outcome<T> = { value: T | null, problems: Array<Problem>, };

/**
 * An error, a warning or a note. It is a finding of `check` or `lint` if it has a rule.
 */
export type Problem = { severity: Severity, rule: string | null, message: string, help: string | null, notes: Array<string>,
/**
 * The primary one comes first.
 */
locations: Array<Location>, };

export type Severity = "note" | "warning" | "error";

/**
 * A span within one line, with the text around it.
 */
export type Location = { file: string,
/**
 * 1-based.
 */
line: number,
/**
 * 0-based, in UTF-16 code units, as JavaScript counts.
 */
column: number, before: string, marked: string, after: string, label: string, };

/**
 * What a file or folder contains.
 */
export type Opened = { "kind": "chart" } | { "kind": "tunnel", text: string, } | { "kind": "values", text: string, } | { "kind": "manifests", text: string,
/**
 * Values can have an `apiVersion` and a `kind` too, but manifests have more.
 */
mayBeValues: boolean, };

export type Field = { name: string,
/**
 * Its type and default, in a few words.
 */
summary: string, description: string,
/**
 * Values to offer, as YAML.
 */
choices: Array<string>, isMap: boolean,
/**
 * The fields of the map, or of the list's items.
 */
fields: Array<Field>, };

/**
 * Objects that are installed in the same cluster or at the same time.
 */
export type Group = { title: string, objects: Array<Manifest>, };

/**
 * One YAML document.
 */
export type Manifest = {
/**
 * Its kind and name, made unique within one result.
 */
id: string, kind: string, name: string,
/**
 * The template or file that it comes from.
 */
source: string,
/**
 * The line of `source` on which this text starts.
 */
line: number, text: string, };

export type Change = {
/**
 * The manifest's id.
 */
id: string, status: Status, hunks: Array<Hunk>, };

export type Status = "added" | "removed" | "changed";

/**
 * Changed lines that are close to each other, with the lines around them.
 */
export type Hunk = {
/**
 * As in a unified diff: `@@ -1,4 +1,5 @@`.
 */
header: string,
/**
 * In the order of the texts.
 */
lines: Array<DiffLine>, };

/**
 * A line of a hunk.
 */
export type DiffLine = {
/**
 * Whether it was added, removed or kept.
 */
sign: "+" | "-" | " ",
/**
 * The line number in the old text for a removed line, otherwise in the new text.
 * It is 0 in a comparison of fields.
 */
number: number,
/**
 * Without its line break.
 */
text: string, };

export type Inspection = {
/**
 * One for each tunnel.
 */
diagrams: Array<Diagram>,
/**
 * Sorted by severity, highest first.
 */
findings: Array<Problem>,
/**
 * The findings as `towline check` prints them.
 */
report: string, };

export type Diagram = {
/**
 * No two in one result are equal.
 */
title: string,
/**
 * From the API server to the agents.
 */
parts: Array<DiagramElement>,
/**
 * The link after each part. If the server calls the API server, the last link leads back to it.
 */
links: Array<DiagramElement>, };

/**
 * A part or a link.
 */
export type DiagramElement = { id: DiagramId, title: string,
/**
 * The name of its object, or its address.
 */
name: string | null, facts: Array<string>,
/**
 * Whether it is in the manifests.
 */
isPresent: boolean, mark: Mark | null, };

export type DiagramId = "api-server" | "egress" | "frontend" | "listen" | "server" | "route" | "service" | "dial" | "agents" | "review";

/**
 * The most severe error or warning that affects an element.
 */
export type Mark = { severity: Severity,
/**
 * Its index among the findings.
 */
finding: number,
/**
 * The rule id. If a finding affects several elements, only one shows the id.
 */
text: string | null, };

export type TunnelView = {
/**
 * The names of all Tunnels in the input.
 */
names: Array<string>,
/**
 * The objects for the control plane, and those for the cluster.
 */
groups: Array<Group>,
/**
 * What `towline render` prints.
 */
text: string,
/**
 * The findings for both ends, and for the injected API server if there is one.
 */
inspection: Inspection, injection: Injection | null,
/**
 * Null if `towline build` would not produce a chart.
 */
chart: Archive | null, };

export type Injection = {
/**
 * What `towline inject` prints.
 */
text: string,
/**
 * The same, split into objects.
 */
objects: Array<Manifest>, changes: Array<Change>, };

export type Archive = { fileName: string,
/**
 * The digest of the .tgz.
 */
digest: string,
/**
 * The digest of its OCI manifest, which `towline build` prints.
 */
manifestDigest: string, };

/**
 * Chooses among several Tunnels or API servers.
 */
export type TunnelOptions = {
/**
 * As with `--name`. If no Tunnel has this name, the first one is used.
 */
name: string,
/**
 * As with `--target`.
 */
target: string, };

/**
 * The inputs of `helm template`, other than the chart. An empty string means Helm's default.
 */
export type Release = {
/**
 * In YAML.
 */
values: string, name: string, namespace: string, kubeVersion: string,
/**
 * The version of Helm to reproduce: 3.19, 4.2.0 or 4.2.4.
 */
helmVersion?: string,
/**
 * Separated by commas.
 */
apiVersions?: string, isUpgrade?: boolean, skipSchemaValidation?: boolean,
/**
 * As with `--seed`.
 */
seed?: string, };

export type ChartSummary = { name: string, version: string, description: string,
/**
 * The text of its values.yaml.
 */
defaults: string, fields: Array<Field>,
/**
 * Helm's defaults, and values to start from.
 */
release: Release, };

export type ChartView = {
/**
 * The release's own objects, hooks, and CRDs.
 */
groups: Array<Group>,
/**
 * What `helm template --include-crds` prints.
 */
text: string,
/**
 * The changes since the last successful render.
 */
changes: Array<Change>,
/**
 * The same, as a unified diff.
 */
patch: string, images: Array<Image>, };

export type Image = { reference: string,
/**
 * Where it was found.
 */
uses: Array<string>, };

/**
 * The objects that differ between two renders.
 */
export type Difference = { changes: Array<Change>,
/**
 * The same, for a terminal or a file.
 */
text: string, };

/**
 * The index of an attachment.
 */
export type Served = { opened: Opened, chart: Listing | null, compared: Listing | null, release: Release, flags: ValueFlags,
/**
 * The files and URLs that the flags and the schemas name.
 */
valueFiles: Array<ListedFile>, };

/**
 * A chart's archive, or its folder.
 */
export type Listing = { path: string, files: Array<ListedFile>, };

/**
 * A file, and the range of bytes that holds it.
 */
export type ListedFile = { path: string, start: number, end: number, };

/**
 * The value flags of `towline template`, by their names.
 */
export type ValueFlags = { values: Array<string>, set: Array<string>, "set-string": Array<string>, "set-json": Array<string>, "set-file": Array<string>, "set-literal": Array<string>, };

/**
 * All that the user can change about a chart.
 */
export type ChartInput = { release: Release,
/**
 * The new text of each edited file, by its id.
 */
edits: Record<string, string>, };

/**
 * The ids of the files that the page can show. An id is the file's name in messages.
 */
export type FileIndex = {
/**
 * The start of the ids of the chart's own files.
 */
origin: string, chart: Array<string>,
/**
 * The files of `--values`.
 */
values: Array<string>, };

export type RenderedObjects = {
/**
 * The release's own objects, and the hooks.
 */
groups: Array<Group>,
/**
 * Null if the caller has them already.
 */
crds: Group | null, crdsKey: string, };

/**
 * The result of `towline lint`.
 */
export type LintFindings = { findings: Array<Problem>,
/**
 * What the command prints.
 */
report: string, };

/**
 * A chart's archive.
 */
export type PackagedChart = { fileName: string, base64: string,
/**
 * Values to start from.
 */
values: string, };

/**
 * Where a line of a rendered object came from.
 */
export type LineOrigin = {
/**
 * The path of the field that the line is part of.
 */
field: string | null,
/**
 * The text that wrote it, followed by the actions that included that text. Their labels name the helpers.
 */
templates: Array<Location>, values: Array<ValueOrigin>, };

/**
 * A value behind a line.
 */
export type ValueOrigin = {
/**
 * Where a user would set it.
 */
path: string,
/**
 * Where the template read it. For a global, that is below a subchart.
 */
readAs: string,
/**
 * Whether it only decided that the line was written.
 */
isCondition: boolean,
/**
 * The start of the value as JSON, if it is set.
 */
value: string | null, location: Location | null, };

/**
 * The fields that a value reaches.
 */
export type Reach = { path: string, objects: Array<ReachedObject>, };

export type ReachedObject = {
/**
 * The manifest's id.
 */
id: string,
/**
 * Whether the value decides that the object exists. `fields` then has only those that also contain it.
 */
isWhole: boolean, fields: Array<ReachedField>, };

export type ReachedField = { path: string, line: number, };

/**
 * The typed values, with one more key.
 */
export type Override = { text: string,
/**
 * Where its value is.
 */
location: Location | null, };
