//! The tiles of a VRT that only lays them side by side.
//!
//! What the VRT says of a tile may be out of date. Each is checked when it is read, and GDAL reads any that has changed.

use std::path::Path;

use gdal::{Dataset, Metadata};

use super::band::{Band, cell_of};
use super::handle::RowOrder;
use super::tiles::Laying;
use super::tiles::{Tile, Tiles};
use crate::gdal::band::type_name;

/// The text between `before` and the next `after`.
fn between<'a>(xml: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(xml.split_once(before)?.1.split_once(after)?.0)
}

/// What stands within each of the sources of a VRT's band, if they are all of one of the two usual kinds.
fn sources_in(band: &str) -> Vec<&str> {
    let kind = if band.contains("<SimpleSource") { "SimpleSource" } else { "ComplexSource" };
    let [start, end] = [format!("<{kind}"), format!("</{kind}>")];
    band.split(&start).skip(1).filter_map(|source| between(source, ">", &end)).collect()
}

/// A source of a VRT's band as a tile, if it is a whole local file whose cells are taken as they are.
fn tile_in(xml: &str, band: &gdal::raster::RasterBand, number: usize, folder: &Path) -> Option<(Tile, [usize; 2])> {
    const PLAIN: [&str; 6] = ["SourceFilename", "SourceBand", "SourceProperties", "SrcRect", "DstRect", "NODATA"];
    let mut tags =
        xml.split('<').skip(1).map(|tag| tag.trim_start_matches('/').split([' ', '>']).next().unwrap_or_default());
    (tags.all(|tag| PLAIN.contains(&tag)) && !xml.contains('&')).then_some(())?;
    let numbers = |tag: &str, names: [&str; 2]| {
        let attributes = between(xml, &format!("<{tag}"), ">")?;
        let [x, y] = names.map(|name| between(attributes, &format!(" {name}=\""), "\"")?.parse::<f64>().ok());
        let whole =
            |number: f64| (number > -1e-6 && (number - number.round()).abs() < 1e-6).then_some(number.round() as usize);
        Some([whole(x?)?, whole(y?)?])
    };
    let size = numbers("SourceProperties", ["RasterXSize", "RasterYSize"])?;
    let nodata = between(xml, "<NODATA>", "<").map(|text| text.parse::<f64>().ok().map(f64::to_bits));
    let is_plain = ["SrcRect", "DstRect"].iter().all(|tag| numbers(tag, ["xSize", "ySize"]) == Some(size))
        && numbers("SrcRect", ["xOff", "yOff"])? == [0, 0]
        && between(xml, "<SourceBand>", "<")? == number.to_string()
        && between(xml, "DataType=\"", "\"")? == type_name(band)
        && nodata.is_none_or(|nodata| nodata == band.no_data_value().map(f64::to_bits));
    let (attributes, file) = between(xml, "<SourceFilename", "<")?.split_once('>')?;
    let path = if attributes.contains("relativeToVRT=\"1\"") { folder.join(file) } else { file.into() };
    let (name, origin) = (path.to_string_lossy().into_owned(), numbers("DstRect", ["xOff", "yOff"])?);
    let block_size = numbers("SourceProperties", ["BlockXSize", "BlockYSize"])?;
    (is_plain && path.is_file())
        .then_some((Tile { name, origin, size, rows: RowOrder::Usual, bands: Vec::new() }, block_size))
}

/// The tiles of a VRT that does nothing to their cells, with the size of blocks to read. GDAL would take many times as long.
pub fn tiles_of(dataset: &Dataset, name: &str) -> Option<(Tiles, [usize; 2])> {
    // These change what a band's cells are, or hide from the search below what the file says.
    const UNUSUAL: [&str; 4] = ["subClass", "<!--", "HideNoDataValue", "NBITS"];
    // As in GDAL, the sources of a VRT behind a link are beside its target.
    let real = crate::system::real_path(Path::new(name)).ok().filter(|_| dataset.driver().short_name() == "VRT")?;
    let folder = real.parent()?;
    // GDAL's own account of a source leaves out its size until it has been opened.
    let xml = std::fs::read_to_string(name).ok().filter(|xml| !UNUSUAL.iter().any(|word| xml.contains(word)))?;
    let bands: Vec<&str> = xml.split("<VRTRasterBand").skip(1).collect();
    (bands.len() == dataset.raster_count()).then_some(())?;
    let (mut layouts, mut fillers) = (Vec::new(), Vec::new());
    for (number, xml) in (1..).zip(bands) {
        let band = dataset.rasterband(number).ok()?;
        let sources = sources_in(xml);
        (sources.len() > 1 && sources.len() == band.metadata_domain("vrt_sources")?.len()).then_some(())?;
        layouts.push(sources.iter().map(|xml| tile_in(xml, &band, number, folder)).collect::<Option<Vec<_>>>()?);
        fillers.push(cell_of(band.no_data_value().unwrap_or(0.0), &Band::of(dataset, number).ok()?.data_type)?);
    }
    let places =
        |layout: &[(Tile, _)]| layout.iter().map(|(tile, _)| (tile.name.clone(), tile.origin)).collect::<Vec<_>>();
    layouts.array_windows().all(|[a, b]| places(a) == places(b)).then_some(())?;
    let (tiles, block_sizes): (Vec<_>, Vec<[usize; 2]>) = layouts.pop()?.into_iter().unzip();
    let tiles = Some(Tiles::new(tiles).laid_as(Laying::Copied, fillers)).filter(|tiles| !tiles.overlap())?;
    let block_size = tiles.block_size(block_sizes[0]);
    Some((tiles, block_size))
}
