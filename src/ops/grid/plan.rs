//! Which grids a run cuts on, and which columns it adds.

use arrow_schema::{DataType, Field};

use super::values::ValueColumn;
use super::{Grid, GridOptions, PlacedGrid, SampledRaster};
use crate::crs::{Crs, Distance};
use crate::error::{Context, Error, Result};
use crate::geom::cells::lattice::Lattice;
use crate::geom::{Rect, Shape};
use crate::io::input::Input;
use crate::layer::shared_crs;
use crate::runtime::Report;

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
        let lattice = match options.grid {
            Grid::Rasters(_) => return Ok(plan),
            Grid::Transform { transform, width, height } => {
                Lattice::new(transform, [width, height]).map_err(unusable)?
            }
            Grid::CellSize { size, extent: sides } => squares(size, sides, || extent(input), report)?,
            Grid::CellMetres { metres, extent: sides } => {
                let size = Distance::Metres(metres).in_units("cell-size", plan.crs.as_ref(), report)?;
                squares(size, sides, || extent(input), report)?
            }
        };
        plan.grids.push(PlacedGrid::plain(lattice, plan.crs.as_ref()));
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
        SampledRaster { raster, bands }: &SampledRaster,
        input: &str,
        raw: bool,
        report: &Report,
    ) -> Result<()> {
        self.crs = shared_crs(input, self.crs.as_ref(), &raster.name, raster.crs.as_ref(), report);
        let lattice = Lattice::new(raster.transform, raster.size.map(|cells| cells as u64)).reading(&raster.name)?;
        let placed = PlacedGrid::of_raster(lattice, raster.crs.clone(), self.crs.as_ref())?;
        if placed.foreign.is_some() {
            report.note(format!(
                "features are cut in the CRS of {}, {}, and come back in their own",
                raster.name,
                Crs::describe(raster.crs.as_ref())
            ));
        }
        let is_same = |known: &PlacedGrid| {
            known.lattice.same_as(&placed.lattice)
                && known.crs.as_ref().zip(placed.crs.as_ref()).is_none_or(|(a, b)| a.same_as(b))
        };
        let grid = self.grids.iter().position(is_same).unwrap_or(self.grids.len());
        if grid == self.grids.len() {
            self.grids.push(placed);
        }
        self.rasters.push((raster.name.clone(), grid));
        self.values.extend(bands.iter().cloned().map(|(name, band)| ValueColumn {
            name,
            grid,
            raster: raster.clone(),
            band,
            raw,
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

/// Square cells over the box of those `sides`, or else over the input.
fn squares(
    size: f64,
    sides: Option<[f64; 4]>,
    input_extent: impl FnOnce() -> Result<Rect>,
    report: &Report,
) -> Result<Lattice> {
    if !(size > 0.0 && size.is_finite()) {
        return Err(unusable("--cell-size must be above 0"));
    }
    let extent = match sides {
        Some(sides) => Rect::from_sides(sides),
        None => Some(input_extent()?).filter(|extent| !extent.is_empty()).unwrap_or(Rect::at([0.0; 2])),
    };
    let lattice = Lattice::covering(&extent, size, sides.is_none()).map_err(unusable)?;
    let transform = lattice.transform.map(|term| term.to_string()).join(",");
    let [width, height] = lattice.size;
    report.note(format!("the grid is --transform={transform} --width {width} --height {height}"));
    Ok(lattice)
}
