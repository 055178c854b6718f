//! What marks a column as geometry: GeoArrow's field metadata and GeoParquet's `geo` key.
//!
//! Readers turn every other marking into GeoArrow's, so the rest of the code knows only that one.

use std::collections::BTreeMap;

use arrow_schema::{DataType, Field, Schema};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::native;
use crate::crs::Crs;
use crate::error::{Fallible, within};
use ogrcut_kernel::{BaseType, Rect, TypeSet};

pub const EXTENSION_NAME: &str = "ARROW:extension:name";
const EXTENSION_METADATA: &str = "ARROW:extension:metadata";

/// The encoding of a geometry column, such as `wkb` or `polygon`; `None` for an attribute.
pub fn encoding(field: &Field) -> Option<&str> {
    let name = field.metadata().get(EXTENSION_NAME)?;
    name.strip_prefix("geoarrow.").or(name.strip_prefix("ogc.")).filter(|encoding| *encoding != "box")
}

fn extension(field: &Field) -> Value {
    field.metadata().get(EXTENSION_METADATA).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

pub fn crs(field: &Field) -> Fallible<Option<Crs>> {
    let extension = extension(field);
    let crs = match &extension["crs"] {
        Value::Null => return Ok(None),
        Value::String(text) => Crs::embedded(text)?,
        projjson => Crs::embedded(&projjson.to_string())?,
    };
    Ok(Some(crs.at_epoch(extension["epoch"].as_f64())))
}

pub fn has_curved_edges(field: &Field) -> bool {
    extension(field)["edges"].as_str().is_some_and(|edges| edges != "planar")
}

fn crs_value(crs: Option<&Crs>) -> Value {
    crs.and_then(|crs| serde_json::from_str(crs.projjson()).ok()).unwrap_or_default()
}

/// Marks `field` as geometry in `crs`, with straight edges.
pub fn mark_in(field: Field, encoding: &str, crs: Option<&Crs>) -> Field {
    mark(field, encoding, crs_value(crs), None, crs.and_then(Crs::epoch))
}

/// Marks `field` as geometry. `crs` is PROJJSON, other text, or null.
pub fn mark(field: Field, encoding: &str, crs: Value, edges: Option<&str>, epoch: Option<f64>) -> Field {
    let facts = [("crs", crs), ("edges", edges.into()), ("epoch", epoch.into())]
        .into_iter()
        .filter(|(_, value)| !value.is_null());
    let extension = Value::Object(facts.map(|(key, value)| (key.to_string(), value)).collect());
    let mut metadata = field.metadata().clone();
    metadata.insert(EXTENSION_NAME.to_string(), format!("geoarrow.{}", encoding.to_lowercase()));
    metadata.insert(EXTENSION_METADATA.to_string(), extension.to_string());
    field.with_metadata(metadata)
}

/// GeoParquet's file metadata.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Geo {
    version: String,
    /// Drafts before 1.0 have this in place of `version`. GDAL writes one in its Arrow files.
    #[serde(skip_serializing)]
    schema_version: Option<String>,
    pub primary_column: String,
    columns: BTreeMap<String, GeoColumn>,
}

#[derive(Deserialize, Serialize)]
struct GeoColumn {
    encoding: String,
    #[serde(default)]
    geometry_types: Vec<String>,
    /// Null means unknown. No key means longitude and latitude, but unknown in a draft.
    #[serde(default, deserialize_with = "present")]
    crs: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    edges: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    epoch: Option<f64>,
    /// It is written, but not read, since it is often stale.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    bbox: Option<[f64; 4]>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    covering: Value,
}

fn present<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(value).map(Some)
}

pub fn longitude_latitude() -> Value {
    "OGC:CRS84".into()
}

impl Geo {
    pub fn of(schema: &Schema) -> Fallible<Self> {
        let parse = |text: &String| {
            serde_json::from_str(text).map_err(|error| within("its GeoParquet metadata is damaged", error))
        };
        schema.metadata().get("geo").map_or(Ok(Self::default()), parse)
    }

    /// The path of the column that holds one `side` of each geometry's box, such as `xmin`.
    pub fn covering_of(&self, column: &str, side: &str) -> Option<Vec<String>> {
        serde_json::from_value(self.columns.get(column)?.covering["bbox"][side].clone()).ok()
    }

    /// `field`, marked if this metadata lists it.
    pub fn apply(&self, field: Field) -> Field {
        let Some(column) = self.columns.get(field.name()) else { return field };
        let crs = column.crs.clone().or_else(|| self.schema_version.is_none().then(longitude_latitude));
        mark(
            field,
            column.encoding.trim_start_matches("geoarrow."),
            crs.unwrap_or_default(),
            column.edges.as_deref(),
            column.epoch,
        )
    }

    /// Whether a column holds the boxes of the geometry, which go stale when we cut. Files from before GeoParquet 1.1
    /// have such a column without saying so.
    pub fn is_covering(&self, field: &Field) -> bool {
        const SPELLINGS: [[&str; 4]; 2] = [["xmin", "ymin", "xmax", "ymax"], ["minx", "miny", "maxx", "maxy"]];
        let declared =
            self.columns.get(&self.primary_column).and_then(|column| column.covering["bbox"]["xmin"][0].as_str());
        match (declared, field.data_type()) {
            (Some(name), _) => name == field.name(),
            (None, DataType::Struct(members)) if field.name() == "bbox" && members.len() == 4 => {
                SPELLINGS.iter().any(|sides| sides.iter().all(|side| members.find(side).is_some()))
            }
            _ => false,
        }
    }

    /// The base types listed for the primary column. A list that is missing counts as a collection.
    pub fn declared_types(&self) -> Vec<BaseType> {
        let base = |name: &String| {
            name.split(' ').next().and_then(BaseType::from_name).unwrap_or(BaseType::GeometryCollection)
        };
        let listed = self
            .columns
            .get(&self.primary_column)
            .map(|column| &column.geometry_types)
            .filter(|names| !names.is_empty());
        listed.map_or(vec![BaseType::GeometryCollection], |names| names.iter().map(base).collect())
    }

    /// Describes every marked column of `schema`. The `primary` one has the given types and extent,
    /// and the `covering` column unless that is empty.
    pub fn describe(schema: &Schema, primary: &str, types: TypeSet, extent: &Rect, covering: &str) -> Self {
        let mut columns = BTreeMap::new();
        for field in schema.fields() {
            let Some(encoding) = encoding(field).filter(|name| *name == "wkb" || native::base_type(name).is_some())
            else {
                continue;
            };
            let mut column = GeoColumn {
                encoding: encoding.replace("wkb", "WKB"),
                geometry_types: Vec::new(),
                crs: Some(crs_value(crs(field).ok().flatten().as_ref())),
                edges: has_curved_edges(field).then(|| "spherical".into()),
                epoch: extension(field)["epoch"].as_f64(),
                bbox: None,
                covering: Value::Null,
            };
            if field.name() == primary {
                let path = |side| json!([covering, side]);
                column.geometry_types = types.iter().map(|member| member.name()).collect();
                column.bbox = (!extent.is_empty()).then(|| extent.sides());
                if !covering.is_empty() {
                    column.covering = json!({"bbox": {"xmin": path("xmin"), "ymin": path("ymin"), "xmax": path("xmax"), "ymax": path("ymax")}});
                }
            }
            columns.insert(field.name().clone(), column);
        }
        Self { version: "1.1.0".into(), schema_version: None, primary_column: primary.into(), columns }
    }
}
