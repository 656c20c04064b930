//! Each schema, in each draft, takes and refuses the same values as in Helm.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use towline_chart::{Schema, Step};
use towline_diagnostic::Source;
use towline_testkit::Tool;

use super::chart;

const DRAFTS: [&str; 5] = [
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-06/schema#",
    "https://json-schema.org/draft-07/schema",
    "https://json-schema.org/draft/2019-09/schema",
    "http://json-schema.org/schema#",
];

/// The positions of the values that are refused, or `None` if the schema is.
type Refused = Option<BTreeSet<usize>>;

fn lines(text: &str) -> Vec<Value> {
    let lines = text.lines().filter(|line| !line.is_empty());
    lines.map(|line| serde_json::from_str(line).expect(line)).collect()
}

/// One run, with a subchart for each schema. Helm names every subchart and every value at fault.
fn refused_by_helm(schemas: &[Value], values: &Value) -> Vec<Refused> {
    let folder = chart(&[]);
    for (number, schema) in schemas.iter().enumerate() {
        let file = |name: &str| format!("charts/case{number}/{name}");
        folder.write(file("Chart.yaml"), format!("name: case{number}\nversion: 1.0.0\n"));
        folder.write(file("values.schema.json"), schema.to_string());
        folder.write(file("values.yaml"), values.to_string());
    }
    let report = Tool::HELM.cmd().dir(&folder).words("template .").refused();
    let mut said: BTreeMap<usize, &str> = BTreeMap::new();
    for section in report.split("case").skip(1) {
        if let Some((Ok(number), text)) = section.split_once(":\n").map(|(n, it)| (n.parse(), it)) {
            said.insert(number, text);
        }
    }
    let refused = |number: usize| match said.get(&number) {
        Some(text) if !text.starts_with("- at '") => None,
        text => {
            let paths = text.into_iter().flat_map(|text| text.split("- at '/all/").skip(1));
            Some(
                paths
                    .map(|path| path.split(['/', '\'']).next().unwrap().parse().unwrap())
                    .collect(),
            )
        }
    };
    (0..schemas.len()).map(refused).collect()
}

fn refused_by_us(schema: &Value, values: &Value) -> Refused {
    let schema = Schema::compile(&Source::new("schema", schema.to_string())).ok()?;
    let violations = schema.validate(values).unwrap().into_iter();
    let position = |path: &[Step]| match path {
        [_, Step::Index(position), ..] => *position,
        _ => panic!("{path:?} is none of the values"),
    };
    Some(violations.map(|violation| position(&violation.path)).collect())
}

/// A schema can refer to itself as `#/definitions/it`.
fn assert_same_verdicts(drafts: &[&str], schemas: &[Value], values: &[Value]) {
    let wrapped = |draft: &str, schema: &Value| {
        // An alternative is named with its path even where Helm would name only a key.
        let each = json!({"anyOf": [{"$ref": "#/definitions/it"}]});
        json!({"$schema": draft, "properties": {"all": {"items": each}}, "definitions": {"it": schema}})
    };
    let in_each_draft = |schema| drafts.iter().map(move |draft| wrapped(draft, schema));
    let schemas: Vec<Value> = schemas.iter().flat_map(in_each_draft).collect();
    let all = json!({"all": values});
    let verdicts = refused_by_helm(&schemas, &all);
    assert!(
        verdicts.iter().flatten().any(|refused| !refused.is_empty()),
        "Helm's report is misread"
    );

    let difference = |(schema, helm): (&Value, Refused)| {
        let case = format!("{} {}", schema["$schema"], schema["definitions"]["it"]);
        match (helm, refused_by_us(schema, &all)) {
            (helm, ours) if helm == ours => None,
            (Some(helm), Some(ours)) => {
                let differing = helm.symmetric_difference(&ours).map(|at| values[*at].clone());
                Some(format!("{case} differs on {}", differing.collect::<Value>()))
            }
            (helm, _) => Some(format!("{case} is a schema for Helm: {}", helm.is_some())),
        }
    };
    let differences: Vec<String> = schemas.iter().zip(verdicts).filter_map(difference).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
#[ignore = "needs helm"]
fn each_keyword_judges_as_in_helm() {
    let values = lines(include_str!("values.jsonl"));
    assert_same_verdicts(&DRAFTS, &lines(include_str!("keywords.jsonl")), &values);
}

#[test]
#[ignore = "needs helm"]
fn references_lead_where_they_do_in_helm() {
    let values = lines(include_str!("values.jsonl"));
    assert_same_verdicts(&DRAFTS, &lines(include_str!("references.jsonl")), &values);
}

#[test]
#[ignore = "needs helm"]
fn a_schema_is_malformed_where_helm_says_so() {
    assert_same_verdicts(&DRAFTS, &lines(include_str!("malformed.jsonl")), &[json!(1), json!({})]);
}

#[test]
#[ignore = "needs helm"]
fn each_format_takes_what_it_does_in_helm() {
    const FORMATS: &str = "date date-time duration email hostname idn-email idn-hostname int32 ipv4 \
        ipv6 iri iri-reference json-pointer period regex relative-json-pointer semver time uri \
        uri-reference uri-template uuid";
    let schemas: Vec<Value> = FORMATS.split(' ').map(|name| json!({"format": name})).collect();
    let texts =
        include_str!("texts.txt").split_whitespace().chain(["", " ", "a b", "http://a/b c"]);
    assert_same_verdicts(&DRAFTS[2..4], &schemas, &texts.map(Value::from).collect::<Vec<_>>());
}
