"""Loading a result, and its issues styled by kind."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsCentroidFillSymbolLayer,
    QgsFillSymbol,
    QgsLineSymbol,
    QgsMarkerSymbol,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsRendererCategory,
    QgsSymbol,
    QgsVectorLayer,
    QgsWkbTypes,
)

# The colours of `ogrcut --preview`.
COLOURS = {
    "detached-part": "#e31a1c",
    "micro-polygon": "#ff7f00",
    "clip-empty": "#7b3294",
    "unassigned": "#8c510a",
    "code-mismatch": "#0047ab",
    "code-fallback": "#00a0b0",
    "invalid-geometry": "#e7298a",
    "overlap": "#d7191c",
    "gap": "#0059ff",
    "unmatched-edge": "#ff7f00",
    "area-change": "#6a3d9a",
    "land-gained": "#1a9850",
    "land-lost": "#b35806",
}
OTHER_COLOUR = "#111111"
# A QGIS layer draws one kind of geometry, so mixed issues are loaded once for each that they have.
GEOMETRY_TYPES = {"Polygon": "areas", "LineString": "lines", "Point": "points"}


def uri(dataset: str, layer: str | None) -> str:
    return f"{dataset}|layername={layer}" if layer else dataset


def tell(summary: dict[str, Any], feedback: QgsProcessingFeedback) -> None:
    features, rows = (
        f"{count} {noun}{'' if count == 1 else 's'}"
        for count, noun in [(summary["rows_in"], "feature"), (summary["rows_out"], "row")]
    )
    fates = "{cut} changed, {dropped} dropped, {repaired} repaired".format(**summary)
    feedback.pushInfo(f"{features} in, {rows} out ({fates})")
    for kind, count in summary.get("changes", {}).items():
        feedback.pushInfo(f"changes: {count} {kind}")
    for kind, count in summary["issues"].items():
        feedback.pushInfo(f"issues: {count} {kind}")


def _symbol(layer: QgsVectorLayer, colour: str) -> QgsSymbol:
    if layer.geometryType() == QgsWkbTypes.GeometryType.PolygonGeometry:
        # Most are slivers under a pixel wide, so each gets a ring too.
        ring = QgsCentroidFillSymbolLayer()
        ring.setPointOnSurface(True)
        outline = {"outline_color": colour, "outline_width": "0.6"}
        ring.setSubSymbol(QgsMarkerSymbol.createSimple({"color": "0,0,0,0", "size": "4", **outline}))
        area = QgsFillSymbol.createSimple({"color": colour, "style": "b_diagonal", **outline})
        area.appendSymbolLayer(ring)
        return area
    if layer.geometryType() == QgsWkbTypes.GeometryType.LineGeometry:
        return QgsLineSymbol.createSimple({"color": colour, "width": "0.8"})
    return QgsMarkerSymbol.createSimple({"color": colour, "size": "3"})


class StyleByKind(QgsProcessingLayerPostProcessorInterface):
    def postProcessLayer(self, layer: QgsVectorLayer, _: QgsProcessingContext, __: QgsProcessingFeedback) -> None:
        kinds = sorted(layer.uniqueValues(layer.fields().indexOf("kind")))
        categories = [
            QgsRendererCategory(kind, _symbol(layer, COLOURS.get(kind, OTHER_COLOUR)), kind) for kind in kinds
        ]
        layer.setRenderer(QgsCategorizedSymbolRenderer("kind", categories))
        layer.triggerRepaint()


# QGIS keeps only the C++ half of a post-processor, and calls it after the algorithm is gone.
_post_processors: list[StyleByKind] = []


def load(context: QgsProcessingContext, asked: str, result: str | None, issues: str | None) -> None:
    """If QGIS is to load `asked`, has it load that file's `result` layer, and the issues too."""
    layers = context.layersToLoadOnCompletion()
    if asked not in layers:
        return
    details = layers.pop(asked)
    if result:
        layers[result] = details
    context.setLayersToLoadOnCompletion(layers)
    if issues is None:
        return
    views = {f"{issues}|geometrytype={kind}": f"Issues ({word})" for kind, word in GEOMETRY_TYPES.items()}
    views = {view: name for view, name in views.items() if any(True for _ in QgsVectorLayer(view).getFeatures())}
    for view, name in (views or {issues: "Issues"}).items():
        more = QgsProcessingContext.LayerDetails(name, details.project, "ISSUES")
        more.forceName = True
        _post_processors.append(StyleByKind())
        more.setPostProcessor(_post_processors[-1])
        context.addLayerToLoadOnCompletion(view, more)
