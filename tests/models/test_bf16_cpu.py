"""What must hold on a CPU with bf16. Each check is made in a new process, as it is about a library's first use."""

import os
import subprocess
import sys

WATCH_BITSANDBYTES = """
import sys

def can_download():
    try:
        from kernels import get_kernel
    except ImportError:
        return False
    return True

class Watcher:
    def find_spec(self, name, *_):
        if name == "bitsandbytes.backends.cpu.ops":
            print("while importing:", can_download())

sys.meta_path.insert(0, Watcher())
import handicate.agents.dialect
import handicate.training.trl_session
print("afterwards:", can_download())
"""

REPEAT_A_PRODUCT = """
import torch
from handicate.models.hardware import KERNELS_KEPT, detect

detect()
weight = torch.ones(64, 64)
for rows in [2, 2, *range(3, 3 + 2 * KERNELS_KEPT), 2]:
    torch.ops.mkldnn._linear_pointwise(torch.ones(rows, 64), weight, None, "none", [], "")
"""


def printed_by(program, **variables):
    return subprocess.check_output([sys.executable, "-c", program], env=os.environ | variables, text=True).splitlines()


def test_bitsandbytes_cannot_download_a_kernel():
    assert printed_by(WATCH_BITSANDBYTES) == ["while importing: False", "afterwards: True"]


def test_the_kernel_for_an_old_shape_is_dropped():
    lines = printed_by(REPEAT_A_PRODUCT, ONEDNN_VERBOSE="profile_create")
    made = [line for line in lines if "create:cache_miss" in line]
    assert sum("mb2ic64oc64" in line for line in made) == 2
