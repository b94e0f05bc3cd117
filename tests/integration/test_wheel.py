import shutil
import sys
import zipfile
from pathlib import Path

from helpers import ROOT, run

SCRIPT = """
import polyrl_hf, polyrl_hf.eval, polyrl_hf.recipes, polyrl_hf.tokenizer
import evaluate
from polyrl_hf.metrics import module_path
for package in (polyrl_hf, polyrl_hf.eval, polyrl_hf.recipes, polyrl_hf.tokenizer):
    assert "site" in package.__file__.split("/"), package.__file__
assert len(polyrl_hf.design("paper-reinvent", predictor="builtin", max_samples=32).samples) == 32
print(evaluate.load(module_path("polymer_generation")).compute(predictions=["*CC*", "*C*", "CC"])["unique_molecules"])
"""


def test_the_wheel_works_outside_the_checkout():
    shutil.copytree(ROOT, "source", ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__"))
    shutil.copytree(ROOT / "polyrl_hf/runs", "source/polyrl_hf/runs")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--no-index", "./source")
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        wheel.extractall("site")
        sources = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("polyrl_hf/**/*.py")}
        assert sources - set(wheel.namelist()) == set()
    assert run(sys.executable, "-c", SCRIPT, env={"PYTHONPATH": str(Path("site").resolve())}).stdout.split()[-1] == "1"
