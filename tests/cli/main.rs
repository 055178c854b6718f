//! Tests through the real binary and real GDAL, with plain GEOS as the judge.

mod cases;
mod clip;
mod clip_properties;
mod clip_steps;
mod containers;
mod coverage;
mod coverage_properties;
mod docs;
mod faults;
mod fit;
mod formats;
mod geopackage;
mod geopackage_safety;
mod grid;
mod grid_properties;
mod layer_options;
mod library;
mod limits;
mod outputs;
mod process;
mod servers;
mod split;
mod support;
mod usage;
