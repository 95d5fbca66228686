"""Answers a test that asks JAX's TPU interpreter whether it has found a race."""

import contextlib
from unittest import mock

from jax._src.pallas.mosaic.interpret import interpret_pallas_call
from jax.experimental.pallas import tpu as pltpu


class _Races:
    def __init__(self, session):
        self._session = session

    @property
    def races_found(self):
        """It covers every launch of the test so far. Without one there is no answer."""
        assert self._session.launches, "no kernel has run"
        return any(finding.kind == "data-race" for finding in self._session.findings)


@contextlib.contextmanager
def answered(session):
    # JAX 0.11.0 has no `on_race`. It always goes on after a race, and its tests rely on that.
    with (
        mock.patch.object(pltpu.InterpretParams, "on_race", "warn", create=True),
        mock.patch.object(interpret_pallas_call, "races", _Races(session)),
    ):
        yield
