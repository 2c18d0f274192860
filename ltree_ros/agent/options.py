"""How an agent learns. The defaults are meant for every task."""

import re
from collections.abc import Collection
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from ltree_ros.errors import InputError
from ltree_ros.tree import TreeOptions
from ltree_ros.validation import Checked, listed, suggest

# A name, perhaps with an index or a slice, then a relation and a threshold.
EVENT = (
    r"^\s*(\w+)(?:\[(\d+)(?::(\d+))?\])?\s*([<>])\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*$"
)


def _event(text: str) -> str:
    if not re.match(EVENT, text):
        raise ValueError(f"'{text}' is not an event such as 'lidar[4] < 0.5'")
    return text


def split_event(event: str, groups: Collection[str]) -> list[str]:
    """Its group's name, first index, end, relation and threshold."""
    parts = re.split(EVENT, event)[1:-1]
    if (name := parts[0]) not in groups:
        raise InputError(f"predict.events: no stimulus is named '{name}'; {suggest(name, groups)}")
    return parts


class PredictOptions(Checked):
    events: Annotated[
        tuple[Annotated[str, AfterValidator(_event)], ...], BeforeValidator(listed)
    ] = Field(
        default=(), description="What to predict, such as `lidar[4] < 0.5`; none turns this off"
    )
    classes: Annotated[tuple[PositiveInt, ...], BeforeValidator(listed)] = Field(
        default=(),
        description="Equal parts of each number of the response; unset: the first two are halved",
    )
    depth: int = Field(
        default=3, ge=1, le=64, description="Most actions that a question looks ahead"
    )
    span: int = Field(
        default=1, ge=1, le=1000, description="Steps that each of those actions lasts"
    )
    repeat: bool = Field(
        default=True, description="Ask only about keeping to one class of response"
    )


class AgentTreeOptions(TreeOptions):
    """An agent's tree has defaults of its own."""

    smoothing: float | None = Field(  # type: ignore[assignment]
        default=None,
        gt=0,
        description="Variance added to every leaf, scaled units; unset: from the data",
    )
    pruning: float = Field(
        default=0.02,
        ge=0,
        lt=1,
        description="c_β: leaves under this share of the best one are left out",
    )

    def completed(self, **chosen: float) -> TreeOptions:
        """With these in place of whatever the user left unset."""
        return self.model_copy(update=chosen | self.model_dump(exclude_none=True))


def _as_set(tree: Any) -> Any:
    return tree.model_dump(exclude_unset=True) if isinstance(tree, TreeOptions) else tree


class AgentOptions(Checked):
    horizon: float = Field(
        default=25.0, gt=0, description="Steps over which rewards count, at least"
    )
    memory: int = Field(default=30_000, ge=50, le=1_000_000, description="Most steps remembered")
    noise: float = Field(
        default=1.0, ge=0, le=10, description="Scales the exploration that the agent chooses"
    )
    critic: bool = Field(
        default=True, description="Learn from delayed reward; else from immediate reward"
    )
    polish: bool = Field(
        default=True, description="Let the critic look ahead from the tree's response"
    )
    guard_cost: float = Field(
        default=3.0, ge=0, description="Of a guard stop, in spreads of the reward"
    )
    past_stimuli: int = Field(
        default=0, ge=0, le=64, description="Earlier stimuli that join each one"
    )
    past_responses: int = Field(
        default=0, ge=0, le=64, description="Earlier responses that join it"
    )
    first_growth: int = Field(
        default=50, ge=20, description="Decisions to keep before the first tree"
    )
    scaling: bool = Field(
        default=True,
        description="Scale the data; else, without the critic, the tree works in its own units",
    )
    keep: int | None = Field(
        default=None,
        ge=10,
        description="Without the critic: grow from only so many good, surprising decisions",
    )
    tree: Annotated[AgentTreeOptions, BeforeValidator(_as_set)] = AgentTreeOptions.model_construct()
    predict: PredictOptions = PredictOptions.model_construct()

    @property
    def is_scaled(self) -> bool:
        return self.scaling or self.critic

    @model_validator(mode="after")
    def _check(self) -> "AgentOptions":
        if self.keep and self.critic:
            raise ValueError("`keep` needs `critic: false`; the critic learns from every step")
        return self
