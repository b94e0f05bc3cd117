"""The terms of an objective, as a recipe spells them."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from polyrl_hf.options.generators import Names
from polyrl_hf.options.recipes import Settings


class Term(Settings):
    """A term measures a value and adds to the reward.

    Without `min` or `max`, it adds `weight` times the transformed value. With either, it is a constraint: inside the
    range it adds nothing, and outside it subtracts `weight` times tanh(distance / `scale`), plus half if firm.
    """

    name: str | None = None
    """Its column in candidates.csv."""
    weight: float = 1.0
    min: float | None = None
    max: float | None = None
    firm: bool = True
    """A polymer that misses a firm constraint is flagged. Otherwise the range is only a preference."""
    scale: PositiveFloat | None = None
    """The distance that counts as a large miss, or the width of the sigmoid."""
    transform: Literal["linear", "log10", "sigmoid"] = "linear"
    centre: float = 0.0
    """Where the sigmoid is a half."""

    @property
    def is_firm(self) -> bool:
        return self.is_constraint and self.firm

    @property
    def is_constraint(self) -> bool:
        return self.min is not None or self.max is not None

    @property
    def range(self) -> tuple[float, float]:
        return -math.inf if self.min is None else self.min, math.inf if self.max is None else self.max

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.range[0] > self.range[1]:
            raise ValueError(f"min {self.min:g} is above max {self.max:g}, so nothing can meet it.")
        if self.is_constraint and self.weight <= 0:
            raise ValueError("a constraint's weight must be above 0.")
        return self


class Predicted(Term):
    predictor: Any = None
    """By default, the run's."""
    caution: Annotated[float, Field(ge=0)] = 0.0
    """Standard errors by which to assume the worse."""


class Bound(Predicted):
    """The score: 2 plus the height above an upper bound, in log10 selectivity."""

    type: Literal["bound"] = "bound"
    pair: str | None = None
    year: int | None = None
    caution: Annotated[float, Field(ge=0)] = 1.0


class Permeability(Predicted):
    """In Barrer."""

    type: Literal["permeability"] = "permeability"
    gas: str
    transform: Literal["linear", "log10", "sigmoid"] = "log10"


class Selectivity(Predicted):
    type: Literal["selectivity"] = "selectivity"
    pair: str | None = None
    transform: Literal["linear", "log10", "sigmoid"] = "log10"


class Property(Predicted):
    """Any target of a fitted predictor."""

    type: Literal["property"] = "property"
    target: str


class Accessibility(Term):
    """The SA score, from 1 (easy) to 10."""

    type: Literal["sa"] = "sa"
    max: float | None = 6.0
    scale: PositiveFloat | None = 2.0


class Size(Term):
    """Heavy atoms in the shortest repeat."""

    type: Literal["size"] = "size"


class Similarity(Term):
    """Tanimoto similarity to a lead."""

    type: Literal["similarity"] = "similarity"
    lead: str


class Function(Term):
    """Your own function, as FILE.py:FUNCTION or a callable."""

    type: Literal["function"] = "function"
    function: Any


class Check(Term):
    """Its value is 1 if the polymer passes. Otherwise it is 0, and `weight` is subtracted."""

    min: float | None = 1.0


class Elements(Check):
    type: Literal["elements"] = "elements"
    allowed: Names


class Substructure(Check):
    type: Literal["substructure"] = "substructure"
    smarts: str
    forbid: bool = False


class Backbone(Check):
    """The polymer is this one with side groups added."""

    type: Literal["backbone"] = "backbone"
    psmiles: str


class Topology(Check):
    type: Literal["topology"] = "topology"
    only: Literal["linear", "ladder"]


class Route(Check):
    """A template leads back to monomers."""

    type: Literal["route"] = "route"


class Symmetric(Check):
    """It has a route, and each monomer with two reactive sites is the same from both."""

    type: Literal["symmetric"] = "symmetric"


class Stable(Check):
    """No reactive or unstable group."""

    type: Literal["stable"] = "stable"


class Diversity(Settings):
    """Subtracts `weight` times log2(1 + rivals).

    A rival is an earlier polymer with the same scaffold or this `similarity`, which beats it or comes within `margin`.
    A near copy counts as 15. A polymer that the predictor was trained on is no discovery, and counts as having 63.
    """

    type: Literal["diversity"] = "diversity"
    weight: PositiveFloat = 0.1
    similarity: Annotated[float, Field(gt=0, le=1)] = 0.55
    margin: Annotated[float, Field(ge=0)] = 0.03


AnyTerm = Annotated[
    Bound | Permeability | Selectivity | Property | Accessibility | Size | Similarity | Function
    | Elements | Substructure | Backbone | Topology | Route | Symmetric | Stable | Diversity,
    Field(discriminator="type"),
]  # fmt: skip
