# rattler-build build --recipe python/conda -c conda-forge
package:
  name: ogrcut
  version: 0.1.0

source:
  path: ../..

build:
  python:
    version_independent: true
    entry_points:
      - ogrcut = ogrcut.__main__:main
  script:
    # gdal-sys has bindings up to GDAL 3.12, which serve later releases too.
    - export GDAL_HOME="$PREFIX" GDAL_VERSION=3.12.0 SQLITE3_LIB_DIR="$PREFIX/lib"
    - export GEOS_LIB_DIR="$PREFIX/lib" GEOS_VERSION="$("$PREFIX/bin/geos-config" --version)"
    - $PYTHON -m pip install . --no-deps --no-build-isolation

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("rust") }}
    - pkg-config
  host:
    - python >=3.10
    - pip
    - maturin >=1.9.4,<2
    - libgdal-core >=3.12
    - geos
    - libsqlite
  run:
    - python >=3.10

tests:
  - python:
      imports: [ogrcut]
      pip_check: false
  - script:
      - ogrcut match data/maine/original.gpkg data/maine/outline.gpkg fitted.gpkg
    files:
      source: [data/maine/]

about:
  summary: Fits, cuts and overlays vector layers of any size and format, and summarises the rasters under them
  license: MIT
  license_file: LICENSE
