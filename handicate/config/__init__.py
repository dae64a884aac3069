"""One typed, frozen config."""

from handicate.config.load import load_config, parse_config
from handicate.config.schema import Config

__all__ = ["Config", "load_config", "parse_config"]
