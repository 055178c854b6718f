//! The flags that several commands share.

use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum};

use super::host::Host;
use super::report::ReportingArgs;
use super::words;
use crate::flag::{CO, FORMAT, LCO, OUTPUT, OUTPUT_LAYER, PART, SPLIT_BY};
use crate::host::Hosted;
use crate::{Destination, Error, GeometryEncoding, Invalid, Measures, Part, Settings, Source};

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// The input's layer, if it has several
    #[arg(short, long, value_name = "NAME")]
    layer: Option<String>,
    /// Do every layer of the dataset, or of a folder, into layers of the same names
    #[arg(long)]
    pub all_layers: bool,
    /// Read only features that pass this SQL condition
    #[arg(long = "where", value_name = "SQL")]
    filter: Option<String>,
    /// Keep only these columns
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    fields: Option<Vec<String>>,
    /// Read only features that meet this box, in the input's CRS
    #[arg(long, value_name = "XMIN,YMIN,XMAX,YMAX", value_parser = words::sides)]
    pub bbox: Option<[f64; 4]>,
    /// A GDAL open option; repeatable
    #[arg(long = "oo", value_name = "K=V", value_parser = words::key_value)]
    open_options: Vec<String>,
    /// Assign a CRS to the input, with no reprojection
    #[arg(long, value_name = "CRS")]
    input_crs: Option<String>,
    /// The column that holds geometry as WKT, hex WKB or WKB
    #[arg(long, value_name = "NAME")]
    geometry_column: Option<String>,
}

impl InputArgs {
    pub fn source(&self, host: &Host, dataset: &str) -> Source {
        let mut source = layer(host, dataset, &self.layer, &self.filter, &self.input_crs, &self.geometry_column);
        source.fields =
            self.fields.as_ref().map(|names| names.iter().filter(|name| !name.is_empty()).cloned().collect());
        source.bbox = self.bbox;
        source.open_options = self.open_options.clone();
        source
    }
}

pub fn layer(
    host: &Host,
    dataset: &str,
    layer: &Option<String>,
    filter: &Option<String>,
    crs: &Option<String>,
    geometry_column: &Option<String>,
) -> Source {
    let mut source = host.dataset(dataset);
    source.layer = layer.clone();
    source.filter = filter.clone();
    source.crs = crs.clone();
    source.geometry_column = geometry_column.clone();
    source
}

#[derive(Args)]
pub struct PartArg {
    /// Read only share K of N of the input; OUTPUT is then a folder of GeoParquet files
    #[arg(long, value_name = "K/N", value_parser = words::part, conflicts_with = "all_layers", help_heading = "Input")]
    pub part: Option<Part>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Encoding {
    Wkb,
    Geoarrow,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OverwriteArg {
    /// Replace an existing output; in a GeoPackage, only the layer of that name
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    overwrite: Option<bool>,
}

impl OverwriteArg {
    pub fn is_set(&self) -> bool {
        self.overwrite == Some(true)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// The same as OUTPUT
    #[arg(short, long = "output", value_name = "OUTPUT")]
    output_flag: Option<String>,
    /// The output's format, if its name does not tell; see `ogrcut formats`
    #[arg(short, long, value_name = "NAME")]
    format: Option<String>,
    /// The output's layer or table [default: the file's name]
    #[arg(long, value_name = "NAME")]
    output_layer: Option<String>,
    /// Reproject the result
    #[arg(long, value_name = "CRS")]
    output_crs: Option<String>,
    /// The name of the output's geometry column
    #[arg(long, value_name = "NAME")]
    output_geometry_column: Option<String>,
    /// A dataset creation option; repeatable
    #[arg(long = "co", value_name = "K=V", value_parser = words::key_value)]
    creation_options: Vec<String>,
    /// A layer creation option; repeatable
    #[arg(long = "lco", value_name = "K=V", value_parser = words::key_value)]
    layer_options: Vec<String>,
    /// Write each part as a row of its own
    #[arg(long)]
    explode: bool,
    /// How GeoParquet and Arrow IPC hold geometry
    #[arg(long, value_name = "HOW", default_value = "wkb", ignore_case = true)]
    geometry_encoding: Encoding,
    /// Write the issues here [default: in a GeoPackage output, else beside it]
    #[arg(long, value_name = "FILE")]
    issues_file: Option<String>,
    /// Let a result with no rows succeed
    #[arg(long)]
    allow_empty: bool,
    /// Draw the result and its issues to a .png or .svg file
    #[arg(long, value_name = "FILE")]
    preview: Option<PathBuf>,
    /// Write a web page that tells of the run, with a map and its issues, to this .html file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Colour the preview, or the report's map, by this column
    #[arg(long, value_name = "NAME")]
    preview_column: Option<String>,
    /// Write a file for each value of this column; put {NAME} in the output's name
    #[arg(long, value_name = "NAME")]
    split_by: Option<String>,
    /// Write a plain table: the result, or the issues if they go to a .csv or .xlsx file
    #[arg(long)]
    no_geometry: bool,
    /// Name features in the issues by this input column, as label_a and label_b
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// Name overlay features in the issues by this column, as overlay_label [default: the --label-column]
    #[arg(long, value_name = "NAME")]
    overlay_label_column: Option<String>,
    #[command(flatten)]
    overwrite: OverwriteArg,
}

impl OutputArgs {
    /// The input's name with `suffix`: beside it, or here if it is remote. A part goes into a folder.
    fn default_name(&self, input: &str, suffix: &str, is_folder: bool) -> Result<String, Error> {
        if input == "-" {
            return Ok(input.into());
        }
        let is_remote = input.starts_with("http") && input.contains("://") || input.starts_with("/vsi");
        let path = Path::new(if is_remote {
            input.split('?').next().unwrap_or(input).rsplit('/').next().unwrap_or(input)
        } else {
            input
        });
        if !is_remote && !path.exists() && crate::system::without_drive(input).contains(['*', '?', '[', ':', '(']) {
            return Err(Error::Usage("name an OUTPUT: a pattern or a database has no name to derive one from".into()));
        }
        let formats = crate::io::format::drivers();
        let mut writable = formats.iter().filter(|format| format.write);
        let own = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let extension = match &self.format {
            Some(name) => writable
                .find(|format| format.name.eq_ignore_ascii_case(name))
                .and_then(|format| format.extensions.first())
                .unwrap_or(name),
            None if writable.any(|format| format.extensions.contains(&own)) => &own,
            None => "gpkg",
        };
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        Ok(path
            .with_file_name(if is_folder { format!("{stem}{suffix}") } else { format!("{stem}{suffix}.{extension}") })
            .to_string_lossy()
            .into_owned())
    }

    /// The name of a result that goes to the host, which is none.
    fn in_memory(&self, is_part: bool) -> Result<String, Error> {
        let for_files = [
            (PART, is_part),
            (SPLIT_BY, self.split_by.is_some()),
            (FORMAT, self.format.is_some()),
            (OUTPUT_LAYER, self.output_layer.is_some()),
            (CO, !self.creation_options.is_empty()),
            (LCO, !self.layer_options.is_empty()),
        ];
        match for_files.into_iter().find(|(_, is_given)| *is_given) {
            Some((flag, _)) => Err(Error::Usage(format!("{flag} is for a result that is written; name an {OUTPUT}"))),
            None => Ok(String::new()),
        }
    }

    pub fn destination(
        &self,
        host: &Host,
        output: Option<&str>,
        input: &str,
        suffix: &str,
        is_folder: bool,
    ) -> Result<Destination, Error> {
        let mut destination = Destination::new(match (output, self.output_flag.as_deref()) {
            (Some(last), Some(flag)) => {
                return Err(Error::Usage(format!("there are two outputs, {last} and {flag}; name one")));
            }
            (Some(name), None) | (None, Some(name)) => name.to_string(),
            (None, None) if host.receiver.is_some() => self.in_memory(is_folder)?,
            (None, None) => self.default_name(input, suffix, is_folder)?,
        });
        destination.format = self.format.clone();
        destination.layer = self.output_layer.clone();
        destination.crs = self.output_crs.clone();
        destination.geometry_column = self.output_geometry_column.clone();
        destination.creation_options = self.creation_options.clone();
        destination.layer_options = self.layer_options.clone();
        destination.overwrite = self.overwrite.is_set();
        destination.explode = self.explode;
        destination.encoding = match self.geometry_encoding {
            Encoding::Wkb => GeometryEncoding::Wkb,
            Encoding::Geoarrow => GeometryEncoding::GeoArrow,
        };
        destination.issues_file = self.issues_file.clone();
        destination.allow_empty = self.allow_empty;
        destination.preview = self.preview.clone();
        destination.report = self.report.clone();
        destination.preview_column = self.preview_column.clone();
        destination.split_by = self.split_by.clone();
        destination.no_geometry = self.no_geometry;
        destination.label_column = self.label_column.clone();
        destination.overlay_label_column = self.overlay_label_column.clone();
        destination.receiver = host.receiver.clone().map(Hosted);
        Ok(destination)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Sizes")]
pub struct MeasureArgs {
    /// Add length_m or area_m2, on the ellipsoid
    #[arg(long)]
    measure: bool,
    /// Divide these columns among a feature's pieces, by size
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    share: Vec<String>,
}

impl MeasureArgs {
    pub fn measures(&self) -> Measures {
        Measures { measure: self.measure, share: self.share.clone() }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum InvalidArg {
    Repair,
    Skip,
    Fail,
}

#[derive(Args)]
#[command(next_help_heading = "Resources")]
pub struct RunArgs {
    /// What to do with an invalid geometry, which is always reported
    #[arg(long, value_name = "ACTION", default_value = "repair", ignore_case = true, help_heading = "Bad geometry")]
    invalid: InvalidArg,
    /// Threads that cut at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// The memory to work in; what does not fit goes to --tmp-dir [default: 512M, or 128M for each thread]
    #[arg(long, value_name = "SIZE")]
    memory: Option<bytesize::ByteSize>,
    /// The most input rows in a batch [default: 8192]
    #[arg(long, value_name = "N")]
    batch_rows: Option<usize>,
    /// Where work files go [default: the system's temporary folder]
    #[arg(long, value_name = "DIR")]
    tmp_dir: Option<PathBuf>,
    /// A GDAL configuration option; repeatable
    #[arg(long, value_name = "K=V", value_parser = words::key_value)]
    config: Vec<String>,
    #[command(flatten)]
    pub reporting: ReportingArgs,
}

impl RunArgs {
    pub fn settings(&self) -> Settings {
        Settings {
            invalid: match self.invalid {
                InvalidArg::Repair => Invalid::Repair,
                InvalidArg::Skip => Invalid::Skip,
                InvalidArg::Fail => Invalid::Fail,
            },
            threads: self.threads,
            memory: self.memory.map(|size| size.0),
            batch_rows: self.batch_rows,
            tmp_dir: self.tmp_dir.clone(),
            config: self
                .config
                .iter()
                .filter_map(|pair| pair.split_once('='))
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
            ..Settings::default()
        }
    }
}
