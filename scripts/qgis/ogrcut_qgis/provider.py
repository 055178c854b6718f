"""The plugin, its provider and its one setting."""

from processing.core.ProcessingConfig import ProcessingConfig, Setting
from qgis.core import QgsApplication, QgsProcessingProvider

from .boundaries import Check, Extend, Match, Mosaic, Stitch
from .cells import Polygonize, Rasterize, Tessellate
from .cutting import Clip, CrossingPoints, Flatten, Grid, Overlay, Split, SplitByLength
from .program import SETTING
from .proximity import Buffer, Join
from .publishing import Borders, Change, Dissolve, Labels, Simplify
from .tables import Process, Transfer, Zonal

ALGORITHMS = [
    *(Match, Stitch, Check, Extend, Mosaic),
    *(Clip, Overlay, Flatten, Grid, Split, SplitByLength, CrossingPoints),
    *(Dissolve, Simplify, Borders, Labels, Change),
    *(Buffer, Join, Polygonize, Rasterize, Tessellate),
    *(Zonal, Transfer, Process),
]


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "ogrcut"

    def name(self) -> str:
        return "ogrcut"

    def load(self) -> bool:
        ProcessingConfig.settingIcons[self.name()] = self.icon()
        ProcessingConfig.addSetting(
            Setting(self.name(), SETTING, "The ogrcut program, if not the plugin's own or that on PATH", "")
        )
        ProcessingConfig.readSettings()
        self.refreshAlgorithms()
        return True

    def unload(self) -> None:
        ProcessingConfig.removeSetting(SETTING)

    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())

    def supportsNonFileBasedOutput(self) -> bool:
        return False

    def defaultVectorFileExtension(self, _has_geometry: bool = True) -> str:
        return "gpkg"


class Plugin:
    def initProcessing(self) -> None:
        self.provider = Provider()
        QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        QgsApplication.processingRegistry().removeProvider(self.provider)
