"""The examples, with inputs on which several blocks go round each ring more than twice."""

from tool import ROOT, Kernel


def _example(name, *inputs, flags=()):
    specs = tuple(spec if "=" in spec else f"{spec}=random" for spec in inputs)
    return name, Kernel(name, ROOT / f"examples/{name}.mlir", specs, flags)


EXAMPLES = dict(
    [
        _example("hopper_matmul", "130x640xf16", "640x264xf16"),
        _example("hopper_multicast_matmul", "130x640xf16", "640x264xf16"),
        _example("hopper_attention", "1x130x128xf16", "1x600x128xf16", "1x600x128xf16"),
        # One pair of blocks takes all five tiles, through its two accumulators.
        _example("blackwell_matmul", "130x320xf16", "320x1280xf16", flags=("--sms=2",)),
        _example(
            "blackwell_fp4_matmul",
            "130x2304xf4E2M1FN",
            "128x2304xf4E2M1FN",
            "2x36x32x16xf8E4M3FN=1",
            "1x36x32x16xf8E4M3FN=1",
        ),
        # Four blocks share each of two tiles, and one block works on both.
        _example("stream_k_matmul", "130x1216xf16", "1216x8xf16"),
        _example("ring_all_gather", "4x300x128xf32"),
        _example("tpu_ring_all_reduce", "4x4x8x128xf32"),
    ]
)
