//! Finding how tiles lie: from their own georeferencing, or from a VRT that only lays them side by side.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Float64Array};
use arrow_schema::DataType;
use gdal::{Dataset, Metadata};

use super::band::Band;
use super::dataset::{Raster, RowOrder};
use super::tiles::{Tile, Tiles};
use crate::crs::Crs;
use crate::error::Fallible;
use crate::gdal::band::type_name;
use crate::io::table::schema;

/// Tiles are on one grid if their corners are within this share of a cell of it.
const ALIGNED: f64 = 0.01;

/// Tiles as one raster.
pub struct Mosaic {
    pub tiles: Tiles,
    pub bands: Vec<Band>,
    pub transform: [f64; 6],
    pub size: [usize; 2],
}

/// A tile, as it was found.
pub struct Found {
    pub raster: Raster,
    pub bands: Vec<Band>,
    /// What each band stores for a missing cell.
    pub nodata: Vec<Option<f64>>,
}

/// A number as a cell of that type.
fn cell_of(number: f64, data_type: &DataType) -> Option<Vec<u8>> {
    let cell = schema::cast(&(Arc::new(Float64Array::from(vec![number])) as ArrayRef), data_type).ok()?;
    Some(cell.to_data().buffers().first()?.get(..data_type.primitive_width()?)?.to_vec())
}

/// Where a tile's first cell is on the grid of the `first`.
fn place_on(first: &Raster, tile: &Raster) -> Fallible<[i64; 2]> {
    let refusal = |what: String| {
        let (name, other) = (&tile.name, &first.name);
        Err(format!(
            "{name} {what} {other}; bring the tiles onto one grid with gdalwarp, or name each as its own raster"
        )
        .into())
    };
    if !matches!((&first.crs, &tile.crs), (None, None))
        && !first.crs.as_ref().zip(tile.crs.as_ref()).is_some_and(|(a, b)| a.same_as(b))
    {
        return refusal(format!("is in {}, and not in the CRS of", Crs::describe(tile.crs.as_ref())));
    }
    if tile.band_count != first.band_count {
        return refusal(format!("has {} bands, unlike", tile.band_count));
    }
    let [a, b, c, d, e, f] = first.transform;
    let corner_at = |[column, row]: [usize; 2]| {
        let along = |terms: &[f64]| terms[0] * column as f64 + terms[1] * row as f64 + terms[2];
        let [x, y] = [along(&tile.transform[..3]) - c, along(&tile.transform[3..]) - f];
        [(x * e - y * b) / (a * e - b * d) - column as f64, (y * a - x * d) / (a * e - b * d) - row as f64]
    };
    let origin = corner_at([0, 0]);
    let is_near = |place: [f64; 2], to: [f64; 2]| (0..2).all(|axis| (place[axis] - to[axis]).abs() <= ALIGNED);
    if ![[tile.size[0], 0], [0, tile.size[1]]].into_iter().all(|corner| is_near(corner_at(corner), origin)) {
        return refusal("has another cell size than".into());
    }
    if !is_near(origin, origin.map(f64::round)) {
        return refusal("has cells that do not line up with those of".into());
    }
    Ok(origin.map(|at| at.round() as i64))
}

impl Mosaic {
    /// There is at least one.
    pub fn of(found: &[Found]) -> Fallible<Self> {
        let Found { raster: first, bands: model, nodata } = &found[0];
        let places = found.iter().map(|tile| place_on(first, &tile.raster)).collect::<Fallible<Vec<_>>>()?;
        let least = [0, 1].map(|axis| places.iter().map(|place| place[axis]).min().unwrap_or(0));
        let tile = |(Found { raster, bands, .. }, place): (&Found, &[i64; 2])| Tile {
            name: raster.resolved.clone(),
            origin: [0, 1].map(|axis| (place[axis] - least[axis]) as usize),
            size: raster.size,
            rows: raster.rows,
            bands: bands.clone(),
        };
        let tiles = Tiles::new(found.iter().zip(&places).map(tile).collect());
        let size =
            [0, 1].map(|axis| tiles.all().iter().map(|tile| tile.origin[axis] + tile.size[axis]).max().unwrap_or(0));
        let is_full = tiles.all().iter().map(|tile| tile.size[0] * tile.size[1]).sum::<usize>()
            == size[0].saturating_mul(size[1]);
        let filler = |(band, nodata): (&Band, &Option<f64>)| {
            let number = band.data_type.is_floating().then_some(f64::NAN).or(*nodata).or(is_full.then_some(0.0));
            cell_of(number?, &band.data_type)
        };
        let every_band = || found.iter().flat_map(|tile| tile.bands.iter().zip(model));
        let are_alike = every_band().all(|(own, model)| {
            own.mask.is_none()
                && (&own.data_type, own.scaling, &own.missing) == (&model.data_type, model.scaling, &model.missing)
        });
        let as_stored =
            model.iter().zip(nodata).map(filler).collect::<Option<Vec<_>>>().filter(|_| are_alike && !tiles.overlap());
        let fits_single = every_band()
            .all(|(own, _)| own.scaling.is_none() && (own.cell_bytes() <= 2 || own.data_type == DataType::Float32));
        let decoded_type = if fits_single { DataType::Float32 } else { DataType::Float64 };
        let mut bands = model.clone();
        for band in &mut bands {
            (band.block_size, band.stored_with) = (tiles.block_size(band.block_size), Arc::default());
            if as_stored.is_none() {
                (band.data_type, band.scaling, band.missing, band.mask) =
                    (decoded_type.clone(), None, Default::default(), None);
            }
        }
        let decodes = as_stored.is_none();
        let fillers =
            as_stored.unwrap_or_else(|| vec![cell_of(f64::NAN, &decoded_type).unwrap_or_default(); bands.len()]);
        let ([a, b, c, d, e, f], [column, row]) = (first.transform, least.map(|at| at as f64));
        let transform = [a, b, c + a * column + b * row, d, e, f + d * column + e * row];
        Ok(Self { tiles: tiles.filled_with(fillers, decodes), bands, transform, size })
    }
}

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
pub fn of_vrt(dataset: &Dataset, name: &str) -> Option<(Tiles, [usize; 2])> {
    let folder = Path::new(name).parent().filter(|_| dataset.driver().short_name() == "VRT")?;
    // GDAL's own account of a source leaves out its size until it has been opened.
    let xml = std::fs::read_to_string(name).ok().filter(|xml| !xml.contains("subClass") && !xml.contains("<!--"))?;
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
    let tiles = Some(Tiles::new(tiles).filled_with(fillers, false)).filter(|tiles| !tiles.overlap())?;
    let block_size = tiles.block_size(block_sizes[0]);
    Some((tiles, block_size))
}
