"""A worker of `clip`. It is run by its path and loads only the native module, so it needs nothing of its parent's."""

import importlib
import os
import sys

if __name__ == "__main__":
    package = os.path.dirname(__file__)
    sys.path.append(package)
    # In a wheel for Windows, the package's first lines would name this folder of libraries.
    if sys.platform == "win32" and os.path.isdir(f"{package}.libs"):
        os.add_dll_directory(f"{package}.libs")
    native = importlib.import_module("_native")
    native.use_bundled_data(os.path.join(package, "data"))
    native.main(sys.argv, [])
