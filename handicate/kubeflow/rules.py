"""What the pipelines decide, from the config and the ledger alone."""

from pathlib import Path
from typing import Literal

from handicate.config import Config
from handicate.errors import InputError
from handicate.kubeflow.contract import MAX_HISTORY, Failure, Result, Summary, pipeline_name
from handicate.store.ledger import Ledger


def check_lasting(config: Config, data: Path, *, volume: bool) -> None:
    """Each step is a new pod, so a store on a pod's own disk would be gone by the next."""
    if config.store.startswith("s3://"):
        return
    if not volume:
        raise InputError(
            f"store: {config.store} is a folder, but this pipeline mounts no volume. "
            f"Give an s3:// address, or a volume (as {pipeline_name('refine')} takes)."
        )
    store = Path(config.store)
    if not store.is_relative_to(data) or store.is_relative_to(data / "files"):
        raise InputError(f"store: {store} is not on the volume. Give a relative path outside files/, such as my-run.")


def check_gpus(config: Config, gpus: int) -> None:
    if 0 < gpus < config.train.gpus:
        raise InputError(f"train.gpus is {config.train.gpus}, but a step gets {gpus}. Raise `gpus`.")


def check_number(ledger: Ledger, number: int) -> None:
    if not 1 <= number <= len(ledger.rounds) + 1:
        raise InputError(f"number: round {number} cannot start. Round {len(ledger.rounds) + 1} is next.")


def check_room(config: Config, ledger: Ledger, room: int) -> None:
    done = len(ledger.rounds)
    if config.rounds - done > room:
        raise InputError(
            f"rounds is {config.rounds} and the store holds {done}, but one run of `refine` does {room} at most. "
            f"Set rounds to {done + room} and raise it for the next run, or use a RefinementRun, which has no limit."
        )


def current_round(config: Config, ledger: Ledger) -> int:
    """The round that `refine` is at. When all are done it is the last, which is then only reported."""
    done = len(ledger.rounds)
    return done + 1 if done < config.rounds else done


def next_round(config: Config, ledger: Ledger) -> int:
    """0 when `refine` should stop."""
    done = len(ledger.rounds)
    return 0 if ledger.exhausted or done >= config.rounds else done + 1


def steps_left(ledger: Ledger, number: int) -> Literal["all", "gate", "none"]:
    """After curate. A run that ends for want of documents may have its sealed eval to score."""
    if number <= len(ledger.rounds):
        return "none"
    if ledger.exhausted:
        return "gate" if ledger.owes_a_look else "none"
    return "all"


def judges_in_process(config: Config, ledger: Ledger, number: int) -> bool:
    """Whether curate and judge will load a model, if the round has any tasks."""
    return config.needs_judge and config.judge.url is None and number > len(ledger.rounds)


def scratch_to_keep(config: Config, ledger: Ledger, *, resumable: bool) -> range:
    coming = len(ledger.rounds) + 1
    if not config.discard_raw:
        return range(1, coming + 1)
    return range(coming, coming + 1) if resumable else range(0)


def summarise(ledger: Ledger | None, number: int, attempt: str, failure: Failure | None = None) -> Summary:
    if ledger is None:
        return Summary(round=number, attempt=attempt, failure=failure)
    results = [Result.model_validate(one, from_attributes=True) for one in ledger.rounds]
    result, champion = next((one for one in results if one.round == number), None), ledger.champion_round
    standing = ledger.standing(ledger.champion)
    return Summary(
        round=number,
        attempt=attempt,
        result=result,
        # The ledger's flag outlives the corpus that ran out. Only an attempt that has looked again can vouch for it.
        exhausted=ledger.exhausted and not result and not failure,
        failure=failure,
        rounds=len(results),
        history=tuple(results[-MAX_HISTORY:]),
        baseline=ledger.baseline,
        champion=ledger.champion,
        champion_score=standing.score if standing else None,
        champion_adapter=champion.adapter if champion else None,
        champion_commit=champion.commit if champion else None,
    )
