//! Which columns of a table are its geometry, and which its attributes.

use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch, new_empty_array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::batch::Batch;
use super::column::GeometryColumn;
use super::{geo_metadata, native, schema};
use crate::crs::Crs;
use crate::error::{Fallible, listed};
use crate::flag::{GEOMETRY_COLUMN, OO};
use crate::io::reader::TableFacts;
use crate::options::Source;
use crate::runtime::Report;
use ogrcut_kernel::BaseType;

const GEOMETRY_NAMES: [&str; 8] =
    ["geometry", "wkt", "geom", "the_geom", "wkb", "wkb_geometry", "wkt_geom", "geometry_wkt"];
/// The names of x and y: in degrees, and then in any unit.
const POINT_NAMES: [[&[&str]; 2]; 2] = [
    [
        &["longitude", "lon", "lng", "long", "decimalLongitude", "lon_dd", "long_dd"],
        &["latitude", "lat", "decimalLatitude", "lat_dd"],
    ],
    [&["x", "easting", "point_x", "x_coord", "xcoord"], &["y", "northing", "point_y", "y_coord", "ycoord"]],
];

/// Why a table is no layer.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoGeometry(String);

#[derive(Clone)]
enum Geometry {
    /// Only the attributes are read.
    Unread,
    Column(Field),
    /// The two columns stay attributes too.
    Points {
        x: String,
        y: String,
        in_degrees: bool,
    },
}

#[derive(Clone)]
pub struct Layout {
    geometry: Geometry,
    pub attributes: SchemaRef,
}

impl Layout {
    pub fn new(facts: &TableFacts, source: &Source, role: &str) -> Fallible<Self> {
        let table = &facts.schema;
        let places = schema::places(table);
        if let Some(twice) = schema::names(table).enumerate().find(|&(at, name)| places[name] != at) {
            return Err(format!("it has two columns named {:?}; rename one", twice.1).into());
        }
        let geometry = match source.geometry_column.as_ref().or(facts.primary.as_ref()) {
            Some(name) => Geometry::Column(table.field(schema::find(table, name)?).clone()),
            // A table's column may only be named like geometry, and must not be lost.
            None if source.key_column.is_some() => {
                let marked = table.fields().iter().find(|field| geo_metadata::encoding(field).is_some());
                marked.map_or(Geometry::Unread, |field| Geometry::Column(field.as_ref().clone()))
            }
            None => guess_geometry(table, role)?,
        };
        let wanted: Vec<usize> = match &source.fields {
            Some(names) => names.iter().map(|name| schema::find(table, name)).collect::<Result<_, _>>()?,
            None => (0..table.fields().len()).collect(),
        };
        let mut fields: Vec<Field> = Vec::new();
        let mut is_taken = vec![false; table.fields().len()];
        for at in wanted {
            let field = table.field(at);
            if !std::mem::replace(&mut is_taken[at], true)
                && !matches!(&geometry, Geometry::Column(column) if column == field)
            {
                fields.push(field.clone());
            }
        }
        let geometry = if source.key_column.is_some() { Geometry::Unread } else { geometry };
        if let Geometry::Column(field) = &geometry {
            GeometryColumn::new(&new_empty_array(field.data_type()), native_type(field))?;
        }
        Ok(Self { geometry, attributes: Arc::new(Schema::new(fields)) })
    }

    pub fn crs(&self, facts: &TableFacts, dataset: &str, report: &Report) -> Fallible<Option<Crs>> {
        match &self.geometry {
            Geometry::Column(field) => Ok(geo_metadata::crs(field)?.or(facts.crs.clone())),
            Geometry::Points { x, y, in_degrees: true } if facts.crs.is_none() => {
                report.note(format!("{dataset}: {x} and {y} are taken as EPSG:4326"));
                Crs::wgs84().map(Some)
            }
            Geometry::Points { .. } => Ok(facts.crs.clone()),
            Geometry::Unread => Ok(None),
        }
    }

    pub fn geometry_column(&self) -> Option<&str> {
        if let Geometry::Column(field) = &self.geometry { Some(field.name()) } else { None }
    }

    pub fn has_spherical_edges(&self) -> bool {
        matches!(&self.geometry, Geometry::Column(field) if geo_metadata::has_curved_edges(field))
    }

    pub fn declared_types(&self, facts: &TableFacts) -> Vec<BaseType> {
        match &self.geometry {
            Geometry::Column(field) => match native_type(field) {
                Some(base) => vec![base],
                None if facts.primary.as_ref() == Some(field.name()) => facts.declared.clone(),
                None => Vec::new(),
            },
            Geometry::Points { .. } => vec![BaseType::Point],
            Geometry::Unread => Vec::new(),
        }
    }

    /// The columns that [`Self::batch`] needs.
    pub fn columns(&self) -> Vec<String> {
        let geometry = match &self.geometry {
            Geometry::Column(field) => vec![field.name().clone()],
            Geometry::Points { x, y, .. } => vec![x.clone(), y.clone()],
            Geometry::Unread => Vec::new(),
        };
        schema::names(&self.attributes).map(String::from).chain(geometry).collect()
    }

    pub fn batch(&self, fids: Int64Array, rows: &RecordBatch) -> Fallible<Batch> {
        let places = schema::places(rows.schema_ref());
        let column = |name: &str| {
            places.get(name).map(|&at| rows.column(at)).ok_or_else(|| format!("a batch lacks the column {name}"))
        };
        let geometry = match &self.geometry {
            Geometry::Column(field) => GeometryColumn::new(column(field.name())?, native_type(field))?,
            Geometry::Points { x, y, .. } => GeometryColumn::points(column(x)?, column(y)?)?,
            Geometry::Unread => GeometryColumn::Bytes(arrow_array::BinaryArray::new_null(fids.len())),
        };
        let columns = schema::names(&self.attributes).map(|name| column(name).cloned()).collect::<Result<_, _>>()?;
        let attributes = schema::batch(self.attributes.clone(), columns, fids.len())?;
        Ok(Batch { fids, attributes, geometry })
    }
}

/// Whether a header has the column that was `asked` for, or else columns that geometry would be taken from. If the name is
/// empty, any line of several names will do.
pub fn names_geometry(header: &[&str], asked: Option<&str>) -> bool {
    let has = |names: &[&str]| header.iter().any(|cell| names.iter().any(|name| cell.eq_ignore_ascii_case(name)));
    asked.map_or_else(
        || has(&GEOMETRY_NAMES) || POINT_NAMES.iter().any(|[x, y]| has(x) && has(y)),
        |asked| {
            if asked.is_empty() { header.iter().filter(|cell| !cell.is_empty()).count() > 1 } else { has(&[asked]) }
        },
    )
}

fn native_type(field: &Field) -> Option<BaseType> {
    geo_metadata::encoding(field).and_then(native::base_type)
}

/// The first marked column; or else columns with the names that geometry usually has.
fn guess_geometry(table: &Schema, role: &str) -> Fallible<Geometry> {
    let named = |names: &[&str]| names.iter().find_map(|name| schema::position(table, name)).map(|at| table.field(at));
    let marked = table.fields().iter().find(|field| geo_metadata::encoding(field).is_some());
    let could_hold_geometry =
        |field: &&Field| !field.data_type().is_numeric() && *field.data_type() != DataType::Boolean;
    if let Some(field) = marked.map(Arc::as_ref).or(named(&GEOMETRY_NAMES).filter(could_hold_geometry)) {
        return Ok(Geometry::Column(field.clone()));
    }
    let points = |([x, y], in_degrees): ([&[&str]; 2], bool)| {
        Some(Geometry::Points { x: named(x)?.name().clone(), y: named(y)?.name().clone(), in_degrees })
    };
    POINT_NAMES.into_iter().zip([true, false]).find_map(points).ok_or_else(|| {
        let columns = listed(schema::names(table).map(|name| format!("{name:?}"))) + schema::title_hint(table);
        let for_points = if role.is_empty() { &format!("or in a CSV file those of x and y with {OO} X_POSSIBLE_NAMES=A {OO} Y_POSSIBLE_NAMES=B") } else { "or rename those of x and y to lon and lat" };
        NoGeometry(format!(
            "it has no geometry column, and no lon and lat columns; its columns are {columns}. Name the one that holds WKT or WKB \
             with {}, {for_points}. In a CSV file the separator must be a comma, semicolon or tab, and the \
             text UTF-8", GEOMETRY_COLUMN.of(role)
        )).into()
    })
}
