//! GeoArrow's native encodings: nested lists of coordinates.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, BinaryArray, Float64Array, ListArray, StructArray};
use arrow_buffer::{OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field, Fields};

use crate::error::Fallible;
use ogrcut_kernel::{BaseType, Dims, Form, GeometryType, Kind, Shape, wkb};

/// The type of an encoding's name, such as `multipolygon`.
pub fn base_type(encoding: &str) -> Option<BaseType> {
    BaseType::from_name(encoding).filter(|base| *base != BaseType::GeometryCollection)
}

pub fn encoding_name(base: BaseType) -> String {
    base.name().to_lowercase()
}

/// The names of a type's list levels, outermost first.
fn levels(base: BaseType) -> &'static [&'static str] {
    match base {
        BaseType::Point | BaseType::GeometryCollection => &[],
        BaseType::LineString => &["vertices"],
        BaseType::Polygon => &["rings", "vertices"],
        BaseType::MultiPoint => &["points"],
        BaseType::MultiLineString => &["linestrings", "vertices"],
        BaseType::MultiPolygon => &["polygons", "rings", "vertices"],
    }
}

fn kind(base: BaseType) -> Kind {
    base.kind().unwrap_or(Kind::Point)
}

/// A native column, ready to be read row by row.
#[derive(Clone)]
pub struct NativeColumn {
    base: BaseType,
    dims: Dims,
    offsets: Vec<Arc<[usize]>>,
    /// For x, y, z and m: the values, and the first index and stride within them.
    ordinates: [Option<(ScalarBuffer<f64>, usize, usize)>; 4],
}

impl NativeColumn {
    pub fn new(array: &ArrayRef, base: BaseType) -> Fallible<Self> {
        let misfit = || {
            format!(
                "its geometry is declared as GeoArrow {}, but is stored as {}",
                encoding_name(base),
                array.data_type()
            )
        };
        let mut inner = array;
        let mut offsets = Vec::new();
        for _ in levels(base) {
            inner = if let Some(list) = inner.as_list_opt::<i32>() {
                offsets.push(list.offsets().iter().map(|&at| at as usize).collect());
                list.values()
            } else {
                let list = inner.as_list_opt::<i64>().ok_or_else(misfit)?;
                offsets.push(list.offsets().iter().map(|&at| at as usize).collect());
                list.values()
            };
        }
        let values = |array: &ArrayRef| Some(array.as_primitive_opt::<Float64Type>()?.values().clone());
        let ordinates = match inner.data_type() {
            DataType::Struct(_) => {
                ["x", "y", "z", "m"].map(|name| Some((values(inner.as_struct().column_by_name(name)?)?, 0, 1)))
            }
            DataType::FixedSizeList(item, size @ 2..=4) => {
                let names = if item.name() == "xym" && *size == 3 { "xym" } else { &"xyzm"[..*size as usize] };
                ['x', 'y', 'z', 'm']
                    .map(|name| Some((values(inner.as_fixed_size_list().values())?, names.find(name)?, names.len())))
            }
            _ => return Err(misfit().into()),
        };
        let dims = Dims { z: ordinates[2].is_some(), m: ordinates[3].is_some() };
        if ordinates[..2].iter().all(Option::is_some) {
            Ok(Self { base, dims, offsets, ordinates })
        } else {
            Err(misfit().into())
        }
    }

    pub fn read(&self, row: usize, shape: &mut Shape) {
        shape.reset(self.dims);
        if self.base.is_single() {
            shape.form = Form::Single;
            self.read_part(0, row, shape);
        } else {
            for part in self.children(0, row) {
                self.read_part(1, part, shape);
            }
        }
    }

    fn children(&self, level: usize, item: usize) -> Range<usize> {
        self.offsets[level][item]..self.offsets[level][item + 1]
    }

    fn vertex(&self, at: usize) -> [f64; 4] {
        self.ordinates
            .each_ref()
            .map(|ordinate| ordinate.as_ref().map_or(0.0, |(values, first, stride)| values[first + at * stride]))
    }

    fn read_part(&self, level: usize, item: usize, shape: &mut Shape) {
        let mut add_path = |vertices: Range<usize>| {
            for [x, y, z, m] in vertices.map(|at| self.vertex(at)) {
                shape.push([x, y], [z, m]);
            }
            shape.end_path();
        };
        match kind(self.base) {
            Kind::Point if self.vertex(item)[..2].iter().all(|ordinate| ordinate.is_nan()) => {}
            Kind::Point => add_path(item..item + 1),
            Kind::Line => add_path(self.children(level, item)),
            Kind::Polygon => self.children(level, item).for_each(|ring| add_path(self.children(level + 1, ring))),
        }
        shape.end_part(kind(self.base));
    }
}

/// WKB as a native column of type `target`, with separate ordinates. Single parts fit a Multi type, and nulls stay null.
pub fn encode(column: &BinaryArray, target: GeometryType) -> Fallible<ArrayRef> {
    let mut all = Shape::with_dims(target.dims);
    let mut shape = Shape::default();
    let mut row_ends = vec![0];
    for bytes in column {
        if let Some(bytes) = bytes {
            wkb::read(bytes, &mut shape)?;
            all.append(&shape);
        } else if target.base == BaseType::Point {
            // A column of points has a slot for every row.
            all.push([f64::NAN; 2], [f64::NAN; 2]);
            all.end_path();
            all.end_part(Kind::Point);
        }
        row_ends.push(match target.base {
            BaseType::LineString => all.xy.len(),
            BaseType::Polygon => all.paths().len(),
            _ => all.parts().len(),
        } as i32);
    }
    let present = [("x", true), ("y", true), ("z", target.dims.z), ("m", target.dims.m)].into_iter().enumerate();
    let (fields, ordinates): (Vec<_>, Vec<_>) = present
        .filter(|(_, (_, present))| *present)
        .map(|(axis, (name, _))| {
            let pairs = if axis < 2 { &all.xy } else { &all.zm };
            let values: ArrayRef = Arc::new(Float64Array::from_iter_values(pairs.iter().map(|pair| pair[axis % 2])));
            (Field::new(name, DataType::Float64, false), values)
        })
        .unzip();
    // The outermost array has an item for each row, and so has the nulls.
    let levels = levels(target.base);
    let nulls_at = |depth: usize| column.nulls().filter(|_| depth == 0).cloned();
    let mut array: ArrayRef = Arc::new(StructArray::new(Fields::from(fields), ordinates, nulls_at(levels.len())));
    for (depth, &level) in levels.iter().enumerate().rev() {
        let ends: Vec<i32> = match level {
            _ if depth == 0 => row_ends.clone(),
            "vertices" => [0].into_iter().chain(all.paths().map(|path| all.vertices_of(path).end as i32)).collect(),
            _ => [0].into_iter().chain(all.parts().map(|part| all.paths_of(part).end as i32)).collect(),
        };
        let item = Arc::new(Field::new(level, array.data_type().clone(), false));
        array = Arc::new(ListArray::new(item, OffsetBuffer::new(ends.into()), array, nulls_at(depth)));
    }
    Ok(array)
}
