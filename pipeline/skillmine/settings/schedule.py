from pydantic import Field, field_validator

from skillmine.settings.section import Section


class ScheduleSettings(Section):
    """The `[schedule]` table."""

    cron: str = "0 6 * * 1"  # in the workspace's time zone
    port: int | None = Field(default=None, ge=1, le=65535)  # of the server that `schedule` starts
    retries: int = Field(default=2, ge=0, le=10)
    retry_delay_s: float = Field(default=5, ge=0, le=3600)  # doubles at each retry
    dask: str | None = None  # "local", or a scheduler's address
    dask_workers: int = Field(default=2, ge=1)  # of a local cluster
    dask_timeout_s: float = Field(default=60, gt=0)  # how long to go without a scheduler or a worker

    @field_validator("dask")
    @classmethod
    def _check_dask(cls, dask: str | None) -> str | None:
        if dask is not None and dask.lower() == "local":
            return "local"
        if dask is not None and not dask.rpartition(":")[2].isdecimal():
            raise ValueError("expected local, or a scheduler's address such as tcp://127.0.0.1:8786")
        return dask
