"""`siteopt convert`."""

from pathlib import Path

from siteopt.atomic import write_files
from siteopt.case.convert.convert import converted
from siteopt.case.files.content import shown
from siteopt.case.load import case_file
from siteopt.findings import Place, listed, refuse


def convert_case(source: Path, destination: Path | None, force: bool) -> None:
    source = case_file(source)
    destination = destination or source.with_suffix(".yaml" if source.suffix.casefold().startswith(".xls") else ".xlsx")
    if destination.resolve() == source.resolve():
        raise refuse(Place(shown(destination)), "this is the case itself", "Name another file.")
    conversion, folder = converted(source, destination), destination.parent
    for name, content in conversion.files.items():
        if (
            not force
            and (folder / name).exists()
            and not ((folder / name).is_file() and (folder / name).read_bytes() == content)
        ):
            raise refuse(Place(shown(folder / name)), "the file exists", "Name another, or add --force to replace it.")
    write_files(folder, conversion.files)
    print(
        f"Wrote {listed(shown(folder / name) for name in reversed(conversion.files))}. Comments and notes stay behind."
    )
    if conversion.still_needed:
        print(f"It refers to {listed(conversion.still_needed)}.")
