"""How flags are written."""

from typing import Literal, Self

from pydantic import Field, model_validator

from deadpan.settings import Settings, Unused


class OutputSettings(Settings, title="output"):
    mode: Literal["flags", "enrich"] = Field(
        "flags", description="flags, or enrich to write each original record with its flag added."
    )
    enrich_field: str = Field("deadpan", min_length=1, description="The field that enrich mode adds.")
    enrich_text: bool = Field(False, description="In enrich mode, put each post's extracted text in its flag.")
    output_format: Literal["json", "json-schema", "avro"] = Field(
        "json", description="json, or json-schema or avro in the Confluent wire format, which need --registry."
    )

    @model_validator(mode="after")
    def _options_suit_the_mode(self) -> Self:
        if self.output_format != "json" and self.mode == "enrich":
            raise ValueError("--mode enrich writes plain JSON; leave out --output-format")
        return self

    def unused(self) -> Unused:
        yield from super().unused()
        if self.mode != "enrich":
            yield ["enrich_field", "enrich_text"], "without --mode enrich"
