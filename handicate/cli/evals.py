"""The commands that score a stored run, and change its eval."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from handicate.cli import options
from handicate.cli.options import AsJson, ConfigFile, Corpus, KeptRound, Overrides, Passages
from handicate.errors import InputError


def evaluate(
    store: Annotated[str | None, typer.Argument(metavar="STORE", help="The run's folder or s3:// address.")] = None,
    source: Annotated[str | None, typer.Option(metavar="FILE", help="Another eval. Default: the store's.")] = None,
    number: KeptRound = None,
    retrieve: Annotated[
        bool, typer.Option("--retrieve", help="Also score both with the corpus's best passages in the prompt.")
    ] = False,
    corpus: Corpus = None,
    passages: Passages = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="As eval.metric. Default: the run's.")] = None,
    answers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score rows of prompt, answer and output, with no model.")
    ] = None,
    trust_code: Annotated[
        bool, typer.Option("--trust-remote-code", help="Let code that the store or the base model names run.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score the base model and the champion, and see whether retrieval would do better."""
    from handicate.cli.arms import show_arms
    from handicate.config.load import locate
    from handicate.standalone_eval import Options, evaluate
    from handicate.store.store import Store

    if answers:
        if store or source or retrieve or corpus or passages or number is not None:
            raise InputError("--answers scores a file with no model, so it takes only --metric and --json.")
        _score_answers(answers, metric or "f1", as_json)
        return
    if store is None:
        raise InputError("Give a STORE, or a file to score with --answers.")
    asked = Options(
        number=number,
        source=locate("eval.source", source, "--source"),
        metric=_checked_metric(metric) if metric else None,
        corpus=locate("corpus.source", corpus, "--corpus"),
        passages=options.passages_to_retrieve(retrieve, corpus, passages),
        trust_code=trust_code,
    )
    with redirect_stdout(sys.stderr):  # what the user's code prints must not get into the JSON
        found = evaluate(Store.existing(store), asked)
    if as_json:
        print(found.model_dump_json(indent=2))
    else:
        show_arms(found)


def _checked_metric(name: str) -> str:
    from pydantic import ValidationError

    from handicate.config.load import locate
    from handicate.config.schema import QuestionColumns

    try:
        return QuestionColumns(metric=locate("eval.metric", name, "--metric") or name).metric
    except ValidationError as error:
        raise InputError(f"--metric: {error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None


def _score_answers(path: Path, metric: str, as_json: bool) -> None:
    from handicate.config import Config
    from handicate.config.schema import EvalConfig, is_function
    from handicate.data.answers import read_answers
    from handicate.rewards.choice import Scorers

    config = Config.model_construct(store="", eval=EvalConfig(metric=_checked_metric(metric)))
    answers = read_answers(path, config.eval)
    scorers = Scorers(config)
    with redirect_stdout(sys.stderr):
        if is_function(config.eval.metric):
            scorers.function(config.eval.metric, "--metric").check_columns(answers[0].task, str(path))
        scores = [score.value for score in scorers.for_gate().score(answers)]
    given = [score for score in scores if score is not None]
    mean = sum(given) / len(given) if given else None
    if as_json:
        print(json.dumps({"score": mean, "scores": scores}, indent=2))
    elif mean is None:
        print("The metric scored no row.")
    else:
        print(f"The mean score is {mean:.3f}, over {len(given):,} of {len(scores):,} row(s).")


def set_eval(config_file: ConfigFile, overrides: Overrides = None) -> None:
    """Make the config's eval the store's next version, and score the base model and the champion on it."""
    from handicate import eval_versions
    from handicate.config import load_config
    from handicate.evaluation.unreviewed import caveat

    pin = eval_versions.set_eval(load_config(config_file, overrides or []))
    if pin is None:
        print("The store has this eval already, so nothing changed.")
        return
    assert pin.start is not None
    print(f"The eval is now version {pin.version}, with {pin.items:,} item(s). Earlier rounds keep their figures.")
    champion = f" and the champion, round {pin.start.round}, {pin.start.score:.3f}" if pin.start.round else ""
    print(f"On it the base model scores {pin.start.baseline:.3f}{champion}.")
    if pin.unreviewed:
        print(caveat(pin.unreviewed))
