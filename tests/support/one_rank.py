"""One step of distillation and one of GRPO, alone or under torchrun."""

import sys
from pathlib import Path

from handicate.config.schema import TrainConfig
from handicate.steps.worker import join_process_group

CONFIG = TrainConfig(steps=1, generations=4, prompts_per_step=2, distill_epochs=1, learning_rate=1e-3)


def gradients(toy, rank=0, world_size=1):
    import torch
    from parts import resources_with, train
    from torch.optim.optimizer import register_optimizer_step_pre_hook
    from toys import GAMES, guesser, solved_games

    from handicate.training.distributed import ProcessGroup
    from handicate.training.loop import TrainingLoop

    seen = []
    agent = guesser(toy)

    def record(optimizer, args, kwargs):
        seen.append(torch.cat([p.grad.flatten() for group in optimizer.param_groups for p in group["params"]]))

    loop = TrainingLoop(agent.policy, ProcessGroup(rank, world_size))
    resources = resources_with(agent=agent, train=CONFIG)
    with register_optimizer_step_pre_hook(record):
        train(resources, ["distillation", "grpo"], tasks=GAMES, sampled=solved_games(agent)[:3], loop=loop)
    return seen


if __name__ == "__main__":
    rank, world_size = join_process_group()
    import torch

    torch.save(gradients(sys.argv[1], rank, world_size), Path(sys.argv[2], f"{rank}.pt"))
    torch.distributed.destroy_process_group()
