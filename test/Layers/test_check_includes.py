import pytest
from check_includes import find_violations


@pytest.mark.parametrize(
    ("path", "included", "message"),
    [
        ("lib/Runtime/Model/A.cpp", "Check/Clock.h", None),
        ("lib/Runtime/Memory/A.cpp", "Check/Clock.h", "may not use Runtime/Check"),
        ("lib/Runtime/Memory/A.cpp", "../Check/Clock.h", "may not use Runtime/Check"),
        ("lib/Runtime/Model/A.cpp", "llvm/ADT/STLExtras.h", "may not use LLVM"),
        ("lib/Interpreter/A.cpp", "Check/Clock.h", "may not use Runtime/Check"),
        ("lib/Conversion/A.cpp", "mgpu/Runtime/ABI.h", None),
        ("lib/Conversion/A.cpp", "mgpu/Runtime/Options.h", "may not use Runtime headers"),
        ("include/mgpu/Report/A.h", "mlir/IR/Location.h", "may not use MLIR"),
        ("tools/mgpu-opt/A.cpp", "Settings.h", None),
        ("lib/Report/A.cpp", "Settings.h", "may not use Frontend"),
        ("lib/New/A.cpp", "vector", "add New to MAY_USE"),
    ],
)
def test_an_include(tmp_path, path, included, message):
    files = {"lib/Runtime/Check/Clock.h": "", "lib/Frontend/Settings.h": ""}
    for name, text in (files | {path: f'#include "{included}"\n'}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    found = list(find_violations(tmp_path))
    assert [message in each for each in found] == ([True] if message else [])
