//! Telling from the outer boundary of an indexed layer, with no cut, that its polygons together cover a feature.

use super::IndexedLayer;
use crate::error::Result;
use crate::layer::Feature;
use crate::layer::patch::boxes_along;
use crate::runtime::Run;
use ogrcut_kernel::{Boundary, Location, PackedIndex, Rect, Shape, Xy};

/// The boxes along those edges of some features that have none of them on their other side.
pub(super) struct OuterEdges {
    boxes: PackedIndex,
    /// Whether they are of all features, and not of the stored ones alone.
    is_of_all: bool,
}

/// What [`IndexedLayer::covers`] found last in one layer: a point, and whether that is covered.
#[derive(Default)]
pub struct LastPoint(Option<(Xy, bool)>);

impl IndexedLayer {
    /// Prepares [`Self::covers`] for an input of that many `rows`. It leaves out the features in memory, which are validated
    /// only if the input comes near them.
    pub fn find_boundary(&self, rows: Option<u64>, run: &Run) -> Result<()> {
        if rows.is_none_or(|rows| 20 * rows > self.len() as u64) {
            self.keep_boundary(self.stored.short_boundary(run)?, false);
        }
        Ok(())
    }

    /// [`Self::find_boundary`] with the features in memory too, if more `rows` will be tested than there are features.
    pub fn find_whole_boundary(&self, rows: usize, run: &Run) -> Result<()> {
        let stored = self.stored.short_boundary(run)?;
        if rows <= self.len() || (stored.is_none() && self.stored.vertices() > 0) {
            self.keep_boundary(stored, false);
            return Ok(());
        }
        let numbers: Vec<usize> = (0..self.len()).filter(|&number| self.in_memory[number].is_some()).collect();
        let in_memory = run.map_all(&numbers, |&number| self.get(number))?;
        let shapes: Vec<&Shape> = in_memory.iter().map(|polygons| &*polygons.shape).collect();
        let with_stored = |own| Boundary::joined(stored.into_iter().chain([own]).collect());
        let whole = run.in_pool(|| Ok(with_stored(Boundary::of(&shapes, |at| numbers[at]))))?;
        self.keep_boundary(Some(whole).filter(|whole| 2 * whole.lines.xy.len() < self.vertices), true);
        Ok(())
    }

    fn keep_boundary(&self, boundary: Option<Boundary>, is_of_all: bool) {
        let edges =
            |boundary: Boundary| OuterEdges { boxes: PackedIndex::new(&boxes_along(&boundary.lines)), is_of_all };
        self.boundary.get(|| boundary.map(edges));
    }

    /// Whether it is plain, with no cut, that its features together cover one. Far from their boundary, one point tells; and
    /// so does the `last` that was tested, if no boundary lies between the two.
    #[inline]
    pub fn covers(&self, feature: &Feature, last: &mut LastPoint) -> Result<bool> {
        let Some(Some(OuterEdges { boxes, is_of_all })) = self.boundary.known() else { return Ok(false) };
        let point = feature.shape.xy[0];
        let is_covered = match last.0 {
            Some((known, is_covered)) if !boxes.meets(&feature.bounds.union(&Rect::at(known))) => is_covered,
            _ if boxes.meets(&feature.bounds) => return Ok(false),
            _ => self.covers_point(point, *is_of_all)?,
        };
        last.0 = Some((point, is_covered));
        Ok(is_covered)
    }

    fn covers_point(&self, point: Xy, is_of_all: bool) -> Result<bool> {
        let mut near = Vec::new();
        self.each_near(&Rect::at(point), |number| near.push(number));
        for number in near.into_iter().filter(|&number| is_of_all || self.in_memory[number].is_none()) {
            if self.get(number)?.locate(point) != Location::Outside {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
