"""Tests of the configuration of the persistent compilation cache."""

from unittest.mock import Mock

import platformdirs
import pytest

from tcnjax import compilation


@pytest.fixture
def jax_config(monkeypatch):
    """Replaces JAX's configuration with a mock, since the real one applies to the process."""
    mock_jax = Mock()
    monkeypatch.setattr(compilation, "jax", mock_jax)
    return mock_jax.config


def test_cache_compilations_defaults_to_user_cache_directory(jax_config):
    jax_config.jax_compilation_cache_dir = None
    compilation.cache_compilations()
    expected = str(platformdirs.user_cache_path("tcnjax") / "compiled")
    jax_config.update.assert_any_call("jax_compilation_cache_dir", expected)


def test_cache_compilations_keeps_configured_directory(jax_config):
    jax_config.jax_compilation_cache_dir = "configured"
    compilation.cache_compilations()
    jax_config.update.assert_not_called()
