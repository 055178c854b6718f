//! The axes of a variable in a multidimensional file. The `gdal` crate cannot find one in a group, or tell an axis's role.

use std::ptr::{null, null_mut};

use gdal::Dataset;
use gdal_sys::{GDALDataType, GDALDimensionH, GDALMDArrayH};

use super::strings::{c_string, text_at};

pub struct Axis {
    pub name: String,
    /// As GDAL names it, such as `HORIZONTAL_X`; empty if unknown.
    pub role: String,
    pub unit: String,
    /// Empty if it has none.
    pub coordinates: Vec<f64>,
}

/// Those of the variable of that name or path, slowest first. The dataset must be open as a multidimensional one.
pub fn axes_of(dataset: &Dataset, variable: &str) -> Option<Vec<Axis>> {
    let variable = c_string(variable).ok()?;
    // SAFETY: each handle is used only if it is not null, and released once. The list has the length that GDAL gives.
    unsafe {
        let root = Some(gdal_sys::GDALDatasetGetRootGroup(dataset.c_dataset())).filter(|root| !root.is_null())?;
        let array = gdal_sys::GDALGroupResolveMDArray(root, variable.as_ptr(), c"/".as_ptr(), null_mut());
        let axes = (!array.is_null()).then(|| {
            let mut count = 0;
            let dimensions = gdal_sys::GDALMDArrayGetDimensions(array, &mut count);
            let axes = (0..count).map(|at| axis(*dimensions.add(at))).collect();
            gdal_sys::GDALReleaseDimensions(dimensions, count);
            gdal_sys::GDALMDArrayRelease(array);
            axes
        });
        gdal_sys::GDALGroupRelease(root);
        axes
    }
}

/// # Safety
/// `dimension` is live.
unsafe fn axis(dimension: GDALDimensionH) -> Axis {
    // SAFETY: the caller's promise. The variable is used only if it is not null, and released once.
    unsafe {
        let name = text_at(gdal_sys::GDALDimensionGetName(dimension));
        let role = text_at(gdal_sys::GDALDimensionGetType(dimension));
        let mut axis = Axis { name, role, unit: String::new(), coordinates: Vec::new() };
        let variable = gdal_sys::GDALDimensionGetIndexingVariable(dimension);
        if !variable.is_null() {
            axis.unit = text_at(gdal_sys::GDALMDArrayGetUnit(variable));
            axis.coordinates = numbers(variable).unwrap_or_default();
            gdal_sys::GDALMDArrayRelease(variable);
        }
        axis
    }
}

/// The values of a variable of one dimension.
///
/// # Safety
/// `variable` is live.
unsafe fn numbers(variable: GDALMDArrayH) -> Option<Vec<f64>> {
    const MAX_COUNT: usize = 1 << 24;
    // SAFETY: the caller's promise. There is a start and a count for its one dimension, and the buffer holds that count.
    unsafe {
        let count = gdal_sys::GDALMDArrayGetTotalElementsCount(variable) as usize;
        if gdal_sys::GDALMDArrayGetDimensionCount(variable) != 1 || !(1..=MAX_COUNT).contains(&count) {
            return None;
        }
        let mut values = vec![0.0_f64; count];
        let double = gdal_sys::GDALExtendedDataTypeCreate(GDALDataType::GDT_Float64);
        let buffer = values.as_mut_ptr().cast();
        let done = gdal_sys::GDALMDArrayRead(variable, &0, &count, null(), null(), double, buffer, null(), 0);
        gdal_sys::GDALExtendedDataTypeRelease(double);
        (done != 0).then_some(values)
    }
}
