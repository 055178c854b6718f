//! Reading GeoJSON, a sequence of it, or TopoJSON as a table.
//!
//! Opening reads all features once, since a column's type depends on all its values. Scans then parse them again, chunk by
//! chunk and on all threads. GeoJSON is never held whole; TopoJSON is, because any feature may need any arc.

use std::fs::File;
use std::io::{Seek, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::Int64Array;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::arcs::{Arcs, Transform};
use super::columns::Typing;
use super::features::{Chunk, Names, RowReader, Survey, whole_id};
use super::scan::{CHUNK_BYTES, Layout};
use super::text::{self, Members, Text};
use crate::crs::Crs;
use crate::error::{Fallible, listed, within};
use crate::flag::{ALL_LAYERS, INPUT_CRS, LAYER, OO};
use crate::gdal::config::{self, on_several_threads};
use crate::gdal::vector;
use crate::gdal::vsi::VsiFile;
use crate::io::names;
use crate::io::options::KeyValues;
use crate::io::reader::{ReadPlan, TableFacts, TableReader, TableScan};
use crate::io::table::schema::FeatureIdColumn;
use crate::io::table::{geo_metadata, schema};
use crate::options::Source;
use crate::runtime::Report;
use ogrcut_kernel::{Rect, Shape};

/// GDAL's drivers for the formats that are read here.
pub const DRIVERS: [&str; 3] = ["GeoJSON", "GeoJSONSeq", "TopoJSON"];

/// The one layer of all the objects of a topology that are no collections, as GDAL names it.
const LOOSE_OBJECTS: &str = "TopoJSON";

/// Whether a file's name says that it is JSON, and its contents do not say that it is of another format, such as Esri's.
pub fn claims(name: &str) -> bool {
    const EXTENSIONS: [&str; 7] = ["geojson", "json", "geojsonl", "geojsons", "jsonl", "ndjson", "topojson"];
    EXTENSIONS.contains(&names::extension(name.strip_suffix(".gz").unwrap_or(name)).as_str())
        && vector::identify(name).is_none_or(|driver| DRIVERS.contains(&driver.as_str()))
}

/// The members of a top-level object that describe the whole file.
#[derive(Deserialize)]
struct Head<'a> {
    #[serde(rename = "type", default)]
    kind: Value,
    #[serde(default)]
    name: Value,
    #[serde(default)]
    crs: Value,
    #[serde(borrow)]
    features: Option<&'a RawValue>,
    #[serde(borrow, default)]
    objects: Members<'a>,
    #[serde(borrow)]
    arcs: Option<&'a RawValue>,
    transform: Option<Transform>,
}

impl<'a> Head<'a> {
    fn parse(text: &'a str) -> Fallible<Self> {
        serde_json::from_str(text).map_err(|error| within("it is damaged, or not GeoJSON or TopoJSON", error))
    }

    /// The CRS that it names, as GeoJSON did before RFC 7946.
    fn crs(&self) -> Fallible<Option<Crs>> {
        let properties = &self.crs["properties"];
        let named = self.crs.as_str().or(properties["name"].as_str()).or(properties["urn"].as_str());
        let definition = match (named, &properties["code"]) {
            _ if self.crs.is_null() => return Ok(None),
            (Some(name), _) if name.ends_with("CRS84") => "EPSG:4326".into(),
            (Some(name), _) => match name.split_once("://www.opengis.net/def/crs/") {
                Some((_, path)) => format!("urn:ogc:def:crs:{}", path.replace("/0/", "::").replace('/', ":")),
                None => name.into(),
            },
            (None, Value::Null) => return Err(format!("its CRS is {}; give it with {INPUT_CRS}", self.crs).into()),
            (None, code) => format!("EPSG:{}", code.to_string().trim_matches('"')),
        };
        Crs::embedded(&definition).map(Some)
    }

    /// The layers of a topology, each with the JSON of its features.
    fn layers(&self) -> Fallible<Vec<(String, Vec<&'a RawValue>)>> {
        #[derive(Deserialize)]
        struct Collection<'a> {
            #[serde(borrow)]
            geometries: Option<Vec<&'a RawValue>>,
        }
        let (mut layers, mut loose) = (Vec::new(), Vec::new());
        for (Text(name), object) in &self.objects.0 {
            let collection =
                serde_json::from_str(object.get()).map_err(|error| within(format!("object {name}"), error));
            match collection? {
                Collection { geometries: Some(features) } => layers.push((name.to_string(), features)),
                _ => loose.push(*object),
            }
        }
        layers.extend((!loose.is_empty()).then(|| (LOOSE_OBJECTS.into(), loose)));
        Ok(layers)
    }
}

/// A file that can be read by ranges. What is compressed or remote is copied once, and so is text given in place of a name.
fn local_file(name: &str) -> Fallible<File> {
    let is_text = name.trim_start().starts_with('{') && !Path::new(name).exists();
    if !name.starts_with("/vsi") && !is_text {
        return Ok(File::open(name)?);
    }
    let mut copy = tempfile::tempfile_in(config::tmp_dir())?;
    if is_text {
        copy.write_all(name.as_bytes())?;
    } else {
        std::io::copy(&mut std::io::BufReader::with_capacity(1 << 20, VsiFile::open(name)?), &mut copy)?;
    }
    copy.rewind()?;
    Ok(copy)
}

fn head_text(head: Vec<u8>) -> Fallible<String> {
    let text = String::from_utf8(head).map_err(|_| "its text is not UTF-8; save the file as UTF-8")?;
    // An empty sequence has no object at all.
    Ok(if text.is_empty() { r#"{"features": []}"#.into() } else { text::repaired(&text) })
}

fn stem(name: &str) -> String {
    let name = names::without_query(name).trim_end_matches(".gz");
    Path::new(name).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The names of a file's layers. Only TopoJSON can have several.
pub fn layer_names(name: &str) -> Fallible<Vec<String>> {
    let text = head_text(Layout::of(local_file(name)?)?.head)?;
    let head = Head::parse(&text)?;
    if head.kind == "Topology" {
        return Ok(head.layers()?.into_iter().map(|(name, _)| name).collect());
    }
    Ok(vec![head.name.as_str().map_or_else(|| stem(name), String::from)])
}

/// The features of the layer that is meant, not yet parsed.
struct Located {
    chunks: Vec<Chunk>,
    arcs: Option<Arc<Arcs>>,
    crs: Option<Crs>,
    /// Set if the file has several layers.
    layer: Option<String>,
}

impl Located {
    fn find(name: &str, source: &Source, role: &str) -> Fallible<Self> {
        let file = Arc::new(local_file(name)?);
        let layout = Layout::of(&*file)?;
        let text = head_text(layout.head)?;
        let mut head = Head::parse(&text)?;
        let crs = if source.crs.is_some() { None } else { head.crs()? };
        let no_such_layer = |wanted: &str, names: String| format!("it has no layer {wanted:?}; its layers are {names}");
        if head.kind != "Topology" {
            if head.features.is_none() && (head.kind == "FeatureCollection" || !head.kind.is_string()) {
                return Err("it is JSON, but has no GeoJSON features".into());
            }
            for later in layout.later_heads {
                if Head::parse(&head_text(later)?)?.crs != head.crs {
                    return Err("it holds collections in several CRSs; give each a file of its own".into());
                }
            }
            let own = head.name.as_str().map_or_else(|| stem(name), String::from);
            if let Some(wanted) = &source.layer
                && ![&own, &stem(name)].iter().any(|known| known.eq_ignore_ascii_case(wanted))
            {
                return Err(no_such_layer(wanted, own).into());
            }
            let chunks = layout.chunks.into_iter().map(|bytes| Chunk::InFile(file.clone(), bytes)).collect();
            return Ok(Self { chunks, arcs: None, crs: Some(crs.map_or_else(Crs::wgs84, Ok)?), layer: None });
        }
        let layers = head.layers()?;
        let names = || listed(layers.iter().map(|(name, _)| name));
        let (layer, features) = match (&source.layer, &layers[..]) {
            (Some(wanted), _) => {
                let exact = layers.iter().find(|(name, _)| name == wanted);
                let found = exact.or_else(|| layers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)));
                found.ok_or_else(|| no_such_layer(wanted, names()))?
            }
            (None, [only]) => only,
            (None, []) => return Err("it has no objects".into()),
            (None, _) => {
                let all = if role.is_empty() { format!(", or do every one with {ALL_LAYERS}") } else { String::new() };
                return Err(
                    format!("it has several layers ({}); choose one with {}{all}", names(), LAYER.of(role)).into()
                );
            }
        };
        let per_chunk = (features.len() as u64 * CHUNK_BYTES / text.len() as u64).max(1) as usize;
        let joined = |some: &[&RawValue]| Chunk::InMemory(some.iter().map(|it| it.get()).collect::<String>().into());
        let mut this = Self {
            chunks: features.chunks(per_chunk).map(joined).collect(),
            arcs: Some(Arcs::decode(head.arcs, head.transform.take())?.into()),
            crs,
            layer: (layers.len() > 1).then(|| layer.clone()),
        };
        if this.crs.is_none() && this.is_within_the_world() {
            this.crs = Some(Crs::wgs84()?);
        }
        Ok(this)
    }

    /// Whether a topology's coordinates can be longitudes and latitudes. Quantizing may take them a little past the limits.
    fn is_within_the_world(&self) -> bool {
        let world = Rect::from_sides([-180.0, -90.0, 180.0, 90.0]).grown(0.01);
        let is_within = |bounds: Rect| bounds.is_empty() || world.covers(&bounds);
        let (arcs, mut shape) = (self.arcs.as_deref(), Shape::default());
        let mut is_fine =
            |feature: &super::object::Object| feature.read(arcs, &mut shape).is_err() || is_within(shape.bounds());
        arcs.is_some_and(|arcs| is_within(arcs.bounds()))
            && self.chunks.iter().all(|chunk| chunk.with_features(|all| all.iter().all(&mut is_fine)).unwrap_or(false))
    }
}

pub struct JsonTable {
    /// Each with its rows.
    chunks: Vec<(Chunk, Range<u64>)>,
    arcs: Option<Arc<Arcs>>,
    /// Any column of the features' own ids, the properties, and then the geometry.
    schema: SchemaRef,
    has_id_column: bool,
    /// Whether the ids are distinct whole numbers, and so serve as FIDs. Otherwise features count from 0.
    ids_are_fids: bool,
    separator: Option<String>,
}

impl JsonTable {
    pub fn open(
        name: &str,
        source: &Source,
        role: &str,
        report: &Report,
    ) -> Fallible<(Box<dyn TableReader>, TableFacts)> {
        let mut options = KeyValues::new(&source.open_options);
        let typing = Typing {
            dates_as_text: options.take_flag("DATE_AS_STRING", false),
            arrays_as_text: options.take_flag("ARRAY_AS_STRING", false),
        };
        let separator = options.take("NESTED_ATTRIBUTE_SEPARATOR").unwrap_or("_".into());
        let separator = options.take_flag("FLATTEN_NESTED_ATTRIBUTES", false).then_some(separator);
        options.warn_of_the_rest(OO, "GeoJSON and TopoJSON are not read through GDAL", report);

        let Located { chunks, arcs, crs, layer } = Located::find(name, source, role)?;
        let survey = |chunk: &Chunk| chunk.with_features(|features| Survey::of(features, separator.as_deref()));
        let (mut all, mut rows) = (Survey::default(), Vec::new());
        for survey in on_several_threads(&chunks, 2, survey) {
            let first = all.rows;
            let blame =
                |(at, cause)| within(format!("it is damaged at feature {}, counting from 0", first + at as u64), cause);
            all.append(survey.map_err(blame)?);
            rows.push(first..all.rows);
        }
        all.whole_ids.sort_unstable();
        all.whole_ids.dedup();

        let mut fields = fields_of(&all, typing);
        let primary = schema::free_name("geometry", fields.iter().map(|field| field.name().as_str()));
        fields.push(geo_metadata::mark_in(Field::new(&primary, DataType::Binary, true), "wkb", crs.as_ref()));
        let table = Self {
            chunks: chunks.into_iter().zip(rows).collect(),
            arcs,
            schema: Arc::new(Schema::new(fields)),
            has_id_column: all.id.is_some() && all.ids_differ,
            ids_are_fids: all.whole_ids.len() as u64 == all.rows,
            separator,
        };
        let facts = TableFacts {
            schema: table.schema.clone(),
            layer,
            rows: Some(all.rows),
            files: names::local_path(name).into_iter().collect(),
            primary: Some(primary),
            declared: Some(all.types).filter(|types| types.len() == 1).unwrap_or_default(),
            crs,
            filters: false,
        };
        Ok((Box::new(table), facts))
    }

    fn reader_of(&self, columns: &[String]) -> Fallible<RowReader> {
        let fields = self.schema.fields();
        let wanted: std::collections::HashSet<&String> = columns.iter().collect();
        let places: Vec<usize> = (0..fields.len()).filter(|&at| wanted.contains(fields[at].name())).collect();
        let mut names = Names::default();
        places.iter().for_each(|&at| _ = names.insert(fields[at].name(), 0));
        Ok(RowReader {
            schema: self.schema.project(&places)?.into(),
            names,
            id: places.iter().position(|&at| at == 0 && self.has_id_column),
            geometry: places.iter().position(|&at| at + 1 == fields.len()),
            separator: self.separator.clone(),
            arcs: self.arcs.clone(),
        })
    }
}

/// The features' own ids get a column, unless the property `id` says the same.
fn fields_of(all: &Survey, typing: Typing) -> Vec<Field> {
    let names = &all.names.in_order;
    let mut fields: Vec<Field> =
        names.iter().zip(&all.properties).map(|(name, types)| types.field(name, typing)).collect();
    match all.id {
        Some(types) if all.ids_differ => {
            let name = schema::free_name("id", names.iter().map(String::as_str));
            fields.insert(0, FeatureIdColumn::Only.mark(types.field(&name, Typing { dates_as_text: true, ..typing })));
        }
        Some(_) if let Some(at) = all.names.find("id", 0) => {
            fields[at] = FeatureIdColumn::AlsoProperty.mark(fields[at].clone());
        }
        _ => {}
    }
    fields
}

impl TableReader for JsonTable {
    fn scans(&self, columns: &[String], plan: ReadPlan) -> Fallible<Vec<TableScan>> {
        /// A batch has a cell for each row and column, however few of them the features fill.
        const MAX_CELLS: usize = 1 << 18;
        let reader = Arc::new(self.reader_of(columns)?);
        let batch_rows = (MAX_CELLS / columns.len().max(1)).clamp(1, plan.batch_rows);
        let total = self.chunks.last().map_or(0, |(_, rows)| rows.end);
        let share = plan.part.map_or(0..total, |part| part.of(total));
        let scan = |(chunk, rows): (Chunk, Range<u64>)| -> Option<TableScan> {
            let wanted = Some(rows.start.max(share.start)..rows.end.min(share.end)).filter(|rows| !rows.is_empty())?;
            let (reader, ids_are_fids) = (reader.clone(), self.ids_are_fids);
            Some(Box::new(move |emit| {
                let read = chunk.with_features(|features| {
                    let features =
                        features.get((wanted.start - rows.start) as usize..(wanted.end - rows.start) as usize);
                    let batches = features.ok_or("it has lost features")?.chunks(batch_rows);
                    for (features, first) in batches.zip((wanted.start as i64..).step_by(batch_rows)) {
                        let fid = |(feature, row)| ids_are_fids.then(|| whole_id(feature)).flatten().unwrap_or(row);
                        let fids = Int64Array::from_iter_values(features.iter().zip(first..).map(fid));
                        if !emit(fids, reader.batch(features)?) {
                            break;
                        }
                    }
                    Ok(())
                });
                read.map_err(|(_, cause)| cause).flatten()
            }))
        };
        Ok(self.chunks.iter().cloned().filter_map(scan).collect())
    }
}
