"""Tests of the loss of `LanguageHead`, which is computed over blocks of the vocabulary."""

import math
import re

import jax
import pytest

import tcnjax
from tcnjax.ops import softmax
from tests.helpers import assert_close
from tests.unit.models.language_cases import MODEL, TOKENS, make_perturbed_variables


@pytest.mark.slow
@pytest.mark.parametrize("smoothing", [0.0, 0.2])
def test_blockwise_loss_matches_token_head_without_storing_all_logits(smoothing, monkeypatch):
    token_count, vocabulary_size = 52, 101
    monkeypatch.setattr(softmax, "MAX_LOGITS_PER_BLOCK", token_count * 16)
    language_head = tcnjax.LanguageHead(MODEL, vocabulary_size, tied=True)
    token_head = tcnjax.TokenHead(MODEL, vocabulary_size, tied=True)
    # The factor of 10 spreads the targets over the blocks of 16 classes.
    x, targets = TOKENS[:-1].reshape(2, -1), 10 * TOKENS[1:].reshape(2, -1)
    variables = make_perturbed_variables(language_head)

    def make_loss_and_gradient(head):
        def compute_loss(variables):
            scores = head.apply(variables, x, targets, None, False, smoothing, method="score")
            return scores["loss"].mean()

        return jax.value_and_grad(compute_loss)

    def compute_loss_and_gradient(head):
        return jax.jit(make_loss_and_gradient(head))(variables)

    def compute_hessian_vector_product(head):
        function = make_loss_and_gradient(head)
        return jax.jit(lambda point: jax.jvp(function, (point,), (point,)))(variables)

    def get_max_tensor_size(head):
        mlir_text = jax.jit(make_loss_and_gradient(head)).lower(variables).as_text()
        shapes = re.findall(r"tensor<((?:\d+x)+)", mlir_text)
        return max(math.prod(map(int, shape.split("x")[:-1])) for shape in shapes)

    for compute_result in (compute_loss_and_gradient, compute_hessian_vector_product):
        assert_close(compute_result(language_head), compute_result(token_head))
    logit_count = token_count * vocabulary_size
    assert get_max_tensor_size(language_head) < logit_count / 4
    assert get_max_tensor_size(token_head) >= logit_count
