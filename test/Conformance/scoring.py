"""Counts the results of one suite, and compares them with its pins."""

import collections
import re
import textwrap


def has_passed(case):
    return not case["problem"] and not case["skipped"]


def _problems(cases):
    """Returns what went wrong in each case that did not pass."""
    if not cases:
        return ["Every case is skipped"]
    return [
        f"{case['case']}: {case['problem'] or 'The case is skipped'}"
        for case in cases
        if not has_passed(case)
    ]


def _findings(results, severity):
    """Returns the text of one finding for each method and rule."""
    return {
        (method, finding["rule"]): finding["text"]
        for method, cases in results.items()
        for case in cases
        for finding in case["findings"]
        if finding["severity"] == severity
    }


def _tally(findings):
    rules = collections.Counter(rule for _, rule in findings)
    methods = len({method for method, _ in findings})
    listed = ", ".join(f"{rule} {count}" for rule, count in sorted(rules.items()))
    return f"in {methods} methods ({listed})" if findings else "none"


def _excerpt(text):
    lines = text.strip().splitlines()
    return textwrap.indent("\n".join(line[:300] for line in lines[-12:]), "    ")


class Pins:
    """One suite's part of pins.toml, for one version of JAX and one level."""

    def __init__(self, table, jax, level):
        def entries(key):
            return [
                entry
                for entry in table.get(key, [])
                if entry.get("jax", jax) == jax and entry.get("level", level) == level
            ]

        self.counts = table.get("counts", {})
        self.left_out = [method for entry in entries("left_out") for method in entry["methods"]]
        self.shortfalls = {
            method: entry for entry in entries("shortfalls") for method in entry["methods"]
        }
        self.findings = {
            (method, rule)
            for entry in entries("findings")
            for method in entry["methods"]
            for rule in entry["rules"]
        }

    @property
    def methods(self):
        return {*self.left_out, *self.shortfalls, *(method for method, _ in self.findings)}

    def explains(self, method, problems):
        entry = self.shortfalls.get(method)
        return entry and all(re.search(entry["methods"][method], text) for text in problems)


class Score:
    def __init__(self, suite, pins, names, results):
        cases = [case for cases in results.values() for case in cases]
        self._counts = collections.Counter(key for case in cases for key in case.get("counts", ()))
        self._is_whole = results.keys() >= set(names) - set(pins.left_out)
        # A method that its runner cannot express is counted by its cause, and does not pass.
        results = {
            method: cases
            for method, cases in results.items()
            if all(case.get("is_expressed", True) for case in cases)
        }
        self._suite, self._pins, self._names, self._results = suite, pins, names, results
        problems = {method: _problems(cases) for method, cases in results.items()}
        self._problems = {method: texts for method, texts in problems.items() if texts}
        self._errors = _findings(results, "error") if suite.pins_findings else {}
        self._passed = [
            method
            for method, cases in results.items()
            if method not in self._problems or (suite.is_sampled and any(map(has_passed, cases)))
        ]

    def describe(self):
        """Yields the lines of the report."""
        results, passed = self._results, len(self._passed)
        for key, count in sorted(self._counts.items()):
            yield f"{key}: {count}"
        if not results:
            yield "no method matches"
            return
        cases = [case for cases in results.values() for case in cases]
        yield f"methods that pass: {passed} of {len(results)} ({passed / len(results):.1%})"
        if self._suite.is_sampled:
            yield f"methods that pass in every case run: {len(results) - len(self._problems)}"
        yield f"cases that pass: {sum(map(has_passed, cases))} of {len(cases)}"
        if self._pins.left_out:
            yield f"methods left out, since they run no kernel: {len(self._pins.left_out)}"
        if self._suite.pins_findings:
            yield f"error findings: {_tally(self._errors)}"
            yield f"warnings: {_tally(_findings(results, 'warning'))}"
        causes = collections.defaultdict(list)
        for method, problems in self._problems.items():
            pin = self._pins.shortfalls[method] if self._pins.explains(method, problems) else {}
            rule = f" [{pin['rule']}]" if "rule" in pin else ""
            causes[pin.get("cause", "not pinned") + rule].append(method)
        for cause, methods in sorted(causes.items()):
            yield f"shortfall, {cause}: {len(methods)}"
            for method in methods:
                yield f"  {method}{' (some cases pass)' if method in self._passed else ''}"

    def drift(self):
        """Yields each difference from the pins."""
        pins = self._pins
        for key in sorted(pins.counts.keys() | self._counts.keys()):
            found, pinned = self._counts[key], pins.counts.get(key, 0)
            if self._is_whole and found != pinned:
                yield f"'{key}' counts {found}, but is pinned at {pinned}"
        for method in sorted(pins.methods - set(self._names)):
            yield f"{method} is pinned, but the suite has no such method"
        for method in self._results:
            problems = self._problems.get(method, [])
            if method in pins.shortfalls and not problems:
                yield f"{method} is pinned as a shortfall, but passes"
            for problem in [text for text in problems if not pins.explains(method, [text])][:1]:
                yield f"{method} fails in a way that is not pinned:\n{_excerpt(problem)}"
        for method, rule in sorted(self._errors.keys() - pins.findings):
            text = _excerpt(self._errors[method, rule])
            yield f"{method} has an error of {rule} that is not pinned:\n{text}"
        for method, rule in sorted(pins.findings - self._errors.keys()):
            if method in self._results:
                yield f"{method} is pinned with an error of {rule}, but has none"

    def missed_target(self):
        """Returns how the suite misses its target, or None."""
        if self._suite.target is not None:
            if len(self._passed) >= self._suite.target * len(self._results):
                return None
            return f"fewer than {self._suite.target:.0%} of the methods pass"
        if all("rule" in self._pins.shortfalls.get(method, {}) for method in self._problems):
            return None
        return "a shortfall is not a deliberate difference"
