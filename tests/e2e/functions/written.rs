//! The cases in `cases/`: a template a line. `! ` marks one that must be refused, `# ` a comment,
//! and `⏎` stands for a line end.

use super::oracle::{assert_helm_prints_the_same, assert_helm_refuses, refusal};

pub(super) const FILES: [&str; 6] = [
    include_str!("cases/syntax.txt"),
    include_str!("cases/evaluation.txt"),
    include_str!("cases/collections.txt"),
    include_str!("cases/text.txt"),
    include_str!("cases/dates.txt"),
    include_str!("cases/random.txt"),
];

fn cases() -> impl Iterator<Item = String> {
    let lines = FILES.iter().flat_map(|file| file.lines());
    lines
        .filter(|line| !line.is_empty() && !line.starts_with("# "))
        .map(|line| line.replace('⏎', "\n"))
}

#[test]
#[ignore = "needs helm"]
fn written_cases_print_what_helm_prints() {
    assert_helm_prints_the_same(
        &cases().filter(|case| !case.starts_with("! ")).collect::<Vec<_>>(),
    );
}

#[test]
#[ignore = "needs helm"]
fn written_faults_are_refused_as_by_helm() {
    let faults: Vec<String> =
        cases().filter_map(|case| Some(case.strip_prefix("! ")?.to_owned())).collect();
    let rendered: Vec<&String> = faults.iter().filter(|case| refusal(case).is_none()).collect();
    assert!(rendered.is_empty(), "we render {rendered:#?}");
    assert_helm_refuses(&faults);
}
