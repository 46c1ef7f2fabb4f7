"""Which ONNX Runtime is installed and which is loaded, with stand-ins for it, for pip and CUDA."""
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, sgrun

# It names one provider, and fails at the first call that matters by saying which copy it is.
RUNTIME = """
static const char *say(void *status) { return NAME; }
static void *fail(void) { return "status"; }
static void *pass(void) { return 0; }
static void *list(const char ***names, int *count)
{
    static const char *provider = PROVIDER;
    *names = &provider, *count = 1;
    return 0;
}
static void *table[300] = { [2] = say, [4] = fail, [93] = pass, [125] = list, [126] = pass };
static void *api(void) { return table; }
void *OrtGetApiBase(void) { static void *base[] = { api, say }; return base; }
"""
PIP = """import pathlib, sys
if "--target" in sys.argv:
    folder = pathlib.Path(sys.argv[sys.argv.index("--target") + 1], "onnxruntime")
    folder.mkdir(parents=True)
    (folder / "libonnxruntime.so.1").write_text(sys.argv[-1])
"""


def build(path, source="", *flags):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", "-shared", "-fPIC", "-w", "-xc", "-", "-o", path, *flags], input=source,
                   text=True, check=True)


@pytest.mark.parametrize("copies, chosen", [
    (dict(system="CPU", own="CUDA"), "own"), (dict(system="CPU", own="CPU"), "system"),
    (dict(system="CUDA", own="CUDA"), "system"), (dict(own="CPU", shared="CUDA"), "shared"),
    (dict(shared="CPU"), "shared")])
def test_the_first_copy_that_can_use_a_gpu_is_loaded(copies, chosen):
    for name, provider in copies.items():
        folder = Path("system" if name == "system" else f"{name}/streamgraph/onnxruntime")
        build(folder / "libonnxruntime.so", RUNTIME, f'-DNAME="copy {name}"',
              f'-DPROVIDER="{provider}ExecutionProvider"')
        if provider == "CUDA":
            (folder / "libonnxruntime_providers_cuda.so").touch()
    if "system" in copies:
        os.symlink("libonnxruntime.so", "system/libonnxruntime.so.1")
    elif "libonnxruntime" in subprocess.getoutput("/sbin/ldconfig -p"):
        pytest.skip("the system has ONNX Runtime")
    Path("model.onnx").touch()
    here = Path.cwd()
    env = {**os.environ, "SG_ONNXRUNTIME": "", "LD_LIBRARY_PATH": f"{here}/system",
           "XDG_DATA_HOME": f"{here}/own", "XDG_DATA_DIRS": f"/none::{here}/shared"}
    assert f"copy {chosen}" in sgrun("detect", "net.model=model.onnx", status=1, env=env).stderr


def test_a_missing_runtime_is_no_reason_to_start_again():
    Path("model.onnx").touch()
    message = sgrun("detect", "net.model=model.onnx", status=2,
                    env={**os.environ, "SG_ONNXRUNTIME": "/none/libonnxruntime.so"}).stderr
    assert "/none/libonnxruntime.so" in message and "tools/add-onnxruntime" in message


@pytest.mark.parametrize("driver, trial, installed", [
    (13000, 0, "onnxruntime-gpu>=1.27"), (12060, 0, "onnxruntime-gpu>=1.19,<1.27"),
    (11040, 0, "earlier"), (13000, 1, "earlier")])
def test_the_wheel_suits_the_driver_and_is_tried(driver, trial, installed):
    build("libcuda.so.1", f"int cuDriverGetVersion(int *out) {{ *out = {driver}; return 0; }}")
    build("libcublas.so.12")
    build("libcublas.so.13")
    Path("pip.py").write_text(PIP)
    Path("sgrun").write_text(f'#!/bin/sh\ncase "$*" in *model*) exit {trial};; esac\n')
    os.chmod("sgrun", 0o755)
    os.symlink(ROOT / "tools/add-onnxruntime", "add-onnxruntime")
    library = Path("streamgraph/onnxruntime/libonnxruntime.so")
    library.parent.mkdir(parents=True)
    library.write_text("earlier")
    here = os.getcwd()
    done = subprocess.run(["./add-onnxruntime", "--gpu"], env={
        "PATH": os.environ["PATH"], "PYTHON": sys.executable, "PYTHONPATH": here,
        "LD_LIBRARY_PATH": here, "XDG_DATA_HOME": here})
    assert library.read_text() == installed and done.returncode == (installed == "earlier")
    assert os.listdir("streamgraph") == ["onnxruntime"]
