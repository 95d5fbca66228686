"""What one GPU gave for the probes of one seed: a .npz file, with its facts in `about.json`."""

import io
import json
import zipfile
from dataclasses import dataclass, field

import numpy as np


@dataclass
class Recording:
    # The GPU, its driver, the version of JAX, the date and the seed.
    about: dict
    fingerprints: dict = field(default_factory=dict)
    outputs: dict = field(default_factory=dict)

    def add(self, probe, output):
        self.fingerprints[probe.name] = probe.fingerprint
        self.outputs[probe.name] = output

    def find(self, probe):
        """Returns None unless this very probe was recorded."""
        is_same = self.fingerprints.get(probe.name) == probe.fingerprint
        return self.outputs[probe.name] if is_same else None

    def save(self, path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
            facts = {"about": self.about, "fingerprints": self.fingerprints}
            archive.writestr("about.json", json.dumps(facts, indent=1))
            for name, output in self.outputs.items():
                stream = io.BytesIO()
                np.save(stream, output)
                archive.writestr(f"{name}.npy", stream.getvalue())

    @staticmethod
    def load(path):
        with np.lib.npyio.NpzFile(path) as archive:
            facts = json.loads(archive["about.json"])
            return Recording(
                **facts, outputs={name: archive[name] for name in facts["fingerprints"]}
            )
