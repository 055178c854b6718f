//! The features along the outer boundary of each group. Fitting a group into an outline changes no others, so `match`
//! holds only these, and one shape that stands in for the rest.

use super::patch::{rest_within, widened};
use super::{Layer, Patch};
use crate::error::Result;
use crate::runtime::{Run, parallel};
use ogrcut_kernel::{Boundary, Rect, Shape, Tolerance};

/// A group of fewer features than this has hardly any but on its edge.
const SMALL_GROUP: usize = 64;

/// A patch, with one shape for the rest of each group.
pub struct OuterFeatures {
    pub patch: Patch,
    /// The places there of each group's shapes.
    pub groups: Vec<Vec<usize>>,
}

impl OuterFeatures {
    /// The features that are on the boundary of their group, in no group, or not safely within their group's outline; and their
    /// neighbours within `reach`. `is_within` is asked about a group and a box. `None` if that is most of the layer.
    pub fn of(
        layer: &Layer,
        groups: &[Vec<usize>],
        is_within: &(dyn Fn(usize, &Rect) -> bool + Sync),
        reach: Tolerance,
        run: &Run,
    ) -> Result<Option<Self>> {
        let geometries = &layer.geometries;
        if layer.has_few_large_features()
            || layer.len() < SMALL_GROUP * groups.len()
            || !geometries.has_short_boundary(run)?
        {
            return Ok(None);
        }
        let boundaries = boundaries_of(layer, groups, run)?;
        let around = |row: usize| widened(&geometries.boxes[row], &[reach]);
        let mut may_change = vec![true; layer.len()];
        for (group, rows) in groups.iter().enumerate() {
            let is_exposed = |&row: &usize| geometries.sizes[row].is_collection || !is_within(group, &around(row));
            let are_exposed = run.in_pool(|| Ok(parallel::map_each(rows, 4096, is_exposed)))?;
            rows.iter().zip(are_exposed).for_each(|(&row, is_exposed)| may_change[row] = is_exposed);
        }
        boundaries.iter().flat_map(|boundary| &boundary.owners).for_each(|&row| may_change[row] = true);
        let mut is_in = may_change.clone();
        for row in (0..layer.len()).filter(|&row| may_change[row]) {
            geometries.each_near(&around(row), |neighbour| is_in[neighbour] = true);
        }
        let rows: Vec<usize> = (0..layer.len()).filter(|&row| is_in[row]).collect();
        if 2 * geometries.vertices_of(&rows) > geometries.vertices() {
            return Ok(None);
        }
        let places_of = |group: &Vec<usize>| group.iter().filter_map(|row| rows.binary_search(row).ok()).collect();
        let groups = groups.iter().map(places_of).collect();
        Self { patch: Patch::new(layer, rows, run)?, groups }.with_rests(&boundaries, run)
    }

    /// `None` if the rest of a group overlaps itself.
    fn with_rests(mut self, boundaries: &[Boundary], run: &Run) -> Result<Option<Self>> {
        let rests = run.map_all(0..boundaries.len(), |group| {
            let taken: Vec<&Shape> = self.groups[group].iter().map(|&place| &self.patch.shapes[place]).collect();
            rest_within(&boundaries[group], &taken)
        })?;
        for (places, rest) in self.groups.iter_mut().zip(rests) {
            let Some(rest) = rest else { return Ok(None) };
            if !rest.is_empty() {
                places.push(self.patch.shapes.len());
                self.patch.add_rest(rest);
            }
        }
        Ok(Some(self))
    }
}

fn boundaries_of(layer: &Layer, groups: &[Vec<usize>], run: &Run) -> Result<Vec<Boundary>> {
    let mut rank = vec![0; layer.len()];
    layer.geometries.in_spatial_order().zip(0_u32..).for_each(|(row, place)| rank[row] = place);
    run.map_all(groups, |rows| {
        let mut rows = rows.clone();
        rows.sort_unstable_by_key(|&row| rank[row]);
        layer.geometries.boundary_of(&rows)
    })
}
