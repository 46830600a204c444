"""The options of every step of the pipeline. They are apart from it so that reading options loads no model runtime."""

from typing import Literal, Self

from pydantic import Field, model_validator

from deadpan.classify.settings import ModelSettings
from deadpan.feeds.settings import OutputSettings, ReadSettings, RedisSettings, RegistrySettings


class PipelineSettings(RedisSettings, RegistrySettings, OutputSettings, ReadSettings, ModelSettings):
    output_format: Literal["json", "json-schema", "avro"] = Field(
        "json", description="json, or json-schema or avro in the Confluent wire format, which need --registry."
    )

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.output_format != "json" and self.mode == "enrich":
            raise ValueError("--mode enrich writes plain JSON; leave out --output-format")
        if self.output_format != "json" and not self.registry:
            raise ValueError(f"--output-format {self.output_format} needs --registry")
        if self.redis_parents and not self.redis:
            raise ValueError("--redis-parents needs --redis")
        return self
