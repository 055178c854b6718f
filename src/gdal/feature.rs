//! OGR features. The `gdal` crate's accessors lose nulls, milliseconds, zones, times and binary.

use std::marker::PhantomData;
use std::ptr::null_mut;

use super::spatial;
use super::strings::{bytes_at, c_string, list_at, string_list, succeeded};
use crate::error::Fallible;

/// A date and time as OGR holds it.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    /// Year, month, day, hour, minute.
    pub parts: [i32; 5],
    pub second: f32,
    /// Seconds east of UTC, when the value has a zone.
    pub offset: Option<i32>,
}

/// An owned feature. Its handle is live and non-null, and GDAL checks every field index: that is the
/// reason for each `unsafe` block below that gives no other.
pub struct OgrFeature<'a>(gdal_sys::OGRFeatureH, PhantomData<&'a ()>);

/// # Safety
/// `values` is null, or points to `count` values that live for `'a`.
unsafe fn slice_at<'a, T>(values: *const T, count: i32) -> &'a [T] {
    // SAFETY: the caller's promise.
    if values.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(values, count as usize) } }
}

impl OgrFeature<'_> {
    /// # Safety
    /// `handle` is null, or a feature that nothing else frees.
    pub(super) unsafe fn own(handle: gdal_sys::OGRFeatureH) -> Option<Self> {
        (!handle.is_null()).then(|| Self(handle, PhantomData))
    }

    pub(super) fn handle(&self) -> gdal_sys::OGRFeatureH {
        self.0
    }

    pub fn fid(&self) -> i64 {
        // SAFETY: see the type.
        unsafe { gdal_sys::OGR_F_GetFID(self.0) }
    }

    pub fn has(&self, field: i32) -> bool {
        // SAFETY: see the type.
        unsafe { gdal_sys::OGR_F_IsFieldSetAndNotNull(self.0, field) != 0 }
    }

    pub fn integer(&self, field: i32) -> i64 {
        // SAFETY: see the type.
        unsafe { gdal_sys::OGR_F_GetFieldAsInteger64(self.0, field) }
    }

    pub fn real(&self, field: i32) -> f64 {
        // SAFETY: see the type.
        unsafe { gdal_sys::OGR_F_GetFieldAsDouble(self.0, field) }
    }

    pub fn text(&mut self, field: i32) -> &[u8] {
        // SAFETY: the text lives until the next call on the feature, which the exclusive borrow holds off.
        unsafe { bytes_at(gdal_sys::OGR_F_GetFieldAsString(self.0, field)) }
    }

    pub fn has_geometry(&self) -> bool {
        // SAFETY: see the type.
        unsafe { !gdal_sys::OGR_F_GetGeometryRef(self.0).is_null() }
    }

    pub fn binary(&self, field: i32) -> &[u8] {
        let mut count = 0;
        // SAFETY: the bytes belong to the feature.
        unsafe { slice_at(gdal_sys::OGR_F_GetFieldAsBinary(self.0, field, &mut count), count) }
    }

    pub fn integers32(&self, field: i32) -> &[i32] {
        let mut count = 0;
        // SAFETY: the list belongs to the feature.
        unsafe { slice_at(gdal_sys::OGR_F_GetFieldAsIntegerList(self.0, field, &mut count), count) }
    }

    pub fn integers64(&self, field: i32) -> &[i64] {
        let mut count = 0;
        // SAFETY: the list belongs to the feature.
        unsafe { slice_at(gdal_sys::OGR_F_GetFieldAsInteger64List(self.0, field, &mut count), count) }
    }

    pub fn reals(&self, field: i32) -> &[f64] {
        let mut count = 0;
        // SAFETY: the list belongs to the feature.
        unsafe { slice_at(gdal_sys::OGR_F_GetFieldAsDoubleList(self.0, field, &mut count), count) }
    }

    pub fn texts(&self, field: i32) -> impl Iterator<Item = &[u8]> {
        // SAFETY: the list belongs to the feature.
        unsafe { list_at(gdal_sys::OGR_F_GetFieldAsStringList(self.0, field)) }
    }

    pub fn moment(&self, field: i32) -> Moment {
        let mut moment = Moment::default();
        let mut zone = 0;
        let [year, month, day, hour, minute] = &mut moment.parts;
        // SAFETY: every pointer is to a local.
        unsafe {
            gdal_sys::OGR_F_GetFieldAsDateTimeEx(
                self.0,
                field,
                year,
                month,
                day,
                hour,
                minute,
                &mut moment.second,
                &mut zone,
            )
        };
        // 100 is UTC, and each step a quarter of an hour; 0 is unknown and 1 local.
        Moment { offset: (zone > 1).then_some((zone - 100) * 900), ..moment }
    }

    /// Replaces `wkb` with a geometry field as ISO WKB; false if it is null.
    pub fn geometry(&self, field: i32, wkb: &mut Vec<u8>) -> bool {
        // SAFETY: the geometry belongs to the feature.
        unsafe { spatial::export(gdal_sys::OGR_F_GetGeomFieldRef(self.0, field), wkb) }
    }

    pub fn set_fid(&mut self, fid: i64) {
        // SAFETY: see the type.
        unsafe { gdal_sys::OGR_F_SetFID(self.0, fid) };
    }

    pub fn set_null(&mut self, field: i32) {
        // SAFETY: see the type.
        unsafe { gdal_sys::OGR_F_SetFieldNull(self.0, field) }
    }

    pub fn set_integer(&mut self, field: i32, value: i64) {
        // SAFETY: see the type.
        unsafe { gdal_sys::OGR_F_SetFieldInteger64(self.0, field, value) }
    }

    pub fn set_real(&mut self, field: i32, value: f64) {
        // SAFETY: see the type.
        unsafe { gdal_sys::OGR_F_SetFieldDouble(self.0, field, value) }
    }

    pub fn set_text(&mut self, field: i32, value: &str) -> Fallible<()> {
        let value = c_string(value)?;
        // SAFETY: GDAL copies the text.
        unsafe { gdal_sys::OGR_F_SetFieldString(self.0, field, value.as_ptr()) };
        Ok(())
    }

    pub fn set_binary(&mut self, field: i32, value: &[u8]) {
        // SAFETY: GDAL copies the bytes, whose count an Arrow offset has shown to fit.
        unsafe { gdal_sys::OGR_F_SetFieldBinary(self.0, field, value.len() as i32, value.as_ptr().cast()) }
    }

    pub fn set_integers(&mut self, field: i32, values: &[i64]) {
        // SAFETY: as for `set_binary`.
        unsafe { gdal_sys::OGR_F_SetFieldInteger64List(self.0, field, values.len() as i32, values.as_ptr()) }
    }

    pub fn set_reals(&mut self, field: i32, values: &[f64]) {
        // SAFETY: as for `set_binary`.
        unsafe { gdal_sys::OGR_F_SetFieldDoubleList(self.0, field, values.len() as i32, values.as_ptr()) }
    }

    pub fn set_texts<'t>(&mut self, field: i32, values: impl Iterator<Item = &'t str>) -> Fallible<()> {
        let list = string_list(values)?;
        // SAFETY: GDAL copies the list.
        unsafe { gdal_sys::OGR_F_SetFieldStringList(self.0, field, list.as_ptr()) };
        Ok(())
    }

    pub fn set_moment(&mut self, field: i32, moment: Moment) {
        let [year, month, day, hour, minute] = moment.parts;
        let zone = moment.offset.map_or(0, |offset| 100 + offset / 900);
        // SAFETY: see the type.
        unsafe {
            gdal_sys::OGR_F_SetFieldDateTimeEx(self.0, field, year, month, day, hour, minute, moment.second, zone)
        }
    }

    pub fn set_geometry(&mut self, wkb: Option<&[u8]>) -> Fallible<()> {
        let geometry = wkb.map_or(Ok(null_mut()), spatial::import)?;
        // SAFETY: the feature takes the geometry over, even when it fails.
        succeeded(unsafe { gdal_sys::OGR_F_SetGeometryDirectly(self.0, geometry) }, "store a geometry")
    }
}

impl Drop for OgrFeature<'_> {
    fn drop(&mut self) {
        // SAFETY: the feature is ours.
        unsafe { gdal_sys::OGR_F_Destroy(self.0) }
    }
}
