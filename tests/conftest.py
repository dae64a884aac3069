import os

# Libraries read these when they are imported.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1", HF_UPDATE_DOWNLOAD_COUNTS="0")
# Tests compare results exactly, so `dtype: auto` must mean fp32 on any CPU. Those that are about bf16 ask for it.
os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
for name in [name for name in os.environ if name.startswith("HANDICATE_") and not name.startswith("HANDICATE_TEST_")]:
    del os.environ[name]

import sys  # noqa: E402
from functools import cache  # noqa: E402
from pathlib import Path  # noqa: E402
from types import SimpleNamespace  # noqa: E402

import pytest  # noqa: E402
import typer.main  # noqa: E402
from helpers import JUDGE, POLICY, SETTINGS  # noqa: E402
from hypothesis import settings  # noqa: E402

from handicate.cli.main import main  # noqa: E402
from handicate.models.hub import resolve  # noqa: E402
from handicate.progress import log  # noqa: E402

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# Typer builds its parser from the signatures on every call, and the tests make hundreds in one process.
typer.main.get_command = cache(typer.main.get_command)

SLOWEST_FIRST = ("test_loop", "test_images", "test_kubeflow_pipelines", "test_operator_cluster", "test_crashes")


def pytest_collection_modifyitems(items):
    """Workers take whole files in this order, so that none is left with a long one at the end."""
    rank = {name: index for index, name in enumerate(SLOWEST_FIRST)}
    items.sort(key=lambda item: rank.get(item.path.stem, len(rank)))


@pytest.fixture
def warnings(monkeypatch):
    """The warnings that Handicate logs."""
    seen = []
    monkeypatch.setattr(log, "warning", lambda text, *values: seen.append(text % values))
    return seen


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run a command in this process. An exception that would have been a traceback fails the test."""

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["handicate", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ended.value.code or 0, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def shared():
    folder = os.environ.get("HANDICATE_TEST_SHARED")
    if not folder or not Path(folder).is_dir():
        pytest.skip("HANDICATE_TEST_SHARED does not name the folder of third-party contracts")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def real_models_are_checked_once(request):
    """The tests load the two real models a hundred times, and each self-check would take seconds."""
    if all(item.path.parent.name == "unit" for item in request.session.items):
        yield
        return
    from handicate.models.engines import choose

    check, verdicts = choose.fast_engine_fault, {}

    def remembered(fast, plain, codec):
        key = (plain.model.config.name_or_path, plain.model.dtype, type(plain.model))
        if key[0] not in (POLICY, JUDGE) or key not in verdicts:
            verdicts[key] = check(fast, plain, codec)
        return verdicts[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(choose, "fast_engine_fault", remembered)
        yield


@pytest.fixture(scope="session")
def hardware():
    from handicate.models.hardware import detect

    return detect()


@pytest.fixture(scope="session")
def loaded_policy(hardware):
    from handicate.models.policy import Policy

    return Policy(resolve(POLICY, None, "policy.model"), SETTINGS.policy, hardware, rank=16, alpha=32, seed=0)


@pytest.fixture
def policy(loaded_policy):
    loaded_policy.use(None)
    return loaded_policy


@pytest.fixture(scope="session")
def flan(hardware):
    from handicate.rewards.judge.local import LocalJudge

    return LocalJudge(resolve(JUDGE, None, "judge.model"), hardware)


@pytest.fixture(scope="session")
def llama_url(tmp_path_factory):
    from servers import llama_server, write_gguf

    folder = tmp_path_factory.mktemp("llama")
    with llama_server(write_gguf(POLICY, folder / "judge.gguf"), folder) as url:
        yield url
