//! Where the cells of a netCDF or Zarr variable lie. GDAL takes its last two axes for y and x, and for evenly spaced, whatever they are.

use gdal::cpl::CslStringList;
use gdal::{Dataset, DatasetOptions, GdalOpenFlags, Metadata};

use crate::error::{Fallible, listed};
use crate::gdal::array::{self, Axis};
use crate::gdal::quietly;
use crate::gdal::vector::files_of;
use crate::io::names;

/// How far a coordinate may be from the middle of its cell, in cells. Gaussian grids and rounded coordinates are within it.
const MAX_STRAY: f64 = 0.05;

/// GDAL's, in the order of [`super::Raster::transform`].
pub fn given_transform(dataset: &Dataset) -> Option<[f64; 6]> {
    dataset.geo_transform().ok().map(|[c, a, b, f, d, e]| [a, b, c, d, e, f])
}

/// Whether it is a Zarr variable whose axes say that they are longitude and latitude.
pub fn has_longitudes(dataset: &Dataset) -> bool {
    let axes = (dataset.driver().short_name() == "Zarr").then(|| quietly(|| zarr_axes(dataset))).flatten();
    axes.iter().flatten().any(|axis| is_degrees_east(&axis.unit))
}

/// Whether a unit is one of CF's spellings of longitude.
pub fn is_degrees_east(unit: &str) -> bool {
    matches!(unit.to_lowercase().replace("degrees", "degree").as_str(), "degree_east" | "degree_e" | "degreee")
}

/// The transform of the rows and columns as they are stored, if the given one misplaces them.
pub fn corrected_transform(dataset: &Dataset) -> Fallible<Option<[f64; 6]>> {
    let axes = match dataset.driver().short_name().as_str() {
        "netCDF" => quietly(|| netcdf_axes(dataset)),
        "Zarr" => quietly(|| zarr_axes(dataset)),
        "VRT" => return refuse_misplaced_source(dataset).map(|()| None),
        _ => None,
    };
    let (axes, given) = (axes.unwrap_or_default(), given_transform(dataset));
    let [others @ .., rows, columns] = &axes[..] else { return Ok(None) };
    let out_of_order = || {
        let names = listed(axes.iter().map(|axis| &axis.name));
        format!("its axes are in the order {names}; put y and x last, as with gdalmdimtranslate or xarray's transpose")
    };
    if others.iter().any(|axis| is_x(axis) || is_y(axis)) && !(is_y(rows) && is_x(columns)) {
        return Err(out_of_order().into());
    }
    let is_transposed = is_x(rows) || is_y(columns);
    if !is_transposed && given.is_none() {
        return Ok(None);
    }
    let is_in =
        |units: &[&str]| [rows, columns].iter().all(|axis| units.iter().any(|unit| axis.unit.starts_with(unit)));
    let is_in_degrees = is_in(&["degree"]);
    let is_in_metres = is_in(&["meter", "metre"]) || (rows.unit == "m" && columns.unit == "m");
    match (Spacing::of(rows)?.zip(Spacing::of(columns)?), given) {
        (Some((x, y)), _) if is_transposed && (is_in_degrees || is_in_metres) => {
            Ok(Some([0.0, x.step, x.edge, y.step, 0.0, y.edge]))
        }
        _ if is_transposed => Err(out_of_order().into()),
        (Some((y, x)), Some([a, _, c, _, e, f])) if is_in_degrees => {
            let agrees = x.is(c, a) && (y.is(f, e) || y.is(f + e * y.count, -e));
            Ok((!agrees).then_some([x.step, 0.0, x.edge, 0.0, y.step, y.edge]))
        }
        _ => Ok(None),
    }
}

/// A VRT that has the cells of such a variable has taken over its wrong place. Its first variable stands for all.
fn refuse_misplaced_source(vrt: &Dataset) -> Fallible<()> {
    let is_variable = |name: &&String| {
        let name = name.to_lowercase();
        ["netcdf:", "zarr:"].iter().any(|driver| name.starts_with(driver))
            || ["nc", "nc4", "zarr"].contains(&names::extension(&name).as_str())
    };
    let sources = files_of(vrt);
    let Some(name) = sources.iter().find(is_variable) else { return Ok(()) };
    let Ok(source) = quietly(|| Dataset::open(name)) else { return Ok(()) };
    let cell_of = |dataset| given_transform(dataset).map(|[a, b, _, d, e, _]| [a, b, d, e].map(|step| step as f32));
    if cell_of(&source) == cell_of(vrt) && !matches!(corrected_transform(&source), Ok(None)) {
        let name = names::without_password(name);
        return Err(format!("it puts the cells of {name} elsewhere than their axes say; give that file itself").into());
    }
    Ok(())
}

fn open_multidimensional(file: &str, driver: &str) -> Option<Dataset> {
    let open_flags = GdalOpenFlags::GDAL_OF_MULTIDIM_RASTER;
    Dataset::open_ex(file, DatasetOptions { open_flags, allowed_drivers: Some(&[driver]), ..Default::default() }).ok()
}

/// It is named as ZARR:"folder":/variable:0, or by a folder that has one variable.
fn zarr_axes(dataset: &Dataset) -> Option<Vec<Axis>> {
    let description = dataset.description().ok()?;
    if let Some(rest) = description.strip_prefix("ZARR:") {
        let (folder, path) = rest.rsplit_once(":/")?;
        let variable = format!("/{}", path.split(':').next()?);
        return array::axes_of(&open_multidimensional(folder.trim_matches('"'), "Zarr")?, &variable);
    }
    let store = open_multidimensional(&description, "Zarr")?;
    let variables = store.root_group().ok()?.array_names(CslStringList::new());
    variables.iter().filter_map(|variable| array::axes_of(&store, variable)).find(|axes| axes.len() > 1)
}

fn netcdf_axes(dataset: &Dataset) -> Option<Vec<Axis>> {
    let variable = dataset.rasterband(1).ok()?.metadata_item("NETCDF_VARNAME", "")?;
    // A name such as NETCDF:"file":/group/variable tells variables of one name apart.
    let description = dataset.description().ok()?;
    let path = description.rsplit(':').next().filter(|path| path.ends_with(&format!("/{variable}")));
    let file = open_multidimensional(files_of(dataset).first()?, "netCDF")?;
    path.and_then(|path| array::axes_of(&file, path)).or_else(|| array::axes_of(&file, &variable))
}

fn is_x(axis: &Axis) -> bool {
    has_role(axis, "HORIZONTAL_X", ["lon", "longitude", "x"])
}

fn is_y(axis: &Axis) -> bool {
    has_role(axis, "HORIZONTAL_Y", ["lat", "latitude", "y"])
}

fn has_role(axis: &Axis, role: &str, names: [&str; 3]) -> bool {
    axis.role == role || (axis.role.is_empty() && names.contains(&axis.name.to_lowercase().as_str()))
}

/// Cells of one size along an axis.
struct Spacing {
    /// The outer edge of the first.
    edge: f64,
    step: f64,
    count: f64,
    /// How far a coordinate may be from its place.
    slack: f64,
}

impl Spacing {
    /// `None` if the axis has under two coordinates.
    fn of(axis: &Axis) -> Fallible<Option<Self>> {
        let mut places = axis.coordinates.clone();
        if is_x(axis) && axis.unit.starts_with("degree") && places.len() > 2 {
            for at in 1..places.len() {
                places[at] -= 360.0 * ((places[at] - places[at - 1]) / 360.0).round_ties_even();
            }
        }
        let [first, .., last] = places[..] else { return Ok(None) };
        let count = places.len() as f64;
        let step = (last - first) / (count - 1.0);
        // Coordinates are often stored in single precision.
        let slack = MAX_STRAY * step.abs() + f64::from(f32::EPSILON) * first.abs().max(last.abs());
        if step != 0.0 && places.iter().enumerate().all(|(at, place)| (first + step * at as f64 - place).abs() <= slack)
        {
            return Ok(Some(Self { edge: first - step / 2.0, step, count, slack }));
        }
        Err(format!(
            "its axis {} is not evenly spaced, so its cells make no grid; resample it first, as with cdo remapcon or xarray's interp",
            axis.name
        )
        .into())
    }

    /// Whether cells from `edge` by `step` are these, on some longitude period.
    fn is(&self, edge: f64, step: f64) -> bool {
        let apart = edge - self.edge;
        let apart = apart - 360.0 * (apart / 360.0).round();
        apart.abs() <= self.slack && (apart + (step - self.step) * self.count).abs() <= self.slack
    }
}
