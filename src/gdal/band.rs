//! Raster reads in a type known only at run time.

use gdal::Dataset;
use gdal::raster::RasterBand;
use gdal_sys::{CPLErr, GDALRWFlag};

use super::strings::text_at;
use crate::error::Fallible;

/// The band's `GDALDataType`, by name: the `gdal` crate has no complex or half-float types.
pub fn type_name(band: &RasterBand) -> String {
    // SAFETY: the handle is live, and the name is static or null.
    unsafe { text_at(gdal_sys::GDALGetDataTypeName(gdal_sys::GDALGetRasterDataType(band.c_rasterband()))) }
}

/// The cells of a window, row by row, in the band's own type.
pub fn read_window(band: &RasterBand, [column, row]: [usize; 2], [width, height]: [usize; 2]) -> Fallible<Vec<u8>> {
    // SAFETY: the buffer holds the window at the type's size, and GDAL checks the window against the band.
    unsafe {
        let kind = gdal_sys::GDALGetRasterDataType(band.c_rasterband());
        let mut cells = vec![0; width * height * gdal_sys::GDALGetDataTypeSizeBytes(kind) as usize];
        let [column, row, width, height] = [column, row, width, height].map(|size| size as i32);
        let buffer = cells.as_mut_ptr().cast();
        let code = gdal_sys::GDALRasterIO(
            band.c_rasterband(),
            GDALRWFlag::GF_Read,
            column,
            row,
            width,
            height,
            buffer,
            width,
            height,
            kind,
            0,
            0,
        );
        if code == CPLErr::CE_None { Ok(cells) } else { Err("a block cannot be read".into()) }
    }
}

/// [`read_window`] for a band whose dataset has no other. A whole block then goes past GDAL's cache, which spares a copy.
pub fn read_uncached(band: &RasterBand, origin: [usize; 2], size: [usize; 2]) -> Fallible<Vec<u8>> {
    if size != <[usize; 2]>::from(band.block_size()) || origin[0] % size[0] + origin[1] % size[1] > 0 {
        return read_window(band, origin, size);
    }
    let [column, row] = [0, 1].map(|axis| (origin[axis] / size[axis]) as i32);
    // SAFETY: the buffer holds a block at the type's size, and GDAL checks the place.
    unsafe {
        let kind = gdal_sys::GDALGetRasterDataType(band.c_rasterband());
        let mut cells = vec![0; size[0] * size[1] * gdal_sys::GDALGetDataTypeSizeBytes(kind) as usize];
        let code = gdal_sys::GDALReadBlock(band.c_rasterband(), column, row, cells.as_mut_ptr().cast());
        if code == CPLErr::CE_None { Ok(cells) } else { Err("a block cannot be read".into()) }
    }
}

/// [`read_window`] for several bands of one type, by their numbers. GDAL then decompresses what they share only once.
pub fn read_windows(
    dataset: &Dataset,
    numbers: &[usize],
    [column, row]: [usize; 2],
    [width, height]: [usize; 2],
) -> Fallible<Vec<Vec<u8>>> {
    let first = dataset.rasterband(*numbers.first().ok_or("no band is wanted")?)?;
    let mut numbers: Vec<i32> = numbers.iter().map(|&number| number as i32).collect();
    // SAFETY: the buffer holds a window for each band at the type's size, and GDAL checks the window and the numbers.
    unsafe {
        let kind = gdal_sys::GDALGetRasterDataType(first.c_rasterband());
        let window_bytes = width * height * gdal_sys::GDALGetDataTypeSizeBytes(kind) as usize;
        let mut cells = vec![0_u8; window_bytes * numbers.len()];
        let [column, row, width, height] = [column, row, width, height].map(|size| size as i32);
        let code = gdal_sys::GDALDatasetRasterIO(
            dataset.c_dataset(),
            GDALRWFlag::GF_Read,
            column,
            row,
            width,
            height,
            cells.as_mut_ptr().cast(),
            width,
            height,
            kind,
            numbers.len() as i32,
            numbers.as_mut_ptr(),
            0,
            0,
            0,
        );
        if code != CPLErr::CE_None {
            return Err("a block cannot be read".into());
        }
        Ok(cells.chunks(window_bytes).map(Vec::from).collect())
    }
}

/// Writes one whole block of a band, which is of its own type.
pub fn write_block(band: &RasterBand, [column, row]: [usize; 2], cells: &mut [u8]) -> Fallible<()> {
    let (width, height) = band.block_size();
    // SAFETY: the handle is live, the buffer is seen to hold a block at the type's size, and GDAL checks the place.
    let is_written = unsafe {
        let cell_bytes = gdal_sys::GDALGetDataTypeSizeBytes(gdal_sys::GDALGetRasterDataType(band.c_rasterband()));
        cells.len() == width * height * cell_bytes as usize
            && gdal_sys::GDALWriteBlock(band.c_rasterband(), column as i32, row as i32, cells.as_mut_ptr().cast())
                == CPLErr::CE_None
    };
    if is_written { Ok(()) } else { Err("a block cannot be written".into()) }
}

/// What a band calls each of its values, from 0 on.
pub fn category_names(band: &RasterBand) -> Vec<String> {
    // SAFETY: the handle is live, and the list is GDAL's own, which is null or ends in a null.
    unsafe {
        let list = gdal_sys::GDALGetRasterCategoryNames(band.c_rasterband());
        let names = (0..).take_while(|_| !list.is_null()).map(|at| *list.add(at));
        names.take_while(|name| !name.is_null()).map(|name| text_at(name)).collect()
    }
}

pub fn set_category_names(band: &RasterBand, names: &[String]) -> Fallible<()> {
    let mut list = gdal::cpl::CslStringList::new();
    names.iter().try_for_each(|name| list.add_string(name))?;
    // SAFETY: the handle and the list are live, and GDAL copies the list.
    let code = unsafe { gdal_sys::GDALSetRasterCategoryNames(band.c_rasterband(), list.as_ptr()) };
    if code == CPLErr::CE_None { Ok(()) } else { Err("the names of its categories cannot be written".into()) }
}
