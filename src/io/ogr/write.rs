//! Writing layers through any OGR driver that can create them.

use std::path::Path;

use gdal::vector::Geometry;
use gdal::{Dataset, DatasetOptions, Driver, DriverManager, GdalOpenFlags, Metadata};
use gdal_sys::OGRwkbGeometryType::{wkbMultiLineString, wkbMultiPolygon, wkbPoint, wkbUnknown};

use super::csv_file;
use super::fields::{FieldWriter, Support};
use super::open::is_issues_layer;
use crate::crs::Crs;
use crate::error::{Context, Error, Fallible, Result, Stream};
use crate::flag::{LCO, OUTPUT_CRS, OUTPUT_GEOMETRY_COLUMN};
use crate::gdal::vector::{self, FieldDefinition, OgrLayer};
use crate::gdal::{Watch, config, quietly, spatial, watched};
use crate::io::table::rows::Rows;
use crate::io::table::schema;
use crate::io::writer::{LayerPlan, LayerWriter, OWNER_COLUMN};
use crate::io::{format, names};
use crate::runtime::Run;
use crate::runtime::cleanup::ExitHold;
use ogrcut_kernel::{BaseType, Form, GeometryType, Kind, wkb};

/// A dataset open for writing. Where the format has transactions, nothing counts until [`Self::close`].
pub struct OgrWriter {
    dataset: Option<Dataset>,
    driver: Driver,
    in_transaction: bool,
    label: String,
    run: Run,
    /// Whether it is a file that is changed in place. Ctrl-C then waits for the rollback, and leaves no journal.
    is_users_file: bool,
    exit_hold: Option<ExitHold>,
    /// For each field of the last layer, whether it holds numbers though it was declared as text.
    spelled_reals: Vec<bool>,
}

/// Fields that would turn a KML placemark into a camera, a model or a link. They are data here.
const KML_ROLES: [&str; 6] = ["HEADING", "TILT", "ROLL", "MODEL", "NETWORKLINK", "PHOTOOVERLAY"];

/// Options that keep a format from losing digits, letters, names or the order of rows.
fn faithful_options(driver: &str) -> &'static [&'static str] {
    match driver {
        "ESRI Shapefile" => &["ENCODING=UTF-8"],
        "CSV" => &["GEOMETRY=AS_WKT", "CREATE_CSVT=YES", "STRING_QUOTING=IF_NEEDED"],

        "FlatGeobuf" => &["SPATIAL_INDEX=NO"],
        "PostgreSQL" | "PGDUMP" | "SQLite" => &["LAUNDER=NO"],
        "OpenFileGDB" => &["TARGET_ARCGIS_VERSION=ARCGIS_PRO_3_2_OR_LATER"],
        _ => &[],
    }
}

fn needs_one_type(driver: &str) -> bool {
    ["ESRI Shapefile", "OpenFileGDB"].contains(&driver)
}

/// The type to declare, as OGR numbers it.
fn declared_type(plan: &LayerPlan, driver: &str) -> u32 {
    let types = plan.types;
    let is_one_type = types.iter().count() == 1 || (needs_one_type(driver) && types.kind().is_some());
    let dims = types.dims();
    match types.iter().last().filter(|_| is_one_type) {
        // Its header says which dimensions every row has.
        None if driver == "FlatGeobuf" && dims.m => 2000 + 1000 * u32::from(dims.z),
        None if driver == "FlatGeobuf" => wkbUnknown | u32::from(dims.z) << 31,
        // It must have a type, even if it has no geometry.
        None if needs_one_type(driver) && types.iter().count() == 0 => match plan.kind {
            Some(Kind::Polygon) => wkbMultiPolygon,
            Some(Kind::Line) => wkbMultiLineString,
            _ => wkbPoint,
        },
        None => wkbUnknown,
        Some(widest) if dims.m => GeometryType { dims, ..widest }.code(),
        // OGR spells Z without M in the old way.
        Some(widest) => widest.base as u32 | u32::from(dims.z) << 31,
    }
}

impl OgrWriter {
    /// A new file, which is written aside and so needs no syncing as it goes.
    pub fn create(driver: &str, path: &str, options: &[String], label: &str, run: &Run) -> Result<Self> {
        let create = |watch: &Watch| {
            let driver = DriverManager::get_driver_by_name(driver)?;
            let dataset = watch.confirm(vector::create_dataset(&driver, path, options))?;
            Fallible::Ok(Self::over(dataset, watch, label, run))
        };
        config::with_options(&[("OGR_SQLITE_SYNCHRONOUS", "OFF")], || watched(create)).writing(label)
    }

    /// Opens an existing dataset, to add and replace layers.
    pub fn update(name: &str, label: &str, run: &Run) -> Result<Self> {
        let open_flags =
            GdalOpenFlags::GDAL_OF_VECTOR | GdalOpenFlags::GDAL_OF_UPDATE | GdalOpenFlags::GDAL_OF_VERBOSE_ERROR;
        watched(|watch| {
            let dataset = watch.confirm(Dataset::open_ex(name, DatasetOptions { open_flags, ..Default::default() }));
            Ok(Self::over(dataset.writing(label)?, watch, label, run))
        })
    }

    /// [`Self::update`] for a file that others may see meanwhile, of a format with transactions.
    pub fn update_in_place(path: &Path, label: &str, run: &Run) -> Result<Self> {
        let mut this = Self::update(&path.to_string_lossy(), label, run)?;
        if !this.in_transaction {
            return Err(Error::write(label, "it cannot be changed in one transaction, so it is left as it was"));
        }
        this.is_users_file = true;
        Ok(this)
    }

    fn over(dataset: Dataset, watch: &Watch, label: &str, run: &Run) -> Self {
        let this = Self {
            driver: dataset.driver(),
            in_transaction: vector::begin(&dataset),
            dataset: Some(dataset),
            label: label.into(),
            run: run.clone(),
            is_users_file: false,
            exit_hold: None,
            spelled_reals: Vec::new(),
        };
        this.relay_warnings(watch);
        this
    }

    pub fn layer_names(&self) -> Vec<String> {
        quietly(|| self.dataset.iter().flat_map(OgrLayer::all).map(|layer| layer.name()).collect())
    }

    /// Adds a layer with no rows, and returns how its fields take columns.
    pub fn define_layer(&self, plan: &LayerPlan) -> Result<FieldWriter> {
        let dataset = self.dataset.as_ref().ok_or("it is closed").writing(&self.label)?;
        watched(|watch| self.create_layer(dataset, plan, watch)).map(|new| new.fields).writing(&self.label)
    }

    /// Does nothing if there is no such layer.
    fn delete_layer(&mut self, name: &str) -> Result<()> {
        if self.is_users_file {
            self.exit_hold.get_or_insert_with(ExitHold::new);
        }
        let index = self.layer_names().iter().position(|layer| layer.eq_ignore_ascii_case(name));
        let Some((index, dataset)) = index.zip(self.dataset.as_mut()) else { return Ok(()) };
        watched(|watch| watch.confirm(vector::delete_layer(dataset, index))).writing(&self.label)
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
        if plan.geometry_column.is_some() && !(plan.has_geometry && known.contains("name='GEOMETRY_NAME'")) {
            self.run.report.no_effect(OUTPUT_GEOMETRY_COLUMN, "the output has no geometry column with a name");
        }
        ours.retain(|option| plan.has_geometry || !option.starts_with("GEOMETRY"));
        ours.retain(|option| {
            known.contains(&format!("name='{}'", key(option)))
                && !plan.options.iter().any(|theirs| key(theirs) == key(option))
        });
        ours.extend_from_slice(plan.options);
        ours
    }

    fn warn(&self, limit: &str) {
        self.run.report.warn(format!("{}: {} {limit}", self.label, self.driver.short_name()));
    }

    /// Says what is lost of any layer in this format.
    fn tell_of_format(&self, plan: &LayerPlan) {
        match self.driver.short_name().as_str() {
            name if !format::is_checked(name) => {
                self.warn("is not among the formats that ogrcut checks, and may change or drop values without a word");
            }
            "MapInfo File" if plan.has_geometry && names::extension(&self.label) == "tab" => {
                self.warn(&format!(
                    "rounds coordinates to a grid, 10 cm for degrees; {LCO} BOUNDS=XMIN,YMIN,XMAX,YMAX refines it"
                ));
            }
            "OpenFileGDB" if plan.has_geometry => {
                self.run.report.note(format!("{}: a geodatabase rounds coordinates to about 0.1 mm", self.label));
            }
            _ => {}
        }
    }

    fn relay_warnings(&self, watch: &Watch) {
        for warning in watch.take_warnings() {
            self.run.report.relay(format!("{}: {warning}", self.label));
        }
    }

    fn create_layer<'a>(&self, dataset: &'a Dataset, plan: &LayerPlan, watch: &Watch) -> Fallible<NewLayer<'a>> {
        let driver = self.driver.short_name();
        let crs = plan.crs.map(Crs::reference).transpose()?;
        let crs = crs.filter(|_| plan.has_geometry);
        if let Some((named, reference)) = plan.crs.zip(crs.as_ref())
            && driver == "MapInfo File"
            && named.radii().is_some()
            && !spatial::is_known_to_mapinfo(reference)
        {
            return Err(format!("MapInfo cannot name the CRS {named}; choose another {OUTPUT_CRS} or format").into());
        }
        let geometry_type =
            if plan.has_geometry { declared_type(plan, &driver) } else { gdal_sys::OGRwkbGeometryType::wkbNone };
        let options = self.layer_options(plan);
        let created = OgrLayer::create(dataset, plan.name, crs.as_ref(), geometry_type, &options);
        if driver == "GPKG" {
            // GDAL tries WKT1 first, and then stores WKT2 for a CRS that has none.
            watch.ignore_failure("proj_as_wkt");
        }
        let mut layer = watch.confirm(created)?;

        self.relay_warnings(watch);

        self.tell_of_format(plan);
        let support = Support::of(&self.driver, &names::extension(&self.label));
        let fields = FieldWriter::create(&mut layer, plan.schema, &support, &mut |limit| self.warn(&limit));
        // What GDAL says of single fields has just been said once for all.
        let heard = watch.check();
        watch.take_warnings();
        let fields = fields.map_err(|cause| heard.err().unwrap_or(cause))?;

        let mut text_geometry = None;
        if plan.has_geometry && layer.geometry_fields().is_empty() && driver != "CSV" {
            self.warn("holds no geometry, which is written as text in a WKT column");
            text_geometry = Some(layer.fields().len() as i32);
            let name = schema::free_name("WKT", schema::names(plan.schema));
            watch.confirm(layer.add_field(&FieldDefinition {
                name,
                kind: gdal_sys::OGRFieldType::OFTString,
                subtype: 0,
            }))?;
        }
        let mixes_points =
            plan.types.kind() == Some(Kind::Point) && plan.types.iter().any(|it| it.base == BaseType::MultiPoint);
        let wraps_points = mixes_points && needs_one_type(&driver);
        Ok(NewLayer { layer, fields, has_geometry: plan.has_geometry, text_geometry, wraps_points })
    }

    fn append(&self, target: &NewLayer, rows: &Rows, watch: &Watch) -> Fallible<()> {
        let columns = target.fields.prepare(&rows.attributes)?;
        if self.driver.short_name() == "CSV" && columns.looks_like_formula() {
            self.warn("cannot mark text as text, and some starts as a formula does; import the file into a spreadsheet as text");
        }
        let mut feature = target.layer.blank_feature()?;
        for (row, wkb) in rows.geometry.wkb.iter().enumerate() {
            watch.confirm_write(|| {
                columns.fill(&mut feature, row)?;
                feature.set_fid(-1);
                match (target.text_geometry, wkb) {
                    (None, _) if !target.has_geometry => {}
                    (None, Some(wkb)) if target.wraps_points => feature.set_geometry(Some(&as_multi(wkb)?))?,
                    (None, wkb) => feature.set_geometry(wkb)?,
                    (Some(field), None) => feature.set_null(field),
                    (Some(field), Some(wkb)) => feature.set_text(field, &Geometry::from_wkb(wkb)?.iso_wkt()?)?,
                }
                target.layer.append(&feature)
            })?;
        }
        Ok(())
    }
}

struct NewLayer<'a> {
    layer: OgrLayer<'a>,
    fields: FieldWriter,
    has_geometry: bool,
    /// The field that takes geometry as WKT, in a format that holds none.
    text_geometry: Option<i32>,
    /// Whether single points must become multipoints, like the others.
    wraps_points: bool,
}

fn as_multi(bytes: &[u8]) -> Fallible<Vec<u8>> {
    let (shape, mut multi) = (wkb::from_bytes(bytes)?, Vec::new());
    wkb::write(&shape, shape.parts(), Form::Multi, &mut multi);
    Ok(multi)
}

impl LayerWriter for OgrWriter {
    fn streams(&self) -> bool {
        false
    }

    fn write_layer(&mut self, plan: &LayerPlan, rows: Stream<Rows>) -> Result<()> {
        self.delete_layer(plan.name)?;
        let Some(dataset) = &self.dataset else { return Ok(()) };
        let write = |watch: &Watch| {
            let target = self.create_layer(dataset, plan, watch).writing(&self.label)?;
            let (mut count, mut has_nulls) = (0, false);
            for batch in rows {
                let batch = batch?;
                self.append(&target, &batch, watch).writing(&self.label)?;
                count += batch.attributes.num_rows() as u64;
                has_nulls |= plan.has_geometry && batch.geometry.wkb.iter().any(|wkb| wkb.is_none());
            }
            if has_nulls && self.driver.short_name() == "FlatGeobuf" && target.layer.count(false) != Some(count) {
                let cause = "this GDAL leaves rows with no geometry out of a FlatGeobuf file; choose another format";
                return Err(Error::write(&self.label, cause));
            }
            target.fields.losses().iter().for_each(|loss| self.warn(loss));
            self.relay_warnings(watch);
            Ok::<_, Error>(target.fields.spelled_reals())
        };
        let unused = KML_ROLES.map(|role| (format!("LIBKML_{role}_FIELD"), format!("ogrcut:{role}")));
        self.spelled_reals = config::with_options(&unused, || watched(write))?;
        Ok(())
    }

    fn clear_issues_layer(&mut self, wanted: &str, output_layer: &str) -> Result<String> {
        let layers = self.dataset.iter().flat_map(OgrLayer::all);
        let theirs: Vec<String> = quietly(|| {
            layers.filter(|layer| !holds_issues_of(layer, output_layer)).map(|layer| layer.name()).collect()
        });
        let name = schema::free_name(wanted, theirs.iter().map(String::as_str));
        self.delete_layer(&name)?;
        Ok(name)
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        let Some(dataset) = self.dataset.take() else { return Ok(()) };
        watched(|watch| {
            let commit = || if self.in_transaction { vector::end_transaction(&dataset, true) } else { Ok(()) };
            let committed = watch.confirm_write(commit);
            let path = dataset.description().unwrap_or_default();
            let closed = watch.confirm_write(|| Ok(dataset.close()?));
            self.relay_warnings(watch);
            committed
                .and(closed)
                .and_then(|()| csv_file::declare_reals(Path::new(&path), &self.spelled_reals))
                .writing(&self.label)
        })
    }
}

impl Drop for OgrWriter {
    fn drop(&mut self) {
        // The run has already failed, with a better message than this could give.
        quietly(|| {
            if let Some(dataset) = self.dataset.take()
                && self.in_transaction
            {
                let _ = vector::end_transaction(&dataset, false);
            }
        });
    }
}

/// A table from before issues named their layer counts as any layer's.
fn holds_issues_of(layer: &OgrLayer, output_layer: &str) -> bool {
    if !is_issues_layer(layer) {
        return false;
    }
    let Some(field) = layer.fields().iter().position(|field| field.name == OWNER_COLUMN) else { return true };
    let is_ours = layer
        .next_feature()
        .is_none_or(|mut first| first.text(field as i32).eq_ignore_ascii_case(output_layer.as_bytes()));
    layer.seek(0).is_ok() && is_ours
}

/// The layers of an existing dataset.
pub fn layers_of(path: &Path) -> Fallible<Vec<String>> {
    let open_flags = GdalOpenFlags::GDAL_OF_VECTOR | GdalOpenFlags::GDAL_OF_VERBOSE_ERROR;
    watched(|watch| {
        let dataset = watch.confirm(Dataset::open_ex(path, DatasetOptions { open_flags, ..Default::default() }))?;
        let layers = OgrLayer::all(&dataset).iter().map(OgrLayer::name).collect();
        watch.confirm(Fallible::Ok(layers))
    })
}
