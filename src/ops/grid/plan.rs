//! Which grids a run cuts on, and which columns it adds.

use arrow_schema::{DataType, Field};
use ogrcut_kernel::Kind;

use super::values::ValueColumn;
use super::{Grid, GridOptions, PlacedGrid, SampledRaster};
use crate::crs::{Crs, Distance, Geodesy, Reprojection};
use crate::error::{Context, Error, Result};
use crate::flag::RAW_VALUES;
use crate::flag::{CELL_SIZE, EXTENT, GRID_CRS, HEIGHT, TRANSFORM, WIDTH};
use crate::io::input::Input;
use crate::layer::shared_crs;
use crate::runtime::Report;
use ogrcut_kernel::cells::grid::AffineGrid;
use ogrcut_kernel::{Metric, Rect, Shape};

pub struct GridPlan {
    /// The CRS that features are in.
    pub crs: Option<Crs>,
    pub grids: Vec<PlacedGrid>,
    pub values: Vec<ValueColumn>,
    /// Name the indices `i_0` and `j_0` even for one grid.
    pub numbered: bool,
    /// The name of each raster, and which of the grids it is on.
    rasters: Vec<(String, usize)>,
}

impl GridPlan {
    /// `extent` gives that of the whole input, and is asked only if the grid depends on it.
    pub fn new(
        input: &mut Input,
        rasters: &[SampledRaster],
        options: &GridOptions,
        extent: impl FnOnce(&mut Input) -> Result<Rect>,
        report: &Report,
    ) -> Result<Self> {
        let mut plan = Self::of_rasters(input, rasters, options.raw_values, report)?;
        let own_crs = options.grid_crs.as_deref().map(Crs::parse).transpose().map_err(Error::usage)?;
        if own_crs.is_some() && (plan.crs.is_none() || matches!(options.grid, Grid::Rasters(_))) {
            return Err(Error::usage(format!(
                "{GRID_CRS} needs an input that has a CRS, and {CELL_SIZE} or {TRANSFORM}"
            )));
        }
        let there = Reprojection::between(plan.crs.as_ref(), own_crs.as_ref())?;
        let lattice = match options.grid {
            Grid::Rasters(_) => return Ok(plan),
            Grid::Transform { transform, width, height } => {
                AffineGrid::new(transform, [width, height]).map_err(unusable)?
            }
            Grid::CellSize { size, extent: sides } => {
                let area = match sides {
                    Some(sides) => Rect::from_sides(sides),
                    None => extent_in(&extent(input)?, there.as_ref())?,
                };
                let side = side_in_units(size, own_crs.as_ref().or(plan.crs.as_ref()), &area)?;
                squares(
                    side,
                    &area,
                    sides.is_none(),
                    options.ends_with_polygons && input.kind == Some(Kind::Polygon),
                    report,
                )?
            }
        };
        plan.grids.push(match there {
            Some(there) => PlacedGrid::of_raster(lattice, Some(there.to), plan.crs.as_ref(), report)?,
            None => PlacedGrid::plain(lattice, plan.crs.as_ref()),
        });
        Ok(plan)
    }

    pub fn of_rasters(input: &Input, rasters: &[SampledRaster], raw: bool, report: &Report) -> Result<Self> {
        let mut plan = Self {
            crs: input.crs.clone(),
            grids: Vec::new(),
            values: Vec::new(),
            numbered: false,
            rasters: Vec::new(),
        };
        for sampled in rasters {
            plan.add(sampled, &input.name, raw, report)?;
        }
        Ok(plan)
    }

    /// Warns of each raster, or else of the one grid, that no feature of an `input` of that `extent` lies on.
    pub fn warn_of_unmet(&self, input: &str, extent: &Rect, report: &Report) {
        let mut named: Vec<(String, usize)> =
            self.rasters.iter().map(|(name, grid)| (format!("the grid of {name}"), *grid)).collect();
        if named.is_empty() {
            named.push(("the grid".into(), 0));
        }
        for (name, grid) in
            named.into_iter().map(|(name, grid)| (name, &self.grids[grid])).filter(|(_, grid)| !grid.is_met())
        {
            report.warn(format!(
                "no feature lies on {name}: {input} covers {extent} in {}, and the grid covers {} in {}",
                Crs::describe(self.crs.as_ref()),
                grid.lattice.footprint().bounds(),
                Crs::describe(grid.crs.as_ref())
            ));
        }
    }

    fn add(
        &mut self,
        SampledRaster { raster, bands, stem, curve }: &SampledRaster,
        input: &str,
        raw: bool,
        report: &Report,
    ) -> Result<()> {
        self.crs = shared_crs(input, self.crs.as_ref(), &raster.name, raster.crs.as_ref(), report);
        let lattice = raster.grid().reading(&raster.name)?;
        let is_same = |known: &PlacedGrid| {
            known.lattice.same_as(&lattice)
                && known.crs.as_ref().zip(raster.crs.as_ref().or(self.crs.as_ref())).is_none_or(|(a, b)| a.same_as(b))
        };
        let grid = self.grids.iter().position(is_same).unwrap_or(self.grids.len());
        if grid == self.grids.len() {
            self.grids.push(PlacedGrid::of_raster(lattice, raster.crs.clone(), self.crs.as_ref(), report)?);
        }
        if self.grids[grid].foreign.is_some() {
            report.note(format!(
                "features are cut in the CRS of {}, {}, and come back in their own",
                raster.name,
                Crs::describe(raster.crs.as_ref())
            ));
        }
        if raw && !bands.is_empty() && raster.is_rescaled() {
            let name = &raster.name;
            return Err(Error::Usage(format!(
                "the tiles of {name} differ in scale or offset, so it has no {RAW_VALUES}"
            )));
        }
        self.rasters.push((raster.name.clone(), grid));
        self.values.extend(bands.iter().cloned().map(|(name, band)| ValueColumn {
            name,
            grid,
            raster: raster.clone(),
            curve: curve.as_ref().map(|curve| curve.for_band(&band).into()),
            band,
            raw,
            stem: stem.clone(),
        }));
        Ok(())
    }

    /// Passes on the lines of the grids, for a picture of what is `near`.
    pub fn draw(&self, near: &Rect, draw: &mut dyn FnMut(&Shape)) {
        for grid in &self.grids {
            grid.draw(near, draw);
        }
    }

    /// The names wanted for a grid's column and row.
    fn index_names(&self, grid: usize) -> [String; 2] {
        if self.numbered || self.grids.len() > 1 {
            [format!("i_{grid}"), format!("j_{grid}")]
        } else {
            ["index_i".into(), "index_j".into()]
        }
    }

    /// The indices of each grid, then the values.
    pub fn fields(&self) -> Vec<Field> {
        let indices = (0..self.grids.len())
            .flat_map(|grid| self.index_names(grid))
            .map(|name| Field::new(name, DataType::Int64, true));
        indices.chain(self.values.iter().map(ValueColumn::field)).collect()
    }
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::Usage(format!("the grid cannot be used: {cause}"))
}

/// The input's `extent` in the grid's CRS, if that is another.
fn extent_in(extent: &Rect, there: Option<&Reprojection>) -> Result<Rect> {
    let Some(there) = there.filter(|_| !extent.is_empty()) else {
        return Ok(if extent.is_empty() { Rect::at([0.0; 2]) } else { *extent });
    };
    let boxes =
        there.boxes(extent).ok_or_else(|| unusable(format!("the input has no box in {}; give {EXTENT}", there.to)))?;
    let all = boxes.iter().fold(Rect::EMPTY, |all, bounds| all.union(bounds));
    // The box was sampled, and an edge may bulge between the samples.
    Ok(all.grown(0.002 * all.longest_side()))
}

/// A cell's side in the units of its CRS. One in metres must hold on the ground, all over the `area`.
fn side_in_units(size: Distance, crs: Option<&Crs>, area: &Rect) -> Result<f64> {
    /// The share by which a cell's side may be off.
    const MAX_ERROR: f64 = 0.02;
    if !(size.number() > 0.0 && size.number().is_finite()) {
        return Err(unusable(format!("{CELL_SIZE} must be above 0")));
    }
    let checked = if let Distance::Units(_) = size { size } else { size.checked(CELL_SIZE, crs)? };
    let (Distance::Metres(metres), Some(crs)) = (checked, crs) else { return Ok(checked.number()) };
    let geodesy = Geodesy::of(Some(crs));
    let places = (0..9).map(|at| [0, 1].map(|axis| [area.min, area.centre(), area.max][[at % 3, at / 3][axis]][axis]));
    let scales =
        places.filter_map(|place| geodesy.scale_at(place)).flat_map(|scale| scale.0.map(|step| step[0].hypot(step[1])));
    let error = scales.map(|scale| (scale / crs.unit() - 1.0).abs()).fold(0.0, f64::max);
    if crs.is_geographic() || error > MAX_ERROR {
        let how = if crs.is_geographic() {
            "are not square".into()
        } else {
            format!("would be off by up to {:.0}%", 100.0 * error)
        };
        return Err(Error::Usage(format!(
            "{CELL_SIZE} {metres}m: on the ground, cells in {crs} {how}. Lay the grid in a CRS that is true there with {GRID_CRS}, \
             such as a UTM zone, or give a bare number in the CRS's own units"
        )));
    }
    Ok(metres / crs.unit())
}

/// Square cells over an `area`. Unless they are `aligned` to multiples of their side, they start at its top left.
fn squares(side: f64, area: &Rect, aligned: bool, is_tight: bool, report: &Report) -> Result<AffineGrid> {
    let mut lattice = AffineGrid::covering(area, side, aligned).map_err(unusable)?;
    if is_tight && aligned {
        lattice.size = lattice.to_cells([area.max[0], area.min[1]]).map(|cells| (cells.ceil() as i64).max(1));
    }
    let transform = lattice.transform.map(|term| term.to_string()).join(",");
    let [width, height] = lattice.size;
    report.note(format!("the grid is {TRANSFORM}={transform} {WIDTH} {width} {HEIGHT} {height}"));
    Ok(lattice)
}
