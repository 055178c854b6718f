//! The options that messages name. Each front end spells them in its own way.

use std::fmt::{self, Display};
use std::sync::OnceLock;

/// An option, or one of its values, by its name on the command line.
#[derive(Clone, Copy)]
pub struct Flag {
    pub name: &'static str,
    pub value: Option<&'static str>,
}

/// Spells an option's name, with a value if there is one.
pub type Spelling = fn(&str, Option<&str>) -> String;

static SPELLING: OnceLock<Spelling> = OnceLock::new();

/// For a front end that has no flags. A process has one front end.
pub fn spell_with(spelling: Spelling) {
    _ = SPELLING.set(spelling);
}

fn spell(name: &str, value: Option<&str>) -> String {
    match (SPELLING.get(), value) {
        (Some(spelling), _) => spelling(name, value),
        (None, Some(value)) => format!("--{name} {value}"),
        (None, None) => format!("--{name}"),
    }
}

impl Flag {
    /// Its twin for a second layer, whose `role` is a prefix such as `overlay-`.
    pub fn of(self, role: &str) -> String {
        spell(&format!("{role}{}", self.name), self.value)
    }
}

impl Display for Flag {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&spell(self.name, self.value))
    }
}

macro_rules! flags {
    ($($constant:ident = $name:literal $(is $value:literal)?;)*) => {
        $(pub const $constant: Flag = Flag { name: $name, value: [$($value)?].first().copied() };)*
        #[cfg(test)]
        pub const ALL: &[Flag] = &[$($constant),*];
    };
}

flags! {
    ABOVE = "above";
    ALLOW_EMPTY = "allow-empty";
    ALL_LAYERS = "all-layers";
    ALL_TOUCHED = "all-touched";
    ASSIGN_ALL = "assign" is "all";
    ASSIGN_AUTO = "assign" is "auto";
    ASSIGN_LARGEST = "assign" is "largest";
    ASSIGN_MASK = "assign" is "mask";
    ASSIGN_ONE = "assign" is "one";
    ATTRIBUTE = "attribute";
    BAND = "band";
    BATCH_ROWS = "batch-rows";
    BBOX = "bbox";
    BOX = "box";
    BREAKS = "breaks";
    CARRY_COLUMN = "carry-column";
    CELL_SIZE = "cell-size";
    CHECK = "check";
    CO = "co";
    COLUMN = "column";
    CONFIG = "config";
    COVERAGE = "coverage";
    CURVE = "curve";
    CURVE_COLUMNS = "curve-columns";
    DEBUG = "debug";
    DISTANCE = "distance";
    DISTANCE_COLUMN = "distance-column";
EQUAL = "equal";
    EQUAL_ALL = "equal" is "all";
    ERASE = "erase";
    EXPLODE = "explode";
    EXTENT = "extent";
    EXTRACT_POINTS = "extract" is "points";
    FIELDS = "fields";
    FIXED = "fixed";
    FORMAT = "format";
    GAP_WIDTH = "gap-width";
    GEOMETRY_COLUMN = "geometry-column";
    GEOMETRY_ENCODING = "geometry-encoding";
    GEOMETRY_ENCODING_GEOARROW = "geometry-encoding" is "geoarrow";
    GRID_CRS = "grid-crs";
    GROUP_BY = "group-by";
    H3 = "h3";
    HEIGHT = "height";
    HEXAGONS = "hexagons";
    HOW_IDENTITY = "how" is "identity";
    INPUT = "input";
    INPUT_CRS = "input-crs";
    INVALID_REPAIR = "invalid" is "repair";
    INVALID_SKIP = "invalid" is "skip";
    ISOLATE = "isolate";
    ISSUES_FILE = "issues-file";
    K = "k";
KEEP = "keep";
    KEEP_WHOLE = "keep-whole";
    LABEL_COLUMN = "label-column";
    LAYER = "layer";
    LCO = "lco";
    LONG = "long";
    MAJORITY = "majority";
    MATCH_COLUMN = "match-column";
    MAX = "max";
MAX_DISTANCE = "max-distance";
    MAX_LENGTH = "max-length";
    MAX_PIECES = "max-pieces";
    MEAN = "mean";
    MEASURE = "measure";
    MEMORY = "memory";
    MERGE = "merge";
    MIN = "min";
MIN_AREA = "min-area";
    MIN_SHARE = "min-share";
    MIN_WIDTH = "min-width";
    MOSAIC = "mosaic";
    NAME = "name";
    NEAREST = "nearest";
    NEW_WHERE = "new-where";
    ON = "on";
    OO = "oo";
    ORIGINAL = "original";
    OUTPUT = "output";
    OUTPUT_CRS = "output-crs";
    OUTPUT_CRS_EPSG_4326 = "output-crs" is "EPSG:4326";
    OUTPUT_GEOMETRY_COLUMN = "output-geometry-column";
    OUTPUT_LAYER = "output-layer";
    OVERLAY_LABEL_COLUMN = "overlay-label-column";
    OVERWRITE = "overwrite";
    PART = "part";
    PRECISION = "precision";
    PREFER_INPUT = "prefer" is "input";
    PRESERVE_TOTAL = "preserve-total";
    PREVIEW = "preview";
    PREVIEW_COLUMN = "preview-column";
    RASTER = "raster";
    RASTER_CRS = "raster-crs";
    RAW_VALUES = "raw-values";
    REPORT = "report";
    ROUND = "round";
    SAME = "same";
    SHARE = "share";
    SNAP = "snap";
    SPLIT_BY = "split-by";
    SQUARES = "squares";
    STEP = "step";
    STEP_ASSIGN = "step" is "assign";
    STEP_INPUTS = "step" is "inputs";
    SUM = "sum";
    SUM_COLUMN = "sum-column";
    SUM_RASTER = "sum-raster";
    THREADS = "threads";
    TMP_DIR = "tmp-dir";
    TOLERANCE = "tolerance";
    TRANSFORM = "transform";
    VALUE = "value";
    WEIGHTS = "weights";
    WHERE = "where";
    WIDTH = "width";
    WITHIN = "within";
}
