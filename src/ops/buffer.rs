//! The land within a distance of each feature, or the rings between several distances.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Float64Array};
use ogrcut_kernel::{Form, Shape, topology};

use crate::crs::Buffering;
use crate::error::Result;
use crate::io::table::numbers::NumberColumn;
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::layer::{Feature, Features, GeometryStore, Layer, Operation, Outlet, Packing};
use crate::runtime::Run;

/// How far each feature's buffer reaches.
pub enum Widths {
    /// Ascending. Several are all above 0, and give rings.
    Fixed(Vec<f64>),
    /// Each value, times that factor.
    Column(NumberColumn, f64),
}

/// Its added column, if it gives rings, is the outer distance of each.
pub struct Bufferer {
    pub buffering: Buffering,
    pub widths: Widths,
    /// The metres of one unit of the widths.
    pub metres: f64,
}

impl Bufferer {
    /// The number of rows that it gives for a feature.
    pub fn rings(&self) -> usize {
        if let Widths::Fixed(widths) = &self.widths { widths.len() } else { 1 }
    }

    fn column_of(&self, features: &Features) -> Result<Option<Float64Array>> {
        let Widths::Column(column, _) = &self.widths else { return Ok(None) };
        column.of_features(features.attributes.columns(), &features.fids).map(Some)
    }

    /// A feature's buffer at the distance of that `ring`. If it is empty, an issue says why.
    fn buffer(
        &self,
        feature: &Feature,
        ring: usize,
        values: Option<&Float64Array>,
        issues: &mut Vec<Issue>,
    ) -> Result<Shape> {
        let width = match &self.widths {
            Widths::Fixed(widths) => Some(widths[ring]),
            Widths::Column(_, factor) => {
                values.filter(|values| values.is_valid(feature.row)).map(|values| factor * values.value(feature.row))
            }
        };
        let width = width.filter(|width| !width.is_nan());
        let buffer = width.map_or(Ok(Shape::default()), |width| self.buffering.around(feature.shape, width))?;
        if buffer.is_empty() {
            let reason = match width {
                Some(width) => format!("dropped: nothing is left of it at a distance of {width}"),
                None => "dropped: it has no distance".into(),
            };
            issues.push(feature.issue(IssueKind::EmptyBuffer, reason));
        }
        Ok(buffer)
    }

    /// A layer with each feature's buffer at the distance of that `ring` in its place.
    pub fn of_layer(self: &Arc<Self>, layer: &Layer, ring: usize, log: &IssueLog, run: &Run) -> Result<Layer> {
        let (this, shared) = (self.clone(), run.clone());
        let batches = layer.features().tallied("buffer", log, run, move |features| {
            let (values, mut buffers) = (this.column_of(features)?, Packing::default());
            let tally = features.each(|feature, tally| {
                let buffer = this.buffer(feature, ring, values.as_ref(), &mut tally.issues)?;
                tally.dropped += u64::from(buffer.is_empty());
                buffers.push(&buffer, buffer.bounds());
                Ok(())
            })?;
            Ok((buffers.finish(&shared)?, tally))
        });
        let mut geometries = GeometryStore::default();
        for buffers in batches {
            geometries.add(buffers?);
        }
        Ok(Layer { geometries: geometries.indexed(run)?.into(), ..layer.clone() })
    }

    /// Adds the rows of the rings that those `buffers` make, from the inside out.
    fn push_rings(&self, buffers: &[Shape], out: &mut Outlet<f64>) -> Result<()> {
        let widths = if let Widths::Fixed(widths) = &self.widths { &widths[..] } else { &[0.0] };
        out.push(&buffers[0], Form::Multi, &[widths[0] * self.metres])?;
        for ([inner, outer], width) in buffers.array_windows().zip(&widths[1..]) {
            out.push(&topology::region(&[outer, inner], |cover| cover == [0])?, Form::Multi, &[width * self.metres])?;
        }
        Ok(())
    }
}

impl Operation for Bufferer {
    const STAGE: &'static str = "buffer";
    type Tag = f64;
    type Scratch = Option<Float64Array>;

    fn scratch(&self, features: &Features) -> Result<Self::Scratch> {
        self.column_of(features)
    }

    fn apply(&self, feature: &Feature, values: &mut Self::Scratch, out: &mut Outlet<f64>) -> Result<bool> {
        let buffers = (0..self.rings()).map(|ring| self.buffer(feature, ring, values.as_ref(), out.issues()));
        self.push_rings(&buffers.collect::<Result<Vec<_>>>()?, out).map(|()| true)
    }

    fn columns(&self, widths: &[f64]) -> Result<Vec<ArrayRef>> {
        Ok((self.rings() > 1).then(|| Arc::new(Float64Array::from(widths.to_vec())) as ArrayRef).into_iter().collect())
    }
}

/// Makes the rows of merged buffers. Its features are those of the first of the layers, which have a row for each group.
pub struct MergedRings(pub Arc<Bufferer>, pub Vec<Layer>);

impl Operation for MergedRings {
    const STAGE: &'static str = "outputs";
    type Tag = f64;
    type Scratch = ();

    fn scratch(&self, _: &Features) -> Result<()> {
        Ok(())
    }

    fn apply(&self, feature: &Feature, (): &mut (), out: &mut Outlet<f64>) -> Result<bool> {
        let buffers = self.1.iter().map(|layer| layer.geometries.shapes.get(feature.place()));
        self.0.push_rings(&buffers.collect::<Result<Vec<_>>>()?, out).map(|()| false)
    }

    fn columns(&self, widths: &[f64]) -> Result<Vec<ArrayRef>> {
        self.0.columns(widths)
    }
}
