"""Tests of `tcnjax.from_pytorch` against pytorch-tcn and the layout of locuslab/TCN."""

import numpy as np
import pytest

import tcnjax
from tcnjax import TCN
from tests.helpers import make_normal_array

torch = pytest.importorskip("torch")
pytorch_tcn = pytest.importorskip("pytorch_tcn")
pytestmark = pytest.mark.filterwarnings("ignore:.*weight_norm.*is deprecated")

nn = torch.nn
X = make_normal_array(0, 2, 40, 3)


def randomize_weights(network):
    """Randomizes all weights and statistics of `network`, and returns it in evaluation mode."""
    torch.manual_seed(0)
    for name, tensor in network.state_dict().items():
        if name.endswith(("running_var", "weight_g", "original0")):
            tensor.uniform_(0.5, 1.5)
        elif tensor.is_floating_point() and "buffer" not in name:
            tensor.normal_(0, 0.3)
    return network.eval()


def make_pytorch_tcn(**settings):
    """Returns a pytorch-tcn network with random weights that corresponds to `TCN((4, 6, 6), 3)`."""
    return randomize_weights(pytorch_tcn.TCN(3, [4, 6, 6], 3, input_shape="NLC", **settings))


class LocuslabBlock(nn.Module):
    """A residual block with the names of locuslab/TCN, which registers each convolution twice."""

    def __init__(self, input_features, features, dilation, weight_norm):
        super().__init__()
        self.conv1 = weight_norm(nn.Conv1d(input_features, features, 2, dilation=dilation))
        self.conv2 = weight_norm(nn.Conv1d(features, features, 2, dilation=dilation))
        self.net = nn.ModuleDict({"0": self.conv1, "4": self.conv2})
        has_projection = input_features != features
        self.downsample = (
            nn.Conv1d(input_features, features, 1) if has_projection else nn.Identity()
        )

    def forward(self, x):
        y = x
        for conv in self.net.values():
            y = conv(nn.functional.pad(y, (conv.dilation[0], 0))).relu()
        return (y + self.downsample(x)).relu()


def make_locuslab_tcn(input_features, weight_norm=nn.utils.parametrizations.weight_norm):
    """Returns a network in the layout of locuslab/TCN that corresponds to `TCN((5, 5), 2)`."""
    blocks = LocuslabBlock(input_features, 5, 1, weight_norm), LocuslabBlock(5, 5, 2, weight_norm)
    return nn.ModuleDict({"network": nn.Sequential(*blocks)})


def assert_outputs_match(module, variables, apply_torch_network, x=X):
    """Compares the outputs of a Flax module and a PyTorch function for the input `x`."""
    expected = apply_torch_network(torch.tensor(x)).detach().numpy()
    np.testing.assert_allclose(module.apply(variables, x), expected, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize(
    ("torch_settings", "settings"),
    [
        ({}, {}),
        ({"use_norm": "batch_norm", "activation": "gelu"}, {"norm": "batch", "activation": "gelu"}),
        ({"use_norm": "layer_norm", "use_gate": True}, {"norm": "layer", "gated": "first"}),
        ({"use_norm": None, "activation": "selu"}, {"norm": "none", "activation": "selu"}),
        (
            {"use_skip_connections": True, "dilations": [1, 3, 2]},
            {"sum_skips": True, "dilations": (1, 3, 2)},
        ),
        ({"causal": False}, {"causal": False}),
    ],
    ids=str,
)
def test_outputs_match_pytorch_tcn(torch_settings, settings):
    network, model = make_pytorch_tcn(**torch_settings), TCN((4, 6, 6), 3, **settings)
    assert_outputs_match(model, tcnjax.from_pytorch(model, network.state_dict()), network)


def test_output_projection_is_loaded_as_readout():
    network, head = make_pytorch_tcn(output_projection=2), tcnjax.StepHead(TCN((4, 6, 6), 3), 2)
    assert_outputs_match(head, tcnjax.from_pytorch(head, network.state_dict()), network)


@pytest.mark.parametrize(
    "weight_norm",
    [nn.utils.weight_norm, nn.utils.parametrizations.weight_norm],
    ids=["legacy", "parametrization"],
)
def test_locuslab_classifier_loads_from_torch_file(weight_norm, tmp_path):
    layers = {"tcn": make_locuslab_tcn(3, weight_norm), "linear": nn.Linear(5, 10)}
    network = randomize_weights(nn.ModuleDict(layers))
    torch.save(network.state_dict(), tmp_path / "model.pt")
    head = tcnjax.ClassHead(TCN((5, 5), 2), 10)
    variables = tcnjax.from_pytorch(head, tmp_path / "model.pt")
    assert_outputs_match(
        head, variables, lambda x: network.linear(network.tcn.network(x.mT)[:, :, -1])
    )


@pytest.mark.parametrize("tied", [False, True])
def test_locuslab_language_model_loads_into_token_head(tied):
    layers = {
        "encoder": nn.Embedding(9, 5),
        "tcn": make_locuslab_tcn(5),
        "decoder": nn.Linear(5, 9),
    }
    network = randomize_weights(nn.ModuleDict(layers))
    head = tcnjax.TokenHead(TCN((5, 5), 2), 9, tied=tied)
    if tied:
        with pytest.raises(tcnjax.DataError, match="cannot be tied"):
            tcnjax.from_pytorch(head, network.state_dict())
        network.decoder.weight = network.encoder.weight
    assert_outputs_match(
        head,
        tcnjax.from_pytorch(head, network.state_dict()),
        lambda x: network.decoder(network.tcn.network(network.encoder(x).mT).mT),
        np.arange(18).reshape(2, 9) % 9,
    )


def test_state_dict_loads_from_safetensors_file(tmp_path):
    from safetensors.torch import save_file  # Importing it requires PyTorch.

    network, model = make_pytorch_tcn(), TCN((4, 6, 6), 3)
    save_file(network.state_dict(), tmp_path / "model.safetensors")
    assert_outputs_match(model, tcnjax.from_pytorch(model, tmp_path / "model.safetensors"), network)


@pytest.mark.parametrize("content", [b"", b"hello", b"a,b\n1,2\n", b"PK\3\4", b"\x80\2J\1"])
def test_corrupt_file_error_names_file(content, tmp_path):
    (tmp_path / "model.pt").write_bytes(content)
    with pytest.raises(tcnjax.DataError, match=r"model\.pt"):
        tcnjax.from_pytorch(TCN(), tmp_path / "model.pt")


def test_pickled_network_is_rejected(tmp_path):
    torch.save(nn.Linear(2, 2), tmp_path / "network.pt")
    with pytest.raises(tcnjax.DataError, match="objects other than tensors"):
        tcnjax.from_pytorch(TCN(), tmp_path / "network.pt")


@pytest.mark.parametrize(
    ("torch_settings", "model", "message"),
    [
        ({}, TCN((4, 6), 3), "conv_2_0.* expected no such array"),
        ({}, TCN((4, 6, 7), 3), r"conv_2_0/bias is \(6,\), expected \(7,\)"),
        ({}, TCN((4, 6, 6), 3, norm="none"), "gain"),
        ({"dilations": [1, 2, 1]}, TCN((4, 6, 6), 3), "level 2 .* dilation 4"),
        (
            {"output_projection": 2},
            TCN((4, 6, 6), 3),
            "projection_out.weight' has no corresponding variable",
        ),
    ],
    ids=["depth", "width", "norm", "dilations", "readout"],
)
def test_mismatched_settings_error_names_entry(torch_settings, model, message):
    with pytest.raises(tcnjax.DataError, match=message):
        tcnjax.from_pytorch(model, make_pytorch_tcn(**torch_settings).state_dict())
