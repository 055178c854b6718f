//! Reprojecting a shape so that it is still the same land, and valid.

use std::collections::HashSet;

use super::{Course, Reprojection, close_seam};
use crate::geom::clip::wrap;
use crate::geom::heights::Heights;
use crate::geom::{Fault, Form, Kind, Rect, Shape, segment, valid};

impl Reprojection {
    /// A valid shape in the target CRS: valid there, with the vertices that its edges need to keep their course, and split
    /// where it crosses the side of the map. `None` if it has no place there.
    pub fn placed(&self, shape: &Shape) -> Result<Option<Shape>, Fault> {
        let placed = self.placed_whole(shape)?;
        match self.from.turns().filter(|turns| placed.is_none() && turns.is_on_globe(&shape.bounds())) {
            Some(turns) => self.placed_whole(&wrap::into_world(shape.clone(), &turns.world_of(&Rect::at([0.0; 2])))?),
            None => Ok(placed),
        }
    }

    fn placed_whole(&self, shape: &Shape) -> Result<Option<Shape>, Fault> {
        let mut moved = Course::new(self).loosely().densify(shape);
        if shape.has(Kind::Polygon) {
            let dense = moved;
            moved = close_seam(dense.flat(), self);
            Heights::restore_from_edges(&dense, &mut moved);
        }
        let before = moved.xy.clone();
        if !self.vertices(&mut moved) {
            return Ok(None);
        }
        let mut jumps = HashSet::new();
        if moved.bounds().width() > self.to.world_width() / 2.0 {
            for path in moved.paths() {
                let laps = self.laps(&before[moved.vertices_of(path)], moved.path(path));
                let edges = moved.path(path).windows(2).zip(laps.windows(2)).filter(|(_, laps)| laps[0] != laps[1]);
                jumps.extend(edges.map(|(edge, _)| [edge[0], edge[1]].map(segment::bits)));
            }
        }
        if !jumps.is_empty() {
            let Some(turns) = self.to.turns() else { return Ok(None) };
            let is_jump = |a, b| jumps.contains(&[a, b].map(segment::bits));
            moved = wrap::cut_where_it_jumps(&moved, &turns.world_of(&Rect::at([0.0; 2])), &is_jump)?;
        }
        let mut placed = valid::valid_anew(moved)?;
        placed.form = if placed.parts().len() > 1 && shape.parts().len() == 1 { Form::Multi } else { shape.form };
        Ok(Some(placed))
    }
}
