//! Writing a GeoTIFF.

use crate::crs::Crs;
use crate::error::Fallible;
use crate::gdal::watched;

/// Writes a tiled GeoTIFF of doubles from square `tiles`, each given with its place. The rest is zero.
pub fn write(
    path: &std::path::Path,
    [a, b, c, d, e, f]: [f64; 6],
    size: [usize; 2],
    crs: Option<&Crs>,
    side: usize,
    tiles: impl Iterator<Item = Fallible<([usize; 2], Vec<f64>)>>,
) -> Fallible<()> {
    watched(|watch| {
        let options = ["TILED=YES", "COMPRESS=DEFLATE", "SPARSE_OK=YES", "BIGTIFF=IF_SAFER"].into_iter().collect();
        let driver = watch.confirm(gdal::DriverManager::get_driver_by_name("GTiff"))?;
        let mut dataset =
            watch.confirm(driver.create_with_band_type_with_options::<f64, _>(path, size[0], size[1], 1, &options))?;
        watch.confirm(dataset.set_geo_transform(&[c, a, b, f, d, e]))?;
        if let Some(crs) = crs {
            watch.confirm(dataset.set_spatial_ref(&crs.reference()?))?;
        }
        let mut band = watch.confirm(dataset.rasterband(1))?;
        for tile in tiles {
            let (place, values) = tile?;
            let [column, row] = place.map(|index| index * side);
            let width = side.min(size[0] - column);
            let height = side.min(size[1] - row);
            let within = values.chunks(side).take(height).flat_map(|line| &line[..width]).copied().collect();
            watch.confirm(band.write(
                (column as isize, row as isize),
                (width, height),
                &mut gdal::raster::Buffer::new((width, height), within),
            ))?;
        }
        watch.confirm(dataset.close())
    })
}
