//! One feature or geometry of GeoJSON or TopoJSON, and its shape.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::arcs::Arcs;
use super::coordinates::{Cursor, push};
use super::text::{Members, Text};
use ogrcut_kernel::{BaseType, Dims, Form, Kind, Shape};

/// A GeoJSON feature, or a geometry of either format. TopoJSON's geometries have the id and properties themselves.
#[derive(Deserialize)]
pub struct Object<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Text<'a>>,
    #[serde(borrow)]
    pub id: Option<&'a RawValue>,
    #[serde(borrow)]
    pub properties: Option<Members<'a>>,
    #[serde(borrow)]
    geometry: Option<Box<Object<'a>>>,
    #[serde(borrow)]
    coordinates: Option<&'a RawValue>,
    #[serde(borrow)]
    arcs: Option<&'a RawValue>,
    #[serde(borrow)]
    geometries: Option<Vec<Object<'a>>>,
}

/// The geometry does not have the members, or the nesting of arrays, that its type needs.
pub struct Malformed;

impl Object<'_> {
    fn geometry(&self) -> Option<(&Self, &str)> {
        let geometry = self.geometry.as_deref().unwrap_or(self);
        let Text(kind) = geometry.kind.as_ref()?;
        (!kind.eq_ignore_ascii_case("Feature")).then_some((geometry, kind))
    }

    /// `None` if it has no geometry, or one of no known type.
    pub fn base_type(&self) -> Option<BaseType> {
        base_type(self.geometry()?.1)
    }

    /// Reads its geometry into `shape`, and returns whether it has one. A null ordinate is NaN.
    pub fn read(&self, arcs: Option<&Arcs>, shape: &mut Shape) -> Result<bool, Malformed> {
        let Some((geometry, kind)) = self.geometry() else { return Ok(false) };
        shape.reset(Dims::default());
        shape.form = match base_type(kind).ok_or(Malformed)? {
            BaseType::GeometryCollection => Form::Collection,
            base if base.is_single() => Form::Single,
            _ => Form::Multi,
        };
        geometry.add_parts(arcs, shape).map(|()| true).ok_or(Malformed)
    }

    fn add_parts(&self, arcs: Option<&Arcs>, shape: &mut Shape) -> Option<()> {
        let Some(Text(name)) = &self.kind else { return Some(()) };
        let base = base_type(name)?;
        let Some(kind) = base.kind() else {
            return self.geometries.as_ref()?.iter().try_for_each(|member| member.add_parts(arcs, shape));
        };
        let json = if arcs.is_some() && kind != Kind::Point { self.arcs } else { self.coordinates };
        let Some(json) = json.map(RawValue::get).filter(|json| !json.trim_matches(['[', ']', ' ']).is_empty()) else {
            // Null or empty coordinates are an empty geometry, unless they stand under the other format's key.
            return (json.is_some() || self.arcs.or(self.coordinates).is_none()).then_some(());
        };
        let path = |cursor: &mut Cursor, shape: &mut Shape| {
            match (kind, arcs) {
                (Kind::Point, Some(arcs)) => push(arcs.transformed(cursor.position()?), shape),
                (Kind::Point, None) => push(cursor.position()?, shape),
                (_, Some(arcs)) => cursor.list(|cursor| arcs.follow(cursor.token().parse().ok()?, shape))?,
                (_, None) => cursor.list(|cursor| cursor.position().map(|position| push(position, shape)))?,
            }
            shape.end_path();
            Some(())
        };
        let mut part = |cursor: &mut Cursor| {
            if kind == Kind::Polygon { cursor.list(|cursor| path(cursor, shape)) } else { path(cursor, shape) }?;
            shape.end_part(kind);
            Some(())
        };
        let mut cursor = Cursor::over(json);
        if base.is_single() { part(&mut cursor) } else { cursor.list(part) }
    }
}

#[inline]
fn base_type(name: &str) -> Option<BaseType> {
    match name {
        "Point" => Some(BaseType::Point),
        "LineString" => Some(BaseType::LineString),
        "Polygon" => Some(BaseType::Polygon),
        _ => BaseType::from_name(name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ogrcut_kernel::testing::wkt_of;

    fn read(kind: &str, coordinates: &str) -> Option<Shape> {
        let (text, mut shape) = (format!(r#"{{"coordinates": {coordinates}, "type": "{kind}"}}"#), Shape::default());
        serde_json::from_str::<Object>(&text).unwrap().read(None, &mut shape).ok().map(|_| shape)
    }

    #[test]
    fn a_geometry_must_be_nested_as_its_type_says() {
        let lines = read("MultiLineString", "[[[0, 1], [2,3]], [ [4,5],[6,7e0] ]]").unwrap();
        assert_eq!(wkt_of(&lines), "MULTILINESTRING ((0 1,2 3),(4 5,6 7))");
        assert_eq!(read("LineString", "[[1, -2], [3, 4, 5]]").unwrap().zm, [[0.0, 0.0], [5.0, 0.0]]);
        assert!(read("Polygon", "[[]]").unwrap().is_empty());
        for (kind, coordinates) in
            [("Point", "[1]"), ("Polygon", "[[0, 1]]"), ("Point", "[[0, 1]]"), ("Point", r#"["0", 1]"#), ("Oval", "[]")]
        {
            assert!(read(kind, coordinates).is_none(), "{kind} {coordinates}");
        }
    }
}
