//! Which subcharts are rendered, and with which values.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use towline_testkit::Folder;

use super::{CHART_YAML, assert_refused, assert_same, chart};
use crate::towline;

const SHOW: &str =
    "# {{ .Template.Name }} {{ include \"who\" . }} {{ keys .Subcharts | sortAlpha }}
# {{ toJson .Values }}\n# {{ toJson .Chart }}";

const DEPENDENCIES: &str = "dependencies:
- {name: db, version: ~1.0, condition: 'db.missing,db.enabled', tags: [back], import-values: [shared]}
- {name: db, version: 1.x, alias: second, tags: [back, extra], import-values: [{child: auth, parent: from.db}]}
- {name: lib, version: '*'}
- {name: old, version: 9.x, condition: old.enabled}
";

fn add_chart(folder: &Folder, path: &str, more_metadata: &str, values: &str) {
    let name = path.rsplit('/').next().unwrap();
    folder.write(format!("{path}/Chart.yaml"), CHART_YAML.replace("app", name) + more_metadata);
    folder.write(format!("{path}/values.yaml"), values);
    folder.write(format!("{path}/templates/show.yaml"), SHOW);
    folder.write(
        format!("{path}/templates/_who.tpl"),
        format!("{{{{ define \"who\" }}}}{name}{{{{ end }}}}"),
    );
}

#[test]
#[ignore = "needs helm"]
fn aliases_conditions_tags_imports_and_globals_work_as_in_helm() {
    let folder = chart(&[
        ("Chart.yaml", &format!("{CHART_YAML}{DEPENDENCIES}")),
        (
            "values.yaml",
            "global: {a: {b: {top: 1}}}\ndb: {auth: {user: null}}\nkept: mine\nnothing:",
        ),
        ("templates/show.yaml", SHOW),
    ]);
    let db_values = "auth: {user: u, port: 1}\nexports: {shared: {kept: theirs, new: 1}}\nglobal: {a: {b: {db: 2}}, c: 3}";
    let cache = "dependencies: [{name: cache, version: 1.0.0, condition: cache.enabled}]";
    add_chart(&folder, "charts/db", cache, db_values);
    add_chart(&folder, "charts/db/charts/cache", "", "enabled: true");
    add_chart(&folder, "charts/lib", "type: library", "");
    add_chart(&folder, "charts/old", "", "");
    add_chart(&folder, "charts/undeclared", "", "x: null");
    towline().dir(&folder).words("package charts/old -d charts").ok();
    std::fs::remove_dir_all(folder.join("charts/old")).unwrap();

    for set in [
        "unused=1",
        "tags.back=false",
        "tags.back=false,tags.extra=true,db.enabled=true",
        "db.enabled=no,second.cache.enabled=false,old.enabled=false",
        "db.auth=null,second.auth.port=null,global.a=null,kept=null,unknown=null",
        "global.c.d=1,db.global.a=2,db=null",
    ] {
        assert_same(&folder, &["--set", set]);
    }
    assert!(assert_refused(&folder, &["--set", "db=off"]).contains("db must be a map"));
}

/// Few keys, so that the layers often meet.
fn layer(random: &mut ChaCha8Rng, depth: usize) -> Value {
    let entry = |_| {
        let key = *["a", "b", "global", "global"].choose(random).unwrap();
        let is_map = depth > 0 && random.random_bool(0.7);
        let scalar =
            [json!(null), json!(random.random_range(0..100))].choose(random).unwrap().clone();
        (key, if is_map { layer(random, depth - 1) } else { scalar })
    };
    (0..3).map(entry).collect()
}

#[test]
#[ignore = "needs helm"]
fn random_layers_of_values_coalesce_as_in_helm() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let folder = chart(&[("templates/show.yaml", "# {{ toJson .Values }}")]);
    let mut given = json!({});
    for index in 0..60 {
        let mut with_inner = || {
            let mut values = layer(&mut random, 3);
            values["inner"] = layer(&mut random, 3);
            values
        };
        let path = format!("charts/outer{index}");
        let declared = ["", "dependencies: [{name: inner, version: 1.0.0}]"][index % 2];
        add_chart(&folder, &path, declared, &with_inner().to_string());
        given[format!("outer{index}")] = with_inner();
        add_chart(&folder, &format!("{path}/charts/inner"), "", &layer(&mut random, 3).to_string());
    }
    folder.write("given.json", given.to_string());
    assert_same(&folder, &["-f", "given.json"]);
}

#[test]
#[ignore = "needs helm"]
fn each_chart_is_held_against_its_own_schema() {
    let folder = chart(&[("given.yaml", "db:\n  prot: 1\n  port: '1'\n")]);
    add_chart(&folder, "charts/db", "", "port: 1");
    let schema = json!({"additionalProperties": false, "properties": {"port": {"type": "integer"}, "global": {}}});
    folder.write("charts/db/values.schema.json", schema.to_string());

    assert_same(&folder, &[]);
    assert_same(&folder, &["-f", "given.yaml", "--skip-schema-validation"]);
    let message = assert_refused(&folder, &["-f", "given.yaml"]);
    for part in ["given.yaml:3:3", "db.port: must be integer, not string", "did you mean `port`?"] {
        assert!(message.contains(part), "{message}");
    }
}
