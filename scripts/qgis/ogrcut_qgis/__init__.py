"""A QGIS Processing provider for ogrcut."""

from .provider import Plugin


def classFactory(_interface: object) -> Plugin:
    return Plugin()
