//! Reading a large, plain GeoJSON file on all threads, as GDAL would read it.
//!
//! Plain means flat geometry, and the same properties in each feature, each of one simple type. Any other file is GDAL's.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int32Array, Int64Array, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use serde_json::Value;

use super::collection::{Feature, Key, frame_and_chunks};
use crate::crs::Crs;
use crate::error::Fallible;
use crate::gdal::config::on_several_threads;
use crate::geom::{BaseType, Shape};
use crate::io::names;
use crate::io::reader::{ReadPlan, TableFacts, TableReader, TableScan};
use crate::io::table::rows::GeometryBuilder;
use crate::io::table::{geo_metadata, schema};

/// GDAL reads a smaller file in no time.
const MIN_BYTES: u64 = 1 << 20;

/// What all the values of a property are. Each of the numbers holds those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Values {
    Null,
    Boolean,
    Int32,
    Int64,
    Real,
    /// Text that GDAL might take for dates or times.
    Dated,
    Text,
}

impl Values {
    fn of(text: &str) -> Option<Self> {
        Some(match text.as_bytes() {
            [b'n', ..] => Self::Null,
            [b't' | b'f', ..] => Self::Boolean,
            [b'"', b'0'..=b'9' | b'-' | b'+' | b' ' | b'T', ..] if text.contains(['-', '/', ':']) => Self::Dated,
            b"\"\"" => Self::Dated,
            [b'"', ..] => Self::Text,
            [b'[' | b'{', ..] => return None,
            _ if text.contains(['.', 'e', 'E']) => Self::Real,
            _ if text.parse::<i32>().is_ok() => Self::Int32,
            _ => text.parse::<i64>().ok().map(|_| Self::Int64)?,
        })
    }

    fn with(self, other: Self) -> Option<Self> {
        let (low, high) = (self.min(other), self.max(other));
        (low == high || low == Self::Null || low >= Self::Dated || (low >= Self::Int32 && high <= Self::Real))
            .then_some(high)
    }
}

/// What some features are like.
#[derive(Default)]
struct Survey {
    rows: u64,
    columns: Vec<(String, Values)>,
    types: Vec<BaseType>,
    /// The first and the last `id`, if each is a whole number above the one before.
    ids: Option<[i64; 2]>,
}

impl Survey {
    fn of(text: &[u8]) -> Option<Self> {
        let (mut all, mut shape) = (Self::default(), Shape::default());
        let is_number =
            |text: &str| text.bytes().all(|byte| byte != b',' && (b'+'..=b'9').contains(&byte) || byte | 0x20 == b'e');
        for feature in serde_json::from_slice::<Vec<Feature>>(text).ok()? {
            let properties = &feature.properties.0;
            if all.rows == 0 {
                all.columns = properties.iter().map(|(Key(key), _)| (key.to_string(), Values::Null)).collect();
            }
            (feature.kind == "Feature" && properties.len() == all.columns.len()).then_some(())?;
            for ((Key(key), value), (name, values)) in properties.iter().zip(&mut all.columns) {
                *values = values.with(Values::of(value.get())?).filter(|_| key == name)?;
                if key == "id" {
                    let id = value.get().parse().ok().map(|id| [id; 2]);
                    all.ids = if all.rows == 0 { id } else { rising(all.ids, id) };
                }
            }
            if let Some(geometry) = feature.geometry {
                let base = geometry.read(&mut shape, |text| is_number(text).then_some(0.0))?;
                all.types.extend((!all.types.contains(&base)).then_some(base));
            }
            all.rows += 1;
        }
        Some(all)
    }

    fn followed_by(mut self, next: Self) -> Option<Self> {
        (self.columns.len() == next.columns.len()).then_some(())?;
        for ((name, values), (other, more)) in self.columns.iter_mut().zip(next.columns) {
            *values = values.with(more).filter(|_| *name == other)?;
        }
        let new: Vec<_> = next.types.into_iter().filter(|base| !self.types.contains(base)).collect();
        self.types.extend(new);
        Some(Self { rows: self.rows + next.rows, ids: rising(self.ids, next.ids), ..self })
    }
}

fn rising(before: Option<[i64; 2]>, after: Option<[i64; 2]>) -> Option<[i64; 2]> {
    let ([first, middle], [next, last]) = before.zip(after)?;
    (0 <= first && middle < next).then_some([first, last])
}

#[derive(Clone)]
pub struct GeoJsonTable {
    file: Arc<File>,
    /// The bytes of each run of features, and its rows.
    chunks: Vec<(Range<u64>, Range<u64>)>,
    /// The properties, and then the geometry.
    schema: SchemaRef,
    /// The place of the column that holds the FIDs, if one does.
    key: Option<usize>,
}

/// A run of features as a JSON array.
fn array_at(file: &File, bytes: &Range<u64>) -> std::io::Result<Vec<u8>> {
    let length = (bytes.end - bytes.start) as usize;
    let mut text = vec![b']'; length + 2];
    text[0] = b'[';
    file.read_exact_at(&mut text[1..=length], bytes.start).map(|()| text)
}

impl GeoJsonTable {
    /// `None` if the file is not for this reader.
    pub fn open(name: &str) -> Option<(Box<dyn TableReader>, TableFacts)> {
        ["geojson", "json"].contains(&names::extension(name).as_str()).then_some(())?;
        let file = File::open(name).ok().filter(|file| file.metadata().is_ok_and(|facts| facts.len() >= MIN_BYTES))?;
        let (frame, chunks) = frame_and_chunks(&file)?;
        let frame: Value =
            serde_json::from_slice(&frame).ok().filter(|frame: &Value| frame["type"] == "FeatureCollection")?;
        let crs = match frame.get("crs").map(|crs| crs["properties"]["name"].as_str()) {
            None | Some(Some("urn:ogc:def:crs:OGC:1.3:CRS84")) => Crs::wgs84().ok()?,
            Some(name) => Crs::embedded(name.filter(|name| name.starts_with("urn:ogc:def:crs:EPSG:"))?).ok()?,
        };
        let survey = |bytes: &Range<u64>| Survey::of(&array_at(&file, bytes).ok()?);
        survey(chunks.first()?)?;
        let surveys = on_several_threads(&chunks, 2, survey).into_iter().collect::<Option<Vec<_>>>()?;
        let rows = surveys.iter().scan(0, |end, survey| Some(std::mem::replace(end, *end + survey.rows)..*end));
        let chunks = chunks.into_iter().zip(rows).collect();
        let all = surveys.into_iter().map(Some).reduce(|all, next| all?.followed_by(next?))??;

        let mut fields = Vec::new();
        for (name, values) in &all.columns {
            let data_type = match values {
                Values::Boolean => DataType::Boolean,
                Values::Int32 | Values::Int64 if name == "id" && all.ids.is_none() => return None,
                Values::Int32 => DataType::Int32,
                Values::Int64 => DataType::Int64,
                Values::Real => DataType::Float64,
                Values::Null | Values::Text => DataType::Utf8,
                Values::Dated => return None,
            };
            fields.iter().all(|field: &Field| !field.name().eq_ignore_ascii_case(name)).then_some(())?;
            fields.push(Field::new(name, data_type, true));
        }
        let key = all.ids.and_then(|_| fields.iter().position(|field| field.name() == "id"));
        let primary = schema::free_name("geometry", fields.iter().map(|field| field.name().as_str()));
        fields.push(geo_metadata::mark_in(Field::new(&primary, DataType::Binary, true), "wkb", Some(&crs)));
        let schema = Arc::new(Schema::new(fields));
        let facts = TableFacts {
            schema: schema.clone(),
            layer: None,
            rows: Some(all.rows),
            files: Vec::new(),
            primary: Some(primary),
            declared: Some(all.types).filter(|types| types.len() == 1).unwrap_or_default(),
            crs: Some(crs),
            filters: false,
        };
        Some((Box::new(Self { file: file.into(), chunks, schema, key }), facts))
    }
}

fn batch_of(features: &[Feature], columns: &SchemaRef) -> Fallible<RecordBatch> {
    let column = |(place, field): (usize, &Arc<Field>)| -> Fallible<ArrayRef> {
        let texts = features
            .iter()
            .map(|feature| feature.properties.0.get(place).map(|it| it.1.get()).filter(|text| *text != "null"));
        Ok(match field.data_type() {
            DataType::Boolean => Arc::new(texts.map(|text| Some(text? == "true")).collect::<BooleanArray>()),
            DataType::Int32 => Arc::new(texts.map(|text| text?.parse().ok()).collect::<Int32Array>()),
            DataType::Int64 => Arc::new(texts.map(|text| text?.parse().ok()).collect::<Int64Array>()),
            DataType::Float64 => Arc::new(texts.map(|text| text?.parse().ok()).collect::<Float64Array>()),
            DataType::Utf8 => {
                let unquoted =
                    texts.map(|text| text.map(|text| serde_json::from_str(text).map(|Key(text)| text)).transpose());
                Arc::new(unquoted.collect::<Result<Vec<Option<Cow<str>>>, _>>()?.into_iter().collect::<StringArray>())
            }
            _ => {
                let (mut geometry, mut shape) = (GeometryBuilder::default(), Shape::default());
                for feature in features {
                    let read = feature.geometry.as_ref().map(|own| own.read(&mut shape, |text| text.parse().ok()));
                    geometry
                        .push_shape(read.map(|base| base.map(|_| &shape).ok_or("a geometry has changed")).transpose()?);
                }
                Arc::new(geometry.finish()?.wkb)
            }
        })
    };
    let arrays = columns.fields().iter().enumerate().map(column).collect::<Fallible<_>>()?;
    Ok(schema::batch(columns.clone(), arrays, features.len())?)
}

impl TableReader for GeoJsonTable {
    fn scans(&self, _: &[String], plan: ReadPlan) -> Fallible<Vec<TableScan>> {
        let total = self.chunks.last().map_or(0, |(_, rows)| rows.end);
        let share = plan.part.map_or(0..total, |part| part.of(total));
        let scan = |(bytes, rows): (Range<u64>, Range<u64>)| -> Option<TableScan> {
            let wanted =
                Some(rows.start.max(share.start)..rows.end.min(share.end)).filter(|wanted| !wanted.is_empty())?;
            let (file, columns, key) = (self.file.clone(), self.schema.clone(), self.key);
            Some(Box::new(move |emit| {
                let text = array_at(&file, &bytes)?;
                let features: Vec<Feature> = serde_json::from_slice(&text)?;
                let features = features.get((wanted.start - rows.start) as usize..(wanted.end - rows.start) as usize);
                let runs = features.ok_or("it has lost features")?.chunks(plan.batch_rows);
                for (features, first) in runs.zip((wanted.start as i64..).step_by(plan.batch_rows)) {
                    let batch = batch_of(features, &columns)?;
                    let fids = match key {
                        Some(key) => schema::cast(batch.column(key), &DataType::Int64)?.to_data().into(),
                        None => Int64Array::from_iter_values(first..first + features.len() as i64),
                    };
                    if !emit(fids, batch) {
                        break;
                    }
                }
                Ok(())
            }))
        };
        Ok(self.chunks.iter().cloned().filter_map(scan).collect())
    }
}
