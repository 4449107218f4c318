"""The GPU benchmark's command line."""

import argparse
import sys

import torch

from asag.grader import hardware
from benchmarks.gpu.checks import run_checks
from benchmarks.gpu.passes import LARGE, TINY, random_roberta
from benchmarks.gpu.timing import time_jobs
from benchmarks.markdown import markdown

_TINY_SCALE, _TINY_PEAK_SIZE = 0.005, 256


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description="Check and time asag's passes on a GPU.")
    parser.add_argument("--tiny", action="store_true", help="try the command on a tiny model, with or without a GPU")
    tiny, device = parser.parse_args().tiny, hardware.best_device()
    if device.type != "cuda" and not tiny:
        sys.exit("Torch finds no GPU that it can use. Add --tiny to try this command on the CPU.")
    model = random_roberta(TINY if tiny else LARGE)
    print(f"{torch.cuda.get_device_name() if device.type == 'cuda' else 'CPU'}, torch {torch.__version__}")
    checks = run_checks(model, device)
    print(markdown(checks), flush=True)
    print(markdown(time_jobs(model, device, _TINY_SCALE if tiny else 1, _TINY_PEAK_SIZE if tiny else None)))
    if not all(check["passed"] for check in checks):
        sys.exit("A check failed.")


if __name__ == "__main__":
    main()
