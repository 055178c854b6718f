"""The `ogrcut` command of this package."""

import sys

from . import _native
from ._run import WORKER


def main() -> None:
    _native.main(["ogrcut", *sys.argv[1:]], WORKER)


if __name__ == "__main__":
    main()
