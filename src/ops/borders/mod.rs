//! Each border of a coverage once, as lines.

mod antimeridian;
use antimeridian::Antimeridian;
use ogrcut_kernel::{Rect, Xy};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, StringArray, UInt32Array};
use arrow_schema::{DataType, Field, Schema};

use crate::error::{Context, Error, Result};
use crate::io::table::{keys, schema};
use crate::layer::{Feature, Features, HeldShapes, Layer, Operation, Outlet, Packer, ShapeStore, Tile};
use crate::runtime::Run;
use ogrcut_kernel::heights::Heights;
use ogrcut_kernel::{Coverage, Form, Kind, Shape, lines};

/// Which columns the rows have.
pub struct BorderColumns {
    pub fields: Vec<Field>,
    levels: Vec<usize>,
    carried: Vec<usize>,
}

impl BorderColumns {
    pub fn new(label: &str, columns: &Schema, levels: &[String], carried: &[String]) -> Result<Self> {
        let find = |names: &[String]| {
            let places = names.iter().map(|name| schema::find(columns, name)).collect::<Result<Vec<_>, _>>();
            places.map_err(|cause| Error::Usage(format!("{label}: {cause}")))
        };
        let (levels, carried) = (find(levels)?, find(carried)?);
        let mut fields = Vec::from(["parent_a", "parent_b"].map(|name| Field::new(name, DataType::Int64, true)));
        fields.push(Field::new("level", DataType::Utf8, true));
        for field in carried.iter().map(|&place| columns.field(place)) {
            fields.extend(
                ["a", "b"].map(|side| field.clone().with_name(format!("{}_{side}", field.name())).with_nullable(true)),
            );
        }
        Ok(Self { fields, levels, carried })
    }
}

/// Gives each feature a row for each neighbour that comes after it, and then one for its outer edge.
pub struct Borders {
    layer: Layer,
    /// Each row's feature and the one across it, sorted; the lines have the same numbers.
    pairs: Vec<Pair>,
    lines: ShapeStore,
    /// For each level, its name and each feature's unit.
    levels: Vec<(String, Vec<u32>)>,
    carried: Vec<usize>,
}

/// Two rows of the layer. The second is [`OUTSIDE`] along an outer edge.
type Pair = [u32; 2];
const OUTSIDE: u32 = u32::MAX;

impl Borders {
    /// `layer` is a coverage.
    pub fn new(layer: Layer, columns: BorderColumns, run: &Run) -> Result<Self> {
        let antimeridian = Antimeridian::of(&layer)?;
        let of_tile = |tile: Tile| {
            let mut packer = Packer::default();
            let pairs: Vec<Pair> = borders_in(&tile, &layer, antimeridian.as_ref())
                .iter()
                .inspect(|(_, lines)| packer.push(lines))
                .map(|it| *it.0)
                .collect();
            Ok((pairs, packer.finish(run)?))
        };
        let rows: Vec<usize> = layer.geometries.in_spatial_order().collect();
        let tiles = run.in_pool(|| layer.geometries.tiles(&rows, Some(0.0), &of_tile))?;
        let mut pairs: Vec<Pair> = tiles.iter().flat_map(|(pairs, _)| pairs).copied().collect();
        pairs.sort_unstable();
        let numbers = |own: Vec<Pair>| own.iter().map(|pair| pairs.partition_point(|other| other < pair)).collect();
        let lines = ShapeStore::of_blocks(tiles.into_iter().map(|(own, block)| (numbers(own), block)));
        let level = |&place: &usize| {
            let (name, values) = (layer.attributes.schema.field(place).name(), layer.attributes.column(place)?);
            let (units, firsts) = keys::ranks(std::slice::from_ref(&values), layer.len())?;
            let distinct = arrow_select::take::take(&values, &UInt32Array::from(firsts), None).or_fail()?;
            keys::warn_of_near_duplicates(name, &distinct, &run.report)?;
            Ok((name.clone(), units))
        };
        let levels = columns.levels.iter().map(level).collect::<Result<_>>()?;
        Ok(Self { layer, pairs, lines, levels, carried: columns.carried })
    }

    fn level_of(&self, [own, other]: Pair) -> &str {
        if other == OUTSIDE {
            return "outer";
        }
        let first = self.levels.iter().find(|(_, units)| units[own as usize] != units[other as usize]);
        first.map_or("unit", |(name, _)| name)
    }
}

/// The borders that are a tile's own features' to give. Each has the feature of the lower FID on its left.
fn borders_in(tile: &Tile, layer: &Layer, antimeridian: Option<&Antimeridian>) -> BTreeMap<Pair, Shape> {
    let coverage = Coverage::of(tile.shapes);
    let order = |row: usize| (layer.fids.value(row), row);
    let mut borders = BTreeMap::new();
    for (place, legs) in coverage.legs[..tile.own].iter().enumerate() {
        let (row, mut own) = (tile.numbers[place], BTreeMap::<Pair, Shape>::new());
        let mut add = |path: &[Xy], other: Option<usize>| {
            if other.is_none_or(|other| order(row) < order(other)) {
                let lines = own.entry([row as u32, other.map_or(OUTSIDE, |other| other as u32)]).or_default();
                lines.push_path(path);
                lines.end_part(Kind::Line);
            }
        };
        for leg in legs {
            let mut path = Cow::Borrowed(coverage.arcs.path(leg.arc));
            if coverage.sides[leg.arc][0].is_none_or(|polygon_id| polygon_id.shape != place) {
                path.to_mut().reverse();
            }
            let other = coverage.across(leg.arc, place).map(|polygon_id| tile.numbers[polygon_id.shape]);
            match antimeridian.filter(|antimeridian| other.is_none() && antimeridian.touches(&Rect::around(&path))) {
                Some(antimeridian) => path
                    .array_windows()
                    .for_each(|&edge| antimeridian.divide(edge, |stretch, other| add(&stretch, other))),
                None => add(&path, other),
            }
        }
        borders.extend(own.into_iter().map(|(pair, arcs)| (pair, lines::joined(&arcs).0)));
    }
    borders
}

impl Operation for Borders {
    const STAGE: &'static str = "borders";
    const IS_COUNTED: bool = false;
    type Tag = Pair;
    type Scratch = Shape;

    fn scratch(&self, _: &Features) -> Result<Shape> {
        Ok(Shape::default())
    }

    fn apply(&self, feature: &Feature, buffer: &mut Shape, out: &mut Outlet<Pair>) -> Result<bool> {
        let row = feature.place() as u32;
        let heights = Heights::of(feature.shape);
        for number in (self.pairs.partition_point(|pair| pair[0] < row)..self.pairs.len())
            .take_while(|&at| self.pairs[at][0] == row)
        {
            let mut lines = self.lines.shape(number, buffer)?.clone();
            heights.iter().for_each(|heights| heights.apply(&mut lines));
            out.weigh(2 * self.layer.attributes.bytes_of(feature.place()));
            out.push(&lines, Form::Multi, &[self.pairs[number]])?;
        }
        Ok(false)
    }

    fn columns(&self, pairs: &[Pair]) -> Result<Vec<ArrayRef>> {
        let sides = [0, 1].map(|side| {
            pairs.iter().map(|pair| Some(pair[side]).filter(|&row| row != OUTSIDE)).collect::<UInt32Array>()
        });
        let fids = |rows: &UInt32Array| arrow_select::take::take(&self.layer.fids as &Int64Array, rows, None).or_fail();
        let mut columns = sides.iter().map(fids).collect::<Result<Vec<_>>>()?;
        columns.push(Arc::new(StringArray::from_iter_values(pairs.iter().map(|&pair| self.level_of(pair)))));
        let [ours, theirs] = sides.map(|rows| self.layer.attributes.take(&self.carried, &rows));
        columns.extend(ours?.into_iter().zip(theirs?).flat_map(<[ArrayRef; 2]>::from));
        Ok(columns)
    }
}
