//! The ways to tile the land: hexagons or squares in a plane, and H3 on the globe.

use h3o::{CellIndex, LatLng, Resolution};
use ogrcut_kernel::clip::wrap;
use ogrcut_kernel::{Kind, Rect, Shape, Xy};

use crate::crs::Edges;
use crate::error::{Context, Result};

/// A cell. Ids sort by row, and then by column.
pub type CellId = u64;

#[derive(Clone, Copy)]
pub enum Tiling {
    /// Pointed at the top, and this far between centres.
    Hexagons(f64),
    /// Of this side.
    Squares(f64),
    /// In degrees, with great arcs for edges.
    H3(Resolution, Edges),
}

/// The most columns or rows from the origin.
pub const MAX_INDEX: f64 = 1e9;
const ORIGIN: i64 = 1 << 31;

fn id_of([column, row]: [i64; 2]) -> CellId {
    ((row + ORIGIN) as u64) << 32 | (column + ORIGIN) as u64
}

fn place_of(id: CellId) -> [i64; 2] {
    [id & 0xffff_ffff, id >> 32].map(|index| index as i64 - ORIGIN)
}

impl Tiling {
    /// The distance between the centres of neighbours, or about that.
    pub fn spacing(&self) -> f64 {
        match self {
            Self::Hexagons(spacing) | Self::Squares(spacing) => *spacing,
            Self::H3(resolution, _) => 3_f64.sqrt() * resolution.edge_length_rads().to_degrees(),
        }
    }

    pub fn cell_at(&self, [x, y]: Xy) -> Result<CellId> {
        Ok(match *self {
            Self::Squares(side) => id_of([x, y].map(|ordinate| (ordinate / side).floor() as i64)),
            Self::H3(resolution, _) => LatLng::new(y, x).or_fail()?.to_cell(resolution).into(),
            Self::Hexagons(spacing) => {
                // Columns count half spacings, so a centre's column and row are both odd or both even.
                let (across, up) = (2.0 * x / spacing, 2.0 * y / (3_f64.sqrt() * spacing));
                let nearest_in = |row: f64| [2.0 * ((across - row) / 2.0).round() + row, row];
                let away = |[column, row]: Xy| (column - across).powi(2) + 3.0 * (row - up).powi(2);
                let [below, above] = [up.floor(), up.floor() + 1.0].map(nearest_in);
                id_of((if away(below) <= away(above) { below } else { above }).map(|index| index as i64))
            }
        })
    }

    /// Adds the cells that touch one.
    pub fn add_neighbours(&self, id: CellId, out: &mut Vec<CellId>) {
        let steps: &[[i64; 2]] = match self {
            Self::Hexagons(_) => &[[2, 0], [1, 1], [-1, 1], [-2, 0], [-1, -1], [1, -1]],
            Self::Squares(_) => &[[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]],
            Self::H3(..) => {
                let around = CellIndex::try_from(id).into_iter().flat_map(|cell| cell.grid_disk::<Vec<_>>(1));
                return out.extend(around.map(u64::from));
            }
        };
        let [column, row] = place_of(id);
        out.extend(steps.iter().map(|step| id_of([column + step[0], row + step[1]])));
    }

    /// A cell's valid polygons. Corners come from whole numbers, so neighbours have the very same.
    pub fn outline(&self, id: CellId) -> Result<Shape> {
        let [column, row] = place_of(id).map(|index| index as f64);
        match *self {
            Self::Squares(side) => Ok(Shape::quadrilateral(
                Rect::from_sides([column, row, column + 1.0, row + 1.0].map(|at| at * side)).corners(),
            )),
            Self::Hexagons(spacing) => {
                let corners = [[1.0, 1.0], [0.0, 2.0], [-1.0, 1.0], [-1.0, -1.0], [0.0, -2.0], [1.0, -1.0], [1.0, 1.0]];
                let corner =
                    |[across, up]: Xy| [(column + across) * spacing / 2.0, (3.0 * row + up) * spacing / 12_f64.sqrt()];
                Ok(Shape::of_path(Kind::Polygon, &corners.map(corner)))
            }
            Self::H3(_, edges) => {
                let boundary = CellIndex::try_from(id).or_fail()?.boundary();
                let ring: Vec<Xy> =
                    boundary.iter().chain(boundary.first()).map(|corner| [corner.lng(), corner.lat()]).collect();
                let cell = Shape::of_path(Kind::Polygon, &ring);
                Ok(edges.straightened(&cell, &cell.bounds())?.unwrap_or(cell))
            }
        }
    }

    /// A shape with its longitudes as the cells have theirs.
    pub fn aligned(&self, shape: Shape) -> Result<Shape> {
        let world = Rect::from_sides([-180.0, -90.0, 180.0, 90.0]);
        Ok(if matches!(self, Self::H3(..)) { wrap::into_world(shape, &world)? } else { shape })
    }

    pub fn name(&self, id: CellId) -> String {
        let [column, row] = place_of(id);
        match self {
            Self::H3(..) => format!("{id:x}"),
            Self::Squares(_) => format!("c{column}r{row}"),
            Self::Hexagons(_) => format!("c{}r{row}", column.div_euclid(2)),
        }
    }
}
