//! A scratch folder in which to make layers, run commands and read results.

pub mod http;
pub mod judge;
pub mod random;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod table;

use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};

use gdal::spatial_ref::SpatialRef;
use gdal::vector::{Feature, LayerAccess, LayerOptions, OGRFieldType};
use geos::{Geom, Geometry};
pub use table::Table;

pub const OGRCUT: &str = env!("CARGO_BIN_EXE_ogrcut");

const DEADLINE: Duration = Duration::from_secs(300);

pub struct Lab(tempfile::TempDir);

/// An exit code, and what was printed on standard output and then on standard error.
type Outcome = (Option<i32>, Vec<u8>);

fn wait_within_deadline(run: Child) -> Option<Outcome> {
    let (done, outcome) = std::sync::mpsc::channel();
    std::thread::spawn(move || done.send(run.wait_with_output()));
    let output = outcome.recv_timeout(DEADLINE).ok()?.unwrap();
    Some((output.status.code(), [output.stdout, output.stderr].concat()))
}

pub fn wait_for<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(start.elapsed() < DEADLINE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(if cfg!(windows) { 10 } else { 2 }));
    }
}

pub fn wkt(text: &str) -> Geometry {
    Geometry::new_from_wkt(text).unwrap()
}

pub fn square(xmin: f64, ymin: f64, xmax: f64, ymax: f64) -> String {
    format!("POLYGON (({xmin} {ymin}, {xmax} {ymin}, {xmax} {ymax}, {xmin} {ymax}, {xmin} {ymin}))")
}

#[track_caller]
pub fn assert_near(got: f64, wanted: f64, share: f64) {
    assert!((got - wanted).abs() <= share * wanted.abs().max(1e-3), "got {got}, wanted {wanted}");
}

#[track_caller]
pub fn assert_says(message: &str, phrases: &[&str]) {
    assert!(
        phrases.iter().all(|phrase| message.contains(phrase)) && !message.contains("panic"),
        "wanted {phrases:?} in: {message}"
    );
}

impl Lab {
    /// `data` is the project's data, and `tmp` the temporary folder of every command.
    pub fn new() -> Self {
        let lab = Self(tempfile::tempdir().unwrap());
        system::share_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("data"), &lab.path("data"));
        std::fs::create_dir(lab.path("tmp")).unwrap();
        lab
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// A GeoPackage with `id` counting from 1, as its FIDs do, and a text `code`. Empty text is a null geometry.
    pub fn layer_in(&self, name: &str, epsg: Option<u32>, shapes: &[impl AsRef<str>], codes: &[&str]) {
        let parse = |text: &str| match hex::decode(text) {
            Ok(bytes) => gdal::vector::Geometry::from_wkb(&bytes).unwrap(),
            Err(_) => gdal::vector::Geometry::from_wkt(text).unwrap(),
        };
        let _ = std::fs::remove_file(self.path(name));
        let mut dataset =
            gdal::DriverManager::get_driver_by_name("GPKG").unwrap().create_vector_only(self.path(name)).unwrap();
        let crs = epsg.map(|code| SpatialRef::from_epsg(code).unwrap());
        let mut transaction = dataset.start_transaction().unwrap();
        let layer = transaction
            .create_layer(LayerOptions {
                name: name.trim_end_matches(".gpkg"),
                srs: crs.as_ref(),
                ..Default::default()
            })
            .unwrap();
        layer.create_defn_fields(&[("id", OGRFieldType::OFTInteger), ("code", OGRFieldType::OFTString)]).unwrap();
        for (at, shape) in shapes.iter().enumerate() {
            let mut feature = Feature::new(layer.defn()).unwrap();
            feature.set_field_integer(0, at as i32 + 1).unwrap();
            codes.get(at).inspect(|code| feature.set_field_string(1, code).unwrap());
            if !shape.as_ref().is_empty() {
                feature.set_geometry(parse(shape.as_ref())).unwrap();
            }
            feature.create(&layer).unwrap();
        }
        transaction.commit().unwrap();
    }

    /// In EPSG:3857, from WKT.
    pub fn layer(&self, name: &str, shapes: &[impl AsRef<str>]) {
        self.layer_in(name, Some(3857), shapes, &[]);
    }

    pub fn layer_of(&self, name: &str, shapes: &[Geometry]) {
        self.layer(name, &shapes.iter().map(|shape| hex::encode(shape.to_wkb().unwrap())).collect::<Vec<_>>());
    }

    /// A tiled GeoTIFF of `T` whose bands hold `value(band, column, row)`. `transform` is in GDAL's order.
    pub fn raster<T: gdal::raster::GdalType + Copy>(
        &self,
        name: &str,
        epsg: u32,
        transform: [f64; 6],
        [width, height, bands]: [usize; 3],
        value: impl Fn(usize, usize, usize) -> T,
    ) {
        let options = ["TILED=YES", "BLOCKXSIZE=16", "BLOCKYSIZE=16", "COMPRESS=DEFLATE"].into_iter().collect();
        let driver = gdal::DriverManager::get_driver_by_name("GTiff").unwrap();
        let mut dataset =
            driver.create_with_band_type_with_options::<T, _>(self.path(name), width, height, bands, &options).unwrap();
        dataset.set_geo_transform(&transform).unwrap();
        dataset.set_spatial_ref(&SpatialRef::from_epsg(epsg).unwrap()).unwrap();
        for band in 1..=bands {
            let cells = (0..width * height).map(|cell| value(band, cell % width, cell / width)).collect();
            dataset
                .rasterband(band)
                .unwrap()
                .write((0, 0), (width, height), &mut gdal::raster::Buffer::new((width, height), cells))
                .unwrap();
        }
    }

    /// Returns what it printed, on standard output and then on standard error.
    #[track_caller]
    pub fn exits(&self, code: i32, line: &str) -> String {
        let (status, printed) = self.outcome(line);
        let said = String::from_utf8_lossy(&printed).into_owned();
        assert_eq!(status, Some(code), "{line}\n{said}");
        said
    }

    #[track_caller]
    pub fn shell(&self, line: &str) -> String {
        self.exits(0, line)
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        self.shell(&format!("ogrcut {arguments}"))
    }

    /// Runs a command into `out.parquet`, and reads that.
    #[track_caller]
    pub fn result(&self, arguments: &str) -> Table {
        self.run(&format!("{arguments} -o out.parquet --overwrite"));
        self.read("out.parquet")
    }

    /// The issues of the last [`Self::result`].
    pub fn issues(&self) -> Table {
        if self.has("out_issues.parquet") { self.read("out_issues.parquet") } else { Table::default() }
    }

    /// Checks that a command fails with `code`, says each of `phrases`, and leaves nothing behind.
    #[track_caller]
    pub fn refuses(&self, code: i32, arguments: &str, phrases: &[&str]) {
        let before = self.listing();
        assert_says(&self.exits(code, &format!("ogrcut {arguments}")), phrases);
        assert_eq!(self.listing(), before, "{arguments}");
    }

    /// Every file here and in `tmp`, with its size and time.
    pub fn listing(&self) -> Vec<String> {
        let entries = ["", "tmp"]
            .into_iter()
            .flat_map(|folder| std::fs::read_dir(self.path(folder)).unwrap())
            .map(Result::unwrap);
        let describe = |entry: std::fs::DirEntry| {
            let facts = entry.metadata().unwrap();
            format!("{:?} {:?}", entry.file_name(), facts.is_file().then(|| (facts.len(), facts.modified().unwrap())))
        };
        let mut listing: Vec<_> = entries.map(describe).collect();
        listing.sort();
        listing
    }

    pub fn sqlite(&self, name: &str) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path(name)).unwrap()
    }

    /// The first column of a query's rows, as text.
    #[track_caller]
    pub fn query(&self, name: &str, query: &str) -> Vec<String> {
        let database = self.sqlite(name);
        let as_text = format!("WITH found(value) AS ({query}) SELECT coalesce(CAST(value AS TEXT), 'null') FROM found");
        let mut statement = database.prepare(&as_text).unwrap();
        statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    /// Checks a GeoPackage with SQLite, and with GDAL's validator.
    #[track_caller]
    pub fn assert_is_sound(&self, name: &str) {
        assert_eq!(self.query(name, "SELECT * FROM pragma_integrity_check"), ["ok"]);
        for index in self.query(name, "SELECT name FROM sqlite_master WHERE sql LIKE '%USING rtree%'") {
            assert_eq!(self.query(name, &format!("SELECT rtreecheck('{}')", index.replace('\'', "''"))), ["ok"]);
        }
        let has_gdal = |python: &&str| self.outcome(&format!("{python} -c 'import osgeo_utils'")).0 == Some(0);
        let python = ["python3", "/usr/bin/python3"].into_iter().find(has_gdal).expect("GDAL's Python utilities");
        self.shell(&format!("{python} -m osgeo_utils.samples.validate_gpkg --extra --warning-as-error {name}"));
    }

    /// `name` may end in `:layer`.
    #[track_caller]
    pub fn read(&self, name: &str) -> Table {
        let (file, layer) = name.split_once(':').map_or((name, None), |(file, layer)| (file, Some(layer)));
        if file.ends_with(".parquet") {
            Table::from_parquet(&self.path(file))
        } else {
            Table::from_ogr(&self.path(file), layer)
        }
    }
}
