"""Recipes: everything that defines one trainable model, read from TOML."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import tomli
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)
from pydantic import ValidationError as Invalid

from salient_sdk.decoding.descriptors import CUES
from salient_sdk.errors import SalientError
from salient_sdk.thresholds import Thresholds

RECIPES = Path(__file__).parent / "recipes"


class Section(BaseModel):
    """A misspelt key is an error, not a silently ignored setting."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class TrunkRecipe(Section):
    """The pretrained network under the heads. "vgg16" makes the whole network He and Pugeault's.

    Attributes:
        decoder_layers, dinov2: For "detr".
        resnet, candidates: For "mask_rcnn": its depth, and how many regions its box head reads.
        frozen_stages: For "mobilenet": how many of its seven stages never learn.
        weights: For all but "detr": a hub repository or a safetensors file of the ImageNet classifier.
    """

    kind: Literal["detr", "mask_rcnn", "mobilenet", "vgg16"] = "detr"
    proposals: int = Field(default=20, ge=1, le=512)
    decoder_layers: int = Field(default=6, ge=1, le=6)
    dinov2: bool = False
    resnet: Literal[18, 34, 50, 101] = 101
    candidates: int = Field(default=256, ge=1, le=1000)
    frozen_stages: int = Field(default=2, ge=0, le=7)
    weights: str = ""


class HeadsRecipe(Section):
    """Widths and switches of the heads that see pixels.

    Attributes:
        proposals: How many objects of any class the dense head adds to the trunk's. 0 leaves it out.
        faces: Whether that head finds faces too.
        masks: "filters" replaces RoIAlign, SIEM, the pixel stream and CSA with much lighter heads.
    """

    deep_width: PositiveInt = 128
    width: PositiveInt = 64
    fine_width: PositiveInt = 16
    mask_width: PositiveInt = 32
    object_width: PositiveInt = 128
    object_grid: Literal[1, 2, 7] = 2
    dropout: float = Field(default=0.05, ge=0, lt=1)
    proposals: int = Field(default=0, ge=0, le=64)
    faces: bool = False
    masks: Literal["regions", "filters"] = "regions"
    context_decoder: bool = True
    siem: bool = True
    sscr: bool = True
    cit: bool = True
    pixel_stream: bool = True
    csa: bool = True
    things: bool = True
    stuff: bool = True
    saliency: bool = True
    attention: bool = True
    levels: int = Field(default=3, ge=2, le=255)
    upsampling: Literal["unpooling", "deconvolution"] = "unpooling"


class RankerRecipe(Section):
    """The rank network and its training, which follows that of the heads.

    Few images have fixation order, so it only corrects the mean of the cues named in `prior`, and `shrinkage` is
    the cost of a correction's square. A box suits DETR's objects; among objects of any class, a mask is better.
    The main network never sees the `held_out` share of the images with fixations, so this one learns from gaze
    that was predicted, not remembered. Without any, it learns from all of them, with `gaze_noise` added.
    """

    enabled: bool = True
    objective: Literal["listmle", "classification"] = "listmle"
    ranks: PositiveInt = 5
    width: int = Field(default=32, ge=4, multiple_of=4)
    spatial_widths: tuple[PositiveInt, PositiveInt, PositiveInt] = (8, 8, 16)
    sam: bool = True
    smm: bool = True
    dropout: float = Field(default=0.6, ge=0, lt=1)
    prior: tuple[str, ...] = Field(default=("early gaze in the box, less smaller boxes",), min_length=1)
    held_out: float = Field(default=0, ge=0, lt=1)
    gaze_noise: NonNegativeFloat = 0.15
    shrinkage: NonNegativeFloat = 3.0
    epochs: PositiveInt = 8
    learning_rate: PositiveFloat = 5e-3
    weight_decay: NonNegativeFloat = 0.1

    @field_validator("prior")
    @classmethod
    def _names_cues(cls, prior: tuple[str, ...]) -> tuple[str, ...]:
        if not set(prior) <= set(CUES):
            raise ValueError(f"choose among {', '.join(map(repr, CUES))}")
        return prior


class Mix(Section):
    """How often each kind of image is drawn. Kinds that the data lacks are left out.

    `unlabelled` photos need a teacher. `empty` pictures and shots of `products` are made up in place of that share
    of the images, and a line of `text` is written on that share of those without gaze. Objects from the others are
    `pasted` on that share of those that have only objects for labels.
    """

    salient: NonNegativeFloat = 0.6
    objects: NonNegativeFloat = 0.21
    gaze: NonNegativeFloat = 0.17
    unlabelled: NonNegativeFloat = 0.2
    empty: NonNegativeFloat = 0.02
    products: NonNegativeFloat = 0.0
    text: NonNegativeFloat = 0.0
    pasted: NonNegativeFloat = 0.0


class Schedule(Section):
    """Warm-up with the trunk frozen for `steps`, then `finetune_steps` with everything free.

    A GPU trains in bfloat16 if it can. `cpu_bfloat16` pays only on a processor with AVX-512 BF16 or AMX.
    Training takes at most `proposals` of the trunk's: the less confident ones seldom match a label. It adds
    `drawn` ones from inside labelled objects to the dense head's. With a `trunk_share`, the trunk is never
    frozen, and learns at that share of the heads' rate. The input grows from the share `first_pixels` of its area,
    since small images teach more for their time.
    """

    seed: NonNegativeInt = 0
    steps: PositiveInt = 4000
    batch_size: PositiveInt = 16
    proposals: PositiveInt = 512
    drawn: PositiveInt = 6
    optimizer: Literal["muon", "adamw", "sgd"] = "muon"
    learning_rate: PositiveFloat = 7e-3
    weight_decay: NonNegativeFloat = 0.05
    trunk_share: NonNegativeFloat = 0.0
    first_pixels: float = Field(default=1, gt=0, le=1)
    clip_norm: PositiveFloat = 5.0
    finetune_steps: NonNegativeInt = 0
    finetune_learning_rate: PositiveFloat = 1e-4
    trunk_learning_rate: PositiveFloat = 1e-5
    cpu_bfloat16: bool = False
    checkpoint_seconds: NonNegativeFloat = 60
    mix: Mix = Mix()

    @property
    def tunes_trunk(self) -> bool:
        return bool(self.finetune_steps or self.trunk_share)


class Recipe(Section):
    """One network, which becomes one preset of a bundle. `pixels` is the size of its input.

    `precision` is the preset's default on a CPU. It and `decoding` go to the bundle's manifest.
    """

    preset: str = Field(default="balanced", pattern=r"^[a-z0-9][a-z0-9_-]*$")
    pixels: int = Field(default=512 * 384, ge=64 * 64)
    precision: Literal["int8", "fp32"] = "int8"
    decoding: Thresholds = Thresholds()
    trunk: TrunkRecipe = TrunkRecipe()
    heads: HeadsRecipe = HeadsRecipe()
    ranker: RankerRecipe = RankerRecipe()
    schedule: Schedule = Schedule()

    @model_validator(mode="after")
    def _has_proposals(self) -> Recipe:
        if not self.heads.proposals and (self.trunk.kind == "mobilenet" or self.heads.faces):
            raise ValueError("faces and the mobilenet trunk need the dense head: set heads.proposals")
        return self

    def lasting(self, steps: int) -> Recipe:
        """A copy that trains for `steps` in all, shared among its two phases as before."""
        first, second = self.schedule.steps, self.schedule.finetune_steps
        tuning = min(math.ceil(steps * second / (first + second)), steps - 1)
        return self.changed({"schedule": {"steps": steps - tuning, "finetune_steps": tuning}})

    def changed(self, changes: dict[str, Any]) -> Recipe:
        """A copy with nested `changes` laid over it."""
        try:
            return Recipe.model_validate(_merge(self.model_dump(), changes))
        except Invalid as error:
            faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise SalientError(f"The recipe is not valid. {faults}") from error


def recipe_names() -> list[str]:
    """The recipes that ship with the package."""
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def load_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe:
    """Reads a shipped recipe, a TOML file or a run's recipe.json, then applies TOML lines such as `heads.sscr=false`.

    A file whose `base` names a shipped recipe starts from that one.
    """
    path = RECIPES / f"{name}.toml" if name in recipe_names() else Path(name)
    if not path.is_file():
        raise SalientError(f"No recipe {name!r}: give a TOML file or one of {', '.join(recipe_names())}.")
    values = _parse(path.read_text(encoding="utf-8-sig", errors="replace"), str(path))
    base = values.pop("base", None)
    if base is not None and base not in recipe_names():
        raise SalientError(f"{path}: base must be one of {', '.join(recipe_names())}, not {base!r}.")
    recipe = (load_recipe(base) if base else Recipe()).changed(values)
    for line in overrides:
        recipe = recipe.changed(_parse(line, f"{line!r} (text needs quotes, as in TOML)"))
    return recipe


def _parse(text: str, origin: str) -> dict[str, Any]:
    try:
        return json.loads(text) if origin.endswith(".json") else tomli.loads(text)
    except ValueError as error:
        raise SalientError(f"Cannot read {origin}: {error}") from error


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if nested else value
    return merged
