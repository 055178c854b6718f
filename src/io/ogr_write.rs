//! Writing layers through any OGR driver that can create them.

use arrow_array::{Array, BinaryArray, RecordBatch};
use arrow_schema::Schema;
use gdal::vector::Geometry;
use gdal::{Dataset, DatasetOptions, Driver, DriverManager, GdalOpenFlags, Metadata};
use gdal_sys::OGRwkbGeometryType::wkbUnknown;

use super::crs::Crs;
use super::ffi::layer::{self, FieldDefinition, Layer};
use super::ffi::{self, Watch};
use super::ogr_fields::{FieldWriter, Support};
use super::ogr_read::is_issues_layer;
use super::schema;
use crate::error::{Context, Result};
use crate::geom::wkb::{GeometryType, TypeSet};
use crate::summary::Report;

/// What a new layer is to be.
pub struct LayerPlan<'a> {
    pub name: &'a str,
    pub schema: &'a Schema,
    pub crs: Option<&'a Crs>,
    pub types: TypeSet,
    pub geometry_column: Option<&'a str>,
    pub options: &'a [String],
}

/// A dataset open for writing. Where the format has transactions, nothing counts until [`Self::close`].
pub struct OgrWriter {
    dataset: Option<Dataset>,
    driver: Driver,
    in_transaction: bool,
    label: String,
    report: Report,
    // Last, so that it hears the dataset close.
    watch: Watch,
}

/// Options that keep a format from losing digits, letters, names or the order of rows.
fn faithful_options(driver: &str) -> &'static [&'static str] {
    match driver {
        "ESRI Shapefile" => &["ENCODING=UTF-8"],
        "CSV" => &["GEOMETRY=AS_WKT", "CREATE_CSVT=YES"],
        "GeoJSON" => &["SIGNIFICANT_FIGURES=17"],
        "GeoJSONSeq" => &["COORDINATE_PRECISION=17"],
        "FlatGeobuf" => &["SPATIAL_INDEX=NO"],
        "PostgreSQL" | "PGDUMP" | "SQLite" => &["LAUNDER=NO"],
        "OpenFileGDB" => &["TARGET_ARCGIS_VERSION=ARCGIS_PRO_3_2_OR_LATER"],
        _ => &[],
    }
}

/// The type to declare, as OGR numbers it.
fn declared_type(types: TypeSet, driver: &str) -> u32 {
    let (widest, dims) = (types.iter().last().map_or(0, |member| member.base), types.dims());
    let one_family = types.iter().all(|member| member.base + 3 == widest || member.base == widest) && widest < 7;
    let needs_one = ["ESRI Shapefile", "OpenFileGDB"].contains(&driver);
    match (GeometryType { base: widest, dims }) {
        _ if types.iter().count() != 1 && !(needs_one && one_family) => wkbUnknown,
        // OGR spells Z without M in the old way.
        flat_or_z if !dims.m => flat_or_z.base | u32::from(dims.z) << 31,
        measured => measured.code(),
    }
}

impl OgrWriter {
    pub fn create(driver: &str, path: &str, options: &[String], label: &str, report: &Report) -> Result<Self> {
        let watch = Watch::start();
        let driver = DriverManager::get_driver_by_name(driver).writing(label)?;
        Ok(Self::over(
            watch.confirm(layer::create_dataset(&driver, path, options)).writing(label)?,
            watch,
            label,
            report,
        ))
    }

    /// Opens an existing dataset, to add and replace layers.
    pub fn update(name: &str, label: &str, report: &Report) -> Result<Self> {
        let watch = Watch::start();
        let open_flags =
            GdalOpenFlags::GDAL_OF_VECTOR | GdalOpenFlags::GDAL_OF_UPDATE | GdalOpenFlags::GDAL_OF_VERBOSE_ERROR;
        let dataset = watch.confirm(Dataset::open_ex(name, DatasetOptions { open_flags, ..Default::default() }));
        Ok(Self::over(
            dataset.map_err(|cause| super::names::without_password(&cause)).writing(label)?,
            watch,
            label,
            report,
        ))
    }

    fn over(dataset: Dataset, watch: Watch, label: &str, report: &Report) -> Self {
        Self {
            driver: dataset.driver(),
            in_transaction: layer::begin(&dataset),
            dataset: Some(dataset),
            label: label.into(),
            report: report.clone(),
            watch,
        }
    }

    /// Each layer's name, and whether an earlier run wrote its issues there.
    pub fn layers(&self) -> Vec<(String, bool)> {
        self.dataset.iter().flat_map(Layer::all).map(|layer| (layer.name(), is_issues_layer(&layer))).collect()
    }

    /// Whether a SQLite file holds anything but the layer `ours` and our issues. One that cannot be opened holds nothing.
    pub fn holds_more_than(path: &std::path::Path, ours: &str) -> bool {
        let _quiet = Watch::start();
        let open = |open_flags| {
            Dataset::open_ex(
                path,
                DatasetOptions { open_flags, open_options: Some(&["LIST_ALL_TABLES=YES"]), ..Default::default() },
            )
        };
        let is_theirs = |layer: &Layer| !layer.name().eq_ignore_ascii_case(ours) && !is_issues_layer(layer);
        open(GdalOpenFlags::GDAL_OF_RASTER).is_ok()
            || open(GdalOpenFlags::GDAL_OF_VECTOR).is_ok_and(|dataset| Layer::all(&dataset).iter().any(is_theirs))
    }

    /// Does nothing if there is no such layer.
    pub fn delete_layer(&mut self, name: &str) -> Result<()> {
        let index = self.layers().iter().position(|layer| layer.0.eq_ignore_ascii_case(name));
        let Some((index, dataset)) = index.zip(self.dataset.as_mut()) else { return Ok(()) };
        self.watch.confirm(layer::delete_layer(dataset, index)).writing(&self.label)
    }

    fn layer_options(&self, plan: &LayerPlan) -> Vec<String> {
        let known = self.driver.metadata_item("DS_LAYER_CREATIONOPTIONLIST", "").unwrap_or_default().replace('"', "'");
        let key = |option: &str| option.split('=').next().unwrap_or_default().to_uppercase();
        let mut ours: Vec<String> =
            faithful_options(&self.driver.short_name()).iter().map(|option| option.to_string()).collect();
        // The format's own key and geometry columns must not take the name of one of the user's.
        let (usual_key, usual_geometry) = match self.driver.short_name().as_str() {
            "OpenFileGDB" => ("OBJECTID", "SHAPE"),
            "CSV" => ("fid", "WKT"),
            "GPKG" => ("fid", "geom"),
            _ => ("ogc_fid", "geom"),
        };
        ours.push(format!("FID={}", schema::free_name(usual_key, schema::names(plan.schema))));
        ours.push(format!(
            "GEOMETRY_NAME={}",
            schema::free_name(plan.geometry_column.unwrap_or(usual_geometry), schema::names(plan.schema))
        ));
        ours.retain(|option| {
            known.contains(&format!("name='{}'", key(option)))
                && !plan.options.iter().any(|theirs| key(theirs) == key(option))
        });
        ours.extend_from_slice(plan.options);
        ours
    }

    /// Adds a layer, with all its rows.
    pub fn write_layer(
        &self,
        plan: &LayerPlan,
        batches: impl Iterator<Item = Result<(RecordBatch, BinaryArray)>>,
    ) -> Result<()> {
        let Some(dataset) = &self.dataset else { return Ok(()) };
        let (label, watch, driver) = (&self.label, &self.watch, self.driver.short_name());
        let mut warn = |text: String| self.report.warn(format!("{label}: {driver} {text}"));
        let crs = plan.crs.map(Crs::reference).transpose().writing(label)?;
        let created = Layer::create(
            dataset,
            plan.name,
            crs.as_ref(),
            declared_type(plan.types, &driver),
            &self.layer_options(plan),
        );
        let mut layer = watch.confirm(created).writing(label)?;
        self.pass_on_warnings();
        let fields = FieldWriter::create(&mut layer, plan.schema, &Support::of(&self.driver), &mut warn);
        // What GDAL says of single fields has just been said once for all.
        let (heard, _) = (watch.check(), watch.take_warnings());
        let fields = fields.map_err(|cause| heard.err().unwrap_or(cause)).writing(label)?;
        let mut text_geometry = None;
        if layer.geometry_fields().is_empty() && driver != "CSV" {
            warn("holds no geometry, which is written as text in a WKT column".into());
            text_geometry = Some(layer.fields().len() as i32);
            let name = schema::free_name("WKT", schema::names(plan.schema));
            watch
                .confirm(layer.add_field(&FieldDefinition {
                    name,
                    kind: gdal_sys::OGRFieldType::OFTString,
                    subtype: 0,
                }))
                .writing(label)?;
        }
        for batch in batches {
            let (attributes, geometry) = batch?;
            let columns = fields.prepare(&attributes).writing(label)?;
            if columns.rounds_times {
                warn("holds times to the millisecond; finer digits are dropped".into());
            }
            if driver == "CSV" && columns.looks_like_formula() {
                warn("cannot mark text as text, and some starts as a formula does; import the file into a spreadsheet as text".into());
            }
            let mut feature = layer.blank_feature().writing(label)?;
            let mut write = |row: usize| -> ffi::Result<()> {
                let wkb = geometry.is_valid(row).then(|| geometry.value(row));
                columns.fill(&mut feature, row)?;
                feature.set_fid(-1);
                match (text_geometry, wkb) {
                    (None, wkb) => feature.set_geometry(wkb)?,
                    (Some(field), None) => feature.set_null(field),
                    (Some(field), Some(wkb)) => feature
                        .set_text(field, &watch.confirm(Geometry::from_wkb(wkb).and_then(|shape| shape.iso_wkt()))?)?,
                }
                layer.append(&feature)
            };
            (0..geometry.len()).try_for_each(|row| watch.confirm_write(|| write(row))).writing(label)?;
        }
        self.pass_on_warnings();
        Ok(())
    }

    fn pass_on_warnings(&self) {
        self.watch
            .take_warnings()
            .into_iter()
            .for_each(|warning| self.report.warn(format!("{}: {warning}", self.label)));
    }

    pub fn close(mut self) -> Result<()> {
        let Some(dataset) = self.dataset.take() else { return Ok(()) };
        let committed = self
            .watch
            .confirm_write(|| if self.in_transaction { layer::end_transaction(&dataset, true) } else { Ok(()) });
        let closed = self.watch.confirm_write(|| dataset.close().map_err(|error| error.to_string()));
        self.pass_on_warnings();
        committed.and(closed).writing(&self.label)
    }
}

impl Drop for OgrWriter {
    fn drop(&mut self) {
        if let Some(dataset) = self.dataset.take().filter(|_| self.in_transaction) {
            // The run has already failed, with a better message than this could give.
            let _ = layer::end_transaction(&dataset, false);
        }
    }
}
