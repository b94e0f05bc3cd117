import sys
import threading
from pathlib import Path

import pandas as pd
from helpers import run
from hub_stand_in import Hub

SCRIPT = """
import sys, polyrl_hf as polyrl
polyrl.design(algorithm="reinvent", prior="gru", max_samples=64, output_dir="tuned", push_to_hub=True)
assert polyrl.sample(prior="user/tuned").equals(polyrl.sample(prior="tuned"))
polyrl.pretrain(sys.argv[1], max_steps=1, eval_samples=2, output_dir="own", push_to_hub=True, hub_model_id="lab/prior")
assert polyrl.load_prior("lab/prior").index.polymers.size > 50
polyrl.fit(sys.argv[1], model="rf", folds=2, output_dir="forest", push_to_hub=True)
assert polyrl.predict("*CC*", predictor="user/forest").equals(polyrl.predict("*CC*", predictor="forest"))
for attempt in (
    lambda: polyrl.fit(sys.argv[1], model="svr", folds=2, push_to_hub=True, hub_model_id="user/open"),
    lambda: polyrl.load_prior("user/missing"),
):
    try:
        attempt()
    except polyrl.PolyRLError as error:
        print(error)
"""


def test_round_trips_are_private_and_hold_no_candidates(measurements):
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        hub.private["user/open"] = False
        printed = run(sys.executable, "-c", SCRIPT, measurements, env=hub.environment).stdout
        hub.shutdown()
    assert {name: hub.private[name] for name in hub.files} == {
        "user/tuned": True,
        "lab/prior": True,
        "user/forest": True,
    }
    assert "exists and is public" in printed
    assert "no such generator came from the Hub" in printed
    pushed = hub.files["user/tuned"]
    assert set(pushed) == {path.name for path in Path("tuned/model").iterdir()}
    assert b"pipeline_tag: text-generation" in pushed["README.md"]
    secrets = [str(Path.cwd()), *pd.read_csv("tuned/candidates.csv").psmiles]
    assert not any(secret.encode() in content for secret in secrets for content in pushed.values())
