"""The options of every step of the pipeline. They are apart from it so that reading options loads no model runtime."""

from typing import Self

from pydantic import model_validator

from deadpan.classify.settings import ModelSettings
from deadpan.feeds.settings import ReadSettings
from deadpan.output.settings import OutputSettings
from deadpan.registry.settings import RegistrySettings
from deadpan.store.settings import RedisSettings


class PipelineSettings(RedisSettings, RegistrySettings, OutputSettings, ReadSettings, ModelSettings):
    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.output_format != "json" and not self.registry:
            raise ValueError(f"--output-format {self.output_format} needs --registry")
        return self
