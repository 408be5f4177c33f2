"""One trunk, one pass, every head."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from salient_export.classes import LABELS, STUFF_CLASSES, THING_LABELS
from salient_export.networks.base import BaseNetwork
from salient_export.networks.context_decoder import ContextDecoder
from salient_export.networks.contextual_saliency_aggregation import ContextualSaliencyAggregation
from salient_export.networks.dense_proposals import Dense, DenseProposals
from salient_export.networks.filter_mask_head import FilterMaskHead
from salient_export.networks.gaze_head import Gaze, GazeHead
from salient_export.networks.layers import DetailFusion, Normalise, upsample
from salient_export.networks.light_saliency import LightSaliency
from salient_export.networks.mask_head import ROI_SIZE, MaskHead, Masks, with_margin
from salient_export.networks.object_summary import ObjectSummary
from salient_export.networks.pixel_stream import PixelStream
from salient_export.networks.pyramid import Pyramid
from salient_export.networks.roi_align import multi_level_roi_align
from salient_export.networks.salient_instance_network import SalientInstanceNetwork
from salient_export.networks.scene_context_refinement import SemanticSceneContextRefinement
from salient_export.networks.trunk import Detections, Proposals, Trunk
from salient_export.recipe import Recipe
from salient_sdk.decoding import outputs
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
        dense: What the dense head says. Its proposals come after the trunk's.
        names: (B, M, 91) by COCO id, 0 for no name; only with the dense head.
        saliency: (B, 1, H/2, W/2).
        side_outputs: Earlier estimates of the salient foreground, each (B, 1, H/4, W/4).
        context: "things" and "stuff", (B, classes, H/8, W/8).
    """

    proposals: Proposals
    regions: Tensor
    masks: Masks
    salience: Tensor
    presence: Tensor
    features: Tensor
    trunk_losses: dict[str, Tensor]
    dense: Dense | None
    names: Tensor | None
    saliency: Tensor | None = None
    side_outputs: list[Tensor] = field(default_factory=list)
    gaze: Gaze | None = None
    context: dict[str, Tensor] = field(default_factory=dict)

    @property
    def confidence(self) -> Tensor:
        """(B, M). With the dense head, `presence` has learnt whether the mask is a whole object's."""
        presence = self.presence.sigmoid()
        return self.proposals.confidence * presence if self.dense is None else presence


class Network(BaseNetwork):
    """`predict` gives all that training needs; `forward` gives the exported graph's outputs by name."""

    labels, thing_labels = LABELS, THING_LABELS

    def __init__(self, recipe: Recipe, trunk: Trunk) -> None:
        super().__init__()
        heads = recipe.heads
        self.counts = recipe.trunk.proposals, heads.proposals
        self.most_in_training = recipe.schedule.proposals
        self.normalise = Normalise()
        self.trunk = trunk
        self.pyramid = Pyramid(self.trunk.channels, heads)
        self.context_decoder = ContextDecoder(heads.width) if heads.context_decoder else None
        classes = {
            outputs.THINGS: len(THING_LABELS) * heads.things,
            outputs.STUFF: STUFF_CLASSES * heads.stuff,
        }
        self.context_heads = nn.ModuleDict({k: nn.Conv2d(heads.width, n, 1) for k, n in classes.items() if n})
        self.sscr = SemanticSceneContextRefinement(heads.width) if heads.sscr else None
        light = heads.masks == "filters"
        self.fusion = DetailFusion(heads.width, heads.fine_width) if light else None
        self.mask_head = (FilterMaskHead if light else MaskHead)(trunk.embedding_width, heads)
        self.instance_network = SalientInstanceNetwork(self.trunk.embedding_width, heads)
        self.has_saliency = heads.saliency
        pixels = heads.saliency and heads.pixel_stream and not light
        self.pixel_stream = PixelStream(heads.width, heads.fine_width) if pixels else None
        self.csa = (
            ContextualSaliencyAggregation(heads.width, heads.fine_width) if pixels and heads.csa else None
        )
        self.gaze_head = GazeHead(heads) if heads.attention else None
        self.light_saliency = (
            LightSaliency(heads.width, heads.fine_width) if heads.saliency and light else None
        )
        self.dense_proposals = DenseProposals(trunk.embedding_width, heads) if heads.proposals else None
        self.summary = ObjectSummary(trunk.embedding_width, trunk.channels) if heads.proposals else None

    def hub_files(self) -> dict[str, hub.HubFile]:
        return {f"trunk.{name}": file for name, file in self.trunk.hub_files.items()}

    def pretrained(self) -> list[str]:
        return [f"trunk.{name}" for name in self.trunk.pretrained]

    def fixed_statistics(self) -> list[str]:
        return [f"trunk.{name}" for name in self.trunk.fixed_statistics()]

    def let_trunk_learn(self, learning: bool) -> None:
        super().let_trunk_learn(learning)
        for name in self.trunk.fixed_weights():
            self.trunk.get_submodule(name).requires_grad_(False)

    def predict(
        self, image: Tensor, labels: Detections | None = None, drawn: Tensor | None = None
    ) -> Outputs:
        """Takes RGB uint8 (B, H, W, 3), with sides that are multiples of 32.

        Args:
            labels: For a trunk that learns to detect.
            drawn: (B, D) cells inside labelled objects. They join the dense head's peaks, so that the other
                heads learn from objects that it does not find yet.
        """
        from_trunk, from_peaks = (min(n, self.most_in_training) if self.training else n for n in self.counts)
        seen = self.trunk(self.normalise(image), from_trunk, labels)
        detail, *levels = self.pyramid(seen.levels)
        semantic = levels[0] if self.context_decoder is None else self.context_decoder(levels)
        context = semantic if self.sscr is None else self.sscr(levels, semantic)
        pooled = F.avg_pool2d(context, 2)

        proposals, dense = seen.proposals, None
        if self.dense_proposals is not None:
            own, dense = self.dense_proposals(context, from_peaks, proposals, drawn)
            proposals = own if proposals is None else proposals + own
        regions = with_margin(proposals.boxes.detach())
        if self.fusion is None:
            height, width = image.shape[1:3]
            x0, y0, x1, y1 = regions.unbind(dim=2)
            in_pixels = torch.stack([x0 * width, y0 * height, x1 * width, y1 * height], dim=2)
            rois = multi_level_roi_align(levels, in_pixels, ROI_SIZE)
            masks = self.mask_head(rois, proposals.embeddings, regions, context, detail)
        else:
            rois, detail = None, self.fusion(context, detail)
            masks = self.mask_head(proposals.embeddings, regions, context, detail)
        names = None
        if self.summary is not None:
            embeddings, names = self.summary(proposals, masks.fine, seen.levels)
            proposals = replace(proposals, embeddings=proposals.embeddings + embeddings)
        salience, presence = self.instance_network(rois, proposals, pooled)
        out = Outputs(proposals, regions, masks, salience, presence, pooled, seen.losses, dense, names)
        out.context = {name: head(semantic) for name, head in self.context_heads.items()}
        if self.has_saliency:
            out.saliency, out.side_outputs = self._saliency(out, context, detail)
        if self.gaze_head is not None:
            out.gaze = self.gaze_head(context, pooled)
        return out

    def _saliency(self, out: Outputs, context: Tensor, detail: Tensor) -> tuple[Tensor, list[Tensor]]:
        if self.light_saliency is not None:
            return self.light_saliency(context, detail)
        weighted = torch.minimum(out.masks.fine, out.salience[..., None, None])
        if out.dense is not None and self.training:
            # Drawn cells come from the labels, and would give the answer away.
            weighted = weighted[:, : weighted.shape[1] - out.dense.drawn]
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
            outputs.BOXES: out.proposals.boxes,
            outputs.CONFIDENCE: out.confidence,
            outputs.CLASSES: out.proposals.classes.int(),
            outputs.EMBEDDINGS: out.proposals.embeddings,
            outputs.MASKS: out.masks.fine,
            outputs.FEATURES: out.features,
        }
        if out.names is not None:
            belief, best = out.names.softmax(dim=2).max(dim=2)
            named |= {outputs.CLASSES: best.int(), outputs.NAME_CONFIDENCE: belief}
        if out.dense is not None and out.dense.faces is not None:
            named[outputs.FACES] = out.dense.face_candidates()
        if out.saliency is not None:
            named |= {outputs.SALIENCE: out.salience.sigmoid(), outputs.SALIENCY: SHARPNESS * out.saliency}
        if out.gaze is not None:
            named |= {
                outputs.ATTENTION: out.gaze.attention,
                outputs.REGIONS: out.gaze.regions,
                outputs.RESTRICTION: out.gaze.restriction,
            }
        return named | {name: logits.argmax(dim=1).int() for name, logits in out.context.items()}
