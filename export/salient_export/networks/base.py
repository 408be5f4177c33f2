"""What training and export need from any network."""

from __future__ import annotations

from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from salient_sdk.errors import ModelError
from salient_sdk.store import hub


class BaseNetwork(nn.Module):
    """`forward` takes RGB uint8 (B, H, W, 3), with sides that are multiples of 32, and gives outputs by name."""

    labels: tuple[str, ...] = ()
    thing_labels: tuple[str, ...] = ()

    def hub_files(self) -> dict[str, hub.HubFile]:
        """The modules, by name, that come from a pinned file. A bundle leaves them out unless they were tuned."""
        return {}

    def pretrained(self) -> list[str]:
        """The names of the modules that stay frozen during warm-up."""
        return list(self.hub_files())

    def fixed_statistics(self) -> list[str]:
        """The names of the modules whose batch norm keeps its statistics, also while they are fine-tuned."""
        return self.pretrained()

    def let_trunk_learn(self, learning: bool) -> None:
        for name in self.pretrained():
            self.get_submodule(name).requires_grad_(learning)

    def load_hub_files(self) -> None:
        for name, file in self.hub_files().items():
            _fill(self.get_submodule(name), hub.fetch(file))

    def start_from(self, weights: str) -> None:
        """Fills the classifier under a network that is trained whole, from a file or a hub repository."""
        (name,) = self.pretrained()
        try:
            path = (
                weights if weights.endswith(".safetensors") else hf_hub_download(weights, "model.safetensors")
            )
        except Exception as error:  # The client's errors have no common base.
            raise ModelError(
                f"Cannot download {weights} from the hub. Set trunk.weights to a .safetensors file."
            ) from error
        _fill(self.get_submodule(name), Path(path))

    def train(self, mode: bool = True) -> BaseNetwork:
        super().train(mode)
        for name in self.fixed_statistics():
            self.get_submodule(name).eval()
        return self


def _fill(module: nn.Module, path: Path) -> None:
    try:
        tensors = load_file(path)
        own = module.state_dict().items()
        module.load_state_dict({k: v if k.endswith("num_batches_tracked") else tensors[k] for k, v in own})
    except (KeyError, RuntimeError, SafetensorError) as error:
        raise ModelError(f"{path} does not fit the recipe's trunk: {str(error)[:200]}") from error
