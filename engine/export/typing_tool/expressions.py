"""Array expressions that are both spreadsheet formulas and their values on N sample rows.

One piece of code therefore writes a formula and measures it. Only functions of Excel 2007 are used.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from engine.core.arrays import FloatArray

# Stands for the number of the sheet row that holds the formula.
ROW_PLACEHOLDER = "{row}"

type Operand = Expression | float


@dataclass(frozen=True, eq=False)
class Expression:
    formula: str
    values: FloatArray  # N × height × width; N is 1 for a constant

    __array_ufunc__ = None  # makes a NumPy scalar defer to the reflected operators

    @property
    def width(self) -> int:
        return self.values.shape[2]

    def __add__(self, other: Operand) -> Expression:
        return _apply("({}+{})", np.add, self, other)

    def __sub__(self, other: Operand) -> Expression:
        return _apply("({}-{})", np.subtract, self, other)

    def __rsub__(self, other: Operand) -> Expression:
        return _apply("({}-{})", np.subtract, other, self)

    def __mul__(self, other: Operand) -> Expression:
        return _apply("({}*{})", np.multiply, self, other)

    def __truediv__(self, other: Operand) -> Expression:
        return _apply("({}/{})", np.divide, self, other)

    def __pow__(self, other: Operand) -> Expression:
        return _apply("({}^{})", np.power, self, other)

    def __matmul__(self, other: Expression) -> Expression:
        return _apply("MMULT({},{})", _multiply_matrices, self, other)

    # A comparison is made a number, since Excel's SUM skips booleans and its MMULT rejects them.
    def __gt__(self, other: Operand) -> Expression:
        return _apply("(1*({}>{}))", np.greater, self, other)

    def __lt__(self, other: Operand) -> Expression:
        return _apply("(1*({}<{}))", np.less, self, other)

    def equals(self, other: Operand) -> Expression:
        return _apply("(1*({}={}))", np.equal, self, other)

    def log(self) -> Expression:
        return _apply("LN({})", np.log, self)

    def exp(self) -> Expression:
        return _apply("EXP({})", np.exp, self)

    def gammaln(self) -> Expression:
        return _apply("GAMMALN({})", gammaln, self)

    def abs(self) -> Expression:
        return _apply("ABS({})", np.abs, self)

    def round(self) -> Expression:
        return _apply("ROUND({},0)", np.round, self)

    def sum(self) -> Expression:
        return _apply("SUM({})", lambda values: values.sum(axis=(1, 2), keepdims=True), self)

    def max(self) -> Expression:
        return _apply("MAX({})", lambda values: values.max(axis=(1, 2), keepdims=True), self)

    def min(self) -> Expression:
        return _apply("MIN({})", lambda values: values.min(axis=(1, 2), keepdims=True), self)

    def argmax(self) -> Expression:
        """Return the zero-based index of the first maximum of a row vector."""
        template = "(MATCH(MAX({0}),{0},0)-1)"
        return _apply(template, lambda values: values.argmax(axis=2, keepdims=True), self)

    def transpose(self) -> Expression:
        return _apply("TRANSPOSE({})", np.matrix_transpose, self)

    def invert(self) -> Expression:
        return _apply("MINVERSE({})", np.linalg.inv, self)

    def determinant(self) -> Expression:
        return _apply("MDETERM({})", lambda values: np.linalg.det(values)[:, None, None], self)


def select(condition: Expression, true_value: Operand, false_value: Operand) -> Expression:
    return _apply("IF({},{},{})", np.where, condition, true_value, false_value)


def compute_maximum(first: Expression, second: Operand) -> Expression:
    """Return the elementwise maximum. MAX would reduce both arrays to one number."""
    return select(first > second, first, second)


def convert_operand(operand: Operand) -> Expression:
    if isinstance(operand, Expression):
        return operand
    literal = f"{operand:.15G}"
    return Expression(
        f"({literal})" if operand < 0 else literal, np.full((1, 1, 1), operand, float)
    )


def _multiply_matrices(left: FloatArray, right: FloatArray) -> FloatArray:
    if len(right) == 1 and left.shape[1] == 1:  # one product is faster than one for each row
        return (left[:, 0] @ right[0])[:, None]
    return left @ right


def _apply(template: str, function: Callable[..., object], *operands: Operand) -> Expression:
    expressions = list(map(convert_operand, operands))
    with np.errstate(all="ignore"):  # the branch that IF does not select may be undefined
        values = np.asarray(function(*(each.values for each in expressions)), float)
    return Expression(template.format(*(each.formula for each in expressions)), values)
