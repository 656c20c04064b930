//! YAML for people and for Kubernetes, in the order of the value's fields.

use serde::Serialize;
use serde_saphyr::SerializerOptions;
use towline_diagnostic::{Diagnostic, Result};

/// One document. Text that YAML 1.1 would read as another type is quoted.
pub fn to_string(value: &impl Serialize) -> Result<String> {
    let mut options = SerializerOptions::default();
    options.compact_list_indent = true;
    // A flag or a key on one line can be found with grep.
    options.folded_wrap_chars = usize::MAX / 2;
    serde_saphyr::to_string_with_options(value, options)
        .map_err(|error| Diagnostic::error(format!("cannot write YAML: {error}")))
}

/// Several documents, with `---` between them.
pub fn to_stream(values: &[impl Serialize]) -> Result<String> {
    Ok(values.iter().map(to_string).collect::<Result<Vec<_>>>()?.join("---\n"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use towline_diagnostic::Source;

    use super::*;

    #[test]
    fn awkward_text_reads_back_as_the_same_text() {
        let long = "word ".repeat(60);
        let awkward = [
            "yes", "on", "n", "~", "", "1_000", "0644", "0o7", "0X1F", "1e3", "1.30", ".5", "+1",
            "<<", "- a", "a: b", "a #b", " a", "a\n", "a\n\n", "\n", " a\nb", "a\r\nb", "\t",
            "{{ x }}", "\u{85}", "\u{feff}", "\0", &long,
        ];
        for text in awkward {
            let value = json!({"list": [text, {text: text}], text: {"last": text}});
            let written = to_string(&value).unwrap();
            assert_eq!(
                crate::parse(&Source::new("f", &written)).unwrap()[0].to_json(),
                value,
                "{written}"
            );
        }
    }

    #[test]
    fn lists_are_indented_as_kubectl_does_it() {
        let written =
            to_stream(&[json!({"b": [{"c": ["--x=1"], "d": {}}], "a": []}), json!({"e": 1})])
                .unwrap();
        assert_eq!(written, "b:\n- c:\n  - --x=1\n  d: {}\na: []\n---\ne: 1\n");
    }
}
