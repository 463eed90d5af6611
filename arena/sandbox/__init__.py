"""Runs untrusted JavaScript: QuickJS, compiled to WebAssembly, under wasmtime with fuel."""

from arena.sandbox.player import Player
from arena.sandbox.quickjs import engine_digest

__all__ = ["Player", "engine_digest"]
