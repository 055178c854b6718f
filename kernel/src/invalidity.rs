//! GEOS's verdict on polygons, with the place of the fault as numbers. The `geos` crate gives it only within a text.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::ptr::null_mut;

use geos::sys;

use super::{GeometryError, Shape, Xy, wkb};

/// GEOS's reason and the place, if it finds the polygons invalid. Their rings are closed, and of four points or more.
pub fn find(polygons: &Shape) -> Result<Option<(String, Xy)>, GeometryError> {
    let mut flat = Shape::default();
    flat.append(polygons);
    let bytes = wkb::to_bytes(&flat);
    let mut reason = null_mut();
    let mut location = null_mut();
    let mut place = [0.0; 2];
    // SAFETY: GEOS reads no further than the length given. The context, both geometries and the reason are ours, are
    // used only if they are not null, and are freed once each; GEOS allows freeing null.
    unsafe {
        let context = sys::GEOS_init_r();
        let geometry = sys::GEOSGeomFromWKB_buf_r(context, bytes.as_ptr(), bytes.len());
        let verdict = if geometry.is_null() {
            2
        } else {
            sys::GEOSisValidDetail_r(context, geometry, 0, &mut reason, &mut location)
        };
        let found = match verdict {
            1 => Ok(None),
            0 if !reason.is_null() && !location.is_null() => {
                sys::GEOSGeomGetX_r(context, location, &mut place[0]);
                sys::GEOSGeomGetY_r(context, location, &mut place[1]);
                Ok(Some((CStr::from_ptr(reason).to_string_lossy().into_owned(), place)))
            }
            _ => Err(GeometryError::Check("GEOS cannot test its validity".into())),
        };
        sys::GEOSFree_r(context, reason.cast());
        sys::GEOSGeom_destroy_r(context, location);
        sys::GEOSGeom_destroy_r(context, geometry);
        sys::GEOS_finish_r(context);
        found
    }
}
