"""Pointing the GDAL that a wheel carries at the wheel's data.

It sets nothing in the environment, which the GDAL of pyogrio or rasterio would heed too. Workers load this file alone.
"""

import os

DATA = os.path.join(os.path.dirname(os.path.abspath(__file__)), "data")
# Where Debian, Fedora and SUSE keep the certificates for HTTPS.
CERTIFICATES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"]


def use_own_data(native_module: str) -> None:
    """It does nothing in an installation that uses the system's GDAL."""
    if not os.path.isdir(DATA):
        return
    import ctypes

    gdal = ctypes.CDLL(native_module)
    # The user's folders may add grids. Our database comes first, as it is of our version.
    folders = [os.path.join(DATA, "proj"), *filter(None, os.environ.get("PROJ_DATA", "").split(os.pathsep))]
    gdal.OSRSetPROJSearchPaths((ctypes.c_char_p * (len(folders) + 1))(*map(os.fsencode, folders), None))
    # The system's plugins would bring the system's GDAL with them.
    options = {"GDAL_DATA": os.path.join(DATA, "gdal"), "GDAL_DRIVER_PATH": "disable"}
    certificates = next(filter(os.path.exists, CERTIFICATES), None)
    if certificates and not {"CURL_CA_BUNDLE", "SSL_CERT_FILE"} & os.environ.keys():
        options["CURL_CA_BUNDLE"] = certificates
    for key, value in options.items():
        gdal.CPLSetConfigOption(key.encode(), os.fsencode(value))
