"""Scoring a stored run outside its rounds: on any eval, and beside retrieval."""

from collections.abc import Sequence
from dataclasses import dataclass

from handicate import preflight
from handicate.config import Config
from handicate.config.schema import is_function
from handicate.data.contamination import EvalGuard
from handicate.data.evals import count_unreviewed, read_eval
from handicate.errors import HandicateError, InputError, first_line
from handicate.evaluation import arms
from handicate.evaluation.arms import Arms
from handicate.progress import log
from handicate.records import EvalItem, ItemScore
from handicate.resources import Resources
from handicate.steps.evaluator import attempt_and_score
from handicate.store.ledger import Ledger
from handicate.store.settings import stored_config
from handicate.store.store import Store
from handicate.store.writer import writing
from handicate.tasks.kinds import TaskKinds
from handicate.tasks.open_book import Library


@dataclass(frozen=True)
class Options:
    """What the user asked for. None means what the run used."""

    number: int | None = None
    source: str | None = None
    metric: str | None = None
    corpus: str | None = None
    passages: int = 0
    """How many to retrieve for each question. With 0 there are no retrieval arms."""
    trust_code: bool = False

    @property
    def uses_own_eval(self) -> bool:
        """Whether the results compare with the gate's."""
        return self.source is None and self.metric is None


def evaluate(store: Store, options: Options) -> Arms:
    """Score the base model and a kept round. A comparison with retrieval is also saved for the report."""
    ledger = store.ledger()
    number = ledger.champion if options.number is None else options.number
    results = _saved_results(store, ledger, number, options) or _new_results(store, ledger, number, options)
    version = ledger.eval_version if options.uses_own_eval else None
    found = arms.compare_arms(results, number=number, eval_version=version, passages=options.passages)
    if found is None:
        raise HandicateError("No item has a score in every arm, so there is nothing to compare. Mend the metric.")
    found = found.model_copy(update={"unreviewed": _unreviewed(store, ledger, options)})
    if options.passages and options.uses_own_eval:
        _save(store, found)
    return found


def _unreviewed(store: Store, ledger: Ledger, options: Options) -> int:
    if options.source:
        return count_unreviewed(read_eval(_config(store, ledger, options).eval))
    return ledger.eval.unreviewed if ledger.eval else 0


def own_eval(store: Store, ledger: Ledger, *, trust_code: bool) -> tuple[Config, list[EvalItem]]:
    """The items that the gate decides on, and a config that scores them as it does."""
    options = Options(trust_code=trust_code)
    config = _config(store, ledger, options)
    items = _items(store, ledger, config, options)
    _check_code_is_trusted(config, items, options)
    return config, items


def _saved_results(store: Store, ledger: Ledger, number: int, options: Options) -> dict[str, list[ItemScore]] | None:
    """The gate's own results, where they answer the question."""
    standing = ledger.standing(number) if options.uses_own_eval and not options.passages else None
    if standing is None:
        return None
    base = store.sound_scores(standing.baseline_scores, ledger.score_means()[standing.baseline_scores])
    champion = store.sound_scores(standing.scores, standing.score)
    return {arms.BASE: base, arms.CHAMPION: champion} if base and champion else None


def _new_results(store: Store, ledger: Ledger, number: int, options: Options) -> dict[str, list[ItemScore]]:
    adapter = store.round_adapter(ledger, number)
    config = _config(store, ledger, options)
    items = _items(store, ledger, config, options)
    _check_code_is_trusted(config, items, options)
    resources = Resources(config, lambda: ledger, "answer")
    preflight.check_functions(resources, items, online=False)
    library = Library(resources, options.passages) if options.passages else None
    kinds = TaskKinds(resources, EvalGuard([]))
    preflight.check_room(config, kinds, items, resources.policy.max_prompt_tokens)

    asked = {"": items}
    if library:
        asked["+retrieval"] = [item.model_copy(update={"turns": library.consult(item.turns)}) for item in items]
    results: dict[str, list[ItemScore]] = {}
    for suffix, questions in asked.items():
        for model, weights in ((arms.BASE, None), (arms.CHAMPION, adapter)):
            name = model + suffix
            if model == arms.CHAMPION and adapter is None:
                results[name] = results[arms.BASE + suffix]
                continue
            resources.policy.use(weights)
            results[name] = attempt_and_score(resources, kinds, questions, name)
    return results


def _config(store: Store, ledger: Ledger, options: Options) -> Config:
    given = {"eval.source": options.source, "eval.metric": options.metric, "corpus.source": options.corpus}
    overrides: dict[str, object] = {key: value for key, value in given.items() if value is not None}
    overrides.setdefault("eval.source", str(store.root))  # for messages about its items
    overrides["eval.allow_unreviewed"] = True  # no round is decided here, and the result says so
    overrides["policy.trust_remote_code"] = options.trust_code
    if options.source:
        overrides["environment.name"] = None
    config = stored_config(store, ledger, overrides)
    if not ledger.settings and options.metric is None:
        log.warning("This store does not say which metric it used, so F1 is assumed. --metric names another.")
    return config


def _items(store: Store, ledger: Ledger, config: Config, options: Options) -> list[EvalItem]:
    """What the arms are asked. Sealed items stay sealed."""
    if options.source:
        return read_eval(config.eval)
    assert ledger.eval is not None  # it is pinned together with the policy
    items = ledger.eval.split(store.eval_items(ledger)).open
    if options.passages:
        items = [item for item in items if not item.case]
    if not items:
        raise InputError("--retrieve is for questions, and this eval has only episodes. Give some with --source.")
    if any(item.case for item in items) and not config.environment.name:
        raise InputError(f"{store.root} does not say which environment it used. `handicate run` records that.")
    questions = [item for item in items if not item.case]
    if config.eval.reference_metric and not all(item.answers for item in questions):
        raise InputError(f"--metric {config.eval.metric} needs answers, and this eval has none. Name a function.")
    if is_function(config.eval.metric) and not all(item.row for item in questions):
        raise InputError("A function reads whole rows, which this store did not keep. Give the eval with --source.")
    return items


def _check_code_is_trusted(config: Config, items: Sequence[EvalItem], options: Options) -> None:
    """A store may come from someone else, so it cannot make code run."""
    named = [] if options.metric else [config.eval.metric]
    if any(item.case for item in items):
        named.append(config.environment.name or "")
    code = [name for name in named if is_function(name)]
    if code and not options.trust_code:
        raise InputError(f"Scoring would run {code[0]}, which the store names. Add --trust-remote-code to allow that.")


def _save(store: Store, found: Arms) -> None:
    try:
        with writing(store) as writer:
            writer.update(arms=found)
    except (HandicateError, OSError) as error:
        log.warning("These figures are not saved for the report: %s", first_line(error))
