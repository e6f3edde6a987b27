"""Writes a set of files so that a failure leaves the earlier ones as they were."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from siteopt.findings import Place, refuse


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Every file is complete on disk before the first takes its place. They take their places in the order given."""
    with refusing_to_write(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as staging:
            staged = {folder / name: Path(staging, str(index)) for index, name in enumerate(files)}
            for (target, path), content in zip(staged.items(), files.values(), strict=True):
                target.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as stream:
                    stream.write(content)
                    stream.flush()
                    os.fsync(stream.fileno())
                if target.exists():
                    # Windows will not replace a file that Excel has open: find that out before replacing any.
                    target.open("ab").close()
            for target, path in staged.items():
                path.replace(target)


@contextmanager
def refusing_to_write(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Free some space, close any program that has the files open, or choose another place."
        raise refuse(Place(str(folder)), f"the files cannot be written ({error.strerror})", remedy) from None
