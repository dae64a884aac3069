"""What steps declare as their inputs, and the settings that none needs to."""

from handicate.config.load import KEYS

FREE_TO_CHANGE = {
    # Where and how the work is done, which does not make a finished step's result wrong.
    *("store", "discard_raw", "patience", "publish.repo", "publish.private"),
    *("train.gpus", "train.nodes", "train.runtime", "train.queue"),
    *("train.checkpoint_seconds", "train.report_to", "train.log_dir"),
    *("policy.engine", "policy.url", "policy.adapter_dir", "policy.trust_remote_code", "judge.trust_remote_code"),
    *("policy.device", "policy.memory_gb", "policy.fast_paths", "policy.dtype", "policy.quantize"),
    *("judge.dtype", "judge.quantize"),
    *("judge.concurrency", "judge.timeout", "judge.retries", "judge.api_key_env"),
    *("judge.patience", "policy.patience"),
    *("judge.max_unscored", "reward.max_unscored"),
    # It decides only whether the run may start.
    "eval.allow_unreviewed",
    # A round keeps the share of the corpus that it was given.
    "rounds",
    # These count through what they lead to: other settings, and the rubrics' text.
    *("preset", "judge.rubrics"),
    # The store refuses a change in the eval.
    *("eval.source", "eval.prompt_column", "eval.answer_column", "environment.eval_variants"),
}


def declared_keys(step, run):
    """The keys in a step's stamp. The seed is in every one."""
    settings = step.inputs(run.config, run.kinds).settings
    return {key for key in KEYS if key in settings or key.partition(".")[0] in settings} | {"seed"}
