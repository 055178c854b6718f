//! The features of a layer of polygons among which all its defects lie.
//!
//! Where two features have the same edge, the layer is a coverage. So only those near an unmatched edge need go to the
//! kernel. All the rest stand in as one shape, which the kernel must leave alone; if it does not, the patch grows.

use super::{FeatureId, Layer};
use crate::error::Result;
use crate::geom::topology::{self, Tier};
use crate::geom::{Reach, Rect, Rim, Shape};
use crate::runtime::Run;

/// How often a patch takes in its neighbours before it takes in the whole layer.
const MAX_GROWTH: usize = 2;

pub struct Patch {
    /// Ascending.
    pub rows: Vec<usize>,
    /// One for each row, and then any for the rest of the layer.
    pub shapes: Vec<Shape>,
    pub ids: Vec<FeatureId>,
    pub tiers: Vec<Tier>,
}

impl Patch {
    /// Whether a place among the shapes is that of the rest of the layer.
    pub fn is_rest(&self, place: usize) -> bool {
        place == self.rows.len()
    }

    fn new(layer: &Layer, rows: Vec<usize>, run: &Run) -> Result<Self> {
        Ok(Self {
            shapes: layer.fetch(&rows, run)?,
            ids: rows.iter().map(|&row| layer.id(row)).collect(),
            tiers: rows.iter().map(|&row| Tier::of(row >= layer.first_fixed)).collect(),
            rows,
        })
    }

    /// `None` if the rest overlaps itself. `rim` is that of the whole layer.
    fn with_rest(mut self, rim: &Rim) -> Result<Option<Self>> {
        let own = Rim::of(&self.shapes.iter().collect::<Vec<_>>(), |at| at);
        let seam = Rim::joined(vec![rim.clone(), own.reversed()]).lines;
        let rest = topology::enclosed(&seam)?;
        let edge_count = |shape: &Shape| shape.xy.len() - shape.paths().len();
        let is_simple = edge_count(&rest) == edge_count(&seam);
        self.shapes.push(rest);
        self.ids.extend(self.ids.last().cloned());
        self.tiers.push(Tier::Main);
        Ok(is_simple.then_some(self))
    }
}

impl Layer {
    /// What `work` makes of the smallest patch that will do. It gives `None` if it had to do with the rest.
    pub fn on_its_defects<T>(
        &self,
        snap: Reach,
        run: &Run,
        mut work: impl FnMut(&Patch) -> Result<Option<T>>,
    ) -> Result<T> {
        let stock = &self.stock;
        if let Some(rim) = stock.short_rim(run)? {
            let mut is_in: Vec<bool> = stock.sizes.iter().map(|size| size.is_collection).collect();
            let mut boxes = boxes_along(&rim.lines);
            for _ in 0..=MAX_GROWTH {
                for bounds in boxes {
                    stock.each_near(&bounds.grown(3.0 * snap.margin(&bounds)), |row| is_in[row] = true);
                }
                let rows: Vec<usize> = (0..self.len()).filter(|&row| is_in[row]).collect();
                if 2 * stock.vertices_of(&rows) > stock.vertices() {
                    break;
                }
                boxes = rows.iter().map(|&row| stock.boxes[row]).collect();
                let patch = Patch::new(self, rows, run)?;
                let Some(patch) = run.in_pool(|| patch.with_rest(&rim))? else { break };
                if let Some(result) = work(&patch)? {
                    return Ok(result);
                }
            }
        }
        let result = work(&Patch::new(self, (0..self.len()).collect(), run)?)?;
        Ok(result.expect("a patch of all rows has no rest"))
    }
}

/// A box for each few edges.
pub(super) fn boxes_along(lines: &Shape) -> Vec<Rect> {
    const FEW: usize = 4;
    let paths = lines.paths().map(|path| lines.path(path));
    let of_path = |path: &[[f64; 2]]| -> Vec<Rect> {
        (0..path.len() - 1)
            .step_by(FEW)
            .map(|first| Rect::around(&path[first..path.len().min(first + FEW + 1)]))
            .collect()
    };
    paths.flat_map(of_path).collect()
}
