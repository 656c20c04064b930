// Generated from towline_core::preview by `cargo xtask codegen`.

/**
 * There is no value if an error prevents it.
 */
export type Outcome<T> = { value: T | null, problems: Array<Problem>, };

/**
 * An error, a warning or a note. It is a finding of `towline check` if it has a rule.
 */
export type Problem = { severity: Severity, rule: string | null, message: string, help: string | null, notes: Array<string>,
/**
 * The primary one comes first.
 */
locations: Array<Location>, };

export type Severity = "note" | "warning" | "error";

/**
 * A stretch of one line, with the text around it.
 */
export type Location = { file: string,
/**
 * From 1.
 */
line: number,
/**
 * From 0, in UTF-16 code units, as JavaScript counts.
 */
column: number, before: string, marked: string, after: string, label: string, };

export type Opened = { "kind": "chart" } | { "kind": "tunnel", text: string, } | { "kind": "values", text: string, } | { "kind": "manifests", text: string, };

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
 * Those of the map, or of the list's items.
 */
fields: Array<Field>, };

/**
 * Objects that go to one place, or are installed at one time.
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
 * Where a location that names `source` as its file has this text's first line.
 */
line: number, text: string, };

export type Change = {
/**
 * That of the manifest.
 */
id: string, status: Status, hunks: Array<Hunk>, };

export type Status = "added" | "removed" | "changed";

export type Hunk = {
/**
 * As in a unified diff: `@@ -1,4 +1,5 @@`.
 */
header: string, lines: Array<DiffLine>, };

export type DiffLine = { sign: "+" | "-" | " ",
/**
 * In the old text for a removed line, else in the new one.
 */
number: number, text: string, };

export type Inspection = {
/**
 * One for each tunnel.
 */
diagrams: Array<Diagram>,
/**
 * The gravest first.
 */
findings: Array<Problem>,
/**
 * The findings as `towline check` prints them.
 */
report: string, };

export type Diagram = { title: string,
/**
 * From the API server to the agents.
 */
parts: Array<DiagramElement>,
/**
 * The link after each part. The last one, if the server asks anything of the API server, leads back there.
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
 * Whether the manifests show it.
 */
isPresent: boolean, mark: Mark | null, };

export type DiagramId = "api-server" | "egress" | "frontend" | "listen" | "server" | "route" | "service" | "dial" | "agents" | "review";

/**
 * The gravest error or warning that concerns an element.
 */
export type Mark = { severity: Severity,
/**
 * Its index among the findings.
 */
finding: number,
/**
 * Its rule. Where a finding concerns several elements, only one of them names it.
 */
text: string | null, };

export type TunnelView = {
/**
 * What goes to the control plane, and what goes into the cluster.
 */
groups: Array<Group>,
/**
 * What `towline render` prints.
 */
text: string,
/**
 * Of both ends, and of the injected API server if there is one.
 */
inspection: Inspection, injection: Injection | null,
/**
 * There is none where `towline build` would make none.
 */
chart: Archive | null, };

export type Injection = {
/**
 * What `towline inject` prints.
 */
text: string, changes: Array<Change>, };

export type Archive = { fileName: string, digest: string, };

/**
 * What `helm template` takes besides the chart. An empty text means Helm's default.
 */
export type Release = {
/**
 * In YAML.
 */
values: string, name: string, namespace: string, kubeVersion: string, };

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
 * Since the last render that succeeded.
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
