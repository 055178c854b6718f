"""As `snail.damages`: curves from a hazard's intensity to the share of an asset that is lost."""

from abc import ABC, abstractmethod
from typing import Any

import numpy
import pandas


class DamageCurve(ABC):
    @abstractmethod
    def damage_fraction(self, exposure: Any) -> Any:
        """The damage, from 0 to 1, at each intensity."""


def within_0_and_1(intensity: Any, damage: Any) -> tuple[Any, Any]:
    """The same curve, held level where it would pass a limit. It gains a point at each crossing."""
    for limit in 0, 1:
        beyond = damage - limit
        (before,) = numpy.nonzero(beyond[:-1] * beyond[1:] < 0)
        share = beyond[before] / (beyond[before] - beyond[before + 1])
        crossings = intensity[before] + share * (intensity[before + 1] - intensity[before])
        intensity, damage = numpy.insert(intensity, before + 1, crossings), numpy.insert(damage, before + 1, limit)
    return intensity, damage.clip(0, 1)


def numbers_in(table: pandas.DataFrame, name: str) -> Any:
    if name not in table:
        raise ValueError(f"the curve has no column {name}; it has {', '.join(map(str, table.columns))}")
    numbers = pandas.to_numeric(table[name], errors="coerce").to_numpy("float64", na_value=numpy.nan)
    (wrong,) = numpy.nonzero(~numpy.isfinite(numbers))
    if len(wrong):
        raise ValueError(f"{name} in row {wrong[0] + 1} of the curve is {table[name].iloc[wrong[0]]!r}, not a number")
    return numbers


class PiecewiseLinearDamageCurve(DamageCurve):
    """Straight between the points of a table of `intensity` and `damage`, and level beyond its ends."""

    def __init__(self, curve: pandas.DataFrame) -> None:
        intensity, damage = numbers_in(curve, "intensity"), numbers_in(curve, "damage")
        if not len(curve):
            raise ValueError("the curve has no rows")
        order = numpy.argsort(intensity, kind="stable")
        intensity, damage = within_0_and_1(intensity[order], damage[order])
        self.intensity, self.damage = pandas.Series(intensity, name="intensity"), pandas.Series(damage, name="damage")

    @classmethod
    def _through(cls, intensity: Any, damage: Any) -> "PiecewiseLinearDamageCurve":
        return cls(pandas.DataFrame({"intensity": intensity, "damage": damage}))

    @classmethod
    def from_csv(
        cls,
        fname: Any,
        intensity_col: str = "intensity",
        damage_col: str = "damage_ratio",
        comment: str = "#",
        **kwargs: Any,
    ) -> "PiecewiseLinearDamageCurve":
        """Further keywords go to `pandas.read_csv`."""
        table = pandas.read_csv(fname, comment=comment, **kwargs)
        return cls._of_table(table, intensity_col, damage_col)

    @classmethod
    def from_excel(
        cls,
        fname: Any,
        sheet_name: str | int = 0,
        intensity_col: str = "intensity",
        damage_col: str = "damage_ratio",
        comment: str = "#",
        **kwargs: Any,
    ) -> "PiecewiseLinearDamageCurve":
        """Further keywords go to `pandas.read_excel`."""
        table = pandas.read_excel(fname, sheet_name=sheet_name, comment=comment, **kwargs)
        return cls._of_table(table, intensity_col, damage_col)

    @classmethod
    def _of_table(cls, table: pandas.DataFrame, intensity: str, damage: str) -> "PiecewiseLinearDamageCurve":
        damage = "damage" if damage not in table and "damage" in table else damage
        return cls._through(numbers_in(table, intensity), numbers_in(table, damage))

    @classmethod
    def interpolate(
        cls, a: "PiecewiseLinearDamageCurve", b: "PiecewiseLinearDamageCurve", factor: float
    ) -> "PiecewiseLinearDamageCurve":
        """The curve that lies `factor` of the way from `a` to `b`."""
        points = numpy.union1d(a.intensity, b.intensity)
        return cls._through(points, (1 - factor) * a.damage_fraction(points) + factor * b.damage_fraction(points))

    def damage_fraction(self, exposure: Any) -> Any:
        return numpy.interp(exposure, self.intensity, self.damage)

    def translate_x(self, x: float) -> "PiecewiseLinearDamageCurve":
        return self._through(self.intensity + x, self.damage)

    def translate_y(self, y: float) -> "PiecewiseLinearDamageCurve":
        return self._through(self.intensity, self.damage + y)

    def scale_x(self, x: float) -> "PiecewiseLinearDamageCurve":
        return self._through(self.intensity * x, self.damage)

    def scale_y(self, y: float) -> "PiecewiseLinearDamageCurve":
        return self._through(self.intensity, self.damage * y)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PiecewiseLinearDamageCurve):
            return NotImplemented
        return bool(self.intensity.equals(other.intensity) and self.damage.equals(other.damage))

    def plot(self, ax: Any = None) -> Any:
        """Draws it with matplotlib, and returns the axes."""
        return self.damage.set_axis(self.intensity).plot(ax=ax, ylim=(0, 1), xlabel="Intensity", ylabel="Damage")
