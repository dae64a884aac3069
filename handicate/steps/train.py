"""Train: continue the champion's LoRA by revision, distillation and GRPO."""

from handicate.config.schema import TrainConfig
from handicate.records import digest
from handicate.run import Run
from handicate.steps.fit import fit
from handicate.steps.material import gather
from handicate.steps.outputs import Judged, Material, Trained
from handicate.steps.workers import launch

SETTINGS: dict[str, bool | set[str]] = {
    "train": set(TrainConfig.model_fields) - {"gpus", "checkpoint_seconds", "report_to", "log_dir"},
    "replay": True,
    "eval": {"by_stage"},
    "environment": {"demonstrations"},
}
"""What the result depends on. The rest may change while a round is under way."""


def train(run: Run, number: int) -> Trained:
    from handicate.training.team import Team

    stamp = digest(Judged.load(run, number).model_dump_json(), run.config.model_dump(mode="json", include=SETTINGS))
    if (saved := Material.saved(run, number)) is None or saved.stamp != stamp:
        run.writer.delete(Material.checkpoint(number))
        material = gather(run, number).model_copy(update={"stamp": stamp})
        run.writer.write(Material.file(number), material.model_dump_json().encode())
    return launch(run, number) if run.config.train.gpus > 1 else fit(run, number, Team())
