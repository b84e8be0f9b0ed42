"""An exact knn_join over SQLite shard files, on a Dask cluster."""

try:
    from ._graph import join
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"knnjoin.distributed needs {error.name}: install sqlite-knnjoin with its"
        " [distributed] extra"
    ) from error

from ._shards import Shards

__all__ = ["Shards", "join"]
