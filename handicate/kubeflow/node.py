"""The command of each node of a TrainJob. It becomes torchrun, which finds its peers by Trainer's PET_* variables."""

import os
import sys

from handicate.errors import HandicateError
from handicate.kubeflow import pod


def main(gpus: str, *arguments: str) -> None:
    pod.enter()
    try:
        pod.check_gpus(int(gpus))
    except HandicateError as error:
        sys.exit(f"error: {error}")

    from handicate.steps.torchrun import TORCHRUN, WORKER

    os.execv(sys.executable, [sys.executable, *TORCHRUN, *WORKER, *arguments])


if __name__ == "__main__":
    main(*sys.argv[1:])
