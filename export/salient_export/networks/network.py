"""One trunk, one pass, every head."""

from __future__ import annotations

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from salient_export.classes import LABELS, STUFF_CLASSES, THING_LABELS
from salient_export.networks.base import BaseNetwork
from salient_export.networks.context_decoder import ContextDecoder
from salient_export.networks.contextual_saliency_aggregation import ContextualSaliencyAggregation
from salient_export.networks.detr_trunk import DetrTrunk
from salient_export.networks.gaze_head import Gaze, GazeHead
from salient_export.networks.layers import Normalise, upsample
from salient_export.networks.mask_head import ROI_SIZE, MaskHead, Masks, with_margin
from salient_export.networks.mask_rcnn_trunk import MaskRcnnTrunk
from salient_export.networks.pixel_stream import PixelStream
from salient_export.networks.pyramid import Pyramid
from salient_export.networks.roi_align import multi_level_roi_align
from salient_export.networks.salient_instance_network import SalientInstanceNetwork
from salient_export.networks.scene_context_refinement import SemanticSceneContextRefinement
from salient_export.networks.trunk import Detections, Trunk, TrunkOutput
from salient_export.recipe import Recipe
from salient_sdk.store import hub

SHARPNESS = 1.5
"""Scales the salient logits after training, which leaves a haze around objects. Chosen by S-measure on train."""


@dataclass
class Outputs:
    """Everything that losses and export read. Maps and scores are logits.

    Attributes:
        regions: (B, M, 4), the proposals' boxes with the margin that their masks may use.
        salience, presence: (B, M).
        features: The scene context at stride 16, for the rank network.
        saliency: (B, 1, H/2, W/2).
        side_outputs: Earlier estimates of the salient foreground, each (B, 1, H/4, W/4).
        context: "things" and "stuff", (B, classes, H/8, W/8).
    """

    proposals: TrunkOutput
    regions: Tensor
    masks: Masks
    salience: Tensor
    presence: Tensor
    features: Tensor
    saliency: Tensor | None = None
    side_outputs: list[Tensor] = field(default_factory=list)
    gaze: Gaze | None = None
    context: dict[str, Tensor] = field(default_factory=dict)


class Network(BaseNetwork):
    """`predict` gives all that training needs; `forward` gives the exported graph's outputs by name."""

    labels, thing_labels = LABELS, THING_LABELS

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        heads = recipe.heads
        self.proposals = recipe.trunk.proposals
        self.training_proposals = min(self.proposals, recipe.schedule.proposals)
        self.normalise = Normalise()
        self.trunk: Trunk = (DetrTrunk if recipe.trunk.kind == "detr" else MaskRcnnTrunk)(recipe.trunk)
        self.pyramid = Pyramid(self.trunk.channels, heads)
        self.context_decoder = ContextDecoder(heads.width)
        classes = {"things": len(THING_LABELS) * heads.things, "stuff": STUFF_CLASSES * heads.stuff}
        self.context_heads = nn.ModuleDict({k: nn.Conv2d(heads.width, n, 1) for k, n in classes.items() if n})
        self.sscr = SemanticSceneContextRefinement(heads.width) if heads.sscr else None
        self.mask_head = MaskHead(self.trunk.embedding_width, heads)
        self.instance_network = SalientInstanceNetwork(self.trunk.embedding_width, heads)
        self.has_saliency = heads.saliency
        pixels = heads.saliency and heads.pixel_stream
        self.pixel_stream = PixelStream(heads.width, heads.fine_width) if pixels else None
        self.csa = (
            ContextualSaliencyAggregation(heads.width, heads.fine_width) if pixels and heads.csa else None
        )
        self.gaze_head = GazeHead(heads) if heads.attention else None

    def hub_files(self) -> dict[str, hub.HubFile]:
        return {f"trunk.{name}": file for name, file in self.trunk.hub_files.items()}

    def pretrained(self) -> list[str]:
        return [f"trunk.{name}" for name in self.trunk.pretrained]

    def predict(self, image: Tensor, labels: Detections | None = None) -> Outputs:
        """Takes RGB uint8 (B, H, W, 3), with sides that are multiples of 32."""
        proposals = self.trunk(
            self.normalise(image), self.training_proposals if self.training else self.proposals, labels
        )
        detail, *levels = self.pyramid(proposals.levels)
        semantic = self.context_decoder(levels)
        context = semantic if self.sscr is None else self.sscr(levels, semantic)
        pooled = F.avg_pool2d(context, 2)

        regions = with_margin(proposals.boxes.detach())
        height, width = image.shape[1:3]
        x0, y0, x1, y1 = regions.unbind(dim=2)
        in_pixels = torch.stack([x0 * width, y0 * height, x1 * width, y1 * height], dim=2)
        rois = multi_level_roi_align(levels, in_pixels, ROI_SIZE)
        masks = self.mask_head(rois, proposals.embeddings, regions, context, detail)
        salience, presence = self.instance_network(rois, proposals, pooled)
        out = Outputs(proposals, regions, masks, salience, presence, pooled)
        out.context = {name: head(semantic) for name, head in self.context_heads.items()}
        if self.has_saliency:
            out.saliency, out.side_outputs = self._saliency(out, context, detail)
        if self.gaze_head is not None:
            out.gaze = self.gaze_head(context, pooled)
        return out

    def _saliency(self, out: Outputs, context: Tensor, detail: Tensor) -> tuple[Tensor, list[Tensor]]:
        weighted = torch.minimum(out.masks.fine, out.salience[..., None, None])
        by_instance = weighted.amax(dim=1, keepdim=True).detach()
        if self.pixel_stream is None:
            return upsample(by_instance, 2), []
        foreground, background = self.pixel_stream(context, detail)
        sides = [foreground, -background]
        if self.csa is None:
            mean = (by_instance.sigmoid() + foreground.sigmoid()).detach().float() / 2
            return upsample(torch.logit(mean, eps=1e-4), 2), sides
        saliency, steps = self.csa(context, detail, by_instance.sigmoid(), foreground.sigmoid())
        return saliency, sides + steps

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        out = self.predict(image)
        named = {
            "boxes": out.proposals.boxes,
            "confidence": out.proposals.confidence * out.presence.sigmoid(),
            "classes": out.proposals.classes.int(),
            "embeddings": out.proposals.embeddings,
            "masks": out.masks.fine,
            "features": out.features,
        }
        if out.saliency is not None:
            named |= {"salience": out.salience.sigmoid(), "saliency": SHARPNESS * out.saliency}
        if out.gaze is not None:
            named |= vars(out.gaze)
        return named | {name: logits.argmax(dim=1).int() for name, logits in out.context.items()}
