//! Which grids a run cuts on, and which columns it adds.

use std::path::Path;
use std::sync::Arc;

use arrow_schema::{DataType, Field};

use super::values::ValueColumn;
use super::{Grid, GridOptions, PlacedGrid};
use crate::crs::{Crs, Distance};
use crate::error::{Context, Error, Result};
use crate::geom::Rect;
use crate::geom::cells::lattice::Lattice;
use crate::io::input::Input;
use crate::io::raster::dataset::{Band, Raster};
use crate::layer::shared_crs;
use crate::runtime::Report;

/// A raster, and the bands to read from it with their column names.
#[derive(Clone)]
pub struct SampledRaster {
    pub raster: Arc<Raster>,
    bands: Vec<(String, Band)>,
}

impl SampledRaster {
    /// All bands if `bands` is empty, and none if there is no `column`.
    pub fn open(name: &str, column: Option<&str>, bands: &[usize]) -> Result<Self> {
        let raster = Raster::open(name)?;
        let numbers: Vec<usize> = if bands.is_empty() { (1..=raster.band_count).collect() } else { bands.to_vec() };
        let named = |column: &str, number: usize| {
            Ok((if numbers.len() > 1 { format!("{column}_{number}") } else { column.into() }, raster.band(number)?))
        };
        let bands = column
            .iter()
            .flat_map(|column| numbers.iter().map(|&number| named(column, number)))
            .collect::<Result<_>>()?;
        Ok(Self { raster: Arc::new(raster), bands })
    }

    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.bands.iter().map(|band| band.0.as_str())
    }

    /// The rasters that `options` name.
    pub fn all(options: &GridOptions) -> Result<Vec<Self>> {
        let wants_values = options.attribute || !options.bands.is_empty() || !options.columns.is_empty();
        let names = match &options.grid {
            Grid::Rasters(names) if !names.is_empty() => names,
            Grid::Rasters(_) => return Err(Error::Usage("name at least one raster".into())),
            _ if wants_values => {
                return Err(Error::Usage(
                    "--attribute, --band and --column need a --raster to read values from".into(),
                ));
            }
            _ => return Ok(Vec::new()),
        };
        if !options.columns.is_empty() && options.columns.len() != names.len() {
            return Err(Error::Usage(format!(
                "give --column once for each --raster: there are {} and {}",
                options.columns.len(),
                names.len()
            )));
        }
        let open = |(at, name): (usize, &String)| {
            let column = options.columns.get(at).cloned().unwrap_or_else(|| default_column(name));
            Self::open(name, wants_values.then_some(&column), &options.bands)
        };
        names.iter().enumerate().map(open).collect()
    }
}

/// The file's name, or the variable's in `NETCDF:"file.nc":variable`.
fn default_column(raster: &str) -> String {
    let path = raster.split('?').next().unwrap_or(raster);
    let last = if Path::new(path).exists() { path } else { path.rsplit(':').next().unwrap_or(path) };
    Path::new(last).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub struct GridPlan {
    /// The CRS that features are in.
    pub crs: Option<Crs>,
    pub grids: Vec<PlacedGrid>,
    pub values: Vec<ValueColumn>,
    /// Name the indices `i_0` and `j_0` even for one grid.
    pub numbered: bool,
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
        let mut plan = Self { crs: input.crs.clone(), grids: Vec::new(), values: Vec::new(), numbered: false };
        let lattice = match options.grid {
            Grid::Rasters(_) => {
                for sampled in rasters {
                    plan.add(sampled, &input.name, options.raw_values, report)?;
                }
                return Ok(plan);
            }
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
        self.values.extend(bands.iter().cloned().map(|(name, band)| ValueColumn {
            name,
            grid,
            raster: raster.clone(),
            band,
            raw,
        }));
        Ok(())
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
