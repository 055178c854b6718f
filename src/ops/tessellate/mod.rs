//! The whole cells of a tiling that a layer lies on, and the layer's amounts in each.
//!
//! A feature is brought to the tiling's CRS. From the cell of a vertex of each of its parts, a flood fill goes on through the
//! cells that it meets, so the work follows the cells that it has, and not its box.

mod tilings;

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, StringArray};
use arrow_schema::{DataType, Field, Schema};
use foldhash::{HashMap, HashSet};
use ogrcut_kernel::clip::{Keep, overlay, wrap};
use ogrcut_kernel::relate::{Relation, relate};
use ogrcut_kernel::{Form, Indexed, Kind, Rect, Shape, measure, predicate, topology, valid};

use crate::crs::{Geodesy, Reprojection};
use crate::error::{Context, Error, Result};
use crate::io::table::numbers::NumberColumn;
use crate::io::table::schema;
use crate::issues::IssueLog;
use crate::layer::{Attributes, GeometryStore, Layer, Packing};
use crate::runtime::Run;
pub use tilings::Tiling;
use tilings::{CellId, MAX_INDEX};

const MAX_CELLS: usize = 50_000_000;

pub struct Tessellator {
    pub tiling: Tiling,
    /// The steps from the layer's CRS to the tiling's, and those back.
    pub there: Vec<Reprojection>,
    pub back: Vec<Reprojection>,
    /// All longitudes as the layer counts them, if it is in those and the tiling is not.
    pub world: Option<Rect>,
    /// That of the tiling's CRS.
    pub geodesy: Geodesy,
    pub counts: bool,
    pub sums: Vec<NumberColumn>,
}

fn too_many() -> Error {
    Error::usage(format!("there would be over {MAX_CELLS} cells; choose larger ones, and check their unit"))
}

pub fn unplaced() -> Error {
    Error::step(
        "the layer spans too much of the Earth for cells in one plane, or its CRS is wrong; H3 cells cover all of it",
    )
}

fn moved(shape: Shape, steps: &[Reprojection]) -> Result<Shape> {
    steps.iter().try_fold(shape, |shape, step| step.placed(&shape)?.ok_or_else(unplaced))
}

impl Tessellator {
    /// The cells of a feature, each with its share. Only its highest kind of part has a share.
    fn cells_of(&self, shape: &Shape) -> Result<Vec<(CellId, f64)>> {
        let flat = valid::vertical_lines_as_points(shape).unwrap_or_else(|| shape.flat());
        let shape = self.tiling.aligned(moved(flat, &self.there)?)?;
        let (spacing, bounds) = (self.tiling.spacing(), shape.bounds());
        let estimate = measure::area(&shape) / spacing.powi(2) + measure::size(&shape, Kind::Line) / spacing;
        if estimate > MAX_CELLS as f64 || bounds.sides().iter().any(|side| side.abs() > MAX_INDEX * spacing / 2.0) {
            return Err(too_many());
        }
        let mut cells = Vec::new();
        for kind in [Kind::Polygon, Kind::Line, Kind::Point].into_iter().filter(|&kind| shape.has(kind)) {
            let (own, known) = (shape.select(shape.parts_of(kind)), cells.len());
            match kind {
                Kind::Point => own
                    .xy
                    .iter()
                    .try_for_each(|&point| self.tiling.cell_at(point).map(|cell| cells.push((cell, 1.0))))?,
                Kind::Polygon if own.form == Form::Collection => {
                    self.flood(&topology::union(&[&own], 0.0)?, &mut cells)?
                }
                _ => self.flood(&own, &mut cells)?,
            }
            if known > 0 {
                cells[known..].iter_mut().for_each(|(_, size)| *size = 0.0);
            }
        }
        cells.sort_by_key(|(cell, _)| *cell);
        let total: f64 = cells.iter().map(|(_, size)| size).sum();
        let share = |alike: &[(CellId, f64)]| alike.iter().map(|(_, size)| size / total).sum();
        Ok(cells.chunk_by(|a, b| a.0 == b.0).map(|alike| (alike[0].0, share(alike))).collect())
    }

    /// Adds the cells that lines, or polygons, overlap, each with the size of their piece if sums need that.
    fn flood(&self, shape: &Shape, cells: &mut Vec<(CellId, f64)>) -> Result<()> {
        let first = self.tiling.cell_at(shape.xy[0])?;
        if relate(shape, &shape.bounds(), &Indexed::owning(self.tiling.outline(first)?)) == Relation::Inside {
            cells.push((first, 1.0));
            return Ok(());
        }
        let (feature, mut waiting, mut seen) = (Indexed::of(shape), Vec::new(), HashSet::default());
        for part in shape.parts() {
            let start = self.tiling.cell_at(shape.outline(part)[0])?;
            waiting.push(start);
            self.tiling.add_neighbours(start, &mut waiting);
        }
        while let Some(id) = waiting.pop() {
            if !seen.insert(id) {
                continue;
            }
            ogrcut_kernel::parallel::checkpoint();
            let cell = Indexed::owning(self.tiling.outline(id)?);
            if !predicate::intersects(&cell, &feature) {
                continue;
            }
            self.tiling.add_neighbours(id, &mut waiting);
            let size_of = |piece: &Shape| {
                (!piece.is_empty()).then(|| if self.sums.is_empty() { 1.0 } else { self.geodesy.top_size(piece).1 })
            };
            let size = match shape.has(Kind::Polygon).then(|| relate(&cell.shape, cell.bounds(), &feature)) {
                None => size_of(&overlay::clip(&feature, &[&cell], Keep::Inside)?),
                Some(Relation::Outside) => None,
                Some(Relation::Inside) => size_of(&cell.shape),
                Some(Relation::Overlaps) if self.sums.is_empty() => Some(1.0),
                Some(_) => size_of(&overlay::clip(&cell, &[&feature], Keep::Inside)?),
            };
            cells.extend(size.map(|size| (id, size.max(f64::MIN_POSITIVE))));
        }
        Ok(())
    }

    /// The cells as a layer, in the order of their ids.
    pub fn cells(self: Arc<Self>, layer: &Layer, log: &IssueLog, run: &Run) -> Result<Layer> {
        let (this, width) = (self.clone(), 1 + self.sums.len());
        let batches = layer.features().tallied("tessellate", log, run, move |features| {
            let read = |column: &NumberColumn| column.of_features(features.attributes.columns(), &features.fids);
            let (columns, mut ids, mut amounts) =
                (this.sums.iter().map(read).collect::<Result<Vec<_>>>()?, Vec::new(), Vec::new());
            let tally = features.each(|feature, _| {
                let value = |values: &Float64Array| {
                    Some(values.value(feature.row)).filter(|it| values.is_valid(feature.row) && !it.is_nan())
                };
                for (id, share) in this.cells_of(feature.shape)? {
                    ids.push(id);
                    amounts.extend(
                        [1.0].into_iter().chain(columns.iter().map(|values| share * value(values).unwrap_or(0.0))),
                    );
                }
                Ok(())
            })?;
            Ok(((ids, amounts), tally))
        });
        // Each cell has its count, and then each sum.
        let (mut places, mut totals) = (HashMap::<CellId, usize>::default(), Vec::new());
        for batch in batches {
            let (ids, amounts) = batch?;
            for (id, amounts) in ids.into_iter().zip(amounts.chunks(width)) {
                let place = *places.entry(id).or_insert(totals.len());
                totals.resize(totals.len().max(place + width), 0.0);
                totals[place..].iter_mut().zip(amounts).for_each(|(total, amount)| *total += amount);
            }
            if places.len() > MAX_CELLS {
                return Err(too_many());
            }
        }
        let mut cells = Vec::from_iter(places);
        cells.sort_unstable();
        let fids = (1..=cells.len() as i64).collect();
        let result = layer.derived(self.outlines(&cells, run)?, fids, self.attributes(&cells, &totals, run)?);
        // H3 works out a corner for each cell that has it, and not to the same last digit.
        if matches!(self.tiling, Tiling::H3(..)) { result.with_edges_matched(false, run) } else { Ok(result) }
    }

    fn outlines(&self, cells: &[(CellId, usize)], run: &Run) -> Result<GeometryStore> {
        let pack = |cells: &[(CellId, usize)]| {
            let mut shapes = Packing::default();
            for (id, _) in cells {
                let mut outline = moved(self.tiling.outline(*id)?, &self.back)?;
                if let Some(world) = &self.world {
                    outline = wrap::into_world(outline, world)?;
                }
                outline.form = if outline.parts().len() == 1 { Form::Single } else { Form::Multi };
                shapes.push(&outline, outline.bounds());
            }
            shapes.finish(run)
        };
        let mut geometries = GeometryStore::default();
        run.map_all(cells.chunks(1024).collect::<Vec<_>>(), pack)?
            .into_iter()
            .for_each(|packed| geometries.add(packed));
        geometries.indexed(run)
    }

    fn attributes(&self, cells: &[(CellId, usize)], totals: &[f64], run: &Run) -> Result<Attributes> {
        let mut fields = vec![Field::new("cell", DataType::Utf8, true)];
        fields.extend(self.counts.then(|| Field::new("count", DataType::Int64, true)));
        for column in &self.sums {
            let name = schema::added_name(&column.name, fields.iter().map(|field| field.name().as_str()), &run.report);
            fields.push(Field::new(name, DataType::Float64, true));
        }
        let columns = Arc::new(Schema::new(fields));
        Attributes::built(cells.len(), run, |rows| {
            let cells = &cells[rows];
            let total = |which: usize| cells.iter().map(move |(_, place)| totals[place + which]);
            let mut arrays: Vec<ArrayRef> =
                vec![Arc::new(StringArray::from_iter_values(cells.iter().map(|(id, _)| self.tiling.name(*id))))];
            arrays.extend(
                self.counts
                    .then(|| Arc::new(Int64Array::from_iter_values(total(0).map(|count| count as i64))) as ArrayRef),
            );
            arrays.extend(
                (1..=self.sums.len()).map(|which| Arc::new(Float64Array::from_iter_values(total(which))) as ArrayRef),
            );
            schema::batch(columns.clone(), arrays, cells.len()).or_fail()
        })
    }
}
