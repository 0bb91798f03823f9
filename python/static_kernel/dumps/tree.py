"""What goes into the names of a dump's folders and files."""
import datetime
import os
from pathlib import Path

import torch.distributed


def _number_from(variables: tuple[str, ...], otherwise: int) -> int:
    given = next(filter(None, map(os.environ.get, variables)), "")
    return int(given) if given.isdecimal() else otherwise


def _has_group() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()


def rank() -> int:
    return torch.distributed.get_rank() if _has_group() else _number_from(("RANK", "RANK_ID"), 0)


def device() -> int:
    return _number_from(("ASCEND_DEVICE_ID", "LOCAL_RANK"), rank())


def world_size() -> int:
    if _has_group():
        return torch.distributed.get_world_size()
    return _number_from(("WORLD_SIZE", "RANK_SIZE"), 1)


def rank_folder() -> str:
    return f"worldsize{world_size()}_global_rank{rank()}"


def microsecond() -> str:
    return datetime.datetime.now(datetime.timezone.utc).strftime("%Y%m%d%H%M%S%f")


def claim_device_folder(parent: Path) -> Path:
    """Makes `<time>/<device>`. A second that another run has taken gives way to the next."""
    time = datetime.datetime.now()
    while True:
        folder = parent / time.strftime("%Y%m%d%H%M%S") / str(device())
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            time += datetime.timedelta(seconds=1)
