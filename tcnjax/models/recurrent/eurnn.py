"""The tunable efficient unitary RNN (Jing et al., 2017)."""

from collections.abc import Iterable
from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Complex, Float, PRNGKeyArray

from tcnjax.models.recurrent.scan import StepInfo, StepNumbers, TimeMajorArray, scan_steps
from tcnjax.models.recurrent.stack import Recurrent
from tcnjax.ops import elementwise, linear
from tcnjax.typing import Params
from tcnjax.validation import check_count

MAX_BLOCK_SIZE = 2
"""The number of steps that are unrolled on an accelerator. No matrix product separates the steps,
so XLA would fuse a longer block into very large kernels."""

EURNNState = Complex[Array, "batch features"]


class _SplitComplex(NamedTuple):
    """Complex numbers as two real arrays, which vectorize better than interleaved complex64."""

    real: Float[Array, "... pairs"]
    imag: Float[Array, "... pairs"]


_EvenOdd = tuple[_SplitComplex, _SplitComplex]
"""The even-indexed and the odd-indexed features. In this layout each rotation is element-wise."""


class EURNN(Recurrent):
    """A unitary recurrent network, `h = modReLU(U x + W h)`.

    The unitary matrix W neither attenuates nor amplifies the state, so the model suits tasks that
    require exact recall, but not those that require forgetting. W is the product of a diagonal
    matrix `exp(j omega)` and layers of rotations on alternating pairs of adjacent features. A
    rotation maps (a, b) to::

        exp(j phi) (a cos(theta) - b sin(theta)),  a sin(theta) + b cos(theta)

    The activation is `modReLU(z) = z / |z| * relu(|z| + b)`. The output is `[Re h, Im h]`, of
    width `2 * features`.

    Attributes:
        features: The number of complex units in each layer, at least 2.
        layers: The number of stacked cells.
        residual: Whether to stack them in residual blocks; see `Recurrent`.
        capacity: The number of rotation layers. `features` layers can represent any unitary matrix.
        norm: "none", "layer" or "batch"; see `SequenceModel`.
        dropout: The fraction of activations dropped in training.
        dtype: The dtype of matrix products and outputs; see `SequenceModel`.
        axis_name: The `pmap` axis of batch normalization.
    """

    capacity: int = 2

    recompute_steps: ClassVar[int | None] = 16

    @property
    def cell_features(self) -> int:
        """The width of the concatenated real and imaginary parts."""
        return 2 * self.features

    @property
    def rotation_indices(self) -> list[np.ndarray]:
        """For each rotation layer, the lower feature index of each rotated pair."""
        return [np.arange(layer % 2, self.features - 1, 2) for layer in range(self.capacity)]

    @nn.nowrap
    def check_settings(self) -> None:
        """Raises a `SettingsError` if a constructor argument is invalid."""
        super().check_settings()
        check_count("features", self.features, minimum=2)
        check_count("capacity", self.capacity)

    def init_cell(self, key: PRNGKeyArray, inputs: int, layer: int) -> Params:
        """Initializes the angles uniformly in [-pi, pi), U as "kernel", and "b" as zeros."""
        kernel_key, *angle_keys = jax.random.split(key, 4)
        rotation_count = sum(map(len, self.rotation_indices))
        sizes = {"theta": rotation_count, "phi": rotation_count, "omega": self.features}
        angles = {
            name: jax.random.uniform(angle_key, (size,), jnp.float32, -np.pi, np.pi)
            for (name, size), angle_key in zip(sizes.items(), angle_keys, strict=True)
        }
        fan_in = max(inputs, self.features)
        kernel = linear.init_uniform(kernel_key, (inputs, 2 * self.features), fan_in)
        return angles | {"kernel": kernel, "b": jnp.zeros(self.features, jnp.float32)}

    def zero_cell_state(self, batch_size: int) -> EURNNState:
        """Returns a complex64 zero vector for each of `batch_size` rows."""
        return jnp.zeros((batch_size, self.features), jnp.complex64)

    def output(self, state: EURNNState) -> Float[Array, "batch 2*features"]:
        """Concatenates the real and imaginary parts of `state`."""
        return jnp.concatenate([state.real, state.imag], axis=1)

    def scan_cell(
        self, params: Params, state: EURNNState, drive: TimeMajorArray, step_info: StepInfo
    ) -> tuple[EURNNState, TimeMajorArray]:
        """Runs one layer over time, with the state split into even and odd features."""
        pair_count = (self.features + 1) // 2
        layer_boundaries = np.cumsum([len(indices) for indices in self.rotation_indices])[:-1]
        thetas = _make_phasors(jnp.split(params["theta"], layer_boundaries), pair_count)
        phis = _make_phasors(jnp.split(params["phi"], layer_boundaries), pair_count)
        omegas = _make_phasors(_deinterleave_features(params["omega"]), pair_count)
        biases = _deinterleave_features(params["b"][None])

        def apply_step(state: _EvenOdd, drive: _EvenOdd, t: StepNumbers) -> _EvenOdd:
            even, odd = state
            for layer, (theta, phi) in enumerate(zip(thetas, phis, strict=True)):
                if layer % 2 == 0:
                    even, odd = _rotate_pairs(even, odd, theta, phi)
                else:
                    odd, next_even = _rotate_pairs(odd, _roll_features(even, -1), theta, phi)
                    even = _roll_features(next_even, 1)
            even, odd = map(_apply_phase_and_activation, (even, odd), omegas, drive, biases)
            return even, odd

        split_drive = _split_even_odd(*jnp.split(drive, 2, axis=2))
        split_state = _split_even_odd(state.real, state.imag)
        final_state, states = scan_steps(
            apply_step,
            lambda h: h,
            split_state,
            split_drive,
            step_info,
            max_block_size=MAX_BLOCK_SIZE,
        )
        return (
            lax.complex(*_merge_even_odd(final_state, self.features)),
            jnp.concatenate(_merge_even_odd(states, self.features), axis=2),
        )


def _make_phasors(angle_arrays: Iterable[Array], pair_count: int) -> list[_SplitComplex]:
    """Returns `exp(j angles)` for each array, padded to `pair_count` entries.

    The padding has angle 0, which leaves an unpaired feature unchanged.
    """
    phasors = []
    for angles in angle_arrays:
        padded_angles = jnp.pad(angles, (0, pair_count - len(angles)))[None]
        phasors.append(_SplitComplex(jnp.cos(padded_angles), jnp.sin(padded_angles)))
    return phasors


def _deinterleave_features(x: Float[Array, "... features"]) -> tuple[Array, Array]:
    """Returns the even and the odd features. An odd width is padded with a constant zero."""
    x = jnp.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, x.shape[-1] % 2)])
    return x[..., 0::2], x[..., 1::2]


def _interleave_features(even: Array, odd: Array, features: int) -> Array:
    pairs = jnp.stack([even, odd], axis=-1)
    return pairs.reshape(*even.shape[:-1], 2 * even.shape[-1])[..., :features]


def _split_even_odd(real: Array, imag: Array) -> _EvenOdd:
    even, odd = map(_SplitComplex, _deinterleave_features(real), _deinterleave_features(imag))
    return even, odd


def _merge_even_odd(values: _EvenOdd, features: int) -> tuple[Array, Array]:
    """Inverts `_split_even_odd`: returns the real and imaginary parts, of width `features`."""
    even, odd = values
    return (
        _interleave_features(even.real, odd.real, features),
        _interleave_features(even.imag, odd.imag, features),
    )


def _multiply_complex(a: _SplitComplex, b: _SplitComplex) -> _SplitComplex:
    return _SplitComplex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def _roll_features(z: _SplitComplex, shift: int) -> _SplitComplex:
    return _SplitComplex(jnp.roll(z.real, shift, axis=1), jnp.roll(z.imag, shift, axis=1))


def _rotate_pairs(
    a: _SplitComplex, b: _SplitComplex, theta: _SplitComplex, phi: _SplitComplex
) -> tuple[_SplitComplex, _SplitComplex]:
    """Applies the rotation in `EURNN` to (a, b), given the phasors of `theta` and `phi`."""
    # Rotating a real pair (x, y) by theta is the complex product (x + j y) exp(j theta).
    a_real, b_real = _multiply_complex(_SplitComplex(a.real, b.real), theta)
    a_imag, b_imag = _multiply_complex(_SplitComplex(a.imag, b.imag), theta)
    return _multiply_complex(_SplitComplex(a_real, a_imag), phi), _SplitComplex(b_real, b_imag)


def _apply_phase_and_activation(
    h: _SplitComplex, omega: _SplitComplex, drive: _SplitComplex, bias: Array
) -> _SplitComplex:
    """Returns `modReLU(h * omega + drive)`, where `omega` is a phasor."""
    real, imag = map(jnp.add, _multiply_complex(h, omega), drive)
    magnitude = elementwise.hypot(real, imag)
    scale = jax.nn.relu(magnitude + bias) / jnp.where(magnitude == 0, 1, magnitude)
    return _SplitComplex(real * scale, imag * scale)
