"""What the suites' records have in common."""

import os


def describe(finding):
    own = finding.locations[0]
    return {
        "rule": finding.rule,
        "kind": finding.kind,
        "severity": finding.severity,
        "at": f"{os.path.basename(own.file or '')}:{own.line}",
        "text": str(finding),
    }
