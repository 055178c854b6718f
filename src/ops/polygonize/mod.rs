//! A polygon for each patch of a raster.

mod rows;
mod seam;

use crate::crs::Crs;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use foldhash::HashSet;
use ogrcut_kernel::cells::patches::{CellRun, Patch, Tracer, extend_row};
use ogrcut_kernel::cells::sieve::{Sieve, Survey};
use ogrcut_kernel::clip::subject::Subject;
use ogrcut_kernel::clip::{Keep, overlay};
use ogrcut_kernel::{Form, Metric, Rect, Scale, Shape};

use crate::crs::Geodesy;
use crate::error::{Context, Error, Result};
use crate::flag::{ABOVE, BREAKS};
use crate::io::table::schema;
use crate::layer::{
    Feature, FeatureStream, Features, HeldShapes, IndexedLayer, Operation, Outlet, Packer, ShapeStore, Shapes,
    lies_within, polygons_of,
};
use crate::runtime::{Run, ordered};
pub use rows::RowReader;

/// A float band with more distinct values than this is no map of classes.
const MAX_FLOAT_VALUES: usize = 10_000;
/// Whole numbers under this are exact as floats.
const MAX_EXACT: f64 = 9_007_199_254_740_992.0;
/// The edges, and the rows, in one unit of work.
const BATCH_EDGES: usize = 1 << 15;
const BATCH_ROWS: usize = 1024;

pub struct Polygonizer {
    pub reader: Arc<RowReader>,
    /// Whether the cells of class 0 give no polygon.
    pub is_threshold: bool,
    /// What each value is called, from 0 on.
    pub labels: Vec<String>,
    /// Whether the polygons go on to another CRS.
    pub is_reprojected: bool,
}

/// The polygons as they were traced, and for each in order its number there and its value.
struct Polygons(ShapeStore, Vec<(usize, f64)>);

impl HeldShapes for Polygons {
    fn shape<'a>(&'a self, place: usize, buffer: &'a mut Shape) -> Result<&'a Shape> {
        self.0.shape(self.1[place].0, buffer)
    }
}

impl Polygonizer {
    fn has_whole_values(&self) -> bool {
        let RowReader { band, breaks, .. } = &*self.reader;
        !breaks.is_empty() || (band.data_type.is_integer() && band.scaling.is_none())
    }

    pub fn schema(&self) -> SchemaRef {
        let value =
            Field::new("value", if self.has_whole_values() { DataType::Int64 } else { DataType::Float64 }, true);
        let label = (!self.labels.is_empty()).then(|| Field::new("label", DataType::Utf8, true));
        Arc::new(Schema::new([value].into_iter().chain(label).collect::<Vec<_>>()))
    }

    /// Fails, row by row, on a band whose values can make no classes.
    fn checker(&self) -> impl FnMut(&[CellRun]) -> Result<()> + use<> {
        let RowReader { band, breaks, raster, .. } = &*self.reader;
        let (is_float, is_long) = (band.data_type.is_floating(), band.data_type.is_integer() && band.cell_bytes() == 8);
        let (name, is_checked, mut seen) =
            (raster.name.clone(), breaks.is_empty() && (is_float || is_long), HashSet::default());
        move |runs| {
            for run in runs.iter().take_while(|_| is_checked).filter(|run| !run.value.is_nan()) {
                let cause = match is_float && seen.insert(run.value.to_bits()) {
                    true if seen.len() > MAX_FLOAT_VALUES => format!("over {MAX_FLOAT_VALUES} distinct values"),
                    _ if is_long && run.value.abs() >= MAX_EXACT => format!("values beyond {MAX_EXACT}"),
                    _ => continue,
                };
                return Err(Error::Usage(format!("{name} has {cause}; make classes of them with {ABOVE} or {BREAKS}")));
            }
            Ok(())
        }
    }

    /// Reads the raster once, to merge the patches that are under `min_area` as `geodesy` measures it.
    pub fn sieve(&self, min_area: f64, geodesy: &Geodesy, run: &Run) -> Result<Sieve> {
        let (grid, mut survey, mut check) = (&self.reader.grid, Survey::default(), self.checker());
        let ([a, b, _, d, e, _], mut row) = (grid.transform, 0.5);
        for strip in self.reader.rows("sieve", run) {
            for runs in strip? {
                check(&runs)?;
                let scale = geodesy.scale_at(grid.to_world([grid.size[0] as f64 / 2.0, row])).unwrap_or(Scale::ONE);
                let area_of = |start: u32, end: u32| {
                    let middle = grid.to_world([(f64::from(start) + f64::from(end)) / 2.0, row]);
                    f64::from(end - start) * grid.signed_cell_area().abs() * geodesy.area_scale(middle)
                };
                survey.push(&runs, [[a, d], [b, e]].map(|side| scale.length(side)), area_of);
                row += 1.0;
            }
        }
        Ok(survey.sieve(min_area, self.is_threshold))
    }

    /// The patches, some at a time, as each ends.
    fn patches(&self, mut sieve: Option<Sieve>, run: &Run) -> impl Iterator<Item = Result<Vec<Patch>>> + Send + use<> {
        let (mut tracer, mut check, is_threshold) =
            (Tracer::new(self.reader.raster.size[0] as u32), self.checker(), self.is_threshold);
        let mut rows = self.reader.rows("polygonize", run).chain([Ok(vec![Vec::new()])]);
        let mut strip = Vec::new().into_iter();
        let mut next_batch = move || -> Result<Option<Vec<Patch>>> {
            let (mut patches, mut edges) = (Vec::<Patch>::new(), 0);
            while edges < BATCH_EDGES {
                let Some(mut runs) = strip.next() else {
                    let Some(more) = rows.next() else { break };
                    strip = more?.into_iter();
                    continue;
                };
                check(&runs)?;
                if let Some(sieve) = &mut sieve {
                    runs = sieve.sieved(&runs);
                }
                if is_threshold {
                    let classes = std::mem::take(&mut runs).into_iter();
                    classes
                        .for_each(|run| extend_row(&mut runs, run.end, if run.value > 0.0 { 1.0 } else { f64::NAN }));
                }
                let known = patches.len();
                tracer.push(runs, &mut patches);
                edges += patches[known..].iter().map(Patch::edge_count).sum::<usize>();
            }
            Ok((!patches.is_empty()).then_some(patches))
        };
        std::iter::from_fn(move || next_batch().transpose())
    }

    /// The polygons with their columns, in the order of their first cells.
    pub fn features(self, sieve: Option<Sieve>, run: &Run) -> Result<FeatureStream> {
        let (reader, shared) = (self.reader.clone(), run.clone());
        let period = reader.raster.crs.as_ref().and_then(Crs::period);
        let [columns, rows] = reader.grid.size.map(|count| count as f64);
        let centres = Rect::spanning(reader.grid.to_world([0.5; 2]), reader.grid.to_world([columns - 0.5, rows - 0.5]));
        let pole = period.filter(|period| period.is_on_globe(&centres)).map(|period| period.0 / 4.0);
        let joins_seam = self.is_reprojected && period.is_some_and(|period| seam::has_seam(&reader.grid, period));
        let blocks = ordered::map(run, self.patches(sieve, run), move |mut patches| {
            patches.sort_unstable_by_key(|patch| patch.first);
            let (facts, mut packer) =
                (Vec::from_iter(patches.iter().map(|patch| (patch.first, patch.value))), Packer::default());
            for patch in patches {
                let polygon = patch.polygon(&reader.grid);
                let polygon = if joins_seam { seam::noded_along_seam(&polygon, &reader.grid) } else { polygon };
                packer.push(&within_the_poles(polygon, pole)?);
            }
            Ok((facts, packer.finish(&shared)?))
        });
        let (mut store, mut all) = (ShapeStore::default(), Vec::new());
        for block in blocks {
            let (facts, block) = block?;
            store.put(all.len()..all.len() + facts.len(), block);
            all.extend(facts.into_iter().zip(all.len()..));
        }
        all.sort_unstable_by_key(|((first, _), _)| *first);
        let polygons = Arc::new(Polygons(store, all.into_iter().map(|((_, value), number)| (number, value)).collect()));

        let (count, columns, source_file) =
            (polygons.1.len(), self.schema(), Arc::<str>::from(self.reader.raster.name.as_str()));
        let batch = move |first: usize| {
            let values = || polygons.1[first..count.min(first + BATCH_ROWS)].iter().map(|(_, value)| *value);
            let mut arrays: Vec<ArrayRef> = vec![match self.has_whole_values() {
                true => Arc::new(Int64Array::from_iter_values(values().map(|value| value as i64))),
                false => Arc::new(Float64Array::from_iter_values(values())),
            }];
            let label = |value: f64| self.labels.get(value as usize).filter(|label| value >= 0.0 && !label.is_empty());
            arrays.extend(
                (!self.labels.is_empty()).then(|| Arc::new(values().map(label).collect::<StringArray>()) as ArrayRef),
            );
            let rows = values().len();
            Ok(Features {
                file: 0,
                source_file: source_file.clone(),
                first,
                rows: 0..rows,
                fids: (first as i64 + 1..).take(rows).collect(),
                attributes: schema::batch(columns.clone(), arrays, rows).or_fail()?,
                shapes: Shapes::Held(polygons.clone()),
            })
        };
        Ok(FeatureStream { batches: Box::new((0..count).step_by(BATCH_ROWS).map(batch)), count: Some(count as u64) })
    }
}

/// Cells whose centres are on a pole, as in climate models, reach beyond it. They are cut off at that latitude.
fn within_the_poles(mut polygon: Shape, pole: Option<f64>) -> Result<Shape> {
    let Some(pole) = pole.filter(|&pole| polygon.xy.iter().any(|[_, y]| y.abs() > pole)) else { return Ok(polygon) };
    polygon.xy.iter_mut().for_each(|[_, y]| *y = y.clamp(-pole, pole));
    Ok(ogrcut_kernel::valid::valid_anew(polygon)?)
}

/// Gives a row for each polygon, or for each of its pieces within an overlay.
pub struct Trimmed(pub Option<Arc<IndexedLayer>>);

impl Operation for Trimmed {
    const STAGE: &'static str = "outputs";
    type Tag = ();
    type Scratch = ();

    fn scratch(&self, _: &Features) -> Result<()> {
        Ok(())
    }

    fn apply(&self, feature: &Feature, (): &mut (), out: &mut Outlet<()>) -> Result<bool> {
        let Some(layer) = &self.0 else { return out.push(feature.shape, Form::Single, &[]).map(|()| false) };
        let met = layer.candidates_for(&Subject::new(feature.shape, feature.bounds))?;
        match lies_within(feature.shape, &met) {
            Some(true) => out.push(feature.shape, Form::Single, &[]).map(|()| false),
            Some(false) => Ok(false),
            None => out
                .push(&overlay::masked(feature.shape, &polygons_of(&met), Keep::Inside)?, Form::Single, &[])
                .map(|()| true),
        }
    }
}
