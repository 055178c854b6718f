//! Reading any OGR dataset, feature by feature. GDAL's Arrow stream would drop time zones.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_schema::{Field, Schema, SchemaRef};
use gdal::Dataset;

use super::columns::{BatchBuilder, ValueSource, survey_zones};
use super::open::{Reading, choose_layer};
use super::{csv_file, misfits};
use crate::crs::{Crs, Edges};
use crate::error::{Fallible, listed, within};
use crate::gdal::domain::{self, FieldDomain};
use crate::gdal::vector::{OgrLayer, files_of};
use crate::gdal::vsi::VsiFile;
use crate::gdal::{Watch, watched};
use crate::io::json;
use crate::io::names;
use crate::io::reader::{ReadPlan, ReceiveRows, TableFacts, TableReader, TableScan};
use crate::io::table::description::{ColumnDescription, Domain, DomainRule};
use crate::io::table::{geo_metadata, schema};
use crate::options::{Part, Source};
use crate::runtime::Report;
use ogrcut_kernel::{BaseType, LongitudePeriod, Rect};

/// Whether it is a name that drivers give a key of their own making, or we do beside a column `fid`.
fn is_automatic(key: &str) -> bool {
    let key = key.to_lowercase();
    ["fid", "ogc_fid", "objectid"].contains(&key.as_str())
        || key.strip_prefix("fid_").is_some_and(|suffix| suffix.parse::<u8>().is_ok())
}

#[derive(Clone)]
pub struct OgrTable {
    pub reading: Reading,
    pub source: Source,
    pub layer: String,
    pub driver: String,
    /// The column of its FIDs; empty if there is none.
    pub key: String,
    pub columns: Vec<(Field, ValueSource)>,
    report: Report,
}

pub enum Opened {
    Table(Box<OgrTable>, TableFacts),
    /// GDAL has found GeoJSON or TopoJSON in this file, under a name that did not tell, such as an archive's or a URL.
    Json(String),
}

impl OgrTable {
    pub fn open(name: &str, source: &Source, role: &str, report: &Report) -> Fallible<Opened> {
        let reading = Reading::of(name, source, report)?;
        watched(|watch| {
            let dataset = reading.open(watch)?;
            let (driver, files) = (dataset.driver().short_name(), files_of(&dataset));
            if json::read::DRIVERS.contains(&driver.as_str()) {
                return Ok(Opened::Json(
                    files.into_iter().next().unwrap_or_else(|| name.trim_start_matches(&format!("{driver}:")).into()),
                ));
            }
            let layer = choose_layer(&dataset, source.layer.as_deref(), role)?;
            let fields = layer.fields();
            let mut geometries = layer.geometry_fields();
            let crs_of = |reference: Option<&_>| reference.and_then(Crs::of);
            let crs = crs_of(geometries.first().and_then(|geometry| geometry.crs.as_ref()));
            if driver == "CSV"
                && !source.open_options.iter().any(|option| {
                    ["_POSSIBLE_NAMES", "KEEP_GEOM_COLUMNS=N"].iter().any(|key| option.to_uppercase().contains(key))
                })
            {
                // The driver turns text that does not parse into null; we read the text, and report it.
                geometries.retain(|geometry| {
                    !geometry.name.is_empty() && !fields.iter().any(|field| geometry.name.ends_with(&field.name))
                });
            }
            if driver == "ESRI Shapefile" && fields.is_empty() {
                check_attribute_file(&files, source, report)?;
            }
            let mut table = Self {
                reading: reading.clone(),
                source: source.clone(),
                layer: layer.name(),
                driver,
                key: layer.fid_column(),
                columns: Vec::new(),
                report: report.clone(),
            };

            let key = layer.fid_column();
            let is_asked_for = source.fields.iter().flatten().any(|name| name.eq_ignore_ascii_case(&key));
            if !key.is_empty()
                && (is_asked_for || !is_automatic(&key))
                && !fields.iter().any(|field| field.name.eq_ignore_ascii_case(&key))
            {
                table.add(&key, ValueSource::Key);
            }

            let zones = survey_zones(&layer, &fields);
            for (index, (field, zones)) in fields.into_iter().zip(zones).enumerate() {
                table.add(&field.name.clone(), ValueSource::Field { index: index as i32, field, zones });
            }
            if table.driver != "GPKG" {
                table.describe_fields(&dataset, &layer);
            }
            let first_geometry = table.columns.len();
            for (index, geometry) in geometries.iter().enumerate() {
                let name = if geometry.name.is_empty() { "geometry" } else { &geometry.name };
                let name = schema::free_name(name, table.columns.iter().map(|column| column.0.name().as_str()));
                let origin = ValueSource::Geometry(index as i32);
                let crs = crs_of(geometry.crs.as_ref());
                table.columns.push((geo_metadata::mark_in(origin.field(&name), "wkb", crs.as_ref()), origin));
            }
            let rows = layer.count(false);
            table.apply_filters(&layer, watch)?;
            table.pass_on_warnings(watch);

            let mut declared: Vec<BaseType> =
                geometries.first().and_then(|geometry| BaseType::from_code(geometry.flat_type)).into_iter().collect();
            // A Shapefile declares Polygon or LineString whether or not its features have several parts.
            if table.driver == "ESRI Shapefile"
                && let [single @ (BaseType::LineString | BaseType::Polygon)] = declared[..]
            {
                declared.extend(single.kind().map(BaseType::multi));
            }
            let facts = TableFacts {
                schema: table.schema(),
                layer: (dataset.layer_count() > 1 || table.driver == "GPKG" || names::is_database(name))
                    .then(|| layer.name()),
                rows,
                files: files.iter().filter_map(|file| names::local_path(file)).collect(),
                primary: table.columns.get(first_geometry).map(|column| column.0.name().clone()),
                declared,
                crs,
                filters: true,
            };
            Ok(Opened::Table(table.into(), facts))
        })
    }

    fn add(&mut self, name: &str, origin: ValueSource) {
        let mut unique = name.to_string();
        if self.columns.iter().any(|column| column.0.name() == name) {
            unique = schema::free_name(name, self.columns.iter().map(|column| column.0.name().as_str()));
            self.report.note(format!("{} has two columns named {name}; the second is now {unique}", self.label()));
        }
        self.columns.push((origin.field(&unique), origin));
    }

    fn describe_fields(&mut self, dataset: &Dataset, layer: &OgrLayer) {
        for (field, source) in &mut self.columns {
            let ValueSource::Field { index, .. } = source else { continue };
            let (alias, domain) = layer.alias_and_domain(*index);
            let domain = domain.and_then(|name| Some(Domain { rules: rules_of(domain::find(dataset, &name)?), name }));
            ColumnDescription { alias: alias.filter(|alias| alias != field.name()), domain, ..Default::default() }
                .attach_to(field);
        }
    }

    fn label(&self) -> String {
        names::without_password(&self.source.dataset)
    }

    pub fn is_local_package(&self) -> bool {
        self.driver == "GPKG" && Path::new(&self.reading.name).is_file()
    }

    /// Whether its rows may come in another order each time, with no key to know them by.
    pub fn is_unordered(&self) -> bool {
        self.key.is_empty() && names::is_database(&self.source.dataset)
    }

    pub fn schema(&self) -> SchemaRef {
        schema_of(&self.columns)
    }

    fn apply_filters(&self, layer: &OgrLayer, watch: &Watch) -> Fallible<()> {
        watch.check()?;
        if let Some(condition) = &self.source.filter {
            let explain = |cause| {
                format!(
                    "the condition {condition:?} fails: {cause}. Its columns are {}",
                    listed(schema::names(&self.schema()))
                )
            };
            // A database looks at the condition only when asked for a feature.
            let tried = layer.set_filter(condition).map(|()| drop(layer.next_feature()));
            watch.confirm(tried.and_then(|()| layer.seek(0))).map_err(explain)?;
        }
        let has_own_geometry = self.source.geometry_column.is_none()
            && self.columns.iter().any(|column| matches!(column.1, ValueSource::Geometry(_)));
        if let Some(sides) = self.source.bbox.filter(|_| has_own_geometry) {
            let bbox = Rect::from_sides(sides);
            let copies = LongitudePeriod(360.0).copies_of(bbox).into_iter().filter(|copy| layer.may_meet(copy));
            layer.set_box(0, copies.fold(Edges::box_as_stored(bbox), |all, copy| all.union(&copy)).sides());
        }
        Ok(())
    }

    fn pass_on_warnings(&self, watch: &Watch) {
        // GDAL 3.6 says this of every GeoPackage 1.4, whose vector layers it reads in full.
        let is_of_version = |warning: &str| warning.contains("user_version=0x000028A0");
        // Columns of types that GDAL does not know are read through SQLite.
        let is_of_type =
            |warning: &str| ["Field format '", "geometry column '"].iter().any(|start| warning.starts_with(start));
        let matters = |warning: &String| !(is_of_version(warning) || self.is_local_package() && is_of_type(warning));
        for warning in watch.take_warnings().into_iter().filter(matters) {
            self.report.relay(format!("{}: {warning}", self.label()));
        }
    }

    /// The number of rows known apart from reading them, for the drivers that lose rows with no error.
    fn promised_rows(&self, layer: &OgrLayer) -> Fallible<Option<u64>> {
        let sets_headers = self.source.open_options.iter().any(|option| option.to_uppercase().starts_with("HEADERS"));
        match self.driver.as_str() {
            "FlatGeobuf" => Ok(layer.count(false)),
            "CSV" if csv_file::is_named_so(&self.reading.name) && !sets_headers => {
                csv_file::count_rows(&self.reading.name, layer_width(&self.columns) as usize)
            }
            _ => Ok(None),
        }
    }

    fn is_unfiltered(&self) -> bool {
        self.source.filter.is_none() && self.source.bbox.is_none()
    }

    /// The positions of a part. A driver's count may ignore filters and deleted records, or be stale, so it only places
    /// the borders between parts, and the last has no end. Most drivers seek as badly, and are read up to the start.
    fn share_of(&self, part: Part, layer: &OgrLayer) -> Range<u64> {
        let share = part.of(layer.count(true).unwrap_or(0));
        if part.number == part.count { share.start..u64::MAX } else { share }
    }

    fn refuse_misfits(&self, layer: &OgrLayer, wanted: &[String], watch: &Watch) -> Fallible<()> {
        if !["GPKG", "SQLite"].contains(&self.driver.as_str()) {
            return Ok(());
        }
        let fields = self.columns.iter().filter_map(|(column, source)| match source {
            ValueSource::Field { index, field, .. } if wanted.contains(column.name()) => Some((*index, field)),
            _ => None,
        });
        let filter = self.source.filter.as_deref();
        watch.confirm(misfits::refuse(layer, fields, filter, self.driver == "GPKG"))?;
        layer.set_filter(filter.unwrap_or_default())
    }

    /// Reads the rows at `positions`, or else the share that `plan` asks for. It gives the `wanted` columns.
    pub fn read(
        &self,
        wanted: &[String],
        plan: ReadPlan,
        positions: Option<Range<u64>>,
        emit: ReceiveRows,
    ) -> Fallible<()> {
        watched(|watch| {
            let dataset = self.reading.open(watch)?;
            let layer = choose_layer(&dataset, Some(&self.layer), "")?;
            self.apply_filters(&layer, watch)?;
            self.refuse_misfits(&layer, wanted, watch)?;
            let is_whole = self.is_unfiltered() && plan.part.is_none();
            let promised = self.promised_rows(&layer)?.filter(|_| is_whole);
            let positions_are_exact = positions.is_some();
            let share = match (positions, plan.part) {
                (Some(positions), _) => positions,
                (None, Some(part)) => self.share_of(part, &layer),
                (None, None) => 0..u64::MAX,
            };
            if share.is_empty() {
                return watch.check();
            }
            let counts_records = self.driver == "ESRI Shapefile" && self.is_unfiltered();
            if positions_are_exact || counts_records || self.driver == "PostgreSQL" {
                layer.seek(share.start)?;
            } else {
                layer.seek(0)?;
                (0..share.start).map_while(|_| layer.next_feature()).for_each(drop);
            }
            let columns: Vec<_> =
                self.columns.iter().filter(|(field, _)| wanted.contains(field.name())).cloned().collect();
            let mut batch = BatchBuilder::new(&columns, schema_of(&columns));
            let mut kept = 0;
            let mut last_fid = None;
            for position in share.clone() {
                let feature = layer.next_feature();
                let place = || last_fid.map_or("at its first feature".into(), |fid| format!("after feature {fid}"));
                watch.check().map_err(|cause| within(format!("it is damaged {}", place()), cause))?;
                let Some(mut feature) = feature else { break };
                let fid = if feature.fid() == -1 { position as i64 } else { feature.fid() };
                if counts_records && fid as u64 >= share.end {
                    break;
                }
                last_fid = Some(fid);
                if self.driver == "CSV"
                    && !feature.has_geometry()
                    && (0..layer_width(&self.columns)).all(|field| feature.text(field).trim_ascii().is_empty())
                {
                    continue;
                }
                batch.push_feature(fid, &mut feature)?;
                kept += 1;
                if batch.is_full(plan) && !batch.pass_to(emit)? {
                    return Ok(());
                }
            }
            if !batch.pass_to(emit)? {
                return Ok(());
            }
            self.pass_on_warnings(watch);
            match promised {
            Some(count) if count > kept && self.driver == "CSV" => Err(format!(
                "a stray quote runs its {count} rows together into {kept}; put quotes around any cell that holds a quote, \
                 and double that quote"
            ).into()),
            Some(count) if count > kept => Err(format!("it is cut short: it has {kept} of its {count} features").into()),
            _ => Ok(()),
        }
        })
    }
}

fn schema_of(columns: &[(Field, ValueSource)]) -> SchemaRef {
    Arc::new(Schema::new(columns.iter().map(|column| column.0.clone()).collect::<Vec<_>>()))
}

/// One more than the last field's index.
fn layer_width(columns: &[(Field, ValueSource)]) -> i32 {
    columns.iter().filter(|column| matches!(column.1, ValueSource::Field { .. })).count() as i32
}

/// GDAL opens a Shapefile whose `.dbf` is missing or damaged as one with no attributes.
fn check_attribute_file(files: &[String], source: &Source, report: &Report) -> Fallible<()> {
    let Some(main) = files.iter().find(|file| names::extension(file) == "shp") else { return Ok(()) };
    let beside = |extension| Path::new(main).with_extension(extension).to_string_lossy().into_owned();
    if files.iter().any(|file| names::extension(file) == "dbf") {
        return Ok(());
    }
    if VsiFile::open(&beside("dbf")).or_else(|_| VsiFile::open(&beside("DBF"))).is_ok() {
        return Err("its .dbf file is damaged".into());
    }
    report.warn(format!("{} has no .dbf file, so no attributes", source.dataset));
    Ok(())
}

impl TableReader for OgrTable {
    fn scans(&self, columns: &[String], plan: ReadPlan) -> Fallible<Vec<TableScan>> {
        let (table, wanted) = (self.clone(), columns.to_vec());
        Ok(vec![Box::new(move |emit| table.read(&wanted, plan, None, emit))])
    }

    fn has_reliable_fids(&self) -> bool {
        ["ESRI Shapefile", "CSV", "FlatGeobuf", "OpenFileGDB"].contains(&self.driver.as_str())
    }
}

fn rules_of(domain: FieldDomain) -> Vec<DomainRule> {
    let rule = |kind: &str| DomainRule { kind: kind.into(), ..DomainRule::default() };
    match domain {
        FieldDomain::Codes(codes) => {
            codes.into_iter().map(|(code, meaning)| DomainRule { value: Some(code), meaning, ..rule("enum") }).collect()
        }
        FieldDomain::Range([(min, has_min), (max, has_max)]) => vec![DomainRule {
            min: Some(min.to_string()),
            min_is_inclusive: Some(has_min),
            max: Some(max.to_string()),
            max_is_inclusive: Some(has_max),
            ..rule("range")
        }],
    }
}
