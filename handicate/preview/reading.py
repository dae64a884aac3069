"""A run as its files describe it today, whatever its store has frozen."""

from pathlib import Path

from handicate.config import Config
from handicate.progress import log
from handicate.run import Run


def unfrozen_run(config: Config, *, needs_eval: bool) -> Run:
    """Its eval may still be a draft, or not be written yet."""
    source = Path(config.eval.source or "")
    changes: dict[str, object] = {"allow_unreviewed": True}
    if source.is_absolute() and not source.exists() and not needs_eval:
        log.info("%s does not exist yet, so nothing is kept out of training for it.", source)
        changes["source"] = None
    run = Run(config.model_copy(update={"eval": config.eval.model_copy(update=changes)}))
    run.eval_items = run.configured_eval()
    return run
