//! A result as text cells and geometries, read with other code than ogrcut's own.

use std::collections::BTreeMap;
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use gdal::vector::LayerAccess;
use geos::{Geom, Geometry};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

#[derive(Default, Debug, PartialEq)]
pub struct Table {
    pub names: Vec<String>,
    /// A null is `null`.
    cells: BTreeMap<String, Vec<String>>,
    pub wkb: Vec<Option<Vec<u8>>>,
    /// GeoParquet's metadata.
    pub geo: serde_json::Value,
}

impl Table {
    pub fn from_parquet(path: &Path) -> Self {
        let reader = ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open(path).unwrap()).unwrap();
        let geo: serde_json::Value =
            reader.schema().metadata().get("geo").map(|geo| serde_json::from_str(geo).unwrap()).unwrap_or_default();
        let geometry = geo["primary_column"].as_str().unwrap_or_default().to_string();
        let names = reader
            .schema()
            .fields()
            .iter()
            .map(|field| field.name().clone())
            .filter(|name| *name != geometry && name != "bbox");
        let mut table = Self { names: names.collect(), geo, ..Self::default() };
        for batch in reader.build().unwrap().map(Result::unwrap) {
            for name in &table.names {
                let column =
                    ArrayFormatter::try_new(&batch[name.as_str()], &FormatOptions::new().with_null("null")).unwrap();
                table
                    .cells
                    .entry(name.clone())
                    .or_default()
                    .extend((0..batch.num_rows()).map(|row| column.value(row).to_string()));
            }
            match batch.column_by_name(&geometry) {
                Some(column) => table.wkb.extend(column.as_binary::<i32>().iter().map(|wkb| wkb.map(Vec::from))),
                None => table.wkb.extend(vec![None; batch.num_rows()]),
            }
        }
        table
    }

    pub fn from_ogr(path: &Path, layer: Option<&str>) -> Self {
        let dataset = gdal::Dataset::open(path).unwrap();
        let mut layer = layer.map_or_else(|| dataset.layer(0), |name| dataset.layer_by_name(name)).unwrap();
        let mut table = Self { names: layer.defn().fields().map(|field| field.name()).collect(), ..Self::default() };
        for feature in layer.features() {
            for (at, name) in table.names.iter().enumerate() {
                table
                    .cells
                    .entry(name.clone())
                    .or_default()
                    .push(feature.field_as_string(at).unwrap().unwrap_or("null".into()));
            }
            table.wkb.push(feature.geometry_by_index(0).ok().map(|geometry| geometry.iso_wkb().unwrap()));
        }
        table
    }

    pub fn len(&self) -> usize {
        self.wkb.len()
    }

    #[track_caller]
    pub fn text(&self, column: &str) -> Vec<&str> {
        assert!(self.len() == 0 || self.cells.contains_key(column), "no column {column} among {:?}", self.names);
        self.cells.get(column).into_iter().flatten().map(String::as_str).collect()
    }

    #[track_caller]
    pub fn numbers(&self, column: &str) -> Vec<f64> {
        self.text(column).iter().map(|cell| cell.parse().unwrap()).collect()
    }

    /// Some columns of each row, with spaces between.
    #[track_caller]
    pub fn rows(&self, columns: &[&str]) -> Vec<String> {
        let columns: Vec<_> = columns.iter().map(|column| self.text(column)).collect();
        (0..self.len()).map(|row| columns.iter().map(|column| column[row]).collect::<Vec<_>>().join(" ")).collect()
    }

    /// With Z and M, which GEOS may lose.
    pub fn wkt(&self) -> Vec<String> {
        self.wkb
            .iter()
            .map(|wkb| {
                wkb.as_ref()
                    .map_or("null".into(), |wkb| gdal::vector::Geometry::from_wkb(wkb).unwrap().iso_wkt().unwrap())
            })
            .collect()
    }

    /// Checks that each is valid and not empty.
    #[track_caller]
    pub fn shapes(&self) -> Vec<Geometry> {
        let shapes: Vec<_> =
            self.wkb.iter().map(|wkb| Geometry::new_from_wkb(wkb.as_ref().unwrap()).unwrap()).collect();
        for shape in &shapes {
            assert!(shape.is_valid().unwrap() && !shape.is_empty().unwrap(), "not valid: {}", shape.to_wkt().unwrap());
        }
        shapes
    }

    pub fn areas(&self) -> Vec<f64> {
        self.shapes().iter().map(|shape| shape.area().unwrap()).collect()
    }

    pub fn lengths(&self) -> Vec<f64> {
        self.shapes().iter().map(|shape| shape.length().unwrap()).collect()
    }

    /// The shapes of each input feature, for `count` features whose `id` counts from 1.
    pub fn by_id(&self, count: usize) -> Vec<Vec<Geometry>> {
        let mut groups: Vec<Vec<Geometry>> = (0..count).map(|_| Vec::new()).collect();
        for (id, shape) in self.numbers("id").into_iter().zip(self.shapes()) {
            groups[id as usize - 1].push(shape);
        }
        groups
    }
}
