//! OGR datasets and layers.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr::{null, null_mut};

use gdal::spatial_ref::SpatialRef;
use gdal::{Dataset, Driver};
use gdal_sys::{OGRErr, OGRFieldSubType, OGRFieldType};

use super::config;
use super::feature::OgrFeature;
use super::quietly;
use super::strings::{c_string, list_at, string_list, succeeded, text_at};
use crate::error::Fallible;
use ogrcut_kernel::Rect;

#[derive(Clone, Debug)]
pub struct FieldDefinition {
    pub name: String,
    pub kind: OGRFieldType::Type,
    pub subtype: OGRFieldSubType::Type,
}

pub struct GeometryDefinition {
    pub name: String,
    /// An `OGRwkbGeometryType`, without Z and M.
    pub flat_type: u32,
    pub crs: Option<SpatialRef>,
}

pub fn create_dataset(driver: &Driver, name: &str, options: &[String]) -> Fallible<Dataset> {
    let name = c_string(name)?;
    let options = string_list(options)?;
    // SAFETY: the arguments outlive the call, and the new handle has no other owner.
    unsafe {
        let handle = gdal_sys::GDALCreate(driver.c_driver(), name.as_ptr(), 0, 0, 0, 0, options.as_ptr());
        if handle.is_null() { Err("GDAL could not create it".into()) } else { Ok(Dataset::from_c_dataset(handle)) }
    }
}

/// The short name of the vector driver that recognises a file, which is not opened for that.
pub fn identify(name: &str) -> Option<String> {
    let name = c_string(name).ok()?;
    let flags = gdal::GdalOpenFlags::GDAL_OF_VECTOR.bits();
    // SAFETY: the name outlives the call, and the driver is used only if it is not null.
    let identify = || unsafe {
        let driver = gdal_sys::GDALIdentifyDriverEx(name.as_ptr(), flags, null(), null());
        (!driver.is_null()).then(|| text_at(gdal_sys::GDALGetDriverShortName(driver)))
    };
    config::with_options(&[config::NO_LISTING], || quietly(identify))
}

/// Every file that a dataset is made of, such as a Shapefile's parts or a VRT's sources.
pub fn files_of(dataset: &Dataset) -> Vec<String> {
    // SAFETY: the list is ours to free, once copied.
    unsafe {
        let list = gdal_sys::GDALGetFileList(dataset.c_dataset());
        let files = list_at(list).map(|file| String::from_utf8_lossy(file).into_owned()).collect();
        gdal_sys::CSLDestroy(list);
        files
    }
}

pub fn delete_layer(dataset: &mut Dataset, index: usize) -> Fallible<()> {
    // SAFETY: the exclusive borrow shows that no `OgrLayer` is alive. GDAL checks the index.
    succeeded(unsafe { gdal_sys::GDALDatasetDeleteLayer(dataset.c_dataset(), index as i32) }, "delete a layer")
}

/// Runs a statement that gives no rows.
pub fn execute(dataset: &Dataset, statement: &str) -> Fallible<()> {
    let statement = c_string(statement)?;
    // SAFETY: the handle is live, and releasing no result is allowed.
    unsafe {
        let rows = gdal_sys::GDALDatasetExecuteSQL(dataset.c_dataset(), statement.as_ptr(), null_mut(), null());
        if !rows.is_null() {
            gdal_sys::GDALDatasetReleaseResultSet(dataset.c_dataset(), rows);
        }
    }
    Ok(())
}

/// Starts a transaction; false if the format has none.
pub fn begin(dataset: &Dataset) -> bool {
    // SAFETY: the handle is live.
    quietly(|| unsafe { gdal_sys::GDALDatasetStartTransaction(dataset.c_dataset(), 0) == OGRErr::OGRERR_NONE })
}

pub fn end_transaction(dataset: &Dataset, commit: bool) -> Fallible<()> {
    let end = if commit { gdal_sys::GDALDatasetCommitTransaction } else { gdal_sys::GDALDatasetRollbackTransaction };
    // SAFETY: the handle is live.
    succeeded(unsafe { end(dataset.c_dataset()) }, "end the transaction")
}

/// A layer, borrowed from its dataset. Its handle is live and non-null for as long as it exists,
/// which is the reason for each `unsafe` block below that gives no other.
pub struct OgrLayer<'a>(gdal_sys::OGRLayerH, PhantomData<&'a Dataset>);

impl<'a> OgrLayer<'a> {
    pub fn all(dataset: &'a Dataset) -> Vec<Self> {
        // SAFETY: each index is below the count.
        let handles = (0..dataset.layer_count())
            .map(|at| unsafe { gdal_sys::GDALDatasetGetLayer(dataset.c_dataset(), at as i32) });
        handles.filter(|handle| !handle.is_null()).map(|handle| Self(handle, PhantomData)).collect()
    }

    pub fn named(dataset: &'a Dataset, name: &str) -> Option<Self> {
        let name = c_string(name).ok()?;
        // SAFETY: the name outlives the call.
        let handle = unsafe { gdal_sys::GDALDatasetGetLayerByName(dataset.c_dataset(), name.as_ptr()) };
        (!handle.is_null()).then_some(Self(handle, PhantomData))
    }

    pub fn create(
        dataset: &'a Dataset,
        name: &str,
        crs: Option<&SpatialRef>,
        geometry_type: u32,
        options: &[String],
    ) -> Fallible<Self> {
        let name = c_string(name)?;
        let options = string_list(options)?;
        let crs = crs.map_or(null_mut(), SpatialRef::to_c_hsrs);
        // SAFETY: the arguments outlive the call, and GDAL copies what it keeps.
        let handle = unsafe {
            gdal_sys::GDALDatasetCreateLayer(dataset.c_dataset(), name.as_ptr(), crs, geometry_type, options.as_ptr())
        };
        if handle.is_null() { Err("GDAL could not create the layer".into()) } else { Ok(Self(handle, PhantomData)) }
    }

    fn definition(&self) -> gdal_sys::OGRFeatureDefnH {
        // SAFETY: see the type.
        unsafe { gdal_sys::OGR_L_GetLayerDefn(self.0) }
    }

    pub fn name(&self) -> String {
        // SAFETY: see the type.
        unsafe { text_at(gdal_sys::OGR_L_GetName(self.0)) }
    }

    pub fn fid_column(&self) -> String {
        // SAFETY: see the type.
        unsafe { text_at(gdal_sys::OGR_L_GetFIDColumn(self.0)) }
    }

    pub fn fields(&self) -> Vec<FieldDefinition> {
        // SAFETY: each index is below the count.
        unsafe {
            let fields = (0..gdal_sys::OGR_FD_GetFieldCount(self.definition()))
                .map(|at| gdal_sys::OGR_FD_GetFieldDefn(self.definition(), at));
            let describe = |field| FieldDefinition {
                name: text_at(gdal_sys::OGR_Fld_GetNameRef(field)),
                kind: gdal_sys::OGR_Fld_GetType(field),
                subtype: gdal_sys::OGR_Fld_GetSubType(field),
            };
            fields.map(describe).collect()
        }
    }

    /// A field's alias, and the name of its domain.
    pub fn alias_and_domain(&self, index: i32) -> (Option<String>, Option<String>) {
        let unless_blank = |text: String| Some(text).filter(|text| !text.is_empty());
        // SAFETY: GDAL checks the index, and the field is used only if it is not null.
        unsafe {
            let field = gdal_sys::OGR_FD_GetFieldDefn(self.definition(), index);
            if field.is_null() {
                return (None, None);
            }
            let alias = text_at(gdal_sys::OGR_Fld_GetAlternativeNameRef(field));
            (unless_blank(alias), unless_blank(text_at(gdal_sys::OGR_Fld_GetDomainName(field))))
        }
    }

    pub fn geometry_fields(&self) -> Vec<GeometryDefinition> {
        // SAFETY: each index is below the count, and `from_c_obj` copies the CRS or refuses null.
        unsafe {
            let count = gdal_sys::OGR_FD_GetGeomFieldCount(self.definition());
            let describe = |field| GeometryDefinition {
                name: text_at(gdal_sys::OGR_GFld_GetNameRef(field)),
                flat_type: gdal_sys::OGR_GT_Flatten(gdal_sys::OGR_GFld_GetType(field)),
                crs: Some(gdal_sys::OGR_GFld_GetSpatialRef(field))
                    .filter(|crs| !crs.is_null())
                    .and_then(|crs| SpatialRef::from_c_obj(crs).ok()),
            };
            (0..count).map(|at| describe(gdal_sys::OGR_FD_GetGeomFieldDefn(self.definition(), at))).collect()
        }
    }

    /// Takes the layer exclusively, so that no feature made for the old fields is alive.
    pub fn add_field(&mut self, field: &FieldDefinition) -> Fallible<()> {
        let name = c_string(&field.name)?;
        // SAFETY: the definition is ours, and GDAL copies it.
        unsafe {
            let definition = gdal_sys::OGR_Fld_Create(name.as_ptr(), field.kind);
            gdal_sys::OGR_Fld_SetSubType(definition, field.subtype);
            let code = gdal_sys::OGR_L_CreateField(self.0, definition, 1);
            gdal_sys::OGR_Fld_Destroy(definition);
            succeeded(code, &format!("add the column {}", field.name))
        }
    }

    /// An empty condition removes it.
    pub fn set_filter(&self, condition: &str) -> Fallible<()> {
        let text = c_string(condition)?;
        let condition = if text.is_empty() { null() } else { text.as_ptr() };
        // SAFETY: see the type.
        succeeded(unsafe { gdal_sys::OGR_L_SetAttributeFilter(self.0, condition) }, "apply the condition")
    }

    pub fn set_box(&self, geometry_field: usize, [xmin, ymin, xmax, ymax]: [f64; 4]) {
        // SAFETY: see the type. GDAL checks the index.
        unsafe { gdal_sys::OGR_L_SetSpatialFilterRectEx(self.0, geometry_field as i32, xmin, ymin, xmax, ymax) }
    }

    /// False if the layer's stated extent or its spatial index shows that no feature meets a box. It may set the box as a filter.
    pub fn may_meet(&self, near: &Rect) -> bool {
        let mut extent = gdal_sys::OGREnvelope { MinX: 0.0, MaxX: 0.0, MinY: 0.0, MaxY: 0.0 };
        // SAFETY: see the type. The extent is a local.
        if self.can(c"FastGetExtent") && unsafe { gdal_sys::OGR_L_GetExtent(self.0, &mut extent, 0) } == 0 {
            return near.meets(&Rect::from_sides([extent.MinX, extent.MinY, extent.MaxX, extent.MaxY]));
        }
        self.set_box(0, near.sides());
        !self.can(c"FastSpatialFilter") || self.next_feature().is_some()
    }

    fn can(&self, capability: &CStr) -> bool {
        // SAFETY: see the type.
        unsafe { gdal_sys::OGR_L_TestCapability(self.0, capability.as_ptr()) != 0 }
    }

    /// Lets the driver skip the default geometry, or read it again.
    pub fn skip_geometry(&self, skip: bool) {
        let mut names = [if skip { c"OGR_GEOMETRY".as_ptr() } else { null() }, null()];
        // SAFETY: the list ends with null. A driver that cannot skip reads all, which is harmless.
        unsafe { gdal_sys::OGR_L_SetIgnoredFields(self.0, names.as_mut_ptr()) };
    }

    /// The number of features that pass the filters. Without `scan`, only if the driver knows it.
    pub fn count(&self, scan: bool) -> Option<u64> {
        // SAFETY: see the type.
        let count = || unsafe { gdal_sys::OGR_L_GetFeatureCount(self.0, 1) };
        (scan || self.can(c"FastFeatureCount")).then(count).and_then(|count| count.try_into().ok())
    }

    /// Makes feature number `index`, among those that pass the filters, the next one.
    pub fn seek(&self, index: u64) -> Fallible<()> {
        // SAFETY: see the type.
        unsafe {
            gdal_sys::OGR_L_ResetReading(self.0);
            if index == 0 {
                Ok(())
            } else {
                succeeded(gdal_sys::OGR_L_SetNextByIndex(self.0, index as i64), "skip features")
            }
        }
    }

    pub fn next_feature(&self) -> Option<OgrFeature<'_>> {
        // SAFETY: the feature is ours to free.
        unsafe { OgrFeature::own(gdal_sys::OGR_L_GetNextFeature(self.0)) }
    }

    pub fn blank_feature(&self) -> Fallible<OgrFeature<'_>> {
        // SAFETY: the feature is ours to free.
        unsafe { OgrFeature::own(gdal_sys::OGR_F_Create(self.definition())) }.ok_or_else(|| "out of memory".into())
    }

    pub fn append(&self, feature: &OgrFeature) -> Fallible<()> {
        // SAFETY: both handles are live.
        succeeded(unsafe { gdal_sys::OGR_L_CreateFeature(self.0, feature.handle()) }, "write a feature")
    }
}
