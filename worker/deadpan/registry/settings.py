"""How to reach the schema registry."""

from pathlib import Path
from typing import Self

from pydantic import Field, SecretStr, model_validator

from deadpan.settings import Settings, Unused


class RegistrySettings(Settings, title="schema registry"):
    registry: SecretStr | None = Field(None, description="The URL of a Confluent-compatible schema registry.")
    registry_username: str | None = Field(None, description="For the registry's basic authentication.")
    registry_password: SecretStr | None = Field(None, description="Prefer the variable or the file to this argument.")
    registry_password_file: Path | None = Field(None, description="A file that holds the registry's password.")
    registry_ca_file: Path | None = Field(None, description="The registry's certificate authority, as PEM.")
    registry_cert_file: Path | None = Field(None, description="A client certificate for the registry, as PEM.")
    registry_key_file: Path | None = Field(None, description="That certificate's private key, as PEM.")

    @model_validator(mode="after")
    def _key_needs_its_certificate(self) -> Self:
        if self.registry_key_file and not self.registry_cert_file:
            raise ValueError("--registry-key-file needs --registry-cert-file")
        return self

    def unused(self) -> Unused:
        yield from super().unused()
        if not self.registry:
            yield RegistrySettings.model_fields, "without --registry"
        elif not self.registry_username:
            yield ["registry_password", "registry_password_file"], "without --registry-username"
