"""Reference implementations of the papers' equations in float64 NumPy.

They process one row and one step at a time. They share no code with the package, and read only a
model's settings and variables. `rows` is a list of unpadded `[time, features]` arrays, and
`drives` holds one row's projected inputs `W x + b`.
"""

import math

import numpy as np

import tcnjax


def compute_outputs(model, variables, x, lengths, train=False):
    """Returns the reference `[batch, time, outputs]` of `model`, zero at padded steps."""
    rows = [row[:length] for row, length in zip(x, lengths, strict=True)]
    (name,) = (name for name, model_class in tcnjax.MODELS.items() if type(model) is model_class)
    if name == "tcn":
        rows = run_tcn(model, variables, rows, train)
    else:
        assert name in CELL_EQUATIONS, f"add the equations of {name!r} to CELL_EQUATIONS"
        rows = run_recurrent_stack(CELL_EQUATIONS[name], model, variables, rows, train)
    return np.stack([np.pad(row, [(0, x.shape[1] - len(row)), (0, 0)]) for row in rows])


def take_last_outputs(y, lengths):
    """Returns `y` at each row's last step, or zero for a row of length 0."""
    return np.stack(
        [row[length - 1] * (length > 0) for row, length in zip(y, lengths, strict=True)]
    )


def relu(x):
    """Computes the rectified linear unit."""
    return np.maximum(x, 0)


def sigmoid(x):
    """Computes the logistic function."""
    return 1 / (1 + np.exp(-x))


def elu(x, alpha=1.0):
    """Computes the exponential linear unit."""
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


def glu(x):
    """Computes the gated linear unit, whose gate is the second half of the features."""
    value, gate = np.split(x, 2, axis=1)
    return value * sigmoid(gate)


ACTIVATIONS = {
    "relu": relu,
    "leaky_relu": lambda x: np.where(x > 0, x, 0.01 * x),
    "elu": elu,
    "selu": lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772),
    "gelu": lambda x: x * (1 + np.vectorize(math.erf, otypes=[float])(x / 2**0.5)) / 2,
    "silu": lambda x: x * sigmoid(x),
    "tanh": np.tanh,
    "sigmoid": sigmoid,
}


def apply_affine(params, x):
    """Computes `x @ kernel + bias`, where the bias is optional."""
    return x @ params["kernel"] + params.get("bias", 0)


def normalize_rows(model, variables, layer_name, rows, train):
    """Applies the layer or batch normalization of one layer, if `model` uses either."""
    if model.norm == "layer":
        moments = [(x.mean(1, keepdims=True), x.var(1, keepdims=True)) for x in rows]
    elif model.norm == "batch" and train:
        moments = [(np.concatenate(rows).mean(0), np.concatenate(rows).var(0))] * len(rows)
    elif model.norm == "batch":
        running_stats = variables["batch_stats"][layer_name]
        moments = [(running_stats["mean"], running_stats["var"])] * len(rows)
    else:
        return rows
    params = variables["params"][layer_name]["norm"]
    return [
        (x - mean) / np.sqrt(variance + 1e-5) * params["scale"] + params["bias"]
        for x, (mean, variance) in zip(rows, moments, strict=True)
    ]


def convolve_row(model, params, x, dilation):
    """Computes `y[s] = sum_i f[i] x[s - dilation * i]`, where `f[0]` is the kernel's last tap."""
    f = params["kernel"][::-1]
    if model.norm == "weight":
        f = f * params["gain"] / np.sqrt((f**2).sum((0, 1)))
    lookahead = 0 if model.causal else math.ceil((len(f) - 1) * dilation / 2)
    y = np.tile(params["bias"], (len(x), 1))
    for s in range(len(x)):
        for i in range(len(f)):
            input_step = s + lookahead - dilation * i
            if 0 <= input_step < len(x):
                y[s] += x[input_step] @ f[i]
    return y


def run_tcn(model, variables, rows, train):
    """Returns the output rows of a TCN."""
    params, activation = variables["params"], ACTIVATIONS[model.activation]
    dilations = list(model.dilations or [2**i for i in range(len(model.channels))]) * model.stacks
    last_regular_level = len(dilations) - model.added_levels - 1
    skip_sums = [0] * len(rows)

    def project_to_width(name, x, width):
        return x if x.shape[1] == width else apply_affine(params[name], x)

    for level, dilation in enumerate(dilations):
        is_added = level > last_regular_level
        activations = [
            glu if model.gated else activation,
            glu if model.gated is True else activation,
        ]
        if is_added:
            activations[1] = np.positive  # The identity function.
        branches = rows
        for position in (0, 1):
            name = f"{'added' if is_added else 'conv'}_{level}_{position}"
            branches = [convolve_row(model, params[name], x, dilation) for x in branches]
            branches = normalize_rows(model, variables, name, branches, train)
            branches = [activations[position](x) for x in branches]
        output_rows = []
        for row, (x, branch) in enumerate(zip(rows, branches, strict=True)):
            if is_added:
                y = x + branch
            elif model.residual:
                y = activation(branch + project_to_width(f"skip_{level}", x, branch.shape[1]))
            else:
                y = activation(branch)
            if model.sum_skips and level < last_regular_level:
                skip = project_to_width(f"sum_{level}", branch, model.channels[-1])
                skip_sums[row] = skip_sums[row] + skip
            elif model.sum_skips and level == last_regular_level:
                y = activation(y + skip_sums[row])
            output_rows.append(y)
        rows = output_rows
    return rows


def run_recurrent_stack(run_cell, model, variables, rows, train):
    """Returns the output rows of a recurrent model whose cell is `run_cell`."""
    params = variables["params"]

    def run_layer(name, rows):
        output_rows = []
        for x in rows:
            drives = apply_affine(params[name], x) if "kernel" in params[name] else x
            outputs = list(run_cell(model, params[name], drives))
            output_rows.append(np.reshape(outputs, (len(x), model.cell_features)))
        return output_rows

    layer_names = [f"layer_{layer}" for layer in range(model.layers)]
    if not model.residual:
        for name in layer_names:
            rows = normalize_rows(model, variables, name, run_layer(name, rows), train)
        return rows
    rows = [apply_affine(params["stem"], x) for x in rows]
    for block_start in range(0, model.layers, 2):
        branches = rows
        for name in layer_names[block_start : block_start + 2]:
            branches = run_layer(name, normalize_rows(model, variables, name, branches, train))
            branches = [apply_affine(params[name.replace("layer", "linear")], x) for x in branches]
        rows = [x + branch for x, branch in zip(rows, branches, strict=True)]
    return rows


def compute_angular_frequencies(model, params):
    """Returns omega of one LTRNN-SFM layer, in radians per step."""
    k = np.arange(model.frequencies or 8)  # The default is 8 frequencies.
    if model.periods:
        omega = 2 * np.pi / np.array(model.periods)
    elif model.grid == "fourier":
        omega = 2 * np.pi * k / len(k)
    elif model.grid == "linear":
        omega = np.pi * k / len(k)
    else:
        omega = np.where(k == 0, 0, 2 * np.pi / 2.0 ** (len(k) - k))
    # The parameter "detune" is a learned frequency offset, in units of 0.01 cycles per step.
    return omega + 2 * np.pi * 0.01 * params.get("detune", 0)


def iterate_ltrnn_sfm_states(model, params, drives):
    """Yields the complex state-frequency matrix after each step."""
    u = np.clip(params["u"], -model.recurrent_bound, model.recurrent_bound)
    omega = compute_angular_frequencies(model, params)
    real = imag = np.zeros_like(u)
    for t, wx in enumerate(drives, 1):
        real = relu(np.outer(np.cos(omega * t), wx) + u * real + params["b"])
        imag = relu(np.outer(np.sin(omega * t), wx) + u * imag + params["b"])
        yield real + 1j * imag


def run_ltrnn_sfm(model, params, drives):
    """Yields the outputs of an LTRNN-SFM layer."""
    for h in iterate_ltrnn_sfm_states(model, params, drives):
        yield abs(h).ravel()


def run_indrnn(model, params, drives):
    """Yields the outputs of an IndRNN layer."""
    u = np.clip(params["u"], -model.recurrent_bound, model.recurrent_bound)
    h = 0
    for wx in drives:
        h = relu(wx + u * h + params["b"])
        yield h


def run_rnn(model, params, drives):
    """Yields the outputs of a tanh RNN layer."""
    h = np.zeros(model.features)
    for wx in drives:
        h = np.tanh(wx + h @ params["recurrent_kernel"])
        yield h


def run_gru(model, params, drives):
    """Yields the outputs of a GRU layer."""
    h = np.zeros(model.features)
    for drive in drives:
        wx, uh = drive.reshape(3, -1), (h @ params["recurrent_kernel"]).reshape(3, -1)
        r, z = sigmoid(wx[:2] + uh[:2])
        h = z * h + (1 - z) * np.tanh(wx[2] + r * (uh[2] + params["candidate_bias"]))
        yield h


def run_lstm(model, params, drives):
    """Yields the outputs of an LSTM layer, with or without peepholes."""
    h = c = np.zeros(model.features)
    p_i, p_f, p_o = params["peepholes"] if type(model) is tcnjax.PeepholeLSTM else (0, 0, 0)
    for wx in drives:
        i, f, g, o = (wx + h @ params["recurrent_kernel"]).reshape(4, -1)
        c = sigmoid(f + p_f * c) * c + sigmoid(i + p_i * c) * np.tanh(g)
        h = sigmoid(o + p_o * c) * np.tanh(c)
        yield h


def run_clockwork(model, params, drives):
    """Yields the outputs of a clockwork RNN layer."""
    modules = [unit * model.modules // model.features for unit in range(model.features)]
    weights = iter(params["recurrent_kernel"])
    recurrent_matrix = np.array(
        [[next(weights) if source >= target else 0 for target in modules] for source in modules]
    )
    h = np.zeros(model.features)
    for t, wx in enumerate(drives, 1):
        is_updated = [t % 2**module == 0 for module in modules]
        h = np.where(is_updated, np.tanh(wx + h @ recurrent_matrix), h)
        yield h


def build_unitary_matrix(model, params):
    """Returns the recurrent matrix W of an EURNN layer."""
    w = np.eye(model.features, dtype=complex)
    angles = zip(params["theta"], params["phi"], strict=True)
    for layer in range(model.capacity):
        rotations = np.eye(model.features, dtype=complex)
        for i in range(layer % 2, model.features - 1, 2):
            theta, phi = next(angles)
            cos, sin, phasor = np.cos(theta), np.sin(theta), np.exp(1j * phi)
            rotations[i : i + 2, i : i + 2] = [[phasor * cos, -phasor * sin], [sin, cos]]
        w = rotations @ w
    return np.diag(np.exp(1j * params["omega"])) @ w


def run_eurnn(model, params, drives):
    """Yields the outputs of an EURNN layer."""
    w, h = build_unitary_matrix(model, params), np.zeros(model.features)
    for ux in drives:
        z = ux[: len(h)] + 1j * ux[len(h) :] + w @ h
        h = z / abs(z) * relu(abs(z) + params["b"])
        yield np.concatenate([h.real, h.imag])


def run_sfm(model, params, drives):
    """Yields the outputs of an SFM layer with `d` features and `k` frequencies."""
    d, k = model.features, model.frequencies
    s, z = np.zeros((k, d)), np.zeros(d)
    for t, wx in enumerate(drives, 1):
        frequency_forget, state_forget, input_gate, candidate, output_gates, omega_gate = np.split(
            wx + z @ params["recurrent_kernel"], np.cumsum([k, d, d, d, k * d])
        )
        omega = 2 * np.pi * (sigmoid(omega_gate) if model.adaptive else np.arange(k) / k)
        s = np.outer(sigmoid(frequency_forget), sigmoid(state_forget)) * s
        s = s + np.outer(np.exp(1j * omega * t), sigmoid(input_gate) * np.tanh(candidate))
        z = sum(
            sigmoid(amplitude @ kernel[:, :d] + gate) * np.tanh(amplitude @ kernel[:, d:] + bias)
            for amplitude, kernel, gate, bias in zip(
                abs(s),
                params["amplitude_kernel"],
                output_gates.reshape(k, d),
                params["amplitude_bias"],
                strict=True,
            )
        )
        yield z


CELL_EQUATIONS = {
    "ltrnn_sfm": run_ltrnn_sfm,
    "sfm": run_sfm,
    "indrnn": run_indrnn,
    "lstm": run_lstm,
    "peephole_lstm": run_lstm,
    "gru": run_gru,
    "rnn": run_rnn,
    "clockwork": run_clockwork,
    "eurnn": run_eurnn,
}
"""The reference of each recurrent model, by its name in `tcnjax.MODELS`.

A function receives the model, one layer's parameters, and one row's `drives`, which are the
projected inputs `W x + b`. It yields the layer's output at each step.
"""
