//! A run of JSON features: what they hold, and their rows.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::SchemaRef;
use foldhash::HashMap;

use super::arcs::Arcs;
use super::columns::{self, Candidates};
use super::object::{Malformed, Object};
use super::scan::SEPARATORS;
use super::text::{self, Members, Text};
use crate::error::{Cause, Fallible};
use crate::io::table::schema;
use crate::system::FileExt;
use ogrcut_kernel::{BaseType, Shape, wkb};

/// The text of some whole features.
#[derive(Clone)]
pub enum Chunk {
    InFile(Arc<File>, Range<u64>),
    InMemory(Arc<str>),
}

/// The number of a feature within its chunk, and why it cannot be read.
pub type Unreadable = (usize, Cause);

fn parse(mut text: &str) -> Result<Vec<Object<'_>>, Unreadable> {
    let mut objects = Vec::new();
    loop {
        text = text.trim_start_matches(SEPARATORS);
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        let Some(object) = values.next() else { return Ok(objects) };
        objects.push(object.map_err(|error| (objects.len(), error.into()))?);
        text = &text[values.byte_offset()..];
    }
}

impl Chunk {
    fn text(&self) -> Fallible<Cow<'_, str>> {
        match self {
            Self::InMemory(text) => Ok(Cow::Borrowed(text)),
            Self::InFile(file, range) => {
                let mut bytes = vec![0; (range.end - range.start) as usize];
                file.read_exact_at(&mut bytes, range.start)?;
                String::from_utf8(bytes).map(Cow::Owned).map_err(|error| {
                    let at = range.start + error.utf8_error().valid_up_to() as u64;
                    format!("the text at byte {at} is not UTF-8; save the file as UTF-8").into()
                })
            }
        }
    }

    pub fn with_features<T>(&self, work: impl FnOnce(&[Object]) -> T) -> Result<T, Unreadable> {
        let text = self.text().map_err(|cause| (0, cause))?;
        // The parser lets half a surrogate pair pass in a value, so such text is repaired whether or not it parses.
        let has_surrogates = text.contains("\\u") && (text.contains("\\ud") || text.contains("\\uD"));
        if !has_surrogates && let Ok(features) = parse(&text) {
            return Ok(work(&features));
        }
        parse(&text::repaired(&text)).map(|features| work(&features))
    }
}

/// Names, each with its place in the order of their arrival.
#[derive(Clone, Default)]
pub struct Names {
    pub in_order: Vec<String>,
    places: HashMap<String, usize>,
}

impl Names {
    /// Features mostly have their properties in one order, so the `likely` place is tried first.
    #[inline]
    pub fn find(&self, name: &str, likely: usize) -> Option<usize> {
        if self.in_order.get(likely).is_some_and(|known| known == name) {
            Some(likely)
        } else {
            self.places.get(name).copied()
        }
    }

    pub fn insert(&mut self, name: &str, likely: usize) -> usize {
        self.find(name, likely).unwrap_or_else(|| {
            self.places.insert(name.into(), self.in_order.len());
            self.in_order.push(name.into());
            self.in_order.len() - 1
        })
    }
}

/// Visits the name and JSON of each property. With a `separator`, each member of an object is a property of its own.
fn each_property<'a>(members: &Members<'a>, separator: Option<&str>, visit: &mut dyn FnMut(&str, &'a str)) {
    for (Text(name), value) in &members.0 {
        let json = value.get();
        match separator.filter(|_| json.starts_with('{')).and_then(|_| serde_json::from_str(json).ok()) {
            Some(inner) => each_property(&inner, separator, &mut |key, json| {
                visit(&[name, separator.unwrap_or_default(), key].concat(), json)
            }),
            None => visit(name, json),
        }
    }
}

/// What some features hold.
#[derive(Default)]
pub struct Survey {
    pub rows: u64,
    pub names: Names,
    /// For each of the names.
    pub properties: Vec<Candidates>,
    /// `None` if no feature has an id of its own.
    pub id: Option<Candidates>,
    /// Whether any feature's own id differs from its property `id`.
    pub ids_differ: bool,
    /// The ids that are whole numbers, from 0. A feature's own goes before its property.
    pub whole_ids: Vec<i64>,
    pub types: Vec<BaseType>,
}

fn property_id<'a>(feature: &Object<'a>) -> Option<&'a str> {
    let (_, json) = feature.properties.as_ref()?.0.iter().rfind(|(Text(name), _)| name == "id")?;
    Some(json.get()).filter(|json| *json != "null")
}

/// The id that can serve as a feature's FID.
pub fn whole_id(feature: &Object) -> Option<i64> {
    let parsed = |json: &str| json.parse().ok().filter(|id| *id >= 0);
    feature.id.and_then(|id| parsed(id.get())).or_else(|| parsed(property_id(feature)?))
}

impl Survey {
    pub fn of(features: &[Object], separator: Option<&str>) -> Self {
        let mut this = Self { rows: features.len() as u64, ..Self::default() };
        for feature in features {
            let mut likely = 0;
            if let Some(members) = &feature.properties {
                each_property(members, separator, &mut |name, json| {
                    let place = this.place_of(name, likely);
                    this.properties[place].add(json);
                    likely = place + 1;
                });
            }
            feature.id.inspect(|id| this.id.get_or_insert_default().add(id.get()));
            this.ids_differ |= feature.id.map(|id| id.get()) != property_id(feature);
            this.whole_ids.extend(whole_id(feature));
            this.add_type(feature.base_type());
        }
        this
    }

    fn place_of(&mut self, name: &str, likely: usize) -> usize {
        let place = self.names.insert(name, likely);
        self.properties.resize(self.names.in_order.len(), Candidates::default());
        place
    }

    fn add_type(&mut self, base: Option<BaseType>) {
        self.types.extend(base.filter(|base| !self.types.contains(base)));
    }

    pub fn append(&mut self, next: Self) {
        for (likely, (name, candidates)) in next.names.in_order.iter().zip(next.properties).enumerate() {
            let place = self.place_of(name, likely);
            self.properties[place].merge(candidates);
        }
        next.id.inspect(|id| self.id.get_or_insert_default().merge(*id));
        next.types.into_iter().for_each(|base| self.add_type(Some(base)));
        self.whole_ids.extend(next.whole_ids);
        self.ids_differ |= next.ids_differ;
        self.rows += next.rows;
    }
}

/// Makes rows of features, with some of their columns.
pub struct RowReader {
    pub schema: SchemaRef,
    /// The names of the schema.
    pub names: Names,
    /// The places in the schema of the features' own ids and of their geometry, which no property fills.
    pub id: Option<usize>,
    pub geometry: Option<usize>,
    pub separator: Option<String>,
    pub arcs: Option<Arc<Arcs>>,
}

impl RowReader {
    pub fn batch(&self, features: &[Object]) -> Fallible<RecordBatch> {
        let rows = features.len();
        let mut cells = vec![None; self.schema.fields().len() * rows];
        for (row, feature) in features.iter().enumerate() {
            let mut likely = 0;
            if let Some(members) = &feature.properties {
                each_property(members, self.separator.as_deref(), &mut |name, json| {
                    if let Some(place) = self.names.find(name, likely) {
                        cells[place * rows + row] = Some(json).filter(|json| *json != "null");
                        likely = place + 1;
                    }
                });
            }
            self.id.inspect(|place| cells[place * rows + row] = feature.id.map(|id| id.get()));
        }
        let column = |(place, field): (usize, &Arc<_>)| match self.geometry == Some(place) {
            true => Ok(self.geometries(features)),
            false => columns::column(field, &cells[place * rows..][..rows]),
        };
        let arrays = self.schema.fields().iter().enumerate().map(column).collect::<Fallible<_>>()?;
        Ok(schema::batch(self.schema.clone(), arrays, rows)?)
    }

    /// As WKB. What is malformed gets a code of no known type, and so becomes an issue like any unreadable geometry.
    fn geometries(&self, features: &[Object]) -> ArrayRef {
        let (mut column, mut shape, mut bytes) = (BinaryBuilder::new(), Shape::default(), Vec::new());
        for feature in features {
            match feature.read(self.arcs.as_deref(), &mut shape) {
                Ok(true) => {
                    bytes.clear();
                    wkb::write(&shape, shape.parts(), shape.form, &mut bytes);
                    column.append_value(&bytes);
                }
                Ok(false) => column.append_null(),
                Err(Malformed) => column.append_value(wkb::MALFORMED),
            }
        }
        Arc::new(column.finish())
    }
}
