//! Weights on another grid than the values'. What a feature covers of each of their cells is shared among the value cells
//! by area, so that all of it is counted once.

mod aligned;
mod turned;

use super::cells::CellReader;
use super::footprint::Strip;
use crate::crs::Reprojection;
use crate::error::Result;
use crate::ops::grid::PlacedGrid;
use ogrcut_kernel::Shape;

/// Takes the weights of some value cells: their row, their first column, and a weight for each. A cell may come again.
pub type Receive<'a> = &'a mut dyn FnMut(usize, usize, &[f64]) -> Result<()>;

/// From the weights' CRS to the values' and back, if they differ.
pub struct Routes(Option<[Reprojection; 2]>);

impl Routes {
    pub fn between(weights: &PlacedGrid, values: &PlacedGrid) -> Result<Self> {
        let [from, to] = [weights, values].map(|grid| grid.crs.as_ref());
        Ok(Self(Reprojection::between(from, to)?.zip(Reprojection::between(to, from)?).map(Into::into)))
    }
}

pub struct Spreader<'a> {
    pub weights: &'a PlacedGrid,
    pub values: &'a PlacedGrid,
    pub routes: &'a Routes,
}

/// The polygons of a feature in the CRS of a grid, as far as they have a place there.
pub fn polygons_on(grid: &PlacedGrid, shape: &Shape) -> Result<Shape> {
    match &grid.foreign {
        Some(foreign) if foreign.is_near(shape) => foreign
            .polygons_in_grid_crs(shape, &grid.lattice, &mut Default::default())
            .map_or_else(|| foreign.pieces_in_grid_crs(shape, &grid.lattice), Ok),
        Some(_) => Ok(Shape::default()),
        None => Ok(shape.polygons()),
    }
}

impl Spreader<'_> {
    /// The weight within `polygons`, which are in the CRS of the weights.
    pub fn within(&self, polygons: &Shape, reader: &mut CellReader, receive: Receive) -> Result<()> {
        let is_upright = |grid: &PlacedGrid| grid.lattice.transform[1] == 0.0 && grid.lattice.transform[3] == 0.0;
        let bounds = polygons.bounds();
        for weights in self.weights.lattices().filter(|lattice| !polygons.is_empty() && lattice.meets(&bounds)) {
            self.weights.mark_met();
            let own = self.weights.columns_first_met_on(weights);
            if self.routes.0.is_some() || !is_upright(self.weights) || !is_upright(self.values) {
                let there = self.routes.0.as_ref().map(|[there, _]| there);
                turned::Turned { weights, own, values: self.values, there }.spread(polygons, reader, receive)?;
                continue;
            }
            for values in self.values.lattices().filter(|lattice| lattice.meets(&bounds)) {
                let columns = [own.clone(), self.values.columns_first_met_on(values)];
                aligned::spread([weights, values], columns, polygons, reader, receive)?;
            }
        }
        Ok(())
    }

    /// For the `strips` of a line or a point: each cell's whole weight, times the strip's.
    pub fn along(&self, strips: &[Strip], reader: &mut CellReader, receive: Receive) -> Result<()> {
        for (strip, column) in strips.iter().flat_map(|strip| strip.columns.clone().map(move |column| (strip, column)))
        {
            let corner = |[across, down]: [usize; 2]| {
                self.values.lattice.to_world([(column + across) as f64, (strip.row + down) as f64])
            };
            let mut cell = Shape::quadrilateral([[0, 0], [1, 0], [1, 1], [0, 1]].map(corner));
            let mut sum = 0.0;
            if self.routes.0.as_ref().is_none_or(|[_, back]| back.points(&mut cell.xy)) {
                self.within(&cell, reader, &mut |_, _, weights| {
                    sum += weights.iter().sum::<f64>();
                    Ok(())
                })?;
            }
            receive(strip.row, column, &[strip.weight * sum])?;
        }
        Ok(())
    }
}
