//! Sharing out empty land among the features around it, by nearness.

use foldhash::HashMap;

use super::borders::{Border, Borders};
use super::covers::Covers;
use super::divides::{self, Divide};
use super::linework::{Label, Linework, NONE, Side};
use super::outline;
use super::sites::{Demand, Sites};
use super::subdivision::Subdivision;
use crate::geom::{Fault, Rect, Shape, Xy, measure, segment};

/// Labels in the linework. The limits follow the land, and the owners follow the limits.
const LAND: Label = 0;
/// A gap may take this many sites for each of its edges. One that needs more is far too thin for it to show.
const GAP_SITES_PER_BORDER: usize = 2000;
/// Each takes about 250 bytes.
pub const MAX_SITES: usize = 20_000_000;

/// What each owner gets. An owner may get several polygons, which may touch.
pub type Pieces = Vec<(Label, Shape)>;

/// Shares out an enclosed gap, to within that share of its width.
pub fn share_gap(gap: &Shape, borders: Vec<Border>, precision: f64) -> Result<Pieces, Fault> {
    let width =
        measure::max_width(gap).max(2.0 * measure::area(gap) / measure::part_length(gap, 0) / gap.paths().len() as f64);
    let demand = Demand {
        precision: precision * width,
        area: gap.bounds(),
        width: 1.1 * width,
        max_sites: GAP_SITES_PER_BORDER * borders.len(),
    };
    let nearness = Nearness::new(&borders, &demand)?;
    nearness.pieces(&[], &[gap])
}

/// Shares out what is within all `limits` and beyond the `coast`. `None` if the precision takes too many sites.
pub fn share_open_land(coast: &[Border], limits: &[&Shape], precision: f64) -> Result<Option<Pieces>, Fault> {
    let area = limits.last().map_or(Rect::EMPTY, |limit| limit.bounds());
    let nearness = Nearness::new(coast, &Demand { precision, area, width: 0.0, max_sites: MAX_SITES })?;
    nearness.is_precise.then(|| nearness.pieces(coast, limits)).transpose()
}

/// Coordinates in which an area lies within a unit of the origin.
struct LocalFrame {
    origin: Xy,
    unit: f64,
}

impl LocalFrame {
    fn around(area: &Rect) -> Self {
        Self { origin: area.centre(), unit: area.longest_side().log2().ceil().exp2() }
    }

    fn local(&self, point: Xy) -> Xy {
        segment::step(self.origin, point).map(|ordinate| ordinate / self.unit)
    }

    fn world(&self, point: Xy) -> Xy {
        segment::moved(self.origin, point, self.unit)
    }
}

/// Who is nearest to each point.
struct Nearness {
    frame: LocalFrame,
    borders: Borders,
    /// In the world's coordinates.
    divides: Vec<Divide>,
    precision: f64,
    is_precise: bool,
}

impl Nearness {
    fn new(borders: &[Border], demand: &Demand) -> Result<Self, Fault> {
        let area = borders.iter().fold(demand.area, |area, border| area.union(&Rect::at(border.from)));
        let frame = LocalFrame::around(&area);
        let local = |border: &Border| Border { from: frame.local(border.from), to: frame.local(border.to), ..*border };
        let local_borders = Borders::new(borders.iter().map(local).collect());
        let precision = demand.precision.max(64.0 * area.rounding());
        let mut this = Self { frame, borders: local_borders, divides: Vec::new(), precision, is_precise: true };
        if borders.iter().all(|border| border.owner == borders[0].owner) {
            return Ok(this);
        }

        let Self { frame, borders: local_borders, .. } = &this;
        let demand = Demand {
            precision: precision / frame.unit,
            area: Rect::spanning(frame.local(demand.area.min), frame.local(demand.area.max))
                .union(&local_borders.bounds()),
            width: demand.width / frame.unit,
            ..*demand
        };
        let mut sites = Sites::new(local_borders, &demand)?;
        let is_precise = sites.refine()?;
        let mut divides = divides::trace(&sites, demand.precision);
        // Junctions must come back bit for bit.
        let is_junction =
            |point: &Xy| sites.junctions.binary_search_by(|junction| segment::compare(junction, point)).is_ok();
        let corners = borders.iter().map(|border| (frame.local(border.from), border.from));
        let junctions: HashMap<_, _> = corners
            .filter(|(local, _)| is_junction(local))
            .map(|(local, world)| (segment::bits(local), world))
            .collect();
        for point in divides.iter_mut().flat_map(|divide| &mut divide.points) {
            *point = junctions.get(&segment::bits(*point)).copied().unwrap_or_else(|| frame.world(*point));
        }
        this.divides = divides;
        this.is_precise = is_precise;
        Ok(this)
    }

    /// The faces that the divides cut from what is within all `limits` and beyond the `coast`.
    fn pieces(&self, coast: &[Border], limits: &[&Shape]) -> Result<Pieces, Fault> {
        let mut linework = Linework::default();
        for border in coast {
            linework.add_path(&[border.from, border.to], Side { label: LAND, winding: -1 });
        }
        for (limit, label) in limits.iter().zip(LAND + 1..) {
            linework.add_polygons(limit, label);
        }
        let first_owner = LAND + 1 + limits.len() as Label;
        for Divide { left, right, points } in &self.divides {
            for (owner, winding) in [(*left, 1), (*right, -1)].into_iter().filter(|&(owner, _)| owner != NONE) {
                linework.add_path(points, Side { label: first_owner + owner, winding });
            }
        }
        let subdivision = Subdivision::new(linework, 0.0)?;
        let covers = Covers::of(&subdivision);
        let mut pieces = Vec::new();
        for face in subdivision.bounded_faces() {
            let Some((within, cells)) = covers.of_face(face).split_at_checked(limits.len()) else { continue };
            if !within.iter().copied().eq(LAND + 1..first_owner) {
                continue;
            }
            let polygon = outline::face_polygon(&subdivision, face);
            let owner = match *cells {
                [cell] => self.attached_owner(&polygon, cell - first_owner),
                // There is only one owner, or rounding has tangled the divides here.
                _ => self.nearest(polygon.xy[0]).0,
            };
            pieces.push((owner, polygon));
        }
        Ok(pieces)
    }

    /// The nearest owner, and how far it is.
    fn nearest(&self, point: Xy) -> (Label, f64) {
        let foot = self.borders.nearest(self.frame.local(point));
        foot.map_or((NONE, f64::INFINITY), |foot| {
            (self.borders.all[foot.border].owner, foot.distance * self.frame.unit)
        })
    }

    /// A divide can graze a border, within the precision. The scrap between them goes to the land that it lies against.
    fn attached_owner(&self, polygon: &Shape, owner: Label) -> Label {
        if !measure::is_narrower(polygon, 0, self.precision / 2.0) {
            return owner;
        }
        let on_border = 4.0 * polygon.bounds().rounding();
        let mut other = None;
        for edge in polygon.outline(0).windows(2) {
            match self.nearest(segment::along(edge[0], edge[1], 0.5)) {
                (_, distance) if distance > on_border => {}
                (against, _) if against == owner => return owner,
                (against, _) => other = other.or(Some(against)),
            }
        }
        other.unwrap_or(owner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geom::testing::shape;

    /// The gap within a counter-clockwise ring, each of whose edges has an owner.
    fn shares(ring: &str, owners: &[Label]) -> Vec<f64> {
        let gap = shape(&format!("POLYGON (({ring}))"));
        let borders =
            gap.xy.windows(2).zip(owners).map(|(edge, &owner)| Border { from: edge[0], to: edge[1], owner }).collect();
        let mut areas = vec![0.0; 3];
        for (owner, piece) in share_gap(&gap, borders, 0.01).unwrap() {
            areas[owner as usize] += measure::area(&piece) / measure::area(&gap);
        }
        areas
    }

    #[track_caller]
    fn assert_near(got: Vec<f64>, wanted: [f64; 3]) {
        assert!(got.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() < 0.005), "{got:?}");
    }

    #[test]
    fn a_triangle_is_shared_at_its_incentre() {
        assert_near(shares("0 0, 4 0, 0 3, 0 0", &[0, 1, 2]), [4.0 / 12.0, 5.0 / 12.0, 3.0 / 12.0]);
    }

    #[test]
    fn a_sliver_a_million_times_longer_than_wide_is_shared_along_its_middle() {
        assert_near(shares("0 0, 1000 0, 250 0.001, 0 0", &[0, 1, 2]), [0.5, 0.375, 0.125]);
        assert_near(
            shares("0 0, 300 0, 1000 0, 900 0.001, 500 0.001, 100 0.001, 0 0", &[0, 0, 1, 1, 2, 2]),
            [0.5, 0.25, 0.25],
        );
    }
}
