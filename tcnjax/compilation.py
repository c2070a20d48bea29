"""Configuration of JAX's persistent compilation cache."""

import jax
import platformdirs

MAX_CACHE_BYTES = 1 << 30


def cache_compilations() -> None:
    """Enables JAX's persistent compilation cache, unless it is already configured.

    The cache holds up to 1 GiB in the user's cache directory. The commands call this function. The
    library never does, because the setting applies to the entire process.
    """
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        cache_directory = platformdirs.user_cache_path("tcnjax") / "compiled"
        jax.config.update("jax_compilation_cache_dir", str(cache_directory))
        jax.config.update("jax_compilation_cache_max_size", MAX_CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
