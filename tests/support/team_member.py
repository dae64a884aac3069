"""One step of distillation and one of GRPO, alone or under torchrun."""

import sys
from pathlib import Path

from handicate.config.schema import TrainConfig
from handicate.steps.workers import join_team

CONFIG = TrainConfig(steps=1, generations=4, prompts_per_step=2, distill_epochs=1, learning_rate=1e-3)


def gradients(toy, folder, rank=0, size=1):
    import torch
    from torch.optim.optimizer import register_optimizer_step_pre_hook
    from toys import GAMES, guesser

    from handicate.agents.transcript import demonstration
    from handicate.training.checkpoint import Progress
    from handicate.training.distill import distill
    from handicate.training.grpo import grpo
    from handicate.training.team import Team

    seen, agent = [], guesser(toy)

    def record(optimizer, args, kwargs):
        seen.append(torch.cat([p.grad.flatten() for group in optimizer.param_groups for p in group["params"]]))

    progress = Progress(agent.policy, Team(rank, size))
    episodes = [agent.rows(demonstration(agent.environment, task.case, 4).turns) for task in GAMES[:3]]
    with register_optimizer_step_pre_hook(record):
        distill(agent.policy, [], [], 0, CONFIG, 0, episodes, progress)
        grpo(agent.policy, None, GAMES, CONFIG, 0, folder, agent, progress)
    return seen


if __name__ == "__main__":
    rank, size = join_team()
    import torch

    torch.save(gradients(sys.argv[1], Path(sys.argv[2]), rank, size), f"{sys.argv[2]}/{rank}.pt")
    torch.distributed.destroy_process_group()
