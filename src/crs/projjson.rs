//! Reading the plainest CRSs straight from their PROJJSON. PROJ takes tens of milliseconds to open its database and look up a
//! datum, and most runs that keep their CRS need nothing else of it.

use serde_json::Value;

/// What PROJ would say of a CRS in degrees or metres, with two axes and a code.
pub struct PlainCrs {
    pub code: String,
    pub is_geographic: bool,
    pub radii: [f64; 2],
}

impl PlainCrs {
    /// `None` for any other.
    pub fn of(crs: &Value) -> Option<Self> {
        let (geodetic, unit, is_geographic) = match crs["type"].as_str()? {
            "GeographicCRS" => (crs, "degree", true),
            "ProjectedCRS" if crs["conversion"]["method"]["name"].is_string() => (&crs["base_crs"], "metre", false),
            _ => return None,
        };
        let axes = crs["coordinate_system"]["axis"].as_array()?;
        (axes.len() == 2 && axes.iter().all(|axis| axis["unit"] == unit)).then_some(())?;
        let ellipsoid = &geodetic.get("datum").or(geodetic.get("datum_ensemble"))?["ellipsoid"];
        let major = ellipsoid["semi_major_axis"].as_f64().filter(|&metres| metres > 0.0)?;
        let inverse_flattening = ellipsoid["inverse_flattening"].as_f64().filter(|&inverse| inverse > 1.0)?;
        let code = match &crs["id"]["code"] {
            Value::String(text) => text.clone(),
            number => number.as_u64()?.to_string(),
        };
        Some(Self {
            code: format!("{}:{code}", crs["id"]["authority"].as_str()?),
            is_geographic,
            radii: [major, major * (1.0 - 1.0 / inverse_flattening)],
        })
    }
}
