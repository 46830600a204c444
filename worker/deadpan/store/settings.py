"""How to reach Redis, and what to keep there."""

from pathlib import Path
from typing import Self

from pydantic import Field, SecretStr, model_validator

from deadpan.settings import Settings, Unused


class RedisSettings(Settings, title="Redis"):
    redis: SecretStr | None = Field(None, description="Also store flags in this Redis: redis://HOST:PORT/DB.")
    redis_password_file: Path | None = Field(None, description="A file that holds Redis's password.")
    redis_prefix: str = Field("deadpan", min_length=1, description="What every Redis key starts with.")
    redis_ttl: int = Field(86_400, gt=0, le=10**9, description="Seconds for which a flag stays in Redis.")
    redis_parents: bool = Field(False, description="Keep posts' text in Redis, to score replies with their parent.")
    redis_parent_ttl: int = Field(3_600, gt=0, le=10**9, description="Seconds for which that text stays.")

    @model_validator(mode="after")
    def _parents_need_redis(self) -> Self:
        if self.redis_parents and not self.redis:
            raise ValueError("--redis-parents needs --redis")
        return self

    def unused(self) -> Unused:
        yield from super().unused()
        if not self.redis:
            yield RedisSettings.model_fields, "without --redis"
        elif not self.redis_parents:
            yield ["redis_parent_ttl"], "without --redis-parents"
