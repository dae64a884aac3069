"""Which scorers make up the training reward, and which the gate uses."""

import pkgutil
from collections.abc import Callable

from handicate import registry
from handicate.config import Config
from handicate.config.schema import is_function
from handicate.rewards.blend import Blend
from handicate.rewards.function import FunctionScorer, UserFunction
from handicate.rewards.function_call import TrainerState
from handicate.rewards.guards import Guarded
from handicate.rewards.scorer import ByTask, Scorer


class Scorers:
    """Makes a run's scorers. Each of the user's functions is loaded once."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.trainer_state = TrainerState(max_steps=max(config.train.steps, 1))
        """What a reward function is told about GRPO's progress."""
        self._functions: dict[str, UserFunction] = {}

    def function(self, name: str, setting: str) -> UserFunction:
        if name not in self._functions:
            self._functions[name] = UserFunction.load(name, setting)
        return UserFunction(setting, name, self._functions[name].function)

    def for_training(self, make_judge: Callable[[], Scorer], expected_samples: int = 0) -> Scorer:
        """The reward that acceptance and GRPO share. `make_judge` is called only if a task needs the judge."""
        config = self.config
        self.trainer_state.global_step = 0

        def make(name: str) -> Scorer:
            if name == "environment":
                return _registered(name)
            setting = "reward.function" if config.reward.function else "prompts.metric"
            name = config.reward.function or name
            check = self._named(name, setting, self.trainer_state, expected_samples)
            if name == "reference":
                reward = Blend(make_judge(), check, config.judge.reference_weight) if config.judge.enabled else check
                return Guarded(reward)
            # The guards protect only the judge. To the user's function, `{}` or a copy of the prompt may be right.
            if config.judge.enabled:
                return Blend(Guarded(make_judge()), check, config.judge.reference_weight)
            return check

        return ByTask(make)

    def for_gate(self) -> Scorer:
        """The eval's metrics, with no judge and no guard. A function sees the same trainer state for every model."""
        return ByTask(lambda name: self._named(name, "eval.metric", TrainerState(max_steps=1)))

    def _named(self, name: str, setting: str, state: TrainerState, expected_samples: int = 0) -> Scorer:
        if is_function(name):
            return FunctionScorer(
                self.function(name, setting), state, self.config.reward.max_unscored, expected_samples
            )
        return _registered(name)


def _registered(name: str) -> Scorer:
    scorer: Scorer = pkgutil.resolve_name(registry.SCORERS[name])()
    return scorer
