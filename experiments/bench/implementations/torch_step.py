"""A benchmark step in PyTorch, using pytorch-tcn, a fused recurrent layer or a Python loop."""

from collections.abc import Callable
from dataclasses import replace

import pytorch_tcn
import torch
from torch import Tensor, nn

import tcnjax
from experiments.bench.cases import BenchmarkCase, StepFunction
from experiments.bench.implementations.torch_cells import LOOP_CLASSES

CUDA_GRAPH_WARMUP_STEPS = 3
FUSED_CLASSES: dict[type[tcnjax.SequenceModel], Callable[..., nn.Module]] = {
    tcnjax.LSTM: nn.LSTM,
    tcnjax.GRU: nn.GRU,
    tcnjax.RNN: nn.RNN,
}
LOSS_FUNCTIONS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "softmax": lambda logits, labels: nn.functional.cross_entropy(
        logits.flatten(0, -2), labels.flatten()
    ),
    "squared": nn.functional.mse_loss,
    "sigmoid": nn.functional.binary_cross_entropy_with_logits,
    "none": lambda outputs, _: outputs.square().mean(),
}


class TorchNetwork(nn.Module):
    """The PyTorch equivalent of a benchmark case's model and head."""

    def __init__(self, case: BenchmarkCase, use_compile: bool) -> None:
        super().__init__()
        self.case = case
        output_layer = nn.Linear(case.model.output_features, case.output_features)
        self.embedding: nn.Module = nn.Identity()
        self.readout = nn.Identity() if case.readout == "none" else output_layer
        input_features = case.input_features
        if case.readout == "tokens":
            input_features = case.model.output_features
            self.embedding = nn.Embedding(case.output_features, input_features)
            self.embedding.weight = output_layer.weight
        self.backbone = _make_backbone(case.model, input_features, use_compile)

    def forward(self, x: Tensor) -> Tensor:
        """Returns the predictions for `x`. The output layer runs only on the scored time steps."""
        options = {"inference": True} if self.case.mode == "stream" else {}
        outputs = self.backbone(self.embedding(x), **options)
        if type(self.case.model) in FUSED_CLASSES:
            outputs, _final_state = outputs
        if outputs.ndim == 3:
            outputs = outputs[:, self.case.context :] if self.case.is_per_step else outputs[:, -1]
        return self.readout(outputs)


def build_step(
    case: BenchmarkCase, use_compile: bool = False, use_cuda_graph: bool = False
) -> StepFunction:
    """Returns a function that runs one step of `case`.

    Args:
        case: The workload. Its `peer_model`, if any, replaces its `model`.
        use_compile: Whether to apply `torch.compile` to the model.
        use_cuda_graph: Whether to capture the step as one CUDA graph.
    """
    # XLA flushes denormals too. Without this, vanishing gradients take the CPU's slow path.
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("high" if torch.cuda.is_available() else "highest")
    torch.backends.cudnn.benchmark = True
    device = "cuda" if torch.cuda.is_available() else "cpu"
    case = replace(case, model=case.peer_model or case.model)
    network = TorchNetwork(case, use_compile).to(device).train(case.mode == "train")
    optimizer = torch.optim.Adam(network.parameters(), 1e-3, fused=True, capturable=use_cuda_graph)
    x, targets = (torch.tensor(array, device=device) for array in case.make_batch())
    if case.loss == "softmax":
        targets = targets.long()

    def run_train_step() -> Tensor:
        optimizer.zero_grad()
        loss = LOSS_FUNCTIONS[case.loss](network(x), targets)
        loss.backward()
        optimizer.step()
        return loss.detach()

    @torch.inference_mode()
    def run_forward_pass() -> Tensor:
        return network(x)

    run_step: Callable[[], Tensor] = run_train_step if case.mode == "train" else run_forward_pass
    if use_cuda_graph:
        run_step = _capture_cuda_graph(run_step)
    return lambda: run_step().cpu().numpy()


def _make_backbone(
    model: tcnjax.SequenceModel, input_features: int, use_compile: bool
) -> nn.Module:
    """Returns the PyTorch equivalent of `model`."""
    if isinstance(model, tcnjax.TCN):
        return _make_tcn(model, input_features, use_compile)
    assert isinstance(model, tcnjax.Recurrent)
    if fused_class := FUSED_CLASSES.get(type(model)):
        return fused_class(input_features, model.features, model.layers, batch_first=True)
    return LOOP_CLASSES[type(model)](model, input_features, use_compile)


def _make_tcn(model: tcnjax.TCN, input_features: int, use_compile: bool) -> nn.Module:
    tcn = pytorch_tcn.TCN(
        input_features, list(model.channels), model.kernel_size, input_shape="NLC"
    )
    # Drop whole channels, as tcnjax does. pytorch-tcn's element-wise dropout is more expensive.
    for block in tcn.network:
        block.dropout1, block.dropout2 = nn.Dropout1d(model.dropout), nn.Dropout1d(model.dropout)
    if use_compile:
        tcn.compile(dynamic=False)
    return tcn


def _capture_cuda_graph(run_step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """Returns a function that replays `run_step` as one CUDA graph."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):  # Autotuning and allocation must precede the capture.
        for _ in range(CUDA_GRAPH_WARMUP_STEPS):
            run_step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        result = run_step()

    # The default argument keeps the tensors of `run_step` alive; the graph holds their addresses.
    def replay_graph(_: Callable[[], Tensor] = run_step) -> Tensor:
        graph.replay()
        return result

    return replay_graph
