"""What a driver's expression tells of its pace. The expression is only parsed, never run."""

import ast
import math
from collections.abc import Iterator
from typing import Any, NamedTuple


class _Line(NamedTuple):
    """`slope * frame + offset`."""

    slope: float
    offset: float

    def times(self, factor: float) -> "_Line":
        return _Line(self.slope * factor, self.offset * factor)


class Expression:
    def __init__(self, driver: Any) -> None:
        self._names = {"frame": _Line(1, 0), "pi": _Line(0, math.pi)}
        for variable in driver.variables:
            self._names.pop(variable.name, None)
            if variable.targets[0].data_path == "frame_current":
                self._names[variable.name] = _Line(1, 0)
        try:
            text = driver.expression.strip() if driver.type == "SCRIPTED" else "0"
            self._tree = ast.parse(text, mode="eval").body
        except SyntaxError:
            self._tree = ast.Constant(0)

    @property
    def slope(self) -> float:
        """What it gains on each frame; 0 unless that is always the same."""
        line = self._line(self._tree)
        return line.slope if line else 0.0

    def periods(self) -> Iterator[float]:
        """In frames, of its waves and remainders."""
        for node in ast.walk(self._tree):
            match node:
                case ast.Call(ast.Name("sin" | "cos"), [argument]):
                    running, lap = self._line(argument), self._line(ast.Constant(math.tau))
                case ast.Call(ast.Name("fmod"), [left, right]) | ast.BinOp(left, ast.Mod(), right):
                    running, lap = self._line(left), self._line(right)
                case _:
                    continue
            if running and running.slope and lap and lap.offset and not lap.slope:
                yield abs(lap.offset / running.slope)

    def _line(self, node: ast.expr) -> _Line | None:
        match node:
            case ast.Constant(int(number) | float(number)):
                return _Line(0, number)
            case ast.Name(name):
                return self._names.get(name)
            case ast.UnaryOp(ast.USub(), operand) if inner := self._line(operand):
                return inner.times(-1)
            case ast.Call(ast.Name("radians"), [argument]) if inner := self._line(argument):
                return inner.times(math.pi / 180)
            case ast.BinOp(left, operator, right):
                first, second = self._line(left), self._line(right)
                return _combined(first, operator, second) if first and second else None
        return None


def _combined(first: _Line, operator: ast.operator, second: _Line) -> _Line | None:
    match operator:
        case ast.Add():
            return _Line(first.slope + second.slope, first.offset + second.offset)
        case ast.Sub():
            return _Line(first.slope - second.slope, first.offset - second.offset)
        case ast.Mult() if not first.slope:
            return second.times(first.offset)
        case ast.Mult() if not second.slope:
            return first.times(second.offset)
        case ast.Div() if second.offset and not second.slope:
            return first.times(1 / second.offset)
    return None
