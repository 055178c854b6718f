"""Other tools doing our jobs, file to file, written as a skilled user would write them.

peers.py NAME INPUT OTHER OUTPUT. INPUT and OUTPUT are GeoParquet; OTHER is the overlay,
blade or raster. Each peer imports only what it needs, so its start-up cost is its own.
"""

import sys

JOIN = """
    SELECT a.* EXCLUDE (geometry),
           CASE WHEN ST_Covers(b.geometry, a.geometry) THEN a.geometry
                ELSE ST_Intersection(a.geometry, b.geometry) END AS geometry
    FROM a JOIN b ON ST_Intersects(a.geometry, b.geometry)"""


def duckdb_all(source: str, overlay: str, output: str) -> None:
    import duckdb

    db = duckdb.connect()
    db.sql(f"LOAD spatial; CREATE VIEW a AS FROM '{source}'; CREATE VIEW b AS FROM '{overlay}'")
    db.sql(f"COPY ({JOIN}) TO '{output}'")


def sedona_all(source: str, overlay: str, output: str) -> None:
    import sedona.db

    db = sedona.db.connect()
    db.read_parquet(source).to_view("a")
    db.read_parquet(overlay).to_view("b")
    pieces = "SELECT a.id, ST_Intersection(a.geometry, b.geometry) AS geometry"
    db.sql(f"{pieces} FROM a JOIN b ON ST_Intersects(a.geometry, b.geometry)").to_parquet(output)


def shapely_all(source: str, overlay: str, output: str) -> None:
    """STRtree join, a prepared test that skips what lies inside, GEOS for the rest."""
    import geopandas as gpd
    import shapely

    a, b = gpd.read_parquet(source), gpd.read_parquet(overlay).geometry.to_numpy()
    j, i = shapely.STRtree(a.geometry.to_numpy()).query(b, predicate="intersects")
    shapely.prepare(b)
    out = a.iloc[i]
    pieces = out.geometry.to_numpy().copy()
    cut = ~shapely.contains_properly(b[j], pieces)
    pieces[cut] = shapely.intersection(pieces[cut], b[j][cut])
    out.set_geometry(pieces, crs=a.crs).to_parquet(output)


def shapely_split(source: str, blade: str, output: str) -> None:
    """Node each feature with the blades it meets, then polygonize, as vectra does."""
    import geopandas as gpd
    import shapely

    a, b = gpd.read_parquet(source), gpd.read_parquet(blade).geometry.to_numpy()
    b = shapely.get_parts(shapely.boundary(b) if shapely.get_dimensions(b[0]) == 2 else b)
    tree, pieces = shapely.STRtree(b), []
    rows: list[int] = []
    for row, feature in enumerate(a.geometry.to_numpy()):
        met = b[tree.query(feature, predicate="intersects")]
        if len(met):
            window = feature.envelope.buffer(0.01).bounds
            near = shapely.clip_by_rect(shapely.multilinestrings(met), *window)
        if not len(met):
            parts = shapely.get_parts(feature)
        elif shapely.get_dimensions(feature) == 1:
            parts = shapely.get_parts(feature - near)
        else:
            faces = shapely.get_parts(shapely.polygonize([feature.boundary | near]))
            shapely.prepare(feature)
            parts = faces[shapely.contains(feature, shapely.point_on_surface(faces))]
        rows += [row] * len(parts)
        pieces += list(parts)
    a.iloc[rows].set_geometry(pieces, crs=a.crs).to_parquet(output)


def geos_clean(source: str, _: str, output: str) -> None:
    """The coverage cleaner of GEOS 3.14."""
    import geopandas as gpd
    import shapely

    a = gpd.read_parquet(source)
    a.set_geometry(shapely.coverage_clean(a.geometry.to_numpy(), gap_width=0.01), crs=a.crs).to_parquet(output)


def geopandas_union(source: str, other: str, output: str) -> None:
    import geopandas as gpd

    gpd.read_parquet(source).overlay(gpd.read_parquet(other), "union", keep_geom_type=True).to_parquet(output)


def shapely_partition(source: str, _: str, output: str) -> None:
    """Node all boundaries, polygonize, and give each face to the features that hold it, as vectra does."""
    import geopandas as gpd
    import shapely

    a = gpd.read_parquet(source)
    shapes = a.geometry.to_numpy()
    faces = shapely.get_parts(shapely.polygonize([shapely.node(shapely.geometrycollections(shapely.boundary(shapes)))]))
    row, face = shapely.STRtree(shapely.point_on_surface(faces)).query(shapes, predicate="contains")
    a.iloc[row].assign(piece_id=face).set_geometry(faces[face], crs=a.crs).to_parquet(output)


def exactextract_zonal(source: str, raster: str, output: str) -> None:
    import geopandas as gpd
    import rasterio
    from exactextract import exact_extract

    a = gpd.read_parquet(source)
    with rasterio.open(raster) as grid:
        zones = a if a.crs == grid.crs else a.to_crs(grid.crs)
    a.join(exact_extract(raster, zones, ["sum", "mean", "max"], output="pandas")).to_parquet(output)


def exactextract_weighted(source: str, raster: str, output: str) -> None:
    import geopandas as gpd
    from exactextract import exact_extract

    a = gpd.read_parquet(source)
    sums = exact_extract(raster, a.to_crs(5070), ["weighted_sum"], weights="people_1km.tif", output="pandas")
    a.join(sums).to_parquet(output)


def exactextract_means(source: str, raster: str, output: str) -> None:
    import geopandas as gpd
    from exactextract import exact_extract

    zones = gpd.read_parquet(source)
    means = exact_extract(raster, zones, ["mean"], include_cols="id", strategy="raster-sequential", output="pandas")
    means.melt("id").to_parquet(output)


def shapely_waters(source: str, _: str, output: str) -> None:
    """Twelve nautical miles around Norway, in a projection that suits it: each island's buffer, and their union."""
    import geopandas as gpd
    import shapely

    a = gpd.read_parquet(source).to_crs("+proj=lcc +lat_1=60 +lat_2=69 +lon_0=15 +ellps=WGS84")
    waters = shapely.union_all(shapely.buffer(shapely.get_parts(a.geometry.to_numpy()), 22224))
    a.set_geometry([waters], crs=a.crs).to_crs(4326).to_parquet(output)


def shapely_buffer(source: str, _: str, output: str) -> None:
    """500 m around each feature, in the UTM zone of its middle."""
    import geopandas as gpd
    import pandas as pd

    a = gpd.read_parquet(source)
    zones = 32601 + ((a.bounds.minx + a.bounds.maxx) / 2 + 180) // 6 % 60
    a.set_geometry(
        pd.concat(part.to_crs(int(zone)).buffer(500).to_crs(a.crs) for zone, part in a.groupby(zones))
    ).to_parquet(output)


def shapely_merged(source: str, _: str, output: str) -> None:
    """The land within 800 m of any feature, in the layer's UTM zone."""
    import geopandas as gpd

    a = gpd.read_parquet(source)
    a = a.to_crs(a.estimate_utm_crs())
    gpd.GeoDataFrame(geometry=[a.buffer(800).union_all()], crs=a.crs).to_crs(4326).to_parquet(output)


def geopandas_nearest(source: str, other: str, output: str) -> None:
    """In an equal-area plane of the USA, whose distances are off by up to 2%."""
    import geopandas as gpd

    a, b = gpd.read_parquet(source), gpd.read_parquet(other).cx[-130:-60, 20:55]
    a.to_crs(5070).sjoin_nearest(b.to_crs(5070), distance_col="distance_m").set_geometry(a.geometry).to_parquet(output)


def sedona_count(source: str, other: str, output: str) -> None:
    import sedona.db

    db = sedona.db.connect()
    db.read_parquet(source).to_view("a")
    db.read_parquet(other).to_view("b")
    counts = "SELECT a.fips, count(*) AS count FROM a JOIN b ON ST_Intersects(a.geometry, b.geometry) GROUP BY a.fips"
    db.sql(f"SELECT a.*, c.count FROM a LEFT JOIN ({counts}) c ON a.fips = c.fips").to_parquet(output)


def gdal_polygonize(source: str, _: str, output: str) -> None:
    """A recent GDAL's polygonizer, through rasterio."""
    import geopandas as gpd
    import numpy as np
    import rasterio
    import rasterio.features
    import shapely

    with rasterio.open(source) as grid:
        patches = rasterio.features.shapes(grid.read(1), transform=grid.transform)
        shapes, values = [], []
        for patch, value in patches:
            shell, *holes = map(np.array, patch["coordinates"])
            shapes.append(shapely.Polygon(shell, holes))
            values.append(value)
        gpd.GeoDataFrame({"value": values}, geometry=shapes, crs=grid.crs).to_parquet(output)


def gdal_rasterize(source: str, _: str, output: str) -> None:
    """A recent GDAL burns `people` into cells of 5 m, in memory, through rasterio."""
    import geopandas as gpd
    import rasterio
    import rasterio.features

    a, side = gpd.read_parquet(source), 14_004
    place = rasterio.Affine(5, 0, 464_990, 0, -5, 4_535_010)
    cells = rasterio.features.rasterize(
        zip(a.geometry, a.people), (side, side), fill=255, transform=place, dtype="uint8"
    )
    layout = {"tiled": True, "compress": "deflate", "num_threads": "all_cpus", "nodata": 255}
    with rasterio.open(
        output, "w", "GTiff", height=side, width=side, count=1, dtype="uint8", crs=a.crs, transform=place, **layout
    ) as out:
        out.write(cells, 1)


def gdal_copy(source: str, _: str, output: str) -> None:
    """No geometry work: a recent GDAL copies a file by its Arrow path, and indexes it if it is a GeoPackage."""
    import pyogrio

    with pyogrio.open_arrow(source) as (meta, reader):
        name = meta["geometry_name"] or "wkb_geometry"
        pyogrio.write_arrow(reader, output, geometry_name=name, geometry_type=meta["geometry_type"], crs=meta["crs"])


def rewrite(source: str, _: str, output: str) -> None:
    """No geometry work at all: read a finished result and write it again. The I/O floor."""
    import pyarrow.parquet as pq

    codec = pq.ParquetFile(source).metadata.row_group(0).column(0).compression
    pq.write_table(pq.read_table(source), output, compression=codec.replace("UNCOMPRESSED", "NONE"))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
