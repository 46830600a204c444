"""The schema registry, and values in the Confluent wire format."""

from deadpan.errors import DeadpanError


class RegistryUnavailableError(DeadpanError):
    """The registry gave no usable answer. That says nothing about the record, so wait and try it again."""
