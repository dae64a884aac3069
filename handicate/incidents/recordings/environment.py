"""Playing and scoring recorded cases."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import TypeAdapter, ValidationError

from handicate.environment import Call, Case, Malformed, Result, Scenario
from handicate.incidents.recordings import paths
from handicate.incidents.recordings.folder import Diagnosis, Recording, read_recordings
from handicate.incidents.recordings.tools import DIAGNOSE, TOOLS, Playback, normal_arguments
from handicate.incidents.tools import ToolError

MAX_TURNS = 20
_PREDICTIONS = TypeAdapter(list[Diagnosis])


class RecordedEpisode:
    """An `Episode` that ends with a diagnosis."""

    def __init__(self, recording: Recording, max_turns: int) -> None:
        self._recording = recording
        self._playback = Playback(recording)
        self._turns_left = max_turns
        self._predictions: list[Diagnosis] | None = None
        self.calls: list[paths.Made] = []
        self.unrecorded = 0
        self.prompt = f"In the namespace {recording.metadata.namespace}, users report: {recording.metadata.query}"

    @property
    def done(self) -> bool:
        return self._predictions is not None or self._turns_left <= 0

    def step(self, call: Call | Malformed) -> str:
        if self.done:
            return "error: the case is closed"
        self._turns_left -= 1
        if isinstance(call, Malformed):
            return f"error: {call.problem}"
        try:
            return self._diagnose(call) if call.name == DIAGNOSE.name else self._look(call)
        except ToolError as error:
            return f"error: {error}"

    def _look(self, call: Call) -> str:
        arguments = normal_arguments(call, self._recording.metadata.namespace)
        output, is_recorded = self._playback.answer(call.name, arguments)
        self.calls.append((call.name, arguments))
        self.unrecorded += not is_recorded
        return output

    def _diagnose(self, call: Call) -> str:
        try:
            self._predictions = _PREDICTIONS.validate_python(call.arguments.get("top_3_predictions"))[:3]
        except ValidationError:
            raise ToolError(
                "top_3_predictions must be a list of objects with fault_taxonomy, fault_object and root_cause"
            ) from None
        return "diagnosis filed"

    def scores(self) -> dict[str, float]:
        truth = _compared(self._recording.metadata.result)
        guesses = [_compared(prediction) for prediction in self._predictions or ()]
        coverage, relevance = paths.overlap(self.calls, self._recording.metadata.process.values())
        return {
            "accuracy": truth in guesses[:1],
            "accuracy_at_3": truth in guesses,
            "partial_accuracy": any(guess[1:] == truth[1:] for guess in guesses[:1]),
            "path_coverage": coverage,
            "path_relevance": relevance,
        }

    def result(self) -> Result:
        accuracy = float(self.scores()["accuracy"])
        return Result(accuracy, accuracy, solved=bool(accuracy))

    def close(self) -> None:
        """Let go of the recording's outputs. All of them together take gigabytes."""
        self._playback = Playback(self._recording)


def _compared(diagnosis: Diagnosis) -> list[str]:
    fields = (diagnosis.fault_taxonomy, diagnosis.fault_object, diagnosis.root_cause)
    return [field.strip().lower() for field in fields]


class Recordings:
    """An `Environment` with one case for each recording. It is for benchmarks, and has nothing to train on."""

    tools = tuple(TOOLS.values())

    def __init__(self, folder: Path) -> None:
        self._recordings = {f"case-{number}": one for number, one in enumerate(read_recordings(folder), 1)}
        self.weights = {"default": 1.0}
        labels = [recording.metadata.result for recording in self._recordings.values()]
        self.instructions = (
            "You are a Kubernetes engineer. There is one fault. Find it with few calls, one a turn. Then Diagnose.\n"
            "fault_object is app/NAME, node/NAME or namespace/NAME.\n"
            f"fault_taxonomy is one of: {', '.join(sorted({label.fault_taxonomy for label in labels}))}.\n"
            f"root_cause is one of: {', '.join(sorted({label.root_cause for label in labels}))}."
        )

    def scenarios(self) -> Sequence[Scenario]:
        return []

    def eval_cases(self, variants: int) -> Sequence[tuple[Scenario, Case]]:
        return [(Scenario(name), Case(scenario=name, held_out=True)) for name in self._recordings]

    def start(self, case: Case, max_turns: int) -> RecordedEpisode:
        return RecordedEpisode(self._recordings[case.scenario], max_turns)

    def demonstrate(self, case: Case, max_turns: int) -> Sequence[Call]:
        """The first expert's path, and then the label. It shows that a case can be played, not that it is easy."""
        recording = self._recordings[case.scenario]
        keys = list(recording.outputs())
        path = next(iter(recording.metadata.process.values()))
        calls = [paths.call_for(step, keys) for step in path[: max_turns - 1]]
        return [*calls, Call(DIAGNOSE.name, {"top_3_predictions": [recording.metadata.result.model_dump()]})]


def standings(episodes: Sequence[RecordedEpisode]) -> dict[str, Any]:
    scores = [episode.scores() for episode in episodes]
    means = {name: round(fmean(one[name] for one in scores), 4) for name in scores[0]}
    calls = sum(len(episode.calls) for episode in episodes)
    unrecorded = sum(episode.unrecorded for episode in episodes)
    return {"cases": len(episodes)} | means | {"calls": calls, "unrecorded_share": round(unrecorded / (calls or 1), 4)}
