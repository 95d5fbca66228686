"""Lists all probes."""

import arithmetic
import assumed
import copies
import layouts
import products


def list_ptx_probes(seed):
    families = (arithmetic, products, layouts, copies, assumed)
    return [probe for family in families for probe in family.list_probes(seed)]
