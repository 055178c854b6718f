//! What GDAL passes over in a TopoJSON file: its CRS, and features that are collections.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};

use serde::Deserialize;

use crate::crs::Crs;
use crate::error::Fallible;
use crate::gdal::vsi::VsiFile;

#[derive(Deserialize)]
pub struct Outline {
    #[serde(default)]
    crs: serde_json::Value,
    objects: HashMap<String, Object>,
}

#[derive(Deserialize)]
struct Object {
    geometries: Option<Vec<Object>>,
}

impl Outline {
    pub fn read(name: &str) -> Fallible<Self> {
        let mut file = BufReader::new(VsiFile::open(name)?);
        if file.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
            file.consume(3);
        }
        Ok(serde_json::from_reader(file)?)
    }

    /// Fails if GDAL would leave out features of that `layer`.
    pub fn checked_crs(&self, layer: &str) -> Fallible<Option<Crs>> {
        if let Some(features) = self.objects.get(layer).and_then(|object| object.geometries.as_ref())
            && let Some(place) = features.iter().position(|feature| feature.geometries.is_some())
        {
            return Err(format!(
                "feature {place} is a geometry collection, which cannot be read from TopoJSON; convert the file to GeoJSON"
            )
            .into());
        }
        self.crs["properties"]["name"].as_str().map(Crs::embedded).transpose()
    }
}
