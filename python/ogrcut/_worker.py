"""A worker of `clip`. It is run by its path and loads only the native module, so it needs nothing of its parent's."""

import importlib
import os
import sys

if __name__ == "__main__":
    sys.path.append(os.path.dirname(__file__))
    native = importlib.import_module("_native")
    importlib.import_module("_bundled").use_own_data(native.__file__)
    native.main(sys.argv, [])
