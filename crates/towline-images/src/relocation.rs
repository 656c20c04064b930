use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Prefix;

/// Stands for the mirror in a setting's value. No reference can hold a brace.
pub(crate) const PLACEHOLDER: &str = "{prefix}";

/// Deeper than any chart's values, and shallow enough to write out.
pub(crate) const MAX_PATH_LENGTH: usize = 32;

/// How to point a chart at any mirror. Its values are made of image names alone, so it holds no secret of the user's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Relocation {
    pub(crate) settings: Vec<Setting>,
    /// The images that are still named somewhere as they were, with all settings made.
    pub unreached: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Setting {
    pub(crate) path: Vec<String>,
    /// `None` for a switch that the chart wants turned on before it accepts other images.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) image: Option<String>,
}

impl Relocation {
    /// The values for one mirror.
    pub fn values(&self, prefix: &Prefix) -> Value {
        values(&self.settings, prefix)
    }

    /// The paths of the values that are no images, but that the chart asks for.
    pub fn switches(&self) -> impl Iterator<Item = String> {
        let switches = self.settings.iter().filter(|setting| setting.image.is_none());
        switches.map(|setting| setting.path.join(".").escape_debug().to_string())
    }
}

pub(crate) fn values(settings: &[Setting], prefix: &Prefix) -> Value {
    let mut root = Value::Object(Map::new());
    for setting in
        settings.iter().filter(|setting| (1..=MAX_PATH_LENGTH).contains(&setting.path.len()))
    {
        let place = setting.path.iter().fold(&mut root, |parent, key| {
            if !parent.is_object() {
                *parent = Value::Object(Map::new());
            }
            &mut parent[key]
        });
        *place = match &setting.image {
            Some(text) => text.replace(PLACEHOLDER, &prefix.to_string()).into(),
            None => true.into(),
        };
    }
    root
}
