"""A folder of GeoParquet on an S3-compatible server, which the tests start on loopback."""

import io
import json
import os
import threading
from pathlib import Path
from urllib.parse import parse_qs, urlencode

import boto3
import geopandas as gpd
import pytest
import shapely
from conftest import run
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

KEY, SECRET, TOKEN = "AKIAMADEUPFORTESTS00", "made-up-secret-of-the-tests", "made-up-token-of-the-tests"
KEYS_IN_A_PAGE = 2
AREA = "POLYGON ((0 0, 99 0, 99 1, 0 1, 0 0))"
FILES = [(region, number) for region in ("north", "south") for number in range(5)]


class Store:
    """moto's server, with short pages in its listings, and with keys that it refuses."""

    def __init__(self):
        self.moto = DomainDispatcherApplication(create_backend_app)
        self.later_pages = 0
        self.signers = set()
        self.refused = None

    def __call__(self, request, respond):
        signature = request.get("HTTP_AUTHORIZATION", "")
        self.signers.add(KEY in signature and request.get("HTTP_X_AMZ_SECURITY_TOKEN") == TOKEN)
        if self.refused and self.refused in request["PATH_INFO"]:
            respond("403 Forbidden", [("Content-Type", "application/xml")])
            # As Amazon does, it says back what it was sent.
            said = f"<AWSAccessKeyId>{KEY}</AWSAccessKeyId><CanonicalRequest>{TOKEN}</CanonicalRequest>"
            return [f"<Error><Code>SignatureDoesNotMatch</Code><Message>Refused</Message>{said}</Error>".encode()]
        query = parse_qs(request["QUERY_STRING"], keep_blank_values=True)
        if "prefix" in query:
            self.later_pages += bool({"marker", "continuation-token"} & query.keys())
            request["QUERY_STRING"] = urlencode({**query, "max-keys": KEYS_IN_A_PAGE}, doseq=True)
        return self.moto(request, respond)


def content(region, number):
    x = 10 * FILES.index((region, number))
    file = io.BytesIO()
    gpd.GeoDataFrame({"id": [x, x + 1]}, geometry=[shapely.box(x, 0, x + 1, 2)] * 2, crs=3857).to_parquet(file)
    return file.getvalue()


@pytest.fixture
def store():
    store = Store()
    server = make_server("127.0.0.1", 0, store, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"127.0.0.1:{server.port}"
    keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET, "aws_session_token": TOKEN}
    client = boto3.client("s3", "us-east-1", endpoint_url=f"http://{address}", **keys)
    client.create_bucket(Bucket="lake")
    for region, number in FILES:
        # As in Overture's folders, some names do not say what the file is.
        name = f"part-{number}" + (".parquet" if number % 2 else "")
        client.put_object(Bucket="lake", Key=f"buildings/region={region}/{name}", Body=content(region, number))
    client.put_object(Bucket="lake", Key="buildings/_SUCCESS", Body=b"")
    store.settings = {
        "AWS_S3_ENDPOINT": address,
        "AWS_HTTPS": "NO",
        "AWS_VIRTUAL_HOSTING": "FALSE",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "CPL_AWS_AUTODETECT_EC2": "NO",
    }
    store.keys = {name.upper(): value for name, value in keys.items()}
    yield store
    server.shutdown()


def clip(store, source, *flags, status=0, keys_as_flags=False):
    """What it says, once it is known that no credential is in that or in any file that it wrote."""
    environment = {"PATH": os.environ["PATH"], "HOME": os.getcwd(), **store.settings}
    environment |= {} if keys_as_flags else store.keys
    flags += tuple(f"--config={name}={value}" for name, value in store.keys.items() if keys_as_flags)
    said = run(
        "ogrcut", "clip", source, AREA, "out.gpkg", "--json", *flags, env=environment, status=status, timeout=120
    )
    files = [Path(folder, name) for folder, _, names in os.walk(".") for name in names]
    for text in said.encode(), *(file.read_bytes() for file in files):
        assert not any(secret.encode() in text for secret in (KEY, SECRET, TOKEN)), said
    return said


@pytest.mark.parametrize("source", ["/vsis3/lake/buildings", "s3://lake/buildings/", "s3://lake/buildings/*/part-*"])
def test_a_folder_is_one_layer(store, source):
    clip(store, source)
    rows = gpd.read_file("out.gpkg")
    assert list(rows.id) == [10 * file + row for file in range(10) for row in range(2)] and set(rows.area) == {1}
    assert list(rows.region) == ["north"] * 10 + ["south"] * 10
    assert store.later_pages >= 2 and store.signers == {True}


def test_keys_given_as_flags_reach_no_work_folder(store):
    flags = "--assign=one", "--isolate", "--debug", "--tmp-dir=work", "--where=region = 'south'"
    said = clip(store, "s3://lake/buildings", *flags, keys_as_flags=True)
    summary = json.loads(next(line for line in said.splitlines() if line.startswith("{")))
    assert summary["rows_out"] == 10 and os.listdir(summary["work_folder"])


@pytest.mark.parametrize("refused", ["/lake", "south/part-3", "south/part-2"])
def test_a_refusal_fails_the_run_and_shows_no_key(store, refused):
    store.refused = refused
    assert "lake/buildings" in clip(store, "s3://lake/buildings", status=1)
    assert not Path("out.gpkg").exists()
