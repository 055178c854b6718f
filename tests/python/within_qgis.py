"""Run by QGIS's own Python for test_qgis.py: what qgis_process cannot do. Writes report.json."""

import json
import os
import sys
from pathlib import Path

from qgis import core
from qgis.PyQt.QtCore import QVariant

application = core.QgsApplication([], False)
application.initQgis()
sys.path.append(f"{application.pkgDataPath()}/python/plugins")

from ogrcut_qgis import classFactory  # noqa: E402

core.QgsSettings().setValue("Processing/Configuration/OGRCUT_PROGRAM", sys.argv[1])
plugin = classFactory(None)
plugin.initProcessing()
project = core.QgsProject.instance()
context = core.QgsProcessingContext()
context.setProject(project)


def execute(name, feedback=None, **parameters):
    algorithm = application.processingRegistry().createAlgorithmById(f"ogrcut:{name}")
    return algorithm.run(parameters, context, feedback or core.QgsProcessingFeedback(), catchExceptions=False)[0]


def memory_layer(kind, *shapes):
    layer = core.QgsVectorLayer(f"{kind}?crs=EPSG:4326", "scratch", "memory")
    for shape in shapes:
        feature = core.QgsFeature()
        feature.setGeometry(core.QgsGeometry.fromWkt(shape))
        layer.dataProvider().addFeature(feature)
    return project.addMapLayer(layer)


units = project.addMapLayer(core.QgsVectorLayer("data/maine/extended.gpkg"))
land = project.addMapLayer(core.QgsVectorLayer("data/maine/overlay.gpkg"))
road = memory_layer("LineString", "LINESTRING (0.5 0.5, 1.5 0.5)")
assert units.crs().isValid()
# QGIS has found its own PROJ by now. The program would fail if it took this one.
os.environ["PROJ_DATA"] = os.environ["PROJ_LIB"] = "/nowhere"
report = {}

units.selectByIds([1, 2])
selection = core.QgsProcessingFeatureSourceDefinition(units.id(), True)
report["selected"] = execute("clip", INPUT=selection, OVERLAY=land, OUTPUT="selected.gpkg")["ROWS"]
report["memory"] = execute("grid", INPUT=road, CELL_SIZE=1, OUTPUT="memory.gpkg")["ROWS"]

shapes = ["POLYGON ((-69 45, -69 46, -70 45, -69 45))", "POLYGON ((0 0, 1 0, 1 1, 0 0))", "POINT (0 0)"]
Path("mixed.csv").write_text("id,WKT\n" + "".join(f'1,"{shape}"\n' for shape in shapes))
os.system("env -u PROJ_DATA -u PROJ_LIB ogr2ogr -a_srs EPSG:4326 mixed.gpkg mixed.csv")
execute(
    "clip",
    INPUT="mixed.gpkg",
    OVERLAY=land,
    ASSIGN=0,
    OUTPUT=core.QgsProcessingOutputLayerDefinition("shown.gpkg", project),
)
report["loaded"] = {}
for uri, details in context.layersToLoadOnCompletion().items():
    layer = core.QgsProcessingUtils.mapLayerFromString(uri, context)
    assert layer.featureCount() == 1, uri
    report["loaded"][details.name] = []
    if details.postProcessor():
        details.postProcessor().postProcessLayer(layer, context, None)
        report["loaded"][details.name] = [category.value() for category in layer.renderer().categories()]


def result_of(**parameters):
    return core.QgsVectorLayer(execute("grid", OUTPUT="as_shown.gpkg", **parameters)["OUTPUT"])


counties = project.addMapLayer(core.QgsVectorLayer("data/maine/original.gpkg"))
counties.addExpressionField("6", core.QgsField("virtual", QVariant.Int))
join = core.QgsVectorLayerJoinInfo()
join.setJoinLayer(units)
join.setJoinFieldName("name")
join.setTargetFieldName("name")
join.setPrefix("joined_")
counties.addJoin(join)
fields = result_of(INPUT=counties, CELL_SIZE=90).fields().names()
os.system("env -u PROJ_DATA -u PROJ_LIB ogr2ogr two.gpkg data/maine/original.gpkg")
os.system("env -u PROJ_DATA -u PROJ_LIB ogr2ogr -update -nln second -limit 1 two.gpkg data/maine/original.gpkg")
os.system("env -u PROJ_DATA -u PROJ_LIB gdal_create -outsize 1 1 -burn 7 -a_srs EPSG:3857 -a_ullr -72 48 -66 42 r.tif")
raster = project.addMapLayer(core.QgsRasterLayer("r.tif"))
raster.setCrs(units.crs())
report["as_shown"] = {
    "fields": [name for name in ("virtual", "joined_fips") if name in fields],
    "points": result_of(INPUT="mixed.gpkg|layername=mixed|geometrytype=Point", CELL_SIZE=90).featureCount(),
    "second_layer": result_of(INPUT="two.gpkg|layerid=1", CELL_SIZE=90).featureCount(),
    "value": next(result_of(INPUT=counties, RASTER=raster).getFeatures())["r"],
}

os.system("env -u PROJ_DATA -u PROJ_LIB ogr2ogr -update -nln again -limit 2 two.gpkg data/maine/original.gpkg")
report["first_layer"] = [
    result_of(INPUT=uri, CELL_SIZE=90).featureCount() for uri in ("two.gpkg|layerid=0", "two.gpkg")
]

repeated = core.QgsVectorLayer("Point?crs=EPSG:4326&field=fid:integer&field=geom:string", "repeated", "memory")
for _ in range(2):
    feature = core.QgsFeature(repeated.fields())
    feature.setAttributes([7, "text"])
    feature.setGeometry(core.QgsGeometry.fromWkt("POINT (1 1)"))
    repeated.dataProvider().addFeature(feature)
execute("grid", INPUT=project.addMapLayer(repeated), CELL_SIZE=90, OUTPUT="repeated.gpkg")
execute("clip", INPUT=units, OVERLAY=land, CARRY=["fid"], LABEL="fid", ASSIGN=1, OUTPUT="keyed.gpkg")

Path("row.asc").write_text("ncols 4\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\nNODATA_value 0\n0 3 5 9\n")
os.system("env -u PROJ_DATA -u PROJ_LIB gdal_translate -q -a_srs EPSG:4326 -a_scale 0.1 row.asc row.tif")
row = project.addMapLayer(core.QgsRasterLayer("row.tif"))
across = memory_layer("LineString", "LINESTRING (0 0.5, 4 0.5)")
row.dataProvider().setUseSourceNoDataValue(1, False)
above_half = core.QgsRasterRange(0.5, float("nan"), core.QgsRasterRange.BoundsType.Exclusive)
row.dataProvider().setUserNoDataValue(1, [core.QgsRasterRange(0.3, 0.3), above_half])
report["nodata"] = [
    cell["row"] if cell["row"] != core.NULL else None for cell in result_of(INPUT=across, RASTER=row).getFeatures()
]

# The file of `raster` is in Web Mercator, and the others really are. Each must keep its own CRS.
Path("tiles").mkdir()
os.system("env -u PROJ_DATA -u PROJ_LIB gdalwarp -q -s_srs EPSG:4326 -t_srs EPSG:3857 r.tif tiles/a.tif")
mercator = project.addMapLayer(core.QgsRasterLayer("tiles/a.tif"))
inland = memory_layer("Polygon", "POLYGON ((-69 45, -69 46, -70 45, -69 45))")


def means(**parameters):
    table = core.QgsVectorLayer(execute("zonal", INPUT=inland, OUTPUT="means.gpkg", **parameters)["OUTPUT"])
    return {name: round(next(table.getFeatures())[name], 6) for name in table.fields().names() if "mean" in name}


report["assigned_crs"] = [
    means(RASTERS=[raster], TILES="tiles"),
    means(RASTERS=[raster, mercator]),
    means(RASTERS=[raster], WEIGHTS=mercator),
    means(RASTERS=[mercator], WEIGHTS=raster),
]


class CancelOnProgress(core.QgsProcessingFeedback):
    def setProgressText(self, _text):
        self.cancel()


outputs = execute("grid", CancelOnProgress(), INPUT=units, CELL_SIZE=0.0002, OUTPUT="huge.gpkg")
report["cancelled"] = {
    "outputs": outputs,
    "files": [name for name in os.listdir() if "huge" in name or "ogrcut" in name],
}
Path("report.json").write_text(json.dumps(report))
os._exit(0)
