//! Field domains.

use gdal::Dataset;
use gdal_sys::{OGRFieldDomainType, OGRFieldType};

use super::strings::{c_string, text_at};

pub enum FieldDomain {
    /// Each code, with its meaning.
    Codes(Vec<(String, Option<String>)>),
    /// The two ends, each with whether it is in the range.
    Range([(f64, bool); 2]),
}

/// `None` if there is none of that name, or it is neither codes nor a range of numbers.
pub fn find(dataset: &Dataset, name: &str) -> Option<FieldDomain> {
    let name = c_string(name).ok()?;
    // SAFETY: the domain belongs to the dataset, and is used only if it is not null. Its list of codes ends with a null
    // code, and an end of its range is read as the type that the domain declares.
    unsafe {
        let domain = gdal_sys::GDALDatasetGetFieldDomain(dataset.c_dataset(), name.as_ptr());
        if domain.is_null() {
            return None;
        }
        match gdal_sys::OGR_FldDomain_GetDomainType(domain) {
            OGRFieldDomainType::OFDT_CODED => {
                let mut next = gdal_sys::OGR_CodedFldDomain_GetEnumeration(domain);
                let mut codes = Vec::new();
                while let Some(code) = next.as_ref().filter(|code| !code.pszCode.is_null()) {
                    codes.push((text_at(code.pszCode), (!code.pszValue.is_null()).then(|| text_at(code.pszValue))));
                    next = next.add(1);
                }
                Some(FieldDomain::Codes(codes))
            }
            OGRFieldDomainType::OFDT_RANGE => {
                let end = |get: unsafe extern "C" fn(_, *mut bool) -> *const gdal_sys::OGRField, unbounded: f64| {
                    let mut is_inclusive = true;
                    let value = get(domain, &mut is_inclusive);
                    let number = match gdal_sys::OGR_FldDomain_GetFieldType(domain) {
                        _ if value.is_null() || gdal_sys::OGR_RawField_IsUnset(value) != 0 => unbounded,
                        OGRFieldType::OFTInteger => (*value).Integer.into(),
                        OGRFieldType::OFTInteger64 => (*value).Integer64 as f64,
                        OGRFieldType::OFTReal => (*value).Real,
                        _ => return None,
                    };
                    Some((number, is_inclusive))
                };
                let min = end(gdal_sys::OGR_RangeFldDomain_GetMin, f64::NEG_INFINITY)?;
                Some(FieldDomain::Range([min, end(gdal_sys::OGR_RangeFldDomain_GetMax, f64::INFINITY)?]))
            }
            _ => None,
        }
    }
}
