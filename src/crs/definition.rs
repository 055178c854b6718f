//! A coordinate reference system, as PROJ describes it: parsed once, compared by meaning, and safe to share between
//! threads.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use gdal::spatial_ref::{AxisMappingStrategy, SpatialRef};
use serde_json::Value;

use super::projjson::PlainCrs;
use crate::error::Fallible;
use crate::error::{Error, Result};
use crate::flag::INPUT_CRS;
use crate::gdal::quietly;
use crate::gdal::spatial::{self, SharedReference};
use crate::runtime::{Lazy, locked};
use ogrcut_kernel::LongitudePeriod;
use ogrcut_kernel::tolerances::{TOUCHING_DEGREES, TOUCHING_METRES};

/// A CRS, always with x (east) before y. Unlike GDAL's own, it can be shared between threads.
#[derive(Clone, Debug)]
pub struct Crs(Arc<Facts>);

#[derive(Clone, Debug)]
struct Facts {
    projjson: String,
    name: String,
    geographic: bool,
    rotated: bool,
    /// Degrees or metres in one unit.
    unit: f64,
    /// The ellipsoid's two radii, if there is one.
    radii: Option<[f64; 2]>,
    has_heights: bool,
    is_interrupted: bool,
    /// The year at which coordinates hold, in a CRS that drifts with the plates.
    epoch: Option<f64>,
    answers: Arc<Answers>,
}

/// What PROJ has said of a CRS. It searches its database for each answer, and a run may ask once for each of many files.
#[derive(Debug, Default)]
struct Answers {
    reference: Lazy<SharedReference>,
    /// Whether it is the same as the CRS of each PROJJSON.
    same_as: Mutex<HashMap<String, bool>>,
}

impl Answers {
    /// Those so far, if a CRS of that text was among the last few.
    fn about(projjson: &str) -> Arc<Self> {
        const KEPT: usize = 128;
        static RECENT: Mutex<BTreeMap<String, Arc<Answers>>> = Mutex::new(BTreeMap::new());
        let mut recent = locked(&RECENT);
        if recent.len() > KEPT {
            recent.clear();
        }
        recent.entry(projjson.into()).or_default().clone()
    }
}

/// The latest definitions with their CRSs. PROJ takes tens of milliseconds over one, and a run meets the same few many times.
static PARSED: Mutex<VecDeque<(Value, Crs)>> = Mutex::new(VecDeque::new());

/// The same for PROJJSON however it is spaced and ordered.
fn normalised(definition: &str) -> Value {
    serde_json::from_str(definition).ok().filter(Value::is_object).unwrap_or_else(|| definition.into())
}

fn is_interrupted(projjson: &str) -> bool {
    ["Interrupted", "PROJ igh", "PROJ imoll"].iter().any(|method| projjson.contains(method))
}

impl Crs {
    /// From anything that GDAL takes: `EPSG:4326`, WKT, PROJJSON, a PROJ string. An epoch may follow, as `@2020.5`.
    pub fn parse(definition: &str) -> Fallible<Self> {
        if let Some((crs, epoch)) = definition.rsplit_once('@')
            && let Ok(epoch) = epoch.trim().parse()
        {
            return Ok(Self::parse(crs.trim_end())?.at_epoch(Some(epoch)));
        }
        let json = normalised(definition);
        if let Some(crs) = Self::parsed_lately(&json).or_else(|| Self::of_plain(&json)) {
            return Ok(crs);
        }
        quietly(|| {
            let shown: String = definition.chars().take(60).collect();
            let unknown = || format!("{shown:?} is not a CRS that PROJ knows; give a code such as EPSG:4326, or WKT");
            let crs = SpatialRef::from_definition(definition).ok().as_ref().and_then(Self::of).ok_or_else(unknown)?;
            if crs.epoch().is_none() {
                crs.remember(crs.projjson());
            }
            // A file may say something else the next time.
            if !Path::new(definition).exists() {
                crs.remember(definition);
            }
            Ok(crs)
        })
    }

    fn of_plain(json: &Value) -> Option<Self> {
        let (PlainCrs { code, is_geographic, radii }, projjson) = (PlainCrs::of(json)?, json.to_string());
        Some(Self(Arc::new(Facts {
            answers: Answers::about(&projjson),
            is_interrupted: is_interrupted(&projjson),
            projjson,
            name: code,
            geographic: is_geographic,
            rotated: false,
            unit: 1.0,
            radii: Some(radii),
            has_heights: false,
            epoch: None,
        })))
    }

    fn parsed_lately(wanted: &Value) -> Option<Self> {
        locked(&PARSED).iter().find(|(known, _)| known == wanted).map(|(_, crs)| crs.clone())
    }

    fn remember(&self, definition: &str) {
        const KEPT: usize = 16;
        let (definition, mut parsed) = (normalised(definition), locked(&PARSED));
        parsed.retain(|(known, _)| *known != definition);
        parsed.truncate(KEPT - 1);
        parsed.push_front((definition, self.clone()));
    }

    /// From a file's metadata, which may not name another file or a URL as a user can.
    pub fn embedded(definition: &str) -> Fallible<Self> {
        let text = definition.trim();
        let is_wkt = text
            .split_once('[')
            .is_some_and(|(keyword, _)| keyword.chars().all(|c| c.is_ascii_alphabetic() || c == '_'));
        if text.starts_with(['{', '+']) || is_wkt || (text.contains(':') && !text.contains(['/', '\\'])) {
            return Self::parse(text);
        }
        Err(format!("its CRS {text:?} is not PROJJSON, WKT or a code; give one with {INPUT_CRS}").into())
    }

    pub fn wgs84() -> Fallible<Self> {
        Self::parse("EPSG:4326")
    }

    /// `None` for the placeholders by which GeoPackage says "no CRS".
    pub fn of(reference: &SpatialRef) -> Option<Self> {
        let name = reference.name().unwrap_or_default();
        if name.starts_with("Undefined ") && name.ends_with("SRS") {
            return None;
        }
        let geographic = reference.is_geographic();
        let unit = if geographic { reference.angular_units().to_degrees() } else { reference.linear_units() };
        let name = reference.authority().unwrap_or(name);
        let radii = (geographic || reference.is_projected())
            .then(|| Some([reference.semi_major().ok()?, reference.semi_minor().ok()?]))
            .flatten();
        let projjson = reference.to_projjson().ok()?;
        let this = Self(Arc::new(Facts {
            answers: Answers::about(&projjson),
            is_interrupted: is_interrupted(&projjson),
            projjson,
            name,
            geographic,
            rotated: reference.is_derived_geographic(),
            unit,
            radii,
            has_heights: reference.axes_count() == 3,
            epoch: spatial::epoch(reference),
        }));
        // PROJJSON holds all of an EPSG definition, so parsing that would only give this again.
        if this.0.name.starts_with("EPSG:") && this.epoch().is_none() {
            this.0.answers.reference.get(|| SharedReference::of(reference));
            this.remember(this.projjson());
        }
        Some(this)
    }

    pub fn reference(&self) -> Fallible<SpatialRef> {
        let parsed = &self.0.answers.reference;
        let mut reference = match parsed.known() {
            Some(known) => known.copy(),
            None => SpatialRef::from_definition(self.for_gdal())?,
        };
        parsed.get(|| SharedReference::of(&reference));
        reference.set_axis_mapping_strategy(AxisMappingStrategy::TraditionalGisOrder);
        if let Some(epoch) = self.epoch() {
            spatial::set_epoch(&mut reference, epoch);
        }
        Ok(reference)
    }

    /// What GDAL is given for it. WGS 84 goes by its EPSG code: formats with a table of CRSs know it so, and PROJ would search its
    /// whole database for each member of the datum ensemble.
    fn for_gdal(&self) -> &str {
        let is_as_its_code_says = || {
            let json = normalised(self.projjson());
            PlainCrs::of(&json).is_some_and(|plain| plain.is_geographic) && json["datum_ensemble"]["id"]["code"] == 6326
        };
        match self.0.name.as_str() {
            "OGC:CRS84" => "EPSG:4326",
            code @ "EPSG:4326" if is_as_its_code_says() => code,
            _ => self.projjson(),
        }
    }

    pub fn epoch(&self) -> Option<f64> {
        self.0.epoch
    }

    pub fn at_epoch(self, epoch: Option<f64>) -> Self {
        if epoch == self.epoch() { self } else { Self(Arc::new(Facts { epoch, ..Arc::unwrap_or_clone(self.0) })) }
    }

    /// Text that [`Self::parse`] turns into this CRS again.
    pub fn definition(&self) -> String {
        format!("{}{}", self.projjson(), self.epoch().map_or(String::new(), |epoch| format!("@{epoch}")))
    }

    /// The name of its geodetic datum, the same for an ensemble as for the datum of that name.
    pub(super) fn datum(&self) -> Option<String> {
        let definition: Value = serde_json::from_str(self.projjson()).ok()?;
        let inner = |crs: &Value| {
            ["/source_crs", "/components/0", "/base_crs"].iter().find_map(|path| crs.pointer(path).cloned())
        };
        let geodetic = std::iter::successors(Some(definition), inner).last()?;
        let name = geodetic["datum"]["name"].as_str().or(geodetic["datum_ensemble"]["name"].as_str())?;
        Some(name.trim_end_matches(" ensemble").into())
    }

    /// Fails if it is projected by a method that this PROJ lacks, as a newer PROJ may write.
    pub(super) fn check_usable(&self) -> Result<()> {
        let has_method = || {
            self.reference()
                .is_ok_and(|it| !it.is_projected() || it.to_proj4().is_ok_and(|text| text.contains("+proj")))
        };
        if quietly(has_method) {
            return Ok(());
        }
        let definition: Value = serde_json::from_str(self.projjson()).unwrap_or_default();
        Err(Error::Failed(format!(
            "PROJ {} cannot use the CRS {self}, whose method is {}; use a newer PROJ, or give the same CRS as a PROJ string with {INPUT_CRS}",
            spatial::proj_version(),
            definition["conversion"]["method"]["name"].as_str().unwrap_or("unknown")
        )))
    }

    pub fn has_epsg_code(&self) -> bool {
        self.0.name.starts_with("EPSG:") || self.0.name == "OGC:CRS84"
    }

    /// Whether it is a map in lobes, such as Goode's.
    pub fn is_interrupted(&self) -> bool {
        self.0.is_interrupted
    }

    /// Whether it says what Z means.
    pub fn has_heights(&self) -> bool {
        self.0.has_heights
    }

    pub fn projjson(&self) -> &str {
        &self.0.projjson
    }

    pub fn is_geographic(&self) -> bool {
        self.0.geographic
    }

    /// Whether y is the latitude on the Earth. Climate models count theirs from a pole of their own.
    pub fn has_true_latitudes(&self) -> bool {
        self.0.geographic && !self.0.rotated
    }

    /// The longitudes and latitudes that a projection, or a rotated pole, is reckoned from.
    pub fn base(&self) -> Option<Self> {
        match self.radii().filter(|_| self.0.rotated) {
            Some([major, minor]) => Self::parse(&format!("+proj=longlat +a={major} +b={minor}")).ok(),
            None => Self::of(&self.reference().ok()?.geog_cs().ok()?),
        }
    }

    /// Degrees, if geographic, or else metres, in one unit.
    pub fn unit(&self) -> f64 {
        self.0.unit
    }

    /// In degrees. A world map is interrupted opposite it.
    pub fn central_meridian(&self) -> f64 {
        let of = |name| self.reference().ok()?.get_proj_param(name).ok()?;
        of("central_meridian").or_else(|| of("longitude_of_center")).unwrap_or(0.0)
    }

    pub fn radii(&self) -> Option<[f64; 2]> {
        self.0.radii
    }

    pub fn same_as(&self, other: &Self) -> bool {
        let compare =
            || matches!((self.reference(), other.reference()), (Ok(a), Ok(b)) if spatial::same_on_the_ground(&a, &b));
        self.projjson() == other.projjson()
            || *locked(&self.0.answers.same_as).entry(other.projjson().into()).or_insert_with(compare)
    }

    /// The width of the world in this CRS's units, roughly so if it is projected.
    pub fn world_width(&self) -> f64 {
        (if self.is_geographic() { 360.0 } else { 4.0e7 }) / self.unit()
    }

    /// `None` unless x is a longitude.
    pub fn period(&self) -> Option<LongitudePeriod> {
        self.is_geographic().then(|| LongitudePeriod(self.world_width()))
    }

    /// Edges of this length keep their course, to a fraction of a millimetre, in any other CRS.
    pub fn short_step(&self) -> f64 {
        self.world_width() / 400_000.0
    }

    /// Boundaries this near each other touch. With no CRS the units may be degrees, so the finer value is safe.
    pub fn tolerance(crs: Option<&Self>) -> f64 {
        crs.map_or(
            TOUCHING_DEGREES,
            |crs| if crs.is_geographic() { TOUCHING_DEGREES } else { TOUCHING_METRES } / crs.unit(),
        )
    }

    pub fn describe(crs: Option<&Self>) -> String {
        crs.map_or("no CRS".into(), Self::to_string)
    }
}

impl fmt::Display for Crs {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_definition_in_a_file_is_read_anew() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("crs.prj");
        for code in [32619, 32620] {
            std::fs::write(&path, SpatialRef::from_epsg(code).unwrap().to_wkt().unwrap()).unwrap();
            assert_eq!(Crs::parse(path.to_str().unwrap()).unwrap().to_string(), format!("EPSG:{code}"));
        }
    }

    #[test]
    fn plain_projjson_gives_the_facts_that_proj_does() {
        let codes =
            (2000..2400).step_by(7).chain(4200..4330).chain([3857, 4807, 4978, 4979, 5513, 7415, 8857, 27700, 32618]);
        let definitions = codes.map(|code| format!("EPSG:{code}")).chain(["OGC:CRS84".into(), "ESRI:54052".into()]);
        let mut plain = 0;
        for reference in definitions.filter_map(|code| quietly(|| SpatialRef::from_definition(&code)).ok()) {
            let by_proj = Crs::of(&reference).unwrap();
            let Some(ours) = Crs::of_plain(&normalised(by_proj.projjson())) else { continue };
            let facts = |Crs(it): &Crs| {
                (it.name.clone(), it.geographic, it.rotated, it.unit, it.radii, it.has_heights, it.is_interrupted)
            };
            assert_eq!(facts(&ours), facts(&by_proj));
            assert!(ours.same_as(&by_proj), "{ours}");
            plain += 1;
        }
        assert!(plain > 100, "{plain}");
    }

    #[test]
    fn wgs_84_goes_by_its_code_unless_it_says_something_else() {
        let axis = |direction| serde_json::json!({"name": direction, "direction": direction, "unit": "degree"});
        let of_ensemble = |code: u32| {
            let json = serde_json::json!({
                "type": "GeographicCRS",
                "datum_ensemble": {
                    "ellipsoid": {"semi_major_axis": 6_378_137, "inverse_flattening": 298.257_223_563},
                    "id": {"authority": "EPSG", "code": code},
                },
                "coordinate_system": {"axis": [axis("north"), axis("east")]},
                "id": {"authority": "EPSG", "code": 4326},
            });
            Crs::of_plain(&json).unwrap()
        };
        assert_eq!(of_ensemble(6326).for_gdal(), "EPSG:4326");
        assert!(of_ensemble(6258).for_gdal().starts_with('{'));
    }

    #[test]
    fn files_in_one_crs_share_what_proj_has_said_of_it() {
        let of_file = || Crs::of(&SpatialRef::from_epsg(32619).unwrap()).unwrap();
        let (first, spelled) = (of_file(), Crs::parse("+proj=utm +zone=19 +datum=WGS84").unwrap());
        assert!(first.same_as(&spelled));
        let answers = &of_file().0.answers;
        assert!(answers.reference.known().is_some() && locked(&answers.same_as)[spelled.projjson()]);
    }
}
