//! What a source says of a column beside its type: its alias, and the domain of its values.

use arrow_schema::Field;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The key of the field metadata that carries it from reader to writer.
const METADATA_KEY: &str = "ogrcut:description";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnDescription {
    pub alias: Option<String>,
    pub title: Option<String>,
    pub comment: Option<String>,
    pub mime_type: Option<String>,
    pub domain: Option<Domain>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Domain {
    pub name: String,
    pub rules: Vec<DomainRule>,
}

/// As GeoPackage's schema extension has it: one code of an `enum`, a `range` or a `glob`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DomainRule {
    pub kind: String,
    pub value: Option<String>,
    /// As text, since an end may be infinite.
    pub min: Option<String>,
    pub min_is_inclusive: Option<bool>,
    pub max: Option<String>,
    pub max_is_inclusive: Option<bool>,
    pub meaning: Option<String>,
}

impl ColumnDescription {
    pub fn of(field: &Field) -> Option<Self> {
        serde_json::from_str(field.metadata().get(METADATA_KEY)?).ok()
    }

    pub fn attach_to(&self, field: &mut Field) {
        if *self != Self::default() {
            field.metadata_mut().insert(METADATA_KEY.to_string(), json!(self).to_string());
        }
    }
}
