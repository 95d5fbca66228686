"""Fits a report to someone who writes Pallas, not the dialect."""

import re

from mgpu_interpret._report import Finding, Report

_PHRASES = {
    r"'mgpu\.fence\.proxy_async smem'": "plgpu.commit_smem()",
    r"'mgpu\.fence\.proxy_async gmem'": "'fence.proxy.async.global', by plgpu.inline_mgpu,",
    r"'mgpu\.fence\.proxy_async cluster_smem'": (
        "'fence.proxy.async.shared::cluster', by plgpu.inline_mgpu,"
    ),
    r" as 'cluster_smem'": " as 'fence.proxy.async.shared::cluster'",
    r"'mgpu\.bulk\.wait N read'(.*) 'read'": r"wait_read_only=True\1 it",
    r"mgpu\.bulk\.wait": "plgpu.wait_smem_to_gmem",
    r"mgpu\.bulk\.commit": "plgpu.commit_smem_to_gmem_group",
    r"mgpu\.wgmma\.wait": "plgpu.wgmma_wait",
    r"mgpu\.cp_async\.wait": "plgpu.wait_gmem_to_smem",
    r"mgpu\.tmem\.wait_load": "plgpu.wait_load_tmem",
    r"mgpu\.tmem\.wait_store": "plgpu.commit_tmem",
    r"mgpu\.tcgen05\.commit": "plgpu.tcgen05_commit_arrive",
    r"allocate it with tiling \[(\d+), (\d+)\]": r"allocate it with TilingTransform((\1, \2))",
    r"'mgpu\.fence\.proxy_alias'": "'fence.proxy.alias', by plgpu.inline_mgpu,",
    r"mgpu\.grid\.wait": "plgpu.griddepcontrol_wait",
    r"\barith\.addf\b": "an addition",
    r"\barith\.subf\b": "a subtraction",
    r"\barith\.mulf\b": "a multiplication",
    r"\barith\.divf\b": "a division",
    r"\barith\.truncf\b": "a conversion",
    r"--sms": "interpret(sms=...)",
    # Each launch is a program of its own, and the session numbers them.
    r"\blaunch 0, ": "",
    r"^Launch 0\b": "A launch",
    r"--max-(steps|memory)": r"interpret(max_\1=...)",
}


def reword(text: str) -> str:
    for pattern, phrase in _PHRASES.items():
        text = re.sub(pattern, phrase, text)
    return text


def _find_fix(finding: Finding) -> str | None:
    if "'mgpu.tcgen05.fence" in (finding.fix or ""):
        return "order the two by a barrier that has orders_tensor_core=True"
    return None


def for_pallas(report: Report) -> Report:
    """A Python loop is unrolled, so one line can be many ops. Their findings become one."""
    return report.reworded(reword, _find_fix)
