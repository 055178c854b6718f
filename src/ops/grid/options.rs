//! The options of `grid`.

use std::path::PathBuf;

use crate::crs::Distance;
use crate::options::{Measures, Part};

/// The cells to cut on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Grid {
    /// The cells of these GDAL rasters, or glob patterns. Features are cut by each distinct grid among them.
    Rasters(Vec<String>),
    /// x = a·column + b·row + c and y = d·column + e·row + f, in the input's CRS.
    Transform {
        /// a, b, c, d, e, f.
        transform: [f64; 6],
        /// The number of columns.
        width: u64,
        /// The number of rows.
        height: u64,
    },
    /// Square cells, in the input's CRS or in [`GridOptions::grid_crs`].
    CellSize {
        /// A cell's side.
        size: Distance,
        /// The box to cover: xmin, ymin, xmax, ymax. By default the input, with edges at multiples of the size.
        extent: Option<[f64; 4]>,
    },
}

/// How to cut on a grid.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GridOptions {
    /// The cells to cut on.
    pub grid: Grid,
    /// The CRS that a grid other than a raster's is laid in; by default, the input's.
    pub grid_crs: Option<String>,
    /// Where polygons end on a grid line, the grid has no row or column beyond it. Only a point there would need one.
    pub(crate) ends_with_polygons: bool,
    /// Add the rasters' values.
    pub attribute: bool,
    /// The bands to read, from 1; all when empty.
    pub bands: Vec<usize>,
    /// A column name for each raster; by default, its file's.
    pub columns: Vec<String>,
    /// Name bands by their time or description, and not by number.
    pub band_names: bool,
    /// Take the files that each glob matches as the tiles of one raster.
    pub mosaic: bool,
    /// A CSV file that maps each cell's value by linear interpolation.
    pub curve: Option<std::path::PathBuf>,
    /// The two columns of that file, by name or by number from 1. By default they are its first two of numbers.
    pub curve_columns: Vec<String>,
    /// A CRS to assign to the rasters, with no reprojection.
    pub raster_crs: Option<String>,
    /// Give stored values: keep nodata, and apply no scale or offset.
    pub raw_values: bool,
    /// Leave out what lies outside every grid.
    pub drop_outside: bool,
    /// Refuse a feature that would give more pieces than this.
    pub max_pieces: u64,
    /// Columns that follow the size of each piece.
    pub measures: Measures,
    /// A GeoTIFF to write, and the column to sum into it for each cell of the first grid.
    pub sum_raster: Option<(PathBuf, String)>,
    /// Read only this share of the input, and write it into the output folder.
    pub part: Option<Part>,
}

impl GridOptions {
    /// Pieces with their cell indices, and no values.
    pub fn new(grid: Grid) -> Self {
        Self {
            grid,
            grid_crs: None,
            ends_with_polygons: false,
            attribute: false,
            bands: Vec::new(),
            columns: Vec::new(),
            band_names: false,
            mosaic: false,
            curve: None,
            curve_columns: Vec::new(),
            raster_crs: None,
            raw_values: false,
            drop_outside: false,
            max_pieces: 500_000_000,
            measures: Measures::default(),
            sum_raster: None,
            part: None,
        }
    }
}
